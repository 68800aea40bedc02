/* The examples of muster-plugin(7), taken from the page and run as they are written. */
#pragma once

#include "test/support/stack.h"

/* The literal block that holds this text. */
const char *guide_block(const char *part);

/* A stack at fleetd's usual address, in a network of its own, with a simulated quad1. */
struct stack guide_start_stack(void);

/* Runs shell lines in a folder, with the programs of `bin`. Requires success. */
const char *guide_run(const struct stack *stack, const char *folder, const char *bin,
		      const char *lines);
