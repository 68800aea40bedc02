/* Who has the vehicle: Muster, its pilot or a failsafe.
 *
 * Neither firmware says why a mode changed, and a heartbeat only flags that there is some failsafe.
 * Some raise no flag at all: Copter's fence, Rover's battery, Plane's GPS. So the cause is pieced
 * together from other reports, which may come a moment later. */
#include "broker/mavlink/driver/internal.h"

#include <math.h>
#include <string.h>

enum {
	ASKED_LIFE_MS = 5000,
	CAUSE_WAIT_MS = 1900,	     /* two heartbeats */
	SLOW_REPORTS_WAIT_MS = 3000, /* for the battery's and the estimator's */
	UNLOCATED_LIMIT_MS = 1500,
	SILENCE_BLAMED_MS = 4000,
};

bool mav_is_in_doubt(const struct mav_driver *driver)
{
	return driver->control.unexplained_ms ||
	       (driver->control.flagged_ms && !*driver->link->status.failsafe);
}

/* Failsafes */

static const char *find_cause(const struct mav_driver *driver, bool was_silent)
{
	const struct mav_reports *reports = &driver->reports;
	double battery = driver->link->telemetry.battery.warning;

	if (reports->unlocated_ms)
		return "position_lost";
	if (battery == 2)
		return "battery_critical";
	if (reports->lacks_rc)
		return "rc_link_lost";
	if (reports->breaches_fence)
		return "fence_breach";
	if (was_silent ||
	    reported_within(reports->station_lost_ms, driver->now_ms, SILENCE_BLAMED_MS))
		return "station_link_lost";
	return battery == 1 ? "battery_low" : NULL;
}

static const char *judge_failsafe(struct mav_driver *driver)
{
	const struct mav_reports *reports = &driver->reports;
	bool was_silent = driver->station_failsafe != TRUTH_NO &&
			  reported_within(reports->contact_ms, driver->now_ms, SILENCE_BLAMED_MS);
	const char *cause = find_cause(driver, was_silent), *known = driver->link->status.failsafe;
	struct mav_control *control = &driver->control;
	int64_t now_ms = driver->now_ms;

	control->flagged_ms = reports->flags_failsafe ? control->flagged_ms ?: now_ms : 0;

	/* The end of a patrol explains a return too, and is reported apart from the mode. */
	if (control->unexplained_ms && cause &&
	    (driver->activity != MAV_PATROLLING || reports->mission_ms > control->unexplained_ms))
		control->failsafe_mode = reports->mode.number;
	if (!cause || !is_in_mode(driver, control->failsafe_mode))
		control->failsafe_mode = MAV_NO_MODE;

	/* Contact that has just come back explains nothing that was already so. */
	if (cause && *known && strcmp(cause, "station_link_lost") == 0)
		cause = known;
	if (control->flagged_ms && !cause && !*known)
		return now_ms - control->flagged_ms >= CAUSE_WAIT_MS ? "unknown_cause" : "";
	if (control->flagged_ms || control->failsafe_mode != MAV_NO_MODE)
		return cause ?: known;
	if (reports->unlocated_ms && now_ms - reports->unlocated_ms >= UNLOCATED_LIMIT_MS &&
	    reports->mode.kind != MODE_MANUAL && control->is_ours && !is_grounded(driver))
		return "position_lost";
	return reports->unlocated_ms && strcmp(known, "position_lost") == 0 ? known : "";
}

/* The silence alone proves nothing here, since the pilot may have landed it meanwhile. */
bool mav_blame_unheard_failsafe(struct mav_driver *driver)
{
	const struct mav_reports *reports = &driver->reports;
	bool says_it_lost_us =
		reported_within(reports->station_lost_ms, reports->contact_ms, SILENCE_BLAMED_MS);
	const char *cause = find_cause(driver, says_it_lost_us);

	if (!reports->disarmed_unheard)
		return false;
	if (driver->now_ms - reports->contact_ms < SLOW_REPORTS_WAIT_MS)
		return true;
	if (cause)
		link_task_end(driver->link, OUTCOME_FAILSAFE, "failsafe: %s", cause);
	return cause != NULL;
}

/* Changes of mode */

static bool follows_by_itself(const struct mav_driver *driver, uint32_t from)
{
	const struct mav_profile *profile = profile_of(driver);

	for (size_t i = 0; i < ARRAY_LEN(profile->successions); i++)
		if (profile->successions[i].from == from &&
		    is_in_mode(driver, profile->successions[i].to))
			return true;

	/* PX4 goes back to Hold when it has landed. */
	return profile->is_px4 && is_in_mode(driver, profile->stay) && is_grounded(driver) &&
	       driver->reports.mode.kind != MODE_MANUAL &&
	       mav_mode_of(profile, from).kind >= MODE_MISSION;
}

static void yield_to_pilot(struct mav_driver *driver)
{
	char how[REASON_SIZE];

	TEXT_SET(how, "the pilot selected %s", driver->link->status.mode_name);
	driver->control.unexplained_ms = 0;
	driver->control.is_pilots = !is_in_mode(driver, profile_of(driver)->guided);
	driver->control.is_ours = false;
	driver->guidance.halt = MAV_FREE;
	link_taken_over(driver->link, how);
}

