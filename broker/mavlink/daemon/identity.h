/* Whether whoever uses a vehicle's system id is that vehicle. A named vehicle is pinned to its
 * autopilot's serial number, which is asked for again after each silence. */
#pragma once

#include "broker/mavlink/codec/frame.h"
#include "broker/mavlink/out.h"
#include "libcommon/link/connector.h"

enum identity_state { IDENTITY_UNCHECKED, IDENTITY_CONFIRMED, IDENTITY_STRANGER };

struct identity {
	struct connector *connector;
	const struct mav_out *out;
	uint8_t sysid;
	bool pins;

	enum identity_state state;
	int64_t doubted_ms, ask_due_ms;
	uint64_t asks;
};

bool mav_is_autopilot_heartbeat(const struct mav_frame *frame);
bool mav_is_armed_heartbeat(const struct mav_frame *frame);

/* The serial number of a PX4 simulator with this system id, which they all share. */
void identity_simulated_serial(uint8_t sysid, char serial[PIN_SIZE]);

void identity_doubt(struct identity *identity, int64_t now_ms);
void identity_hear(struct identity *identity, const struct mav_autopilot_version *version);

/* Call while the vehicle is heard. */
int64_t identity_step(struct identity *identity, int64_t now_ms);

/* Whether it is confirmed, or there is no pin to hold it to. */
bool identity_is_trusted(const struct identity *identity);

/* Whether its reports may be shown. Those of one that does not answer are, after a short wait. */
bool identity_is_shown(const struct identity *identity, int64_t now_ms);
