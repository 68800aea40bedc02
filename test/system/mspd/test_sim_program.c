/* mspsim as a process: its sockets, its flags and its standard input. */
#include "libcommon/net/address.h"
#include "test/support/process.h"

#include <poll.h>

static const uint8_t request[] = { '$', 'X', '<', 0, 1, 0, 0, 0, 0x45 };
static const uint8_t reply[] = { '$', 'X', '>', 0, 1, 0, 3, 0, 0, 2, 5, 0xA6 };

static int dial(const struct process *sim, int type)
{
	struct endpoint endpoint;
	struct address address;
	struct error error;

	ck_assert(endpoint_parse(sim->address, &endpoint, &error) &&
		  endpoint_resolve(&endpoint, "127.0.0.1", &address, &error));

	int fd = socket(address.any.sa_family, type, 0);

	ck_assert_int_eq(connect(fd, &address.any, address.length), 0);
	return fd;
}

static void expect_reply(int fd)
{
	uint8_t got[sizeof(reply)];

	for (size_t length = 0; length < sizeof(got);) {
		ssize_t more = recv(fd, got + length, sizeof(got) - length, 0);

		ck_assert_int_gt(more, 0);
		length += more;
	}
	ck_assert_mem_eq(got, reply, sizeof(reply));
}

static void ask(int fd)
{
	ck_assert_int_eq(send(fd, request, sizeof(request), 0), sizeof(request));
}

static const struct {
	const char *flag;
	int type;
} sockets[] = { { "--udp", SOCK_DGRAM }, { "--tcp", SOCK_STREAM } };

START_TEST(it_serves_one_client_after_another)
{
	struct process *sim =
		process_start(test_folder(), ARGS("mspsim", sockets[_i].flag, ":0", "--radio",
						  "flrc", "--fragment", "3"));
	int clients[5];

	for (size_t i = 0; i < ARRAY_LEN(clients); i++) {
		clients[i] = dial(sim, sockets[_i].type);
		ask(clients[i]);
		expect_reply(clients[i]);
	}
	process_stop(sim);
}
END_TEST

START_TEST(the_bridge_never_answers_a_fourth_sender)
{
	struct process *sim =
		process_start(test_folder(), ARGS("mspsim", "--udp", ":0", "--bridge"));
	int clients[4];

	for (size_t i = 0; i < ARRAY_LEN(clients); i++) {
		clients[i] = dial(sim, SOCK_DGRAM);
		ask(clients[i]);
		expect_reply(clients[0]);
	}
	process_stop(sim);
	expect_reply(clients[2]);
	ck_assert_int_eq(poll(&(struct pollfd){ .fd = clients[3], .events = POLLIN }, 1, 0), 0);
}
END_TEST

START_TEST(each_line_is_answered)
{
	struct process *sim =
		process_start(test_folder(), ARGS("mspsim", "--udp", ":0", "--time-scale", "20"));

	process_say(sim, "takeoff\n\n  arm \r\nch 17 1500\nloop\ntakeoff 15\nquit");
	ck_assert_int_eq(process_wait(sim), 0);
	ASSERT_CONTAINS(process_output(sim),
			"\"takeoff\", \"ok\": false, \"reason\": \"it is not armed");
	ASSERT_CONTAINS(process_output(sim),
			"{\"event\": \"done\", \"line\": \"arm\", \"ok\": true}");
	ASSERT_CONTAINS(process_output(sim), "expected ch 1-16 MICROSECONDS");
	ASSERT_CONTAINS(process_output(sim), "\"loop\", \"ok\": false");
	ASSERT_CONTAINS(process_output(sim), "\"takeoff 15\", \"ok\": true");
}
END_TEST

static const struct {
	const char *flag, *value, *message;
} mistakes[] = {
	{ "--tcp", ":0", "one of --udp and --tcp" },
	{ "--home", "47,8", "LAT,LON,METRES" },
	{ "--home", "91,8,0", "latitude" },
	{ "--radio", "lora", "flrc" },
	{ "--set", "nav_wp_mission_restart=AGAIN", "START RESUME SWITCH" },
	{ "--set", "gyro_lpf=1", "no setting gyro_lpf" },
};

START_TEST(a_bad_flag_is_named)
{
	struct outcome outcome =
		process_run(test_folder(),
			    ARGS("mspsim", "--udp", ":0", mistakes[_i].flag, mistakes[_i].value));

	ck_assert_int_eq(outcome.status, EXIT_USAGE);
	ASSERT_CONTAINS(outcome.output, mistakes[_i].message);
}
END_TEST

TEST_MAIN(60, EACH(it_serves_one_client_after_another, sockets),
	  ONCE(the_bridge_never_answers_a_fourth_sender), ONCE(each_line_is_answered),
	  EACH(a_bad_flag_is_named, mistakes))
