/* DroneOS's own Python code against a stack. DRONEOS_SDK names a folder with its package `droneos`,
 * its `examples` and `plugins/inspect`. */
#pragma once

#include "test/support/stack.h"

/* Debian's, which has FastAPI and uvicorn from its packages. */
#define DRONEOS_PYTHON "/usr/bin/python3"
#define DRONEOS_CLI(...) ARGS(DRONEOS_PYTHON, "-m", "droneos.cli", __VA_ARGS__)

/* Skips without DRONEOS_SDK; else moves into a network of its own, starts a stack, and points the
 * environment at both. Returns the folder. */
const char *droneos_start(struct stack *stack, const char *const *fleetd_flags);

/* Runs its command line, and requires the exit status and a part of the output. */
#define DRONEOS_EXPECT(stack, status, part, ...) \
	process_expect(process_run((stack)->dir, DRONEOS_CLI(__VA_ARGS__)), status, part)

/* Installs its plugin inspect with its own manifest, and starts that service. With `other_id` it
 * stands beside the bundled one. */
void droneos_start_inspect(const struct stack *stack, const char *sdk, const char *other_id);
