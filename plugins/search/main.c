/* The search plugin: look at points or sweep an area, and report what the detector finds. */
#include "plugins/search/watch.h"

#include <math.h>
#include <stdlib.h>

#define HEIGHT_SLACK_M 8.0
#define ROVER_SPACING_M 10.0
#define ROVER_RUN_M 6.0
#define PLANE_LOOK_AHEAD_M 60.0
#define PLANE_PATIENCE_S 120.0
#define STEER_EVERY_S 0.2

static const struct muster_arg args[] = {
	{ "points", MUSTER_POINTS, false, NULL, 1, 50, "to look at, in metres from home" },
	{ "area", MUSTER_POINTS, false, NULL, 3, AREA_MAX_CORNERS, "or a polygon to sweep" },
	{ "spacing", MUSTER_NUMBER, false, NULL, 2, 200, "metres between a sweep's lanes" },
	{ "look_altitude", MUSTER_NUMBER, false, "30", 5, 120, "metres above home, to look from" },
	{ "altitude", MUSTER_NUMBER, false, "50", 5, 120, "metres above home, on the way" },
	{ "looks", MUSTER_INTEGER, false, "4", 1, 8, "directions at each point" },
	{ "look_seconds", MUSTER_NUMBER, false, "6", 1, 30, "for each look" },
	{ "speed", MUSTER_NUMBER, false, "5", 1, 10, "metres per second" },
	{ 0 },
};

/* Each job has its own thread. */
static _Thread_local struct watch *running;

static size_t read_places(const struct muster_job *job, const char *name, struct geo_offset *out)
{
	size_t count = muster_point_count(job, name);

	for (size_t i = 0; i < count; i++)
		out[i] = (struct geo_offset){ muster_point(job, name, i).north,
					      muster_point(job, name, i).east };
	return count;
}

static const char *read_area(const struct muster_job *job, struct area *out)
{
	out->count = read_places(job, "area", out->corners);
	return area_tidy(out);
}

static const char *check(const struct muster_job *job)
{
	struct area area;

	if (!muster_point_count(job, "points") == !muster_point_count(job, "area"))
		return "give either points or area";
	if (muster_number(job, "look_altitude") > muster_number(job, "altitude"))
		return "look_altitude must not be above altitude";
	return muster_point_count(job, "area") ? read_area(job, &area) : NULL;
}

static void keep_looking(struct muster_job *job UNUSED)
{
	watch_look(running);
}

/* Goes as near as the fence allows. What that leaves unseen shows in the end. */
static void go(struct watch *watch, struct geo_offset place, const char *altitude, double heading)
{
	struct muster_job *job = watch->aim->job;

	aim_read_fence(watch->aim);

	struct muster_state state = muster_state(job);

	watch->aim->has_lead = false;
	if (isnan(place.north))
		muster_fail(job, "the vehicle's position or heading is not known");
	else if (!aim_confine(watch->aim, &state, &place))
		muster_note(job, "the geofence bars the way to %.0f m north, %.0f m east",
			    place.north, place.east);
	else
		muster_goto(job, (struct muster_target){
					 place.north, place.east,
					 state.rover ? NAN : muster_number(job, altitude),
					 state.hovers ? muster_number(job, "speed") : NAN,
					 state.takes_heading, heading });
}

/* Puts a spot in the middle of the picture, looking along `bearing` if the vehicle has the choice.
 */
static void face(struct watch *watch, struct geo_offset spot, double bearing, const char *altitude)
{
	struct muster_job *job = watch->aim->job;

	muster_wait(job, 0);

	struct muster_state state = muster_state(job);
	double reach = aim_reach(watch->aim, &state, muster_number(job, "look_altitude"));

	if (!state.takes_heading && !state.rover)
		bearing = state.heading;
	go(watch, aim_towards(spot, bearing, -reach), altitude, bearing);
}

/* Steers for a place on the line a little ahead, until the line's end is behind. */
static void fly_line(struct watch *watch, struct geo_offset end, double bearing, double length)
{
	struct muster_job *job = watch->aim->job;
	double least_left = INFINITY, progress_s = muster_seconds(job);

	go(watch, aim_towards(end, bearing, -length - 1.5 * AIM_PLANE_RUN_M), "look_altitude", NAN);
	while (muster_wait(job, STEER_EVERY_S)) {
		struct muster_state state = watch_look(watch);
		struct geo_offset here = aim_position(&state);
		double left = aim_distance(here, end) *
			      cos(geo_radians(aim_bearing(here, end) - bearing));

		if (left < least_left) {
			least_left = left;
			progress_s = muster_seconds(job);
		}
		if (left <= 0 || muster_seconds(job) - progress_s > PLANE_PATIENCE_S)
			return;
		aim_check_task(watch->aim, &state);
		if (!isnan(left) &&
		    !aim_steer(
			    watch->aim, &state,
			    aim_bearing(here, aim_towards(end, bearing, PLANE_LOOK_AHEAD_M - left)),
			    muster_number(job, "look_altitude")) &&
		    muster_last_status(job) == 422) {
			muster_note(job, "a pass was cut short: %s", muster_last_error(job));
			return;
		}
	}
}

