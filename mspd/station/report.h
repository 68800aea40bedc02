/* The link's health in JSON and as metrics: vehicle.NAME.link and its log, in muster-link(7). */
#pragma once

#include "libcommon/bus/metrics.h"
#include "mspd/share/share.h"
#include "mspd/transport/transport.h"

enum { REPORT_WINDOW = 5 }; /* of reports, over which the rates are taken */

struct report {
	const struct scheduler *scheduler;
	const struct transport *transport;
	const struct share *share; /* NULL without sharing */
	const char *share_address;
	bool share_writes;

	struct report_sample {
		int64_t at_ms;
		uint64_t answered[POLL_KINDS];
	} samples[REPORT_WINDOW];
	size_t oldest;
};

/* Call it once a second. */
void report_sample(struct report *report, int64_t now_ms);

json_t *report_state(const struct report *report, int64_t now_ms) NEVER_NULL;
json_t *report_log(const struct connection *connection, int64_t now_ms, int64_t wall_ms) NEVER_NULL;
metrics_collector report_metrics;
