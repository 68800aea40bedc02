#include "mspd/inav/landing.h"

#include <math.h>
#include <sys/param.h>

enum { SETTLE_MS = 10000, DROP_MS = 1500 };
#define DROP_M 3.0
#define GRAVITY_M_S2 9.81
#define UPRIGHT_DEGREES 60.0

void landing_watch(struct landing *landing, const struct aircraft *aircraft)
{
	if (!aircraft_is_landing(aircraft) && !landing->by_hand)
		return;
	landing->began = !landing->by_hand;
	landing->touched_down |= aircraft->nav.state == MSP_NAV_STATE_LANDED;
	landing->low_ms = aircraft_is_low(aircraft) ? aircraft->link->telemetry.height.at_ms : 0;
}

static bool is_shown(const struct landing *landing, const struct aircraft *aircraft,
		     struct error *doubt)
{
	const struct telemetry *telemetry = &aircraft->link->telemetry;
	double from_home = geo_distance(landing->elsewhere ? landing->site : telemetry->home.point,
					telemetry->position.point);
	double near = aircraft->link->status.kind == KIND_PLANE ? PLANE_NEAR_HOME_M : NEAR_HOME_M;

	if (!landing->disarmed_itself && !landing->touched_down &&
	    !reported_within(landing->low_ms, landing->disarmed_ms, AGE_FRESH_MS))
		return FAIL(doubt, "disarmed %s, with no landing shown",
			    landing->elsewhere ? "on the way down" : "on the way home");
	if (fabs(telemetry->attitude.roll) > UPRIGHT_DEGREES ||
	    fabs(telemetry->attitude.pitch) > UPRIGHT_DEGREES)
		return FAIL(doubt, "came down, but is not upright");
	if (!landing->began && telemetry->position.at_ms <= landing->disarmed_ms)
		return FAIL(doubt, "came down at a place unknown");
	if (!landing->began && !(from_home <= near))
		return FAIL(doubt, "came down %.0f m from %s", from_home,
			    landing->elsewhere ? "its place" : "home");
	return true;
}

/* The least height from which it would have fallen to sink so fast. */
static double top_of_fall(const struct telemetry *telemetry)
{
	double sink = fmin(telemetry->height.climb, 0);

	return telemetry->height.above_home + sink * sink / (2 * GRAVITY_M_S2);
}

enum landing_verdict landing_judge(struct landing *landing, const struct aircraft *aircraft,
				   struct error *doubt)
{
	const struct telemetry *telemetry = &aircraft->link->telemetry;
	int64_t oldest_ms =
		MIN(telemetry->gps.at_ms, MIN(telemetry->attitude.at_ms, telemetry->height.at_ms));

	if (!landing->disarmed_ms) {
		landing->disarmed_ms = aircraft->status_ms;

		/* One from before a silence says nothing of where it was disarmed. */
		landing->disarmed_m =
			reported_within(telemetry->height.at_ms, aircraft->status_ms, DROP_MS)
				? top_of_fall(telemetry)
				: NAN;
	}
	landing->disarmed_itself |= (aircraft->status.arming_flags & MSP_BLOCKED_LANDED) != 0;
	if (oldest_ms <= landing->disarmed_ms)
		return LANDING_UNDECIDED;
	if (isnan(landing->disarmed_m))
		landing->disarmed_m = top_of_fall(telemetry);
	if (!is_shown(landing, aircraft, doubt))
		return LANDING_NOT_SHOWN;

	/* The ground may be at any height, so only time tells standing from the start of a fall. */
	if (telemetry->height.at_ms - landing->disarmed_ms < DROP_MS)
		return LANDING_UNDECIDED;
	if (landing->disarmed_m - telemetry->height.above_home > DROP_M) {
		error_set(doubt, "disarmed at a height of %.0f m, and fell", landing->disarmed_m);
		return LANDING_NOT_SHOWN;
	}
	if (landing->disarmed_itself || aircraft_is_still(aircraft))
		return LANDING_SHOWN;
	error_set(doubt, "disarmed, but did not come to rest");
	return oldest_ms - landing->disarmed_ms < SETTLE_MS ? LANDING_UNDECIDED : LANDING_NOT_SHOWN;
}
