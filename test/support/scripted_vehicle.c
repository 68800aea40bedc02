#include "test/support/scripted_vehicle.h"

#include <math.h>
#include <sys/param.h>

#define REFUSAL "still flying its mission: use the radio"

_Static_assert(offsetof(struct scripted_vehicle, telemetry) ==
		       offsetof(struct scripted_vehicle, link.telemetry),
	       "the link must begin with its status and its telemetry");

/* What the core asks */

static bool can(void *context, enum command_kind kind, struct error *reason)
{
	const struct scripted_vehicle *vehicle = context;

	if (vehicle->manner == SCRIPTED_REFUSES && command_is_safety(kind))
		return FAIL(reason, REFUSAL);
	return !vehicle->refusals[kind] || FAIL(reason, "%s", vehicle->refusals[kind]);
}

static enum link_way choose_way(void *context, UNUSED const struct command *command,
				struct error *reason)
{
	const struct scripted_vehicle *vehicle = context;

	if (vehicle->manner != SCRIPTED_REFUSES)
		return LINK_BY_DRIVER;
	error_set(reason, REFUSAL);
	return LINK_REFUSED;
}

static void begin(void *context, const struct command *command, UNUSED enum link_way way,
		  UNUSED int64_t now_ms)
{
	struct scripted_vehicle *vehicle = context;

	vehicle->doing = SCRIPTED_BEGIN;
	vehicle->target = command->target;
	vehicle->height = command->height;
	vehicle->first_item = MAX(command->item, command->start);
	vehicle->ran_ms = 0;
}

static void forget(void *context)
{
	((struct scripted_vehicle *)context)->doing = SCRIPTED_IDLE;
}

static void halt(void *context, UNUSED int64_t now_ms)
{
	((struct scripted_vehicle *)context)->doing = SCRIPTED_HALT;
}

static void resume(void *context, UNUSED int64_t now_ms)
{
	((struct scripted_vehicle *)context)->doing = SCRIPTED_RESUME;
}

static bool suspend(void *context, UNUSED int64_t now_ms)
{
	struct scripted_vehicle *vehicle = context;

	if (!link_has_task(&vehicle->link) || vehicle->status.task.phase == PHASE_WAITING)
		return false;
	vehicle->doing = SCRIPTED_IDLE;
	return true;
}

struct link_driver scripted_vehicle_driver(struct scripted_vehicle *vehicle)
{
	return (struct link_driver){ .can = can,
				     .choose_way = choose_way,
				     .begin = begin,
				     .forget = forget,
				     .halt = halt,
				     .resume = resume,
				     .suspend = suspend,
				     .context = vehicle };
}

/* What the vehicle does */

static enum vehicle_mode mode_for(enum command_kind kind)
{
	if (kind == COMMAND_PATROL)
		return MODE_MISSION;
	if (kind == COMMAND_LAND)
		return MODE_LAND;
	return kind == COMMAND_RETURN_HOME ? MODE_RETURN : MODE_HOLD;
}

static void run(struct scripted_vehicle *vehicle)
{
	vehicle->doing = SCRIPTED_RUN;
	vehicle->status.mode = mode_for(vehicle->status.task.kind);
	link_task_say(&vehicle->link, "under way");
	link_task_run(&vehicle->link, vehicle->first_item);
}

static void start(struct scripted_vehicle *vehicle, int64_t now_ms)
{
	struct vehicle_status *status = &vehicle->status;
	enum command_kind kind = status->task.kind;

	if (kind == COMMAND_ARM || kind == COMMAND_DISARM || kind == COMMAND_KILL) {
		status->armed = truth_of(kind == COMMAND_ARM);
		link_task_end(&vehicle->link, OUTCOME_DONE, "done");
		return;
	}
	if (kind == COMMAND_PATROL && vehicle->waits_for_pilot) {
		vehicle->doing = SCRIPTED_IDLE;
		link_task_say(&vehicle->link, "waiting for the pilot");
		link_task_wait(&vehicle->link, now_ms);
		return;
	}
	if (!command_is_safety(kind)) {
		status->armed = TRUTH_YES;
		status->landed = TRUTH_NO;
	}
	if (geo_is_valid(vehicle->target))
		vehicle->telemetry.position.point = vehicle->target;
	if (isfinite(vehicle->height))
		vehicle->telemetry.height.above_home = vehicle->height;
	run(vehicle);
}

static void land(struct scripted_vehicle *vehicle)
{
	if (vehicle->status.task.kind != COMMAND_LAND)
		vehicle->telemetry.position.point = vehicle->telemetry.home.point;
	vehicle->status.armed = TRUTH_NO;
	vehicle->status.landed = TRUTH_YES;
	vehicle->telemetry.height.above_home = 0;

	/* The core would watch it for a fall first, which tests need not wait for. */
	vehicle->status.landing = (struct landing_report){
		link_is_at_home(&vehicle->link) ? LANDING_AT_HOME : LANDING_LANDED,
		round(link_distance_from_home(&vehicle->link)), "came down"
	};
}

