#include "broker/mavlink/radio/outbox.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	BITS_PER_BYTE = 10,
	USUAL_RADIO_BAUD = 57600,
	LEAST_BYTES_PER_S = 300,
	BACKLOG_BYTES = 64,
	SAFETY_BACKLOG_BYTES = 200, /* a serial port drops what comes behind 256 */
	REPORT_LIFE_MS = 10000,
};

static const int64_t longest_wait_ms[MAV_PRIORITIES] = {
	[MAV_PRIORITY_SAFETY] = 1000,	   [MAV_PRIORITY_COMMAND] = 500,
	[MAV_PRIORITY_TRANSFER] = 1000,	   [MAV_PRIORITY_BACKGROUND] = 1000,
	[MAV_PRIORITY_CORRECTIONS] = 2000, [MAV_PRIORITY_STATION] = 1000,
};

void mav_outbox_init(struct mav_outbox *outbox, int64_t baud)
{
	double rate = (double)baud / BITS_PER_BYTE;

	*outbox = (struct mav_outbox){ .bytes_per_s = rate, .full_bytes_per_s = rate };
	for (int priority = 0; priority < MAV_PRIORITIES; priority++)
		TAILQ_INIT(&outbox->queues[priority]);
}

/* Those for one vehicle, or with -1 for any, that expire before that time. */
static size_t drop(struct mav_outbox *outbox, int priority, int sysid, int64_t before_ms)
{
	struct mav_outbox_frame *frame = TAILQ_FIRST(&outbox->queues[priority]);
	size_t dropped = 0;

	while (frame && frame->expires_ms < before_ms) {
		struct mav_outbox_frame *next = TAILQ_NEXT(frame, list);

		if (sysid < 0 || frame->sysid == sysid) {
			TAILQ_REMOVE(&outbox->queues[priority], frame, list);
			free(frame);
			dropped++;
		}
		frame = next;
	}
	outbox->counts[priority] -= dropped;
	return dropped;
}

void mav_outbox_clear(struct mav_outbox *outbox)
{
	for (int priority = 0; priority < MAV_PRIORITIES; priority++)
		drop(outbox, priority, -1, NEVER);
}

void mav_outbox_withdraw(struct mav_outbox *outbox, uint8_t sysid)
{
	drop(outbox, MAV_PRIORITY_COMMAND, sysid, NEVER);
}

void mav_outbox_put(struct mav_outbox *outbox, const uint8_t *bytes, size_t length,
		    enum mav_priority priority, uint8_t sysid, int64_t now_ms)
{
	/* An earlier command that arrived after a stop would undo it. */
	if (priority == MAV_PRIORITY_SAFETY)
		mav_outbox_withdraw(outbox, sysid);
	if (outbox->counts[priority] == MAV_OUTBOX_MAX_FRAMES) {
		outbox->dropped++;
		return;
	}

	struct mav_outbox_frame *frame = xmalloc(sizeof(*frame));

	frame->expires_ms = now_ms + longest_wait_ms[priority];
	frame->sysid = sysid;
	frame->length = length;
	memcpy(frame->bytes, bytes, length);
	TAILQ_INSERT_TAIL(&outbox->queues[priority], frame, list);
	outbox->counts[priority]++;
}

static void drain(struct mav_outbox *outbox, int64_t now_ms)
{
	double gone = outbox->bytes_per_s * (double)(now_ms - outbox->backlog_ms) / 1000;

	outbox->backlog = outbox->bytes_per_s > 0 ? fmax(outbox->backlog - gone, 0) : 0;
	outbox->backlog_ms = now_ms;
	if (now_ms - outbox->report_ms > REPORT_LIFE_MS)
		outbox->bytes_per_s = outbox->full_bytes_per_s;
}

struct mav_outbox_frame *mav_outbox_take(struct mav_outbox *outbox, int64_t now_ms, int64_t *due_ms)
{
	drain(outbox, now_ms);
	*due_ms = NEVER;
	for (int priority = 0; priority < MAV_PRIORITIES; priority++) {
		outbox->dropped += drop(outbox, priority, -1, now_ms);

		struct mav_outbox_frame *frame = TAILQ_FIRST(&outbox->queues[priority]);
		double excess =
			outbox->backlog -
			(priority == MAV_PRIORITY_SAFETY ? SAFETY_BACKLOG_BYTES : BACKLOG_BYTES);

		if (!frame)
			continue;
		if (excess > 0) {
			*due_ms = now_ms + (int64_t)ceil(1000 * excess / outbox->bytes_per_s);
			return NULL;
		}
		TAILQ_REMOVE(&outbox->queues[priority], frame, list);
		outbox->counts[priority]--;
		return frame;
	}
	return NULL;
}

void mav_outbox_sent(struct mav_outbox *outbox, struct mav_outbox_frame *frame)
{
	outbox->backlog += (double)frame->length;
	free(frame);
}

void mav_outbox_hear_radio(struct mav_outbox *outbox, int free_percent, int64_t now_ms)
{
	double factor = free_percent < 50 ? 0.5 : free_percent < 80 ? 0.85 : 1;

	if (free_percent >= 90)
		factor = 1.15;
	if (outbox->full_bytes_per_s == 0)
		outbox->full_bytes_per_s = outbox->bytes_per_s =
			(double)USUAL_RADIO_BAUD / BITS_PER_BYTE;
	drain(outbox, now_ms);
	outbox->report_ms = now_ms;
	outbox->bytes_per_s = fmin(fmax(outbox->bytes_per_s * factor, LEAST_BYTES_PER_S),
				   outbox->full_bytes_per_s);
}
