/* The client of Autonomy, the rover's own navigation program, which acknowledges nothing and whose
 * queue cannot be read back. It is given one leg at a time, into a queue that was just emptied. A
 * leg is never simply resent, which could queue it twice: after any doubt, the client stops
 * Autonomy, clears the queue and starts again. */
#pragma once

#include "rovecommd/rover/readings.h"

#define AUTONOMY_REACH_M 3.0
#define AUTONOMY_DETOUR_M 25.0 /* allowed detour around an obstacle */

struct leg {
	enum packet_kind packet_kind; /* a position, marker or object leg */
	struct geo_point point;
	double kind, radius; /* what to search for, and how far around the point */
	double power;	     /* 0 to 1, or NAN to leave it */
};

enum autonomy_phase {
	AUTONOMY_FREE, /* neither driving nor stopping the rover */
	AUTONOMY_STOPPING,
	AUTONOMY_CLEARING, /* stopping and emptying the queue, before a leg */
	AUTONOMY_STARTING,
	AUTONOMY_DRIVING,
};

enum autonomy_event {
	AUTONOMY_NOTHING,
	AUTONOMY_STOPPED,
	AUTONOMY_STARTED,
	AUTONOMY_ARRIVED,
	AUTONOMY_INTERRUPTED, /* Autonomy went Idle short of the goal */
	AUTONOMY_UNSURE,      /* a search ended, and the signal of success was not heard */
	AUTONOMY_ASTRAY,
	AUTONOMY_STALLED,
};

struct autonomy_client {
	const struct packet_sender *sender;
	const struct readings *readings;
	enum autonomy_phase phase;
	struct leg leg;
	bool clears;	     /* a stop also empties the queue, which may hold a leg of ours */
	bool manual_driving; /* a manual stream drives the wheels, so a stop sends them no zeros */

	int64_t began_ms;	   /* of this phase; 0 until its first step */
	int64_t stopping_since_ms; /* kept when the stop is asked for again; or 0 */
	int64_t send_ms;	   /* of its next packet */
	int sent, sent_while_idle;
	int64_t proof_from_ms; /* an Idle reported after this proves the stop */
	int attempts, strayings;
	bool began_near, verified;
	double nearest;
	struct geo_point moved_from;
	int64_t moved_ms, idle_ms;
};

void autonomy_stop(struct autonomy_client *autonomy);
void autonomy_go(struct autonomy_client *autonomy, const struct leg *leg);

/* Whether a leg is being started or driven. */
bool autonomy_has_leg(const struct autonomy_client *autonomy);

/* Whether it has been asking for a stop for seconds, without a word from Autonomy. */
bool autonomy_is_unanswered(const struct autonomy_client *autonomy, int64_t now_ms);

/* Call after each report, and at autonomy_due_ms(). */
enum autonomy_event autonomy_step(struct autonomy_client *autonomy, int64_t now_ms);
int64_t autonomy_due_ms(const struct autonomy_client *autonomy, int64_t now_ms);
