/* Between mission files and the three lists that a MAVLink vehicle stores. */
#pragma once

#include "broker/mavlink/transfer/items.h"
#include "libcommon/link/link.h"
#include "libcommon/mission/file.h"

/* By MAV_MISSION_TYPE. ArduPilot's mission begins with home. All zeros is an empty one. */
struct mav_plan {
	struct mav_items lists[MAV_LIST_COUNT];
};

void mav_plan_clear(struct mav_plan *plan);

/* Refuses what the vehicle cannot fly, or what could not be held to the link's geofence. It turns
 * the file into MAVLink's rows, and adds to its `omitted` and `notes`. */
bool mav_plan_from_file(const struct mav_heartbeat *vehicle, const struct link *link,
			struct mission_file *file, struct mav_plan *out, struct error *error);

/* A .plan. Its `omitted` names what a .plan cannot hold. */
bool mav_plan_to_file(const struct mav_heartbeat *vehicle, const struct mav_plan *plan,
		      struct mission_file *out, struct error *error);
