/* The follow plugin: keep a distance from a detected target. Each frame is pushed to it, and holds
 * the pose too, so nothing is read between a detection and the next target. */
#include "libcommon/base/clock.h"
#include "plugins/aim/aim.h"
#include "plugins/follow/quarry.h"

#include <math.h>
#include <stdlib.h>

#define FIND_S 30.0
#define UNSEEN_S 3.0
#define PLANE_ROUND_S 45.0 /* out of sight between two passes */
#define PLANE_COMMITTED_M 40.0
#define MOVE_EVERY_S 0.5 /* spares the radio and the log */
#define CHECK_EVERY_S 0.25
#define SAY_EVERY_S 5.0
#define REFUSED_S 10.0

static const struct muster_arg args[] = {
	{ "north", MUSTER_NUMBER, true, NULL, -50000, 50000, "of the target, in metres from home" },
	{ "east", MUSTER_NUMBER, true, NULL, -50000, 50000, "of the target, in metres from home" },
	{ "label", MUSTER_TEXT, false, "\"person\"", 1, 32, "what the detector calls it" },
	{ "altitude", MUSTER_NUMBER, false, "30", 5, 120, "metres above home, while following" },
	{ "transit_altitude", MUSTER_NUMBER, false, "50", 5, 120, "metres above home, on the way" },
	{ "distance", MUSTER_NUMBER, false, NULL, 3, 80, "metres from it over the ground" },
	{ "minutes", MUSTER_NUMBER, false, "5", 0.05, 30, "to follow" },
	{ "lost_seconds", MUSTER_NUMBER, false, "30", 5, 120, "to wait when it is lost" },
	{ "speed", MUSTER_NUMBER, false, "6", 2, 10, "metres per second" },
	{ "slack", MUSTER_NUMBER, false, "5", 2, 30, "metres it may move before the vehicle does" },
	{ 0 },
};

/* Times are on the job's clock. */
struct chase {
	struct muster_job *job;
	struct aim *aim;
	struct quarry quarry;
	struct muster_state state; /* without its view */
	double distance;

	struct geo_offset stand; /* the last target */
	double found_s, seen_s, moved_s, checked_s, said_s;
	double refused_s; /* since when targets are refused, or NAN */
	int moves, losses;
	bool lost, fenced, fence_noted, outbound;
};

static void read_state(struct chase *chase)
{
	struct muster_state state = muster_state(chase->job);

	aim_check_task(chase->aim, &state);
	if (state.view)
		chase->state = state;
	chase->state.view = NULL;
	chase->checked_s = muster_seconds(chase->job);
}

static void take_pose(struct muster_state *state, const json_t *pose)
{
	if (!json_is_object(pose))
		return;
	state->north = json_get_number(pose, "north");
	state->east = json_get_number(pose, "east");
	state->lat = json_get_number(pose, "lat");
	state->lon = json_get_number(pose, "lon");
	state->heading = json_get_number(pose, "heading");
}

/* Where the camera has the quarry in view, or as near as the fence allows. A copter whose nose
 * cannot be turned stands behind it along its measured heading. */
static bool choose_stand(struct chase *chase, const char *altitude, struct muster_target *out)
{
	const struct muster_state *state = &chase->state;
	struct geo_offset here = aim_position(state), quarry = chase->quarry.place;
	double bearing =
		state->takes_heading || state->rover ? aim_bearing(here, quarry) : state->heading;
	struct geo_offset wanted = aim_towards(quarry, bearing, -chase->distance), stand = wanted;

	/* To back away, a rover would have to turn its camera away. */
	if (isnan(stand.north + here.north) ||
	    (state->rover && aim_distance(here, quarry) < chase->distance))
		return false;

	bool allowed = aim_confine(chase->aim, state, &stand);
	bool fenced = !allowed || aim_distance(wanted, stand) > 0;

	if (fenced && !chase->fence_noted) {
		muster_note(chase->job, "held back by the geofence");
		chase->fence_noted = true;
	}
	chase->fenced = fenced;
	*out = (struct muster_target){
		stand.north,
		stand.east,
		state->rover ? NAN : muster_number(chase->job, altitude),
		muster_number(chase->job, "speed"),
		state->takes_heading,
		aim_bearing(stand, quarry),
	};
	return allowed;
}

