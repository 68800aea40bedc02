/* Where the page's map tiles come from: an MBTiles file that fleetd serves, a server that the
 * browser asks itself, or nowhere. */
#pragma once

#include "libcommon/base/base.h"

struct event_base;
struct tiles;

/* `source` is a file, an http or https template, or NULL. `credit` may be NULL. */
struct tiles *tiles_open(struct event_base *base, const char *source, const char *credit,
			 struct error *error);

/* Answers the requests that still wait. */
void tiles_close(struct tiles *tiles);

/* The tile server's scheme, host and port, or "". */
const char *tiles_origin(const struct tiles *tiles) NEVER_NULL;