/* A copter looks all round the point, and keeps the point itself in the picture. */
static void look(struct watch *watch, struct geo_offset point, double bearing, bool first)
{
	struct muster_job *job = watch->aim->job;
	struct muster_state state = muster_state(job);
	double altitude = muster_number(job, "look_altitude");
	double reach = aim_reach(watch->aim, &state, altitude);

	if (!state.hovers) {
		fly_line(watch, aim_towards(point, bearing, -reach), bearing, 0);
		muster_photo(job);
		watch_wait(watch, 1);
		return;
	}
	if (state.rover)
		go(watch, aim_towards(point, bearing, -reach - ROVER_RUN_M), "altitude", bearing);
	else if (muster_number(job, "looks") > 1)
		point = aim_towards(point, bearing, altitude / 3);
	if (first && !state.rover)
		face(watch, point, bearing, "altitude");
	face(watch, point, bearing, "look_altitude");
	watch_wait(watch, muster_number(job, "look_seconds"));
	muster_photo(job);
}

static void look_at_points(struct watch *watch)
{
	struct muster_job *job = watch->aim->job;
	int looks = (int)muster_number(job, "looks");

	for (size_t i = 0; i < watch->place_count && muster_active(job); i++) {
		struct muster_state state = muster_state(job);
		double approach = aim_bearing(aim_position(&state), watch->places[i]);

		watch->point = (int)i + 1;
		for (int n = 0; n < looks; n++) {
			muster_say(job, "point %zu of %zu, look %d of %d", i + 1,
				   watch->place_count, n + 1, looks);
			look(watch, watch->places[i],
			     geo_wrap_heading(approach + 360.0 * n / looks), n == 0);
		}
		if (muster_active(job))
			muster_note(job,
				    watch->seen[i] ? "looked at point %zu"
						   : "could not see point %zu",
				    i + 1);
		aim_climb_out(watch->aim, muster_number(job, "altitude"));
	}
	watch->point = 0;
}

/* Lanes overlap by a third of the picture's shorter side, whichever way the camera faces. */
static double spacing_of(const struct aim *aim, const struct muster_state *state)
{
	double altitude = muster_number(aim->job, "look_altitude");
	double range = hypot(altitude, aim_reach(aim, state, altitude));
	double half_side = tan(geo_radians(aim->mount.hfov / 2)) *
			   fmin(1, aim->mount.height / aim->mount.width);

	if (!isnan(muster_number(aim->job, "spacing")))
		return muster_number(aim->job, "spacing");
	return state->rover ? ROVER_SPACING_M : 2 * range * half_side * 2 / 3;
}

static void sweep(struct watch *watch, const struct segment *lanes, size_t count, double spacing)
{
	struct muster_job *job = watch->aim->job;
	bool hovers = muster_state(job).hovers;

	for (size_t i = 0; i < count && muster_active(job); i++) {
		double bearing = aim_bearing(lanes[i].from, lanes[i].to);

		muster_say(job, "lane %zu of %zu", i + 1, count);
		if (!hovers) {
			watch->photo_every = 2 * spacing;
			fly_line(watch, lanes[i].to, bearing,
				 aim_distance(lanes[i].from, lanes[i].to));
			continue;
		}
		if (i == 0)
			face(watch, lanes[i].from, bearing, "altitude");
		face(watch, lanes[i].from, bearing, "look_altitude");
		watch->photo_every = spacing;
		face(watch, lanes[i].to, bearing, "look_altitude");
	}
	watch_wait(watch, 1);
	watch->photo_every = 0;
	aim_climb_out(watch->aim, muster_number(job, "altitude"));
}

static void climb(struct muster_job *job)
{
	muster_climb(job, muster_number(job, "altitude"));
	muster_meanwhile(job, keep_looking);
}

static void search_area(struct watch *watch)
{
	struct muster_job *job = watch->aim->job;
	const struct muster_state state = muster_state(job);
	double spacing = spacing_of(watch->aim, &state);
	struct segment lanes[AREA_MAX_LANES];
	struct area area;

	read_area(job, &area);

	size_t count = area_lanes(&area, spacing, aim_position(&state), lanes);

	if (!count)
		muster_fail(job, "the area needs more than %d lanes %.0f m apart", AREA_MAX_LANES,
			    spacing);
	watch->sweeps = true;
	watch->place_count = area_samples(&area, watch->places);
	watch_start(watch);
	climb(job);
	sweep(watch, lanes, count, spacing);
}

static void run(struct muster_job *job)
{
	struct watch *watch = running = NEW(struct watch);
	json_t *points = json_object_get(muster_args(job), "points");

	json_object_update_new(muster_report(job),
			       json_pack("{so sO?}", "points",
					 points ? json_incref(points) : json_array(), "area",
					 json_object_get(muster_args(job), "area")));
	watch->aim = aim_new(job);
	watch->highest = muster_number(job, "look_altitude") + HEIGHT_SLACK_M;
	if (points) {
		watch->place_count = read_places(job, "points", watch->places);
		watch_start(watch);
		climb(job);
		look_at_points(watch);
	} else {
		search_area(watch);
	}
	watch_read_sightings(watch);
	watch_judge(watch);
	muster_say(job, "returning home");
	muster_home(job);
	muster_meanwhile(job, NULL);
	free(watch->aim);
	free(watch);
}

int main(int argc, char **argv)
{
	static const char *const events[] = { "detected", NULL };
	static const struct muster_plugin search = {
		.id = "search",
		.summary =
			"Runs search jobs: look at points or sweep an area, and report sightings.",
		.args = args,
		.check = check,
		.run = run,
		.job_events = events,
	};

	return muster_plugin_main(&search, argc, argv);
}
