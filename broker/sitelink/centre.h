/* sitelinkd at the centre: a remote_site for each site that is heard, and the receiver of their
 * journals. */
#pragma once

#include "broker/sitelink/line.h"

struct centre;

/* The arguments must outlive it. */
struct centre *centre_open(struct event_base *base, const char *dir,
			   const struct line_access *access) NEVER_NULL;
void centre_close(struct centre *centre);
