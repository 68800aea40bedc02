#include "test/system/flight/commanded_flight.h"

#include <math.h>
#include <stdio.h>

enum { POLL_US = 100000, LEG_S = 120, LANDING_S = 240, TEST_S = 900 };

#define AWAIT(condition, limit_s) WAIT_UNTIL_DOING(condition, limit_s, usleep(POLL_US))

static struct aircraft_kind flown;
static struct aircraft craft;
static const char *sitl_setting = "set nav_land_detect_sensitivity = 5";

static const double copter_route[][2] = { { 30, 0 }, { 30, 40 }, { 0, 40 } };
static const double plane_route[][2] = { { 400, 0 }, { 400, 400 }, { 0, 400 } };

static bool is_plane(void)
{
	return strcmp(flown.airframe, "plane") == 0;
}

static const double *point(int index)
{
	return is_plane() ? plane_route[index] : copter_route[index];
}

static json_t *view(void)
{
	return aircraft_get(&craft, "");
}

static double position(const char *axis)
{
	return json_get_number(json_object_get(view(), "position"), axis);
}

static double distance_to(double north, double east)
{
	json_t *at = json_object_get(view(), "position");

	return hypot(json_get_number(at, "north") - north, json_get_number(at, "east") - east);
}

static bool in_mode(const char *mode)
{
	return strcmp(json_get_text(view(), "mode"), mode) == 0;
}

static bool is_armed(void)
{
	return json_get_bool(view(), "armed");
}

static int64_t item(void)
{
	return json_get_integer(aircraft_get(&craft, "/patrol"), "item");
}

static const char *command(const char *name, const char *args)
{
	const char *message = json_get_text(API_EXPECT(&craft.stack.admin, 200, "POST",
						       test_text("/drones/craft/%s", name), args),
					    "message");

	printf("%s: %s\n", name, message);
	fflush(stdout);
	return message;
}

static void prepare(void)
{
	craft = aircraft_start(flown, ARGS("--authority", "modes"),
			       flown.real ? ARGS("--cli", "set nav_wp_mission_restart = START",
						 "--cli", sitl_setting)
					  : ARGS("--set", "nav_wp_mission_restart=START"));
	AWAIT(strcmp(json_get_text(aircraft_get(&craft, "/doctor"), "ready_for"), "modes") == 0,
	      30);
}

static void hand_over(void)
{
	aircraft_pilot(&craft, "arm");
	aircraft_pilot(&craft, "wait 1");
	aircraft_pilot(&craft, "consent on");
	aircraft_pilot(&craft, "wait 1");
	ck_assert_double_lt(position("altitude"), 1);
	aircraft_pilot(&craft, "mode hold");
	aircraft_pilot(&craft, "wait 0.3");
	aircraft_pilot(&craft, "ch 3 1500");
}

static void take_off(void)
{
	prepare();
	ASSERT_CONTAINS(command("takeoff", "{\"altitude\": 20}"), "waiting for the pilot");
	hand_over();
	AWAIT(fabs(position("altitude") - 20) < (is_plane() ? 5 : 1) && in_mode("AUTO_LOITER"),
	      LEG_S);
}

/* For a few seconds; a plane circles at 60 m. */
static void expect_holding(void)
{
	double north = position("north"), east = position("east"), height = position("altitude");

	for (int i = 0; i < (flown.real ? 80 : 20); i++) {
		usleep(POLL_US);
		ck_assert(is_armed() && in_mode("AUTO_LOITER"));
		ck_assert_double_lt(distance_to(north, east), is_plane() ? 170 : 4);
		ck_assert_double_gt(position("altitude"), height - (is_plane() ? 8 : 2));
	}
}

static void go_to(const double *place, double height)
{
	command("goto", test_text("{\"north\": %g, \"east\": %g, \"altitude\": %g}", place[0],
				  place[1], height));
	AWAIT(distance_to(place[0], place[1]) < (is_plane() ? 75 : 1) &&
		      fabs(position("altitude") - height) < (is_plane() ? 5 : 1),
	      LEG_S);
}

static double bearing_from(const double *centre)
{
	return atan2(position("east") - centre[1], position("north") - centre[0]);
}

