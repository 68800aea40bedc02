#include "libcommon/bus/channel.h"

#include "libcommon/base/clock.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BUDGET = 128 << 10, WRITE_BATCH = 128 << 10, COMMAND_BUFFER = 16 << 10 };

bool channel_address(const char *dir, struct sockaddr_un *out, struct error *error)
{
	*out = (struct sockaddr_un){ .sun_family = AF_UNIX };

	size_t length = snprintf(out->sun_path, sizeof(out->sun_path), "%s/bus.sock", dir);

	if (length >= sizeof(out->sun_path))
		return FAIL(error,
			    "the state folder's path is too long for a socket, over %zu bytes: %s",
			    sizeof(out->sun_path) - sizeof("/bus.sock"), dir);
	return true;
}

static void end(struct channel *channel)
{
	channel->ended = true;
	event_active(channel->readable, EV_READ, 0);
}

void channel_fail(struct channel *channel, const char *format, ...)
{
	va_list args;

	if (channel->ended)
		return;
	va_start(args, format);
	text_vformat(channel->failure.text, sizeof(channel->failure.text), format, args);
	va_end(args);
	end(channel);
}

static void keep_partial_frame(struct channel *channel, const uint8_t *bytes, size_t length,
			       size_t body_size)
{
	channel->held = length;
	channel->body_size = body_size;
	if (body_size)
		channel->body = xmalloc(body_size);
	memcpy(body_size ? channel->body : channel->header, bytes, length);
}

static void deliver(struct channel *channel, const uint8_t *bytes, size_t length)
{
	struct frame frame;
	struct error error;

	while (length && !channel->ended) {
		switch (frame_decode(bytes, length, &frame, &error)) {
		case FRAME_WHOLE:
			channel->handlers->on_frame(channel->context, &frame);
			bytes += frame_size(&frame);
			length -= frame_size(&frame);
			break;
		case FRAME_NEED_HEADER:
			keep_partial_frame(channel, bytes, length, 0);
			return;
		case FRAME_NEED_BODY:
			keep_partial_frame(channel, bytes, length, frame_size(&frame));
			return;
		case FRAME_CORRUPT:
			channel_fail(channel, "%s", error.text);
			return;
		}
	}
}

/* The buffer is on the stack, so that a thousand quiet channels hold none. */
static bool receive(struct channel *channel)
{
	uint8_t buffer[READ_BUDGET], *body = channel->body;
	size_t carried = body ? 0 : channel->held;
	size_t missing = body ? channel->body_size - channel->held : 0;
	struct iovec pieces[] = { { body ? body + channel->held : NULL, missing },
				  { buffer + carried, sizeof(buffer) - carried } };
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = ARRAY_LEN(pieces) };
	ssize_t length = recvmsg(channel->fd, &message, 0);

	if (length <= 0) {
		channel->ended = length == 0 || errno != EAGAIN;
		return false;
	}
	channel->silent_beats = 0;
	if ((size_t)length < missing) {
		channel->held += length;
		return true;
	}
	memcpy(buffer, channel->header, carried);
	channel->held = 0;
	channel->body = NULL;
	if (body)
		deliver(channel, body, channel->body_size);
	free(body);
	deliver(channel, buffer, carried + length - missing);
	return true;
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct channel *channel = context;

	if (!channel->ended)
		receive(channel);
	if (channel->ended)
		channel->handlers->on_end(channel->context);
}

void channel_drain(struct channel *channel)
{
	shutdown(channel->fd, SHUT_RD);
	while (!channel->ended && receive(channel))
		;
}

/* False once the socket takes no more. */
static bool write_some(struct channel *channel)
{
	struct iovec pieces[128];
	struct msghdr message = { .msg_iov = pieces };
	size_t offered = 0;

	message.msg_iovlen = outbox_peek(&channel->outbox, pieces, ARRAY_LEN(pieces));
	for (size_t i = 0; i < message.msg_iovlen; i++)
		offered += pieces[i].iov_len;

	ssize_t length = sendmsg(channel->fd, &message, MSG_NOSIGNAL);

	if (length > 0)
		outbox_consume(&channel->outbox, length);
	else if (errno != EAGAIN)
		shutdown(channel->fd,
			 SHUT_RDWR); /* reading ends it, after the peer's last frames */
	return (size_t)length == offered;
}

static void flush(struct channel *channel)
{
	channel->peak_bytes = MAX(channel->peak_bytes, channel->outbox.bytes);
	while (channel->outbox.bytes && write_some(channel))
		;
	channel->blocked = channel->outbox.bytes;
	if (channel->blocked)
		event_add(channel->writable, NULL);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct channel *channel = context;

	channel->flush_due = false;
	flush(channel);
}

