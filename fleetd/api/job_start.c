/* Starting a job: the arbiter makes it, the plugin accepts or refuses it, and the arbiter stores
 * both in one commit. The plugin calls the API meanwhile, and the job may end at any point. */
#include "fleetd/api/relay.h"
#include "fleetd/fleet/order.h"
#include "fleetd/plugins/leases.h"
#include "fleetd/plugins/notices.h"
#include "libcommon/base/clock.h"

#include <stdlib.h>
#include <string.h>

#define ACTION "job_start"

#define KEY_HEADER "Idempotency-Key"

enum { START_TIMEOUT_MS = 180000, MAX_KEY_BYTES = 255 };

static const struct param start_params[] = {
	{ .name = "plugin", .type = PARAM_TEXT, .required = true },
	{ .name = "args", .type = PARAM_OBJECT, .fallback = "{}" },
	{ .name = "for_pilot", .type = PARAM_BOOL },
	{ 0 },
};

struct refused_start {
	struct relay *relay;
	int status;
	struct error why;
};

static const char *job_id(const struct relay *relay)
{
	return json_get_text(relay->job, "id");
}

static void ask_as_system(const struct relay *relay, struct jobs_request asked,
			  fleet_answer_fn *done, void *context)
{
	asked.job = job_id(relay);
	asked.operator_name = OPERATOR_SYSTEM;
	asked.role = CALLER_SYSTEM;
	fleet_ask(relay->fleetd->fleet, relay->arbiter, asked, done, context);
}

/* Only a reply with the vehicle's control says whether the job runs: the mirror may still show a
 * start that was never stored. */
static void on_updated(void *context, const struct fleet_answer *answer)
{
	struct relay *relay = context;
	bool has_control = answer->arbiter_reply && *answer->arbiter_reply->control.arbiter;
	bool is_gone = answer->status == 404 ||
		       (has_control && !fleet_find_job(relay->fleetd->fleet, "", job_id(relay)));

	if (answer->status == 200) {
		relay_reply_job(relay, answer->arbiter_reply);
		return;
	}
	/* A stop notice that arrived before the plugin had the job may have been ignored. */
	if (is_gone)
		notices_send(relay->fleetd->notices, json_get_text(relay->job, "plugin"),
			     job_id(relay), "the job ended while it was starting");
	if (is_gone && answer->status == 503)
		http_reply_error(relay->request, 503, "%s", answer->message);
	else if (is_gone)
		api_reply_ended_job(relay->fleetd, relay->request, job_id(relay));
	else if (has_control)
		api_reply_any_job(relay->fleetd, relay->request, job_id(relay));
	else
		http_reply_error(relay->request, 503, "the job may or may not have started: %s",
				 answer->message);
	relay_free(relay);
}

static void store_acceptance(struct relay *relay, const json_t *said)
{
	json_t *text = json_object_get(said, "text"), *links = json_object_get(said, "links");

	ask_as_system(relay,
		      (struct jobs_request){ REQUEST_UPDATE,
					     .text = json_string_length(text) ? text : NULL,
					     .links = json_is_object(links) ? links : NULL },
		      on_updated, relay);
}

static void on_refusal_stored(void *context, const struct fleet_answer *answer)
{
	struct refused_start *refused = context;

	if (!answer->arbiter_reply)
		leases_set_refused(refused->relay->fleetd->leases, job_id(refused->relay),
				   refused->why.text);
	http_reply_error(refused->relay->request, refused->status, "%s", refused->why.text);
	relay_free(refused->relay);
	free(refused);
}

static void end_refused(struct relay *relay, int status, const char *why)
{
	struct refused_start *refused = NEW(struct refused_start);

	refused->relay = relay;
	refused->status = status;
	error_set(&refused->why, "%s", why);
	ask_as_system(relay, (struct jobs_request){ REQUEST_END, .reason = why }, on_refusal_stored,
		      refused);
}

