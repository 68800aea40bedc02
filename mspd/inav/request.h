/* One MSP request. Replies carry no id, so they are matched by function and item number. */
#pragma once

#include "mspd/msp/payload.h"

struct request {
	enum msp_function function;
	uint8_t payload[32];
	size_t length;
};

static inline struct request request_of(enum msp_function function)
{
	return (struct request){ .function = function };
}

static inline struct request request_for_item(int number)
{
	return (struct request){ MSP_WP, { (uint8_t)number }, 1 };
}

static inline bool request_is_answered_by(const struct request *request,
					  const struct msp_frame *reply)
{
	if (reply->function != request->function)
		return false;
	return request->function != MSP_WP || reply->direction == MSP_ERROR ||
	       (reply->length > 0 && reply->payload[0] == request->payload[0]);
}
