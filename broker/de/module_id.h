/* Reads a module's ID, in the many ways that the stock clients write it. */
#pragma once

#include "libcommon/base/json.h"

/* `id` is the message's body (ms). Gives {id, class, key, version, features, subscriptions,
 * started, serial, hardware_type, cameras}, or NULL and what is wrong. */
json_t *module_id_read(const json_t *id, const char **problem);
