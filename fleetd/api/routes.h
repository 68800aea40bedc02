/* Every route of the fleet API, in one table. A handler's context is the struct fleetd. */
#pragma once

#include "fleetd/api/auth.h"

extern const struct http_route api_routes[];

/* about.c */
http_handler api_health, api_me, api_config;

/* history.c */
http_handler api_jobs, api_log;

/* Answers with the ended job of that id, or 404. */
void api_reply_ended_job(struct fleetd *fleetd, struct http_request *request, const char *id);
