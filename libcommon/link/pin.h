/* The file link.NAME.pin, which remembers across restarts which vehicle a name belongs to. */
#pragma once

#include "libcommon/base/base.h"

enum { PIN_SIZE = 65 }; /* a serial number in lower-case hexadecimal digits */

/* For free(). */
char *pin_path(const char *dir, const char *name) NEVER_NULL;
char *pin_file_text(const char *serial) NEVER_NULL;

/* A file that is absent gives "", and is no failure. */
bool pin_read(const char *path, char serial[PIN_SIZE], struct error *error);

/* Whether a link other than `own_name` has pinned this vehicle; `owner` is then its name. */
bool pin_find_owner(const char *dir, const char *own_name, const char *serial,
		    char owner[NAME_SIZE]);
