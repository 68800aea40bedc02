/* Encodes and decodes the records of a flight log. */
#include "libcommon/flightlog/record.h"

#include "libcommon/base/cursor.h"

#include <errno.h>
#include <math.h>
#include <sodium.h>
#include <time.h>
#include <unistd.h>

enum { CHECKSUM_SIZE = 4, BODY_SIZE = FLIGHT_RECORD_SIZE - CHECKSUM_SIZE };

/* The year 10000, which no format here can write. */
#define END_OF_TIME_MS INT64_C(253402300800000)

static const char magic[] = { 'M', 'u', 's', 't', 'e', 'r', 'F', 'L' };
static const double powers_of_ten[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7 };

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FROM(group, value) \
	offsetof(struct telemetry, group.at_ms), offsetof(struct telemetry, group.value)
/* NOLINTEND(bugprone-macro-parentheses) */

const struct flight_field_info flight_fields[FLIGHT_FIELDS] = {
	{ "lat", 4, 7, FROM(position, point.lat) },
	{ "lon", 4, 7, FROM(position, point.lon) },
	{ "altitude_m", 4, 2, FROM(position, altitude) },
	{ "height_m", 4, 2, FROM(height, above_home) },
	{ "climb_m_s", 2, 2, FROM(height, climb) },
	{ "speed_m_s", 2, 2, FROM(motion, speed) },
	{ "course_deg", 2, 1, FROM(motion, course) },
	{ "roll_deg", 2, 1, FROM(attitude, roll) },
	{ "pitch_deg", 2, 1, FROM(attitude, pitch) },
	{ "heading_deg", 2, 1, FROM(attitude, heading) },
	{ "voltage_v", 2, 2, FROM(battery, voltage) },
	{ "current_a", 4, 2, FROM(battery, current) },
	{ "battery_percent", 1, 0, FROM(battery, percent) },
	{ "used_mah", 4, 0, FROM(battery, used_mah) },
	{ "satellites", 1, 0, FROM(gps, satellites) },
	{ "signal_percent", 1, 0, FROM(signal, percent) },
};

/* The lowest number that a field can hold stands for unknown. */
static int64_t lowest_of(const struct flight_field_info *field)
{
	return -(INT64_C(1) << (8 * field->width - 1));
}

struct flight_record flight_sample_of(const struct telemetry *telemetry, int64_t now_ms,
				      int64_t wall_ms)
{
	struct flight_record sample = { .type = FLIGHT_SAMPLE, .wall_ms = wall_ms };

	for (int i = 0; i < FLIGHT_FIELDS; i++) {
		const struct flight_field_info *field = &flight_fields[i];
		int64_t limit_ms = i <= FLIGHT_ALTITUDE ? AGE_FRESH_MS : AGE_STALE_MS;
		int64_t at_ms;
		double value;

		memcpy(&at_ms, (const char *)telemetry + field->at_offset, sizeof(at_ms));
		memcpy(&value, (const char *)telemetry + field->value_offset, sizeof(value));
		value = round(value * powers_of_ten[field->decimals]);
		sample.values[i] = FLIGHT_UNKNOWN;
		if (reported_within(at_ms, now_ms, limit_ms) &&
		    fabs(value) < (double)-lowest_of(field))
			sample.values[i] = (int32_t)value;
	}
	return sample;
}

static void make_printable(char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			*text = '?';
}

struct flight_record flight_event_of(enum flight_record_type type, const char *text,
				     int64_t wall_ms)
{
	struct flight_record event = { .type = type,
				       .wall_ms = wall_ms,
				       .version = FLIGHT_VERSION };

	TEXT_SET(event.text, "%s", text);
	make_printable(event.text);
	return event;
}

bool flight_has_position(const struct flight_record *record)
{
	return record->type == FLIGHT_SAMPLE && record->values[FLIGHT_LAT] != FLIGHT_UNKNOWN &&
	       record->values[FLIGHT_LON] != FLIGHT_UNKNOWN;
}

