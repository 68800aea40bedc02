#include "fleetd/ctl/follow.h"

#include "fleetd/ctl/poll_timer.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_MS = 200, PATIENCE_MS = 60000, UPLOAD_STEP_MS = 2000, BAR_WIDTH = 20 };

/* fleetd waits 180 s for a plugin to start a job. */
enum { START_TIMEOUT_MS = 200000 };

struct follower {
	struct ctl *ctl;
	struct poll_timer timer;
	int64_t lost_ms; /* when the API stopped answering, or 0 */
	char step[512];	 /* the last one printed */
	int64_t step_ms;
	bool gauge_shown;
};

static bool has_ended(const json_t *job)
{
	return json_has_text(job, "status", "ended");
}

/* The vehicle's task, if it is about this job. */
static const json_t *task_of(const json_t *job, const json_t *view)
{
	const json_t *task = json_object_get(view, "task");

	return json_has_text(task, "job", json_get_text(job, "id")) ? task : NULL;
}

/* From the task where possible, so that the figure and the text are of the same moment. Only a
 * patrol's items count the whole job; any other task is one step of it. */
static double percent_of(const json_t *job, const json_t *view)
{
	const json_t *task = task_of(job, view);
	double items = json_get_number(task, "items");
	bool whole = items > 0 && json_has_text(task, "command", "patrol");

	return floor(whole ? 100 * json_get_number(task, "item") / items
			   : 100 * json_get_number(job, "progress"));
}

static void erase_progress_line(struct follower *follower)
{
	if (follower->gauge_shown)
		fputs("\r\033[K", stdout);
	follower->gauge_shown = false;
	fflush(stdout);
}

/* The line that is redrawn in place. It is drawn with wrapping off, to stay one line. */
static void draw_progress_line(struct follower *follower, const json_t *job, const json_t *view)
{
	const json_t *position = json_object_get(view, "position");
	double percent = percent_of(job, view);
	double age = words_age_of(view, "position");

	fputs("\r\033[?7l[", stdout);
	for (int i = 1; i <= BAR_WIDTH; i++)
		putchar(i * 100 <= percent * BAR_WIDTH ? '#' : '.');
	printf("] %4s  N %s  E %s  up %s  battery %s  age ", words_number(percent, 0, "%").text,
	       words_number(json_get_number(position, "north"), 0, "").text,
	       words_number(json_get_number(position, "east"), 0, "").text,
	       words_number(json_get_number(position, "altitude"), 0, " m").text,
	       words_number(json_get_number(json_object_get(view, "battery"), "percent"), 0, "%")
		       .text);
	screen_print(words_age_style(age), "%s", words_age(age).text);
	fputs("\033[K\033[?7h", stdout);
	follower->gauge_shown = true;
}

static const char *activity_of(const json_t *job, const json_t *view)
{
	const json_t *task = task_of(job, view);

	if (task)
		return words_member(task, *json_get_text(task, "text") ? "text" : "phase");
	return *json_get_text(job, "text") ? json_get_text(job, "text") : "starting";
}

static const char *warning_of(const json_t *job, const json_t *view)
{
	if (json_get_bool(job, "stale"))
		return "jobd is away; last known: ";
	if (!json_get_bool(view, "online"))
		return "the vehicle is offline; last known: ";
	return json_get_bool(job, "paused") ? "paused: " : "";
}

/* An upload's text changes with every point, which is too often for a line each. */
static bool is_due(const struct follower *follower, const json_t *view)
{
	return !json_has_text(json_object_get(view, "task"), "phase", "preparing") ||
	       clock_now_ms() - follower->step_ms >= UPLOAD_STEP_MS;
}

static void show_progress(struct follower *follower, const json_t *job)
{
	struct error error;
	json_t *view = ctl_try_get(follower->ctl, &error, "/drones/%s", words_address(job).text);
	const char *caveat = warning_of(job, view);
	int64_t seconds = (int64_t)poll_timer_seconds(&follower->timer);
	char step[sizeof(follower->step)];

	TEXT_SET(step, "%4s  %s%s", words_number(percent_of(job, view), 0, "%").text, caveat,
		 activity_of(job, view));
	if (view && strcmp(step, follower->step) != 0 && is_due(follower, view)) {
		erase_progress_line(follower);
		screen_print(STYLE_DIM, "%3d:%02d  ", (int)(seconds / 60), (int)(seconds % 60));
		screen_line(*caveat ? STYLE_AMBER : STYLE_PLAIN, "%s", step);
		TEXT_SET(follower->step, "%s", step);
		follower->step_ms = clock_now_ms();
	}
	if (screen_is_live())
		draw_progress_line(follower, job, view);
	json_decref(view);
}

