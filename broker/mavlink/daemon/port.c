#include "broker/mavlink/daemon/port.h"

#include "broker/mavlink/daemon/router.h"
#include "libcommon/base/clock.h"
#include "libcommon/transport/serial.h"

#include <stdlib.h>
#include <string.h>

/* Sending */

static void send_what_fits(struct mav_source *source, int64_t now_ms)
{
	struct mav_outbox_frame *frame;
	int64_t due_ms;

	while ((frame = mav_outbox_take(&source->outbox, now_ms, &due_ms))) {
		router_finish_frame(source->port->router, frame);
		transport_send(source->port->transport, &source->address, frame->bytes,
			       frame->length);
		mav_outbox_sent(&source->outbox, frame);
	}
	timer_at(source->timer, due_ms);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	send_what_fits(context, clock_now_ms());
}

void mav_source_send(struct mav_source *source, const uint8_t *bytes, size_t length,
		     enum mav_priority priority, uint8_t sysid, int64_t now_ms)
{
	mav_outbox_put(&source->outbox, bytes, length, priority, sysid, now_ms);
	send_what_fits(source, now_ms);
}

/* Sources */

bool mav_source_gets_heartbeats(const struct mav_source *source, int64_t now_ms)
{
	enum { STRANDED_LIFE_MS = 5000 }; /* outlasts a few lost frames */

	return !reported_within(source->stranded_ms, now_ms, STRANDED_LIFE_MS);
}

const char *mav_source_name(const struct mav_source *source, char out[ADDRESS_TEXT_SIZE])
{
	if (source->address.length)
		return address_format(&source->address, out);
	return strrchr(source->port->transport->description, ' ') + 1;
}

static void add_counts(struct mav_port_counts *counts, const struct mav_source *source)
{
	counts->frames += source->decoder.frames;
	counts->unknown_frames += source->decoder.unknown_frames;
	counts->bad_crcs += source->decoder.bad_crcs;
	counts->noise_bytes += source->decoder.noise_bytes;
	counts->bad_signatures += source->bad_signatures;
	counts->dropped += source->outbox.dropped;
}

struct mav_port_counts mav_port_counts(const struct mav_port *port)
{
	struct mav_port_counts counts = port->forgotten;
	const struct mav_source *source;

	TAILQ_FOREACH(source, &port->sources, list)
		add_counts(&counts, source);
	return counts;
}

static struct mav_source *add_source(struct mav_port *port, const struct address *address)
{
	struct mav_source *source = NEW(struct mav_source);

	source->port = port;
	source->address = *address;
	source->timer = must(evtimer_new(port->router->host->base, on_timer, source));
	mav_outbox_init(&source->outbox, port->baud);
	TAILQ_INSERT_TAIL(&port->sources, source, list);
	return source;
}

static void remove_source(struct mav_port *port, struct mav_source *source)
{
	add_counts(&port->forgotten, source);
	TAILQ_REMOVE(&port->sources, source, list);
	mav_outbox_clear(&source->outbox);
	event_free(source->timer);
	free(source);
}

/* Noise from any number of addresses pushes out only other noise. */
static struct mav_source *source_at(struct mav_port *port, const struct address *address)
{
	struct mav_source *source, *stalest = NULL;
	size_t strays = 0;

	if (port->latest && address_equal(&port->latest->address, address))
		return port->latest;
	TAILQ_FOREACH(source, &port->sources, list) {
		if (address_equal(&source->address, address))
			return source;
		if (source->vehicles)
			continue;
		strays++;
		if (!stalest || source->heard_ms < stalest->heard_ms)
			stalest = source;
	}
	if (strays >= PORT_MAX_STRAY_SOURCES)
		remove_source(port, stalest);
	return add_source(port, address);
}

/* Receiving */

static void on_frame(void *context, const struct mav_frame *frame)
{
	struct mav_source *source = context;

	router_receive(source->port->router, source, frame, source->heard_ms);
}

static enum transport_verdict on_bytes(void *context, const struct address *from,
				       const uint8_t *bytes, size_t length)
{
	struct mav_port *port = context;

	if (from)
		port->latest = source_at(port, from);

	struct mav_source *source = port->latest;

	source->heard_ms = clock_now_ms();
	port->input_end = port->transport->has_more ? NULL : bytes + length;
	return (from ? mav_decode_datagram : mav_decode_stream)(&source->decoder, bytes, length,
								on_frame, source)
		       ? TRANSPORT_VALID
		       : TRANSPORT_NOISE;
}

static void on_restart(void *context)
{
	struct mav_port *port = context;

	if (port->latest && !port->transport->has_many_peers) {
		port->latest->decoder.held = 0;
		mav_outbox_clear(&port->latest->outbox);
	}
}

bool mav_port_open(struct mav_port *port, struct router *router,
		   const struct transport_options *options, struct error *error)
{
	const struct transport_events events = { on_bytes, on_restart, port };
	struct serial_line line;

	*port = (struct mav_port){ .router = router, .baud = router->options->radio_baud };
	TAILQ_INIT(&port->sources);
	if (options->serial && serial_parse(options->serial, &line, error) &&
	    (!port->baud || line.baud < port->baud))
		port->baud = line.baud;
	port->transport = transport_open(router->host->base, options, &events, error);
	if (!port->transport)
		return false;
	port->transport->connection.protocol = "MAVLink";
	if (!port->transport->has_many_peers)
		port->latest = add_source(port, &(struct address){ 0 });
	return true;
}

void mav_port_close(struct mav_port *port)
{
	for (struct mav_source *source = TAILQ_FIRST(&port->sources), *next; source;
	     source = next) {
		next = TAILQ_NEXT(source, list);
		remove_source(port, source);
	}
	transport_close(port->transport);
}
