#include "mspd/inav/mode_task.h"

#include "libcommon/mission/route.h"
#include "mspd/inav/patrol.h"

#include <math.h>

enum {
	CLIMB_LIMIT_MS = 120000,
	LIFT_LIMIT_MS = 30000,
	/* A landing or a return is taken up again when an interrupted override is back. */
	COMEBACK_MS = 5000,
	MAX_LAPSES = 3,
};
#define NEARLY_THERE_M 1.5
#define CLIMB_OUT_M 250.0

static const struct aircraft *aircraft_of(const struct mode_task *mode_task)
{
	return mode_task->control->aircraft;
}

static struct link *link_of(const struct mode_task *mode_task)
{
	return aircraft_of(mode_task)->link;
}

static void enter(struct mode_task *mode_task, enum mode_task_stage stage, int64_t now_ms)
{
	mode_task->stage = stage;
	mode_task->stage_ms = now_ms;
	mode_task->shown = false;
	mode_task->left_mode_ms = 0;
}

void mode_task_init(struct mode_task *mode_task, struct control *control, struct eraser *eraser)
{
	mode_task->control = control;
	mission_runner_init(&mode_task->runner, control, eraser);
}

void mode_task_forget(struct mode_task *mode_task)
{
	mode_task->stage = MODE_TASK_IDLE;
	mission_runner_drop(&mode_task->runner);
}

/* Beginning */

static void start_patrol(struct mode_task *mode_task, int64_t now_ms)
{
	const struct task *task = &link_of(mode_task)->status.task;

	enter(mode_task, MODE_TASK_PATROLLING, now_ms);
	mode_task->first = task->item;
	mode_task->number = 1;
	mission_for_stretch(&mode_task->command, &aircraft_of(mode_task)->identity,
			    mode_task->first, &mode_task->runner.mission);
	mission_runner_prepare(&mode_task->runner, SOURCE_WORK, now_ms);
	mission_runner_fly(&mode_task->runner);
}

static void start_landing(struct mode_task *mode_task, int64_t now_ms)
{
	const struct telemetry *telemetry = &link_of(mode_task)->telemetry;
	struct override *override = &mode_task->control->override;

	enter(mode_task, MODE_TASK_LANDING, now_ms);
	if (aircraft_is_landing(aircraft_of(mode_task)) && override->wanted != GROUND_HOLD &&
	    override_is_commanding(override))
		return;
	mission_for_landing(telemetry->position.point, telemetry->height.above_home,
			    &mode_task->runner.mission);
	mission_runner_prepare(&mode_task->runner, SOURCE_SAFETY, now_ms);
	mission_runner_fly(&mode_task->runner);
}

static void start_return(struct mode_task *mode_task, int64_t now_ms)
{
	if (aircraft_is_grounded(aircraft_of(mode_task))) {
		start_landing(mode_task, now_ms);
		return;
	}
	enter(mode_task, MODE_TASK_RETURNING, now_ms);
	control_select(mode_task->control, GROUND_RETURN);
}

static bool find_climb_target(const struct link *link, double height, struct link_target *end,
			      struct error *reason)
{
	const struct telemetry *telemetry = &link->telemetry;
	struct error why;

	*end = (struct link_target){ telemetry->position.point, height, NAN, NAN };
	if (!link->status.hovers)
		end->point =
			geo_point_towards(end->point, telemetry->attitude.heading, CLIMB_OUT_M);
	if (!geo_is_valid(end->point))
		return FAIL(reason, "its position or heading is not known");
	return link_allows(link, end, &why) ||
	       FAIL(reason, "no room to climb %s: %s",
		    link->status.hovers ? "here" : "straight ahead", why.text);
}

/* A patrol first climbs to the height of its first point. */
static double climb_height(const struct link *link, const struct command *command)
{
	double height = command->height;

	if (command->route.count) {
		struct mission_item first = command_waypoint(command, command->start);

		height = route_height_above_home(&first, telemetry_home_altitude(&link->telemetry));
	}
	if (!isnan(height))
		return height;
	return command->kind == COMMAND_PATROL ? MISSION_HEIGHT_M : TAKEOFF_HEIGHT_M;
}

bool mode_task_can_begin(const struct mode_task *mode_task, const struct command *command,
			 struct error *reason)
{
	bool starts = command->kind == COMMAND_PATROL || command->kind == COMMAND_TAKEOFF;
	bool grounded = aircraft_is_grounded(aircraft_of(mode_task));
	struct link_target end;

