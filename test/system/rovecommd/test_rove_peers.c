/* Every type, both ways, by UDP and TCP, with the team's own libraries; see rover_start_echo(). */
#include "test/support/network.h"
#include "test/support/rover.h"

static const char *const libraries[] = { "ROVECOMM_CPP", "ROVECOMM_PYTHON" };

static const struct {
	const char *sent, *back;
} samples[ROVE_TYPES] = {
	{ "[-128,-1,127,-2]", "[-128,-1,127,-1]" },
	{ "[0,128,255,254]", "[0,128,255,255]" },
	{ "[-32768,-2,32767,255]", "[-32768,-2,32767,256]" },
	{ "[0,258,65535,511]", "[0,258,65535,512]" },
	{ "[-2147483648,-2,2147483647,65535]", "[-2147483648,-2,2147483647,65536]" },
	{ "[0,16909060,4294967295,2147483647]", "[0,16909060,4294967295,2147483648]" },
	{ "[1.0,-0.5,0.1,2.25]", "[1.0,-0.5,0.1,3.25]" },
	{ "[37.951,-1e-300,0.30000000000000004,-91.75]",
	  "[37.951,-1e-300,0.30000000000000004,-90.75]" },
	{ "[114,0,200,100]", "[114,0,200,101]" },
};

static const json_t *reply_to(const struct stack *stack, int type, bool by_tcp, int copy)
{
	const json_t *answer =
		API_GET(&stack->admin, test_text("/drones/rover/rove/packets?packet=Out%d", type));
	const json_t *packet;
	size_t i;

	json_array_foreach(json_object_get(answer, "packets"), i, packet)
		if (json_get_bool(packet, "tcp") == by_tcp && --copy == 0)
			return packet;
	return NULL;
}

static void exchange(const struct stack *stack, int type, bool by_tcp)
{
	json_t *expected = json_loads(samples[type].back, 0, NULL);
	const json_t *reply;

	API_EXPECT(&stack->admin, 200, "POST", "/drones/rover/rove/send",
		   test_text("{\"packet\": \"In%d\", \"values\": %s, \"tcp\": %d}", type,
			     samples[type].sent, by_tcp));
	WAIT_UNTIL_DOING((reply = reply_to(stack, type, by_tcp, 1)), 20, usleep(30000));
	ck_assert_str_eq(json_get_text(reply, "type"), rove_type_names[type]);
	ck_assert_msg(json_equal(json_object_get(reply, "values"), expected),
		      "%s by %s came back as %s", rove_type_names[type], by_tcp ? "TCP" : "UDP",
		      json_to_text(reply));
	json_decref(expected);
}

START_TEST(every_type_goes_there_and_back)
{
	test_need_env(libraries[_i]);
	network_isolate();

	struct stack stack = stack_start(NULL);

	rover_start_echo(stack.dir, libraries[_i], "127.0.0.1");
	process_start(stack.dir, ARGS("rovecommd", "--name", "rover", "--manifest",
				      rover_echo_manifest(stack.dir, 11000, 12000), "--port",
				      test_text("%d", ROVER_ECHO_REPLY_PORT)));
	WAIT_UNTIL(api_call(&stack.admin, "GET", "/drones/rover/rove", NULL).status == 200, 20);
	for (int type = 0; type < ROVE_TYPES; type++) {
		exchange(&stack, type, false);
		exchange(&stack, type, true);
	}

	/* The library copies to its subscribers, so each UDP reply comes twice. */
	WAIT_UNTIL(reply_to(&stack, ROVE_CHAR, false, 2), 20);

	const json_t *rove = API_GET(&stack.admin, "/drones/rover/rove");
	const json_t *counts = json_object_get(rove, "counts");

	ck_assert_int_eq(json_get_integer(counts, "mismatched") +
				 json_get_integer(counts, "short") +
				 json_get_integer(counts, "oversized"),
			 0);
	process_stop_all();
}
END_TEST

TEST_MAIN(120, EACH(every_type_goes_there_and_back, libraries))
