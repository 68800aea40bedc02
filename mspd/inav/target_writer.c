#include "mspd/inav/target_writer.h"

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
	MOVED_READS = 2,
};
#define SAME_PLACE_M 0.5
#define SAME_HEIGHT_M 0.5
#define BRAKING_S 1.0
#define CLIMB_BRAKING_S 0.3

static void aim(struct target_writer *writer, bool halts)
{
	scheduler_disown(writer->scheduler, &writer->source);
	writer->stage = TARGET_WRITING;
	writer->source.rank = SOURCE_SAFETY;
	writer->halts = halts;
	writer->has_target = !halts;
	writer->reads = writer->moved_reads = 0;
	writer->asked_ms = writer->halt_ms = 0;
}

void target_writer_go(struct target_writer *writer, const struct link_target *target)
{
	aim(writer, false);
	writer->target = *target;
}

void target_writer_halt(struct target_writer *writer)
{
	aim(writer, true);
}

void target_writer_drop(struct target_writer *writer)
{
	scheduler_disown(writer->scheduler, &writer->source);
	writer->stage = TARGET_IDLE;
	writer->halts = false;
}

bool target_writer_is_holding(const struct target_writer *writer)
{
	const struct link *link = writer->aircraft->link;

	/* The distance is checked too, because an aircraft that overshoots also stands still for a
	 * moment. */
	bool at_rest = link->telemetry.motion.at_ms > writer->shown_ms &&
		       link_is_still(writer->aircraft->link) &&
		       geo_distance(link->telemetry.position.point, writer->target.point) <=
			       2 * link->handling.reach &&
		       !(fabs(link->telemetry.height.above_home - writer->target.height) >
			 2 * link->handling.reach_height);

	return writer->halts && writer->stage == TARGET_SHOWN &&
	       aircraft_is_guided(writer->aircraft) && (!link->status.hovers || at_rest);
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

static bool can_write(const struct target_writer *writer, int64_t now_ms)
{
	const struct aircraft *aircraft = writer->aircraft;

	return aircraft_is_guided(aircraft) &&
	       reported_within(aircraft->link->telemetry.position.at_ms, now_ms, AGE_FRESH_MS);
}

static bool seeks_place(const struct target_writer *writer, int64_t now_ms)
{
	return writer->stage == TARGET_WRITING && !writer->has_target && can_write(writer, now_ms);
}

/* On a radio the last height may be a second old, and a climb would be sent metres back down. */
static bool awaits_height(const struct target_writer *writer, int64_t now_ms)
{
	return !reported_within(writer->aircraft->link->telemetry.height.at_ms, now_ms,
				HEIGHT_MS) &&
	       now_ms - writer->halt_ms < HEIGHT_WAIT_MS;
}

static void judge(void *context, int64_t now_ms)
{
	struct target_writer *writer = context;

	if (!seeks_place(writer, now_ms))
		return;
	writer->halt_ms = writer->halt_ms ?: now_ms;
	if (!awaits_height(writer, now_ms)) {
		writer->target = stopping_place(writer->aircraft->link);
		writer->has_target = true;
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
	const struct target_writer *writer = context;
	bool writing = writer->stage == TARGET_WRITING;
	int64_t ready_ms = writer->asked_ms + (writer->stage == TARGET_SHOWN ? WATCH_PERIOD_MS
					       : writing		     ? RETRY_MS
									     : 0);

	if (writer->stage == TARGET_IDLE || writer->stage == TARGET_MOVED ||
	    (writing && !(writer->has_target && can_write(writer, now_ms))))
		return false;
	*due_ms = ready_ms;
	*out = writing ? write_target(&writer->target) : request_for_item(MSP_WP_TARGET);
	return now_ms >= ready_ms;
}

static void sent(void *context, UNUSED const struct request *request, int64_t now_ms)
{
	struct target_writer *writer = context;

	writer->asked_ms = now_ms;
}

/* Item 254 gives its height above sea, and iNAV may count heights from another level than home's.
 * So a height that still differs after several writes is accepted. Arrival is judged by the
 * measured height anyway. */
static bool is_taken(const struct target_writer *writer, const struct msp_waypoint *item)
{
	double height = item->altitude_cm / 100.0 - writer->aircraft->link->telemetry.home.altitude;

	return geo_distance(msp_waypoint_point(item), writer->target.point) <= SAME_PLACE_M &&
	       (!(fabs(height - writer->target.height) > SAME_HEIGHT_M) ||
		writer->reads >= HEIGHT_READS);
}

static void watch(struct target_writer *writer, const struct msp_waypoint *item)
{
	bool moved =
		100 * geo_distance(msp_waypoint_point(item), msp_waypoint_point(&writer->shown)) >
			MOVED_CM ||
		llabs((int64_t)item->altitude_cm - writer->shown.altitude_cm) > MOVED_CM;

	writer->moved_reads = moved ? writer->moved_reads + 1 : 0;
	if (writer->moved_reads >= MOVED_READS)
		writer->stage = TARGET_MOVED;
}

static void take(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct target_writer *writer = context;
	struct msp_waypoint item;

	if (!reply)
		return;
	if (writer->stage == TARGET_WRITING) {
		writer->stage = TARGET_READING;
	} else if (!msp_waypoint_decode(reply, &item)) {
		writer->stage = writer->stage == TARGET_READING ? TARGET_WRITING : writer->stage;
	} else if (writer->stage == TARGET_SHOWN) {
		watch(writer, &item);
		writer->watched_ms = now_ms;
	} else if (is_taken(writer, &item)) {
		writer->stage = TARGET_SHOWN;
		writer->source.rank = SOURCE_WORK;
		writer->shown = item;
		writer->shown_ms = now_ms;
	} else {
		writer->stage = TARGET_WRITING;
		writer->reads++;
	}
}

/* On a slow radio the polls alone would leave the position too old to steer by. */
static bool next_position(void *context, int64_t now_ms, struct request *out,
			  UNUSED int64_t *due_ms)
{
	const struct target_writer *writer = context;
	const struct link *link = writer->aircraft->link;

	if (seeks_place(writer, now_ms)) {
		*out = request_of(MSP_ALTITUDE);
		return true;
	}
	*out = request_of(MSP_RAW_GPS);
	return writer->stage != TARGET_IDLE && link_has_task(link) &&
	       !reported_within(link->telemetry.gps.at_ms, now_ms, POSITION_MS);
}

void target_writer_init(struct target_writer *writer, struct aircraft *aircraft,
			struct scheduler *scheduler)
{
	*writer = (struct target_writer){
		.aircraft = aircraft,
		.scheduler = scheduler,
		.source = { .rank = SOURCE_WORK,
			    .next = next,
			    .sent = sent,
			    .take = take,
			    .judge = judge,
			    .context = writer },
		.position_source = { .rank = SOURCE_SAFETY,
				     .next = next_position,
				     .context = writer },
	};
	scheduler_add(scheduler, &writer->source);
	scheduler_add(scheduler, &writer->position_source);
}