static void store_refusal(struct relay *relay, const struct http_response *response,
			  const json_t *said)
{
	const char *plugin = json_get_text(relay->job, "plugin");
	const char *detail = json_get_text(said, "detail");
	int status = response->status;
	struct error why;

	if (response->outcome == HTTP_NOT_SENT) {
		status = 503;
		error_set(&why, "the plugin %s is unreachable: %s", plugin, response->problem);
	} else if (response->outcome != HTTP_ANSWERED) {
		error_set(&why, "the plugin %s gave no usable answer: %s", plugin,
			  response->problem);
	} else if (*detail) {
		error_set(&why, "%s", detail);
	} else {
		error_set(&why, "the plugin %s refused the job with HTTP %d", plugin, status);
	}
	end_refused(relay, status == 409 || status == 422 || status == 503 ? status : 502,
		    why.text);
}

static void on_plugin_answer(const struct http_response *response, void *context)
{
	struct relay *relay = context;
	struct error ignored;
	json_t *said = json_parse(response->body, response->length, &ignored);

	leases_set_starting(relay->fleetd->leases, job_id(relay), false);
	if (response->outcome == HTTP_ANSWERED && response->status / 100 == 2)
		store_acceptance(relay, said);
	else
		store_refusal(relay, response, said);
	json_decref(said);
}

static void on_selected(void *context, const struct fleet_answer *answer)
{
	struct relay *relay = context;

	if (answer->status == 200)
		store_acceptance(relay, NULL);
	else
		end_refused(relay, answer->status, answer->message);
}

/* For a plugin without a service, fleetd selects its onboard mode, with only the plugin's
 * rights. */
static void select_mode(struct relay *relay)
{
	const struct jobs_request asked = {
		.kind = REQUEST_COMMAND,
		.operator_name = json_get_text(relay->kept, "operator"),
		.role = CALLER_PLUGIN,
		.plugin = json_get_text(relay->job, "plugin"),
		.vehicle = relay->vehicle,
		.job = job_id(relay),
		.command = json_object_get(relay->kept, "command"),
		.name = json_get_text(relay->kept, "name"),
		.args = json_object_get(relay->kept, "args"),
	};

	fleet_ask(relay->fleetd->fleet, relay->arbiter, asked, on_selected, relay);
}

/* The command that selects a plugin's mode with a job's arguments, and what the log is to show of
 * it; NULL if the arguments are wrong. */
static json_t *selection_of(const struct plugin *plugin, struct drone *drone, json_t *args,
			    struct error *error)
{
	const char *mode = json_get_text(plugin->manifest, "onboard_mode");
	const struct order_type *type =
		order_type_named(strcmp(mode, MODE_PATROL) == 0 ? "patrol" : "mode");
	json_t *given = json_copy(args);
	struct command command;

	json_object_update_new(given, json_pack("{ss sO}", "name", mode, "args", args));

	json_t *checked = order_translate(type, given, drone, clock_now_ms(), &command, error);

	json_decref(given);
	if (!checked)
		return NULL;

	json_t *selection =
		json_pack("{so ss so ss}", "command", command_to_json(&command), "name", type->name,
			  "args", checked, "operator", json_get_text(plugin->manifest, "operator"));

	mission_clear(&command.route);
	return selection;
}

/* The caller's sites if the plugin also serves others, whose data the job must then not use. */
static json_t *limit_of_caller(const struct relay *relay)
{
	const struct fleetd *fleetd = relay->fleetd;
	const struct caller *caller = auth_caller(relay->request);
	const char *sites = (tokens_find_stored(fleetd->tokens, caller->name) ?: caller)->sites;
	const struct plugin *plugin =
		plugins_find(fleetd->plugins, json_get_text(relay->args, "plugin"));

	return plugin && scope_covers(sites, plugin->sites) ? NULL : scope_to_json(sites);
}

static void on_made(struct relay *relay, const struct jobs_reply *reply)
{
	struct fleetd *fleetd = relay->fleetd;

	relay->job = json_incref(reply->job);
	if (relay->kept) {
		select_mode(relay);
		return;
	}

	json_t *call = json_pack("{sO? sO so*}", "job", relay->job, "args",
				 json_object_get(relay->args, "args"), "limited_to",
				 limit_of_caller(relay));
	char *body = json_to_text(call);
	const struct http_call_options options = {
		.method = HTTP_POST,
		.target = "/jobs",
		.body = body,
		.length = strlen(body),
		.timeout_ms = START_TIMEOUT_MS,
	};

	leases_set_starting(fleetd->leases, job_id(relay), true);
	plugins_call(fleetd->plugins,
		     plugins_find(fleetd->plugins, json_get_text(relay->args, "plugin")), NULL,
		     &options, on_plugin_answer, relay);
	free(body);
	json_decref(call);
}

