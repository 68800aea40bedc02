/* What it costs fleetd to mirror a fleet at 10 Hz, and to serve its views. */
#include "libcommon/bus/client.h"
#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"
#include "test/support/stack.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { RUN_MS = 3000, TICK_MS = 10, TICKS_PER_REPORT = 10, MAX_CONNECTIONS = 16 };

static const struct {
	const char *name, *path;
	int vehicles, connections;
} cases[] = {
	{ "GET one vehicle", "/drones/v0", 1, MAX_CONNECTIONS },
	{ "GET 100 vehicles", "/drones", 100, 1 },
	{ "1,000 vehicles, unread", "", 1000, 0 },
	{ "GET 1,000 vehicles", "/drones", 1000, 1 },
};

static struct {
	struct bus *links[1000];
	int vehicles;
	long ticks, replies;
	const char *request;
} run;

struct connection {
	struct event *readable;
	ssize_t missing; /* of the reply under way */
};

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
	TEXT_SET(topic, "vehicle.v%d.telemetry", index);
	bus_retain_json(run.links[index], topic, telemetry_to_json(&telemetry, now_ms), now_ms);
	TEXT_SET(topic, "vehicle.v%d.status", index);
	if (with_status)
		bus_retain_json(run.links[index], topic, vehicle_status_to_json(&status, now_ms),
				now_ms);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	for (int i = (int)(run.ticks % TICKS_PER_REPORT); i < run.vehicles; i += TICKS_PER_REPORT)
		report(i, run.ticks * TICK_MS % 1000 < TICK_MS * TICKS_PER_REPORT);
	run.ticks++;
}

static void ask(int fd)
{
	if (write(fd, run.request, strlen(run.request)) < 0)
		ck_abort_msg("cannot send");
}

/* A passing assertion is a write to Check's log, so this loop only has failing ones. */
static void on_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
	static char bytes[1 << 20];
	struct connection *connection = context;
	ssize_t got = read(fd, bytes, sizeof(bytes) - 1);

	bytes[got > 0 ? got : 0] = '\0';
	if (!connection->missing || got <= 0) {
		const char *length = strstr(bytes, "Content-Length: ");
		const char *end = strstr(bytes, "\r\n\r\n");

		if (!length || !end || strncmp(bytes, "HTTP/1.1 200", 12) != 0) {
			ck_abort_msg("a bad reply: %.100s", bytes);
			return;
		}
		connection->missing = end + 4 - bytes + strtol(strchr(length, ' '), NULL, 10);
	}
	connection->missing -= got;
	if (!connection->missing) {
		run.replies++;
		ask(fd);
	}
}

static void dial(struct event_base *base, const struct api *api, struct connection *connection)
{
	int fd = api_connect(api);

	connection->readable =
		must(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, connection));
	event_add(connection->readable, NULL);
	ask(fd);
}

START_TEST(views)
{
	static struct connection connections[MAX_CONNECTIONS];
	struct stack stack = { .dir = test_folder() };
	struct event_base *base = must(event_base_new());
	struct event *ticker = must(event_new(base, -1, EV_PERSIST, on_tick, NULL));
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	process_start(stack.dir, ARGS("brokerd"));
	stack_start_fleetd(&stack, NULL);
	run.vehicles = cases[_i].vehicles;
	run.request = test_text(
		"GET /api/v1%s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\n\r\n",
		cases[_i].path, stack.admin.token);
	for (int i = 0; i < run.vehicles; i++)
		run.links[i] =
			bus_open(base, &(struct bus_options){ .dir = stack.dir,
							      .name = test_text("link.v%d", i),
							      .class_name = "link",
							      .quiet = true });
	event_add(ticker, &(struct timeval){ .tv_usec = TICK_MS * 1000 });
	LOOP_UNTIL(base,
		   json_get_integer(API_GET(&stack.admin, "/health"), "drones") == run.vehicles,
		   30);
	for (int i = 0; i < cases[_i].connections; i++)
		dial(base, &stack.admin, &connections[i]);

	double cpu_s = process_cpu_s(stack.fleetd);
	long ticks = run.ticks;

	event_base_loopexit(base, &(struct timeval){ .tv_sec = RUN_MS / 1000 });
	event_base_dispatch(base);
	cpu_s = process_cpu_s(stack.fleetd) - cpu_s;
	printf("%-24s at %4.1f Hz  %7.0f GETs/s  %8.1f us of CPU each  %3.0f%% of a core\n",
	       cases[_i].name, (double)(run.ticks - ticks) * 1000 / RUN_MS / TICKS_PER_REPORT,
	       (double)run.replies * 1000 / RUN_MS,
	       run.replies ? cpu_s * 1e6 / (double)run.replies : 0, cpu_s * 1e5 / RUN_MS);
	fflush(stdout);
	for (int i = 0; i < cases[_i].connections; i++)
		event_free(connections[i].readable);
	event_free(ticker);
	for (int i = 0; i < run.vehicles; i++)
		bus_close(run.links[i]);
	event_base_free(base);
	process_stop_all();
}
END_TEST

TEST_MAIN(60, EACH(views, cases))
