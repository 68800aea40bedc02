#include "broker/mavlink/driver/request.h"

#include <string.h>

enum { REPEAT_MS = 700, REPEAT_ACCEPTED_MS = 3000, REFUSALS = 3 };

struct mav_message mav_long_command(uint16_t command, float first, float second, float third)
{
	struct mav_message message = { .id = MAV_COMMAND_LONG, .payload = { 0 } };

	message.command_long =
		(struct mav_command_long){ first, second, third, .command = command };
	return message;
}

enum mav_answer mav_request_send(struct mav_request *request, const struct mav_out *out,
				 const struct mav_message *message, enum mav_priority priority,
				 int64_t now_ms)
{
	if (!request->sends || request->message.id != message->id ||
	    memcmp(request->message.payload, message->payload, sizeof(message->payload)) != 0)
		*request = (struct mav_request){ .message = *message, .first_ms = now_ms };

	int64_t pause_ms =
		(request->accepted_ms ? REPEAT_ACCEPTED_MS : REPEAT_MS) + 2 * out->round_trip_ms;

	if (request->refusals >= REFUSALS)
		return MAV_REFUSED;
	if (!request->sends || now_ms - request->sent_ms >= pause_ms) {
		request->sends++;
		request->sent_ms = now_ms;
		mav_send(out, message, priority);
	}
	return request->accepted_ms ? MAV_ACCEPTED : MAV_UNANSWERED;
}

void mav_request_hear(struct mav_request *request, const struct mav_command_ack *ack,
		      int64_t now_ms)
{
	const struct mav_message *asked = &request->message;
	uint16_t command = asked->id == MAV_COMMAND_LONG ? asked->command_long.command
							 : asked->command_int.command;

	if ((asked->id != MAV_COMMAND_LONG && asked->id != MAV_COMMAND_INT) ||
	    ack->command != command)
		return;
	if (ack->result == MAV_RESULT_ACCEPTED || ack->result == MAV_RESULT_IN_PROGRESS) {
		request->accepted_ms = request->accepted_ms ?: now_ms;
	} else if (!request->accepted_ms) {
		request->refusals++;
		request->result = ack->result;
	}
}

const char *mav_request_refusal(const struct mav_request *request)
{
	switch (request->result) {
	case MAV_RESULT_TEMPORARILY_REJECTED:
		return "not possible now";
	case MAV_RESULT_DENIED:
		return "denied";
	case MAV_RESULT_UNSUPPORTED:
		return "not supported";
	default:
		return "it gave no reason";
	}
}
