#include "broker/mavlink/transfer/transfer.h"

#include "broker/mavlink/driver/profile.h"
#include "libcommon/base/clock.h"

#include <string.h>
#include <sys/param.h>

enum {
	STALL_MS = 10000, /* longer than either firmware waits for us */
	MAX_RESTARTS = 3,
	HEARD_WITHIN_MS = 2000,

	/* After that long, someone may have stored another mission by another way. */
	CLEAR_WITHIN_MS = 10 * 60 * 1000,
};

static bool is_ardupilot(const struct mav_transfer *transfer)
{
	return transfer->vehicle.autopilot == MAV_AUTOPILOT_ARDUPILOTMEGA;
}

static bool flies_mission(const struct mav_heartbeat *vehicle)
{
	bool is_flown;
	const struct mav_profile *profile = mav_profile_of(vehicle, &is_flown);

	return vehicle->base_mode & MAV_MODE_FLAG_SAFETY_ARMED && profile &&
	       vehicle->custom_mode == profile->mission;
}

/* Sending */

static void send_ack(const struct mav_transfer *transfer, int list, int result)
{
	mav_send(transfer->out,
		 &(struct mav_message){ .id = MAV_MISSION_ACK,
					.mission_ack = { .type = (uint8_t)result,
							 .mission_type = (uint8_t)list } },
		 MAV_PRIORITY_TRANSFER);
}

static struct mav_message message_for(const struct mav_transfer *transfer, size_t seq)
{
	uint8_t list = (uint8_t)transfer->list;
	struct mav_message message = { 0 };

	if (transfer->phase == MAV_PHASE_OFFERING) {
		message.id = MAV_MISSION_COUNT;
		message.mission_count.count = (uint16_t)transfer->sent.count;
		message.mission_count.mission_type = list;
	} else if (transfer->phase == MAV_PHASE_SENDING) {
		message.id = MAV_MISSION_ITEM_INT;
		message.mission_item_int = transfer->sent.items[seq];
		message.mission_item_int.seq = (uint16_t)seq;
		message.mission_item_int.mission_type = list;
	} else if (transfer->phase == MAV_PHASE_COUNTING) {
		message.id = MAV_MISSION_REQUEST_LIST;
		message.mission_request_list.mission_type = list;
	} else {
		message.id = MAV_MISSION_REQUEST_INT;
		message.mission_request_int.seq = (uint16_t)seq;
		message.mission_request_int.mission_type = list;
	}
	return message;
}

static void ask(struct mav_transfer *transfer, struct mav_question *question, int64_t now_ms)
{
	struct mav_message message = message_for(transfer, question->seq);
	bool opens = transfer->phase == MAV_PHASE_OFFERING || transfer->phase == MAV_PHASE_COUNTING;

	/* ArduPilot would be left with half of the station's list. */
	if (transfer->purpose == MAV_TO_DOWNLOAD &&
	    now_ms < transfer->out->station_uploads_until_ms) {
		question->tries = 1;
		question->sent_ms = transfer->progress_ms = now_ms;
		return;
	}

	/* PX4 begins nothing new while it misses the end of the last download. */
	if (opens && question->tries && transfer->has_fetched)
		send_ack(transfer, transfer->fetched_list, MAV_MISSION_ACCEPTED);
	question->tries++;
	question->sent_ms = now_ms;
	mav_send(transfer->out, &message, MAV_PRIORITY_TRANSFER);
}

static void note_answer(struct mav_transfer *transfer, struct mav_question *question,
			int64_t now_ms)
{
	if (question->tries == 1)
		mav_pace_measure(&transfer->pace, now_ms - question->sent_ms);
	question->tries = 0;
	transfer->progress_ms = now_ms;
}

static void enter(struct mav_transfer *transfer, enum mav_transfer_phase phase, int64_t now_ms)
{
	memset(transfer->questions, 0, sizeof transfer->questions);
	transfer->phase = phase;
	transfer->progress_ms = now_ms;
	transfer->refusal = 0;
	if (phase == MAV_PHASE_OFFERING || phase == MAV_PHASE_COUNTING)
		ask(transfer, &transfer->questions[0], now_ms);
}

/* Beginning and ending */

static void mark_half_written(struct mav_transfer *transfer, int64_t now_ms)
{
	transfer->half_written[transfer->list].since_ms = MAX(now_ms, 1);
	transfer->half_written[transfer->list].station_uploads =
		transfer->out->station_uploads[transfer->list];
}

