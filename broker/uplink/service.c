#include "broker/uplink/service.h"

#include "libcommon/base/clock.h"
#include "libcommon/bus/metrics.h"
#include "libcommon/bus/shaped.h"
#include "libcommon/jobs/messages.h"
#include "libcommon/jobs/protocol.h"

#include <stdlib.h>

enum { RECORD_TIMEOUT_MS = 30000 };

/* A command that jobd has yet to answer. */
struct pending_command {
	LIST_ENTRY(pending_command) link;
	struct uplink *uplink;
	enum command_kind kind;
	char party[DE_TEXT_SIZE];
};

static void on_verdict(void *context, const struct bus_reply *reply)
{
	struct pending_command *pending = context;

	unit_take_verdict(&pending->uplink->unit, pending->kind, pending->party, reply);
	LIST_REMOVE(pending, link);
	free(pending);
}

static void ask_arbiter(void *context, const struct command *command, const char *party)
{
	struct uplink *uplink = context;
	const struct unit_settings *settings = &uplink->unit.settings;
	struct pending_command *pending = NEW(struct pending_command);
	json_t *order = command_to_json(command), *logged = json_copy(order);
	const struct jobs_request request = { REQUEST_COMMAND,	    settings->operator_name,
					      .role = CALLER_PILOT, .vehicle = settings->vehicle,
					      .command = order,	    .args = logged };

	pending->uplink = uplink;
	pending->kind = command->kind;
	TEXT_SET(pending->party, "%s", party);
	LIST_INSERT_HEAD(&uplink->pending, pending, link);
	json_object_del(logged, "command");
	json_object_del(logged, "task");
	json_object_del(logged, "job");
	json_object_set_new(logged, "party", json_foreign_text(party));
	jobs_ask(uplink->bus, uplink->arbiter, &request, on_verdict, pending);
	json_decref(order);
	json_decref(logged);
}

static void to_modules(void *context, const void *bytes, size_t length)
{
	struct uplink *uplink = context;

	bus_publish(uplink->bus, uplink->down_topic, bytes, length);
}

static void publish(void *context, json_t *state)
{
	struct uplink *uplink = context;
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, DE_TOPIC_UPLINK, uplink->unit.settings.vehicle);
	bus_retain_json(uplink->bus, topic, json_incref(state), 0);
}

static void on_receipt(void *context, const struct bus_reply *reply)
{
	struct uplink *uplink = context;

	unit_take_receipt(&uplink->unit, json_get_bool(reply->json, "ok"));
}

static void record(void *context, json_t *entry)
{
	struct uplink *uplink = context;
	const struct bus_request request = { .to = uplink->arbiter,
					     .verb = "note",
					     .timeout_ms = RECORD_TIMEOUT_MS,
					     .on_reply = on_receipt,
					     .context = uplink };
	json_t *note = json_pack("{ss ss ss}", "operator", OPERATOR_UPLINK, "role",
				 caller_role_names[CALLER_SYSTEM], "vehicle",
				 uplink->unit.settings.vehicle);

	json_object_update(note, entry);
	bus_request_json(uplink->bus, &request, note);
}

static const struct unit_actions actions = {
	.log_in = uplink_log_in,
	.check_licence = uplink_check_licence,
	.dial = uplink_dial,
	.hang_up = uplink_hang_up,
	.to_cloud = uplink_to_cloud,
	.to_modules = to_modules,
	.publish = publish,
	.command = ask_arbiter,
	.power = uplink_power,
	.store = uplink_store,
	.record = record,
};

static struct unit *unit_of(void *context)
{
	return &((struct uplink *)context)->unit;
}

static json_t *json_of(const struct bus_message *message)
{
	struct error error;

	return json_parse(message->payload, message->length, &error);
}

static void on_up(void *context, const struct bus_message *message)
{
	unit_take_up(unit_of(context), message->payload, message->length);
}

static void on_special(void *context, const struct bus_message *message)
{
	unit_take_special(unit_of(context), message->payload, message->length, clock_now_ms());
}

static void on_notice(void *context, const struct bus_message *message)
{
	json_t *notice = json_of(message);

	unit_notice(unit_of(context), "", (int)json_get_integer(notice, "severity"), "%s",
		    json_get_text(notice, "text"));
	json_decref(notice);
}

static void on_modules(void *context, const struct bus_message *message)
{
	json_t *port = message->orphaned ? NULL : json_of(message);

	unit_take_modules(unit_of(context), json_object_get(port, "modules"), clock_now_ms());
	json_decref(port);
}

static void on_status(void *context, const struct bus_message *message)
{
	struct vehicle_status status = { 0 };
	bool heard = bus_read(message, vehicle_status_shape, &status);

	unit_take_status(unit_of(context), heard ? &status : NULL, !message->orphaned,
			 clock_now_ms());
}

