/* A serial, TCP or UDP port, and the sources that are heard on it: the one radio behind a stream,
 * or each address that sends datagrams. */
#pragma once

#include "broker/mavlink/radio/outbox.h"
#include "libcommon/transport/transport.h"

enum { PORT_MAX_STRAY_SOURCES = 64 }; /* addresses that no vehicle uses */

struct router;

struct mav_source {
	TAILQ_ENTRY(mav_source) list;
	struct mav_port *port;
	struct address address; /* empty on a stream */
	struct mav_decoder decoder;
	struct mav_outbox outbox;
	struct event *timer;		/* for the outbox */
	size_t vehicles, live_vehicles; /* that are reached through it, and heard now */
	int64_t heard_ms;
	int64_t rival_ms;    /* when it last spoke with the id of a vehicle that is elsewhere */
	int64_t stranded_ms; /* when an armed vehicle that cannot be commanded last spoke here */
	uint64_t bad_signatures;
	double signal_percent; /* from its radio, at signal_ms */
	int64_t signal_ms;
};

struct mav_port_counts {
	uint64_t frames, unknown_frames, bad_crcs, noise_bytes, bad_signatures, dropped;
};

struct mav_port {
	struct router *router;
	struct transport *transport;
	int64_t baud; /* 0 if unknown */
	TAILQ_HEAD(, mav_source) sources;
	struct mav_source *latest;
	const uint8_t *input_end; /* of all that has been read, or NULL while more is to come */
	struct mav_port_counts forgotten; /* of sources that are gone */
};

bool mav_port_open(struct mav_port *port, struct router *router,
		   const struct transport_options *options, struct error *error);
void mav_port_close(struct mav_port *port);

struct mav_port_counts mav_port_counts(const struct mav_port *port);

/* Sends now if the radio has room, and else queues. `sysid` is the vehicle's, or 0 for all. */
void mav_source_send(struct mav_source *source, const uint8_t *bytes, size_t length,
		     enum mav_priority priority, uint8_t sysid, int64_t now_ms);

/* Not while an armed vehicle there has only its ground station failsafe to bring it back. A
 * heartbeat has no addressee, so the other vehicles on that radio go without too. */
bool mav_source_gets_heartbeats(const struct mav_source *source, int64_t now_ms);

/* Its address, or its port's device. Returns `out` or a text of the port's. */
const char *mav_source_name(const struct mav_source *source, char out[ADDRESS_TEXT_SIZE]);
