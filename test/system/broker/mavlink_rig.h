/* A whole stack with one MAVLink vehicle named "craft": mavsim, or the real firmware. Both take the
 * same pilot's lines, so one script flies either. */
#pragma once

#include "test/support/aircraft.h"
#include "test/support/firmware.h"

#define AWAIT(condition, limit_s) WAIT_UNTIL_DOING(condition, limit_s, mavlink_rig_pause())

struct mavlink_kind {
	enum firmware_kind firmware;
	bool real;
	int time_scale; /* of mavsim; 0 for the usual one */
};

struct mavlink_rig {
	struct mavlink_kind kind;
	struct aircraft craft; /* `mspd` is mavlinkd, and `pilot` is mavsim */
	struct firmware *firmware;
};

/* Returns once it is ready to arm, with its failsafes set. */
struct mavlink_rig mavlink_rig_start(struct mavlink_kind kind, const char *authority);
void mavlink_rig_stop(struct mavlink_rig *rig);

/* The parameters that turn that firmware's failsafes on, as NAME=VALUE. */
const char *const *mavlink_rig_failsafes(enum firmware_kind firmware);

/* See firmware_say(). */
void mavlink_rig_say(const struct mavlink_rig *rig, const char *line);

void mavlink_rig_pause(void);

/* Whether a view shows a vehicle that could set off now. */
bool mavlink_rig_is_ready(const json_t *view);
