/* What a vehicle's parameters mean for each authority level. */
#pragma once

#include "broker/mavlink/settings/reader.h"
#include "libcommon/vehicle/status.h"

/* Whether it returns, lands or stops when this station falls silent while steering it. */
enum truth mav_station_failsafe(const struct mav_settings *settings);

/* The Diagnosis of muster-api(7), for the vehicle of that name. */
json_t *mav_diagnose(const struct mav_settings *settings, const struct vehicle_status *status,
		     const char *name);
