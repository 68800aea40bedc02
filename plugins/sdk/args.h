/* A job's arguments, against the plugin's table. */
#pragma once

#include "libcommon/base/json.h"
#include "plugins/sdk/muster_plugin.h"

/* A new object with each argument in its type, or NULL with a refusal that names the argument. */
json_t *args_check(const struct muster_arg *table, const json_t *given, struct error *error);

/* The table, for GET /args. */
json_t *args_describe(const struct muster_arg *table);
