/* The aircraft's latest telemetry replies, so that other programs need not ask it again. */
#pragma once

#include "mspd/inav/request.h"

enum { CACHE_KINDS = 18, CACHE_MAX_PAYLOAD = 80 };

/* A zeroed cache is empty. */
struct cache {
	struct cache_entry {
		int64_t at_ms;
		size_t length;
		uint8_t payload[CACHE_MAX_PAYLOAD];
	} entries[CACHE_KINDS];
};

/* Keeps the reply if it is telemetry. */
void cache_put(struct cache *cache, const struct msp_frame *reply, int64_t now_ms);

/* NULL unless there is a fresh answer. */
const struct cache_entry *cache_get(const struct cache *cache, const struct request *request,
				    int64_t now_ms);