bool mav_transfer_is_half_written(const struct mav_transfer *transfer, int list)
{
	return transfer->half_written[list].since_ms != 0 &&
	       transfer->half_written[list].station_uploads == transfer->out->station_uploads[list];
}

static void stop(struct mav_transfer *transfer)
{
	if (transfer->phase != MAV_PHASE_NONE)
		send_ack(transfer, transfer->list, MAV_MISSION_OPERATION_CANCELLED);
	transfer->phase = MAV_PHASE_NONE;
	mav_items_clear(&transfer->sent);
	mav_items_clear(&transfer->read);
}

static void begin(struct mav_transfer *transfer, enum mav_transfer_purpose purpose, int list)
{
	stop(transfer);
	transfer->purpose = purpose;
	transfer->list = list;
	transfer->restarts = 0;
	transfer->uploads += purpose != MAV_TO_DOWNLOAD;
	if (purpose == MAV_TO_CLEAR)
		return;
	transfer->state = MAV_TRANSFER_BUSY;
	transfer->number++;
	transfer->lacks_room = false;
	transfer->error = (struct error){ "" };
	transfer->is_unsupported = false;
	mav_items_clear(&transfer->items);
}

static void begin_clearing(struct mav_transfer *transfer, int list, int64_t now_ms)
{
	begin(transfer, MAV_TO_CLEAR, list);

	/* In its mission mode it would turn at once to the same item, which may be the landing. */
	if (list == MAV_MISSION_TYPE_MISSION && !flies_mission(&transfer->vehicle))
		transfer->sent = mav_items_copy(transfer->fallback.items, transfer->fallback.count);
	enter(transfer, MAV_PHASE_OFFERING, now_ms);
}

void mav_transfer_upload(struct mav_transfer *transfer, int list,
			 const struct mav_mission_item_int *items, size_t count, int64_t now_ms)
{
	struct mav_items copy = mav_items_copy(items, count);

	begin(transfer, MAV_TO_UPLOAD, list);
	transfer->sent = copy;
	if (list == MAV_MISSION_TYPE_MISSION)
		mav_items_clear(&transfer->fallback);
	transfer->marked_before_ms = mav_transfer_is_half_written(transfer, list)
					     ? transfer->half_written[list].since_ms
					     : 0;

	/* ArduPilot writes over these lists as the items come. PX4 keeps the old to the end. */
	if (is_ardupilot(transfer) && list != MAV_MISSION_TYPE_FENCE)
		mark_half_written(transfer, now_ms);
	enter(transfer, MAV_PHASE_OFFERING, now_ms);
}

void mav_transfer_download(struct mav_transfer *transfer, int list, int64_t now_ms)
{
	begin(transfer, MAV_TO_DOWNLOAD, list);
	enter(transfer, MAV_PHASE_COUNTING, now_ms);
}

void mav_transfer_cancel(struct mav_transfer *transfer, const char *cause)
{
	if (transfer->state != MAV_TRANSFER_BUSY)
		return;
	transfer->state = MAV_TRANSFER_FAILED;
	if (transfer->purpose == MAV_TO_CLEAR)
		return;
	error_set(&transfer->error, "%s", cause);
	stop(transfer);
}

/* An upload's failure is told when it is known what the vehicle is left with. */
static void end_clearing(struct mav_transfer *transfer, bool is_clear)
{
	struct error cause = transfer->error;

	if (is_clear)
		transfer->half_written[transfer->list].since_ms = 0;
	if (transfer->state == MAV_TRANSFER_BUSY) {
		transfer->state = MAV_TRANSFER_FAILED;
		error_set(&transfer->error,
			  !is_clear ? "%s; its %s may be half written and must not be flown"
			  : transfer->sent.count ? "%s; its %s is now only a return and its landing"
						 : "%s; its %s is now empty",
			  cause.text, mav_list_name(transfer->list));
	}
	stop(transfer);
}

static void fail(struct mav_transfer *transfer, const struct error *cause, int64_t now_ms)
{
	if (transfer->purpose == MAV_TO_CLEAR) {
		end_clearing(transfer, false);
		return;
	}
	transfer->error = *cause;
	if (transfer->purpose == MAV_TO_UPLOAD &&
	    mav_transfer_is_half_written(transfer, transfer->list)) {
		begin_clearing(transfer, transfer->list, now_ms);
		return;
	}
	transfer->state = MAV_TRANSFER_FAILED;
	stop(transfer);
}

