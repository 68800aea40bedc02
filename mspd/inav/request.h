/* One MSP request. Replies carry no id, so they are matched by function and item number. */
#pragma once

#include "mspd/msp/payload.h"

struct request {
	enum msp_function function;
	uint8_t payload[MSP_MAX_REQUEST];
	size_t length;
	int extra_ms; /* on top of the usual timeout, for a save or a long reply */
};

static inline struct request request_of(enum msp_function function)
{
	return (struct request){ .function = function };
}

static inline struct request request_for_item(int number)
{
	return (struct request){ .function = MSP_WP, .payload = { (uint8_t)number }, .length = 1 };
}

static inline struct request request_to_write_item(const struct msp_waypoint *item)
{
	struct request request = request_of(MSP_SET_WP);
	struct writer writer = writer_of(request.payload, sizeof(request.payload));

	msp_waypoint_encode(item, &writer);
	request.length = writer.length;
	return request;
}

static inline struct request request_for_setting(const char *name)
{
	struct request request = { .function = MSP2_COMMON_SETTING, .length = strlen(name) + 1 };

	memcpy(request.payload, name, request.length);
	return request;
}

static inline bool request_is_answered_by(const struct request *request,
					  const struct msp_frame *reply)
{
	if (reply->function != request->function)
		return false;
	return request->function != MSP_WP || reply->direction == MSP_ERROR ||
	       (reply->length > 0 && reply->payload[0] == request->payload[0]);
}
