/* A large fleet under full load, on one machine and through NATS. Synthetic links report at 10 Hz
 * on the real bus, each with its own connections. A fifth of them have a job, whose text changes
 * every 5 s. Of the 50 readers, 40 get the view of every vehicle twice a second, and 10 get every
 * event. The load runs in this process, on the same cores as the stack. */
#include "libcommon/http/websocket.h"
#include "test/bench/fleetd/load.h"
#include "test/system/fleetd/stock_plugin.h"
#include "test/system/sites/sites_rig.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	FRAME_READERS = 40,
	READERS = 50,
	VEHICLES_PER_JOB = 5,
	UPDATE_EVERY_MS = 5000,
	IDLE_HOLDS = 400,
	BUSY_HOLDS = 1000,
	REAL_AIRCRAFT = 50,
	MAX_PARTS = 8,
};

struct reader_tally {
	struct websocket *socket;
	atomic_llong last, messages, gaps;
};

struct cost {
	double cores, mib;
};

static struct {
	struct stack site; /* where the vehicles are */
	const struct api *admin;
	struct api plugin;
	struct scripted_link *probe;
	struct {
		const char *name;
		const struct process *process;
	} parts[MAX_PARTS];
	size_t part_count;

	struct reader_tally readers[READERS];
	atomic_bool ending;
	int jobs;
	atomic_int updates;
} bench;

static void add_part(const char *name, const struct process *process)
{
	bench.parts[bench.part_count].name = name;
	bench.parts[bench.part_count++].process = process;
}

static void start_locally(void)
{
	bench.site = stack_start(NULL);
	bench.admin = &bench.site.admin;
	add_part("brokerd", bench.site.brokerd);
	add_part("jobd", bench.site.jobd);
	add_part("fleetd", bench.site.fleetd);
}

/* With TLS, as in the example, and every value of telemetry carried. */
static void start_through_nats(void)
{
	struct stack *centre = &sites_rig.centre.stack;

	sites_rig_prepare();
	sites_rig_start_nats();
	bench.site.dir = test_folder();
	centre->dir = test_folder();
	add_part("brokerd", process_start(bench.site.dir, ARGS("brokerd")));
	add_part("jobd", process_start(bench.site.dir, ARGS("jobd")));
	sites_rig.rate_hz = "10";
	add_part("sitelinkd",
		 sites_rig_start_sitelinkd(bench.site.dir, "north", "north", sites_rig.nats_port));
	add_part("nats-server", sites_rig.nats);
	add_part("centre's sitelinkd",
		 sites_rig_start_sitelinkd(centre->dir, NULL, "centre", sites_rig.nats_port));
	add_part("centre's brokerd", process_start(centre->dir, ARGS("brokerd")));
	stack_start_fleetd(centre, NULL);
	add_part("centre's fleetd", centre->fleetd);
	bench.admin = &centre->admin;
}

/* From the request's first byte until the link has the command. The pauses are random, so that
 * holds meet every phase of the load. */
static struct load_times time_holds(size_t count)
{
	const char *hold = load_request(bench.admin, "POST", "/drones/probe/hold", "");
	double *took_ms = xcalloc(count, sizeof(*took_ms));
	int fd = api_connect(bench.admin);

	for (size_t i = 0; i < count; i++) {
		usleep(arc4random_uniform(5000));

		int64_t start_ns = clock_now_ns();

		load_send(fd, hold);
		load_await_reply(fd);
		took_ms[i] =
			(double)(scripted_link_heard_ns(bench.probe, COMMAND_HOLD) - start_ns) /
			1e6;
	}
	close(fd);

	struct load_times times = load_times_of(took_ms, count);

	free(took_ms);
	return times;
}

/* A frame's number, or an event's, is the first number in it. */
static void on_message(void *context, const void *bytes, size_t length, bool binary UNUSED)
{
	struct reader_tally *reader = context;
	char start[40];

	TEXT_SET(start, "%.*s", (int)(length < 39 ? length : 39), (const char *)bytes);

	long long number = strtoll(start + strcspn(start, "0123456789"), NULL, 10);

	reader->gaps += reader->last && number != reader->last + 1;
	reader->last = number;
	reader->messages++;
}

static void on_end(void *context, const struct websocket_end *end UNUSED)
{
	struct reader_tally *reader = context;

	reader->socket = NULL;
	reader->gaps++;
}

static void *run_loop(void *base)
{
	while (!bench.ending)
		test_run_loop_once(base);
	return NULL;
}

static struct event_base *open_readers(void)
{
	static const struct websocket_handlers handlers = { .on_message = on_message,
							    .on_end = on_end };
	struct event_base *base = must(event_base_new());

