/* Puts a vehicle's stored mission on the bus: the requests `mission` and `mission_check` for
 * anyone, and `mission_upload` and `mission_save` through jobd; see muster-link(7). */
#pragma once

#include "libcommon/link/service.h"
#include "libcommon/mission/file.h"

struct mission_service;

/* The first two start work or refuse it. The driver calls mission_service_done() when it ends. */
struct mission_driver {
	/* A read joins any work that is under way. */
	bool (*read)(void *context, int64_t now_ms, struct error *reason);

	/* It may convert the file in place. With NULL it only saves. */
	bool (*change)(void *context, struct mission_file *upload, bool save, int64_t deadline_ms,
		       int64_t now_ms, struct error *reason);

	/* Whether the vehicle can fly the file. Adds `upload` and `vehicle_notes` to the answer. */
	bool (*check)(void *context, struct mission_file *file, int64_t now_ms, json_t *answer,
		      struct error *reason);

	/* The MissionOnAircraft of muster-api(7). */
	json_t *(*describe)(void *context, int64_t now_ms);

	void *context;
};

struct mission_service *mission_service_open(struct link_service *link_service,
					     const struct mission_driver *driver) NEVER_NULL;

/* Answers the calls that are still open. Close the link's service right afterwards. */
void mission_service_close(struct mission_service *service);

/* `changed` tells a change from a read. */
void mission_service_done(struct mission_service *service, bool changed, bool ok,
			  const char *message);
