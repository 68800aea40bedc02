/* Flights that the ground commands at the authority `modes`, from the API down to the aircraft. One
 * script flies each airframe, simulated and real, in programs that run side by side. */
#pragma once

#include "test/support/aircraft.h"

int commanded_flight_run(struct aircraft_kind kind);
int commanded_patrol_run(struct aircraft_kind kind);
int commanded_gps_loss_run(struct aircraft_kind kind);
int commanded_mishaps_run(struct aircraft_kind kind);
int commanded_low_hover_run(struct aircraft_kind kind);
