/* Flights through the API, the same on mavsim and on the real firmware. */
#pragma once

#include "test/system/broker/mavlink_rig.h"

/* Each is the main() of a test program. */
int mavlink_flights_run_commands(struct mavlink_kind kind);
int mavlink_flights_run_patrols(struct mavlink_kind kind);
int mavlink_flights_run_failsafes(struct mavlink_kind kind);
int mavlink_flights_run_plugins(struct mavlink_kind kind);
