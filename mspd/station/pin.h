/* The file that remembers which aircraft a link belongs to, across restarts. */
#pragma once

#include "mspd/msp/payload.h"

enum { PIN_TEXT_SIZE = 25 };

/* Returns `out`. */
const char *pin_format(const struct msp_uid *uid, char out[PIN_TEXT_SIZE]);

/* A file that is absent pins nothing, and is no failure. */
bool pin_read(const char *path, bool *pinned, struct msp_uid *uid, struct error *error);

/* Every iNAV SITL, and mspsim by default, reports the same serial number. */
bool pin_is_simulated(const struct msp_uid *uid);

/* Whether the pin file of a link other than `own_name` holds this aircraft; `owner` is its name. */
bool pin_find_owner(const char *dir, const char *own_name, const struct msp_uid *uid,
		    char owner[NAME_SIZE]);

/* For free(). */
char *pin_path(const char *dir, const char *name) NEVER_NULL;
char *pin_file_text(const struct msp_uid *uid) NEVER_NULL;
