/* Writes compact JSON text straight into a growing buffer: whole jansson values, or members one by
 * one where a tree would cost too much. The text is valid whatever bytes and numbers it is given.
 *
 *	struct json_writer out = { 0 };
 *
 *	json_begin_object(&out, NULL);
 *	json_write_text(&out, "name", name);
 *	json_end_object(&out);
 *	return json_writer_finish(&out);
 *
 * `key` is the member's name, a constant that needs no escaping, or NULL outside an object. */
#pragma once

#include "libcommon/base/base.h"

#include <jansson.h>
#include <string.h>

struct json_writer {
	char *text;
	size_t length, capacity;
};

/* Terminates the text and returns it, for free(). `length` stays valid. */
char *json_writer_finish(struct json_writer *out) NEVER_NULL;

void json_writer_grow(struct json_writer *out, size_t more);

/* Writes the comma and the key, and returns where a value of up to `room` bytes goes. Pass the
 * value's end to json_end_value(). Inline, so that a key's length is known when compiling. */
static inline char *json_begin_value(struct json_writer *out, const char *key, size_t room)
{
	size_t key_length = key ? strlen(key) : 0, needed = key_length + room + sizeof(",\"\":");

	if (out->capacity - out->length < needed)
		json_writer_grow(out, needed);

	char *at = out->text + out->length;

	if (out->length && at[-1] != '{' && at[-1] != '[' && at[-1] != ':')
		*at++ = ',';
	if (!key)
		return at;
	*at++ = '"';
	return mempcpy(mempcpy(at, key, key_length), "\":", 2);
}

static inline void json_end_value(struct json_writer *out, const char *end)
{
	out->length = end - out->text;
}

/* Text that is JSON already: a value or, with a NULL key, some members without their braces. */
static inline void json_write_raw(struct json_writer *out, const char *key, const char *json,
				  size_t length)
{
	json_end_value(out, mempcpy(json_begin_value(out, key, length), json, length));
}

static inline void json_begin_object(struct json_writer *out, const char *key)
{
	json_write_raw(out, key, "{", 1);
}

static inline void json_begin_array(struct json_writer *out, const char *key)
{
	json_write_raw(out, key, "[", 1);
}

void json_end_object(struct json_writer *out);
void json_end_array(struct json_writer *out);

static inline void json_write_null(struct json_writer *out, const char *key)
{
	json_write_raw(out, key, "null", 4);
}

static inline void json_write_bool(struct json_writer *out, const char *key, bool value)
{
	json_write_raw(out, key, value ? "true" : "false", value ? 4 : 5);
}

void json_write_integer(struct json_writer *out, const char *key, int64_t value);

/* With that many decimals, up to 9. NAN, and a number too large for them, become null. */
void json_write_fixed(struct json_writer *out, const char *key, double value, int decimals);

/* In the fewest digits that read back as the same double, or the same float. NAN becomes null. */
void json_write_double(struct json_writer *out, const char *key, double value);
void json_write_float(struct json_writer *out, const char *key, float value);

/* NULL becomes null, and a byte that is not UTF-8 becomes '?'. */
void json_write_text(struct json_writer *out, const char *key, const char *text);

/* NULL becomes null. Reals get ten digits, which keep seven decimals of a longitude. */
void json_write_value(struct json_writer *out, const char *key, const json_t *value);

/* An object's members, without its braces. */
void json_write_members(struct json_writer *out, const json_t *object);
