#include "libcommon/bus/frame.h"

#include "libcommon/bus/topic.h"

void frame_encode(const struct frame *frame, uint8_t *out)
{
	struct writer header = writer_of(out, FRAME_HEADER_SIZE);
	struct writer body =
		writer_of(out + FRAME_HEADER_SIZE, frame_size(frame) - FRAME_HEADER_SIZE);

	write_le(&header, 1, FRAME_VERSION);
	write_le(&header, 1, frame->type);
	write_le(&header, 1, frame->flags);
	write_le(&header, 1, frame->topic_length);
	write_le(&header, 4, frame->length);
	write_le(&header, 8, (uint64_t)frame->time_ms);
	write_le(&header, 8, frame->id);
	write_bytes(&body, frame->topic, frame->topic_length + 1);
	write_bytes(&body, frame->payload, frame->length);
}

struct frame *frame_copy(const struct frame *frame)
{
	size_t topic_size = frame->topic_length + 1;
	struct frame *copy = xmalloc(sizeof(*copy) + topic_size + frame->length + 1);
	char *topic = (char *)(copy + 1), *payload = topic + topic_size;

	*copy = *frame;
	copy->topic = memcpy(topic, frame->topic, topic_size);
	copy->payload = payload;
	if (frame->length)
		memcpy(payload, frame->payload, frame->length);
	payload[frame->length] = '\0';
	return copy;
}

bool frame_names(const struct frame *frame, size_t count, char names[][BUS_NAME_SIZE])
{
	const char *at = frame->topic;

	for (size_t i = 0; i < count; i++) {
		if (i && *at++ != ' ')
			return false;

		size_t length = strcspn(at, " ");

		if (length >= BUS_NAME_SIZE)
			return false;
		*(char *)mempcpy(names[i], at, length) = '\0';
		if (!topic_is_name(names[i]))
			return false;
		at += length;
	}
	return at == frame->topic + frame->topic_length;
}
