#include "libcommon/base/json_writer.h"

#include "libcommon/base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_CAPACITY = 512, NUMBER_SIZE = 40, MAX_DECIMALS = 9, REAL_DIGITS = 10 };

static const double powers_of_ten[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };

void json_writer_grow(struct json_writer *out, size_t more)
{
	out->capacity = MAX(MAX(2 * out->capacity, FIRST_CAPACITY), out->length + more);
	out->text = xreallocarray(out->text, out->capacity, 1);
}

static void append(struct json_writer *out, const void *bytes, size_t length)
{
	if (!out->text || out->capacity - out->length < length)
		json_writer_grow(out, length);
	memcpy(out->text + out->length, bytes, length);
	out->length += length;
}

char *json_writer_finish(struct json_writer *out)
{
	append(out, "", 1);
	out->length--;
	return out->text;
}

void json_end_object(struct json_writer *out)
{
	append(out, "}", 1);
}

void json_end_array(struct json_writer *out)
{
	append(out, "]", 1);
}

/* Numbers */

void json_write_integer(struct json_writer *out, const char *key, int64_t value)
{
	json_end_value(out, decimal_put(json_begin_value(out, key, NUMBER_SIZE), value, 0));
}

void json_write_fixed(struct json_writer *out, const char *key, double value, int decimals)
{
	double scaled = round(value * powers_of_ten[decimals]);
	char *at = json_begin_value(out, key, NUMBER_SIZE);

	json_end_value(out, fabs(scaled) < 0x1p53 ? decimal_put(at, (int64_t)scaled, decimals)
						  : stpcpy(at, "null"));
}

/* Keeps a point or an exponent, so that the number reads back as a real. */
static char *put_digits(char *at, double value, int digits)
{
	char *end = at + snprintf(at, NUMBER_SIZE, "%.*g", digits, value);
	char *comma = strchr(at, ','); /* of a locale that a plugin has set */

	if (comma)
		*comma = '.';
	return strpbrk(at, ".e") ? end : stpcpy(end, ".0");
}

/* Drops zeros at the end, but for the first decimal. */
static char *put_trimmed(char *at, int64_t scaled, int decimals)
{
	for (; decimals > 1 && scaled % 10 == 0; decimals--)
		scaled /= 10;
	return decimal_put(at, scaled, decimals);
}

/* A double from 1 up, such as a coordinate, in the fewest digits that read back as it: they end
 * once the rest is nearer than halfway to its neighbour (Steele and White). */
static char *put_shortest(char *at, double value)
{
	enum { BITS = DBL_MANT_DIG + 1 };
	const uint64_t one = UINT64_C(1) << BITS;
	int64_t whole = (int64_t)value;
	uint64_t rest = (uint64_t)((value - (double)whole) * (double)one);
	uint64_t margin = UINT64_C(2) << (63 - __builtin_clzll((uint64_t)whole));

	at = stpcpy(decimal_put(at, whole, 0), ".");
	do {
		rest *= 10;
		margin *= 10;
		*at++ = (char)('0' + (rest >> BITS));
		rest &= one - 1;
	} while (rest >= margin && one - rest >= margin);
	if (rest > one / 2)
		at[-1]++;
	return at;
}

/* Most readings have few decimals. Division rounds as a reader's strtod() does, so it proves that
 * the short form reads back as the same value. */
static char *put_exact(char *at, double value, bool is_float)
{
	if (!isfinite(value))
		return stpcpy(at, "null");
	if (signbit(value))
		*at++ = '-';
	value = fabs(value);
	if (!is_float && value >= 1 && value < 1e12)
		return put_shortest(at, value);
	for (int decimals = is_float ? 1 : MAX_DECIMALS; decimals <= MAX_DECIMALS && value < 1e6;
	     decimals++) {
		double scale = powers_of_ten[decimals], digits = rint(value * scale);

		if (is_float ? (float)(digits / scale) == (float)value : digits / scale == value)
			return put_trimmed(at, (int64_t)digits, decimals);
	}
	return put_digits(at, value, is_float ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG);
}

