/* What the boards have told of the rover. */
#pragma once

#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"
#include "rovecommd/manifest/parts.h"
#include "rovecommd/rover/track.h"

enum { POSITION_LOST_MS = 2000 };

/* Each time is that of the last report, or 0. */
struct sense {
	const struct parts *parts;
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

void sense_init(struct sense *sense, const struct parts *parts, struct telemetry *telemetry);

/* For a packet of the manifest's type and count, from its own board. */
void sense_take(struct sense *sense, const struct entry *entry, const struct rove_packet *packet,
		int64_t now_ms);

bool sense_is_located(const struct sense *sense, int64_t now_ms);

/* Whether Autonomy, when it last spoke, was in any state but Idle. */
bool sense_is_busy(const struct sense *sense);

/* False also when there is no position to tell by. */
bool sense_is_moving(const struct sense *sense, int64_t now_ms);

double sense_distance(const struct sense *sense, struct geo_point to);
