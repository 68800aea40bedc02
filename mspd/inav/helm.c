#include "mspd/inav/helm.h"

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

void helm_init(struct helm *helm, struct aircraft *aircraft, struct scheduler *scheduler)
{
	*helm = (struct helm){ .aircraft = aircraft, .interrupted = GROUND_NEUTRAL };
	override_init(&helm->override, aircraft, scheduler);
	guide_init(&helm->guide, aircraft, scheduler);
	survey_init(&helm->survey, aircraft, scheduler);
}

static struct link *link_of(const struct helm *helm)
{
	return helm->aircraft->link;
}

static bool has_consent(const struct helm *helm)
{
	return aircraft_shows(helm->aircraft, MSP_BOX_MSP_RC_OVERRIDE);
}

/* What is allowed */

enum authority helm_authority(const struct helm *helm)
{
	int level = text_index(authority_names, link_of(helm)->status.authority);

	return level < 0 ? AUTHORITY_OBSERVE : (enum authority)level;
}

bool helm_has_modes(const struct helm *helm, struct error *reason)
{
	const char *obstacle = setup_obstacle(&helm->aircraft->setup, AUTHORITY_MODES);

	if (helm_authority(helm) < AUTHORITY_MODES)
		return FAIL(reason, "that takes --authority modes");
	if (obstacle && !helm->aircraft->setup.known)
		return FAIL(reason, "%s", obstacle);
	return !obstacle || FAIL(reason, "it stops at guided: %s", obstacle);
}

/* Dead reckoning is good enough to bring a plane nearer home, and for nothing else. */
static bool can_navigate(const struct helm *helm, enum ground_mode mode)
{
	return link_of(helm)->telemetry.gps.fix == 3 ||
	       (mode == GROUND_RETURN && helm->aircraft->dead_reckons);
}

static bool is_able(const struct helm *helm, enum ground_mode mode, struct error *reason)
{
	const struct link *link = link_of(helm);

	if (!aircraft_is_armed(helm->aircraft))
		return FAIL(reason, "it is disarmed");
	if (*link->status.failsafe)
		return FAIL(reason, "in failsafe: %s", link->status.failsafe);
	return can_navigate(helm, mode) || FAIL(reason, "it has no 3D GPS fix");
}

/* Whether a lost link would leave it in the mode, or in a hold. */
static bool falls_back_safely(const struct helm *helm, enum ground_mode mode)
{
	enum ground_mode fallback;

	return override_fallback(&helm->override, &fallback) &&
	       (fallback == GROUND_HOLD || (fallback == GROUND_RETURN && mode == GROUND_RETURN));
}

/* A multirotor in NAV POSHOLD takes that as the order to descend. */
static bool would_sink(const struct helm *helm)
{
	return link_of(helm)->status.hovers &&
	       override_throttle_us(&helm->override) < THROTTLE_IDLE_US;
}

bool helm_may_select(const struct helm *helm, enum ground_mode mode, struct error *reason)
{
	enum ground_mode fallback;

	if (!helm_has_modes(helm, reason) || !is_able(helm, mode, reason))
		return false;
	if (!has_consent(helm))
		return FAIL(reason, "the pilot's consent switch, MSP RC OVERRIDE, is off");
	if (!override_fallback(&helm->override, &fallback))
		return FAIL(reason, "the pilot's switches are still being read");
	if (!falls_back_safely(helm, mode))
		return FAIL(reason, "the pilot's own switch must rest on NAV POSHOLD, "
				    "which a lost link falls back to");
	if (mode != GROUND_RETURN && would_sink(helm))
		return FAIL(reason, "the pilot's throttle is at idle, so it would sink in a hold");
	return true;
}

bool helm_may_lead(const struct helm *helm, struct error *reason)
{
	const struct aircraft *aircraft = helm->aircraft;
	bool holds = aircraft_shows(aircraft, MSP_BOX_NAV_POSHOLD);
	bool listens = aircraft_shows(aircraft, MSP_BOX_GCS_NAV);
	bool has_modes = helm_has_modes(helm, reason);

	if (has_modes && (has_consent(helm) || helm->revoked))
		return helm_may_select(helm, GROUND_HOLD, reason);
	if (!is_able(helm, GROUND_HOLD, reason))
		return false;
	return (holds && listens) ||
	       FAIL(reason, "the pilot must switch on %s%s%s%s", holds ? "" : "NAV POSHOLD",
		    holds || listens ? "" : " and ", listens ? "" : "GCS NAV",
		    has_modes ? ", or give consent" : "");
}

