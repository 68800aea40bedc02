#include "mspd/inav/control.h"

#include <stdlib.h>

enum {
	THROTTLE_IDLE_US = 1150,
	THROTTLE_MIDDLE_US = 1525,
	THROTTLE_SLACK_US = 125,
	SAME_MOMENT_MS = 350, /* two switches that moved between two reports */
	LAST_HALT_MS = 2000,
};
#define WAITING_TO "waiting for the pilot to "
#define REACH_M 1.5
#define REACH_HEIGHT_M 1.0
#define LAG_S 1.5 /* the inverse of iNAV's default position gain */
#define PLANE_REACH_HEIGHT_M 5.0
#define PLANE_LOITER_M 75.0
#define PLANE_REACH_FACTOR 1.25

void control_init(struct control *control, struct aircraft *aircraft, struct scheduler *scheduler)
{
	*control = (struct control){ .aircraft = aircraft, .interrupted = GROUND_NEUTRAL };
	override_init(&control->override, aircraft, scheduler);
	target_writer_init(&control->writer, aircraft, scheduler);
	settings_reader_init(&control->settings_reader, aircraft, scheduler);
}

static struct link *link_of(const struct control *control)
{
	return control->aircraft->link;
}

static bool has_consent(const struct control *control)
{
	return aircraft_shows(control->aircraft, MSP_BOX_MSP_RC_OVERRIDE);
}

/* What is allowed */

enum authority control_authority(const struct control *control)
{
	int level = text_index(authority_names, link_of(control)->status.authority);

	return level < 0 ? AUTHORITY_OBSERVE : (enum authority)level;
}

bool control_has_modes(const struct control *control, struct error *reason)
{
	const char *obstacle = setup_obstacle(&control->aircraft->setup, AUTHORITY_MODES);

	if (control_authority(control) < AUTHORITY_MODES)
		return FAIL(reason, "that takes --authority modes");
	if (obstacle && !control->aircraft->setup.known)
		return FAIL(reason, "%s", obstacle);
	return !obstacle || FAIL(reason, "it stops at guided: %s", obstacle);
}

/* Dead reckoning is good enough to bring a plane nearer home, and for nothing else. */
static bool can_navigate(const struct control *control, enum ground_mode mode)
{
	return link_of(control)->telemetry.gps.fix == 3 ||
	       (mode == GROUND_RETURN && control->aircraft->dead_reckons);
}

static bool is_able(const struct control *control, enum ground_mode mode, struct error *reason)
{
	const struct link *link = link_of(control);

	if (!aircraft_is_armed(control->aircraft))
		return FAIL(reason, "it is disarmed");
	if (*link->status.failsafe)
		return FAIL(reason, "in failsafe: %s", link->status.failsafe);
	return can_navigate(control, mode) || FAIL(reason, "it has no 3D GPS fix");
}

/* Whether the pilot's switches, to which a lost link falls back, select a hold or this same return.
 */
static bool falls_back_safely(const struct control *control, enum ground_mode mode)
{
	enum ground_mode fallback;

	return override_fallback(&control->override, &fallback) &&
	       (fallback == GROUND_HOLD || (fallback == GROUND_RETURN && mode == GROUND_RETURN));
}

/* In NAV POSHOLD a multirotor takes an idle throttle stick as the order to descend. */
static bool would_sink(const struct control *control)
{
	return link_of(control)->status.hovers &&
	       override_throttle_us(&control->override) < THROTTLE_IDLE_US;
}

bool control_may_select(const struct control *control, enum ground_mode mode, struct error *reason)
{
	enum ground_mode fallback;

	if (!control_has_modes(control, reason) || !is_able(control, mode, reason))
		return false;
	if (!has_consent(control))
		return FAIL(reason, "the pilot's consent switch, MSP RC OVERRIDE, is off");
	if (!override_fallback(&control->override, &fallback))
		return FAIL(reason, "the pilot's switches are still being read");
	if (!falls_back_safely(control, mode))
		return FAIL(reason, "the pilot's own switch must rest on NAV POSHOLD, "
				    "which a lost link falls back to");
	if (mode != GROUND_RETURN && would_sink(control))
		return FAIL(reason, "the pilot's throttle is at idle, so it would sink in a hold");
	return true;
}

