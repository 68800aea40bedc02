/* Patrols that the pilot starts, from the API down to the aircraft and back into the history. Each
 * airframe, simulated and real, has a program of its own so that they fly side by side. */
#pragma once

#include "test/support/aircraft.h"

int observed_patrol_run(struct aircraft_kind kind);
