#include "mspd/inav/scheduler.h"

#include "libcommon/base/clock.h"

#include <sys/param.h>

enum {
	OTHER_AIRCRAFT_PAUSE_MS = 3000,
	GROUND_STREAK = 4, /* on the ground, an upload matters more than telemetry */
	POLLS_PER_GUEST = 3,
	SLOW_TURN_MS = 40, /* a guest waits for one poll per this much of the round trip */
	DOUBT_MS = 30000,
	WRITES_SETTLE_MS = 1000,
};

#define EACH_SOURCE(source, scheduler) \
	for (struct source * (source) = (scheduler)->sources; (source); (source) = (source)->later)

void scheduler_init(struct scheduler *scheduler, struct aircraft *aircraft)
{
	memset(scheduler, 0, sizeof(*scheduler));
	scheduler->aircraft = aircraft;
}

void scheduler_add(struct scheduler *scheduler, struct source *source)
{
	struct source **end = &scheduler->sources;

	while (*end)
		end = &(*end)->later;
	source->later = NULL;
	*end = source;
}

void scheduler_disown(struct scheduler *scheduler, const struct source *source)
{
	if (scheduler->source == source)
		scheduler->source = NULL;
}

bool scheduler_is_identified(const struct scheduler *scheduler)
{
	return identity_reader_is_complete(&scheduler->identity_reader);
}

void scheduler_note_foreign_write(struct scheduler *scheduler, int64_t now_ms)
{
	scheduler->foreign_writes++;
	scheduler->reread_ms = now_ms + WRITES_SETTLE_MS;
}

static void tell_source(struct scheduler *scheduler, const struct msp_frame *reply, int64_t now_ms)
{
	const struct source *source = scheduler->source;

	scheduler->source = NULL;
	if (source && source->take)
		source->take(source->context, reply, now_ms);
}

/* Receiving */

static void identify_again(struct scheduler *scheduler, int64_t now_ms)
{
	bool was_identified = scheduler_is_identified(scheduler);

	scheduler->identity_reader = (struct identity_reader){ 0 };
	scheduler->poller = (struct poller){ 0 };
	scheduler->reread_ms = 0;
	scheduler->asker = ASKER_NOBODY;
	tell_source(scheduler, NULL, now_ms);
	EACH_SOURCE(source, scheduler)
		if (was_identified && source->reset)
			source->reset(source->context);
}

void scheduler_restart(struct scheduler *scheduler, int64_t now_ms)
{
	msp_decoder_reset(&scheduler->decoder);

	/* Noise from changing senders must not keep the first question from being answered. */
	if (scheduler->identity_reader.step > 0)
		identify_again(scheduler, now_ms);
}

static void report_identity(const struct scheduler *scheduler, const char *refusal)
{
	if (scheduler->on_identified)
		scheduler->on_identified(scheduler->context, refusal);
}

static void refuse(struct scheduler *scheduler, const char *reason, int64_t now_ms)
{
	identify_again(scheduler, now_ms);
	scheduler->request.function = 0;
	scheduler->busy_until_ms = now_ms + OTHER_AIRCRAFT_PAUSE_MS;
	report_identity(scheduler, reason);
}

static bool refuses_other_aircraft(struct scheduler *scheduler, const struct msp_frame *reply,
				   int64_t now_ms)
{
	struct msp_uid uid;
	struct error refusal;

	if (reply->function != MSP_UID || !msp_uid_decode(reply, &uid))
		return false;
	if (!scheduler->pinned && scheduler->may_pin &&
	    !scheduler->may_pin(scheduler->context, &uid, &refusal)) {
		refuse(scheduler, refusal.text, now_ms);
		return true;
	}
	if (!scheduler->pinned || memcmp(&uid, &scheduler->uid, sizeof(uid)) == 0)
		return false;

	/* One damaged frame in 256 passes its checksum, and must not end a flight's task. */
	if (scheduler_is_identified(scheduler) && now_ms >= scheduler->doubt_until_ms) {
		scheduler->doubt_until_ms = now_ms + DOUBT_MS;
		poller_ask_next(&scheduler->poller, POLL_IDENTITY);
		return false;
	}

	/* The other aircraft replaced ours with no silence between them, so some of its reports may
	 * have been believed. */
	if (scheduler_is_identified(scheduler))
		link_task_end(scheduler->aircraft->link, OUTCOME_FAILED,
			      "another aircraft answered on this link");
	refuse(scheduler,
	       "another aircraft answers, and is ignored; if it is meant to replace the first, "
	       "use fleetctl link up --new-aircraft",
	       now_ms);
	return true;
}

