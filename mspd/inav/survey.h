/* Reads the aircraft's settings and mode ranges, and judges them into its `setup`, which stays as
 * it was until a whole new reading is in. */
#pragma once

#include "mspd/inav/scheduler.h"

struct survey {
	struct aircraft *aircraft;
	struct source source;
	bool busy;
	int step;
	bool in_doubt; /* a late reply may still come */
	struct configuration configuration;
	uint64_t completed; /* readings so far */
};

void survey_init(struct survey *survey, struct aircraft *aircraft, struct scheduler *scheduler);

/* Begins a reading, unless one is under way. */
void survey_start(struct survey *survey);
