/* Decides what goes to the aircraft next. Bytes and time go in, and bytes come out: one request at
 * a time, because a radio link drowns in more. It identifies the aircraft and polls it by itself.
 * All other requests come from sources, which are asked only while the aircraft is identified. */
#pragma once

#include "mspd/inav/poller.h"
#include "mspd/inav/reply_timer.h"

enum { SCHEDULER_MAX_FRAME = MSP_MAX_REQUEST + MSP_OVERHEAD };

enum source_rank {
	SOURCE_STREAM, /* sent when due, even while a request is open, and flagged "no reply" */
	SOURCE_SAFETY, /* always next; only an overdue status comes between two of these */
	SOURCE_WORK,   /* takes turns with the polls, and with other work */
	SOURCE_GUEST,  /* while there is no work; in flight, one turn in four at most */
};

/* Only `next` is needed. */
struct source {
	enum source_rank rank; /* may be changed at any time */

	/* What it would send now. That may not be chosen, so nothing is to be changed here. With
	 * nothing to send, it may set `due_ms`, which starts as NEVER, to be asked again then. */
	bool (*next)(void *context, int64_t now_ms, struct request *out, int64_t *due_ms);
	void (*sent)(void *context, const struct request *request, int64_t now_ms);

	/* Once for each request sent, a stream's aside. The reply may be an error frame. It is NULL
	 * if none came, and nothing is repeated unless `next` offers it again. */
	void (*take)(void *context, const struct msp_frame *reply, int64_t now_ms);

	/* Before each choice of a request, with none open; also while nothing answers. */
	void (*judge)(void *context, int64_t now_ms);

	/* Every reply of the identified aircraft, whoever asked, once `aircraft` has taken it. */
	void (*on_any_reply)(void *context, const struct msp_frame *reply, int64_t now_ms);

	/* The aircraft is being identified again, after a silence, a reboot or a new connection. */
	void (*reset)(void *context);

	void *context;

	/* The scheduler's own. */
	struct source *later;
	uint64_t turn;
};

struct scheduler {
	/* The first aircraft to be identified is pinned, and no other is believed after it. */
	bool pinned;
	struct msp_uid uid;

	/* Told who answers: `refusal` is NULL if it is our aircraft. May be NULL. */
	void (*on_identified)(void *context, const char *refusal);

	/* Asked before an aircraft is pinned. May be NULL. */
	bool (*may_pin)(void *context, const struct msp_uid *uid, struct error *refusal);
	void *context;

	uint64_t requests, timeouts, answered_polls[POLL_KINDS];
	uint64_t foreign_writes; /* after one, what was read from the aircraft may be out of date */

	struct aircraft *aircraft;
	struct reply_timer timer;
	struct identity_reader identity_reader;
	struct poller poller;
	struct msp_decoder decoder;
	struct source *sources;

	enum { ASKER_NOBODY, ASKER_IDENTITY_READER, ASKER_POLLER, ASKER_SOURCE } asker;
	struct source *source; /* that asked */
	struct request request;
	int64_t busy_until_ms; /* no request is sent before this, unless the reply comes */
	int64_t heard_ms;
	int64_t doubt_until_ms; /* since one reply with another serial number */
	uint64_t turns;
	int64_t streak, poll_streak; /* the sources' requests in a row, and the polls' */
	uint64_t item_writes;	     /* of mission items, by any source */
	bool after_safety;
	int64_t reread_ms; /* when the identity is read again after foreign writes, or 0 */
};

struct scheduler_step {
	uint8_t bytes[SCHEDULER_MAX_FRAME]; /* one frame to send */
	size_t length;
	int64_t due_ms; /* of the next step, unless something comes in first; it may be now */
};

void scheduler_init(struct scheduler *scheduler, struct aircraft *aircraft);

/* Borrows the source for the scheduler's life. */
void scheduler_add(struct scheduler *scheduler, struct source *source);

/* The source will not be told what became of its open request, if it has one. */
void scheduler_disown(struct scheduler *scheduler, const struct source *source);

bool scheduler_is_identified(const struct scheduler *scheduler);

/* Another program's write is on its way to the aircraft. */
void scheduler_note_foreign_write(struct scheduler *scheduler, int64_t now_ms);

/* Returns whether the bytes completed a valid reply. Step afterwards. */
bool scheduler_receive(struct scheduler *scheduler, const uint8_t *bytes, size_t length,
		       int64_t now_ms);

/* The bytes that follow are a new stream, perhaps from another aircraft. */
void scheduler_restart(struct scheduler *scheduler, int64_t now_ms);

struct scheduler_step scheduler_step(struct scheduler *scheduler, int64_t now_ms);
