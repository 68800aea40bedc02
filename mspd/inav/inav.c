#include "mspd/inav/inav.h"

#include "libcommon/daemon/log.h"

enum {
	STRANGER_PAUSE_MS = 3000,
	GROUND_STREAK = 4, /* on the ground, an upload matters more than telemetry */
};

/* The driver */

static bool refuse_safety(const struct vehicle_status *status, struct error *reason)
{
	if (status->mode == MODE_MISSION)
		return FAIL(reason, "still flying its mission: use the radio");
	if (status->armed == TRUTH_YES)
		return FAIL(reason, "still in %s, and mspd only observes: use the radio",
			    status->mode_name);
	return FAIL(reason, "mspd only observes this aircraft: use the radio");
}

static bool can(void *context, enum command_kind kind, struct error *reason)
{
	const struct inav *inav = context;

	if (kind == COMMAND_PATROL)
		return patrol_is_possible(&inav->aircraft, reason);
	if (kind == COMMAND_ARM || kind == COMMAND_DISARM)
		return FAIL(reason, "only the pilot arms and disarms an iNAV aircraft");
	if (command_is_safety(kind))
		return refuse_safety(&inav->aircraft.link->status, reason);
	return FAIL(reason, "mspd only observes this aircraft: use the radio");
}

static bool begin(void *context, const struct command *command, int64_t now_ms,
		  struct error *reason)
{
	struct inav *inav = context;

	return patrol_begin(&inav->patrol, &inav->aircraft, command, now_ms, reason);
}

static void forget(void *context)
{
	struct inav *inav = context;

	patrol_forget(&inav->patrol);
	if (inav->asker == ASKER_PATROL)
		inav->asker = ASKER_NOBODY;
}

struct link_driver inav_init(struct inav *inav, struct link *link)
{
	memset(inav, 0, sizeof(*inav));
	inav->aircraft.link = link;
	return (struct link_driver){ can, begin, forget, inav };
}

/* Receiving */

static void identify_again(struct inav *inav)
{
	inav->inquiry = (struct inquiry){ 0 };
	inav->poller = (struct poller){ 0 };
	inav->asker = ASKER_NOBODY;
}

void inav_restart(struct inav *inav)
{
	msp_decoder_reset(&inav->decoder);

	/* Noise from changing senders must not keep the first question from being answered. */
	if (inav->inquiry.step > 0)
		identify_again(inav);
}

static void take_identity(struct inav *inav, const struct msp_frame *reply, int64_t now_ms)
{
	struct error error = { 0 };

	if (!inquiry_take_reply(&inav->inquiry, reply, &error)) {
		if (strcmp(error.text, inav->complaint.text) != 0)
			log_warning("%s", error.text);
		inav->complaint = error;
		inav->busy_until_ms = now_ms + STRANGER_PAUSE_MS;
	} else if (inquiry_is_complete(&inav->inquiry) &&
		   !aircraft_take_identity(&inav->aircraft, &inav->inquiry.identity, now_ms)) {
		/* It may have rebooted between two of these answers. */
		identify_again(inav);
	}
}

static void take_reply(struct inav *inav, const struct msp_frame *reply, int64_t now_ms)
{
	enum inav_asker asker = ASKER_NOBODY;

	inav->heard_ms = now_ms;
	if (request_is_answered_by(&inav->request, reply)) {
		asker = inav->asker;
		inav->request = (struct request){ 0 };
		inav->asker = ASKER_NOBODY;
		inav->busy_until_ms = 0;
	}
	if (asker == ASKER_INQUIRY)
		take_identity(inav, reply, now_ms);
	else if (asker == ASKER_PATROL)
		patrol_take_reply(&inav->patrol, reply, now_ms);
	else if (asker == ASKER_POLLER)
		poller_take_result(&inav->poller, reply->direction == MSP_REPLY);

	if (asker != ASKER_INQUIRY && inquiry_is_complete(&inav->inquiry) &&
	    !aircraft_take_reply(&inav->aircraft, reply, now_ms))
		identify_again(inav);
}

bool inav_receive(struct inav *inav, const uint8_t *bytes, size_t length, int64_t now_ms)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame frame;
	bool heard = false;

	while (msp_decode(&inav->decoder, &input, &frame)) {
		/* A request is our own echo, or another ground station's. */
		if (frame.direction == MSP_REQUEST)
			continue;
		take_reply(inav, &frame, now_ms);
		heard = true;
	}
	return heard;
}

/* Sending */

static void take_timeout(struct inav *inav, int64_t now_ms)
{
	if (inav->asker == ASKER_INQUIRY)
		inquiry_take_timeout(&inav->inquiry);
	else if (inav->asker == ASKER_POLLER)
		poller_take_result(&inav->poller, false);
	inav->asker = ASKER_NOBODY;
	if (now_ms - inav->heard_ms >= VEHICLE_OFFLINE_MS)
		identify_again(inav);
}

static enum inav_asker choose_request(struct inav *inav, int64_t now_ms, int64_t *due_ms)
{
	const struct aircraft *aircraft = &inav->aircraft;
	int streak_limit = aircraft_is_armed(aircraft) ? 1 : GROUND_STREAK;
	struct request work;

	if (!inquiry_is_complete(&inav->inquiry)) {
		inav->request = inquiry_request(&inav->inquiry);
		return ASKER_INQUIRY;
	}

	bool has_work = patrol_request(&inav->patrol, now_ms, &work);

	if ((!has_work || inav->patrol_streak >= streak_limit ||
	     poller_is_behind(aircraft, now_ms)) &&
	    poller_next(&inav->poller, aircraft, now_ms, &inav->request, due_ms)) {
		inav->patrol_streak = 0;
		return ASKER_POLLER;
	}
	if (!has_work)
		return ASKER_NOBODY;
	inav->request = work;
	inav->patrol_streak++;
	return ASKER_PATROL;
}

struct inav_step inav_step(struct inav *inav, int64_t now_ms)
{
	struct inav_step step = { .due_ms = inav->busy_until_ms };

	if (now_ms < inav->busy_until_ms)
		return step;
	if (inav->asker != ASKER_NOBODY)
		take_timeout(inav, now_ms);
	patrol_judge(&inav->patrol, now_ms);
	inav->asker = choose_request(inav, now_ms, &step.due_ms);
	if (inav->asker == ASKER_NOBODY)
		return step;

	const struct msp_frame frame = {
		.direction = MSP_REQUEST,
		.function = inav->request.function,
		.payload = inav->request.payload,
		.length = inav->request.length,
	};

	step.length = msp_encode(&frame, step.bytes, sizeof(step.bytes));
	step.due_ms = inav->busy_until_ms = now_ms + INAV_TIMEOUT_MS;
	return step;
}
