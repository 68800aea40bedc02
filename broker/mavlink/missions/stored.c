#include "broker/mavlink/missions/stored.h"

#include "broker/mavlink/missions/zones.h"
#include "libcommon/base/clock.h"

#include <string.h>
#include <sys/param.h>

enum {
	JUDGING_MS = 700, /* that PX4 may take to find fault with a new mission */
	DECLINING_MS = 4000,
	SETTLE_WITHIN_MS = 10000,
	REWIND_PERIOD_MS = 500,
	FENCE_TYPE_ZONES = 4,
	GF_ACTION_HOLD = 2,
};

/* The mission goes last, so that a refused fence leaves no mission that was planned with it. */
static const int list_order[] = { MAV_MISSION_TYPE_FENCE, MAV_MISSION_TYPE_RALLY,
				  MAV_MISSION_TYPE_MISSION };

static bool is_px4(const struct mav_stored *stored)
{
	return stored->transfer->vehicle.autopilot == MAV_AUTOPILOT_PX4;
}

static void forget(struct mav_stored *stored)
{
	mav_plan_clear(&stored->held);
	memset(stored->is_known, 0, sizeof(stored->is_known));
}

/* Beginning and ending */

static void enter(struct mav_stored *stored, enum mav_stored_step step)
{
	stored->step = step;
	stored->turn = 0;
	stored->transfer_number = 0;
	stored->query = (struct mav_query){ 0 };
}

static void let_go(struct mav_stored *stored, const char *cause)
{
	if (stored->transfer_number && stored->transfer_number == stored->transfer->number)
		mav_transfer_cancel(stored->transfer, cause);
	mav_plan_clear(&stored->work);
	enter(stored, MAV_STORED_IDLE);
}

static void fail(struct mav_stored *stored, const char *cause)
{
	bool wrote_fence = stored->work.lists[MAV_MISSION_TYPE_FENCE].count &&
			   (stored->step != MAV_STORED_WRITING || stored->turn > 0);
	bool wrote_rally = stored->work.lists[MAV_MISSION_TYPE_RALLY].count &&
			   (stored->step != MAV_STORED_WRITING || stored->turn > 1);
	struct error message;

	error_set(&message, "%s%s", cause,
		  wrote_fence && wrote_rally ? "; it has the new fence and rally points"
		  : wrote_fence		     ? "; it has the new fence"
		  : wrote_rally		     ? "; it has the new rally points"
					     : "");
	let_go(stored, cause);
	stored->done(stored->context, stored->changes, false, message.text);
}

static void succeed(struct mav_stored *stored)
{
	const struct mav_items *lists = stored->work.lists;
	size_t count = lists[MAV_MISSION_TYPE_MISSION].count;
	bool has_fence = lists[MAV_MISSION_TYPE_FENCE].count;
	bool has_rally = lists[MAV_MISSION_TYPE_RALLY].count;
	char message[REASON_SIZE];

	count -= count ? mav_first_item(&stored->transfer->vehicle, MAV_MISSION_TYPE_MISSION) : 0;
	if (stored->enables_fence)
		TEXT_SET(message, "the fence is uploaded, read back and in force");
	else if (count || has_fence || has_rally)
		TEXT_SET(message, "%zu item%s%s%s uploaded and read back", count,
			 count == 1 ? "" : "s",
			 !has_fence  ? ""
			 : has_rally ? ", the fence"
				     : " and the fence",
			 has_rally ? " and the rally points" : "");
	else
		TEXT_SET(message, "read from the vehicle");
	let_go(stored, message);
	stored->done(stored->context, stored->changes, true, message);
}

/* An upload ends by reading the lists that it has left alone, which is only for showing them. */
static void give_up(struct mav_stored *stored, const char *cause)
{
	bool has_written = false;

	for (int list = 0; list < MAV_LIST_COUNT; list++)
		has_written |= stored->step == MAV_STORED_READING && stored->work.lists[list].count;
	if (has_written)
		succeed(stored);
	else
		fail(stored, cause);
}

static bool is_online(const struct mav_stored *stored, int64_t now_ms, struct error *reason)
{
	return vehicle_is_online(&stored->link->status, now_ms) ||
	       FAIL(reason, "the vehicle is offline");
}

static void begin(struct mav_stored *stored, enum mav_stored_step step, bool changes,
		  int64_t deadline_ms)
{
	let_go(stored, "an upload took its place");
	if (step == MAV_STORED_READING)
		forget(stored);
	stored->changes = changes;
	stored->enables_fence = false;
	stored->deadline_ms = deadline_ms;
	enter(stored, step);
}

