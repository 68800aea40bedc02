/* A file's fence and rally points as MAVLink's items, and back. */
#pragma once

#include "broker/mavlink/transfer/items.h"
#include "libcommon/mission/reading.h"

enum { MAV_DEGREES_SCALE = 10000000 };

bool mav_fence_from_zones(const struct mission_zone *zones, size_t count, struct mav_items *out,
			  struct error *error);
bool mav_rally_from_points(const struct mission *points, struct mav_items *out,
			   struct error *error);

/* Both add to the file that is being read. */
void mav_read_fence(struct reading *reading, const struct mav_items *fence);
void mav_read_rally(struct reading *reading, const struct mav_items *rally);
