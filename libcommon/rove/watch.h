/* Callbacks for the packets that a rover's rovecommd receives:
 *
 *	static void on_position(void *context, const struct rove_message *message)
 *	{
 *		if (!message->suspect)
 *			printf("%f %f\n", message->values[0], message->values[1]);
 *	}
 *
 *	rove_watch(bus, "rover1", "Nav.GPSLatLonAlt", on_position, NULL);
 */
#pragma once

#include "libcommon/bus/client.h"
#include "libcommon/rove/packet.h"

/* Borrowed for the callback. */
struct rove_message {
	const char *name; /* Board.Entry, or "" for an id that the manifest lacks */
	uint16_t id;
	enum rove_type type;
	size_t count;
	const double *values; /* NAN for what was not finite */
	const char *from;     /* the sender's address */
	bool by_tcp;
	bool suspect; /* not of the manifest's type and count, or not from its board */
	int64_t at_ms;
};

struct rove_watch;
typedef void rove_message_fn(void *context, const struct rove_message *message);

/* `packet` is a data id such as "6100", Board.Entry or Board in any letter case, or NULL for all.
 * Returns NULL if it or the rover's name cannot be one. */
struct rove_watch *rove_watch(struct bus *bus, const char *rover, const char *packet,
			      rove_message_fn *on_message, void *context);

/* Call it before bus_close(). Accepts NULL. */
void rove_unwatch(struct rove_watch *watch);

/* The topic of a packet, rove.ROVER.board.entry.ID, where an id may be "*". */
void rove_topic(char out[BUS_TOPIC_SIZE], const char *rover, const char *name, const char *id);
