#include "broker/de/module_id.h"

#include "broker/de/hub.h"

#include <string.h>

static bool is_text(const json_t *value)
{
	return json_is_string(value) && json_string_length(value) < DE_TEXT_SIZE;
}

static bool is_type(const json_t *value)
{
	return json_is_integer(value) && json_integer_value(value) >= 0 &&
	       json_integer_value(value) <= UINT32_MAX;
}

static bool is_camera(const json_t *value)
{
	return is_text(json_object_get(value, "id"));
}

/* [], {}, "", null and nothing at all each mean none. */
static bool is_list(const json_t *value, bool (*is_element)(const json_t *), size_t most)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!is_element(json_array_get(value, i)))
			return false;
	return json_array_size(value) <= most && !json_object_size(value) &&
	       !json_string_length(value) && !json_is_number(value);
}

static json_t *list_of(json_t *value)
{
	return json_is_array(value) ? json_incref(value) : json_array();
}

static json_t *sorted_cameras(const json_t *cameras)
{
	json_t *sorted = must(json_array());

	for (size_t i = 0; i < json_array_size(cameras); i++) {
		json_t *camera = json_array_get(cameras, i);
		size_t at = i;

		while (at && strcmp(json_get_text(json_array_get(sorted, at - 1), "id"),
				    json_get_text(camera, "id")) > 0)
			at--;
		json_array_insert(sorted, at, camera);
	}
	return sorted;
}

static const char *check(const json_t *id, const json_t *cameras)
{
	if (!is_text(json_object_get(id, "a")) || !*json_get_text(id, "a") ||
	    !is_text(json_object_get(id, "b")) || !is_text(json_object_get(id, "e")))
		return "an ID's a, b or e is not a string of up to 127 bytes";
	if (!is_list(json_object_get(id, "c"), is_type, HUB_MAX_TYPES))
		return "an ID's c is not a list of up to 512 types";
	if (!is_list(json_object_get(id, "d"), is_text, HUB_MAX_TYPES))
		return "an ID's d is not a list of strings";
	if (!is_list(cameras, is_camera, HUB_MAX_CAMERAS))
		return "an ID's m is not a list of up to 32 cameras, each with an id";
	return NULL;
}

json_t *module_id_read(const json_t *id, const char **problem)
{
	bool has_cameras = strncmp(json_get_text(id, "b"), "camera", strlen("camera")) == 0;
	const json_t *cameras = has_cameras ? json_object_get(id, "m") : NULL;
	json_t *started = json_object_get(id, "u");

	*problem = check(id, cameras);
	if (*problem)
		return NULL;
	return must(json_pack("{ss ss ss ss so so sO? ss? sI so}", "id", json_get_text(id, "a"),
			      "class", json_get_text(id, "b"), "key", json_get_text(id, "e"),
			      "version", json_string_value(json_object_get(id, "v")) ?: "na",
			      "features", list_of(json_object_get(id, "d")), "subscriptions",
			      list_of(json_object_get(id, "c")), "started",
			      json_is_number(started) ? started : NULL, "serial",
			      json_string_value(json_object_get(id, "s")), "hardware_type",
			      (json_int_t)json_get_integer(id, "t"), "cameras",
			      sorted_cameras(cameras)));
}
