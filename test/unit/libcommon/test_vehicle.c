#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"
#include "test/support/test.h"

#include <math.h>
#include <stdlib.h>

static json_t *over_the_wire(json_t *json)
{
	char *text = json_to_text(json);
	json_t *received = json_loads(text, 0, NULL);

	free(text);
	json_decref(json);
	return received;
}

START_TEST(unknown_stays_unknown_and_ages_follow_the_stamp)
{
	struct telemetry sent = telemetry_unknown();

	sent.position.at_ms = 9750;
	sent.position.point = (struct geo_point){ -33.1234567, -179.7654321 };

	json_t *json = over_the_wire(telemetry_to_json(&sent, 10000));
	struct telemetry received;

	ck_assert(shape_read(telemetry_shape, json, 50000, &received, &(struct error){ 0 }));
	ck_assert(json_is_null(json_object_get(json, "battery")));
	ck_assert_int_eq(received.position.at_ms, 49750);
	ck_assert_double_eq(received.position.point.lon, -179.7654321);
	ck_assert(isnan(received.position.altitude));
	ck_assert(isnan(received.battery.voltage));
	ck_assert(!reported_within(received.battery.at_ms, 1, AGE_FRESH_MS));
	json_decref(json);
}
END_TEST

START_TEST(a_status_survives_the_bus)
{
	static struct vehicle_status sent = {
		.boot = "0123456789abcdef",
		.failsafes = 2,
		.task = { 7, "job", COMMAND_PATROL, PHASE_ENDED, OUTCOME_PILOT, 2, 5,
			  "switched out", "TOUR", true, true },
		.refusals[COMMAND_KILL] = "iNAV has no such command",
		.features[FEATURE_DRIVE] = true,
		.arrival = { 75, 5 },
		.landing = { LANDING_AT_HOME, 0, "came down at home" },
		.mode_count = 1,
		.modes = { { "PATROL", "1", true } },
		.at_ms = 900,
		.kind = KIND_PLANE,
		.armed = TRUTH_YES,
		.landed = TRUTH_NO,
		.mode = MODE_RETURN,
		.failsafe = "rc_lost",
	};
	static struct vehicle_status received;
	json_t *json = over_the_wire(vehicle_status_to_json(&sent, 1000));

	ck_assert(shape_read(vehicle_status_shape, json, 1000, &received, &(struct error){ 0 }));
	ck_assert_mem_eq(&received, &sent, sizeof(sent));
	ck_assert(vehicle_is_online(&received, 3899));
	ck_assert(!vehicle_is_online(&received, 3900));
	json_decref(json);

	shape_clear(vehicle_status_shape, &received);
	ck_assert_str_ne(received.refusals[COMMAND_HOLD], "");
	ck_assert(!vehicle_is_online(&received, 1000));
}
END_TEST

static const struct {
	const char *json, *cause;
} bad_commands[] = {
	{ "{\"command\":\"loop\"}", "command must be arm, " },
	{ "{\"command\":\"takeoff\",\"hieght\":9}", "hieght" },
	{ "{\"command\":\"goto\",\"lat\":91,\"lon\":0}", "needs a latitude" },
	{ "{\"command\":\"patrol\",\"loops\":1,\"points\":[]}", "must be 1 to 10000" },
	{ "{\"command\":\"patrol\",\"loops\":1,\"points\":[[1,2],[1]]}", "point 2" },
	{ "{\"command\":\"patrol\",\"loops\":5001,\"points\":[[1,2],[3,4]]}", "times loops" },
};

START_TEST(a_bad_command_is_refused_with_its_cause)
{
	json_t *json = json_loads(bad_commands[_i].json, 0, NULL);
	struct command command;
	struct error error;

	ck_assert(!command_from_json(json, &command, &error));
	ASSERT_CONTAINS(error.text, bad_commands[_i].cause);
	json_decref(json);
}
END_TEST

TEST_MAIN(20, ONCE(unknown_stays_unknown_and_ages_follow_the_stamp),
	  ONCE(a_status_survives_the_bus),
	  EACH(a_bad_command_is_refused_with_its_cause, bad_commands))
