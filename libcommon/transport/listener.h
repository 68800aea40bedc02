/* The vehicle's end of a UDP or TCP link, for simulators: one serial port behind a socket. */
#pragma once

#include "libcommon/net/address.h"

struct event_base;
struct listener;

enum listener_kind {
	LISTENER_TCP,	 /* one client; a new one replaces it */
	LISTENER_UDP,	 /* the three latest senders get all that is sent */
	LISTENER_BRIDGE, /* like mLRS: the first three, for ever, and 256 bytes of a datagram */
};

typedef void listener_on_bytes(void *context, const uint8_t *bytes, size_t length);

/* NULL on failure. */
struct listener *listener_open(struct event_base *base, enum listener_kind kind,
			       const struct address *address, listener_on_bytes *on_bytes,
			       void *context, struct error *error);
void listener_close(struct listener *listener);

/* With the port that it was given. */
const char *listener_address(const struct listener *listener);

/* Never waits: what no peer can take is lost, as on a serial line. */
void listener_send(struct listener *listener, const uint8_t *bytes, size_t length);
