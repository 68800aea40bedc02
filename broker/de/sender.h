/* Sends messages to the modules on one socket. Short ones leave together in one system call. Long
 * ones, and those that find no room, wait in their module's own queue and delay no other module. */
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
struct send_queue;

/* The socket stays the caller's. Free the queues first. sender_free() accepts NULL. */
struct sender *sender_new(struct event_base *base, int fd, size_t chunk_size) NEVER_NULL;
void sender_free(struct sender *sender);

/* Sends the short messages, or copies those that cannot leave yet. Accepts NULL. */
void sender_flush(struct sender *sender);

struct send_queue *send_queue_new(void) NEVER_NULL;
void send_queue_free(struct send_queue *queue);

/* The bytes are borrowed until sender_flush(). A queue's sender and address may change only after
 * send_queue_discard(). */
void send_queue_send(struct send_queue *queue, struct sender *sender, const struct address *to,
		     const void *bytes, size_t length);

/* Drops what is queued. */
void send_queue_discard(struct send_queue *queue);

/* For a message that went another way. */
void send_queue_count(struct send_queue *queue, bool sent);

/* {sent, dropped, queued_bytes, queue_peak_bytes} */
json_t *send_queue_describe(const struct send_queue *queue) NEVER_NULL;
