/* A simulated ArduPilot or PX4 vehicle: messages and time go in, and messages come out. It copies
 * what the real firmwares were seen to do, including the commands that they accept and then do not
 * carry out, or carry out dangerously. */
#pragma once

#include "broker/mavlink/codec/frame.h"
#include "broker/mavlink/sim/state.h"

struct mavsim_config {
	enum mavsim_firmware firmware;
	uint8_t sysid;
	uint64_t serial;
	struct geo_point place; /* where it stands at first */
	double altitude;	/* of the flat ground, above sea */
	struct geo_offset wind; /* the velocity of the air */
	double time_scale;	/* of motion; streams and the protocols keep to the given clock */
	bool auto_pilot;	/* flies each new mission, and swaps the battery after a flight */

	/* Must not call back into the vehicle. */
	void (*send)(void *context, const struct mav_message *message);
	void *context;
};

struct mavsim_vehicle {
	struct mavsim_config config;
	const struct mavsim_traits *traits;
	int64_t now_ms, boot_ms;
	int64_t flight_ms;	   /* runs at the time scale */
	double unflown_ms;	   /* less than one step of the motion */
	struct mav_target station; /* who sent the latest message */

	/* The truth, which tests may read. */
	struct sim_body body;
	const struct mavsim_mode *mode;
	bool armed, airborne;

	int64_t armed_ms, landed_flight_ms;
	bool has_flown; /* since it was armed */
	struct mavsim_place home;
	struct mavsim_nav nav;
	struct mavsim_list lists[3];
	struct mavsim_upload upload;
	struct mavsim_mission mission;
	struct mavsim_parameters parameters;
	struct mavsim_streams streams;
	struct mavsim_texts texts;
	struct mavsim_failsafes failsafes;
	struct mavsim_faults faults;
	struct mavsim_pilot pilot;
};

struct mavsim_truth {
	struct geo_point point;
	double height, speed, climb, heading;
	bool armed, failsafe;
	const char *mode;
};

/* At 47, 8 and 400 m, in still air and real time, with a serial number made from the sysid. */
struct mavsim_config mavsim_config_of(enum mavsim_firmware firmware, uint8_t sysid);

void mavsim_vehicle_init(struct mavsim_vehicle *vehicle, const struct mavsim_config *config,
			 int64_t now_ms);
void mavsim_vehicle_free(struct mavsim_vehicle *vehicle);

/* A message's target of 0 means everyone. Answers are sent before this returns. */
void mavsim_vehicle_receive(struct mavsim_vehicle *vehicle, struct mav_target from,
			    const struct mav_message *message, int64_t now_ms);

/* Moves it on to now, and returns when to call again. */
int64_t mavsim_vehicle_step(struct mavsim_vehicle *vehicle, int64_t now_ms);

/* One of the lines of mavsim(1), such as "pilot loiter", "gps off" or "set FS_GCS_ENABLE 1". */
bool mavsim_vehicle_say(struct mavsim_vehicle *vehicle, const char *line, struct error *error);

bool mavsim_vehicle_set(struct mavsim_vehicle *vehicle, const char *name, double value,
			struct error *error);

struct mavsim_truth mavsim_vehicle_truth(const struct mavsim_vehicle *vehicle);
