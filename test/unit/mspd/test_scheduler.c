#include "test/unit/mspd/schedule.h"
#include "test/unit/mspd/share_rig.h"

enum { MSP_BOXNAMES = 116 };

/* A source that asks for one function, `left` more times. */
struct asker {
	struct source source;
	enum msp_function function;
	int left, period_ms;
	int64_t due_ms, latest_ms;
	int answers, timeouts, resets;
};

static bool next(void *context, int64_t now_ms, struct request *out, int64_t *due_ms)
{
	const struct asker *asker = context;

	*out = request_of(asker->function);
	if (asker->left)
		*due_ms = asker->due_ms;
	return asker->left && now_ms >= asker->due_ms;
}

static void sent(void *context, UNUSED const struct request *request, int64_t now_ms)
{
	struct asker *asker = context;

	if (asker->due_ms && now_ms - asker->due_ms > asker->latest_ms)
		asker->latest_ms = now_ms - asker->due_ms;
	asker->left--;
	asker->due_ms = now_ms + asker->period_ms;
}

static void take(void *context, const struct msp_frame *reply, UNUSED int64_t now_ms)
{
	struct asker *asker = context;

	asker->answers += reply != NULL;
	asker->timeouts += reply == NULL;
}

static void reset(void *context)
{
	((struct asker *)context)->resets++;
}

static void add(struct asker *asker, enum source_rank rank, enum msp_function function, int count)
{
	*asker = (struct asker){
		.source = { rank, next, sent, take, .reset = reset, .context = asker },
		.function = function,
		.left = count,
	};
	scheduler_add(share_rig.scheduler, &asker->source);
	share_rig.due_ms = 0;
}

static void fly(struct share_rig_line line)
{
	share_rig_start(line);
	share_rig_pilot("arm");
	share_rig_pilot("takeoff 15");
}

static int64_t status_age(void)
{
	return share_rig.now_ms - share_rig.link.status.at_ms;
}

START_TEST(a_crowded_slow_line_keeps_what_matters_coming)
{
	struct asker work, safety;

	fly((struct share_rig_line){ .round_trip_ms = 300, .bytes_per_s = 960 });
	add(&safety, SOURCE_SAFETY, MSP_NAME, 0);
	add(&work, SOURCE_WORK, MSP_BUILD_INFO, 0);
	share_rig.longest_queue = 0;

	uint64_t positions = share_rig.scheduler->answered_polls[POLL_POSITION];

	for (int i = 0; i < 3000; i++) {
		share_rig_guest_asks(0, (struct msp_frame){ .function = MSP_RAW_GPS });
		share_rig_guest_asks(0, (struct msp_frame){ .function = MSP_MODE_RANGES });
		share_rig_run(20);
		ck_assert_int_lt(status_age(), AGE_FRESH_MS);
		ck_assert_int_lt(share_rig.now_ms - share_rig.link.telemetry.position.at_ms,
				 AGE_STALE_MS);
	}
	positions = share_rig.scheduler->answered_polls[POLL_POSITION] - positions;
	ck_assert_msg(positions >= 25 && positions < 120, "%d positions", (int)positions);
	ck_assert_int_gt(share_rig.guests[0].replies, 20);
	ck_assert_uint_eq(share_rig.longest_queue, 1);

	work.left = 1000;
	for (int i = 0; i < 20; i++) {
		share_rig_run(1000 + 37 * i);

		int total = share_rig.total;

		safety.left = 1;
		SHARE_RIG_UNTIL(share_rig.total > total, 2);
		ck_assert_int_eq(share_rig.last_sent, MSP_NAME);
	}
	share_rig_stop();
}
END_TEST

START_TEST(no_source_shuts_out_the_status_or_another)
{
	struct asker first, second, safety;

	fly((struct share_rig_line){ .round_trip_ms = 60 });
	add(&first, SOURCE_WORK, MSP_BUILD_INFO, 1000);
	add(&second, SOURCE_WORK, MSP_BOARD_INFO, 1000);
	share_rig_run(12000);
	ck_assert(first.answers > 40 && second.answers > 40 &&
		  first.answers + second.answers < 110);

	add(&safety, SOURCE_SAFETY, MSP_NAME, 1000);
	for (int i = 0; i < 100; i++) {
		share_rig_run(100);
		ck_assert_int_lt(status_age(), 1200);
	}
	ck_assert_int_gt(safety.answers, 130);
	share_rig_stop();
}
END_TEST

START_TEST(a_stream_keeps_time_and_stops_with_the_aircraft)
{
	struct asker stream, work;

	fly((struct share_rig_line){ .round_trip_ms = 300 });
	add(&stream, SOURCE_STREAM, MSP_NAME, 100000);
	add(&work, SOURCE_WORK, MSP_BUILD_INFO, 100000);
	stream.period_ms = 100;
	share_rig_run(10000);
	ck_assert(share_rig.streamed == 100 && stream.latest_ms == 0 && stream.answers == 0);

	SHARE_RIG_UNTIL(share_rig.scheduler->source != &work.source, 5);
	SHARE_RIG_UNTIL(share_rig.scheduler->source == &work.source, 5);

	int streamed = share_rig.streamed;

	share_rig.cut = true;
	share_rig_run(20000);
	ck_assert_int_le(share_rig.streamed - streamed, 35);
	ck_assert(stream.resets == 1 && work.timeouts > 0);
	ck_assert_int_eq(work.answers + work.timeouts, share_rig.sent[MSP_BUILD_INFO]);
	share_rig_stop();
}
END_TEST

