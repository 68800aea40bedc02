/* DroneOS's commands: their arguments, checked and turned into what a link understands. */
#pragma once

#include "fleetd/fleet/drone.h"
#include "libcommon/base/params.h"

struct order_type {
	const char *name;
	enum command_kind kind;
	const struct param *params;
};

/* NULL if there is no such command. */
const struct order_type *order_type_named(const char *name);

/* Fills `out` and returns the checked arguments, for the log. NULL on a refusal. Otherwise the
 * caller frees the route with mission_clear(). */
json_t *order_translate(const struct order_type *type, const json_t *given, struct drone *drone,
			int64_t now_ms, struct command *out, struct error *error);
