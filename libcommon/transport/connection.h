/* The state of a connection to a vehicle, when to try it again, and a log of what happened to it.
 * It knows no socket and no clock. */
#pragma once

#include "libcommon/daemon/log.h"

enum {
	CONNECTION_QUIET_MS = 3000, /* after this, the state says what is missing */
	CONNECTION_LOG_ENTRIES = 32,
};

enum connection_state {
	CONNECTION_RELEASED,
	CONNECTION_WAITING, /* it could not be opened, or broke */
	CONNECTION_CONNECTING,
	CONNECTION_NO_BYTES,
	CONNECTION_NO_FRAMES,
	CONNECTION_REFUSED, /* something answers, but not our vehicle */
	CONNECTION_UP,
};
extern const char *const connection_state_names[];

struct connection_entry {
	int64_t at_ms; /* the first time */
	int count;
	enum log_level level;
	char text[200];
};

/* A zeroed connection is released. */
struct connection {
	const char *name;     /* put before its lines in the daemon's log; may be NULL */
	const char *protocol; /* such as "MSP", for a diagnosis; may be NULL */
	enum connection_state state;
	char reason[200]; /* the state in words */
	int64_t since_ms;
	int64_t due_ms;	   /* of the next attempt, or of a new socket if this one stays silent */
	uint64_t failures; /* failures and silences in a row */
	int64_t bytes_ms, frame_ms, refused_ms; /* the latest of each, or 0 */
	uint64_t opens, bytes_in, bytes_out, packets_in, packets_out;

	struct connection_entry log[CONNECTION_LOG_ENTRIES]; /* entry n is at n modulo the size */
	uint64_t entries;
	uint64_t outage_start; /* the first entry since it was last up */
	uint64_t notes;	       /* calls of connection_note(), repeats included */
};

/* Adds to the log, and to the daemon's. A line that repeats during one outage is only counted, so
 * that a long outage does not push out its own cause. */
void connection_note(struct connection *connection, enum log_level level, int64_t now_ms,
		     const char *format, ...) PRINTF_LIKE(4, 5);

/* Makes an attempt due at once, unless it is up. */
void connection_want(struct connection *connection, int64_t now_ms);
void connection_release(struct connection *connection, int64_t now_ms);

void connection_opened(struct connection *connection, int64_t now_ms);
void connection_failed(struct connection *connection, const char *cause, int64_t now_ms);
void connection_sent(struct connection *connection, size_t length);
void connection_received(struct connection *connection, size_t length, bool valid, int64_t now_ms);

/* Who answers is known. `refusal` is NULL if it is our vehicle. */
void connection_identified(struct connection *connection, const char *refusal, int64_t now_ms);

/* Brings the state up to date. True if it is time to open anew, dropping what is open. */
bool connection_step(struct connection *connection, int64_t now_ms);
