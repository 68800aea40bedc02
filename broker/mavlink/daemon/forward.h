/* The other ground stations. Each gets what the vehicles send, packed into as few datagrams as have
 * arrived together. What it sends back reaches a vehicle only by the rules of radio/sharing.h. */
#pragma once

#include "broker/mavlink/daemon/router.h"
#include "libcommon/base/json.h"

struct forward_counts {
	uint64_t passed, refused, dropped; /* of the stations' frames */
	uint64_t unsent;		   /* datagrams to them */
};

/* Exits on failure. */
struct forwards *forwards_open(struct router *router) NEVER_NULL;
void forwards_close(struct forwards *forwards);

/* Call before anything else is woken for a frame, so that sending it comes first in the loop. */
void forwards_expect(struct forwards *forwards);

/* It leaves once the loop has read all that is there. */
void forwards_send(struct forwards *forwards, const uint8_t *bytes, size_t length);

const struct forward_counts *forwards_counts(const struct forwards *forwards);

/* The `share` of muster-link(7). */
json_t *forwards_describe(const struct forwards *forwards, int64_t now_ms) NEVER_NULL;
