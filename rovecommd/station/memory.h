/* What must outlast a restart: the home, since the rover has none, and a latched kill. Without the
 * first, a link that restarted in the field would take that spot for home. */
#pragma once

#include "libcommon/base/base.h"
#include "libcommon/geo/geo.h"

#include <pthread.h>

struct remembered {
	struct geo_point home; /* not valid if there is none */
	bool killed;
};

struct memory {
	char *path, *text;
	struct remembered kept;
	int64_t kept_ms; /* on the wall clock */
	pthread_t writer;
	bool writing;
};

/* A home that was last in use many hours ago is forgotten. Exits if the file cannot be read. */
struct remembered memory_open(struct memory *memory, const char *dir, const char *name);

/* Writes what has changed on a thread of its own. Call it often: it waits for no disk. */
void memory_keep(struct memory *memory, const struct remembered *now);

void memory_close(struct memory *memory, const struct remembered *now);
