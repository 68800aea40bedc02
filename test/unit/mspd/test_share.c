#include "test/unit/mspd/outpost.h"

#include <stdlib.h>

static struct outpost_guest *const guest = &outpost.guests[0];

static void start(bool writes)
{
	outpost_start((struct outpost_line){ .round_trip_ms = 60, .share_writes = writes });
	outpost_run(5000);
}

/* Whether the answer is a reply, and not an error. */
static bool ask(struct msp_frame request)
{
	int before = guest->replies + guest->errors;

	outpost_guest_asks(0, request);
	OUTPOST_UNTIL(guest->replies + guest->errors > before, 5);
	ck_assert_int_eq(guest->last.function, request.function);
	return guest->last.direction == MSP_REPLY;
}

static struct msp_frame item_write(void)
{
	static uint8_t payload[MSP_WAYPOINT_SIZE];
	struct writer writer = writer_of(payload, sizeof(payload));

	msp_waypoint_encode(&(struct msp_waypoint){ .number = 1,
						    .action = MSP_ACTION_RTH,
						    .flag = MSP_WP_FLAG_LAST },
			    &writer);
	return (struct msp_frame){ .function = MSP_SET_WP,
				   .payload = payload,
				   .length = sizeof(payload) };
}

START_TEST(each_client_gets_its_own_answers_in_its_own_version)
{
	const struct outpost_guest *other = &outpost.guests[1];

	start(false);
	outpost_guest_asks(0, (struct msp_frame){ .function = MSP_FC_VARIANT, .v1 = true });
	outpost_guest_asks(1, (struct msp_frame){ .function = MSP_BUILD_INFO, .flag = 0x80 });
	outpost_guest_asks(1, (struct msp_frame){ .function = MSP_ATTITUDE, .flag = 0x40 });
	outpost_run(2000);
	ck_assert(guest->replies == 1 && guest->last.v1 && guest->last.length == 4);
	ck_assert_mem_eq(guest->payload, "INAV", 4);
	ck_assert(other->replies == 2 && !other->last.v1 && other->last.flag == 0x40);
	ck_assert_int_eq(other->last.function, MSP_ATTITUDE);

	/* The answer to a client that has left does not go to the one that takes its number. */
	outpost_guest_asks(0, (struct msp_frame){ .function = MSP_BOARD_INFO });
	OUTPOST_UNTIL(outpost.sent[MSP_BOARD_INFO], 2);
	share_leave(outpost.share, 0);
	ck_assert(ask((struct msp_frame){ .function = MSP_API_VERSION }));
	outpost_stop();
}
END_TEST

START_TEST(a_ground_station_costs_the_radio_almost_nothing)
{
	static const enum msp_function round[] = { MSP2_INAV_STATUS, MSP_NAV_STATUS, MSP_RAW_GPS,
						   MSP_COMP_GPS,     MSP_WP,	     MSP_ATTITUDE,
						   MSP_ALTITUDE };
	static const uint8_t home = MSP_WP_HOME;

	start(false);
	outpost_pilot("arm");
	outpost_pilot("takeoff 15");

	int total = outpost.total;
	int64_t end_ms = outpost.now_ms + 60000;

	for (size_t i = 0; outpost.now_ms < end_ms; i = (i + 1) % ARRAY_LEN(round))
		ck_assert(ask((struct msp_frame){
			.function = round[i], .payload = &home, .length = round[i] == MSP_WP }));
	ck_assert(guest->replies > 3000 && guest->replies <= 6001);
	ck_assert_uint_lt(share_counts(outpost.share).forwarded, (outpost.total - total) / 15);

	/* A lost aircraft must look lost to the client too. */
	outpost.cut = true;
	outpost_run(AGE_FRESH_MS + 100);

	int replies = guest->replies;

	outpost_guest_asks(0, (struct msp_frame){ .function = MSP_RAW_GPS });
	outpost_run(10000);
	ck_assert_int_eq(guest->replies, replies);
	outpost_stop();
}
END_TEST

START_TEST(no_function_but_a_read_passes)
{
	static const uint16_t harmful[] = { MSP_REBOOT,
					    MSP_SET_RAW_RC,
					    MSP_SET_WP,
					    MSP_EEPROM_WRITE,
					    MSP_WP_MISSION_LOAD,
					    0x2227,
					    MSP2_COMMON_SET_SETTING };

	start(false);
	for (size_t i = 0; i < ARRAY_LEN(harmful); i++) {
		ck_assert(!ask((struct msp_frame){ .function = harmful[i] }));
		ck_assert_int_eq(outpost.sent[harmful[i]], 0);
	}
	outpost_stop();
}
END_TEST

