/* A serial port, which may be unplugged and come back under the same name. */
#pragma once

#include "libcommon/transport/transport.h"

struct serial_line {
	char device[256];
	int baud;
};

/* DEVICE[:BAUD]. The names under /dev/serial have colons of their own. */
bool serial_parse(const char *text, struct serial_line *out, struct error *error);

struct transport *serial_new(const struct serial_line *line) NEVER_NULL;
