/* A simulated iNAV aircraft with its pilot and its radio link. Bytes and time go in and bytes come
 * out, so an hour of flight is a fast unit test. The same seed gives the same run. Time is in
 * milliseconds from any start, and never goes back. See mspsim(1). */
#pragma once

#include "libcommon/sim/body.h"
#include "libcommon/sim/radio.h"
#include "mspd/msp/payload.h"

enum { SIM_LINE_SIZE = 128, SIM_MAX_LINES = 64 };

enum sim_receiver { SIM_RECEIVER_CRSF, SIM_RECEIVER_MSP };

struct sim_config {
	enum sim_airframe airframe;
	enum sim_receiver receiver;
	int firmware; /* 7, 8 or 9 */
	uint32_t uid; /* its first word */
	double home_lat, home_lon, home_altitude;
	double wind_speed, wind_from; /* m/s and degrees */
	double time_scale; /* of motion, holds and battery drain; never of the protocol */
	bool auto_pilot;

	enum sim_radio_mode radio;
	double loss_percent; /* of frames, each way */
	size_t fragment;     /* if not 0, replies come in random pieces of at most this size */
	uint32_t seed;

	/* Both may be NULL. The first sees each request that reaches the firmware; the second is
	 * told when a line has been carried out, with NULL or why it failed. */
	void (*on_request)(void *context, const struct msp_frame *request);
	void (*on_done)(void *context, const char *line, const char *failure);
	void *context;
};

/* What is really so, whatever the aircraft reports. */
struct sim_truth {
	bool armed, failsafe;
	double lat, lon, height, speed, heading;
	struct msp_nav_status nav;
};

struct sim;

/* iNAV 9 on a wire, at 47 N, 8 E and 400 m, in real time. */
struct sim_config sim_config_of(enum sim_airframe airframe);

/* The aircraft stands at home, ready to arm. */
struct sim *sim_new(const struct sim_config *config, int64_t now_ms);
void sim_free(struct sim *sim);

/* Sets and saves one of iNAV's settings, with the value as its command line takes it. */
bool sim_set(struct sim *sim, const char *name, const char *value, struct error *error);

void sim_advance(struct sim *sim, int64_t now_ms);

/* When sim_advance() may next have something for sim_receive(). */
int64_t sim_next_ms(const struct sim *sim);

/* From the ground; advances to now_ms first. On a wire the reply is there at once. */
void sim_send(struct sim *sim, const void *bytes, size_t length, int64_t now_ms);

/* The next piece for the ground, or 0. A capacity of SIM_MAX_DATAGRAM always takes it whole. */
size_t sim_receive(struct sim *sim, void *out, size_t capacity);

/* Queues a line for the pilot, such as "takeoff 15". Lines are carried out in turn as time
 * advances. Fails on a line that means nothing, and when SIM_MAX_LINES are waiting. */
bool sim_say(struct sim *sim, const char *line, struct error *error);

/* The lines that are not done yet. */
size_t sim_lines_waiting(const struct sim *sim);

struct sim_truth sim_truth(const struct sim *sim);
