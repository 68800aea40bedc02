/* Reading, updating and ending active jobs. */
#include "fleetd/api/ended_job.h"
#include "fleetd/api/relay.h"
#include "fleetd/fleet/view.h"
#include "libcommon/base/scan.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 2000, MAX_LINKS = 32 };

static const struct param update_params[] = {
	{ .name = "id", .type = PARAM_TEXT },
	{ .name = "text", .type = PARAM_TEXT, .max = MAX_TEXT_BYTES },
	{ .name = "links", .type = PARAM_OBJECT, .max = MAX_LINKS },
	{ 0 },
};

static const struct param end_params[] = {
	{ .name = "id", .type = PARAM_TEXT },
	{ .name = "result", .type = PARAM_TEXT, .max = 40 },
	{ .name = "reason", .type = PARAM_TEXT, .max = MAX_TEXT_BYTES },
	{ .name = "links", .type = PARAM_OBJECT, .max = MAX_LINKS },
	{ 0 },
};

void api_job(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);

	/* A client takes null to mean that its job is over, so null is never sent while the job is
	 * unknown. */
	if (drone && !*drone->control.arbiter)
		http_reply_error(request, 503, "whether %s has a job is unknown: jobd is away",
				 drone->name);
	else if (drone)
		http_reply_json(request, 200, view_job(drone));
}

void api_active_jobs(struct http_request *request, void *context)
{
	const struct fleetd *fleetd = context;

	if (!fleet_knows_jobs(fleetd->fleet)) {
		http_reply_error(request, 503, "the active jobs are unknown: jobd is away");
		return;
	}

	json_t *jobs = json_object();
	bool for_plugin = auth_caller(request)->role == CALLER_PLUGIN;
	char label[ADDRESS_SIZE];

	/* A plugin takes up the jobs here that have its id, so it is not shown another fleetd's. */
	FLEET_FOREACH(drone, fleetd->fleet, auth_scope(request))
		if (for_plugin ? drone_job_is_ours(drone) : drone_job(drone) != NULL)
			json_object_set_new(jobs, fleet_label(drone, label), view_job(drone));
	http_reply_json(request, 200, jobs);
}

struct job_reply {
	struct http_request *request;
	json_t *job;
};

static void skip_member(void *context UNUSED, const struct scan_member *member UNUSED)
{
}

/* Without an answer from jobd, the job goes out as it is, with args_omitted. */
static void on_args(void *context, const struct fleet_answer *answer)
{
	struct job_reply *reply = context;
	const char *args = answer->bytes;
	struct json_writer out = { 0 };

	json_begin_object(&out, NULL);
	if (answer->length &&
	    scan_object(args, args + answer->length, skip_member, NULL) == args + answer->length) {
		json_object_del(reply->job, "args");
		json_object_del(reply->job, "args_omitted");
		json_write_raw(&out, "args", args, answer->length);
	}
	json_write_members(&out, reply->job);
	json_end_object(&out);
	http_reply_bytes(reply->request, 200, HTTP_JSON, out.text, out.length);
	free(out.text);
	json_decref(reply->job);
	free(reply);
}

/* Arguments that are too large for a list are kept by the job's arbiter alone. */
static void reply_whole_job(struct fleetd *fleetd, struct http_request *request, json_t *job)
{
	if (!json_get_bool(job, "args_omitted")) {
		http_reply_json(request, 200, json_incref(job));
		return;
	}

	const struct job_reply reply = { request, json_copy(job) };
	const struct fleet_question question = {
		.verb = request_names[REQUEST_JOB_ARGS],
		.body = json_pack("{ss}", "id", json_get_text(job, "id")),
		.unparsed = true,
	};

	fleet_ask_client(fleetd->fleet, json_get_text(job, "site"), JOBS_LOCAL_ARBITER, &question,
			 on_args, xmemdup(&reply, sizeof(reply)));
}

void api_reply_ended_job(struct fleetd *fleetd, struct http_request *request, const char *id)
{
	ended_job_find(fleetd, request, id, reply_whole_job);
}

void api_reply_any_job(struct fleetd *fleetd, struct http_request *request, const char *id)
{
	const struct drone *drone = fleet_find_job(fleetd->fleet, auth_scope(request), id);

	if (!drone) {
		api_reply_ended_job(fleetd, request, id);
		return;
	}

	json_t *job = view_job(drone);

	reply_whole_job(fleetd, request, job);
	json_decref(job);
}

void api_job_by_id(struct http_request *request, void *context)
{
	api_reply_any_job(context, request, http_request_param(request, "id"));
}

/* Whether the drone has an active job, and it is the one that the request names, if it names one.
 */
static bool means_active_job(struct http_request *request, const json_t *body,
			     const struct drone *drone)
{
	const char *active = json_get_text(drone_job(drone), "id");
	const char *in_body = json_get_text(body, "id");
	const char *in_header = http_request_header(request, JOB_HEADER);

	return *active && (!*in_body || strcmp(in_body, active) == 0) &&
	       (!in_header || strcmp(in_header, active) == 0);
}

static void change_job(struct fleetd *fleetd, struct http_request *request, const char *action,
		       enum request_kind kind, const struct param *table)
{
	const struct drone *drone = relay_find_drone(fleetd, request, action);
	json_t *body = drone ? relay_checked_body(fleetd, request, drone, action, table) : NULL;

	if (!body)
		return;
	if (means_active_job(request, body, drone)) {
		const struct jobs_request asked = {
			.kind = kind,
			.job = json_get_text(drone_job(drone), "id"),
			.text = json_object_get(body, "text"),
			.links = json_object_get(body, "links"),
			.result = json_get_text(body, "result"),
			.reason = json_get_text(body, "reason"),
		};

		relay_ask(relay_new(fleetd, request, drone, action), asked, relay_reply_job);
		json_decref(body);
		return;
	}
	json_decref(body);
	if (!drone_has_arbiter(drone))
		auth_refuse(fleetd, request, 503, drone->name, action, NULL, "not sent: %s",
			    drone->cut_off ? "the site is cut off" : "jobd is away");
	else if (drone_job(drone))
		auth_refuse(fleetd, request, 404, drone->name, action, NULL,
			    "that job is not active: %s has another", drone->name);
	else
		auth_refuse(fleetd, request, 404, drone->name, action, NULL, "%s has no job",
			    drone->name);
}

void api_update_job(struct http_request *request, void *context)
{
	change_job(context, request, "job_update", REQUEST_UPDATE, update_params);
}

void api_end_job(struct http_request *request, void *context)
{
	change_job(context, request, "job_end", REQUEST_END, end_params);
}
