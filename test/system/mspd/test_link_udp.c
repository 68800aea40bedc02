#include "test/support/fixture.h"
#include "test/system/mspd/cable.h"

#include <stdlib.h>

static struct stack stack;

static const char *start_sim(const char *uid)
{
	return process_start(stack.dir, ARGS("mspsim", "--tcp", "127.0.0.1:0", "--uid", uid))
		->address;
}

static const char *reported(const char *key)
{
	return json_get_text(cable_report(&stack, "wing1"), key);
}

START_TEST(the_peer_is_learned_and_learned_again)
{
	stack = stack_start(NULL);

	/* The port is chosen where mspd will want it, so that it is free there. */
	int probe = network_listen("127.0.0.1:0", SOCK_DGRAM);
	const char *ground = network_name(probe);
	int ear = network_listen(test_text("127.0.0.2%s", strchr(ground, ':')), SOCK_DGRAM);
	const char *sim = start_sim("1");

	close(probe);
	ck_assert_str_eq(process_start(stack.dir,
				       ARGS("mspd", "--name", "wing1", "--udp", network_name(ear)))
				 ->address,
			 ground);
	for (int round = 0; round < 2; round++) {
		int mouth = network_listen("127.0.0.3:0", SOCK_DGRAM);
		const char *peer = network_name(mouth);
		struct cable bridge = cable_bridge(dup(ear), mouth, ground, sim);

		cable_await_online(&stack, "wing1", true);
		WAIT_UNTIL(strcmp(reported("peer"), peer) == 0, 30);
		ASSERT_CONTAINS(process_run(stack.dir, ARGS("fleetctl", "link", "wing1")).output,
				test_text("learned the peer %s", peer));
		cable_pull(&bridge);
		if (round == 0)
			cable_await_online(&stack, "wing1", false);
	}
	process_stop_all();
}
END_TEST

START_TEST(the_pin_outlasts_a_restart_until_a_new_aircraft_is_asked_for)
{
	stack = stack_start(NULL);

	struct process *first =
		process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0", "--uid", "1"));
	const struct process *second =
		process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0", "--uid", "2"));
	const char *stuck = test_file(stack.dir, "stuck", "");

	setenv("STUCK_DISK_WHILE", stuck, 1);
	process_preload("slow_disk");

	struct process *mspd =
		process_start(stack.dir, ARGS("mspd", "--name", "wing1", "--udp", first->address));

	/* The link does not wait for the disk. */
	process_preload(NULL);
	cable_await_online(&stack, "wing1", true);
	ck_assert(!process_printed(mspd, "pinned the vehicle"));
	unlink(stuck);
	WAIT_UNTIL(process_printed(mspd, "pinned the vehicle"), 30);
	process_kill(mspd);
	mspd = process_start(stack.dir, ARGS("mspd", "--name", "wing1", "--udp", second->address));
	cable_await_state(&stack, "wing1", "refused");
	ASSERT_CONTAINS(reported("reason"), "--new-aircraft");
	ck_assert(!json_get_bool(API_GET(&stack.admin, "/drones/wing1"), "online"));

	ck_assert_int_eq(
		process_run(stack.dir, ARGS("fleetctl", "link", "up", "wing1", "--new-aircraft"))
			.status,
		0);
	cable_await_online(&stack, "wing1", true);
	WAIT_UNTIL(strncmp(reported("uid"), "00000002", 8) == 0, 30);

	process_stop(mspd);
	ASSERT_CONTAINS(fixture_text(test_text("%s/link.wing1.pin", stack.dir)), "00000002");
	test_file(stack.dir, "link.wing1.pin", "{\"version\": 2}");
	ASSERT_CONTAINS(
		process_run(stack.dir, ARGS("mspd", "--name", "wing1", "--udp", first->address))
			.output,
		"link.wing1.pin is damaged");
	WAIT_UNTIL(api_call(&stack.admin, "GET", "/drones/wing1/link", NULL).status == 503, 30);
	process_stop_all();
}
END_TEST

