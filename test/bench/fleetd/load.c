#include "test/bench/fleetd/load.h"

#include "libcommon/bus/client.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"
#include "test/support/quantile.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { RUN_MS = 3000, TICK_MS = 10, TICKS_PER_REPORT = 10, MAX_CONNECTIONS = 16 };

static struct {
	struct event_base *base;
	struct event *ticker;
	struct bus *links[1000];
	int vehicles;
	long ticks, replies;
	atomic_long reports;
	const char *request;
	load_shaper *shape;
} run;

static void report(int index, bool with_status)
{
	int64_t now_ms = clock_now_ms();
	static struct telemetry telemetry;
	struct vehicle_status status = { .at_ms = now_ms, .kind = KIND_MULTIROTOR };
	char topic[BUS_TOPIC_SIZE];

	telemetry.position.at_ms = telemetry.height.at_ms = telemetry.motion.at_ms = now_ms;
	telemetry.attitude.at_ms = telemetry.gps.at_ms = telemetry.battery.at_ms = now_ms;
	telemetry.home.at_ms = now_ms;
	telemetry.home.point = (struct geo_point){ 47.1234567, 8.1234567 };
	telemetry.position.point =
		geo_point_towards(telemetry.home.point, index, (double)run.ticks);
	run.reports++;
	if (run.shape)
		run.shape(index, now_ms, &telemetry, &status);
	TEXT_SET(topic, "vehicle.v%d.telemetry", index);
	bus_retain_json(run.links[index], topic, telemetry_to_json(&telemetry, now_ms), now_ms);
	TEXT_SET(topic, "vehicle.v%d.status", index);
	if (with_status)
		bus_retain_json(run.links[index], topic, vehicle_status_to_json(&status, now_ms),
				now_ms);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	static int64_t status_s[TICKS_PER_REPORT];
	int turn = (int)(run.ticks % TICKS_PER_REPORT);
	/* By the clock, so that a fleet that falls behind stays online. Each turn has its own
	 * phase. */
	int64_t second = (clock_now_ms() + turn * 1000 / TICKS_PER_REPORT) / 1000;

	for (int i = turn; i < run.vehicles; i += TICKS_PER_REPORT)
		report(i, second != status_s[turn] || run.ticks < TICKS_PER_REPORT);
	status_s[turn] = second;
	run.ticks++;
}

struct event_base *load_open_fleet(const char *dir, int vehicles)
{
	daemon_raise_descriptor_limit();
	run.base = must(event_base_new());
	run.ticker = must(event_new(run.base, -1, EV_PERSIST, on_tick, NULL));
	run.vehicles = vehicles;
	for (int i = 0; i < vehicles; i++)
		run.links[i] =
			bus_open(run.base, &(struct bus_options){ .dir = dir,
								  .name = test_text("link.v%d", i),
								  .class_name = "link",
								  .quiet = true });
	run.ticks = 0;
	if (vehicles)
		event_add(run.ticker, &(struct timeval){ .tv_usec = TICK_MS * 1000 });
	return run.base;
}

long load_count_reports(void)
{
	return run.reports;
}

struct event_base *load_start_fleet(const struct stack *stack, int vehicles)
{
	load_open_fleet(stack->dir, vehicles);
	LOOP_UNTIL(run.base,
		   json_get_integer(API_GET(&stack->admin, "/health"), "drones") == vehicles, 30);
	return run.base;
}

void load_shape_fleet(load_shaper *shape)
{
	run.shape = shape;
}

void load_stop_fleet(void)
{
	event_free(run.ticker);
	for (int i = 0; i < run.vehicles; i++)
		bus_close(run.links[i]);
	event_base_free(run.base);
}

const char *load_request(const struct api *api, const char *method, const char *path,
			 const char *body)
{
	return test_text("%s /api/v1%s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\n"
			 "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
			 method, path, api->token, strlen(body), body);
}

/* A passing assertion is a write to Check's log, so what is timed has only failing ones. */
void load_send(int fd, const char *request)
{
	if (write(fd, request, strlen(request)) < 0)
		ck_abort_msg("cannot send");
}

/* `missing` is what is still to come of the reply under way. True at the end of one. */
static bool read_some(int fd, ssize_t *missing)
{
	char bytes[1 << 20];
	ssize_t got = read(fd, bytes, sizeof(bytes) - 1);

	bytes[got > 0 ? got : 0] = '\0';
	if (!*missing || got <= 0) {
		const char *length = strcasestr(bytes, "Content-Length: ");
		const char *end = strstr(bytes, "\r\n\r\n");

		if (!length || !end || strncmp(bytes, "HTTP/1.1 200", 12) != 0) {
			ck_abort_msg("a bad reply: %.400s", bytes);
			return true;
		}
		*missing = end + 4 - bytes + strtol(strchr(length, ' '), NULL, 10);
	}
	*missing -= got;
	return !*missing;
}

