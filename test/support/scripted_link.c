#include "test/support/scripted_link.h"

#include "libcommon/bus/shaped.h"
#include "libcommon/link/service.h"
#include "test/support/test.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

enum { KINDS = COMMAND_ADOPT + 1, MAX_IGNORED = 256, REPORT_MS = 250, SELDOM_REPORT_MS = 1000 };

struct scripted_link {
	pthread_t thread;
	pthread_mutex_t lock;
	struct event_base *base;
	struct event *wake, *timer;
	int64_t report_due_ms;
	struct bus *bus;
	const char *status_topic, *telemetry_topic;
	atomic_bool connected, stopping;

	struct scripted_vehicle vehicle;
	struct {
		size_t count;
		int64_t at_ns;
		struct command last;
	} heard[KINDS];
	size_t ignored_count;
	struct bus_call *ignored[MAX_IGNORED];
};

static void on_status(void *context, const struct vehicle_status *status, int64_t now_ms)
{
	const struct scripted_link *link = context;

	bus_retain_shaped(link->bus, link->status_topic, vehicle_status_shape, status, now_ms);
}

static void on_telemetry(void *context, const struct telemetry *telemetry, int64_t now_ms)
{
	const struct scripted_link *link = context;

	bus_retain_shaped(link->bus, link->telemetry_topic, telemetry_shape, telemetry, now_ms);
}

static void on_answer(UNUSED void *context, void *ticket, bool ok, const char *message)
{
	link_service_answer(ticket, ok, message);
}

/* What a script or a command has changed is published at once, so that tests need not wait. */
static void step(struct scripted_link *link, bool has_changed)
{
	struct scripted_vehicle *vehicle = &link->vehicle;
	int64_t now_ms = clock_now_ms();

	scripted_vehicle_step(vehicle, now_ms);
	if (has_changed || now_ms >= link->report_due_ms) {
		scripted_vehicle_report(vehicle, now_ms);
		vehicle->link.status_due_ms = vehicle->link.telemetry_due_ms = now_ms;
		link->report_due_ms = now_ms + (vehicle->seldom ? SELDOM_REPORT_MS : REPORT_MS);
	}

	int64_t due_ms = link_step(&vehicle->link, now_ms);

	timer_at(link->timer, MIN(due_ms, link->report_due_ms));
}

static void on_command(void *context, struct bus_call *call)
{
	struct scripted_link *link = context;
	int64_t heard_ns = clock_now_ns();
	struct command command;
	struct error error;

	if (!command_from_json(bus_call_json(call), &command, &error)) {
		link_service_answer(call, false, error.text);
		return;
	}

	struct scripted_vehicle *vehicle = scripted_link_lock(link);

	link->heard[command.kind].count++;
	link->heard[command.kind].at_ns = heard_ns;
	mission_clear(&link->heard[command.kind].last.route);
	link->heard[command.kind].last = command;
	if (vehicle->manner == SCRIPTED_IGNORES && link->ignored_count < MAX_IGNORED) {
		link->ignored[link->ignored_count++] = call;
	} else {
		link_command(&vehicle->link,
			     &(struct link_request){ &command, call->sequence, call },
			     clock_now_ms());
		step(link, true);
	}
	pthread_mutex_unlock(&link->lock);
}

static void on_stop(void *context, const struct bus_message *message)
{
	struct scripted_link *link = context;
	json_t *stop = json_loadb(message->payload, message->length, 0, NULL);

	link_set_stopped(&scripted_link_lock(link)->link, json_get_bool(stop, "stopped"));
	pthread_mutex_unlock(&link->lock);
	json_decref(stop);
}

static void on_turn(evutil_socket_t fd, short what, void *context)
{
	struct scripted_link *link = context;
	eventfd_t count;

	if (what & EV_READ)
		eventfd_read(fd, &count);
	scripted_link_lock(link);
	step(link, what & EV_READ);
	pthread_mutex_unlock(&link->lock);
	if (link->stopping)
		event_base_loopbreak(link->base);
}

