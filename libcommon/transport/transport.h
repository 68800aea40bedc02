/* Exchanges bytes with vehicles over a serial port, TCP, or UDP with any number of peers. It opens
 * itself again after a failure. What it cannot send at once is lost: the protocol above retries,
 * and nothing may reach a vehicle late. */
#pragma once

#include "libcommon/net/address.h"
#include "libcommon/transport/connection.h"

struct event;
struct event_base;
struct transport;

enum transport_verdict {
	TRANSPORT_IGNORED, /* from an address that is not listened to */
	TRANSPORT_NOISE,
	TRANSPORT_VALID, /* the bytes completed a valid frame */
};

struct transport_events {
	/* `from` is NULL except over UDP. */
	enum transport_verdict (*on_bytes)(void *context, const struct address *from,
					   const uint8_t *bytes, size_t length);

	/* It has been opened anew or released, so what comes next is a new stream. */
	void (*on_restart)(void *context);

	void *context;
};

struct transport_methods {
	/* A non-blocking descriptor, or -1. */
	int (*open)(struct transport *transport, struct error *error);
	void (*receive)(struct transport *transport);
	void (*send)(struct transport *transport, const struct address *to, const uint8_t *bytes,
		     size_t length);
	void (*before_close)(struct transport *transport); /* may be NULL */

	/* A cheap check for the device or network, so that it is opened as soon as it appears. */
	bool (*is_present)(struct transport *transport);
};

/* Each kind of transport begins with this. */
struct transport {
	const struct transport_methods *methods;
	struct transport_events events;
	char description[200];	   /* its last word is an address or a device */
	struct address named_peer; /* the one that the user gave, or the interface's gateway */
	bool has_many_peers;	   /* so each datagram needs an address */
	bool has_more; /* during on_bytes(): it is called again before the loop goes on */
	struct connection connection;

	int fd; /* while `readable` is not NULL */
	struct event *readable, *timer;
	bool was_present;
};

/* As the user wrote them; NULL if absent. */
struct transport_options {
	const char *udp, *bind, *tcp, *serial, *interface;
};

/* Touches no network. */
bool transport_check(const struct transport_options *options, struct error *error);

/* Blocks while it looks up a name. NULL on a failure that waiting would not mend. */
struct transport *transport_open(struct event_base *base, const struct transport_options *options,
				 const struct transport_events *events, struct error *error);
void transport_close(struct transport *transport);

/* Only UDP uses `to`, and sends nothing if that is empty. */
void transport_send(struct transport *transport, const struct address *to, const uint8_t *bytes,
		    size_t length);

/* Tries at once, unless it is up. */
void transport_connect(struct transport *transport);

/* Frees the port or device for other programs, until transport_connect(). */
void transport_release(struct transport *transport);

/* For the kinds of transport. */

void transport_deliver(struct transport *transport, const struct address *from,
		       const uint8_t *bytes, size_t length);
void transport_fail(struct transport *transport, const char *cause);

/* The `receive` of a byte stream. */
void transport_read(struct transport *transport);
