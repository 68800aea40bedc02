/* A mission of 500 items to the real ArduCopter over a 57,600 baud radio that loses a tenth of the
 * frames each way: through Muster's API, which also reads it back, and through MAVProxy, which
 * does not. MAVProxy has the radio to itself, with no telemetry and no parameters to fetch. */
#include "broker/mavlink/codec/frame.h"
#include "test/support/firmware.h"
#include "test/support/network.h"
#include "test/support/stack.h"

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { ITEMS = 500, LOSS_PERCENT = 10, BYTES_PER_S = 5760, AIR_US = 10000, QUEUE = 64 };

/* One direction. A lost frame takes its time on the air all the same. */
struct lane {
	int from, to;
	struct mav_decoder decoder;
	unsigned seed;
	int64_t free_us;
	size_t first, count;
	struct {
		int64_t due_us;
		size_t length;
		uint8_t bytes[MAV_FRAME_MAX];
	} frames[QUEUE];
};

struct radio {
	struct lane down, up;
	pthread_t thread;
	atomic_bool is_stopping;
};

static void on_frame(void *context, const struct mav_frame *frame)
{
	struct lane *lane = context;
	size_t at = (lane->first + lane->count) % QUEUE;

	if (lane->count == QUEUE)
		return;
	lane->free_us =
		MAX(lane->free_us, clock_now_ns() / 1000) + frame->length * 1000000 / BYTES_PER_S;
	if (rand_r(&lane->seed) % 100 < LOSS_PERCENT)
		return;
	lane->frames[at].due_us = lane->free_us + AIR_US;
	lane->frames[at].length = frame->length;
	memcpy(lane->frames[at].bytes, frame->bytes, frame->length);
	lane->count++;
}

static void carry(struct lane *lane)
{
	struct address from = { .length = sizeof(struct sockaddr_in) };
	uint8_t bytes[2048];
	ssize_t length;

	while ((length = recvfrom(lane->from, bytes, sizeof(bytes), 0, &from.any, &from.length)) >
	       0)
		if (connect(lane->from, &from.any, from.length) == 0)
			mav_decode_stream(&lane->decoder, bytes, (size_t)length, on_frame, lane);
	for (; lane->count && lane->frames[lane->first].due_us <= clock_now_ns() / 1000;
	     lane->count--) {
		send(lane->to, lane->frames[lane->first].bytes, lane->frames[lane->first].length,
		     0);
		lane->first = (lane->first + 1) % QUEUE;
	}
}

static void *run_radio(void *context)
{
	struct radio *radio = context;
	struct pollfd fds[] = { { radio->down.from, POLLIN, 0 }, { radio->up.from, POLLIN, 0 } };

	while (!radio->is_stopping) {
		poll(fds, ARRAY_LEN(fds), 1);
		carry(&radio->down);
		carry(&radio->up);
	}
	return NULL;
}

/* Each contender gets a fresh firmware, and the same run of losses. */
static struct firmware *start_vehicle(struct radio *radio, const char *station)
{
	struct address to = network_address(station);
	int air = network_listen("127.0.0.1:0", SOCK_DGRAM);
	int ground = network_listen("127.0.0.1:0", SOCK_DGRAM);

	ck_assert_int_eq(connect(ground, &to.any, to.length), 0);
	*radio = (struct radio){ .down = { air, ground, .seed = 1 },
				 .up = { ground, air, .seed = 2 } };
	ck_assert_int_eq(pthread_create(&radio->thread, NULL, run_radio, radio), 0);
	return firmware_start(test_folder(), &(struct firmware_options){ .kind = FIRMWARE_COPTER,
									 network_name(air) });
}

static void stop_vehicle(struct radio *radio, struct firmware *firmware)
{
	firmware_stop(firmware);
	radio->is_stopping = true;
	pthread_join(radio->thread, NULL);
	close(radio->down.from);
	close(radio->up.from);
}

static const char *survey(void)
{
	static char text[ITEMS * 80];
	int length = sprintf(text, "QGC WPL 110\n");

	for (int i = 0; i <= ITEMS; i++)
		length +=
			sprintf(text + length, "%d\t0\t%d\t16\t0\t0\t0\t0\t%.7f\t%.7f\t30\t1\n", i,
				i ? 3 : 0, FIRMWARE_LAT + i * 1e-5, FIRMWARE_LON + i % 2 * 1e-3);
	return text;
}

static double time_muster(struct radio *radio)
{
	struct stack stack = stack_start(NULL);
	struct process *mavlinkd = process_start(
		stack.dir, ARGS("mavlinkd", "--udp", "127.0.0.1:0", "--vehicle", "1=craft"));
	struct firmware *firmware = start_vehicle(radio, mavlinkd->address);
	const char *path = test_file(stack.dir, "survey.waypoints", survey());

	WAIT_UNTIL(json_get_bool(api_call(&stack.admin, "GET", "/drones/craft", NULL).json,
				 "home_valid"),
		   180);

	int64_t began_ms = clock_now_ms();

	process_expect(process_run(stack.dir, ARGS("fleetctl", "mission", "upload", "craft", path)),
		       0, "500 items uploaded and read back");

	double seconds = (double)(clock_now_ms() - began_ms) / 1000;

	stop_vehicle(radio, firmware);
	process_stop_all();
	return seconds;
}

static double time_mavproxy(struct radio *radio, const char *modules)
{
	const char *dir = test_folder(), *station = "127.0.0.1:14550";
	struct firmware *firmware = start_vehicle(radio, station);
	struct process *mavproxy = process_spawn(
		dir, ARGS("env", "-C", dir, test_text("HOME=%s", dir),
			  test_text("PYTHONPATH=%s", modules), "/usr/bin/python3", "-u", "-m",
			  "MAVProxy.mavproxy", "--default-modules", "wp", "--streamrate=-1",
			  test_text("--master=udpin:%s", station)));
	const char *path = test_file(dir, "survey.waypoints", survey());

	mavproxy->foreign = true;
	WAIT_UNTIL_DOING(process_printed(mavproxy, "Mode STABILIZE"), 180, usleep(100000));
	sleep(10); /* for the firmware to finish its start */

	int64_t began_ms = clock_now_ms();

	process_say(mavproxy, test_text("wp load %s", path));
	WAIT_UNTIL_DOING(process_printed(mavproxy, "Sent all 501"), 400, usleep(100000));

	double seconds = (double)(clock_now_ms() - began_ms) / 1000;

	process_kill(mavproxy);
	stop_vehicle(radio, firmware);
	return seconds;
}

START_TEST(a_long_mission_over_a_poor_radio)
{
	static struct radio radio;
	const char *modules = test_need_env("MAVPROXY");

	firmware_need(FIRMWARE_COPTER);
	network_isolate();

	double ours = time_muster(&radio);

	printf("\n%d items at 57,600 baud with %d%% loss\nMuster, written and read back %6.1f s\n",
	       ITEMS, LOSS_PERCENT, ours);
	fflush(stdout);

	double theirs = time_mavproxy(&radio, modules);

	printf("MAVProxy, written only        %6.1f s\n", theirs);
	fflush(stdout);
	ck_assert_double_le(ours, theirs);
}
END_TEST

TEST_MAIN(900, ONCE(a_long_mission_over_a_poor_radio))
