#include "libcommon/base/json.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/file.h"
#include "libcommon/base/json_writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

char *json_to_text(const json_t *value)
{
	struct json_writer out = { 0 };

	json_write_value(&out, NULL, value);
	return json_writer_finish(&out);
}

json_t *json_parse(const void *bytes, size_t length, struct error *error)
{
	json_error_t cause;
	json_t *value = json_loadb(length ? bytes : "", length,
				   JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &cause);

	if (!value)
		error_set(error, "line %d: %s%s", cause.line, cause.text,
			  strstr(cause.text, "'\xc2\xa0'") ? ", which is a no-break space" : "");
	return value;
}

json_t *json_parse_file(const char *path, size_t max_bytes, struct error *error)
{
	size_t length;
	char *text = file_read_text(path, max_bytes, &length, error);

	if (!text)
		return NULL;

	json_t *value = json_parse(text, length, error);

	if (!value)
		error_set(error, "%s: %s", path, error->text);
	free(text);
	return value;
}

bool json_nests_within(const json_t *value, int levels)
{
	json_t *container = (json_t *)value, *inner;
	const char *key;
	size_t index;

	if (!levels)
		return !json_is_array(value) && !json_is_object(value);
	json_array_foreach(container, index, inner)
		if (!json_nests_within(inner, levels - 1))
			return false;
	json_object_foreach(container, key, inner)
		if (!json_nests_within(inner, levels - 1))
			return false;
	return true;
}

json_t *json_number_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_foreign_text(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();

	if (string || !text)
		return string;

	char *ascii = xstrdup(text);

	for (char *at = ascii; *at; at++)
		if (*at & 0x80)
			*at = '?';
	string = json_string(ascii);
	free(ascii);
	return string;
}

json_t *json_text_or_null(const char *text)
{
	return json_foreign_text(text && *text ? text : NULL);
}

json_t *json_time(int64_t wall_ms)
{
	char text[CLOCK_TEXT_SIZE];

	clock_format(wall_ms, text);
	return json_string(text);
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

bool json_has_text(const json_t *object, const char *key, const char *text)
{
	return strcmp(json_get_text(object, key), text) == 0;
}

double json_get_number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static int compare_by_text(const void *left, const void *right, void *key)
{
	return strcmp(json_get_text(*(json_t *const *)left, key),
		      json_get_text(*(json_t *const *)right, key));
}

void json_sort_by_text(json_t *array, const char *key)
{
	size_t count = json_array_size(array);
	json_t **items = xcalloc(count + 1, sizeof(json_t *));

	for (size_t i = 0; i < count; i++)
		items[i] = json_incref(json_array_get(array, i));
	qsort_r(items, count, sizeof(json_t *), compare_by_text, (char *)key);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(array, i, items[i]);
	free(items);
}
