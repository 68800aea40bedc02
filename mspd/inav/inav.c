#include "mspd/inav/inav.h"

enum { DEAD_RECKONING_MS = 4000 }; /* for which a task may go on without a GPS fix */
#define AT_HOME_M 5.0 /* by default, iNAV's own return lands where it is from this near */

/* What it can do */

static bool has_modes(const struct inav *inav)
{
	struct error reason;

	return control_has_modes(&inav->control, &reason);
}

static bool is_commanded(const struct inav *inav)
{
	return override_is_commanding(&inav->control.override);
}

static bool is_flying(const struct inav *inav, struct error *reason)
{
	const struct aircraft *aircraft = &inav->aircraft;

	if (!aircraft_is_grounded(aircraft))
		return true;
	if (aircraft->link->status.landed == TRUTH_YES)
		return FAIL(reason, "it is on the ground");
	if (!aircraft_is_armed(aircraft))
		return FAIL(reason, "it is disarmed");
	return FAIL(reason, "its reports cannot tell whether it flies or stands%s",
		    land_detector_may_hover(aircraft) ? ", so it is not made to climb" : "");
}

static bool can_guide(const struct inav *inav, struct error *reason)
{
	return is_flying(inav, reason) && control_may_guide(&inav->control, reason);
}

static bool can_select(const struct inav *inav, enum ground_mode mode, struct error *reason)
{
	return control_has_modes(&inav->control, reason) && is_flying(inav, reason) &&
	       control_may_select(&inav->control, mode, reason);
}

/* A hold or a landing cannot make a standing aircraft take off, so both are allowed when it is not
 * known whether it flies. */
static bool can_hold(const struct inav *inav, struct error *reason)
{
	const struct aircraft *aircraft = &inav->aircraft;

	return (is_commanded(inav) && aircraft->link->status.hovers) ||
			       land_detector_may_hover(aircraft)
		       ? control_may_guide(&inav->control, reason)
		       : can_guide(inav, reason);
}

static bool can_land(const struct inav *inav, struct error *reason)
{
	return is_commanded(inav) || land_detector_may_hover(&inav->aircraft)
		       ? control_may_select(&inav->control, GROUND_MISSION, reason)
		       : can_select(inav, GROUND_MISSION, reason);
}

/* NAV RTH could make a standing aircraft take off. Above home, a landing has the same result
 * without that risk. */
static bool returns_by_landing(const struct inav *inav)
{
	const struct aircraft *aircraft = &inav->aircraft;
	const struct link *link = aircraft->link;
	struct error reason;

	return link->status.hovers && link->status.landed == TRUTH_UNKNOWN &&
	       link_distance_from_home(link) <= AT_HOME_M &&
	       setup_lands_on_return(&aircraft->setup) && can_land(inav, &reason);
}

static bool can_start(const struct inav *inav, struct error *reason)
{
	return control_has_modes(&inav->control, reason) &&
	       (inav->aircraft.link->telemetry.gps.fix == 3 ||
		FAIL(reason, "it has no 3D GPS fix"));
}

enum patrol_way { PATROL_BY_PILOT, PATROL_BY_TARGETS, PATROL_BY_MODES };

static enum patrol_way way_of_patrol(const struct inav *inav)
{
	const struct control *control = &inav->control;
	struct error reason;

	if (control_authority(control) == AUTHORITY_OBSERVE)
		return PATROL_BY_PILOT;
	if (can_guide(inav, &reason) && !can_select(inav, GROUND_MISSION, &reason))
		return PATROL_BY_TARGETS;
	if (control_authority(control) == AUTHORITY_MODES && !inav->aircraft.setup.known)
		return PATROL_BY_MODES;
	return has_modes(inav) ? PATROL_BY_MODES : PATROL_BY_PILOT;
}

static bool can_patrol(const struct inav *inav, struct error *reason)
{
	enum patrol_way way = way_of_patrol(inav);

	if (way == PATROL_BY_PILOT)
		return patrol_is_possible(&inav->aircraft, reason);
	return way == PATROL_BY_TARGETS || can_start(inav, reason);
}

static bool can_obey(const struct inav *inav, enum command_kind kind, struct error *reason)
{
	if (kind == COMMAND_KILL)
		return FAIL(reason, "iNAV has no command to stop its motors");
	if (inav->patrol.aircraft && inav->aircraft.link->status.task.phase == PHASE_RUNNING)
		return FAIL(reason, "the pilot flies this patrol");
	if (kind == COMMAND_HOLD)
		return can_hold(inav, reason);
	if (kind == COMMAND_LAND)
		return can_land(inav, reason);
	return returns_by_landing(inav) || can_select(inav, GROUND_RETURN, reason) ||
	       can_guide(inav, reason);
}

