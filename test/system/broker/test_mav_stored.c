/* A MAVLink vehicle's mission and parameters through the API, on mavsim and on the firmwares. */
#include "test/support/firmware.h"
#include "test/support/fixture.h"
#include "test/support/network.h"
#include "test/support/stack.h"

#define CRAFT "/drones/craft"
#define PLAN "test/fixtures/missions/fenced.plan"
#define WPL "QGC WPL 110\n1 0 3 22 0 0 0 0 0 0 20 1\n"
#define FENCE(west)                                                                                \
	"{\"inclusion\": [[47.396, " west "], [47.396, 8.548], [47.4, 8.548], [47.4, " west "]], " \
	"\"max_altitude_m\": 100}"
#define CTL(status, words, ...) \
	process_expect(process_run(stack.dir, ARGS("fleetctl", __VA_ARGS__)), status, words)

static const struct vehicle {
	enum firmware_kind kind;
	bool is_real;
} vehicles[] = { { FIRMWARE_COPTER, false },
		 { FIRMWARE_PX4, false },
		 { FIRMWARE_COPTER, true },
		 { FIRMWARE_PX4, true } };

static struct stack stack;

/* As Mission Planner writes them. Each firmware keeps other parts of these. */
static const char many_kinds[] = WPL "2 0 3 201 0 0 0 0 47.3985 8.546 5 1\n"
				     "3 0 3 16 2.5 0 0 0 47.3981239 8.5456781 30.129 1\n"
				     "4 0 2 203 0 0 0 0 1 0 0 1\n"
				     "5 0 2 205 -45 0 0 0 0 0 2 1\n"
				     "6 0 3 206 12.5 0 1 0 0 0 0 1\n"
				     "7 0 3 201 0 0 0 0 0 0 0 1\n"
				     "8 0 3 93 3 -1 -1 -1 0 0 0 1\n"
				     "9 0 2 2000 0 2 5 0 0 0 0 1\n"
				     "10 0 3 195 0 0 0 0 47.3985 8.546 5 1\n"
				     "11 0 2 197 0 0 0 0 0 0 0 1\n"
				     "12 0 3 189 0 0 0 0 47.398 8.546 30 1\n"
				     "13 0 3 31 1 -20 0 1 47.398 8.546 15 1\n"
				     "14 0 3 21 0 0 0 0 47.3979 8.5457 0 1\n";

static bool shows(const char *member)
{
	return strstr(api_call(&stack.admin, "GET", CRAFT, NULL).text,
		      test_text("\"%s\":true", member));
}

static void assert_plan_goes_up_and_comes_down(bool is_px4)
{
	const struct api *api = &stack.admin;
	const char *path = test_text("%s/back.plan", stack.dir);

	API_SAYS(api, 200, "GET", CRAFT "/mission", NULL, "\"state\":\"empty\"");
	API_SAYS(api, 200, "POST", "/missions/parse?drone=craft", fixture_text(PLAN),
		 "\"action\":\"TAKEOFF\"");
	CTL(0, "7 items, the fence and the rally points uploaded and read back; saved", "mission",
	    "upload", "craft", PLAN);
	CTL(0, "DO_SET_CAM_TRIGG_DIST", "mission", "show", "craft");
	CTL(0, "7 items", "mission", "download", "craft", path);

	struct mission_file sent = fixture_mission(fixture_text(PLAN));
	struct mission_file back = fixture_mission(fixture_text(path));

	for (size_t i = 0; i < sent.missions->route.count; i++) {
		const struct mavlink_row *one = &sent.missions->rows[i].mavlink;
		const struct mavlink_row *other = &back.missions->rows[i].mavlink;

		ck_assert(one->command == other->command && one->frame == other->frame);
		for (int at = 0; at < MAVLINK_PARAMS; at++)
			if (at < 2 || at >= MAVLINK_LAT)
				ck_assert_double_eq_tol(one->params[at], other->params[at], 1.1e-7);
	}
	ck_assert(back.zone_count == 3 && back.zones[2].radius == 25 &&
		  back.rally_points.count == 1);
	mission_file_clear(&sent);
	mission_file_clear(&back);
	CTL(0, "7 items", "mission", "upload", "craft", path);
	CTL(0, "saved", "mission", "save", "craft");
	API_SAYS(api, 200, "PUT", CRAFT "/mission", many_kinds, "14 items uploaded and read back");
	API_SAYS(api, 200, "PUT", CRAFT "/mission",
		 WPL "2 0 3 16 0 0 0 0 47.398 8.546 30 1\n3 0 3 21 0 0 0 0 47.398 8.546 0 1\n",
		 "it holds a fence of 3 zones");
	if (is_px4)
		API_SAYS(api, 422, "PUT", CRAFT "/mission",
			 WPL "2 0 3 16 0 0 0 0 47.402 8.546 30 1\n",
			 "but will not fly it"); /* outside its own fence */
	if (is_px4)
		API_SAYS(api, 422, "PUT", CRAFT "/mission",
			 WPL "2 0 3 18 2 0 9 0 47.398 8.546 30 1\n",
			 "PX4 cannot fly NAV_LOITER_TURNS");
	else
		API_SAYS(api, 422, "PUT", CRAFT "/mission", WPL "2 0 0 31999 0 0 0 0 0 0 0 1\n",
			 "does not support that; its mission is now empty");
}

