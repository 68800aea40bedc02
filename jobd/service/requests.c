/* The requests of muster-jobs(7), from their JSON to the arbiter and back. */
#include "jobd/service/incoming.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"

#include <stdlib.h>
#include <string.h>

/* A caller allows 5 s more than the link may take. A command is refused unless this much of that is
 * left, so none is carried out over 3 s late. */
enum { SPARE_MS = 2000 };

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

static struct journal_entry entry_for(const struct incoming_request *incoming)
{
	const struct request *request = &incoming->request;
	const struct vehicle *vehicle = incoming->vehicle;
	const char *name = logged_as[request->kind];

	if (request->kind == REQUEST_SERVICE && incoming->wire.in_service)
		name = "in_service";
	if (request->kind == REQUEST_COMMAND || request->kind == REQUEST_DRIVER) {
		const char *own = json_get_text(incoming->wire.command, "command");

		name = name_is_valid(incoming->wire.name) ? incoming->wire.name
		       : name_is_valid(own)		  ? own
							  : name;
	}

	struct journal_entry entry =
		entry_new(request->caller.name, vehicle ? vehicle->name : "", name,
			  vehicle ? json_get_text(vehicle->job, "id") : "");

	entry.args = incoming->wire.args;
	return entry;
}

static void refuse(struct incoming_request *incoming, enum refusal refusal, const char *message)
{
	if (commit_problem(incoming->service)) {
		reply_now(incoming->service, incoming->call, refusal, message, NULL);
		return;
	}
	/* fleetd may ask to end a job that has just ended by itself. That is not worth logging. */
	if (incoming->request.caller.role != CALLER_SYSTEM || refusal != REFUSAL_NOT_FOUND)
		journal_add(incoming->service, NULL, entry_for(incoming), false, message);
	reply_after_commit(incoming->service, incoming->call, refusal, message,
			   incoming->vehicle
				   ? &(struct jobs_reply){ .control = vehicle_control_message(
								   incoming->vehicle) }
				   : NULL);
}

static bool is_safety(const struct request *request)
{
	return request->kind == REQUEST_COMMAND && command_is_safety(request->command);
}

/* Whether jobd can take the request now. A request that stops a vehicle is always taken. */
static bool has_room(const struct incoming_request *incoming, struct error *error)
{
	const struct request *request = &incoming->request;
	const char *trouble = commit_problem(incoming->service);

	if (is_safety(request) || request->kind == REQUEST_END || request->force ||
	    (request->kind == REQUEST_GRANT && !request->lasts_ms) ||
	    (request->kind == REQUEST_SERVICE && !request->in_service))
		return true;
	if (trouble)
		return FAIL(error, "not sent: %s", trouble);
	if (!incoming->patience_ms)
		return true;
	if (incoming->call->deadline_ms - clock_now_ms() < incoming->patience_ms + SPARE_MS)
		return FAIL(error, "not sent: the command reached the arbiter too late");
	if (incoming->vehicle->order_count >= MAX_ORDERS)
		return FAIL(error, "not sent: %d commands are waiting for the vehicle's link",
			    MAX_ORDERS);
	return true;
}

static void update_job(struct incoming_request *incoming)
{
	struct vehicle *vehicle = incoming->vehicle;
	json_t *text = incoming->wire.text ?: json_object_get(vehicle->job, "text");
	json_t *links = json_object_get(vehicle->job, "links");
	json_t *merged = json_copy(links);

	json_object_update(merged, incoming->wire.links);
	if (!json_equal(text, json_object_get(vehicle->job, "text")) ||
	    !json_equal(merged, links)) {
		struct journal_entry entry = entry_for(incoming);

		json_object_set(vehicle->job, "text", text);
		json_object_set(vehicle->job, "links", merged);
		entry.args = json_pack("{sO sO}", "text", text, "links", merged);
		journal_add(incoming->service, vehicle, entry, true, json_string_value(text));
		json_decref(entry.args);
		commit_vehicle(vehicle);
	}
	json_decref(merged);
}

static void send_order(struct incoming_request *incoming, const struct order *order)
{
	const struct journal_entry logged = entry_for(incoming),
				   *entry = order->replies ? &logged : NULL;

	if (order->source != ORDER_DRIVER) {
		link_commands_send(incoming->vehicle, order, &incoming->command, incoming->call,
				   entry);
		return;
	}
	link_commands_send_payload(incoming->vehicle, order,
				   json_pack("{ss ss sI sO?}", "name", incoming->wire.name,
					     "operator", incoming->request.caller.name, "task",
					     (json_int_t)order->task, "payload",
					     incoming->wire.payload),
				   incoming->patience_ms, incoming->call, entry);
}