static void finish_when_due(struct scripted_vehicle *vehicle)
{
	enum command_kind kind = vehicle->status.task.kind;

	if (kind == COMMAND_PATROL && vehicle->task_ms)
		link_task_run(&vehicle->link, (int)(vehicle->status.task.items * vehicle->ran_ms /
						    vehicle->task_ms));
	if (kind == COMMAND_ORBIT && vehicle->finishes)
		vehicle->status.task.arrived = true;
	if (!vehicle->finishes || vehicle->ran_ms < vehicle->task_ms || kind == COMMAND_ORBIT ||
	    (kind == COMMAND_PATROL && !vehicle->task_ms))
		return;
	if (kind != COMMAND_TAKEOFF && kind != COMMAND_GOTO)
		land(vehicle);
	link_task_end(&vehicle->link, OUTCOME_DONE, "done");
}

/* A test has shown it disarmed, and the core judges how it came down. */
static void finish_if_landed(struct scripted_vehicle *vehicle)
{
	struct link *link = &vehicle->link;

	if (command_is_safety(link->status.task.kind) && link->status.armed == TRUTH_NO &&
	    (!link->landing.armed_ms || link_task_has_landed(link)))
		link_task_end(link, OUTCOME_DONE, "landed and disarmed");
}

void scripted_vehicle_step(struct scripted_vehicle *vehicle, int64_t now_ms)
{
	if (vehicle->doing == SCRIPTED_RUN && !vehicle->silent)
		vehicle->ran_ms += now_ms - vehicle->stepped_ms;
	vehicle->stepped_ms = now_ms;
	if (vehicle->silent)
		return;
	if (vehicle->doing == SCRIPTED_BEGIN) {
		start(vehicle, now_ms);
	} else if (vehicle->doing == SCRIPTED_RESUME) {
		run(vehicle);
	} else if (vehicle->doing == SCRIPTED_HALT) {
		vehicle->doing = SCRIPTED_IDLE;
		vehicle->status.mode = MODE_HOLD;
		link_halt_shown(&vehicle->link);
	}
	if (vehicle->doing == SCRIPTED_RUN)
		finish_when_due(vehicle);
	if (vehicle->doing == SCRIPTED_RUN)
		finish_if_landed(vehicle);
}

void scripted_vehicle_report(struct scripted_vehicle *vehicle, int64_t now_ms)
{
	struct telemetry *telemetry = &vehicle->telemetry;
	int64_t *stamps[] = {
		&telemetry->position.at_ms, &telemetry->height.at_ms, &telemetry->motion.at_ms,
		&telemetry->attitude.at_ms, &telemetry->gps.at_ms,    &telemetry->battery.at_ms,
		&telemetry->home.at_ms,
	};

	if (vehicle->silent)
		return;

	/* A test takes a group away by zeroing its stamp. */
	for (size_t i = 0; i < ARRAY_LEN(stamps); i++)
		if (*stamps[i])
			*stamps[i] = now_ms;
	link_state_reported(&vehicle->link, now_ms);
}

void scripted_vehicle_end_task(struct scripted_vehicle *vehicle, enum task_outcome outcome,
			       const char *why)
{
	struct vehicle_status *status = &vehicle->status;

	if (outcome == OUTCOME_DONE) {
		land(vehicle);
	} else if (outcome == OUTCOME_FAILSAFE) {
		status->mode = MODE_RETURN;
		TEXT_SET(status->failsafe, "rc_lost");
	} else if (outcome == OUTCOME_PILOT) {
		status->mode = MODE_MANUAL;
		link_taken_over(&vehicle->link, why);
	}
	link_task_end(&vehicle->link, outcome, "%s", why);
}

void scripted_vehicle_park(struct scripted_vehicle *vehicle)
{
	struct vehicle_status *status = &vehicle->status;
	struct telemetry *telemetry = &vehicle->telemetry;

	status->kind = KIND_MULTIROTOR;
	TEXT_SET(status->model, "scripted");
	status->hovers = true;
	status->armed = TRUTH_NO;
	status->landed = status->can_arm = TRUTH_YES;
	status->mode = MODE_MANUAL;
	vehicle->link.handling = (struct link_handling){ .reach = 1, .reach_height = 1 };
	telemetry->position = (typeof(telemetry->position)){ 1, SCRIPTED_HOME, 400 };
	telemetry->home = (typeof(telemetry->home)){ 1, SCRIPTED_HOME, 400 };
	telemetry->height = (typeof(telemetry->height)){ 1, 0, 0 };
	telemetry->motion = (typeof(telemetry->motion)){ 1, 0, 0 };
	telemetry->attitude = (typeof(telemetry->attitude)){ 1, 0, 0, 90 };
	telemetry->gps = (typeof(telemetry->gps)){ 1, 3, 12, 1 };
	telemetry->battery = (typeof(telemetry->battery)){ 1, 16.1, 0, 90, 0, 0 };
}
