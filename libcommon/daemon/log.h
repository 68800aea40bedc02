/* One line per event on stderr, coloured on a terminal. Control characters are replaced, so that a
 * peer's text cannot forge a line. Safe from any thread. Never log a token. */
#pragma once

#include "libcommon/base/base.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };
extern const char *const log_level_names[];

void log_set_level(enum log_level least);
void log_at(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)

/* Logs an error and exits with status 1. */
_Noreturn void log_fatal(const char *format, ...) PRINTF_LIKE(1, 2);
