/* The declared shape of a JSON message between Muster's own programs. One table ties each member to
 * a field of a struct, and both the writer and the reader use it, so they cannot disagree. A reader
 * refuses a member that is missing, unknown or of the wrong type. What users send is checked with
 * libcommon/base/params.h instead.
 *
 *	#define SHAPE_OF struct task
 *	const struct shape_field task_shape[] = {
 *		FIELD(id),
 *		FIELD(mode, OPTIONAL),
 *		CHOICE("command", kind, command_names),
 *		{ 0 },
 *	};
 *	#undef SHAPE_OF
 */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/base/json_writer.h"

#include <stddef.h>

enum shape_type {
	SHAPE_TEXT,	/* char[]; a longer text is refused */
	SHAPE_BORROWED, /* const char *, into the JSON that was read; "" when empty */
	SHAPE_BOOL,
	SHAPE_INT,
	SHAPE_INT64,
	SHAPE_NUMBER, /* double; NAN is null */
	SHAPE_JSON,   /* json_t *, borrowed; NULL when empty */
	SHAPE_CHOICE,
	SHAPE_AGE,
	SHAPE_OBJECT,
	SHAPE_LIST,
	SHAPE_CUSTOM,
};

/* What becomes of an empty value: "", 0, false, NAN, NULL, or an object whose first field is. */
enum shape_presence {
	SHAPE_REQUIRED, /* written as it is */
	SHAPE_NULLABLE, /* written as null */
	SHAPE_OPTIONAL, /* left out */
};

struct shape_codec {
	void (*write)(struct json_writer *out, const char *key, const void *value);

	/* False if the JSON is wrong. It is NULL when the value is to be emptied. */
	bool (*read)(const json_t *json, void *value);
};

struct shape_field {
	const char *name; /* NULL ends a shape */
	size_t offset, size;
	enum shape_type type;
	enum shape_presence presence;
	int decimals;	       /* of a number; 0 for as many as it takes */
	unsigned accepts;      /* for SHAPE_JSON, a bit for each json_type; 0 for any */
	size_t count_at, most; /* of a list */
	union {
		const char *const *choices;
		const struct shape_field *shape;
		const struct shape_codec *codec;
	};
};

/* Each of these may end with more settings, such as OPTIONAL or `.decimals = 2`. */
#define NULLABLE .presence = SHAPE_NULLABLE
#define OPTIONAL .presence = SHAPE_OPTIONAL
#define IS_OBJECT .accepts = 1 << JSON_OBJECT
#define IS_ARRAY .accepts = 1 << JSON_ARRAY

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression) */
#define FIELD_IN(path) (((SHAPE_OF *)0)->path)
#define FIELD_OF_TYPE(key, path, ...) \
	{ key, offsetof(SHAPE_OF, path), sizeof(FIELD_IN(path)), .type = __VA_ARGS__ }

/* The field's C type decides the member's. */
#define FIELD(path, ...) FIELD_AS(#path, path, __VA_ARGS__)
#define FIELD_AS(key, path, ...) FIELD_OF_TYPE(key, path, _Generic(&FIELD_IN(path), \
	char (*)[]: SHAPE_TEXT, const char **: SHAPE_BORROWED, bool *: SHAPE_BOOL, int *: SHAPE_INT, \
	int64_t *: SHAPE_INT64, double *: SHAPE_NUMBER, json_t **: SHAPE_JSON), __VA_ARGS__)

/* An enum, by its name in a list that ends with NULL. */
#define CHOICE(key, path, names, ...) FIELD_OF_TYPE(key, path, SHAPE_CHOICE, .choices = names, __VA_ARGS__)

/* A moment on clock_now_ms(), sent as its age at the message's stamp. 0, for never, is null. */
#define AGE(key, path) FIELD_OF_TYPE(key, path, SHAPE_AGE, NULLABLE)

/* A struct with a shape of its own. */
#define NESTED(key, path, inner, ...) FIELD_OF_TYPE(key, path, SHAPE_OBJECT, .shape = inner, __VA_ARGS__)

/* An object made of some fields of the same struct. It is null while the first is empty. */
#define GROUP(key, ...) \
	{ key, .type = SHAPE_OBJECT, NULLABLE, .shape = (const struct shape_field[]){ __VA_ARGS__, { 0 } } }

/* An array of structs, of which the size_t `count` tells how many are in use. */
#define LIST(key, path, count, inner) FIELD_OF_TYPE(key, path[0], SHAPE_LIST, .shape = inner, \
	.count_at = offsetof(SHAPE_OF, count), .most = ARRAY_LEN(FIELD_IN(path)))

#define CUSTOM(key, path, how) FIELD_OF_TYPE(key, path, SHAPE_CUSTOM, .codec = &(how))
/* NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression) */
/* clang-format on */

/* `stamp_ms` matters only to a shape that has an AGE. */
void shape_write(struct json_writer *out, const char *key, const struct shape_field *shape,
		 const void *value, int64_t stamp_ms);
char *shape_to_text(const struct shape_field *shape, const void *value,
		    int64_t stamp_ms) NEVER_NULL;
json_t *shape_to_json(const struct shape_field *shape, const void *value,
		      int64_t stamp_ms) NEVER_NULL;

/* Sets every declared field and no other. On a refusal, which names the member, all are empty. */
bool shape_read(const struct shape_field *shape, const json_t *json, int64_t stamp_ms, void *out,
		struct error *error);

/* The same, but it skips members that are not declared. That is for a library that users build into
 * their programs, which must go on working with later daemons. */
bool shape_read_known(const struct shape_field *shape, const json_t *json, int64_t stamp_ms,
		      void *out, struct error *error);

/* Empties every declared field. */
void shape_clear(const struct shape_field *shape, void *out);
