/* A ground station with two networks, each a namespace: the radio's, and one with the internet. */
#include "test/support/network.h"
#include "test/system/mspd/cable.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>

#define BRIDGE "192.168.4.55"
#define FAR_HOST "198.51.100.1"

static struct stack stack;

static void shell(const char *script)
{
	struct outcome outcome = process_run(
		stack.dir, ARGS("sh", "-ec", test_text("PATH=$PATH:/usr/sbin:/sbin; %s", script)));

	if (outcome.status == 127 || strstr(outcome.output, "Unknown device type"))
		test_skip("needs ip(8) and veth interfaces: %s", outcome.output);
	ck_assert_msg(outcome.status == 0, "%s: %s", script, outcome.output);
}

static int this_network(void)
{
	return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

/* Moves into a new network, joined to the station's by its interface `name`. */
static void enter_network(int station, const char *name)
{
	ck_assert_int_eq(unshare(CLONE_NEWNET), 0);
	shell(test_text("ip link add far type veth peer name %s netns /proc/%d/fd/%d; "
			"ip link set far up; ip link set lo up",
			name, getpid(), station));
}

static void check_internet(int server)
{
	int client = cable_connect(network_name(server), SOCK_STREAM);
	int accepted = -1;
	char byte = 0;

	WAIT_UNTIL((accepted = accept(server, NULL, NULL)) >= 0, 30);
	ck_assert(write(client, "!", 1) == 1 && read(accepted, &byte, 1) == 1 && byte == '!');
	close(client);
	close(accepted);
}

static const struct {
	const char *route, *called;
} setups[] = {
	{ "ip route add default via " BRIDGE " dev radio metric 600", BRIDGE },
	{ "true", "192.168.4.255" }, /* as NetworkManager leaves it with never-default */
};

START_TEST(telemetry_flows_on_one_network_and_the_other_stays_usable)
{
	network_isolate();
	stack = stack_start(NULL);

	int station = this_network();

	enter_network(station, "wan");
	shell("ip address add 10.0.0.1/24 dev far; ip address add " FAR_HOST "/32 dev lo");

	int server = network_listen(FAR_HOST ":0", SOCK_STREAM);

	/* The other network claims the bridge's addresses too, so only a bound socket gets there.
	 */
	ck_assert_int_eq(setns(station, CLONE_NEWNET), 0);
	shell("ip address add 10.0.0.2/24 dev wan; ip link set wan up; "
	      "ip route add default via 10.0.0.1; ip route add 192.168.4.0/25 via 10.0.0.1");

	struct process *mspd = process_start(stack.dir, ARGS("mspd", "--name", "wing1", "--udp",
							     ":14550", "--interface", "radio"));

	cable_await_state(&stack, "wing1", "waiting");

	for (int round = 0; round < 2; round++) {
		enter_network(station, "radio");
		shell("ip address add " BRIDGE "/24 dev far");

		struct process *sim = process_start(
			stack.dir, ARGS("mspsim", "--udp", "0.0.0.0:14550", "--bridge"));

		ck_assert_int_eq(setns(station, CLONE_NEWNET), 0);

		/* Or it could find the interface up before its route is there. */
		kill(mspd->pid, SIGSTOP);
		shell(test_text("ip address add 192.168.4.2/24 dev radio; ip link set radio up; %s",
				setups[_i].route));
		kill(mspd->pid, SIGCONT);
		cable_await_state(&stack, "wing1", "up");
		cable_await_online(&stack, "wing1", true);
		check_internet(server);
		WAIT_UNTIL(strcmp(json_get_text(cable_report(&stack, "wing1"), "peer"),
				  BRIDGE ":14550") == 0,
			   30);
		if (round == 1)
			break;
		shell("ip link delete radio");
		process_stop(sim);
		cable_await_state(&stack, "wing1", "waiting");
		check_internet(server);
	}
	ck_assert(cable_count_logged(&stack, "wing1",
				     test_text("calling %s:14550", setups[_i].called)));
	process_stop_all();
}
END_TEST

TEST_MAIN(180, EACH(telemetry_flows_on_one_network_and_the_other_stays_usable, setups))
