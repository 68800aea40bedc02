#include "broker/mavlink/settings/encoding.h"
#include "broker/mavlink/settings/findings.h"
#include "test/unit/broker/mav_radio_rig.h"

#include <stdlib.h>

static const struct {
	enum mavsim_firmware firmware;
	const char *failsafe, *whole, *real;
} vehicles[] = {
	{ MAVSIM_COPTER, "FS_GCS_ENABLE", "BATT_CAPACITY", "FENCE_MARGIN" },
	{ MAVSIM_PLANE, "FS_GCS_ENABL", "BATT_CAPACITY", "FENCE_MARGIN" },
	{ MAVSIM_ROVER, "FS_GCS_ENABLE", "BATT_CAPACITY", "FENCE_MARGIN" },
	{ MAVSIM_PX4, "NAV_DLL_ACT", "COM_DL_LOSS_T", "BAT_LOW_THR" },
};

static enum mav_query_state run(struct radio_rig *rig, struct mav_query query)
{
	rig->query = query;
	RADIO_RIG_UNTIL(rig, rig->query.state != MAV_QUERY_BUSY);
	return rig->query.state;
}

static enum mav_query_state get(struct radio_rig *rig, const char *name)
{
	return run(rig, mav_query_read(&rig->out, rig->transfer.vehicle.autopilot, name,
				       MAV_PRIORITY_TRANSFER));
}

static enum mav_query_state set(struct radio_rig *rig, const char *name, double value)
{
	return run(rig, mav_query_set(&rig->out, rig->transfer.vehicle.autopilot, name, value));
}

START_TEST(a_value_is_set_and_the_whole_list_shows_it)
{
	for (unsigned seed = 1; seed <= 20; seed++) {
		struct radio_rig *rig = radio_rig_start(vehicles[_i].firmware, 15, seed);
		const struct parameter_list *list = &rig->listing.list;

		ck_assert_int_eq(set(rig, vehicles[_i].whole, 12), MAV_QUERY_DONE);
		ck_assert_int_eq(set(rig, vehicles[_i].real, 0.1), MAV_QUERY_DONE);
		ck_assert_int_eq(set(rig, vehicles[_i].whole, 1.5), MAV_QUERY_FAILED);
		ASSERT_CONTAINS(rig->query.error.text, "holds a whole number");
		ck_assert_int_eq(set(rig, "NO_SUCH", 1), MAV_QUERY_ABSENT);
		mav_listing_begin(&rig->listing, &rig->out, rig->transfer.vehicle.autopilot,
				  rig->now_ms);
		RADIO_RIG_UNTIL(rig, rig->listing.state != MAV_QUERY_BUSY);
		ck_assert_int_eq(rig->listing.state, MAV_QUERY_DONE);
		ck_assert_uint_eq(list->count, rig->vehicle.parameters.count);
		ck_assert(*list->items[0].name);
		ck_assert_double_eq(parameter_list_find(list, vehicles[_i].whole)->value, 12);
		ck_assert_double_eq(parameter_list_find(list, vehicles[_i].real)->value, 0.1);
		radio_rig_stop(rig);
	}
}
END_TEST

static void spoil_values(struct mav_message *message)
{
	if (message->id == MAV_PARAM_SET)
		message->param_set.param_value = 7;
}

START_TEST(a_set_is_done_only_when_it_reads_back)
{
	struct radio_rig *rig = radio_rig_start(MAVSIM_COPTER, 0, 1);

	ck_assert_int_eq(set(rig, "FS_GCS_ENABLE", 300), MAV_QUERY_FAILED);
	ASSERT_CONTAINS(rig->query.error.text, "from -128 to 127");
	ck_assert_int_eq(set(rig, "BATT_CAPACITY", 16777217), MAV_QUERY_FAILED);
	ck_assert_int_eq(get(rig, "MAV_GCS_SYSID"), MAV_QUERY_DONE);
	ck_assert_str_eq(rig->query.parameter.name, "SYSID_MYGCS");
	rig->alter = spoil_values;
	ck_assert_int_eq(set(rig, "FS_GCS_ENABLE", 1), MAV_QUERY_FAILED);
	ASSERT_CONTAINS(rig->query.error.text, "FS_GCS_ENABLE is 7");

	/* A dead radio is no proof that a name is missing. */
	rig->loss_percent = 100;
	ck_assert_int_eq(get(rig, "FS_GCS_ENABLE"), MAV_QUERY_FAILED);
	radio_rig_stop(rig);
}
END_TEST

START_TEST(px4_has_an_integers_bytes_in_the_float)
{
	const struct parameter minus_two = { "SIXTEEN_LETTERS_", MAV_PARAM_TYPE_INT32, -2 };
	struct mav_param_value value = { .param_type = MAV_PARAM_TYPE_INT32 };
	struct mav_param_set sent;
	struct error error;

	ck_assert(mav_parameter_encode(MAV_AUTOPILOT_PX4, &minus_two, &sent, &error));
	ck_assert_mem_eq(&sent, "\xfe\xff\xff\xff\0\0SIXTEEN_LETTERS_\x06", sizeof(sent));
	memcpy(&value, &sent, sizeof(float));
	ck_assert_double_eq(mav_parameter_decode(MAV_AUTOPILOT_PX4, &value).value, -2);
}
END_TEST

START_TEST(the_doctors_lines_set_the_station_failsafe)
{
	struct radio_rig *rig = radio_rig_start(vehicles[_i].firmware, 10, 4);
	const struct vehicle_status status = { .authority = "arm" };

	ck_assert_int_eq(mav_station_failsafe(&rig->settings), TRUTH_UNKNOWN);
	rig->reads_settings = true;
	rig->settings.station_sysid = 200;
	RADIO_RIG_UNTIL(rig, rig->settings.readings);
	ck_assert_int_eq(mav_station_failsafe(&rig->settings), TRUTH_NO);

	json_t *report = mav_diagnose(&rig->settings, &status, "craft");
	const json_t *findings = json_object_get(report, "findings");

	ck_assert_str_eq(json_get_text(report, "ready_for"), "observe");
	ASSERT_CONTAINS(json_get_text(json_array_get(findings, 0), "problem"),
			vehicles[_i].failsafe);
	for (size_t i = 0; i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);
		const char *line =
			json_string_value(json_array_get(json_object_get(finding, "lines"), 0));

		if (json_get_bool(finding, "blocks"))
			ck_assert_int_eq(mav_station_failsafe(&rig->settings), TRUTH_NO);
		ck_assert(mavsim_vehicle_say(
			&rig->vehicle,
			test_text("set %s", line + strlen("fleetctl param set craft ")),
			&rig->message));
		rig->out.station_writes++;
		radio_rig_run(rig, 5000);
	}
	json_decref(report);
	ck_assert_int_eq(mav_station_failsafe(&rig->settings), TRUTH_YES);
	report = mav_diagnose(&rig->settings, &status, "craft");
	ck_assert_str_eq(json_get_text(report, "ready_for"), "arm");
	ck_assert_uint_eq(json_array_size(json_object_get(report, "findings")), 0);
	json_decref(report);
	mav_settings_forget(&rig->settings);
	ck_assert_int_eq(mav_station_failsafe(&rig->settings), TRUTH_UNKNOWN);
	radio_rig_stop(rig);
}
END_TEST

TEST_MAIN(60, EACH(a_value_is_set_and_the_whole_list_shows_it, vehicles),
	  ONCE(a_set_is_done_only_when_it_reads_back), ONCE(px4_has_an_integers_bytes_in_the_float),
	  EACH(the_doctors_lines_set_the_station_failsafe, vehicles))
