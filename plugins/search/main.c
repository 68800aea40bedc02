/* The search plugin: look at points or sweep an area, and report what the detector finds. */
#include "libcommon/geo/points.h"
#include "plugins/search/coverage.h"

#include <math.h>
#include <stdlib.h>

#define HEIGHT_SLACK_M 8.0
#define ROVER_SPACING_M 10.0
#define ROVER_RUN_M 6.0
#define PLANE_LOOK_AHEAD_M 60.0
#define PLANE_PATIENCE_S 120.0
#define STEER_EVERY_S 0.2

static const struct muster_arg args[] = {
	{ "points", MUSTER_POINTS, false, NULL, 1, 50, "to look at" },
	{ "area", MUSTER_POINTS, false, NULL, 3, AREA_MAX_CORNERS, "or a polygon to sweep" },
	{ "spacing", MUSTER_NUMBER, false, NULL, 2, 200, "metres between a sweep's lanes" },
	{ "look_altitude", MUSTER_NUMBER, false, "30", 5, 120, "metres above home, to look from" },
	{ "altitude", MUSTER_NUMBER, false, "50", 5, 120, "metres above home, on the way" },
	{ "looks", MUSTER_INTEGER, false, "4", 1, 8, "directions at each point" },
	{ "look_seconds", MUSTER_NUMBER, false, "6", 1, 30, "for each look" },
	{ "speed", MUSTER_NUMBER, false, "5", 1, 100, "metres per second" },
	{ 0 },
};

/* Each job has its own thread. */
static _Thread_local struct coverage *running;

/* In check() no home is known yet, and only the shape matters: it then counts from its first point.
 */
static size_t read_places(const struct muster_job *job, const char *name, struct geo_offset *out)
{
	const json_t *given = json_object_get(muster_args(job), name);

	for (size_t i = 0; i < json_array_size(given); i++) {
		struct muster_point point = muster_point(job, name, i);

		out[i] = isnan(point.north)
				 ? geo_offset_from(point_from_json(json_array_get(given, 0)),
						   point_from_json(json_array_get(given, i)))
				 : (struct geo_offset){ point.north, point.east };
	}
	return json_array_size(given);
}

/* In metres from the present home, like all places of a report. */
static void report_places(struct muster_job *job, const char *name)
{
	json_t *pairs = json_array();

	for (size_t i = 0; i < muster_point_count(job, name); i++) {
		struct muster_point point = muster_point(job, name, i);

		if (isnan(point.north))
			muster_fail(job, "the home of %s is unknown", muster_job_drone(job));
		json_array_append_new(pairs, json_pack("[ff]", point.north, point.east));
	}
	json_object_set_new(muster_report(job), name, pairs);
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
	coverage_look(running);
}

