#include "mspd/inav/guide.h"

#include <math.h>
#include <stdlib.h>

enum {
	WATCH_PERIOD_MS = 1000,
	POSITION_MS = 1500,
	HEIGHT_MS = 300,       /* the age of a height that a halt may still take */
	HEIGHT_WAIT_MS = 1000, /* for a newer one */
	RETRY_MS = 200,
	HEIGHT_READS = 3,
	MOVED_CM = 200,
	STRAYS = 2,
};
#define SAME_PLACE_M 0.5
#define SAME_HEIGHT_M 0.5
#define BRAKING_S 1.0
#define CLIMB_BRAKING_S 0.3

static void aim(struct guide *guide, bool halts)
{
	scheduler_disown(guide->scheduler, &guide->source);
	guide->stage = GUIDE_WRITING;
	guide->source.rank = SOURCE_SAFETY;
	guide->halts = halts;
	guide->has_target = !halts;
	guide->reads = guide->strays = 0;
	guide->asked_ms = guide->halt_ms = 0;
}

void guide_go(struct guide *guide, const struct link_target *target)
{
	aim(guide, false);
	guide->target = *target;
}

void guide_halt(struct guide *guide)
{
	aim(guide, true);
}

void guide_drop(struct guide *guide)
{
	scheduler_disown(guide->scheduler, &guide->source);
	guide->stage = GUIDE_IDLE;
	guide->halts = false;
}

bool guide_is_holding(const struct guide *guide)
{
	const struct link *link = guide->aircraft->link;

	/* One that overshoots also stands still for a moment. */
	bool at_rest = link->telemetry.motion.at_ms > guide->shown_ms &&
		       link_is_still(guide->aircraft->link) &&
		       geo_distance(link->telemetry.position.point, guide->target.point) <=
			       2 * link->handling.reach &&
		       !(fabs(link->telemetry.height.above_home - guide->target.height) >
			 2 * link->handling.reach_height);

	return guide->halts && guide->stage == GUIDE_SHOWN && aircraft_is_guided(guide->aircraft) &&
	       (!link->status.hovers || at_rest);
}

static struct link_target stopping_place(const struct link *link)
{
	const struct telemetry *telemetry = &link->telemetry;
	struct link_target place = { telemetry->position.point, telemetry->height.above_home, NAN,
				     NAN };

	if (link->status.hovers && telemetry->motion.speed > 0)
		place.point = geo_point_towards(place.point, telemetry->motion.course,
						BRAKING_S * telemetry->motion.speed);
	if (!link->status.hovers)
		place.height = fmax(place.height, TURNING_HEIGHT_M);
	else if (link->status.landed == TRUTH_NO && telemetry->height.climb > 0)
		place.height += CLIMB_BRAKING_S * telemetry->height.climb;
	return place;
}

static bool can_write(const struct guide *guide, int64_t now_ms)
{
	const struct aircraft *aircraft = guide->aircraft;

	return aircraft_is_guided(aircraft) &&
	       reported_within(aircraft->link->telemetry.position.at_ms, now_ms, AGE_FRESH_MS);
}

static bool seeks_place(const struct guide *guide, int64_t now_ms)
{
	return guide->stage == GUIDE_WRITING && !guide->has_target && can_write(guide, now_ms);
}

/* On a radio the last height may be a second old, and a climb would be sent metres back down. */
static bool awaits_height(const struct guide *guide, int64_t now_ms)
{
	return !reported_within(guide->aircraft->link->telemetry.height.at_ms, now_ms, HEIGHT_MS) &&
	       now_ms - guide->halt_ms < HEIGHT_WAIT_MS;
}

static void judge(void *context, int64_t now_ms)
{
	struct guide *guide = context;

	if (!seeks_place(guide, now_ms))
		return;
	guide->halt_ms = guide->halt_ms ?: now_ms;
	if (!awaits_height(guide, now_ms)) {
		guide->target = stopping_place(guide->aircraft->link);
		guide->has_target = true;
	}
}

/* The height counts from home whatever p3 says, and 0 keeps the one that it has. */
static struct request write_target(const struct link_target *target)
{
	int32_t height_cm = isnan(target->height) ? 0 : (int32_t)lround(target->height * 100);
	const struct msp_waypoint item = {
		.number = MSP_WP_POSITION,
		.action = MSP_ACTION_WAYPOINT,
		.lat_e7 = lround(target->point.lat * 1e7),
		.lon_e7 = lround(target->point.lon * 1e7),
		.altitude_cm = height_cm || isnan(target->height) ? height_cm : 1,
	};

