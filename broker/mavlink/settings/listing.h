/* Reads all of a vehicle's parameters over a radio that loses frames. It knows no socket and no
 * clock. */
#pragma once

#include "broker/mavlink/settings/query.h"

/* All zeros is idle. */
struct mav_listing {
	enum mav_query_state state;
	struct parameter_list
		list; /* whole and sorted when done; before that by index, with gaps */
	struct error error;

	/* The rest is private. */
	const struct mav_out *out;
	int autopilot, recounts;
	size_t received, next_index, awaited;
	bool fills_gaps;
	int64_t due_ms, progress_ms;
};

void mav_listing_begin(struct mav_listing *listing, const struct mav_out *out, int autopilot,
		       int64_t now_ms);
void mav_listing_clear(struct mav_listing *listing);

/* Takes every message of the vehicle. Step it afterwards. */
void mav_listing_receive(struct mav_listing *listing, const struct mav_message *message,
			 int64_t now_ms);
int64_t mav_listing_step(struct mav_listing *listing, int64_t now_ms);
