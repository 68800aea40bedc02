/* A stack with mavlinkd, and bare MAVLink peers that speak while a test waits. */
#pragma once

#include "test/support/mav_peer.h"
#include "test/support/network.h"
#include "test/support/stack.h"

extern struct mav_rig {
	struct stack stack;
	struct process *mavlinkd;
	struct mav_peer *peers[8];
	size_t peer_count;
} mav_rig;

/* mavlinkd listens on a free UDP port, and knows system 1 as quad. `flags` may be NULL. */
void mav_rig_start(const char *const *flags);
void mav_rig_stop(void);

struct mav_peer *mav_rig_add(struct mav_peer *peer);
struct mav_peer *mav_rig_add_vehicle(uint8_t sysid);

/* Makes the far end of a serial port that appears at the path, which it returns. */
const char *mav_rig_plug_serial(int *far_end);

void mav_rig_step(void);
#define MAV_UNTIL(condition) WAIT_UNTIL_DOING(condition, 30, mav_rig_step())

/* The body of a GET. */
const char *mav_rig_get(const char *path);
bool mav_rig_shows(const char *path, const char *part);
bool mav_rig_is_online(const char *name);

/* A member of `counts` in the vehicle's link. */
int64_t mav_rig_count(const char *name, const char *count);
