/* What a plugin can call outside a job. */
#include "plugins/sdk/service.h"

#include <stdlib.h>

json_t *muster_api(struct muster *muster, const char *method, json_t *body,
		   struct muster_problem *problem, const char *path_format, ...)
{
	struct fleet_reply reply = { .error = { "no such method" } };
	char *path;
	va_list args;

	va_start(args, path_format);
	path = xvasprintf(path_format, args);
	va_end(args);

	struct fleet_request request = { .method = plugin_api_method(method),
					 .path = path,
					 .body = body };

	if (request.method == HTTP_GET)
		request.timeout_ms = PLUGIN_API_QUICK_MS;
	if (request.method)
		plugin_api_call(muster->api, &request, &reply);
	if (!reply.json && problem) {
		problem->status = reply.status;
		TEXT_SET(problem->text, "%s", reply.error.text);
	}
	json_decref(body);
	free(path);
	return reply.json;
}

json_t *muster_start_job(struct muster *muster, const char *drone, json_t *args,
			 struct muster_problem *problem)
{
	char *escaped = http_escape(drone);
	json_t *job = muster_api(muster, "POST",
				 json_pack("{ss so*}", "plugin", muster->plugin->id, "args", args),
				 problem, "/drones/%s/job", escaped);

	free(escaped);
	return job;
}

bool muster_store(struct muster *muster, const char *shelf, const char *key, const json_t *value)
{
	return archive_put(muster->archive, shelf, key, value, ARCHIVE_WAIT);
}

json_t *muster_load(struct muster *muster, const char *shelf, const char *key)
{
	json_t *found = archive_get(muster->archive, shelf, key);
	json_t *value = json_incref(json_object_get(found, key));

	json_decref(found);
	return value;
}

json_t *muster_load_all(struct muster *muster, const char *shelf)
{
	return archive_get(muster->archive, shelf, NULL);
}

size_t muster_count(struct muster *muster, const char *shelf)
{
	return archive_count(muster->archive, shelf);
}

void muster_post(struct muster *muster, json_t *event)
{
	if (muster->plugin->on_event)
		handlers_post(muster->handlers, event);
	else
		json_decref(event);
}

void muster_log(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	log_info("%s", text);
}
