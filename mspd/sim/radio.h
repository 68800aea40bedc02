/* The way between the ground and the flight controller's serial port: a wire, or mLRS with its WLAN
 * bridge, and the faults of either. */
#pragma once

#include "mspd/sim/sim.h"

enum { SIM_QUEUE_PACKETS = 256, SIM_OWN_POLLS = 5 };

struct sim_packet {
	int64_t due_ms;
	size_t length;
	uint8_t bytes[SIM_MAX_DATAGRAM];
};

/* What does not fit is dropped, as by a full serial buffer. */
struct sim_queue {
	struct sim_packet packets[SIM_QUEUE_PACKETS];
	size_t first, count;
};

/* One direction over the air: the latest radio frame in use, and the room left in it. */
struct sim_lane {
	int64_t frame_ms;
	size_t room;
};

struct sim_radio {
	enum sim_radio_mode mode;
	bool cut;
	double loss_percent, corrupt_percent, noise_percent;
	size_t fragment;
	unsigned short random[3];

	struct msp_decoder decoder; /* mLRS passes on whole messages only */
	struct sim_lane uplink, downlink;
	struct sim_queue up, down;
	int64_t own_poll_ms[SIM_OWN_POLLS];
};

void sim_radio_init(struct sim_radio *radio, const struct sim_config *config, int64_t now_ms);

void sim_radio_from_ground(struct sim_radio *radio, const uint8_t *bytes, size_t length,
			   int64_t now_ms);
void sim_radio_from_aircraft(struct sim_radio *radio, const struct msp_frame *reply,
			     int64_t now_ms);

/* Each takes the next piece that has arrived by now, and returns its length or 0. */
size_t sim_radio_to_aircraft(struct sim_radio *radio, uint8_t out[SIM_MAX_DATAGRAM],
			     int64_t now_ms);
size_t sim_radio_to_ground(struct sim_radio *radio, uint8_t *out, size_t capacity, int64_t now_ms);

/* The receiver polls for the pilot's radio whatever the ground does not. True if one is due. */
bool sim_radio_own_poll(struct sim_radio *radio, struct msp_frame *request, int64_t now_ms);

/* When the next piece reaches the ground, or NEVER. */
int64_t sim_radio_next_ms(const struct sim_radio *radio);
