/* One site as the centre's sitelinkd knows it. While the site is in reach, it is on the bus
 * as site.NAME, publishes the site's state and passes requests on. When it is not, it leaves
 * the bus, which marks that state as orphaned and refuses requests as for any client that is gone.
 */
#pragma once

#include "broker/sitelink/line.h"

struct remote_site;

/* What all remote sites share. It must outlive them. */
struct centre_context {
	struct event_base *base;
	const char *dir;
	struct line *quick;
	int64_t boot;
	uint64_t values, restarts;
};

struct remote_site *remote_site_new(struct centre_context *shared, const char *site) NEVER_NULL;
void remote_site_free(struct remote_site *remote);

void remote_site_hear(struct remote_site *remote, const struct wire_message *message);

/* For a message that is not of our protocol. */
void remote_site_hear_malformed(struct remote_site *remote, const char *why);

bool remote_site_is_in_reach(const struct remote_site *remote);
