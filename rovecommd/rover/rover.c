/* The driver's periodic step: safety checks, Autonomy's events, motor power, and the evidence that
 * ends a task. */
#include "rovecommd/rover/rover.h"

#include "libcommon/base/clock.h"

#include <sys/param.h>

enum {
	ROLL_MS = 4000,
	CUT_PERIOD_MS = 200,
	SWITCHING_MS = 2500,
	RESTORE_PERIOD_MS = 1600, /* switching a bus on blocks the board for half a second */
};

void rover_receive(struct rover *rover, const struct entry *entry, const struct rove_packet *packet,
		   int64_t now_ms)
{
	const struct telemetry *telemetry = &rover->link->telemetry;

	readings_take(&rover->readings, entry, packet, now_ms);
	if (!telemetry->home.at_ms && rover->readings.has_believed_fix)
		rover_set_home(rover, telemetry->position.point, now_ms);
}

void rover_set_home(struct rover *rover, struct geo_point home, int64_t now_ms)
{
	rover->link->telemetry.home.point = home;
	rover->link->telemetry.home.at_ms = now_ms;
}

/* The position is lost together with everything else, so the radio is at fault and not the fix. */
static bool is_out_of_contact(const struct readings *readings, int64_t now_ms)
{
	return !readings_have_position(readings, now_ms) &&
	       readings->heard_ms - readings->telemetry->position.at_ms < POSITION_LOST_MS / 2;
}

static const char *failsafe_cause(const struct rover *rover, int64_t now_ms)
{
	const struct readings *readings = &rover->readings;
	bool leading = autonomy_has_leg(&rover->autonomy);

	if ((leading || readings_autonomy_is_busy(readings)) &&
	    !readings_have_position(readings, now_ms))
		return "position_lost";
	return leading && readings->motors_on == TRUTH_NO ? "motors_off" : "";
}

/* A failsafe lasts until the stop shows. An Autonomy that has died never shows it, and the rover
 * must then still be armed and fetched by hand. */
static bool has_outlived_autonomy(const struct rover *rover, int64_t now_ms)
{
	const struct readings *readings = &rover->readings;

	return !link_has_task(rover->link) && autonomy_is_unanswered(&rover->autonomy, now_ms) &&
	       reported_within(readings->heard_ms, now_ms, AGE_FRESH_MS);
}

static void guard(struct rover *rover, int64_t now_ms)
{
	struct link *link = rover->link;
	const struct readings *readings = &rover->readings;
	const char *cause = failsafe_cause(rover, now_ms);
	bool unled_drive =
		readings_autonomy_is_busy(readings) && rover->autonomy.phase == AUTONOMY_FREE;
	const struct leg *leg = &rover->autonomy.leg;
	struct error why;

	if (rover->goal == GOAL_FIND && !link_allows_search(link, leg->point, leg->radius, &why))
		link_task_end(link, OUTCOME_FAILED, "%s", why.text);
	if (autonomy_has_leg(&rover->autonomy) && is_out_of_contact(readings, now_ms)) {
		link_interrupt(link, now_ms);
		rover_stop(rover);
	} else if (*cause && rover->autonomy.phase != AUTONOMY_STOPPING) {
		TEXT_SET(link->status.failsafe, "%s", cause);
		rover_stop(rover);
	} else if (unled_drive && (rover->killed || rover->closing)) {
		rover_stop(rover);
	} else if (unled_drive && link->status.task.phase == PHASE_PAUSED) {
		link_task_end(link, OUTCOME_PILOT, "someone else started Autonomy");
	}
	if (*link->status.failsafe && has_outlived_autonomy(rover, now_ms))
		*link->status.failsafe = '\0';
	if (stream_drives(&rover->stream) &&
	    (unled_drive || !reported_within(readings->heard_ms, now_ms, POSITION_LOST_MS)))
		stream_end(&rover->stream);
	if (rover->roll_until_ms == NEVER)
		rover->roll_until_ms = now_ms + ROLL_MS;
	if (rover->roll_until_ms && now_ms >= rover->roll_until_ms)
		rover_stop(rover);
}

