/* The one judgement of whether a vehicle has arrived, and of how a flight ended.
 *
 * Being disarmed proves little: so is an aircraft that was cut in the air. Autopilots also disarm
 * by themselves after a crash, or in a descent so calm that they take it for a landing. So every
 * disarming is watched until the aircraft has shown that it stands, upright, where it was. */
#include "libcommon/link/core.h"

#include <math.h>
#include <sys/param.h>

enum { SETTLE_MS = 10000, DROP_MS = 1500 };
#define DROP_M 3.0
#define UNEXPECTED_DROP_M 1.0
#define GRAVITY_M_S2 9.81
#define UPRIGHT_DEGREES 60.0
#define STILL_M_S 1.0

bool link_is_still(const struct link *link)
{
	const struct telemetry *telemetry = &link->telemetry;

	/* Without a fix the speed is unknown, and the barometer alone decides. */
	return fabs(telemetry->height.climb) < STILL_M_S && !(telemetry->motion.speed >= STILL_M_S);
}

double link_distance_from_home(const struct link *link)
{
	return geo_distance(link->telemetry.home.point, link->telemetry.position.point);
}

bool link_is_at_home(const struct link *link)
{
	return link_distance_from_home(link) <= vehicle_near_home_m(link->status.kind);
}

/* Arrival */

static bool is_on_orbit(const struct link *link)
{
	const struct link_handling *handling = &link->handling;
	const struct command *orbit = &link->course.command;
	double distance = geo_distance(orbit->target, link->telemetry.position.point);

	if (!link->by_targets || fabs(link->course.goal.height -
				      link->telemetry.height.above_home) > handling->reach_height)
		return false;

	/* One that trails a moving target cuts inside the circle. */
	return handling->circles
		       ? distance <= handling->reach
		       : fabs(distance - orbit->radius) <= fmax(handling->reach, orbit->radius / 5);
}

/* A takeoff and a goto arrive when they end, as their course decides. */
static bool has_arrived(const struct link *link, int64_t now_ms)
{
	const struct task *task = &link->status.task;

	if (task->phase != PHASE_RUNNING ||
	    !reported_within(link->telemetry.position.at_ms, now_ms, AGE_FRESH_MS))
		return false;
	if (task->kind == COMMAND_ORBIT)
		return is_on_orbit(link);
	return command_moves(task->kind) && link_is_heading_home_or_down(link) &&
	       (link->landing.began_at_home ||
		link_distance_from_home(link) <= 2 * link->handling.reach);
}

/* Landing */

static void watch_flight(struct link *link, int64_t now_ms)
{
	const struct vehicle_status *status = &link->status;
	const struct telemetry *telemetry = &link->telemetry;
	struct link_landing *landing = &link->landing;
	bool located = reported_within(telemetry->position.at_ms, now_ms, AGE_FRESH_MS);

	if (landing->awaited)
		link_task_end(link, OUTCOME_PILOT, "armed again before the landing was confirmed");
	if (!landing->armed_ms || landing->disarmed_ms)
		*landing = (struct link_landing){ 0 };
	link->status.landing = (struct landing_report){ 0 };
	landing->armed_ms = status->at_ms;
	if (status->landed == TRUTH_NO || !landing->has_flown || !geo_is_valid(landing->home) ||
	    status->kind == KIND_ROVER)
		landing->home = telemetry->home.point;
	landing->has_flown |= status->landed == TRUTH_NO;
	landing->touched_down |= link->autopilot_found_landing;
	if (status->mode == MODE_LAND && !*status->failsafe && !landing->began) {
		landing->began = true;
		landing->began_at_home = located && link_is_at_home(link);
	} else if (status->mode != MODE_LAND && status->landed == TRUTH_NO) {
		landing->began = landing->began_at_home = landing->touched_down = false;
	}
}

/* The least height from which it would have fallen to sink so fast. */
static double top_of_fall(const struct telemetry *telemetry)
{
	double sink = fmin(telemetry->height.climb, 0);

	return telemetry->height.above_home + sink * sink / (2 * GRAVITY_M_S2);
}

static void note_disarming(struct link *link)
{
	const struct telemetry *telemetry = &link->telemetry;
	struct link_landing *landing = &link->landing;
	int64_t at_ms = link->status.at_ms;

	landing->disarmed_ms = at_ms;
	landing->watched = at_ms - landing->armed_ms <= AGE_FRESH_MS &&
			   reported_within(telemetry->height.at_ms, at_ms, AGE_FRESH_MS);

	/* A height from before a silence says nothing of where it was disarmed. */
	landing->disarmed_height = reported_within(telemetry->height.at_ms, at_ms, DROP_MS)
					   ? top_of_fall(telemetry)
					   : NAN;
}

static double distance_from_flights_home(const struct link *link)
{
	return geo_distance(link->landing.home, link->telemetry.position.point);
}

