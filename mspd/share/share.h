/* Lets other MSP programs use the link. Their bytes never pass: each whole, valid request is
 * judged, answered from the cache if it can be, and otherwise asked anew in a turn of the
 * scheduler's. A client is answered in the order, and the MSP version, that it asked in. It knows
 * no socket and no clock. */
#pragma once

#include "mspd/inav/scheduler.h"

struct share;

enum { SHARE_MAX_CLIENTS = 8, SHARE_QUEUE = 32 };

struct share_options {
	bool writes;

	/* It must not call back. */
	void (*send)(void *context, size_t client, const uint8_t *bytes, size_t length);
	void *context;
};

struct share_counts {
	int clients;
	uint64_t cached, forwarded, refused, dropped;
};

/* It becomes one of the scheduler's sources, which must not step once it is freed. */
struct share *share_new(struct scheduler *scheduler,
			const struct share_options *options) NEVER_NULL;
void share_free(struct share *share);

/* Clients have numbers below SHARE_MAX_CLIENTS. Step afterwards. */
void share_receive(struct share *share, size_t number, const uint8_t *bytes, size_t length,
		   int64_t now_ms);
void share_leave(struct share *share, size_t number);

/* Answers what needs no radio, and returns when it next has to. Call it before each of the
 * scheduler's steps. */
int64_t share_step(struct share *share, int64_t now_ms);

struct share_counts share_counts(const struct share *share);