void json_write_double(struct json_writer *out, const char *key, double value)
{
	json_end_value(out, put_exact(json_begin_value(out, key, NUMBER_SIZE), value, false));
}

void json_write_float(struct json_writer *out, const char *key, float value)
{
	json_end_value(out, put_exact(json_begin_value(out, key, NUMBER_SIZE), value, true));
}

/* With REAL_DIGITS digits. The usual sizes are spared the cost of printf(). */
static char *put_real(char *at, double value)
{
	double size = fabs(value);
	int decimals = MAX_DECIMALS;

	/* Rounding the largest doubles up would give a number that no reader takes. */
	if (size >= 1e9 || (size < 1 && rint(value * 1e4) / 1e4 != value))
		return put_digits(at, value, size > 1e308 ? DBL_DECIMAL_DIG : REAL_DIGITS);
	while (size >= powers_of_ten[REAL_DIGITS - decimals])
		decimals--;
	if (signbit(value))
		*at++ = '-';
	return put_trimmed(at, llrint(size * powers_of_ten[decimals]), decimals);
}

/* Text */

/* The length of the UTF-8 character that starts with a byte above 127, or 0 if there is none. */
static size_t character_length(const uint8_t *at, const uint8_t *end)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
	uint32_t code = *at & (0x7f >> length);

	if (!length || length > (size_t)(end - at))
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code >= least[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}

/* Returns how many bytes it took. */
static size_t append_special(struct json_writer *out, const uint8_t *at, const uint8_t *end)
{
	static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
	const char *special = *at ? strchr(specials, *at) : NULL;
	size_t length = *at > 127 ? character_length(at, end) : 0;
	char escape[sizeof("\\u0000")];

	if (length)
		append(out, at, length);
	else if (*at > 127)
		append(out, "?", 1);
	else if (special)
		append(out, (char[]){ '\\', letters[special - specials] }, 2);
	else
		append(out, escape, snprintf(escape, sizeof(escape), "\\u%04X", *at));
	return length ?: 1;
}

static void write_string(struct json_writer *out, const char *key, const char *text, size_t length)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + length;

	json_write_raw(out, key, "\"", 1);
	while (at < end) {
		const uint8_t *plain = at;

		while (at < end && *at >= ' ' && *at <= 127 && *at != '"' && *at != '\\')
			at++;
		append(out, plain, at - plain);
		if (at < end)
			at += append_special(out, at, end);
	}
	append(out, "\"", 1);
}

void json_write_text(struct json_writer *out, const char *key, const char *text)
{
	if (text)
		write_string(out, key, text, strlen(text));
	else
		json_write_null(out, key);
}

/* jansson's values */

void json_write_members(struct json_writer *out, const json_t *object)
{
	json_t *members = (json_t *)object;

	for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at)) {
		write_string(out, NULL, json_object_iter_key(at), json_object_iter_key_len(at));
		append(out, ":", 1);
		json_write_value(out, NULL, json_object_iter_value(at));
	}
}

void json_write_value(struct json_writer *out, const char *key, const json_t *value)
{
	switch (value ? json_typeof(value) : JSON_NULL) {
	case JSON_OBJECT:
		json_begin_object(out, key);
		json_write_members(out, value);
		json_end_object(out);
		break;
	case JSON_ARRAY:
		json_begin_array(out, key);
		for (size_t i = 0; i < json_array_size(value); i++)
			json_write_value(out, NULL, json_array_get(value, i));
		json_end_array(out);
		break;
	case JSON_STRING:
		write_string(out, key, json_string_value(value), json_string_length(value));
		break;
	case JSON_INTEGER:
		json_write_integer(out, key, json_integer_value(value));
		break;
	case JSON_REAL:
		json_end_value(out, put_real(json_begin_value(out, key, NUMBER_SIZE),
					     json_real_value(value)));
		break;
	case JSON_TRUE:
	case JSON_FALSE:
		json_write_bool(out, key, json_is_true(value));
		break;
	case JSON_NULL:
		json_write_null(out, key);
		break;
	}
}
