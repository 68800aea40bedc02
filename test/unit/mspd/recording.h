/* The recordings of real firmware in test/fixtures/msp. */
#pragma once

#include "libcommon/base/json.h"
#include "test/support/test.h"

/* The lines, as an array of objects for json_decref(). */
json_t *recording_load(const char *name);

bool recording_is(const json_t *line, const char *direction);

/* Returns the length of the line's bytes. */
size_t recording_bytes(const json_t *line, uint8_t *out, size_t capacity);
