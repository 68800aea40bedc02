/* One vehicle's folder of flight logs on disk. Every call may block, so only the worker thread of
 * keeper.c makes them. After a failed write, the error is logged once, those records are lost, and
 * recording goes on. */
#pragma once

#include "libcommon/base/json_writer.h"
#include "libcommon/flightlog/record.h"

enum {
	FLIGHT_MAX_BYTES = 16 << 20, /* of one log; a longer flight goes on in the next */
	FLIGHT_PIECE_BYTES = 64 << 10,
};

struct flight_store;

struct flight_store *flight_store_open(const char *folder, int64_t budget_bytes) NEVER_NULL;

/* A flight under way is left unfinished, for the next run to carry on. */
void flight_store_close(struct flight_store *store);

/* The time of the last record of a log that is not finished, or 0. */
int64_t flight_store_unfinished(const struct flight_store *store);

/* A header starts a log and an end finishes it. Records survive a kill at once, and a power cut
 * from the next sync on. */
void flight_store_append(struct flight_store *store, const struct flight_record *record);
void flight_store_sync(struct flight_store *store);

/* The last known position, as a sample. */
void flight_store_keep_position(struct flight_store *store, const struct flight_record *sample);
bool flight_store_position(const struct flight_store *store, struct flight_record *out);

/* Writes summaries into an open JSON array, the newest first. `job` and `before`, an id, are "" for
 * any. */
void flight_store_list(struct flight_store *store, const char *job, const char *before,
		       size_t limit, struct json_writer *out);

/* Whole records from `offset` on, up to FLIGHT_PIECE_BYTES. Returns their length, or -1. */
int64_t flight_store_read(const struct flight_store *store, const char *id, int64_t offset,
			  uint8_t *out);
