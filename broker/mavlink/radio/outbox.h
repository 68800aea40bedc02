/* What waits to go up one radio. Frames are let out no faster than the radio carries them, so that
 * its own buffer stays nearly empty and a safety command has nothing to wait behind. It knows no
 * socket and no clock. */
#pragma once

#include "broker/mavlink/codec/frame.h"
#include "broker/mavlink/out.h"

#include <sys/queue.h>

enum {
	MAV_PRIORITIES = MAV_PRIORITY_STATION + 1,
	MAV_OUTBOX_MAX_FRAMES = 256 /* of one priority */
};

struct mav_outbox_frame {
	TAILQ_ENTRY(mav_outbox_frame) list;
	int64_t expires_ms;
	uint8_t sysid; /* of the vehicle that it is for, or 0 */
	size_t length;
	uint8_t bytes[MAV_FRAME_MAX];
};

struct mav_outbox {
	double bytes_per_s; /* what the radio is thought to carry now; 0 for no limit */
	uint64_t dropped;

	double full_bytes_per_s;
	double backlog; /* bytes that were still on their way out at backlog_ms */
	int64_t backlog_ms, report_ms;
	TAILQ_HEAD(mav_outbox_queue, mav_outbox_frame) queues[MAV_PRIORITIES];
	size_t counts[MAV_PRIORITIES];
};

/* `baud` is 0 if unknown. */
void mav_outbox_init(struct mav_outbox *outbox, int64_t baud);
void mav_outbox_clear(struct mav_outbox *outbox);

void mav_outbox_put(struct mav_outbox *outbox, const uint8_t *bytes, size_t length,
		    enum mav_priority priority, uint8_t sysid, int64_t now_ms);

/* Drops the commands that wait for this vehicle. */
void mav_outbox_withdraw(struct mav_outbox *outbox, uint8_t sysid);

/* The next frame that may go now. Otherwise NULL, and `due_ms` says when to ask again. */
struct mav_outbox_frame *mav_outbox_take(struct mav_outbox *outbox, int64_t now_ms,
					 int64_t *due_ms);

/* Frees a frame that was taken, and counts its length, which signing may have changed. */
void mav_outbox_sent(struct mav_outbox *outbox, struct mav_outbox_frame *frame);

/* The radio's RADIO_STATUS: how much of its buffer is free. */
void mav_outbox_hear_radio(struct mav_outbox *outbox, int free_percent, int64_t now_ms);