/* True if the start is one that has been seen before, and is answered. */
static bool answer_repeat(struct incoming_request *incoming)
{
	const struct start_key *first =
		*incoming->key.digest ? keys_find(incoming->service, incoming->key.digest) : NULL;

	if (!first)
		return false;
	if (strcmp(first->fingerprint, incoming->key.fingerprint) != 0)
		refuse(incoming, REFUSAL_INVALID,
		       "that idempotency key was used for another request");
	else if (!first->taken)
		refuse(incoming, REFUSAL_CONFLICT,
		       "the job with that idempotency key is still starting; ask again");
	else
		reply_after_commit(incoming->service, incoming->call, REFUSAL_NONE,
				   "it was started before",
				   &(struct jobs_reply){
					   .repeats = first->job,
					   .control = vehicle_control_message(incoming->vehicle) });
	return true;
}

/* Call it before the decision is recorded, while the vehicle still has the job that the request may
 * end. */
static void note_key(const struct incoming_request *incoming)
{
	const struct request *request = &incoming->request;

	if (*incoming->key.digest)
		keys_add(incoming->service, &incoming->key, request->job);
	else if (request->kind == REQUEST_UPDATE ||
		 (request->kind == REQUEST_COMMAND && request->caller.role == CALLER_PLUGIN))
		keys_confirm(incoming->service, json_get_text(incoming->vehicle->job, "id"));
}

static void keep_command(struct incoming_request *incoming, const struct decision *decision)
{
	struct vehicle *vehicle = incoming->vehicle;
	const struct order *order = &decision->order;

	if (decision->keep) {
		json_decref(vehicle->kept);
		vehicle->kept = command_to_json(&incoming->command);
		vehicle->kept_changed = true;
	} else if (order->source == ORDER_REQUESTED && order->kind == COMMAND_PATROL) {
		incoming->command.task = order->task;
		json_decref(vehicle->route);
		vehicle->route = command_to_json(&incoming->command);
		vehicle->route_changed = true;
	}
}

/* A provisional start is answered before its commit. Its caller then asks the job's plugin, and
 * sends an update or an end, whose one commit stores both. */
static void agree(struct incoming_request *incoming, const char *message, json_t *ended_job)
{
	const struct vehicle *vehicle = incoming->vehicle;
	struct jobs_reply reply = { .controller = vehicle->control.record.controller,
				    .job = ended_job ?: vehicle->job,
				    .control = vehicle_control_message(vehicle) };

	if (incoming->request.kind == REQUEST_GRANT)
		reply.grant = vehicle_grant_message(vehicle);
	if (!incoming->wire.provisional) {
		reply_after_commit(incoming->service, incoming->call, REFUSAL_NONE, message,
				   &reply);
		return;
	}
	commit_expect_answer(incoming->service);
	reply_now(incoming->service, incoming->call, REFUSAL_NONE, message, &reply);
}

static void decide(struct incoming_request *incoming)
{
	struct vehicle *vehicle = incoming->vehicle;
	struct request *request = &incoming->request;
	const struct bus_call *call = incoming->call;
	struct decision decision = vehicle_begin_decision(vehicle);
	bool from_person = request->caller.role != CALLER_PLUGIN;
	/* A request that was passed on says itself who asked it, and in what order. */
	const char *asker = incoming->wire.asker;
	const char *sender = *asker ? asker : call->sender;
	uint64_t sequence = *asker ? (uint64_t)incoming->wire.sequence : call->sequence;

	request->overtaken = !(is_safety(request) && from_person) &&
			     sequence < vehicle->safety_sequence &&
			     strcmp(sender, vehicle->safety_sender) == 0;
	geofence_check_request(incoming);
	arbiter_request(&vehicle->control, &decision, request);
	if (is_safety(request) && decision.order.source) {
		TEXT_SET(vehicle->safety_sender, "%s", sender);
		vehicle->safety_sequence = sequence;
	}
	send_order(incoming, &decision.order);
	if (!decision.refusal)
		note_key(incoming);
	keep_command(incoming, &decision);
	if (request->kind == REQUEST_COMMAND && !decision.refusal && !decision.order.replies)
		journal_add(incoming->service, NULL, entry_for(incoming), true, decision.message);
	if (request->kind == REQUEST_UPDATE && !decision.refusal)
		update_job(incoming);

	json_t *ended = vehicle_record_decision(vehicle, &decision, &incoming->wire);

	if (decision.refusal)
		refuse(incoming, decision.refusal, decision.message);
	else if (!decision.order.replies)
		agree(incoming, decision.message, ended);
	json_decref(ended);
}

/* No job moves its vehicle before its start is stored: a restarted jobd would know nothing of it.
 */
static bool must_wait_for_start(const struct incoming_request *incoming)
{
	return incoming->request.kind == REQUEST_COMMAND &&
	       incoming->request.caller.role == CALLER_PLUGIN &&
	       commit_start_is_pending(incoming->vehicle);
}

