/* Finds an ended job by its id. */
#pragma once

#include "fleetd/fleetd.h"
#include "libcommon/http/server.h"

/* `job` is borrowed. */
typedef void ended_job_found(struct fleetd *fleetd, struct http_request *request, json_t *job);

/* For an id that is no active job's. Calls `found`, or else answers the request with 404, or with
 * 503 if it cannot be sure. */
void ended_job_find(struct fleetd *fleetd, struct http_request *request, const char *id,
		    ended_job_found *found);
