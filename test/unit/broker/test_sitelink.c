/* The wire between a site and the centre, and the pacing of state, in virtual time. */
#include "broker/sitelink/state_sender.h"
#include "test/support/test.h"

#include <stdlib.h>

enum { BOOT = 77, SESSION = 5 };

START_TEST(a_request_expires_on_the_sites_own_clock)
{
	struct wire_message request = { .echo = { BOOT, 50000, 200 }, .timeout_ms = 30000 };

	ck_assert_int_eq(wire_deadline(&request, BOOT, 50300), 80200);
	ck_assert_int_eq(wire_deadline(&request, BOOT, 50000 + SILENCE_MS - 1), 80200);
	ck_assert_int_eq(wire_deadline(&request, BOOT, 50000 + SILENCE_MS), 0);
	ck_assert_int_eq(wire_deadline(&request, BOOT + 1, 50300), 0);
	request.timeout_ms = 300;
	ck_assert_int_eq(wire_deadline(&request, BOOT, 50499), 50500);
	ck_assert_int_eq(wire_deadline(&request, BOOT, 50500), 0);
}
END_TEST

/* The site's clock is 1,000,000 ms ahead and gains 100 ppm, over a line with changing delay. */
START_TEST(translated_stamps_are_never_too_young)
{
	struct clock_gap gap = { 0 };

	for (int64_t now_ms = 1000; now_ms < 4000000; now_ms += BEAT_MS) {
		int64_t ahead_ms = 1000000 + now_ms / 10000, delay_ms = 20 + now_ms * 7 % 301;
		const struct wire_message beat = { .stamp_ms = now_ms + ahead_ms,
						   .echo = { BOOT, now_ms - 100 - delay_ms, 100 } };

		clock_gap_learn(&gap, &beat, now_ms + delay_ms);
		if (gap.ms > -ahead_ms || (now_ms > 60000 && gap.ms < -ahead_ms - 100))
			ck_abort_msg("off by %lld ms", (long long)(gap.ms + ahead_ms));
	}
}
END_TEST

START_TEST(a_message_that_is_cut_short_is_refused)
{
	const struct wire_message sent = { WIRE_REQUEST, .id = 9, .urgent = true,
					   .verb = "link.a1.doctor" };
	struct wire_message got;
	struct error error;
	size_t length;
	uint8_t *bytes = wire_encode(&sent, &length);

	for (size_t i = 0; i < length; i++)
		ck_assert(!wire_decode(bytes, i, &got, &error));
	ck_assert(wire_decode(bytes, length, &got, &error) && got.urgent && got.id == 9);
	ck_assert_str_eq(got.verb, sent.verb);
	bytes[0]++;
	ck_assert(!wire_decode(bytes, length, &got, &error));
	ASSERT_CONTAINS(error.text, "version");
	free(bytes);
}
END_TEST

struct passage {
	int64_t arrives_ms, stamp_ms, end;
};

struct trial {
	int64_t values, worst_queueing_ms;
};

/* A minute of 100 vehicles at 10 Hz over a line of that speed, 50 ms each way. */
static struct trial run_line(int64_t period_ms, int64_t bytes_per_ms)
{
	enum { END_MS = 61000, MAX_BATCHES = 20000 };
	static const char payload[600];
	static struct passage passages[MAX_BATCHES];
	struct state_sender *sender = state_sender_new(period_ms);
	struct wire_message batch;
	struct trial trial = { 0 };
	size_t sent = 0, confirmed = 0;
	int64_t free_ms = 0;
	char topic[BUS_TOPIC_SIZE];

	state_sender_hear_centre(sender, &(struct wire_message){ .session = SESSION }, 1000);
	for (int64_t now_ms = 1000; now_ms < END_MS; now_ms++) {
		TEXT_SET(topic, "vehicle.v%d.telemetry", (int)(now_ms % 100));
		state_sender_hear_topic(sender,
					&(struct bus_message){ topic, payload, sizeof(payload),
							       now_ms, .retained = true });
		for (; confirmed < sent && passages[confirmed].arrives_ms + 100 <= now_ms;
		     confirmed++)
			state_sender_hear_centre(
				sender,
				&(struct wire_message){ .session = SESSION,
							.offset = passages[confirmed].end,
							.echo.stamp_ms =
								passages[confirmed].stamp_ms },
				now_ms);
		while (now_ms % 10 == 0 && sent < MAX_BATCHES &&
		       state_sender_next(sender, now_ms, &batch)) {
			free_ms = (free_ms > now_ms ? free_ms : now_ms) +
				  (int64_t)batch.length / bytes_per_ms;
			passages[sent++] = (struct passage){ free_ms, now_ms,
							     batch.offset + (int64_t)batch.length };
			if (free_ms - now_ms > trial.worst_queueing_ms)
				trial.worst_queueing_ms = free_ms - now_ms;
		}
	}
	trial.values = (int64_t)state_sender_counts(sender)->values;
	state_sender_free(sender);
	return trial;
}

START_TEST(state_leaves_at_the_set_rate)
{
	ck_assert_int_gt(run_line(100, 10000).values, 59000);
	ck_assert_int_le(llabs(run_line(500, 10000).values - 12000), 200);
}
END_TEST

START_TEST(a_narrow_line_gets_fewer_values_and_no_queue)
{
	struct trial trial = run_line(100, 32);

	ck_assert_int_lt(trial.worst_queueing_ms, SILENCE_MS / 2);
	ck_assert_int_gt(trial.values, 32 * 60000 / 650 * 8 / 10);
}
END_TEST

TEST_MAIN(30, ONCE(a_request_expires_on_the_sites_own_clock),
	  ONCE(translated_stamps_are_never_too_young), ONCE(a_message_that_is_cut_short_is_refused),
	  ONCE(state_leaves_at_the_set_rate), ONCE(a_narrow_line_gets_fewer_values_and_no_queue))