static void judge_home(struct rover *rover, int64_t now_ms)
{
	struct link *link = rover->link;

	if (!readings_have_position(&rover->readings, now_ms))
		link_task_end(link, OUTCOME_FAILED,
			      "it stopped, but has no position to show where");
	else if (link_is_at_home(link))
		link_task_end(link, OUTCOME_DONE, "idle at home");
	else
		link_task_end(link, OUTCOME_FAILED, "it stopped %.0f m from home",
			      link_distance_from_home(link));
}

static void on_stopped(struct rover *rover, int64_t now_ms)
{
	struct link *link = rover->link;
	bool ends_drive = rover->goal == GOAL_AT_REST || rover->goal == GOAL_AT_HOME;

	rover->started = false;
	if (*link->status.failsafe || (ends_drive && !rover->halted))
		rover->armed = false;
	*link->status.failsafe = '\0';
	if (rover->halted)
		link_halt_shown(link);
	else if (rover->goal == GOAL_AT_REST)
		link_task_end(link, OUTCOME_DONE, "stopped and disarmed");
	else if (rover->goal == GOAL_AT_HOME)
		judge_home(rover, now_ms);
}

static void on_started(struct rover *rover)
{
	struct link *link = rover->link;

	if (rover->goal == GOAL_NONE) {
		link_target_shown(link);
		return;
	}
	link_task_run(link, link->status.task.item);
	if (rover->goal == GOAL_FIND)
		link_task_say(link, "looking for its %s",
			      rover->autonomy.leg.packet_kind == PACKET_MARKER_LEG ? "marker"
										   : "object");
	else
		link_task_say(link, "returning home");
}

static void on_arrived(struct rover *rover)
{
	if (rover->goal == GOAL_FIND)
		link_task_end(rover->link, OUTCOME_DONE, "Autonomy signalled that it found it");
	else if (rover->goal == GOAL_AT_HOME)
		rover_stop(rover);
	else
		link_target_reached(rover->link);
}

static void handle_autonomy_event(struct rover *rover, int64_t now_ms)
{
	struct link *link = rover->link;
	struct autonomy_client *autonomy = &rover->autonomy;

	if (rover->goal == GOAL_AT_HOME && autonomy->phase == AUTONOMY_DRIVING &&
	    readings_distance(&rover->readings, autonomy->leg.point) <= AUTONOMY_REACH_M / 2)
		rover_stop(rover);
	else if (rover->goal == GOAL_AT_HOME && !rover->halted &&
		 (autonomy->phase == AUTONOMY_FREE ||
		  (autonomy->phase == AUTONOMY_DRIVING && autonomy->verified)))
		autonomy_stop(autonomy);
	autonomy->manual_driving = stream_drives(&rover->stream);
	switch (autonomy_step(autonomy, now_ms)) {
	case AUTONOMY_STOPPED:
		on_stopped(rover, now_ms);
		break;
	case AUTONOMY_STARTED:
		on_started(rover);
		break;
	case AUTONOMY_ARRIVED:
		on_arrived(rover);
		break;
	case AUTONOMY_INTERRUPTED:
		rover->roll_until_ms = 0;
		link_task_end(link, OUTCOME_PILOT,
			      "Autonomy went idle on the way: someone stopped it, or it gave up");
		break;
	case AUTONOMY_UNSURE:
		link_task_end(link, OUTCOME_FAILED, "Autonomy went idle without signalling a find");
		break;
	case AUTONOMY_ASTRAY:
		link_task_end(link, OUTCOME_FAILED, "Autonomy kept driving somewhere else");
		break;
	case AUTONOMY_STALLED:
		link_task_end(link, OUTCOME_FAILED, "it has not moved for two minutes");
		break;
	default:
		break;
	}
}