bool mav_stored_read(struct mav_stored *stored, int64_t now_ms, struct error *reason)
{
	if (stored->step != MAV_STORED_IDLE)
		return true;
	if (!is_online(stored, now_ms, reason))
		return false;
	begin(stored, MAV_STORED_READING, false, NEVER);
	return true;
}

/* Both firmwares turn at once to the same item of a new mission, and act on a new fence. */
static bool may_write(const struct mav_stored *stored, const struct mav_plan *plan,
		      struct error *reason)
{
	const struct vehicle_status *status = &stored->link->status;
	bool has_fence = plan->lists[MAV_MISSION_TYPE_FENCE].count;
	bool has_rally = plan->lists[MAV_MISSION_TYPE_RALLY].count;

	if (link_has_task(stored->link) && status->task.kind == COMMAND_PATROL)
		return FAIL(reason, "it is on a patrol");
	if (status->armed != TRUTH_NO && status->mode == MODE_MISSION)
		return FAIL(
			reason,
			"it is armed in its mission mode, and would follow the new one at once");
	if (status->armed != TRUTH_NO && (has_fence || has_rally))
		return FAIL(reason,
			    "its fence and rally points are changed only while it is disarmed");
	return *stored->speaks_v2 || !(has_fence || has_rally) ||
	       FAIL(reason, "it speaks MAVLink 1, which has no fences or rally points");
}

static bool may_change(const struct mav_stored *stored, int64_t now_ms, struct error *reason)
{
	if (stored->step != MAV_STORED_IDLE && stored->changes)
		return FAIL(reason, "another upload is under way");
	return is_online(stored, now_ms, reason);
}

/* Takes the plan over. */
static bool begin_writing(struct mav_stored *stored, struct mav_plan *plan, int64_t deadline_ms,
			  struct error *reason)
{
	if (!may_write(stored, plan, reason)) {
		mav_plan_clear(plan);
		return false;
	}
	begin(stored, MAV_STORED_WRITING, true, deadline_ms);
	stored->work = *plan;
	return true;
}

bool mav_stored_change(struct mav_stored *stored, struct mission_file *file, int64_t deadline_ms,
		       int64_t now_ms, struct error *reason)
{
	struct mav_plan plan;

	if (!may_change(stored, now_ms, reason))
		return false;
	if (!file) {
		begin(stored, MAV_STORED_READING, true, deadline_ms);
		return true;
	}
	return mav_plan_from_file(&stored->transfer->vehicle, stored->link, file, &plan, reason) &&
	       begin_writing(stored, &plan, deadline_ms, reason);
}

bool mav_stored_push_fence(struct mav_stored *stored, const struct mission_zone *zones,
			   size_t count, int64_t deadline_ms, int64_t now_ms, struct error *reason)
{
	struct mav_plan plan = { 0 };

	if (!count)
		return FAIL(reason, "the fence has no zone");
	if (!may_change(stored, now_ms, reason) ||
	    !mav_fence_from_zones(zones, count, &plan.lists[MAV_MISSION_TYPE_FENCE], reason)) {
		mav_plan_clear(&plan);
		return false;
	}
	if (!begin_writing(stored, &plan, deadline_ms, reason))
		return false;
	stored->enables_fence = true;
	return true;
}

/* The lists */

static bool is_due(const struct mav_stored *stored, int list)
{
	if (stored->step == MAV_STORED_WRITING)
		return stored->work.lists[list].count > 0;
	return !stored->is_known[list] && (list == MAV_MISSION_TYPE_MISSION || *stored->speaks_v2);
}

static void begin_transfer(struct mav_stored *stored, int list, int64_t now_ms)
{
	struct mav_transfer *transfer = stored->transfer;
	const struct mav_items *items = &stored->work.lists[list];

	stored->is_known[list] = false;
	mav_items_clear(&stored->held.lists[list]);
	if (stored->step == MAV_STORED_WRITING)
		mav_transfer_upload(transfer, list, items->items, items->count, now_ms);
	else
		mav_transfer_download(transfer, list, now_ms);
	stored->transfer_number = transfer->number;
	stored->uploads = transfer->uploads;
}

static void end_transfer(struct mav_stored *stored, int list, int64_t now_ms)
{
	const struct mav_transfer *transfer = stored->transfer;

	stored->transfer_number = 0;
	if (transfer->state == MAV_TRANSFER_DONE ||
	    (transfer->is_unsupported && stored->step == MAV_STORED_READING)) {
		stored->held.lists[list] =
			mav_items_copy(transfer->items.items, transfer->items.count);
		stored->is_known[list] = true;
		stored->read_ms = now_ms;
		stored->turn++;
	} else {
		give_up(stored, transfer->error.text);
	}
}

