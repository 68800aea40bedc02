/* Sends a site's state to the centre. It keeps the newest value of each topic, and limits how much
 * is unconfirmed, so that a slow line delivers fewer values instead of older ones. It knows no
 * socket and no clock. */
#pragma once

#include "broker/sitelink/wire.h"

struct state_sender;

/* A topic goes out at most once in each period, on average. Status and control go out at once. */
struct state_sender *state_sender_new(int64_t period_ms) NEVER_NULL;
void state_sender_free(struct state_sender *sender);

void state_sender_hear_topic(struct state_sender *sender, const struct bus_message *message);

/* If the centre has begun a new session, every topic is sent again. */
void state_sender_hear_centre(struct state_sender *sender, const struct wire_message *beat,
			      int64_t now_ms);

/* Call until it gives false. The payload is borrowed until the next call. */
bool state_sender_next(struct state_sender *sender, int64_t now_ms, struct wire_message *batch);

struct state_sender_counts {
	uint64_t values, replaced, events_dropped, bytes;
};
const struct state_sender_counts *state_sender_counts(const struct state_sender *sender) NEVER_NULL;
