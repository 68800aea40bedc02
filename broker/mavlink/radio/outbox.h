/* What waits to go up one radio. Frames are let out no faster than the radio carries them, so that
 * its own buffer stays nearly empty and a safety command has nothing to wait behind. It knows no
 * socket and no clock. */
#pragma once

#include "broker/mavlink/codec/frame.h"
#include "broker/mavlink/out.h"

#include <sys/queue.h>

enum { MAV_PRIORITIES = MAV_PRIORITY_STATION + 1, OUTBOX_MAX_FRAMES = 256 /* of one priority */ };

struct outbox_frame {
	TAILQ_ENTRY(outbox_frame) list;
	int64_t expires_ms;
	uint8_t sysid; /* of the vehicle that it is for, or 0 */
	size_t length;
	uint8_t bytes[MAV_FRAME_MAX];
};

struct outbox {
	double bytes_per_s; /* what the radio is thought to carry now; 0 for no limit */
	uint64_t dropped;

	double full_bytes_per_s;
	double backlog; /* bytes that were still on their way out at backlog_ms */
	int64_t backlog_ms, report_ms;
	TAILQ_HEAD(outbox_queue, outbox_frame) queues[MAV_PRIORITIES];
	size_t counts[MAV_PRIORITIES];
};

/* `baud` is 0 if unknown. */
void outbox_init(struct outbox *outbox, int64_t baud);
void outbox_clear(struct outbox *outbox);

void outbox_put(struct outbox *outbox, const uint8_t *bytes, size_t length,
		enum mav_priority priority, uint8_t sysid, int64_t now_ms);

/* Drops the commands that wait for this vehicle. */
void outbox_withdraw(struct outbox *outbox, uint8_t sysid);

/* The next frame that may go now. Otherwise NULL, and `due_ms` says when to ask again. */
struct outbox_frame *outbox_take(struct outbox *outbox, int64_t now_ms, int64_t *due_ms);

/* Frees a frame that was taken, and counts its length, which signing may have changed. */
void outbox_sent(struct outbox *outbox, struct outbox_frame *frame);

/* The radio's RADIO_STATUS: how much of its buffer is free. */
void outbox_hear_radio(struct outbox *outbox, int free_percent, int64_t now_ms);
