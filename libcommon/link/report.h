/* A connection in JSON: vehicle.NAME.link and vehicle.NAME.link_log of muster-link(7). */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/transport/connection.h"

/* `peer` and `serial` are "" if unknown. The members that only a driver knows are null or empty. */
json_t *report_connection(const struct connection *connection, const char *transport,
			  const char *peer, const char *serial, int64_t now_ms) NEVER_NULL;

json_t *report_log(const struct connection *connection, int64_t now_ms, int64_t wall_ms) NEVER_NULL;
