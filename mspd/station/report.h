/* MSP's part of vehicle.NAME.link in muster-link(7), and the same as metrics. */
#pragma once

#include "libcommon/bus/metrics.h"
#include "libcommon/transport/transport.h"
#include "mspd/share/share.h"

enum { REPORT_WINDOW = 5 }; /* seconds over which the rates are taken */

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
	int64_t sample_due_ms;
};

/* Call it at least once a second. */
void report_sample(struct report *report, int64_t now_ms);

void report_describe(const struct report *report, json_t *state, int64_t now_ms);
metrics_collector report_metrics;
