/* How long to wait before trying a peer again. */
#pragma once

#include <stdint.h>

/* `first_ms`, doubled for each earlier failure in a row, but at most `longest_ms`. */
static inline int64_t backoff_ms(int64_t first_ms, int64_t longest_ms, uint64_t failures)
{
	int64_t pause_ms = first_ms;

	for (; failures && pause_ms && pause_ms < longest_ms; failures--)
		pause_ms *= 2;
	return pause_ms < longest_ms ? pause_ms : longest_ms;
}
