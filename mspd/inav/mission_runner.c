#include "mspd/inav/mission_runner.h"

enum { STALL_MS = 15000 };

static bool next(void *context, UNUSED int64_t now_ms, struct request *out, UNUSED int64_t *due_ms)
{
	const struct mission_runner *runner = context;

	if (!transfer_is_busy(&runner->transfer))
		return false;
	*out = transfer_request(&runner->transfer);
	return true;
}

static void take(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct mission_runner *runner = context;

	if (reply)
		transfer_take_reply(&runner->transfer, reply, now_ms);
}

void mission_runner_init(struct mission_runner *runner, struct control *control,
			 struct eraser *eraser)
{
	*runner = (struct mission_runner){
		.control = control,
		.scheduler = eraser->scheduler,
		.eraser = eraser,
		.source = { .rank = SOURCE_WORK, .next = next, .take = take, .context = runner },
	};
	scheduler_add(runner->scheduler, &runner->source);
}

static void enter(struct mission_runner *runner, enum mission_runner_stage stage, int64_t now_ms)
{
	runner->stage = stage;
	runner->stage_ms = now_ms;
}

void mission_runner_drop(struct mission_runner *runner)
{
	scheduler_disown(runner->scheduler, &runner->source);
	runner->transfer.stage = TRANSFER_IDLE;
	runner->stage = RUNNER_IDLE;
	runner->flies = false;
}

void mission_runner_prepare(struct mission_runner *runner, enum source_rank rank, int64_t now_ms)
{
	mission_runner_drop(runner);
	runner->source.rank = rank;
	enter(runner, RUNNER_HOLDING, now_ms);
}

void mission_runner_fly(struct mission_runner *runner)
{
	runner->flies = true;
	if (runner->stage != RUNNER_READY)
		control_select(runner->control, GROUND_HOLD);
}

bool mission_runner_is_confirmed(const struct mission_runner *runner)
{
	return runner->stage == RUNNER_FLYING && runner->transfer.stage == TRANSFER_VERIFIED;
}

static bool is_ready_for_upload(const struct mission_runner *runner)
{
	const struct aircraft *aircraft = runner->control->aircraft;

	if (!runner->flies)
		return aircraft->nav.mode != MSP_NAV_MODE_MISSION;
	return aircraft->nav.mode == MSP_NAV_MODE_HOLD &&
	       override_has_sent(&runner->control->override, GROUND_HOLD, aircraft->nav_ms);
}

/* A plane may already be on the mission's final RTH item at the first report. The item number tells
 * that from any other return, which keeps the old number. */
static bool has_begun(const struct mission_runner *runner)
{
	const struct aircraft *aircraft = runner->control->aircraft;
	const struct msp_nav_status *nav = &aircraft->nav;
	int count = runner->mission.count;

	return override_has_sent(&runner->control->override, GROUND_MISSION, aircraft->nav_ms) &&
	       (nav->mode == MSP_NAV_MODE_MISSION ||
		(nav->mode == MSP_NAV_MODE_RTH && nav->number == count &&
		 (count == 1 || runner->idle_number != count)));
}

static void judge_entering(struct mission_runner *runner, int64_t now_ms)
{
	int number = runner->control->aircraft->nav.number;

	if (!has_begun(runner))
		return;

	/* If nav_wp_mission_restart was set to START in flight, it acts only from the second entry
	 * into NAV WP. */
	bool from_first = runner->has_entered || runner->idle_number == 1 || number == 1;

	runner->has_entered = true;
	if (from_first) {
		enter(runner, RUNNER_FLYING, now_ms);
		runner->source.rank = SOURCE_WORK;
		runner->transfer = transfer_check(&runner->mission, now_ms);
	} else {
		enter(runner, RUNNER_HOLDING, now_ms);
		control_select(runner->control, GROUND_HOLD);
	}
}

static void advance(struct mission_runner *runner, int64_t now_ms)
{
	if (runner->stage == RUNNER_HOLDING && is_ready_for_upload(runner)) {
		enter(runner, RUNNER_UPLOADING, now_ms);
		runner->transfer = transfer_upload(&runner->mission, now_ms);
		eraser_note(runner->eraser, &runner->mission);
	}
	if (runner->stage == RUNNER_UPLOADING && runner->transfer.stage == TRANSFER_VERIFIED)
		enter(runner, RUNNER_READY, now_ms);
	if (runner->stage == RUNNER_READY && runner->flies) {
		enter(runner, RUNNER_ENTERING, now_ms);
		runner->idle_number = runner->control->aircraft->nav.number;
		control_select(runner->control, GROUND_MISSION);
	}
	if (runner->stage == RUNNER_ENTERING)
		judge_entering(runner, now_ms);
}

void mission_runner_judge(struct mission_runner *runner, int64_t now_ms)
{
	const struct transfer *transfer = &runner->transfer;
	struct link *link = runner->control->aircraft->link;

	if (runner->stage == RUNNER_IDLE)
		return;
	advance(runner, now_ms);

	bool switching = runner->stage == RUNNER_HOLDING || runner->stage == RUNNER_ENTERING;

	if (transfer->stage == TRANSFER_DIFFERS)
		link_task_end(link, OUTCOME_FAILED, "the aircraft does not hold the mission: %s",
			      transfer->difference.text);
	else if (transfer_is_busy(transfer) && now_ms - transfer->progress_ms >= STALL_MS)
		link_task_end(link, OUTCOME_FAILED, "no answer about item %d of its mission",
			      transfer->index + 1);
	else if (switching && now_ms - runner->stage_ms >= STALL_MS)
		link_task_end(link, OUTCOME_FAILED, "the aircraft stayed in %s",
			      link->status.mode_name);
}
