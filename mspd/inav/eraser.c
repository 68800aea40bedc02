#include "mspd/inav/eraser.h"

static uint64_t count_writes(const struct eraser *eraser)
{
	return eraser->scheduler->item_writes + eraser->scheduler->foreign_writes;
}

static bool may_erase(const struct eraser *eraser)
{
	const struct aircraft *aircraft = eraser->scheduler->aircraft;
	struct error reason;

	return aircraft->status_ms && !link_has_task(aircraft->link) &&
	       !*aircraft->link->status.failsafe && eraser->override->wanted != GROUND_MISSION &&
	       transfer_is_allowed(aircraft, &reason) && count_writes(eraser) == eraser->writes;
}

static void start_over(struct eraser *eraser)
{
	scheduler_disown(eraser->scheduler, &eraser->source);
	eraser->stage = ERASER_WAITING;
	eraser->transfer.stage = TRANSFER_IDLE;
	eraser->writes = count_writes(eraser);
}

void eraser_note(struct eraser *eraser, const struct msp_mission *mission)
{
	eraser->mission = *mission;
	start_over(eraser);
}

static void judge(void *context, int64_t now_ms)
{
	struct eraser *eraser = context;
	enum transfer_stage transfer = eraser->transfer.stage;

	if (eraser->stage == ERASER_IDLE)
		return;
	if (!may_erase(eraser) ||
	    (eraser->stage == ERASER_WRITING && transfer == TRANSFER_DIFFERS)) {
		start_over(eraser);
	} else if (eraser->stage == ERASER_WAITING) {
		eraser->stage = ERASER_CHECKING;
		eraser->transfer = transfer_check(&eraser->mission, now_ms);
	} else if (eraser->stage == ERASER_CHECKING && transfer == TRANSFER_VERIFIED) {
		eraser->stage = ERASER_WRITING;
		eraser->transfer = transfer_upload(&eraser->empty, now_ms);

		/* A repair could overwrite another program's upload, so a miss is checked afresh.
		 */
		eraser->transfer.repairs_left = 0;
	} else if (!transfer_is_busy(&eraser->transfer)) {
		eraser->stage = ERASER_IDLE;
	}
}

static bool next(void *context, UNUSED int64_t now_ms, struct request *out, UNUSED int64_t *due_ms)
{
	const struct eraser *eraser = context;

	if (!transfer_is_busy(&eraser->transfer) || !may_erase(eraser))
		return false;
	*out = transfer_request(&eraser->transfer);
	return true;
}

static void sent(void *context, UNUSED const struct request *request, UNUSED int64_t now_ms)
{
	struct eraser *eraser = context;

	eraser->writes = count_writes(eraser);
}

static void take(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct eraser *eraser = context;

	if (reply)
		transfer_take_reply(&eraser->transfer, reply, now_ms);
}

void eraser_init(struct eraser *eraser, struct scheduler *scheduler,
		 const struct override *override)
{
	*eraser = (struct eraser){
		.scheduler = scheduler,
		.override = override,
		.source = { .rank = SOURCE_WORK,
			    .next = next,
			    .sent = sent,
			    .take = take,
			    .judge = judge,
			    .context = eraser },
	};
	mission_for_nothing(&eraser->empty);
	scheduler_add(scheduler, &eraser->source);
}
