/* What a site and the centre say to each other over NATS; see muster-sites(7). Each message starts
 * with a version and a kind, and has little-endian numbers. No I/O, no clock. */
#pragma once

#include "libcommon/base/cursor.h"
#include "libcommon/bus/client.h"

struct evbuffer;

/* A site publishes only under muster.SITE.up, and hears only muster.SITE.down. Beats, requests and
 * short replies have a connection of their own, so that they never wait behind state. */
#define SUBJECT_UP_QUICK "muster.%s.up.quick"
#define SUBJECT_UP_BULK "muster.%s.up.bulk"
#define SUBJECT_UP_JOURNAL "muster.%s.up.journal"
#define SUBJECT_DOWN_QUICK "muster.%s.down.quick"
#define SUBJECT_DOWN_STORED "muster.%s.down.stored"
enum { SUBJECT_SIZE = 128 };

enum {
	BEAT_MS = 250,
	/* A site whose last stamp is this old is cut off, and a request that echoes such a stamp
	 * has expired. So no request is carried out after the centre has given up on the site. */
	SILENCE_MS = 3000,
};

enum wire_kind { WIRE_SITE_BEAT = 1, WIRE_CENTRE_BEAT, WIRE_STATE, WIRE_REQUEST, WIRE_REPLY };

/* The other side's last stamp, and how long ago it came. Their sum is a moment on the other side's
 * clock that is certainly not later than now. */
struct echo {
	int64_t boot, stamp_ms, held_ms;
};

/* Members that a kind does not use are 0. */
struct wire_message {
	enum wire_kind kind;
	int64_t boot, stamp_ms; /* the sender's */
	struct echo echo;

	/* State is a stream of bytes that begins anew with each session that the centre names. A
	 * batch says where in it it starts; the centre's beat says how far it has come. */
	int64_t session, offset;
	bool whole; /* with this batch, the session has had every topic */

	int64_t id; /* of a request, and of its reply */
	int64_t timeout_ms;
	bool urgent;
	enum bus_outcome outcome;
	char verb[BUS_NAME_SIZE];

	const void *payload;
	size_t length;
};

/* For free(). */
uint8_t *wire_encode(const struct wire_message *message, size_t *length) NEVER_NULL;

/* The payload points into the bytes. */
bool wire_decode(const void *bytes, size_t length, struct wire_message *out, struct error *error);

/* The payload of a batch of state is a run of these. */
void wire_add_topic(struct evbuffer *batch, const struct bus_message *message);
bool wire_next_topic(struct reader *batch, struct bus_message *out);

/* Whether the centre is to have this topic of a site. */
bool wire_carries(const char *topic, bool retained);

/* The site named by the second word of a subject; false if that is no name. */
bool wire_site_of(const char *subject, char site[NAME_SIZE]);

/* When a request expires on the site's clock; 0 if it already has. */
int64_t wire_deadline(const struct wire_message *request, int64_t boot, int64_t now_ms);

/* What to add to the other side's stamps. It errs towards the past, so that nothing looks fresher
 * than it is. Zeroed, it is unknown. */
struct clock_gap {
	int64_t ms, measured_ms;
};
void clock_gap_learn(struct clock_gap *gap, const struct wire_message *beat, int64_t now_ms);
