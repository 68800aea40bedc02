#include "mspd/inav/transfer.h"

enum { REPAIRS = 8 };

struct transfer transfer_upload(const struct mission *mission, int64_t now_ms)
{
	return (struct transfer){ .mission = mission,
				  .stage = TRANSFER_WRITING,
				  .repairs_left = REPAIRS,
				  .progress_ms = now_ms };
}

struct transfer transfer_check(const struct mission *mission, int64_t now_ms)
{
	return (struct transfer){ .mission = mission,
				  .stage = TRANSFER_COUNTING,
				  .progress_ms = now_ms };
}

bool transfer_is_busy(const struct transfer *transfer)
{
	return transfer->stage >= TRANSFER_WRITING && transfer->stage <= TRANSFER_RECOUNTING;
}

struct request transfer_request(const struct transfer *transfer)
{
	if (transfer->stage == TRANSFER_READING)
		return request_for_item(transfer->index + 1);
	if (transfer->stage != TRANSFER_WRITING)
		return request_of(MSP_WP_GETINFO);

	struct request request = request_of(MSP_SET_WP);
	struct writer writer = writer_of(request.payload, sizeof(request.payload));

	msp_waypoint_encode(&transfer->mission->items[transfer->index], &writer);
	request.length = writer.length;
	return request;
}

static void repair_from(struct transfer *transfer, int index)
{
	transfer->stage = transfer->repairs_left-- > 0 ? TRANSFER_WRITING : TRANSFER_DIFFERS;
	transfer->index = index;
}

static void advance(struct transfer *transfer)
{
	if (transfer->index + 1 < transfer->mission->count)
		transfer->index++;
	else
		transfer->stage++;
}

static void take_count(struct transfer *transfer, const struct msp_frame *reply)
{
	struct msp_mission_info info = { 0 };
	int count = transfer->mission->count;
	bool decoded = msp_mission_info_decode(reply, &info);

	if (decoded && info.valid && info.count == count) {
		if (transfer->stage == TRANSFER_COUNTING)
			transfer->index = 0;
		transfer->stage++;
	} else if (decoded && !info.valid && info.count < count) {
		error_set(&transfer->difference, "point %d is missing", info.count + 1);
		repair_from(transfer, info.count > 1 ? info.count : 0);
	} else {
		error_set(&transfer->difference,
			  "from point 1 on, it holds another mission of %d items", info.count);
		repair_from(transfer, 0);
	}
}

static void take_item(struct transfer *transfer, const struct msp_frame *reply)
{
	struct msp_waypoint item;

	if (msp_waypoint_decode(reply, &item) &&
	    msp_waypoint_equal(&item, &transfer->mission->items[transfer->index])) {
		advance(transfer);
		return;
	}
	error_set(&transfer->difference, "point %d reads back differently", transfer->index + 1);
	repair_from(transfer, 0);
}

void transfer_take_reply(struct transfer *transfer, const struct msp_frame *reply, int64_t now_ms)
{
	transfer->progress_ms = now_ms;
	if (reply->direction == MSP_ERROR) {
		error_set(&transfer->difference, "it refused point %d", transfer->index + 1);
		transfer->stage = TRANSFER_DIFFERS;
	} else if (transfer->stage == TRANSFER_WRITING) {
		advance(transfer);
	} else if (transfer->stage == TRANSFER_READING) {
		take_item(transfer, reply);
	} else {
		take_count(transfer, reply);
	}
}