/* iNAV will not arm in NAV POSHOLD, so on the ground the fallback is made after arming. A
 * multirotor's hold takes the throttle that it finds on entry as neutral, unless that is at idle.
 */
bool helm_may_start(const struct helm *helm, bool from_ground, struct error *wanted)
{
	int off_middle_us = abs(override_throttle_us(&helm->override) - THROTTLE_MIDDLE_US);
	bool powers_up = from_ground && !link_of(helm)->status.hovers;
	const char *caution =
		powers_up ? "; NAV POSHOLD comes last, as it powers the plane up" : "";
	struct error reason;

	if (!helm->aircraft->knows_airframe)
		return FAIL(wanted, "waiting for the aircraft to name its airframe");
	if (!aircraft_is_armed(helm->aircraft))
		return FAIL(wanted, WAITING_TO "arm, and then give consent%s", caution);
	if (!has_consent(helm))
		return FAIL(wanted, WAITING_TO "give consent%s", caution);
	if (from_ground && !helm->consent_is_new)
		return FAIL(wanted,
			    WAITING_TO "switch the consent off and on, now that it is armed%s",
			    caution);
	if (!falls_back_safely(helm, GROUND_HOLD))
		return FAIL(wanted, WAITING_TO "select NAV POSHOLD%s",
			    powers_up ? ": stand clear, the plane then powers up and takes off"
				      : "");
	if (would_sink(helm) ||
	    (from_ground && link_of(helm)->status.hovers && off_middle_us > THROTTLE_SLACK_US))
		return FAIL(wanted, WAITING_TO "move the throttle to the middle");
	return helm_may_select(helm, GROUND_HOLD, &reason) ||
	       FAIL(wanted, "waiting, because %s", reason.text);
}

/* Commands */

/* iNAV goes on with an emergency landing only while NAV WP or NAV RTH stays selected, and the
 * pilot's NAV POSHOLD means nothing without a position. NAV RTH is the one to keep: when the fix
 * comes back, NAV WP would fly a forgotten mission from its start. */
static bool upholds_landing(const struct helm *helm)
{
	const struct aircraft *aircraft = helm->aircraft;
	enum ground_mode wish = helm->override.wish;

	/* The status names the emergency for a moment longer than the navigation report. */
	bool emergency = aircraft->nav.mode == MSP_NAV_MODE_EMERGENCY ||
			 (*link_of(helm)->status.failsafe && wish == GROUND_RETURN);

	return emergency && (wish == GROUND_MISSION || wish == GROUND_RETURN) &&
	       !aircraft_shows(aircraft, MSP_BOX_FAILSAFE);
}

/* Leaving a mission or a return with no fix, even for the other, would drop it out of navigation
 * before its emergency landing has begun. */
static void select_mode(struct helm *helm, enum ground_mode mode)
{
	enum ground_mode wish = helm->override.wish;
	bool stays = !can_navigate(helm, mode) && (wish == GROUND_MISSION || wish == GROUND_RETURN);

	helm->owes_hold = stays && wish == GROUND_MISSION;
	if (upholds_landing(helm))
		override_select(&helm->override, GROUND_RETURN);
	else if (!stays)
		override_select(&helm->override, mode);
}

void helm_await_pilot(struct helm *helm)
{
	helm->awaits = true;
	if (!override_is_commanding(&helm->override))
		override_select(&helm->override, GROUND_NEUTRAL);
}

void helm_select(struct helm *helm, enum ground_mode mode)
{
	guide_drop(&helm->guide);
	select_mode(helm, mode);
	helm->awaits = helm->leads = false;
	helm->release_ms = 0;
}

static void take_hold(struct helm *helm)
{
	struct error reason;

	if (override_is_commanding(&helm->override) || helm_may_select(helm, GROUND_HOLD, &reason))
		helm_select(helm, GROUND_HOLD);
	else
		helm->leads = true;
	helm->release_ms = 0;
}

void helm_go(struct helm *helm, const struct link_target *target)
{
	take_hold(helm);
	guide_go(&helm->guide, target);
}

void helm_halt(struct helm *helm)
{
	take_hold(helm);
	guide_halt(&helm->guide);
}

