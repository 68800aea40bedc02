/* sitelinkd at a site: it sends the site's state and journal to the centre, and forwards the
 * centre's requests to the local bus. */
#pragma once

#include "broker/sitelink/line.h"

struct local_site;

/* The arguments must outlive it. */
struct local_site *local_site_open(struct event_base *base, const char *dir, const char *site,
				   const struct line_access *access, double rate_hz) NEVER_NULL;
void local_site_close(struct local_site *local);
