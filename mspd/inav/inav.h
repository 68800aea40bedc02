/* The link's driver for iNAV: what it can do, and which part carries out each command. */
#pragma once

#include "mspd/inav/mode_task.h"
#include "mspd/inav/patrol.h"

struct inav {
	struct aircraft aircraft;
	struct scheduler scheduler; /* takes the bytes and the time */
	struct control control;
	struct mode_task mode_task;
	struct patrol patrol; /* one that the pilot starts */
	struct eraser eraser;
	struct source patrol_source, doubt_source;
};

/* Returns the driver to initialise `link` with. */
struct link_driver inav_init(struct inav *inav, struct link *link);