START_TEST(the_timeout_follows_a_long_round_trip)
{
	share_rig_start((struct share_rig_line){ .round_trip_ms = 700 });
	share_rig_run(20000);

	uint64_t timeouts = share_rig.scheduler->timeouts;

	share_rig_run(60000);
	ck_assert_uint_eq(share_rig.scheduler->timeouts, timeouts);
	ck_assert_double_eq_tol(share_rig.scheduler->timer.round_trip_ms, 700, 20);
	ck_assert(share_rig_is_online());
	share_rig_stop();
}
END_TEST

START_TEST(a_short_outage_makes_no_poll_look_unsupported)
{
	fly((struct share_rig_line){ .round_trip_ms = 20 });
	for (int i = 0; i < 10; i++) {
		share_rig.cut = true;
		share_rig_run(2600);
		share_rig.cut = false;
		share_rig_run(600);
		ck_assert(reported_within(share_rig.link.telemetry.position.at_ms, share_rig.now_ms,
					  300));
	}
	share_rig_stop();
}
END_TEST

START_TEST(the_link_comes_up_without_the_names_of_modes)
{
	fly((struct share_rig_line){ .round_trip_ms = 60 });
	share_rig_pilot("mode rth");
	SHARE_RIG_UNTIL(share_rig.link.status.mode == MODE_RETURN, 5);
	ck_assert_int_eq(share_rig.sent[MSP_BOXNAMES], 0);
	share_rig_stop();
}
END_TEST

START_TEST(another_aircraft_is_never_taken_for_the_first)
{
	share_rig_start((struct share_rig_line){ .round_trip_ms = 60 });
	share_rig.cut = true;
	share_rig_run(4000);
	share_rig_replace_aircraft(5);
	share_rig.cut = false;
	share_rig_run(60000);
	ASSERT_CONTAINS(share_rig.refusal, "another aircraft");
	ck_assert_int_gt(status_age(), 60000);
	ck_assert_double_eq_tol(share_rig.link.telemetry.position.point.lat, 47, 0.01);

	share_rig_replace_aircraft(0);
	SHARE_RIG_UNTIL(share_rig_is_online(), 10);
	ck_assert_str_eq(share_rig.refusal, "");

	/* Without any silence between the two. */
	share_rig_replace_aircraft(5);
	SHARE_RIG_UNTIL(*share_rig.refusal, 10);
	share_rig_run(4000);
	ck_assert(!share_rig_is_online());
	share_rig_stop();
}
END_TEST

START_TEST(one_damaged_serial_number_is_no_stranger)
{
	static const uint8_t uid[12] = { 7 };
	const struct msp_frame damaged = {
		.direction = MSP_REPLY, .function = MSP_UID, .payload = uid, .length = sizeof(uid)
	};
	uint8_t bytes[SCHEDULER_MAX_FRAME];

	fly((struct share_rig_line){ .round_trip_ms = 60 });

	int identified = share_rig.sent[MSP_BOXIDS];

	scheduler_receive(share_rig.scheduler, bytes, msp_encode(&damaged, bytes, sizeof(bytes)),
			  share_rig.now_ms);
	share_rig_run(10000);
	ck_assert(share_rig_is_online() && share_rig.sent[MSP_BOXIDS] == identified);
	share_rig_stop();
}
END_TEST

static const int firmwares[] = { 7, 8, 9 };

START_TEST(a_fast_link_gets_the_full_rates)
{
	struct sim_config config = sim_config_of(SIM_PLANE);

	config.firmware = firmwares[_i];

	struct schedule_yield wire = schedule_measure(SCHEDULE_MSPD, config, 30);

	ck_assert(wire.position_hz > 9 && wire.attitude_hz > 9 && wire.height_hz > 9);
	ck_assert(wire.status_hz > 4 && wire.power_hz >= 1 && wire.attitude_hz < 10.1);
}
END_TEST

START_TEST(a_radio_gets_one_request_at_a_time)
{
	struct sim_config config = sim_config_of(SIM_PLANE);

	config.firmware = firmwares[_i];
	for (config.radio = SIM_RADIO_FLRC; config.radio <= SIM_RADIO_19HZ; config.radio++) {
		for (int loss = 0; loss <= 10; loss += 10) {
			config.loss_percent = loss;

			/* A minute of the slowest radio has too few replies to average its losses.
			 */
			int seconds = loss && config.radio == SIM_RADIO_19HZ ? 240 : 60;
			struct schedule_yield ours =
				schedule_measure(SCHEDULE_MSPD, config, seconds);
			struct schedule_yield mwp = schedule_measure(SCHEDULE_MWP, config, seconds);

			/* iNAV 7 also passes on replies that the radio asked for. */
			ck_assert(ours.overlaps == 0 || config.firmware == 7);
			ck_assert_double_gt(ours.position_hz, 1.5 * mwp.position_hz);
			ck_assert_double_gt(ours.power_hz, 0.2);
			ck_assert_double_gt(ours.attitude_hz, 0.3);
		}
	}
}
END_TEST

