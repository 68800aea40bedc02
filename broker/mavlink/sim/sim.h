/* Simulated vehicles behind one wire or radio: bytes and time go in, and bytes come out. */
#pragma once

#include "broker/mavlink/codec/signing.h"
#include "broker/mavlink/sim/vehicle.h"
#include "libcommon/sim/radio.h"

enum { MAVSIM_MAX_VEHICLES = 250 };

struct mavsim_link {
	enum sim_radio_mode radio;
	double loss_percent;
	uint32_t seed;
	const struct mav_key *key; /* with which the vehicles start, or NULL */
	int64_t wall_ms;	   /* at the start, for the stamps of signatures */

	/* Gets one frame at a time, and must not call back. */
	void (*to_ground)(void *context, const uint8_t *bytes, size_t length);
	void *context;
};

struct mavsim;

struct mavsim *mavsim_new(const struct mavsim_link *link, int64_t now_ms);
void mavsim_free(struct mavsim *sim);

/* The config's callback is not used. At most MAVSIM_MAX_VEHICLES. */
struct mavsim_vehicle *mavsim_add(struct mavsim *sim, struct mavsim_config config);

/* Call mavsim_step() after it. */
void mavsim_from_ground(struct mavsim *sim, const uint8_t *bytes, size_t length, int64_t now_ms);

/* Returns when to call again. */
int64_t mavsim_step(struct mavsim *sim, int64_t now_ms);

/* A line for every vehicle, or for the one whose sysid begins it, or "loss PERCENT". */
bool mavsim_say(struct mavsim *sim, const char *line, struct error *error);
