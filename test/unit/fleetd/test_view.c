#include "fleetd/fleet/order.h"
#include "fleetd/fleet/view.h"
#include "test/support/test.h"

#include <math.h>
#include <stdlib.h>

enum { T0 = 100000 };
static const struct geo_point HOME = { 47, 8 };

static struct drone *drone;
static struct vehicle_status status;
static struct telemetry telemetry;

static void hear(void (*take)(struct drone *, const struct bus_message *), json_t *json)
{
	char *text = json_to_text(json);

	take(drone,
	     &(struct bus_message){ .payload = text, .length = strlen(text), .stamp_ms = T0 });
	free(text);
	json_decref(json);
}

static void publish(void)
{
	hear(drone_hear_status, vehicle_status_to_json(&status, T0));
	hear(drone_hear_telemetry, telemetry_to_json(&telemetry, T0));
}

/* In the air, 30 m north and 40 m west of home. */
static void fly(void)
{
	drone = drone_new("quad1", "");
	status = (struct vehicle_status){ .at_ms = T0,
					  .kind = KIND_MULTIROTOR,
					  .armed = TRUTH_YES,
					  .landed = TRUTH_NO,
					  .mode = MODE_HOLD };
	telemetry = telemetry_unknown();
	telemetry.position.at_ms = telemetry.home.at_ms = telemetry.height.at_ms = T0;
	telemetry.home.point = HOME;
	telemetry.home.altitude = 470;
	telemetry.position.point = geo_point_at(HOME, (struct geo_offset){ 30, -40 });
	telemetry.height.above_home = 20.05;

	const struct jobs_control control = { .arbiter = "jobd",
					      .controller = "ada",
					      .job = json_pack("{ss}", "plugin", "patrol") };

	drone_set_control(drone, &control);
	json_decref(control.job);
	publish();
}

static const char *text_of(json_t *json)
{
	char *text = json_to_text(json);
	const char *kept = test_text("%s", text);

	free(text);
	json_decref(json);
	return kept;
}

static const char *view_at(int64_t now_ms)
{
	size_t length;
	const char *text = view_text(drone, now_ms, &length);
	json_t *json = json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL);

	ck_assert_msg(json, "not JSON: %.*s", (int)length, text);
	return text_of(json);
}

START_TEST(the_view_is_in_droneos_words)
{
	fly();
	telemetry.motion.at_ms = telemetry.battery.at_ms = T0;
	telemetry.motion.speed = 2;
	telemetry.motion.course = 270;
	telemetry.height.climb = 0.05;
	telemetry.battery.percent = 90;
	telemetry.battery.warning = 1;
	TEXT_SET(status.refusals[COMMAND_ARM], "use the \"radio\"");
	TEXT_SET(status.failsafe, "rc_lost");
	status.features[FEATURE_MISSIONS] = true;
	status.arrival = (struct arrival){ 1.5, 1 };
	publish();

	const char *view = view_at(T0);

	ASSERT_CONTAINS(view, "\"online\":true,\"armed\":true,\"mode\":\"AUTO_LOITER\",\"landed_"
			      "state\":\"AIRBORNE\",\"failsafe\":true,\"failsafe_reasons\":[\"rc_"
			      "lost\"],\"controller\":\"ada\",\"job\":\"patrol\"");
	ASSERT_CONTAINS(view, "{\"north\":30.0,\"east\":-40.0,\"altitude\":20.05,\"heading\":null,"
			      "\"valid\":true}");
	ASSERT_CONTAINS(view, "\"lat\":47.0002695,");
	ASSERT_CONTAINS(view, "\"velocity\":{\"north\":0.0,\"east\":-2.0,\"down\":-0.05}");
	ASSERT_CONTAINS(view,
			"\"percent\":90.0,\"voltage\":null,\"current\":null,\"used_mah\":null,"
			"\"warning\":\"LOW\"");
	ASSERT_CONTAINS(view, "\"arm\":\"use the \\\"radio\\\"\",\"disarm\":true");
	ASSERT_CONTAINS(view, "\"home\":{\"lat\":47.0,\"lon\":8.0,\"alt_msl\":470.0}");
	ASSERT_CONTAINS(view, "\"mode_kind\":\"hold\",\"features\":[\"missions\"],"
			      "\"arrival\":{\"radius\":1.5,\"height\":1.0},\"landing\":null");
	view = text_of(view_with_raw(drone, T0));
	ASSERT_CONTAINS(view, "\"arming_state\":\"ARMED\"");
	ASSERT_CONTAINS(view, "\"local_z\":-20.05");
	ASSERT_CONTAINS(view, "\"battery_remaining\":0.9},\"home_z\":0.0");
}
END_TEST