static double part_of_polls(const struct aircraft *aircraft, enum msp_function function,
			    int turn_ms)
{
	struct poller poller = { 0 };
	struct request request;
	int64_t due_ms;
	int count = 0;

	for (int64_t turn = 1; turn <= 1000; turn++) {
		ck_assert(poller_next(&poller, aircraft, turn * turn_ms, &request, &due_ms));
		poller_take_result(&poller, POLL_ANSWERED);
		count += request.function == function;
	}
	return count / 1000.0;
}

static const int turns_ms[] = { 40, 60, 96, 159 };

START_TEST(the_evidence_for_a_task_keeps_its_share)
{
	struct link link = { .status.task.phase = PHASE_RUNNING };
	struct aircraft aircraft = { .link = &link,
				     .status.arming_flags = MSP_ARMED,
				     .nav.mode = MSP_NAV_MODE_RTH };

	ck_assert_double_ge(part_of_polls(&aircraft, MSP_NAV_STATUS, turns_ms[_i]), 0.16);
	aircraft.nav.state = MSP_NAV_STATE_LANDING;
	ck_assert_double_ge(part_of_polls(&aircraft, MSP_NAV_STATUS, turns_ms[_i]), 0.16);
	ck_assert_double_ge(part_of_polls(&aircraft, MSP_ALTITUDE, turns_ms[_i]), 0.16);
	ck_assert_double_ge(part_of_polls(&aircraft, MSP2_INAV_STATUS, turns_ms[_i]), 0.16);
}
END_TEST

START_TEST(the_position_gets_one_turn_in_three_on_a_slow_line)
{
	fly((struct share_rig_line){ .round_trip_ms = 300, .bytes_per_s = 960 });

	int turns = share_rig.total, positions = share_rig.sent[MSP_RAW_GPS];
	const struct telemetry *telemetry = &share_rig.link.telemetry;

	for (int i = 0; i < 1200; i++) {
		share_rig_run(100);
		ck_assert_int_lt(status_age(), AGE_FRESH_MS);
		ck_assert_int_lt(share_rig.now_ms - telemetry->position.at_ms, AGE_FRESH_MS);
		ck_assert_int_lt(share_rig.now_ms - telemetry->height.at_ms, AGE_STALE_MS);
	}
	ck_assert_int_ge(3 * (share_rig.sent[MSP_RAW_GPS] - positions + 1),
			 share_rig.total - turns);
	share_rig_stop();
}
END_TEST

START_TEST(a_poll_that_the_aircraft_refuses_is_given_up)
{
	struct link link = { 0 };
	struct aircraft aircraft = { .link = &link };
	struct poller poller = { 0 };
	struct request request;
	int64_t due_ms;
	int batteries = 0, statuses = 0;

	for (int64_t now_ms = 1; now_ms <= 60000; now_ms += 10) {
		if (!poller_next(&poller, &aircraft, now_ms, &request, &due_ms))
			continue;

		bool battery = request.function == MSP2_INAV_ANALOG;
		bool status = request.function == MSP2_INAV_STATUS;

		batteries += battery;
		statuses += status;
		poller_take_result(&poller, battery || status ? POLL_REFUSED : POLL_ANSWERED);
	}
	ck_assert_int_eq(batteries, 3);
	ck_assert_double_eq(poller_wanted_rate(&poller, POLL_POWER, &aircraft), 0);
	ck_assert_msg(statuses > 200 && statuses <= 300, "%d", statuses);
}
END_TEST

TEST_MAIN(120, ONCE(a_crowded_slow_line_keeps_what_matters_coming),
	  ONCE(no_source_shuts_out_the_status_or_another),
	  ONCE(a_stream_keeps_time_and_stops_with_the_aircraft),
	  ONCE(the_timeout_follows_a_long_round_trip),
	  ONCE(a_short_outage_makes_no_poll_look_unsupported),
	  ONCE(the_link_comes_up_without_the_names_of_modes),
	  ONCE(another_aircraft_is_never_taken_for_the_first),
	  ONCE(one_damaged_serial_number_is_no_stranger),
	  EACH(a_fast_link_gets_the_full_rates, firmwares),
	  EACH(a_radio_gets_one_request_at_a_time, firmwares),
	  EACH(the_evidence_for_a_task_keeps_its_share, turns_ms),
	  ONCE(the_position_gets_one_turn_in_three_on_a_slow_line),
	  ONCE(a_poll_that_the_aircraft_refuses_is_given_up))
