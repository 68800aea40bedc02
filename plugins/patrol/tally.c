#include "libcommon/base/clock.h"
#include "libcommon/geo/plane.h"
#include "plugins/patrol/patrol.h"

#include <math.h>
#include <string.h>

#define PHOTO_RANGE_M 3.0

/* Between two looks that count as watching without a break. */
enum { LONGEST_GAP_MS = 2000 };

static bool has_status(const json_t *object, const char *status)
{
	return json_has_text(object, "status", status);
}

static void lay_out(json_t *report)
{
	const json_t *args = json_object_get(report, "args");
	json_t *route = json_object_get(args, "route"), *points = json_array(), *pair;
	size_t index;

	for (int loop = 1; loop <= json_get_integer(args, "loops"); loop++)
		json_array_foreach(route, index, pair)
			json_array_append_new(
				points,
				json_pack("{si si si s{sO sO} ss sn sn sn}", "n",
					  (int)json_array_size(points) + 1, "loop", loop, "point",
					  (int)index + 1, "target", "north",
					  json_array_get(pair, 0), "east", json_array_get(pair, 1),
					  "status", "pending", "time", "photo", "off_target_m"));
	json_object_update_missing_new(
		report, json_pack("{sO so sb}", "route", route, "points", points, "landed", false));
}

struct tally tally_start(struct muster_job *job)
{
	lay_out(muster_report(job));
	muster_save(job);
	return (struct tally){ .job = job, .item = -1, .place = { NAN, NAN }, .nearest = INFINITY };
}

/* Returns whether any was news. */
static bool credit(json_t *report, int passed)
{
	json_t *points = json_object_get(report, "points"), *point;
	int reached = 0, unwatched = 0;
	bool news = false;
	size_t index;

	json_array_foreach(points, index, point) {
		if ((int)index < passed && !has_status(point, "reached")) {
			json_object_set_new(point, "status", json_string("reached"));
			news = true;
		}
		reached += has_status(point, "reached");
		unwatched += has_status(point, "reached") &&
			     json_is_null(json_object_get(point, "time"));
	}

	size_t photos = json_array_size(json_object_get(report, "photos"));
	char aside[64] = "";

	if (unwatched)
		TEXT_SET(aside, " (%d by the vehicle's count alone)", unwatched);
	json_object_set_new(report, "summary",
			    json_sprintf("%d of %zu points reached%s, %zu photo%s", reached,
					 json_array_size(points), aside, photos,
					 photos == 1 ? "" : "s"));
	return news;
}

static json_t *point_in_hand(const struct tally *tally)
{
	return json_array_get(json_object_get(muster_report(tally->job), "points"),
			      (size_t)tally->item);
}

static void photograph(struct tally *tally)
{
	int number = tally->photographed ? 0 : muster_photo(tally->job);

	tally->photographed = true;
	if (number)
		json_object_set_new(point_in_hand(tally), "photo", json_integer(number));
}

static void measure(struct tally *tally, struct geo_offset from, struct geo_offset to)
{
	const json_t *target = json_object_get(point_in_hand(tally), "target");
	const struct geo_offset point = { json_get_number(target, "north"),
					  json_get_number(target, "east") };

	if (target && !isnan(to.north))
		tally->nearest =
			fmin(tally->nearest,
			     plane_distance(point,
					    (struct segment){ isnan(from.north) ? to : from, to }));
}

static void see_it_passed(struct tally *tally)
{
	json_t *point = point_in_hand(tally);

	if (!point || isinf(tally->nearest))
		return;
	json_object_update_new(point, json_pack("{so sf}", "time", json_time(clock_wall_ms()),
						"off_target_m", round(tally->nearest * 10) / 10));
	photograph(tally);
}

void tally_observe(struct tally *tally, const json_t *status)
{
	const char *phase = json_get_text(status, "phase");
	int item = (int)json_get_integer(status, "item");

	/* An aircraft that its pilot starts may pass its first point before it shows as running. */
	if (strcmp(phase, "running") != 0 && strcmp(phase, "paused") != 0 &&
	    !(strcmp(phase, "waiting") == 0 && item == 0))
		return;

	struct muster_state state = muster_state(tally->job);
	struct geo_offset place = { state.north, state.east };
	bool watching = clock_now_ms() - tally->looked_ms <= LONGEST_GAP_MS;

	tally->looked_ms = clock_now_ms();
	measure(tally, watching ? tally->place : place, place);
	tally->place = place;
	if (item != tally->item) {
		if (watching && item == tally->item + 1)
			see_it_passed(tally);
		*tally = (struct tally){
			tally->job, item, tally->looked_ms, place, INFINITY, false
		};
		tally->photographed =
			json_is_integer(json_object_get(point_in_hand(tally), "photo"));
		measure(tally, place, place);
		if (credit(muster_report(tally->job), item))
			muster_save(tally->job);
	} else if (tally->nearest <= PHOTO_RANGE_M && muster_number(tally->job, "hold") > 0) {
		/* A vehicle that waits at a point gives a steadier photo than when it leaves. */
		photograph(tally);
	}
}

/* The job's progress is the vehicle's count as the arbiter last had it, over the points and the
 * trip home. */
void tally_conclude(json_t *report, const json_t *job)
{
	lay_out(report);

	json_t *points = json_object_get(report, "points"), *point;
	double progress = fmax(json_get_number(job, "progress"), 0);
	size_t index;

	credit(report, (int)lround(progress * (double)(json_array_size(points) + 1)));
	json_array_foreach(points, index, point)
		if (has_status(point, "pending"))
			json_object_set_new(point, "status", json_string("not_reached"));
	json_object_set_new(report, "landed", json_boolean(has_status(report, "completed")));
}
