#include "mspd/inav/sortie.h"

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

static const struct aircraft *aircraft_of(const struct sortie *sortie)
{
	return sortie->helm->aircraft;
}

static struct link *link_of(const struct sortie *sortie)
{
	return aircraft_of(sortie)->link;
}

static void enter(struct sortie *sortie, enum sortie_stage stage, int64_t now_ms)
{
	sortie->stage = stage;
	sortie->stage_ms = now_ms;
	sortie->shown = false;
	sortie->away_ms = 0;
}

void sortie_init(struct sortie *sortie, struct helm *helm, struct eraser *eraser)
{
	sortie->helm = helm;
	launch_init(&sortie->launch, helm, eraser);
}

void sortie_forget(struct sortie *sortie)
{
	sortie->stage = SORTIE_IDLE;
	launch_drop(&sortie->launch);
}

/* Beginning */

static void start_patrol(struct sortie *sortie, int64_t now_ms)
{
	const struct task *task = &link_of(sortie)->status.task;

	enter(sortie, SORTIE_PATROLLING, now_ms);
	sortie->first = task->item;
	sortie->number = 1;
	mission_for_stretch(&sortie->command, &aircraft_of(sortie)->identity, sortie->first,
			    &sortie->launch.mission);
	launch_prepare(&sortie->launch, SOURCE_WORK, now_ms);
	launch_fly(&sortie->launch);
}

static void start_landing(struct sortie *sortie, int64_t now_ms)
{
	const struct telemetry *telemetry = &link_of(sortie)->telemetry;
	struct override *override = &sortie->helm->override;

	enter(sortie, SORTIE_LANDING, now_ms);
	if (aircraft_is_landing(aircraft_of(sortie)) && override->wish != GROUND_HOLD &&
	    override_is_commanding(override))
		return;
	mission_for_landing(telemetry->position.point, telemetry->height.above_home,
			    &sortie->launch.mission);
	launch_prepare(&sortie->launch, SOURCE_SAFETY, now_ms);
	launch_fly(&sortie->launch);
}

static void start_return(struct sortie *sortie, int64_t now_ms)
{
	if (aircraft_is_grounded(aircraft_of(sortie))) {
		start_landing(sortie, now_ms);
		return;
	}
	enter(sortie, SORTIE_RETURNING, now_ms);
	helm_select(sortie->helm, GROUND_RETURN);
}

