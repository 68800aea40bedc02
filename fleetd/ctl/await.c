#include "fleetd/ctl/await.h"

#include "fleetd/ctl/poll_timer.h"
#include "libcommon/vehicle/status.h"

#include <math.h>
#include <stdlib.h>

enum { POLL_MS = 200, LINE_EVERY_S = 2 };

#define VERDICT_WAIT_S 3.0 /* the link judges a landing about 2 s after the disarming */

#define REPLACED "not reached: another command took its place"
#define SAY(status, ...) (TEXT_SET(words->text, __VA_ARGS__), status)

static double position_of(const json_t *view, const char *key)
{
	return json_get_number(json_object_get(view, "position"), key);
}

static double distance_to(const struct goal *goal, const json_t *view)
{
	if (isnan(goal->north))
		return geo_distance(goal->point, point_from_json(json_object_get(view, "gps")));
	return hypot(position_of(view, "north") - goal->north,
		     position_of(view, "east") - goal->east);
}

/* The link judges arrival. This is only for a user who says with --within that nearer will do. */
static bool is_near_enough(const struct goal *goal, const json_t *view, double waited_s)
{
	if (!(goal->within > 0))
		return false;
	if (goal->kind != COMMAND_TAKEOFF && !(words_age_of(view, "position") <= waited_s &&
					       distance_to(goal, view) <= goal->within))
		return false;
	return isnan(goal->altitude) || json_has_text(view, "kind", "rover") ||
	       (words_age_of(view, "altitude") <= waited_s &&
		fabs(position_of(view, "altitude") - goal->altitude) <= goal->within);
}

static bool has_ended(const json_t *task)
{
	return json_has_text(task, "phase", "ended");
}

static bool shows_later_task(const struct goal *goal, const json_t *view)
{
	return json_get_integer(json_object_get(view, "task"), "id") > goal->task;
}

/* The link's task for this command, or NULL. A landing or a return that is already under way, or
 * is asked for again, counts too. */
static const json_t *own_task(struct goal *goal, const json_t *view)
{
	const json_t *task = json_object_get(view, "task");

	if (!json_has_text(task, "command", command_names[goal->kind]))
		return NULL;
	if (command_is_safety(goal->kind) && (!has_ended(task) || shows_later_task(goal, view)))
		goal->task = json_get_integer(task, "id");
	return goal->task == json_get_integer(task, "id") ? task : NULL;
}

static int judge_undone(const json_t *task, struct words *words)
{
	int status = json_has_text(task, "outcome", "failed")	  ? EXIT_JOB_FAILED
		     : json_has_text(task, "outcome", "failsafe") ? EXIT_JOB_FAILSAFE
								  : EXIT_JOB_STOPPED;

	return SAY(status, "not reached: %s", words_member(task, "text"));
}

/* The link has seen no flight, or a landing at home. The vehicle may have been carried since. */
static int judge_parked(const struct goal *goal, const json_t *view, double waited_s,
			struct words *words)
{
	enum vehicle_kind kind = text_index(vehicle_kind_names, json_get_text(view, "kind"));
	double from_home = distance_to(goal, view);

	if (goal->kind == COMMAND_LAND)
		return SAY(EXIT_SUCCESS, "landed and disarmed");
	if (isnan(from_home) || !(words_age_of(view, "position") <= waited_s))
		return SAY(GOAL_PENDING, "disarmed, but where is unknown");
	if (from_home > (goal->within ?: vehicle_near_home_m(kind)))
		return SAY(EXIT_JOB_FAILED, "disarmed %.0f m from home", from_home);

	/* Many autopilots take the place where they stand disarmed for their home. */
	if (kind != KIND_ROVER && !json_is_object(json_object_get(view, "landing")))
		return SAY(EXIT_SUCCESS,
			   "parked and disarmed; its link saw no flight to return from");
	return SAY(EXIT_SUCCESS, "home and disarmed");
}

/* An aircraft is also disarmed on the ground after a crash, so its link's verdict decides. */
static int judge_disarmed(const struct goal *goal, const json_t *view, const json_t *task,
			  double waited_s, struct words *words)
{
	const json_t *landing = json_object_get(view, "landing");
	bool landed = json_has_text(landing, "verdict", "landed");
	bool at_home = json_has_text(landing, "verdict", "landed_at_home");

	if (!json_has_text(view, "landed_state", "LANDED"))
		return SAY(GOAL_PENDING, "disarmed, but not seen on the ground");
	if ((task && !has_ended(task)) ||
	    (!json_is_object(landing) && (goal->was_armed || waited_s < VERDICT_WAIT_S)))
		return SAY(GOAL_PENDING, "disarmed, but the landing is not yet shown");
	if (!json_is_object(landing) || (at_home && !task && !goal->was_armed))
		return judge_parked(goal, view, waited_s, words);
	if (landed && goal->kind == COMMAND_RETURN_HOME && !is_near_enough(goal, view, waited_s))
		return SAY(EXIT_JOB_FAILED, "%s", words_member(landing, "text"));
	if (landed || at_home)
		return SAY(EXIT_SUCCESS, "%s and disarmed",
			   goal->kind == COMMAND_LAND ? "landed" : "home");
	return SAY(json_has_text(landing, "verdict", "fell") ? EXIT_JOB_FAILED : EXIT_NOT_SEEN,
		   "%s", words_member(landing, "text"));
}

