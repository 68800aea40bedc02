#pragma once

#include "test/support/aircraft.h"

/* Follow on a copter at authority `guided`, whose pilot has to give it position hold with GCS NAV,
 * and then takes that away. */
void guided_follow_run(struct aircraft_kind kind);
