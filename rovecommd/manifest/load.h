/* Private to load.c and manifest.c, which read and search a RoveComm manifest.json. */
#pragma once

#include "rovecommd/manifest/manifest.h"

enum { MANIFEST_KEY_SIZE = 5 };

/* An id as a key of manifest->by_id. Returns `out`. */
const char *manifest_key(uint16_t id, char out[MANIFEST_KEY_SIZE]);
