/* The file rover.NAME.json, which keeps two things across a restart of rovecommd: the home
 * position, which the rover itself does not store, and whether its motors were killed and must stay
 * off. Without it, a restart in the field would make that spot the new home. */
#pragma once

#include "libcommon/daemon/saver.h"
#include "libcommon/geo/geo.h"

struct remembered {
	struct geo_point home;	 /* not valid if there is none */
	struct geo_point parked; /* where it last stood; not valid if it may have been moving */
	int64_t used_ms;	 /* when that was, on the wall clock */
	bool killed;
};

struct memory {
	char *path;
	struct remembered kept;
	struct saver *saver;
	int64_t tried_ms;
	bool writing, failed;
};

/* Exits if the file cannot be read. */
struct remembered memory_open(struct memory *memory, struct event_base *base, const char *dir,
			      const char *name);

/* Whether the saved home is still valid for a rover whose first fix is at `found`. Age alone never
 * invalidates it, because the clock may have been set since. */
bool memory_home_holds(const struct memory *memory, struct geo_point found, int64_t wall_ms);

/* Writes what has changed, or could not be written. Call it often: it waits for no disk. */
void memory_keep(struct memory *memory, const struct remembered *now, int64_t now_ms);

void memory_close(struct memory *memory, const struct remembered *now);
