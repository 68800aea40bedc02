/* Caches MSP telemetry replies for the programs that share the link. */
#include "mspd/share/cache.h"

enum {
	/* mspd polls these itself, as often as the link allows: asking more would not help. */
	POLLED_MS = 2000,
	SLOWLY_POLLED_MS = 5000,
	/* Each of the others costs the radio one request in this time, however many ask. */
	OTHER_MS = 1000,
	STICKS_MS = 200,
};

static const struct {
	enum msp_function function;
	int life_ms;
	int item; /* of MSP_WP */
} kinds[CACHE_KINDS] = {
	{ MSP2_INAV_STATUS, POLLED_MS, 0 },   { MSP_NAV_STATUS, POLLED_MS, 0 },
	{ MSP_RAW_GPS, POLLED_MS, 0 },	      { MSP_ATTITUDE, POLLED_MS, 0 },
	{ MSP_ALTITUDE, POLLED_MS, 0 },	      { MSP2_INAV_ANALOG, POLLED_MS, 0 },
	{ MSP2_INAV_MISC2, POLLED_MS, 0 },    { MSP_WP, SLOWLY_POLLED_MS, MSP_WP_HOME },
	{ MSP_WP, OTHER_MS, MSP_WP_TARGET },  { MSP_COMP_GPS, OTHER_MS, 0 },
	{ MSP_ACTIVEBOXES, OTHER_MS, 0 },     { MSP_SENSOR_STATUS, OTHER_MS, 0 },
	{ MSP2_INAV_AIR_SPEED, OTHER_MS, 0 }, { MSP_STATUS, OTHER_MS, 0 },
	{ MSP_STATUS_EX, OTHER_MS, 0 },	      { MSP_ANALOG, OTHER_MS, 0 },
	{ MSP_GPSSTATISTICS, OTHER_MS, 0 },   { MSP_RC, STICKS_MS, 0 },
};

static int find(uint16_t function, const uint8_t *payload, size_t length)
{
	for (int i = 0; i < CACHE_KINDS; i++)
		if (kinds[i].function == function &&
		    (function != MSP_WP || (length > 0 && payload[0] == kinds[i].item)))
			return i;
	return -1;
}

void cache_put(struct cache *cache, const struct msp_frame *reply, int64_t now_ms)
{
	int kind = find(reply->function, reply->payload, reply->length);

	if (kind < 0 || reply->direction != MSP_REPLY || reply->length > CACHE_MAX_PAYLOAD)
		return;
	cache->entries[kind].at_ms = now_ms;
	cache->entries[kind].length = reply->length;
	memcpy(cache->entries[kind].payload, reply->payload, reply->length);
}

const struct cache_entry *cache_get(const struct cache *cache, const struct request *request,
				    int64_t now_ms)
{
	int kind = find(request->function, request->payload, request->length);

	if (kind < 0 || !cache->entries[kind].at_ms ||
	    now_ms - cache->entries[kind].at_ms >= kinds[kind].life_ms)
		return NULL;
	return &cache->entries[kind];
}
