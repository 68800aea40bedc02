/* Lists of mission items, and whether a vehicle has stored what it was sent. */
#pragma once

#include "broker/mavlink/out.h"

/* All zeros is an empty one. */
struct mav_items {
	struct mav_mission_item_int *items;
	size_t count;
};

void mav_items_append(struct mav_items *list, struct mav_mission_item_int item);
struct mav_items mav_items_copy(const struct mav_mission_item_int *items, size_t count);
void mav_items_clear(struct mav_items *list);

/* Such as "mission", for a MAV_MISSION_TYPE. */
const char *mav_list_name(int list);

/* ArduPilot keeps home as a mission's item 0, whatever is sent there. So this is 1 or 0. */
size_t mav_first_item(const struct mav_heartbeat *vehicle, int list);

/* MAVLink has two numbers for each frame that holds a place. This gives the older one. */
int mav_plain_frame(int frame);

/* Allows for what the firmware rounds or leaves out. `difference` names the first one. */
bool mav_items_match(const struct mav_heartbeat *vehicle, int list, const struct mav_items *sent,
		     const struct mav_items *read, struct error *difference);