static void assert_geofence_binds(void)
{
	const struct api *api = &stack.admin;

	API_EXPECT(api, 200, "PUT", "/geofence", FENCE("8.5452"));
	API_SAYS(api, 422, "PUT", CRAFT "/mission", fixture_text(PLAN),
		 "fence"); /* its rally point */
	API_EXPECT(api, 200, "PUT", "/geofence", FENCE("8.544"));
	API_EXPECT(api, 200, "PUT", CRAFT "/mission", fixture_text(PLAN));
	API_SAYS(api, 422, "PUT", CRAFT "/mission", WPL "2 0 0 16 0 0 0 0 47.398 8.546 600 1\n",
		 "fence");
	API_SAYS(api, 422, "PUT", CRAFT "/mission", WPL "2 0 3 19 5 0 300 0 47.398 8.546 30 1\n",
		 "its circle of 300 m");
}

static void assert_parameters_are_served(bool is_px4, const char *pilot_token)
{
	const struct api pilot = { stack.admin.url, pilot_token };
	const char *name = is_px4 ? "NAV_DLL_ACT" : "FS_GCS_ENABLE", *value = is_px4 ? "2" : "1";
	const char *path = test_text("%s/saved.txt", stack.dir);

	CTL(1, test_text("\nfleetctl param set craft %s %s\n", name, value), "doctor", "craft");
	CTL(0, " parameters", "param", "save", "craft", path);
	ASSERT_CONTAINS(fixture_text(path),
			is_px4 ? "\n1\t1\tNAV_DLL_ACT\t0\t6\n" : "\nFS_GCS_ENABLE,0\n");
	API_EXPECT(&pilot, 403, "PUT", test_text(CRAFT "/parameters/%s", name), "{\"value\": 1}");
	CTL(1, "holds a whole number", "param", "set", "craft", name, "0.5");
	CTL(0, test_text("was 0, and reads back as %s", value), "param", "set", "craft", name,
	    value);
	CTL(0, test_text(" %s\n", value), "param", "get", "craft", name);
	CTL(1, name, "param", "compare", "craft", path);
	CTL(0, "is set up for arm", "doctor", "craft");
	API_SAYS(&pilot, 404, "GET", CRAFT "/parameters/no_such", NULL, "no parameter NO_SUCH");
	API_SAYS(&pilot, 200, "GET", "/log", NULL, test_text("\"name\":\"%s\"", name));
}

START_TEST(the_mission_and_the_parameters_are_served)
{
	const struct vehicle *vehicle = &vehicles[_i];
	bool is_px4 = vehicle->kind == FIRMWARE_PX4;
	struct firmware *firmware = NULL;
	struct process *mavsim = NULL;

	if (vehicle->is_real) {
		firmware_need(vehicle->kind);
		network_isolate();
	}
	stack = stack_start(NULL);

	const char *pilot_token = stack_add_account(&stack, "second", "pilot");
	const char *station =
		process_start(stack.dir, ARGS("mavlinkd", "--udp", "127.0.0.1:0", "--vehicle",
					      "1=craft", "--authority", "arm"))
			->address;

	if (vehicle->is_real)
		firmware = firmware_start(stack.dir,
					  &(struct firmware_options){ vehicle->kind, station,
								      .speedup = is_px4 ? 1 : 2 });
	else
		mavsim = process_start(stack.dir, ARGS("mavsim", "--udp", station, "--firmware",
						       firmware_names[vehicle->kind], "--home",
						       "47.397742,8.545594,488"));
	WAIT_UNTIL(shows("home_valid") && (!is_px4 || shows("can_arm")), 120);
	assert_plan_goes_up_and_comes_down(is_px4);
	assert_geofence_binds();
	assert_parameters_are_served(is_px4, pilot_token);
	if (firmware) {
		firmware_stop(firmware);
	} else {
		process_say(mavsim, "arm");
		WAIT_UNTIL(shows("armed"), 30);
		CTL(1, "only while it is disarmed", "param", "set", "craft",
		    is_px4 ? "NAV_DLL_ACT" : "FS_GCS_ENABLE", "0");
	}
	process_stop_all();
}
END_TEST

TEST_MAIN(240, EACH(the_mission_and_the_parameters_are_served, vehicles))
