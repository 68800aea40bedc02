#include "test/unit/mspd/share_rig.h"

#include <stdlib.h>

static struct share_rig_guest *const guest = &share_rig.guests[0];

static void start(bool writes)
{
	share_rig_start((struct share_rig_line){ .round_trip_ms = 60, .share_writes = writes });
	share_rig_run(5000);
}

/* Whether the answer is a reply, and not an error. */
static bool ask(struct msp_frame request)
{
	int before = guest->replies + guest->errors;

	share_rig_guest_asks(0, request);
	SHARE_RIG_UNTIL(guest->replies + guest->errors > before, 5);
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
	const struct share_rig_guest *other = &share_rig.guests[1];

	start(false);
	share_rig_guest_asks(0, (struct msp_frame){ .function = MSP_FC_VARIANT, .v1 = true });
	share_rig_guest_asks(1, (struct msp_frame){ .function = MSP_BUILD_INFO, .flag = 0x80 });
	share_rig_guest_asks(1, (struct msp_frame){ .function = MSP_ATTITUDE, .flag = 0x40 });
	share_rig_run(2000);
	ck_assert(guest->replies == 1 && guest->last.v1 && guest->last.length == 4);
	ck_assert_mem_eq(guest->payload, "INAV", 4);
	ck_assert(other->replies == 2 && !other->last.v1 && other->last.flag == 0x40);
	ck_assert_int_eq(other->last.function, MSP_ATTITUDE);

	/* The answer to a client that has left does not go to the one that takes its number. */
	share_rig_guest_asks(0, (struct msp_frame){ .function = MSP_BOARD_INFO });
	SHARE_RIG_UNTIL(share_rig.sent[MSP_BOARD_INFO], 2);
	share_leave(share_rig.share, 0);
	ck_assert(ask((struct msp_frame){ .function = MSP_API_VERSION }));
	share_rig_stop();
}
END_TEST

START_TEST(a_ground_station_costs_the_radio_almost_nothing)
{
	static const enum msp_function round[] = { MSP2_INAV_STATUS, MSP_NAV_STATUS, MSP_RAW_GPS,
						   MSP_COMP_GPS,     MSP_WP,	     MSP_ATTITUDE,
						   MSP_ALTITUDE };
	static const uint8_t home = MSP_WP_HOME;

	start(false);
	share_rig_pilot("arm");
	share_rig_pilot("takeoff 15");

	int total = share_rig.total;
	int64_t end_ms = share_rig.now_ms + 60000;

	for (size_t i = 0; share_rig.now_ms < end_ms; i = (i + 1) % ARRAY_LEN(round))
		ck_assert(ask((struct msp_frame){
			.function = round[i], .payload = &home, .length = round[i] == MSP_WP }));
	ck_assert(guest->replies > 3000 && guest->replies <= 6001);
	ck_assert_uint_lt(share_counts(share_rig.share).forwarded, (share_rig.total - total) / 15);

	/* A lost aircraft must look lost to the client too. */
	share_rig.cut = true;
	share_rig_run(AGE_FRESH_MS + 100);

	int replies = guest->replies;

	share_rig_guest_asks(0, (struct msp_frame){ .function = MSP_RAW_GPS });
	share_rig_run(10000);
	ck_assert_int_eq(guest->replies, replies);
	share_rig_stop();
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
		ck_assert_int_eq(share_rig.sent[harmful[i]], 0);
	}
	share_rig_stop();
}
END_TEST

