/* One site as the centre's sitelinkd knows it. While the site is in reach, the envoy is on the bus
 * as site.NAME, publishes the site's state and passes requests on. When it is not, the envoy leaves
 * the bus, which marks that state as orphaned and refuses requests as for any client that is gone.
 */
#pragma once

#include "broker/sitelink/line.h"

struct envoy;

/* What all envoys share. It must outlive them. */
struct embassy {
	struct event_base *base;
	const char *dir;
	struct line *quick;
	int64_t boot;
	uint64_t values, restarts;
};

struct envoy *envoy_new(struct embassy *embassy, const char *site) NEVER_NULL;
void envoy_free(struct envoy *envoy);

void envoy_hear(struct envoy *envoy, const struct wire_message *message);

/* For a message that is not of our protocol. */
void envoy_hear_nonsense(struct envoy *envoy, const char *why);

bool envoy_is_in_reach(const struct envoy *envoy);
