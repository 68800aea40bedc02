#include "libcommon/jobs/grant.h"

#include <string.h>

void grant_hear(struct grant *grant, const struct bus_message *message)
{
	struct error error;
	json_t *json = message->cleared || message->orphaned
			       ? NULL
			       : json_parse(message->payload, message->length, &error);

	grant->id = json_get_integer(json, "id");
	grant->until_ms = message->stamp_ms + json_get_integer(json, "lasts_ms");
	TEXT_SET(grant->stream, "%s", json_get_text(json, "stream"));
	TEXT_SET(grant->holder, "%s", json_get_text(json, "operator"));
	json_decref(json);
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
