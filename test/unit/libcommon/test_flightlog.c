/* The recorder, the store and the exports together, in virtual time. */
#include "libcommon/flightlog/export.h"
#include "libcommon/flightlog/recorder.h"
#include "libcommon/flightlog/store.h"
#include "test/support/test.h"

#include <expat.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define NOON_MS INT64_C(1801396800000) /* 2027-01-31T12:00:00Z */

static struct {
	const char *folder;
	int64_t now_ms, to_wall_ms, budget;
	struct flight_store *store;
	struct flight_recorder recorder;
	struct vehicle_status status;
	struct telemetry telemetry;
	bool silent, blind;
	json_t *list;
} rig;

static void on_record(UNUSED void *context, const struct flight_record *record)
{
	flight_store_append(rig.store, record);
}

static void restart(void)
{
	if (rig.store)
		flight_store_close(rig.store);
	rig.store = flight_store_open(rig.folder, rig.budget);
	rig.recorder = (struct flight_recorder){ .vehicle = "wing1", .emit = on_record };
	if (flight_store_unfinished(rig.store))
		flight_recorder_resume(&rig.recorder, flight_store_unfinished(rig.store),
				       rig.now_ms, rig.now_ms + rig.to_wall_ms);
}

static void start(int64_t budget)
{
	memset(&rig, 0, sizeof(rig));
	rig.folder = test_folder();
	rig.now_ms = 100000;
	rig.to_wall_ms = NOON_MS - rig.now_ms;
	rig.budget = budget;
	rig.status = (struct vehicle_status){ .kind = KIND_PLANE, .mode_name = "ANGLE" };
	rig.telemetry = telemetry_unknown();
	rig.telemetry.position.point = (struct geo_point){ -47, -0.5 };
	rig.telemetry.position.altitude = 412.5;
	rig.telemetry.height.above_home = -0.05;
	restart();
}

static void stop(void)
{
	flight_store_close(rig.store);
	json_decref(rig.list);
}

static void run(enum truth armed, int seconds)
{
	rig.status.armed = armed;
	for (int tick = 0; tick < seconds * 10; tick++, rig.now_ms += 100) {
		if (!rig.silent)
			rig.status.at_ms = rig.telemetry.height.at_ms = rig.telemetry.motion.at_ms =
				rig.now_ms;
		if (!rig.silent && !rig.blind)
			rig.telemetry.position.at_ms = rig.now_ms;
		flight_recorder_step(&rig.recorder, &rig.status, &rig.telemetry, rig.now_ms,
				     rig.now_ms + rig.to_wall_ms);
	}
}

static void drop_out(int seconds)
{
	rig.silent = true;
	run(rig.status.armed, seconds);
	rig.silent = false;
}

static json_t *list_flights(const char *job)
{
	struct json_writer out = { 0 };

	json_begin_array(&out, NULL);
	flight_store_list(rig.store, job, "", 1000, &out);
	json_end_array(&out);

	json_t *list = must(json_loadb(out.text, out.length, 0, NULL));

	free(out.text);
	return list;
}

/* Requires this many logs, and returns the newest. */
static json_t *expect_logs(size_t count)
{
	json_decref(rig.list);
	rig.list = list_flights("");
	ck_assert_uint_eq(json_array_size(rig.list), count);
	return json_array_get(rig.list, 0);
}

static const char *path_of(const json_t *flight, const char *suffix)
{
	return test_text("%s/%s.%s", rig.folder, json_get_text(flight, "id"), suffix);
}

static int64_t bytes_on_disk(void)
{
	int64_t total = 0;
	struct stat about;
	glob_t found = { 0 };

	glob(test_text("%s/*", rig.folder), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		ck_assert(stat(found.gl_pathv[i], &about) == 0 && about.st_size > 0);
		total += about.st_size;
	}
	globfree(&found);
	return total;
}

static const char *export(const json_t *flight, enum flight_format format, int64_t spacing_ms)
{
	static uint8_t piece[FLIGHT_PIECE_BYTES];
	const char *id = json_get_text(flight, "id");
	struct flight_export *export = flight_export_new(format, id, spacing_ms);
	struct error error;
	size_t size;

	for (int64_t at = 0, length; (length = flight_store_read(rig.store, id, at, piece)) > 0;
	     at += length)
		ck_assert(flight_export_feed(export, piece, length, &error));

	char *text = flight_export_finish(export, &size);
	const char *kept = test_text("%s", text);

	if (format == FLIGHT_GPX || format == FLIGHT_KML) {
		XML_Parser parser = XML_ParserCreate(NULL);

		ck_assert(XML_Parse(parser, text, (int)size, XML_TRUE) == XML_STATUS_OK);
		XML_ParserFree(parser);
	}
	free(text);
	return kept;
}

