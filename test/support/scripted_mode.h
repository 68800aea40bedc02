/* An onboard mode for tests in virtual time: it offers its points one after another. */
#pragma once

#include "libcommon/link/link.h"

struct scripted_mode {
	struct onboard_beat beat;
	const struct geo_point *points;
	int count;
	bool dead;
	int64_t due_ms;
	struct error refusal; /* of its last heartbeat, or "" */
};

/* Named TOUR. Borrows the points. */
struct scripted_mode scripted_mode_of(const struct geo_point *points, int count);

/* Sends a heartbeat if one is due, and says whether it did. */
bool scripted_mode_step(struct scripted_mode *mode, struct link *link, int64_t now_ms);

/* Selects it for the job "job", at a height of 15 m. */
struct command scripted_mode_command(void);
