/* The requests of muster-jobs(7), from their JSON to the arbiter and back. */
#include "jobd/service/visit.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"

#include <stdlib.h>
#include <string.h>

/* Of the 5 s that a caller allows beyond the link's time, so no command is played over 3 s late. */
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

static struct journal_entry entry_for(const struct visit *visit)
{
	const struct request *request = &visit->request;
	const struct vehicle *vehicle = visit->vehicle;
	const char *name = logged_as[request->kind];

	if (request->kind == REQUEST_SERVICE && visit->wire.in_service)
		name = "in_service";
	if (request->kind == REQUEST_COMMAND || request->kind == REQUEST_DRIVER) {
		const char *own = json_get_text(visit->wire.command, "command");

		name = name_is_valid(visit->wire.name) ? visit->wire.name
		       : name_is_valid(own)	       ? own
						       : name;
	}

	struct journal_entry entry =
		entry_new(request->caller.name, vehicle ? vehicle->name : "", name,
			  vehicle ? json_get_text(vehicle->job, "id") : "");

	entry.args = visit->wire.args;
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
		     visit->vehicle
			     ? &(struct jobs_reply){ .control = vehicle_control(visit->vehicle) }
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
	json_t *text = visit->wire.text ?: json_object_get(vehicle->job, "text");
	json_t *links = json_object_get(vehicle->job, "links");
	json_t *merged = json_copy(links);

	json_object_update(merged, visit->wire.links);
	if (!json_equal(text, json_object_get(vehicle->job, "text")) ||
	    !json_equal(merged, links)) {
		struct journal_entry entry = entry_for(visit);

		json_object_set(vehicle->job, "text", text);
		json_object_set(vehicle->job, "links", merged);
		entry.args = json_pack("{sO sO}", "text", text, "links", merged);
		ledger_entry(visit->service, vehicle, entry, true, json_string_value(text));
		json_decref(entry.args);
		ledger_touch(vehicle);
	}
	json_decref(merged);
}

