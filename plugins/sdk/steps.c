/* What a job's function can call, moves and the report aside. */
#include "libcommon/base/clock.h"
#include "plugins/sdk/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	COMMAND_TIMEOUT_MS = 200000, /* beyond fleetd's own wait for the slowest upload */
	CONFIRM_EVERY_MS = 2000,
	RETRY_MS = 500,
	UNSENT_PATIENCE_MS = 10000, /* time for fleetd to restart, and within the lease */
	GAP_PATIENCE_MS = 35000,    /* for a radio gap, which only pauses a task for 30 s */
	HELD_PATIENCE_S = 600,	    /* for a hold that the vehicle never shows */
};

const char *muster_job_id(const struct muster_job *job)
{
	return job->id;
}

const char *muster_job_drone(const struct muster_job *job)
{
	return job->drone;
}

const char *muster_job_operator(const struct muster_job *job)
{
	return job->operator_name;
}

bool muster_job_may_use(const struct muster_job *job, const char *site)
{
	for (size_t i = 0; i < json_array_size(job->limited_to); i++)
		if (strcmp(json_string_value(json_array_get(job->limited_to, i)) ?: "-", site) == 0)
			return true;
	return !job->limited_to;
}

struct muster *muster_of(const struct muster_job *job)
{
	return job->muster;
}

double muster_number(const struct muster_job *job, const char *name)
{
	return json_get_number(job->args, name);
}

bool muster_bool(const struct muster_job *job, const char *name)
{
	return json_get_bool(job->args, name);
}

const char *muster_text(const struct muster_job *job, const char *name)
{
	return json_get_text(job->args, name);
}

size_t muster_point_count(const struct muster_job *job, const char *name)
{
	return json_array_size(json_object_get(job->args, name));
}

struct muster_point muster_point_at(const struct muster_job *job, double lat, double lon)
{
	struct geo_offset offset = geo_offset_from(job->home, (struct geo_point){ lat, lon });

	return (struct muster_point){ offset.north, offset.east };
}

struct muster_point muster_point(const struct muster_job *job, const char *name, size_t index)
{
	json_t *point = json_array_get(json_object_get(job->args, name), index);

	if (!json_is_array(point))
		return muster_point_at(job, json_get_number(point, "lat"),
				       json_get_number(point, "lon"));
	return (struct muster_point){ json_number_value(json_array_get(point, 0)),
				      json_number_value(json_array_get(point, 1)) };
}

struct muster_point muster_place(const struct muster_job *job)
{
	if (json_object_get(job->args, "lat"))
		return muster_point_at(job, muster_number(job, "lat"), muster_number(job, "lon"));
	return (struct muster_point){ muster_number(job, "north"), muster_number(job, "east") };
}

const char *muster_check_place(const struct muster_job *job)
{
	int degrees = !isnan(muster_number(job, "lat")) + !isnan(muster_number(job, "lon"));
	int metres = !isnan(muster_number(job, "north")) + !isnan(muster_number(job, "east"));

	if (degrees + metres == 2 && degrees != 1)
		return NULL;
	return "a place is required, either as north and east or as lat and lon";
}

json_t *muster_args(const struct muster_job *job)
{
	return job->args;
}

bool muster_active(struct muster_job *job)
{
	return !job->stopped && !job->failed;
}

void muster_fail(struct muster_job *job, const char *format, ...)
{
	va_list args;

	if (!muster_active(job))
		return;
	job->failed = true;
	va_start(args, format);
	text_vformat(job->reason.text, sizeof(job->reason.text), format, args);
	va_end(args);
	log_warning("job %s on %s failed: %s", job->id, job->drone, job->reason.text);
}

bool muster_paused(struct muster_job *job)
{
	pthread_mutex_lock(&job->lock);

	bool paused = job->paused_ms;

	pthread_mutex_unlock(&job->lock);
	return paused;
}

static int64_t job_clock_ms(struct muster_job *job)
{
	pthread_mutex_lock(&job->lock);

	int64_t ms = (job->paused_ms ?: clock_now_ms()) - job->began_ms;

	pthread_mutex_unlock(&job->lock);
	return ms;
}

