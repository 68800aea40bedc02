/* The one command that is in flight to a vehicle, repeated until it is answered. An answer says
 * only that the command was read, never that it is being carried out. */
#pragma once

#include "broker/mavlink/out.h"

enum mav_answer { MAV_UNANSWERED, MAV_ACCEPTED, MAV_REFUSED };

/* A zeroed one has asked nothing. */
struct mav_request {
	struct mav_message message;
	int64_t first_ms, sent_ms, accepted_ms;
	int sends, refusals;
	uint8_t result; /* of the last refusal */
};

struct mav_message mav_long_command(uint16_t command, float first, float second, float third);

/* Sends the message if it is new or due again. A vehicle may be briefly unable, and gives its
 * reason after its answer, so only several refusals count as one. */
enum mav_answer mav_request_send(struct mav_request *request, const struct mav_out *out,
				 const struct mav_message *message, enum mav_priority priority,
				 int64_t now_ms);

void mav_request_hear(struct mav_request *request, const struct mav_command_ack *ack,
		      int64_t now_ms);

/* Such as "denied". */
const char *mav_request_refusal(const struct mav_request *request);
