/* A patrol that the vehicle flies as a mission of its own. */
#pragma once

#include "broker/mavlink/driver/route.h"
#include "broker/mavlink/transfer/transfer.h"

enum mav_patrol_stage {
	MAV_PATROL_NONE,
	MAV_PATROL_LEAVING, /* the mission mode, which an upload must not meet */
	MAV_PATROL_READING, /* a plane's landing pattern */
	MAV_PATROL_UPLOADING,
	MAV_PATROL_INDEXING,
	MAV_PATROL_STARTING,
	MAV_PATROL_ADOPTING,
	MAV_PATROL_RESUMING, /* from here on, the vehicle's reports are about this route */
	MAV_PATROL_FLYING,
};

struct mav_patrol {
	enum mav_patrol_stage stage;
	struct mav_route route;
	struct mav_items landing;
	bool knows_landing;
	int next; /* the visit with which the next part begins */
	size_t max_items;
	uint64_t transfer; /* the number of its own, or 0 */
	int64_t stage_ms;
	bool is_led; /* Muster started it, not the pilot */

	size_t seq, reached; /* the furthest item under way, and one past the last reported done */
	uint32_t seq_uptime_ms;		   /* when the vehicle was last seen at that item */
	struct mav_mission_current stored; /* a report that is known to be about this route */
	bool was_active, is_paced;
};