/* Goes as near as the fence allows. What that leaves unseen shows in the end. */
static void go(struct coverage *coverage, struct geo_offset place, const char *altitude,
	       double heading)
{
	struct muster_job *job = coverage->aim->job;

	aim_read_fence(coverage->aim);

	struct muster_state state = muster_state(job);

	coverage->aim->has_lead = false;
	if (isnan(place.north))
		muster_fail(job, "the vehicle's position or heading is not known");
	else if (!aim_confine(coverage->aim, &state, &place))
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
static void face(struct coverage *coverage, struct geo_offset spot, double bearing,
		 const char *altitude)
{
	struct muster_job *job = coverage->aim->job;

	muster_wait(job, 0);

	struct muster_state state = muster_state(job);
	double reach = aim_reach(coverage->aim, &state, muster_number(job, "look_altitude"));

	if (!state.takes_heading && !state.rover)
		bearing = state.heading;
	go(coverage, aim_towards(spot, bearing, -reach), altitude, bearing);
}

/* Steers for a place on the line a little ahead, until the line's end is behind. */
static void fly_line(struct coverage *coverage, struct geo_offset end, double bearing,
		     double length)
{
	struct muster_job *job = coverage->aim->job;
	double least_left = INFINITY, progress_s = muster_seconds(job);

	go(coverage, aim_towards(end, bearing, -length - 1.5 * AIM_PLANE_RUN_M), "look_altitude",
	   NAN);
	while (muster_wait(job, STEER_EVERY_S)) {
		struct muster_state state = coverage_look(coverage);
		struct geo_offset here = aim_position(&state);
		double left = aim_distance(here, end) *
			      cos(geo_radians(aim_bearing(here, end) - bearing));

		if (left < least_left) {
			least_left = left;
			progress_s = muster_seconds(job);
		}
		if (left <= 0 || muster_seconds(job) - progress_s > PLANE_PATIENCE_S)
			return;
		aim_check_task(coverage->aim, &state);
		if (!isnan(left) &&
		    !aim_steer(
			    coverage->aim, &state,
			    aim_bearing(here, aim_towards(end, bearing, PLANE_LOOK_AHEAD_M - left)),
			    muster_number(job, "look_altitude")) &&
		    muster_last_status(job) == 422) {
			muster_note(job, "a pass was cut short: %s", muster_last_error(job));
			return;
		}
	}
}

/* A copter looks all round the point, and keeps the point itself in the picture. */
static void look(struct coverage *coverage, struct geo_offset point, double bearing, bool first)
{
	struct muster_job *job = coverage->aim->job;
	struct muster_state state = muster_state(job);
	double altitude = muster_number(job, "look_altitude");
	double reach = aim_reach(coverage->aim, &state, altitude);

	if (!state.hovers) {
		fly_line(coverage, aim_towards(point, bearing, -reach), bearing, 0);
		muster_photo(job);
		coverage_wait(coverage, 1);
		return;
	}
	if (state.rover)
		go(coverage, aim_towards(point, bearing, -reach - ROVER_RUN_M), "altitude",
		   bearing);
	else if (muster_number(job, "looks") > 1)
		point = aim_towards(point, bearing, altitude / 3);
	if (first && !state.rover)
		face(coverage, point, bearing, "altitude");
	face(coverage, point, bearing, "look_altitude");
	coverage_wait(coverage, muster_number(job, "look_seconds"));
	muster_photo(job);
}

static void look_at_points(struct coverage *coverage)
{
	struct muster_job *job = coverage->aim->job;
	int looks = (int)muster_number(job, "looks");

	for (size_t i = 0; i < coverage->place_count && muster_active(job); i++) {
		struct muster_state state = muster_state(job);
		double approach = aim_bearing(aim_position(&state), coverage->places[i]);

		coverage->point = (int)i + 1;
		for (int n = 0; n < looks; n++) {
			muster_say(job, "point %zu of %zu, look %d of %d", i + 1,
				   coverage->place_count, n + 1, looks);
			look(coverage, coverage->places[i],
			     geo_wrap_heading(approach + 360.0 * n / looks), n == 0);
		}
		if (muster_active(job))
			muster_note(job,
				    coverage->seen[i] ? "looked at point %zu"
						      : "could not see point %zu",
				    i + 1);
		aim_climb_out(coverage->aim, muster_number(job, "altitude"));
	}
	coverage->point = 0;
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

static void sweep(struct coverage *coverage, const struct segment *lanes, size_t count,
		  double spacing)
{
	struct muster_job *job = coverage->aim->job;
	bool hovers = muster_state(job).hovers;

	for (size_t i = 0; i < count && muster_active(job); i++) {
		double bearing = aim_bearing(lanes[i].from, lanes[i].to);

		muster_say(job, "lane %zu of %zu", i + 1, count);
		if (!hovers) {
			coverage->photo_every = 2 * spacing;
			fly_line(coverage, lanes[i].to, bearing,
				 aim_distance(lanes[i].from, lanes[i].to));
			continue;
		}
		if (i == 0)
			face(coverage, lanes[i].from, bearing, "altitude");
		face(coverage, lanes[i].from, bearing, "look_altitude");
		coverage->photo_every = spacing;
		face(coverage, lanes[i].to, bearing, "look_altitude");
	}
	coverage_wait(coverage, 1);
	coverage->photo_every = 0;
	aim_climb_out(coverage->aim, muster_number(job, "altitude"));
}

/* Returns the number of lanes, which is 0 for a search of points. */
static size_t plan(struct coverage *coverage, double spacing, struct segment lanes[AREA_MAX_LANES])
{
	struct muster_job *job = coverage->aim->job;
	const struct muster_state state = muster_state(job);
	struct area area;

	report_places(job, coverage->sweeps ? "area" : "points");
	if (!coverage->sweeps) {
		coverage->place_count = read_places(job, "points", coverage->places);
		return 0;
	}
	read_area(job, &area);
	coverage->place_count = area_samples(&area, coverage->places);

	size_t count = area_lanes(&area, spacing, aim_position(&state), lanes);

	if (!count)
		muster_fail(job, "the area needs more than %d lanes %.0f m apart", AREA_MAX_LANES,
			    spacing);
	return count;
}

static void run(struct muster_job *job)
{
	struct coverage *coverage = running = NEW(struct coverage);
	struct segment lanes[AREA_MAX_LANES];

	json_object_update_new(muster_report(job), json_pack("{s[] sn}", "points", "area"));
	coverage->aim = aim_new(job);
	coverage->highest = muster_number(job, "look_altitude") + HEIGHT_SLACK_M;
	coverage->sweeps = muster_point_count(job, "area");

	const struct muster_state state = muster_state(job);
	double spacing = spacing_of(coverage->aim, &state);

	/* The first plan can fail on the ground. The second counts from the home of this flight. */
	plan(coverage, spacing, lanes);
	coverage_start(coverage);
	muster_climb(job, muster_number(job, "altitude"));

	size_t lane_count = plan(coverage, spacing, lanes);

	muster_meanwhile(job, keep_looking);
	if (coverage->sweeps)
		sweep(coverage, lanes, lane_count, spacing);
	else
		look_at_points(coverage);
	coverage_read_sightings(coverage);
	coverage_judge(coverage);
	muster_say(job, "returning home");
	muster_home(job);
	muster_meanwhile(job, NULL);
	free(coverage->aim);
	free(coverage);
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
