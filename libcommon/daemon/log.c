#include "libcommon/daemon/log.h"

#include "libcommon/base/clock.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *const log_level_names[] = { "debug", "info", "warning", "error", NULL };

static enum log_level least_level = LOG_LEVEL_INFO;

void log_set_level(enum log_level least)
{
	least_level = least;
}

/* Whoever reads our lines may be stuck on a hung disk, and that must not stop commands. So a line
 * waits briefly for room in the pipe, and those after it not at all until there is room again. */
static bool has_room(void)
{
	enum { WAIT_MS = 100 };
	static atomic_uint dropped;

	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, dropped ? 0 : WAIT_MS) == 0) {
		dropped++;
		return false;
	}

	unsigned count = atomic_exchange(&dropped, 0);

	if (!count)
		return true;
	log_warning("%u lines of this log were dropped while nothing read it", count);
	return has_room();
}

PRINTF_LIKE(2, 0) static void write_line(enum log_level level, const char *format, va_list args)
{
	static const char *const colours[] = { "\033[2m", "\033[32m", "\033[33m", "\033[1;31m" };
	char message[1024];
	char time[CLOCK_TEXT_SIZE];

	text_vformat(message, sizeof(message), format, args);
	for (char *at = message; *at; at++)
		if ((unsigned char)*at < ' ' || *at == 0x7f)
			*at = '?';
	clock_format(clock_wall_ms(), time);

	bool coloured = isatty(STDERR_FILENO) && !getenv("NO_COLOR");

	if (has_room())
		fprintf(stderr, "%s %s%s%s: %s\n", time, coloured ? colours[level] : "",
			log_level_names[level], coloured ? "\033[0m" : "", message);
}

void log_at(enum log_level level, const char *format, ...)
{
	va_list args;

	if (level < least_level)
		return;
	va_start(args, format);
	write_line(level, format, args);
	va_end(args);
}

void log_fatal(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(LOG_LEVEL_ERROR, format, args);
	va_end(args);
	/* Not exit(): other threads may still be running. */
	fflush(stdout);
	_exit(EXIT_FAILURE);
}