	return request_to_write_item(&item);
}

static bool next(void *context, int64_t now_ms, struct request *out, int64_t *due_ms)
{
	const struct guide *guide = context;
	bool writing = guide->stage == GUIDE_WRITING;
	int64_t ready_ms = guide->asked_ms + (guide->stage == GUIDE_SHOWN ? WATCH_PERIOD_MS
					      : writing			  ? RETRY_MS
									  : 0);

	if (guide->stage == GUIDE_IDLE || guide->stage == GUIDE_MOVED ||
	    (writing && !(guide->has_target && can_write(guide, now_ms))))
		return false;
	*due_ms = ready_ms;
	*out = writing ? write_target(&guide->target) : request_for_item(MSP_WP_TARGET);
	return now_ms >= ready_ms;
}

static void sent(void *context, UNUSED const struct request *request, int64_t now_ms)
{
	struct guide *guide = context;

	guide->asked_ms = now_ms;
}

/* Item 254 is above sea, and home need not be where iNAV counts heights from. So a height that
 * keeps reading otherwise is left to the arrival, which is judged by the measured one. */
static bool is_taken(const struct guide *guide, const struct msp_waypoint *item)
{
	double height = item->altitude_cm / 100.0 - guide->aircraft->link->telemetry.home.altitude;

	return geo_distance(msp_waypoint_point(item), guide->target.point) <= SAME_PLACE_M &&
	       (!(fabs(height - guide->target.height) > SAME_HEIGHT_M) ||
		guide->reads >= HEIGHT_READS);
}

static void watch(struct guide *guide, const struct msp_waypoint *item)
{
	bool moved =
		100 * geo_distance(msp_waypoint_point(item), msp_waypoint_point(&guide->shown)) >
			MOVED_CM ||
		llabs((int64_t)item->altitude_cm - guide->shown.altitude_cm) > MOVED_CM;

	guide->strays = moved ? guide->strays + 1 : 0;
	if (guide->strays >= STRAYS)
		guide->stage = GUIDE_MOVED;
}

static void take(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct guide *guide = context;
	struct msp_waypoint item;

	if (!reply)
		return;
	if (guide->stage == GUIDE_WRITING) {
		guide->stage = GUIDE_READING;
	} else if (!msp_waypoint_decode(reply, &item)) {
		guide->stage = guide->stage == GUIDE_READING ? GUIDE_WRITING : guide->stage;
	} else if (guide->stage == GUIDE_SHOWN) {
		watch(guide, &item);
		guide->watched_ms = now_ms;
	} else if (is_taken(guide, &item)) {
		guide->stage = GUIDE_SHOWN;
		guide->source.rank = SOURCE_WORK;
		guide->shown = item;
		guide->shown_ms = now_ms;
	} else {
		guide->stage = GUIDE_WRITING;
		guide->reads++;
	}
}

/* On a slow radio the polls alone would leave the position too old to steer by. */
static bool next_position(void *context, int64_t now_ms, struct request *out,
			  UNUSED int64_t *due_ms)
{
	const struct guide *guide = context;
	const struct link *link = guide->aircraft->link;

	if (seeks_place(guide, now_ms)) {
		*out = request_of(MSP_ALTITUDE);
		return true;
	}
	*out = request_of(MSP_RAW_GPS);
	return guide->stage != GUIDE_IDLE && link_has_task(link) &&
	       !reported_within(link->telemetry.gps.at_ms, now_ms, POSITION_MS);
}

void guide_init(struct guide *guide, struct aircraft *aircraft, struct scheduler *scheduler)
{
	*guide = (struct guide){
		.aircraft = aircraft,
		.scheduler = scheduler,
		.source = { .rank = SOURCE_WORK,
			    .next = next,
			    .sent = sent,
			    .take = take,
			    .judge = judge,
			    .context = guide },
		.locator = { .rank = SOURCE_SAFETY, .next = next_position, .context = guide },
	};
	scheduler_add(scheduler, &guide->source);
	scheduler_add(scheduler, &guide->locator);
}
