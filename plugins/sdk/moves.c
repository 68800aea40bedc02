/* Steps that move the vehicle. Each sends one command and then waits for the vehicle's own task to
 * show it done. A hold needs no care here: the arbiter sends the command again at resume. */
#include "plugins/sdk/job.h"
#include "plugins/sdk/progress.h"

#include <math.h>
#include <string.h>

#define LOOK_EVERY_S 0.1
#define TASK_PATIENCE_S 30.0 /* for a command that was taken to show as the vehicle's task */
#define GAP_PATIENCE_S 30.0
#define STALE_S 5.0
#define HEIGHT_SLACK_M 2.0

/* The task that the job's present move became, or NULL. */
static const json_t *own_task(const struct muster_job *job, const json_t *view)
{
	const json_t *task = json_object_get(view, "task");

	return job->moving && json_has_text(task, "job", job->id) &&
			       json_has_text(task, "command", job->moving) &&
			       json_get_integer(task, "id") > job->earlier_task
		       ? task
		       : NULL;
}

json_t *move_read_view(struct muster_job *job)
{
	json_t *view = step_peek(job, "drones", job->drone, NULL);
	const json_t *task = own_task(job, view);

	if (json_has_text(task, "outcome", "failed"))
		muster_fail(job, "%s", json_get_text(task, "text"));
	return view;
}

static double fresh(const json_t *view, const char *age, const char *group, const char *key)
{
	bool is_fresh = json_get_bool(view, "online") &&
			json_get_number(json_object_get(view, "ages"), age) < STALE_S;

	return is_fresh ? json_get_number(json_object_get(view, group), key) : NAN;
}

/* A report's places count from the home that the vehicle had then. */
static void note_home(struct muster_job *job, const struct muster_state *state)
{
	const json_t *noted = json_object_get(job->report, "home");
	struct geo_point was = point_from_json(noted), home = { state->home_lat, state->home_lon };

	if (geo_is_valid(home))
		job->home = home;
	if (geo_is_valid(home) && (!noted || (state->armed && geo_distance(was, home) > 1)))
		json_object_set_new(job->report, "home",
				    json_pack("{sf sf}", "lat", home.lat, "lon", home.lon));
}

struct muster_state muster_state(struct muster_job *job)
{
	json_decref(job->view);

	json_t *view = job->view = move_read_view(job);
	const json_t *capabilities = json_object_get(view, "capabilities");
	const struct muster_state state = {
		.online = json_get_bool(view, "online"),
		.armed = json_get_bool(view, "armed"),
		.airborne = json_has_text(view, "landed_state", "AIRBORNE"),
		.rover = json_has_text(view, "kind", "rover"),
		.hovers = json_get_bool(capabilities, "hovers"),
		.takes_heading = json_get_bool(capabilities, "takes_heading"),
		.north = fresh(view, "position", "position", "north"),
		.east = fresh(view, "position", "position", "east"),
		.altitude = fresh(view, "altitude", "position", "altitude"),
		.lat = fresh(view, "position", "gps", "lat"),
		.lon = fresh(view, "position", "gps", "lon"),
		.heading = fresh(view, "attitude", "position", "heading"),
		.roll = fresh(view, "attitude", "attitude", "roll"),
		.pitch = fresh(view, "attitude", "attitude", "pitch"),
		.speed = hypot(fresh(view, "velocity", "velocity", "north"),
			       fresh(view, "velocity", "velocity", "east")),
		.battery = fresh(view, "battery", "battery", "percent"),
		.view = view,
		.home_lat = point_of_home(view).lat,
		.home_lon = point_of_home(view).lon,
	};

	job->was_armed |= state.armed;
	note_home(job, &state);
	return state;
}

/* The state before a move, for which the job waits out a hold or a short silence. */
static struct muster_state get_ready(struct muster_job *job)
{
	double give_up_s = muster_seconds(job) + GAP_PATIENCE_S;
	struct muster_state state;

	muster_wait(job, 0);
	do
		state = muster_state(job);
	while (!state.online && muster_seconds(job) < give_up_s && muster_wait(job, LOOK_EVERY_S));
	if (!state.online)
		muster_fail(job, "%s is offline", job->drone);
	job->earlier_task = json_get_integer(json_object_get(state.view, "task"), "id");
	return state;
}

void muster_meanwhile(struct muster_job *job, void (*look)(struct muster_job *job))
{
	job->meanwhile = look;
}

/* Whether a step is over, for one whose task does not end as done by then. */
typedef bool step_test(struct muster_job *job, const struct muster_state *state);

static bool is_coming_down(const json_t *view)
{
	return json_has_text(view, "mode_kind", "return") ||
	       json_has_text(view, "mode_kind", "land");
}

/* `goal` has NAN for what the move leaves as it is. */
static void check_progress(struct muster_job *job, struct progress *progress,
			   const struct muster_state *state, const struct muster_ring *goal)
{
	const json_t *task = own_task(job, state->view);
	bool waiting = json_has_text(task, "phase", "waiting");
	double across =
		fabs(hypot(state->north - goal->north, state->east - goal->east) - goal->radius);

	if (progress_note(progress, muster_seconds(job), across,
			  fabs(state->altitude - goal->altitude), waiting))
		return;
	if (waiting)
		muster_fail(job, "gave up after %.0f minutes: %s", PROGRESS_PILOT_PATIENCE_S / 60,
			    json_get_text(task, "text"));
	else
		muster_fail(job, "%s got no nearer to the goal of its %s for %.0f minutes",
			    job->drone, job->moving, progress->patience_s / 60);
}

