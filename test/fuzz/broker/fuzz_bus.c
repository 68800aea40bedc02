/* brokerd, with three clients that have registered and one that has not. Each piece is a letter
 * for the connection and then a frame: a letter for its type, a digit each for its flags and id,
 * its topic, a newline and its payload. After a capital, the rest goes out as it is. */
#include "broker/bus/broker.h"
#include "libcommon/base/clock.h"
#include "test/fuzz/fuzz.h"
#include "test/support/bus_wire.h"

#include <ctype.h>
#include <event2/event.h>
#include <sys/param.h>

enum { CONNECTIONS = 7 };

static const char *dir;
static struct event_base *base;

void fuzz_start(void)
{
	dir = test_folder();
	base = must(event_base_new());
}

static void send_bytes(int fd, const void *bytes, size_t length)
{
	send(fd, bytes, length, MSG_DONTWAIT);
	event_base_loop(base, EVLOOP_NONBLOCK);
}

static void send_frame(int fd, const struct frame *frame)
{
	uint8_t *bytes = xmalloc(frame_size(frame));

	frame_encode(frame, bytes);
	send_bytes(fd, bytes, frame_size(frame));
	free(bytes);
}

static void join(const int *fds, const char *name, const char *class_name, uint64_t session)
{
	char hello[128];

	TEXT_SET(hello, "{\"name\":\"%s\",\"class\":\"%s\",\"version\":\"1\",\"features\":[]}",
		 name, class_name);

	struct frame frame = frame_of(FRAME_HELLO, "", hello, strlen(hello));

	send_frame(fds[0], &frame);
	send_frame(fds[1], &(struct frame){ .type = FRAME_ATTACH, .topic = "", .id = session });
}

static void send_piece(int fd, struct reader *piece)
{
	struct frame frame = { .time_ms = clock_now_ms() + 1000 };

	frame.type = read_le(piece, 1) % 16;
	frame.flags = read_le(piece, 1) % 16;
	frame.id = read_le(piece, 1) % 16;

	size_t left = piece->left;
	char *topic = fuzz_text(piece->at, left);
	size_t length = MIN(strcspn(topic, "\n"), UINT8_MAX);

	topic[length] = '\0';
	frame.topic = topic;
	frame.topic_length = length;
	frame.payload = topic + MIN(length + 1, left);
	frame.length = left - MIN(length + 1, left);
	send_frame(fd, &frame);
	free(topic);
}

static void expect_whole_frames(int fd)
{
	static uint8_t bytes[1 << 20];
	ssize_t length = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);
	enum frame_result result = FRAME_WHOLE;
	struct frame frame = { 0 };
	struct error error;

	for (ssize_t at = 0; at < length && result == FRAME_WHOLE; at += frame_size(&frame))
		result = frame_decode(bytes + at, length - at, &frame, &error);
	ck_assert_msg(result != FRAME_CORRUPT, "brokerd sent a bad frame: %s", error.text);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct error error;
	struct broker *broker = must(broker_new(base, dir, 5000, &error));
	struct reader input = reader_of(data, size), piece;
	int fds[CONNECTIONS];

	for (size_t i = 0; i < CONNECTIONS; i++)
		fds[i] = bus_wire_dial(dir);
	event_base_loop(base, EVLOOP_NONBLOCK);
	join(fds, "jobd", "arbiter", 1);
	join(fds + 2, "link.quad1", "link", 2);
	join(fds + 4, "other", "test", 3);
	while (fuzz_next_piece(&input, &piece)) {
		int letter = (int)read_le(&piece, 1);
		int fd = fds[(unsigned)(tolower(letter) - 'a') % CONNECTIONS];

		if (isupper(letter))
			send_bytes(fd, piece.at, piece.left);
		else
			send_piece(fd, &piece);
	}
	for (size_t i = 0; i < CONNECTIONS; i++) {
		expect_whole_frames(fds[i]);
		close(fds[i]);
		event_base_loop(base, EVLOOP_NONBLOCK);
	}
	broker_free(broker);
}
