/* A driver for the link core whose vehicle is whatever the test says. It knows no bus and no clock.
 *
 * It starts as a disarmed multirotor on the ground at SCRIPTED_HOME that can do everything, and
 * obeys at once: takeoff, goto and orbit put it in the air at the target, a patrol is running at
 * its first item, and land and return_home change the mode. A task ends only if the test says so.
 */
#pragma once

#include "libcommon/link/link.h"

#define SCRIPTED_HOME ((struct geo_point){ 47, 8 })

enum scripted_manner {
	SCRIPTED_OBEYS,
	SCRIPTED_REFUSES, /* "still flying its mission: use the radio" */
	SCRIPTED_IGNORES, /* its link never answers */
};

struct scripted_vehicle {
	/* Tests change the link's status and telemetry, as if the vehicle had reported them. */
	union {
		struct link link;
		struct {
			struct vehicle_status status;
			struct telemetry telemetry;
		};
	};
	enum scripted_manner manner;
	const char *refusals[COMMAND_PUBLIC_KINDS]; /* why it cannot do a command, or NULL */
	bool silent;				    /* its radio is cut, so all values age */
	bool seldom;				    /* it reports once a second, not four times */
	bool waits_for_pilot;			    /* a patrol starts as waiting */
	bool finishes;	 /* a takeoff, goto, landing or return is done after `task_ms` */
	int64_t task_ms; /* of running; if it is not 0, a patrol finishes too */

	/* The driver's own. */
	enum { SCRIPTED_IDLE, SCRIPTED_BEGIN, SCRIPTED_HALT, SCRIPTED_RESUME, SCRIPTED_RUN } doing;
	struct geo_point target;
	double height;
	int first_item;
	int64_t stepped_ms, ran_ms;
};

/* Initialise vehicle->link with the driver, and then park the vehicle. */
struct link_driver scripted_vehicle_driver(struct scripted_vehicle *vehicle);
void scripted_vehicle_park(struct scripted_vehicle *vehicle);

/* The vehicle reports all that it shows, unless it is silent. */
void scripted_vehicle_report(struct scripted_vehicle *vehicle, int64_t now_ms);

/* Carries out what the core has asked for. Call it before link_step(). */
void scripted_vehicle_step(struct scripted_vehicle *vehicle, int64_t now_ms);

/* Shows what would end a task in that way; done also lands and disarms. */
void scripted_vehicle_end_task(struct scripted_vehicle *vehicle, enum task_outcome outcome,
			       const char *why);