/* The fence may have changed, or a hold may be on its way. Only refusals that go on are an end. */
static void note_answer(struct chase *chase, bool taken)
{
	double now_s = muster_seconds(chase->job);

	if (taken) {
		chase->refused_s = NAN;
		return;
	}
	if (isnan(chase->refused_s))
		chase->refused_s = now_s;
	else if (now_s - chase->refused_s > REFUSED_S)
		muster_fail(chase->job, "its targets are refused: %s",
			    *muster_last_error(chase->job) ? muster_last_error(chase->job)
							   : "the geofence leaves no room");
	aim_read_fence(chase->aim);
}

static void keep_distance(struct chase *chase)
{
	struct muster_job *job = chase->job;
	struct muster_target target;

	if (muster_seconds(job) - chase->moved_s < MOVE_EVERY_S ||
	    !choose_stand(chase, "altitude", &target))
		return;

	struct geo_offset stand = { target.north, target.east };

	if (aim_distance(chase->stand, stand) <= muster_number(job, "slack"))
		return;
	chase->moved_s = muster_seconds(job);

	bool taken = muster_head_for(job, target);

	chase->moves += taken;
	chase->stand = taken ? stand : chase->stand;
	note_answer(chase, taken);
}

/* A plane cannot wait, and from a circle its camera would face away. So it flies at the quarry,
 * goes on until it has room to turn, and comes back. */
static void make_passes(struct chase *chase)
{
	struct geo_offset here = aim_position(&chase->state), before = chase->aim->lead;
	double distance = aim_distance(here, chase->quarry.place);
	double bearing = aim_bearing(here, chase->quarry.place);
	bool behind = fabs(remainder(bearing - chase->state.heading, 360)) > 90;

	if (isnan(distance + chase->state.heading))
		return;
	if (distance < PLANE_COMMITTED_M || (behind && distance < AIM_PLANE_RUN_M / 2))
		chase->outbound = true;
	else if (distance > AIM_PLANE_RUN_M ||
		 aim_distance(here, chase->aim->lead) < AIM_PLANE_RUN_M / 2)
		chase->outbound = false;
	if (chase->outbound && chase->aim->has_lead)
		return;
	note_answer(chase, aim_steer(chase->aim, &chase->state, bearing,
				     muster_number(chase->job, "altitude")));
	chase->moves += chase->aim->has_lead && aim_distance(before, chase->aim->lead) > 0;
}

static double followed_s(const struct chase *chase)
{
	return chase->quarry.track ? chase->seen_s - chase->found_s : 0;
}

/* This waits for the disk. */
static void sum_up(const struct chase *chase)
{
	double wanted_s = 60 * muster_number(chase->job, "minutes");

	json_object_update_new(muster_report(chase->job),
			       json_pack("{sf si sf si}", "followed_s", round(followed_s(chase)),
					 "lost_count", chase->losses, "walked_m",
					 round(chase->quarry.walked), "moves", chase->moves));
	if (chase->quarry.track)
		muster_summary(
			chase->job, "followed the %s for %s%.0f s over %.0f m; lost %d time%s",
			chase->quarry.label, followed_s(chase) >= wanted_s ? "the whole " : "",
			fmin(followed_s(chase), wanted_s), chase->quarry.walked, chase->losses,
			chase->losses == 1 ? "" : "s");
	else
		muster_summary(chase->job, "found no %s to follow", chase->quarry.label);
}

static void on_seen(struct chase *chase, bool first)
{
	struct muster_job *job = chase->job;

	chase->seen_s = muster_seconds(job);
	chase->found_s = first ? chase->seen_s : chase->found_s;
	if (chase->state.hovers)
		keep_distance(chase);
	if (first || chase->lost) {
		muster_note(job, "found the %s%s", chase->quarry.label, first ? "" : " again");
		muster_photo(job);
		chase->said_s = -INFINITY;
	}
	chase->lost = false;
	if (chase->seen_s - chase->said_s < SAY_EVERY_S)
		return;
	chase->said_s = chase->seen_s;
	muster_say(job, "following the %s: %.0f of %.0f s%s", chase->quarry.label,
		   followed_s(chase), 60 * muster_number(job, "minutes"),
		   chase->fenced ? ", at the geofence" : "");
	sum_up(chase);
}

/* Frames that came during a slow step are heard too, but only the newest moves the vehicle. */
static void hear_frames(struct chase *chase)
{
	bool first = !chase->quarry.track, seen = false;

	for (const json_t *frame = muster_next_event(chase->job, CHECK_EVERY_S); frame;
	     frame = muster_next_event(chase->job, 0)) {
		seen |= quarry_hear(&chase->quarry, frame, (double)clock_now_ms() / 1000);
		take_pose(&chase->state, json_object_get(frame, "pose"));
	}
	if (seen)
		on_seen(chase, first);
}

