/* brokerd, jobd and fleetd in a test folder. Add links and plugins with process_start(stack->dir,
 * ...), and end with process_stop_all(). */
#pragma once

#include "test/support/api.h"
#include "test/support/process.h"

struct stack {
	const char *dir;
	struct process *brokerd, *jobd, *fleetd;
	struct api admin;
};

/* `fleetd_flags` is ARGS(...), or NULL. fleetd listens on a port that the kernel picks. */
struct stack stack_start(const char *const *fleetd_flags);

/* Starts only fleetd, in stack->dir, and sets stack->admin. A fleetd that has ended starts again
 * with its first flags, on a new port. */
void stack_start_fleetd(struct stack *stack, const char *const *fleetd_flags);

/* A bundled plugin's access. */
struct api stack_plugin(const struct stack *stack, const char *id);

/* Adds an account with the role viewer, pilot or admin and returns its token. This restarts fleetd,
 * so add all before making a struct api from stack->admin.url. */
const char *stack_add_account(struct stack *stack, const char *name, const char *role);

/* Rows of fleet.db as sqlite3(1) prints them, with no newline at the end. If fleetd runs, it first
 * waits until the file has caught up with the API. */
const char *stack_sql(const struct stack *stack, const char *sql);
