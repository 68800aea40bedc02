#include "test/system/rovecommd/patrol.h"

enum { POLL_US = 100000 };

const char *patrol_start(const struct stack *stack, const char *vehicle, const char *route)
{
	return json_get_text(
		API_EXPECT(&stack->admin, 200, "POST", test_text("/drones/%s/job", vehicle),
			   test_text("{\"plugin\": \"patrol\", \"args\": {\"route\": %s, "
				     "\"altitude\": 10}}",
				     route)),
		"id");
}

const char *patrol_expect(const struct stack *stack, const char *id, const char *result)
{
	const char *path = test_text("/jobs/%s", id);

	WAIT_UNTIL_DOING(*json_get_text(API_GET(&stack->admin, path), "result"), 200,
			 usleep(POLL_US));

	const char *reason = json_get_text(API_GET(&stack->admin, path), "reason");
	const char *stored =
		stack_sql(stack, test_text("select result from job_report where id = '%s'", id));

	ck_assert_msg(strcmp(stored, result) == 0, "expected %s, but it is %s: %s", result, stored,
		      reason);
	return reason;
}

size_t patrol_count_printed(const struct process *process, const char *text)
{
	size_t count = 0;

	for (const char *at = process_output(process); (at = strstr(at, text)); at++)
		count++;
	return count;
}

double patrol_gone_north(const struct stack *stack)
{
	return json_get_number(json_object_get(API_GET(&stack->admin, "/drones/rover"), "position"),
			       "north");
}
