/* droneos-plugin.json: what a plugin says of itself; see muster-api(7). */
#pragma once

#include "libcommon/base/json.h"

#define MANIFEST_FILE "droneos-plugin.json"

/* A new object with the known members alone, and `name` and `operator` filled in. NULL on a
 * refusal, which names the member. */
json_t *manifest_check(const json_t *given, struct error *error);

/* A new array with the names of the first few members that mean nothing, such as misspelt ones. */
json_t *manifest_ignored(const json_t *given) NEVER_NULL;

/* The checked manifests in the subfolders of `folder`, as an object by id. Each that cannot be used
 * is left out, logged with its cause, and counted in `faults`. */
json_t *manifest_read_all(const char *folder, size_t *faults) NEVER_NULL;

/* A new value that is equal to an earlier one only if no manifest in `folder` has changed. */
json_t *manifest_stamps(const char *folder) NEVER_NULL;