START_TEST(every_key_is_there_when_nothing_is_known)
{
	static const char *const keys[] = { "armed",  "failsafe", "controller",	  "job",
					    "target", "next",	  "capabilities", "detections",
					    "site",   "task",	  "north",	  "lat",
					    "roll",   "percent" };

	drone = drone_new("quad1", "");
	drone_hear_status(drone, &(struct bus_message){ .payload = "{oops", .length = 5 });
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		ASSERT_CONTAINS(view_at(T0), test_text("\"%s\":null", keys[i]));
	ASSERT_CONTAINS(view_at(T0), "\"online\":false");
}
END_TEST

START_TEST(absurd_numbers_still_make_json)
{
	fly();
	telemetry.gps.at_ms = telemetry.battery.at_ms = T0;
	telemetry.height.above_home = 1e300;
	telemetry.position.altitude = -8e13;
	telemetry.gps.fix = 1e18;
	telemetry.battery.warning = -4;
	publish();
	ASSERT_CONTAINS(view_at(T0), "\"altitude\":null");
	ASSERT_CONTAINS(view_at(T0), "\"fix\":\"UNKNOWN\"");
	ASSERT_CONTAINS(view_at(T0), "\"warning\":\"UNKNOWN\"");
}
END_TEST

START_TEST(a_view_ages_without_news)
{
	fly();
	ASSERT_CONTAINS(view_at(T0 + 1000), "\"ages\":{\"status\":1.1,\"position\":1.1");
	ASSERT_CONTAINS(view_at(T0 + 1899), "\"trusted\":true");
	ASSERT_CONTAINS(view_at(T0 + 2000), "\"trusted\":false,\"warnings\":[\"position_stale\"]");
	ASSERT_CONTAINS(view_at(T0 + 2899), "\"online\":true");
	ASSERT_CONTAINS(view_at(T0 + 3000), "\"online\":false");
	ASSERT_CONTAINS(view_at(T0 + 3000), "\"goto\":\"it is offline\"");
	ck_assert_ptr_null(strstr(view_at(T0 + 3000), "\"valid\":true"));
}
END_TEST

START_TEST(a_lost_bus_shows_at_once)
{
	fly();
	ASSERT_CONTAINS(view_at(T0), "\"arbiter_online\":true");
	drone_lose_bus(drone);
	ASSERT_CONTAINS(view_at(T0), "\"online\":false");
	ASSERT_CONTAINS(view_at(T0), "\"arbiter_online\":false");
	ck_assert_ptr_null(strstr(view_at(T0), "\"valid\":true"));
	ASSERT_CONTAINS(text_of(view_job(drone)), "\"stale\":true");
}
END_TEST

START_TEST(patrol_status_follows_the_task)
{
	fly();
	ASSERT_CONTAINS(
		text_of(view_patrol(drone, false)),
		"\"loaded\":false,\"running\":false,\"finished\":false,\"item\":0,\"items\":0");
	status.mode = MODE_MISSION;
	status.task = (struct task){
		.kind = COMMAND_PATROL, .phase = PHASE_RUNNING, .item = 1, .items = 4
	};
	publish();
	ASSERT_CONTAINS(view_at(T0), "\"mode\":\"PATROL\"");
	ASSERT_CONTAINS(
		text_of(view_patrol(drone, false)),
		"\"running\":true,\"finished\":false,\"item\":1,\"items\":4,\"progress\":0.25");
	status.task.phase = PHASE_ENDED;
	status.task.outcome = OUTCOME_DONE;
	status.task.item = 4;
	publish();
	ASSERT_CONTAINS(text_of(view_patrol(drone, true)),
			"\"mission_valid\":true,\"mission_running\":false,\"mission_finished\":"
			"true,\"current_item\":3,\"total_items\":4,\"mission_progress\":1.0,"
			"\"mission_failed\":false");
}
END_TEST

/* The refusal, or "". */
static const char *translate(const char *name, const char *args, struct command *out)
{
	struct error error;
	json_t *given = must(json_loads(test_requote(args), 0, NULL));
	json_t *checked = order_translate(order_type_named(name), given, drone, T0, out, &error);
	static struct mission last_route;
	const char *refusal = checked ? "" : test_text("%s", error.text);

	mission_clear(&last_route);
	last_route = out->route;
	json_decref(checked);
	json_decref(given);
	return refusal;
}

