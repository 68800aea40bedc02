/* The requests of muster-jobs(7), from their JSON to the arbiter and back. */
#include "jobd/service/visit.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"

#include <stdlib.h>
#include <string.h>

/* Of the 5 s that a caller allows beyond the link's time, so no command is played over 3 s late. */
enum { SPARE_MS = 2000 };

static const char *const verbs[] = {
	[REQUEST_COMMAND] = "command", [REQUEST_TAKE] = "take",
	[REQUEST_RELEASE] = "release", [REQUEST_START] = "start",
	[REQUEST_UPDATE] = "update",   [REQUEST_END] = "end",
	[REQUEST_DRIVER] = "driver",   [REQUEST_GRANT] = "grant",
	[REQUEST_SERVICE] = "service", NULL,
};

static const char *const logged_as[] = {
	[REQUEST_COMMAND] = "command",	       [REQUEST_TAKE] = "take_control",
	[REQUEST_RELEASE] = "release_control", [REQUEST_START] = "job_start",
	[REQUEST_UPDATE] = "job_update",       [REQUEST_END] = "job_end",
	[REQUEST_DRIVER] = "driver",	       [REQUEST_GRANT] = "grant_start",
	[REQUEST_SERVICE] = "out_of_service",
};

static bool is_from_centre(const struct bus_call *call)
{
	return strcmp(call->sender_class, SITELINK_CLASS) == 0;
}

static json_t *entry_for(const struct visit *visit)
{
	const struct request *request = &visit->request;
	const struct vehicle *vehicle = visit->vehicle;
	const char *name = logged_as[request->kind];
	json_t *args = json_object_get(visit->json, "args");

	if (request->kind == REQUEST_SERVICE && request->in_service)
		name = "in_service";
	if (request->kind == REQUEST_COMMAND || request->kind == REQUEST_DRIVER) {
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

	if (is_safety(request) || request->kind == REQUEST_END || request->force ||
	    (request->kind == REQUEST_GRANT && !request->lasts_ms) ||
	    (request->kind == REQUEST_SERVICE && !request->in_service))
		return true;
	if (trouble)
		return FAIL(error, "not sent: %s", trouble);
	if (!visit->patience_ms)
		return true;
	if (visit->call->deadline_ms - clock_now_ms() < visit->patience_ms + SPARE_MS)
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

	return json_pack("{ss? so? so so*}", "controller", *controller ? controller : NULL, "job",
			 ended ? ended : json_copy(vehicle->job), "control",
			 vehicle_control(vehicle), "grant",
			 visit->request.kind == REQUEST_GRANT ? vehicle_grant(vehicle) : NULL);
}

static void send_order(struct visit *visit, const struct order *order)
{
	json_t *entry = order->replies ? entry_for(visit) : NULL;

	if (order->source != ORDER_DRIVER) {
		errand_send(visit->vehicle, order, &visit->command, visit->call, entry);
		return;
	}
	errand_dispatch(visit->vehicle, order,
			json_pack("{ss ss sI sO?}", "name", json_get_text(visit->json, "name"),
				  "operator", visit->request.caller.name, "task",
				  (json_int_t)order->task, "payload",
				  json_object_get(visit->json, "payload")),
			visit->patience_ms, visit->call, entry);
}

/* True if the start is one that has been seen before, and is answered. */
static bool answer_repeat(struct visit *visit)
{
	const struct start_key *first =
		*visit->key.digest ? keys_find(visit->service, visit->key.digest) : NULL;

	if (!first)
		return false;
	if (strcmp(first->print, visit->key.print) != 0)
		refuse(visit, REFUSAL_INVALID, "that idempotency key was used for another request");
	else if (!first->taken)
		refuse(visit, REFUSAL_CONFLICT,
		       "the job with that idempotency key is still starting; ask again");
	else
		ledger_reply(visit->service, visit->call, REFUSAL_NONE, "it was started before",
			     json_pack("{ss so}", "repeats", first->job, "control",
				       vehicle_control(visit->vehicle)));
	return true;
}

/* Before the turn is settled, while the vehicle still has the job that the request may end. */
static void note_key(const struct visit *visit)
{
	const struct request *request = &visit->request;

	if (*visit->key.digest)
		keys_add(visit->service, &visit->key, request->job);
	else if (request->kind == REQUEST_UPDATE ||
		 (request->kind == REQUEST_COMMAND && request->caller.role == CALLER_PLUGIN))
		keys_take(visit->service, json_get_text(visit->vehicle->job, "id"));
}

static void keep_command(struct visit *visit, const struct turn *turn)
{
	struct vehicle *vehicle = visit->vehicle;
	const struct order *order = &turn->order;

	if (turn->keep) {
		json_decref(vehicle->kept);
		vehicle->kept = command_to_json(&visit->command);
	} else if (order->source == ORDER_REQUESTED && order->kind == COMMAND_PATROL) {
		visit->command.task = order->task;
		json_decref(vehicle->route);
		vehicle->route = command_to_json(&visit->command);
	}
}

/* A provisional start is answered before its commit. Its caller then asks the job's plugin, and
 * sends an update or an end, whose one commit stores both. */
static void agree(struct visit *visit, const char *message, json_t *members)
{
	if (visit->request.kind != REQUEST_START || !json_get_bool(visit->json, "provisional")) {
		ledger_reply(visit->service, visit->call, REFUSAL_NONE, message, members);
		return;
	}
	ledger_expect_answer(visit->service);
	ledger_reply_now(visit->service, visit->call, REFUSAL_NONE, message, members);
}

static void decide(struct visit *visit)
{
	struct vehicle *vehicle = visit->vehicle;
	struct request *request = &visit->request;
	const struct bus_call *call = visit->call;
	struct turn turn = vehicle_turn(vehicle);
	bool from_person = request->caller.role != CALLER_PLUGIN;
	/* A request that was passed on says itself who asked it, and in what order. */
	const char *asker = json_get_text(visit->json, "asker");
	const char *sender = *asker ? asker : call->sender;
	uint64_t sequence =
		*asker ? (uint64_t)json_get_integer(visit->json, "sequence") : call->sequence;

	request->overtaken = !(is_safety(request) && from_person) &&
			     sequence < vehicle->safety_sequence &&
			     strcmp(sender, vehicle->safety_sender) == 0;
	fencing_judge(visit);
	arbiter_request(&vehicle->seat, &turn, request);
	if (is_safety(request) && turn.order.source) {
		TEXT_SET(vehicle->safety_sender, "%s", sender);
		vehicle->safety_sequence = sequence;
	}
	send_order(visit, &turn.order);
	if (!turn.refusal)
		note_key(visit);
	keep_command(visit, &turn);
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
		agree(visit, turn.message, reply_members(visit, json_incref(ended)));
	json_decref(ended);
}

/* No job moves its vehicle before its start is stored: a restarted jobd would know nothing of it.
 */
static bool must_wait_for_start(const struct visit *visit)
{
	return visit->request.kind == REQUEST_COMMAND &&
	       visit->request.caller.role == CALLER_PLUGIN &&
	       ledger_start_is_pending(visit->vehicle);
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
	visit.request.caller.from_centre = is_from_centre(call);
	visit.request.kind = text_index(verbs, call->verb);
	if (!json_is_object(visit.json))
		ledger_reply_now(context, call, REFUSAL_INVALID, "a request is a JSON object",
				 NULL);
	else if (!json_nests_within(visit.json, 2 * JSON_USERS_MAX_DEPTH))
		ledger_reply_now(context, call, REFUSAL_INVALID, "a request nests at most 64 deep",
				 NULL);
	else if (!visit_read_caller(visit.json, &visit.request.caller, &error))
		ledger_reply_now(context, call, REFUSAL_INVALID, error.text, NULL);
	else if (!visit_find_vehicle(&visit, &error))
		refuse(&visit, REFUSAL_NOT_FOUND, error.text);
	else if (!visit_read_details(&visit, &error))
		refuse(&visit, REFUSAL_INVALID, error.text);
	else if (!has_room(&visit, &error))
		refuse(&visit, REFUSAL_UNAVAILABLE, error.text);
	else if (must_wait_for_start(&visit))
		ledger_postpone(context, call, on_request);
	else if (!answer_repeat(&visit))
		decide(&visit);
	mission_clear(&visit.command.route);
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

		if (!vehicle || vehicle->seat.record.from_centre != is_from_centre(call) ||
		    !arbiter_renew(&vehicle->seat, id, clock_now_ms()))
			json_array_append(unknown, json_array_get(ids, i));
	}
	ledger_reply_now(service, call, REFUSAL_NONE, "", json_pack("{so}", "unknown", unknown));
}

