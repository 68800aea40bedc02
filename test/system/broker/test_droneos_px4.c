/* DroneOS's command line and SDK examples, unchanged, fly PX4's SITL through mavlinkd, while
 * MAVProxy reads from the same vehicle. */
#include "libcommon/geo/geo.h"
#include "test/support/mavproxy.h"
#include "test/system/broker/mavlink_rig.h"
#include "test/system/fleetd/droneos.h"

#include <math.h>

#define STATION "127.0.0.1:14601"
#define CLI(part, ...) DRONEOS_EXPECT(&stack, 0, part, __VA_ARGS__)

enum { SYSID = 8 };

static struct stack stack;
static const char *sdk;

static json_t *view(void)
{
	return api_call(&stack.admin, "GET", "/drones/drone1", NULL).json;
}

static double distance_to(double north, double east)
{
	json_t *at = json_object_get(view(), "position");

	return hypot(json_get_number(at, "north") - north, json_get_number(at, "east") - east);
}

static void expect_landed_at_home(void)
{
	ck_assert(json_is_false(json_object_get(view(), "armed")));
	ck_assert_double_lt(distance_to(0, 0), 4);
	AWAIT(mavlink_rig_is_ready(view()), 30);
}

static struct firmware *start(void)
{
	test_need_env("MAVPROXY");
	firmware_need(FIRMWARE_PX4);
	sdk = droneos_start(&stack, NULL);
	process_start(stack.dir, ARGS("muster-patrol"));

	const struct process *mavlinkd =
		process_start(stack.dir, ARGS("mavlinkd", "--udp", "127.0.0.1:0", "--vehicle",
					      test_text("%d=drone1", SYSID), "--authority", "arm",
					      "--forward", STATION));
	struct firmware *firmware = firmware_start(
		stack.dir,
		&(struct firmware_options){ FIRMWARE_PX4, mavlinkd->address, SYSID, .speedup = 2,
					    .parameters = mavlink_rig_failsafes(FIRMWARE_PX4) });

	AWAIT(mavlink_rig_is_ready(view()), 240);
	return firmware;
}

static struct process *start_example(const char *name)
{
	return process_spawn(stack.dir,
			     ARGS(DRONEOS_PYTHON, test_text("%s/examples/%s", sdk, name)));
}

static void expect_success(struct process *example)
{
	int status = process_wait(example);

	ck_assert_msg(status == 0, "%s", process_output(example));
	expect_landed_at_home();
}

static void fly_square(void)
{
	struct process *example = start_example("square.py");

	AWAIT(distance_to(20, 20) < 6, 120);
	expect_success(example);
}

/* Returns MAVProxy, which has joined during the orbit. */
static struct process *fly_by_command_line(const char *folder)
{
	CLI("drone1", "takeoff", "drone1", "--alt", "8");
	CLI("drone1", "goto", "drone1", "20", "10");
	ck_assert_double_lt(distance_to(20, 10), 3);
	CLI("drone1", "orbit", "drone1", "20", "0", "--radius", "10");

	struct process *mavproxy = mavproxy_start(folder, STATION);

	mavproxy_say_until(mavproxy, "param show MAV_SYS_ID",
			   test_text("%-16s %d", "MAV_SYS_ID", SYSID));
	AWAIT(distance_to(20, -10) < 6, 60);
	CLI("drone1", "hold", "drone1");
	ck_assert(json_has_text(view(), "mode_kind", "hold"));
	CLI("drone1", "home", "drone1");
	expect_landed_at_home();
	return mavproxy;
}

/* Whether a mission that MAVProxy has saved has an item at that offset from home. */
static bool has_point(const char *path, struct geo_offset offset)
{
	json_t *home = json_object_get(view(), "home");
	struct geo_point wanted = geo_point_at(
		(struct geo_point){ json_get_number(home, "lat"), json_get_number(home, "lon") },
		offset);

	return process_run(stack.dir,
			   ARGS("awk",
				test_text("($9 - %.7f)^2 + ($10 - %.7f)^2 < 1e-10 { found = 1 } "
					  "END { exit !found }",
					  wanted.lat, wanted.lon),
				path))
		       .status == 0;
}

static void fly_patrol(const struct process *mavproxy, const char *folder)
{
	static const struct geo_offset route[] = { { 40, 0 }, { 40, 30 }, { -10, 30 }, { -10, 0 } };
	struct process *example = start_example("patrol.py");

	AWAIT(json_has_text(view(), "mode_kind", "mission") && distance_to(0, 0) > 10, 120);
	mavproxy_say_until(mavproxy, "wp save read.txt", "to read.txt");
	ck_assert(json_has_text(view(), "mode_kind", "mission"));
	for (size_t i = 0; i < ARRAY_LEN(route); i++)
		ck_assert_msg(has_point(test_text("%s/read.txt", folder), route[i]),
			      "MAVProxy did not read point %zu", i);
	expect_success(example);
	CLI("patrol    completed", "jobs");
}

START_TEST(its_clients_fly_px4_while_mavproxy_reads)
{
	struct firmware *firmware = start();
	const char *folder = test_folder();
	struct process *mavproxy = fly_by_command_line(folder);

	fly_square();
	fly_patrol(mavproxy, folder);
	process_kill(mavproxy);
	firmware_stop(firmware);
	process_stop_all();
}
END_TEST

TEST_MAIN(900, ONCE(its_clients_fly_px4_while_mavproxy_reads))
