/* One process hosts many vehicles, which are commanded through fleetd and jobd. */
#include "test/support/crowd.h"
#include "test/support/stack.h"

#include <glob.h>
#include <math.h>

enum { COUNT = 200, POLL_US = 200000 };

static struct stack stack;

static size_t count_paths(const char *pattern)
{
	glob_t found = { 0 };
	size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;

	globfree(&found);
	return count;
}

static size_t count_vehicles(const char *member)
{
	const json_t *drones = API_GET(&stack.admin, "/drones");
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(drones); i++)
		count += json_get_bool(json_array_get(drones, i), "online") &&
			 json_get_bool(json_array_get(drones, i), member);
	return count;
}

static void await_online(size_t count)
{
	WAIT_UNTIL_DOING(count_vehicles("online") == count, 60, usleep(POLL_US));
}

static double altitude_of(size_t vehicle)
{
	const json_t *view = API_GET(&stack.admin, test_text("/drones/v%zu", vehicle));

	return json_get_number(json_object_get(view, "position"), "altitude");
}

/* On a starved machine a vehicle may seem offline for a moment. */
static void take_off(size_t vehicle)
{
	const char *path = test_text("/drones/v%zu/takeoff", vehicle);
	const char *body = test_text("{\"altitude\": %g}", 10 + (double)vehicle / 2);
	struct api_reply reply;

	WAIT_UNTIL(!strstr((reply = api_call(&stack.admin, "POST", path, body)).text, "offline"),
		   30);
	ck_assert_msg(reply.status == 200, "%s", reply.text);
}

START_TEST(two_hundred_vehicles_share_one_process_and_come_and_go)
{
	stack = stack_start(NULL);

	struct crowd *crowd = crowd_start(stack.dir);
	pid_t pid = crowd_process(crowd)->pid;
	size_t descriptors = count_paths(test_text("/proc/%d/fd/*", pid));

	crowd_set_count(crowd, COUNT);
	await_online(COUNT);
	for (size_t i = 0; i < COUNT; i++)
		take_off(i);
	for (size_t i = 0; i < COUNT; i++) {
		WAIT_UNTIL(fabs(altitude_of(i) - (10 + (double)i / 2)) < 0.01, 20);
		WAIT_UNTIL(crowd_was_answered(crowd, i), 20);
	}
	API_EXPECT(&stack.admin, 200, "POST", "/fleet/hold", NULL);
	WAIT_UNTIL(count_paths(test_text("%s/flights/*/*.flight", stack.dir)) == COUNT, 30);
	ck_assert_uint_eq(count_paths(test_text("/proc/%d/task/*", pid)), 2);
#ifndef __SANITIZE_ADDRESS__
	ck_assert_double_lt(process_memory_mib(crowd_process(crowd), "Rss"), 32);
#endif

	crowd_set_count(crowd, 0);
	await_online(0);
	WAIT_UNTIL(count_paths(test_text("/proc/%d/fd/*", pid)) <= descriptors, 30);
	crowd_set_count(crowd, 3);
	await_online(3);
	take_off(2);
	crowd_stop(crowd);
	process_stop_all();
}
END_TEST

START_TEST(one_vehicle_on_a_shared_port_is_released_alone)
{
	stack = stack_start(NULL);

	struct crowd *crowd = crowd_start(stack.dir);

	crowd_set_count(crowd, 3);
	await_online(3);
	process_expect(process_run(stack.dir, ARGS("fleetctl", "link", "down", "v1")), 0, "");
	await_online(2);
	process_expect(process_run(stack.dir, ARGS("fleetctl", "link", "v1")), 0, "released");
	process_expect(process_run(stack.dir, ARGS("fleetctl", "link", "v2")), 0,
		       "learned the peer");
	process_expect(process_run(stack.dir, ARGS("fleetctl", "link", "up", "v1")), 0, "");
	await_online(3);
	crowd_stop(crowd);
	process_stop_all();
}
END_TEST

TEST_MAIN(180, ONCE(two_hundred_vehicles_share_one_process_and_come_and_go),
	  ONCE(one_vehicle_on_a_shared_port_is_released_alone))
