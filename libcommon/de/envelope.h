/* A DroneEngage message: a JSON envelope and, if it is binary, a NUL and a tail. No I/O. */
#pragma once

#include "libcommon/base/json.h"

enum { DE_TEXT_SIZE = 128 };

/* `ty` */
enum de_routing {
	DE_INTERMODULE, /* uv */
	DE_GROUP,	/* g */
	DE_INDIVIDUAL,	/* i */
	DE_SYSTEM,	/* s */
	DE_UNKNOWN_ROUTING,
};

struct de_envelope {
	enum de_routing routing;
	uint32_t type; /* mt */

	bool has_key, has_target, has_permissions;
	uint32_t permissions;	   /* p */
	char key[DE_TEXT_SIZE];	   /* GU, or e, where the Node client puts it */
	char target[DE_TEXT_SIZE]; /* tg */
	char sender[DE_TEXT_SIZE]; /* sd; empty if absent */

	const char *body; /* the JSON text of ms, not terminated */
	size_t body_length;
	const uint8_t *tail; /* NULL for a text message */
	size_t tail_length;
};

/* Checks all of the JSON in one pass, without building it. `out` then points into `bytes`. Returns
 * NULL, or what is wrong. */
const char *de_envelope_parse(const void *bytes, size_t length, struct de_envelope *out);

/* The body (`ms`), as a new reference. NULL for the little that jansson refuses, such as a repeated
 * key. */
json_t *de_envelope_body(const struct de_envelope *envelope);

/* The message, for free(), and terminated beyond `length`. Body and tail are copied as they are, so
 * a message can be parsed, given other addresses and written again. */
char *de_envelope_write(const struct de_envelope *envelope, size_t *length) NEVER_NULL;

/* The same with `body`, which it takes over, for ms. NULL stands for {}. */
char *de_envelope_write_json(const struct de_envelope *envelope, json_t *body,
			     size_t *length) NEVER_NULL;
