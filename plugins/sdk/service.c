/* A plugin's process: the calls that it serves, and the jobs that they start. */
#include "libcommon/base/clock.h"
#include "libcommon/daemon/daemon.h"
#include "plugins/sdk/announcer.h"
#include "plugins/sdk/args.h"
#include "plugins/sdk/gate.h"
#include "plugins/sdk/job.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_JOBS = 1024, READY_ANYWAY_MS = 1000 };

struct service {
	const struct muster_plugin *plugin;
	struct daemon daemon;
	struct plugin_api *api;
	struct http_server *server;
	struct gate *gate;
	struct announcer *announcer;
	struct doorbell *job_finished;
	struct event *ready; /* NULL once it is */
	char *url;
	struct muster_job *jobs;
	size_t job_count;
};

static struct muster_job *find_job(const struct service *service, const char *id)
{
	for (struct muster_job *job = service->jobs; job; job = job->next)
		if (!job->stopped && !job->finished && strcmp(job->id, id) == 0)
			return job;
	return NULL;
}

/* Takes over the job. */
static bool launch(struct service *service, struct muster_job *job)
{
	if (service->job_count == MAX_JOBS ||
	    !job_start(job, service->api, service->job_finished)) {
		job_free(job);
		return false;
	}
	log_info("job %s on %s %s", job->id, job->drone, job->rejoined ? "rejoined" : "started");
	job->next = service->jobs;
	service->jobs = job;
	service->job_count++;
	return true;
}

static void on_job_finished(void *context)
{
	struct service *service = context;

	for (struct muster_job **at = &service->jobs; *at;) {
		struct muster_job *job = *at;

		if (job->finished) {
			*at = job->next;
			service->job_count--;
			job_free(job);
		} else {
			at = &job->next;
		}
	}
}

static void start_job(struct http_request *request, void *context)
{
	struct service *service = context;
	struct error error;
	json_t *body = http_request_json(request, &error);
	struct muster_job *job = body ? job_new(service->plugin, json_object_get(body, "job"),
						json_object_get(body, "args"), &error)
				      : NULL;

	if (!job) {
		http_reply_error(request, 422, "%s", error.text);
		return;
	}

	struct muster_job *twin = find_job(service, job->id);

	if (twin && !twin->rejoined) {
		job_free(job);
		http_reply_error(request, 409, "this job already runs");
		return;
	}
	/* The job was listed as active before this call to start it arrived. */
	if (twin)
		job_stop(twin);
	if (launch(service, job))
		http_reply_json(request, 200, json_pack("{ss s{}}", "text", "", "links"));
	else
		http_reply_error(request, 503, "the plugin cannot run more than its %zu jobs",
				 service->job_count);
}

static void show_job(struct http_request *request, void *context)
{
	const struct muster_job *job = find_job(context, http_request_param(request, "id"));

	if (job)
		http_reply_json(request, 200,
				json_pack("{ss ss}", "id", job->id, "drone", job->drone));
	else
		http_reply_error(request, 404, "this plugin runs no such job");
}

static void stop_job(struct http_request *request, void *context)
{
	struct muster_job *job = find_job(context, http_request_param(request, "id"));
	struct error ignored;

	if (job) {
		job_stop(job);
		log_info("job %s on %s has ended: %s", job->id, job->drone,
			 json_get_text(http_request_json(request, &ignored), "reason"));
	}
	http_reply_json(request, 200, json_pack("{sb}", "ok", true));
}

static void show_args(struct http_request *request, void *context)
{
	const struct service *service = context;

	http_reply_json(request, 200, args_describe(service->plugin->args));
}

static void on_start_job(struct http_request *request, void *service)
{
	gate_admit(((struct service *)service)->gate, request, GATE_FLEETD_ONLY, start_job);
}

static void on_show_job(struct http_request *request, void *service)
{
	gate_admit(((struct service *)service)->gate, request, GATE_FLEETD_ONLY, show_job);
}

static void on_stop_job(struct http_request *request, void *service)
{
	gate_admit(((struct service *)service)->gate, request, GATE_FLEETD_ONLY, stop_job);
}

static void on_show_args(struct http_request *request, void *service)
{
	gate_admit(((struct service *)service)->gate, request, GATE_OPERATORS_TOO, show_args);
}

static void on_health(struct http_request *request, void *context UNUSED)
{
	http_reply_json(request, 200, json_pack("{sb}", "ok", true));
}

