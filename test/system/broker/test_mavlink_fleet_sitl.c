/* iNAV, ArduPilot, PX4 and a RoveComm rover in one stack, on the real firmwares. */
#include "test/support/rover.h"
#include "test/system/broker/mavlink_rig.h"

#include <math.h>

static const char *const names[] = { "craft", "ardu", "px4", "rover" };
static struct aircraft craft;

static json_t *view(const char *name)
{
	return api_call(&craft.stack.admin, "GET", test_text("/drones/%s", name), NULL).json;
}

static double distance_from_home(const char *name)
{
	json_t *at = json_object_get(view(name), "position");

	return hypot(json_get_number(at, "north"), json_get_number(at, "east"));
}

static bool is_done(const char *name)
{
	return json_has_text(json_object_get(view(name), "task"), "outcome", "done");
}

static void command(const char *name, const char *verb, const char *args)
{
	API_EXPECT(&craft.stack.admin, 200, "POST", test_text("/drones/%s/%s", name, verb), args);
}

static struct firmware *start_firmware(enum firmware_kind kind, const char *station, int sysid)
{
	return firmware_start(craft.stack.dir,
			      &(struct firmware_options){
				      kind, station, sysid, .speedup = 2, .east_m = 100.0 * sysid,
				      .parameters = mavlink_rig_failsafes(kind) });
}

START_TEST(all_home_brings_four_kinds_of_vehicle_back)
{
	firmware_need(FIRMWARE_COPTER);
	firmware_need(FIRMWARE_PX4);
	craft = aircraft_start((struct aircraft_kind){ "copter", .real = true },
			       ARGS("--authority", "modes"),
			       ARGS("--cli", "set nav_wp_mission_restart = START", "--cli",
				    "set nav_land_detect_sensitivity = 5"));

	const char *dir = craft.stack.dir;
	const char *station =
		process_start(dir, ARGS("mavlinkd", "--udp", "127.0.0.1:0", "--vehicle", "5=ardu",
					"--vehicle", "6=px4", "--authority", "arm"))
			->address;
	struct firmware *ardupilot = start_firmware(FIRMWARE_COPTER, station, 5);
	struct firmware *px4 = start_firmware(FIRMWARE_PX4, station, 6);

	rover_start_sim(dir, "rovesim", ARGS("--start", "47.01,8", "--top-speed", "2"));
	rover_start_link(dir, "rovesim",
			 ARGS("--home", "47.01,8", "--top-speed", "2", "--effort", "1"));
	rover_await(&craft.stack);
	AWAIT(mavlink_rig_is_ready(view("ardu")) && mavlink_rig_is_ready(view("px4")), 240);
	AWAIT(json_has_text(aircraft_get(&craft, "/doctor"), "ready_for", "modes"), 30);

	for (size_t i = 0; i < ARRAY_LEN(names) - 1; i++)
		command(names[i], "takeoff", "{\"altitude\": 10}");
	aircraft_hand_over(&craft);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		AWAIT(strcmp(names[i], "rover") == 0 || is_done(names[i]), 120);
		command(names[i], "goto", "{\"north\": 40, \"east\": 0, \"altitude\": 10}");
	}
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		AWAIT(distance_from_home(names[i]) > 30, 120);

	process_expect(process_run(dir, ARGS("fleetctl", "all", "home")), 0, "");
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		AWAIT(is_done(names[i]) && json_is_false(json_object_get(view(names[i]), "armed")),
		      240);
		ck_assert(json_has_text(json_object_get(view(names[i]), "task"), "command",
					"return_home"));
		ck_assert_double_lt(distance_from_home(names[i]), 6);
	}
	firmware_stop(ardupilot);
	firmware_stop(px4);
	process_stop_all();
}
END_TEST

TEST_MAIN(900, ONCE(all_home_brings_four_kinds_of_vehicle_back))