START_TEST(arguments_become_a_command)
{
	struct command command;

	fly();
	ck_assert_str_eq(
		translate("goto",
			  "{\"north\":\"111.32\",\"east\":0,\"speed\":0,\"heading\":-90,\"x\":1}",
			  &command),
		"");
	ck_assert_double_eq_tol(command.target.lat, 47.001, 1e-9);
	ck_assert_double_eq_tol(command.target.lon, 8, 1e-9);
	ck_assert_double_eq(command.heading, 270);
	ck_assert(isnan(command.speed) && isnan(command.height));

	ck_assert_str_eq(translate("orbit", "{\"north\":0,\"east\":0,\"radius\":2}", &command), "");
	ck_assert_double_eq(command.speed, 2);
	ck_assert(command.clockwise && command.face_center);

	ck_assert_str_eq(
		translate("patrol", "{\"route\":[[0,0],[\"-111.32\",0]],\"loops\":4.0}", &command),
		"");
	ck_assert(command.loops == 4 && command.route.count == 2 && command.height == 15);
	ck_assert_double_eq_tol(command.route.items[1].point.lat, 46.999, 1e-9);

	ck_assert_str_eq(
		translate("patrol",
			  "{'datum':'sea','altitude':500,'start':1,'points':[{'lat':47,'lon':8},"
			  "{'lat':47.1,'lon':8,'altitude':9,'datum':'Home','speed':25}]}",
			  &command),
		"");
	ck_assert(command.start == 1 && command_waypoint(&command, 0).datum == DATUM_SEA);
	ck_assert(command_waypoint(&command, 0).altitude == 500 &&
		  command_waypoint(&command, 0).speed == 5);
	ck_assert(command_waypoint(&command, 1).datum == DATUM_HOME &&
		  command_waypoint(&command, 1).speed == 25);

	ck_assert_str_eq(
		translate("goto", "{'lat':47.01,'lon':8,'altitude':500,'datum':'sea'}", &command),
		"");
	ck_assert(command.target.lat == 47.01 && command.height == 30);

	status.kind = KIND_ROVER;
	publish();
	ck_assert_str_eq(translate("takeoff", "{\"altitude\":0}", &command), "");
	ck_assert(isnan(command.height));
}
END_TEST

static const struct {
	const char *name, *args, *refusal;
} bad_orders[] = {
	{ "takeoff", "{\"altitude\":\"abc\"}", "altitude must be a number" },
	{ "goto", "{'lat':47,'lon':8,'north':1}", "either north and east, or lat and lon" },
	{ "goto", "{'lat':8,'lon':47}", "more than 50000 m from home" },
	{ "goto", "{'lat':47,'lon':8,'datum':'sea'}", "altitude is required" },
	{ "patrol", "{'points':[{'lat':47,'lon':8,'alt':50}]}", "point 1: unknown argument 'alt'" },
	{ "patrol", "{'points':[[47,8]]}", "point 1: expected an object" },
	{ "patrol", "{'points':[{'lat':8,'lon':47}]}", "point 1 is more than" },
	{ "patrol", "{'points':[{'lat':47,'lon':8}],'datum':'sea'}", "point 1 needs an altitude" },
	{ "patrol", "{'points':[{'lat':47,'lon':8,'datum':'sea'}]}", "point 1 needs an altitude" },
	{ "patrol", "{'route':[[0,0]],'datum':'ground','altitude':9}",
	  "ground's height is not known" },
	{ "patrol", "{'route':[[0,0]],'points':[{'lat':47,'lon':8}]}", "not both" },
	{ "patrol", "{'route':[[0,0]],'start':1}", "start counts from 0" },
	{ "goto", "{\"north\":\"nan\",\"east\":0}", "north must be a number" },
	{ "goto", "{\"north\":2e6,\"east\":0}", "north must be -50000 to 50000" },
	{ "goto", "{\"north\":1}", "east is required" },
	{ "patrol", "{\"route\":[]}", "route must be 1 to 10000" },
	{ "patrol", "{\"route\":[[1,2],[3]]}", "route point 2 must be two numbers" },
	{ "patrol", "{\"route\":[[1,9e9]]}", "route point 1 is more than" },
};

START_TEST(a_bad_argument_is_named)
{
	struct command command;

	fly();
	ASSERT_CONTAINS(translate(bad_orders[_i].name, bad_orders[_i].args, &command),
			bad_orders[_i].refusal);
}
END_TEST

START_TEST(only_a_disarmed_vehicle_may_stand_in_for_its_home)
{
	struct command command;

	fly();
	telemetry.home.at_ms = 0;
	publish();
	ASSERT_CONTAINS(translate("patrol", "{\"route\":[[0,0]]}", &command), "no home position");
	ASSERT_CONTAINS(view_at(T0), "\"position\":{\"north\":null");
	status.armed = TRUTH_NO;
	publish();
	ck_assert_str_eq(translate("patrol", "{\"route\":[[0,0]]}", &command), "");
	ck_assert_double_lt(geo_distance(command.route.items[0].point, telemetry.position.point),
			    0.02);
	telemetry.position.at_ms = T0 - AGE_STALE_MS;
	publish();
	ASSERT_CONTAINS(translate("patrol", "{\"route\":[[0,0]]}", &command), "no home position");
}
END_TEST

TEST_MAIN(20, ONCE(the_view_is_in_droneos_words), ONCE(every_key_is_there_when_nothing_is_known),
	  ONCE(absurd_numbers_still_make_json), ONCE(a_view_ages_without_news),
	  ONCE(a_lost_bus_shows_at_once), ONCE(patrol_status_follows_the_task),
	  ONCE(arguments_become_a_command), EACH(a_bad_argument_is_named, bad_orders),
	  ONCE(only_a_disarmed_vehicle_may_stand_in_for_its_home))