void helm_forget(struct helm *helm)
{
	const struct aircraft *aircraft = helm->aircraft;
	bool comes_down = aircraft->nav.mode == MSP_NAV_MODE_RTH || aircraft_is_landing(aircraft);

	/* A target that was taken is still watched for the pilot's sticks. */
	if (helm->guide.stage != GUIDE_SHOWN)
		guide_drop(&helm->guide);
	if (!override_is_commanding(&helm->override))
		override_release(&helm->override);
	else if (!comes_down || upholds_landing(helm))
		select_mode(helm, GROUND_HOLD);
	helm->awaits = false;
}

/* Watching */

void helm_let_go(struct helm *helm)
{
	override_release(&helm->override);
	guide_drop(&helm->guide);
	helm->leads = false;
	if (helm->awaits)
		helm_await_pilot(helm);
}

static void yield_to_pilot(struct helm *helm, const char *how)
{
	link_taken_over(link_of(helm), how);
	helm_let_go(helm);
}

/* The pilot's own NAV POSHOLD would go on to our last target. */
static void lose_consent(struct helm *helm, int64_t now_ms)
{
	bool under_way = helm->guide.stage != GUIDE_IDLE && !helm->guide.halts;

	yield_to_pilot(helm, "the pilot withdrew consent");
	helm->revoked = true;
	if (under_way && aircraft_is_guided(helm->aircraft)) {
		guide_halt(&helm->guide);
		helm->release_ms = now_ms + LAST_HALT_MS;
	}
}

static void watch_override(struct helm *helm, int64_t now_ms)
{
	enum ground_mode mode = helm->override.muted ? helm->interrupted : helm->override.wish;
	enum ground_mode fallback;
	struct error reason;

	if (!has_consent(helm)) {
		lose_consent(helm, now_ms);
	} else if (!helm_has_modes(helm, &reason)) {
		link_task_end(link_of(helm), OUTCOME_FAILED, "%s", reason.text);
		helm_let_go(helm);
	} else if (override_fallback(&helm->override, &fallback) &&
		   !falls_back_safely(helm, mode)) {
		yield_to_pilot(helm, "the pilot's own switch left NAV POSHOLD");
	} else if (upholds_landing(helm)) {
		helm_select(helm, GROUND_RETURN);
	} else if (helm->override.wish == GROUND_MISSION && !link_has_task(link_of(helm)) &&
		   (helm->aircraft->nav.mode == MSP_NAV_MODE_HOLD || helm->owes_hold)) {
		/* An override that came back would fly a forgotten mission from its start. */
		helm_select(helm, GROUND_HOLD);
	}
}

static void watch_lead(struct helm *helm)
{
	const struct aircraft *aircraft = helm->aircraft;
	struct link *link = link_of(helm);
	char how[REASON_SIZE];

	if (aircraft_is_guided(aircraft))
		return;
	if (link->telemetry.gps.fix != 3) {
		link_task_end(link, OUTCOME_FAILED, "it lost its GPS fix, and NAV POSHOLD with it");
		helm_let_go(helm);
	} else if (aircraft_shows(aircraft, MSP_BOX_NAV_POSHOLD)) {
		yield_to_pilot(helm, "the pilot switched GCS NAV off");
	} else {
		TEXT_SET(how, "the pilot switched from NAV POSHOLD to %s", link->status.mode_name);
		yield_to_pilot(helm, how);
	}
}

static void note_switches(struct helm *helm)
{
	const struct aircraft *aircraft = helm->aircraft;
	bool armed = aircraft_is_armed(aircraft), consent = has_consent(helm);
	bool moved_together = !helm->was_armed && !helm->had_consent &&
			      reported_within(helm->status_ms, aircraft->status_ms, SAME_MOMENT_MS);

	if (aircraft->status_ms == helm->status_ms)
		return;

	/* A consent from before arming has to go off, and that is no withdrawal. */
	if (helm->awaits && armed && helm->had_consent && !consent &&
	    (helm->consent_is_new || !aircraft_is_grounded(aircraft)))
		yield_to_pilot(helm, "the pilot withdrew consent");
	helm->consent_is_new = armed && (helm->consent_is_new || !consent || moved_together);
	helm->revoked &= !consent && aircraft_is_guided(aircraft);

	/* Mode ranges change without a reboot. */
	if (armed && !helm->was_armed && helm_authority(helm) == AUTHORITY_MODES)
		survey_start(&helm->survey);
	helm->was_armed = armed;
	helm->had_consent = consent;
	helm->status_ms = aircraft->status_ms;
}

