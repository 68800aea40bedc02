/* The commands that the vehicle carries out by itself, each followed until it shows the end. */
#include "broker/mavlink/driver/internal.h"

#include <math.h>

enum { CLIMB_STALL_MS = 30000 };

/* From here a plane can turn, and is led to the rest of its height by a target. */
#define PLANE_CLEAR_M 15.0

void mav_set_activity(struct mav_driver *driver, enum mav_activity activity)
{
	driver->activity = activity;
	driver->begun_ms = driver->progress_ms = driver->now_ms;
	driver->is_shown = false;
	driver->top_height = -INFINITY;
	driver->request = (struct mav_request){ 0 };
}

void mav_await_pilot(struct mav_driver *driver, const char *format, ...)
{
	char what[REASON_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(what, sizeof(what), format, args);
	va_end(args);
	link_task_wait(driver->link, driver->now_ms);
	link_task_say(driver->link, "waiting for the pilot to %s", what);
}

/* Arming */

/* Rover keeps its target while it is disarmed, and only HOLD clears that. */
static bool is_parked(struct mav_driver *driver)
{
	return !is_rover(driver) || driver->reports.mode.kind == MODE_MANUAL ||
	       mav_select_mode(driver, profile_of(driver)->stay);
}

static void disarm(struct mav_driver *driver)
{
	link_task_say(driver->link, "disarming");
	if (is_parked(driver) && mav_disarm(driver, false))
		link_task_end(driver->link, OUTCOME_DONE, "disarmed");
}

static void kill_motors(struct mav_driver *driver)
{
	link_task_say(driver->link, "stopping the motors");
	if (!mav_disarm(driver, true) || !is_parked(driver))
		return;
	mav_set_activity(driver, MAV_IDLE);
	link_task_end(driver->link, OUTCOME_DONE, "its motors are stopped");
}

/* Takeoff */

static bool is_handed_over(struct mav_driver *driver)
{
	const struct mav_profile *profile = profile_of(driver);
	bool needs_mode =
		driver->authority < MAV_AUTHORITY_MODES && !is_in_mode(driver, profile->guided);
	struct error reason;

	if (!is_armed(driver) && driver->authority < MAV_AUTHORITY_ARM) {
		mav_await_pilot(driver, "arm%s",
				needs_mode ? " in GUIDED"
				: driver->link->status.hovers
					? ""
					: ": stand clear, the plane then takes off");
		return false;
	}
	if (needs_mode || !mav_is_free(driver, &reason)) {
		mav_await_pilot(driver, "select %s", mav_mode_of(profile, profile->guided).name);
		return false;
	}
	link_task_proceed(driver->link, driver->now_ms);
	return true;
}

/* Copter's height is above home, and PX4's above sea. */
static void launch(struct mav_driver *driver, double height)
{
	const struct mav_profile *profile = profile_of(driver);
	struct mav_message message = mav_long_command(MAV_CMD_NAV_TAKEOFF, 0, 0, 0);
	struct mav_command_long *takeoff = &message.command_long;

	link_task_say(driver->link, "starting its takeoff");
	if (profile->is_px4) {
		if (isnan(driver->guidance.altitude))
			driver->guidance.altitude = driver->reports.home_altitude + height;
		takeoff->param4 = takeoff->param5 = takeoff->param6 = NAN;
		takeoff->param7 = (float)driver->guidance.altitude;
		if (is_in_mode(driver, profile->takeoff))
			return;
		mav_expect_mode(driver, profile->takeoff);
	} else if (!mav_select_mode(driver, profile->takeoff) || profile->kind == KIND_PLANE) {
		return;
	} else {
		takeoff->param7 = (float)height;
	}
	mav_command(driver, &message, "to take off");
}

static void follow_climb(struct mav_driver *driver, double goal)
{
	struct link *link = driver->link;
	double height = link->telemetry.height.above_home;
	bool is_up = link->handling.circles
			     ? height >= fmin(goal - link->handling.reach_height, PLANE_CLEAR_M)
			     : (height >= goal - link->handling.reach_height ||
				profile_of(driver)->is_px4) &&
				       is_in_mode(driver, profile_of(driver)->guided);

	link_task_say(link, "climbing to %.4g m", goal);
	link_task_run(link, 0);
	if (height > driver->top_height + LINK_LOW_M / 2) {
		driver->top_height = height;
		driver->progress_ms = driver->now_ms;
	}
	if (!is_armed(driver)) {
		mav_fail(driver, "disarmed during its takeoff");
	} else if (is_up && link->status.landed == TRUTH_NO) {
		mav_set_activity(driver, MAV_GUIDING);
		link_task_follow(link, &driver->command, driver->now_ms);
	} else if (driver->now_ms - driver->progress_ms > CLIMB_STALL_MS) {
		mav_fail(driver, "it stopped climbing at %.0f m", height);
	}
}

static void take_off(struct mav_driver *driver)
{
	const struct mav_profile *profile = profile_of(driver);

	if (driver->is_shown) {
		follow_climb(driver, driver->command.height);
		return;
	}
	if (!is_handed_over(driver) || !mav_arm(driver))
		return;
	driver->progress_ms = driver->now_ms;
	if (!is_grounded(driver) && !driver->request.sends) {
		/* The pilot took off before handing over. */
		mav_set_activity(driver, MAV_GUIDING);
		link_task_follow(driver->link, &driver->command, driver->now_ms);
	} else if (is_in_mode(driver, profile->takeoff)
			   ? profile->kind == KIND_PLANE || driver->link->status.landed == TRUTH_NO
			   : driver->link->telemetry.height.above_home > LINK_LOW_M &&
				     driver->request.accepted_ms) {
		driver->is_shown = true;
	} else {
		launch(driver, driver->command.height);
	}
}

/* Return and landing */

static void park(struct mav_driver *driver)
{
	bool disarms = driver->authority >= MAV_AUTHORITY_ARM;

	link_task_say(driver->link, "stopping at home");
	if ((driver->authority < MAV_AUTHORITY_MODES || is_parked(driver)) &&
	    (!disarms || mav_disarm(driver, false)))
		link_task_end_at_rest(driver->link,
				      disarms ? "stopped at home and disarmed" : "stopped at home");
}

static void follow_descent(struct mav_driver *driver, const char *before)
{
	struct link *link = driver->link;

	if (is_armed(driver))
		link_task_say(link, "%s", link->status.mode == MODE_LAND ? "landing" : before);
	else if (link_task_has_landed(link))
		link_task_end_at_rest(driver->link, is_rover(driver)
							    ? "stopped at home and disarmed"
							    : "landed and disarmed");
}

/* Without a landing in its mission a plane circles home for ever, as anything does at `guided`. */
static bool waits_above_home(const struct mav_driver *driver)
{
	const struct link *link = driver->link;
	bool stays_up =
		is_in_mode(driver, profile_of(driver)->guided) ||
		(link->handling.circles && is_in_mode(driver, profile_of(driver)->returning));

	return is_armed(driver) && stays_up && !is_grounded(driver) &&
	       link_distance_from_home(link) <= link->handling.reach;
}

void mav_follow_home(struct mav_driver *driver)
{
	struct link *link = driver->link;

	if (is_rover(driver) && is_armed(driver) && link_is_at_home(link) && mav_stands(driver)) {
		mav_set_activity(driver, MAV_PARKING);
		return;
	}
	if (!is_rover(driver) && waits_above_home(driver)) {
		if (link->status.task.kind != COMMAND_PATROL)
			link_task_end(link, OUTCOME_DONE, "above home, for the pilot to land");

		/* The pilot who now lands it takes nothing from Muster. */
		driver->control.is_ours &= link->status.task.kind != COMMAND_PATROL;
	}
	follow_descent(driver, driver->control.is_ours
				       ? "returning home"
				       : "above home, waiting for the pilot to land and disarm");
}

static void return_home(struct mav_driver *driver)
{
	if (!driver->is_shown && !is_armed(driver) && is_rover(driver) &&
	    link_is_at_home(driver->link)) {
		link_task_end_at_rest(driver->link, "at home and disarmed");
		return;
	}
	if (!driver->is_shown) {
		link_task_say(driver->link, "selecting its return");
		driver->control.is_ours = true;
	}
	driver->is_shown = driver->is_shown || !is_armed(driver) ||
			   driver->authority < MAV_AUTHORITY_MODES ||
			   mav_select_mode(driver, profile_of(driver)->returning);
	if (!driver->is_shown)
		return;
	link_task_run(driver->link, driver->link->status.task.items - 1);
	mav_follow_home(driver);
}

/* A plane lands only by a pattern that someone has put in its mission. */
static bool start_landing_pattern(struct mav_driver *driver)
{
	const struct mav_message message = mav_long_command(MAV_CMD_DO_LAND_START, 0, 0, 0);
	uint32_t mission = profile_of(driver)->mission;

	if (driver->request.accepted_ms)
		return driver->reports.heartbeat_ms >= driver->request.accepted_ms - AGE_FRESH_MS &&
		       is_in_mode(driver, mission);
	mav_expect_mode(driver, mission);
	if (driver->request.refusals)
		mav_fail(driver, "its mission has no landing pattern (DO_LAND_START): the pilot "
				 "must land it");
	else
		mav_command(driver, &message, "to land");
	return false;
}

static void land(struct mav_driver *driver)
{
	uint32_t mode = profile_of(driver)->landing;

	link_task_say(driver->link, "preparing to land");
	driver->is_shown = driver->is_shown || !is_armed(driver) ||
			   (mode == MAV_NO_MODE ? start_landing_pattern(driver)
						: mav_select_mode(driver, mode));
	if (!driver->is_shown)
		return;
	link_task_run(driver->link, 0);
	follow_descent(driver, "landing");
}

void mav_carry_on(struct mav_driver *driver)
{
	switch (driver->activity) {
	case MAV_ARMING:
		if (mav_arm(driver))
			link_task_end(driver->link, OUTCOME_DONE, "armed");
		break;
	case MAV_DISARMING:
		disarm(driver);
		break;
	case MAV_KILLING:
		kill_motors(driver);
		break;
	case MAV_TAKING_OFF:
		take_off(driver);
		break;
	case MAV_GUIDING:
		mav_guide(driver);
		break;
	case MAV_PATROLLING:
		mav_patrol_step(driver);
		break;
	case MAV_RETURNING:
		return_home(driver);
		break;
	case MAV_LANDING:
		land(driver);
		break;
	case MAV_PARKING:
		park(driver);
		break;
	case MAV_IDLE:
		break;
	}
}
