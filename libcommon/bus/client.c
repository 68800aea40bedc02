/* The client's connections: greeting, heartbeat, loss and the next attempt. */
#include "libcommon/base/backoff.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/private.h"
#include "libcommon/daemon/flags.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FIRST_RETRY_MS = 20, MAX_RETRY_MS = 250, GREETING_BEAT_MS = 1000, MIN_BEAT_MS = 10 };

static void report(struct bus *bus, enum bus_state state, const char *reason)
{
	bool first = !bus->reported;

	if (!first && state == bus->state)
		return;
	bus->reported = true;
	bus->state = state;
	if (bus->quiet)
		log_debug("bus: %s", reason);
	else if (state == BUS_CONNECTED)
		log_info("on the bus as %s", bus->name);
	else if (state == BUS_REFUSED)
		log_error("the bus refuses %s: %s", bus->name, reason);
	else if (first)
		log_info("waiting for the bus: %s", reason);
	else
		log_warning("lost the bus: %s", reason);
	if (bus->on_state)
		bus->on_state(bus->context, state, reason);
}

static void close_channels(struct bus *bus)
{
	/* brokerd stops reading both as soon as one closes. */
	channel_flush(bus->telemetry);
	channel_free(bus->commands);
	channel_free(bus->telemetry);
	bus->commands = bus->telemetry = NULL;
	bus->connected = false;
}

static void give_up_attempt(struct bus *bus)
{
	bus->connected = false;
	bus_requests_fail(bus);
	bus_calls_detach(bus);
	close_channels(bus);
	timer_after(bus->timer, backoff_ms(FIRST_RETRY_MS, MAX_RETRY_MS, bus->failures++));
	report(bus, bus->refused ? BUS_REFUSED : BUS_LOST, bus->cause.text);
	bus_peers_lose_all(bus);
}

static void on_end(void *context)
{
	struct bus *bus = context;

	/* Replies and brokerd's reason may still be there to read. */
	channel_drain(bus->commands);
	if (*bus->farewell.text)
		bus->cause = bus->farewell;
	else if (*bus->commands->failure.text)
		bus->cause = bus->commands->failure;
	else if (bus->telemetry && *bus->telemetry->failure.text)
		bus->cause = bus->telemetry->failure;
	else
		error_set(&bus->cause, "brokerd closed the connection");
	give_up_attempt(bus);
}

static void on_frame(void *context, const struct frame *frame);

static struct channel *dial(struct bus *bus)
{
	static const struct channel_handlers handlers = { on_frame, on_end };
	struct sockaddr_un address;

	if (!channel_address(bus->dir, &address, &bus->cause))
		return NULL;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return channel_new(bus->base, fd, &handlers, bus);
	if (errno == ENOENT || errno == ECONNREFUSED)
		error_set(&bus->cause, "brokerd is not running in %s", bus->dir);
	else
		error_set(&bus->cause, "%s: %m", address.sun_path);
	if (fd >= 0)
		close(fd);
	return NULL;
}

static void greet(struct bus *bus)
{
	struct frame hello = frame_of(FRAME_HELLO, "", bus->hello, strlen(bus->hello));

	bus->farewell.text[0] = '\0';
	bus->refused = false;
	bus->commands = dial(bus);
	if (!bus->commands) {
		give_up_attempt(bus);
		return;
	}
	channel_carry_commands(bus->commands);
	channel_send(bus->commands, &hello, true);
	bus->beat_ms = GREETING_BEAT_MS;
	timer_after(bus->timer, bus->beat_ms);
}

static void attach(struct bus *bus, const struct frame *session)
{
	struct frame frame = { .type = FRAME_ATTACH, .topic = "", .id = session->id };

	bus->beat_ms = MAX(session->time_ms, MIN_BEAT_MS);
	timer_after(bus->timer, bus->beat_ms);
	bus->telemetry = dial(bus);
	if (bus->telemetry)
		channel_send(bus->telemetry, &frame, true);
	else
		channel_fail(bus->commands, "%s", bus->cause.text);
}

