#include "libcommon/jobs/grant.h"

#include <string.h>

void grant_hear(struct grant *grant, const struct bus_message *message)
{
	struct jobs_grant heard;

	bus_read(message, jobs_grant_shape, &heard);
	grant->id = message->orphaned ? 0 : heard.id;
	grant->until_ms = message->stamp_ms + heard.lasts_ms;
	TEXT_SET(grant->stream, "%s", heard.stream);
	TEXT_SET(grant->holder, "%s", heard.holder);
}

void grant_note_command(struct grant *grant, int64_t task)
{
	if (grant->last_task < task)
		grant->last_task = task;
}

void grant_drop(struct grant *grant)
{
	grant->id = 0;
}

bool grant_allows(const struct grant *grant, const char *stream, int64_t id, int64_t now_ms)
{
	return id == grant->id && id > grant->last_task && now_ms < grant->until_ms &&
	       strcmp(stream, grant->stream) == 0;
}
