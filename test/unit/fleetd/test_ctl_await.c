#include "fleetd/ctl/await.h"
#include "test/support/test.h"

#include <math.h>
#include <stdlib.h>

/* Airborne at the goal of a goto, which is 100 m from home, and heard 0.1 s ago. */
#define VIEW                                                                               \
	"{'online': true, 'armed': true, 'landed_state': 'AIRBORNE', 'mode_kind': 'hold'," \
	" 'position': {'north': 100, 'east': 0, 'altitude': 20},"                          \
	" 'ages': {'status': 0.1, 'position': 0.1, 'altitude': 0.1},"                      \
	" 'task': {'id': 5, 'command': 'goto', 'phase': 'running'}}"
#define FAR "'position': {'north': 50}"
#define DOWN "'armed': false, 'landed_state': 'LANDED', 'position': {'north': 0}"
#define VERDICT(word) "'landing': {'verdict': '" word "'}"
#define LANDING(members) \
	"{" DOWN ", " VERDICT("landed") ", 'task': {'command': 'land', " members "}}"

static const struct {
	enum command_kind kind;
	int status;
	const char *change;
} cases[] = {
	{ COMMAND_GOTO, EXIT_SUCCESS, "{}" },
	{ COMMAND_GOTO, GOAL_PENDING, "{" FAR "}" },
	{ COMMAND_GOTO, GOAL_PENDING, "{'position': {'altitude': 18}}" },
	{ COMMAND_GOTO, GOAL_PENDING, "{'position': {'north': null}}" },
	{ COMMAND_GOTO, GOAL_PENDING, "{'online': false}" },
	{ COMMAND_GOTO, GOAL_PENDING, "{'ages': {'position': 5}}" },
	{ COMMAND_GOTO, GOAL_PENDING, "{'ages': {'status': 5}, 'task': {'outcome': 'done'}}" },
	{ COMMAND_GOTO, EXIT_SUCCESS, "{" FAR ", 'task': {'phase': 'ended', 'outcome': 'done'}}" },
	{ COMMAND_GOTO, EXIT_JOB_STOPPED, "{" FAR ", 'task': {'id': 6, 'outcome': 'done'}}" },
	{ COMMAND_GOTO, EXIT_JOB_STOPPED, "{" FAR ", 'task': {'phase': 'paused'}}" },
	{ COMMAND_GOTO, EXIT_JOB_STOPPED,
	  "{" FAR ", 'task': {'phase': 'ended', 'outcome': 'pilot'}}" },
	{ COMMAND_GOTO, EXIT_JOB_FAILED,
	  "{" FAR ", 'task': {'phase': 'ended', 'outcome': 'failed'}}" },
	{ COMMAND_GOTO, EXIT_JOB_FAILSAFE, "{'failsafe': true}" },
	{ COMMAND_LAND, GOAL_PENDING, "{'mode_kind': 'land'}" },
	{ COMMAND_LAND, GOAL_PENDING, "{'mode_kind': 'land', 'armed': null}" },
	{ COMMAND_LAND, GOAL_PENDING, "{'mode_kind': 'manual', 'landed_state': 'LANDED'}" },
	{ COMMAND_LAND, GOAL_PENDING, "{'armed': false, 'ages': {'status': 5}}" },
	{ COMMAND_LAND, EXIT_JOB_STOPPED, "{'mode_kind': 'manual'}" },
	{ COMMAND_LAND, EXIT_SUCCESS, "{'armed': false, 'landed_state': 'LANDED'}" },
	{ COMMAND_RETURN_HOME, EXIT_JOB_FAILED,
	  "{'armed': false, 'landed_state': 'LANDED', " VERDICT("landed") "}" },
	{ COMMAND_RETURN_HOME, EXIT_SUCCESS, "{" DOWN ", " VERDICT("landed_at_home") "}" },
	{ COMMAND_RETURN_HOME, EXIT_JOB_FAILED,
	  "{'armed': false, 'landed_state': 'LANDED', " VERDICT("landed_at_home") "}" },
	{ COMMAND_RETURN_HOME, GOAL_PENDING, "{" DOWN ", 'ages': {'position': 60}}" },
	{ COMMAND_LAND, GOAL_PENDING, "{'armed': false}" },
	{ COMMAND_LAND, GOAL_PENDING, "{'armed': false, 'landed_state': 'UNKNOWN'}" },
	{ COMMAND_LAND, GOAL_PENDING, LANDING("'phase': 'running'") },
	{ COMMAND_LAND, EXIT_SUCCESS, LANDING("'phase': 'ended', 'outcome': 'done'") },
	{ COMMAND_LAND, EXIT_JOB_FAILED, LANDING("'phase': 'ended', 'outcome': 'failed'") },
	{ COMMAND_LAND, EXIT_SUCCESS, LANDING("'id': 2, 'phase': 'ended', 'outcome': 'failed'") },
	{ COMMAND_LAND, EXIT_JOB_FAILED,
	  LANDING("'id': 6, 'phase': 'ended', 'outcome': 'failed'") },
	{ COMMAND_LAND, EXIT_JOB_FAILSAFE, LANDING("'phase': 'ended', 'outcome': 'failsafe'") },
	{ COMMAND_LAND, EXIT_JOB_STOPPED, LANDING("'phase': 'ended', 'outcome': 'pilot'") },
	{ COMMAND_RETURN_HOME, EXIT_JOB_STOPPED,
	  LANDING("'id': 6, 'phase': 'ended', 'outcome': 'failed'") },
	{ COMMAND_RETURN_HOME, GOAL_PENDING, "{" DOWN ", 'task': {'command': 'return_home'}}" },
	{ COMMAND_RETURN_HOME, EXIT_JOB_FAILED, "{'armed': false, 'landed_state': 'LANDED'}" },
	{ COMMAND_RETURN_HOME, EXIT_SUCCESS,
	  "{'armed': false, 'landed_state': 'LANDED', 'position': {'north': 0.5}}" },
};

