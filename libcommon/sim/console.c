#include "libcommon/sim/console.h"

#include "libcommon/base/base.h"

#include <event2/buffer.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 4096, MAX_LINE_BYTES = 2 * READ_BYTES };

static char *next_line(struct sim_console *console)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char *line = evbuffer_readln(console->input, NULL, EVBUFFER_EOL_ANY);

	if (line || console->ended || poll(&input, 1, 0) <= 0)
		return line;
	console->ended = evbuffer_read(console->input, STDIN_FILENO, READ_BYTES) <= 0;
	if (console->ended || evbuffer_get_length(console->input) > MAX_LINE_BYTES)
		evbuffer_add(console->input, "\n", 1);
	return evbuffer_readln(console->input, NULL, EVBUFFER_EOL_ANY);
}

char *sim_console_read(struct sim_console *console)
{
	if (!console->input)
		console->input = must(evbuffer_new());

	char *line = next_line(console);
	char *trimmed =
		line ? xstrdup(text_trim(line + text_bom_length(line, strlen(line)))) : NULL;

	free(line);
	return trimmed;
}

void sim_console_close(struct sim_console *console)
{
	if (console->input)
		evbuffer_free(console->input);
	console->input = NULL;
}

void sim_console_print(json_t *event)
{
	json_dumpf(event, stdout, JSON_REAL_PRECISION(10));
	putchar('\n');
	fflush(stdout);
	json_decref(event);
}

void sim_console_answer(const char *line, const char *failure)
{
	sim_console_print(json_pack("{ss so sb ss*}", "event", "done", "line",
				    json_foreign_text(line), "ok", !failure, "reason", failure));
}

bool sim_parse_home(const char *text, double *lat, double *lon, double *altitude,
		    struct error *error)
{
	double *fields[] = { lat, lon, altitude };
	char *copy = xstrdup(text), *rest = copy;
	bool good = true;

	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		good = good && rest && text_to_number(strsep(&rest, ","), fields[i]);
	good = good && !rest;
	free(copy);
	if (!good)
		return FAIL(error, "expected LAT,LON,METRES, such as 47,8,400");
	if (fabs(*lat) > 85 || fabs(*lon) > 180 || fabs(*altitude) > 9000)
		return FAIL(error,
			    "the limits are 85 degrees of latitude, 180 of longitude and 9000 m");
	return true;
}
