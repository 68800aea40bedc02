/* Copies fleet.db and jobd.db, also while their daemons write. */
#pragma once

#include "libcommon/base/json.h"

/* Makes the folder `target`, which appears only once it is whole and synced. Blocks. Returns the
 * size of each copy by its name, or NULL. */
json_t *backup_make(const char *state_dir, const char *target, struct error *error);
