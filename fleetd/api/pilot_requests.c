/* Finds the pilot on whose behalf a plugin is acting. */
#include "fleetd/api/pilot_requests.h"

#include "fleetd/api/auth.h"

#include <string.h>

static bool is_name(const char *text, size_t length, const char *name)
{
	return length && strlen(name) == length && memcmp(text, name, length) == 0;
}

static bool means_drone(const char *text, size_t length, const struct drone *drone)
{
	return is_name(text, length, drone->name) || is_name(text, length, drone->address) ||
	       is_name(text, length, json_get_text(drone_job(drone), "id"));
}

static bool path_names(const char *path, const struct drone *drone)
{
	for (; *path; path += strspn(path, "/")) {
		size_t length = strcspn(path, "/");

		if (means_drone(path, length, drone))
			return true;
		path += length;
	}
	return false;
}

static bool object_names(json_t *object, const struct drone *drone)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		if (means_drone(json_string_value(value), json_string_length(value), drone))
			return true;
	return false;
}

const char *pilot_asking_about(const struct plugin *plugin, const struct drone *drone)
{
	const struct pilot_request *each;
	struct error ignored;

	LIST_FOREACH(each, &plugin->pilot_requests, link)
		if (path_names(http_request_param(each->request, "path"), drone) ||
		    object_names(http_request_query(each->request, &ignored), drone) ||
		    object_names(http_request_json(each->request, &ignored), drone))
			return auth_caller(each->request)->name;
	return NULL;
}
