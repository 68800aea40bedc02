/* Every bundled plugin through the same mishaps, on a simulated copter behind mspd. A plugin takes
 * a row of the table in mishaps.c, and two test programs. */
#pragma once

/* Hold and resume; a takeover; a failsafe. */
int mishaps_run_interruptions(const char *name);

/* Its own death, which takes a lease's time. */
int mishaps_run_death(const char *name);
