/* The follow plugin: keep a distance from a detected target. Each frame is pushed to it, and holds
 * the pose too, so nothing is read between a detection and the next target. */
#include "libcommon/base/clock.h"
#include "plugins/aim/aim.h"
#include "plugins/follow/subject.h"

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
	{ "north", MUSTER_NUMBER, false, NULL, -50000, 50000,
	  "of the target, in metres from home" },
	{ "east", MUSTER_NUMBER, false, NULL, -50000, 50000, "of the target, in metres from home" },
	{ "lat", MUSTER_NUMBER, false, NULL, -90, 90, "or the place in degrees" },
	{ "lon", MUSTER_NUMBER, false, NULL, -180, 180, "or the place in degrees" },
	{ "label", MUSTER_TEXT, false, "\"person\"", 1, 32, "what the detector calls it" },
	{ "altitude", MUSTER_NUMBER, false, "30", 5, 120, "metres above home, while following" },
	{ "transit_altitude", MUSTER_NUMBER, false, "50", 5, 120, "metres above home, on the way" },
	{ "distance", MUSTER_NUMBER, false, NULL, 3, 80, "metres from it over the ground" },
	{ "minutes", MUSTER_NUMBER, false, "5", 0.05, 30, "to follow" },
	{ "lost_seconds", MUSTER_NUMBER, false, "30", 5, 120, "to wait when it is lost" },
	{ "speed", MUSTER_NUMBER, false, "6", 2, 100, "metres per second" },
	{ "slack", MUSTER_NUMBER, false, "5", 2, 30, "metres it may move before the vehicle does" },
	{ 0 },
};

/* Times are on the job's clock. */
struct follow {
	struct muster_job *job;
	struct aim *aim;
	struct subject subject;
	struct muster_state state; /* without its view */
	double distance;

	struct geo_offset position; /* the last target */
	double found_s, seen_s, moved_s, checked_s, said_s;
	double refused_s; /* since when targets are refused, or NAN */
	int moves, losses;
	bool lost, fenced, fence_noted, outbound;
};