/* Takes the reference to `args`. Without `is_over`, only the task's end counts. */
static bool move(struct muster_job *job, const char *command, json_t *args, step_test *is_over,
		 struct muster_ring goal)
{
	char text[sizeof(job->text)];

	TEXT_SET(text, "%s", job->text);
	if (!muster_command(job, command, args))
		return false;
	job->moving = command;

	struct progress progress = progress_start(
		muster_seconds(job), strcmp(command, "return_home") == 0 ? PROGRESS_HOME_PATIENCE_S
									 : PROGRESS_PATIENCE_S);

	for (double seen_s = muster_seconds(job); muster_active(job);
	     muster_wait(job, LOOK_EVERY_S)) {
		if (job->meanwhile)
			job->meanwhile(job);

		struct muster_state state = muster_state(job);
		const json_t *task = own_task(job, state.view);

		if (state.view)
			muster_say(job, "%s",
				   json_has_text(task, "phase", "waiting")
					   ? json_get_text(task, "text")
					   : text);
		if (json_has_text(task, "outcome", "done") || (is_over && is_over(job, &state)))
			break;
		check_progress(job, &progress, &state, &goal);
		if ((task && !json_has_text(task, "phase", "ended")) || is_coming_down(state.view))
			seen_s = muster_seconds(job);
		else if (muster_seconds(job) - seen_s > TASK_PATIENCE_S)
			muster_fail(job, "%s no longer shows its %s", job->drone, command);
	}
	return muster_active(job);
}

static json_t *if_set(double value)
{
	return value > 0 ? json_real(value) : NULL;
}

static double if_known(double altitude)
{
	return altitude > 0 ? altitude : NAN;
}

static json_t *goto_args(struct muster_target target)
{
	return json_pack("{so so so* so* so*}", "north", json_number_or_null(target.north), "east",
			 json_number_or_null(target.east), "altitude", if_set(target.altitude),
			 "speed", if_set(target.speed), "heading",
			 target.turn ? json_real(target.heading) : NULL);
}

bool muster_climb(struct muster_job *job, double altitude)
{
	struct muster_state state = get_ready(job);

	if (state.rover || (state.airborne && state.altitude >= altitude - HEIGHT_SLACK_M))
		return muster_active(job);
	if (!*job->text)
		muster_say(job, altitude > 0 ? "climbing to %.0f m" : "climbing", altitude);
	return move(job, "takeoff", json_pack("{so*}", "altitude", if_set(altitude)), NULL,
		    (struct muster_ring){ NAN, NAN, .altitude = if_known(altitude) });
}

bool muster_goto(struct muster_job *job, struct muster_target target)
{
	get_ready(job);
	return move(job, "goto", goto_args(target), NULL,
		    (struct muster_ring){ target.north, target.east,
					  .altitude = if_known(target.altitude) });
}

/* The vehicle's task is not watched: the next target may replace it at any moment. */
bool muster_head_for(struct muster_job *job, struct muster_target target)
{
	job->moving = NULL;
	if (muster_paused(job)) {
		muster_wait(job, 0);
		job->last = (struct fleet_reply){ .error = { "the target is from before a hold" } };
		return false;
	}

	json_t *args = goto_args(target);
	bool taken = step_send(job, "goto", args);

	json_decref(args);
	return taken;
}

static bool is_on_ring(struct muster_job *job, const struct muster_state *state)
{
	return json_get_bool(own_task(job, state->view), "arrived");
}

bool muster_orbit(struct muster_job *job, struct muster_ring ring)
{
	ring.radius = ring.radius > 0 ? ring.radius : 20;

	json_t *args = goto_args((struct muster_target){ .north = ring.north,
							 .east = ring.east,
							 .altitude = ring.altitude,
							 .speed = ring.speed });

	json_object_set_new(args, "radius", json_real(ring.radius));
	get_ready(job);
	return move(job, "orbit", args, is_on_ring, ring);
}

/* An aircraft that is already down, or on its way, gets no new task. Then the link's verdict on the
 * landing decides, which comes some seconds after the disarming. */
static bool has_landed(struct muster_job *job, const struct muster_state *state)
{
	const json_t *task = own_task(job, state->view);
	const json_t *landing = json_object_get(state->view, "landing");

	if ((task && !json_has_text(task, "phase", "ended")) || state->rover ||
	    !json_is_false(json_object_get(state->view, "armed")))
		return false;
	if (!json_is_object(landing))
		return !job->was_armed;
	if (!json_has_text(landing, "verdict", "landed_at_home"))
		muster_fail(job, "%s %s", job->drone, json_get_text(landing, "text"));
	return true;
}

bool muster_home(struct muster_job *job)
{
	get_ready(job);
	if (!move(job, "return_home", NULL, has_landed, (struct muster_ring){ 0 }))
		return false;

	const json_t *task = own_task(job, job->view);

	muster_note(job, "%s",
		    json_has_text(task, "outcome", "done") ? json_get_text(task, "text")
							   : "landed and disarmed");
	return true;
}
