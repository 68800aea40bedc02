/* Uploads and starts a mission that mspd has made. It first selects a hold, because iNAV drops an
 * upload in NAV WP. It then uploads, selects NAV WP, and reads the mission back once more, since no
 * other program can replace it in NAV WP. */
#pragma once

#include "mspd/inav/control.h"
#include "mspd/inav/eraser.h"

enum mission_runner_stage {
	RUNNER_IDLE,
	RUNNER_HOLDING,
	RUNNER_UPLOADING,
	RUNNER_READY, /* uploaded, and not yet to be flown */
	RUNNER_ENTERING,
	RUNNER_FLYING,
};

struct mission_runner {
	struct control *control;
	struct scheduler *scheduler;
	struct eraser *eraser;
	struct source source;
	struct msp_mission mission;
	struct transfer transfer;
	enum mission_runner_stage stage;
	int64_t stage_ms;
	bool flies;
	int idle_number;  /* iNAV's item number before NAV WP */
	bool has_entered; /* NAV WP, since the settings were first read */
};

void mission_runner_init(struct mission_runner *runner, struct control *control,
			 struct eraser *eraser);

/* Uploads `mission`, which the caller has filled in, and flies it once launch_fly() is called. */
void mission_runner_prepare(struct mission_runner *runner, enum source_rank rank, int64_t now_ms);
void mission_runner_fly(struct mission_runner *runner);
void mission_runner_drop(struct mission_runner *runner);

/* Fails the link's task if the aircraft does not take or start the mission. */
void mission_runner_judge(struct mission_runner *runner, int64_t now_ms);

bool mission_runner_is_confirmed(const struct mission_runner *runner);
