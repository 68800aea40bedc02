/* sitelinkd at a site: it sends the site's state and journal out, and asks what the centre asks. */
#pragma once

#include "broker/sitelink/line.h"

struct outpost;

/* The arguments must outlive it. */
struct outpost *outpost_open(struct event_base *base, const char *dir, const char *site,
			     const struct line_access *access, double rate_hz) NEVER_NULL;
void outpost_close(struct outpost *outpost);
