/* The file rover.NAME.json, which keeps two things across a restart of rovecommd: the home
 * position, which the rover itself does not store, and whether its motors were killed and must stay
 * off. Without it, a restart in the field would make that spot the new home. */
#pragma once

#include "libcommon/daemon/saver.h"
#include "libcommon/geo/geo.h"

struct saved_state {
	struct geo_point home;	 /* not valid if there is none */
	struct geo_point parked; /* where it last stood; not valid if it may have been moving */
	int64_t used_ms;	 /* when that was, on the wall clock */
	bool killed;
};

struct state_file {
	char *path;
	struct saved_state kept;
	struct saver *saver;
	int64_t tried_ms;
	bool writing, failed;
};

/* Exits if the file cannot be read. */
struct saved_state state_file_open(struct state_file *state_file, struct event_base *base,
				   const char *dir, const char *name);

/* Whether the saved home is still valid for a rover whose first fix is at `found`. Age alone never
 * invalidates it, because the clock may have been set since. */
bool state_file_home_is_valid(const struct state_file *state_file, struct geo_point found,
			      int64_t wall_ms);

/* Writes what has changed, or could not be written. Call it often: it waits for no disk. */
void state_file_save(struct state_file *state_file, const struct saved_state *now, int64_t now_ms);

void state_file_close(struct state_file *state_file, const struct saved_state *now);
