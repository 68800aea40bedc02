#include "libcommon/link/service.h"

#include "libcommon/base/clock.h"
#include "libcommon/bus/shaped.h"
#include "libcommon/flightlog/keeper.h"
#include "libcommon/jobs/protocol.h"
#include "libcommon/link/claim.h"

#include <assert.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_HANDLERS = 16 };

struct handler {
	const char *name;
	bus_call_fn *on_call;
	void *context;
};

struct link_service {
	struct link_host *host;
	struct hosted_link hosted;
	struct link *link;
	struct bus *bus;
	int lock_fd;
	struct flight_keeper *flights;
	int64_t (*step)(void *context, int64_t now_ms);
	char status_topic[BUS_TOPIC_SIZE], telemetry_topic[BUS_TOPIC_SIZE];
	struct vehicle_status logged;
	bool logged_online;
	struct grant grant;
	char name[NAME_SIZE];
	struct claim claim;
	char clash[REASON_SIZE];
	struct {
		const char *warning;
		char reason[REASON_SIZE];
		bool covers_safety;
	} bar;
	struct handler handlers[MAX_HANDLERS];
	size_t handler_count;
};

static void log_vehicle(struct link_service *service, const struct vehicle_status *status,
			bool online)
{
	const struct vehicle_status *before = &service->logged;

	if (online && !service->logged_online)
		log_info("%s: online: %s, %s", service->name, status->model,
			 vehicle_kind_names[status->kind]);
	if (!online && service->logged_online)
		log_warning("%s: offline", service->name);
	if (status->armed != before->armed || strcmp(status->mode_name, before->mode_name) != 0)
		log_info("%s: %s, %s", service->name,
			 status->armed == TRUTH_YES ? "armed" : "disarmed", status->mode_name);
	if (status->failsafes != before->failsafes)
		log_warning("%s: failsafe: %s", service->name, status->failsafe);
}

static void log_modes(const char *name, const struct vehicle_status *status,
		      const struct vehicle_status *before)
{
	for (size_t i = 1; i < status->mode_count; i++)
		if (status->modes[i].alive != before->modes[i].alive)
			log_info("%s: the onboard mode %s %s", name, status->modes[i].name,
				 status->modes[i].alive ? "is there" : "fell silent");
}

static void log_task(const char *name, const struct task *task, const struct task *before)
{
	if (task->id == before->id && task->kind == before->kind && task->phase == before->phase &&
	    task->item == before->item)
		return;
	log_info("%s: %s %lld %s: %s", name, command_names[task->kind], (long long)task->id,
		 task->phase == PHASE_ENDED ? task_outcome_names[task->outcome]
					    : task_phase_names[task->phase],
		 task->text);
}

/* A vehicle that is lost while armed may still come back. */
static void keep_awake(struct link_service *service, const struct vehicle_status *status,
		       int64_t now_ms)
{
	enum { LOST_MS = 60 * 60 * 1000 };
	bool armed = status->armed == TRUTH_YES && reported_within(status->at_ms, now_ms, LOST_MS);

	link_host_set_armed(service->host, &service->hosted, armed);
}

/* Why the link takes no such command now, or NULL. */
static const char *barring_reason(const struct link_service *service, enum command_kind kind)
{
	if (kind == COMMAND_CANCEL || kind == COMMAND_ADOPT)
		return NULL;
	if (service->bar.warning && (service->bar.covers_safety || !command_is_safety(kind)))
		return service->bar.reason;

	/* Whichever name a safety command is sent under, it is meant for this vehicle. */
	return *service->clash && !command_is_safety(kind) ? service->clash : NULL;
}

void link_service_bar(struct link_service *service, const char *warning, const char *reason,
		      bool covers_safety)
{
	service->bar.warning = warning;
	service->bar.covers_safety = covers_safety;
	if (warning)
		TEXT_SET(service->bar.reason, "%s", reason);
}

static void publish_status(const struct link_service *service, const struct vehicle_status *status,
			   int64_t now_ms)
{
	const char *warning = service->bar.warning ?: *service->clash ? "shared_vehicle" : NULL;
	struct vehicle_status shown = *status;

	if (warning)
		TEXT_SET(shown.warnings, "%s%s%s", warning, *status->warnings ? " " : "",
			 status->warnings);
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++)
		if (barring_reason(service, kind))
			TEXT_SET(shown.refusals[kind], "%s", barring_reason(service, kind));
	bus_retain_shaped(service->bus, service->status_topic, vehicle_status_shape, &shown,
			  now_ms);
}

static void on_status(void *context, const struct vehicle_status *status, int64_t now_ms)
{
	struct link_service *service = context;
	bool online = vehicle_is_online(status, now_ms);

	publish_status(service, status, now_ms);
	log_vehicle(service, status, online);
	log_modes(service->name, status, &service->logged);
	log_task(service->name, &status->task, &service->logged.task);
	keep_awake(service, status, now_ms);
	service->logged = *status;
	service->logged_online = online;
}

