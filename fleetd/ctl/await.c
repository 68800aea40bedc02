#include "fleetd/ctl/await.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_MS = 200, LINE_EVERY_MS = 2000 };

#define SAY(status, ...) (TEXT_SET(words->text, __VA_ARGS__), status)

static bool member_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(json_get_text(object, key), text) == 0;
}

static double position_of(const json_t *view, const char *key)
{
	return json_get_number(json_object_get(view, "position"), key);
}

static double distance_to(const struct goal *goal, const json_t *view)
{
	return hypot(position_of(view, "north") - goal->north,
		     position_of(view, "east") - goal->east);
}

static bool is_there(const struct goal *goal, const json_t *view, double waited_s)
{
	if (!isnan(goal->north) && !(words_age_of(view, "position") <= waited_s &&
				     distance_to(goal, view) <= goal->within))
		return false;
	return isnan(goal->altitude) || member_is(view, "kind", "rover") ||
	       (words_age_of(view, "altitude") <= waited_s &&
		fabs(position_of(view, "altitude") - goal->altitude) <= goal->within);
}

/* The link's account of this command, or NULL. */
static const json_t *own_task(struct goal *goal, const json_t *view)
{
	const json_t *task = json_object_get(view, "task");

	if (!member_is(task, "command", command_names[goal->kind]))
		return NULL;
	if (!goal->task)
		goal->task = json_get_integer(task, "id");
	return goal->task == json_get_integer(task, "id") ? task : NULL;
}

static int judge_descent(const struct goal *goal, const json_t *view, const json_t *task,
			 double waited_s, struct words *words)
{
	if (json_is_false(json_object_get(view, "armed"))) {
		if (member_is(view, "landed_state", "AIRBORNE"))
			return SAY(GOAL_PENDING, "disarmed, but not seen on the ground");
		if (is_there(goal, view, waited_s) || member_is(task, "outcome", "done"))
			return SAY(EXIT_SUCCESS, "%s and disarmed",
				   goal->kind == COMMAND_LAND ? "landed" : "home");
		if (words_age_of(view, "position") <= waited_s && !isnan(distance_to(goal, view)))
			return SAY(EXIT_JOB_FAILED, "disarmed %.0f m from home",
				   distance_to(goal, view));
		return SAY(GOAL_PENDING, "disarmed, but where is unknown");
	}
	if (member_is(view, "landed_state", "AIRBORNE") && !member_is(view, "mode", "AUTO_RTL") &&
	    !member_is(view, "mode", "AUTO_LAND") && !member_is(view, "mode", "UNKNOWN"))
		return SAY(json_get_bool(view, "failsafe") ? EXIT_JOB_FAILSAFE : EXIT_JOB_STOPPED,
			   "still airborne, and now in the mode %s",
			   words_member(view, "mode_name"));
	return GOAL_PENDING;
}

static int judge_move(const struct goal *goal, const json_t *view, const json_t *task,
		      double waited_s, struct words *words)
{
	if (json_get_bool(view, "failsafe") || member_is(task, "outcome", "failsafe"))
		return SAY(EXIT_JOB_FAILSAFE, "not reached: failsafe");
	if (!task)
		return SAY(EXIT_JOB_STOPPED, "not reached: another command took its place");
	if (member_is(task, "outcome", "done") ||
	    (json_get_bool(view, "armed") && is_there(goal, view, waited_s)))
		return SAY(EXIT_SUCCESS, "reached");
	if (member_is(task, "phase", "ended"))
		return SAY(member_is(task, "outcome", "failed") ? EXIT_JOB_FAILED
								: EXIT_JOB_STOPPED,
			   "not reached: %s", words_member(task, "text"));
	if (member_is(task, "phase", "paused"))
		return SAY(EXIT_JOB_STOPPED, "not reached: it was told to hold");
	return GOAL_PENDING;
}

int goal_judge(struct goal *goal, const json_t *view, double waited_s, struct words *words)
{
	if (!json_get_bool(view, "online"))
		return SAY(GOAL_PENDING, "the vehicle is offline");
	if (!(words_age_of(view, "status") <= waited_s))
		return SAY(GOAL_PENDING, "waiting for its next report");

	const json_t *task = own_task(goal, view);

	TEXT_SET(words->text, "%s",
		 *json_get_text(task, "text") ? json_get_text(task, "text")
					      : words_member(view, "mode_name"));
	if (command_is_safety(goal->kind))
		return judge_descent(goal, view, task, waited_s, words);
	return judge_move(goal, view, task, waited_s, words);
}

static void print_step(enum ink ink, const char *vehicle, const json_t *view, const char *text)
{
	screen_line(ink, "%s: %s (N %s, E %s, up %s)", vehicle, text,
		    words_number(position_of(view, "north"), 1, "").text,
		    words_number(position_of(view, "east"), 1, "").text,
		    words_number(position_of(view, "altitude"), 1, " m").text);
	fflush(stdout);
}

int goal_await(struct ctl *ctl, const char *vehicle, struct goal *goal, double timeout_s)
{
	int64_t began_ms = clock_now_ms(), printed_ms = began_ms;
	int status = GOAL_PENDING;
	json_t *view = NULL;
	struct words words;

	while (status == GOAL_PENDING) {
		struct error error;

		usleep(POLL_MS * 1000);

		double waited_s = (double)(clock_now_ms() - began_ms) / 1000;

		json_decref(view);
		view = ctl_try_get(ctl, &error, "/drones/%s", vehicle);
		if (view)
			status = goal_judge(goal, view, waited_s, &words);
		else
			TEXT_SET(words.text, "%s", error.text);
		if (status != GOAL_PENDING)
			break;
		if (waited_s > timeout_s)
			ctl_fail(view ? EXIT_NOT_SEEN : EXIT_UNREACHABLE,
				 "not seen done in %g s (%s); %s keeps the command", timeout_s,
				 words.text, vehicle);
		if (!ctl->json && clock_now_ms() - printed_ms >= LINE_EVERY_MS) {
			print_step(INK_DIM, vehicle, view, words.text);
			printed_ms = clock_now_ms();
		}
	}
	if (ctl->json)
		ctl_print_json(view);
	else
		print_step(status ? INK_RED : INK_GREEN, vehicle, view, words.text);
	json_decref(view);
	return status;
}
