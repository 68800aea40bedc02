#include "broker/de/chunks.h"
#include "libcommon/de/protocol.h"
#include "test/support/network.h"
#include "test/support/test.h"

#include <stdlib.h>

#define HEAD "{\"ty\":\"uv\",\"mt\":1,\"ms\":\""

static struct chunks chunks;
static char delivered[512];

static struct address host(int number)
{
	return network_address(test_text("127.0.0.%d:61111", number));
}

static enum chunks_result feed(const struct address *source, uint16_t number, const void *bytes,
			       size_t length, int64_t now_ms)
{
	uint8_t *datagram = xmalloc(length + 2);
	struct chunks_message message;

	datagram[0] = number & 0xff;
	datagram[1] = number >> 8;
	memcpy(datagram + 2, bytes, length);

	enum chunks_result result =
		chunks_take(&chunks, source, datagram, length + 2, now_ms, &message);

	if (result == CHUNKS_MESSAGE) {
		TEXT_SET(delivered, "%s%.*s", test_text("%s", delivered),
			 (int)message.envelope.body_length, message.envelope.body);
		free(message.joined);
	}
	free(datagram);
	return result;
}

/* 0 to 3 are chunks, L is the last, S a short message and I an ID. H changes the host, and W waits
 * too long. */
static const struct story {
	const char *events, *delivered;
	uint64_t gaps;
} stories[] = {
	{ "0123L", "\"0123L\"", 0 },
	{ "013L", "", 1 },
	{ "0213L", "", 1 },
	{ "01123L", "", 1 },
	{ "123L", "", 1 },
	{ "0123S", "\"S\"", 1 },
	{ "01201L", "\"01L\"", 1 },
	{ "02L01L", "\"01L\"", 1 },
	{ "01I2L", "\"I\"\"012L\"", 0 },
	{ "01WL", "", 1 },
	{ "0H0H1H1H2HLHL", "\"01L\"\"012L\"", 0 },
};

START_TEST(only_whole_messages_are_delivered)
{
	const struct address hosts[] = { host(1), host(2) };
	const struct address *from = &hosts[0];

	for (const char *event = stories[_i].events; *event; event++) {
		const char *text = *event == '0'   ? HEAD "0"
				   : *event == 'L' ? "L\"}"
				   : *event == 'S' ? HEAD "S\"}"
				   : *event == 'I' ? "{\"ty\":\"uv\",\"mt\":9100,\"ms\":\"I\"}"
						   : test_text("%c", *event);

		if (*event == 'H')
			from = &hosts[from == hosts];
		else if (*event == 'W')
			chunks_expire(&chunks, CHUNKS_PATIENCE_MS + 1);
		else
			feed(from, *event <= '9' ? *event - '0' : CHUNK_LAST, text, strlen(text),
			     0);
	}
	ck_assert_str_eq(delivered, stories[_i].delivered);
	ck_assert_uint_eq(chunks.gaps, stories[_i].gaps);
	ck_assert_uint_eq(chunks.count + chunks.bytes, 0);
}
END_TEST

static const size_t sizes[] = { DE_MAX_MESSAGE, DE_MAX_MESSAGE + 1 };

START_TEST(a_message_has_a_limit)
{
	static const char piece[8192] = HEAD "\"}";
	static const char tail[8193];
	const struct address from = host(1);
	uint16_t count = DE_MAX_MESSAGE / sizeof(piece) - 1;

	for (uint16_t number = 0; number < count; number++)
		feed(&from, number, piece, sizeof(piece), 0);
	ck_assert_int_eq(feed(&from, CHUNK_LAST, tail, sizes[_i] - count * sizeof(piece), 0),
			 _i ? CHUNKS_DROPPED : CHUNKS_MESSAGE);
	ck_assert_uint_eq(chunks.over_limit, _i);
}
END_TEST

START_TEST(partial_messages_have_limits)
{
	static const char piece[60000];

	for (int sender = 1; sender <= 200; sender++) {
		const struct address from = host(sender);

		for (int number = 0; number < (sender > 190 ? 60 : 1); number++)
			ck_assert(feed(&from, number, piece, sizeof(piece), sender) ==
				  CHUNKS_NEED_MORE);
		ck_assert(chunks.count <= CHUNKS_MAX_PARTIALS && chunks.bytes <= CHUNKS_MAX_BYTES);
	}
	ck_assert_uint_eq(chunks.over_limit + chunks.count, 200);
	chunks_expire(&chunks, NEVER);
	ck_assert_uint_eq(chunks.count + chunks.bytes, 0);
}
END_TEST

TEST_MAIN(60, EACH(only_whole_messages_are_delivered, stories), EACH(a_message_has_a_limit, sizes),
	  ONCE(partial_messages_have_limits))
