/* The way between the ground and a simulated vehicle's serial port: a wire, a telemetry radio, or
 * an mLRS radio with its WLAN bridge, and their faults. It carries the messages of any protocol. */
#pragma once

#include "libcommon/sim/random.h"

enum { SIM_MAX_DATAGRAM = 256, SIM_QUEUE_PACKETS = 256 };

enum sim_radio_mode {
	SIM_RADIO_NONE, /* a wire */
	SIM_RADIO_FLRC,
	SIM_RADIO_50HZ,
	SIM_RADIO_31HZ,
	SIM_RADIO_19HZ,
	SIM_RADIO_57600, /* a serial telemetry radio of that many baud */
};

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

struct sim_message {
	const uint8_t *bytes;
	size_t length;
	size_t air_bytes; /* what it takes in radio frames, which may leave out its header */
};

struct sim_radio {
	/* The faults, which may be changed at any time. Loss is of messages, each way. The others
	 * strike only on the way to the ground. */
	bool cut;
	double loss_percent, corrupt_percent, noise_percent;
	struct sim_message noise; /* what noise puts before a message */
	size_t fragment;	  /* if not 0, bytes arrive in random pieces of at most this size */

	enum sim_radio_mode mode;
	struct sim_random random;
	struct sim_lane uplink, downlink;
	struct sim_queue up, down;
};

void sim_radio_init(struct sim_radio *radio, enum sim_radio_mode mode, uint32_t seed,
		    int64_t now_ms);

/* The first returns false if the message is lost. */
bool sim_radio_send_up(struct sim_radio *radio, struct sim_message message, int64_t now_ms);
void sim_radio_send_down(struct sim_radio *radio, struct sim_message message, int64_t now_ms);

/* Each takes the next piece that has arrived by now, and returns its length or 0. */
size_t sim_radio_to_vehicle(struct sim_radio *radio, uint8_t out[SIM_MAX_DATAGRAM], int64_t now_ms);
size_t sim_radio_to_ground(struct sim_radio *radio, uint8_t *out, size_t capacity, int64_t now_ms);

/* How much of the buffer on the way to the ground is free, in percent. */
int sim_radio_room(const struct sim_radio *radio, int64_t now_ms);

/* When the next piece reaches the ground, or NEVER. */
int64_t sim_radio_next_ms(const struct sim_radio *radio);
