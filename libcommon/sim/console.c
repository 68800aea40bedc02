#include "libcommon/sim/console.h"

#include "libcommon/base/base.h"

#include <event2/buffer.h>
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
