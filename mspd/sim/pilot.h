/* The person with the transmitter, who carries out the lines of mspsim(1) one after another. */
#pragma once

#include "mspd/sim/aircraft.h"

enum { SIM_ARM_CHANNEL = 4, SIM_MODE_CHANNEL, SIM_CONSENT_CHANNEL, SIM_GROUND_CHANNEL };

struct sim_verb;

struct sim_line {
	char text[SIM_LINE_SIZE];
	const struct sim_verb *verb;
	double first, second; /* numbers, or the index of a word */
};

struct sim_pilot {
	struct sim_aircraft *aircraft;
	struct sim_radio *radio;
	struct sim_line lines[SIM_MAX_LINES];
	size_t first, count;
	int stage; /* of the first line, from 1; 0 before it starts */
	int64_t stage_ms;
	const char *failure; /* of the last line that ended, or NULL */
};

bool sim_pilot_say(struct sim_pilot *pilot, const char *line, struct error *error);
void sim_pilot_tick(struct sim_pilot *pilot);

/* A setting by name, as `set` changes and saves it. */
bool sim_pilot_set(struct sim_aircraft *aircraft, const char *name, const char *value,
		   struct error *error);

/* A pilot who needs no lines, flies each new mission once, and arms and consents when the ground
 * streams its override. Zeroed, it waits for either. */
struct sim_routine {
	enum { SIM_WAITING, SIM_ARMING, SIM_CONSENTING, SIM_HANDING_OVER, SIM_FLYING } step;
	bool consented;
	int64_t armed_ms; /* when it was last seen armed */
	int64_t busy_ms;  /* when the aircraft was last on its way somewhere */
};

void sim_routine_tick(struct sim_routine *routine, struct sim_pilot *pilot);