static PRINTF_LIKE(3, 4) void conclude(struct link *link, enum landing_verdict verdict,
				       const char *format, ...)
{
	struct landing_report *report = &link->status.landing;
	va_list args;

	report->verdict = verdict;
	report->from_home = link->telemetry.position.at_ms > link->landing.disarmed_ms ||
					    link->status.kind == KIND_ROVER
				    ? round(distance_from_flights_home(link))
				    : NAN;
	va_start(args, format);
	text_vformat(report->text, sizeof(report->text), format, args);
	va_end(args);
}

static void conclude_landed(struct link *link, bool located)
{
	const char *did = link->status.kind == KIND_ROVER ? "stopped" : "came down";
	double from_home = distance_from_flights_home(link);

	located &= !isnan(from_home);
	if ((located && from_home <= vehicle_near_home_m(link->status.kind)) ||
	    (link->landing.began_at_home && link->status.kind != KIND_ROVER))
		conclude(link, LANDING_AT_HOME, "%s at home", did);
	else if (located)
		conclude(link, LANDING_LANDED, "%s %.0f m from home", did, from_home);
	else
		conclude(link, LANDING_LANDED, "%s at a place unknown", did);
}

/* The oldest of the reports that the verdict needs, among those that this vehicle makes. */
static int64_t oldest_report_ms(const struct link *link)
{
	const struct telemetry *telemetry = &link->telemetry;
	const int64_t moments[] = { telemetry->gps.at_ms, telemetry->attitude.at_ms,
				    telemetry->height.at_ms };
	int64_t oldest_ms = link->status.at_ms;

	for (size_t i = 0; i < ARRAY_LEN(moments); i++)
		if (moments[i])
			oldest_ms = MIN(oldest_ms, moments[i]);
	return oldest_ms;
}

static void judge_aircraft(struct link *link)
{
	const struct telemetry *telemetry = &link->telemetry;
	struct link_landing *landing = &link->landing;
	int64_t since_ms = oldest_report_ms(link) - landing->disarmed_ms;

	landing->touched_down |= link->autopilot_found_landing;
	if (since_ms <= 0)
		return;
	if (isnan(landing->disarmed_height))
		landing->disarmed_height = top_of_fall(telemetry);

	/* A barometer jumps when the motors stop near the ground. */
	double allowed_drop = landing->touched_down || landing->disarmed_height < LINK_LOW_M
				      ? DROP_M
				      : UNEXPECTED_DROP_M;

	if (fabs(telemetry->attitude.roll) > UPRIGHT_DEGREES ||
	    fabs(telemetry->attitude.pitch) > UPRIGHT_DEGREES)
		conclude(link, LANDING_FELL, "came down, but is not upright");
	else if (telemetry->height.at_ms - landing->disarmed_ms < DROP_MS && since_ms < SETTLE_MS)
		return; /* the ground may be at any height, so only time tells standing from falling
			 */
	else if (landing->disarmed_height - telemetry->height.above_home > allowed_drop)
		conclude(link, LANDING_FELL, "disarmed at a height of %.0f m, and fell",
			 landing->disarmed_height);
	else if (!landing->watched && !landing->touched_down)
		conclude(link, LANDING_UNKNOWN, "found disarmed, with no landing shown");
	else if (link->autopilot_found_landing || link_is_still(link))
		conclude_landed(link, telemetry->position.at_ms > landing->disarmed_ms);
	else if (since_ms >= SETTLE_MS)
		conclude(link, LANDING_UNKNOWN, "disarmed, but did not come to rest");
}

bool link_task_has_landed(struct link *link)
{
	const struct landing_report *report = &link->status.landing;

	link->landing.awaited = true;
	if (report->verdict == LANDING_AT_HOME ||
	    (report->verdict == LANDING_LANDED && link->status.task.kind == COMMAND_LAND))
		return true;
	if (report->verdict != LANDING_NONE)
		link_task_end(link, OUTCOME_FAILED, "%s", report->text);
	return false;
}

void arrival_step(struct link *link, int64_t now_ms)
{
	struct vehicle_status *status = &link->status;
	struct link_landing *landing = &link->landing;

	status->arrival =
		(struct arrival){ link->handling.reach ?: NAN, link->handling.reach_height };
	if (status->armed == TRUTH_YES)
		watch_flight(link, now_ms);
	status->task.arrived |= has_arrived(link, now_ms);
	if (status->armed != TRUTH_NO || !landing->armed_ms ||
	    status->landing.verdict != LANDING_NONE)
		return;
	if (!landing->disarmed_ms)
		note_disarming(link);
	if (status->kind == KIND_ROVER)
		conclude_landed(link, reported_within(link->telemetry.position.at_ms, now_ms,
						      AGE_FRESH_MS));
	else
		judge_aircraft(link);
}
