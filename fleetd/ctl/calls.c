/* Calls to the API. */
#include "fleetd/ctl/ctl.h"

#include <stdlib.h>
#include <string.h>

enum { PATH_SIZE = 1024, POLL_TIMEOUT_MS = 3000 };

struct fleet_client *ctl_api(struct ctl *ctl)
{
	if (!ctl->api)
		ctl->api = fleet_client_new(&ctl->access);
	return ctl->api;
}

static bool call(struct ctl *ctl, const struct fleet_request *request, struct fleet_reply *reply)
{
	struct fleet_request at_site = *request;
	char path[PATH_SIZE + NAME_SIZE + 8];

	if (ctl->site) {
		TEXT_SET(path, "%s%csite=%s", request->path, strchr(request->path, '?') ? '&' : '?',
			 ctl->site);
		at_site.path = path;
	}
	return fleet_client_call(ctl_api(ctl), &at_site, reply);
}

json_t *ctl_call(struct ctl *ctl, const struct fleet_request *request)
{
	struct fleet_reply reply;

	if (call(ctl, request, &reply))
		return reply.json;
	if (reply.outcome == HTTP_ANSWERED)
		ctl_fail(EXIT_FAILURE, "%s", reply.error.text);
	if (reply.outcome != HTTP_NOT_SENT && request->method != HTTP_GET)
		ctl_fail(EXIT_UNREACHABLE, "%s; the request may have been carried out all the same",
			 reply.error.text);
	ctl_fail(EXIT_UNREACHABLE, "%s", reply.error.text);
}

json_t *ctl_get(struct ctl *ctl, const char *path_format, ...)
{
	char path[PATH_SIZE];
	va_list args;

	va_start(args, path_format);
	text_vformat(path, sizeof(path), path_format, args);
	va_end(args);
	return ctl_call(ctl, &(struct fleet_request){ .method = HTTP_GET, .path = path });
}

json_t *ctl_send(struct ctl *ctl, enum http_method method, json_t *taken_body,
		 const char *path_format, ...)
{
	char path[PATH_SIZE];
	va_list args;

	va_start(args, path_format);
	text_vformat(path, sizeof(path), path_format, args);
	va_end(args);

	json_t *answer = ctl_call(ctl, &(struct fleet_request){ method, path, .body = taken_body });

	json_decref(taken_body);
	return answer;
}

json_t *ctl_try_get(struct ctl *ctl, struct error *error, const char *path_format, ...)
{
	char path[PATH_SIZE];
	const struct fleet_request request = { HTTP_GET, path, .timeout_ms = POLL_TIMEOUT_MS };
	struct fleet_reply reply;
	va_list args;

	va_start(args, path_format);
	text_vformat(path, sizeof(path), path_format, args);
	va_end(args);
	if (call(ctl, &request, &reply))
		return reply.json;
	*error = reply.error;
	return NULL;
}

json_t *ctl_url(struct ctl *ctl, const char *path)
{
	struct fleet_location location;
	struct error error;

	if (!fleet_client_locate(ctl_api(ctl), &location, &error))
		ctl_fail(EXIT_UNREACHABLE, "%s", error.text);

	json_t *url = json_sprintf("%s%s", location.url, path);

	fleet_location_free(&location);
	return url;
}
