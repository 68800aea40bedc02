/* The lines that a user or a test types on a simulator's standard input. Call it from a timer,
 * because an event loop cannot watch a file or /dev/null. */
#pragma once

#include "libcommon/base/json.h"

struct evbuffer;

/* A zeroed one is ready. */
struct sim_console {
	struct evbuffer *input;
	bool ended;
};

/* The next line, without blanks around it and perhaps empty, for free(). NULL if none is there. */
char *sim_console_read(struct sim_console *console);
void sim_console_close(struct sim_console *console);

/* Writes one line of JSON on standard output, and frees the event. */
void sim_console_print(json_t *event);

/* Says that a line has been carried out, or why not. */
void sim_console_answer(const char *line, const char *failure);

/* Reads the LAT,LON,METRES of a simulator's --home. */
bool sim_parse_home(const char *text, double *lat, double *lon, double *altitude,
		    struct error *error);
