/* Copies the state folder, also while the daemons write to it. */
#pragma once

#include "libcommon/base/json.h"

/* Makes the folder `target`, which appears only once it is whole and synced. Blocks. Returns the
 * size of each database and top-level file, and of each folder of other files, by its name, or
 * NULL. */
json_t *backup_make(const char *state_dir, const char *target, struct error *error);
