#include "broker/mavlink/daemon/raw_log.h"
#include "broker/mavlink/daemon/vehicle.h"
#include "libcommon/daemon/worker.h"
#include "test/support/test.h"
#include "test/support/tlog.h"

#include <glob.h>
#include <sys/stat.h>

enum { BUDGET = 1 << 20, FRAMES_A_SECOND = 1000 };

static const char *dir;
static struct worker *disk;
static int64_t now_ms;

static void record(bool is_armed, int seconds)
{
	struct mav_sender sender = { .sysid = 1 };
	uint8_t bytes[MAV_FRAME_MAX];
	size_t length = mav_encode(
		&sender, &(struct mav_message){ MAV_ATTITUDE, .attitude.yawspeed = 1 }, bytes);
	struct raw_log *log = raw_log_open(disk, dir, "quad", BUDGET);

	for (int second = 0; second < seconds; second++) {
		raw_log_step(log, is_armed, now_ms += 1000);
		for (int i = 0; i < FRAMES_A_SECOND; i++)
			raw_log_add(log, bytes, length);
		worker_drain(disk);
	}
	raw_log_close(log);
	worker_drain(disk);
}

/* Adds up the frames and the bytes of the files that match. */
static size_t count_frames(const char *pattern, off_t *bytes)
{
	glob_t found;
	size_t frames = 0;

	*bytes = 0;
	glob(test_text("%s/tlogs/quad/%s.tlog", dir, pattern), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct tlog_entries log = tlog_read(found.gl_pathv[i]);
		struct stat about;

		ck_assert(stat(found.gl_pathv[i], &about) == 0);
		*bytes += about.st_size;
		frames += log.count;
		tlog_entries_free(&log);
	}
	globfree(&found);
	return frames;
}

START_TEST(time_on_the_ground_gives_way_to_flights_and_old_flights_to_new)
{
	struct error error;
	off_t bytes;

	dir = test_folder();
	disk = worker_new(NULL, &error);
	record(true, 5);
	record(false, 100);
	ck_assert_uint_eq(count_frames("*-flight", &bytes), (size_t)5 * FRAMES_A_SECOND);
	count_frames("*", &bytes);
	ck_assert(bytes <= BUDGET && bytes > BUDGET / 2);
	record(true, 100);
	ck_assert_uint_eq(count_frames("*-ground", &bytes) + count_frames("000001-*", &bytes), 0);
	count_frames("*", &bytes);
	ck_assert(bytes <= BUDGET && bytes > BUDGET / 2);
	worker_free(disk);
}
END_TEST

START_TEST(a_signing_key_that_a_station_sends_is_not_logged)
{
	static struct mav_vehicle vehicle;
	static const struct mav_message sent[] = { { .id = MAV_SETUP_SIGNING },
						   { .id = MAV_PING } };
	struct mav_sender sender = { .sysid = MAV_STATION_SYSID };
	uint8_t frame[MAV_FRAME_MAX];
	off_t bytes;

	dir = test_folder();
	disk = worker_new(NULL, &(struct error){ "" });
	vehicle.raw_log = raw_log_open(disk, dir, "quad", BUDGET);
	for (size_t i = 0; i < ARRAY_LEN(sent); i++)
		mav_vehicle_note_sent(&vehicle, frame, mav_encode(&sender, &sent[i], frame));
	raw_log_close(vehicle.raw_log);
	worker_drain(disk);
	ck_assert_uint_eq(count_frames("*", &bytes), 1);
	worker_free(disk);
}
END_TEST

TEST_MAIN(30, ONCE(a_signing_key_that_a_station_sends_is_not_logged),
	  ONCE(time_on_the_ground_gives_way_to_flights_and_old_flights_to_new))
