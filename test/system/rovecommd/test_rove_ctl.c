/* fleetctl rove and its routes, on the simulator. */
#include "test/system/rovecommd/patrol.h"

#include <signal.h>

static struct stack stack;
static struct process *sim;

static void start(const char *const *link_flags)
{
	if (!stack.dir)
		stack = stack_start(NULL);
	sim = rover_start_sim(stack.dir, "rovesim", ARGS("--time-scale", "8"));
	rover_start_link(stack.dir, "rovesim", link_flags);
	rover_await(&stack);
}

static const char *activity(void)
{
	return api_call(&stack.admin, "GET", "/log", NULL).text;
}

START_TEST(boards_are_listed_watched_pinged_and_set)
{
	start(NULL);
	ASSERT_CONTAINS(ROVE(&stack, 0, "list"), "locked: switches everything off");
	ASSERT_CONTAINS(ROVE(&stack, 0, "list", "autonomy"), "AutonomyLog: Debug=0");
	ASSERT_CONTAINS(ROVE(&stack, 0, "list", "nav", "--json"), "\"alive\":true");
	ASSERT_CONTAINS(ROVE(&stack, 0, "watch", "gpslatlonalt", "--count", "1"),
			"udp Nav.GPSLatLonAlt 47 8 450");
	ASSERT_CONTAINS(ROVE(&stack, 1, "watch", "Nothing"), "no packet 'Nothing'");
	ASSERT_CONTAINS(ROVE(&stack, 0, "ping", "core", "--count", "1"), " ms");
	ASSERT_CONTAINS(ROVE(&stack, 1, "ping", "nav", "--count", "1"), "last heard");
	ASSERT_CONTAINS(ROVE(&stack, 2, "list", "--rate", "5"), "list takes no --rate");

	ROVE(&stack, 0, "send", "core.statedisplay", "reached_goal", "--tcp");
	WAIT_UNTIL(process_printed(sim, "Core.StateDisplay is 2"), 20);
	ASSERT_CONTAINS(ROVE(&stack, 1, "send", "SetMaxSpeed", "1", "--tcp"), "comes by TCP");
	ROVE(&stack, 0, "logging", "info", "debug", "ERROR");
	WAIT_UNTIL(process_printed(sim, "SetLoggingLevels is 1 0 3"), 20);
	ASSERT_CONTAINS(ROVE(&stack, 1, "lighting", "brightness=9", "color=1,2,300"),
			"does not fit");
	ROVE(&stack, 0, "lighting", "color=1,2,3", "text=a=b c");
	WAIT_UNTIL(process_printed(sim, "LEDText is 'a=b c'"), 20);
	ck_assert(process_printed(sim, "LEDRGB is 1 2 3") && !process_printed(sim, "Brightness"));
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/rove/lighting", "{\"State\":1}");

	ASSERT_CONTAINS(ROVE(&stack, 0, "marker", "47.0001,8", "--target", "tag1"), "looking for");
	WAIT_UNTIL(process_printed(sim, "VerifyingMarker"), 60);
	rover_ctl(&stack, 0, ARGS("fleetctl", "home", "rover"));
	ck_assert_double_lt(patrol_gone_north(&stack), 3);
	process_stop_all();
}
END_TEST