START_TEST(only_whole_valid_frames_reach_an_armed_aircraft)
{
	static const uint8_t damaged[] = { '$', 'X', '<', 0, MSP_NAME, 0, 1, 0, 'R', 0 };
	unsigned short random[3] = { 1, 2, 3 };
	uint8_t long_payload[MSP_MAX_REQUEST + 1];

	start(true);
	outpost_pilot("arm");
	outpost_run(1000);
	outpost_guest_says(0, "#", 1);
	outpost_run(500);
	outpost_guest_says(0, "R", 1);
	outpost_run(500);
	outpost_guest_says(0, damaged, sizeof(damaged));
	outpost_guest_says(0, damaged, 6);
	for (int i = 0; i < 20000; i++)
		outpost_guest_says(0, &(uint8_t){ nrand48(random) }, 1);
	memset(long_payload, '#', sizeof(long_payload));
	ck_assert(!ask((struct msp_frame){
		.function = MSP_NAME, .payload = long_payload, .length = sizeof(long_payload) }));
	ck_assert_uint_eq(share_counts(outpost.share).forwarded, 0);
	ck_assert(ask((struct msp_frame){ .function = MSP_NAME }));
	outpost_stop();
}
END_TEST

START_TEST(writes_pass_only_at_rest)
{
	static const uint16_t never[] = { MSP_SET_RAW_RC,	 214 /* motors */,
					  245 /* passthrough */, 0x201F /* simulator */,
					  0x2227 /* arming */,	 0x2022 /* a read that crashes */ };
	struct msp_mission_info info;

	start(true);
	for (size_t i = 0; i < ARRAY_LEN(never); i++)
		ck_assert(!ask((struct msp_frame){ .function = never[i] }));

	int identified = outpost.sent[MSP_BOXIDS];

	ck_assert(ask(item_write()));
	ck_assert(ask((struct msp_frame){ .function = MSP_WP_GETINFO }));
	ck_assert(msp_mission_info_decode(&guest->last, &info) && info.count == 1);
	ck_assert_uint_eq(outpost.scheduler->foreign_writes, 1);
	outpost_run(6000);
	ck_assert_int_eq(outpost.sent[MSP_BOXIDS], identified + 1);

	link_set_job(&outpost.link, "a-job");
	ck_assert(!ask(item_write()));
	link_set_job(&outpost.link, "");

	/* It is judged when its turn comes, not when it arrives. */
	outpost_guest_asks(0, (struct msp_frame){ .function = MSP_BUILD_INFO });
	outpost_guest_asks(0, item_write());
	OUTPOST_UNTIL(outpost.sent[MSP_BUILD_INFO], 2);
	link_set_job(&outpost.link, "a-job");
	outpost_run(1000);
	link_set_job(&outpost.link, "");

	outpost_pilot("arm");
	OUTPOST_UNTIL(outpost.link.status.armed == TRUTH_YES, 2);
	ck_assert(!ask(item_write()));
	ck_assert(!ask((struct msp_frame){ .function = MSP_DATAFLASH_READ }));
	ck_assert_int_eq(outpost.sent[MSP_SET_WP], 1);
	outpost_stop();
}
END_TEST

START_TEST(a_flood_is_bounded_and_starves_nobody)
{
	start(false);
	for (int i = 0; i < 1000; i++)
		outpost_guest_asks(1, (struct msp_frame){ .function = MSP_WP,
							  .payload = &(uint8_t){ 1 + i % 100 },
							  .length = 1 });
	ck_assert_uint_eq(share_counts(outpost.share).dropped, 1000 - SHARE_QUEUE);
	ck_assert(ask((struct msp_frame){ .function = MSP_NAME }));
	ck_assert_int_le(outpost.guests[1].replies, 1);
	outpost_run(5000);
	ck_assert_int_eq(outpost.guests[1].replies, SHARE_QUEUE);
	outpost_stop();
}
END_TEST

START_TEST(the_configurators_reads_pass)
{
	static const uint16_t reads[] = { 54, 86, 92, 0x100F, 0x203C };

	start(false);
	for (size_t i = 0; i < ARRAY_LEN(reads); i++) {
		ask((struct msp_frame){ .function = reads[i] });
		ck_assert_int_eq(outpost.sent[reads[i]], 1);
	}
	outpost_stop();
}
END_TEST

TEST_MAIN(60, ONCE(each_client_gets_its_own_answers_in_its_own_version),
	  ONCE(a_ground_station_costs_the_radio_almost_nothing),
	  ONCE(no_function_but_a_read_passes),
	  ONCE(only_whole_valid_frames_reach_an_armed_aircraft), ONCE(writes_pass_only_at_rest),
	  ONCE(a_flood_is_bounded_and_starves_nobody), ONCE(the_configurators_reads_pass))