static void take_identity(struct scheduler *scheduler, const struct msp_frame *reply,
			  int64_t now_ms)
{
	const struct identity *identity = &scheduler->identity_reader.identity;
	struct error error = { 0 };

	if (!identity_reader_take_reply(&scheduler->identity_reader, reply, &error)) {
		refuse(scheduler, error.text, now_ms);
	} else if (!scheduler_is_identified(scheduler)) {
		return;
	} else if (aircraft_take_identity(scheduler->aircraft, identity, now_ms)) {
		scheduler->pinned = true;
		scheduler->uid = identity->uid;
		report_identity(scheduler, NULL);
	} else {
		/* It may have rebooted between two of these answers. */
		identify_again(scheduler, now_ms);
	}
}

static void take_poll(struct scheduler *scheduler, const struct msp_frame *reply)
{
	poller_take_result(&scheduler->poller,
			   reply->direction == MSP_REPLY ? POLL_ANSWERED : POLL_REFUSED);
	scheduler->answered_polls[scheduler->poller.last] += reply->direction == MSP_REPLY;
}

static void take_reply(struct scheduler *scheduler, const struct msp_frame *reply, int64_t now_ms)
{
	int asker = ASKER_NOBODY;

	if (refuses_other_aircraft(scheduler, reply, now_ms))
		return;
	scheduler->heard_ms = now_ms;
	reply_timer_heard(&scheduler->timer, reply->function, now_ms);
	if (request_is_answered_by(&scheduler->request, reply)) {
		asker = scheduler->asker;
		scheduler->request.function = 0;
		scheduler->asker = ASKER_NOBODY;
		scheduler->busy_until_ms = 0;
	}
	if (asker == ASKER_IDENTITY_READER)
		take_identity(scheduler, reply, now_ms);
	else if (asker == ASKER_SOURCE)
		tell_source(scheduler, reply, now_ms);
	else if (asker == ASKER_POLLER)
		take_poll(scheduler, reply);

	if (asker == ASKER_IDENTITY_READER || !scheduler_is_identified(scheduler))
		return;
	if (!aircraft_take_reply(scheduler->aircraft, reply, now_ms)) {
		identify_again(scheduler, now_ms);
		return;
	}
	EACH_SOURCE(source, scheduler)
		if (source->on_any_reply)
			source->on_any_reply(source->context, reply, now_ms);
}

bool scheduler_receive(struct scheduler *scheduler, const uint8_t *bytes, size_t length,
		       int64_t now_ms)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame frame;
	bool heard = false;

	while (msp_decode(&scheduler->decoder, &input, &frame)) {
		/* A request is our own echo, or another ground station's. */
		if (frame.direction == MSP_REQUEST)
			continue;
		take_reply(scheduler, &frame, now_ms);
		heard = true;
	}
	return heard;
}

/* Sending */

static void take_timeout(struct scheduler *scheduler, int64_t now_ms)
{
	int asker = scheduler->asker;

	scheduler->asker = ASKER_NOBODY;
	scheduler->timeouts++;
	if (asker == ASKER_IDENTITY_READER)
		identity_reader_take_timeout(&scheduler->identity_reader);
	else if (asker == ASKER_POLLER)
		poller_take_result(&scheduler->poller, POLL_LOST);
	else
		tell_source(scheduler, NULL, now_ms);
	if (now_ms - scheduler->heard_ms >= VEHICLE_OFFLINE_MS)
		identify_again(scheduler, now_ms);
}

/* Of those with something to send, the one that has waited longest. */
static struct source *find_source(const struct scheduler *scheduler, enum source_rank rank,
				  int64_t now_ms, struct request *out, int64_t *due_ms)
{
	struct source *found = NULL;

	EACH_SOURCE(source, scheduler) {
		struct request request = { 0 };
		int64_t its_due_ms = NEVER;

		if (source->rank != rank || (found && found->turn <= source->turn))
			continue;
		if (source->next(source->context, now_ms, &request, &its_due_ms)) {
			found = source;
			*out = request;
		} else {
			*due_ms = MIN(*due_ms, its_due_ms);
		}
	}
	return found;
}

static void give_turn(struct scheduler *scheduler, struct source *source,
		      const struct request *request, int64_t now_ms)
{
	source->turn = ++scheduler->turns;
	if (request->function == MSP_SET_WP && request->payload[0] >= 1 &&
	    request->payload[0] <= MSP_MAX_WAYPOINTS)
		scheduler->item_writes++;
	if (source->sent)
		source->sent(source->context, request, now_ms);
}

