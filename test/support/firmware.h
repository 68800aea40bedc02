/* The SITL of ArduPilot or PX4, with a pilot, and a radio to the ground station that can be cut.
 * ARDUPILOT names a built source tree and PX4_SITL a build folder; a test skips without them. */
#pragma once

#include "test/support/process.h"

enum firmware_kind { FIRMWARE_COPTER, FIRMWARE_PLANE, FIRMWARE_ROVER, FIRMWARE_PX4 };
extern const char *const firmware_names[]; /* copter, plane, rover and px4 */

#define FIRMWARE_LAT 47.397742
#define FIRMWARE_LON 8.545594
#define FIRMWARE_ALTITUDE_M 488.0

struct firmware_options {
	enum firmware_kind kind;
	const char *station; /* HOST:PORT, to which its radio sends */
	int sysid;	     /* 0 is 1. A test has one PX4, and a machine one of each sysid */
	int speedup;	     /* 0 is 1 */
	double east_m;	     /* of the place above */
	const char *const *parameters; /* ARGS("NAME=VALUE", ...), or NULL */
};

struct firmware;

/* Skips the test unless that firmware is there. Call it, and then network_isolate(), before
 * starting anything: the firmwares listen on fixed ports of every address. */
void firmware_need(enum firmware_kind kind);

/* Returns once it speaks. ArduPilot can arm some 40 simulated seconds later. */
struct firmware *firmware_start(const char *dir, const struct firmware_options *given);
void firmware_stop(struct firmware *firmware);

/* Takes one of these lines: radio on, radio off, rc on, rc off, gps on, gps off, battery critical,
 * arm, pilot loiter (the pilot takes it, and it stays), pilot guided and pilot auto. */
void firmware_say(struct firmware *firmware, const char *line);

/* This goes to the vehicle even while the radio is off. */
void firmware_set(struct firmware *firmware, const char *name, double value, bool is_integer);
