/* mavlinkd as a router, beside mavlink-router (if MAVLINK_ROUTER names it) and a bare relay, and as
 * the link of 250 vehicles. mavlinkd runs whole: with the bus, the driver and its logs. */
#include "test/support/mav_peer.h"
#include "test/support/network.h"
#include "test/support/quantile.h"
#include "test/support/stack.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MAX_OUTPUTS = 4, BURST = 50, ROUNDS = 10, BURSTS_IN_ROUND = 200 };
enum { LONE_FRAMES = 2000, LONE_BETWEEN_REPORTS = 200 };
enum kind { MAVLINKD, ROUTER, RELAY, KINDS };
static const char *const names[] = { "mavlinkd", "mavlink-router", "bare batching relay" };

struct rival {
	pid_t pid; /* 0 if it is absent */
	struct mav_peer *vehicle;
	int outputs[MAX_OUTPUTS];
	size_t output_count;
	double cpu_s, frames, lone_us[LONE_FRAMES];
};

/* Of all its threads, to the nanosecond. */
static double cpu_s(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	ck_assert(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

/* It checks nothing, reads in batches, and packs what it has into one datagram. */
static _Noreturn void relay(int input, const struct address *outputs, size_t count)
{
	enum { BATCH = 64 };
	static uint8_t slots[BATCH][MAV_FRAME_MAX], packed[sizeof(slots)];
	struct iovec parts[BATCH];
	struct mmsghdr datagrams[BATCH];
	int out = socket(AF_INET, SOCK_DGRAM, 0);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 0; i < BATCH; i++) {
		parts[i] = (struct iovec){ slots[i], sizeof(slots[i]) };
		datagrams[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	}
	while (poll(&(struct pollfd){ input, POLLIN, 0 }, 1, -1) > 0) {
		int got = recvmmsg(input, datagrams, BATCH, 0, NULL);
		size_t length = 0;

		for (int i = 0; i < got; length += datagrams[i++].msg_len)
			memcpy(packed + length, slots[i], datagrams[i].msg_len);
		for (size_t i = 0; i < count; i++)
			sendto(out, packed, length, 0, &outputs[i].any, outputs[i].length);
	}
	_exit(0);
}

static pid_t launch(enum kind kind, const char *dir, const char *input, const struct rival *rival)
{
	const char *argv[9 + 2 * MAX_OUTPUTS] = { "mavlinkd", "--udp", input };
	struct address outputs[MAX_OUTPUTS];
	size_t count = 3;

	if (kind == ROUTER) {
		const char *const first[] = {
			getenv("MAVLINK_ROUTER"),	  "-t", "0",	      "-c",
			test_text("%s/absent.conf", dir), "-d", test_folder()
		};

		memcpy(argv, first, sizeof(first));
		count = ARRAY_LEN(first);
	}
	for (size_t i = 0; i < rival->output_count; i++) {
		outputs[i] = address_of_socket(rival->outputs[i]);
		argv[count++] = kind == ROUTER ? "-e" : "--forward";
		argv[count++] = network_name(rival->outputs[i]);
	}
	if (kind == MAVLINKD)
		return process_start(dir, argv)->pid;
	if (kind == ROUTER) {
		argv[count] = input;

		struct process *router = process_spawn(dir, argv);

		router->foreign = true;
		return router->pid;
	}

	int fd = network_listen(input, SOCK_DGRAM);
	pid_t pid = fork();

	if (pid == 0)
		relay(fd, outputs, rival->output_count);
	close(fd);
	return pid;
}

/* Returns how many bytes came, up to `wanted`, before the output fell silent. */
static size_t collect(int output, size_t wanted, int patience_ms)
{
	uint8_t bytes[65536];
	size_t total = 0;

	while (total < wanted && poll(&(struct pollfd){ output, POLLIN, 0 }, 1, patience_ms) > 0)
		for (ssize_t length; (length = recv(output, bytes, sizeof(bytes), 0)) > 0;)
			total += length;
	return total;
}

/* Keeps the vehicle online, and empties the outputs. */
static void settle(struct rival *rival, int64_t for_ms)
{
	for (int64_t end_ms = clock_now_ms() + for_ms; clock_now_ms() < end_ms; usleep(5000))
		mav_peer_step(rival->vehicle);
	for (size_t i = 0; i < rival->output_count; i++)
		collect(rival->outputs[i], SIZE_MAX, 20);
}

static void start(struct rival *rival, enum kind kind, const char *dir, size_t outputs)
{
	const char *input = test_text("127.0.0.1:%d", 14600 + kind);

	*rival = (struct rival){ .output_count = outputs };
	if (kind == ROUTER && !getenv("MAVLINK_ROUTER"))
		return;
	for (size_t i = 0; i < outputs; i++)
		rival->outputs[i] = network_listen("127.0.0.1:0", SOCK_DGRAM);
	rival->pid = launch(kind, dir, input, rival);
	rival->vehicle = mav_peer_vehicle(input, 1);
	WAIT_UNTIL_DOING(collect(rival->outputs[0], 1, 50), 20, mav_peer_step(rival->vehicle));
}

/* Positions of 40 bytes, one to a datagram as autopilots send them. Every byte must come out of
 * every output. */
static void pass_frames(struct rival *rival, size_t count)
{
	uint8_t frames[BURST][MAV_FRAME_MAX];
	struct iovec parts[BURST];
	struct mmsghdr datagrams[BURST];
	struct mav_peer *vehicle = rival->vehicle;
	const struct mav_message position = {
		MAV_GLOBAL_POSITION_INT,
		.global_position_int = { (uint32_t)(clock_now_ms() - vehicle->started_ms),
					 vehicle->lat++, 80000000, 488000, .hdg = 9000 },
	};
	size_t total = 0;

	for (size_t i = 0; i < count; total += parts[i++].iov_len) {
		parts[i] = (struct iovec){ frames[i],
					   mav_encode(&vehicle->sender, &position, frames[i]) };
		datagrams[i].msg_hdr = (struct msghdr){ .msg_name = &vehicle->to.any,
							.msg_namelen = vehicle->to.length,
							.msg_iov = &parts[i],
							.msg_iovlen = 1 };
	}
	sendmmsg(vehicle->fd, datagrams, count, 0);
	for (size_t i = 0; i < rival->output_count; i++)
		if (collect(rival->outputs[i], total, 5000) != total)
			ck_abort_msg("frames were lost or added");
}

static void measure_bursts(struct rival *rival)
{
	settle(rival, 150);

	double before_s = cpu_s(rival->pid);

	for (int i = 0; i < BURSTS_IN_ROUND; i++)
		pass_frames(rival, BURST);
	rival->cpu_s += cpu_s(rival->pid) - before_s;
	rival->frames += BURSTS_IN_ROUND * BURST;
}

/* They take turns frame by frame, so that whatever else the machine does hits all alike. */
static void measure_lone_frames(struct rival rivals[KINDS])
{
	for (size_t turn = 0; turn < (size_t)LONE_FRAMES * KINDS; turn++) {
		struct rival *rival = &rivals[turn % KINDS];

		if (!rival->pid)
			continue;
		if (turn / KINDS % LONE_BETWEEN_REPORTS == 0)
			settle(rival, 10);
		usleep(1000);

		int64_t began_ns = clock_now_ns();

		pass_frames(rival, 1);
		rival->lone_us[turn / KINDS] = (double)(clock_now_ns() - began_ns) / 1e3;
	}
}

static void print_rival(struct rival *rival, enum kind kind, double ours_per_s)
{
	if (!rival->pid) {
		printf("%-22s skipped: MAVLINK_ROUTER is not set\n", names[kind]);
		return;
	}

	double per_s = rival->frames / rival->cpu_s;

	printf("%-22s %14.0f %11.2fx", names[kind], per_s, ours_per_s / per_s);
	if (rival->output_count == 1)
		printf(" %12.1f %8.1f", quantile(rival->lone_us, ARRAY_LEN(rival->lone_us), 0.5),
		       quantile(rival->lone_us, ARRAY_LEN(rival->lone_us), 0.99));
	putchar('\n');
}

static const size_t output_counts[] = { MAX_OUTPUTS, 1 };

START_TEST(forwarding)
{
	static struct rival rivals[KINDS];

	network_isolate();

	struct stack stack = stack_start(NULL);

	for (enum kind kind = 0; kind < KINDS; kind++)
		start(&rivals[kind], kind, stack.dir, output_counts[_i]);
	for (size_t turn = 0; turn < (size_t)ROUNDS * KINDS; turn++)
		if (rivals[turn % KINDS].pid)
			measure_bursts(&rivals[turn % KINDS]);
	if (output_counts[_i] == 1)
		measure_lone_frames(rivals);
	printf("\n1 to %zu, bursts of %d    %14s %12s%s\n", output_counts[_i], BURST,
	       "frames/CPU s", "mavlinkd's",
	       output_counts[_i] == 1 ? "  lone p50 us   p99 us" : "");
	for (enum kind kind = 0; kind < KINDS; kind++) {
		print_rival(&rivals[kind], kind, rivals[MAVLINKD].frames / rivals[MAVLINKD].cpu_s);
		if (rivals[kind].pid)
			mav_peer_close(rivals[kind].vehicle);
	}
	fflush(stdout);
	kill(rivals[RELAY].pid, SIGKILL);
	waitpid(rivals[RELAY].pid, NULL, 0);
	process_stop_all();
}
END_TEST

enum { FLEET = 250, FLEET_SECONDS = 10 };

/* Each reports in its own slice of the tenth of a second, as vehicles that share no clock do. */
static void fly(struct mav_peer **fleet, int seconds)
{
	int64_t began_ns = clock_now_ns();

	for (int64_t turn = 0; turn < (int64_t)seconds * 10 * FLEET; turn++) {
		struct mav_peer *vehicle = fleet[turn % FLEET];
		int64_t early_ns = began_ns + turn * 100000000 / FLEET - clock_now_ns();

		if (early_ns > 0)
			usleep(early_ns / 1000);
		vehicle->lat += 50;
		vehicle->report_due_ms = 0;
		mav_peer_step(vehicle);
	}
}

START_TEST(many_vehicles)
{
	struct stack stack = stack_start(NULL);
	struct process *mavlinkd =
		process_start(stack.dir, ARGS("mavlinkd", "--udp", "127.0.0.1:0"));
	struct mav_peer *fleet[FLEET];

	for (int i = 0; i < FLEET; i++) {
		fleet[i] = mav_peer_vehicle(mavlinkd->address, i + 1);
		fleet[i]->is_armed = true;
	}
	fly(fleet, 5);

	double before_s = cpu_s(mavlinkd->pid);
	int64_t began_ms = clock_now_ms();

	fly(fleet, FLEET_SECONDS);

	double part =
		(cpu_s(mavlinkd->pid) - before_s) * 1000 / (double)(clock_now_ms() - began_ms);
	struct api_reply metrics = api_metrics(&stack.admin);
	int heard = 0;

	for (const char *at = metrics.text; (at = strstr(at, "\nmuster_mavlink_up{")); at++)
		heard += strncmp(strchr(at, '}'), "} 1", 3) == 0;
	printf("\n%d armed vehicles, 4 messages each at 10 Hz: %.1f%% of a core, %.1f MiB "
	       "resident\n",
	       heard, 100 * part, process_memory_mib(mavlinkd, "Rss"));
	fflush(stdout);
	ck_assert_int_eq(heard, FLEET);
	for (int i = 0; i < FLEET; i++)
		mav_peer_close(fleet[i]);
	process_stop_all();
}
END_TEST

TEST_MAIN(300, EACH(forwarding, output_counts), ONCE(many_vehicles))
