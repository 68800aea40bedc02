/* The deadline of a move: the vehicle must keep getting nearer to its goal. Since it cannot do that
 * for ever, every move ends. No I/O and no clock. */
#pragma once

#include <stdbool.h>

#define PROGRESS_PATIENCE_S 120.0
#define PROGRESS_HOME_PATIENCE_S 300.0 /* a return may first climb, or circle */
#define PROGRESS_PILOT_PATIENCE_S 600.0

struct progress {
	double patience_s;
	double began_s, nearer_s;	   /* when it last got nearer */
	double least_across, least_height; /* metres from the goal so far */
};

struct progress progress_start(double now_s, double patience_s);

/* Takes how far the goal is over the ground and in height, each NAN if unknown. Returns whether
 * the move may go on. */
bool progress_note(struct progress *progress, double now_s, double across, double height,
		   bool waits_for_pilot);
