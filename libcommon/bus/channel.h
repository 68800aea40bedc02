/* One bus connection, at either end: a socket, its frames in and its outbox. It reads once per turn
 * of the loop, so that no peer starves another, and writes all that a turn has queued in one call.
 */
#pragma once

#include "libcommon/bus/outbox.h"

#include <sys/un.h>

enum {
	/* With this much queued, events are dropped and ordinary requests refused. */
	CHANNEL_FULL = 8 << 20,
	/* State and replies cannot be dropped, so past this the channel fails. */
	CHANNEL_OVERFLOW = 96 << 20,
};

struct channel_handlers {
	/* The frame is borrowed. This may fail the channel, but not free it. */
	void (*on_frame)(void *context, const struct frame *frame);
	/* Called from the loop when the connection has ended. It must free the channel. */
	void (*on_end)(void *context);
};

struct channel {
	int fd;
	const struct channel_handlers *handlers;
	void *context;
	struct event *readable, *writable;
	struct outbox outbox;
	bool flush_due, blocked;
	int64_t stamp_ms, stamp_tick; /* see channel_stamp_ms() */

	/* A frame that has come in part: in `header` until its size is known, then in `body`. */
	uint8_t header[FRAME_HEADER_SIZE], *body;
	size_t held, body_size;

	bool ended;
	struct error failure; /* why this side ended it; empty if the other side did */
	unsigned silent_beats;
	uint64_t sent, dropped, replaced;
	size_t peak_bytes;
};

/* The bus socket of a state folder. */
bool channel_address(const char *dir, struct sockaddr_un *out, struct error *error);

/* Takes over a non-blocking socket. */
struct channel *channel_new(struct event_base *base, int fd,
			    const struct channel_handlers *handlers, void *context) NEVER_NULL;

/* Both write what the socket takes at once, and accept NULL. */
void channel_flush(struct channel *channel);
void channel_free(struct channel *channel);

/* Keeps the kernel's queue short, since an urgent frame cannot pass what is already there. */
void channel_carry_commands(struct channel *channel);

/* An urgent frame passes the others and is written at once. */
void channel_send(struct channel *channel, const struct frame *frame, bool urgent);

/* False if there is no room. A request may be taken back with outbox_withdraw(). */
bool channel_send_request(struct channel *channel, const struct frame *frame);
bool channel_send_event(struct channel *channel, const struct frame *frame);

/* The time for an event that is sent now. Reading the clock would be a third of an event's cost, so
 * those that are written together share a reading until the kernel's next tick. */
int64_t channel_stamp_ms(struct channel *channel);

/* Passes on an event that a channel has decoded, byte for byte. */
bool channel_forward_event(struct channel *channel, const struct frame *frame);

void channel_send_state(struct channel *channel, const struct frame *frame);

/* Delivers no more frames, and has on_end called. Only the first reason is kept. */
void channel_fail(struct channel *channel, const char *format, ...) PRINTF_LIKE(2, 3);

/* Call at each heartbeat. Fails the channel if nothing has been received for too many of them. */
void channel_expect_beat(struct channel *channel);

bool channel_hung_up(const struct channel *channel);

/* Delivers the frames that have already arrived, and takes no more. Not from its own on_frame. */
void channel_drain(struct channel *channel);
