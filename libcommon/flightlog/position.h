/* The file with a vehicle's last known position. It is written in place, to two slots in turn, so
 * that a torn write leaves the position before. Every call here may block. */
#pragma once

#include "libcommon/flightlog/record.h"

struct position_file {
	struct flight_record sample; /* the newest; see flight_has_position() */
	int folder, file, slot;
	int64_t synced_ms;
};

/* Borrows the folder's descriptor. The file is made only once there is a position. */
struct position_file position_file_open(int folder);
void position_file_close(struct position_file *kept);

bool position_file_write(struct position_file *kept, const struct flight_record *sample);

/* Syncs at most once a minute, to spare a memory card: a vehicle may stand all day. */
void position_file_sync(struct position_file *kept);