static void judge_change(struct mav_driver *driver, uint32_t from)
{
	struct mav_control *control = &driver->control;
	enum vehicle_mode kind = driver->reports.mode.kind;
	bool may_be_failsafe = kind == MODE_RETURN || kind == MODE_LAND || kind == MODE_HOLD ||
			       kind == MODE_MISSION || driver->reports.flags_failsafe;

	driver->guidance.speed = NAN;
	if (is_in_mode(driver, profile_of(driver)->guided))
		control->is_pilots = false;
	if (control->asked_ms && (is_in_mode(driver, control->asked_mode) ||
				  is_in_mode(driver, control->superseded_mode)))
		return;

	/* The pilot's own flight may go on in a mission, a return or a landing. */
	if (!control->is_ours && is_armed(driver) && kind != MODE_MANUAL &&
	    !is_in_mode(driver, profile_of(driver)->guided) &&
	    mav_mode_of(profile_of(driver), from).kind == MODE_MANUAL)
		control->is_pilots = true;
	if (!control->is_ours || follows_by_itself(driver, from) ||
	    mav_patrol_explains_mode(driver) || driver->link->status.task.phase == PHASE_WAITING)
		return;
	if (!is_armed(driver) &&
	    (driver->is_shown || driver->activity == MAV_IDLE ||
	     driver->link->status.task.phase != PHASE_PREPARING || kind != MODE_MANUAL))
		return;
	mav_withdraw(driver->out);
	if (may_be_failsafe)
		control->unexplained_ms = control->unexplained_ms ?: driver->now_ms;
	else
		yield_to_pilot(driver);
}

/* A rover that its pilot stops for a moment is still the pilot's. */
static void notice_driving(struct mav_driver *driver)
{
	if (is_rover(driver) && driver->reports.mode.kind == MODE_MANUAL &&
	    !driver->control.asked_ms && !isnan(driver->link->telemetry.motion.speed) &&
	    !mav_is_free(driver, &(struct error){ "" }))
		driver->control.is_pilots = true;
}

/* Whoever disarmed it may be standing beside it, so a task that has yet to set off must not arm it
 * again. Below `arm` the next arming is the pilot's, who may simply have waited too long. */
static void notice_disarming(struct mav_driver *driver)
{
	bool is_yet_to_start = driver->activity == MAV_PATROLLING
				       ? driver->patrol.stage <= MAV_PATROL_STARTING
				       : !driver->is_shown && (driver->activity == MAV_TAKING_OFF ||
							       driver->activity == MAV_GUIDING);

	if (driver->reports.has_just_disarmed && is_yet_to_start &&
	    (driver->authority == MAV_AUTHORITY_ARM || driver->is_shown))
		link_task_end(driver->link, OUTCOME_FAILED, "disarmed while %s",
			      driver->link->status.task.text);
}

/* A start that was on its way when its task ended would be flown with nobody following it. */
static void notice_late_start(struct mav_driver *driver)
{
	enum vehicle_mode kind = driver->reports.mode.kind;

	if (driver->control.asked_ms && is_in_mode(driver, driver->control.asked_mode) &&
	    (kind == MODE_MISSION || kind == MODE_TAKEOFF) && !link_has_task(driver->link) &&
	    driver->command.kind != COMMAND_LAND)
		mav_halt(driver);
}

void mav_judge_heartbeat(struct mav_driver *driver)
{
	struct vehicle_status *status = &driver->link->status;
	struct mav_control *control = &driver->control;
	uint32_t from = control->mode;
	char failsafe[sizeof(status->failsafe)] = "";

	control->mode = driver->reports.mode.number;
	if (status->takeovers != control->takeovers)
		control->is_ours = false;
	if (driver->reports.is_flown && from != control->mode && from != MAV_NO_MODE)
		judge_change(driver, from);
	notice_driving(driver);
	notice_disarming(driver);
	notice_late_start(driver);
	if (is_in_mode(driver, control->asked_mode) ||
	    driver->now_ms - control->asked_ms > ASKED_LIFE_MS) {
		control->asked_ms = 0;
		control->asked_mode = control->superseded_mode = MAV_NO_MODE;
	}
	if (!is_armed(driver) || mav_patrol_explains_mode(driver))
		control->unexplained_ms = 0;
	if (is_armed(driver))
		TEXT_SET(failsafe, "%s", judge_failsafe(driver));
	else
		control->flagged_ms = control->is_pilots = false;
	if (*failsafe && (!*status->failsafe || control->unexplained_ms)) {
		/* A second failsafe may overrule a return that was ordered during the first. */
		if (*status->failsafe)
			link_task_end(driver->link, OUTCOME_FAILSAFE, "failsafe: %s", failsafe);
		control->unexplained_ms = 0;
		control->is_ours = is_rover(driver) && control->is_ours;
	}
	memcpy(status->failsafe, failsafe, sizeof(failsafe));
	if (control->unexplained_ms && !control->flagged_ms &&
	    driver->now_ms - control->unexplained_ms >= CAUSE_WAIT_MS)
		yield_to_pilot(driver);
	if (!is_armed(driver) && !link_has_task(driver->link))
		control->is_ours = false;
	control->takeovers = status->takeovers;
}
