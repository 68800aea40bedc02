/* Puts the aircraft's stored mission on the bus: the requests `mission` and `mission_check` for
 * anyone, and `mission_upload` and `mission_save` through jobd; see muster-link(7). */
#pragma once

#include "libcommon/link/service.h"
#include "mspd/inav/scheduler.h"

struct stored_service;

struct stored_service *stored_service_open(struct link_service *link_service,
					   struct scheduler *scheduler) NEVER_NULL;

/* Answers the calls that are still open. The scheduler must not step afterwards. */
void stored_service_close(struct stored_service *service);
