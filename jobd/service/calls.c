/* The requests of muster-jobs(7), from their JSON to the arbiter and back. */
#include "jobd/service/internal.h"
#include "libcommon/base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Of the 5 s that a caller allows beyond the link's time, so no command is played over 3 s late. */
enum { SPARE_MS = 2000 };

static const char *const verbs[] = {
	[REQUEST_COMMAND] = "command",
	[REQUEST_TAKE] = "take",
	[REQUEST_RELEASE] = "release",
	[REQUEST_START] = "start",
	[REQUEST_UPDATE] = "update",
	[REQUEST_END] = "end",
	NULL,
};

static const char *const logged_as[] = {
	[REQUEST_COMMAND] = "command",	       [REQUEST_TAKE] = "take_control",
	[REQUEST_RELEASE] = "release_control", [REQUEST_START] = "job_start",
	[REQUEST_UPDATE] = "job_update",       [REQUEST_END] = "job_end",
};

/* One request while it is being decided. */
struct visit {
	struct service *service;
	struct bus_call *call;
	json_t *json;
	struct vehicle *vehicle;
	struct request request;
	struct command command;
	char new_job[JOB_ID_SIZE];
};

static bool is_absent_or(const json_t *json, const char *key, json_type type)
{
	const json_t *member = json_object_get(json, key);

	return !member || json_is_null(member) || json_typeof(member) == type;
}

static bool read_caller(const json_t *json, struct caller *caller, struct error *error)
{
	const char *name = json_get_text(json, "operator");
	const char *plugin = json_get_text(json, "plugin");
	int role = text_index(caller_role_names, json_get_text(json, "role"));

	if (!name_is_valid(name))
		return FAIL(error, "operator must be " NAME_RULE);
	if (role < 0)
		return FAIL(error, "role must be viewer, pilot, admin, plugin or system");
	if (role == CALLER_PLUGIN && !name_is_valid(plugin))
		return FAIL(error, "plugin must be " NAME_RULE);
	TEXT_SET(caller->name, "%s", name);
	TEXT_SET(caller->plugin, "%s", plugin);
	caller->role = role;
	caller->proxied = json_get_bool(json, "proxied");
	return true;
}

/* Random digits would collide at hundreds of jobs a second, so they count from a random start. */
static void name_job(struct service *service, char id[JOB_ID_SIZE])
{
	time_t now = clock_wall_ms() / 1000;
	char stamp[16];
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", gmtime_r(&now, &utc));
	text_format(id, JOB_ID_SIZE, "%s-%06x", stamp, service->job_count++ & 0xffffff);
}

static bool read_start(struct visit *visit, struct error *error)
{
	const json_t *kind = json_object_get(visit->json, "kind");
	const json_t *needs = json_object_get(kind, "needs");
	struct request *request = &visit->request;

	request->plugin = json_get_text(kind, "id");
	request->plugin_operator = json_get_text(kind, "operator");
	request->onboard_mode = json_get_text(kind, "onboard_mode");
	if (!name_is_valid(request->plugin) || !name_is_valid(request->plugin_operator))
		return FAIL(error, "the plugin's id and operator must be " NAME_RULE);
	if (!is_absent_or(visit->json, "args", JSON_OBJECT))
		return FAIL(error, "args must be an object");
	for (size_t i = 0; i < json_array_size(needs); i++) {
		int need = text_index(command_names, json_string_value(json_array_get(needs, i)));

		if (need < 0 || need >= COMMAND_PUBLIC_KINDS)
			return FAIL(error, "need %zu is not a command", i + 1);
		request->needs |= 1U << need;
	}
	name_job(visit->service, visit->new_job);
	request->job = visit->new_job;
	return true;
}

static size_t merged_links_size(const struct visit *visit)
{
	json_t *links = json_copy(json_object_get(visit->vehicle->job, "links"));

	json_object_update(links, json_object_get(visit->json, "links"));

	size_t size = json_dumpb(links, NULL, 0, JSON_WIRE);

	json_decref(links);
	return size;
}

static bool read_job_change(struct visit *visit, struct error *error)
{
	const json_t *json = visit->json;
	const char *word = json_get_text(json, "result");
	int result = *word ? text_index(job_result_names, word) : RESULT_COMPLETED;

	if (result < 0 || !is_absent_or(json, "result", JSON_STRING))
		return FAIL(error, "result must be completed, stopped, failsafe or failed");
	if (!is_absent_or(json, "text", JSON_STRING) ||
	    strlen(json_get_text(json, "text")) > MAX_TEXT_BYTES)
		return FAIL(error, "text must be a string of at most %d bytes", MAX_TEXT_BYTES);
	if (!is_absent_or(json, "links", JSON_OBJECT) ||
	    (json_object_size(json_object_get(json, "links")) &&
	     merged_links_size(visit) > MAX_LINKS_BYTES))
		return FAIL(error, "links must be an object of at most %d bytes", MAX_LINKS_BYTES);
	visit->request.result = result;
	visit->request.reason = json_get_text(json, "reason");
	return true;
}

