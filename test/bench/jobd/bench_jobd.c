/* Jobs started and ended over the bus, each change synced, beside 1,000 vehicles that each report
 * once a second. */
#include "libcommon/jobs/protocol.h"
#include "test/system/jobd/site.h"

#include <event2/event.h>
#include <stdio.h>
#include <sys/resource.h>

enum { VEHICLES = 1000, SLICES = 10, RUN_MS = 2000, MAX_CALLERS = 64 };

static struct site site;
static struct bus *links[VEHICLES];
static int64_t stop_ms, jobs, callers_left;

static void report_slice(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	static int slice;
	int64_t now_ms = clock_now_ms();
	const struct vehicle_status status = { .boot = "one", .at_ms = now_ms, .armed = TRUTH_NO };
	json_t *json = vehicle_status_to_json(&status, now_ms);
	char topic[BUS_TOPIC_SIZE];

	for (int i = slice++ % SLICES; i < VEHICLES; i += SLICES) {
		TEXT_SET(topic, "vehicle.v%d.status", i);
		bus_retain_json(links[i], topic, json_incref(json), now_ms);
	}
	json_decref(json);
}

static void on_reply(void *context, const struct bus_reply *reply);

static void ask(const char *verb, char *vehicle, json_t *members)
{
	json_object_update_new(members, json_pack("{ss ss ss}", "operator", "robot", "role",
						  "plugin", "plugin", "survey"));
	bus_request_json(site.bus,
			 &(struct bus_request){ .to = "jobd",
						.verb = verb,
						.timeout_ms = 30000,
						.on_reply = on_reply,
						.context = vehicle },
			 members);
}

static void start_job(char *vehicle)
{
	ask("start", vehicle,
	    json_pack("{ss s{ss ss}}", "vehicle", vehicle, "kind", "id", "survey", "operator",
		      "robot"));
}

static void on_reply(void *context, const struct bus_reply *reply)
{
	const json_t *job = json_object_get(reply->json, "job");

	if (!job)
		ck_abort_msg("refused: %s", json_get_text(reply->json, "message"));
	if (!*json_get_text(job, "result")) {
		ask("end", context, json_pack("{ss}", "id", json_get_text(job, "id")));
		return;
	}
	jobs++;
	if (clock_now_ms() < stop_ms)
		start_job(context);
	else
		callers_left--;
}

static void measure(int callers)
{
	char names[MAX_CALLERS][NAME_SIZE];
	int64_t began_ms = clock_now_ms();
	double cpu_s = process_cpu_s(site.jobd);

	jobs = 0;
	callers_left = callers;
	stop_ms = began_ms + RUN_MS;
	for (int i = 0; i < callers; i++) {
		TEXT_SET(names[i], "v%d", i);
		start_job(names[i]);
	}
	while (callers_left || clock_now_ms() < stop_ms)
		event_base_loop(site.base, EVLOOP_ONCE);

	double seconds = (double)(clock_now_ms() - began_ms) / 1000;

	cpu_s = process_cpu_s(site.jobd) - cpu_s;
	printf("%7d %8.0f %12.0f %11.0f\n", callers, (double)jobs / seconds, 100 * cpu_s / seconds,
	       jobs ? 1e6 * cpu_s / (double)jobs : 0);
	json_array_clear(site.live);
}

START_TEST(start_and_end)
{
	struct rlimit files;

	ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &files), 0);
	files.rlim_cur = files.rlim_max;
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &files), 0);
	site_open(&site);
	for (int i = 0; i < VEHICLES; i++)
		links[i] =
			bus_open(site.base, &(struct bus_options){ .dir = site.dir,
								   .name = test_text("link.v%d", i),
								   .class_name = "link",
								   .quiet = true });

	struct event *reports = event_new(site.base, -1, EV_PERSIST, report_slice, NULL);

	event_add(reports, &(struct timeval){ 0, 1000000 / SLICES });
	LOOP_UNTIL(site.base, json_object_size(site.controls) == VEHICLES, 30);
	printf("callers   jobs/s  jobd CPU, %%  us CPU/job\n");
	measure(0);
	measure(1);
	measure(16);
	measure(MAX_CALLERS);
	event_free(reports);
	for (int i = 0; i < VEHICLES; i++)
		bus_close(links[i]);
	site_close(&site);
}
END_TEST

TEST_MAIN(120, ONCE(start_and_end))