static void orbit(const double *centre)
{
	double radius = is_plane() ? 60 : 10, turned = 0;

	command("orbit", test_text("{\"north\": %g, \"east\": %g, \"radius\": 10, \"speed\": 4}",
				   centre[0], centre[1]));
	AWAIT(in_mode("ORBIT") && fabs(distance_to(centre[0], centre[1]) - radius) < radius / 10,
	      LEG_S);

	int64_t give_up_ms = clock_now_ms() + LEG_S * INT64_C(1000);

	for (double last = bearing_from(centre); turned < M_PI * 2 / 3;) {
		usleep(POLL_US);

		double now = bearing_from(centre);

		turned += remainder(now - last, 2 * M_PI);
		last = now;
		ck_assert_double_lt(distance_to(centre[0], centre[1]), 1.8 * radius);
		ck_assert_int_lt(clock_now_ms(), give_up_ms);
	}
}

static void expect_done(const char *words)
{
	AWAIT(process_printed(craft.mspd, words), LANDING_S);
}

START_TEST(takeoff_goto_orbit_hold_resume_and_land)
{
	take_off();
	go_to(point(0), 25);
	orbit(point(0));
	command("hold", NULL);
	expect_holding();
	command("resume", NULL);
	AWAIT(in_mode("ORBIT"), 10);
	command("land", NULL);
	AWAIT(aircraft_is_disarmed(&craft), LANDING_S);
	expect_done("done: landed and disarmed");
	ck_assert_double_lt(distance_to(point(0)[0], point(0)[1]), is_plane() ? 300 : 25);
	process_stop_all();
}
END_TEST

static const char *start_patrol(void)
{
	return aircraft_start_job(
		&craft, "patrol",
		test_text("{\"route\": [[%g,%g], [%g,%g], [%g,%g]], \"altitude\": 20}", point(0)[0],
			  point(0)[1], point(1)[0], point(1)[1], point(2)[0], point(2)[1]));
}

static void expect_to_pass(int index)
{
	double nearest = INFINITY;

	WAIT_UNTIL_DOING(item() > index, LEG_S,
			 (usleep(POLL_US / 4),
			  nearest = fmin(nearest, distance_to(point(index)[0], point(index)[1]))));
	ck_assert_double_lt(nearest, is_plane() ? 80 : 12);
}

START_TEST(a_patrol_starts_from_the_ground_and_resumes_at_its_point)
{
	prepare();

	const char *id = start_patrol();

	AWAIT(strstr(json_get_text(aircraft_job(&craft, id), "text"), "pilot"), 30);
	hand_over();
	expect_to_pass(0);
	command("hold", NULL);
	AWAIT(json_get_bool(aircraft_job(&craft, id), "paused"), 10);
	expect_holding();

	int held_at = (int)item();

	command("resume", NULL);
	for (int index = held_at; index < 3; index++)
		expect_to_pass(index);
	aircraft_expect_result(&craft, id, "completed");
	ck_assert(aircraft_is_disarmed(&craft));
	process_stop_all();
}
END_TEST

static const char *patrol_under_way(void)
{
	const char *id = aircraft_start_job(
		&craft, "patrol",
		is_plane() ? "{\"route\": [[900,0], [900,900]], \"loops\": 9, \"altitude\": 20}"
			   : "{\"route\": [[90,0], [90,90]], \"loops\": 9, \"altitude\": 20}");

	AWAIT(strstr(json_get_text(aircraft_job(&craft, id), "text"), "point"), 60);
	AWAIT(distance_to(0, 0) > 15, LEG_S);
	return id;
}

static void settle(void)
{
	AWAIT(in_mode("AUTO_LOITER"), 10);
	aircraft_pilot(&craft, flown.real ? "wait 5" : "wait 1");
	expect_holding();
}