static void end_lists(struct mav_stored *stored, int64_t now_ms)
{
	if (stored->step == MAV_STORED_READING) {
		succeed(stored);
	} else if (stored->enables_fence) {
		enter(stored, MAV_STORED_ENABLING);
	} else if (stored->work.lists[MAV_MISSION_TYPE_MISSION].count) {
		enter(stored, MAV_STORED_SETTLING);
		stored->written_ms = now_ms;
		stored->rewound_ms = 0;
	} else {
		enter(stored, MAV_STORED_READING);
	}
}

/* Each of these steps returns whether the work has moved on, so that the next step is due. */
static bool step_lists(struct mav_stored *stored, int64_t now_ms)
{
	const struct mav_transfer *transfer = stored->transfer;

	if (stored->turn == ARRAY_LEN(list_order)) {
		end_lists(stored, now_ms);
		return true;
	}

	int list = list_order[stored->turn];

	if (stored->transfer_number && stored->transfer_number != transfer->number) {
		stored->transfer_number = 0;
		if (stored->step == MAV_STORED_WRITING)
			fail(stored, "a patrol took the place of the upload");
	} else if (!stored->transfer_number && !is_due(stored, list)) {
		stored->turn++;
	} else if (transfer->state == MAV_TRANSFER_BUSY) {
		return false;
	} else if (stored->transfer_number) {
		end_transfer(stored, list, now_ms);
	} else {
		*stored->complaint = '\0';
		begin_transfer(stored, list, now_ms);
	}
	return true;
}

/* Putting the fence in force */

/* ArduCopter's usual FENCE_TYPE would also turn on a circle and a ceiling that nobody asked for. */
static struct mav_query next_fence_query(struct mav_stored *stored)
{
	const struct mav_out *out = stored->transfer->out;
	int autopilot = stored->transfer->vehicle.autopilot;
	double last = stored->query.parameter.value;

	if (is_px4(stored)) {
		if (stored->turn == 0)
			return mav_query_read(out, autopilot, "GF_ACTION", MAV_PRIORITY_TRANSFER);
		return stored->turn == 1 && last < GF_ACTION_HOLD
			       ? mav_query_set(out, autopilot, "GF_ACTION", GF_ACTION_HOLD)
			       : (struct mav_query){ 0 };
	}
	switch (stored->turn) {
	case 0:
		return mav_query_read(out, autopilot, "FENCE_ENABLE", MAV_PRIORITY_TRANSFER);
	case 1:
		return last != 0
			       ? mav_query_read(out, autopilot, "FENCE_TYPE", MAV_PRIORITY_TRANSFER)
			       : mav_query_set(out, autopilot, "FENCE_TYPE", FENCE_TYPE_ZONES);
	case 2:
		return mav_query_set(out, autopilot, "FENCE_TYPE", (int)last | FENCE_TYPE_ZONES);
	case 3:
		return mav_query_set(out, autopilot, "FENCE_ENABLE", 1);
	default:
		return (struct mav_query){ 0 };
	}
}

static bool step_enabling(struct mav_stored *stored)
{
	if (stored->query.state == MAV_QUERY_BUSY)
		return false;
	if (stored->query.state > MAV_QUERY_DONE) {
		fail(stored, stored->query.error.text);
		return true;
	}
	stored->query = next_fence_query(stored);
	stored->turn++;
	if (stored->query.state == MAV_QUERY_IDLE)
		succeed(stored);
	return true;
}

/* After a new mission */

static size_t first_navigation_seq(const struct mav_stored *stored)
{
	const struct mav_items *mission = &stored->work.lists[MAV_MISSION_TYPE_MISSION];
	size_t seq = mav_first_item(&stored->transfer->vehicle, MAV_MISSION_TYPE_MISSION);

	while (seq + 1 < mission->count && mission->items[seq].command > MAV_CMD_NAV_LAST)
		seq++;
	return seq;
}

/* Both firmwares would go on from the old mission's item. PX4 accepts a mission that it will not
 * fly, and shows that only afterwards. It shows the same while it does not know where it is. */
