/* The tasks that the ground flies by selecting modes: a start from the ground, a patrol as iNAV
 * missions, a landing and a return. Also the end of a patrol that was flown by targets. */
#pragma once

#include "mspd/inav/launch.h"

enum sortie_stage {
	SORTIE_IDLE,
	SORTIE_WAITING,
	SORTIE_CLIMBING,
	SORTIE_PATROLLING,
	SORTIE_PAUSED,
	SORTIE_LANDING,
	SORTIE_RETURNING,
	SORTIE_ABOVE_HOME, /* for the pilot to land */
};

struct sortie {
	struct helm *helm;
	struct launch launch;
	struct command command;
	enum sortie_stage stage;
	int64_t stage_ms;
	bool from_ground, by_targets;
	bool resumed; /* in its climb, which it must finish although it is no longer on the ground
		       */
	enum vehicle_kind climb_kind; /* for which the climb was made */
	int lapses;		      /* of the override, since the patrol last passed a point */
	int first;		      /* the patrol's item with which the mission begins */
	int number;		      /* of the mission's item in hand */
	bool shown;		      /* a landing's or a return's mode */
	int64_t away_ms;	      /* since when it has not been in that mode, or 0 */
};

void sortie_init(struct sortie *sortie, struct helm *helm, struct eraser *eraser);

/* For takeoff, patrol, land and return_home. A return that might have to take off is a landing. */
bool sortie_begin(struct sortie *sortie, const struct command *command, int64_t now_ms,
		  struct error *reason);

/* Targets have led it home. A patrol lands there if the ground may select that. */
void sortie_finish(struct sortie *sortie, const struct command *command, int64_t now_ms);
void sortie_pause(struct sortie *sortie);
void sortie_resume(struct sortie *sortie, int64_t now_ms);
void sortie_forget(struct sortie *sortie);

void sortie_judge(struct sortie *sortie, int64_t now_ms);
