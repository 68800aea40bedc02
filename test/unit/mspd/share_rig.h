/* mspd's scheduler with its sharing, and a simulated aircraft at the end of a slow serial line, in
 * virtual time. */
#pragma once

#include "mspd/inav/inav.h"
#include "mspd/share/share.h"
#include "mspd/sim/sim.h"
#include "test/support/test.h"

struct share_rig_line {
	int round_trip_ms;
	int bytes_per_s; /* each way; 0 for no limit */
	int firmware;	 /* 0 for 9 */
	bool share_writes;
};

/* What one of the sharing clients has been sent. */
struct share_rig_guest {
	int replies, errors;
	struct msp_frame last;
	uint8_t payload[MSP_MAX_PAYLOAD];
};

struct share_rig {
	int64_t now_ms, due_ms;
	struct share_rig_line line;
	struct sim *sim;
	struct link link;
	struct inav inav;
	struct scheduler *scheduler;
	struct share *share;
	struct share_rig_guest guests[2];
	struct share_rig_lane {
		struct sim_queue queue;
		int64_t free_ms;
	} up, down;
	size_t longest_queue;
	char refusal[256]; /* of the last to answer */

	/* Of what mspd sent, which is checked to be one whole frame at a time. */
	int sent[UINT16_MAX + 1], total, streamed;
	uint16_t last_sent;
	bool cut;
};
extern struct share_rig share_rig;

/* Returns once the aircraft is online. */
void share_rig_start(struct share_rig_line line);
void share_rig_stop(void);

/* Puts a new aircraft at the far end, switched on when the first was. */
void share_rig_replace_aircraft(uint32_t uid);

void share_rig_run(int ms);
#define SHARE_RIG_UNTIL(condition, limit_s)                                                 \
	for (int64_t give_up_ms = share_rig.now_ms + (int64_t)(limit_s)*1000; !(condition); \
	     share_rig_run(1))                                                              \
		if (share_rig.now_ms >= give_up_ms)                                         \
	ck_abort_msg("never %s", #condition)

void share_rig_pilot(const char *line);
bool share_rig_is_online(void);

void share_rig_guest_says(size_t guest, const void *bytes, size_t length);
void share_rig_guest_asks(size_t guest, struct msp_frame request);
