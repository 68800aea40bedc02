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

static struct geo_point home_of(const json_t *report)
{
	return point_from_json(json_object_get(report, "home"));
}

/* Lists the points unless that was done, and gives their metres from the report's home. */
static void list_points(json_t *report)
{
	const json_t *args = json_object_get(report, "args");
	json_t *given = patrol_points(args), *point;
	json_t *route =
		patrol_is_fixed(given) ? saved_offsets(given, home_of(report)) : json_incref(given);
	size_t count = json_array_size(given), index;

	json_object_set_new(report, "route", route);
	json_object_update_missing_new(report, json_pack("{s[] sb}", "points", "landed", false));

	json_t *points = json_object_get(report, "points");

	for (size_t n = json_array_size(points);
	     n < count * (size_t)json_get_integer(args, "loops"); n++)
		json_array_append_new(
			points, json_pack("{si si si sn ss sn sn sn}", "n", (int)n + 1, "loop",
					  (int)(n / count) + 1, "point", (int)(n % count) + 1,
					  "target", "status",
					  (int64_t)n < json_get_integer(args, "start") ? "skipped"
										       : "pending",
					  "time", "photo", "off_target_m"));
	json_array_foreach(points, index, point) {
		size_t at = (size_t)json_get_integer(point, "point") - 1;
		const json_t *pair = json_array_get(route, at), *fixed = json_array_get(given, at);

		json_object_set_new(point, "target",
				    json_pack("{sO? sO? sO* sO*}", "north", json_array_get(pair, 0),
					      "east", json_array_get(pair, 1), "lat",
					      json_object_get(fixed, "lat"), "lon",
					      json_object_get(fixed, "lon")));
	}
}

struct point_log point_log_start(struct muster_job *job)
{
	list_points(muster_report(job));
	muster_save(job);
	return (struct point_log){ .job = job,
				   .item = -1,
				   .place = { NAN, NAN },
				   .nearest = INFINITY,
				   .home = home_of(muster_report(job)) };
}

/* Marks the first `passed` points, and updates the summary. Returns whether any is new. */
static bool mark_reached(json_t *report, int passed)
{
	json_t *points = json_object_get(report, "points"), *point;
	int reached = 0, unwatched = 0;
	bool news = false;
	size_t index;

	json_array_foreach(points, index, point) {
		if ((int)index < passed && !has_status(point, "reached") &&
		    !has_status(point, "skipped")) {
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

static json_t *current_point(const struct point_log *point_log)
{
	return json_array_get(json_object_get(muster_report(point_log->job), "points"),
			      (size_t)point_log->item);
}

static void photograph(struct point_log *point_log)
{
	int number = point_log->photographed ? 0 : muster_photo(point_log->job);

	point_log->photographed = true;
	if (number)
		json_object_set_new(current_point(point_log), "photo", json_integer(number));
}

static void measure(struct point_log *point_log, struct geo_offset from, struct geo_offset to)
{
	const json_t *target = json_object_get(current_point(point_log), "target");
	const struct geo_offset point = { json_get_number(target, "north"),
					  json_get_number(target, "east") };

	if (!isnan(point.north + to.north))
		point_log->nearest =
			fmin(point_log->nearest,
			     plane_distance(point,
					    (struct segment){ isnan(from.north) ? to : from, to }));
}

static void record_passing(struct point_log *point_log)
{
	json_t *point = current_point(point_log);

	if (!point || isinf(point_log->nearest))
		return;
	json_object_update_new(point,
			       json_pack("{so sf}", "time", json_time(clock_wall_ms()),
					 "off_target_m", round(point_log->nearest * 10) / 10));
	photograph(point_log);
}

void point_log_observe(struct point_log *point_log, const json_t *status)
{
	const char *phase = json_get_text(status, "phase");
	int item = (int)json_get_integer(status, "item");

	/* An aircraft that its pilot starts may pass its first point before it shows as running. */
	if (strcmp(phase, "running") != 0 && strcmp(phase, "paused") != 0 &&
	    !(strcmp(phase, "waiting") == 0 &&
	      item == json_get_integer(muster_args(point_log->job), "start")))
		return;

	struct muster_state state = muster_state(point_log->job);
	struct geo_offset place = { state.north, state.east };
	bool watching = clock_now_ms() - point_log->looked_ms <= LONGEST_GAP_MS;
	struct geo_point home = home_of(muster_report(point_log->job));

	if (geo_is_valid(home) && geo_distance(home, point_log->home) != 0)
		list_points(muster_report(point_log->job));
	point_log->home = home;
	point_log->looked_ms = clock_now_ms();
	measure(point_log, watching ? point_log->place : place, place);
	point_log->place = place;
	if (item != point_log->item) {
		if (watching && item == point_log->item + 1)
			record_passing(point_log);
		*point_log = (struct point_log){
			point_log->job, item, point_log->looked_ms, place, INFINITY, false, home
		};
		point_log->photographed =
			json_is_integer(json_object_get(current_point(point_log), "photo"));
		measure(point_log, place, place);
		if (mark_reached(muster_report(point_log->job), item))
			muster_save(point_log->job);
	} else if (point_log->nearest <= PHOTO_RANGE_M &&
		   muster_number(point_log->job, "hold") > 0) {
		/* A vehicle that waits at a point gives a steadier photo than when it leaves. */
		photograph(point_log);
	}
}

/* The job's progress is the vehicle's count as the arbiter last had it, over the points and the
 * trip home. */
void point_log_conclude(json_t *report, const json_t *job)
{
	list_points(report);

	json_t *points = json_object_get(report, "points"), *point;
	double progress = fmax(json_get_number(job, "progress"), 0);
	size_t index;

	mark_reached(report, (int)lround(progress * (double)(json_array_size(points) + 1)));
	json_array_foreach(points, index, point)
		if (has_status(point, "pending"))
			json_object_set_new(point, "status", json_string("not_reached"));
	json_object_set_new(report, "landed", json_boolean(has_status(report, "completed")));
}
