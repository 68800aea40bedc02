/* Joins the iNAV aircraft's stored mission to the link's mission service. */
#pragma once

#include "libcommon/link/mission_service.h"
#include "mspd/inav/stored.h"

struct missions {
	struct stored stored;
	struct mission_service *service;
};

/* End it with mission_service_close(), after which the scheduler must not step. */
void missions_open(struct missions *missions, struct link_service *link_service,
		   struct scheduler *scheduler);