bool control_may_guide(const struct control *control, struct error *reason)
{
	const struct aircraft *aircraft = control->aircraft;
	bool holds = aircraft_shows(aircraft, MSP_BOX_NAV_POSHOLD);
	bool listens = aircraft_shows(aircraft, MSP_BOX_GCS_NAV);
	bool has_modes = control_has_modes(control, reason);

	if (has_modes && (has_consent(control) || control->revoked))
		return control_may_select(control, GROUND_HOLD, reason);
	if (!is_able(control, GROUND_HOLD, reason))
		return false;
	return (holds && listens) ||
	       FAIL(reason, "the pilot must switch on %s%s%s%s", holds ? "" : "NAV POSHOLD",
		    holds || listens ? "" : " and ", listens ? "" : "GCS NAV",
		    has_modes ? ", or give consent" : "");
}

/* iNAV will not arm in NAV POSHOLD, so on the ground the fallback is made after arming. A
 * multirotor's hold takes the throttle that it finds on entry as neutral, unless that is at idle.
 */
bool control_may_start(const struct control *control, bool from_ground, struct error *wanted)
{
	int off_middle_us = abs(override_throttle_us(&control->override) - THROTTLE_MIDDLE_US);
	bool powers_up = from_ground && !link_of(control)->status.hovers;
	const char *caution =
		powers_up ? "; NAV POSHOLD comes last, as it powers the plane up" : "";
	struct error reason;

	if (!control->aircraft->knows_airframe)
		return FAIL(wanted, "waiting for the aircraft to name its airframe");
	if (!aircraft_is_armed(control->aircraft))
		return FAIL(wanted, WAITING_TO "arm, and then give consent%s", caution);
	if (!has_consent(control))
		return FAIL(wanted, WAITING_TO "give consent%s", caution);
	if (from_ground && !control->consent_is_new)
		return FAIL(wanted,
			    WAITING_TO "switch the consent off and on, now that it is armed%s",
			    caution);
	if (!falls_back_safely(control, GROUND_HOLD))
		return FAIL(wanted, WAITING_TO "select NAV POSHOLD%s",
			    powers_up ? ": stand clear, the plane then powers up and takes off"
				      : "");
	if (would_sink(control) ||
	    (from_ground && link_of(control)->status.hovers && off_middle_us > THROTTLE_SLACK_US))
		return FAIL(wanted, WAITING_TO "move the throttle to the middle");
	return control_may_select(control, GROUND_HOLD, &reason) ||
	       FAIL(wanted, "waiting, because %s", reason.text);
}

/* Commands */

/* iNAV goes on with an emergency landing only while NAV WP or NAV RTH stays selected, and the
 * pilot's NAV POSHOLD means nothing without a position. NAV RTH is the one to keep: when the fix
 * comes back, NAV WP would fly a forgotten mission from its start. */
static bool must_keep_landing(const struct control *control)
{
	const struct aircraft *aircraft = control->aircraft;
	enum ground_mode wanted = control->override.wanted;

	/* The status still shows the emergency for a moment after the navigation report has stopped
	 * showing it. */
	bool emergency = aircraft->nav.mode == MSP_NAV_MODE_EMERGENCY ||
			 (*link_of(control)->status.failsafe && wanted == GROUND_RETURN);

	return emergency && (wanted == GROUND_MISSION || wanted == GROUND_RETURN) &&
	       !aircraft_shows(aircraft, MSP_BOX_FAILSAFE);
}

/* Leaving a mission or a return with no fix, even for the other, would drop it out of navigation
 * before its emergency landing has begun. */
static void select_mode(struct control *control, enum ground_mode mode)
{
	enum ground_mode wanted = control->override.wanted;
	bool stays = !can_navigate(control, mode) &&
		     (wanted == GROUND_MISSION || wanted == GROUND_RETURN);

	control->needs_hold = stays && wanted == GROUND_MISSION;
	if (must_keep_landing(control))
		override_select(&control->override, GROUND_RETURN);
	else if (!stays)
		override_select(&control->override, mode);
}

void control_await_pilot(struct control *control)
{
	control->awaits_pilot = true;
	if (!override_is_commanding(&control->override))
		override_select(&control->override, GROUND_NEUTRAL);
}

void control_select(struct control *control, enum ground_mode mode)
{
	target_writer_drop(&control->writer);
	select_mode(control, mode);
	control->awaits_pilot = control->guides = false;
	control->release_ms = 0;
}

static void take_hold(struct control *control)
{
	struct error reason;

	if (override_is_commanding(&control->override) ||
	    control_may_select(control, GROUND_HOLD, &reason))
		control_select(control, GROUND_HOLD);
	else
		control->guides = true;
	control->release_ms = 0;
}

void control_go(struct control *control, const struct link_target *target)
{
	take_hold(control);
	target_writer_go(&control->writer, target);
}

void control_halt(struct control *control)
{
	take_hold(control);
	target_writer_halt(&control->writer);
}