START_TEST(lost_consent_and_a_killed_mspd_leave_it_holding_and_it_then_returns)
{
	take_off();

	const char *id = patrol_under_way();

	aircraft_pilot(&craft, "consent off");
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "stopped"), "reason"),
			"withdrew consent");
	aircraft_pilot(&craft, "consent on");
	settle();

	id = patrol_under_way();
	process_kill(craft.mspd);
	aircraft_pilot(&craft, "wait 1.5");
	process_restart(craft.mspd);
	aircraft_expect_result(&craft, id, "failed");
	settle();

	ASSERT_CONTAINS(command("return_home", NULL), "returning home");
	expect_done(is_plane() ? "done: above home" : "done: landed and disarmed");
	ck_assert_double_lt(distance_to(0, 0), is_plane() ? 120 : 5);
	process_stop_all();
}
END_TEST

static void expect_below(double height)
{
	ck_assert_double_lt(position("altitude"), height);
}

START_TEST(a_landing_cut_short_by_a_killed_mspd_is_finished_by_the_next)
{
	take_off();
	go_to(point(0), 4);
	command("land", NULL);
	WAIT_UNTIL_DOING(position("altitude") < 1.9, LANDING_S, usleep(POLL_US / 4));
	process_kill(craft.mspd);
	aircraft_pilot(&craft, "wait 3");
	process_restart(craft.mspd);
	aircraft_pilot(&craft, "wait 5");
	printf("left at %.1f m\n", position("altitude"));
	ck_assert(is_armed());
	ck_assert_str_eq(json_get_text(view(), "landed_state"), "UNKNOWN");
	ASSERT_CONTAINS(json_to_text(API_EXPECT(&craft.stack.admin, 422, "POST",
						"/drones/craft/return_home", NULL)),
			"cannot tell whether it flies or stands");
	command("land", NULL);
	WAIT_UNTIL_DOING(aircraft_is_disarmed(&craft), LANDING_S,
			 (usleep(POLL_US), expect_below(2)));
	expect_done("done: landed and disarmed");
	process_stop_all();
}
END_TEST

static bool lands_by_itself(void)
{
	return strcmp(json_get_text(view(), "mode_name"), "EMERGENCY LANDING") == 0;
}

START_TEST(without_gps_the_emergency_landing_goes_on_to_the_ground)
{
	/* The simulated gyro is so still that iNAV would take a slow descent for a landing. */
	sitl_setting = "set nav_land_detect_sensitivity = 1";
	take_off();

	const char *id = patrol_under_way();

	aircraft_pilot(&craft, "gps off");
	if (is_plane()) {
		ASSERT_CONTAINS(
			json_get_text(aircraft_expect_result(&craft, id, "failsafe"), "reason"),
			"emergency_landing");
	} else {
		/* As an operator would, before the landing has begun. */
		AWAIT(strstr(json_get_text(json_object_get(view(), "commands"), "goto"), "GPS"),
		      30);
		API_EXPECT(&craft.stack.admin, 422, "POST", "/drones/craft/return_home", NULL);
		AWAIT(lands_by_itself(), 30);
	}
	AWAIT(!lands_by_itself() || position("altitude") < 1, LEG_S);
	ck_assert_msg(position("altitude") < 1, "left in %s at %g m",
		      json_get_text(view(), "mode_name"), position("altitude"));
	process_stop_all();
}
END_TEST

static int run(struct aircraft_kind kind, struct test_entry entry)
{
	flown = kind;
	return test_run_all(__FILE__, TEST_S, &entry, 1);
}

int commanded_flight_run(struct aircraft_kind kind)
{
	return run(kind, ONCE(takeoff_goto_orbit_hold_resume_and_land));
}

int commanded_patrol_run(struct aircraft_kind kind)
{
	return run(kind, ONCE(a_patrol_starts_from_the_ground_and_resumes_at_its_point));
}

int commanded_gps_loss_run(struct aircraft_kind kind)
{
	return run(kind, ONCE(without_gps_the_emergency_landing_goes_on_to_the_ground));
}

int commanded_mishaps_run(struct aircraft_kind kind)
{
	return run(kind, ONCE(lost_consent_and_a_killed_mspd_leave_it_holding_and_it_then_returns));
}

int commanded_low_hover_run(struct aircraft_kind kind)
{
	return run(kind, ONCE(a_landing_cut_short_by_a_killed_mspd_is_finished_by_the_next));
}
