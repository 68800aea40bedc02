/* One vehicle's folder of flight logs. Every call here may block, so only the keeper's worker makes
 * them. A failure is logged once, costs the records that it hit, and stops nothing. */
#pragma once

#include "libcommon/base/json_writer.h"
#include "libcommon/flightlog/record.h"

enum {
	FLIGHT_MAX_BYTES = 16 << 20, /* of one log; a longer flight goes on in the next */
	FLIGHT_PIECE_BYTES = 64 << 10,
};

struct flight_shelf;

struct flight_shelf *flight_shelf_open(const char *folder, int64_t budget_bytes) NEVER_NULL;

/* A flight under way is left unfinished, for the next run to carry on. */
void flight_shelf_close(struct flight_shelf *shelf);

/* The time of the last record of a log that is not finished, or 0. */
int64_t flight_shelf_unfinished(const struct flight_shelf *shelf);

/* A header starts a log and an end finishes it. Records survive a kill at once, and a power cut
 * from the next sync on. */
void flight_shelf_append(struct flight_shelf *shelf, const struct flight_record *record);
void flight_shelf_sync(struct flight_shelf *shelf);

/* The last known position, as a sample. */
void flight_shelf_keep_position(struct flight_shelf *shelf, const struct flight_record *sample);
bool flight_shelf_position(const struct flight_shelf *shelf, struct flight_record *out);

/* Writes summaries into an open JSON array, the newest first. `job` and `before`, an id, are "" for
 * any. */
void flight_shelf_list(struct flight_shelf *shelf, const char *job, const char *before,
		       size_t limit, struct json_writer *out);

/* Whole records from `offset` on, up to FLIGHT_PIECE_BYTES. Returns their length, or -1. */
int64_t flight_shelf_read(const struct flight_shelf *shelf, const char *id, int64_t offset,
			  uint8_t *out);
