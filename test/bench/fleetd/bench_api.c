/* The fleet API beside DroneOS's, which runs in the same run if DRONEOS_SERVER names it. Muster's
 * calls pass through the real daemons, with every change synced. */
#include "test/bench/fleetd/load.h"
#include "test/bench/fleetd/servers.h"
#include "test/support/socket_reader.h"
#include "test/system/fleetd/rig.h"

#include <fcntl.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

enum { READERS = 100, EVENT_BYTES = 320, WARM_UP_MS = 500, JOBS_MS = 3000 };
enum { SAFETY_ROUNDS = 4, SAFETY_CALLS = 250, HUNG_CALLS = 8 };

#define HEADINGS "%-48s %12s %12s %8s %8s\n"

/* A figure for each kind of server; NAN for one that did not run. */
#define UNMEASURED       \
	{                \
		NAN, NAN \
	}

static const char *figure(double value, const char *unit)
{
	return isnan(value) ? "-" : test_text("%.*f%s", value < 100 ? 3 : 0, value, unit);
}

/* A rate should rise and a time fall, so the ratio of times is turned over. */
static void compare(const char *name, const char *unit, double other, double ours, double goal)
{
	double ratio = strcmp(unit, "/s") == 0 ? ours / other : other / ours;

	printf(HEADINGS, name, figure(other, unit), figure(ours, unit),
	       isnan(ratio) ? "" : test_text("%.2fx", ratio),
	       goal > 0 && !isnan(ratio)
		       ? test_text("%gx %s", goal, ratio >= goal ? "met" : "MISSED")
		       : "");
	fflush(stdout);
}

static void row(const char *name, const char *unit, const double figures[SERVER_KINDS], double goal)
{
	compare(name, unit, figures[SERVER_DRONEOS], figures[SERVER_MUSTER], goal);
}

START_TEST(one_vehicle)
{
	double per_s[] = UNMEASURED, cpu_us[] = UNMEASURED;
	struct load_result bare = { 0 };
	struct server server;

	if (!getenv("DRONEOS_SERVER"))
		puts("DRONEOS_SERVER is not set, so nothing is compared with DroneOS");
	printf(HEADINGS, "Case", "DroneOS", "Muster", "Ratio", "Goal");
	fflush(stdout);
	for (int kind = 0; kind < SERVER_KINDS; kind++) {
		if (!server_start(&server, kind, (struct server_setup){ .moving = 1 }))
			continue;

		struct load_result result = load_get(&server.api, server.http, "/drones/v0", 16);

		per_s[kind] = result.per_s;
		cpu_us[kind] = result.cpu_us;
		if (kind == SERVER_MUSTER) {
			struct process evhttp = bare_server_start(
				bare_serve_text,
				api_call(&server.api, "GET", "/drones/v0", NULL).text);

			bare = load_get(&(struct api){ evhttp.address, server.api.token }, &evhttp,
					"/drones/v0", 16);
			bare_server_stop(&evhttp);
		}
		server_stop(&server);
	}
	row("GET one vehicle, 16 connections", "/s", per_s, 10);
	row("  CPU for each", " us", cpu_us, 0);
	compare("  beside bare evhttp", "/s", bare.per_s, per_s[SERVER_MUSTER], 0.5);
	compare("  CPU for each, beside bare evhttp", " us", bare.cpu_us, cpu_us[SERVER_MUSTER], 0);
}
END_TEST

START_TEST(hundred_vehicles)
{
	double per_s[] = UNMEASURED, cpu_us[] = UNMEASURED;
	struct load_result result = { 0 };
	struct server server;

	for (int kind = 0; kind < SERVER_KINDS; kind++) {
		if (!server_start(&server, kind, (struct server_setup){ .moving = 100 }))
			continue;
		result = load_get(&server.api, server.http, "/drones", 1);
		per_s[kind] = result.per_s;
		cpu_us[kind] = result.cpu_us;
		server_stop(&server);
	}
	row(test_text("GET 100 vehicles, Muster's changing at %.1f Hz", result.fleet_hz), "/s",
	    per_s, 30);
	row("  CPU for each", " us", cpu_us, 0);
}
END_TEST

static const struct {
	const char *name;
	int vehicles;
	double goal;
} job_loads[] = {
	{ "start and end a job, one caller", 1, 3 },
	{ "start and end a job, 16 vehicles at once", 16, 10 },
};

