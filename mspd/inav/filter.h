/* Keeps one bad report from changing anything. One damaged frame in 256 passes its checksum, and a
 * GPS receiver can jump. So a report that does not follow from the last one is held back and asked
 * for again, and is believed only if the answer agrees with it. */
#pragma once

#include "mspd/inav/request.h"

enum { FILTER_KINDS = 9, FILTER_MAX_PAYLOAD = 80 };

struct filter_sample {
	uint8_t payload[FILTER_MAX_PAYLOAD];
	size_t length;
	int64_t at_ms; /* 0 for none */
};

/* A zeroed filter believes the first report of each kind. */
struct filter {
	struct {
		struct filter_sample believed, doubted;
		int doubts; /* reports in a row that were held back */
	} kinds[FILTER_KINDS];
	bool held_back; /* whether filter_accepts() rejected the latest reply */
};

bool filter_accepts(struct filter *filter, const struct msp_frame *reply, int64_t now_ms);

/* The request that would settle a doubt, if there is one. */
bool filter_request(const struct filter *filter, struct request *out);
