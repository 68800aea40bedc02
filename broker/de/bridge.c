/* A port as a client of the bus. It publishes and answers, and never asks. */
#include "broker/de/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <event2/event.h>
#include <string.h>

enum { LIST_DELAY_MS = 20 };

/* The budget of each tick, so that a flood on the port cannot flood the bus, which carries
 * commands. */
static const struct port_budget full_budget = { 2500, 16 << 20, 10, 5 };

static bool publish(struct port *port, const char *topic, const void *bytes, size_t length)
{
	struct port_budget *left = &port->budget;
	bool sent = left->messages > 0 && left->bytes >= (int64_t)length &&
		    bus_publish(port->bus, topic, bytes, length);

	left->messages -= sent;
	left->bytes -= sent ? (int64_t)length : 0;
	port->bus_dropped += !sent;
	return sent;
}

bool bridge_deliver(struct port *port, const struct hub_module *to, const void *bytes,
		    size_t length)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, DE_TOPIC_TO, port->settings.vehicle, to->id);
	return publish(port, topic, bytes, length);
}

void bridge_to_uplink(void *context, bool cloud, const void *bytes, size_t length)
{
	struct port *port = context;

	publish(port, cloud ? port->up_topic : port->special_topic, bytes, length);
}

void bridge_notice(void *context, enum hub_severity severity, const char *text)
{
	struct port *port = context;
	char topic[BUS_TOPIC_SIZE];

	if (port->budget.notices <= 0)
		return;
	port->budget.notices--;
	log_at(severity == HUB_NOTICE ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "%s: %s",
	       port->settings.vehicle, text);
	TEXT_SET(topic, DE_TOPIC_NOTICE, port->settings.vehicle);
	bus_publish_json(
		port->bus, topic,
		json_pack("{si so}", "severity", severity, "text", json_foreign_text(text)));
}

static json_t *describe(const struct port *port)
{
	const char *path = port->settings.unix_socket.sun_path;
	json_t *state = must(json_pack("{ss ss? so}", "vehicle", port->settings.vehicle, "listen",
				       port->udp.fd >= 0 ? port->address : NULL, "socket",
				       json_text_or_null(path)));

	json_object_update_new(state, hub_describe(&port->hub));
	return state;
}

static void on_list_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct port *port = context;
	char topic[BUS_TOPIC_SIZE];

	port->hub.changed = false;
	port->budget.lists--;
	TEXT_SET(topic, DE_TOPIC_MODULES, port->settings.vehicle);
	bus_retain_json(port->bus, topic, describe(port), 0);
}

void bridge_publish_changes(struct port *port)
{
	if (port->hub.changed && port->budget.lists > 0 && !evtimer_pending(port->publish, NULL))
		timer_after(port->publish, LIST_DELAY_MS);
}

void bridge_tick(struct port *port)
{
	port->budget = full_budget;
}

static void on_modules_call(void *context, struct bus_call *call)
{
	const struct port *port = context;
	const struct hub *hub = &port->hub;
	uint64_t malformed = hub->malformed + port->chunks.malformed;
	uint64_t over_limit = hub->over_limit + port->chunks.over_limit;
	json_t *state = describe(port);

	json_object_update_new(state,
			       json_pack("{sI sI sI sI sI}", "received", (json_int_t)hub->received,
					 "malformed", (json_int_t)malformed, "gaps",
					 (json_int_t)port->chunks.gaps, "over_limit",
					 (json_int_t)over_limit, "bus_dropped",
					 (json_int_t)port->bus_dropped));
	for (size_t i = 0; i < hub->count; i++) {
		json_t *entry = json_array_get(json_object_get(state, "modules"), i);
		double age_s = (double)(clock_now_ms() - hub->modules[i]->heard_ms) / 1000;

		json_object_set_new(entry, "age_s", json_real(age_s));
		json_object_update_new(entry, send_queue_describe(hub->modules[i]->queue));
	}
	bus_answer_json(call, state);
}