static int polls_before(const struct scheduler *scheduler, const struct source *source)
{
	if (source->rank != SOURCE_GUEST)
		return 1;
	return MAX(POLLS_PER_GUEST, (int)scheduler->timer.round_trip_ms / SLOW_TURN_MS);
}

static bool may_poll_before(const struct scheduler *scheduler, const struct source *source,
			    int64_t now_ms)
{
	bool behind = poller_is_behind(scheduler->aircraft, now_ms);

	if (!source)
		return true;
	if (source->rank == SOURCE_SAFETY)
		return behind && scheduler->after_safety;
	if (!aircraft_is_armed(scheduler->aircraft))
		return behind || scheduler->streak >= GROUND_STREAK;
	return behind || scheduler->poll_streak < polls_before(scheduler, source);
}

static void choose_request(struct scheduler *scheduler, int64_t now_ms, int64_t *due_ms)
{
	struct source *source = NULL;
	struct request request;
	int64_t poll_due_ms = NEVER;

	if (scheduler->reread_ms && now_ms >= scheduler->reread_ms)
		identify_again(scheduler, now_ms);
	if (!scheduler_is_identified(scheduler)) {
		scheduler->request = identity_reader_request(&scheduler->identity_reader);
		scheduler->asker = ASKER_IDENTITY_READER;
		return;
	}
	for (enum source_rank rank = SOURCE_SAFETY; !source && rank <= SOURCE_GUEST; rank++)
		source = find_source(scheduler, rank, now_ms, &request, due_ms);
	if (may_poll_before(scheduler, source, now_ms) &&
	    poller_next(&scheduler->poller, scheduler->aircraft, now_ms, &scheduler->request,
			&poll_due_ms)) {
		scheduler->asker = ASKER_POLLER;
		scheduler->streak = 0;
		scheduler->poll_streak++;
		scheduler->after_safety = false;
	} else if (source) {
		scheduler->asker = ASKER_SOURCE;
		scheduler->source = source;
		scheduler->request = request;
		scheduler->streak++;
		scheduler->poll_streak = 0;
		scheduler->after_safety = source->rank == SOURCE_SAFETY;
		give_turn(scheduler, source, &request, now_ms);
	}
	*due_ms = MIN(*due_ms, poll_due_ms);
}

static void encode(const struct request *request, uint8_t flag, struct scheduler_step *step)
{
	const struct msp_frame frame = {
		.direction = MSP_REQUEST,
		.flag = flag,
		.function = request->function,
		.payload = request->payload,
		.length = request->length,
	};

	step->length = msp_encode(&frame, step->bytes, sizeof(step->bytes));
}

static void open_request(struct scheduler *scheduler, int64_t now_ms, struct scheduler_step *step)
{
	encode(&scheduler->request, 0, step);
	scheduler->requests++;
	scheduler->busy_until_ms =
		now_ms + scheduler->request.extra_ms +
		reply_timer_timeout_ms(&scheduler->timer, scheduler->asker == ASKER_POLLER);
	reply_timer_sent(&scheduler->timer, scheduler->request.function, now_ms);
}

static bool step_streams(struct scheduler *scheduler, int64_t now_ms, struct scheduler_step *step)
{
	struct request request;
	struct source *source = NULL;

	if (scheduler_is_identified(scheduler) && now_ms - scheduler->heard_ms < VEHICLE_OFFLINE_MS)
		source = find_source(scheduler, SOURCE_STREAM, now_ms, &request, &step->due_ms);
	if (!source)
		return false;
	give_turn(scheduler, source, &request, now_ms);
	encode(&request, MSP_FLAG_NO_REPLY, step);
	step->due_ms = now_ms;
	return true;
}

struct scheduler_step scheduler_step(struct scheduler *scheduler, int64_t now_ms)
{
	struct scheduler_step step = { .due_ms = NEVER };
	int64_t request_due_ms = NEVER;
	bool idle = now_ms >= scheduler->busy_until_ms;

	if (idle && scheduler->asker != ASKER_NOBODY)
		take_timeout(scheduler, now_ms);
	EACH_SOURCE(source, scheduler)
		if (idle && source->judge)
			source->judge(source->context, now_ms);
	if (step_streams(scheduler, now_ms, &step))
		return step;
	if (idle)
		choose_request(scheduler, now_ms, &request_due_ms);
	if (idle && scheduler->asker != ASKER_NOBODY)
		open_request(scheduler, now_ms, &step);
	if (now_ms < scheduler->busy_until_ms)
		request_due_ms = scheduler->busy_until_ms;
	step.due_ms = MIN(step.due_ms, request_due_ms);
	return step;
}
