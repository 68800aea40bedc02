/* The bus's wire format, which muster-bus(7) describes: a fixed header, a terminated topic and a
 * payload. Nothing here does I/O. */
#pragma once

#include "libcommon/base/cursor.h"
#include "libcommon/bus/client.h"

enum { FRAME_VERSION = 1, FRAME_HEADER_SIZE = 24 };

enum frame_type {
	FRAME_HELLO = 1,
	FRAME_SESSION,
	FRAME_ATTACH,
	FRAME_WELCOME,
	FRAME_GOODBYE,
	FRAME_NOTICE,
	FRAME_BEAT,
	FRAME_SUBSCRIBE,
	FRAME_UNSUBSCRIBE,
	FRAME_EVENT,
	FRAME_STATE,
	FRAME_REQUEST,
	FRAME_REPLY,
	FRAME_TYPE_END,
};

/* A reply's flags are its enum bus_outcome instead. */
enum { FRAME_URGENT = 1, FRAME_ORPHANED = 2, FRAME_CLEARED = 4 };

/* A side that receives nothing for this many of its own heartbeats closes the connection. */
enum { FRAME_MISSED_BEATS = 5 };

#define FRAME_PRESENCE_PREFIX "bus.peer."

struct frame {
	uint8_t type, flags, topic_length;
	uint32_t length; /* of the payload */
	int64_t time_ms; /* a stamp or a deadline */
	uint64_t id;
	const char *topic;
	const void *payload;
};

/* `topic` must be shorter than BUS_TOPIC_SIZE. */
static inline struct frame frame_of(enum frame_type type, const char *topic, const void *payload,
				    size_t length)
{
	return (struct frame){ .type = type,
			       .topic = topic,
			       .topic_length = strlen(topic),
			       .payload = payload,
			       .length = length };
}

static inline size_t frame_size(const struct frame *frame)
{
	return (size_t)FRAME_HEADER_SIZE + frame->topic_length + 1 + frame->length;
}

/* Writes frame_size() bytes. */
void frame_encode(const struct frame *frame, uint8_t *out);

/* A frame that owns its topic and payload, both terminated, for free(). */
struct frame *frame_copy(const struct frame *frame) NEVER_NULL;

enum frame_result {
	FRAME_WHOLE,
	FRAME_NEED_HEADER,
	FRAME_NEED_BODY, /* frame_size() is known */
	FRAME_CORRUPT,	 /* the connection cannot go on */
};

/* Reads the frame that `bytes` start with, which then points into them. Inline, because brokerd
 * does little else for an event. */
static inline enum frame_result frame_decode(const uint8_t *bytes, size_t length, struct frame *out,
					     struct error *error)
{
	if (length && bytes[0] != FRAME_VERSION) {
		error_set(error, "bus protocol version %u is not the expected %u", bytes[0],
			  FRAME_VERSION);
		return FRAME_CORRUPT;
	}
	if (length < FRAME_HEADER_SIZE)
		return FRAME_NEED_HEADER;

	struct reader header = reader_of(bytes + 1, FRAME_HEADER_SIZE - 1);

	out->type = read_le(&header, 1);
	out->flags = read_le(&header, 1);
	out->topic_length = read_le(&header, 1);
	out->length = read_le(&header, 4);
	out->time_ms = (int64_t)read_le(&header, 8);
	out->id = read_le(&header, 8);
	if (!out->type || out->type >= FRAME_TYPE_END) {
		error_set(error, "there is no frame type %u", out->type);
		return FRAME_CORRUPT;
	}
	if (out->length > BUS_MAX_PAYLOAD) {
		error_set(error, "a payload of %u bytes is over the limit of %u", out->length,
			  BUS_MAX_PAYLOAD);
		return FRAME_CORRUPT;
	}
	if (length < frame_size(out))
		return FRAME_NEED_BODY;
	out->topic = (const char *)bytes + FRAME_HEADER_SIZE;
	out->payload = out->topic + out->topic_length + 1;
	if (out->topic[out->topic_length]) {
		error_set(error, "a topic is not terminated");
		return FRAME_CORRUPT;
	}
	return FRAME_WHOLE;
}

/* The bytes that a decoded frame came from. */
static inline const uint8_t *frame_source(const struct frame *decoded)
{
	return (const uint8_t *)decoded->topic - FRAME_HEADER_SIZE;
}

/* Splits a topic such as "jobd start" into exactly `count` valid names. */
bool frame_names(const struct frame *frame, size_t count, char names[][BUS_NAME_SIZE]);
