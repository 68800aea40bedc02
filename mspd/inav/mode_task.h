/* Flies the tasks that need a change of mode: a takeoff from the ground, a patrol as iNAV missions,
 * a landing and a return. It also finishes a patrol that was flown by targets. */
#pragma once

#include "mspd/inav/mission_runner.h"

enum mode_task_stage {
	MODE_TASK_IDLE,
	MODE_TASK_WAITING,
	MODE_TASK_CLIMBING,
	MODE_TASK_PATROLLING,
	MODE_TASK_PAUSED,
	MODE_TASK_LANDING,
	MODE_TASK_RETURNING,
	MODE_TASK_ABOVE_HOME, /* for the pilot to land */
};

struct mode_task {
	struct control *control;
	struct mission_runner runner;
	struct command command;
	enum mode_task_stage stage;
	int64_t stage_ms;
	bool from_ground, by_targets;
	bool resumed; /* in its climb, which it must finish although it is no longer on the ground
		       */
	enum vehicle_kind climb_kind; /* for which the climb was made */
	int lapses;		      /* of the override, since the patrol last passed a point */
	int first;		      /* the patrol's item with which the mission begins */
	int number;		      /* of the mission item that is being flown to */
	bool shown;	      /* the aircraft has shown the mode of the landing or the return */
	int64_t left_mode_ms; /* since when it has not been in that mode, or 0 */
};

void mode_task_init(struct mode_task *mode_task, struct control *control, struct eraser *eraser);

/* For takeoff, patrol, land and return_home. A return that might have to take off is a landing. */
bool mode_task_can_begin(const struct mode_task *mode_task, const struct command *command,
			 struct error *reason);
void mode_task_begin(struct mode_task *mode_task, const struct command *command, int64_t now_ms);

/* Call when targets have brought it home. A patrol lands there if mspd may select a landing. */
void mode_task_finish(struct mode_task *mode_task, const struct command *command, int64_t now_ms);
void mode_task_pause(struct mode_task *mode_task);
void mode_task_resume(struct mode_task *mode_task, int64_t now_ms);
void mode_task_forget(struct mode_task *mode_task);

void mode_task_judge(struct mode_task *mode_task, int64_t now_ms);
