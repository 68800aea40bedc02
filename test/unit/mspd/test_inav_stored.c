#include "mspd/inav/stored.h"
#include "test/support/fixture.h"
#include "test/unit/mspd/inav_rig.h"

static struct stored stored;
static struct {
	bool done, ok;
	char message[256];
} result;

static void on_done(UNUSED void *context, UNUSED bool changed, bool ok, const char *message)
{
	result.done = true;
	result.ok = ok;
	TEXT_SET(result.message, "%s", message);
}

static void start_with(const struct sim_config *config)
{
	inav_rig_start(config);
	stored_init(&stored, &inav_rig.inav.scheduler, on_done, NULL);
}

static void start(void)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	start_with(&config);
}

static struct msp_mission route(int items)
{
	struct command patrol = inav_rig_patrol(items - 1, 1);
	struct msp_mission mission = { 0 };
	struct error error;

	ck_assert(mission_for_patrol(&patrol, &inav_rig.inav.aircraft.identity, &mission, &error));
	return mission;
}

static bool order(const struct msp_mission *upload, bool save)
{
	struct error reason;

	result.done = false;
	if (!stored_begin(&stored, &(struct stored_order){ upload, save, inav_rig.now_ms + 140000 },
			  inav_rig.now_ms, &reason))
		on_done(NULL, true, false, reason.text);
	inav_rig.due_ms = 0;
	INAV_RIG_UNTIL(result.done, 145);
	return result.ok;
}

static bool upload(int items)
{
	struct msp_mission mission = route(items);

	return order(&mission, false);
}

static const char *shown(void)
{
	json_t *json = stored_to_json(&stored, inav_rig.now_ms);
	const char *text =
		test_text("%s %s %d", json_get_text(json, "state"), json_get_text(json, "storage"),
			  (int)json_get_integer(json, "items"));

	json_decref(json);
	return text;
}

static void reboot(void)
{
	inav_rig_pilot("reboot");
	inav_rig_run(30);
}

START_TEST(an_upload_at_20_percent_loss_is_true_or_names_the_point)
{
	enum { SEEDS = 40 };
	int verified = 0;

	for (int seed = 1; seed <= SEEDS; seed++) {
		struct sim_config config = sim_config_of(SIM_COPTER);

		config.seed = seed;
		start_with(&config);
		ck_assert(upload(60));
		inav_rig_pilot("loss 20");

		struct msp_mission wanted = route(40);

		if (order(&wanted, false)) {
			inav_rig_pilot("loss 0");
			inav_rig_run(10);
			ck_assert(order(NULL, false) &&
				  msp_mission_items_equal(&stored.held, &wanted));
			verified++;
		} else {
			ck_assert(strstr(result.message, "point ") ||
				  strstr(result.message, "offline"));
		}
		inav_rig_stop();
	}
	ck_assert_int_ge(verified, SEEDS * 9 / 10);
}
END_TEST

static bool cut_at_26(const struct msp_frame *request)
{
	inav_rig.cut |= request->function == MSP_SET_WP && request->payload[0] == 26;
	return true;
}

START_TEST(a_cut_upload_names_the_point_and_what_it_left_is_not_ready)
{
	start();
	ck_assert(upload(60));
	inav_rig.on_request = cut_at_26;
	ck_assert(!upload(40));
	ck_assert_str_eq(result.message, "not uploaded: no answer while uploading point 26 of 40");
	ck_assert_str_eq(shown(), "unknown unknown 0");
	inav_rig.cut = false;
	inav_rig.writes = 0;
	inav_rig_run(40);
	ck_assert_int_eq(inav_rig.writes, 0);
	ck_assert_str_eq(shown(), "incomplete unknown 25");
	ck_assert(!order(NULL, true));
	ASSERT_CONTAINS(result.message, "no whole mission");
	inav_rig_stop();
}
END_TEST

static bool select_mission_at_3(const struct msp_frame *request)
{
	struct error error;

	if (request->function == MSP_SET_WP && request->payload[0] == 3)
		sim_say(inav_rig.sim, "ch 8 1500", &error);
	return true;
}

START_TEST(in_flight_an_upload_needs_a_mode_that_takes_it_and_a_save_is_an_error)
{
	start();
	ck_assert(upload(4));
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	inav_rig_pilot("ch 8 1500");
	inav_rig_run(1);
	ck_assert(!upload(6));
	ASSERT_CONTAINS(result.message, "NAV WP");
	inav_rig_pilot("ch 8 1250");
	inav_rig_run(1);
	ck_assert_msg(upload(6), "%s", result.message);
	ck_assert(!order(NULL, true));
	ASSERT_CONTAINS(result.message, "only while disarmed");
	ck_assert_str_eq(shown(), "ready memory 6");

	inav_rig.on_request = select_mission_at_3;
	ck_assert(!upload(100));
	ASSERT_CONTAINS(result.message, "went into NAV");
	inav_rig_stop();
}
END_TEST

