/* A simulated vehicle behind a radio that loses frames, with the logic that reads and writes what
 * it stores, in virtual time. */
#pragma once

#include "broker/mavlink/missions/stored.h"
#include "broker/mavlink/settings/listing.h"
#include "broker/mavlink/settings/reader.h"
#include "broker/mavlink/sim/vehicle.h"
#include "test/support/test.h"

enum { RADIO_RIG_QUEUE = 4096 };

struct radio_rig_lane {
	struct {
		int64_t due_ms;
		struct mav_message message;
	} frames[RADIO_RIG_QUEUE];
	size_t first, count;
};

struct radio_rig {
	struct mavsim_vehicle vehicle;
	int64_t now_ms;
	double loss_percent;
	unsigned seed;
	struct radio_rig_lane up, down;
	void (*alter)(struct mav_message *message); /* on the way up; may be NULL */

	struct mav_out out;
	struct link link;
	bool speaks_v2, reads_settings;
	struct mav_transfer transfer;
	struct mav_stored stored;
	struct mav_settings settings;
	struct mav_listing listing;
	struct mav_query query;

	/* How the stored mission's last piece of work ended. */
	bool is_done, ok;
	struct error message;
};

/* Returns once the vehicle has been heard. */
struct radio_rig *radio_rig_start(enum mavsim_firmware firmware, double loss_percent,
				  unsigned seed);
void radio_rig_stop(struct radio_rig *rig);
void radio_rig_run(struct radio_rig *rig, int64_t ms);

#define RADIO_RIG_UNTIL(rig, condition)                                       \
	for (int64_t limit_ms = (rig)->now_ms + 200000; !(condition);) {      \
		ck_assert_msg((rig)->now_ms < limit_ms, "never " #condition); \
		radio_rig_run(rig, 5);                                        \
	}
