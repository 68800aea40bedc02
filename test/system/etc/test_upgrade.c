/* What an earlier release stored opens whole in this one. */
#include "test/support/stack.h"

static const struct release {
	const char *version;
	const char *guest_token; /* of an account in its fleet.db */
} releases[] = {
	{ "0.1.0", "dop_xwta3Zw1gi61atQ4kEtsvlZMNq6tR7tVwbwmV4gBQsk" },
	{ "0.2.0", "dop_HpGL-ASQjvB8yydmc83klpvM3cI9ISgZHPQB2PBfnns" },
};

/* The API grows only by adding members. */
static bool holds(json_t *answer, json_t *recorded)
{
	const char *key;
	size_t index;
	json_t *inner;

	if (!json_is_object(recorded) && !json_is_array(recorded))
		return json_equal(answer, recorded);
	json_object_foreach(recorded, key, inner)
		if (!holds(json_object_get(answer, key), inner))
			return false;
	json_array_foreach(recorded, index, inner)
		if (!holds(json_array_get(answer, index), inner))
			return false;
	return answer && json_array_size(answer) == json_array_size(recorded);
}

static struct stack start_on_a_copy(const char *state)
{
	static const char *const plugins[] = { "patrol", "inspect", "search", "dispatch" };
	struct stack stack = { .dir = test_folder() };

	process_expect(process_run(stack.dir, ARGS("cp", "-RT", state, stack.dir)), 0, "");
	process_start(stack.dir, ARGS("brokerd"));
	process_start(stack.dir, ARGS("jobd"));
	process_start(stack.dir, ARGS("camerad"));
	stack_start_fleetd(&stack, NULL);
	for (size_t i = 0; i < ARRAY_LEN(plugins); i++)
		process_start(stack.dir, ARGS(test_text("muster-%s", plugins[i])));

	const struct process *sim =
		process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0", "--uid", "1"));

	process_start(stack.dir, ARGS("mspd", "--name", "quad1", "--udp", sim->address, "--bind",
				      "127.0.0.1:0"));
	return stack;
}

START_TEST(the_api_answers_as_that_release_did)
{
	const char *folder = test_text("test/fixtures/stored/%s", releases[_i].version), *path;
	struct stack stack = start_on_a_copy(test_text("%s/state", folder));
	const struct api guest = { stack.admin.url, releases[_i].guest_token };
	struct error error;
	json_t *answers = json_parse_file(test_text("%s/answers.json", folder), 1 << 20, &error);
	json_t *recorded;

	ck_assert_uint_gt(json_object_size(answers), 0);
	json_object_foreach(answers, path, recorded) {
		int64_t deadline_ms = clock_now_ms() + 20000;
		struct api_reply reply;

		while (!holds((reply = api_call(&guest, "GET", path, NULL)).json, recorded)) {
			ck_assert_msg(clock_now_ms() < deadline_ms, "%s: %.2000s", path,
				      reply.text);
			usleep(20000);
		}
	}
	WAIT_UNTIL(json_get_bool(API_GET(&guest, "/drones/quad1"), "online"), 20);
	json_decref(answers);
	process_stop_all();
}
END_TEST

/* 0.2.0 knew no stopped state, but its rover was held by a person. */
START_TEST(a_hold_from_before_the_upgrade_still_stands)
{
	struct stack stack = start_on_a_copy("test/fixtures/stored/0.2.0/state");
	const json_t *stopped;

	WAIT_UNTIL(
		json_is_object(stopped = json_object_get(
				       api_call(&stack.admin, "GET", "/drones/rover1", NULL).json,
				       "stopped")),
		20);
	ck_assert_str_eq(json_get_text(stopped, "by"), "admin");
	ck_assert_str_eq(json_get_text(stopped, "command"), "hold");
	process_stop_all();
}
END_TEST

TEST_MAIN(120, ONCE(a_hold_from_before_the_upgrade_still_stands),
	  EACH(the_api_answers_as_that_release_did, releases))