START_TEST(memory_is_told_from_saved_and_read_again_after_a_reboot)
{
	start();
	inav_rig_pilot("set nav_wp_load_on_boot ON");
	ck_assert(upload(5));
	ck_assert_str_eq(shown(), "ready memory 5");
	reboot();
	ck_assert_str_eq(shown(), "empty unknown 0");

	ck_assert(upload(5));
	ck_assert_msg(order(NULL, true), "%s", result.message);
	ck_assert_str_eq(shown(), "ready saved 5");
	ck_assert(upload(7));
	ck_assert_str_eq(shown(), "ready memory 7");
	reboot();
	ck_assert_str_eq(shown(), "ready saved 5");
	inav_rig_stop();
}
END_TEST

static void refuse_save(struct msp_frame *reply, UNUSED uint8_t *payload)
{
	if (reply->function == MSP_WP_MISSION_SAVE)
		reply->direction = MSP_ERROR;
}

/* With the next function, the save is acknowledged and never made. */
static bool swallow_save(const struct msp_frame *request)
{
	uint8_t bytes[MSP_OVERHEAD];
	const struct msp_frame other = { .direction = MSP_REQUEST, .function = MSP_NAME };

	if (request->function != MSP_WP_MISSION_SAVE)
		return true;
	sim_send(inav_rig.sim, bytes, msp_encode(&other, bytes, sizeof(bytes)), inav_rig.now_ms);
	return false;
}

static void acknowledge_save(struct msp_frame *reply, UNUSED uint8_t *payload)
{
	if (reply->function == MSP_NAME)
		reply->function = MSP_WP_MISSION_SAVE;
}

START_TEST(a_save_that_is_refused_or_only_acknowledged_is_an_error)
{
	start();
	ck_assert(upload(5));
	inav_rig.on_reply = refuse_save;
	ck_assert(!order(NULL, true));
	ASSERT_CONTAINS(result.message, "refused to save");
	ck_assert(upload(6));
	inav_rig.on_request = swallow_save;
	inav_rig.on_reply = acknowledge_save;
	ck_assert(!order(NULL, true));
	ASSERT_CONTAINS(result.message, "not shown to be saved");
	inav_rig_run(5);
	ck_assert_str_eq(shown(), "ready unknown 5");
	inav_rig_stop();
}
END_TEST

START_TEST(another_writer_makes_it_read_again)
{
	start();

	struct msp_mission other = route(9);
	struct command patrol = inav_rig_patrol(3, 1);

	ck_assert(upload(5) && order(NULL, true));
	inav_rig_write_behind(&other);
	inav_rig.inav.scheduler.foreign_writes++;
	inav_rig_run(1);
	ck_assert_str_eq(shown(), "unknown unknown 0");
	inav_rig_run(10);
	ck_assert_str_eq(shown(), "ready unknown 9");

	ck_assert(inav_rig_command(&patrol));
	ck_assert_str_eq(shown(), "unknown unknown 0");
	ck_assert(!upload(5));
	ASSERT_CONTAINS(result.message, "busy with a patrol");
	ck_assert(order(NULL, false));
	ck_assert_str_eq(shown(), "ready unknown 4");
	inav_rig_stop();
}
END_TEST

static bool repeated;

static bool repeat_item_1(const struct msp_frame *request)
{
	struct msp_mission first = stored.work;

	if (!repeated && request->function == MSP_SET_WP && request->payload[0] == 5) {
		first.count = 1;
		inav_rig_write_behind(&first);
		repeated = true;
	}
	return true;
}

START_TEST(a_late_repeat_of_point_1_starts_the_upload_over)
{
	start();
	inav_rig.on_request = repeat_item_1;
	ck_assert(upload(10));
	ck_assert_int_eq(inav_rig.writes, 20);
	ck_assert(order(NULL, false));
	ck_assert_str_eq(shown(), "ready memory 10");
	inav_rig_stop();
}
END_TEST

START_TEST(a_mission_that_could_crash_inav_is_not_written)
{
	struct sim_config config = sim_config_of(SIM_COPTER);
	struct error error;

	inav_rig_start(&config);
	ck_assert(sim_set(inav_rig.sim, "nav_wp_radius", "1000", &error));
	inav_rig_restart_link();
	stored_init(&stored, &inav_rig.inav.scheduler, on_done, NULL);
	inav_rig_run(3);

	struct msp_mission mission = route(3);

	mission.count = 2;
	mission.items[1] = mission.items[0];
	mission.items[1].number = 2;
	mission.items[1].flag = MSP_WP_FLAG_LAST;
	mission.items[1].lat_e7 += 1500;
	ck_assert(!order(&mission, false));
	ASSERT_CONTAINS(result.message, "item 2: iNAV can crash");
	ck_assert_int_eq(inav_rig.writes, 0);
	mission.items[1].lat_e7 += 1500;
	ck_assert_msg(order(&mission, false), "%s", result.message);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, ONCE(a_mission_that_could_crash_inav_is_not_written),
	  ONCE(an_upload_at_20_percent_loss_is_true_or_names_the_point),
	  ONCE(a_cut_upload_names_the_point_and_what_it_left_is_not_ready),
	  ONCE(in_flight_an_upload_needs_a_mode_that_takes_it_and_a_save_is_an_error),
	  ONCE(memory_is_told_from_saved_and_read_again_after_a_reboot),
	  ONCE(a_save_that_is_refused_or_only_acknowledged_is_an_error),
	  ONCE(another_writer_makes_it_read_again),
	  ONCE(a_late_repeat_of_point_1_starts_the_upload_over))