double muster_seconds(struct muster_job *job)
{
	return (double)job_clock_ms(job) / 1000;
}

/* Calls */

/* A step's one way to the API, so that nothing goes out after a stop. */
static bool call(struct muster_job *job, struct fleet_request request, struct fleet_reply *reply)
{
	*reply = (struct fleet_reply){ .outcome = HTTP_NOT_SENT, .error = { "the job is over" } };
	request.job = job->id;
	request.timeout_ms = request.timeout_ms ?: PLUGIN_API_QUICK_MS;
	return muster_active(job) && plugin_api_call(job->muster->api, &request, reply);
}

json_t *step_call(struct muster_job *job, struct fleet_request request)
{
	call(job, request, &job->last);

	json_t *answer = job->last.json;

	job->last.json = NULL;
	return answer;
}

json_t *step_peek(struct muster_job *job, const char *collection, const char *name, int *status)
{
	char path[128];
	struct fleet_reply reply;

	TEXT_SET(path, "/%s/%s", collection, name);
	call(job, (struct fleet_request){ .method = HTTP_GET, .path = path }, &reply);
	if (status)
		*status = reply.status;
	return reply.json;
}

bool step_send(struct muster_job *job, const char *command, const json_t *args)
{
	char *escaped = http_escape(command);
	char *path = xasprintf("/drones/%s/%s", job->drone, escaped);
	json_t *answer = step_call(job, (struct fleet_request){ HTTP_POST, path, args,
								.timeout_ms = COMMAND_TIMEOUT_MS });

	json_decref(answer);
	free(path);
	free(escaped);
	return answer;
}

static bool answer_was_lost(const struct fleet_reply *reply)
{
	return reply->outcome == HTTP_NO_ANSWER || reply->status == 502 || reply->status == 504;
}

/* For how long to repeat a command that is known not to have reached the vehicle; otherwise 0. */
static int unsent_patience_ms(const struct fleet_reply *reply)
{
	if (reply->outcome == HTTP_NOT_SENT ||
	    (reply->status == 503 && strncmp(reply->error.text, "not sent", 8) == 0))
		return UNSENT_PATIENCE_MS;
	return strncmp(reply->error.text, "not reached", 11) == 0 ? GAP_PATIENCE_MS : 0;
}

/* Whether a command was refused because of a hold. The job itself shows as paused only later,
 * once the vehicle holds. */
static bool was_refused_by_hold(const struct fleet_reply *reply)
{
	const char *why = reply->error.text;

	return strstr(why, "overtaken by a") || strstr(why, "cancelled by hold") ||
	       strstr(why, "the job is held by") ||
	       strstr(why, "a later safety command came first");
}

bool muster_command(struct muster_job *job, const char *command, json_t *args)
{
	bool onboard = job->plugin->rejoin;
	double give_up_s = muster_seconds(job) + HELD_PATIENCE_S;
	int unsent_ms = 0;
	bool ok = false;

	job->moving = NULL;
	while (muster_wait(job, 0) && !(ok = step_send(job, command, args))) {
		int patience_ms = unsent_patience_ms(&job->last);
		bool again = patience_ms ? (unsent_ms += RETRY_MS) <= patience_ms
					 : !onboard && was_refused_by_hold(&job->last) &&
						   muster_seconds(job) < give_up_s;

		if (!again || !muster_sleep(job, RETRY_MS / 1000.0))
			break;
	}
	if (!ok && !(onboard && answer_was_lost(&job->last)))
		muster_fail(job, "%s", job->last.error.text);
	json_decref(args);
	return ok;
}

json_t *muster_get(struct muster_job *job, const char *path_format, ...)
{
	char *path;
	va_list args;

	va_start(args, path_format);
	path = xvasprintf(path_format, args);
	va_end(args);
	json_decref(job->last_read);
	job->last_read = step_call(job, (struct fleet_request){ .method = HTTP_GET, .path = path });
	free(path);
	return job->last_read;
}