double flight_value(const struct flight_record *sample, enum flight_field field)
{
	if (sample->values[field] == FLIGHT_UNKNOWN)
		return NAN;
	return sample->values[field] / powers_of_ten[flight_fields[field].decimals];
}

static void checksum(const uint8_t body[BODY_SIZE], uint8_t out[crypto_shorthash_siphash24_BYTES])
{
	static const uint8_t key[crypto_shorthash_siphash24_KEYBYTES];

	crypto_shorthash_siphash24(out, body, BODY_SIZE, key);
}

void flight_record_encode(const struct flight_record *record, uint8_t out[FLIGHT_RECORD_SIZE])
{
	struct writer writer = writer_of(memset(out, 0, FLIGHT_RECORD_SIZE), BODY_SIZE);
	uint8_t sum[crypto_shorthash_siphash24_BYTES];

	write_le(&writer, 1, record->type);
	write_le(&writer, 8, record->wall_ms);
	if (record->type == FLIGHT_HEADER) {
		write_bytes(&writer, magic, sizeof(magic));
		write_le(&writer, 2, record->version);
	}
	if (record->type != FLIGHT_SAMPLE)
		write_bytes(&writer, record->text, strlen(record->text));
	for (int i = 0; record->type == FLIGHT_SAMPLE && i < FLIGHT_FIELDS; i++)
		write_le(&writer, flight_fields[i].width,
			 record->values[i] == FLIGHT_UNKNOWN ? lowest_of(&flight_fields[i])
							     : record->values[i]);
	checksum(out, sum);
	memcpy(out + BODY_SIZE, sum, CHECKSUM_SIZE);
}

bool flight_record_write(const struct flight_record *record, int file, int64_t offset)
{
	uint8_t bytes[FLIGHT_RECORD_SIZE];

	flight_record_encode(record, bytes);
	errno = ENOSPC; /* for a short write */
	return pwrite(file, bytes, sizeof(bytes), offset) == sizeof(bytes);
}

static void read_values(struct reader *reader, int32_t values[FLIGHT_FIELDS])
{
	for (int i = 0; i < FLIGHT_FIELDS; i++) {
		int64_t lowest = lowest_of(&flight_fields[i]);
		int64_t value = (int64_t)read_le(reader, flight_fields[i].width);

		if (value >= -lowest)
			value += 2 * lowest;
		values[i] = value == lowest ? FLIGHT_UNKNOWN : (int32_t)value;
	}
}

bool flight_record_decode(const uint8_t bytes[FLIGHT_RECORD_SIZE], struct flight_record *out)
{
	struct reader reader = reader_of(bytes, BODY_SIZE);
	uint8_t sum[crypto_shorthash_siphash24_BYTES];

	checksum(bytes, sum);
	*out = (struct flight_record){ .type = read_le(&reader, 1) };
	out->wall_ms = (int64_t)read_le(&reader, 8);
	if (memcmp(sum, bytes + BODY_SIZE, CHECKSUM_SIZE) != 0 || out->type < FLIGHT_HEADER ||
	    out->type > FLIGHT_END || out->wall_ms < 0 || out->wall_ms >= END_OF_TIME_MS)
		return false;
	if (out->type == FLIGHT_SAMPLE) {
		read_values(&reader, out->values);
		return true;
	}
	if (out->type == FLIGHT_HEADER) {
		if (memcmp(reader.at, magic, sizeof(magic)) != 0)
			return false;
		read_bytes(&reader, sizeof(magic));
		out->version = (int)read_le(&reader, 2);
	}
	memcpy(out->text, reader.at, reader.left - 1);
	make_printable(out->text);
	return true;
}

void flight_id_format(int64_t wall_ms, char out[FLIGHT_ID_SIZE])
{
	time_t seconds = wall_ms / 1000;
	struct tm time;

	strftime(out, FLIGHT_ID_SIZE, "%Y%m%d-%H%M%S", gmtime_r(&seconds, &time));
}

bool flight_id_is_valid(const char *id)
{
	static const char digits[] = "0123456789";

	return strspn(id, digits) == 8 && id[8] == '-' && strspn(id + 9, digits) == 6 && !id[15];
}
