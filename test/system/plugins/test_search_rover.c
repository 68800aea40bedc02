#include "test/support/rover.h"
#include "test/system/plugins/looking.h"

#include <math.h>

static struct stack stack;

static void start(const char *plugin, double north, double east, const char *walk)
{
	stack = stack_start(NULL);
	rover_start_sim(stack.dir, "rovesim",
			ARGS("--start", "47,8", "--top-speed", "2", "--time-scale", "4"));
	rover_start_link(stack.dir, "rovesim",
			 ARGS("--home", "47,8", "--top-speed", "2", "--effort", "1"));
	rover_await(&stack);
	looking_start_plugin(&stack, plugin);
	looking_start_camera(&stack, "rover", north, east, walk);
}

static const json_t *complete(const char *plugin, const char *args)
{
	const char *body = test_text("{\"plugin\":\"%s\",\"args\":%s}", plugin, args);
	const char *id = json_get_text(
		API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/job", body), "id");
	const char *path = test_text("/jobs/%s", id);
	const json_t *job;

	WAIT_UNTIL_DOING(*json_get_text(job = API_GET(&stack.admin, path), "result"), 120,
			 usleep(100000));
	ck_assert_msg(strcmp(json_get_text(job, "result"), "completed") == 0, "%s",
		      json_get_text(job, "reason"));
	return looking_report(&stack, plugin, id);
}

static double rover_distance_to(double north, double east)
{
	const json_t *at = json_object_get(API_GET(&stack.admin, "/drones/rover"), "position");

	return hypot(json_get_number(at, "north") - north, json_get_number(at, "east") - east);
}

START_TEST(a_rover_finds_a_person_and_one_step_dispatches_it_there)
{
	start("search", -20, 12, "");
	process_start(stack.dir, ARGS("muster-dispatch"));

	const json_t *report =
		complete("search", "{\"points\":\"-20,12\",\"looks\":1,\"look_seconds\":1}");
	const json_t *found = json_array_get(json_object_get(report, "found"), 0);

	looking_expect_found(&stack, report, -20, 12);
	ck_assert_double_gt(rover_distance_to(-20, 12), 18);

	struct api_reply raised = api_call(
		&stack.admin, "POST", "/plugins/dispatch/api/incidents",
		test_text("{\"sighting\":\"%s\",\"kind\":\"rover\"}", json_get_text(found, "id")));

	ck_assert_msg(raised.status / 100 == 2, "%s", raised.text);
	WAIT_UNTIL_DOING(rover_distance_to(-20, 12) < 5, 60, usleep(100000));
	process_stop_all();
}

START_TEST(a_rover_follows_a_walker)
{
	start("follow", -22, 0, ",3,0.5");
	ck_assert_double_ge(
		json_get_number(complete("follow", "{\"north\":-22,\"east\":0,\"minutes\":0.1,"
						   "\"distance\":10,\"slack\":2}"),
				"followed_s"),
		6);
	process_stop_all();
}

TEST_MAIN(200, ONCE(a_rover_finds_a_person_and_one_step_dispatches_it_there),
	  ONCE(a_rover_follows_a_walker))