static int count_in(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

START_TEST(a_flight_with_a_dropout_is_one_log_that_shows_the_gap)
{
	start(1 << 20);
	run(TRUTH_NO, 600);
	ck_assert_int_eq(bytes_on_disk(), 0);
	run(TRUTH_YES, 30);
	drop_out(20);
	run(TRUTH_YES, 30);
	run(TRUTH_NO, 60);

	json_t *flight = expect_logs(1);

	ck_assert_str_eq(json_get_text(flight, "id"), "20270131-121000");
	ck_assert_str_eq(json_get_text(flight, "end"), "disarmed");
	ck_assert_int_eq(json_get_integer(flight, "gaps"), 1);
	ck_assert_int_eq(json_get_integer(flight, "samples"), 300);
	ck_assert_int_eq(count_in(export(flight, FLIGHT_GPX, 0), "<trkseg>"), 2);
	ASSERT_CONTAINS(export(flight, FLIGHT_GPX, 0),
			"<trkpt lat=\"-47.0000000\" lon=\"-0.5000000\"><ele>412.50</ele>"
			"<time>2027-01-31T12:10:19.200Z</time></trkpt>");
	ck_assert_int_eq(count_in(export(flight, FLIGHT_KML, 0), "<LineString>"), 2);
	ASSERT_CONTAINS(export(flight, FLIGHT_KML, 0), "\n-0.5000000,-47.0000000,412.50\n");
	ASSERT_CONTAINS(export(flight, FLIGHT_CSV, 0),
			"\n2027-01-31T12:10:50.000Z,50.000,-47.0000000,-0.5000000,412.50,-0.05,"
			",,,,,,,,,,,,\"ANGLE\",,,20.200\r\n");

	/* Thinning keeps both sides of the gap, and the end. */
	json_t *track = json_loads(export(flight, FLIGHT_JSON, 10000), 0, NULL);
	char *gaps = json_to_text(json_object_get(track, "gaps"));

	ck_assert_str_eq(gaps, "[[29.8,50.0]]");
	ck_assert_uint_eq(json_array_size(json_object_get(track, "samples")), 8);
	free(gaps);
	json_decref(track);
	stop();
}
END_TEST

START_TEST(a_restart_in_flight_carries_the_log_on_past_a_torn_record)
{
	start(1 << 20);
	run(TRUTH_YES, 10);

	int file = open(path_of(expect_logs(1), "flight"), O_WRONLY | O_APPEND);

	ck_assert_int_eq(write(file, "torn", 4), 4);
	close(file);
	rig.now_ms += 8000;
	restart();
	ck_assert_int_eq(json_get_integer(expect_logs(1), "samples"), 50);
	run(TRUTH_YES, 10);
	ck_assert_int_eq(json_get_integer(expect_logs(1), "samples"), 100);
	ck_assert_int_eq(json_get_integer(expect_logs(1), "gaps"), 1);

	rig.now_ms += 8000;
	restart();
	run(TRUTH_NO, 1);
	ck_assert_str_eq(json_get_text(expect_logs(1), "end"), "unseen");
	run(TRUTH_YES, 1);
	drop_out(FLIGHT_MAX_SILENCE_MS / 1000);
	ck_assert_str_eq(json_get_text(expect_logs(2), "end"), "lost");
	stop();
}
END_TEST

START_TEST(damage_costs_only_the_records_that_it_hits)
{
	start(1 << 20);
	run(TRUTH_YES, 10);
	run(TRUTH_NO, 1);

	int file = open(path_of(expect_logs(1), "flight"), O_WRONLY);

	ck_assert_int_eq(pwrite(file, "x", 1, 20 * FLIGHT_RECORD_SIZE + 10), 1);
	close(file);
	ck_assert_int_eq(truncate(path_of(expect_logs(1), "json"), 5), 0);
	ck_assert_int_eq(json_get_integer(expect_logs(1), "samples"), 49);
	ck_assert_int_eq(count_in(export(expect_logs(1), FLIGHT_GPX, 0), "<trkpt"), 49);
	stop();
}
END_TEST

START_TEST(the_budget_holds_and_the_oldest_go_even_if_the_clock_went_back)
{
	start(128 << 10);
	for (int flight = 0; flight < 12; flight++) {
		rig.to_wall_ms -= 3600000;
		rig.telemetry.height.above_home = flight;
		run(TRUTH_YES, 60);
		run(TRUTH_NO, 5);
		ck_assert_int_le(bytes_on_disk(), rig.budget);
	}
	ck_assert_double_eq(json_get_number(expect_logs(5), "max_height_m"), 11);
	run(TRUTH_YES, 1000);
	ck_assert_int_le(bytes_on_disk(), rig.budget);
	ASSERT_CONTAINS(export(expect_logs(1), FLIGHT_CSV, 0), "ANGLE");
	stop();
}
END_TEST

START_TEST(a_full_disk_leaves_a_gap_and_no_more)
{
	struct rlimit limit;

	start(1 << 20);
	run(TRUTH_YES, 200);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ bytes_on_disk() + 10, limit.rlim_max });
	run(TRUTH_YES, 10);
	setrlimit(RLIMIT_FSIZE, &limit);
	run(TRUTH_YES, 10);
	ck_assert_int_eq(count_in(export(expect_logs(1), FLIGHT_GPX, 0), "<trkpt"), 1050);
	ck_assert_int_eq(json_get_integer(expect_logs(1), "gaps"), 1);
	stop();
}
END_TEST

