/* Joins the MSP scheduler to its connector and to the sharing port. */
#pragma once

#include "libcommon/link/service.h"
#include "libcommon/transport/port.h"
#include "libcommon/transport/transport.h"
#include "mspd/inav/scheduler.h"

struct station;

struct station_options {
	struct transport_options way;
	struct address share; /* none if its length is 0 */
	bool share_writes;
};

/* Touches no network. */
bool station_check(const struct station_options *options, struct error *error);

/* Exits on failure. Close it before the service, and run the loop no more. */
struct station *station_open(struct link_service *service, struct scheduler *scheduler,
			     const struct station_options *options) NEVER_NULL;
void station_close(struct station *station);

/* Its last word is the sharing port's address, or else the transport's. */
const char *station_description(const struct station *station);

/* Sends what is due, and returns when there may be more. */
int64_t station_step(struct station *station, int64_t now_ms);
