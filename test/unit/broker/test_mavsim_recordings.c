/* Plays the station's side of recordings of the real firmwares to the simulator, which must give
 * the answers that they gave. */
#include "broker/mavlink/sim/vehicle.h"
#include "test/support/test.h"
#include "test/support/tlog.h"

#include <stdio.h>

enum { MAX_ANSWERS = 2000, ANSWER_SIZE = 160, START_MS = 1000 };

struct answers {
	size_t count;
	char lines[MAX_ANSWERS][ANSWER_SIZE];
};

static const struct recording {
	const char *name;
	enum mavsim_firmware firmware;
} recordings[] = {
	{ "ap-copter-guided", MAVSIM_COPTER },
	{ "ap-copter-mission", MAVSIM_COPTER },
	{ "ap-copter-params-missions", MAVSIM_COPTER },
	{ "ap-plane-guided", MAVSIM_PLANE },
	{ "ap-rover-drive", MAVSIM_ROVER },
	{ "px4-quad-guided", MAVSIM_PX4 },
	{ "px4-quad-mission", MAVSIM_PX4 },
	{ "px4-quad-params-missions", MAVSIM_PX4 },
};

/* Notes the answers that are the same in every run. Item 0 may be home, which is not. */
static void note(void *context, const struct mav_message *message)
{
	struct answers *answers = context;
	const struct mav_mission_item_int *item = &message->mission_item_int;
	const struct mav_command_ack *ack = &message->command_ack;
	char *line = answers->lines[answers->count];

	if (message->id == MAV_COMMAND_ACK && ack->target_system == MAV_STATION_SYSID)
		snprintf(line, ANSWER_SIZE, "command %u: %u", ack->command, ack->result);
	else if (message->id == MAV_MISSION_ACK)
		snprintf(line, ANSWER_SIZE, "list %u: %u", message->mission_ack.mission_type,
			 message->mission_ack.type);
	else if (message->id == MAV_MISSION_COUNT)
		snprintf(line, ANSWER_SIZE, "count %u", message->mission_count.count);
	else if (message->id == MAV_MISSION_ITEM_INT && item->seq)
		snprintf(line, ANSWER_SIZE, "item %u: %u in frame %u, %g %g %g %g at %d %d %g",
			 item->seq, item->command, item->frame, item->param1, item->param2,
			 item->param3, item->param4, item->x, item->y, item->z);
	else
		return;
	ck_assert_uint_lt(++answers->count, MAX_ANSWERS);
}

START_TEST(it_answers_as_the_firmware_did)
{
	static struct answers real, simulated;
	const struct recording *recording = &recordings[_i];
	struct mavsim_config config = mavsim_config_of(recording->firmware, 1);
	struct mavsim_vehicle vehicle;
	struct tlog_entries entries =
		tlog_read(test_need_shared(test_text("captures/mavlink/%s.tlog", recording->name)));

	real.count = simulated.count = 0;
	config.place = (struct geo_point){ 47.397742, 8.545594 };
	config.altitude = 488;
	config.send = note;
	config.context = &simulated;
	mavsim_vehicle_init(&vehicle, &config, START_MS);
	for (size_t i = 0; i < entries.count; i++) {
		const struct mav_frame *frame = &entries.list[i].frame;
		int64_t now_ms =
			START_MS + (int64_t)(entries.list[i].us - entries.list[0].us) / 1000;
		struct mav_message message;

		mav_unpack(frame, &message);
		mavsim_vehicle_step(&vehicle, now_ms);
		if (frame->sysid == 1)
			note(&real, &message);
		else
			mavsim_vehicle_receive(&vehicle,
					       (struct mav_target){ frame->sysid, frame->compid },
					       &message, now_ms);
	}
	ck_assert_uint_gt(real.count, 5);
	for (size_t i = 0; i < real.count; i++)
		ck_assert_msg(strcmp(real.lines[i], simulated.lines[i]) == 0,
			      "%s, answer %zu: \"%s\", but the firmware said \"%s\"",
			      recording->name, i, simulated.lines[i], real.lines[i]);
	ck_assert_uint_eq(simulated.count, real.count);
	mavsim_vehicle_free(&vehicle);
	tlog_entries_free(&entries);
}
END_TEST

TEST_MAIN(30, EACH(it_answers_as_the_firmware_did, recordings))