static void resume(struct bus *bus)
{
	bus->connected = true;
	bus->failures = 0;
	bus_topics_resume(bus);
	bus_requests_resume(bus);
	report(bus, BUS_CONNECTED, "connected");
}

static void on_frame(void *context, const struct frame *frame)
{
	struct bus *bus = context;

	if (frame->type == FRAME_EVENT || frame->type == FRAME_STATE) {
		bus_topics_deliver(bus, frame);
	} else if (frame->type == FRAME_REQUEST && bus->connected) {
		bus_calls_take(bus, frame);
	} else if (frame->type == FRAME_REPLY) {
		bus_requests_take_reply(bus, frame);
	} else if (frame->type == FRAME_SESSION && !bus->telemetry) {
		attach(bus, frame);
	} else if (frame->type == FRAME_WELCOME && bus->telemetry && !bus->connected) {
		resume(bus);
	} else if (frame->type == FRAME_NOTICE) {
		log_error("brokerd: %.*s", (int)frame->length, (const char *)frame->payload);
	} else if (frame->type == FRAME_GOODBYE) {
		error_set(&bus->farewell, "%.*s", (int)frame->length, (const char *)frame->payload);
		bus->refused = frame->id == FRAME_HELLO;
	} else if (frame->type != FRAME_BEAT) {
		channel_fail(bus->commands, "brokerd sent a frame of type %u out of turn",
			     frame->type);
	}
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct bus *bus = context;

	if (!bus->commands) {
		greet(bus);
		return;
	}
	channel_expect_beat(bus->commands);
	channel_send(bus->commands, &(struct frame){ .type = FRAME_BEAT, .topic = "" }, false);
	timer_after(bus->timer, bus->beat_ms);
}

char *bus_take_json(json_t *value)
{
	char *text = value ? json_to_text(value) : xstrdup("");

	json_decref(value);
	return text;
}

static char *describe(const char *name, const struct bus_options *options)
{
	const char *title = options->title ?: options->name ?: "";
	json_t *features = must(json_array());

	for (const char *const *feature = options->features; feature && *feature; feature++)
		json_array_append_new(features, json_foreign_text(*feature));
	return bus_take_json(json_pack("{so so so so so}", "name", json_foreign_text(name), "class",
				       json_foreign_text(options->class_name), "version",
				       json_foreign_text(options->version ?: muster_version),
				       "features", features, "title", json_foreign_text(title)));
}

struct bus *bus_open(struct event_base *base, const struct bus_options *options)
{
	struct bus *bus = NEW(struct bus);

	bus->base = base;
	bus->dir = xstrdup(options->dir);
	bus->name = options->name
			    ? xstrdup(options->name)
			    : xasprintf("%s.%d-%08x", options->class_name, getpid(), arc4random());
	bus->hello = describe(bus->name, options);
	bus->on_state = options->on_state;
	bus->context = options->context;
	bus->quiet = options->quiet;
	TAILQ_INIT(&bus->subscriptions);
	TAILQ_INIT(&bus->pending);
	bus->timer = must(evtimer_new(base, on_timer, bus));
	timer_after(bus->timer, 0);
	bus_metrics_serve(bus);
	return bus;
}

void bus_close(struct bus *bus)
{
	if (!bus)
		return;
	close_channels(bus);
	bus_requests_free(bus);
	bus_calls_detach(bus);
	bus_topics_free(bus);
	bus_peers_free(bus);
	table_clear(&bus->handlers, free);
	event_free(bus->timer);
	free(bus->collectors);
	free(bus->hello);
	free(bus->name);
	free(bus->dir);
	free(bus);
}

bool bus_is_connected(const struct bus *bus)
{
	return bus->connected;
}

const char *bus_name(const struct bus *bus)
{
	return bus->name;
}
