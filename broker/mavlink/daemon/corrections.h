/* RTK: RTCM from a caster or a base receiver goes to every vehicle, behind all of Muster's own
 * traffic. */
#pragma once

#include "broker/mavlink/rtk/rtcm.h"

struct router;

/* A zeroed one has no source. */
struct corrections {
	struct router *router;
	struct ntrip *caster;
	struct transport *receiver;
	struct rtcm_reader reader;
	uint8_t sequence;
	int64_t latest_ms;
};

/* Opens what the router's options name, if anything. Exits on failure. */
void corrections_open(struct corrections *corrections, struct router *router);
void corrections_close(struct corrections *corrections);
