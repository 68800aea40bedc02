/* A plugin's process: its parts, and the jobs that it runs. */
#include "plugins/sdk/service.h"

#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"
#include "plugins/sdk/job.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_JOBS = 1024, READY_ANYWAY_MS = 1000 };

struct muster_job *service_find_job(const struct muster *muster, const char *id)
{
	for (struct muster_job *job = muster->jobs; job; job = job->next)
		if (!job->stopped && !job->finished && strcmp(job->id, id) == 0)
			return job;
	return NULL;
}

bool service_launch(struct muster *muster, struct muster_job *job)
{
	if (muster->job_count == MAX_JOBS || !job_start(job)) {
		job_free(job);
		return false;
	}
	log_info("job %s on %s %s", job->id, job->drone, job->rejoined ? "rejoined" : "started");
	job->next = muster->jobs;
	muster->jobs = job;
	muster->job_count++;
	return true;
}

static void on_job_finished(void *context)
{
	struct muster *muster = context;

	for (struct muster_job **at = &muster->jobs; *at;) {
		struct muster_job *job = *at;

		if (job->finished) {
			*at = job->next;
			muster->job_count--;
			job_free(job);
		} else {
			at = &job->next;
		}
	}
}

static void rejoin(struct muster *muster, const json_t *described)
{
	const char *id = json_get_text(described, "id");
	struct error error;

	if (!json_has_text(described, "plugin", muster->plugin->id) || service_find_job(muster, id))
		return;

	/* The report has the arguments as check() left them. */
	json_t *saved = archive_reports(muster->archive, id, NULL, 1);
	const json_t *report = json_array_get(json_array_get(saved, 0), 0);
	struct muster_job *job = NULL;

	if (!report && json_get_bool(described, "args_omitted"))
		error_set(&error, "its report, which has its arguments, was lost");
	else
		job = job_new(muster, described, json_object_get(report ?: described, "args"), NULL,
			      &error);

	json_decref(saved);
	if (job)
		job->rejoined = true;
	if (!job || !service_launch(muster, job))
		log_warning("cannot rejoin job %s: %s", id, job ? "too many jobs" : error.text);
}

static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct muster *muster = context;

	event_free(muster->ready);
	muster->ready = NULL;
	daemon_ready("listening on %s", muster->url);
}

static void on_announced(const char *public_key, json_t *active_jobs, struct muster *muster)
{
	const char *drone;
	json_t *described;

	json_object_foreach(active_jobs, drone, described)
		rejoin(muster, described);
	auth_on_key(muster->auth, public_key);
	if (public_key && muster->ready)
		timer_after(muster->ready, 0);
}

static void ask_for_key(void *context)
{
	announcer_hurry(((struct muster *)context)->announcer);
}

/* A job may miss an event that comes before its start; it also polls its own state. */
static void on_event(json_t *event, void *context)
{
	struct muster *muster = context;
	const char *drone = json_get_text(event, "drone");

	for (struct muster_job *job = muster->jobs; job; job = job->next)
		if (strcmp(job->drone, drone) == 0)
			job_on_event(job, event);
	if (muster->plugin->on_event)
		handlers_post(muster->handlers, json_deep_copy(event));
}

static void open_service(struct muster *muster, const struct fleet_access *access,
			 const struct address *address, const char *public_url)
{
	struct event_base *base = muster->daemon.base;
	/* fleetd adds the job to the arguments, and writes their numbers its own way. */
	const struct http_server_options options = { .limits.body_bytes = 2 * API_MAX_BODY_BYTES };
	char text[ADDRESS_TEXT_SIZE];
	struct error error;

	muster->server = http_server_new(base, address, &options, &error);
	if (!muster->server)
		log_fatal("%s", error.text);
	calls_serve(muster);
	muster->url =
		xasprintf("http://%s", address_format(http_server_address(muster->server), text));
	muster->api = plugin_api_new(access);
	muster->auth = auth_new(muster->plugin->id, ask_for_key, muster);
	muster->job_finished = notifier_new(base, on_job_finished, muster);
	muster->handlers = handlers_new(muster);
	muster->events = feed_open(base, muster->api, "/events?hello=1", on_event, muster);
	if (muster->plugin->feed)
		muster->feed = feed_open(base, muster->api, muster->plugin->feed, on_event, muster);
	muster->ready = must(evtimer_new(base, on_ready, muster));
	timer_after(muster->ready, READY_ANYWAY_MS);
	muster->announcer = announcer_start(muster, public_url ?: muster->url, on_announced);
	handlers_open(muster->handlers);
}