static bool find_climb(const struct link *link, double height, struct link_target *end,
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

bool sortie_begin(struct sortie *sortie, const struct command *command, int64_t now_ms,
		  struct error *reason)
{
	bool starts = command->kind == COMMAND_PATROL || command->kind == COMMAND_TAKEOFF;
	bool grounded = aircraft_is_grounded(aircraft_of(sortie));
	struct link_target end;

	if (command->kind == COMMAND_PATROL && !mission_check_patrol(command, reason))
		return false;
	if (starts && grounded &&
	    !find_climb(link_of(sortie), climb_height(link_of(sortie), command), &end, reason))
		return false;
	sortie->command = *command;
	sortie->by_targets = sortie->resumed = false;
	sortie->lapses = 0;
	if (isnan(command->height))
		sortie->command.height =
			command->kind == COMMAND_PATROL ? MISSION_HEIGHT_M : TAKEOFF_HEIGHT_M;
	if (command->kind == COMMAND_LAND) {
		start_landing(sortie, now_ms);
	} else if (command->kind == COMMAND_RETURN_HOME) {
		start_return(sortie, now_ms);
	} else {
		enter(sortie, SORTIE_WAITING, now_ms);
		sortie->from_ground = grounded;
		helm_await_pilot(sortie->helm);
	}
	return true;
}

static void await_landing(struct sortie *sortie, int64_t now_ms)
{
	enter(sortie, SORTIE_ABOVE_HOME, now_ms);
	helm_let_go(sortie->helm);
	sortie->by_targets = true;
}

void sortie_finish(struct sortie *sortie, const struct command *command, int64_t now_ms)
{
	struct error reason;

	if (command->kind != COMMAND_PATROL ||
	    !helm_may_select(sortie->helm, GROUND_MISSION, &reason)) {
		await_landing(sortie, now_ms);
		return;
	}
	sortie->command = *command;
	sortie->from_ground = sortie->by_targets = false;
	start_patrol(sortie, now_ms);
}

void sortie_pause(struct sortie *sortie)
{
	launch_drop(&sortie->launch);
	if (sortie->stage != SORTIE_IDLE)
		sortie->stage = SORTIE_PAUSED;
}

void sortie_resume(struct sortie *sortie, int64_t now_ms)
{
	launch_drop(&sortie->launch);
	if (sortie->stage == SORTIE_LANDING) {
		start_landing(sortie, now_ms);
	} else if (sortie->stage == SORTIE_RETURNING) {
		start_return(sortie, now_ms);
	} else if (sortie->stage == SORTIE_WAITING) {
		return;
	} else if (sortie->by_targets) {
		await_landing(sortie, now_ms);
	} else if (sortie->from_ground) {
		enter(sortie, SORTIE_WAITING, now_ms);
		sortie->resumed = true;
		sortie->from_ground =
			link_of(sortie)->status.hovers || aircraft_is_grounded(aircraft_of(sortie));
	} else if (link_of(sortie)->landing.began && aircraft_is_grounded(aircraft_of(sortie))) {
		start_landing(sortie, now_ms);
	} else {
		start_patrol(sortie, now_ms);
	}
}

/* From the ground */

/* The climb is a mission of its own. In NAV POSHOLD the throttle stick would overrule it, and on
 * a route iNAV sets off along the ground. It is made once the aircraft is armed, because until then
 * the pilot may move it. */
static void prepare_climb_out(struct sortie *sortie, int64_t now_ms)
{
	struct link *link = link_of(sortie);
	struct link_target end;
	struct error reason;

	if (!find_climb(link, climb_height(link, &sortie->command), &end, &reason)) {
		link_task_end(link, OUTCOME_FAILED, "%s", reason.text);
		return;
	}
	sortie->climb_kind = link->status.kind;
	mission_for_climb(end.point, end.height, &sortie->launch.mission);
	launch_prepare(&sortie->launch, SOURCE_SAFETY, now_ms);
}

static void set_out(struct sortie *sortie, int64_t now_ms)
{
	if (sortie->command.kind == COMMAND_PATROL && !*sortie->command.mode) {
		start_patrol(sortie, now_ms);
	} else {
		sortie_forget(sortie);
		link_task_follow(link_of(sortie), &sortie->command, now_ms);
	}
}

static void judge_waiting(struct sortie *sortie, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(sortie);
	struct link *link = link_of(sortie);
	bool fresh = reported_within(aircraft->status_ms, now_ms, AGE_FRESH_MS);
	struct error wanted = { "waiting for the aircraft to answer" };

	/* The pilot may take off by hand, or land, before giving consent. */
	if (!sortie->resumed)
		sortie->from_ground = aircraft_is_grounded(aircraft);

	bool may_climb_out =
		sortie->from_ground && aircraft_is_armed(aircraft) && link->telemetry.gps.fix == 3;

	if ((!may_climb_out || link->status.kind != sortie->climb_kind) &&
	    sortie->launch.stage != LAUNCH_IDLE)
		launch_drop(&sortie->launch);
	if (may_climb_out && sortie->launch.stage == LAUNCH_IDLE)
		prepare_climb_out(sortie, now_ms);
	if (sortie->stage != SORTIE_WAITING || !onboard_is_ready(link))
		return;
	if (!fresh || !helm_may_start(sortie->helm, aircraft_is_grounded(aircraft), &wanted)) {
		link_task_wait(link, now_ms);
		link_task_say(link, "%s", wanted.text);
	} else if (sortie->from_ground) {
		enter(sortie, SORTIE_CLIMBING, now_ms);
		launch_fly(&sortie->launch);
	} else {
		link_task_proceed(link, now_ms);
		set_out(sortie, now_ms);
	}
}

static void judge_climbing(struct sortie *sortie, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(sortie);
	struct link *link = link_of(sortie);
	double wanted = climb_height(link, &sortie->command),
	       height = link->telemetry.height.above_home;
	bool shown = sortie->launch.stage == LAUNCH_FLYING;
	bool grounded = aircraft_is_grounded(aircraft);

	link_task_say(link, "climbing to %.4g m", wanted);
	if (shown)
		link_task_run(link, 0);
	else
		link_task_proceed(link, now_ms);
	if (now_ms - sortie->stage_ms >= (grounded ? LIFT_LIMIT_MS : CLIMB_LIMIT_MS)) {
		link_task_end(link, OUTCOME_FAILED, "%s",
			      link->status.landed == TRUTH_YES ? "it did not leave the ground"
							       : "it did not climb");
		return;
	}
	if (!shown || grounded ||
	    height < (link->status.hovers ? wanted : fmin(wanted, TURNING_HEIGHT_M)) -
			     NEARLY_THERE_M)
		return;
	sortie->from_ground = false;
	set_out(sortie, now_ms);
}

/* In the air */

/* Failsafe, disarming and the pilot all look like this at first; the status tells them apart. */
static void judge_away(struct sortie *sortie, int64_t patience_ms, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(sortie);
	struct link *link = link_of(sortie);

	if (!sortie->away_ms)
		sortie->away_ms = aircraft->nav_ms;
	if (aircraft->status_ms < sortie->away_ms + patience_ms ||
	    sortie->helm->override.channels_ms <= sortie->away_ms)
		return;

	/* A gap of a second is enough for the override to lapse into the pilot's hold. */
	if (aircraft->nav.mode == MSP_NAV_MODE_HOLD && sortie->lapses++ < MAX_LAPSES)
		link_interrupt(link, now_ms);
	else
		link_task_end(link, OUTCOME_FAILED, "the aircraft went into %s by itself while %s",
			      link->status.mode_name, link->status.task.text);
}

static bool ends_at_home(const struct sortie *sortie)
{
	const struct msp_mission *mission = &sortie->launch.mission;

	return mission->items[mission->count - 1].action == MSP_ACTION_RTH;
}

static void judge_patrolling(struct sortie *sortie, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(sortie);
	const struct msp_nav_status *nav = &aircraft->nav;
	int count = sortie->launch.mission.count;
	bool on_route = nav->mode == MSP_NAV_MODE_MISSION && nav->number >= sortie->number &&
			nav->number <= count;
	bool homing = ends_at_home(sortie) && nav->number == count &&
		      (nav->mode == MSP_NAV_MODE_RTH || aircraft_is_landing(aircraft));

	if (sortie->launch.stage != LAUNCH_FLYING) {
		link_task_say(link_of(sortie), "uploading its route");
	} else if (sortie->away_ms || !(on_route || homing)) {
		if (aircraft->link->landing.touched_down && link_is_still(aircraft->link))
			return;

		/* An override that came back would start the mission again at its first item. */
		helm_select(sortie->helm, GROUND_HOLD);
		judge_away(sortie, AIRCRAFT_CONFIRM_MS, now_ms);
	} else if (!ends_at_home(sortie) && nav->error == MSP_NAV_ERROR_FINISH &&
		   nav->number == count && launch_is_confirmed(&sortie->launch)) {
		link_task_run(link_of(sortie), sortie->first + count);
		start_patrol(sortie, now_ms);
	} else {
		if (nav->number > sortie->number)
			sortie->lapses = 0;
		sortie->number = nav->number;
		sortie->shown = homing;
		link_task_run(link_of(sortie), sortie->first + sortie->number - 1);
		patrol_say_progress(link_of(sortie), &sortie->command);
	}
}

static void follow_descent(struct sortie *sortie, bool in_mode, const char *before, int64_t now_ms)
{
	struct link *link = link_of(sortie);

	if (in_mode) {
		sortie->shown = true;
		sortie->away_ms = 0;
		link_task_run(link, 0);
		link_task_say(link, "%s", link->landing.began ? "landing" : before);
	} else if (sortie->shown) {
		judge_away(sortie, COMEBACK_MS, now_ms);
	}
}

static void judge_landing(struct sortie *sortie, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(sortie);
	enum launch_stage stage = sortie->launch.stage;
	bool launched = stage == LAUNCH_IDLE || stage == LAUNCH_FLYING;

	if (!launched)
		link_task_say(link_of(sortie), "preparing to land");
	follow_descent(sortie,
		       launched && (aircraft->nav.mode == MSP_NAV_MODE_MISSION ||
				    aircraft_is_landing(aircraft)),
		       "landing", now_ms);
}

static void judge_returning(struct sortie *sortie, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(sortie);
	bool lands = setup_lands_on_return(&aircraft->setup);
	bool returns = aircraft->nav.mode == MSP_NAV_MODE_RTH &&
		       override_has_sent(&sortie->helm->override, GROUND_RETURN, aircraft->nav_ms);

	if (!sortie->shown)
		link_task_say(link_of(sortie), "selecting NAV RTH");
	follow_descent(sortie, returns || (sortie->shown && aircraft_is_landing(aircraft)),
		       "returning home", now_ms);
	if (returns && !lands && !aircraft->dead_reckons &&
	    aircraft->nav.state == MSP_NAV_STATE_ABOVE_HOME)
		link_task_end(link_of(sortie), OUTCOME_DONE,
			      "above home, where nav_rth_allow_landing keeps it in the air");
}

static void judge_above_home(struct sortie *sortie)
{
	struct link *link = link_of(sortie);

	if (link->status.task.kind == COMMAND_RETURN_HOME) {
		link_task_end(link, OUTCOME_DONE, "holding above home, for the pilot to land");
		return;
	}
	sortie->shown = true;
	link_task_run(link, link->status.task.item);
	link_task_say(link, "above home, waiting for the pilot to land and disarm");
}

/* On the ground again */

static void judge_disarmed(struct sortie *sortie)
{
	struct link *link = link_of(sortie);
	bool patrols = link->status.task.kind == COMMAND_PATROL;

	if (!sortie->shown || sortie->stage == SORTIE_PAUSED) {
		link_task_end(link, OUTCOME_FAILED, "disarmed while %s", link->status.task.text);
		return;
	}
	if (link_task_has_landed(link) &&
	    (sortie->stage != SORTIE_PATROLLING || launch_is_confirmed(&sortie->launch)))
		link_task_end(link, OUTCOME_DONE, "%slanded and disarmed",
			      patrols ? "passed every point, " : "");
}

void sortie_judge(struct sortie *sortie, int64_t now_ms)
{
	if (link_is_interrupted(link_of(sortie)))
		return;
	launch_judge(&sortie->launch, now_ms);
	if (sortie->stage == SORTIE_WAITING)
		judge_waiting(sortie, now_ms);
	if (sortie->stage <= SORTIE_WAITING)
		return;
	if (!aircraft_is_armed(aircraft_of(sortie)))
		judge_disarmed(sortie);
	else if (sortie->stage == SORTIE_CLIMBING)
		judge_climbing(sortie, now_ms);
	else if (sortie->stage == SORTIE_PATROLLING)
		judge_patrolling(sortie, now_ms);
	else if (sortie->stage == SORTIE_LANDING)
		judge_landing(sortie, now_ms);
	else if (sortie->stage == SORTIE_RETURNING)
		judge_returning(sortie, now_ms);
	else if (sortie->stage == SORTIE_ABOVE_HOME)
		judge_above_home(sortie);
}
