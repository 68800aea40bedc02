/* mavlinkd's figures, for the link topic and for the metrics. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/bus/metrics.h"

/* The context of the first two is a struct mav_vehicle, and of the third the router. */
void mav_report_link(void *context, json_t *report, int64_t now_ms);
metrics_collector mav_report_vehicle;
metrics_collector mav_report_ports;
