/* Checks, queues and answers the MSP requests of programs that share the link. */
#include "mspd/share/share.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "mspd/msp/effect.h"
#include "mspd/share/cache.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
	TURN_MS = 10, /* between answers, as in iNAV: some clients ask as fast as they are served */
	READ_LIFE_MS = 5000,
	WRITE_LIFE_MS = 2000,
	LONG_REPLY_MS = 1000,
	SAVE_MS = 2500,
	WARNING_PERIOD_MS = 10000,
};

struct wanted {
	struct request request;
	enum msp_effect effect;
	bool v1;
	uint8_t flag;
	int64_t until_ms;
};

struct client {
	struct msp_decoder decoder;
	struct wanted queue[SHARE_QUEUE];
	size_t first, count;
	int64_t next_ms;
	bool needs_radio; /* for the first in the queue */
};

struct share {
	struct source source;
	struct scheduler *scheduler;
	struct share_options options;
	struct cache cache;
	struct client *clients[SHARE_MAX_CLIENTS];
	size_t latest; /* the client whose request went out last */
	bool is_open;  /* that request has no reply yet */
	struct share_counts counts;
	int64_t quiet_until_ms;
};

static bool is_at_rest(const struct share *share, int64_t now_ms)
{
	const struct aircraft *aircraft = share->scheduler->aircraft;

	return !aircraft_is_armed(aircraft) &&
	       reported_within(aircraft->status_ms, now_ms, AGE_FRESH_MS) &&
	       !link_has_task(aircraft->link) && !*aircraft->link->job;
}

/* Why the request is refused, or NULL if it may go to the aircraft. */
static const char *refusal_reason(const struct share *share, const struct wanted *wanted,
				  int64_t now_ms)
{
	if (wanted->effect == MSP_EFFECT_READ)
		return NULL;
	if (wanted->effect == MSP_EFFECT_UNSAFE)
		return "it is not known to be safe";
	if (wanted->effect == MSP_EFFECT_WRITE && !share->options.writes)
		return "writes need --share-write";
	return is_at_rest(share, now_ms) ? NULL : "the aircraft is armed, silent or on a job";
}

/* The queues */

static struct wanted *queued_at(struct client *client, size_t index)
{
	return &client->queue[(client->first + index) % SHARE_QUEUE];
}

static void pop(struct client *client)
{
	client->first = (client->first + 1) % SHARE_QUEUE;
	client->count--;
	client->needs_radio = false;
}

/* Whether the same read is queued already. A client that polls on a timer would otherwise fill its
 * queue with it. */
static bool is_repeat(struct client *client, const struct wanted *wanted)
{
	for (size_t i = client->count; wanted->effect == MSP_EFFECT_READ && i-- > 0;) {
		const struct wanted *other = queued_at(client, i);

		if (other->effect == MSP_EFFECT_WRITE)
			break;
		if (other->request.function == wanted->request.function &&
		    other->v1 == wanted->v1 && other->request.length == wanted->request.length &&
		    memcmp(other->request.payload, wanted->request.payload,
			   wanted->request.length) == 0)
			return true;
	}
	return false;
}

static struct wanted wanted_from(const struct msp_frame *frame, int64_t now_ms)
{
	struct wanted wanted = {
		.request = request_of(frame->function),
		.effect = msp_effect_of(frame->function),
		.v1 = frame->v1,
		.flag = frame->flag,
	};

	/* iNAV would take the payload of a longer one for stray bytes, and '#' for its CLI. */
	if (frame->length > MSP_MAX_REQUEST || (frame->function == MSP_WP && !frame->length))
		wanted.effect = MSP_EFFECT_UNSAFE;
	wanted.request.length = MIN(frame->length, MSP_MAX_REQUEST);
	memcpy(wanted.request.payload, frame->payload, wanted.request.length);
	wanted.until_ms =
		now_ms + (wanted.effect == MSP_EFFECT_WRITE ? WRITE_LIFE_MS : READ_LIFE_MS);
	return wanted;
}

void share_receive(struct share *share, size_t number, const uint8_t *bytes, size_t length,
		   int64_t now_ms)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame frame;

	if (!share->clients[number]) {
		share->clients[number] = NEW(struct client);
		share->counts.clients++;
	}

	struct client *client = share->clients[number];

	while (msp_decode(&client->decoder, &input, &frame)) {
		struct wanted wanted = wanted_from(&frame, now_ms);

		if (frame.direction != MSP_REQUEST || client->count == SHARE_QUEUE ||
		    is_repeat(client, &wanted))
			share->counts.dropped++;
		else
			*queued_at(client, client->count++) = wanted;
	}
}

void share_leave(struct share *share, size_t number)
{
	if (number == share->latest)
		share->is_open = false;
	share->counts.clients -= share->clients[number] != NULL;
	free(share->clients[number]);
	share->clients[number] = NULL;
}

/* Answering */