	if (command->kind == COMMAND_PATROL && !mission_check_patrol(command, reason))
		return false;
	return !starts || !grounded ||
	       find_climb_target(link_of(mode_task), climb_height(link_of(mode_task), command),
				 &end, reason);
}

void mode_task_begin(struct mode_task *mode_task, const struct command *command, int64_t now_ms)
{
	mode_task->command = *command;
	mode_task->by_targets = mode_task->resumed = false;
	mode_task->lapses = 0;
	if (isnan(command->height))
		mode_task->command.height =
			command->kind == COMMAND_PATROL ? MISSION_HEIGHT_M : TAKEOFF_HEIGHT_M;
	if (command->kind == COMMAND_LAND) {
		start_landing(mode_task, now_ms);
	} else if (command->kind == COMMAND_RETURN_HOME) {
		start_return(mode_task, now_ms);
	} else {
		enter(mode_task, MODE_TASK_WAITING, now_ms);
		mode_task->from_ground = aircraft_is_grounded(aircraft_of(mode_task));
		control_await_pilot(mode_task->control);
	}
}

static void await_landing(struct mode_task *mode_task, int64_t now_ms)
{
	enter(mode_task, MODE_TASK_ABOVE_HOME, now_ms);
	control_release(mode_task->control);
	mode_task->by_targets = true;
}

void mode_task_finish(struct mode_task *mode_task, const struct command *command, int64_t now_ms)
{
	struct error reason;

	if (command->kind != COMMAND_PATROL ||
	    !control_may_select(mode_task->control, GROUND_MISSION, &reason)) {
		await_landing(mode_task, now_ms);
		return;
	}
	mode_task->command = *command;
	mode_task->from_ground = mode_task->by_targets = false;
	start_patrol(mode_task, now_ms);
}

void mode_task_pause(struct mode_task *mode_task)
{
	mission_runner_drop(&mode_task->runner);
	if (mode_task->stage != MODE_TASK_IDLE)
		mode_task->stage = MODE_TASK_PAUSED;
}

void mode_task_resume(struct mode_task *mode_task, int64_t now_ms)
{
	const struct link *link = link_of(mode_task);
	bool grounded = aircraft_is_grounded(aircraft_of(mode_task));
	bool was_landing = mode_task->stage == MODE_TASK_LANDING ||
			   (link->landing.began && grounded && !mode_task->from_ground);

	mission_runner_drop(&mode_task->runner);
	if (mode_task->stage == MODE_TASK_WAITING)
		return;
	if (mode_task->by_targets) {
		await_landing(mode_task, now_ms);
	} else if (was_landing) {
		start_landing(mode_task, now_ms);
	} else if (mode_task->stage == MODE_TASK_RETURNING) {
		start_return(mode_task, now_ms);
	} else if (mode_task->from_ground) {
		enter(mode_task, MODE_TASK_WAITING, now_ms);
		mode_task->resumed = true;
		mode_task->from_ground = link->status.hovers || grounded;
	} else {
		start_patrol(mode_task, now_ms);
	}
}

/* From the ground */

/* The climb is a mission of its own. In NAV POSHOLD the throttle stick would overrule it, and on
 * a route iNAV sets off along the ground. It is made once the aircraft is armed, because until then
 * the pilot may move it. */
static void prepare_climb_out(struct mode_task *mode_task, int64_t now_ms)
{
	struct link *link = link_of(mode_task);
	struct link_target end;
	struct error reason;

	if (!find_climb_target(link, climb_height(link, &mode_task->command), &end, &reason)) {
		link_task_end(link, OUTCOME_FAILED, "%s", reason.text);
		return;
	}
	mode_task->climb_kind = link->status.kind;
	mission_for_climb(end.point, end.height, &mode_task->runner.mission);
	mission_runner_prepare(&mode_task->runner, SOURCE_SAFETY, now_ms);
}

static void start_flying(struct mode_task *mode_task, int64_t now_ms)
{
	if (mode_task->command.kind == COMMAND_PATROL && !*mode_task->command.mode) {
		start_patrol(mode_task, now_ms);
	} else {
		mode_task_forget(mode_task);
		link_task_follow(link_of(mode_task), &mode_task->command, now_ms);
	}
}