static void send_order(struct visit *visit, const struct order *order)
{
	const struct journal_entry logged = entry_for(visit),
				   *entry = order->replies ? &logged : NULL;

	if (order->source != ORDER_DRIVER) {
		errand_send(visit->vehicle, order, &visit->command, visit->call, entry);
		return;
	}
	errand_dispatch(visit->vehicle, order,
			json_pack("{ss ss sI sO?}", "name", visit->wire.name, "operator",
				  visit->request.caller.name, "task", (json_int_t)order->task,
				  "payload", visit->wire.payload),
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
			     &(struct jobs_reply){ .repeats = first->job,
						   .control = vehicle_control(visit->vehicle) });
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
static void agree(struct visit *visit, const char *message, json_t *ended_job)
{
	const struct vehicle *vehicle = visit->vehicle;
	struct jobs_reply reply = { .controller = vehicle->seat.record.controller,
				    .job = ended_job ?: vehicle->job,
				    .control = vehicle_control(vehicle) };

	if (visit->request.kind == REQUEST_GRANT)
		reply.grant = vehicle_grant(vehicle);
	if (!visit->wire.provisional) {
		ledger_reply(visit->service, visit->call, REFUSAL_NONE, message, &reply);
		return;
	}
	ledger_expect_answer(visit->service);
	ledger_reply_now(visit->service, visit->call, REFUSAL_NONE, message, &reply);
}

static void decide(struct visit *visit)
{
	struct vehicle *vehicle = visit->vehicle;
	struct request *request = &visit->request;
	const struct bus_call *call = visit->call;
	struct turn turn = vehicle_turn(vehicle);
	bool from_person = request->caller.role != CALLER_PLUGIN;
	/* A request that was passed on says itself who asked it, and in what order. */
	const char *asker = visit->wire.asker;
	const char *sender = *asker ? asker : call->sender;
	uint64_t sequence = *asker ? (uint64_t)visit->wire.sequence : call->sequence;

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

	json_t *ended = vehicle_settle(vehicle, &turn, &visit->wire);

	if (turn.refusal)
		refuse(visit, turn.refusal, turn.message);
	else if (!turn.order.replies)
		agree(visit, turn.message, ended);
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

static bus_call_fn on_request;

static void arbitrate(struct visit *visit)
{
	struct error error;

	if (!visit_find_vehicle(visit, &error))
		refuse(visit, REFUSAL_NOT_FOUND, error.text);
	else if (!visit_read_details(visit, &error))
		refuse(visit, REFUSAL_INVALID, error.text);
	else if (!has_room(visit, &error))
		refuse(visit, REFUSAL_UNAVAILABLE, error.text);
	else if (must_wait_for_start(visit))
		ledger_postpone(visit->service, visit->call, on_request);
	else if (!answer_repeat(visit))
		decide(visit);
	mission_clear(&visit->command.route);
}

static void renew_leases(const struct visit *visit)
{
	struct service *service = visit->service;
	json_t *unknown = json_array(), *each;
	size_t index;

	json_array_foreach(visit->wire.ids, index, each) {
		const char *id = json_string_value(each);
		struct vehicle *vehicle = id ? table_get(&service->jobs, id) : NULL;

		if (!vehicle || vehicle->seat.record.from_centre != is_from_centre(visit->call) ||
		    !arbiter_renew(&vehicle->seat, id, clock_now_ms()))
			json_array_append(unknown, each);
	}
	ledger_reply_now(service, visit->call, REFUSAL_NONE, "",
			 &(struct jobs_reply){ .unknown = unknown });
	json_decref(unknown);
}

/* An entry for what another daemon did or refused by itself. It decides nothing. */
static void add_note(const struct visit *visit)
{
	struct service *service = visit->service;
	const struct jobs_request *note = &visit->wire;
	const struct vehicle *vehicle = table_get(&service->vehicles, note->vehicle);

	if (note->role != CALLER_SYSTEM || is_from_centre(visit->call) ||
	    !name_is_valid(note->vehicle) || !name_is_valid(note->name)) {
		ledger_reply_now(service, visit->call, REFUSAL_INVALID,
				 "a note is the site's system's, and names a vehicle and an action",
				 NULL);
		return;
	}
	if (ledger_trouble(service)) {
		ledger_reply_now(service, visit->call, REFUSAL_UNAVAILABLE, ledger_trouble(service),
				 NULL);
		return;
	}

	struct journal_entry entry = entry_new(note->operator_name, note->vehicle, note->name,
					       vehicle ? json_get_text(vehicle->job, "id") : "");

	entry.time_ms = note->time_ms;
	entry.args = note->args;
	ledger_entry(service, NULL, entry, note->ok, note->message);
	ledger_reply(service, visit->call, REFUSAL_NONE, "", NULL);
}

static bool read_request(struct visit *visit, struct error *error)
{
	struct bus_call *call = visit->call;
	enum request_kind kind = text_index(request_names, call->verb);

	visit->request.kind = visit->wire.kind = kind;
	visit->request.caller.from_centre = is_from_centre(call);
	if (call->length > MAX_REQUEST_BYTES)
		return FAIL(error, "a request has at most %d bytes", MAX_REQUEST_BYTES);
	if (!json_nests_within(bus_call_json(call), 2 * JSON_USERS_MAX_DEPTH))
		return FAIL(error, "a request nests at most 64 deep");
	return shape_read(jobs_request_shapes[kind], bus_call_json(call), 0, &visit->wire, error) &&
	       (!visit->wire.operator_name || visit_read_caller(visit, error));
}

static void on_request(void *context, struct bus_call *call)
{
	struct visit visit = { .service = context,
			       .call = call,
			       .wire = { .job = "", .reason = "" } };
	struct error error;

	if (!read_request(&visit, &error)) {
		ledger_reply_now(context, call, REFUSAL_INVALID, error.text, NULL);
		return;
	}
	switch (visit.wire.kind) {
	case REQUEST_FENCE:
		fencing_set(&visit);
		break;
	case REQUEST_CHECK_PLAN:
		fencing_check_plan(&visit);
		break;
	case REQUEST_NOTE:
		add_note(&visit);
		break;
	case REQUEST_RENEW:
		renew_leases(&visit);
		break;
	case REQUEST_READ:
		readers_read(context, call, &visit.wire);
		break;
	case REQUEST_ACKNOWLEDGE:
		readers_acknowledge(context, call, &visit.wire);
		break;
	default:
		arbitrate(&visit);
	}
}

void calls_serve(struct service *service)
{
	for (const char *const *verb = request_names; *verb; verb++)
		bus_serve(service->bus, *verb, on_request, service);
}
