/* One picture from a camera's URL: a still, or the first frame of an MJPEG stream. */
#pragma once

#include "fleetd/camera/picture.h"

#include <stdatomic.h>

enum { FETCH_TIMEOUT_MS = 5000, FETCH_MAX_BYTES = 32 << 20 };

/* No error here repeats the URL, which may hold a password. */
bool fetch_check_url(const char *url, struct error *error);

/* Blocks, until the timeout or until `abandon` is set. */
bool fetch_picture(const char *url, const atomic_bool *abandon, struct bytes *out,
		   struct error *error);