static void judge_waiting(struct mode_task *mode_task, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(mode_task);
	struct link *link = link_of(mode_task);
	bool fresh = reported_within(aircraft->status_ms, now_ms, AGE_FRESH_MS);
	struct error wanted = { "waiting for the aircraft to answer" };

	/* The pilot may take off by hand, or land, before giving consent. */
	if (!mode_task->resumed)
		mode_task->from_ground = aircraft_is_grounded(aircraft);

	bool may_climb_out = mode_task->from_ground && aircraft_is_armed(aircraft) &&
			     link->telemetry.gps.fix == 3;

	if ((!may_climb_out || link->status.kind != mode_task->climb_kind) &&
	    mode_task->runner.stage != RUNNER_IDLE)
		mission_runner_drop(&mode_task->runner);
	if (may_climb_out && mode_task->runner.stage == RUNNER_IDLE)
		prepare_climb_out(mode_task, now_ms);
	if (mode_task->stage != MODE_TASK_WAITING || !onboard_is_ready(link))
		return;
	if (!fresh ||
	    !control_may_start(mode_task->control, aircraft_is_grounded(aircraft), &wanted)) {
		link_task_wait(link, now_ms);
		link_task_say(link, "%s", wanted.text);
	} else if (mode_task->from_ground) {
		enter(mode_task, MODE_TASK_CLIMBING, now_ms);
		mission_runner_fly(&mode_task->runner);
	} else {
		link_task_proceed(link, now_ms);
		start_flying(mode_task, now_ms);
	}
}

static void judge_climbing(struct mode_task *mode_task, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(mode_task);
	struct link *link = link_of(mode_task);
	double wanted = climb_height(link, &mode_task->command),
	       height = link->telemetry.height.above_home;
	bool shown = mode_task->runner.stage == RUNNER_FLYING;
	bool grounded = aircraft_is_grounded(aircraft);

	link_task_say(link, "climbing to %.4g m", wanted);
	if (shown)
		link_task_run(link, 0);
	else
		link_task_proceed(link, now_ms);
	if (now_ms - mode_task->stage_ms >= (grounded ? LIFT_LIMIT_MS : CLIMB_LIMIT_MS)) {
		link_task_end(link, OUTCOME_FAILED, "%s",
			      link->status.landed == TRUTH_YES ? "it did not leave the ground"
							       : "it did not climb");
		return;
	}
	if (!shown || grounded ||
	    height < (link->status.hovers ? wanted : fmin(wanted, TURNING_HEIGHT_M)) -
			     NEARLY_THERE_M)
		return;
	mode_task->from_ground = false;
	start_flying(mode_task, now_ms);
}

/* In the air */

/* The aircraft has left our mode. A failsafe, a disarming and a takeover all begin that way, so
 * this waits for a status that tells them apart. */
static void judge_left_mode(struct mode_task *mode_task, int64_t patience_ms, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(mode_task);
	struct link *link = link_of(mode_task);

	if (!mode_task->left_mode_ms)
		mode_task->left_mode_ms = aircraft->nav_ms;
	if (aircraft->status_ms < mode_task->left_mode_ms + patience_ms ||
	    mode_task->control->override.channels_ms <= mode_task->left_mode_ms)
		return;

	/* A gap of a second is enough for the override to lapse into the pilot's hold. */
	if (aircraft->nav.mode == MSP_NAV_MODE_HOLD && mode_task->lapses++ < MAX_LAPSES)
		link_interrupt(link, now_ms);
	else
		link_task_end(link, OUTCOME_FAILED, "the aircraft went into %s by itself while %s",
			      link->status.mode_name, link->status.task.text);
}

static bool ends_at_home(const struct mode_task *mode_task)
{
	const struct msp_mission *mission = &mode_task->runner.mission;

	return mission->items[mission->count - 1].action == MSP_ACTION_RTH;
}

static void judge_patrolling(struct mode_task *mode_task, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(mode_task);
	const struct msp_nav_status *nav = &aircraft->nav;
	int count = mode_task->runner.mission.count;
	bool on_route = nav->mode == MSP_NAV_MODE_MISSION && nav->number >= mode_task->number &&
			nav->number <= count;
	bool homing = ends_at_home(mode_task) && nav->number == count &&
		      (nav->mode == MSP_NAV_MODE_RTH || aircraft_is_landing(aircraft));

	if (mode_task->runner.stage != RUNNER_FLYING) {
		link_task_say(link_of(mode_task), "uploading its route");
	} else if (mode_task->left_mode_ms || !(on_route || homing)) {
		if (aircraft->link->landing.touched_down && link_is_still(aircraft->link))
			return;

		/* An override that came back would start the mission again at its first item. */
		control_select(mode_task->control, GROUND_HOLD);
		judge_left_mode(mode_task, AIRCRAFT_CONFIRM_MS, now_ms);
	} else if (!ends_at_home(mode_task) && nav->error == MSP_NAV_ERROR_FINISH &&
		   nav->number == count && mission_runner_is_confirmed(&mode_task->runner)) {
		link_task_run(link_of(mode_task), mode_task->first + count);
		start_patrol(mode_task, now_ms);
	} else {
		if (nav->number > mode_task->number)
			mode_task->lapses = 0;
		mode_task->number = nav->number;
		mode_task->shown = homing;
		link_task_run(link_of(mode_task), mode_task->first + mode_task->number - 1);
		patrol_say_progress(link_of(mode_task), &mode_task->command);
	}
}

