/* What the files of the simulated vehicle call in each other. */
#pragma once

#include "broker/mavlink/sim/vehicle.h"

enum { MAVSIM_FLIGHT_STEP_MS = 50 };

static inline bool mavsim_is(const struct mavsim_vehicle *vehicle, unsigned firmwares)
{
	return firmwares & 1U << vehicle->config.firmware;
}

static inline bool mavsim_in(const struct mavsim_vehicle *vehicle, enum mavsim_behaviour behaviour)
{
	return vehicle->mode->behaviour == behaviour;
}

static inline double mavsim_setting(const struct mavsim_vehicle *vehicle, enum mavsim_setting which)
{
	return vehicle->parameters.settings[which];
}

/* vehicle.c */
void mavsim_send(struct mavsim_vehicle *vehicle, const struct mav_message *message);
void mavsim_text(struct mavsim_vehicle *vehicle, uint8_t severity, const char *format, ...)
	PRINTF_LIKE(3, 4);
void mavsim_reboot(struct mavsim_vehicle *vehicle);
struct mavsim_place mavsim_here(const struct mavsim_vehicle *vehicle);
struct geo_offset mavsim_offset_of(const struct mavsim_vehicle *vehicle, int32_t lat, int32_t lon);
double mavsim_height_of(const struct mavsim_vehicle *vehicle, uint8_t frame, double z);

/* A place as messages give it: in 1e-7 degrees, and metres above sea. */
struct mavsim_global {
	int32_t lat, lon;
	float altitude;
};
struct mavsim_global mavsim_global_of(const struct mavsim_vehicle *vehicle,
				      struct mavsim_place place);

/* modes.c. Each that returns false has said why in a text. */
bool mavsim_enter(struct mavsim_vehicle *vehicle, const struct mavsim_mode *mode);
bool mavsim_switch_to(struct mavsim_vehicle *vehicle, enum mavsim_behaviour behaviour);
const char *mavsim_arming_obstacle(const struct mavsim_vehicle *vehicle); /* or NULL */
void mavsim_report_checks(struct mavsim_vehicle *vehicle);
bool mavsim_arm(struct mavsim_vehicle *vehicle, bool forced);
void mavsim_disarm(struct mavsim_vehicle *vehicle);
void mavsim_watch_ground(struct mavsim_vehicle *vehicle);

/* nav.c */
void mavsim_begin_leg(struct mavsim_vehicle *vehicle, enum mavsim_leg leg,
		      struct mavsim_place goal);
void mavsim_stay(struct mavsim_vehicle *vehicle);
void mavsim_take_off(struct mavsim_vehicle *vehicle, double height);
void mavsim_return(struct mavsim_vehicle *vehicle);
void mavsim_land(struct mavsim_vehicle *vehicle);
struct mavsim_place mavsim_stopping_place(const struct mavsim_vehicle *vehicle);
void mavsim_move(struct mavsim_vehicle *vehicle);

/* commands.c, ardupilot.c and px4.c. Both forms of a command come as a COMMAND_INT. */
struct mavsim_command {
	struct mav_command_int wire;
	bool was_long;
};
struct mavsim_handler {
	uint16_t command; /* 0 ends a table */
	unsigned firmwares;
	uint8_t (*run)(struct mavsim_vehicle *vehicle, const struct mavsim_command *command);
};
extern const struct mavsim_handler mavsim_ardupilot_handlers[], mavsim_px4_handlers[];
void mavsim_on_command(struct mavsim_vehicle *vehicle, const struct mav_message *message);
void mavsim_acknowledge(struct mavsim_vehicle *vehicle, uint16_t command, uint8_t result,
			struct mav_target to);
void mavsim_on_position_target(struct mavsim_vehicle *vehicle, const struct mav_message *message);

/* lists.c and items.c */
void mavsim_on_list_message(struct mavsim_vehicle *vehicle, const struct mav_message *message);
void mavsim_upload_step(struct mavsim_vehicle *vehicle);
uint8_t mavsim_store_form(const struct mavsim_vehicle *vehicle, struct mav_mission_item_int *item);

/* mission.c */
bool mavsim_has_mission(const struct mavsim_vehicle *vehicle);
bool mavsim_mission_begins_with_takeoff(const struct mavsim_vehicle *vehicle);
bool mavsim_mission_find(const struct mavsim_vehicle *vehicle, uint16_t command, size_t *index);
size_t mavsim_mission_shown_index(const struct mavsim_vehicle *vehicle);
void mavsim_mission_run(struct mavsim_vehicle *vehicle);
void mavsim_mission_rewind(struct mavsim_vehicle *vehicle);
bool mavsim_mission_set_index(struct mavsim_vehicle *vehicle, size_t index);
void mavsim_mission_changed(struct mavsim_vehicle *vehicle);
void mavsim_mission_step(struct mavsim_vehicle *vehicle);
void mavsim_report_reached(struct mavsim_vehicle *vehicle, size_t index);

/* parameters.c */
void mavsim_parameters_init(struct mavsim_vehicle *vehicle);
void mavsim_on_parameter_message(struct mavsim_vehicle *vehicle, const struct mav_message *message);
void mavsim_parameters_step(struct mavsim_vehicle *vehicle);

/* streams.c and reports.c */
struct mavsim_report {
	uint32_t id;
	unsigned firmwares;
	/* False if there is nothing to say now. */
	bool (*write)(const struct mavsim_vehicle *vehicle, struct mav_message *message);
	int px4_interval_ms; /* unasked */
	bool in_data_stream; /* ArduPilot sends it at the rate of REQUEST_DATA_STREAM */
};
extern const struct mavsim_report mavsim_reports[];
extern const size_t mavsim_report_count;
void mavsim_streams_init(struct mavsim_vehicle *vehicle);
bool mavsim_report_now(struct mavsim_vehicle *vehicle, uint32_t id);
bool mavsim_set_interval(struct mavsim_vehicle *vehicle, uint32_t id, double interval_us);
void mavsim_on_data_stream(struct mavsim_vehicle *vehicle, const struct mav_message *message);
void mavsim_on_radio_status(struct mavsim_vehicle *vehicle, const struct mav_message *message);
int64_t mavsim_streams_step(struct mavsim_vehicle *vehicle);

/* failsafe.c and fence.c */
bool mavsim_in_failsafe(const struct mavsim_vehicle *vehicle);
double mavsim_battery_share(const struct mavsim_vehicle *vehicle);
void mavsim_on_heartbeat(struct mavsim_vehicle *vehicle, const struct mav_message *message);
void mavsim_failsafes_step(struct mavsim_vehicle *vehicle);
uint8_t mavsim_fence_breach(const struct mavsim_vehicle *vehicle, struct mavsim_place place);
bool mavsim_fence_is_whole(const struct mavsim_list *fence);

/* pilot.c */
void mavsim_pilot_step(struct mavsim_vehicle *vehicle);
