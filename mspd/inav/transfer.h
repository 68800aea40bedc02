/* Writes a mission to the aircraft, checks that it holds one, or reads it. iNAV acknowledges writes
 * that it drops, so only reading counts: the number of items, each item, and the number again,
 * since a late repeat of item 1 erases the rest. A request that times out is simply asked again. */
#pragma once

#include "mspd/inav/aircraft.h"
#include "mspd/inav/flyable.h"
#include "mspd/inav/mission.h"

enum transfer_stage {
	TRANSFER_IDLE,
	TRANSFER_WRITING,
	TRANSFER_COUNTING,
	TRANSFER_READING,
	TRANSFER_RECOUNTING,
	TRANSFER_VERIFIED,
	TRANSFER_DIFFERS, /* see `difference` */
};

struct transfer {
	const struct msp_mission *mission;
	struct msp_mission *download; /* the same, if it is being filled; or NULL */
	bool incomplete;	      /* what was downloaded lacks its last item */
	enum transfer_stage stage;
	int index; /* of the item in hand */
	int repairs_left;
	int64_t progress_ms; /* its start, or its last reply */
	struct error difference;
};

/* Whether an upload would now be taken, be flown from its start, and set nothing going. */
bool transfer_is_allowed(const struct aircraft *aircraft, struct error *reason);

/* All borrow the mission. */
struct transfer transfer_upload(const struct msp_mission *mission, int64_t now_ms);
struct transfer transfer_check(const struct msp_mission *mission, int64_t now_ms);
struct transfer transfer_download(struct msp_mission *out, int64_t now_ms);

bool transfer_is_busy(const struct transfer *transfer);

/* Only while it is busy. */
struct request transfer_request(const struct transfer *transfer);
void transfer_take_reply(struct transfer *transfer, const struct msp_frame *reply, int64_t now_ms);