/* The refusal of a safety command says what the aircraft is doing instead. */
static bool can_be_safe(const struct inav *inav, enum command_kind kind, struct error *reason)
{
	const struct vehicle_status *status = &inav->aircraft.link->status;
	bool observes = control_authority(&inav->control) == AUTHORITY_OBSERVE;
	struct error why;

	if (!observes && can_obey(inav, kind, &why))
		return true;
	if (status->mode == MODE_MISSION && !is_commanded(inav))
		return FAIL(reason, "still flying its mission: use the radio");
	if (!observes)
		return FAIL(reason, "%s: use the radio", why.text);
	if (status->armed == TRUTH_YES)
		return FAIL(reason, "still in %s, and mspd only observes: use the radio",
			    status->mode_name);
	return FAIL(reason, "mspd only observes this aircraft: use the radio");
}

static bool can(void *context, enum command_kind kind, struct error *reason)
{
	const struct inav *inav = context;

	if (kind == COMMAND_ARM || kind == COMMAND_DISARM)
		return FAIL(reason, "only the pilot arms and disarms an iNAV aircraft");
	if (inav->aircraft.link->status.kind == KIND_ROVER && kind != COMMAND_PATROL)
		return FAIL(reason, "mspd commands only aircraft: use the radio");
	if (!inav->aircraft.knows_airframe && !command_is_safety(kind))
		return FAIL(reason, "its airframe is still being read");
	if (kind == COMMAND_PATROL)
		return inav->aircraft.link->status.kind == KIND_ROVER
			       ? patrol_is_possible(&inav->aircraft, reason)
			       : can_patrol(inav, reason);
	if (command_is_safety(kind))
		return can_be_safe(inav, kind, reason);
	if (control_authority(&inav->control) == AUTHORITY_OBSERVE)
		return FAIL(reason, "mspd only observes this aircraft: use the radio");
	if (kind == COMMAND_TAKEOFF && aircraft_is_grounded(&inav->aircraft) &&
	    (has_modes(inav) || !land_detector_may_hover(&inav->aircraft)))
		return can_start(inav, reason);
	if (kind == COMMAND_RESUME)
		return control_may_guide(&inav->control, reason);
	return can_guide(inav, reason);
}

/* Which part carries out a command */

static bool is_mode_task(const struct inav *inav, enum command_kind kind)
{
	struct error reason;

	switch (kind) {
	case COMMAND_TAKEOFF:
		return aircraft_is_grounded(&inav->aircraft);
	case COMMAND_PATROL:
		return way_of_patrol(inav) == PATROL_BY_MODES;
	case COMMAND_RETURN_HOME:
		return returns_by_landing(inav) || can_select(inav, GROUND_RETURN, &reason);
	default:
		return kind == COMMAND_LAND;
	}
}

/* iNAV knows nothing of onboard modes. They are flown by targets, and only the takeoff and the
 * landing are missions. */
static enum link_way way_of_mode(struct inav *inav, const struct command *command,
				 struct error *reason)
{
	struct error why;

	if (control_authority(&inav->control) == AUTHORITY_OBSERVE ||
	    inav->aircraft.link->status.kind == KIND_ROVER)
		return can(inav, COMMAND_GOTO, reason) ? LINK_BY_TARGETS : LINK_REFUSED;
	if (can_guide(inav, reason))
		return LINK_BY_TARGETS;
	if (can_start(inav, &why))
		return mode_task_can_begin(&inav->mode_task, command, reason) ? LINK_BY_DRIVER
									      : LINK_REFUSED;
	if (inav->aircraft.link->status.landed == TRUTH_YES)
		error_set(reason, "it cannot start from the ground: %s", why.text);
	return LINK_REFUSED;
}

static bool is_flown_by_pilot(const struct inav *inav, const struct command *command)
{
	return !*command->mode &&
	       (command->kind == COMMAND_ADOPT ||
		(command->kind == COMMAND_PATROL && way_of_patrol(inav) == PATROL_BY_PILOT));
}

static enum link_way choose_way(void *context, const struct command *command, struct error *reason)
{
	struct inav *inav = context;
	bool able;

	if (*command->mode)
		return way_of_mode(inav, command, reason);
	if (is_flown_by_pilot(inav, command))
		able = patrol_can_begin(&inav->aircraft, command, reason);
	else if (is_mode_task(inav, command->kind))
		able = mode_task_can_begin(&inav->mode_task, command, reason);
	else
		return LINK_BY_TARGETS;
	return able ? LINK_BY_DRIVER : LINK_REFUSED;
}

static void begin(void *context, const struct command *command, enum link_way way, int64_t now_ms)
{
	struct inav *inav = context;

	if (way == LINK_BY_TARGETS)
		return;
	if (is_flown_by_pilot(inav, command))
		patrol_begin(&inav->patrol, &inav->aircraft, command, now_ms);
	else
		mode_task_begin(&inav->mode_task, command, now_ms);
}