static void end_fetching(struct mav_transfer *transfer, int64_t now_ms)
{
	struct error difference, cause;
	bool is_right = transfer->purpose == MAV_TO_DOWNLOAD ||
			mav_items_match(&transfer->vehicle, transfer->list, &transfer->sent,
					&transfer->read, &difference);

	send_ack(transfer, transfer->list, MAV_MISSION_ACCEPTED);
	transfer->phase = MAV_PHASE_NONE;
	if (transfer->purpose == MAV_TO_CLEAR) {
		end_clearing(transfer, is_right);
	} else if (is_right) {
		if (transfer->purpose == MAV_TO_UPLOAD)
			transfer->half_written[transfer->list].since_ms = 0;
		transfer->state = MAV_TRANSFER_DONE;
		transfer->items = transfer->read;
		transfer->read = (struct mav_items){ 0 };
		stop(transfer);
	} else {
		/* A fence that is not the one wanted still protects more than none. */
		if (transfer->list != MAV_MISSION_TYPE_FENCE)
			mark_half_written(transfer, now_ms);
		error_set(&cause, "the vehicle did not store the %s as it was sent: %s",
			  mav_list_name(transfer->list), difference.text);
		fail(transfer, &cause, now_ms);
	}
}

/* Refusals */

static const char *describe_result(int result)
{
	static const char *const texts[] = {
		[MAV_MISSION_UNSUPPORTED_FRAME] = "it cannot measure a height that way",
		[MAV_MISSION_UNSUPPORTED] = "its firmware does not support that",
		[MAV_MISSION_NO_SPACE] = "it has no room for so many items",
		[MAV_MISSION_INVALID] = "a value is not valid",
		[MAV_MISSION_INVALID_PARAM1] = "parameter 1 is not valid",
		"parameter 2 is not valid",
		"parameter 3 is not valid",
		"parameter 4 is not valid",
		"the latitude is not valid",
		"the longitude is not valid",
		"the altitude is not valid",
		[MAV_MISSION_DENIED] = "it is busy with another ground station",
		[MAV_MISSION_OPERATION_CANCELLED] = "it gave up waiting for the radio",
	};

	return (size_t)result < ARRAY_LEN(texts) && texts[result] ? texts[result]
								  : "it gave no reason";
}

static void fail_refused(struct mav_transfer *transfer, int result, int64_t now_ms)
{
	const char *list = mav_list_name(transfer->list);
	size_t seq = transfer->questions[0].seq;
	struct error cause;

	transfer->lacks_room = result == MAV_MISSION_NO_SPACE;
	transfer->is_unsupported =
		result == MAV_MISSION_UNSUPPORTED && transfer->phase == MAV_PHASE_COUNTING;
	if (transfer->phase == MAV_PHASE_SENDING && result != MAV_MISSION_OPERATION_CANCELLED)
		error_set(&cause, "the vehicle refused item %zu of the %s (MAVLink command %d): %s",
			  seq + 1 - mav_first_item(&transfer->vehicle, transfer->list), list,
			  transfer->sent.items[seq].command, describe_result(result));
	else
		error_set(&cause, "the vehicle refused to %s the %s: %s",
			  transfer->phase <= MAV_PHASE_SENDING ? "take" : "send", list,
			  describe_result(result));
	fail(transfer, &cause, now_ms);
}

static void fail_stalled(struct mav_transfer *transfer, int64_t now_ms)
{
	bool reads_back = transfer->purpose == MAV_TO_UPLOAD && transfer->phase > MAV_PHASE_SENDING;
	struct error cause;

	if (transfer->refusal) {
		fail_refused(transfer, transfer->refusal, now_ms);
		return;
	}
	error_set(&cause, "the vehicle stopped answering while its %s was being %s",
		  mav_list_name(transfer->list),
		  reads_back				 ? "read back"
		  : transfer->purpose == MAV_TO_DOWNLOAD ? "read"
							 : "written");
	fail(transfer, &cause, now_ms);
}

/* Uploading */

static void send_item(struct mav_transfer *transfer, size_t seq, int64_t now_ms)
{
	transfer->questions[0] = (struct mav_question){ .seq = seq };
	ask(transfer, &transfer->questions[0], now_ms);
}

