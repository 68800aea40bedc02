/* The part of iNAV's configuration that the simulator obeys, and what differs by build. */
#pragma once

#include "mspd/sim/sim.h"

enum sim_setting {
	SIM_RECEIVER_TYPE,
	SIM_OVERRIDE_CHANNELS,
	SIM_FAILSAFE_DELAY,
	SIM_FAILSAFE_RECOVERY_DELAY,
	SIM_FAILSAFE_PROCEDURE,
	SIM_FAILSAFE_MISSION_DELAY,
	SIM_MISSION_RESTART,
	SIM_MAX_SAFE_DISTANCE,
	SIM_LOAD_ON_BOOT,
	SIM_WP_RADIUS,
	SIM_AUTO_SPEED,
	SIM_MAX_AUTO_SPEED,
	SIM_LOITER_RADIUS,
	SIM_RTH_ALTITUDE,
	SIM_RTH_ALLOW_LANDING,
	SIM_MIN_RTH_DISTANCE,
	SIM_DISARM_ON_LANDING,
	SIM_MIN_SATELLITES,
	SIM_FIX_ESTIMATION,
	SIM_SETTING_COUNT,
};

enum { SIM_MAX_GEOZONES = 63, SIM_MAX_VERTICES = 126 };

struct sim_settings {
	int64_t values[SIM_SETTING_COUNT];
	struct msp_mode_ranges ranges;
	struct msp_geozone zones[SIM_MAX_GEOZONES];
	struct msp_geozone_vertex vertices[SIM_MAX_VERTICES];
	size_t vertex_count;
};

/* The setup and channel plan of mspsim(1). */
void sim_settings_init(struct sim_settings *settings, const struct sim_config *config);

/* -1 if this firmware has no such setting. */
int sim_settings_find(const char *name, int firmware);
size_t sim_settings_width(enum sim_setting setting);

/* Both refuse a value that is out of range. */
bool sim_settings_from_wire(enum sim_setting setting, struct reader *raw, int64_t *out);
bool sim_settings_from_text(enum sim_setting setting, const char *text, int64_t *out,
			    struct error *error);

/* A setting that iNAV keeps in centimetres. */
double sim_settings_metres(const struct sim_settings *settings, enum sim_setting setting);

struct msp_box_ids sim_settings_boxes(const struct sim_config *config);
