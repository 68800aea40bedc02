/* The lines that a user or a test types on a simulator's standard input. Call it from a timer,
 * because an event loop cannot watch a file or /dev/null. */
#pragma once

#include <stdbool.h>

struct evbuffer;

/* A zeroed one is ready. */
struct sim_console {
	struct evbuffer *input;
	bool ended;
};

/* The next line, without blanks around it and perhaps empty, for free(). NULL if none is there. */
char *sim_console_read(struct sim_console *console);
void sim_console_close(struct sim_console *console);