static void on_request(struct mav_transfer *transfer, size_t seq, int64_t now_ms)
{
	struct mav_question *last = &transfer->questions[0];

	if (seq >= transfer->sent.count)
		return;
	if (transfer->phase == MAV_PHASE_OFFERING && seq == 0) {
		note_answer(transfer, last, now_ms);
		enter(transfer, MAV_PHASE_SENDING, now_ms);
	} else if (transfer->phase != MAV_PHASE_SENDING || seq == last->seq) {
		return; /* Our own timer repeats it, and two answers would double all that follows.
			 */
	} else if (seq > last->seq) {
		note_answer(transfer, last, now_ms);
	}
	send_item(transfer, seq, now_ms);
}

static void on_upload_ack(struct mav_transfer *transfer, int result, int64_t now_ms)
{
	const struct mav_question *last = &transfer->questions[0];
	bool is_offering = transfer->phase == MAV_PHASE_OFFERING;
	bool has_sent_all =
		is_offering ? transfer->sent.count == 0 : last->seq + 1 == transfer->sent.count;

	if (result == MAV_MISSION_ACCEPTED) {
		if (has_sent_all)
			enter(transfer, MAV_PHASE_COUNTING, now_ms);
	} else if (result == MAV_MISSION_INVALID_SEQUENCE) {
		/* It had the item that we repeated, so its request for the next was lost. */
		if (!is_offering && last->tries > 1 && !has_sent_all)
			send_item(transfer, last->seq + 1, now_ms);
	} else if (is_offering && result != MAV_MISSION_NO_SPACE &&
		   result != MAV_MISSION_UNSUPPORTED) {
		transfer->refusal = result; /* This may be about an earlier transfer, and pass. */
	} else if (is_offering) {
		/* It refused the count, so it has written nothing. */
		if (!transfer->restarts && transfer->purpose == MAV_TO_UPLOAD)
			transfer->half_written[transfer->list].since_ms =
				transfer->marked_before_ms;
		fail_refused(transfer, result, now_ms);
	} else if (result == MAV_MISSION_ERROR && last->tries > 1 && has_sent_all) {
		/* Its acceptance may have been lost. Reading back tells. */
		enter(transfer, MAV_PHASE_COUNTING, now_ms);
	} else if (result == MAV_MISSION_ERROR && last->tries > 1 &&
		   transfer->restarts++ < MAX_RESTARTS) {
		/* It has ended the transfer, and the reason was lost. */
		enter(transfer, MAV_PHASE_OFFERING, now_ms);
	} else {
		fail_refused(transfer, result, now_ms);
	}
}

/* Downloading */

static void fetch_more(struct mav_transfer *transfer, int64_t now_ms)
{
	/* PX4 ends a download in which an item is asked for out of turn. */
	size_t window = is_ardupilot(transfer) ? MAV_FETCH_WINDOW : 1;

	if (transfer->fetched == transfer->read.count) {
		end_fetching(transfer, now_ms);
		return;
	}
	for (size_t i = 0; i < window && transfer->next_seq < transfer->read.count; i++) {
		if (transfer->questions[i].tries)
			continue;
		transfer->questions[i].seq = transfer->next_seq++;
		ask(transfer, &transfer->questions[i], now_ms);
	}
}

static void on_count(struct mav_transfer *transfer, size_t count, int64_t now_ms)
{
	note_answer(transfer, &transfer->questions[0], now_ms);
	enter(transfer, MAV_PHASE_FETCHING, now_ms);
	mav_items_clear(&transfer->read);
	transfer->read =
		(struct mav_items){ xcalloc(count + 1, sizeof *transfer->read.items), count };
	transfer->next_seq = transfer->fetched = 0;
	transfer->has_fetched = true;
	transfer->fetched_list = transfer->list;
	fetch_more(transfer, now_ms);
}

static void on_item(struct mav_transfer *transfer, const struct mav_mission_item_int *item,
		    int64_t now_ms)
{
	for (size_t i = 0; i < MAV_FETCH_WINDOW; i++) {
		if (!transfer->questions[i].tries || transfer->questions[i].seq != item->seq)
			continue;
		note_answer(transfer, &transfer->questions[i], now_ms);
		transfer->read.items[item->seq] = *item;
		transfer->read.items[item->seq].target_system = 0; /* it may be sent back */
		transfer->read.items[item->seq].target_component = 0;
		transfer->fetched++;
		fetch_more(transfer, now_ms);
		return;
	}
}

static void on_download_ack(struct mav_transfer *transfer, int result, int64_t now_ms)
{
	if (result == MAV_MISSION_ACCEPTED)
		return;
	if (transfer->phase == MAV_PHASE_COUNTING && result != MAV_MISSION_UNSUPPORTED)
		transfer->refusal = result;
	else if (transfer->phase == MAV_PHASE_FETCHING && transfer->restarts++ < MAX_RESTARTS)
		enter(transfer, MAV_PHASE_COUNTING, now_ms);
	else
		fail_refused(transfer, result, now_ms);
}