void control_forget(struct control *control)
{
	const struct aircraft *aircraft = control->aircraft;
	bool comes_down = aircraft->nav.mode == MSP_NAV_MODE_RTH || aircraft_is_landing(aircraft);

	/* A target that was taken is still watched for the pilot's sticks. */
	if (control->writer.stage != TARGET_SHOWN)
		target_writer_drop(&control->writer);
	if (!override_is_commanding(&control->override))
		override_release(&control->override);
	else if (!comes_down || must_keep_landing(control))
		select_mode(control, GROUND_HOLD);
	control->awaits_pilot = false;
}

/* Watching */

void control_release(struct control *control)
{
	override_release(&control->override);
	target_writer_drop(&control->writer);
	control->guides = false;
	if (control->awaits_pilot)
		control_await_pilot(control);
}

static void yield_to_pilot(struct control *control, const char *how)
{
	link_taken_over(link_of(control), how);
	control_release(control);
}

/* The aircraft is halted, because the pilot's own NAV POSHOLD would fly on to our last target. */
static void lose_consent(struct control *control, int64_t now_ms)
{
	bool under_way = control->writer.stage != TARGET_IDLE && !control->writer.halts;

	yield_to_pilot(control, "the pilot withdrew consent");
	control->revoked = true;
	if (under_way && aircraft_is_guided(control->aircraft)) {
		target_writer_halt(&control->writer);
		control->release_ms = now_ms + LAST_HALT_MS;
	}
}

static void watch_override(struct control *control, int64_t now_ms)
{
	enum ground_mode mode =
		control->override.muted ? control->interrupted : control->override.wanted;
	enum ground_mode fallback;
	struct error reason;

	if (!has_consent(control)) {
		lose_consent(control, now_ms);
	} else if (!control_has_modes(control, &reason)) {
		link_task_end(link_of(control), OUTCOME_FAILED, "%s", reason.text);
		control_release(control);
	} else if (override_fallback(&control->override, &fallback) &&
		   !falls_back_safely(control, mode)) {
		yield_to_pilot(control, "the pilot's own switch left NAV POSHOLD");
	} else if (must_keep_landing(control)) {
		control_select(control, GROUND_RETURN);
	} else if (control->override.wanted == GROUND_MISSION && !link_has_task(link_of(control)) &&
		   (control->aircraft->nav.mode == MSP_NAV_MODE_HOLD || control->needs_hold)) {
		/* An override that came back would fly a forgotten mission from its start. */
		control_select(control, GROUND_HOLD);
	}
}

static void watch_guided(struct control *control)
{
	const struct aircraft *aircraft = control->aircraft;
	struct link *link = link_of(control);
	char how[REASON_SIZE];

	if (aircraft_is_guided(aircraft))
		return;
	if (link->telemetry.gps.fix != 3) {
		link_task_end(link, OUTCOME_FAILED, "it lost its GPS fix, and NAV POSHOLD with it");
		control_release(control);
	} else if (aircraft_shows(aircraft, MSP_BOX_NAV_POSHOLD)) {
		yield_to_pilot(control, "the pilot switched GCS NAV off");
	} else {
		TEXT_SET(how, "the pilot switched from NAV POSHOLD to %s", link->status.mode_name);
		yield_to_pilot(control, how);
	}
}

static void note_switches(struct control *control)
{
	const struct aircraft *aircraft = control->aircraft;
	bool armed = aircraft_is_armed(aircraft), consent = has_consent(control);
	bool moved_together =
		!control->was_armed && !control->had_consent &&
		reported_within(control->status_ms, aircraft->status_ms, SAME_MOMENT_MS);

	if (aircraft->status_ms == control->status_ms)
		return;

	/* The pilot must cycle a consent that was on before arming, which is not a withdrawal. */
	if (control->awaits_pilot && armed && control->had_consent && !consent &&
	    (control->consent_is_new || !aircraft_is_grounded(aircraft)))
		yield_to_pilot(control, "the pilot withdrew consent");
	control->consent_is_new = armed && (control->consent_is_new || !consent || moved_together);
	control->revoked &= !consent && aircraft_is_guided(aircraft);

	/* Mode ranges change without a reboot. */
	if (armed && !control->was_armed && control_authority(control) == AUTHORITY_MODES)
		settings_reader_start(&control->settings_reader);
	control->was_armed = armed;
	control->had_consent = consent;
	control->status_ms = aircraft->status_ms;
}