START_TEST(jobs)
{
	double per_s[] = UNMEASURED, cpu_us[] = UNMEASURED;
	int vehicles = job_loads[_i].vehicles;
	struct server server;

	for (int kind = 0; kind < SERVER_KINDS; kind++) {
		if (!server_start(&server, kind, (struct server_setup){ .commanded = vehicles }))
			continue;

		long warm_up = load_jobs(&server.api, vehicles, WARM_UP_MS);
		double cpu_s = server_cpu_s(&server);
		int64_t start_ns = clock_now_ns();
		long count = load_jobs(&server.api, vehicles, JOBS_MS);

		/* This waits until the history has every job, which is part of the work. */
		API_GET(&server.api, "/jobs?limit=1");
		per_s[kind] = (double)count * 1e9 / (double)(clock_now_ns() - start_ns);
		cpu_us[kind] = (server_cpu_s(&server) - cpu_s) * 1e6 / (double)count;
		if (kind == SERVER_MUSTER)
			ck_assert_str_eq(stack_sql(&server.stack, "SELECT count(*) FROM job"),
					 test_text("%ld", warm_up + count));
		server_stop(&server);
	}
	row(job_loads[_i].name, "/s", per_s, job_loads[_i].goal);
	row("  CPU for each, in all of the server's processes", " us", cpu_us, 0);
}
END_TEST

static double last_entries_ms(enum server_kind kind, int entries)
{
	struct server server;

	if (!server_start(&server, kind, (struct server_setup){ .log_entries = entries }))
		return NAN;
	ck_assert_uint_eq(json_array_size(API_GET(&server.api, "/log?limit=100")), 100);

	double ms = load_time_get(&server.api, "/log?limit=100").p50_ms;

	server_stop(&server);
	return ms;
}

START_TEST(long_log)
{
	double ms[] = { last_entries_ms(SERVER_DRONEOS, 100000),
			last_entries_ms(SERVER_MUSTER, 100000) };

	row("last 100 of 100,000 log entries", " ms", ms, 200);
	compare("  of 1,000,000, beside our own 100,000", " ms", ms[SERVER_MUSTER],
		last_entries_ms(SERVER_MUSTER, 1000000), 0.8);
}
END_TEST

/* Whether what one read brings has that text. */
static bool hears(int fd, const char *text)
{
	char bytes[8192];
	ssize_t length = read(fd, bytes, sizeof(bytes));

	if (length <= 0)
		ck_abort_msg("a reader lost its connection");
	return memmem(bytes, length, text, strlen(text));
}

/* From a command's first byte until the last reader has its event. */
static struct load_times time_events(const struct api *api)
{
	const char *move = load_request(api, "POST", "/drones/v0/goto",
					"{\"north\":10,\"east\":10,\"altitude\":20}");
	int readers[READERS], poller = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event ready[READERS];
	double took_ms[LOAD_CALLS];

	for (int i = 0; i < READERS; i++) {
		readers[i] = socket_reader_raw(api, test_text("/events?token=%s", api->token));
		ck_assert(hears(readers[i], "HTTP/1.1 101"));
		epoll_ctl(poller, EPOLL_CTL_ADD, readers[i],
			  &(struct epoll_event){ EPOLLIN, .data.fd = readers[i] });
	}

	int caller = api_connect(api);

	for (int i = 0; i < LOAD_CALLS; i++) {
		int64_t start_ns = clock_now_ns();

		load_send(caller, move);
		for (int heard = 0; heard < READERS;)
			for (int count = epoll_wait(poller, ready, READERS, -1); count-- > 0;)
				heard += hears(ready[count].data.fd, "\"goto\"");
		took_ms[i] = (double)(clock_now_ns() - start_ns) / 1e6;
		load_await_reply(caller);
	}
	for (int i = 0; i < READERS; i++)
		close(readers[i]);
	close(caller);
	close(poller);
	return load_times_of(took_ms, LOAD_CALLS);
}

static int accept_next(int listener)
{
	poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, -1);

	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