static void on_telemetry(void *context, const struct bus_message *message)
{
	struct telemetry telemetry;

	bus_read(message, telemetry_shape, &telemetry);
	unit_take_telemetry(unit_of(context), &telemetry);
}

static void on_control(void *context, const struct bus_message *message)
{
	struct uplink *uplink = context;
	json_t *json = json_of(message);
	struct jobs_control control;

	if (bus_read_json(message->topic, json, 0, jobs_control_shape, &control))
		TEXT_SET(uplink->arbiter, "%s", control.arbiter);
	json_decref(json);
}

static void collect(void *context, struct metrics *metrics)
{
	const struct uplink *uplink = context;
	const struct unit *unit = &uplink->unit;

	metrics_gauge(metrics, "uplink_online", "Whether the unit is in the DroneEngage cloud.",
		      unit->line.phase == UNIT_ONLINE);
	metrics_counter(metrics, "uplink_connections_total", "Times that it came online.",
			(double)unit->line.connections);
	metrics_counter(metrics, "uplink_failed_logins_total", "Logins that failed.",
			(double)unit->line.failed_logins);
	metrics_counter(metrics, "uplink_received_total", "Messages from the cloud.",
			(double)unit->received);
	metrics_counter(metrics, "uplink_sent_total", "Messages to the cloud.",
			(double)uplink->cloud.sent);
	metrics_counter(metrics, "uplink_dropped_total",
			"Messages that a slow line had no room for.",
			(double)uplink->cloud.dropped);
	metrics_counter(metrics, "uplink_malformed_total", "Messages that could not be read.",
			(double)unit->malformed);
	metrics_counter(metrics, "uplink_refused_total", "Requests that uplinkd itself refused.",
			(double)unit->refused);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct uplink *uplink = context;

	uplink_cloud_tick(uplink);
	uplink_power_tick(uplink);
	unit_tick(&uplink->unit, clock_now_ms());
	timer_after(uplink->tick, UNIT_TICK_MS);
}

static void join_bus(struct uplink *uplink, const char *dir)
{
	const char *vehicle = uplink->unit.settings.vehicle;
	char name[BUS_TOPIC_SIZE];

	TEXT_SET(name, "uplink.%s", vehicle);
	uplink->bus =
		bus_open(uplink->base,
			 &(struct bus_options){ .dir = dir, .name = name, .class_name = "uplink" });
	bus_offer_metrics(uplink->bus, collect, uplink);
	TEXT_SET(uplink->arbiter, JOBS_LOCAL_ARBITER);
	TEXT_SET(uplink->down_topic, DE_TOPIC_DOWN, vehicle);

#define LISTEN(format, handler) \
	(TEXT_SET(name, format, vehicle), bus_subscribe(uplink->bus, name, handler, uplink))
	LISTEN(DE_TOPIC_MODULES, on_modules);
	LISTEN(DE_TOPIC_UP, on_up);
	LISTEN(DE_TOPIC_SPECIAL, on_special);
	LISTEN(DE_TOPIC_NOTICE, on_notice);
	LISTEN("vehicle.%s.status", on_status);
	LISTEN("vehicle.%s.telemetry", on_telemetry);
	LISTEN("vehicle.%s.control", on_control);
#undef LISTEN
}

struct uplink *uplink_open(const struct daemon *daemon, struct uplink_options *options)
{
	struct uplink *uplink = NEW(struct uplink);
	struct unit *unit = &uplink->unit;
	struct error error;

	uplink_make_identity(options);
	uplink->saver = saver_new(daemon->base);
	uplink->base = daemon->base;
	uplink->options = options;
	unit->actions = &actions;
	unit->context = uplink;
	unit->settings = options->settings;
	unit->identity = options->identity;
	if (!unit_load_plan(unit, json_incref(options->plan), &error))
		log_warning("%s: %s; going on without a plan", options->plan_path, error.text);
	join_bus(uplink, daemon->dir);
	unit_start(unit, clock_now_ms());
	uplink->tick = must(evtimer_new(uplink->base, on_tick, uplink));
	timer_after(uplink->tick, UNIT_TICK_MS);
	return uplink;
}

void uplink_close(struct uplink *uplink)
{
	saver_free(uplink->saver);
	uplink_cloud_close(uplink);
	bus_close(uplink->bus);
	for (struct pending_command *pending = LIST_FIRST(&uplink->pending), *next; pending;
	     pending = next) {
		next = LIST_NEXT(pending, link);
		free(pending);
	}
	event_free(uplink->tick);
	unit_clear(&uplink->unit);
	free(uplink);
}
