/* What is timed: for each feature, a table of calls through each interface that has it. A table is
 * run from top to bottom several times, so it leaves things as it found them.
 *
 * In every text, <name> stands for one of the world's words. In a body and in what is expected, '
 * stands for ". */
#pragma once

#include "test/bench/interfaces/world.h"

struct row {
	/* The first word chooses the interface:
	 *   GET /drones       the API, under /api/v1 unless the path starts with //
	 *   WS /events        a WebSocket, until a message matches; `body` is an API call that
	 *                     causes it, with any body after a space
	 *   bus jobd take     a request to that client
	 *   bus watch TOPIC   a subscription, until a message matches
	 *   sdk               a job that makes the SDK's calls; see sdk.c
	 *   fleetctl, sqlite3 that program, in the state folder */
	const char *call;
	const char *expect; /* in the answer, which must also be a success */
	const char *body;
	const char *keep; /* WORD=MEMBER.MEMBER of the answer or its first element; of a path, the
			     end */
	const char *as;	  /* a token other than the admin's; on the bus, a class */
	const char *fill; /* a size: not timed, but made that often before all, with <i> from 0 */
	bool until;	  /* repeated until it matches */
	bool untimed;
};

struct feature {
	const char *name;
	const struct row *rows; /* up to one without a call */
	bool slow;		/* it takes seconds, and so is timed only once, with no holds */
};

/* In the order of running, up to one without a name. */
extern const struct feature features[];

/* calls.c: makes the call, checks it, and returns the milliseconds that it took. */
double calls_make(const struct row *row);

/* sdk.c: a plugin on a thread. Its job returns at once, sleeps with `sleep`, or with `measure`
 * times each call of the SDK. */
void sdk_start(void);
void sdk_stop(void);
void sdk_measure(void);

/* bench_interfaces.c. `code` tells what the row covers. */
void table_begin_row(void);
void table_add(const char *label, const char *code, double ms);

/* gaps.c: prints each route, verb, call, request and view that none of `codes` has, and counts. */
size_t gaps_print(const json_t *codes);
