#include "test/unit/mspd/inav_rig.h"

#include <math.h>

static void start(enum sim_airframe airframe, enum sim_radio_mode radio)
{
	struct sim_config config = sim_config_of(airframe);

	config.radio = radio;
	inav_rig_start(&config);
}

START_TEST(the_state_is_in_common_units)
{
	const struct telemetry *telemetry = &inav_rig.telemetry;

	start(SIM_PLANE, SIM_RADIO_NONE);
	inav_rig_run(1);
	ck_assert_str_eq(inav_rig.status.model, "iNAV 9.0.1");
	ck_assert(inav_rig.status.kind == KIND_PLANE && !inav_rig.status.hovers);
	ck_assert(inav_rig.status.armed == TRUTH_NO && inav_rig.status.landed == TRUTH_YES);
	ck_assert_int_eq(inav_rig.status.can_arm, TRUTH_YES);
	ck_assert(geo_distance(telemetry->home.point, (struct geo_point){ 47, 8 }) < 0.1);
	ck_assert_double_eq_tol(telemetry->home.altitude, 400, 0.5);
	ck_assert_double_eq_tol(telemetry->battery.voltage, 12.4, 0.3);

	inav_rig_pilot("arm");
	ck_assert(sim_say(inav_rig.sim, "takeoff 100", &(struct error){ 0 }));
	INAV_RIG_UNTIL(sim_truth(inav_rig.sim).height > 40, 60);

	struct sim_truth truth = sim_truth(inav_rig.sim);

	ck_assert(inav_rig.status.armed == TRUTH_YES && inav_rig.status.landed == TRUTH_NO);
	ck_assert(geo_distance(telemetry->position.point,
			       (struct geo_point){ truth.lat, truth.lon }) < 6);
	ck_assert_double_eq_tol(telemetry->height.above_home, 40, 2);
	ck_assert_double_eq_tol(telemetry->position.altitude, 440, 3);
	ck_assert_double_eq_tol(telemetry->motion.speed, truth.speed, 1);
	ck_assert(telemetry->height.climb > 0 && telemetry->attitude.pitch > 0);
	inav_rig_stop();
}
END_TEST

START_TEST(the_position_ages_without_a_fix)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	inav_rig_pilot("gps off");
	inav_rig_pilot("radio off");
	inav_rig_run(8);
	ck_assert(
		!reported_within(inav_rig.telemetry.position.at_ms, inav_rig.now_ms, AGE_STALE_MS));
	ck_assert(reported_within(inav_rig.telemetry.gps.at_ms, inav_rig.now_ms, 500));
	ck_assert(isnan(inav_rig.telemetry.gps.hdop) && isnan(inav_rig.telemetry.motion.speed));
	ASSERT_CONTAINS(inav_rig.status.warnings, "no_gps_fix no_rc_link");
	ASSERT_CONTAINS(inav_rig.status.refusals[COMMAND_PATROL], "fix");
	ck_assert(!*inav_rig.status.failsafe && inav_rig.status.failsafes == 0);
	inav_rig_stop();
}
END_TEST

/* 49 modes, with return home at bit 40 and active. */
static void rearrange_boxes(struct msp_frame *reply, uint8_t *payload)
{
	enum { BOXES_AT = 13 };

	if (reply->function == MSP_BOXIDS) {
		reply->length = 49;
		for (size_t i = 0; i < reply->length; i++)
			payload[i] = i == 40 ? MSP_BOX_NAV_RTH : 100 + i;
	} else if (reply->function == MSP2_INAV_STATUS) {
		payload[BOXES_AT + 40 / 8] = 1;
	}
}

static bool lose_optional(const struct msp_frame *request)
{
	return request->function != MSP2_COMMON_SETTING && request->function != MSP2_INAV_ANALOG;
}

START_TEST(modes_are_found_by_id_and_read_again_after_a_reboot)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	inav_rig_run(30);
	inav_rig.on_reply = rearrange_boxes;
	inav_rig_pilot("reboot");
	INAV_RIG_UNTIL(inav_rig.status.mode == MODE_RETURN, 20);
	inav_rig_stop();
}
END_TEST

START_TEST(replies_that_never_come_do_not_keep_the_link_down)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	inav_rig.on_request = lose_optional;
	inav_rig_restart_link();
	inav_rig_run(60);
	ck_assert(vehicle_is_online(&inav_rig.status, inav_rig.now_ms));
	ck_assert(reported_within(inav_rig.telemetry.position.at_ms, inav_rig.now_ms, 1000));
	ck_assert_int_eq(inav_rig.telemetry.battery.at_ms, 0);
	inav_rig_stop();
}
END_TEST

static void pose_as_betaflight(struct msp_frame *reply, uint8_t *payload)
{
	if (reply->function == MSP_FC_VARIANT)
		payload[0] = 'B';
}

START_TEST(other_firmware_is_not_believed)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	inav_rig.on_reply = pose_as_betaflight;
	inav_rig_restart_link();
	inav_rig_run(20);
	ck_assert_int_eq(inav_rig.status.at_ms, 0);
	inav_rig_stop();
}
END_TEST

static const struct {
	enum sim_radio_mode radio;
	int position_ms, status_ms;
} links[] = { { SIM_RADIO_NONE, 150, 250 },
	      { SIM_RADIO_50HZ, 500, 700 },
	      { SIM_RADIO_19HZ, 1500, 1500 } };

START_TEST(a_slow_link_keeps_position_and_status_coming)
{
	start(SIM_COPTER, links[_i].radio);
	inav_rig_run(5);
	for (int i = 0; i < 300; i++) {
		inav_rig_run(0.07);
		ck_assert_int_le(inav_rig.now_ms - inav_rig.link.telemetry.position.at_ms,
				 links[_i].position_ms);
		ck_assert_int_le(inav_rig.now_ms - inav_rig.link.status.at_ms, links[_i].status_ms);
	}
	ck_assert(reported_within(inav_rig.telemetry.battery.at_ms, inav_rig.now_ms, AGE_STALE_MS));
	inav_rig_stop();
}
END_TEST

START_TEST(no_command_but_a_patrol_writes_anything)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		struct command command = command_of(kind);

		if (kind == COMMAND_PATROL)
			continue;
		ck_assert(!inav_rig_command(&command));
		ck_assert_str_eq(inav_rig.message, inav_rig.status.refusals[kind]);
		inav_rig_run(1);
	}
	ck_assert_int_eq(inav_rig.writes, 0);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, ONCE(the_state_is_in_common_units), ONCE(the_position_ages_without_a_fix),
	  ONCE(modes_are_found_by_id_and_read_again_after_a_reboot),
	  ONCE(replies_that_never_come_do_not_keep_the_link_down),
	  ONCE(other_firmware_is_not_believed),
	  EACH(a_slow_link_keeps_position_and_status_coming, links),
	  ONCE(no_command_but_a_patrol_writes_anything))