static void describe_handling(const struct control *control)
{
	const struct setup *setup = &control->aircraft->setup;
	int64_t loiter_cm = setup->configuration.settings[SETTING_LOITER_RADIUS];
	double loiter = loiter_cm > 0 ? (double)loiter_cm / 100 : PLANE_LOITER_M;
	struct link *link = link_of(control);

	if (link->status.kind == KIND_UNKNOWN)
		return;
	if (link->status.hovers)
		link->handling = (struct link_handling){ .reach = REACH_M,
							 .reach_height = REACH_HEIGHT_M,
							 .lag_s = LAG_S };
	else
		link->handling = (struct link_handling){ .reach = PLANE_REACH_FACTOR * loiter,
							 .reach_height = PLANE_REACH_HEIGHT_M,
							 .circles = true };
}

static void report_target(struct control *control, int64_t now_ms)
{
	struct target_writer *writer = &control->writer;

	if (control->release_ms &&
	    (now_ms >= control->release_ms || writer->stage == TARGET_SHOWN)) {
		control->release_ms = 0;
		target_writer_drop(writer);
	} else if (aircraft_is_guided(control->aircraft) && !control->release_ms &&
		   (writer->stage == TARGET_MOVED ||
		    (writer->stage != TARGET_IDLE &&
		     override_sees_sticks(&control->override, now_ms)))) {
		yield_to_pilot(control, "the pilot moved it with the sticks");
	} else if (target_writer_is_holding(writer)) {
		link_halt_shown(link_of(control));
	} else if (writer->stage == TARGET_SHOWN && !writer->halts) {
		link_target_shown(link_of(control));
	}
}

/* A disarming ends only a task by targets. For any other task it may be the landing. */
static void lose_aircraft(struct control *control)
{
	struct link *link = link_of(control);

	if (control->writer.stage != TARGET_IDLE)
		link_task_end(link, OUTCOME_FAILED, "disarmed while %s", link->status.task.text);
	control_release(control);
}

/* Gaps in contact */

/* The aircraft has fallen back to the pilot's switches. A stream that came back with NAV WP would
 * start the mission again at its first item, so it comes back with a hold. */
bool control_suspend(struct control *control)
{
	bool commands = override_is_commanding(&control->override);

	if (!commands && !control->guides)
		return false;
	if (control->writer.stage != TARGET_SHOWN)
		target_writer_drop(&control->writer);
	control->interrupted = control->override.wanted;
	control->takeovers = link_of(control)->status.takeovers;
	control->override.muted = true;
	control->needs_hold = false;
	if (commands)
		override_select(&control->override, GROUND_HOLD);
	return true;
}

bool control_has_checked(const struct control *control, int64_t since_ms, struct error *awaited)
{
	const struct target_writer *writer = &control->writer;
	const struct override *override = &control->override;

	if (control->aircraft->nav_ms < since_ms ||
	    (override->reads && override->channels_ms < since_ms))
		return FAIL(awaited, "the pilot's switches could not be read");
	if (override->deflections || writer->stage == TARGET_MOVED)
		return FAIL(awaited, "the pilot's sticks are off centre");
	return writer->stage != TARGET_SHOWN ||
	       (writer->watched_ms >= since_ms && !writer->moved_reads) ||
	       FAIL(awaited, "its target could not be read");
}

static void end_suspension(struct control *control)
{
	control->override.muted = false;
	if (link_of(control)->status.takeovers != control->takeovers)
		control_release(control);
}

void control_judge(struct control *control, int64_t now_ms)
{
	const struct aircraft *aircraft = control->aircraft;
	bool online = reported_within(aircraft->status_ms, now_ms, VEHICLE_OFFLINE_MS);
	struct error reason;

	describe_handling(control);
	if (control_authority(control) == AUTHORITY_OBSERVE)
		return;
	if (control->override.muted && !link_is_interrupted(link_of(control)))
		end_suspension(control);

	bool commands = override_is_commanding(&control->override);

	if (!aircraft->setup.known)
		settings_reader_start(&control->settings_reader);
	note_switches(control);
	control->aircraft->land_detector.guided = commands || control->guides;
	control->override.reads =
		control->guides ||
		(control_has_modes(control, &reason) &&
		 (control->awaits_pilot || (has_consent(control) && aircraft_is_armed(aircraft))));
	if (!control->override.reads)
		control->override.deflections = 0;
	if (!online && control->release_ms)
		control_release(control);
	if (!online || (!commands && !control->guides && !control->release_ms))
		return;
	if (!aircraft_is_armed(aircraft) ||
	    (*link_of(control)->status.failsafe && !must_keep_landing(control)))
		lose_aircraft(control);
	else if (commands)
		watch_override(control, now_ms);
	else if (control->guides)
		watch_guided(control);
	report_target(control, now_ms);
}
