#include "mspd/inav/land_detector.h"

#include "mspd/inav/aircraft.h"

#include <math.h>

enum {
	FALL_MS = 5000, /* after this, a disarmed aircraft that does not move is on the ground */
	REST_MS = 900,	/* at idle, in which a multirotor in the air would fall by metres */
	IDLE_PERCENT = 2,
};
#define SAME_HEIGHT_M 0.5
#define LIFTED_M 1.0 /* in the seconds of a takeoff, the barometer does not drift */
#define UNDER_WAY_M_S 3.0

static double height(const struct aircraft *aircraft)
{
	return aircraft->link->telemetry.height.above_home;
}

static double risen(const struct aircraft *aircraft)
{
	return height(aircraft) - aircraft->land_detector.ground_m;
}

static bool is_near_ground(const struct aircraft *aircraft)
{
	return fabs(height(aircraft)) < LINK_LOW_M || fabs(risen(aircraft)) < LINK_LOW_M;
}

/* The throttle is read seldom, so a reading counts only at the height where it was taken. */
static bool idles(const struct aircraft *aircraft)
{
	const struct land_detector *land_detector = &aircraft->land_detector;

	return land_detector->idle_ms &&
	       fabs(height(aircraft) - land_detector->idle_m) < SAME_HEIGHT_M;
}

static bool rests(const struct aircraft *aircraft)
{
	const struct land_detector *land_detector = &aircraft->land_detector;

	return idles(aircraft) && land_detector->throttle_ms - land_detector->idle_ms >= REST_MS &&
	       link_is_still(aircraft->link);
}

static void note_throttle(struct aircraft *aircraft)
{
	struct land_detector *land_detector = &aircraft->land_detector;

	if (aircraft->clock_ms == land_detector->throttle_ms || isnan(height(aircraft)))
		return;
	if (aircraft->identity.clock.throttle_percent > IDLE_PERCENT)
		land_detector->idle_ms = 0;
	else if (!idles(aircraft))
		land_detector->idle_ms = aircraft->clock_ms;
	land_detector->throttle_ms = aircraft->clock_ms;
	land_detector->idle_m = height(aircraft);
}

static enum truth stand(struct aircraft *aircraft)
{
	struct land_detector *land_detector = &aircraft->land_detector;

	land_detector->airborne = false;
	land_detector->has_stood = true;
	if (idles(aircraft))
		land_detector->ground_m = land_detector->idle_m;
	return TRUTH_YES;
}

static enum truth fly(struct land_detector *land_detector)
{
	land_detector->airborne = true;
	land_detector->ground_m = 0;
	return TRUTH_NO;
}

static enum truth judge_disarmed(struct aircraft *aircraft, int64_t now_ms)
{
	uint32_t flags = aircraft->status.arming_flags;
	bool near = is_near_ground(aircraft);
	bool has_fallen = near || now_ms - aircraft->land_detector.armed_ms > FALL_MS;

	if (!(flags & MSP_WAS_EVER_ARMED) || ((flags & MSP_BLOCKED_LANDED) && near) ||
	    (has_fallen && link_is_still(aircraft->link)))
		return stand(aircraft);
	return isnan(height(aircraft)) || link_is_still(aircraft->link) ? TRUTH_UNKNOWN : TRUTH_NO;
}

static enum truth judge_multirotor(struct aircraft *aircraft)
{
	struct land_detector *land_detector = &aircraft->land_detector;
	const struct msp_nav_status *nav = &aircraft->nav;
	bool near = is_near_ground(aircraft);
	bool comes_down = aircraft_is_landing(aircraft) || nav->mode == MSP_NAV_MODE_EMERGENCY;
	bool takes_off = nav->mode == MSP_NAV_MODE_MISSION && nav->action != MSP_ACTION_LAND &&
			 !comes_down && risen(aircraft) >= LIFTED_M;

	/* Its pilot or a landing may set it down at any moment, and nothing would show that. */
	if (near && (comes_down || !land_detector->guided))
		land_detector->airborne = false;
	if (rests(aircraft) || (idles(aircraft) && near && !land_detector->airborne))
		return stand(aircraft);
	if (idles(aircraft) && link_is_still(aircraft->link) && !land_detector->guided)
		return TRUTH_UNKNOWN;
	if (land_detector->airborne || (!idles(aircraft) && (!near || takes_off)))
		return fly(land_detector);
	return aircraft->link->telemetry.motion.speed >= UNDER_WAY_M_S ? TRUTH_NO : TRUTH_UNKNOWN;
}

/* The throttle says little about a plane, which glides with its motor off and rolls before it
 * flies. */
static enum truth judge_plane(struct aircraft *aircraft)
{
	struct land_detector *land_detector = &aircraft->land_detector;
	bool near = is_near_ground(aircraft), still = link_is_still(aircraft->link);

	if (land_detector->airborne)
		return (near && still) || rests(aircraft) ? TRUTH_UNKNOWN : TRUTH_NO;
	if (near)
		return still || land_detector->has_stood ? stand(aircraft) : TRUTH_UNKNOWN;
	return still && idles(aircraft) ? TRUTH_UNKNOWN : fly(land_detector);
}

enum truth land_detector_update(struct aircraft *aircraft, int64_t now_ms)
{
	enum vehicle_kind kind = aircraft->link->status.kind;

	note_throttle(aircraft);
	if (kind == KIND_ROVER)
		return TRUTH_YES;
	if (!aircraft_is_armed(aircraft))
		return judge_disarmed(aircraft, now_ms);
	aircraft->land_detector.armed_ms = now_ms;
	if (isnan(height(aircraft)))
		return TRUTH_UNKNOWN;
	if (aircraft->nav.state == MSP_NAV_STATE_LANDED)
		return stand(aircraft);
	return kind == KIND_PLANE ? judge_plane(aircraft) : judge_multirotor(aircraft);
}

bool land_detector_needs_throttle(const struct aircraft *aircraft)
{
	return aircraft->link->status.landed != TRUTH_YES && !aircraft->land_detector.guided &&
	       link_is_still(aircraft->link);
}

bool land_detector_may_hover(const struct aircraft *aircraft)
{
	const struct vehicle_status *status = &aircraft->link->status;

	return status->hovers && status->landed == TRUTH_UNKNOWN && aircraft_is_armed(aircraft) &&
	       !idles(aircraft) && risen(aircraft) >= SAME_HEIGHT_M;
}
