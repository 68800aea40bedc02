/* Serves /metrics for Prometheus by asking every client on the bus for its metrics. Requests that
 * arrive during a scrape get that scrape's answer. */
#pragma once

#include "fleetd/fleetd.h"
#include "libcommon/http/server.h"

struct scraper;

/* fleetd->fleet must exist already. */
struct scraper *scraper_new(struct fleetd *fleetd) NEVER_NULL;

/* Only after fleet_stop(). */
void scraper_free(struct scraper *scraper);

/* A route, whose context is the struct fleetd. */
http_handler scraper_serve;
