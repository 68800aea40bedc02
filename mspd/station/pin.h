/* The file that remembers which aircraft a link belongs to, across restarts. */
#pragma once

#include "mspd/msp/payload.h"

enum { PIN_TEXT_SIZE = 25 };

/* Returns `out`. */
const char *pin_format(const struct msp_uid *uid, char out[PIN_TEXT_SIZE]);

/* A file that is absent pins nothing, and is no failure. */
bool pin_read(const char *path, bool *pinned, struct msp_uid *uid, struct error *error);

/* For free(). */
char *pin_file_text(const struct msp_uid *uid) NEVER_NULL;
