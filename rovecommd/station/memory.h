/* What must outlast a restart: the home, since the rover has none, and a latched kill. Without the
 * first, a link that restarted in the field would take that spot for home. */
#pragma once

#include "libcommon/daemon/saver.h"
#include "libcommon/geo/geo.h"

struct remembered {
	struct geo_point home; /* not valid if there is none */
	bool killed;
};

struct memory {
	char *path;
	struct remembered kept;
	int64_t kept_ms; /* on the wall clock */
	struct saver *saver;
	int64_t tried_ms;
	bool writing, failed;
};

/* A home that was last in use many hours ago is forgotten. Exits if the file cannot be read. */
struct remembered memory_open(struct memory *memory, struct event_base *base, const char *dir,
			      const char *name);

/* Writes what has changed, or could not be written. Call it often: it waits for no disk. */
void memory_keep(struct memory *memory, const struct remembered *now, int64_t now_ms);

void memory_close(struct memory *memory, const struct remembered *now);