	for (int i = 0; i < READERS; i++) {
		const struct websocket_options options = {
			bench.admin->url,
			.target = test_text("/api/v1/%stoken=%s",
					    i < FRAME_READERS ? "telemetry?hz=2&" : "events?",
					    bench.admin->token)
		};

		bench.readers[i] = (struct reader_tally){ 0 };
		bench.readers[i].socket =
			websocket_dial(base, &options, &handlers, &bench.readers[i]);
	}
	return base;
}

static void *update_jobs(void *socket)
{
	char request[512], body[48];

	for (int64_t due_ns = clock_now_ns(); !bench.ending; bench.updates++) {
		TEXT_SET(body, "{\"text\":\"step %d\"}", bench.updates);
		TEXT_SET(request,
			 "PATCH /api/v1/drones/v%d/job HTTP/1.1\r\nHost: bench\r\n"
			 "Authorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n%s",
			 bench.updates % bench.jobs, bench.plugin.token, strlen(body), body);
		load_send(*(int *)socket, request);
		load_await_reply(*(int *)socket);
		due_ns += INT64_C(1000000) * UPDATE_EVERY_MS / bench.jobs;
		if (due_ns - clock_now_ns() > 1000000)
			usleep((useconds_t)((due_ns - clock_now_ns()) / 1000));
	}
	return NULL;
}

static void make_real(int index UNUSED, int64_t now_ms UNUSED, struct telemetry *telemetry UNUSED,
		      struct vehicle_status *status)
{
	TEXT_SET(status->boot, "bench");
}

static int count_online(void)
{
	const json_t *views = API_GET(bench.admin, "/drones");
	int online = 0;

	for (size_t i = 0; i < json_array_size(views); i++)
		online += json_get_bool(json_array_get(views, i), "online") &&
			  json_get_bool(json_array_get(views, i), "arbiter_online");
	return online;
}

static struct cost measure(int vehicles, struct load_times idle)
{
	double cpu_s[MAX_PARTS] = { 0 };
	struct cost sum = { 0 };
	int64_t start_ms = clock_now_ms();
	long reports = load_count_reports();
	int updates = bench.updates;

	for (size_t i = 0; i < bench.part_count; i++)
		cpu_s[i] = process_cpu_s(bench.parts[i].process);
	/* Holds cost the same in any fleet, so they are timed apart from the costs. */
	sleep(3);

	double seconds = (double)(clock_now_ms() - start_ms) / 1000;

	printf("  %d vehicles at %.1f Hz, %d jobs with %.0f updates/s, %d readers\n", vehicles,
	       (double)(load_count_reports() - reports) / seconds / vehicles, bench.jobs,
	       (bench.updates - updates) / seconds, READERS);
	for (size_t i = 0; i < bench.part_count; i++) {
		const struct process *process = bench.parts[i].process;
		struct cost cost = { (process_cpu_s(process) - cpu_s[i]) / seconds,
				     process_memory_mib(process, "Rss") };

		printf("    %-20s %5.1f%% of a core %6.1f MiB\n", bench.parts[i].name,
		       100 * cost.cores, cost.mib);
		sum = (struct cost){ sum.cores + cost.cores, sum.mib + cost.mib };
	}

	struct load_times busy = time_holds(vehicles < 1000 ? IDLE_HOLDS : BUSY_HOLDS);

	printf("    hold: p50 %.2f ms, p99 %.2f ms, %.1fx idle (target 3x)%s\n", busy.p50_ms,
	       busy.p99_ms, busy.p99_ms / idle.p99_ms,
	       busy.p99_ms > 3 * idle.p99_ms ? "  MISSED" : "");
	return sum;
}

/* A frame that a reader skips is a miss. A lost entry, job or vehicle is a failure. */
static void check_nothing_lost(int vehicles)
{
	long long frames = 0, skips = 0;
	int64_t head = (int64_t)api_metric(bench.admin, "log_entries_total");

	for (int i = 0; i < FRAME_READERS; i++) {
		frames += bench.readers[i].messages;
		skips += bench.readers[i].gaps;
	}
	for (int i = FRAME_READERS; i < READERS; i++) {
		WAIT_UNTIL(bench.readers[i].last >= head, 20);
		ck_assert_int_eq(bench.readers[i].gaps, 0);
	}
	ck_assert_uint_eq(json_object_size(API_GET(bench.admin, "/jobs/active")), bench.jobs);
	ck_assert_int_eq(count_online(), vehicles + 1);
	printf("    every job ran on, and each reader of events had all %lld; %lld frames, %lld "
	       "skips%s\n",
	       (long long)bench.readers[READERS - 1].messages, frames, skips,
	       skips ? "  MISSED" : "");
}