/* Asking by id brings a job's arguments whole, however large. Its vehicle shows it without them,
 * for as long as it runs. */
static json_t *fetch_job(struct ctl *ctl, const json_t *known, struct error *error)
{
	const char *id = json_get_text(known, "id");
	json_t *active = ctl_try_get(ctl, error, "/drones/%s/job", words_address(known).text);

	if (json_has_text(active, "id", id))
		return active;
	json_decref(active);
	return ctl_try_get(ctl, error, "/jobs/%s", id);
}

/* The job as it is now, or NULL while the API is away, as during a restart. */
static json_t *poll_job(struct follower *follower, const json_t *known)
{
	const char *id = json_get_text(known, "id");
	struct error error;
	json_t *job = fetch_job(follower->ctl, known, &error);

	if (job) {
		if (follower->lost_ms)
			ctl_note("the API answers again");
		follower->lost_ms = 0;
		return job;
	}
	erase_progress_line(follower);
	if (!follower->lost_ms) {
		ctl_note("%s; trying again for %d s", error.text, PATIENCE_MS / 1000);
		follower->lost_ms = clock_now_ms();
	} else if (clock_now_ms() - follower->lost_ms > PATIENCE_MS) {
		ctl_fail(EXIT_UNREACHABLE, "%s; job %s may still be running", error.text, id);
	}
	return NULL;
}

static _Noreturn void leave(struct follower *follower, const char *id)
{
	erase_progress_line(follower);
	ctl_note("the job goes on. 'fleetctl job %s' with --wait follows it, with --stop ends it",
		 id);
	signal(SIGINT, SIG_DFL);
	raise(SIGINT);
	_exit(128 + SIGINT);
}

void follow_print_end(struct ctl *ctl, const json_t *job)
{
	struct error error;
	json_t *view = ctl_try_get(ctl, &error, "/drones/%s", words_address(job).text);
	const char *reason = json_get_text(job, "reason");
	enum style style;
	const char *state = words_job_state(job, &style);

	screen_print(style, "%s", state);
	screen_line(STYLE_PLAIN, " after %s%s%s", words_job_duration(job).text, *reason ? ": " : "",
		    reason);
	state = words_vehicle_state(view, &style);
	if (view && strcmp(state, "disarmed") != 0)
		screen_line(STYLE_AMBER, "The job is over, but %s shows %s (mode %s).",
			    words_member(job, "drone"), state, words_member(view, "mode_name"));
	json_decref(view);
}

static int exit_status_of(const json_t *job)
{
	switch (text_index(job_result_names, json_get_text(job, "result"))) {
	case RESULT_COMPLETED:
		return EXIT_SUCCESS;
	case RESULT_STOPPED:
		return EXIT_JOB_STOPPED;
	case RESULT_FAILSAFE:
		return EXIT_JOB_FAILSAFE;
	default:
		return EXIT_JOB_FAILED;
	}
}

int follow_job(struct ctl *ctl, json_t *job)
{
	struct follower follower = { .ctl = ctl, .timer = poll_timer_growing(POLL_MS) };

	poll_timer_end_on_signal(SIGINT);
	while (!has_ended(job)) {
		if (!ctl->json && !follower.lost_ms)
			show_progress(&follower, job);
		if (!poll_timer_sleep(&follower.timer, INFINITY))
			leave(&follower, json_get_text(job, "id"));

		json_t *latest = poll_job(&follower, job);

		if (latest) {
			json_decref(job);
			job = latest;
		}
	}
	erase_progress_line(&follower);
	if (ctl->json)
		ctl_print_json(job);
	else
		follow_print_end(ctl, job);

	int status = exit_status_of(job);

	json_decref(job);
	return status;
}

int follow_new_job(struct ctl *ctl, const char *vehicle, const char *plugin, json_t *args,
		   bool wait)
{
	char path[80];

	TEXT_SET(path, "/drones/%s/job", ctl_vehicle(ctl, vehicle));

	json_t *body = json_pack("{ss so}", "plugin", plugin, "args", args);
	json_t *job = ctl_call(ctl, &(struct fleet_request){ HTTP_POST, path, body,
							     .timeout_ms = START_TIMEOUT_MS });

	json_decref(body);
	if (!ctl->json)
		screen_line(STYLE_PLAIN, "Job %s: %s on %s.", words_member(job, "id"), plugin,
			    words_member(job, "drone"));
	if (wait)
		return follow_job(ctl, job);
	if (ctl->json)
		ctl_print_json(job);
	json_decref(job);
	return EXIT_SUCCESS;
}