/* The least that any server must do for an event that is safe on the disk. */
static void serve_sync_and_writes(int listener, const void *path)
{
	static char page[4096], event[EVENT_BYTES] = "\"goto\"";
	int readers[READERS], file = open(path, O_WRONLY | O_CLOEXEC);

	for (int i = 0; i < READERS; i++) {
		readers[i] = accept_next(listener);
		if (read(readers[i], page, sizeof(page)) > 0)
			dprintf(readers[i], "HTTP/1.1 101 Switching Protocols\r\n\r\n");
	}

	int caller = accept_next(listener);

	while (read(caller, page, sizeof(page)) > 0 && pwrite(file, page, sizeof(page), 0) > 0 &&
	       fdatasync(file) == 0) {
		for (int i = 0; i < READERS; i++)
			if (write(readers[i], event, sizeof(event)) < 0)
				return;
		dprintf(caller, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
	}
}

START_TEST(events)
{
	double p50_ms[] = UNMEASURED, p99_ms[] = UNMEASURED;
	struct server server;

	for (int kind = 0; kind < SERVER_KINDS; kind++) {
		if (!server_start(&server, kind, (struct server_setup){ .commanded = 1 }))
			continue;

		struct load_times took = time_events(&server.api);

		p50_ms[kind] = took.p50_ms;
		p99_ms[kind] = took.p99_ms;
		server_stop(&server);
	}

	struct process bare =
		bare_server_start(serve_sync_and_writes, test_file(test_folder(), "page", ""));
	struct load_times least = time_events(&(struct api){ bare.address, "none" });

	bare_server_stop(&bare);
	row("event at the last of 100 readers", " ms", p50_ms, 2);
	row("  p99", " ms", p99_ms, 0);
	compare("  beside one sync and 100 bare writes", " ms", least.p50_ms, p50_ms[SERVER_MUSTER],
		0.8);
}
END_TEST

/* From the request's first byte to the link. The reply waits for the disk, so nobody waits for it.
 */
static void time_holds(double took_ms[SAFETY_CALLS])
{
	const char *hold = load_request(&rig.bob, "POST", "/drones/quad1/hold", "");

	for (int i = 0; i < SAFETY_CALLS; i++) {
		int fd = api_connect(&rig.bob);

		usleep(2000);

		int64_t start_ns = clock_now_ns();

		load_send(fd, hold);
		WAIT_UNTIL_DOING(scripted_link_heard_ns(rig.quad1, COMMAND_HOLD) > start_ns, 30,
				 usleep(2000));
		took_ms[i] =
			(double)(scripted_link_heard_ns(rig.quad1, COMMAND_HOLD) - start_ns) / 1e6;
		close(fd);
	}
}

/* Returns once all that is queued is on the disk. */
static double time_a_write_ms(void)
{
	int64_t start_ms = clock_now_ms();

	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad2/hold", NULL);
	return (double)(clock_now_ms() - start_ms);
}

static void time_holds_in_trouble(const char *sign, double took_ms[SAFETY_CALLS])
{
	int fds[HUNG_CALLS + 2];

	rig.start_status = rig.probe_status = rig.stop_status = rig.other_status = 200;
	rig_start_job("quad2");
	rig.start_status = rig.probe_status = rig.stop_status = rig.other_status = RIG_HANGS;
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad2/land", NULL);
	for (int i = 0; i < HUNG_CALLS; i++)
		fds[i] = rig_post(&rig.ada, "/plugins/survey/report", "", "{}");
	fds[HUNG_CALLS] = socket_reader_raw(&rig.vic, "/events?since=0");
	fds[HUNG_CALLS + 1] = socket_reader_raw(&rig.vic, "/telemetry?hz=10");
	test_file(sign, "slow", "");
	time_holds(took_ms);
	ck_assert_double_ge(time_a_write_ms(), 200);
	unlink(test_text("%s/slow", sign));
	time_a_write_ms();
	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		close(fds[i]);
}

START_TEST(safety)
{
	static double idle_ms[SAFETY_ROUNDS * SAFETY_CALLS],
		troubled_ms[SAFETY_ROUNDS * SAFETY_CALLS];
	const char *sign = test_folder();

	process_preload("slow_disk");
	setenv("SLOW_DISK_WHILE", test_text("%s/slow", sign), 1);
	rig_start();
	rig_announce();
	/* Enough of a log to fill the buffers of a reader that asks for it all. */
	for (int i = 0; i < 100; i++) {
		rig.start_status = 422;
		API_EXPECT(&rig.ada, 422, "POST", "/drones/quad2/job",
			   test_text("{\"plugin\":\"survey\",\"args\":{\"text\":\"%8000s\"}}", ""));
	}
	for (size_t round = 0; round < SAFETY_ROUNDS; round++)
		time_holds(idle_ms + round * SAFETY_CALLS);
	for (size_t round = 0; round < SAFETY_ROUNDS; round++)
		time_holds_in_trouble(sign, troubled_ms + round * SAFETY_CALLS);

	struct load_times idle = load_times_of(idle_ms, ARRAY_LEN(idle_ms));
	struct load_times troubled = load_times_of(troubled_ms, ARRAY_LEN(troubled_ms));

	puts("safety command to the link, beside a hung plugin, a 200 ms disk and stalled readers");
	compare("  p99, beside our own when idle", " ms", idle.p99_ms, troubled.p99_ms, 0.5);
	compare("  p50, beside our own when idle", " ms", idle.p50_ms, troubled.p50_ms, 0);
	rig_stop();
}
END_TEST

TEST_MAIN(300, ONCE(one_vehicle), ONCE(hundred_vehicles), EACH(jobs, job_loads), ONCE(long_log),
	  ONCE(events), ONCE(safety))