/* Jobs are left to their leases, as at a crash, so that a restart harms no onboard mode. */
static void close_service(struct muster *muster)
{
	for (struct muster_job *job = muster->jobs; job; job = job->next)
		job_stop(job);
	plugin_api_abort(muster->api);
	feed_close(muster->events);
	feed_close(muster->feed);
	for (struct muster_job *job = muster->jobs, *next; job; job = next) {
		next = job->next;
		job_free(job);
	}
	handlers_free(muster->handlers);
	announcer_free(muster->announcer);
	if (muster->ready)
		event_free(muster->ready);
	notifier_free(muster->job_finished);
	auth_free(muster->auth);
	http_server_free(muster->server);
	plugin_api_free(muster->api);
	archive_close(muster->archive);
	free(muster->bindings);
	free(muster->url);
}

/* As fleetctl does, so that the two meet at the same stack. */
static void prefer_demo(struct daemon *daemon, const struct fleet_access *access)
{
	char *demo = daemon->dir == daemon->default_dir ? fleet_access_demo_dir(access) : NULL;

	if (!demo)
		return;
	log_info("this is the demo, in %s", demo);
	free(daemon->default_dir);
	daemon->dir = daemon->default_dir = demo;
}

int muster_plugin_main(const struct muster_plugin *plugin, int argc, char **argv)
{
	struct muster muster = { .plugin = plugin };
	char program[NAME_SIZE + 8];
	char token_name[NAME_SIZE + 16];
	struct fleet_access access = { .token_name = token_name };
	struct address address;
	const char *public_url = NULL;
	int64_t photo_budget_mib = 0;
	const struct flag flags[] = {
		FLEET_ACCESS_FLAGS(&access),
		{ "listen", "ADDR:PORT", "where to take fleetd's calls", flag_listen, &address,
		  .fallback = "127.0.0.1:0" },
		{ "url", "URL", "how fleetd reaches this plugin, if not at that address",
		  .parse = fleet_flag_url, .target = &public_url },
		{ "ui", "FILE", "the script to serve as /ui/job.js", .parse = flag_text,
		  .target = &muster.ui_file },
		{ "photo-budget", "MIB", "room for photos; the oldest give way", flag_integer,
		  &photo_budget_mib, .fallback = "1024", .min = 1, .max = 1 << 20 },
		{ 0 },
	};

	if (!name_is_valid(plugin->id) || !plugin->run)
		log_fatal("a plugin needs a run function and an id of " NAME_RULE);
	TEXT_SET(program, "muster-%s", plugin->id);
	TEXT_SET(token_name, "plugin-%s.token", plugin->id);
	daemon_parse(&muster.daemon, program, plugin->summary ?: "", flags, argc, argv);
	prefer_demo(&muster.daemon, &access);
	daemon_start(&muster.daemon);
	daemon_lock(&muster.daemon, program);
	muster.archive = archive_open(muster.daemon.dir, plugin->id, photo_budget_mib << 20);
	access.dir = muster.daemon.dir;
	open_service(&muster, &access, &address, public_url);
	daemon_run(&muster.daemon);
	close_service(&muster);
	daemon_finish(&muster.daemon);
	return EXIT_SUCCESS;
}