static void on_state(void *context, enum bus_state state, const char *reason UNUSED)
{
	struct scripted_link *link = context;

	link->connected = state == BUS_CONNECTED;
}

static void *run(void *context)
{
	struct scripted_link *link = context;

	event_base_dispatch(link->base);
	return NULL;
}

static void start_core(struct scripted_link *link)
{
	const struct link_driver driver = scripted_vehicle_driver(&link->vehicle);
	const char *boot = test_text("%016llx", (unsigned long long)clock_now_ns());

	link_init(&link->vehicle.link, &(struct link_options){ boot, "modes", 120000 }, &driver,
		  &(struct link_output){ on_status, on_telemetry, on_answer, link });
	scripted_vehicle_park(&link->vehicle);
}

struct scripted_link *scripted_link_start(const char *dir, const char *name)
{
	struct scripted_link *link = NEW(struct scripted_link);

	pthread_mutex_init(&link->lock, NULL);
	start_core(link);
	link->status_topic = test_text("vehicle.%s.status", name);
	link->telemetry_topic = test_text("vehicle.%s.telemetry", name);
	link->base = must(event_base_new());
	link->wake = event_new(link->base, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			       EV_READ | EV_PERSIST, on_turn, link);
	link->timer = evtimer_new(link->base, on_turn, link);
	event_add(link->wake, NULL);
	link->bus = bus_open(link->base, &(struct bus_options){ .dir = dir,
								.name = test_text("link.%s", name),
								.class_name = "link",
								.on_state = on_state,
								.context = link,
								.quiet = true });
	bus_serve(link->bus, "command", on_command, link);
	bus_subscribe(link->bus, test_text("vehicle.%s.stop", name), on_stop, link);
	step(link, true);
	ck_assert_int_eq(pthread_create(&link->thread, NULL, run, link), 0);
	WAIT_UNTIL_DOING(link->connected, 20, usleep(500));
	return link;
}

void scripted_link_stop(struct scripted_link *link)
{
	int wake_fd = event_get_fd(link->wake);

	link->stopping = true;
	eventfd_write(wake_fd, 1);
	pthread_join(link->thread, NULL);
	link_close(&link->vehicle.link);
	bus_close(link->bus);
	for (size_t i = 0; i < link->ignored_count; i++)
		bus_answer(link->ignored[i], NULL, 0);
	for (size_t kind = 0; kind < ARRAY_LEN(link->heard); kind++)
		mission_clear(&link->heard[kind].last.route);
	event_free(link->wake);
	event_free(link->timer);
	event_base_free(link->base);
	close(wake_fd);
	free(link);
}

struct scripted_vehicle *scripted_link_lock(struct scripted_link *link)
{
	pthread_mutex_lock(&link->lock);
	return &link->vehicle;
}

void scripted_link_publish(struct scripted_link *link)
{
	pthread_mutex_unlock(&link->lock);
	eventfd_write(event_get_fd(link->wake), 1);
}

void scripted_link_end_task(struct scripted_link *link, enum task_outcome outcome, const char *why)
{
	SCRIPT(link, scripted_vehicle_end_task(vehicle, outcome, why));
}

size_t scripted_link_count(struct scripted_link *link, enum command_kind kind)
{
	scripted_link_lock(link);

	size_t count = link->heard[kind].count;

	pthread_mutex_unlock(&link->lock);
	return count;
}

struct command scripted_link_last(struct scripted_link *link, enum command_kind kind)
{
	scripted_link_lock(link);

	struct command last = link->heard[kind].last;

	pthread_mutex_unlock(&link->lock);
	return last;
}

int64_t scripted_link_heard_ns(struct scripted_link *link, enum command_kind kind)
{
	scripted_link_lock(link);

	int64_t at_ns = link->heard[kind].at_ns;

	pthread_mutex_unlock(&link->lock);
	return at_ns;
}
