/* What an mLRS radio does with MSP: it passes on whole messages only, and its receiver polls the
 * flight controller for the pilot's telemetry. */
#pragma once

#include "mspd/sim/sim.h"

enum { SIM_OWN_POLLS = 5 };

struct sim_mlrs {
	struct sim_radio radio;
	struct msp_decoder decoder;
	int64_t own_poll_ms[SIM_OWN_POLLS];
};

void sim_mlrs_init(struct sim_mlrs *mlrs, const struct sim_config *config, int64_t now_ms);

void sim_mlrs_from_ground(struct sim_mlrs *mlrs, const uint8_t *bytes, size_t length,
			  int64_t now_ms);
void sim_mlrs_from_aircraft(struct sim_mlrs *mlrs, const struct msp_frame *reply, int64_t now_ms);

/* The receiver polls whatever the ground does not. True if such a request is due. */
bool sim_mlrs_own_poll(struct sim_mlrs *mlrs, struct msp_frame *request, int64_t now_ms);
