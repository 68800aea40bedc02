/* What operators are told of a vehicle's stored mission, and of a file for it. */
#include "broker/mavlink/missions/stored.h"

static void note_lists(const struct mav_stored *stored, const struct mission_file *file,
		       const char *subject, json_t *notes)
{
	size_t zones = file->zone_count, points = file->rally_points.count;
	bool is_ardupilot = stored->transfer->vehicle.autopilot == MAV_AUTOPILOT_ARDUPILOTMEGA;

	if (zones)
		json_array_append_new(
			notes,
			json_sprintf(
				"%s a fence of %zu zone%s%s", subject, zones, zones == 1 ? "" : "s",
				is_ardupilot
					? ", which ArduPilot keeps to only while FENCE_ENABLE is 1"
					: ""));
	if (points)
		json_array_append_new(
			notes, json_sprintf("%s %zu rally point%s, to which a return may lead "
					    "instead of home",
					    subject, points, points == 1 ? "" : "s"));
}

bool mav_stored_check(const struct mav_stored *stored, struct mission_file *file, json_t *answer,
		      struct error *reason)
{
	const struct mav_heartbeat *vehicle = &stored->transfer->vehicle;
	struct mission_file sent;
	struct mav_plan plan;

	if (!stored->link->status.at_ms)
		return FAIL(reason, "the vehicle has not been heard yet");
	if (!mav_plan_from_file(vehicle, stored->link, file, &plan, reason))
		return false;

	/* What is shown and checked against the geofence is made from what will be sent. */
	bool ok = mav_plan_to_file(vehicle, &plan, &sent, reason);

	if (ok) {
		json_t *notes = json_array();

		note_lists(stored, &sent, "it replaces the vehicle's own with", notes);
		json_object_set_new(answer, "upload", mission_file_to_json(&sent));
		json_object_del(json_object_get(answer, "upload"), "missions");
		json_object_set_new(answer, "vehicle_notes", notes);
	}
	mission_file_clear(&sent);
	mav_plan_clear(&plan);
	return ok;
}

static json_t *progress_of(const struct mav_stored *stored)
{
	const struct mav_transfer *transfer = stored->transfer;
	bool sends = transfer->phase <= MAV_PHASE_SENDING;

	if (stored->step == MAV_STORED_IDLE || transfer->phase == MAV_PHASE_NONE)
		return json_null();
	return json_pack("{ss si si}", "doing",
			 sends				      ? "uploading"
			 : transfer->purpose == MAV_TO_UPLOAD ? "reading back"
							      : "reading",
			 "item",
			 (int)(sends				       ? transfer->questions[0].seq
			       : transfer->phase == MAV_PHASE_FETCHING ? transfer->fetched
								       : 0),
			 "items", (int)(transfer->read.count ?: transfer->sent.count));
}

static void note_unread(const struct mav_stored *stored, struct mission_file *file)
{
	for (int list = MAV_MISSION_TYPE_FENCE; list < MAV_LIST_COUNT; list++) {
		if (stored->is_known[list] || !*stored->speaks_v2)
			continue;
		file->omitted = file->omitted ?: json_array();
		json_array_append_new(file->omitted, json_sprintf("its %s has not been read",
								  mav_list_name(list)));
	}
}

static json_t *describe_held(const struct mav_stored *stored, json_t *notes)
{
	struct mission_file file;
	struct error error;

	if (!mav_plan_to_file(&stored->transfer->vehicle, &stored->held, &file, &error)) {
		json_array_append_new(notes, json_foreign_text(error.text));
		return json_pack("{ss}", "state", "incomplete");
	}

	bool is_empty = !file.count && !file.zone_count && !file.rally_points.count;
	json_t *json = is_empty ? json_object() : mission_file_to_json(&file);

	note_lists(stored, &file, "it holds", notes);
	if (file.count && file.is_for_px4 &&
	    stored->current.mission_state == MAV_MISSION_STATE_NO_MISSION)
		json_array_append_new(
			notes, json_string("PX4 would not fly this mission now: it has found fault "
					   "with it, or does not yet know where it is"));
	note_unread(stored, &file);
	json_array_extend(notes, file.omitted);
	if (json_array_size(file.omitted))
		json_object_set(json, "not_in_plan", file.omitted);
	json_object_update_new(json, json_pack("{ss si}", "state", is_empty ? "empty" : "ready",
					       "items", (int)mission_file_item_count(&file)));
	mission_file_clear(&file);
	return json;
}

json_t *mav_stored_describe(const struct mav_stored *stored, int64_t now_ms)
{
	bool is_known = stored->is_known[MAV_MISSION_TYPE_MISSION];
	json_t *notes = json_array();
	json_t *json = json_pack("{ss ss sn sn so so s[] so}", "state", "unknown", "storage",
				 is_known ? "saved" : "unknown", "items", "capacity", "age_s",
				 is_known ? json_real((double)(now_ms - stored->read_ms) / 1000)
					  : json_null(),
				 "progress", progress_of(stored), "missions", "notes", notes);

	if (is_known)
		json_object_update_new(json, describe_held(stored, notes));
	if (stored->step == MAV_STORED_IDLE &&
	    mav_transfer_is_half_written(stored->transfer, MAV_MISSION_TYPE_MISSION) &&
	    stored->transfer->state != MAV_TRANSFER_BUSY)
		json_object_set_new(json, "state", json_string("incomplete"));
	return json;
}
