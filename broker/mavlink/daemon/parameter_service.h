/* Puts a vehicle's parameters on the bus: the requests `parameters` and `doctor` for anyone, and
 * `param_set` through jobd; see muster-link(7). */
#pragma once

#include "broker/mavlink/settings/listing.h"
#include "broker/mavlink/settings/reader.h"
#include "libcommon/link/service.h"

enum { MAV_MAX_PARAMETER_CALLS = 16 };

struct mav_parameter_call {
	struct bus_call *call; /* NULL while it is free */
	enum { MAV_CALL_GET, MAV_CALL_SET, MAV_CALL_LIST, MAV_CALL_DOCTOR } kind;
	struct mav_query *query;
	uint64_t readings; /* of the settings, when a doctor's call came */
};

struct mav_parameter_service {
	struct link_service *service;
	int sysid;
	bool watches; /* the settings are read unasked */
	struct mav_settings settings;
	struct mav_listing listing;
	struct mav_parameter_call calls[MAV_MAX_PARAMETER_CALLS];
};

/* Set the first three members, and the first two of the settings, before this. */
void mav_parameter_service_open(struct mav_parameter_service *parameters);

/* Refuses the calls that are open, and forgets all that was read. */
void mav_parameter_service_reset(struct mav_parameter_service *parameters, const char *cause);

void mav_parameter_service_receive(struct mav_parameter_service *parameters,
				   const struct mav_message *message, int64_t now_ms);
int64_t mav_parameter_service_step(struct mav_parameter_service *parameters, int64_t now_ms);
