#include "test/unit/broker/mav_radio_rig.h"

#include <math.h>
#include <stdlib.h>

enum { DELAY_MS = 20, TICK_MS = 5 };

static void put(struct radio_rig *rig, struct radio_rig_lane *lane,
		const struct mav_message *message)
{
	size_t at = (lane->first + lane->count) % RADIO_RIG_QUEUE;

	if (rand_r(&rig->seed) % 1000 < rig->loss_percent * 10 || lane->count == RADIO_RIG_QUEUE)
		return;
	lane->frames[at].due_ms = rig->now_ms + DELAY_MS;
	lane->frames[at].message = *message;
	lane->count++;
}

static bool take(const struct radio_rig *rig, struct radio_rig_lane *lane, struct mav_message *out)
{
	if (!lane->count || lane->frames[lane->first].due_ms > rig->now_ms)
		return false;
	*out = lane->frames[lane->first].message;
	lane->first = (lane->first + 1) % RADIO_RIG_QUEUE;
	lane->count--;
	return true;
}

static void send_up(void *context, const struct mav_message *message,
		    UNUSED enum mav_priority priority)
{
	struct radio_rig *rig = context;
	struct mav_message sent = *message;

	mav_set_target(&sent, (struct mav_target){ 1, 1 });
	if (rig->alter)
		rig->alter(&sent);
	put(rig, &rig->up, &sent);
}

static void send_down(void *context, const struct mav_message *message)
{
	struct radio_rig *rig = context;

	put(rig, &rig->down, message);
}

static void on_done(void *context, UNUSED bool changed, bool ok, const char *message)
{
	struct radio_rig *rig = context;

	rig->is_done = true;
	rig->ok = ok;
	error_set(&rig->message, "%s", message);
}

static void hear(struct radio_rig *rig, const struct mav_message *message)
{
	rig->link.status.at_ms = rig->now_ms;
	mav_transfer_receive(&rig->transfer, message, rig->now_ms);
	mav_stored_receive(&rig->stored, message, rig->now_ms);
	mav_settings_receive(&rig->settings, message);
	mav_listing_receive(&rig->listing, message, rig->now_ms);
	mav_query_receive(&rig->query, message);
}

void radio_rig_run(struct radio_rig *rig, int64_t ms)
{
	struct mav_message message;

	for (int64_t end_ms = rig->now_ms + ms; rig->now_ms < end_ms;) {
		rig->now_ms += TICK_MS;
		while (take(rig, &rig->up, &message))
			mavsim_vehicle_receive(&rig->vehicle, (struct mav_target){ 255, 190 },
					       &message, rig->now_ms);
		mavsim_vehicle_step(&rig->vehicle, rig->now_ms);
		while (take(rig, &rig->down, &message))
			hear(rig, &message);
		mav_transfer_step(&rig->transfer, rig->now_ms);
		mav_stored_step(&rig->stored, rig->now_ms);
		mav_listing_step(&rig->listing, rig->now_ms);
		mav_query_step(&rig->query, rig->now_ms);
		if (rig->reads_settings)
			mav_settings_step(&rig->settings, rig->now_ms);
	}
}

static void ask_for_stream(struct radio_rig *rig, uint32_t id)
{
	mav_send(&rig->out,
		 &(struct mav_message){
			 .id = MAV_COMMAND_LONG,
			 .command_long = { (float)id, 500000,
					   .command = MAV_CMD_SET_MESSAGE_INTERVAL } },
		 MAV_PRIORITY_BACKGROUND);
}

struct radio_rig *radio_rig_start(enum mavsim_firmware firmware, double loss_percent, unsigned seed)
{
	struct radio_rig *rig = NEW(struct radio_rig);
	struct mavsim_config config = mavsim_config_of(firmware, 1);

	config.send = send_down;
	config.context = rig;
	rig->now_ms = 1000;
	rig->seed = seed;
	rig->speaks_v2 = true;
	rig->out = (struct mav_out){ send_up, .context = rig, .round_trip_ms = 2 * DELAY_MS };
	rig->link.status.armed = TRUTH_NO;
	rig->link.status.can_arm = TRUTH_YES;
	rig->link.telemetry.home.point = config.place;
	rig->link.telemetry.home.altitude = config.altitude;
	rig->transfer.out = rig->settings.out = &rig->out;
	rig->settings.station_sysid = MAV_STATION_SYSID;
	rig->stored = (struct mav_stored){ &rig->link, &rig->transfer, &rig->speaks_v2, on_done,
					   .context = rig };
	mavsim_vehicle_init(&rig->vehicle, &config, rig->now_ms);
	ask_for_stream(rig, MAV_MISSION_CURRENT);
	ask_for_stream(rig, MAV_GLOBAL_POSITION_INT);
	radio_rig_run(rig, 2000);
	rig->loss_percent = loss_percent;
	return rig;
}

void radio_rig_stop(struct radio_rig *rig)
{
	mav_stored_close(&rig->stored);
	mav_transfer_close(&rig->transfer);
	mav_settings_forget(&rig->settings);
	mav_listing_clear(&rig->listing);
	mavsim_vehicle_free(&rig->vehicle);
	free(rig);
}