START_TEST(a_lost_fix_breaks_the_track_and_invents_no_position)
{
	start(1 << 20);
	run(TRUTH_YES, 5);
	rig.blind = true;
	run(TRUTH_YES, 10);
	rig.blind = false;
	run(TRUTH_YES, 5);
	ck_assert_int_eq(count_in(export(expect_logs(1), FLIGHT_GPX, 0), "<trkseg>"), 2);
	ck_assert_int_eq(count_in(export(expect_logs(1), FLIGHT_GPX, 0), "<trkpt"), 50);
	ck_assert_int_ge(count_in(export(expect_logs(1), FLIGHT_CSV, 0), ",,,,-0.05,"), 8);
	stop();
}
END_TEST

START_TEST(text_stays_text_and_jobs_find_their_logs)
{
	start(1 << 20);
	TEXT_SET(rig.status.mode_name, "=SUM(\"<a>\")\n");
	rig.status.task = (struct task){ .phase = PHASE_RUNNING, .job = "job-1" };
	run(TRUTH_YES, 2);
	run(TRUTH_NO, 2);
	ASSERT_CONTAINS(export(expect_logs(1), FLIGHT_CSV, 0),
			",\"'=SUM(\"\"<a>\"\")?\",,\"job-1\",");
	rig.status.task.phase = PHASE_ENDED;
	run(TRUTH_YES, 2);

	json_t *found = list_flights("job-1");

	expect_logs(2);
	ck_assert_uint_eq(json_array_size(found), 1);
	ck_assert_str_eq(json_get_text(json_array_get(found, 0), "id"), "20270131-120000");
	json_decref(found);
	stop();
}
END_TEST

START_TEST(a_rover_is_logged_while_it_drives)
{
	start(1 << 20);
	rig.status.kind = KIND_ROVER;
	run(TRUTH_NO, 60);
	expect_logs(0);
	for (int leg = 0; leg < 2; leg++) {
		run(TRUTH_YES, 10);
		run(TRUTH_NO, 20);
	}
	run(TRUTH_NO, 20);
	ck_assert_str_eq(json_get_text(expect_logs(1), "end"), "stopped");
	stop();
}
END_TEST

START_TEST(a_later_format_is_refused_not_misread)
{
	struct flight_record header = flight_event_of(FLIGHT_HEADER, "wing1", NOON_MS);
	struct flight_export *export = flight_export_new(FLIGHT_CSV, "20270131-120000", 0);
	uint8_t bytes[FLIGHT_RECORD_SIZE];
	struct error error;
	size_t length;

	header.version++;
	flight_record_encode(&header, bytes);
	ck_assert(!flight_export_feed(export, bytes, sizeof(bytes), &error));
	ASSERT_CONTAINS(error.text, "later Muster");
	free(flight_export_finish(export, &length));
}
END_TEST

TEST_MAIN(60, ONCE(a_flight_with_a_dropout_is_one_log_that_shows_the_gap),
	  ONCE(a_restart_in_flight_carries_the_log_on_past_a_torn_record),
	  ONCE(damage_costs_only_the_records_that_it_hits),
	  ONCE(the_budget_holds_and_the_oldest_go_even_if_the_clock_went_back),
	  ONCE(a_full_disk_leaves_a_gap_and_no_more),
	  ONCE(a_lost_fix_breaks_the_track_and_invents_no_position),
	  ONCE(text_stays_text_and_jobs_find_their_logs), ONCE(a_rover_is_logged_while_it_drives),
	  ONCE(a_later_format_is_refused_not_misread))
