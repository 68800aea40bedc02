/* One MSP request. Replies carry no id, so they are matched by function and item number. */
#pragma once

#include "mspd/msp/payload.h"

enum { REQUEST_MAX_PAYLOAD = 192 }; /* iNAV ignores a longer one */

struct request {
	enum msp_function function;
	uint8_t payload[REQUEST_MAX_PAYLOAD];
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

static inline bool request_is_answered_by(const struct request *request,
					  const struct msp_frame *reply)
{
	if (reply->function != request->function)
		return false;
	return request->function != MSP_WP || reply->direction == MSP_ERROR ||
	       (reply->length > 0 && reply->payload[0] == request->payload[0]);
}