static const struct http_route routes[] = {
	{ HTTP_POST, "/jobs", .handle = on_start_job },
	{ HTTP_GET, "/jobs/{id}", .handle = on_show_job },
	{ HTTP_POST, "/jobs/{id}/stopped", .handle = on_stop_job },
	{ HTTP_GET, "/args", .handle = on_show_args },
	{ HTTP_GET, "/health", .handle = on_health },
	{ 0 },
};

static void rejoin(struct service *service, const json_t *described)
{
	const char *id = json_get_text(described, "id");
	struct error error;

	if (strcmp(json_get_text(described, "plugin"), service->plugin->id) != 0 ||
	    find_job(service, id))
		return;

	struct muster_job *job =
		job_new(service->plugin, described, json_object_get(described, "args"), &error);

	if (job)
		job->rejoined = true;
	if (!job || !launch(service, job))
		log_warning("cannot rejoin job %s: %s", id, job ? "too many jobs" : error.text);
}

static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct service *service = context;

	event_free(service->ready);
	service->ready = NULL;
	daemon_ready("listening on %s", service->url);
}

static void on_announced(const char *public_key, json_t *active_jobs, void *context)
{
	struct service *service = context;
	const char *drone;
	json_t *described;

	json_object_foreach(active_jobs, drone, described)
		rejoin(service, described);
	gate_on_key(service->gate, public_key);
	if (public_key && service->ready)
		timer_after(service->ready, 0);
}

static void ask_for_key(void *context)
{
	announcer_hurry(((struct service *)context)->announcer);
}

static void open_service(struct service *service, const struct fleet_access *access,
			 const struct address *address, const char *public_url)
{
	struct event_base *base = service->daemon.base;
	char text[ADDRESS_TEXT_SIZE];
	struct error error;

	service->server = http_server_new(base, address, NULL, &error);
	if (!service->server)
		log_fatal("%s", error.text);
	http_server_route(service->server, routes, service);
	service->url =
		xasprintf("http://%s", address_format(http_server_address(service->server), text));
	service->api = plugin_api_new(access);
	service->gate = gate_new(service->plugin->id, ask_for_key, service);
	service->job_finished = doorbell_new(base, on_job_finished, service);
	service->ready = must(evtimer_new(base, on_ready, service));
	timer_after(service->ready, READY_ANYWAY_MS);
	service->announcer = announcer_start(base, service->api, service->plugin,
					     public_url ?: service->url, on_announced, service);
}

/* Jobs are left to their leases, as at a crash, so that a restart harms no onboard mode. */
static void close_service(struct service *service)
{
	for (struct muster_job *job = service->jobs; job; job = job->next)
		job_stop(job);
	plugin_api_abort(service->api);
	announcer_free(service->announcer);
	for (struct muster_job *job = service->jobs, *next; job; job = next) {
		next = job->next;
		job_free(job);
	}
	if (service->ready)
		event_free(service->ready);
	doorbell_free(service->job_finished);
	gate_free(service->gate);
	http_server_free(service->server);
	plugin_api_free(service->api);
	free(service->url);
}

int muster_plugin_main(const struct muster_plugin *plugin, int argc, char **argv)
{
	struct service service = { .plugin = plugin };
	char program[NAME_SIZE + 8];
	char token_name[NAME_SIZE + 16];
	struct fleet_access access = { .token_name = token_name };
	struct address address;
	const char *public_url = NULL;
	const struct flag flags[] = {
		FLEET_ACCESS_FLAGS(&access),
		{ "listen", "ADDR:PORT", "where to take fleetd's calls", flag_listen, &address,
		  .fallback = "127.0.0.1:0" },
		{ "url", "URL", "how fleetd reaches this plugin, if not at that address",
		  .parse = fleet_flag_url, .target = &public_url },
		{ 0 },
	};

	if (!name_is_valid(plugin->id) || !plugin->run)
		log_fatal("a plugin needs a run function and an id of " NAME_RULE);
	TEXT_SET(program, "muster-%s", plugin->id);
	TEXT_SET(token_name, "plugin-%s.token", plugin->id);
	daemon_parse(&service.daemon, program, plugin->summary ?: "", flags, argc, argv);
	daemon_start(&service.daemon);
	access.dir = service.daemon.dir;
	open_service(&service, &access, &address, public_url);
	daemon_run(&service.daemon);
	close_service(&service);
	daemon_finish(&service.daemon);
	return EXIT_SUCCESS;
}
