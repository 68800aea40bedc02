/* The fleet API beside DroneOS's. Its figures were measured as muster-performance(7) says, so the
 * ratios hold only on such a machine. Ours pass through the real daemons, with every write
 * synced. */
#include "test/bench/fleetd/load.h"
#include "test/support/filled_history.h"
#include "test/support/socket_reader.h"
#include "test/system/fleetd/rig.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { SUBSCRIBERS = 100, JOBS_MS = 3000, SAFETY_ROUNDS = 4, SAFETY_CALLS = 250, HUNG_CALLS = 8 };

#define HEADINGS "%-44s %12s %12s %8s %8s\n"

/* A rate should rise and a time fall, so the ratio of times is turned over. */
static void row(const char *name, const char *unit, double theirs, double ours, double goal)
{
	double ratio = strcmp(unit, "/s") == 0 ? ours / theirs : theirs / ours;

	printf(HEADINGS, name, test_text("%.6g%s", theirs, unit),
	       test_text("%.*f%s", ours < 100 ? 3 : 0, ours, unit), test_text("%.2fx", ratio),
	       goal > 0 ? test_text("%gx %s", goal, ratio >= goal ? "met" : "MISSED") : "");
	fflush(stdout);
}

static void on_bare(struct evhttp_request *request, void *body)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", HTTP_JSON);
	evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
	evhttp_send_reply(request, 200, NULL, NULL);
}

static struct load_result get_from_bare_evhttp(const struct api *like, const char *body)
{
	struct address address;
	struct error error;
	char text[ADDRESS_TEXT_SIZE];

	ck_assert(endpoint_resolve(&(struct endpoint){ 0 }, "127.0.0.1", &address, &error));

	int fd = address_listen(&address, SOCK_STREAM, &error);
	struct process server = { .pid = fork() };

	if (server.pid == 0) {
		struct event_base *base = event_base_new();
		struct evhttp *evhttp = evhttp_new(base);

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGPIPE, SIG_IGN);
		evhttp_accept_socket(evhttp, fd);
		evhttp_set_gencb(evhttp, on_bare, (char *)body);
		_exit(event_base_dispatch(base));
	}
	ck_assert_int_gt(server.pid, 0);
	address = address_of_socket(fd);

	const struct api api = { test_text("http://%s", address_format(&address, text)),
				 like->token };
	struct load_result result = load_get(&api, &server, "/drones/v0", 16);

	kill(server.pid, SIGKILL);
	close(fd);
	return result;
}

START_TEST(one_vehicle)
{
	struct stack stack = stack_start(NULL);

	load_start_fleet(&stack, 1);

	struct load_result ours = load_get(&stack.admin, stack.fleetd, "/drones/v0", 16);
	struct load_result bare = get_from_bare_evhttp(
		&stack.admin, api_call(&stack.admin, "GET", "/drones/v0", NULL).text);

	printf(HEADINGS, "Case", "DroneOS", "Ours", "Ratio", "Goal");
	row("GET one vehicle, 16 connections", "/s", 5460, ours.per_s, 10);
	row("  CPU for each", " us", 183, ours.cpu_us, 0);
	row("  beside bare evhttp, in this run", "/s", bare.per_s, ours.per_s, 0.5);
	row("  CPU for each, beside bare evhttp", " us", bare.cpu_us, ours.cpu_us, 0);
	load_stop_fleet();
	process_stop_all();
}
END_TEST

START_TEST(hundred_vehicles)
{
	struct stack stack = stack_start(NULL);

	load_start_fleet(&stack, 100);

	struct load_result ours = load_get(&stack.admin, stack.fleetd, "/drones", 1);

	row(test_text("GET 100 vehicles, each changing at %.1f Hz", ours.fleet_hz), "/s", 248,
	    ours.per_s, 30);
	row("  CPU for each", " us", 4020, ours.cpu_us, 0);
	load_stop_fleet();
	process_stop_all();
}
END_TEST

static double stack_cpu_s(const struct stack *stack)
{
	return process_cpu_s(stack->brokerd) + process_cpu_s(stack->jobd) +
	       process_cpu_s(stack->fleetd);
}

/* What the disk alone takes for one small commit. */
static double mean_sync_us(void)
{
	static const char page[4096];
	int fd = open(test_file(test_folder(), "probe", ""), O_WRONLY | O_CLOEXEC);
	int64_t start_ns = clock_now_ns();

	for (int i = 0; i < LOAD_CALLS; i++)
		if (pwrite(fd, page, sizeof(page), 0) < 0 || fdatasync(fd) != 0)
			ck_abort_msg("cannot write");
	close(fd);
	return (double)(clock_now_ns() - start_ns) / 1e3 / LOAD_CALLS;
}

