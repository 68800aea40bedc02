/* Removes a task's mission from the aircraft once the task has ended. Otherwise NAV WP would fly it
 * with no job, and one that begins far away would keep iNAV from arming. It waits until iNAV takes
 * an upload safely, and leaves alone a mission that anyone else has put there since. */
#pragma once

#include "mspd/inav/override.h"
#include "mspd/inav/transfer.h"

struct eraser {
	struct scheduler *scheduler;
	const struct override *override;
	struct source source;
	enum { ERASER_IDLE, ERASER_WAITING, ERASER_CHECKING, ERASER_WRITING } stage;
	struct msp_mission mission, empty;
	struct transfer transfer;
	uint64_t writes; /* of missions, by anyone, when the check began */
};

void eraser_init(struct eraser *eraser, struct scheduler *scheduler,
		 const struct override *override);

/* The task has begun to upload this mission, or has looked for it. Makes a copy. */
void eraser_note(struct eraser *eraser, const struct msp_mission *mission);
