#include "test/system/plugins/looking.h"

#define ARGS_NEAR                                                                              \
	"{\"north\":15,\"east\":0,\"altitude\":15,\"transit_altitude\":15,\"slack\":2,\"lost_" \
	"seconds\":5}"

static double north_of(const struct aircraft *craft)
{
	return json_get_number(json_object_get(aircraft_get(craft, ""), "position"), "north");
}

START_TEST(it_stays_in_the_fence_and_comes_home_when_the_target_is_lost)
{
	const struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "copter", false }, "follow");
	const char *id = aircraft_start_job(&craft, "follow", ARGS_NEAR);

	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "failed"), "reason"),
			"craft has no detector running");
	ck_assert(aircraft_is_disarmed(&craft));

	struct process *camerad = looking_start_camera(&craft.stack, "craft", 27, 0, "");

	looking_set_fence(&craft.stack, -50, 8, -50, 50);
	id = aircraft_start_job(&craft, "follow", ARGS_NEAR);
	WAIT_UNTIL_DOING(north_of(&craft) > 3, 60, usleep(100000));
	process_stop(camerad);
	looking_await_text(&craft.stack, id, "lost the person: waiting");
	ck_assert_double_lt(north_of(&craft), 5.5);
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "failed"), "reason"),
			"at the geofence");
	ck_assert_int_eq(json_get_integer(looking_report(&craft.stack, "follow", id), "lost_count"),
			 1);
	ck_assert_str_eq(
		stack_sql(&craft.stack,
			  "SELECT count(*) FROM activity WHERE command = 'goto' AND NOT ok"),
		"0");
	WAIT_UNTIL_DOING(aircraft_is_disarmed(&craft), 60, usleep(100000));
	process_stop_all();
}

TEST_MAIN(200, ONCE(it_stays_in_the_fence_and_comes_home_when_the_target_is_lost))
