/* The link's driver for iNAV, at observe authority. Bytes and time go in, and bytes come out: one
 * request at a time, because a radio link drowns in more. */
#pragma once

#include "mspd/inav/patrol.h"
#include "mspd/inav/poller.h"

enum {
	INAV_TIMEOUT_MS = 500,
	INAV_MAX_FRAME = sizeof(((struct request *)0)->payload) + MSP_OVERHEAD,
};

enum inav_asker { ASKER_NOBODY, ASKER_INQUIRY, ASKER_POLLER, ASKER_PATROL };

struct inav {
	struct aircraft aircraft;
	struct inquiry inquiry;
	struct poller poller;
	struct patrol patrol;
	struct msp_decoder decoder;

	struct request request;
	enum inav_asker asker;
	int64_t busy_until_ms; /* nothing is sent before this, unless the reply comes */
	int64_t heard_ms;
	int patrol_streak; /* its requests since the last poll */
	struct error complaint;
};

struct inav_step {
	uint8_t bytes[INAV_MAX_FRAME]; /* to send */
	size_t length;
	int64_t due_ms; /* of the next step, unless something comes in first */
};

/* Returns the driver to initialise `link` with. */
struct link_driver inav_init(struct inav *inav, struct link *link);

/* Returns whether the bytes completed a valid reply. Step afterwards. */
bool inav_receive(struct inav *inav, const uint8_t *bytes, size_t length, int64_t now_ms);

/* The bytes that follow are a new stream, perhaps from another aircraft. */
void inav_restart(struct inav *inav);

struct inav_step inav_step(struct inav *inav, int64_t now_ms);
