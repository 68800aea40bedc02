/* Pictures in memory. Safe on any thread. */
#pragma once

#include "libcommon/base/base.h"

enum { PICTURE_MAX_PIXELS = 50 << 20, PICTURE_QUALITY = 80 };

struct bytes {
	uint8_t *data; /* for free() */
	size_t length;
};

struct picture {
	int width, height;
	uint8_t *rgb; /* for free() */
};

/* A picture is made to fit inside the size, and is never stretched or enlarged. 0 is any. */
struct picture_spec {
	int width, height, quality;
};

struct picture picture_new(int width, int height);

/* Shrinks a size until it fits. */
void picture_fit(struct picture_spec spec, int *width, int *height);

struct bytes picture_to_jpeg(const struct picture *picture, int quality);

/* Makes a JPEG of what a camera sent, which is JPEG or PNG. A whole JPEG that needs no change is
 * copied as it is, with its metadata. */
bool picture_convert(struct bytes sent, struct picture_spec spec, struct bytes *out,
		     struct error *error);

/* The length of the JPEG that these bytes start with; 0 if its end has not come yet. */
size_t picture_jpeg_length(const uint8_t *data, size_t length);
