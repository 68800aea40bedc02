#include "test/system/flight/observed_patrol.h"

#include <math.h>
#include <stdio.h>

enum { POLL_US = 50000 };

static struct aircraft_kind flown;

/* The first point is near, or iNAV would not arm. A plane needs room to turn. */
static const double copter_route[][2] = { { 40, 0 }, { 40, 40 }, { 0, 40 } };
static const double plane_route[][2] = { { 95, 0 }, { 250, 120 }, { 50, 250 } };

static bool is_plane(void)
{
	return strcmp(flown.airframe, "plane") == 0;
}

static const double *point(int index)
{
	return is_plane() ? plane_route[index] : copter_route[index];
}

static const char *patrol_args(void)
{
	return test_text("{\"route\": [[%g,%g], [%g,%g], [%g,%g]], \"altitude\": 25}", point(0)[0],
			 point(0)[1], point(1)[0], point(1)[1], point(2)[0], point(2)[1]);
}

static bool in_phase(const struct aircraft *aircraft, const char *phase)
{
	return strcmp(json_get_text(aircraft_get(aircraft, "/patrol"), "phase"), phase) == 0;
}

static int64_t item(const struct aircraft *aircraft)
{
	return json_get_integer(aircraft_get(aircraft, "/patrol"), "item");
}

static const char *launch(struct aircraft *aircraft)
{
	const char *id = aircraft_start_job(aircraft, "patrol", patrol_args());

	WAIT_UNTIL_DOING(strstr(json_get_text(aircraft_job(aircraft, id), "text"), "pilot"), 60,
			 usleep(POLL_US));
	ck_assert(in_phase(aircraft, "waiting"));
	aircraft_pilot(aircraft, "arm");
	aircraft_pilot(aircraft, "takeoff 15");
	ck_assert(in_phase(aircraft, "waiting"));
	aircraft_pilot(aircraft, "ch 8 1500");
	WAIT_UNTIL_DOING(in_phase(aircraft, "running"), 30, usleep(POLL_US));
	return id;
}

static double distance_to(const struct aircraft *aircraft, int index)
{
	json_t *position = json_object_get(aircraft_get(aircraft, ""), "position");

	return hypot(json_get_number(position, "north") - point(index)[0],
		     json_get_number(position, "east") - point(index)[1]);
}

START_TEST(a_patrol_is_tracked_point_by_point_and_completes)
{
	struct aircraft aircraft = aircraft_start(flown, NULL, NULL);
	const char *id = launch(&aircraft);

	API_EXPECT(&aircraft.stack.admin, 409, "POST", "/drones/craft/job",
		   test_text("{\"plugin\": \"patrol\", \"args\": %s}", patrol_args()));
	for (int index = (int)item(&aircraft); index < 3; index++) {
		double nearest = distance_to(&aircraft, index);

		while (item(&aircraft) == index && in_phase(&aircraft, "running")) {
			nearest = fmin(nearest, distance_to(&aircraft, index));
			usleep(POLL_US);
		}
		printf("point %d was credited after passing within %.1f m\n", index + 1, nearest);
		/* Sped-up flight on a busy machine is sampled too coarsely to judge this. */
		if (flown.real)
			ck_assert_double_lt(nearest, is_plane() ? 40 : 8);
	}

	json_t *job = aircraft_expect_result(&aircraft, id, "completed");
	json_t *view = aircraft_get(&aircraft, "");

	ck_assert_double_eq(json_get_number(job, "progress"), 1);
	ck_assert(json_is_false(json_object_get(view, "armed")));
	ck_assert_double_lt(fabs(json_get_number(json_object_get(view, "position"), "altitude")),
			    3);
	process_stop_all();
}
END_TEST

static const struct {
	const char *line, *result;
} interruptions[] = { { "radio off", "failsafe" }, { "ch 8 1000", "stopped" } };

START_TEST(an_interrupted_patrol_says_how_it_ended)
{
	struct aircraft aircraft = aircraft_start(flown, NULL, NULL);
	const char *id = launch(&aircraft);

	WAIT_UNTIL_DOING(item(&aircraft) >= 1, 90, usleep(POLL_US));
	aircraft_pilot(&aircraft, interruptions[_i].line);

	json_t *job = aircraft_expect_result(&aircraft, id, interruptions[_i].result);

	printf("%s: %s\n", interruptions[_i].result, json_get_text(job, "reason"));
	ck_assert_double_lt(json_get_number(job, "progress"), 1);
	process_stop_all();
}
END_TEST

int observed_patrol_run(struct aircraft_kind kind)
{
	const struct test_entry entries[] = {
		ONCE(a_patrol_is_tracked_point_by_point_and_completes),
		EACH(an_interrupted_patrol_says_how_it_ended, interruptions),
	};

	flown = kind;
	return test_run_all(__FILE__, 400, entries, ARRAY_LEN(entries));
}