static bool step_settling(struct mav_stored *stored, int64_t now_ms)
{
	const struct mav_mission_current *current = &stored->current;
	bool has_judged = !is_px4(stored) || !stored->current_ms ||
			  (stored->current_ms > stored->written_ms + JUDGING_MS &&
			   current->mission_state != MAV_MISSION_STATE_NO_MISSION);
	bool has_declined = !has_judged && stored->current_ms > stored->written_ms + DECLINING_MS;
	bool is_at_start = !stored->current_ms || current->seq <= first_navigation_seq(stored);
	struct error cause;

	if (has_declined && stored->link->status.can_arm == TRUTH_YES) {
		error_set(&cause, "PX4 has stored the mission, but will not fly it%s%s",
			  *stored->complaint ? ": " : "", stored->complaint);
		fail(stored, cause.text);
	} else if (is_at_start && (has_judged || has_declined)) {
		enter(stored, MAV_STORED_READING);
	} else if (now_ms >= stored->written_ms + SETTLE_WITHIN_MS) {
		fail(stored,
		     "the mission is stored, but the vehicle does not show that it would begin "
		     "at its first item");
	} else {
		if (!is_at_start && now_ms >= stored->rewound_ms + REWIND_PERIOD_MS) {
			stored->rewound_ms = now_ms;
			mav_send(stored->transfer->out,
				 &(struct mav_message){ .id = MAV_MISSION_SET_CURRENT },
				 MAV_PRIORITY_TRANSFER);
		}
		return false;
	}
	return true;
}

/* Running */

static void hear_current(struct mav_stored *stored, const struct mav_mission_current *current,
			 int64_t now_ms)
{
	const struct mav_mission_current *before = &stored->current;

	/* The first reports after our own upload may still be about the old mission. */
	if (stored->step == MAV_STORED_IDLE && stored->current_ms > stored->read_ms + JUDGING_MS &&
	    (current->total != before->total || current->mission_id != before->mission_id ||
	     current->fence_id != before->fence_id ||
	     current->rally_points_id != before->rally_points_id))
		forget(stored);
	stored->current = *current;
	stored->current_ms = now_ms;
}

void mav_stored_receive(struct mav_stored *stored, const struct mav_message *message,
			int64_t now_ms)
{
	const struct mav_statustext *text = &message->statustext;

	mav_query_receive(&stored->query, message);
	if (message->id == MAV_MISSION_CURRENT)
		hear_current(stored, &message->mission_current, now_ms);
	if (message->id == MAV_STATUSTEXT && text->severity <= MAV_SEVERITY_WARNING &&
	    !text->chunk_seq && !*stored->complaint &&
	    strncmp(text->text, "Preflight", strlen("Preflight")) != 0)
		TEXT_SET(stored->complaint, "%.*s", (int)sizeof(text->text), text->text);
}

static bool may_go_on(const struct mav_stored *stored, int64_t now_ms, struct error *reason)
{
	if (now_ms >= stored->deadline_ms)
		return FAIL(reason, "the radio is too slow to finish in time");
	return stored->step == MAV_STORED_READING || may_write(stored, &stored->work, reason);
}

static void notice_writes(struct mav_stored *stored)
{
	const struct mav_transfer *transfer = stored->transfer;

	if (stored->uploads == transfer->uploads &&
	    stored->station_writes == transfer->out->station_writes)
		return;
	stored->uploads = transfer->uploads;
	stored->station_writes = transfer->out->station_writes;
	forget(stored);
	if (stored->step == MAV_STORED_READING && !stored->transfer_number)
		stored->turn = 0;
}

int64_t mav_stored_step(struct mav_stored *stored, int64_t now_ms)
{
	struct error reason;
	int64_t due_ms = NEVER;

	notice_writes(stored);
	for (bool has_moved = true; has_moved && stored->step != MAV_STORED_IDLE;) {
		due_ms = stored->deadline_ms;
		if (!may_go_on(stored, now_ms, &reason)) {
			give_up(stored, reason.text);
		} else if (stored->step == MAV_STORED_ENABLING) {
			due_ms = mav_query_step(&stored->query, now_ms);
			has_moved = step_enabling(stored);
		} else if (stored->step == MAV_STORED_SETTLING) {
			due_ms = now_ms + REWIND_PERIOD_MS;
			has_moved = step_settling(stored, now_ms);
		} else {
			has_moved = step_lists(stored, now_ms);
		}
	}

	/* The transfer may have been begun or cancelled just now. */
	int64_t transfer_due_ms = mav_transfer_step(stored->transfer, now_ms);

	return stored->step == MAV_STORED_IDLE ? transfer_due_ms : MIN(due_ms, transfer_due_ms);
}

void mav_stored_restart(struct mav_stored *stored)
{
	forget(stored);
	stored->current_ms = 0;
	if (stored->step != MAV_STORED_IDLE)
		fail(stored, "the autopilot restarted");
}

void mav_stored_close(struct mav_stored *stored)
{
	forget(stored);
	mav_plan_clear(&stored->work);
}
