/* The mission that the aircraft holds: what is known of it, and uploading, reading and saving one
 * for an operator. Nothing is assumed across a reboot, a silence or anyone else's write. */
#pragma once

#include "libcommon/mission/file.h"
#include "mspd/inav/scheduler.h"
#include "mspd/inav/transfer.h"

/* In the order in which they may follow each other. */
enum stored_step {
	STORED_IDLE,
	STORED_ITEMS,
	STORED_APPROACHES,
	STORED_SAVING,
	STORED_LOADING, /* what was saved, since only reading it back shows that it was */
	STORED_CHECKING,
};

struct stored_order {
	const struct msp_mission *upload; /* NULL reads the aircraft's */
	bool save;
	int64_t deadline_ms;
};

/* Told how each piece of work ended, and whether it was one that changes the aircraft. */
typedef void stored_done(void *context, bool changed, bool ok, const char *message);

struct stored {
	struct scheduler *scheduler;
	struct source source;
	stored_done *done;
	void *context;

	/* What is known. */
	struct msp_mission held;
	int64_t read_ms; /* 0 while `held` is not known */
	bool incomplete;
	struct msp_mission unsaved,
		saved; /* the last that this link left so; a count of 0 for none */
	uint64_t item_writes, foreign_writes; /* the scheduler's counts, as far as accounted for */
	bool of_interest;		      /* so that it is read again unasked */
	int64_t read_due_ms;

	/* The work in hand. */
	enum stored_step step;
	bool uploads, saves;
	int64_t deadline_ms, progress_ms;
	struct msp_mission work;
	struct transfer transfer;
	struct msp_part part; /* whose approach is in hand */
	bool approach_written;
};

void stored_init(struct stored *stored, struct scheduler *scheduler, stored_done *done,
		 void *context);

/* A refusal changes nothing. A read joins whatever is under way, and gives way to anything. */
bool stored_begin(struct stored *stored, const struct stored_order *order, int64_t now_ms,
		  struct error *reason);

/* The same for a file, which is converted in place; with NULL it only saves. */
bool stored_change(struct stored *stored, struct mission_file *upload, bool save,
		   int64_t deadline_ms, int64_t now_ms, struct error *reason);

/* Whether the aircraft can take and fly the file, which is converted in place. What it is doing
 * just now does not count. Adds `upload` and `vehicle_notes` to the answer; see muster-link(7). */
bool stored_check(const struct stored *stored, struct mission_file *file, int64_t now_ms,
		  json_t *answer, struct error *reason);

/* The MissionOnAircraft of muster-api(7). */
json_t *stored_to_json(const struct stored *stored, int64_t now_ms);