static bus_call_fn on_request;

static void arbitrate(struct incoming_request *incoming)
{
	struct error error;

	if (!incoming_find_vehicle(incoming, &error))
		refuse(incoming, REFUSAL_NOT_FOUND, error.text);
	else if (!incoming_read_details(incoming, &error))
		refuse(incoming, REFUSAL_INVALID, error.text);
	else if (!has_room(incoming, &error))
		refuse(incoming, REFUSAL_UNAVAILABLE, error.text);
	else if (must_wait_for_start(incoming))
		commit_postpone_call(incoming->service, incoming->call, on_request);
	else if (!answer_repeat(incoming))
		decide(incoming);
	mission_clear(&incoming->command.route);
}

static void renew_leases(const struct incoming_request *incoming)
{
	struct service *service = incoming->service;
	json_t *unknown = json_array(), *each;
	size_t index;

	json_array_foreach(incoming->wire.ids, index, each) {
		const char *id = json_string_value(each);
		struct vehicle *vehicle = id ? table_get(&service->jobs, id) : NULL;

		if (!vehicle ||
		    vehicle->control.record.from_centre != is_from_centre(incoming->call) ||
		    !arbiter_renew(&vehicle->control, id, clock_now_ms()))
			json_array_append(unknown, each);
	}
	reply_now(service, incoming->call, REFUSAL_NONE, "",
		  &(struct jobs_reply){ .unknown = unknown });
	json_decref(unknown);
}

/* An entry for what another daemon did or refused by itself. It decides nothing. */
static void add_note(const struct incoming_request *incoming)
{
	struct service *service = incoming->service;
	const struct jobs_request *note = &incoming->wire;
	const struct vehicle *vehicle = table_get(&service->vehicles, note->vehicle);

	if (note->role != CALLER_SYSTEM || is_from_centre(incoming->call) ||
	    !name_is_valid(note->vehicle) || !name_is_valid(note->name)) {
		reply_now(service, incoming->call, REFUSAL_INVALID,
			  "a note is the site's system's, and names a vehicle and an action", NULL);
		return;
	}
	if (commit_problem(service)) {
		reply_now(service, incoming->call, REFUSAL_UNAVAILABLE, commit_problem(service),
			  NULL);
		return;
	}

	struct journal_entry entry = entry_new(note->operator_name, note->vehicle, note->name,
					       vehicle ? json_get_text(vehicle->job, "id") : "");

	entry.time_ms = note->time_ms;
	entry.args = note->args;
	journal_add(service, NULL, entry, note->ok, note->message);
	reply_after_commit(service, incoming->call, REFUSAL_NONE, "", NULL);
}

static bool read_request(struct incoming_request *incoming, struct error *error)
{
	struct bus_call *call = incoming->call;
	enum request_kind kind = text_index(request_names, call->verb);

	incoming->request.kind = incoming->wire.kind = kind;
	incoming->request.caller.from_centre = is_from_centre(call);
	if (call->length > MAX_REQUEST_BYTES)
		return FAIL(error, "a request has at most %d bytes", MAX_REQUEST_BYTES);
	if (!json_nests_within(bus_call_json(call), 2 * JSON_USERS_MAX_DEPTH))
		return FAIL(error, "a request nests at most 64 deep");
	return shape_read(jobs_request_shapes[kind], bus_call_json(call), 0, &incoming->wire,
			  error) &&
	       (!incoming->wire.operator_name || incoming_read_caller(incoming, error));
}

static void on_request(void *context, struct bus_call *call)
{
	struct incoming_request incoming = { .service = context,
					     .call = call,
					     .wire = { .job = "", .reason = "" } };
	struct error error;

	if (!read_request(&incoming, &error)) {
		reply_now(context, call, REFUSAL_INVALID, error.text, NULL);
		return;
	}
	switch (incoming.wire.kind) {
	case REQUEST_FENCE:
		geofence_set(&incoming);
		break;
	case REQUEST_CHECK_PLAN:
		geofence_check_plan(&incoming);
		break;
	case REQUEST_NOTE:
		add_note(&incoming);
		break;
	case REQUEST_RENEW:
		renew_leases(&incoming);
		break;
	case REQUEST_READ:
		journal_serve_read(context, call, &incoming.wire);
		break;
	case REQUEST_JOB_ARGS:
		journal_serve_job_args(context, call, &incoming.wire);
		break;
	case REQUEST_ACKNOWLEDGE:
		journal_serve_acknowledge(context, call, &incoming.wire);
		break;
	default:
		arbitrate(&incoming);
	}
}

void requests_serve(struct service *service)
{
	for (const char *const *verb = request_names; *verb; verb++)
		bus_serve(service->bus, *verb, on_request, service);
}