static void forget(void *context)
{
	struct inav *inav = context;

	if (inav->patrol.aircraft && inav->patrol.mission.count)
		eraser_note(&inav->eraser, &inav->patrol.mission);
	patrol_forget(&inav->patrol);
	scheduler_disown(&inav->scheduler, &inav->patrol_source);
	mode_task_forget(&inav->mode_task);
	control_forget(&inav->control);
}

static void go(void *context, const struct link_target *target, UNUSED int64_t now_ms)
{
	struct inav *inav = context;

	control_go(&inav->control, target);
}

static void halt(void *context, UNUSED int64_t now_ms)
{
	struct inav *inav = context;

	mode_task_pause(&inav->mode_task);
	control_halt(&inav->control);
}

static void resume(void *context, int64_t now_ms)
{
	struct inav *inav = context;

	mode_task_resume(&inav->mode_task, now_ms);
}

static void finish(void *context, int64_t now_ms)
{
	struct inav *inav = context;

	mode_task_finish(&inav->mode_task, &inav->aircraft.link->course.command, now_ms);
}

/* A patrol that the pilot flies needs no link. */
static bool suspend(void *context, UNUSED int64_t now_ms)
{
	struct inav *inav = context;

	if (inav->patrol.aircraft)
		control_release(&inav->control);
	return control_suspend(&inav->control);
}

static enum truth check_control(void *context, int64_t since_ms, struct error *why)
{
	const struct inav *inav = context;

	return control_has_checked(&inav->control, since_ms, why) ? TRUTH_YES : TRUTH_UNKNOWN;
}

/* Requests and replies */

static bool next_for_doubt(void *context, UNUSED int64_t now_ms, struct request *out,
			   UNUSED int64_t *due_ms)
{
	const struct inav *inav = context;

	return aircraft_request(&inav->aircraft, out);
}

static bool next_for_patrol(void *context, int64_t now_ms, struct request *out,
			    UNUSED int64_t *due_ms)
{
	const struct inav *inav = context;

	return patrol_request(&inav->patrol, now_ms, out);
}

static void take_for_patrol(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct inav *inav = context;

	if (reply)
		patrol_take_reply(&inav->patrol, reply, now_ms);
}

/* For a moment after a restart, the old override may still hold the aircraft in its mission. */
static bool may_adopt(struct inav *inav)
{
	struct link *link = inav->aircraft.link;

	if (has_modes(inav))
		link_task_end(
			link, OUTCOME_FAILED,
			"mspd restarted, so the aircraft fell back to the pilot's own switch");
	return control_authority(&inav->control) < AUTHORITY_MODES || inav->aircraft.setup.known;
}

/* iNAV would go on passing points, at places that it only guesses. */
static void watch_dead_reckoning(struct inav *inav, int64_t now_ms)
{
	struct link *link = inav->aircraft.link;
	const struct task *task = &link->status.task;

	if (!inav->aircraft.dead_reckons || task->phase != PHASE_RUNNING ||
	    link_is_heading_home_or_down(link) ||
	    link->telemetry.gps.at_ms - link->telemetry.position.at_ms < DEAD_RECKONING_MS)
		return;
	link_task_end(link, OUTCOME_FAILED,
		      "it lost its GPS fix while %s, and flies by dead reckoning", task->text);
	link_send_home(link, task->job, now_ms);
}

static void judge(void *context, int64_t now_ms)
{
	struct inav *inav = context;
	bool adopts = inav->patrol.aircraft && inav->patrol.command.kind == COMMAND_ADOPT;

	control_judge(&inav->control, now_ms);
	watch_dead_reckoning(inav, now_ms);
	mode_task_judge(&inav->mode_task, now_ms);
	if (!adopts || may_adopt(inav))
		patrol_judge(&inav->patrol, now_ms);
}

struct link_driver inav_init(struct inav *inav, struct link *link)
{
	memset(inav, 0, sizeof(*inav));
	inav->aircraft.link = link;
	inav->patrol_source = (struct source){
		.rank = SOURCE_WORK,
		.next = next_for_patrol,
		.take = take_for_patrol,
		.judge = judge,
		.context = inav,
	};
	inav->doubt_source =
		(struct source){ .rank = SOURCE_SAFETY, .next = next_for_doubt, .context = inav };
	scheduler_init(&inav->scheduler, &inav->aircraft);
	scheduler_add(&inav->scheduler, &inav->patrol_source);
	scheduler_add(&inav->scheduler, &inav->doubt_source);
	control_init(&inav->control, &inav->aircraft, &inav->scheduler);
	eraser_init(&inav->eraser, &inav->scheduler, &inav->control.override);
	mode_task_init(&inav->mode_task, &inav->control, &inav->eraser);
	return (struct link_driver){ .can = can,
				     .choose_way = choose_way,
				     .begin = begin,
				     .forget = forget,
				     .context = inav,
				     .go = go,
				     .halt = halt,
				     .resume = resume,
				     .finish = finish,
				     .suspend = suspend,
				     .check_control = check_control };
}