START_TEST(jobs)
{
	rig_start();
	rig_announce();

	const char *start =
		load_request(&rig.ada, "POST", "/drones/quad1/job", "{\"plugin\":\"survey\"}");
	const char *end = load_request(&rig.ada, "DELETE", "/drones/quad1/job", "{}");
	int fd = api_connect(&rig.ada), count = 0;
	double cpu_s = stack_cpu_s(&rig.stack);
	int64_t start_ms = clock_now_ms();

	for (; clock_now_ms() - start_ms < JOBS_MS; count++) {
		load_send(fd, start);
		load_await_reply(fd);
		load_send(fd, end);
		load_await_reply(fd);
	}
	row("start and end a job, one at a time", "/s", 295,
	    count * 1000.0 / (double)(clock_now_ms() - start_ms), 5);
	printf("  CPU for each, in brokerd, jobd and fleetd: %.0f us; one bare sync: %.0f us\n",
	       (stack_cpu_s(&rig.stack) - cpu_s) * 1e6 / count, mean_sync_us());
	fflush(stdout);
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT count(*) FROM job"), test_text("%d", count));
	rig_stop();
}
END_TEST

static double last_entries_ms(struct stack *stack, int first, int last)
{
	process_stop(stack->fleetd);
	stack_sql(stack, filled_history_sql(first, last));
	stack_start_fleetd(stack, NULL);
	ck_assert_uint_eq(json_array_size(API_GET(&stack->admin, "/log?limit=100")), 100);
	return load_time_get(&stack->admin, "/log?limit=100").p50_ms;
}

START_TEST(long_log)
{
	struct stack stack = { .dir = test_folder() };

	stack_start_fleetd(&stack, NULL);

	double ms = last_entries_ms(&stack, 1, 100000);

	row("last 100 of 100,000 log entries", " ms", 324, ms, 200);
	row("  of 1,000,000, beside our own 100,000", " ms", ms,
	    last_entries_ms(&stack, 100001, 1000000), 0.8);
	process_stop_all();
}
END_TEST

static int opened, heard;

static void on_open(void *context UNUSED)
{
	opened++;
}

static void on_event(void *context UNUSED, const void *bytes, size_t length, bool binary UNUSED)
{
	heard += memmem(bytes, length, "\"goto\"", 6) != NULL;
}

START_TEST(subscribers)
{
	static const struct websocket_handlers handlers = { on_open, .on_message = on_event };
	struct event_base *base = must(event_base_new());
	struct websocket *sockets[SUBSCRIBERS];
	double took_ms[LOAD_CALLS];

	rig_start();

	const struct websocket_options options = {
		rig.vic.url, .target = test_text("/api/v1/events?token=%s", rig.vic.token)
	};
	const char *move = load_request(&rig.ada, "POST", "/drones/quad1/goto",
					"{\"north\":10,\"east\":10,\"altitude\":20}");
	int fd = api_connect(&rig.ada);

	for (int i = 0; i < SUBSCRIBERS; i++)
		sockets[i] = websocket_dial(base, &options, &handlers, NULL);
	LOOP_UNTIL(base, opened == SUBSCRIBERS, 30);
	for (int i = 0; i < LOAD_CALLS; i++) {
		int64_t start_ns = clock_now_ns();

		load_send(fd, move);
		for (heard = 0; heard < SUBSCRIBERS;)
			event_base_loop(base, EVLOOP_ONCE);
		took_ms[i] = (double)(clock_now_ns() - start_ns) / 1e6;
		load_await_reply(fd);
	}

	struct load_times took = load_times_of(took_ms, LOAD_CALLS);

	row("event at the last of 100 subscribers", " ms", 1.6, took.p50_ms, 3);
	row("  p99", " ms", 2.3, took.p99_ms, 0);
	for (int i = 0; i < SUBSCRIBERS; i++)
		websocket_free(sockets[i]);
	event_base_free(base);
	rig_stop();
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
	row("  p99 (DroneOS: beside one slow plugin)", " ms", 3700, troubled.p99_ms, 0);
	row("  p99, beside our own when idle", " ms", idle.p99_ms, troubled.p99_ms, 0.5);
	row("  p50, beside our own when idle", " ms", idle.p50_ms, troubled.p50_ms, 0);
	rig_stop();
}
END_TEST

TEST_MAIN(300, ONCE(one_vehicle), ONCE(hundred_vehicles), ONCE(jobs), ONCE(long_log),
	  ONCE(subscribers), ONCE(safety))