START_TEST(only_whole_valid_frames_reach_an_armed_aircraft)
{
	static const uint8_t damaged[] = { '$', 'X', '<', 0, MSP_NAME, 0, 1, 0, 'R', 0 };
	unsigned short random[3] = { 1, 2, 3 };
	uint8_t long_payload[MSP_MAX_REQUEST + 1];

	start(true);
	share_rig_pilot("arm");
	share_rig_run(1000);
	share_rig_guest_says(0, "#", 1);
	share_rig_run(500);
	share_rig_guest_says(0, "R", 1);
	share_rig_run(500);
	share_rig_guest_says(0, damaged, sizeof(damaged));
	share_rig_guest_says(0, damaged, 6);
	for (int i = 0; i < 20000; i++)
		share_rig_guest_says(0, &(uint8_t){ nrand48(random) }, 1);
	memset(long_payload, '#', sizeof(long_payload));
	ck_assert(!ask((struct msp_frame){
		.function = MSP_NAME, .payload = long_payload, .length = sizeof(long_payload) }));
	ck_assert_uint_eq(share_counts(share_rig.share).forwarded, 0);
	ck_assert(ask((struct msp_frame){ .function = MSP_NAME }));
	share_rig_stop();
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

	int identified = share_rig.sent[MSP_BOXIDS];

	ck_assert(ask(item_write()));
	ck_assert(ask((struct msp_frame){ .function = MSP_WP_GETINFO }));
	ck_assert(msp_mission_info_decode(&guest->last, &info) && info.count == 1);
	ck_assert_uint_eq(share_rig.scheduler->foreign_writes, 1);
	share_rig_run(6000);
	ck_assert_int_eq(share_rig.sent[MSP_BOXIDS], identified + 1);

	link_set_job(&share_rig.link, "a-job");
	ck_assert(!ask(item_write()));
	link_set_job(&share_rig.link, "");

	/* It is judged when its turn comes, not when it arrives. */
	share_rig_guest_asks(0, (struct msp_frame){ .function = MSP_BUILD_INFO });
	share_rig_guest_asks(0, item_write());
	SHARE_RIG_UNTIL(share_rig.sent[MSP_BUILD_INFO], 2);
	link_set_job(&share_rig.link, "a-job");
	share_rig_run(1000);
	link_set_job(&share_rig.link, "");

	share_rig_pilot("arm");
	SHARE_RIG_UNTIL(share_rig.link.status.armed == TRUTH_YES, 2);
	ck_assert(!ask(item_write()));
	ck_assert(!ask((struct msp_frame){ .function = MSP_DATAFLASH_READ }));
	ck_assert_int_eq(share_rig.sent[MSP_SET_WP], 1);
	share_rig_stop();
}
END_TEST

START_TEST(a_flood_is_bounded_and_starves_nobody)
{
	start(false);
	for (int i = 0; i < 1000; i++)
		share_rig_guest_asks(1, (struct msp_frame){ .function = MSP_WP,
							    .payload = &(uint8_t){ 1 + i % 100 },
							    .length = 1 });
	ck_assert_uint_eq(share_counts(share_rig.share).dropped, 1000 - SHARE_QUEUE);
	ck_assert(ask((struct msp_frame){ .function = MSP_NAME }));
	ck_assert_int_le(share_rig.guests[1].replies, 1);
	share_rig_run(5000);
	ck_assert_int_eq(share_rig.guests[1].replies, SHARE_QUEUE);
	share_rig_stop();
}
END_TEST

START_TEST(the_configurators_reads_pass)
{
	static const uint16_t reads[] = { 54, 86, 92, 0x100F, 0x203C };

	start(false);
	for (size_t i = 0; i < ARRAY_LEN(reads); i++) {
		ask((struct msp_frame){ .function = reads[i] });
		ck_assert_int_eq(share_rig.sent[reads[i]], 1);
	}
	share_rig_stop();
}
END_TEST

TEST_MAIN(60, ONCE(each_client_gets_its_own_answers_in_its_own_version),
	  ONCE(a_ground_station_costs_the_radio_almost_nothing),
	  ONCE(no_function_but_a_read_passes),
	  ONCE(only_whole_valid_frames_reach_an_armed_aircraft), ONCE(writes_pass_only_at_rest),
	  ONCE(a_flood_is_bounded_and_starves_nobody), ONCE(the_configurators_reads_pass))