void rover_note_sent(struct rover *rover, const struct entry *entry,
		     const struct rove_packet *packet, int64_t now_ms)
{
	enum packet_kind packet_kind = packet_map_identify(rover->options.packet_map, entry);

	rover->started |= packet_kind == PACKET_START;
	if (packet_kind == PACKET_MAX_SPEED)
		rover->options.effort = rove_packet_value(packet, 0);
	if (packet_kind == PACKET_ENABLE_BUS || packet_kind == PACKET_SET_BUS ||
	    packet_kind == PACKET_REBOOT)
		rover->switched_on_ms = now_ms;
}

/* A report proves nothing while an order to the contrary may still be on its way. */
static bool has_shown_motors(const struct rover *rover, bool on)
{
	int64_t contrary_ms = on ? rover->switched_off_ms : rover->switched_on_ms;

	return rover->readings.motors_on == truth_of(on) &&
	       rover->readings.motors_ms > MAX(rover->power_asked_ms, contrary_ms + SWITCHING_MS);
}

/* Returns when it is next due. */
static int64_t work_motor_bus(struct rover *rover, int64_t now_ms)
{
	bool by_estop = rover->options.kills_by_estop;

	if (!rover->killed && !rover->releasing)
		return NEVER;
	if (!rover->power_asked_ms)
		rover->power_asked_ms = now_ms;
	if (has_shown_motors(rover, rover->releasing)) {
		if (rover->releasing)
			rover->killed = rover->releasing = false;
		else if (rover->goal == GOAL_MOTORS_OFF)
			link_task_end(rover->link, OUTCOME_DONE,
				      "its motors are off until it is armed");
		return NEVER;
	}
	if (now_ms >= rover->power_send_ms) {
		if (rover->releasing)
			SEND_PACKET(&rover->sender, PACKET_ENABLE_BUS,
				    by_estop ? BUS_SWITCHABLE : BUS_MOTORS);
		else
			SEND_PACKET(&rover->sender, by_estop ? PACKET_ESTOP : PACKET_DISABLE_BUS,
				    BUS_MOTORS);
		*(rover->releasing ? &rover->switched_on_ms : &rover->switched_off_ms) = now_ms;
		rover->power_send_ms =
			now_ms + (rover->releasing ? RESTORE_PERIOD_MS : CUT_PERIOD_MS);
	}
	return rover->power_send_ms;
}

static void say_what_is_awaited(struct rover *rover)
{
	struct link *link = rover->link;

	if (link->status.task.phase != PHASE_PREPARING)
		return;
	if (rover->goal == GOAL_MOTORS_OFF || rover->releasing)
		link_task_say(link, "waiting for PMS to show the motors %s",
			      rover->releasing ? "on" : "off");
	else if (rover->autonomy.phase == AUTONOMY_STOPPING)
		link_task_say(link, "waiting for the rover to show that it has stopped");
}

int64_t rover_step(struct rover *rover, int64_t now_ms)
{
	guard(rover, now_ms);
	rover_update_status(rover, now_ms);
	handle_autonomy_event(rover, now_ms);

	int64_t due_ms = work_motor_bus(rover, now_ms);
	int64_t stream_due_ms = stream_step(&rover->stream, now_ms);

	if (rover->goal == GOAL_ARMED && !rover->releasing) {
		rover->armed = true;
		link_task_end(rover->link, OUTCOME_DONE, "armed; a rover stays on the ground");
	}
	say_what_is_awaited(rover);
	rover_update_status(rover, now_ms);
	if (readings_autonomy_is_busy(&rover->readings) &&
	    readings_have_position(&rover->readings, now_ms))
		due_ms = MIN(due_ms, rover->link->telemetry.position.at_ms + POSITION_LOST_MS + 1);
	return MIN(MIN(due_ms, stream_due_ms), autonomy_due_ms(&rover->autonomy, now_ms));
}
