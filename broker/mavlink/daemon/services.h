/* What a vehicle's link serves besides commands: its stored mission and its parameters. */
#pragma once

#include "broker/mavlink/daemon/parameter_service.h"
#include "broker/mavlink/daemon/upload_mark.h"
#include "broker/mavlink/missions/stored.h"
#include "libcommon/link/mission_service.h"

struct mav_vehicle;

struct mav_services {
	struct mav_stored stored;
	struct upload_mark upload_mark;
	struct mission_service *missions;
	struct mav_parameter_service parameters;
};

void mav_services_open(struct mav_vehicle *vehicle);
void mav_services_close(struct mav_vehicle *vehicle);

/* These three follow the driver's functions of the same names. */
void mav_services_receive(struct mav_vehicle *vehicle, const struct mav_message *message,
			  int64_t now_ms);
void mav_services_restart(struct mav_vehicle *vehicle);
int64_t mav_services_step(struct mav_vehicle *vehicle, int64_t now_ms);
