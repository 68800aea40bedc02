#include "plugins/sdk/report.h"

#include "libcommon/base/params.h"
#include "plugins/sdk/job.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_EVENTS = 1000, MAX_PHOTOS = 2000, PHOTO_TIMEOUT_MS = 12000 };

/* Writing a long route's whole report at each of its points would wear the disk out. */
enum { LARGE_REPORT_BYTES = 256 << 10, LARGE_SAVE_EVERY_MS = 30000 };

/* Writing */

void report_open(struct muster_job *job)
{
	json_t *saved = archive_reports(job->muster->archive, job->id, NULL, job->rejoined);

	job->report = json_incref(json_array_get(json_array_get(saved, 0), 0));
	json_decref(saved);
	if (job->report)
		return;
	job->report =
		json_pack("{ss ss ss ss ss sn ss ss ss sO s[] s[]}", "id", job->id, "plugin",
			  job->plugin->id, "drone", job->drone, "operator", job->operator_name,
			  "started", job->started, "ended", "status", "running", "reason", "",
			  "summary", "", "args", job->args, "photos", "events");
	/* Large arguments must not make the plugin's own first save wait. */
	archive_save_report(job->muster->archive, job->report);
}

json_t *muster_report(struct muster_job *job)
{
	return job->report;
}

void muster_save(struct muster_job *job)
{
	if (clock_now_ms() < job->next_save_ms)
		return;
	archive_save_report(job->muster->archive, job->report);
	if (json_dumpb(job->report, NULL, 0, JSON_WIRE) > LARGE_REPORT_BYTES)
		job->next_save_ms = clock_now_ms() + LARGE_SAVE_EVERY_MS;
}

void muster_note(struct muster_job *job, const char *format, ...)
{
	json_t *events = json_object_get(job->report, "events");
	char text[512];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	/* When the list is full, keep its beginning and its end. */
	if (json_array_size(events) == MAX_EVENTS)
		json_array_remove(events, MAX_EVENTS / 2);
	json_array_append_new(events, json_pack("{so so}", "time", json_time(clock_wall_ms()),
						"what", json_foreign_text(text)));
	muster_save(job);
}

void muster_summary(struct muster_job *job, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	json_object_set_new(job->report, "summary", json_foreign_text(text));
	muster_save(job);
}

static bool fetch_photo(struct muster_job *job, int64_t number, struct error *why)
{
	char path[128];

	if (number > MAX_PHOTOS)
		return FAIL(why, "a report holds at most %d", MAX_PHOTOS);
	TEXT_SET(path, "/drones/%s/snapshot?width=640&height=480&quality=75", job->drone);

	json_t *image = step_call(job, (struct fleet_request){ HTTP_GET, path,
							       .timeout_ms = PHOTO_TIMEOUT_MS,
							       .as_text = true });
	const char *bytes = json_string_value(image);
	bool ok;

	if (!image)
		ok = FAIL(why, "%s", muster_last_error(job));
	else if (strncmp(bytes, "\xff\xd8", 2) != 0)
		ok = FAIL(why, "the camera's answer is no JPEG");
	else
		ok = archive_save_photo(job->muster->archive, job->id, number, bytes,
					json_string_length(image), why);
	json_decref(image);
	return ok;
}

int muster_photo(struct muster_job *job)
{
	json_t *photos = json_object_get(job->report, "photos");
	int number = (int)json_array_size(photos) + 1;
	struct error why;

	if (!job->plugin->rejoin)
		muster_wait(job, 0);

	struct muster_state state = muster_state(job);

	if (!fetch_photo(job, number, &why)) {
		if (muster_active(job) && !json_has_text(job->report, "no_photos", why.text)) {
			json_object_set_new(job->report, "no_photos", json_foreign_text(why.text));
			muster_note(job, "no photo: %s", why.text);
		}
		return 0;
	}
	json_object_del(job->report, "no_photos");
	json_array_append_new(photos, json_pack("{si so so so so so}", "n", number, "time",
						json_time(clock_wall_ms()), "north",
						json_number_or_null(state.north), "east",
						json_number_or_null(state.east), "altitude",
						json_number_or_null(state.altitude), "heading",
						json_number_or_null(state.heading)));
	muster_save(job);
	return number;
}

/* The job, now kept with its report, if it has ended. Otherwise NULL, and `status` says why. */
static json_t *fetch_end(struct muster *muster, const char *id, const char **status)
{
	json_t *job = muster_api(muster, "GET", NULL, NULL, "/jobs/%s", id);

	*status = job ? "running" : "unknown";
	if (!json_has_text(job, "status", "ended")) {
		json_decref(job);
		return NULL;
	}
	archive_save_end(muster->archive, job);
	return job;
}

/* An end that is missed here is fetched when the report is read. */
void report_close(struct muster_job *job)
{
	const char *status;

	json_decref(fetch_end(job->muster, job->id, &status));
}

/* Reading */

static json_t *present(struct muster *muster, const json_t *pair)
{
	json_t *report = json_incref(json_array_get(pair, 0)), *kept = json_array_get(pair, 1);
	const char *status = "";
	json_t *job = json_is_object(kept)
			      ? json_incref(kept)
			      : fetch_end(muster, json_get_text(report, "id"), &status);

	if (!job) {
		json_object_set_new(report, "status", json_string(status));
		return report;
	}
	json_object_set(report, "status", json_object_get(job, "result"));
	json_object_set(report, "reason", json_object_get(job, "reason"));
	json_object_set(report, "ended", json_object_get(job, "ended"));
	if (muster->plugin->conclude)
		muster->plugin->conclude(report, job);
	if (!*json_get_text(report, "summary"))
		json_object_set(report, "summary", json_object_get(job, "reason"));
	json_decref(job);
	return report;
}

static json_t *list_reports(struct muster_call *call)
{
	static const struct param table[] = {
		{ "drone", .type = PARAM_TEXT },
		{ "limit", PARAM_INTEGER, .fallback = "20", .min = 1, .max = 200 },
		{ 0 },
	};
	struct error error;
	json_t *query = params_check(table, call->query, PARAMS_IGNORE_UNKNOWN, &error);

	if (!query)
		return muster_refuse(call, 422, "%s", error.text);

	json_t *pairs = archive_reports(call->muster->archive, NULL,
					json_string_value(json_object_get(query, "drone")),
					json_get_integer(query, "limit"));
	json_t *reports = json_array();

	for (size_t i = 0; i < json_array_size(pairs); i++)
		json_array_append_new(reports, present(call->muster, json_array_get(pairs, i)));
	json_decref(pairs);
	json_decref(query);
	return reports;
}

static json_t *show_report(struct muster_call *call)
{
	json_t *pairs = archive_reports(call->muster->archive, call->name, NULL, 1);
	json_t *report = json_array_size(pairs) ? present(call->muster, json_array_get(pairs, 0))
						: muster_refuse(call, 404, "no such report");

	json_decref(pairs);
	return report;
}

const struct muster_route report_routes[] = {
	{ "GET", "/reports", .answer = list_reports },
	{ "GET", "/reports/{name}", .answer = show_report },
	{ 0 },
};
