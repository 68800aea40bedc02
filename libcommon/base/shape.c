#include "libcommon/base/shape.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* NOLINTBEGIN(misc-no-recursion): as deep as the declared shapes nest */

#define AT(type, base, offset) (*(type *)((char *)(base) + (offset)))
#define VALUE(type) AT(type, base, field->offset)

static bool is_empty(const struct shape_field *field, const void *base)
{
	switch (field->type) {
	case SHAPE_TEXT:
		return !VALUE(char);
	case SHAPE_BORROWED:
		return !VALUE(const char *) || !*VALUE(const char *);
	case SHAPE_BOOL:
		return !VALUE(bool);
	case SHAPE_INT:
	case SHAPE_CHOICE:
		return !VALUE(int);
	case SHAPE_INT64:
	case SHAPE_AGE:
		return !VALUE(int64_t);
	case SHAPE_NUMBER:
		return isnan(VALUE(double));
	case SHAPE_JSON:
		return !VALUE(json_t *);
	case SHAPE_OBJECT:
		return is_empty(field->shape, &VALUE(char));
	default:
		return false;
	}
}

static void write_field(struct json_writer *out, const struct shape_field *field, const void *base,
			int64_t stamp_ms)
{
	const char *key = field->name;

	switch (field->type) {
	case SHAPE_TEXT:
		json_write_text(out, key, &VALUE(char));
		break;
	case SHAPE_BORROWED:
		json_write_text(out, key, VALUE(const char *) ?: "");
		break;
	case SHAPE_BOOL:
		json_write_bool(out, key, VALUE(bool));
		break;
	case SHAPE_INT:
		json_write_integer(out, key, VALUE(int));
		break;
	case SHAPE_INT64:
		json_write_integer(out, key, VALUE(int64_t));
		break;
	case SHAPE_NUMBER:
		if (field->decimals)
			json_write_fixed(out, key, VALUE(double), field->decimals);
		else
			json_write_double(out, key, VALUE(double));
		break;
	case SHAPE_JSON:
		json_write_value(out, key, VALUE(json_t *));
		break;
	case SHAPE_CHOICE:
		json_write_text(out, key, field->choices[VALUE(int)]);
		break;
	case SHAPE_AGE:
		json_write_integer(out, key, stamp_ms - VALUE(int64_t));
		break;
	case SHAPE_OBJECT:
		shape_write(out, key, field->shape, &VALUE(char), stamp_ms);
		break;
	case SHAPE_LIST:
		json_begin_array(out, key);
		for (size_t i = 0; i < AT(size_t, base, field->count_at); i++)
			shape_write(out, NULL, field->shape, &VALUE(char) + i * field->size,
				    stamp_ms);
		json_end_array(out);
		break;
	case SHAPE_CUSTOM:
		field->codec->write(out, key, &VALUE(char));
	}
}

void shape_write(struct json_writer *out, const char *key, const struct shape_field *shape,
		 const void *value, int64_t stamp_ms)
{
	json_begin_object(out, key);
	for (const struct shape_field *field = shape; field->name; field++) {
		if (field->presence == SHAPE_REQUIRED || !is_empty(field, value))
			write_field(out, field, value, stamp_ms);
		else if (field->presence == SHAPE_NULLABLE)
			json_write_null(out, field->name);
	}
	json_end_object(out);
}

char *shape_to_text(const struct shape_field *shape, const void *value, int64_t stamp_ms)
{
	struct json_writer out = { 0 };

	shape_write(&out, NULL, shape, value, stamp_ms);
	return json_writer_finish(&out);
}

json_t *shape_to_json(const struct shape_field *shape, const void *value, int64_t stamp_ms)
{
	char *text = shape_to_text(shape, value, stamp_ms);
	json_t *json = must(json_loads(text, 0, NULL));

	free(text);
	return json;
}

static void clear_field(const struct shape_field *field, void *base)
{
	if (field->type == SHAPE_BORROWED)
		VALUE(const char *) = "";
	else if (field->type == SHAPE_NUMBER)
		VALUE(double) = NAN;
	else if (field->type == SHAPE_OBJECT)
		shape_clear(field->shape, &VALUE(char));
	else if (field->type == SHAPE_LIST)
		AT(size_t, base, field->count_at) = 0;
	else if (field->type == SHAPE_CUSTOM)
		field->codec->read(NULL, &VALUE(char));
	else
		memset(&VALUE(char), 0, field->size);
}

void shape_clear(const struct shape_field *shape, void *out)
{
	for (const struct shape_field *field = shape; field->name; field++)
		clear_field(field, out);
}

struct reading {
	int64_t stamp_ms;
	bool skips_unknown;
};

static bool read_object(const struct shape_field *shape, const json_t *json, struct reading how,
			void *out, struct error *error);

static bool read_text(const struct shape_field *field, const json_t *json, void *base,
		      struct error *error)
{
	if (!json_is_string(json))
		return FAIL(error, "must be a string");
	if (field->type == SHAPE_BORROWED)
		VALUE(const char *) = json_string_value(json);
	else if (json_string_length(json) < field->size)
		strncpy(&VALUE(char), json_string_value(json), field->size);
	else
		return FAIL(error, "must be at most %zu bytes", field->size - 1);
	return true;
}

