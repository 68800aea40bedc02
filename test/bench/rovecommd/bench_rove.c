/* rovecommd against RoveComm_CPP, under one load. The library echoes from its callback. Our packets
 * go through rovecommd and brokerd to a rove_watch() callback in this program, which echoes.
 *
 * ROVECOMM_CPP and ROVECOMM_CPP_BATCHED name programs as rover_start_echo() describes: one on the
 * library as released, and one that reads 320 datagrams a tick, as its newer receive loop does. */
#include "libcommon/rove/watch.h"
#include "test/support/network.h"
#include "test/support/quantile.h"
#include "test/support/rover.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <linux/sockios.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { UDP_PORT = 11070, TCP_PORT = 12070, RUN_MS = 2000, TRIPS = 100, IDLE_S = 10 };
enum { SMALL_ID = 1007, SMALL_COUNT = 4, LARGE_ID = 1009, LARGE_COUNT = 1000 };
enum { OUR_HOPS = 3 }; /* rovecommd, brokerd and the subscriber */

struct target {
	const char *name;
	struct sockaddr_in udp, tcp;
};

static int udp_fd, listener_fd;
static struct sockaddr_in own_address;

/* The subscriber answers every Nth packet, in the way that the load asks. */
static atomic_int answer_every = 1;
static atomic_bool answer_by_tcp, finished;
static atomic_long delivered;
static pthread_t subscriber;

static void send_by_new_connection(const struct sockaddr_in *to, const struct rove_packet *packet)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (connect(fd, (const struct sockaddr *)to, sizeof(*to)) != 0 ||
	    write(fd, packet->bytes, packet->length) < 0)
		abort();
	close(fd);
}

static void on_packet(UNUSED void *context, const struct rove_message *message)
{
	uint8_t bytes[64];

	if (++delivered % answer_every)
		return;

	struct rove_packet packet = rove_packet_write(bytes, sizeof(bytes), message->id,
						      message->type, message->values, SMALL_COUNT);

	if (answer_by_tcp)
		send_by_new_connection(&own_address, &packet);
	else
		sendto(udp_fd, bytes, packet.length, 0, (struct sockaddr *)&own_address,
		       sizeof(own_address));
}

static void *subscribe(void *dir)
{
	struct event_base *base = event_base_new();
	struct bus *bus = bus_open(
		base, &(struct bus_options){ .dir = dir, .class_name = "bench", .quiet = true });
	struct rove_watch *watch = rove_watch(bus, "rover", "Echo", on_packet, NULL);

	while (!finished) {
		event_base_loopexit(base, &(struct timeval){ .tv_usec = 200000 });
		event_base_dispatch(base);
	}
	rove_unwatch(watch);
	bus_close(bus);
	event_base_free(base);
	return NULL;
}

/* With every digit in use, which is the most work to write and read as text. */
static struct rove_packet packet_of(uint16_t id, size_t count)
{
	static uint8_t bytes[ROVE_MAX_PACKET];
	double values[LARGE_COUNT];

	for (size_t i = 0; i < count; i++)
		values[i] = 37 + sqrt((double)i + 0.5) / 100;
	return rove_packet_write(bytes, sizeof(bytes), id, ROVE_DOUBLE, values, count);
}

static bool await_answer(void)
{
	uint8_t bytes[64];

	return recv(udp_fd, bytes, sizeof(bytes), 0) > 0;
}

static void put(const struct target *target, int stream, const struct rove_packet *packet)
{
	if (stream >= 0)
		send(stream, packet->bytes, packet->length, 0);
	else
		sendto(udp_fd, packet->bytes, packet->length, 0,
		       (const struct sockaddr *)&target->udp, sizeof(target->udp));
}

/* Packets a second, with `window` in flight. `stream` is a connection, or -1 for UDP. */
static double flood(const struct target *target, int stream, struct rove_packet packet, int window,
		    int every)
{
	int64_t began_ns = clock_now_ns(), answered = 0;

	delivered = 0;
	answer_every = every;
	for (int i = 0; i < window; i++)
		put(target, stream, &packet);
	while (clock_now_ns() - began_ns < (int64_t)RUN_MS * 1000000 && await_answer()) {
		answered += every;
		for (int i = 0; i < every; i++)
			put(target, stream, &packet);
	}

	double rate = (double)answered * 1e9 / (double)(clock_now_ns() - began_ns);

	while (await_answer())
		continue;
	answer_every = 1;
	return rate;
}

static void trip_by_tcp(const struct target *target, const struct rove_packet *packet)
{
	uint8_t bytes[64];

	send_by_new_connection(&target->tcp, packet);

	int fd = accept(listener_fd, NULL, NULL);

	if (read(fd, bytes, sizeof(bytes)) <= 0)
		ck_abort_msg("%s did not answer by TCP", target->name);
	close(fd);
}