static const struct goal goals[] = {
	[COMMAND_GOTO] = { COMMAND_GOTO, 100, 0, 20, 1, .task = 5 },
	[COMMAND_LAND] = { COMMAND_LAND, NAN, NAN, NAN, 1, .task = 5 },
	[COMMAND_RETURN_HOME] = { COMMAND_RETURN_HOME, 0, 0, NAN, 1, .task = 5 },
};

static int judge(struct goal *goal, const char *changed)
{
	json_t *view = must(json_loads(test_requote(VIEW), 0, NULL));
	json_t *change = must(json_loads(test_requote(changed), 0, NULL));
	struct words words;

	json_object_update_recursive(view, change);

	int status = goal_judge(goal, view, 4, &words);

	json_decref(change);
	json_decref(view);
	return status;
}

START_TEST(only_what_the_vehicle_shows_after_the_command_ends_a_wait)
{
	struct goal goal = goals[cases[_i].kind];

	ck_assert_int_eq(judge(&goal, cases[_i].change), cases[_i].status);
}
END_TEST

/* One that was already returning, and a plane whose return was done above home. */
static const char *const unjudged[] = {
	"'task': {'id': 4}",
	"'task': {'command': 'return_home', 'phase': 'ended', 'outcome': 'done'}",
};

START_TEST(a_landing_with_no_task_waits_for_the_links_verdict)
{
	struct goal goal = goals[COMMAND_RETURN_HOME];

	ck_assert_int_eq(judge(&goal, test_text("{'mode_kind': 'return', %s}", unjudged[_i])),
			 GOAL_PENDING);
	ck_assert_int_eq(judge(&goal, test_text("{" DOWN ", %s}", unjudged[_i])), GOAL_PENDING);
	ck_assert_int_eq(
		judge(&goal, test_text("{" DOWN ", " VERDICT("unknown") ", %s}", unjudged[_i])),
		EXIT_NOT_SEEN);
	ck_assert_int_eq(
		judge(&goal, test_text("{" DOWN ", " VERDICT("fell") ", %s}", unjudged[_i])),
		EXIT_JOB_FAILED);
	ck_assert_int_eq(judge(&goal, test_text("{" DOWN ", " VERDICT("landed_at_home") ", %s}",
						unjudged[_i])),
			 EXIT_SUCCESS);
}
END_TEST

START_TEST(without_within_only_the_link_judges_arrival)
{
	struct goal goal = goals[COMMAND_GOTO];

	goal.within = 0;
	ck_assert_int_eq(judge(&goal, "{}"), GOAL_PENDING);
}
END_TEST

static const struct {
	const char *kind;
	int metres, status;
} parked[] = {
	{ "rover", 5, EXIT_SUCCESS },	    { "rover", 20, EXIT_JOB_FAILED },
	{ "multirotor", 20, EXIT_SUCCESS }, { "multirotor", 30, EXIT_JOB_FAILED },
	{ "plane", 150, EXIT_SUCCESS },
};

START_TEST(a_parked_vehicle_is_home_where_its_link_would_say_so)
{
	struct goal goal = goals[COMMAND_RETURN_HOME];

	goal.within = 0;
	ck_assert_int_eq(judge(&goal, test_text("{'armed': false, 'landed_state': 'LANDED',"
						" 'kind': '%s', 'position': {'north': %d}}",
						parked[_i].kind, parked[_i].metres)),
			 parked[_i].status);
}
END_TEST

TEST_MAIN(30, EACH(a_parked_vehicle_is_home_where_its_link_would_say_so, parked),
	  ONCE(without_within_only_the_link_judges_arrival),
	  EACH(only_what_the_vehicle_shows_after_the_command_ends_a_wait, cases),
	  EACH(a_landing_with_no_task_waits_for_the_links_verdict, unjudged))
