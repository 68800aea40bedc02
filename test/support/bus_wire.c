#include "test/support/bus_wire.h"

#include "libcommon/bus/channel.h"
#include "test/support/test.h"

#include <stdlib.h>
#include <sys/socket.h>

int bus_wire_dial(const char *dir)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	struct error error;

	ck_assert_msg(channel_address(dir, &address, &error), "%s", error.text);
	ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

/* A check that passes still costs Check a write, which a benchmark would feel. */
void bus_wire_write(int fd, const void *bytes, size_t length)
{
	if (send(fd, bytes, length, MSG_NOSIGNAL) != (ssize_t)length)
		ck_abort_msg("the server closed the connection");
}

void bus_wire_send(int fd, struct frame frame)
{
	uint8_t *bytes = xmalloc(frame_size(&frame));

	frame_encode(&frame, bytes);
	bus_wire_write(fd, bytes, frame_size(&frame));
	free(bytes);
}

struct frame *bus_wire_next(int fd)
{
	static uint8_t bytes[FRAME_HEADER_SIZE + BUS_TOPIC_SIZE + BUS_MAX_PAYLOAD];
	struct frame frame = { .topic = "" };
	struct error error;

	ck_assert_int_eq(recv(fd, bytes, FRAME_HEADER_SIZE, MSG_WAITALL), FRAME_HEADER_SIZE);
	ck_assert_int_eq(frame_decode(bytes, FRAME_HEADER_SIZE, &frame, &error), FRAME_NEED_BODY);

	size_t rest = frame_size(&frame) - FRAME_HEADER_SIZE;

	ck_assert_int_eq(recv(fd, bytes + FRAME_HEADER_SIZE, rest, MSG_WAITALL), rest);
	ck_assert_int_eq(frame_decode(bytes, frame_size(&frame), &frame, &error), FRAME_WHOLE);
	return frame_copy(&frame);
}

struct frame *bus_wire_expect(int fd, enum frame_type type)
{
	struct frame *frame;

	while ((frame = bus_wire_next(fd))->type == FRAME_BEAT)
		free(frame);
	ck_assert_msg(frame->type == type, "expected a frame of type %d, not %d: %.200s", type,
		      frame->type, (const char *)frame->payload);
	return frame;
}

struct bus_wire bus_wire_join(const char *dir, const char *name)
{
	const char *hello = test_text(
		"{\"name\":\"%s\",\"class\":\"test\",\"version\":\"1\",\"features\":[]}", name);
	struct bus_wire wire = { bus_wire_dial(dir), bus_wire_dial(dir) };

	bus_wire_send(wire.commands, frame_of(FRAME_HELLO, "", hello, strlen(hello)));

	struct frame *session = bus_wire_expect(wire.commands, FRAME_SESSION);

	bus_wire_send(wire.telemetry,
		      (struct frame){ .type = FRAME_ATTACH, .topic = "", .id = session->id });
	free(session);
	free(bus_wire_expect(wire.commands, FRAME_WELCOME));
	return wire;
}

void bus_wire_subscribe(struct bus_wire wire, const char *pattern)
{
	struct frame barrier = frame_of(FRAME_REQUEST, BUS_BROKER " nothing", NULL, 0);

	bus_wire_send(wire.commands, frame_of(FRAME_SUBSCRIBE, pattern, NULL, 0));
	bus_wire_send(wire.commands, barrier);
	free(bus_wire_expect(wire.commands, FRAME_REPLY));
}
