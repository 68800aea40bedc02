/* Orders on their way to a link. Each leaves before anything about it is stored, and is journaled
 * when its answer comes. */
#include "jobd/service/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>
#include <string.h>

struct pending_command {
	LIST_ENTRY(pending_command) link;
	int64_t id;
	struct vehicle *vehicle;
	struct order order;
	struct bus_pending *on_bus;
	struct bus_call *call; /* or NULL */
	struct journal_entry
		entry; /* its command is "" for a repeated cancel, which is not logged */
};

static void pending_free(struct pending_command *pending)
{
	pending->vehicle->order_count--;
	LIST_REMOVE(pending, link);
	json_decref(pending->entry.args);
	free(pending);
}

static enum answer_kind read_answer(const struct bus_reply *reply, char message[MESSAGE_SIZE])
{
	const char *trouble = bus_outcome_text(reply->outcome);

	if (bus_outcome_not_delivered(reply->outcome)) {
		text_format(message, MESSAGE_SIZE, "not sent: %s",
			    reply->outcome == BUS_NO_CLIENT ? "the vehicle's link is not running"
							    : trouble);
		return ANSWER_NOT_SENT;
	}
	if (!json_is_boolean(json_object_get(reply->json, "ok"))) {
		text_format(message, MESSAGE_SIZE, "it may or may not have reached the vehicle: %s",
			    reply->outcome == BUS_ANSWERED ? "the link's answer is malformed"
							   : trouble);
		return ANSWER_UNKNOWN;
	}
	text_format(message, MESSAGE_SIZE, "%s", json_get_text(reply->json, "message"));
	return json_get_bool(reply->json, "ok") ? ANSWER_DONE : ANSWER_REFUSED;
}

static void on_answer(void *context, const struct bus_reply *reply)
{
	struct pending_command *pending = context;
	struct vehicle *vehicle = pending->vehicle;
	struct service *service = vehicle->service;
	struct decision decision = vehicle_begin_decision(vehicle);
	char message[MESSAGE_SIZE];
	enum answer_kind answer = read_answer(reply, message);

	if (*pending->entry.command) {
		commit_change(service, CHANGE_ANSWERED, pending->id, NULL, NULL);
		journal_add(service, NULL, pending->entry, answer == ANSWER_DONE, message);
	}
	arbiter_answer(&vehicle->control, &decision, &pending->order, answer, message);
	vehicle_carry_out(vehicle, &decision);

	struct jobs_reply members = { .control = vehicle_control_message(vehicle) };

	if (pending->order.source == ORDER_DRIVER)
		members.answer = reply->json;
	else
		members.task = pending->order.task;
	if (pending->call)
		reply_after_commit(service, pending->call,
				   answer == ANSWER_DONE      ? REFUSAL_NONE
				   : answer == ANSWER_REFUSED ? REFUSAL_INVALID
							      : REFUSAL_UNAVAILABLE,
				   message, &members);
	pending_free(pending);
}

static json_t *payload_of(const struct vehicle *vehicle, const struct order *order,
			  const struct command *given)
{
	struct command command =
		order->source == ORDER_REQUESTED ? *given : command_of(order->kind);
	struct error error;

	/* If it cannot be read, the link refuses what is left of it. */
	if (order->source == ORDER_KEPT && !command_from_json(vehicle->kept, &command, &error))
		log_error("%s: the kept command is damaged: %s", vehicle->name, error.text);
	command.kind = order->kind;
	command.task = order->task;
	command.item = order->item;
	TEXT_SET(command.job, "%s", order->job);

	json_t *payload = command_to_json(&command);

	if (order->source == ORDER_KEPT)
		mission_clear(&command.route);
	return payload;
}

/* So that the log shows the command even if jobd dies before the answer. */
static void note_sent(const struct pending_command *pending)
{
	struct journal_entry entry = pending->entry;

	entry.time_ms = clock_wall_ms();
	entry.args = args_as_shown(entry.args);
	commit_change(pending->vehicle->service, CHANGE_SENT, pending->id, NULL,
		      shape_to_text(unanswered_entry_shape, &entry, 0));
	json_decref(entry.args);
	commit_expect_answer(pending->vehicle->service);
}

void link_commands_send_payload(struct vehicle *vehicle, const struct order *order, json_t *payload,
				int64_t timeout_ms, struct bus_call *call,
				const struct journal_entry *entry)
{
	struct service *service = vehicle->service;
	struct pending_command *pending = NEW(struct pending_command);
	char link[BUS_NAME_SIZE];
	const struct bus_request request = {
		.to = link,
		.verb = order->source == ORDER_DRIVER ? LINK_VERB_DRIVER : "command",
		.timeout_ms = timeout_ms,
		.urgent = command_is_safety(order->kind),
		.on_reply = on_answer,
		.context = pending,
	};

	TEXT_SET(link, "link.%s", vehicle->name);
	pending->on_bus = bus_request_json(service->bus, &request, payload);
	pending->id = ++service->last_order;
	pending->vehicle = vehicle;
	pending->order = *order;
	pending->call = call;
	LIST_INSERT_HEAD(&service->pending_commands, pending, link);
	vehicle->order_count++;
	if (!entry)
		return;
	pending->entry = *entry;
	json_incref(entry->args);
	note_sent(pending);
}

void link_commands_send(struct vehicle *vehicle, const struct order *order,
			const struct command *given, struct bus_call *call,
			const struct journal_entry *entry)
{
	if (!order->source || (order->repeat && vehicle->order_count >= MAX_ORDERS))
		return;

	const struct journal_entry own =
		entry_new(OPERATOR_SYSTEM, vehicle->name, command_names[order->kind],
			  json_get_text(vehicle->job, "id"));

	if (!order->replies && !order->repeat)
		entry = &own;
	link_commands_send_payload(vehicle, order, payload_of(vehicle, order, given),
				   command_patience_ms(order->kind), order->replies ? call : NULL,
				   entry);
}

void link_commands_drop(struct service *service)
{
	for (struct pending_command *pending = LIST_FIRST(&service->pending_commands), *next;
	     pending; pending = next) {
		next = LIST_NEXT(pending, link);
		bus_cancel(pending->on_bus);
		if (pending->call)
			reply_now(service, pending->call, REFUSAL_UNAVAILABLE,
				  "it may or may not have reached the vehicle: jobd stopped", NULL);
		pending_free(pending);
	}
}