static void follow_descent(struct mode_task *mode_task, bool in_mode, const char *before,
			   int64_t now_ms)
{
	struct link *link = link_of(mode_task);

	if (in_mode) {
		mode_task->shown = true;
		mode_task->left_mode_ms = 0;
		link_task_run(link, 0);
		link_task_say(link, "%s", link->landing.began ? "landing" : before);
	} else if (mode_task->shown) {
		judge_left_mode(mode_task, COMEBACK_MS, now_ms);
	}
}

static void judge_landing(struct mode_task *mode_task, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(mode_task);
	enum mission_runner_stage stage = mode_task->runner.stage;
	bool launched = stage == RUNNER_IDLE || stage == RUNNER_FLYING;

	if (!launched)
		link_task_say(link_of(mode_task), "preparing to land");
	follow_descent(mode_task,
		       launched && (aircraft->nav.mode == MSP_NAV_MODE_MISSION ||
				    aircraft_is_landing(aircraft)),
		       "landing", now_ms);
}

static void judge_returning(struct mode_task *mode_task, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(mode_task);
	bool lands = setup_lands_on_return(&aircraft->setup);
	bool returns =
		aircraft->nav.mode == MSP_NAV_MODE_RTH &&
		override_has_sent(&mode_task->control->override, GROUND_RETURN, aircraft->nav_ms);

	if (!mode_task->shown)
		link_task_say(link_of(mode_task), "selecting NAV RTH");
	follow_descent(mode_task, returns || (mode_task->shown && aircraft_is_landing(aircraft)),
		       "returning home", now_ms);
	if (returns && !lands && !aircraft->dead_reckons &&
	    aircraft->nav.state == MSP_NAV_STATE_ABOVE_HOME)
		link_task_end(link_of(mode_task), OUTCOME_DONE,
			      "above home, where nav_rth_allow_landing keeps it in the air");
}

static void judge_above_home(struct mode_task *mode_task)
{
	struct link *link = link_of(mode_task);

	if (link->status.task.kind == COMMAND_RETURN_HOME) {
		link_task_end(link, OUTCOME_DONE, "holding above home, for the pilot to land");
		return;
	}
	mode_task->shown = true;
	link_task_run(link, link->status.task.item);
	link_task_say(link, "above home, waiting for the pilot to land and disarm");
}

/* On the ground again */

static void judge_disarmed(struct mode_task *mode_task)
{
	struct link *link = link_of(mode_task);

	if (!mode_task->shown || mode_task->stage == MODE_TASK_PAUSED) {
		link_task_end(link, OUTCOME_FAILED, "disarmed while %s", link->status.task.text);
		return;
	}
	if (link_task_has_landed(link) && (mode_task->stage != MODE_TASK_PATROLLING ||
					   mission_runner_is_confirmed(&mode_task->runner)))
		link_task_end_at_rest(link, "landed and disarmed");
}

void mode_task_judge(struct mode_task *mode_task, int64_t now_ms)
{
	if (link_is_interrupted(link_of(mode_task)))
		return;
	mission_runner_judge(&mode_task->runner, now_ms);
	if (mode_task->stage == MODE_TASK_WAITING)
		judge_waiting(mode_task, now_ms);
	if (mode_task->stage <= MODE_TASK_WAITING)
		return;
	if (!aircraft_is_armed(aircraft_of(mode_task)))
		judge_disarmed(mode_task);
	else if (mode_task->stage == MODE_TASK_CLIMBING)
		judge_climbing(mode_task, now_ms);
	else if (mode_task->stage == MODE_TASK_PATROLLING)
		judge_patrolling(mode_task, now_ms);
	else if (mode_task->stage == MODE_TASK_LANDING)
		judge_landing(mode_task, now_ms);
	else if (mode_task->stage == MODE_TASK_RETURNING)
		judge_returning(mode_task, now_ms);
	else if (mode_task->stage == MODE_TASK_ABOVE_HOME)
		judge_above_home(mode_task);
}
