#include "mspd/inav/launch.h"

enum { STALL_MS = 15000 };

static bool next(void *context, UNUSED int64_t now_ms, struct request *out, UNUSED int64_t *due_ms)
{
	const struct launch *launch = context;

	if (!transfer_is_busy(&launch->transfer))
		return false;
	*out = transfer_request(&launch->transfer);
	return true;
}

static void take(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct launch *launch = context;

	if (reply)
		transfer_take_reply(&launch->transfer, reply, now_ms);
}

void launch_init(struct launch *launch, struct helm *helm, struct eraser *eraser)
{
	*launch = (struct launch){
		.helm = helm,
		.scheduler = eraser->scheduler,
		.eraser = eraser,
		.source = { .rank = SOURCE_WORK, .next = next, .take = take, .context = launch },
	};
	scheduler_add(launch->scheduler, &launch->source);
}

static void enter(struct launch *launch, enum launch_stage stage, int64_t now_ms)
{
	launch->stage = stage;
	launch->stage_ms = now_ms;
}

void launch_drop(struct launch *launch)
{
	scheduler_disown(launch->scheduler, &launch->source);
	launch->transfer.stage = TRANSFER_IDLE;
	launch->stage = LAUNCH_IDLE;
	launch->flies = false;
}

void launch_prepare(struct launch *launch, enum source_rank rank, int64_t now_ms)
{
	launch_drop(launch);
	launch->source.rank = rank;
	enter(launch, LAUNCH_CALMING, now_ms);
}

void launch_fly(struct launch *launch)
{
	launch->flies = true;
	if (launch->stage != LAUNCH_READY)
		helm_select(launch->helm, GROUND_HOLD);
}

bool launch_is_confirmed(const struct launch *launch)
{
	return launch->stage == LAUNCH_FLYING && launch->transfer.stage == TRANSFER_VERIFIED;
}

static bool is_calm(const struct launch *launch)
{
	const struct aircraft *aircraft = launch->helm->aircraft;

	if (!launch->flies)
		return aircraft->nav.mode != MSP_NAV_MODE_MISSION;
	return aircraft->nav.mode == MSP_NAV_MODE_HOLD &&
	       override_has_sent(&launch->helm->override, GROUND_HOLD, aircraft->nav_ms);
}

/* A plane may pass its items before the first report. But any other return keeps the old number. */
static bool has_begun(const struct launch *launch)
{
	const struct aircraft *aircraft = launch->helm->aircraft;
	const struct msp_nav_status *nav = &aircraft->nav;
	int count = launch->mission.count;

	return override_has_sent(&launch->helm->override, GROUND_MISSION, aircraft->nav_ms) &&
	       (nav->mode == MSP_NAV_MODE_MISSION ||
		(nav->mode == MSP_NAV_MODE_RTH && nav->number == count &&
		 (count == 1 || launch->idle_number != count)));
}

static void judge_entering(struct launch *launch, int64_t now_ms)
{
	int number = launch->helm->aircraft->nav.number;

	if (!has_begun(launch))
		return;

	/* START, if it was set in flight, acts only from the second entry into NAV WP. */
	bool from_first = launch->has_entered || launch->idle_number == 1 || number == 1;

	launch->has_entered = true;
	if (from_first) {
		enter(launch, LAUNCH_FLYING, now_ms);
		launch->source.rank = SOURCE_WORK;
		launch->transfer = transfer_check(&launch->mission, now_ms);
	} else {
		enter(launch, LAUNCH_CALMING, now_ms);
		helm_select(launch->helm, GROUND_HOLD);
	}
}

static void advance(struct launch *launch, int64_t now_ms)
{
	if (launch->stage == LAUNCH_CALMING && is_calm(launch)) {
		enter(launch, LAUNCH_UPLOADING, now_ms);
		launch->transfer = transfer_upload(&launch->mission, now_ms);
		eraser_note(launch->eraser, &launch->mission);
	}
	if (launch->stage == LAUNCH_UPLOADING && launch->transfer.stage == TRANSFER_VERIFIED)
		enter(launch, LAUNCH_READY, now_ms);
	if (launch->stage == LAUNCH_READY && launch->flies) {
		enter(launch, LAUNCH_ENTERING, now_ms);
		launch->idle_number = launch->helm->aircraft->nav.number;
		helm_select(launch->helm, GROUND_MISSION);
	}
	if (launch->stage == LAUNCH_ENTERING)
		judge_entering(launch, now_ms);
}

void launch_judge(struct launch *launch, int64_t now_ms)
{
	const struct transfer *transfer = &launch->transfer;
	struct link *link = launch->helm->aircraft->link;

	if (launch->stage == LAUNCH_IDLE)
		return;
	advance(launch, now_ms);

	bool switching = launch->stage == LAUNCH_CALMING || launch->stage == LAUNCH_ENTERING;

	if (transfer->stage == TRANSFER_DIFFERS)
		link_task_end(link, OUTCOME_FAILED, "the aircraft does not hold the mission: %s",
			      transfer->difference.text);
	else if (transfer_is_busy(transfer) && now_ms - transfer->progress_ms >= STALL_MS)
		link_task_end(link, OUTCOME_FAILED, "no answer about item %d of its mission",
			      transfer->index + 1);
	else if (switching && now_ms - launch->stage_ms >= STALL_MS)
		link_task_end(link, OUTCOME_FAILED, "the aircraft stayed in %s",
			      link->status.mode_name);
}