/* With no new target, the vehicle holds at its last. False once it has waited long enough. */
static bool may_wait(struct chase *chase, struct error *why)
{
	struct muster_job *job = chase->job;
	double unseen_s =
		muster_seconds(job) - chase->seen_s - (chase->state.hovers ? 0 : PLANE_ROUND_S);

	if (!chase->quarry.track)
		return unseen_s < FIND_S || FAIL(why, "no %s was seen within %.0f m of the place",
						 chase->quarry.label, QUARRY_FIRST_RADIUS_M);
	if (unseen_s >= UNSEEN_S && !chase->lost) {
		chase->lost = true;
		chase->losses++;
		sum_up(chase);
		muster_say(job, "lost the %s: waiting", chase->quarry.label);
		muster_note(job, "lost the %s at %.0f m north, %.0f m east", chase->quarry.label,
			    chase->quarry.place.north, chase->quarry.place.east);
	}
	return unseen_s < muster_number(job, "lost_seconds") ||
	       FAIL(why, "lost the %s after %.0f s%s", chase->quarry.label, followed_s(chase),
		    chase->fenced ? ", at the geofence" : "");
}

static bool pursue(struct chase *chase, struct error *why)
{
	struct muster_job *job = chase->job;

	muster_say(job, "looking for the %s", chase->quarry.label);
	while (muster_next_event(job, 0))
		continue;
	chase->seen_s = muster_seconds(job);
	while (muster_active(job) && followed_s(chase) < 60 * muster_number(job, "minutes")) {
		hear_frames(chase);
		if (muster_seconds(job) - chase->checked_s >=
		    (chase->state.hovers ? 1 : CHECK_EVERY_S))
			read_state(chase);
		if (!chase->state.hovers)
			make_passes(chase);
		if (!may_wait(chase, why))
			return false;
	}
	return true;
}

static void approach(struct chase *chase, const char *altitude)
{
	struct muster_target target;

	muster_wait(chase->job, 0);
	read_state(chase);
	if (!chase->state.hovers) {
		struct geo_offset here = aim_position(&chase->state), place = chase->quarry.place;

		if (aim_distance(here, place) < 2 * AIM_PLANE_RUN_M)
			return;
		place = aim_towards(place, aim_bearing(place, here), AIM_PLANE_RUN_M);
		target =
			(struct muster_target){ place.north, place.east,
						muster_number(chase->job, altitude), .speed = NAN };
	} else if (!choose_stand(chase, altitude, &target)) {
		return;
	}
	muster_goto(chase->job, target);
	chase->stand = (struct geo_offset){ target.north, target.east };
}

static void run(struct muster_job *job)
{
	double transit = muster_number(job, "transit_altitude");
	struct chase chase = {
		.job = job,
		.aim = aim_new(job),
		.quarry = { muster_text(job, "label"),
			    { muster_number(job, "north"), muster_number(job, "east") },
			    .path = json_array() },
		.distance = muster_number(job, "distance"),
		.stand = { INFINITY, INFINITY },
		.refused_s = NAN,
	};
	struct error why;

	json_object_set_new(muster_report(job), "path", chase.quarry.path);
	sum_up(&chase);
	read_state(&chase);
	if (isnan(chase.distance))
		chase.distance = aim_reach(chase.aim, &chase.state, muster_number(job, "altitude"));
	if (!chase.aim->detecting)
		muster_fail(job, "%s has no detector running", muster_job_drone(job));
	muster_climb(job, transit);
	muster_say(job, "on the way to the %s", chase.quarry.label);
	approach(&chase, "transit_altitude");
	approach(&chase, "altitude");

	bool followed = pursue(&chase, &why);

	sum_up(&chase);
	muster_say(job, "returning home");
	aim_climb_out(chase.aim, transit);
	if (!followed)
		muster_fail(job, "%s", why.text);
	muster_home(job);
	free(chase.aim);
}

int main(int argc, char **argv)
{
	static const char *const events[] = { "detections", NULL };
	static const struct muster_plugin follow = {
		.id = "follow",
		.summary = "Runs follow jobs: keep a distance from a detected target.",
		.args = args,
		.run = run,
		.job_events = events,
		.feed = "/detections?plugin=follow",
	};

	return muster_plugin_main(&follow, argc, argv);
}