/* An entry for what another daemon did or refused by itself. It decides nothing. */
static void on_note(void *context, struct bus_call *call)
{
	struct service *service = context;
	json_t *note = bus_call_json(call);
	const char *name = json_get_text(note, "vehicle"), *action = json_get_text(note, "name");
	const struct vehicle *vehicle = table_get(&service->vehicles, name);
	struct caller caller = { 0 };
	struct error error;

	if (call->length > MAX_REQUEST_BYTES || !visit_read_caller(note, &caller, &error) ||
	    caller.role != CALLER_SYSTEM || is_from_centre(call) || !name_is_valid(name) ||
	    !name_is_valid(action)) {
		ledger_reply_now(service, call, REFUSAL_INVALID,
				 "a note is the site's system's, and names a vehicle and an action",
				 NULL);
		return;
	}
	if (ledger_trouble(service)) {
		ledger_reply_now(service, call, REFUSAL_UNAVAILABLE, ledger_trouble(service), NULL);
		return;
	}

	json_t *entry = entry_new(caller.name, name, action,
				  vehicle ? json_get_text(vehicle->job, "id") : "");

	json_object_set_new(entry, "time_ms", json_integer(json_get_integer(note, "time_ms")));
	if (json_is_object(json_object_get(note, "args")))
		json_object_set(entry, "args", json_object_get(note, "args"));
	ledger_entry(service, NULL, entry, json_get_bool(note, "ok"),
		     json_get_text(note, "message"));
	ledger_reply(service, call, REFUSAL_NONE, "", NULL);
}

void calls_serve(struct service *service)
{
	for (const char *const *verb = verbs; *verb; verb++)
		bus_serve(service->bus, *verb, on_request, service);
	bus_serve(service->bus, "fence", fencing_on_request, service);
	bus_serve(service->bus, "check_plan", fencing_on_check, service);
	bus_serve(service->bus, "note", on_note, service);
	bus_serve(service->bus, "renew", on_renew, service);
}
