/* /metrics: asks every client on the bus for its figures. Requests that come meanwhile share the
 * answer. */
#pragma once

#include "fleetd/fleetd.h"
#include "libcommon/http/server.h"

struct scraper;

/* Needs the fleet. */
struct scraper *scraper_new(struct fleetd *fleetd) NEVER_NULL;

/* Only after fleet_stop(). */
void scraper_free(struct scraper *scraper);

/* A route, whose context is the struct fleetd. */
http_handler scraper_serve;
