/* What a plugin keeps, in the folder plugin-ID of the state folder: plugin.db and the photos. Any
 * thread may call. A failure is logged. */
#pragma once

#include "libcommon/base/json.h"

struct archive;

/* Exits if the folder cannot be used. */
struct archive *archive_open(const char *dir, const char *plugin_id,
			     int64_t photo_budget_bytes) NEVER_NULL;
void archive_close(struct archive *archive);

/* A write that does not wait for the disk survives the process, but perhaps not a loss of power. */
enum archive_sync { ARCHIVE_WAIT, ARCHIVE_NO_WAIT };

/* A NULL value removes the key. */
bool archive_put(struct archive *archive, const char *shelf, const char *key, const json_t *value,
		 enum archive_sync sync);

/* An object with that key, or with all for NULL. */
json_t *archive_get(struct archive *archive, const char *shelf, const char *key) NEVER_NULL;
size_t archive_count(struct archive *archive, const char *shelf);

/* Survives the process at once, and a loss of power from the next write that waits. */
void archive_save_report(struct archive *archive, const json_t *report);

/* Keeps the ended job beside its report, and waits for the disk. */
void archive_save_end(struct archive *archive, const json_t *job);

/* Pairs of a report and its ended job or null, the newest first. `id` and `drone` may be NULL. */
json_t *archive_reports(struct archive *archive, const char *id, const char *drone,
			int64_t limit) NEVER_NULL;

bool archive_save_photo(struct archive *archive, const char *report, int64_t number,
			const void *jpeg, size_t length, struct error *error);

/* For free(), or NULL. */
char *archive_photo(const struct archive *archive, const char *report, int64_t number,
		    size_t *length);
