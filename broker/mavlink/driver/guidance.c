/* Targets and halts. */
#include "broker/mavlink/driver/internal.h"

#include <math.h>

enum { HALT_LIMIT_MS = 20000 };
#define SAME_PLACE_M 0.7
#define SAME_HEIGHT_M 0.7
#define BRAKING_M_S2 2.5

/* Always above sea, since PX4 ignores the frame. Never with the flag that changes the mode, which
 * would take the vehicle from its pilot or a failsafe. Never with a speed, which Rover refuses from
 * a standstill and the other ArduPilots ignore. */
static struct mav_message reposition(const struct mav_driver *driver, int32_t lat, int32_t lon,
				     double altitude, double heading)
{
	struct mav_message message = { .id = MAV_COMMAND_INT, .payload = { 0 } };

	message.command_int = (struct mav_command_int){
		.command = MAV_CMD_DO_REPOSITION,
		.frame = MAV_FRAME_GLOBAL,
		.param1 = -1,
		.param4 = profile_of(driver)->is_px4 ? (float)geo_radians(heading) : 0,
		.x = lat,
		.y = lon,
		.z = (float)altitude,
	};
	return message;
}

static bool shows_target(const struct mav_driver *driver, const struct link_target *target,
			 int64_t since_ms)
{
	const struct telemetry *telemetry = &driver->link->telemetry;

	return telemetry->target.at_ms > since_ms &&
	       geo_distance(telemetry->target.point, target->point) <= SAME_PLACE_M &&
	       (is_rover(driver) ||
		fabs(telemetry->target.above_home - target->height) <= SAME_HEIGHT_M);
}

/* ArduPilot goes on showing an old target in other modes, and the same place may come with a new
 * heading, so the command must have been accepted as well. */
static bool aim(struct mav_driver *driver, const struct link_target *target)
{
	struct mav_guidance *guidance = &driver->guidance;

	if (isnan(guidance->altitude))
		guidance->altitude = driver->reports.home_altitude + target->height;

	struct mav_message message = reposition(driver, (int32_t)lround(target->point.lat * 1e7),
						(int32_t)lround(target->point.lon * 1e7),
						guidance->altitude, target->heading);

	if (profile_of(driver)->is_px4 && target->speed > 0)
		message.command_int.param1 = (float)target->speed;
	return mav_command(driver, &message, "the target") &&
	       shows_target(driver, target, driver->request.first_ms);
}

void mav_go(struct mav_driver *driver, const struct link_target *target)
{
	struct mav_guidance *guidance = &driver->guidance;
	double height = guidance->target.height;

	if (isnan(height))
		height = driver->link->telemetry.height.above_home;
	guidance->target = *target;
	guidance->target.height = isnan(target->height) ? height : target->height;

	/* A plane orbits at its own speed; an orbit's usual one would stall it. */
	if (driver->command.kind == COMMAND_ORBIT && driver->link->handling.circles)
		guidance->target.speed = NAN;
	guidance->altitude = NAN;
	guidance->stage = MAV_TO_AIM;
	guidance->halt = MAV_FREE;
	driver->request = (struct mav_request){ 0 };
	driver->activity = MAV_GUIDING;
}

static bool unpause(struct mav_driver *driver)
{
	const struct mav_message message = mav_long_command(MAV_CMD_DO_PAUSE_CONTINUE, 1, 0, 0);
	struct mav_guidance *guidance = &driver->guidance;

	guidance->is_unpaused = guidance->is_unpaused || !profile_of(driver)->can_be_paused ||
				mav_try_command(driver, &message);
	return guidance->is_unpaused;
}

/* After the target, which resets the speed if it is the first in this mode. */
static bool pace(struct mav_driver *driver)
{
	struct mav_guidance *guidance = &driver->guidance;
	double speed = guidance->target.speed;
	const struct mav_message message = mav_speed_command(driver, speed);

	if (isnan(speed) || speed == guidance->speed || profile_of(driver)->is_px4)
		return true;
	if (!mav_command(driver, &message, "that speed"))
		return false;
	guidance->speed = speed;
	return true;
}

static bool turn(struct mav_driver *driver)
{
	double heading = driver->guidance.target.heading;
	const struct mav_message message =
		mav_long_command(MAV_CMD_CONDITION_YAW, (float)geo_wrap_heading(heading), 0, 0);

	return isnan(heading) || !profile_of(driver)->turns_by_command ||
	       mav_command(driver, &message, "that heading");
}

