/* Processor time to convert the largest mission files, and to record and export the longest log. */
#include "libcommon/flightlog/export.h"
#include "libcommon/flightlog/store.h"
#include "libcommon/mission/file.h"
#include "test/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { POINTS = 120 };

static double cpu_ms(void)
{
	return (double)clock() * 1000 / CLOCKS_PER_SEC;
}

static void convert(const char *label, const char *text, int rounds)
{
	size_t length = strlen(text);
	double began_ms = cpu_ms();

	for (int i = 0; i < rounds; i++) {
		struct mission_file file;
		struct error error;

		if (!mission_file_parse(text, length, &file, &error) ||
		    !mission_file_convert(&file, MISSION_XML, &error) ||
		    mission_file_item_count(&file) != POINTS)
			ck_abort_msg("%s was not read whole", label);
		free(mission_file_write(&file));
		mission_file_clear(&file);
	}
	printf("%-34s %9zu %9.3f\n", label, length, (cpu_ms() - began_ms) / rounds);
}

/* 120 points, each followed by this many camera commands. */
static char *survey(bool plan, int extras)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	fputs(plan ? "{\"fileType\": \"Plan\", \"mission\": {\"items\": [" : "QGC WPL 110\n", out);
	for (int i = 0; i < POINTS * (1 + extras); i++) {
		int command = i % (1 + extras) ? 206 : 16;

		if (plan)
			fprintf(out,
				"%s{\"type\": \"SimpleItem\", \"command\": %d, \"doJumpId\": %d, "
				"\"frame\": 3, \"params\": [0, 0, 0, null, %.12f, 8.000123456, "
				"50]}\n",
				i ? "," : "", command, i + 1, 47 + i * 1e-6);
		else
			fprintf(out, "%d\t0\t3\t%d\t0\t0\t0\t0\t%.8f\t8.00012345\t50\t1\n", i + 1,
				command, 47 + i * 1e-6);
	}
	fputs(plan ? "]}}" : "", out);
	fclose(out);
	return text;
}

static char *written_as(struct mission_file *file, enum mission_format format)
{
	struct error error;

	ck_assert(mission_file_convert(file, format, &error));
	return mission_file_write(file);
}

START_TEST(conversion)
{
	char *wpl = survey(false, 0);
	struct mission_file file;
	struct error error;

	ck_assert(mission_file_parse(wpl, strlen(wpl), &file, &error));

	const struct {
		const char *label;
		char *text;
		int rounds;
	} rows[] = {
		{ ".mission", written_as(&file, MISSION_XML), 300 },
		{ "mwp JSON", written_as(&file, MISSION_JSON), 300 },
		{ "WPL 110", wpl, 300 },
		{ ".plan", survey(true, 0), 300 },
		{ "WPL 110, full of camera commands", survey(false, 80), 10 },
		{ ".plan, full of camera commands", survey(true, 65), 10 },
	};

	printf("%-34s %9s %9s\n", "120 items to .mission, from", "bytes", "CPU ms");
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		convert(rows[i].label, rows[i].text, rows[i].rounds);
		free(rows[i].text);
	}
	fflush(stdout);
}
END_TEST

static void export(const struct flight_store *store, const char *id, enum flight_format format)
{
	static uint8_t piece[FLIGHT_PIECE_BYTES];
	double began_ms = cpu_ms();
	struct flight_export *export = flight_export_new(format, id, 0);
	struct error error;
	size_t size, pieces = 0;

	for (int64_t at = 0, length; (length = flight_store_read(store, id, at, piece)) > 0;
	     at += length, pieces++)
		ck_assert(flight_export_feed(export, piece, length, &error));
	free(flight_export_finish(export, &size));
	printf("%-34s %9zu %9.1f %9.2f\n", flight_format_names[format], size, cpu_ms() - began_ms,
	       (cpu_ms() - began_ms) / (double)pieces);
}

START_TEST(exports)
{
	enum { SAMPLES = 14 * 3600 * 5 };
	struct flight_store *store = flight_store_open(test_folder(), 256 << 20);
	struct flight_record record = flight_event_of(FLIGHT_HEADER, "wing1", clock_wall_ms());
	char id[FLIGHT_ID_SIZE];
	double began_ms = cpu_ms();

	flight_store_append(store, &record);
	flight_id_format(record.wall_ms, id);
	for (int i = 0; i < SAMPLES; i++, record.wall_ms += 200) {
		record = (struct flight_record){ FLIGHT_SAMPLE, record.wall_ms,
						 .values = { 470000000 + i, 80000000 - i,
							     45000 + i % 999, 5000 + i % 999, -35,
							     1520, i % 3600, -125, 31, i % 3600,
							     1184, 1250, 73, i / 100, 14, 97 } };
		flight_store_append(store, &record);
	}
	printf("%-34s %9s %9s %9s\n", "14 hours at 5 Hz", "bytes", "CPU ms", "a piece");
	printf("%-34s %9d %9.1f\n", "recording", SAMPLES * FLIGHT_RECORD_SIZE, cpu_ms() - began_ms);
	for (int format = 0; flight_format_names[format]; format++)
		export(store, id, format);
	fflush(stdout);
	flight_store_close(store);
}
END_TEST

TEST_MAIN(120, ONCE(conversion), ONCE(exports))