void load_await_reply(int fd)
{
	for (ssize_t missing = 0; !read_some(fd, &missing);)
		;
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *missing)
{
	if (read_some(fd, missing)) {
		run.replies++;
		load_send(fd, run.request);
	}
}

struct load_result load_get(const struct api *api, const struct process *server, const char *path,
			    int connections)
{
	struct event *readable[MAX_CONNECTIONS];
	ssize_t missing[MAX_CONNECTIONS] = { 0 };
	double cpu_s = process_cpu_s(server);
	long ticks = run.ticks;
	int64_t start_ns = clock_now_ns();

	run.replies = 0;
	run.request = load_request(api, "GET", path, "");
	for (int i = 0; i < connections; i++) {
		int fd = api_connect(api);

		readable[i] = must(
			event_new(run.base, fd, EV_READ | EV_PERSIST, on_readable, &missing[i]));
		event_add(readable[i], NULL);
		load_send(fd, run.request);
	}
	event_base_loopexit(run.base, &(struct timeval){ .tv_sec = RUN_MS / 1000 });
	event_base_dispatch(run.base);

	double seconds = (double)(clock_now_ns() - start_ns) / 1e9;

	cpu_s = process_cpu_s(server) - cpu_s;
	for (int i = 0; i < connections; i++) {
		int fd = event_get_fd(readable[i]);

		event_free(readable[i]);
		close(fd);
	}
	return (struct load_result){
		.per_s = (double)run.replies / seconds,
		.cpu_us = run.replies ? cpu_s * 1e6 / (double)run.replies : 0,
		.core_share = cpu_s / seconds,
		.fleet_hz = (double)(run.ticks - ticks) / seconds / TICKS_PER_REPORT,
	};
}

struct job_caller {
	const char *start, *end;
	struct event *readable;
	ssize_t missing;
	bool started;
	int64_t until_ms;
	int *callers_left;
};

static void on_job_reply(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct job_caller *caller = context;

	if (!read_some(fd, &caller->missing))
		return;
	caller->started = !caller->started;
	run.replies += !caller->started;
	if (caller->started)
		load_send(fd, caller->end);
	else if (clock_now_ms() < caller->until_ms)
		load_send(fd, caller->start);
	else if (!--*caller->callers_left)
		event_base_loopbreak(run.base);
}

long load_jobs(const struct api *api, int vehicles, int64_t for_ms)
{
	struct job_caller callers[MAX_CONNECTIONS];
	int callers_left = vehicles;

	run.replies = 0;
	for (int i = 0; i < vehicles; i++) {
		const char *path = test_text("/drones/v%d/job", i);
		int fd = api_connect(api);

		callers[i] = (struct job_caller){
			load_request(api, "POST", path, "{\"plugin\":\"survey\"}"),
			load_request(api, "DELETE", path, "{}"),
			must(event_new(run.base, fd, EV_READ | EV_PERSIST, on_job_reply,
				       &callers[i])),
			.until_ms = clock_now_ms() + for_ms,
			.callers_left = &callers_left,
		};
		event_add(callers[i].readable, NULL);
		load_send(fd, callers[i].start);
	}
	event_base_dispatch(run.base);
	for (int i = 0; i < vehicles; i++) {
		int fd = event_get_fd(callers[i].readable);

		event_free(callers[i].readable);
		close(fd);
	}
	return run.replies;
}

struct load_times load_times_of(double *ms, size_t count)
{
	return (struct load_times){ quantile(ms, count, 0.5), quantile(ms, count, 0.99) };
}

struct load_times load_time_get(const struct api *api, const char *path)
{
	const char *request = load_request(api, "GET", path, "");
	double took_ms[LOAD_CALLS];
	int fd = api_connect(api);
	int64_t until_ms = clock_now_ms() + 2 * RUN_MS;
	size_t count = 0;

	while (count < LOAD_CALLS && clock_now_ms() < until_ms) {
		int64_t start_ns = clock_now_ns();

		load_send(fd, request);
		load_await_reply(fd);
		took_ms[count++] = (double)(clock_now_ns() - start_ns) / 1e6;
	}
	close(fd);
	return load_times_of(took_ms, count);
}
