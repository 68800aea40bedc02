/* Whole small files, and where Muster keeps its own. Results are for free(). */
#pragma once

#include "libcommon/base/base.h"

/* The content, and a terminator after it. */
char *file_read_bytes(const char *path, size_t max_bytes, size_t *length, struct error *error);

/* The same for text, less any UTF-8 byte order mark. `length` may be NULL. */
char *file_read_text(const char *path, size_t max_bytes, size_t *length, struct error *error);

/* Replaces a file, mode 0600, so that a crash leaves the old content or the new. It syncs, which
 * can take long: keep it off a loop that carries commands. */
bool file_replace(const char *path, const void *data, size_t length, struct error *error);

/* Removes a file, if it is there, so that a power loss does not bring it back. It syncs too. */
bool file_remove(const char *path, struct error *error);

/* Makes a new or removed name survive a power loss. It sets errno if it fails. */
bool file_sync_folder_of(const char *path);

/* Makes a folder and its parents, mode 0700, and syncs those that are new. */
bool file_make_folders(const char *path, struct error *error);

/* `name` in the folder of `path`, unless it is absolute. */
char *file_beside(const char *path, const char *name);

/* MUSTER_DIR, or muster in the user's XDG state folder. */
char *file_default_state_dir(void);

/* A path under share/muster, beside the folder that holds this program. */
char *file_shared_path(const char *relative);
