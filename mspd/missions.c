#include "mspd/missions.h"

#include "libcommon/base/clock.h"

static bool start_reading(void *stored, int64_t now_ms, struct error *reason)
{
	return stored_begin(stored, &(struct stored_order){ .deadline_ms = NEVER }, now_ms, reason);
}

static bool change(void *stored, struct mission_file *upload, bool save, int64_t deadline_ms,
		   int64_t now_ms, struct error *reason)
{
	return stored_change(stored, upload, save, deadline_ms, now_ms, reason);
}

static bool check(void *stored, struct mission_file *file, int64_t now_ms, json_t *answer,
		  struct error *reason)
{
	return stored_check(stored, file, now_ms, answer, reason);
}

static json_t *describe(void *stored, int64_t now_ms)
{
	return stored_to_json(stored, now_ms);
}

static void on_done(void *context, bool changed, bool ok, const char *message)
{
	mission_service_done(((struct missions *)context)->service, changed, ok, message);
}

void missions_open(struct missions *missions, struct link_service *link_service,
		   struct scheduler *scheduler)
{
	const struct mission_driver driver = { start_reading, change, check, describe,
					       &missions->stored };

	stored_init(&missions->stored, scheduler, on_done, missions);
	missions->service = mission_service_open(link_service, &driver);
}
