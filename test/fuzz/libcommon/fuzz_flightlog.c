/* A flight log, into a summary and every export. The checksums are made right first, except where a
 * record's last byte is odd. */
#include "libcommon/flightlog/export.h"
#include "libcommon/flightlog/summary.h"
#include "test/fuzz/fuzz.h"

#include <expat.h>
#include <sodium.h>

enum { CHECKSUM_SIZE = 4, BODY_SIZE = FLIGHT_RECORD_SIZE - CHECKSUM_SIZE };

#define ID "20270101-000000"

static void mend_checksum(uint8_t *record)
{
	static const uint8_t key[crypto_shorthash_siphash24_KEYBYTES];
	uint8_t sum[crypto_shorthash_siphash24_BYTES];

	crypto_shorthash_siphash24(sum, record, BODY_SIZE, key);
	memcpy(record + BODY_SIZE, sum, CHECKSUM_SIZE);
}

static void expect_well_formed(enum flight_format format, const char *text, size_t length)
{
	struct error error;

	if (format == FLIGHT_JSON) {
		json_t *json = json_parse(text, length, &error);

		ck_assert_msg(json, "%s in %s", error.text, text);
		json_decref(json);
	} else if (format != FLIGHT_CSV) {
		XML_Parser parser = XML_ParserCreate(NULL);

		ck_assert_msg(XML_Parse(parser, text, (int)length, true), "not XML: %s", text);
		XML_ParserFree(parser);
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	uint8_t *log = xmemdup(data, size);
	struct flight_summary summary = { 0 };
	struct flight_record record;
	struct error error;

	size -= size % FLIGHT_RECORD_SIZE;
	for (uint8_t *at = log; at < log + size; at += FLIGHT_RECORD_SIZE) {
		if (at[FLIGHT_RECORD_SIZE - 1] % 2 == 0)
			mend_checksum(at);
		if (flight_record_decode(at, &record))
			flight_summary_add(&summary, &record);
	}
	json_decref(must(flight_summary_to_json(&summary, ID)));
	flight_summary_clear(&summary);
	for (int format = FLIGHT_JSON; format <= FLIGHT_CSV; format++) {
		struct flight_export *export = flight_export_new(format, ID, size % 3 * 1000);
		bool known = flight_export_feed(export, log, size, &error);
		size_t length;
		char *text = flight_export_finish(export, &length);

		if (known)
			expect_well_formed(format, text, length);
		free(text);
	}
	free(log);
}
