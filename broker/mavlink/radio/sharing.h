/* The rules for other ground stations on Muster's radio. It knows no socket and no clock. */
#pragma once

#include "broker/mavlink/codec/frame.h"
#include "libcommon/link/link.h"

enum sharing_level { SHARING_READ, SHARING_WRITE, SHARING_FLY };
extern const char *const sharing_level_names[];

enum sharing_effect {
	SHARING_KEPT_BACK, /* heartbeats and stream rates, which are Muster's to send */
	SHARING_READS,
	SHARING_CHANGES_SETUP,
	SHARING_CHANGES_MISSION,
	SHARING_OPERATES, /* sticks, cameras, servos, and whatever is not known to do less */
	SHARING_STEERS,
};

enum sharing_effect sharing_effect_of(const struct mav_message *message);

/* `link` is NULL for a message that names no one vehicle. */
bool sharing_allows(enum sharing_level level, enum sharing_effect effect, const struct link *link,
		    int64_t now_ms, struct error *reason);

/* Whether an allowed message takes the vehicle from Muster, as its pilot can. */
bool sharing_takes_over(enum sharing_effect effect, const struct link *link);

/* What the vehicle would answer if it refused the request itself. False if that is nothing. */
bool sharing_refusal(const struct mav_message *request, struct mav_message *answer);

/* An autopilot has one mission transfer at a time, and most stations use the same ids as Muster.
 * So one side at a time may speak that protocol, and Muster goes first. Zeroed, neither has. */
struct mission_turn {
	int64_t muster_ms, station_ms; /* the latest message of each one's transfer */
	bool station_is_busy;
	struct mav_sender station;
	uint8_t station_list;
};

bool mission_turn_covers(uint32_t id);

/* Muster sends such a message. Returns true if a station's transfer must first be ended, by
 * sending `cancel` as `turn->station`. */
bool mission_turn_take(struct mission_turn *turn, struct mav_message *cancel, int64_t now_ms);

/* Whether a station may send this one now. */
bool mission_turn_admit(struct mission_turn *turn, const struct mav_frame *frame, int64_t now_ms);

/* Whether the vehicle's message belongs to a station's transfer, and not to Muster's. */
bool mission_turn_is_stations(struct mission_turn *turn, uint32_t id, int64_t now_ms);
