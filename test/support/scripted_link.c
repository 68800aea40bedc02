#include "test/support/scripted_link.h"

#include "libcommon/bus/client.h"
#include "test/support/test.h"

#include <event2/event.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

enum { KINDS = COMMAND_ADOPT + 1, MAX_IGNORED = 256, HEARTBEAT_US = 250000 };

struct scripted_link {
	pthread_t thread;
	pthread_mutex_t lock;
	struct event_base *base;
	struct event *wake, *heartbeat;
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

static void publish(struct scripted_link *link)
{
	struct telemetry *telemetry = &link->vehicle.telemetry;
	struct vehicle_status *status = &link->vehicle.status;
	int64_t now = clock_now_ms();
	int64_t *stamps[] = {
		&status->at_ms,
		&telemetry->position.at_ms,
		&telemetry->height.at_ms,
		&telemetry->motion.at_ms,
		&telemetry->attitude.at_ms,
		&telemetry->gps.at_ms,
		&telemetry->battery.at_ms,
		&telemetry->home.at_ms,
	};

	/* A test takes a group away by zeroing its stamp. */
	for (size_t i = 0; i < ARRAY_LEN(stamps) && !link->vehicle.silent; i++)
		if (*stamps[i])
			*stamps[i] = now;
	bus_retain_json(link->bus, link->telemetry_topic, telemetry_to_json(telemetry, now), now);
	bus_retain_json(link->bus, link->status_topic, vehicle_status_to_json(status, now), now);
}

static bool task_is_open(const struct task *task)
{
	return task->phase != PHASE_NONE && task->phase != PHASE_ENDED;
}

static void cancel_task(struct task *task)
{
	if (task_is_open(task)) {
		task->phase = PHASE_ENDED;
		task->outcome = OUTCOME_CANCELLED;
	}
}

static void begin_task(struct scripted_vehicle *vehicle, const struct command *command)
{
	struct vehicle_status *status = &vehicle->status;
	bool route = command->route.count > 0;

	cancel_task(&status->task);
	if (status->task.kind == COMMAND_PATROL)
		status->last_patrol = status->task;
	status->task = (struct task){
		.id = command->task,
		.kind = route ? COMMAND_PATROL : command->kind,
		.phase = PHASE_RUNNING,
		.item = MAX(command->item, command->start),
		.items = (int)command->route.count * command->loops + 1,
	};
	TEXT_SET(status->task.job, "%s", command->job);
	if (command->kind == COMMAND_PATROL && vehicle->waits_for_pilot) {
		status->task.phase = PHASE_WAITING;
		TEXT_SET(status->task.text, "waiting for the pilot");
		return;
	}
	status->armed = TRUTH_YES;
	status->landed = TRUTH_NO;
	status->mode = route				? MODE_MISSION
		       : command->kind == COMMAND_ORBIT ? MODE_ORBIT
							: MODE_HOLD;
	if (geo_is_valid(command->target))
		vehicle->telemetry.position.point = command->target;
	if (isfinite(command->height))
		vehicle->telemetry.height.above_home = command->height;
}

static void obey(struct scripted_vehicle *vehicle, const struct command *command)
{
	struct vehicle_status *status = &vehicle->status;
	struct task *task = &status->task;

	switch (command->kind) {
	case COMMAND_ARM:
	case COMMAND_DISARM:
	case COMMAND_KILL:
		status->armed = truth_of(command->kind == COMMAND_ARM);
		break;
	case COMMAND_HOLD:
		status->mode = MODE_HOLD;
		if (task->phase == PHASE_RUNNING)
			task->phase = PHASE_PAUSED;
		break;
	case COMMAND_RESUME:
		if (task->phase != PHASE_PAUSED)
			break;
		task->phase = PHASE_RUNNING;
		status->mode = task->kind == COMMAND_PATROL ? MODE_MISSION : MODE_HOLD;
		break;
	case COMMAND_CANCEL:
		if (task->id == command->task &&
		    (status->mode == MODE_MISSION || status->mode == MODE_ORBIT))
			status->mode = MODE_HOLD;
		break;
	case COMMAND_LAND:
	case COMMAND_RETURN_HOME:
		status->mode = command->kind == COMMAND_LAND ? MODE_LAND : MODE_RETURN;
		break;
	default:
		begin_task(vehicle, command);
	}
}

static void finish(struct scripted_vehicle *vehicle, enum command_kind kind)
{
	if (kind == COMMAND_TAKEOFF || kind == COMMAND_GOTO) {
		vehicle->status.task.phase = PHASE_ENDED;
		vehicle->status.task.outcome = OUTCOME_DONE;
	}
	if (kind == COMMAND_RETURN_HOME)
		vehicle->telemetry.position.point = vehicle->telemetry.home.point;
	if (kind == COMMAND_RETURN_HOME || kind == COMMAND_LAND) {
		vehicle->status.armed = TRUTH_NO;
		vehicle->status.landed = TRUTH_YES;
		vehicle->telemetry.height.above_home = 0;
	}
}

/* A link drops its task for these whether or not the vehicle obeys. */
static bool drops_task(const struct command *command, const struct task *task)
{
	if (command->kind == COMMAND_HOLD)
		return task->phase == PHASE_WAITING;
	return command_is_safety(command->kind) ||
	       (command->kind == COMMAND_CANCEL && command->task == task->id);
}

static void on_command(void *context, struct bus_call *call)
{
	struct scripted_link *link = context;
	int64_t heard_ns = clock_now_ns();
	struct command command;
	struct error error;

	if (!command_from_json(bus_call_json(call), &command, &error)) {
		bus_answer_json(call, json_pack("{sb ss}", "ok", false, "message", error.text));
		return;
	}

	struct scripted_vehicle *vehicle = scripted_link_lock(link);
	bool obeys = vehicle->manner == SCRIPTED_OBEYS;

	link->heard[command.kind].count++;
	link->heard[command.kind].at_ns = heard_ns;
	mission_clear(&link->heard[command.kind].last.route);
	link->heard[command.kind].last = command;
	if (vehicle->manner == SCRIPTED_IGNORES && link->ignored_count < MAX_IGNORED) {
		link->ignored[link->ignored_count++] = call;
	} else {
		if (drops_task(&command, &vehicle->status.task))
			cancel_task(&vehicle->status.task);
		if (obeys)
			obey(vehicle, &command);
		if (obeys && vehicle->finishes)
			finish(vehicle, command.kind);
		publish(link);
		bus_answer_json(call, json_pack("{sb ss}", "ok", obeys, "message",
						obeys ? "done"
						      : "still flying its mission: use the radio"));
	}
	pthread_mutex_unlock(&link->lock);
}

static void on_turn(evutil_socket_t fd, short what, void *context)
{
	struct scripted_link *link = context;
	eventfd_t count;

	if (what & EV_READ)
		eventfd_read(fd, &count);
	scripted_link_lock(link);
	publish(link);
	if (link->vehicle.seldom)
		event_add(link->heartbeat, &(struct timeval){ .tv_sec = 1 });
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

static void park(struct scripted_vehicle *vehicle)
{
	struct telemetry *telemetry = &vehicle->telemetry;

	vehicle->status = (struct vehicle_status){
		.authority = "modes",
		.mode_count = 1,
		.modes = { { "PATROL", "1", true } },
		.at_ms = 1,
		.kind = KIND_MULTIROTOR,
		.model = "scripted",
		.hovers = true,
		.armed = TRUTH_NO,
		.landed = TRUTH_YES,
		.can_arm = TRUTH_YES,
		.mode = MODE_MANUAL,
	};
	TEXT_SET(vehicle->status.boot, "%016llx", (unsigned long long)clock_now_ns());
	*telemetry = telemetry_unknown();
	telemetry->position = (typeof(telemetry->position)){ 1, SCRIPTED_HOME, 400 };
	telemetry->home = (typeof(telemetry->home)){ 1, SCRIPTED_HOME, 400 };
	telemetry->height = (typeof(telemetry->height)){ 1, 0, 0 };
	telemetry->motion = (typeof(telemetry->motion)){ 1, 0, 0 };
	telemetry->attitude = (typeof(telemetry->attitude)){ 1, 0, 0, 90 };
	telemetry->gps = (typeof(telemetry->gps)){ 1, 3, 12, 1 };
	telemetry->battery = (typeof(telemetry->battery)){ 1, 16.1, 0, 90, 0, 0 };
}

struct scripted_link *scripted_link_start(const char *dir, const char *name)
{
	struct scripted_link *link = NEW(struct scripted_link);

	pthread_mutex_init(&link->lock, NULL);
	park(&link->vehicle);
	link->status_topic = test_text("vehicle.%s.status", name);
	link->telemetry_topic = test_text("vehicle.%s.telemetry", name);
	link->base = must(event_base_new());
	link->wake = event_new(link->base, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			       EV_READ | EV_PERSIST, on_turn, link);
	link->heartbeat = event_new(link->base, -1, EV_PERSIST, on_turn, link);
	event_add(link->wake, NULL);
	event_add(link->heartbeat, &(struct timeval){ 0, HEARTBEAT_US });
	link->bus = bus_open(link->base, &(struct bus_options){ .dir = dir,
								.name = test_text("link.%s", name),
								.class_name = "link",
								.on_state = on_state,
								.context = link,
								.quiet = true });
	bus_serve(link->bus, "command", on_command, link);
	publish(link);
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
	bus_close(link->bus);
	for (size_t i = 0; i < link->ignored_count; i++)
		bus_answer(link->ignored[i], NULL, 0);
	for (size_t kind = 0; kind < ARRAY_LEN(link->heard); kind++)
		mission_clear(&link->heard[kind].last.route);
	event_free(link->wake);
	event_free(link->heartbeat);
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
	struct vehicle_status *status = &scripted_link_lock(link)->status;

	status->task.phase = PHASE_ENDED;
	status->task.outcome = outcome;
	TEXT_SET(status->task.text, "%s", why);
	if (outcome != OUTCOME_DONE && outcome != OUTCOME_CANCELLED) {
		status->early_end = status->task;
		status->early_ends++;
	}
	if (outcome == OUTCOME_DONE) {
		status->task.item = status->task.items;
		status->armed = TRUTH_NO;
		status->landed = TRUTH_YES;
	} else if (outcome == OUTCOME_PILOT) {
		status->takeovers++;
		status->mode = MODE_MANUAL;
	} else if (outcome == OUTCOME_FAILSAFE) {
		status->failsafes++;
		status->mode = MODE_RETURN;
		TEXT_SET(status->failsafe, "rc_lost");
	}
	scripted_link_publish(link);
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
