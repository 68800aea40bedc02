/* Lets other MSP programs share the radio link. Their bytes are never forwarded as they are: each
 * whole, valid request is checked, answered from the cache if possible, and otherwise sent when the
 * scheduler gives it a turn. A client gets its replies in the order and the MSP version of its
 * requests. There is no I/O and no clock here. */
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

/* Registers as a source of requests with the scheduler, which must not run after share_free(). */
struct share *share_new(struct scheduler *scheduler,
			const struct share_options *options) NEVER_NULL;
void share_free(struct share *share);

/* Clients have numbers below SHARE_MAX_CLIENTS. Call share_step() afterwards. */
void share_receive(struct share *share, size_t number, const uint8_t *bytes, size_t length,
		   int64_t now_ms);
void share_leave(struct share *share, size_t number);

/* Answers what needs no radio, and returns when it next has to. Call it before each of the
 * scheduler's steps. */
int64_t share_step(struct share *share, int64_t now_ms);

struct share_counts share_counts(const struct share *share);
