/* The latest readings from the rover's boards: position, power and Autonomy's state. */
#pragma once

#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"
#include "rovecommd/manifest/packet_map.h"
#include "rovecommd/rover/track.h"

enum { POSITION_LOST_MS = 2000 };

/* Each time is that of the last report, or 0. */
struct readings {
	const struct packet_map *packet_map;
	struct telemetry *telemetry;
	int64_t heard_ms, nav_ms, power_ms, core_ms;

	double state, idle_state, verifying_state; /* as the manifest numbers them */
	int64_t state_ms, reached_ms;

	enum truth motors_on;
	int64_t motors_ms;

	int64_t cell_low_ms, cell_critical_ms;

	struct track track;
	bool has_believed_fix;
	int64_t speed_from_ms; /* the start of the stretch over which the speed was measured */
};

void readings_init(struct readings *readings, const struct packet_map *packet_map,
		   struct telemetry *telemetry);

/* For a packet of the manifest's type and count, from its own board. */
void readings_take(struct readings *readings, const struct entry *entry,
		   const struct rove_packet *packet, int64_t now_ms);

bool readings_have_position(const struct readings *readings, int64_t now_ms);

/* Whether Autonomy, when it last spoke, was in any state but Idle. */
bool readings_autonomy_is_busy(const struct readings *readings);

/* False also when there is no position to tell by. */
bool readings_show_motion(const struct readings *readings, int64_t now_ms);

double readings_distance(const struct readings *readings, struct geo_point to);