/* The median in microseconds, at about 47 a second, so that every process has to wake. */
static double round_trip(const struct target *target, bool by_tcp)
{
	struct rove_packet packet = packet_of(SMALL_ID, SMALL_COUNT);
	double samples[TRIPS];

	answer_by_tcp = by_tcp;
	for (size_t i = 0; i < TRIPS; i++) {
		int64_t sent_ns = clock_now_ns();

		if (by_tcp) {
			trip_by_tcp(target, &packet);
		} else {
			put(target, -1, &packet);
			if (!await_answer())
				ck_abort_msg("%s did not answer by UDP", target->name);
		}
		samples[i] = (double)(clock_now_ns() - sent_ns) / 1000;

		/* Uneven, or the load would lock on to a library's tick. */
		usleep(13000 + (useconds_t)(i * 5147 % 8333));
	}
	answer_by_tcp = false;
	return quantile(samples, TRIPS, 0.50);
}

struct figures {
	double echoed, udp_us, tcp_us;
};

static struct figures measure(const struct target *target)
{
	struct figures figures;

	figures.udp_us = round_trip(target, false);
	figures.tcp_us = round_trip(target, true);
	figures.echoed = flood(target, -1, packet_of(SMALL_ID, SMALL_COUNT), 200, 1);
	printf("%-24s %14.0f %16.0f %16.0f\n", target->name, figures.echoed, figures.udp_us,
	       figures.tcp_us);
	return figures;
}

static struct figures measure_library(const char *dir, const char *variable, const char *name)
{
	struct target target = { name,
				 { AF_INET, htons(11000), { htonl(INADDR_LOOPBACK) }, { 0 } },
				 { AF_INET, htons(12000), { htonl(INADDR_LOOPBACK) }, { 0 } } };

	if (!getenv(variable)) {
		printf("%-24s skipped: %s is not set\n", name, variable);
		return (struct figures){ 0 };
	}

	struct process *echo = rover_start_echo(dir, variable, rover_host(HOST_CORE));
	struct figures figures = measure(&target);

	process_kill(echo);
	return figures;
}

static _Noreturn void relay(int from, int to)
{
	uint8_t bytes[64];
	ssize_t length;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while ((length = read(from, bytes, sizeof(bytes))) > 0 && write(to, bytes, length) > 0)
		continue;
	_exit(EXIT_FAILURE);
}

/* The machine's floor: a packet through that many processes, which only read and write it. */
static void measure_floor(int hops)
{
	const struct target target = { "a bare relay", .udp = rover_address(HOST_NAV, UDP_PORT) };
	int udp = rover_socket(HOST_NAV, UDP_PORT, SOCK_DGRAM), from = udp;
	pid_t children[OUR_HOPS];

	ck_assert_int_eq(connect(udp, (struct sockaddr *)&own_address, sizeof(own_address)), 0);
	for (int i = 0; i < hops; i++) {
		int pair[2];

		ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
		children[i] = fork();
		ck_assert_int_ge(children[i], 0);
		if (!children[i])
			relay(from, i + 1 < hops ? pair[0] : udp);
		if (from != udp)
			close(from);
		close(pair[0]);
		from = pair[1];
	}
	printf("bare relays, %d in a row  %14s %16.0f\n", hops, "", round_trip(&target, false));
	for (int i = 0; i < hops; i++) {
		kill(children[i], SIGKILL);
		waitpid(children[i], NULL, 0);
	}
	close(from);
	close(udp);
}