static void on_telemetry(void *context, const struct telemetry *telemetry, int64_t now_ms)
{
	struct link_service *service = context;
	struct telemetry shown = *telemetry;

	flight_keeper_recall(service->flights, &shown);
	bus_retain_shaped(service->bus, service->telemetry_topic, telemetry_shape, &shown, now_ms);
}

static void on_position_recalled(void *context)
{
	struct link_service *service = context;

	on_telemetry(service, &service->link->telemetry, clock_now_ms());
}

void link_service_answer(struct bus_call *call, bool ok, const char *message)
{
	bus_answer_json(call,
			json_pack("{sb so}", "ok", ok, "message", json_foreign_text(message)));
}

static void on_answer(void *context, void *ticket, bool ok, const char *message)
{
	const struct link_service *service = context;

	if (!ok)
		log_info("%s: refused: %s", service->name, message);
	link_service_answer(ticket, ok, message);
}

static void take_turn(struct link_service *service)
{
	int64_t now_ms = clock_now_ms();
	int64_t driver_due_ms = service->step(service->link->driver.context, now_ms);
	int64_t link_due_ms = link_step(service->link, now_ms);

	flight_keeper_note(service->flights, &service->link->status, &service->link->telemetry,
			   now_ms);
	timer_at(service->hosted.timer, MIN(driver_due_ms, link_due_ms));
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	take_turn(context);
}

void link_service_wake(struct link_service *service)
{
	event_active(service->hosted.timer, EV_TIMEOUT, 0);
}

static void on_command(void *context, struct bus_call *call)
{
	struct link_service *service = context;
	struct command command;
	struct link_request request = { &command, call->sequence, call };
	struct error error;

	if (!command_from_json(bus_call_json(call), &command, &error)) {
		on_answer(service, call, false, error.text);
		return;
	}
	if (barring_reason(service, command.kind)) {
		on_answer(service, call, false, barring_reason(service, command.kind));
	} else {
		if (link_command(service->link, &request, clock_now_ms()))
			grant_note_command(&service->grant, command.task);
		take_turn(service);
	}
	mission_clear(&command.route);
}

void link_service_serve(struct link_service *service, const char *name, bus_call_fn *on_call,
			void *context)
{
	assert(service->handler_count < MAX_HANDLERS);
	service->handlers[service->handler_count++] = (struct handler){ name, on_call, context };
}

static void on_driver_request(void *context, struct bus_call *call)
{
	struct link_service *service = context;
	const char *name = json_get_text(bus_call_json(call), "name");
	const char *refusal = barring_reason(service, COMMAND_ARM);

	/* link_up and link_down are how an operator ends a clash. */
	if (refusal && strncmp(name, "link_", strlen("link_")) != 0) {
		on_answer(service, call, false, refusal);
		return;
	}
	for (size_t i = 0; i < service->handler_count; i++) {
		const struct handler *handler = &service->handlers[i];

		if (strcmp(handler->name, name) == 0) {
			handler->on_call(handler->context, call);
			link_service_wake(service);
			return;
		}
	}
	on_answer(service, call, false, "this kind of vehicle takes no such request");
}

static void on_mode(void *context, struct bus_call *call)
{
	struct link_service *service = context;

	/* What another site's bus passes on is not from this machine. */
	if (strcmp(call->sender_class, ONBOARD_CLASS) != 0) {
		on_answer(service, call, false, "a mode joins the bus in the class " ONBOARD_CLASS);
		return;
	}
	bus_answer_json(call, onboard_answer(service->link, call->sender, bus_call_json(call),
					     clock_now_ms()));
	link_service_wake(service);
}

static void on_arbiter(void *context, const struct bus_peer *peer)
{
	struct link_service *service = context;

	if (!peer->present)
		grant_drop(&service->grant);
	link_set_arbiter(service->link, peer->present, clock_now_ms());
	link_service_wake(service);
}

static void on_control(void *context, const struct bus_message *message)
{
	struct link_service *service = context;
	json_t *json = json_loadb(message->payload, message->length, 0, NULL);
	struct jobs_control control;

	bus_read_json(message->topic, json, 0, jobs_control_shape, &control);
	link_set_job(service->link, json_get_text(control.job, "id"));
	json_decref(json);
}

/* The last word stands while jobd is away. */
static void on_stop(void *context, const struct bus_message *message)
{
	struct link_service *service = context;
	struct jobs_stop stop;

	if (bus_read(message, jobs_stop_shape, &stop))
		link_set_stopped(service->link, stop.stopped);
}

static void on_grant(void *context, const struct bus_message *message)
{
	struct link_service *service = context;

	grant_hear(&service->grant, message);
	link_service_wake(service);
}