static void describe_handling(const struct helm *helm)
{
	const struct setup *setup = &helm->aircraft->setup;
	int64_t loiter_cm = setup->configuration.settings[SETTING_LOITER_RADIUS];
	double loiter = loiter_cm > 0 ? (double)loiter_cm / 100 : PLANE_LOITER_M;
	struct link *link = link_of(helm);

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

static void report_guide(struct helm *helm, int64_t now_ms)
{
	struct guide *guide = &helm->guide;

	if (helm->release_ms && (now_ms >= helm->release_ms || guide->stage == GUIDE_SHOWN)) {
		helm->release_ms = 0;
		guide_drop(guide);
	} else if (aircraft_is_guided(helm->aircraft) && !helm->release_ms &&
		   (guide->stage == GUIDE_MOVED ||
		    (guide->stage != GUIDE_IDLE &&
		     override_sees_sticks(&helm->override, now_ms)))) {
		yield_to_pilot(helm, "the pilot moved it with the sticks");
	} else if (guide_is_holding(guide)) {
		link_halt_shown(link_of(helm));
	} else if (guide->stage == GUIDE_SHOWN && !guide->halts) {
		link_target_shown(link_of(helm));
	}
}

/* A task of the driver's own judges a disarming by itself: it may be the landing. */
static void lose_aircraft(struct helm *helm)
{
	struct link *link = link_of(helm);

	if (helm->guide.stage != GUIDE_IDLE)
		link_task_end(link, OUTCOME_FAILED, "disarmed while %s", link->status.task.text);
	helm_let_go(helm);
}

/* Gaps in contact */

/* The aircraft has fallen back to the pilot's switches. A stream that came back with NAV WP would
 * start the mission again at its first item, so it comes back with a hold. */
bool helm_suspend(struct helm *helm)
{
	bool commands = override_is_commanding(&helm->override);

	if (!commands && !helm->leads)
		return false;
	if (helm->guide.stage != GUIDE_SHOWN)
		guide_drop(&helm->guide);
	helm->interrupted = helm->override.wish;
	helm->takeovers = link_of(helm)->status.takeovers;
	helm->override.muted = true;
	helm->owes_hold = false;
	if (commands)
		override_select(&helm->override, GROUND_HOLD);
	return true;
}

bool helm_has_checked(const struct helm *helm, int64_t since_ms, struct error *awaited)
{
	const struct guide *guide = &helm->guide;
	const struct override *override = &helm->override;

	if (helm->aircraft->nav_ms < since_ms ||
	    (override->reads && override->channels_ms < since_ms))
		return FAIL(awaited, "the pilot's switches could not be read");
	if (override->deflections || guide->stage == GUIDE_MOVED)
		return FAIL(awaited, "the pilot's sticks are off centre");
	return guide->stage != GUIDE_SHOWN || (guide->watched_ms >= since_ms && !guide->strays) ||
	       FAIL(awaited, "its target could not be read");
}

static void end_suspension(struct helm *helm)
{
	helm->override.muted = false;
	if (link_of(helm)->status.takeovers != helm->takeovers)
		helm_let_go(helm);
}

void helm_judge(struct helm *helm, int64_t now_ms)
{
	const struct aircraft *aircraft = helm->aircraft;
	bool online = reported_within(aircraft->status_ms, now_ms, VEHICLE_OFFLINE_MS);
	struct error reason;

	describe_handling(helm);
	if (helm_authority(helm) == AUTHORITY_OBSERVE)
		return;
	if (helm->override.muted && !link_is_interrupted(link_of(helm)))
		end_suspension(helm);

	bool commands = override_is_commanding(&helm->override);

	if (!aircraft->setup.known)
		survey_start(&helm->survey);
	note_switches(helm);
	helm->aircraft->footing.led = commands || helm->leads;
	helm->override.reads =
		helm->leads ||
		(helm_has_modes(helm, &reason) &&
		 (helm->awaits || (has_consent(helm) && aircraft_is_armed(aircraft))));
	if (!helm->override.reads)
		helm->override.deflections = 0;
	if (!online && helm->release_ms)
		helm_let_go(helm);
	if (!online || (!commands && !helm->leads && !helm->release_ms))
		return;
	if (!aircraft_is_armed(aircraft) ||
	    (*link_of(helm)->status.failsafe && !upholds_landing(helm)))
		lose_aircraft(helm);
	else if (commands)
		watch_override(helm, now_ms);
	else if (helm->leads)
		watch_lead(helm);
	report_guide(helm, now_ms);
}
