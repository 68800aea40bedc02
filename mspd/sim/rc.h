/* The firmware's RC input: the receiver, the MSP override on top of it, and the switches that the
 * channels select. Channels are in the receiver's order. */
#pragma once

#include "mspd/sim/settings.h"

enum {
	SIM_ROLL,
	SIM_PITCH,
	SIM_THROTTLE,
	SIM_YAW,
	SIM_STICKS,
	SIM_CHANNELS = 16,
	SIM_THROTTLE_LOW_US = 1100,
};

struct sim_rc_source {
	uint16_t us[SIM_CHANNELS];
	int64_t frame_ms, good_ms, bad_ms;
	bool up;
};

struct sim_rc {
	struct sim_rc_source receiver, override;
	uint16_t us[SIM_CHANNELS]; /* in force */
	uint64_t switches;	   /* by permanent id */
};

void sim_rc_init(struct sim_rc *rc, int64_t now_ms);

/* A frame whose sticks are not valid pulses counts for nothing. */
void sim_rc_frame(struct sim_rc_source *source, const uint16_t *us, size_t count, int64_t now_ms);

void sim_rc_step(struct sim_rc *rc, const struct sim_settings *settings, bool has_override,
		 int64_t now_ms);

bool sim_rc_switch(const struct sim_rc *rc, enum msp_box box);

/* -1 to 1, and 0 near the centre. */
double sim_rc_stick(const struct sim_rc *rc, int channel);
