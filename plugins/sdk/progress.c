#include "plugins/sdk/progress.h"

#include <math.h>

#define STEP_M 1.0 /* less may be the noise of the position */

struct progress progress_start(double now_s, double patience_s)
{
	return (struct progress){ patience_s, now_s, now_s, INFINITY, INFINITY };
}

bool progress_note(struct progress *progress, double now_s, double across, double height,
		   bool waits_for_pilot)
{
	if (waits_for_pilot) {
		progress->nearer_s = now_s;
		return now_s - progress->began_s <= PROGRESS_PILOT_PATIENCE_S;
	}
	/* An aircraft may travel high and descend last, so the height counts afresh on the way. */
	if (across <= progress->least_across - STEP_M) {
		progress->least_across = across;
		progress->least_height = INFINITY;
		progress->nearer_s = now_s;
	}
	if (height <= progress->least_height - STEP_M) {
		progress->least_height = height;
		progress->nearer_s = now_s;
	}
	return now_s - progress->nearer_s <= progress->patience_s;
}