int muster_last_status(const struct muster_job *job)
{
	return job->last.status;
}

const char *muster_last_error(const struct muster_job *job)
{
	return job->last.error.text;
}

/* Takes the reference to `body`. */
static bool update(struct muster_job *job, json_t *body)
{
	char path[128];
	struct fleet_reply reply;

	TEXT_SET(path, "/drones/%s/job", job->drone);

	bool ok = call(job,
		       (struct fleet_request){ .method = HTTP_PATCH, .path = path, .body = body },
		       &reply);

	json_decref(reply.json);
	json_decref(body);
	return ok;
}

void muster_say(struct muster_job *job, const char *format, ...)
{
	char text[sizeof(job->text)];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	if (strcmp(text, job->text) != 0 &&
	    update(job, json_pack("{ss so}", "id", job->id, "text", json_foreign_text(text))))
		TEXT_SET(job->text, "%s", text);
}

void muster_link(struct muster_job *job, const char *name, const char *id)
{
	update(job, json_pack("{ss s{so}}", "id", job->id, "links", name, json_foreign_text(id)));
}

/* Waiting */

/* Reads the job's state, since events are lost while fleetd is down and a move can fail after its
 * step has returned. */
static void confirm(struct muster_job *job)
{
	unsigned heard = job->pause_events;
	int status;
	json_t *known = step_peek(job, "jobs", job->id, &status);

	if (known) {
		TEXT_SET(job->text, "%s", json_get_text(known, "text"));
		pthread_mutex_lock(&job->lock);
		if (heard == job->pause_events)
			job_set_paused(job, json_get_bool(known, "paused"));
		pthread_mutex_unlock(&job->lock);
	}
	if (status == 404 || json_has_text(known, "status", "ended"))
		job_stop(job);
	json_decref(known);
	if (job->moving)
		json_decref(move_read_view(job));
	job->confirmed_ms = clock_now_ms();
}

/* Returns after that long, or sooner if there is news. */
static void sleep_once(struct muster_job *job, int64_t ms)
{
	int64_t until_confirm_ms = job->confirmed_ms + CONFIRM_EVERY_MS - clock_now_ms();

	if (until_confirm_ms <= 0)
		confirm(job);
	else
		semaphore_wait(&job->semaphore, MIN(ms, until_confirm_ms));
}

static int64_t to_ms(double seconds)
{
	return (int64_t)ceil(fmin(fmax(seconds, 0), 1e9) * 1000);
}

/* False once the job's clock has come to that time and is running, or the job is over. */
static bool sleep_until(struct muster_job *job, int64_t until_ms)
{
	int64_t left_ms = muster_paused(job) ? CONFIRM_EVERY_MS : until_ms - job_clock_ms(job);

	if (left_ms <= 0 || !muster_active(job))
		return false;
	sleep_once(job, left_ms);
	return true;
}

bool muster_wait(struct muster_job *job, double seconds)
{
	int64_t until_ms = job_clock_ms(job) + to_ms(seconds);

	while (sleep_until(job, until_ms))
		continue;
	return muster_active(job);
}

bool muster_sleep(struct muster_job *job, double seconds)
{
	int64_t until_ms = clock_now_ms() + to_ms(seconds);

	while (muster_active(job) && clock_now_ms() < until_ms)
		sleep_once(job, MAX(until_ms - clock_now_ms(), 0));
	return muster_active(job);
}

static json_t *take_event(struct muster_job *job)
{
	pthread_mutex_lock(&job->lock);

	json_t *event = json_incref(json_array_get(job->events, 0));

	json_array_remove(job->events, 0);
	pthread_mutex_unlock(&job->lock);
	return event;
}

json_t *muster_next_event(struct muster_job *job, double seconds)
{
	int64_t until_ms = job_clock_ms(job) + to_ms(seconds);

	json_decref(job->last_event);
	do
		job->last_event = muster_active(job) ? take_event(job) : NULL;
	while (!job->last_event && seconds > 0 && sleep_until(job, until_ms));
	return job->last_event;
}
