/* A module port's chunks, envelopes and hub. Each piece is a byte that picks the sender and the
 * time that has passed, and then a datagram. */
#include "broker/de/chunks.h"
#include "broker/de/hub.h"
#include "test/fuzz/fuzz.h"

#include <netinet/in.h>

static void expect_message(const void *bytes, size_t length)
{
	struct de_envelope envelope;
	const char *problem = de_envelope_parse(bytes, length, &envelope);

	ck_assert_msg(!problem, "the port passes on a bad message: %s", problem);
}

static void deliver(void *context UNUSED, struct hub_module *to UNUSED, const void *bytes,
		    size_t length, bool given UNUSED)
{
	expect_message(bytes, length);
}

static void to_uplink(void *context UNUSED, bool cloud UNUSED, const void *bytes, size_t length)
{
	expect_message(bytes, length);
}

static void notice(void *context UNUSED, enum hub_severity severity UNUSED, const char *text)
{
	ck_assert(*text);
}

static void cut_off(void *context UNUSED, struct hub_module *module UNUSED, bool forgotten UNUSED)
{
}

static void expect_round_trip(const struct de_envelope *envelope)
{
	struct de_envelope again;
	size_t length;
	char *bytes = de_envelope_write(envelope, &length);

	ck_assert(!de_envelope_parse(bytes, length, &again));
	ck_assert(again.type == envelope->type && again.tail_length == envelope->tail_length);
	ck_assert_str_eq(again.sender, envelope->sender);
	json_decref(de_envelope_body(envelope));
	free(bytes);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	static const struct hub_actions actions = { deliver, to_uplink, notice, cut_off };
	struct hub hub = { .actions = &actions, .online = true, .uplink_present = true };
	struct reader input = reader_of(data, size), piece;
	struct chunks chunks = { 0 };
	struct chunks_message message;
	int64_t now_ms = 1000;

	while (fuzz_next_piece(&input, &piece)) {
		unsigned choice = read_le(&piece, 1);
		struct address source = { .length = sizeof(struct sockaddr_in) };

		*(struct sockaddr_in *)&source.storage =
			(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = choice % 4 };
		now_ms += choice / 128 * 3000;
		chunks_expire(&chunks, now_ms);
		hub_expire(&hub, now_ms);
		if (chunks_take(&chunks, &source, piece.at, piece.left, now_ms, &message) !=
		    CHUNKS_MESSAGE)
			continue;
		expect_round_trip(&message.envelope);
		hub_take(&hub, &source, &message.envelope, message.bytes, message.length, now_ms);
		free(message.joined);
	}
	json_decref(hub_describe(&hub));
	chunks_expire(&chunks, NEVER);
	ck_assert(chunks.count == 0 && chunks.bytes == 0);
	hub_clear(&hub);
}
