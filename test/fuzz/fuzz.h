/* What the libFuzzer targets share. They may use test/support/ too: a failed check is a finding. */
#pragma once

#include "libcommon/base/cursor.h"
#include "libcommon/base/json.h"
#include "libcommon/net/address.h"
#include "test/support/test.h"

#include <stdlib.h>

/* Each target defines fuzz_one(), and fuzz_start() if it has something to set up. */
void fuzz_start(void);
void fuzz_one(const uint8_t *data, size_t size);

/* Cuts an input at each line "--". A piece is a copy of its exact size, so that a read past its end
 * shows, and lasts until the next call. */
bool fuzz_next_piece(struct reader *input, struct reader *piece);

/* A terminated copy, for free(). */
char *fuzz_text(const void *data, size_t size);

/* The path of a file with that content, until the next call. */
const char *fuzz_file(const void *data, size_t size);

/* Requires that a refusal says something. */
void fuzz_expect_reason(const struct error *error);

/* A blocking connection that leaves nothing behind in the kernel when it is closed. */
int fuzz_connect(const struct address *address);