static int judge_descent(struct goal *goal, const json_t *view, const json_t *task, double waited_s,
			 struct words *words)
{
	static const char *const coming_down[] = { "return", "land", "unknown", NULL };

	if (shows_later_task(goal, view))
		return SAY(EXIT_JOB_STOPPED, REPLACED);
	if (has_ended(task) && !json_has_text(task, "outcome", "done"))
		return judge_undone(task, words);
	if (json_is_false(json_object_get(view, "armed")))
		return judge_disarmed(goal, view, task, waited_s, words);
	goal->was_armed |= json_get_bool(view, "armed");
	if (json_has_text(view, "landed_state", "AIRBORNE") &&
	    text_index(coming_down, json_get_text(view, "mode_kind")) < 0)
		return SAY(json_get_bool(view, "failsafe") ? EXIT_JOB_FAILSAFE : EXIT_JOB_STOPPED,
			   "still airborne, and now in the mode %s",
			   words_member(view, "mode_name"));
	return GOAL_PENDING;
}

static int judge_move(const struct goal *goal, const json_t *view, const json_t *task,
		      double waited_s, struct words *words)
{
	if (json_get_bool(view, "failsafe") || json_has_text(task, "outcome", "failsafe"))
		return SAY(EXIT_JOB_FAILSAFE, "not reached: failsafe");
	if (!task)
		return SAY(EXIT_JOB_STOPPED, REPLACED);
	if (json_has_text(task, "outcome", "done") ||
	    (json_get_bool(view, "armed") && is_near_enough(goal, view, waited_s)))
		return SAY(EXIT_SUCCESS, "reached");
	if (has_ended(task))
		return judge_undone(task, words);
	if (json_has_text(task, "phase", "paused"))
		return SAY(EXIT_JOB_STOPPED, "not reached: it was told to hold");
	return GOAL_PENDING;
}

int goal_judge(struct goal *goal, const json_t *view, double waited_s, struct words *words)
{
	bool fresh = words_age_of(view, "status") <= waited_s;
	const json_t *task = own_task(goal, view);

	if (!json_get_bool(view, "online"))
		return SAY(GOAL_PENDING, "the vehicle is offline");
	if (!fresh)
		return SAY(GOAL_PENDING, "waiting for its next report");
	TEXT_SET(words->text, "%s",
		 *json_get_text(task, "text") ? json_get_text(task, "text")
					      : words_member(view, "mode_name"));
	if (command_is_safety(goal->kind))
		return judge_descent(goal, view, task, waited_s, words);
	return judge_move(goal, view, task, waited_s, words);
}

static void print_step(enum style style, const char *vehicle, const json_t *view, const char *text)
{
	screen_line(style, "%s: %s (N %s, E %s, up %s)", vehicle, text,
		    words_number(position_of(view, "north"), 1, "").text,
		    words_number(position_of(view, "east"), 1, "").text,
		    words_number(position_of(view, "altitude"), 1, " m").text);
}

int goal_await(struct ctl *ctl, const char *vehicle, struct goal *goal, double timeout_s)
{
	struct poll_timer timer = poll_timer_growing(POLL_MS);
	int status = GOAL_PENDING;
	double printed_s = 0;
	json_t *view = NULL;
	struct words words;

	while (status == GOAL_PENDING) {
		bool in_time = poll_timer_sleep(&timer, timeout_s);
		double waited_s = poll_timer_seconds(&timer);
		struct error error;

		json_decref(view);
		view = ctl_try_get(ctl, &error, "/drones/%s", vehicle);
		if (view)
			status = goal_judge(goal, view, waited_s, &words);
		else
			TEXT_SET(words.text, "%s", error.text);
		if (status != GOAL_PENDING)
			break;
		if (!in_time)
			ctl_fail(view ? EXIT_NOT_SEEN : EXIT_UNREACHABLE,
				 "not seen done in %g s (%s); %s keeps the command", timeout_s,
				 words.text, vehicle);
		if (!ctl->json && waited_s - printed_s >= LINE_EVERY_S) {
			print_step(STYLE_DIM, vehicle, view, words.text);
			printed_s = waited_s;
		}
	}
	if (ctl->json)
		ctl_print_json(view);
	else
		print_step(status ? STYLE_RED : STYLE_GREEN, vehicle, view, words.text);
	json_decref(view);
	return status;
}
