/* jobd's leave for one operator to stream to a link, as the link keeps it; see muster-jobs(7). The
 * topic and the commands travel apart, so the link tells it of both. A zeroed grant allows nothing.
 */
#pragma once

#include "libcommon/jobs/messages.h"

enum { GRANT_DEFAULT_MS = 30000, GRANT_MAX_MS = 600000 };

struct grant {
	int64_t id; /* from the same series as the tasks of commands */
	char stream[NAME_SIZE], holder[NAME_SIZE];
	int64_t until_ms;
	int64_t last_task;
};

void grant_hear(struct grant *grant, const struct bus_message *message);

/* Any command that jobd sent after the grant ends it. */
void grant_note_command(struct grant *grant, int64_t task);

/* For when jobd or the bus is lost. */
void grant_drop(struct grant *grant);

/* Whether a frame that names this stream and id may be acted on. */
bool grant_allows(const struct grant *grant, const char *stream, int64_t id, int64_t now_ms);
