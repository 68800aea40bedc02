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

/* It leaves with the last frame that has been read, or else later in this turn of the loop.
 * Accepts NULL. */
void forwards_send(struct forwards *forwards, const struct mav_frame *frame, bool is_last);

const struct forward_counts *forwards_counts(const struct forwards *forwards);

/* The `share` of muster-link(7). */
json_t *forwards_describe(const struct forwards *forwards, int64_t now_ms) NEVER_NULL;
