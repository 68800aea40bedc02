/* The middle of mavlinkd. A frame from a port is checked, handed to the vehicle whose system id it
 * carries, and copied to the other ground stations. No frame passes from one vehicle to another. */
#pragma once

#include "broker/mavlink/daemon/corrections.h"
#include "broker/mavlink/daemon/options.h"
#include "broker/mavlink/daemon/port.h"
#include "libcommon/link/host.h"

enum { TIMESYNC_NS_PER_MS = 1000000 };

struct router {
	const struct mavlinkd_options *options;
	struct link_host *host;
	struct mav_port ports[MAV_MAX_PORTS];
	struct mav_vehicle *vehicles[MAV_SYSIDS]; /* NULL for one that is neither named nor heard */
	struct forwards *forwards;		  /* NULL without any */
	struct corrections corrections;
	struct mav_sender sender;
	int64_t timesync_ms; /* when the last TIMESYNC was sent; it is also that message's stamp */

	struct mav_signer signer;
	struct mav_streams signed_streams[MAV_SYSIDS];
	int64_t retry_ms[MAV_SYSIDS]; /* for a vehicle whose link could not be opened */
	int64_t complaint_due_ms;
	bool has_metrics;
	struct event *timer;
};

/* Exits on failure. Borrows both. */
struct router *router_open(struct link_host *host, const struct mavlinkd_options *options);
void router_close(struct router *router);

void router_receive(struct router *router, struct mav_source *source, const struct mav_frame *frame,
		    int64_t now_ms);

/* To every radio that leads to a vehicle, once each. */
void router_broadcast(struct router *router, const uint8_t *bytes, size_t length,
		      enum mav_priority priority, int64_t now_ms);

/* The same for a message of mavlinkd's own. */
void router_announce(struct router *router, const struct mav_message *message,
		     enum mav_priority priority, int64_t now_ms);

/* Returns the new length, which is the old one without a key. */
size_t router_sign(struct router *router, uint8_t frame[MAV_FRAME_MAX], size_t length);

/* Signs and logs a frame as it leaves. Stamps must rise in the order of leaving. */
void router_finish_frame(struct router *router, struct mav_outbox_frame *frame);
