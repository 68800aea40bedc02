/* One system id as a link of the fleet: which source is the vehicle, what of its traffic reaches
 * the driver, and what may be sent to it. */
#pragma once

#include "broker/mavlink/daemon/identity.h"
#include "broker/mavlink/daemon/router.h"
#include "broker/mavlink/daemon/services.h"
#include "broker/mavlink/radio/sequence.h"
#include "broker/mavlink/radio/streams.h"

struct mav_vehicle {
	struct router *router;
	uint8_t sysid, compid; /* the second is its autopilot's */
	struct link link;
	struct mav_out out;
	struct mav_driver driver;
	struct mav_services services;
	struct link_service *service;
	struct connector *connector;
	struct raw_log *raw_log;
	char simulated_serial[PIN_SIZE];

	struct mav_source *source; /* NULL until its first heartbeat */
	int64_t heard_ms;
	bool is_live, speaks_v2;
	uint32_t uptime_ms;
	struct identity identity;
	struct streams streams;
	struct sequence sequence;
	struct mission_turn mission_turn;
	int64_t takeover_ms; /* the last by another station */

	/* The frame that the connector is judging, and whether other stations may see it. */
	const struct mav_frame *frame;
	bool is_private;

	/* Whether position or attitude has come since the last step, and the last step after one.
	 */
	bool has_samples;
	int64_t sampled_ms, booked_step_ms;

	/* The latest, and whether the driver has yet to get it. */
	struct mav_heartbeat heartbeat;
	bool owes_heartbeat;

	/* A second source with this system id: when it last spoke, and when both last did. */
	char rival[ADDRESS_TEXT_SIZE];
	int64_t rival_ms, doubled_ms;
	bool is_doubled;
	bool is_stranded; /* Muster would command it, but for that */

	uint64_t bad_signatures, sent_frames, sent_bytes;
};

/* NULL on failure. */
struct mav_vehicle *mav_vehicle_open(struct router *router, uint8_t sysid, struct error *error);
void mav_vehicle_close(struct mav_vehicle *vehicle);

/* Whether the frame is sure to be one that other stations may see. */
bool mav_vehicle_shares(const struct mav_vehicle *vehicle, const struct mav_source *source,
			const struct mav_frame *frame);

/* Takes any frame with its system id. Returns whether other stations may see it. */
bool mav_vehicle_receive(struct mav_vehicle *vehicle, struct mav_source *source,
			 const struct mav_frame *frame, int64_t now_ms);

/* Sends on a station's frame that the rules allow. False if it cannot go now. */
bool mav_vehicle_pass(struct mav_vehicle *vehicle, const struct mav_frame *frame,
		      enum sharing_effect effect, const char *station, int64_t now_ms);

void mav_vehicle_note_sent(struct mav_vehicle *vehicle, const uint8_t *bytes, size_t length);
void mav_vehicle_note_bad_signature(struct mav_vehicle *vehicle, const char *problem,
				    int64_t now_ms);
