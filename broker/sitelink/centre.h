/* sitelinkd at the centre: an envoy for each site that speaks up, and the receiver of journals. */
#pragma once

#include "broker/sitelink/line.h"

struct centre;

/* The arguments must outlive it. */
struct centre *centre_open(struct event_base *base, const char *dir,
			   const struct line_access *access) NEVER_NULL;
void centre_close(struct centre *centre);
