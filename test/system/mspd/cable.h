/* What lies between mspd and an aircraft, or a client and mspd: a process that passes bytes to and
 * from a TCP address. And what the API says of a link. */
#pragma once

#include "test/support/network.h"
#include "test/support/stack.h"

struct cable {
	pid_t pid;
	int lifeline;
	const char *path;
};

/* A serial device appears at `path`. */
struct cable cable_serial(const char *path, const char *tcp);

/* A bridge that hears on both sockets, which it takes over, and sends only from `mouth` to `to`. */
struct cable cable_bridge(int ear, int mouth, const char *to, const char *tcp);

/* In the middle of a frame. */
void cable_pull(struct cable *cable);

int cable_connect(const char *text, int type);

/* GET /drones/NAME/link, or NULL. */
json_t *cable_report(const struct stack *stack, const char *name);
void cable_await_state(const struct stack *stack, const char *name, const char *state);

/* Returns its view. */
json_t *cable_await_online(const struct stack *stack, const char *name, bool online);

/* The entries of its connection log that have these words. */
int cable_count_logged(const struct stack *stack, const char *name, const char *words);
