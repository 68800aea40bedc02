/* Has the aircraft fly a mission of the ground's making: a hold, because iNAV drops an upload in
 * NAV WP; the upload; NAV WP; and one more reading, now that nothing can replace it. */
#pragma once

#include "mspd/inav/eraser.h"
#include "mspd/inav/helm.h"

enum launch_stage {
	LAUNCH_IDLE,
	LAUNCH_CALMING,
	LAUNCH_UPLOADING,
	LAUNCH_READY, /* uploaded, and not yet to be flown */
	LAUNCH_ENTERING,
	LAUNCH_FLYING,
};

struct launch {
	struct helm *helm;
	struct scheduler *scheduler;
	struct eraser *eraser;
	struct source source;
	struct msp_mission mission;
	struct transfer transfer;
	enum launch_stage stage;
	int64_t stage_ms;
	bool flies;
	int idle_number;  /* iNAV's item number before NAV WP */
	bool has_entered; /* NAV WP, since the settings were first read */
};

void launch_init(struct launch *launch, struct helm *helm, struct eraser *eraser);

/* Uploads `mission`, which the caller has filled in, and flies it once launch_fly() is called. */
void launch_prepare(struct launch *launch, enum source_rank rank, int64_t now_ms);
void launch_fly(struct launch *launch);
void launch_drop(struct launch *launch);

/* Ends the link's task if the aircraft does not go along. */
void launch_judge(struct launch *launch, int64_t now_ms);

bool launch_is_confirmed(const struct launch *launch);