static bool read_details(struct visit *visit, struct error *error)
{
	struct request *request = &visit->request;

	switch (request->kind) {
	case REQUEST_COMMAND:
		if (!command_from_json(json_object_get(visit->json, "command"), &visit->command,
				       error))
			return false;
		request->command = visit->command.kind;
		return true;
	case REQUEST_START:
		return read_start(visit, error);
	case REQUEST_UPDATE:
	case REQUEST_END:
		return read_job_change(visit, error);
	default:
		request->force = json_get_bool(visit->json, "force");
		return true;
	}
}

static bool names_job(const struct request *request)
{
	return request->kind == REQUEST_UPDATE || request->kind == REQUEST_END;
}

static bool find_vehicle(struct visit *visit, struct error *error)
{
	struct request *request = &visit->request;
	const char *name = json_get_text(visit->json, "vehicle");

	request->job = json_get_text(visit->json, names_job(request) ? "id" : "job");
	if (names_job(request)) {
		visit->vehicle = table_get(&visit->service->jobs, request->job);
		return visit->vehicle || FAIL(error, "the job %.40s is not active", request->job);
	}
	visit->vehicle = table_get(&visit->service->vehicles, name);
	return visit->vehicle || FAIL(error, "no such vehicle: '%.40s'", name);
}

static json_t *entry_for(const struct visit *visit)
{
	const struct request *request = &visit->request;
	const struct vehicle *vehicle = visit->vehicle;
	const char *name = logged_as[request->kind];
	json_t *args = json_object_get(visit->json, "args");

	if (request->kind == REQUEST_COMMAND) {
		const char *own = json_get_text(json_object_get(visit->json, "command"), "command");
		const char *given = json_get_text(visit->json, "name");

		name = name_is_valid(given) ? given : name_is_valid(own) ? own : name;
	}

	json_t *entry = entry_new(request->caller.name, vehicle ? vehicle->name : "", name,
				  vehicle ? json_get_text(vehicle->job, "id") : "");

	if (json_is_object(args))
		json_object_set(entry, "args", args);
	return entry;
}

static void refuse(struct visit *visit, enum refusal refusal, const char *message)
{
	if (ledger_trouble(visit->service)) {
		ledger_reply_now(visit->service, visit->call, refusal, message, NULL);
		return;
	}
	/* The system's end of a job that has just ended by itself is no news. */
	if (visit->request.caller.role != CALLER_SYSTEM || refusal != REFUSAL_NOT_FOUND)
		ledger_entry(visit->service, NULL, entry_for(visit), false, message);
	ledger_reply(visit->service, visit->call, refusal, message,
		     visit->vehicle ? json_pack("{so}", "control", vehicle_control(visit->vehicle))
				    : NULL);
}

static bool is_safety(const struct request *request)
{
	return request->kind == REQUEST_COMMAND && command_is_safety(request->command);
}

/* What stops a vehicle is taken whatever else is wrong. */
static bool has_room(const struct visit *visit, struct error *error)
{
	const struct request *request = &visit->request;
	const char *trouble = ledger_trouble(visit->service);

	if (is_safety(request) || request->kind == REQUEST_END || request->force)
		return true;
	if (trouble)
		return FAIL(error, "not sent: %s", trouble);
	if (request->kind != REQUEST_COMMAND)
		return true;
	if (visit->call->deadline_ms - clock_now_ms() <
	    command_patience_ms(request->command) + SPARE_MS)
		return FAIL(error, "not sent: the command reached the arbiter too late");
	if (visit->vehicle->order_count >= MAX_ORDERS)
		return FAIL(error, "not sent: %d commands are waiting for the vehicle's link",
			    MAX_ORDERS);
	return true;
}

static void update_job(struct visit *visit)
{
	struct vehicle *vehicle = visit->vehicle;
	json_t *text = json_object_get(visit->json, "text");
	json_t *links = json_object_get(vehicle->job, "links");
	json_t *merged = json_copy(links);

	if (!json_is_string(text))
		text = json_object_get(vehicle->job, "text");
	json_object_update(merged, json_object_get(visit->json, "links"));
	if (!json_equal(text, json_object_get(vehicle->job, "text")) ||
	    !json_equal(merged, links)) {
		json_t *entry = entry_for(visit);

		json_object_set(vehicle->job, "text", text);
		json_object_set(vehicle->job, "links", merged);
		json_object_set_new(entry, "args",
				    json_pack("{sO sO}", "text", text, "links", merged));
		ledger_entry(visit->service, vehicle, entry, true, json_string_value(text));
		ledger_touch(vehicle);
	}
	json_decref(merged);
}

