#include "mspd/inav/transfer.h"

enum { REPAIRS = 8, FIRST_VERSION_TO_UPLOAD_ARMED = 8 };

static bool may_resume_midway(const struct aircraft *aircraft)
{
	/* A mission that reached its RTH item starts afresh whatever the setting. */
	return aircraft->nav.number > 1 && !aircraft->identity.restarts_mission &&
	       aircraft->nav.action != MSP_ACTION_RTH;
}

bool transfer_is_allowed(const struct aircraft *aircraft, struct error *reason)
{
	const struct vehicle_status *status = &aircraft->link->status;

	if (!aircraft_is_armed(aircraft))
		return true;
	if (status->mode == MODE_MISSION)
		return FAIL(reason, "it is flying a mission, and iNAV takes no other in NAV WP");
	/* NAV WP without a mission shows as a return, and would start ours with no switch moved. */
	if (status->mode == MODE_RETURN || status->mode == MODE_LAND)
		return FAIL(reason, "it is in %s: the pilot must first select another mode",
			    status->mode_name);
	if (aircraft->identity.version.major < FIRST_VERSION_TO_UPLOAD_ARMED)
		return FAIL(reason, "%s takes a mission only while disarmed", status->model);
	if (may_resume_midway(aircraft))
		return FAIL(reason,
			    "iNAV would begin at point %d, where its last mission stopped: "
			    "land and disarm, or set nav_wp_mission_restart = START",
			    aircraft->nav.number);
	return true;
}

struct transfer transfer_upload(const struct msp_mission *mission, int64_t now_ms)
{
	return (struct transfer){ .mission = mission,
				  .stage = TRANSFER_WRITING,
				  .repairs_left = REPAIRS,
				  .progress_ms = now_ms };
}

struct transfer transfer_check(const struct msp_mission *mission, int64_t now_ms)
{
	return (struct transfer){ .mission = mission,
				  .stage = TRANSFER_COUNTING,
				  .progress_ms = now_ms };
}

struct transfer transfer_download(struct msp_mission *out, int64_t now_ms)
{
	*out = (struct msp_mission){ 0 };
	return (struct transfer){ .mission = out,
				  .download = out,
				  .stage = TRANSFER_COUNTING,
				  .repairs_left = REPAIRS,
				  .progress_ms = now_ms };
}

bool transfer_is_busy(const struct transfer *transfer)
{
	return transfer->stage >= TRANSFER_WRITING && transfer->stage <= TRANSFER_RECOUNTING;
}

struct request transfer_request(const struct transfer *transfer)
{
	if (transfer->stage == TRANSFER_READING)
		return request_for_item(transfer->index + 1);
	if (transfer->stage != TRANSFER_WRITING)
		return request_of(MSP_WP_GETINFO);
	return request_to_write_item(&transfer->mission->items[transfer->index]);
}

static void repair_from(struct transfer *transfer, int index)
{
	transfer->stage = transfer->repairs_left-- > 0 ? TRANSFER_WRITING : TRANSFER_DIFFERS;
	transfer->index = index;
}

static void advance(struct transfer *transfer)
{
	if (transfer->index + 1 < transfer->mission->count)
		transfer->index++;
	else
		transfer->stage++;
}

static void take_count(struct transfer *transfer, const struct msp_frame *reply)
{
	struct msp_mission_info info = { 0 };
	int count = transfer->mission->count;
	bool decoded = msp_mission_info_decode(reply, &info);

	if (decoded && info.valid && info.count == count) {
		if (transfer->stage == TRANSFER_COUNTING)
			transfer->index = 0;
		transfer->stage++;
	} else if (decoded && !info.valid && info.count < count) {
		error_set(&transfer->difference, "point %d is missing", info.count + 1);
		repair_from(transfer, info.count > 1 ? info.count : 0);
	} else {
		error_set(&transfer->difference,
			  "from point 1 on, it holds another mission of %d items", info.count);
		repair_from(transfer, 0);
	}
}

static void take_item(struct transfer *transfer, const struct msp_frame *reply)
{
	struct msp_waypoint item;

	if (msp_waypoint_decode(reply, &item) &&
	    msp_waypoint_equal(&item, &transfer->mission->items[transfer->index])) {
		advance(transfer);
		return;
	}
	error_set(&transfer->difference, "point %d reads back differently", transfer->index + 1);
	repair_from(transfer, 0);
}

static void read_again(struct transfer *transfer, const char *cause)
{
	error_set(&transfer->difference, "%s", cause);
	transfer->stage = transfer->repairs_left-- > 0 ? TRANSFER_COUNTING : TRANSFER_DIFFERS;
}

static void download_count(struct transfer *transfer, const struct msp_frame *reply)
{
	struct msp_mission_info info;

	if (!msp_mission_info_decode(reply, &info) || info.count > MSP_MAX_WAYPOINTS) {
		read_again(transfer, "its count of items is unusable");
	} else if (transfer->stage == TRANSFER_COUNTING) {
		transfer->download->count = info.count;
		transfer->incomplete = !info.valid;
		transfer->index = 0;
		transfer->stage = info.count ? TRANSFER_READING : TRANSFER_VERIFIED;
	} else if (info.count != transfer->download->count || transfer->incomplete != !info.valid) {
		read_again(transfer, "the mission keeps changing");
	} else {
		transfer->stage = TRANSFER_VERIFIED;
	}
}

static void download_item(struct transfer *transfer, const struct msp_frame *reply)
{
	struct msp_waypoint *item = &transfer->download->items[transfer->index];

	if (!msp_waypoint_decode(reply, item) || !mwp_action_name(item->action)) {
		read_again(transfer, "it holds an item that is unusable");
		return;
	}
	if (item->action == MSP_ACTION_JUMP)
		item->p3 = 0; /* the live counter is no part of the plan */
	advance(transfer);
}

void transfer_take_reply(struct transfer *transfer, const struct msp_frame *reply, int64_t now_ms)
{
	transfer->progress_ms = now_ms;
	if (reply->direction == MSP_ERROR) {
		error_set(&transfer->difference, "it refused point %d", transfer->index + 1);
		transfer->stage = TRANSFER_DIFFERS;
	} else if (transfer->download) {
		(transfer->stage == TRANSFER_READING ? download_item : download_count)(transfer,
										       reply);
	} else if (transfer->stage == TRANSFER_WRITING) {
		advance(transfer);
	} else if (transfer->stage == TRANSFER_READING) {
		take_item(transfer, reply);
	} else {
		take_count(transfer, reply);
	}
}