static void note_queued(struct channel *channel)
{
	if (channel->blocked) {
		channel->peak_bytes = MAX(channel->peak_bytes, channel->outbox.bytes);
		if (outbox_weight(&channel->outbox) > CHANNEL_OVERFLOW)
			channel_fail(channel, "over %d MiB lay unread", CHANNEL_OVERFLOW >> 20);
	} else if (channel->outbox.bytes >= WRITE_BATCH) {
		flush(channel);
	} else if (!channel->flush_due) {
		channel->flush_due = true;
		event_active(channel->writable, EV_WRITE, 0);
	}
}

void channel_send(struct channel *channel, const struct frame *frame, bool urgent)
{
	if (channel->ended && frame->type != FRAME_GOODBYE)
		return;
	outbox_put(&channel->outbox, frame, urgent);
	channel->sent += frame->type == FRAME_REQUEST || frame->type == FRAME_REPLY;
	if (urgent)
		flush(channel);
	note_queued(channel);
}

static bool has_room_or_count_drop(struct channel *channel, size_t limit)
{
	if (outbox_weight(&channel->outbox) < limit && !channel->ended)
		return true;
	channel->dropped++;
	return false;
}

bool channel_send_request(struct channel *channel, const struct frame *frame)
{
	bool urgent = frame->flags & FRAME_URGENT;

	if (!has_room_or_count_drop(channel,
				    urgent ? CHANNEL_OVERFLOW - CHANNEL_FULL : CHANNEL_FULL))
		return false;
	channel_send(channel, frame, urgent);
	return true;
}

int64_t channel_stamp_ms(struct channel *channel)
{
	int64_t tick = clock_tick();

	if (!channel->outbox.bytes || tick != channel->stamp_tick) {
		channel->stamp_tick = tick;
		channel->stamp_ms = clock_now_ms();
	}
	return channel->stamp_ms;
}

bool channel_send_event(struct channel *channel, const struct frame *frame)
{
	if (!has_room_or_count_drop(channel, CHANNEL_FULL))
		return false;
	frame_encode(frame, outbox_extend(&channel->outbox, frame_size(frame)));
	channel->sent++;
	note_queued(channel);
	return true;
}

bool channel_forward_event(struct channel *channel, const struct frame *frame)
{
	size_t size = frame_size(frame);

	if (!has_room_or_count_drop(channel, CHANNEL_FULL))
		return false;
	memcpy(outbox_extend(&channel->outbox, size), frame_source(frame), size);
	channel->sent++;
	note_queued(channel);
	return true;
}

/* Values replace each other only while the socket is full, so a reader that keeps up gets all. */
void channel_send_state(struct channel *channel, const struct frame *frame)
{
	bool replaced = false;

	if (channel->ended)
		return;
	if (channel->blocked)
		replaced = outbox_put_state(&channel->outbox, frame);
	else
		frame_encode(frame, outbox_extend(&channel->outbox, frame_size(frame)));
	channel->replaced += replaced;
	channel->sent += !replaced;
	note_queued(channel);
}

/* Heartbeats are counted, not timed, so a process that was itself stalled does not drop its peer.
 */
void channel_expect_beat(struct channel *channel)
{
	if (++channel->silent_beats > FRAME_MISSED_BEATS)
		channel_fail(channel, "nothing was heard for %d heartbeats", FRAME_MISSED_BEATS);
}

bool channel_hung_up(const struct channel *channel)
{
	return poll(&(struct pollfd){ .fd = channel->fd, .events = POLLRDHUP }, 1, 0) > 0;
}

void channel_carry_commands(struct channel *channel)
{
	setsockopt(channel->fd, SOL_SOCKET, SO_SNDBUF, &(int){ COMMAND_BUFFER }, sizeof(int));
}

struct channel *channel_new(struct event_base *base, int fd,
			    const struct channel_handlers *handlers, void *context)
{
	struct channel *channel = NEW(struct channel);

	channel->fd = fd;
	channel->handlers = handlers;
	channel->context = context;
	channel->readable = must(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, channel));
	channel->writable = must(event_new(base, fd, EV_WRITE, on_writable, channel));
	outbox_init(&channel->outbox);
	event_add(channel->readable, NULL);
	return channel;
}

void channel_flush(struct channel *channel)
{
	if (channel)
		flush(channel);
}

void channel_free(struct channel *channel)
{
	if (!channel)
		return;
	flush(channel);
	event_free(channel->readable);
	event_free(channel->writable);
	close(channel->fd);
	outbox_clear(&channel->outbox);
	free(channel->body);
	free(channel);
}