static void on_started(struct relay *relay, const struct jobs_reply *reply)
{
	const char *earlier = reply->repeats;

	if (!*earlier) {
		on_made(relay, reply);
		return;
	}
	http_reply_header(relay->request, "Idempotent-Replayed", "true");
	api_reply_any_job(relay->fleetd, relay->request, earlier);
	relay_free(relay);
}

static bool key_is_valid(const char *key)
{
	size_t length = 0;

	while (key[length] >= ' ' && key[length] <= '~')
		length++;
	return length && length <= MAX_KEY_BYTES && !key[length];
}

static struct jobs_plugin kind_of(const struct plugin *plugin)
{
	const json_t *manifest = plugin->manifest;

	return (struct jobs_plugin){ plugin->id, json_get_text(manifest, "operator"),
				     json_get_text(manifest, "onboard_mode"),
				     json_object_get(manifest, "needs") };
}

/* DroneOS's plugins, which have a fixed address, do not name the job that a command is for. */
static bool may_mistake_jobs(struct fleetd *fleetd, const struct plugin *plugin,
			     const struct drone *drone)
{
	return json_object_get(plugin->manifest, "service_url") &&
	       notices_are_overdue(fleetd->notices, plugin->id, drone->name);
}

void api_start_job(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	struct drone *drone = relay_find_drone(fleetd, request, ACTION);
	json_t *body =
		drone ? relay_checked_body(fleetd, request, drone, ACTION, start_params) : NULL;

	if (!body)
		return;

	const char *id = json_get_text(body, "plugin");
	const struct plugin *plugin = plugins_find(fleetd->plugins, id);
	const char *key = http_request_header(request, KEY_HEADER);
	bool only_onboard = plugin && plugin_is_only_onboard(plugin);
	struct error error;
	json_t *selection =
		only_onboard ? selection_of(plugin, drone, json_object_get(body, "args"), &error)
			     : NULL;

	if (key && !key_is_valid(key)) {
		auth_refuse(fleetd, request, 422, drone->name, ACTION, NULL,
			    "an " KEY_HEADER " has 1 to %d printable ASCII characters",
			    MAX_KEY_BYTES);
	} else if (!plugin) {
		auth_refuse(fleetd, request, 404, drone->name, ACTION, NULL, "no such plugin: %s",
			    name_is_valid(id) ? id : "an id is " NAME_RULE);
	} else if (!scope_has(plugin->sites, drone->site)) {
		auth_refuse(fleetd, request, 403, drone->name, ACTION, NULL,
			    "the plugin %s is limited to %s", id, plugin->sites);
	} else if (drone->name_clash) {
		/* A plugin knows its vehicle by name alone. */
		auth_refuse(fleetd, request, 409, drone->name, ACTION, NULL,
			    "another site has a vehicle of that name: rename one to start a job");
	} else if (only_onboard && !selection) {
		auth_refuse(fleetd, request, 422, drone->name, ACTION, NULL, "%s", error.text);
	} else if (!only_onboard && !plugin_service(plugin) && !drone_job(drone)) {
		/* If the vehicle is busy, that is the better refusal, and jobd gives it. */
		auth_refuse(fleetd, request, 503, drone->name, ACTION, NULL,
			    "the plugin %s " PLUGIN_ABSENT, id);
	} else if (may_mistake_jobs(fleetd, plugin, drone)) {
		auth_refuse(fleetd, request, 503, drone->name, ACTION, NULL,
			    "the plugin %s has not yet heard that its last job on %s was stopped",
			    id, drone->name);
	} else {
		struct relay *relay = relay_new(fleetd, request, drone, ACTION);
		const struct jobs_request asked = {
			.kind = REQUEST_START,
			.job_kind = kind_of(plugin),
			.args = json_object_get(body, "args"),
			.key = key,
			.provisional = !only_onboard,
			.pilot = json_get_bool(body, "for_pilot")
					 ? relay_pilot(fleetd, request, drone)
					 : NULL,
		};

		relay->args = json_incref(body);
		relay->kept = json_incref(selection);
		relay_ask(relay, asked, on_started);
	}
	json_decref(selection);
	json_decref(body);
}