static void on_rivals(void *context)
{
	struct link_service *service = context;
	const char *rival = claim_rival(&service->claim);
	char clash[REASON_SIZE] = "";

	if (rival)
		TEXT_SET(clash, "this vehicle is also linked as %s: stop one of the two links",
			 rival);
	if (strcmp(clash, service->clash) == 0)
		return;
	if (rival)
		log_error("%s: %s", service->name, clash);
	else
		log_info("%s: no other link leads to this vehicle any more", service->name);
	TEXT_SET(service->clash, "%s", clash);
}

static void on_bus_state(void *context, enum bus_state state, UNUSED const char *reason)
{
	if (state != BUS_CONNECTED)
		claim_forget_rivals(&((struct link_service *)context)->claim);
}

void link_service_claim(struct link_service *service, const char *identity)
{
	claim_set(&service->claim, identity);
}

const struct grant *link_service_grant(const struct link_service *service)
{
	return &service->grant;
}

struct bus *link_service_bus(const struct link_service *service)
{
	return service->bus;
}

struct link *link_service_link(const struct link_service *service)
{
	return service->link;
}

struct link_host *link_service_host(const struct link_service *service)
{
	return service->host;
}

const char *link_service_name(const struct link_service *service)
{
	return service->name;
}

/* A vehicle's flight logs and pin must have one writer. Returns the lock's descriptor, or -1. */
static int lock_name(const char *dir, const char *name, struct error *error)
{
	char *path = xasprintf("%s/link.%s.lock", dir, name);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0) {
		error_set(error, "%s: %m", path);
	} else if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
		error_set(error, "another link.%s is running in %s", name, dir);
		close(fd);
		fd = -1;
	}
	free(path);
	return fd;
}

static void start_link(struct link_service *service, const struct link_service_options *options)
{
	const struct link_output output = { on_status, on_telemetry, on_answer, service };
	uint8_t random[8];
	char boot[2 * sizeof(random) + 1];

	randombytes_buf(random, sizeof(random));
	sodium_bin2hex(boot, sizeof(boot), random, sizeof(random));
	link_init(service->link,
		  &(struct link_options){ boot, options->authority, options->pilot_wait_ms },
		  &options->driver, &output);
}

static void subscribe(struct link_service *service, const char *suffix, bus_message_fn *on_message)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "vehicle.%s.%s", service->name, suffix);
	bus_subscribe(service->bus, topic, on_message, service);
}

static void join_bus(struct link_service *service)
{
	char name[BUS_NAME_SIZE];

	TEXT_SET(name, "link.%s", service->name);
	TEXT_SET(service->status_topic, "vehicle.%s.status", service->name);
	TEXT_SET(service->telemetry_topic, "vehicle.%s.telemetry", service->name);
	service->bus =
		bus_open(service->host->base, &(struct bus_options){ .dir = service->host->dir,
								     .name = name,
								     .class_name = "link",
								     .on_state = on_bus_state,
								     .context = service });
	service->claim = (struct claim){ .bus = service->bus,
					 .name = service->name,
					 .on_change = on_rivals,
					 .context = service };
	bus_serve(service->bus, "command", on_command, service);
	bus_serve(service->bus, LINK_VERB_DRIVER, on_driver_request, service);
	bus_serve(service->bus, ONBOARD_VERB, on_mode, service);
	bus_watch_named(service->bus, "jobd", on_arbiter, service);
	subscribe(service, "control", on_control);
	subscribe(service, "stop", on_stop);
	subscribe(service, "grant", on_grant);
}

struct link_service *link_service_open(struct link_host *host, struct link *link,
				       const struct link_service_options *options,
				       struct error *error)
{
	if (!name_is_valid(options->name)) {
		error_set(error, "a vehicle's name is " NAME_RULE);
		return NULL;
	}

	int lock_fd = lock_name(host->dir, options->name, error);

	if (lock_fd < 0)
		return NULL;

	struct link_service *service = NEW(struct link_service);

	service->host = host;
	service->link = link;
	service->lock_fd = lock_fd;
	service->step = options->step;
	TEXT_SET(service->name, "%s", options->name);
	start_link(service, options);
	join_bus(service);
	service->flights = flight_keeper_open(&(struct flight_keeper_options){
		host->disk, service->bus, host->dir, service->name, options->log_budget_mib,
		on_position_recalled, service });

	/* So that nobody takes an earlier link's last values for this one's. */
	on_telemetry(service, &link->telemetry, clock_now_ms());
	service->hosted = (struct hosted_link){
		.link = link,
		.bus = service->bus,
		.timer = must(evtimer_new(host->base, on_timer, service)),
	};
	link_host_add(host, &service->hosted);
	return service;
}

void link_service_close(struct link_service *service)
{
	link_close(service->link);
	link_host_remove(service->host, &service->hosted);
	flight_keeper_close(service->flights);
	claim_set(&service->claim, NULL);
	bus_close(service->bus);
	event_free(service->hosted.timer);
	close(service->lock_fd);
	free(service);
}