static bool read_integer(const struct shape_field *field, const json_t *json, struct reading how,
			 void *base, struct error *error)
{
	int64_t value = json_integer_value(json);

	if (!json_is_integer(json))
		return FAIL(error, "must be an integer");
	if (field->type == SHAPE_AGE)
		return !__builtin_sub_overflow(how.stamp_ms, value, &VALUE(int64_t)) ||
		       FAIL(error, "is out of range");
	if (field->type == SHAPE_INT64)
		VALUE(int64_t) = value;
	else if (value >= INT_MIN && value <= INT_MAX)
		VALUE(int) = (int)value;
	else
		return FAIL(error, "is out of range");
	return true;
}

static bool read_choice(const struct shape_field *field, const json_t *json, void *base,
			struct error *error)
{
	VALUE(int) = text_index(field->choices, json_string_value(json));
	if (VALUE(int) >= 0)
		return true;
	error_set(error, "must be %s", field->choices[0]);
	for (const char *const *name = field->choices + 1; *name; name++)
		error_set(error, "%s%s%s", error->text, name[1] ? ", " : " or ", *name);
	return false;
}

static bool read_list(const struct shape_field *field, const json_t *json, struct reading how,
		      void *base, struct error *error)
{
	size_t count = json_array_size(json);

	if (!json_is_array(json) || count > field->most)
		return FAIL(error, "must be a list of at most %zu", field->most);
	AT(size_t, base, field->count_at) = count;
	for (size_t i = 0; i < count; i++)
		if (!read_object(field->shape, json_array_get(json, i), how,
				 &VALUE(char) + i * field->size, error))
			return FAIL(error, "has a fault in item %zu: %s", i + 1, error->text);
	return true;
}

/* A refusal says what is wrong with the member, in words that follow its name. */
static bool read_field(const struct shape_field *field, const json_t *json, struct reading how,
		       void *base, struct error *error)
{
	switch (field->type) {
	case SHAPE_TEXT:
	case SHAPE_BORROWED:
		return read_text(field, json, base, error);
	case SHAPE_BOOL:
		VALUE(bool) = json_is_true(json);
		return json_is_boolean(json) || FAIL(error, "must be true or false");
	case SHAPE_NUMBER:
		VALUE(double) = json_is_null(json) ? NAN : json_number_value(json);
		return json_is_number(json) || json_is_null(json) ||
		       FAIL(error, "must be a number");
	case SHAPE_JSON:
		VALUE(const json_t *) = json;
		return !field->accepts || field->accepts & 1U << json_typeof(json) ||
		       FAIL(error, "must be %s",
			    field->accepts & 1 << JSON_OBJECT ? "an object" : "a list");
	case SHAPE_CHOICE:
		return read_choice(field, json, base, error);
	case SHAPE_OBJECT:
		return read_object(field->shape, json, how, &VALUE(char), error) ||
		       FAIL(error, "has a fault: %s", error->text);
	case SHAPE_LIST:
		return read_list(field, json, how, base, error);
	case SHAPE_CUSTOM:
		return field->codec->read(json, &VALUE(char)) || FAIL(error, "is malformed");
	default:
		return read_integer(field, json, how, base, error);
	}
}

static const char *unknown_member(const struct shape_field *shape, const json_t *json)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)json, key, value) {
		const struct shape_field *field = shape;

		while (field->name && strcmp(field->name, key) != 0)
			field++;
		if (!field->name)
			break;
	}
	return key;
}

static bool read_object(const struct shape_field *shape, const json_t *json, struct reading how,
			void *out, struct error *error)
{
	size_t known = 0;

	if (!json_is_object(json))
		return FAIL(error, "it is not a JSON object");
	for (const struct shape_field *field = shape; field->name; field++) {
		const json_t *member = json_object_get(json, field->name);

		known += member != NULL;
		if (!member && field->presence != SHAPE_OPTIONAL)
			return FAIL(error, "%s is missing", field->name);
		if (!member || (json_is_null(member) && field->presence != SHAPE_REQUIRED))
			clear_field(field, out);
		else if (!read_field(field, member, how, out, error))
			return FAIL(error, "%s %s", field->name, error->text);
	}
	return how.skips_unknown || known == json_object_size(json) ||
	       FAIL(error, "%.40s is not one of its members", unknown_member(shape, json));
}

static bool read_or_clear(const struct shape_field *shape, const json_t *json, struct reading how,
			  void *out, struct error *error)
{
	if (read_object(shape, json, how, out, error))
		return true;
	shape_clear(shape, out);
	return false;
}

bool shape_read(const struct shape_field *shape, const json_t *json, int64_t stamp_ms, void *out,
		struct error *error)
{
	return read_or_clear(shape, json, (struct reading){ stamp_ms, false }, out, error);
}

bool shape_read_known(const struct shape_field *shape, const json_t *json, int64_t stamp_ms,
		      void *out, struct error *error)
{
	return read_or_clear(shape, json, (struct reading){ stamp_ms, true }, out, error);
}

/* NOLINTEND(misc-no-recursion) */