void mav_guide(struct mav_driver *driver)
{
	struct mav_guidance *guidance = &driver->guidance;

	if (!is_armed(driver) && (driver->is_shown || !is_rover(driver))) {
		mav_fail(driver, "disarmed while %s", driver->link->status.task.text);
		return;
	}
	if (guidance->stage == MAV_TO_AIM && mav_arm(driver) &&
	    mav_select_mode(driver, profile_of(driver)->guided) && aim(driver, &guidance->target))
		guidance->stage = MAV_TO_UNPAUSE;
	if (guidance->stage == MAV_TO_UNPAUSE && unpause(driver))
		guidance->stage = MAV_TO_PACE;
	if (guidance->stage == MAV_TO_PACE && pace(driver))
		guidance->stage = MAV_TO_TURN;
	if (guidance->stage == MAV_TO_TURN && turn(driver)) {
		guidance->stage = MAV_AIMED;
		driver->is_shown = true;
		link_target_shown(driver->link);
	}
}

/* Halting */

void mav_halt(struct mav_driver *driver)
{
	struct mav_guidance *guidance = &driver->guidance;

	if (guidance->halt == MAV_HALTING)
		return;
	guidance->halt = MAV_HALTING;
	guidance->halt_ms = driver->now_ms;
	guidance->stop.point = (struct geo_point){ NAN, NAN };
	guidance->altitude = NAN;
	guidance->is_braking = false;
	driver->request = (struct mav_request){ 0 };
}

bool mav_stands(const struct mav_driver *driver)
{
	const struct link *link = driver->link;

	return !(link->telemetry.motion.speed >= profile_of(driver)->stopped_speed) &&
	       (is_rover(driver) || link_is_still(link));
}

/* Where it comes to rest without turning back. A plane circles the place where it is. */
static struct link_target stopping_place(const struct link *link)
{
	const struct telemetry *telemetry = &link->telemetry;
	double speed = link->handling.circles ? 0 : fmax(telemetry->motion.speed, 0);

	return (struct link_target){
		geo_point_towards(telemetry->position.point, fmax(telemetry->motion.course, 0),
				  speed * speed / (2 * BRAKING_M_S2)),
		telemetry->height.above_home,
		NAN,
		NAN,
	};
}

static bool brake(struct mav_driver *driver)
{
	const struct mav_profile *profile = profile_of(driver);
	struct mav_guidance *guidance = &driver->guidance;

	if (driver->authority >= MAV_AUTHORITY_MODES && !mav_select_mode(driver, profile->stay))
		return false;

	/* PX4 flies to a target in its Hold mode, and only an empty target stops that. */
	if (profile->is_px4 && !is_grounded(driver)) {
		const struct mav_message empty = reposition(driver, INT32_MAX, INT32_MAX, NAN, NAN);

		return mav_command(driver, &empty, "to stop");
	}
	if (driver->authority >= MAV_AUTHORITY_MODES)
		return true;
	if (!geo_is_valid(guidance->stop.point))
		guidance->stop = stopping_place(driver->link);
	return aim(driver, &guidance->stop);
}

void mav_keep_halting(struct mav_driver *driver)
{
	struct mav_guidance *guidance = &driver->guidance;
	struct link *link = driver->link;
	struct error reason;

	/* Nobody waits for a halt without a task. A rover's is repeated until it shows. */
	bool is_moot = !link_has_task(link) &&
		       (!driver->control.is_ours ||
			(!is_rover(driver) && driver->now_ms - guidance->halt_ms > HALT_LIMIT_MS));

	/* Below `modes` a halt is a target, which must wait until a late takeoff has lifted it. */
	bool is_early = !link_has_task(link) && driver->authority == MAV_AUTHORITY_GUIDED &&
			is_armed(driver) && is_grounded(driver);

	if (is_early && !is_moot)
		return;
	if (is_moot) {
		guidance->halt = MAV_FREE;
	} else if (!mav_can(driver, COMMAND_HOLD, &reason)) {
		mav_fail(driver, "it could not be held: %s", reason.text);
	} else if (!guidance->is_braking) {
		guidance->is_braking = brake(driver);
		guidance->braking_ms = driver->now_ms;
	} else if (link->handling.circles ||
		   (link->telemetry.height.at_ms > guidance->braking_ms && mav_stands(driver))) {
		guidance->halt = MAV_HALTED;
		link_halt_shown(link);
	}
}