static void read_state(struct follow *follow)
{
	struct muster_state state = muster_state(follow->job);

	aim_check_task(follow->aim, &state);
	if (state.view)
		follow->state = state;
	follow->state.view = NULL;
	follow->checked_s = muster_seconds(follow->job);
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

/* Where the camera has the subject in view, or as near as the fence allows. A copter whose nose
 * cannot be turned stands behind it along its measured heading. */
static bool choose_position(struct follow *follow, const char *altitude, struct muster_target *out)
{
	const struct muster_state *state = &follow->state;
	struct geo_offset here = aim_position(state), subject = follow->subject.place;
	double bearing =
		state->takes_heading || state->rover ? aim_bearing(here, subject) : state->heading;
	struct geo_offset wanted = aim_towards(subject, bearing, -follow->distance),
			  position = wanted;

	/* To back away, a rover would have to turn its camera away. */
	if (isnan(position.north + here.north) ||
	    (state->rover && aim_distance(here, subject) < follow->distance))
		return false;

	bool allowed = aim_confine(follow->aim, state, &position);
	bool fenced = !allowed || aim_distance(wanted, position) > 0;

	if (fenced && !follow->fence_noted) {
		muster_note(follow->job, "held back by the geofence");
		follow->fence_noted = true;
	}
	follow->fenced = fenced;
	*out = (struct muster_target){
		position.north,
		position.east,
		state->rover ? NAN : muster_number(follow->job, altitude),
		muster_number(follow->job, "speed"),
		state->takes_heading,
		aim_bearing(position, subject),
	};
	return allowed;
}

/* The fence may have changed, or a hold may be on its way. Only refusals that go on are an end. */
static void note_answer(struct follow *follow, bool taken)
{
	double now_s = muster_seconds(follow->job);

	if (taken) {
		follow->refused_s = NAN;
		return;
	}
	if (isnan(follow->refused_s))
		follow->refused_s = now_s;
	else if (now_s - follow->refused_s > REFUSED_S)
		muster_fail(follow->job, "its targets are refused: %s",
			    *muster_last_error(follow->job) ? muster_last_error(follow->job)
							    : "the geofence leaves no room");
	aim_read_fence(follow->aim);
}

static void keep_distance(struct follow *follow)
{
	struct muster_job *job = follow->job;
	struct muster_target target;

	if (muster_seconds(job) - follow->moved_s < MOVE_EVERY_S ||
	    !choose_position(follow, "altitude", &target))
		return;

	struct geo_offset position = { target.north, target.east };

	if (aim_distance(follow->position, position) <= muster_number(job, "slack"))
		return;
	follow->moved_s = muster_seconds(job);

	bool taken = muster_head_for(job, target);

	follow->moves += taken;
	follow->position = taken ? position : follow->position;
	note_answer(follow, taken);
}

/* A plane cannot wait, and from a circle its camera would face away. So it flies at the subject,
 * goes on until it has room to turn, and comes back. */
static void make_passes(struct follow *follow)
{
	struct geo_offset here = aim_position(&follow->state), before = follow->aim->lead;
	double distance = aim_distance(here, follow->subject.place);
	double bearing = aim_bearing(here, follow->subject.place);
	bool behind = fabs(remainder(bearing - follow->state.heading, 360)) > 90;

	if (isnan(distance + follow->state.heading))
		return;
	if (distance < PLANE_COMMITTED_M || (behind && distance < AIM_PLANE_RUN_M / 2))
		follow->outbound = true;
	else if (distance > AIM_PLANE_RUN_M ||
		 aim_distance(here, follow->aim->lead) < AIM_PLANE_RUN_M / 2)
		follow->outbound = false;
	if (follow->outbound && follow->aim->has_lead)
		return;
	note_answer(follow, aim_steer(follow->aim, &follow->state, bearing,
				      muster_number(follow->job, "altitude")));
	follow->moves += follow->aim->has_lead && aim_distance(before, follow->aim->lead) > 0;
}

static double followed_s(const struct follow *follow)
{
	return follow->subject.track ? follow->seen_s - follow->found_s : 0;
}

/* This waits for the disk. */
static void update_report(const struct follow *follow)
{
	double wanted_s = 60 * muster_number(follow->job, "minutes");

	json_object_update_new(muster_report(follow->job),
			       json_pack("{sf si sf si}", "followed_s", round(followed_s(follow)),
					 "lost_count", follow->losses, "walked_m",
					 round(follow->subject.walked), "moves", follow->moves));
	if (follow->subject.track)
		muster_summary(
			follow->job, "followed the %s for %s%.0f s over %.0f m; lost %d time%s",
			follow->subject.label, followed_s(follow) >= wanted_s ? "the whole " : "",
			fmin(followed_s(follow), wanted_s), follow->subject.walked, follow->losses,
			follow->losses == 1 ? "" : "s");
	else
		muster_summary(follow->job, "found no %s to follow", follow->subject.label);
}

static void on_seen(struct follow *follow, bool first)
{
	struct muster_job *job = follow->job;

	follow->seen_s = muster_seconds(job);
	follow->found_s = first ? follow->seen_s : follow->found_s;
	if (follow->state.hovers)
		keep_distance(follow);
	if (first || follow->lost) {
		muster_note(job, "found the %s%s", follow->subject.label, first ? "" : " again");
		muster_photo(job);
		follow->said_s = -INFINITY;
	}
	follow->lost = false;
	if (follow->seen_s - follow->said_s < SAY_EVERY_S)
		return;
	follow->said_s = follow->seen_s;
	muster_say(job, "following the %s: %.0f of %.0f s%s", follow->subject.label,
		   followed_s(follow), 60 * muster_number(job, "minutes"),
		   follow->fenced ? ", at the geofence" : "");
	update_report(follow);
}

/* Frames that came during a slow step are heard too, but only the newest moves the vehicle. */
static void read_frames(struct follow *follow)
{
	bool first = !follow->subject.track, seen = false;

	for (const json_t *frame = muster_next_event(follow->job, CHECK_EVERY_S); frame;
	     frame = muster_next_event(follow->job, 0)) {
		seen |= subject_update(&follow->subject, frame, (double)clock_now_ms() / 1000);
		take_pose(&follow->state, json_object_get(frame, "pose"));
	}
	if (seen)
		on_seen(follow, first);
}

/* With no new target, the vehicle holds at its last. False once it has waited long enough. */
static bool may_wait(struct follow *follow, struct error *why)
{
	struct muster_job *job = follow->job;
	double unseen_s =
		muster_seconds(job) - follow->seen_s - (follow->state.hovers ? 0 : PLANE_ROUND_S);

	if (!follow->subject.track)
		return unseen_s < FIND_S || FAIL(why, "no %s was seen within %.0f m of the place",
						 follow->subject.label, SUBJECT_FIRST_RADIUS_M);
	if (unseen_s >= UNSEEN_S && !follow->lost) {
		follow->lost = true;
		follow->losses++;
		update_report(follow);
		muster_say(job, "lost the %s: waiting", follow->subject.label);
		muster_note(job, "lost the %s at %.0f m north, %.0f m east", follow->subject.label,
			    follow->subject.place.north, follow->subject.place.east);
	}
	return unseen_s < muster_number(job, "lost_seconds") ||
	       FAIL(why, "lost the %s after %.0f s%s", follow->subject.label, followed_s(follow),
		    follow->fenced ? ", at the geofence" : "");
}

static bool follow_subject(struct follow *follow, struct error *why)
{
	struct muster_job *job = follow->job;

	muster_say(job, "looking for the %s", follow->subject.label);
	while (muster_next_event(job, 0))
		continue;
	follow->seen_s = muster_seconds(job);
	while (muster_active(job) && followed_s(follow) < 60 * muster_number(job, "minutes")) {
		read_frames(follow);
		if (muster_seconds(job) - follow->checked_s >=
		    (follow->state.hovers ? 1 : CHECK_EVERY_S))
			read_state(follow);
		if (!follow->state.hovers)
			make_passes(follow);
		if (!may_wait(follow, why))
			return false;
	}
	return true;
}

static void approach(struct follow *follow, const char *altitude)
{
	struct muster_target target;

	muster_wait(follow->job, 0);
	read_state(follow);
	if (!follow->state.hovers) {
		struct geo_offset here = aim_position(&follow->state),
				  place = follow->subject.place;

		if (aim_distance(here, place) < 2 * AIM_PLANE_RUN_M)
			return;
		place = aim_towards(place, aim_bearing(place, here), AIM_PLANE_RUN_M);
		target = (struct muster_target){ place.north, place.east,
						 muster_number(follow->job, altitude),
						 .speed = NAN };
	} else if (!choose_position(follow, altitude, &target)) {
		return;
	}
	muster_goto(follow->job, target);
	follow->position = (struct geo_offset){ target.north, target.east };
}

static void run(struct muster_job *job)
{
	double transit = muster_number(job, "transit_altitude");
	struct follow follow = {
		.job = job,
		.aim = aim_new(job),
		.subject = { muster_text(job, "label"), .path = json_array() },
		.distance = muster_number(job, "distance"),
		.position = { INFINITY, INFINITY },
		.refused_s = NAN,
	};
	struct error why;

	json_object_set_new(muster_report(job), "path", follow.subject.path);
	update_report(&follow);
	read_state(&follow);
	if (isnan(follow.distance))
		follow.distance =
			aim_reach(follow.aim, &follow.state, muster_number(job, "altitude"));
	if (!follow.aim->detecting)
		muster_fail(job, "%s has no detector running", muster_job_drone(job));
	muster_climb(job, transit);
	follow.subject.place =
		(struct geo_offset){ muster_place(job).north, muster_place(job).east };
	muster_say(job, "on the way to the %s", follow.subject.label);
	approach(&follow, "transit_altitude");
	approach(&follow, "altitude");

	bool followed = follow_subject(&follow, &why);

	update_report(&follow);
	muster_say(job, "returning home");
	aim_climb_out(follow.aim, transit);
	if (!followed)
		muster_fail(job, "%s", why.text);
	muster_home(job);
	free(follow.aim);
}

int main(int argc, char **argv)
{
	static const char *const events[] = { "detections", NULL };
	static const struct muster_plugin follow = {
		.id = "follow",
		.summary = "Runs follow jobs: keep a distance from a detected target.",
		.args = args,
		.check = muster_check_place,
		.run = run,
		.job_events = events,
		.feed = "/detections?plugin=follow",
	};

	return muster_plugin_main(&follow, argc, argv);
}
