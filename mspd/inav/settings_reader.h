/* Reads the aircraft's settings and mode ranges, and updates its `setup` from them. The old setup
 * stays in force until the whole reading is complete. */
#pragma once

#include "mspd/inav/scheduler.h"

struct settings_reader {
	struct aircraft *aircraft;
	struct source source;
	bool busy;
	int step;
	bool in_doubt; /* a late reply may still come */
	struct configuration configuration;
	uint64_t completed; /* readings so far */
};

void settings_reader_init(struct settings_reader *settings_reader, struct aircraft *aircraft,
			  struct scheduler *scheduler);

/* Begins a reading, unless one is under way. */
void settings_reader_start(struct settings_reader *settings_reader);
