#include "libcommon/bus/channel.h"
#include "libcommon/bus/topic.h"
#include "test/support/test.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

static const struct {
	const char *pattern, *topic;
	bool matches;
} matchings[] = {
	{ "a.b", "a.b", true },	    { "a.b", "a.bc", false }, { "a.bc", "a.b", false },
	{ "a.*", "a.bc", true },    { "a.*", "a", false },    { "a.*", "a.b.c", false },
	{ "*.*.c", "a.b.c", true }, { "a.>", "a", false },    { "a.>", "a.b.c", true },
	{ ">", "a", true },	    { "a.>", "ab.c", false }, { "*.>", "a", false },
};

START_TEST(patterns_match_whole_words)
{
	ck_assert(topic_is_pattern(matchings[_i].pattern) && topic_is_valid(matchings[_i].topic));
	ck_assert(topic_matches(matchings[_i].pattern, matchings[_i].topic) ==
		  matchings[_i].matches);
}

static const char *const malformed[] = { "",   ".a", "a.",  "a..b", "a b",     "a*",
					 "*a", "a>", ">.a", "a\n",  "\xc3\xa4" };

START_TEST(malformed_topics_are_refused)
{
	ck_assert(!topic_is_pattern(malformed[_i]));
	ck_assert(!topic_is_valid(malformed[_i]));
	ck_assert(!topic_is_name(malformed[_i]));
}

START_TEST(lengths_have_limits)
{
	ck_assert(topic_is_valid(test_text("%0255d", 0)));
	ck_assert(!topic_is_valid(test_text("%0256d", 0)));
	ck_assert(topic_is_name(test_text("%063d", 0)));
	ck_assert(!topic_is_name(test_text("%064d", 0)));
}

START_TEST(the_header_is_as_the_manual_says)
{
	static const uint8_t expected[] = {
		1, 12, 1, 3, 2, 0, 0, 0, 4,   3,   0,	0,   0, 0,   0,
		0, 9,  0, 0, 0, 0, 0, 0, 128, 'a', ' ', 'b', 0, '{', '}'
	};
	struct frame frame = frame_of(FRAME_REQUEST, "a b", "{}", 2);
	uint8_t bytes[sizeof(expected)];

	frame.flags = FRAME_URGENT;
	frame.time_ms = 0x304;
	frame.id = 1ULL << 63 | 9;
	ck_assert_uint_eq(frame_size(&frame), sizeof(expected));
	frame_encode(&frame, bytes);
	ck_assert_mem_eq(bytes, expected, sizeof(expected));
}

/* Moves up to `only` bytes to `sent`, and lists the payloads that are there. */
static const char *payloads(struct outbox *outbox, struct writer *sent, size_t only)
{
	const char *list = "";
	struct iovec piece;
	struct frame frame;
	struct error error;

	while (only && outbox_peek(outbox, &piece, 1)) {
		size_t count = MIN(piece.iov_len, only);

		write_bytes(sent, piece.iov_base, count);
		outbox_consume(outbox, count);
		only -= count;
	}
	for (size_t at = 0;
	     frame_decode(sent->start + at, sent->length - at, &frame, &error) == FRAME_WHOLE;
	     at += frame_size(&frame))
		list = test_text("%s%.*s", list, (int)frame.length, (const char *)frame.payload);
	return list;
}

static void put_state(struct outbox *outbox, const char *topic, const char *value)
{
	struct frame frame = frame_of(FRAME_STATE, topic, value, 1);

	outbox_put_state(outbox, &frame);
}

static void put_request(struct outbox *outbox, const char *letter, bool urgent)
{
	struct frame frame = frame_of(FRAME_REQUEST, "a b", letter, 1);

	frame.id = (uint8_t)*letter;
	outbox_put(outbox, &frame, urgent);
}

START_TEST(a_frame_that_has_begun_to_leave_is_not_touched)
{
	uint8_t bytes[512] = { 0 };
	struct writer sent = writer_of(bytes, sizeof(bytes));
	struct outbox outbox;

	outbox_init(&outbox);
	put_state(&outbox, "x", "1");
	put_state(&outbox, "y", "a");
	put_state(&outbox, "x", "2");
	payloads(&outbox, &sent, 5);
	put_state(&outbox, "x", "3");
	put_state(&outbox, "y", "b");
	put_state(&outbox, "x", "4");
	ck_assert_str_eq(payloads(&outbox, &sent, SIZE_MAX), "2b4");

	sent.length = 0;
	put_request(&outbox, "a", false);
	put_request(&outbox, "b", false);
	put_request(&outbox, "c", false);
	payloads(&outbox, &sent, 1);
	put_request(&outbox, "X", true);
	put_request(&outbox, "Y", true);
	ck_assert(!outbox_withdraw(&outbox, 'a'));
	ck_assert(outbox_withdraw(&outbox, 'b'));
	ck_assert_str_eq(payloads(&outbox, &sent, SIZE_MAX), "aXYc");
	ck_assert_uint_eq(outbox_weight(&outbox), 0);
	outbox_clear(&outbox);
}

static const size_t piece_sizes[] = { 1, 7, 24, 25, 512, 100000 };

static void keep_frame(void *context, const struct frame *frame)
{
	write_bytes(context, frame_source(frame), frame_size(frame));
}

static void never_ends(void *context UNUSED)
{
	ck_abort_msg("the channel ended");
}

START_TEST(frames_arrive_whole_however_they_are_cut)
{
	static const struct channel_handlers handlers = { keep_frame, never_ends };
	static uint8_t stream[20000], heard[sizeof(stream)], noise[1000];
	struct writer kept = writer_of(heard, sizeof(heard));
	struct event_base *base = event_base_new();
	size_t length = 0;
	int pair[2];

	arc4random_buf(noise, sizeof(noise));
	for (size_t i = 0; i < 30; i++) {
		struct frame frame = frame_of(FRAME_EVENT, i % 2 ? "a.b" : "", noise, i * i);

		frame_encode(&frame, stream + length);
		length += frame_size(&frame);
	}
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);

	struct channel *channel = channel_new(base, pair[0], &handlers, &kept);

	for (size_t at = 0; at < length; at += piece_sizes[_i]) {
		ck_assert_int_gt(write(pair[1], stream + at, MIN(piece_sizes[_i], length - at)), 0);
		event_base_loop(base, EVLOOP_ONCE);
	}
	ck_assert_uint_eq(kept.length, length);
	ck_assert(memcmp(heard, stream, length) == 0);
	channel_free(channel);
	event_base_free(base);
}

TEST_MAIN(30, EACH(patterns_match_whole_words, matchings),
	  EACH(malformed_topics_are_refused, malformed), ONCE(lengths_have_limits),
	  ONCE(the_header_is_as_the_manual_says),
	  ONCE(a_frame_that_has_begun_to_leave_is_not_touched),
	  EACH(frames_arrive_whole_however_they_are_cut, piece_sizes))