START_TEST(sending_needs_control_is_logged_and_keeps_dangers_locked)
{
	const char *body = "{\"packet\": \"Brightness\", \"values\": [77]}";

	stack = stack_start(NULL);

	const char *viewer = stack_add_account(&stack, "vera", "viewer");
	const char *token = stack_add_account(&stack, "paul", "pilot");
	const struct api pilot = { stack.admin.url, token };

	start(ARGS("--unlock", "estop"));
	API_EXPECT(&((struct api){ stack.admin.url, viewer }), 403, "POST",
		   "/drones/rover/rove/send", body);

	const char *frame =
		test_text("{\"grant\": %lld, \"left\": 1, \"right\": 1}",
			  (long long)json_get_integer(API_EXPECT(&stack.admin, 200, "POST",
								 "/drones/rover/rove/drive", NULL),
						      "grant"));

	API_EXPECT(&pilot, 409, "POST", "/drones/rover/rove/send", body);
	API_EXPECT(&pilot, 409, "POST", "/drones/rover/rove/frame", frame);
	API_EXPECT(&pilot, 200, "POST", "/drones/rover/hold", NULL);
	API_EXPECT(&stack.admin, 409, "POST", "/drones/rover/rove/frame", frame);
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/control?force=1", NULL);

	ASSERT_CONTAINS(ROVE(&stack, 1, "send", "Suicide"), "--unlock PMS.Suicide");
	ASSERT_CONTAINS(ROVE(&stack, 1, "send", "23001"), "--unlock PMS.Suicide");
	ASSERT_CONTAINS(ROVE(&stack, 1, "send", "SetBus", "7"), "locked");
	ROVE(&stack, 0, "send", "EStop");
	WAIT_UNTIL(process_printed(sim, "buses 0x38"), 20);
	ck_assert(patrol_count_printed(sim, "buses") == 1 && !process_printed(sim, "Brightness"));
	ASSERT_CONTAINS(activity(), "\"packet\":\"EStop\"");
	ASSERT_CONTAINS(activity(), "--unlock PMS.Suicide");
	process_stop_all();
}
END_TEST

static const json_t *drive_packets(void)
{
	return json_object_get(
		API_GET(&stack.admin, "/drones/rover/rove/packets?packet=DriveLeftRight"),
		"packets");
}

static size_t count_driving_packets(void)
{
	const json_t *packet;
	size_t count = 0, i;

	json_array_foreach(drive_packets(), i, packet)
		count += json_number_value(json_array_get(json_object_get(packet, "values"), 0)) ==
			 0.6;
	return count;
}

static double last_drive(const char *key)
{
	const json_t *packets = drive_packets();
	const json_t *last = json_array_get(packets, json_array_size(packets) - 1);

	return key ? json_get_number(last, key)
		   : json_number_value(json_array_get(json_object_get(last, "values"), 0));
}

static const char *const *const drivers[] = {
	ARGS("fleetctl", "rove", "drive", "rover", "0.6", "0.6"),
	ARGS("fleetctl", "rove", "send", "rover", "DriveLeftRight", "0.6", "0.6", "--rate", "20"),
};

START_TEST(a_driver_that_vanishes_leaves_zero_and_then_silence)
{
	start(NULL);

	struct process *driver = process_spawn(stack.dir, drivers[_i]);

	WAIT_UNTIL_DOING(count_driving_packets() >= 3 && patrol_gone_north(&stack) > 0, 30,
			 usleep(50000));
	/* A stalled machine may have ended its stream already, which must look the same. */
	kill(driver->pid, SIGKILL);
	process_wait(driver);
	WAIT_UNTIL_DOING(last_drive("age_ms") > 500, 30, usleep(100000));
	ck_assert_double_eq(last_drive(NULL), 0);
	ASSERT_CONTAINS(activity(), "grant_start");
	process_stop_all();
}
END_TEST

START_TEST(a_grant_does_not_outlast_the_bus)
{
	static const char path[] = "/drones/rover/rove/frame";

	start(NULL);

	const json_t *granted =
		API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/rove/drive", "{}");
	const char *frame = test_text("{\"grant\": %lld, \"left\": 0.6, \"right\": 0.6}",
				      (long long)json_get_integer(granted, "grant"));
	struct api_reply reply;

	/* In this order, nobody is told that the grant's publisher has gone. */
	process_kill(stack.brokerd);
	process_kill(stack.jobd);
	process_restart(stack.brokerd);
	WAIT_UNTIL((reply = api_call(&stack.admin, "POST", path, frame),
		    reply.status == 200 || reply.status == 409),
		   30);
	ASSERT_CONTAINS(reply.text, "that grant has ended");
	process_stop_all();
}
END_TEST

TEST_MAIN(120, ONCE(a_grant_does_not_outlast_the_bus),
	  ONCE(boards_are_listed_watched_pinged_and_set),
	  ONCE(sending_needs_control_is_logged_and_keeps_dangers_locked),
	  EACH(a_driver_that_vanishes_leaves_zero_and_then_silence, drivers))