static bool read_message(struct port *port, const struct bus_message *message,
			 struct de_envelope *out)
{
	const char *problem = de_envelope_parse(message->payload, message->length, out);

	if (problem) {
		port->hub.malformed++;
		port->hub.problem = problem;
	}
	return !problem;
}

static void on_down(void *context, const struct bus_message *message)
{
	struct port *port = context;
	struct de_envelope envelope;

	if (read_message(port, message, &envelope))
		hub_take_down(&port->hub, &envelope, message->payload, message->length);
	port_flush(port);
}

static void on_send(void *context, const struct bus_message *message)
{
	struct port *port = context;
	struct de_envelope envelope;

	if (read_message(port, message, &envelope))
		hub_take(&port->hub, NULL, &envelope, message->payload, message->length,
			 clock_now_ms());
	port_flush(port);
}

static void on_member(void *context, const struct bus_message *message)
{
	struct port *port = context;
	const char *id = strrchr(message->topic, '.') + 1;
	struct error error;
	json_t *body = message->length <= HUB_MAX_ID_BYTES
			       ? json_parse(message->payload, message->length, &error)
			       : NULL;

	if (message->cleared || message->orphaned)
		hub_leave(&port->hub, id);
	else if (name_is_valid(id) && strcmp(json_get_text(body, "a"), id) == 0)
		hub_register(&port->hub, NULL, body, clock_now_ms());
	json_decref(body);
	port_flush(port);
}

static void on_uplink(void *context, const struct bus_message *message)
{
	struct port *port = context;
	struct error error;
	json_t *uplink = json_parse(message->payload, message->length, &error);

	hub_set_uplink(&port->hub, uplink, uplink && !message->orphaned);
	port_flush(port);
}

/* Without the bus its modules and the uplink count as gone. Their retained state returns with it.
 */
static void on_state(void *context, enum bus_state state, const char *reason)
{
	struct port *port = context;

	if (state == BUS_CONNECTED)
		return;
	if (state == BUS_REFUSED)
		log_error("the bus refuses the port of %s: %s", port->settings.vehicle, reason);
	hub_set_uplink(&port->hub, NULL, false);
	for (size_t i = 0; i < port->hub.count; i++)
		hub_leave(&port->hub, port->hub.modules[i]->id);
	port_flush(port);
}

void bridge_open(struct port *port, const char *dir)
{
	const char *vehicle = port->settings.vehicle;
	char name[BUS_TOPIC_SIZE];

	TEXT_SET(name, DE_PORT_NAME, vehicle);
	port->bus = bus_open(port->base, &(struct bus_options){ .dir = dir,
								.name = name,
								.class_name = DE_PORT_CLASS,
								.on_state = on_state,
								.context = port,
								.quiet = true });
	bus_serve(port->bus, DE_VERB_MODULES, on_modules_call, port);
	TEXT_SET(name, DE_TOPIC_DOWN, vehicle);
	bus_subscribe(port->bus, name, on_down, port);
	TEXT_SET(name, DE_TOPIC_SEND, vehicle);
	bus_subscribe(port->bus, name, on_send, port);
	TEXT_SET(name, DE_TOPIC_UPLINK, vehicle);
	bus_subscribe(port->bus, name, on_uplink, port);
	TEXT_SET(name, DE_TOPIC_MEMBER, vehicle, "*");
	bus_subscribe(port->bus, name, on_member, port);
	TEXT_SET(port->up_topic, DE_TOPIC_UP, vehicle);
	TEXT_SET(port->special_topic, DE_TOPIC_SPECIAL, vehicle);
	port->budget = full_budget;
	port->publish = must(evtimer_new(port->base, on_list_due, port));
	timer_after(port->publish, 0);
}

void bridge_close(struct port *port)
{
	bus_close(port->bus);
	event_free(port->publish);
}