static void answer(struct share *share, size_t number, enum msp_direction direction,
		   const uint8_t *payload, size_t length)
{
	const struct wanted *wanted = queued_at(share->clients[number], 0);
	const struct msp_frame frame = { direction,    wanted->v1,
					 wanted->flag, wanted->request.function,
					 payload,      length };
	uint8_t bytes[MSP_MAX_FRAME];

	if (!(wanted->flag & MSP_FLAG_NO_REPLY))
		share->options.send(share->options.context, number, bytes,
				    msp_encode(&frame, bytes, sizeof(bytes)));
	pop(share->clients[number]);
}

static void refuse(struct share *share, size_t number, const char *reason, int64_t now_ms)
{
	const struct wanted *wanted = queued_at(share->clients[number], 0);

	share->counts.refused++;
	if (now_ms >= share->quiet_until_ms) {
		log_warning("sharing: refused function %d: %s", wanted->request.function, reason);
		share->quiet_until_ms = now_ms + WARNING_PERIOD_MS;
	}
	answer(share, number, MSP_ERROR, wanted->request.payload, 0);
}

static void serve(struct share *share, size_t number, int64_t now_ms)
{
	struct client *client = share->clients[number];
	const struct wanted *wanted = queued_at(client, 0);
	const struct cache_entry *entry = cache_get(&share->cache, &wanted->request, now_ms);
	const char *reason = refusal_reason(share, wanted, now_ms);

	if (reason) {
		refuse(share, number, reason, now_ms);
	} else if (entry) {
		share->counts.cached++;
		answer(share, number, MSP_REPLY, entry->payload, entry->length);
	} else {
		client->needs_radio = true;
		return;
	}
	client->next_ms = now_ms + TURN_MS;
}

int64_t share_step(struct share *share, int64_t now_ms)
{
	int64_t due_ms = NEVER;

	for (size_t number = 0; number < SHARE_MAX_CLIENTS; number++) {
		struct client *client = share->clients[number];

		if (!client || (share->is_open && number == share->latest))
			continue;
		while (client->count && now_ms >= queued_at(client, 0)->until_ms) {
			share->counts.dropped++;
			pop(client);
		}
		if (client->count && now_ms >= client->next_ms)
			serve(share, number, now_ms);
		if (client->count && !client->needs_radio)
			due_ms = MIN(due_ms, client->next_ms);
	}
	return due_ms;
}

/* As a source of requests */

/* SHARE_MAX_CLIENTS if nobody waits for the radio. */
static size_t next_in_line(const struct share *share, int64_t now_ms)
{
	for (size_t i = 1; i <= SHARE_MAX_CLIENTS; i++) {
		size_t number = (share->latest + i) % SHARE_MAX_CLIENTS;
		struct client *client = share->clients[number];

		if (client && client->needs_radio &&
		    !refusal_reason(share, queued_at(client, 0), now_ms))
			return number;
	}
	return SHARE_MAX_CLIENTS;
}

static bool next(void *context, int64_t now_ms, struct request *out, UNUSED int64_t *due_ms)
{
	const struct share *share = context;
	size_t number = next_in_line(share, now_ms);

	if (number == SHARE_MAX_CLIENTS)
		return false;

	const struct wanted *wanted = queued_at(share->clients[number], 0);

	*out = wanted->request;

	/* In flight, a safety command must not have to wait long for a client's timeout. */
	if (is_at_rest(share, now_ms))
		out->extra_ms = wanted->effect == MSP_EFFECT_READ ? LONG_REPLY_MS : SAVE_MS;
	return true;
}

static void forget_all(void *context)
{
	((struct share *)context)->cache = (struct cache){ 0 };
}

static void sent(void *context, const struct request *request, int64_t now_ms)
{
	struct share *share = context;

	share->latest = next_in_line(share, now_ms);
	share->is_open = true;
	share->counts.forwarded++;
	if (msp_effect_of(request->function) == MSP_EFFECT_WRITE) {
		scheduler_note_foreign_write(share->scheduler, now_ms);
		forget_all(share);
	}
}

/* A lost request is not retried. As on a radio of its own, the client decides whether to ask
 * again. */
static void take(void *context, const struct msp_frame *reply, UNUSED int64_t now_ms)
{
	struct share *share = context;

	if (share->is_open && reply)
		answer(share, share->latest, reply->direction, reply->payload, reply->length);
	else if (share->is_open)
		pop(share->clients[share->latest]);
	share->is_open = false;
}

static void on_any_reply(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	cache_put(&((struct share *)context)->cache, reply, now_ms);
}

struct share *share_new(struct scheduler *scheduler, const struct share_options *options)
{
	struct share *share = NEW(struct share);

	share->scheduler = scheduler;
	share->options = *options;
	share->source = (struct source){
		.rank = SOURCE_GUEST,
		.next = next,
		.sent = sent,
		.take = take,
		.on_any_reply = on_any_reply,
		.reset = forget_all,
		.context = share,
	};
	scheduler_add(scheduler, &share->source);
	return share;
}

void share_free(struct share *share)
{
	for (size_t number = 0; number < SHARE_MAX_CLIENTS; number++)
		share_leave(share, number);
	free(share);
}

struct share_counts share_counts(const struct share *share)
{
	return share->counts;
}