static void start_jobs(void)
{
	static int started;
	int fd = api_connect(bench.admin);

	for (; started < bench.jobs; started++) {
		load_send(fd,
			  load_request(bench.admin, "POST", test_text("/drones/v%d/job", started),
				       "{\"plugin\":\"survey\"}"));
		load_await_reply(fd);
	}
	close(fd);
}

/* The jobs are left running: the next, larger fleet has these vehicles too. */
static struct cost run_fleet(int vehicles, struct load_times idle)
{
	pthread_t fleet, reading, updating;
	struct event_base *fleet_base = load_open_fleet(bench.site.dir, vehicles);

	bench.ending = false;
	bench.jobs = vehicles / VEHICLES_PER_JOB;
	pthread_create(&fleet, NULL, run_loop, fleet_base);
	WAIT_UNTIL_DOING(count_online() == vehicles + 1, 60, usleep(300000));
	start_jobs();

	struct event_base *readers_base = open_readers();
	int fd = api_connect(&bench.plugin);

	pthread_create(&reading, NULL, run_loop, readers_base);
	pthread_create(&updating, NULL, update_jobs, &fd);
	usleep(500000);

	struct cost cost = measure(vehicles, idle);

	check_nothing_lost(vehicles);
	bench.ending = true;
	pthread_join(updating, NULL);
	pthread_join(reading, NULL);
	pthread_join(fleet, NULL);
	close(fd);
	for (int i = 0; i < READERS; i++)
		websocket_free(bench.readers[i].socket);
	event_base_free(readers_base);
	load_stop_fleet();
	return cost;
}

static const struct {
	const char *title;
	void (*start)(void);
} layouts[] = { { "one machine", start_locally }, { "through NATS", start_through_nats } };

START_TEST(a_thousand_vehicles)
{
	setlinebuf(stdout);
	layouts[_i].start();
	stock_start();
	bench.plugin = (struct api){ bench.admin->url,
				     json_get_text(API_EXPECT(bench.admin, 200, "POST", "/plugins",
							      stock_manifest("survey", "")),
						   "token") };
	bench.probe = scripted_link_start(bench.site.dir, "probe");
	WAIT_UNTIL(count_online() == 1, 30);
	load_shape_fleet(make_real);

	struct load_times idle = time_holds(IDLE_HOLDS);

	printf("%s\n  idle hold: p50 %.2f ms, p99 %.2f ms\n", layouts[_i].title, idle.p50_ms,
	       idle.p99_ms);

	struct cost small = run_fleet(100, idle), large = run_fleet(1000, idle);

	printf("  for 10x the fleet: %.1fx the CPU, %.1fx the memory%s\n",
	       large.cores / small.cores, large.mib / small.mib,
	       large.cores > 10 * small.cores || large.mib > 10 * small.mib ? "  MISSED" : "");
	printf("  each further vehicle: %.0f us of CPU a second, %.0f KiB\n",
	       (large.cores - small.cores) / 900 * 1e6, (large.mib - small.mib) / 900 * 1024);
	scripted_link_stop(bench.probe);
	process_stop_all();
	stock_stop();
}
END_TEST

START_TEST(fifty_real_links)
{
	const struct process *links[REAL_AIRCRAFT];
	struct cost sum = { 0 };

	start_locally();
	for (int i = 0; i < REAL_AIRCRAFT; i++) {
		const struct process *sim =
			process_start(bench.site.dir, ARGS("mspsim", "--udp", "127.0.0.1:0"));

		links[i] = process_start(bench.site.dir,
					 ARGS("mspd", "--name", test_text("a%d", i), "--udp",
					      sim->address, "--bind", "127.0.0.1:0"));
	}
	WAIT_UNTIL_DOING(count_online() == REAL_AIRCRAFT, 60, usleep(300000));

	int64_t start_ms = clock_now_ms();

	for (int i = 0; i < REAL_AIRCRAFT; i++)
		sum.cores -= process_cpu_s(links[i]);
	for (int i = 0; i < 4; i++) {
		sleep(1);
		ck_assert_int_eq(count_online(), REAL_AIRCRAFT);
	}
	for (int i = 0; i < REAL_AIRCRAFT; i++)
		sum = (struct cost){ sum.cores + process_cpu_s(links[i]),
				     sum.mib + process_memory_mib(links[i], "Rss") };
	printf("%d mspd beside their simulators, all online: %.2f%% of a core and %.1f MiB each\n",
	       REAL_AIRCRAFT, 1e5 * sum.cores / (double)(clock_now_ms() - start_ms) / REAL_AIRCRAFT,
	       sum.mib / REAL_AIRCRAFT);
	fflush(stdout);
	process_stop_all();
}
END_TEST

TEST_MAIN(300, EACH(a_thousand_vehicles, layouts), ONCE(fifty_real_links))
