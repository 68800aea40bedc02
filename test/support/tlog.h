/* Reads a .tlog: a big-endian count of microseconds and one MAVLink frame, over and over. */
#pragma once

#include "broker/mavlink/codec/frame.h"

struct tlog_entry {
	uint64_t us;
	struct mav_frame frame;
};

struct tlog_entries {
	struct tlog_entry *list;
	size_t count;
	uint8_t *bytes;
};

/* Fails the test unless the whole file is good frames. */
struct tlog_entries tlog_read(const char *path);
void tlog_entries_free(struct tlog_entries *entries);
