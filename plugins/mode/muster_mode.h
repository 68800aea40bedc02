/* An onboard mode: a program on the machine of a vehicle's link that leads the vehicle from target
 * to target. The link takes off, checks the fence, holds, and comes home; see muster-mode(7).
 *
 * Everything runs on one thread, and the heartbeat goes out between calls. So a function that takes
 * a second counts as the mode's death. Units are metres, seconds and degrees; NAN is unknown. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One job's use of the mode. */
struct muster_run;

struct muster_mode {
	const char *name; /* as `onboard_mode` in the manifest, such as "SPIRAL" */
	const char *version;
	const char *summary; /* for --help */
	size_t memory_size;  /* of `memory`, which is zeroed for each run */

	/* Reads the arguments, and offers the first target or fails. The vehicle has not moved yet.
	 */
	void (*start)(struct muster_run *run, void *memory);

	/* Called ten times a second while the vehicle follows the mode, so not during a hold; and
	 * whenever the last target has been refused. */
	void (*step)(struct muster_run *run, void *memory);
};

/* The whole program, with the flag --vehicle and those of every Muster daemon. */
int muster_mode_main(const struct muster_mode *mode, int argc, char **argv);

struct muster_view {
	double north, east, height; /* from home */
	double lat, lon, heading, speed;
	double battery; /* percent */
	bool flies, hovers;
	double reach;	     /* this near, it is at a target */
	double seconds;	     /* for which it has followed the mode */
	bool arrived;	     /* at the last target offered */
	const char *refusal; /* why the link refused that target, or NULL */
};

const struct muster_view *muster_mode_view(const struct muster_run *run);

/* A number among the job's arguments. One that is not a number from `least` to `most` fails the
 * run, and gives the fallback. */
double muster_mode_number(struct muster_run *run, const char *name, double fallback, double least,
			  double most);

/* All the arguments, as the text of a JSON object. */
const char *muster_mode_args(const struct muster_run *run);

/* A height or speed of 0 keeps the last one, which at first is the job's `altitude` and `speed`. */
struct muster_offer {
	double north, east, height, speed;
};

/* Replaces the target. The vehicle waits there until the next. */
void muster_mode_offer(struct muster_run *run, struct muster_offer target);

/* What it is doing, for people to read, and how much of its work is done, from 0 to 1. */
void muster_mode_say(struct muster_run *run, double progress, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Both end the run, and the first call counts. After the first the vehicle goes to its last target
 * and then home; after the second, home at once. */
void muster_mode_finish(struct muster_run *run);
void muster_mode_fail(struct muster_run *run, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
