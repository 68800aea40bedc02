#include "test/unit/mspd/link_rig.h"

#include <math.h>

static void start(enum sim_airframe airframe, enum sim_radio_mode radio)
{
	struct sim_config config = sim_config_of(airframe);

	config.radio = radio;
	rig_start(&config);
}

START_TEST(the_state_is_in_common_units)
{
	const struct telemetry *telemetry = &rig.telemetry;

	start(SIM_PLANE, SIM_RADIO_NONE);
	rig_run(1);
	ck_assert_str_eq(rig.status.model, "iNAV 9.0.1");
	ck_assert(rig.status.kind == KIND_PLANE && !rig.status.hovers);
	ck_assert(rig.status.armed == TRUTH_NO && rig.status.landed == TRUTH_YES);
	ck_assert_int_eq(rig.status.can_arm, TRUTH_YES);
	ck_assert(geo_distance(telemetry->home.point, (struct geo_point){ 47, 8 }) < 0.1);
	ck_assert_double_eq_tol(telemetry->home.altitude, 400, 0.5);
	ck_assert_double_eq_tol(telemetry->battery.voltage, 12.4, 0.3);

	rig_pilot("arm");
	ck_assert(sim_say(rig.sim, "takeoff 100", &(struct error){ 0 }));
	RIG_UNTIL(sim_truth(rig.sim).height > 40, 60);

	struct sim_truth truth = sim_truth(rig.sim);

	ck_assert(rig.status.armed == TRUTH_YES && rig.status.landed == TRUTH_NO);
	ck_assert(geo_distance(telemetry->position.point,
			       (struct geo_point){ truth.lat, truth.lon }) < 6);
	ck_assert_double_eq_tol(telemetry->height.above_home, 40, 2);
	ck_assert_double_eq_tol(telemetry->position.altitude, 440, 3);
	ck_assert_double_eq_tol(telemetry->motion.speed, truth.speed, 1);
	ck_assert(telemetry->height.climb > 0 && telemetry->attitude.pitch > 0);
	rig_stop();
}
END_TEST

START_TEST(the_position_ages_without_a_fix)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	rig_pilot("gps off");
	rig_pilot("radio off");
	rig_run(8);
	ck_assert(!reported_within(rig.telemetry.position.at_ms, rig.now_ms, AGE_STALE_MS));
	ck_assert(reported_within(rig.telemetry.gps.at_ms, rig.now_ms, 500));
	ck_assert(isnan(rig.telemetry.gps.hdop) && isnan(rig.telemetry.motion.speed));
	ASSERT_CONTAINS(rig.status.warnings, "no_gps_fix no_rc_link");
	ASSERT_CONTAINS(rig.status.refusals[COMMAND_PATROL], "fix");
	ck_assert(!*rig.status.failsafe && rig.status.failsafes == 0);
	rig_stop();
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
	rig_run(30);
	rig.on_reply = rearrange_boxes;
	rig_pilot("reboot");
	RIG_UNTIL(rig.status.mode == MODE_RETURN, 20);
	rig_stop();
}
END_TEST

START_TEST(replies_that_never_come_do_not_keep_the_link_down)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	rig.on_request = lose_optional;
	rig_restart_link();
	rig_run(60);
	ck_assert(vehicle_is_online(&rig.status, rig.now_ms));
	ck_assert(reported_within(rig.telemetry.position.at_ms, rig.now_ms, 1000));
	ck_assert_int_eq(rig.telemetry.battery.at_ms, 0);
	rig_stop();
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
	rig.on_reply = pose_as_betaflight;
	rig_restart_link();
	rig_run(20);
	ck_assert_int_eq(rig.status.at_ms, 0);
	rig_stop();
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
	rig_run(5);
	for (int i = 0; i < 300; i++) {
		rig_run(0.07);
		ck_assert_int_le(rig.now_ms - rig.link.telemetry.position.at_ms,
				 links[_i].position_ms);
		ck_assert_int_le(rig.now_ms - rig.link.status.at_ms, links[_i].status_ms);
	}
	ck_assert(reported_within(rig.telemetry.battery.at_ms, rig.now_ms, AGE_STALE_MS));
	rig_stop();
}
END_TEST

START_TEST(no_command_but_a_patrol_writes_anything)
{
	start(SIM_COPTER, SIM_RADIO_NONE);
	rig_pilot("arm");
	rig_pilot("takeoff 15");
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		struct command command = command_of(kind);

		if (kind == COMMAND_PATROL)
			continue;
		ck_assert(!rig_command(&command));
		ck_assert_str_eq(rig.message, rig.status.refusals[kind]);
		rig_run(1);
	}
	ck_assert_int_eq(rig.writes, 0);
	rig_stop();
}
END_TEST

TEST_MAIN(60, ONCE(the_state_is_in_common_units), ONCE(the_position_ages_without_a_fix),
	  ONCE(modes_are_found_by_id_and_read_again_after_a_reboot),
	  ONCE(replies_that_never_come_do_not_keep_the_link_down),
	  ONCE(other_firmware_is_not_believed),
	  EACH(a_slow_link_keeps_position_and_status_coming, links),
	  ONCE(no_command_but_a_patrol_writes_anything))
