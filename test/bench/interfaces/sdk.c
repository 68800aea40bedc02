/* The SDK's calls, timed inside a job of a plugin that runs on a thread of the benchmark. */
#include "plugins/sdk/muster_plugin.h"
#include "test/bench/interfaces/rows.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static struct {
	pthread_t thread;
	sem_t heard, measured;
	const char *token_file, *failure;
} plugin;

static int64_t begin(void)
{
	table_begin_row();
	return clock_now_ns();
}

static void end(const char *label, const char *code, int64_t began_ns, bool ok)
{
	table_add(label, code, (double)(clock_now_ns() - began_ns) / 1e6);
	if (!ok && !plugin.failure)
		plugin.failure = label;
}

/* The rest is the call, and its last expression the check. */
#define TIMED(label, ...)                                                \
	do {                                                             \
		int64_t began_ns = begin();                              \
		bool ok = (__VA_ARGS__);                                 \
		end("SDK " label, label " " #__VA_ARGS__, began_ns, ok); \
	} while (0)

static bool has(json_t *taken, const char *key)
{
	bool found = json_object_get(taken, key);

	json_decref(taken);
	return found;
}

static void time_reads(struct muster_job *job)
{
	size_t last = (size_t)world_size("route_points") - 1;

	TIMED("the job's arguments, names and clock",
	      *muster_job_id(job) && *muster_job_drone(job) && *muster_job_operator(job) &&
		      muster_of(job) && muster_bool(job, "measure") && muster_args(job) &&
		      muster_number(job, "sleep") == 0 && !*muster_text(job, "absent") &&
		      muster_point_count(job, "route") == last + 1 &&
		      muster_point(job, "route", last).east < 0 && muster_active(job) &&
		      !muster_paused(job) && muster_seconds(job) >= 0 && muster_report(job));
	TIMED("muster_state", muster_state(job).online);
	TIMED("muster_get /drones", json_array_size(muster_get(job, "/drones")) > 10 &&
					    muster_last_status(job) == 200 &&
					    !*muster_last_error(job));
	muster_get(job, "/health"); /* so that no later row pays for freeing that answer */
	TIMED("muster_wait and muster_sleep, 1 ms each",
	      muster_wait(job, 0.001) && muster_sleep(job, 0.001));
}

static void time_steps(struct muster_job *job)
{
	const struct muster_target target = { .north = 30 };

	TIMED("muster_command", muster_command(job, "arm", NULL));
	TIMED("muster_next_event", muster_next_event(job, 5));
	TIMED("muster_climb", muster_meanwhile(job, NULL), muster_climb(job, 20));
	TIMED("muster_goto", muster_goto(job, target));
	TIMED("muster_head_for", muster_head_for(job, target));
	TIMED("muster_orbit", muster_orbit(job, (struct muster_ring){ .north = 30, .radius = 2 }));
	TIMED("muster_photo", muster_photo(job));
	TIMED("muster_home", muster_home(job));
	TIMED("muster_say and muster_link", muster_say(job, "back"), muster_link(job, "site", "a"),
	      json_object_get(json_object_get(muster_get(job, "/drones/v4/job"), "links"), "site"));
}

static void grow_report(struct muster_job *job)
{
	for (int i = 0; i < world_size("report_entries"); i++) {
		json_array_append_new(json_object_get(muster_report(job), "events"),
				      json_pack("{so ss}", "time", json_time(clock_wall_ms()),
						"what", "found a person at 47.000720, 8.000400"));
		json_array_append_new(json_object_get(muster_report(job), "photos"),
				      json_pack("{si so sf sf sf sf}", "n", i + 1, "time",
						json_time(clock_wall_ms()), "north", 12.34, "east",
						56.78, "altitude", 30.1, "heading", 90.5));
	}
}

static bool is_reported(struct muster_job *job, const char *key)
{
	return has(muster_api(muster_of(job), "GET", NULL, NULL, "/plugins/bench/reports/%s",
			      muster_job_id(job)),
		   key);
}

static void time_records(struct muster_job *job)
{
	struct muster *muster = muster_of(job);
	json_t *value = json_pack("{sO}", "route",
				  json_array_get(json_object_get(muster_args(job), "route"), 0));
	char key[16];

	for (int i = 0; i < world_size("stored_keys"); i++) {
		TEXT_SET(key, "key%d", i);
		if (!has(muster_load(muster, "shelf", key), "route"))
			muster_store(muster, "shelf", key, value);
	}
	TIMED("muster_note", muster_note(job, "noted"), true);
	TIMED("muster_summary", muster_summary(job, "summed up"), true);
	json_object_set(muster_report(job), "saved", value);
	TIMED("muster_save", muster_save(job), true);
	TIMED("muster_api, for that report", is_reported(job, "saved"));
	TIMED("muster_store", muster_store(muster, "shelf", "key0", value));
	TIMED("muster_load", has(muster_load(muster, "shelf", key), "route"));
	TIMED("muster_load_all", has(muster_load_all(muster, "shelf"), key));
	TIMED("muster_count", muster_count(muster, "shelf") == (size_t)world_size("stored_keys"));
	TIMED("muster_record",
	      muster_record(muster, (struct muster_entry){ .kind = "noted" }, "noted"), true);
	TIMED("muster_point_at, muster_place and muster_check_place", muster_point_at(job, 47, 8),
	      muster_place(job), muster_check_place(job));
	TIMED("muster_job_may_use", muster_job_may_use(job, ""));

	json_t *admin = json_pack("{ss}", "operator", "admin");
	struct muster_call call = { muster, .operator_name = "admin" };

	TIMED("muster_owner", has(muster_owner(&call), "account"));
	TIMED("muster_owner_may", muster_owner_may(muster, admin, NULL, &call.refusal));
	json_decref(admin);
	TIMED("muster_start_job", has(muster_start_job(muster, "v5", NULL, NULL), "id"));
	TIMED("muster_post, until it is heard", muster_log("posting"),
	      muster_post(muster, json_pack("{ss}", "command", "posted")),
	      !sem_wait(&plugin.heard));
	TIMED("a route that uses muster_checked and muster_refuse",
	      has(muster_api(muster, "GET", NULL, NULL, "/plugins/bench/echo?sleep=1"), "sleep"));
	json_decref(value);
}

static const struct muster_arg args[] = {
	{ .name = "measure", .type = MUSTER_BOOL },
	{ "sleep", MUSTER_NUMBER, .fallback = "0" },
	{ .name = "route", .type = MUSTER_POINTS },
	{ 0 },
};

static void run(struct muster_job *job)
{
	muster_sleep(job, muster_number(job, "sleep"));
	if (!muster_bool(job, "measure"))
		return;
	grow_report(job);
	time_reads(job);
	time_steps(job);
	time_records(job);
	TIMED("muster_fail", muster_fail(job, "measured"), !muster_active(job));
	sem_post(&plugin.measured);
}

static void on_event(struct muster *muster UNUSED, json_t *event)
{
	if (strcmp(json_get_text(event, "command"), "posted") == 0)
		sem_post(&plugin.heard);
}

static json_t *echo(struct muster_call *call)
{
	return muster_checked(call, args, call->query) ?: muster_refuse(call, 422, "no echo");
}

static void *run_plugin(void *context UNUSED)
{
	static const struct muster_route routes[] = { { "GET", "/echo", .answer = echo }, { 0 } };
	static const char *const events[] = { "arm", NULL };
	static const struct muster_plugin bench = { .id = "bench",
						    .args = args,
						    .run = run,
						    .job_events = events,
						    .routes = routes,
						    .on_event = on_event };
	const char *argv[] = { "muster-bench",	  "--dir",	 world.dir, "--token-file",
			       plugin.token_file, "--log-level", "error",   NULL };

	muster_plugin_main(&bench, ARRAY_LEN(argv) - 1, (char **)argv);
	return NULL;
}

void sdk_start(void)
{
	sem_init(&plugin.heard, 0, 0);
	sem_init(&plugin.measured, 0, 0);
	calls_make(&(struct row){ "POST /plugins", "", "{'id':'bench'}",
				  .keep = "bench_token=token" });
	plugin.token_file = test_file(world.dir, "bench.token", world_text("<bench_token>"));
	pthread_create(&plugin.thread, NULL, run_plugin, NULL);
	calls_make(&(struct row){ "GET /plugins/bench/args", "measure", .until = true });
}

void sdk_stop(void)
{
	pthread_kill(plugin.thread, SIGINT);
	pthread_join(plugin.thread, NULL);
}

void sdk_measure(void)
{
	calls_make(&(struct row){ "POST /drones/v4/job", "",
				  "{'plugin':'bench','args':{'measure':true,'route':<route>}}",
				  .keep = "measuring=id" });
	sem_wait(&plugin.measured);
	ck_assert_msg(!plugin.failure, "%s failed", plugin.failure);
}
