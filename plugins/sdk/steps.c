/* What a job's function can call. */
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "plugins/sdk/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	COMMAND_TIMEOUT_MS = 200000, /* beyond fleetd's own wait for the slowest upload */
	CONFIRM_EVERY_MS = 2000,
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

struct muster_point muster_point(const struct muster_job *job, const char *name, size_t index)
{
	json_t *pair = json_array_get(json_object_get(job->args, name), index);

	if (!pair)
		return (struct muster_point){ NAN, NAN };
	return (struct muster_point){ json_number_value(json_array_get(pair, 0)),
				      json_number_value(json_array_get(pair, 1)) };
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

/* A step's one way to the API, so that nothing goes out after a stop. */
static bool call(struct muster_job *job, struct fleet_request request, struct fleet_reply *reply)
{
	*reply = (struct fleet_reply){ .outcome = HTTP_NOT_SENT };
	request.job = job->id;
	request.timeout_ms = request.timeout_ms ?: PLUGIN_API_QUICK_MS;
	return muster_active(job) && plugin_api_call(job->api, &request, reply);
}

static bool answer_was_lost(const struct fleet_reply *reply)
{
	return reply->outcome == HTTP_NO_ANSWER || reply->status == 502 || reply->status == 504;
}

bool muster_command(struct muster_job *job, const char *command, json_t *args)
{
	char *escaped = http_escape(command);
	char *path = xasprintf("/drones/%s/%s", job->drone, escaped);
	const struct fleet_request request = { HTTP_POST, path, args,
					       .timeout_ms = COMMAND_TIMEOUT_MS };
	struct fleet_reply reply;
	bool ok = call(job, request, &reply);

	if (!ok && !(job->plugin->rejoin && answer_was_lost(&reply)))
		muster_fail(job, "%s", reply.error.text);
	json_decref(reply.json);
	json_decref(args);
	free(path);
	free(escaped);
	return ok;
}

json_t *muster_get(struct muster_job *job, const char *path_format, ...)
{
	struct fleet_reply reply;
	char *path;
	va_list args;

	va_start(args, path_format);
	path = xvasprintf(path_format, args);
	va_end(args);
	call(job, (struct fleet_request){ .method = HTTP_GET, .path = path }, &reply);
	free(path);
	json_decref(job->last_read);
	job->last_read = reply.json;
	job->last_status = reply.status;
	return reply.json;
}

int muster_last_status(const struct muster_job *job)
{
	return job->last_status;
}

void muster_say(struct muster_job *job, const char *format, ...)
{
	char text[sizeof(job->text)];
	char path[128];
	struct fleet_reply reply;
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	if (strcmp(text, job->text) == 0)
		return;

	json_t *body = json_pack("{ss so}", "id", job->id, "text", json_foreign_text(text));

	TEXT_SET(path, "/drones/%s/job", job->drone);
	if (call(job, (struct fleet_request){ .method = HTTP_PATCH, .path = path, .body = body },
		 &reply))
		TEXT_SET(job->text, "%s", text);
	json_decref(reply.json);
	json_decref(body);
}

/* The stop notice is sent only once, and not at all while fleetd is down. */
static void confirm_still_on(struct muster_job *job)
{
	char path[128];
	struct fleet_reply reply;

	TEXT_SET(path, "/jobs/%s", job->id);
	if (call(job, (struct fleet_request){ .method = HTTP_GET, .path = path }, &reply))
		TEXT_SET(job->text, "%s", json_get_text(reply.json, "text"));
	if (reply.status == 404 || strcmp(json_get_text(reply.json, "status"), "ended") == 0) {
		log_info("job %s on %s has ended", job->id, job->drone);
		job_stop(job);
	}
	json_decref(reply.json);
	job->confirmed_ms = clock_now_ms();
}

bool muster_wait(struct muster_job *job, double seconds)
{
	int64_t now_ms = clock_now_ms();
	int64_t until_ms = now_ms + (int64_t)(fmin(fmax(seconds, 0), 1e9) * 1000);

	if (!job->confirmed_ms)
		job->confirmed_ms = now_ms;
	for (; muster_active(job) && now_ms < until_ms; now_ms = clock_now_ms()) {
		int64_t confirm_ms = job->confirmed_ms + CONFIRM_EVERY_MS;

		if (now_ms >= confirm_ms)
			confirm_still_on(job);
		else
			wake_sleep(&job->wake, MIN(until_ms, confirm_ms) - now_ms);
	}
	return muster_active(job);
}