/* Running */

void mav_transfer_receive(struct mav_transfer *transfer, const struct mav_message *message,
			  int64_t now_ms)
{
	enum mav_transfer_phase phase = transfer->phase;
	int list = transfer->list;

	transfer->heard_ms = now_ms;
	if (message->id == MAV_HEARTBEAT)
		transfer->vehicle = message->heartbeat;
	if (phase == MAV_PHASE_NONE)
		return;
	if (message->id == MAV_MISSION_REQUEST && message->mission_request.mission_type == list)
		on_request(transfer, message->mission_request.seq, now_ms);
	else if (message->id == MAV_MISSION_REQUEST_INT &&
		 message->mission_request_int.mission_type == list)
		on_request(transfer, message->mission_request_int.seq, now_ms);
	else if (message->id == MAV_MISSION_COUNT && message->mission_count.mission_type == list &&
		 phase == MAV_PHASE_COUNTING)
		on_count(transfer, message->mission_count.count, now_ms);
	else if (message->id == MAV_MISSION_ITEM_INT &&
		 message->mission_item_int.mission_type == list && phase == MAV_PHASE_FETCHING)
		on_item(transfer, &message->mission_item_int, now_ms);
	else if (message->id == MAV_MISSION_ACK && message->mission_ack.mission_type == list)
		(phase <= MAV_PHASE_SENDING ? on_upload_ack : on_download_ack)(
			transfer, message->mission_ack.type, now_ms);
}

static bool should_clear(const struct mav_transfer *transfer, int list, int64_t now_ms)
{
	return mav_transfer_is_half_written(transfer, list) &&
	       now_ms - transfer->half_written[list].since_ms < CLEAR_WITHIN_MS &&
	       now_ms - transfer->heard_ms < HEARD_WITHIN_MS;
}

/* What could not be cleared at once is cleared when the vehicle is heard again. */
static void clear_leftovers(struct mav_transfer *transfer, int64_t now_ms)
{
	for (int list = 0; list < MAV_LIST_COUNT && transfer->phase == MAV_PHASE_NONE; list++)
		if (should_clear(transfer, list, now_ms))
			begin_clearing(transfer, list, now_ms);
}

/* A mission that is being flown by now may well be another, and is its pilot's. */
void mav_transfer_inherit(struct mav_transfer *transfer, int64_t age_ms, int64_t now_ms)
{
	if (age_ms < 0 || age_ms >= CLEAR_WITHIN_MS || flies_mission(&transfer->vehicle) ||
	    transfer->uploads || transfer->out->station_uploads[MAV_MISSION_TYPE_MISSION])
		return;
	transfer->half_written[MAV_MISSION_TYPE_MISSION].since_ms = MAX(now_ms, 1);
}

int64_t mav_transfer_step(struct mav_transfer *transfer, int64_t now_ms)
{
	if (transfer->phase != MAV_PHASE_NONE && now_ms >= transfer->progress_ms + STALL_MS)
		fail_stalled(transfer, now_ms);
	clear_leftovers(transfer, now_ms);
	if (transfer->phase == MAV_PHASE_NONE)
		return NEVER;

	int64_t due_ms = transfer->progress_ms + STALL_MS;

	for (size_t i = 0; i < MAV_FETCH_WINDOW; i++) {
		struct mav_question *question = &transfer->questions[i];

		if (!question->tries)
			continue;
		if (now_ms >= question->sent_ms + mav_pace_wait_ms(&transfer->pace, transfer->out,
								   question->tries))
			ask(transfer, question, now_ms);
		due_ms = MIN(due_ms,
			     question->sent_ms + mav_pace_wait_ms(&transfer->pace, transfer->out,
								  question->tries));
	}
	return due_ms;
}

void mav_transfer_close(struct mav_transfer *transfer)
{
	/* There is no time for an answer, but an empty list takes only one message. */
	mav_transfer_cancel(transfer, "its link is stopping");
	mav_items_clear(&transfer->fallback);
	for (int list = 0; list < MAV_LIST_COUNT; list++)
		if (should_clear(transfer, list, transfer->heard_ms))
			begin_clearing(transfer, list, transfer->heard_ms);
	mav_items_clear(&transfer->items);
	mav_items_clear(&transfer->sent);
	mav_items_clear(&transfer->read);
}
