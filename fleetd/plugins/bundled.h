/* Keeps the registry in step with the folder of bundled plugins. */
#pragma once

#include "fleetd/fleetd.h"
#include "libcommon/base/json.h"

/* Registers the manifests, which were read from `folder`, and then looks there twice a second.
 * `folder` may be NULL. */
struct bundled *bundled_new(struct fleetd *fleetd, const char *folder,
			    json_t *manifests) NEVER_NULL;

/* Only after db_drain(). */
void bundled_free(struct bundled *bundled);

/* Whether a plugin may go, or change its operator: none of its jobs is active. */
bool plugin_is_idle(const struct fleetd *fleetd, const char *id, struct error *error);
