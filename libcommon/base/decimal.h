/* Fixed-point numbers as text, for the paths that write millions of them. */
#pragma once

#include <stdint.h>

enum { DECIMAL_MAX_BYTES = 21 };

/* Writes scaled / 10^decimals, for up to 18 decimals and with no terminator. Returns its end. */
static inline char *decimal_put(char *out, int64_t scaled, int decimals)
{
	char backwards[DECIMAL_MAX_BYTES];
	uint64_t digits = scaled < 0 ? -(uint64_t)scaled : (uint64_t)scaled;
	int count = 0;

	if (scaled < 0)
		*out++ = '-';
	do {
		backwards[count++] = (char)('0' + digits % 10);
		digits /= 10;
	} while (digits || count <= decimals);
	while (count) {
		if (count == decimals)
			*out++ = '.';
		*out++ = backwards[--count];
	}
	return out;
}
