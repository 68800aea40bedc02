/* jansson, with its traps closed: NaN, bytes that are not UTF-8, 5 against 5.0, noisy decimals. */
#pragma once

#include "libcommon/base/base.h"

#include <jansson.h>

/* Ten digits keep seven decimals of a longitude. Send times as integers. */
#define JSON_WIRE (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10))

/* The compact text, for free(). */
char *json_to_text(const json_t *value);

/* NULL if the bytes are not JSON, with the line and the cause. */
json_t *json_parse(const void *bytes, size_t length, struct error *error);

/* Reads a file that a user may have written; the error names the file. */
json_t *json_parse_file(const char *path, size_t max_bytes, struct error *error);

/* What users send is later wrapped, stored and passed on, so it stays far below the depth at which
 * jansson, SQLite or another's parser would give up. */
enum { JSON_USERS_MAX_DEPTH = 32 };
bool json_nests_within(const json_t *value, int levels);

/* NAN, our word for unknown, becomes null. */
json_t *json_number_or_null(double value);

/* A string from outside, where bytes that are not UTF-8 become '?'. NULL becomes null. */
json_t *json_foreign_text(const char *text);

/* The same, but "" becomes null too. */
json_t *json_text_or_null(const char *text);

/* As clock_format() writes it. */
json_t *json_time(int64_t wall_ms);

/* Sorts an array of objects by a member that is text. */
void json_sort_by_text(json_t *array, const char *key);

/* Members of messages between our own programs. An absent or mistyped one reads as "", NAN, 0 or
 * false. What users send is checked with libcommon/base/params.h instead. */
const char *json_get_text(const json_t *object, const char *key) NEVER_NULL;
bool json_has_text(const json_t *object, const char *key, const char *text);
double json_get_number(const json_t *object, const char *key);
int64_t json_get_integer(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