/* Takes over `ended`. The job is copied, because it may change before the reply leaves. */
static json_t *reply_members(const struct visit *visit, json_t *ended)
{
	const struct vehicle *vehicle = visit->vehicle;
	const char *controller = vehicle->seat.record.controller;

	return json_pack("{ss? so? so}", "controller", *controller ? controller : NULL, "job",
			 ended ? ended : json_copy(vehicle->job), "control",
			 vehicle_control(vehicle));
}

static void decide(struct visit *visit)
{
	struct vehicle *vehicle = visit->vehicle;
	struct request *request = &visit->request;
	const struct bus_call *call = visit->call;
	struct turn turn = vehicle_turn(vehicle);
	bool from_person = request->caller.role != CALLER_PLUGIN;

	request->overtaken = !(is_safety(request) && from_person) &&
			     call->sequence < vehicle->safety_sequence &&
			     strcmp(call->sender, vehicle->safety_sender) == 0;
	arbiter_request(&vehicle->seat, &turn, request);
	if (is_safety(request) && turn.order.source) {
		TEXT_SET(vehicle->safety_sender, "%s", call->sender);
		vehicle->safety_sequence = call->sequence;
	}
	errand_send(vehicle, &turn.order, &visit->command, visit->call,
		    turn.order.replies ? entry_for(visit) : NULL);
	if (turn.keep) {
		json_decref(vehicle->kept);
		vehicle->kept = command_to_json(&visit->command);
	}
	if (request->kind == REQUEST_COMMAND && !turn.refusal && !turn.order.replies)
		ledger_entry(visit->service, NULL, entry_for(visit), true, turn.message);
	if (request->kind == REQUEST_UPDATE && !turn.refusal)
		update_job(visit);

	json_t *ended = vehicle_settle(
		vehicle, &turn,
		request->kind == REQUEST_START || request->kind == REQUEST_END ? visit->json
									       : NULL);

	if (turn.refusal)
		refuse(visit, turn.refusal, turn.message);
	else if (!turn.order.replies)
		ledger_reply(visit->service, visit->call, REFUSAL_NONE, turn.message,
			     reply_members(visit, json_incref(ended)));
	json_decref(ended);
}

static void on_request(void *context, struct bus_call *call)
{
	struct visit visit = { .service = context, .call = call };
	struct error error;

	if (call->length > MAX_REQUEST_BYTES) {
		error_set(&error, "a request has at most %d bytes", MAX_REQUEST_BYTES);
		ledger_reply_now(context, call, REFUSAL_INVALID, error.text, NULL);
		return;
	}
	visit.json = bus_call_json(call);
	visit.request.kind = text_index(verbs, call->verb);
	if (!json_is_object(visit.json))
		ledger_reply_now(context, call, REFUSAL_INVALID, "a request is a JSON object",
				 NULL);
	else if (!read_caller(visit.json, &visit.request.caller, &error))
		ledger_reply_now(context, call, REFUSAL_INVALID, error.text, NULL);
	else if (!find_vehicle(&visit, &error))
		refuse(&visit, REFUSAL_NOT_FOUND, error.text);
	else if (!read_details(&visit, &error))
		refuse(&visit, REFUSAL_INVALID, error.text);
	else if (!has_room(&visit, &error))
		refuse(&visit, REFUSAL_UNAVAILABLE, error.text);
	else
		decide(&visit);
}

static void on_renew(void *context, struct bus_call *call)
{
	struct service *service = context;
	json_t *ids = json_object_get(bus_call_json(call), "ids");

	if (!json_is_array(ids)) {
		ledger_reply_now(service, call, REFUSAL_INVALID, "ids must be an array", NULL);
		return;
	}

	json_t *unknown = json_array();

	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));
		struct vehicle *vehicle = id ? table_get(&service->jobs, id) : NULL;

		if (!vehicle || !arbiter_renew(&vehicle->seat, id, clock_now_ms()))
			json_array_append(unknown, json_array_get(ids, i));
	}
	ledger_reply_now(service, call, REFUSAL_NONE, "", json_pack("{so}", "unknown", unknown));
}

void calls_serve(struct service *service)
{
	for (const char *const *verb = verbs; *verb; verb++)
		bus_serve(service->bus, *verb, on_request, service);
	bus_serve(service->bus, "renew", on_renew, service);
}
