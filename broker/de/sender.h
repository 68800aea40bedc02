/* Sends messages to the modules on one socket. Short ones leave together in one system call. Long
 * ones, and those that find no room, wait in their module's outlet and hold up no other. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/net/address.h"

enum {
	SENDER_MAX_QUEUE = 8 << 20,
	SENDER_MAX_QUEUES = 64 << 20,
	SENDER_FAIR_QUEUE = 256 << 10, /* each may have this much, however full the others are */
};

struct event_base;
struct sender;
struct outlet;

/* The socket stays the caller's. Free the outlets first. sender_free() accepts NULL. */
struct sender *sender_new(struct event_base *base, int fd, size_t chunk_size) NEVER_NULL;
void sender_free(struct sender *sender);

/* Sends the short messages, or copies those that cannot leave yet. Accepts NULL. */
void sender_flush(struct sender *sender);

struct outlet *outlet_new(void) NEVER_NULL;
void outlet_free(struct outlet *outlet);

/* The bytes are borrowed until sender_flush(). An outlet's sender and address may change only after
 * outlet_discard(). */
void outlet_send(struct outlet *outlet, struct sender *sender, const struct address *to,
		 const void *bytes, size_t length);

/* Drops what is queued. */
void outlet_discard(struct outlet *outlet);

/* For a message that went another way. */
void outlet_count(struct outlet *outlet, bool sent);

/* {sent, dropped, queued_bytes, queue_peak_bytes} */
json_t *outlet_describe(const struct outlet *outlet) NEVER_NULL;