START_TEST(a_stranger_does_not_keep_ours_from_returning)
{
	stack = stack_start(NULL);

	const char *sims[] = { start_sim("1"), start_sim("2") };
	int ear = network_listen("127.0.0.1:0", SOCK_DGRAM);
	int own = network_listen("127.0.0.1:0", SOCK_DGRAM);
	const char *ground = process_start(stack.dir, ARGS("mspd", "--name", "wing1", "--udp",
							   network_name(ear)))
				     ->address;
	struct cable ours = cable_bridge(dup(ear), dup(own), ground, sims[0]);

	cable_await_online(&stack, "wing1", true);
	cable_pull(&ours);

	struct cable stranger = cable_bridge(-1, ear, ground, sims[1]);

	cable_await_state(&stack, "wing1", "refused");
	ours = cable_bridge(-1, own, ground, sims[0]);
	cable_await_online(&stack, "wing1", true);
	cable_await_state(&stack, "wing1", "up");
	process_stop_all();
	cable_pull(&ours);
	cable_pull(&stranger);
}
END_TEST

static struct process *start_link(const char *name, const struct process *sim)
{
	return process_start(stack.dir, ARGS("mspd", "--name", name, "--udp", sim->address));
}

static const char *takeoff_refusal(const char *name)
{
	return api_call(&stack.admin, "POST", test_text("/drones/%s/takeoff", name), NULL).text;
}

static bool warns_of_clash(const char *name)
{
	return strstr(api_call(&stack.admin, "GET", test_text("/drones/%s", name), NULL).text,
		      "shared_vehicle");
}

static void expect_clash_until_released(void)
{
	WAIT_UNTIL(warns_of_clash("wing1") && warns_of_clash("wing2"), 30);
	ASSERT_CONTAINS(takeoff_refusal("wing1"), "also linked as wing2");
	ASSERT_CONTAINS(takeoff_refusal("wing2"), "also linked as wing1");
	process_expect(process_run(stack.dir, ARGS("fleetctl", "link", "down", "wing2")), 0, "");
	WAIT_UNTIL(!warns_of_clash("wing1"), 30);
}

START_TEST(an_aircraft_that_is_pinned_is_not_taken_under_a_second_name)
{
	stack = stack_start(NULL);

	const struct process *sim =
		process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0", "--uid", "7"));
	struct process *first = start_link("wing1", sim);

	WAIT_UNTIL(process_printed(first, "pinned the vehicle"), 30);
	process_stop(first);
	start_link("wing2", sim);
	cable_await_state(&stack, "wing2", "refused");
	ASSERT_CONTAINS(json_get_text(cable_report(&stack, "wing2"), "reason"), "pinned as wing1");
	process_restart(first);
	cable_await_online(&stack, "wing1", true);
	ck_assert(!warns_of_clash("wing1"));

	process_expect(
		process_run(stack.dir, ARGS("fleetctl", "link", "up", "wing2", "--new-aircraft")),
		0, "");
	cable_await_online(&stack, "wing2", true);
	expect_clash_until_released();
	process_stop_all();
}
END_TEST

START_TEST(simulators_with_one_serial_number_are_told_apart_by_address)
{
	stack = stack_start(NULL);

	const struct process *sim =
		process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0"));

	start_link("wing1", sim);
	cable_await_online(&stack, "wing1", true);
	start_link("wing3", process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0")));
	cable_await_online(&stack, "wing3", true);
	start_link("wing2", sim);
	cable_await_online(&stack, "wing2", true);
	expect_clash_until_released();
	ck_assert(!warns_of_clash("wing3"));
	process_stop_all();
}
END_TEST

TEST_MAIN(180, ONCE(the_peer_is_learned_and_learned_again),
	  ONCE(the_pin_outlasts_a_restart_until_a_new_aircraft_is_asked_for),
	  ONCE(a_stranger_does_not_keep_ours_from_returning),
	  ONCE(an_aircraft_that_is_pinned_is_not_taken_under_a_second_name),
	  ONCE(simulators_with_one_serial_number_are_told_apart_by_address))
