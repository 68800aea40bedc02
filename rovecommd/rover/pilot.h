/* The conversation with Autonomy, which acknowledges nothing and whose queue cannot be read back.
 * It is given one leg at a time, into a queue that was just emptied. A leg is never sent again by
 * itself, which could queue it twice: after any doubt, all starts over from the stop. */
#pragma once

#include "rovecommd/rover/sense.h"

#define PILOT_REACH_M 3.0
#define PILOT_DETOUR_M 25.0 /* by which Autonomy may leave the straight way, around an obstacle */

struct leg {
	enum part part; /* a position, marker or object leg */
	struct geo_point point;
	double kind, radius; /* what to search for, and how far around the point */
	double power;	     /* 0 to 1, or NAN to leave it */
};

enum pilot_phase {
	PILOT_FREE, /* it wants nothing of the rover */
	PILOT_STOPPING,
	PILOT_CLEARING, /* the same, before a leg */
	PILOT_STARTING,
	PILOT_DRIVING,
};

enum pilot_event {
	PILOT_NOTHING,
	PILOT_STOPPED,
	PILOT_STARTED,
	PILOT_ARRIVED,
	PILOT_INTERRUPTED, /* Autonomy went Idle short of the goal */
	PILOT_UNSURE,	   /* a search ended, and the signal of success was not heard */
	PILOT_ASTRAY,
	PILOT_STALLED,
};

struct pilot {
	const struct outlet *outlet;
	const struct sense *sense;
	enum pilot_phase phase;
	struct leg leg;
	bool clears; /* a stop also empties the queue, which may hold a leg of ours */
	bool hushed; /* someone else of ours is feeding the wheels, so it sends them nothing */

	int64_t began_ms;	   /* of this phase; 0 until its first step */
	int64_t stopping_since_ms; /* also over a stop that was asked for again; or 0 */
	int64_t send_ms;	   /* of its next packet */
	int sent, sent_while_idle;
	int64_t proof_from_ms; /* an Idle reported after this proves the stop */
	int attempts, strayings;
	bool began_near, verified;
	double nearest;
	struct geo_point moved_from;
	int64_t moved_ms, idle_ms;
};

void pilot_stop(struct pilot *pilot);
void pilot_go(struct pilot *pilot, const struct leg *leg);

/* Whether it has a leg in hand. */
bool pilot_is_leading(const struct pilot *pilot);

/* Whether it has been asking for a stop for seconds, without a word from Autonomy. */
bool pilot_is_unanswered(const struct pilot *pilot, int64_t now_ms);

/* Call after each report, and at pilot_due_ms(). */
enum pilot_event pilot_step(struct pilot *pilot, int64_t now_ms);
int64_t pilot_due_ms(const struct pilot *pilot, int64_t now_ms);