static double subscriber_cpu_s(void)
{
	struct timespec used;
	clockid_t clock;

	pthread_getcpuclockid(subscriber, &clock);
	clock_gettime(clock, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void measure_ours(const struct target *target, const struct process *link,
			 struct figures peer)
{
	struct figures ours = measure(target);
	double cpu_s = process_cpu_s(link), reader_s = subscriber_cpu_s();
	double rate = flood(target, -1, packet_of(SMALL_ID, SMALL_COUNT), 200, 50);

	printf("\nDecoded and delivered to a subscriber, packets/s:\n");
	printf("  UDP, 38 bytes  %9.0f (CPU for each: %.2f us in rovecommd, %.2f in the "
	       "subscriber)\n",
	       rate, (process_cpu_s(link) - cpu_s) * 1e6 / (double)delivered,
	       (subscriber_cpu_s() - reader_s) * 1e6 / (double)delivered);
	printf("  TCP, 38 bytes  %9.0f\n", flood(target, rover_connect(HOST_CORE, TCP_PORT),
						 packet_of(SMALL_ID, SMALL_COUNT), 200, 50));
	printf("  UDP, 8 KB      %9.0f\n",
	       flood(target, -1, packet_of(LARGE_ID, LARGE_COUNT), 8, 2));
	printf("  TCP, 8 KB      %9.0f\n", flood(target, rover_connect(HOST_CORE, TCP_PORT),
						 packet_of(LARGE_ID, LARGE_COUNT), 8, 2));
	if (peer.echoed > 0)
		printf("Against the batched library: %.1fx its packets delivered (%.1fx if each is "
		       "echoed too), in 1/%.0f of its round trip\n",
		       rate / peer.echoed, ours.echoed / peer.echoed, peer.udp_us / ours.udp_us);
}

START_TEST(packets)
{
	if (getenv("ROVECOMM_CPP") || getenv("ROVECOMM_CPP_BATCHED"))
		network_isolate();

	const char *dir = test_folder();
	const struct target target = { "rovecommd and brokerd", rover_address(HOST_LINK, UDP_PORT),
				       rover_address(HOST_LINK, TCP_PORT) };
	struct rove_packet probe = packet_of(SMALL_ID, SMALL_COUNT);

	own_address = rover_address(HOST_CORE, ROVER_ECHO_REPLY_PORT);
	udp_fd = rover_socket(HOST_CORE, ROVER_ECHO_REPLY_PORT, SOCK_DGRAM);
	listener_fd = rover_socket(HOST_CORE, ROVER_ECHO_REPLY_PORT, SOCK_STREAM);
	setsockopt(udp_fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_usec = 500000 },
		   sizeof(struct timeval));
	printf("\n%-24s %14s %16s %16s\n", "RoveComm, 38 bytes", "UDP echoed/s", "UDP trip p50 us",
	       "TCP trip p50 us");
	measure_library(dir, "ROVECOMM_CPP", "RoveComm_CPP");

	struct figures peer = measure_library(dir, "ROVECOMM_CPP_BATCHED", "RoveComm_CPP, batched");

	measure_floor(1);
	measure_floor(OUR_HOPS);
	process_start(dir, ARGS("brokerd"));

	const struct process *link = process_start(
		dir, ARGS("rovecommd", "--name", "rover", "--manifest",
			  rover_echo_manifest(dir, UDP_PORT, TCP_PORT), "--all-boards",
			  rover_host(HOST_CORE), "--bind", rover_host(HOST_LINK)));

	pthread_create(&subscriber, NULL, subscribe, (void *)dir);
	WAIT_UNTIL_DOING(await_answer(), 20, put(&target, -1, &probe));
	while (await_answer())
		continue;
	measure_ours(&target, link, peer);
	finished = true;
	pthread_join(subscriber, NULL);
	process_stop_all();
}
END_TEST

static void print_idle(const struct process *link, const char *when)
{
	double before_s = process_cpu_s(link);

	sleep(IDLE_S);
	printf("rovecommd's CPU, %s: %.3f%%\n", when,
	       (process_cpu_s(link) - before_s) * 100 / IDLE_S);
}

/* By the kernel's stamps, so that this program's own waking does not count. */
static void print_jitter(int core)
{
	double errors[240], last_ms = 0;
	size_t count = 0;
	struct timespec stamp;

	ioctl(core, SIOCGSTAMPNS, &stamp);
	while (count < ARRAY_LEN(errors)) {
		uint8_t bytes[64];
		struct rove_packet packet;
		ssize_t length = recv(core, bytes, sizeof(bytes), 0);

		ck_assert_int_gt(length, 0);
		if (rove_datagram_read(bytes, (size_t)length, &packet) != ROVE_WHOLE ||
		    rove_packet_value(&packet, 0) != 0.5)
			continue;
		ck_assert_int_eq(ioctl(core, SIOCGSTAMPNS, &stamp), 0);

		double at_ms = (double)stamp.tv_sec * 1e3 + (double)stamp.tv_nsec / 1e6;

		if (last_ms > 0)
			errors[count++] = fabs(at_ms - last_ms - 1000.0 / 60);
		last_ms = at_ms;
	}
	printf("The 60 Hz stream's gaps are off by %.2f ms (p50) and %.2f ms (p99)\n",
	       quantile(errors, count, 0.50), quantile(errors, count, 0.99));
}

START_TEST(stream_and_idle)
{
	struct stack stack = stack_start(NULL);
	struct process *sim = rover_start_sim(stack.dir, "rovesim", NULL);
	const struct process *link =
		rover_start_link(stack.dir, "rovesim",
				 ARGS("--board", test_text("core=%s", rover_host(HOST_STRANGER))));

	rover_await(&stack);

	int core = rover_socket(HOST_STRANGER, 11000, SOCK_DGRAM);
	struct process *driver =
		process_spawn(stack.dir, ARGS("fleetctl", "rove", "drive", "rover", "0.5", "0.5"));

	print_jitter(core);
	process_stop(driver);
	print_idle(link, "with a standing rover's 50 packets a second");
	process_stop(sim);
	print_idle(link, "idle");
	process_stop_all();
}
END_TEST

TEST_MAIN(180, ONCE(packets), ONCE(stream_and_idle))
