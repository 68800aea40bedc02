#include "mspd/inav/stored.h"

#include "libcommon/base/clock.h"
#include "mspd/inav/convert.h"

#include <string.h>
#include <sys/param.h>

#define OFFLINE "not reached: the vehicle is offline"

enum {
	STALL_MS = 15000,
	QUIET_MS = 2000,  /* after another's write, since more will follow */
	RETRY_MS = 10000, /* of a read that nobody waits for */
	SAVE_EXTRA_MS = 3000,
};

static const struct aircraft *aircraft_of(const struct stored *stored)
{
	return stored->scheduler->aircraft;
}

static bool is_changing(const struct stored *stored)
{
	return stored->step != STORED_IDLE && (stored->uploads || stored->saves);
}

static bool approaches_equal(const struct mission_approach *a, const struct mission_approach *b)
{
	return a->approach_cm == b->approach_cm && a->land_cm == b->land_cm &&
	       a->headings[0] == b->headings[0] && a->headings[1] == b->headings[1] &&
	       a->from_right == b->from_right && a->above_sea == b->above_sea;
}

static bool missions_equal(const struct msp_mission *a, const struct msp_mission *b)
{
	for (int i = 0; i < MSP_MAX_PARTS; i++)
		if (!approaches_equal(&a->approaches[i], &b->approaches[i]))
			return false;
	return a->count && msp_mission_items_equal(a, b);
}

static void forget_held(struct stored *stored, int64_t due_ms)
{
	stored->read_ms = 0;
	stored->read_due_ms = due_ms;
}

/* Ending */

static void finish(struct stored *stored, bool ok, const char *message)
{
	bool changed = is_changing(stored);

	stored->step = STORED_IDLE;
	scheduler_disown(stored->scheduler, &stored->source);
	stored->done(stored->context, changed, ok, message);
}

static void know(struct stored *stored, int64_t now_ms)
{
	stored->held = stored->work;
	stored->read_ms = now_ms;
	stored->incomplete = stored->transfer.incomplete;

	/* Whoever wrote this one may have saved it too. */
	if (stored->held.count && !missions_equal(&stored->held, &stored->saved) &&
	    !missions_equal(&stored->held, &stored->unsaved))
		stored->saved.count = stored->unsaved.count = 0;
}

PRINTF_LIKE(3, 4)
static void fail(struct stored *stored, int64_t now_ms, const char *format, ...)
{
	const char *what = stored->uploads ? "not uploaded"
			   : stored->saves ? "not saved"
					   : "not read";
	struct error cause, message;
	va_list args;

	va_start(args, format);
	text_vformat(cause.text, sizeof(cause.text), format, args);
	va_end(args);
	if (stored->step >= STORED_SAVING) {
		what = stored->uploads ? "uploaded, but not shown to be saved"
				       : "not shown to be saved";
		stored->saved.count = 0;
	}
	error_set(&message, "%s: %s", what, cause.text);
	forget_held(stored, now_ms + (is_changing(stored) ? 0 : RETRY_MS));
	finish(stored, false, message.text);
}

static void succeed(struct stored *stored, int64_t now_ms)
{
	int count = stored->work.count;
	char message[96];

	if (stored->saves)
		stored->saved = stored->work;
	know(stored, now_ms);
	TEXT_SET(message, "%d item%s %s", count, count == 1 ? "" : "s",
		 stored->saves	   ? "saved and read back"
		 : stored->uploads ? "uploaded and read back"
				   : "read");
	finish(stored, true, message);
}

/* Moving on */

static bool has_approach(const struct stored *stored, struct msp_part part)
{
	if (aircraft_of(stored)->identity.platform != MSP_PLATFORM_AIRPLANE ||
	    part.index >= MSP_MAX_PARTS)
		return false;
	for (int i = part.first; i < part.first + part.count; i++)
		if (stored->work.items[i].action == MSP_ACTION_LAND)
			return true;
	return false;
}

static void after_approaches(struct stored *stored, int64_t now_ms)
{
	if (stored->uploads)
		stored->unsaved = stored->work;
	if (!stored->saves)
		succeed(stored, now_ms);
	else if (!stored->work.count || stored->transfer.incomplete)
		fail(stored, now_ms, "the aircraft holds no whole mission");
	else
		stored->step = STORED_SAVING;
}

/* A part that lands has its approach read even if none is to be written, since the plane will fly
 * whichever it holds. */
static void seek_approach(struct stored *stored, struct msp_part part, int64_t now_ms)
{
	for (; part.count && !has_approach(stored, part); part = msp_next_part(&stored->work, part))
		if (part.index < MSP_MAX_PARTS)
			stored->work.approaches[part.index] = (struct mission_approach){ 0 };
	stored->step = STORED_APPROACHES;
	stored->part = part;
	stored->approach_written = false;
	if (!part.count)
		after_approaches(stored, now_ms);
}

static bool wants_approach(const struct stored *stored)
{
	return mission_approach_is_set(&stored->work.approaches[stored->part.index]);
}

static void take_approach(struct stored *stored, const struct msp_frame *reply, int64_t now_ms)
{
	struct mission_approach *approach = &stored->work.approaches[stored->part.index];
	struct msp_approach read = { .slot = MSP_FIRST_APPROACH + stored->part.index };
	int slot = read.slot;

	if (reply->function == MSP2_INAV_SET_FW_APPROACH) {
		stored->approach_written = true;
		return;
	}
	if (reply->direction == MSP_REPLY && msp_approach_decode(reply, &read) && read.slot != slot)
		return; /* a late answer about the part before */
	if (wants_approach(stored) && !approaches_equal(approach, &read.approach)) {
		fail(stored, now_ms,
		     "it took the items, but not the landing approach of mission %d",
		     stored->part.index + 1);
		return;
	}
	if (mission_approach_is_set(&read.approach))
		*approach = read.approach;
	else
		*approach = (struct mission_approach){ 0 };
	seek_approach(stored, msp_next_part(&stored->work, stored->part), now_ms);
}

static void take_transfer(struct stored *stored, const struct msp_frame *reply, int64_t now_ms)
{
	transfer_take_reply(&stored->transfer, reply, now_ms);
	if (stored->transfer.stage == TRANSFER_DIFFERS)
		fail(stored, now_ms, "%s", stored->transfer.difference.text);
	else if (stored->transfer.stage == TRANSFER_VERIFIED && stored->step == STORED_CHECKING)
		succeed(stored, now_ms);
	else if (stored->transfer.stage == TRANSFER_VERIFIED)
		seek_approach(stored, msp_first_part(&stored->work), now_ms);
}

static void take(void *context, const struct msp_frame *reply, int64_t now_ms)
{
	struct stored *stored = context;

	if (!reply || stored->step == STORED_IDLE)
		return;
	stored->progress_ms = now_ms;
	if (stored->step == STORED_ITEMS || stored->step == STORED_CHECKING) {
		take_transfer(stored, reply, now_ms);
	} else if (stored->step == STORED_APPROACHES) {
		take_approach(stored, reply, now_ms);
	} else if (reply->direction == MSP_ERROR) {
		fail(stored, now_ms, "the aircraft refused to %s it, as it does while armed",
		     stored->step == STORED_SAVING ? "save" : "load");
	} else if (++stored->step == STORED_CHECKING) {
		stored->transfer = transfer_check(&stored->work, now_ms);
	}
}

static struct request approach_request(const struct stored *stored)
{
	const struct msp_approach value = { MSP_FIRST_APPROACH + stored->part.index,
					    stored->work.approaches[stored->part.index] };
	struct request request = { .function = MSP2_INAV_FW_APPROACH,
				   .payload = { value.slot },
				   .length = 1 };

	if (wants_approach(stored) && !stored->approach_written) {
		struct writer writer = writer_of(request.payload, sizeof(request.payload));

		msp_approach_encode(&value, &writer);
		request.function = MSP2_INAV_SET_FW_APPROACH;
		request.length = writer.length;
	}
	return request;
}

static bool next(void *context, UNUSED int64_t now_ms, struct request *out, UNUSED int64_t *due_ms)
{
	const struct stored *stored = context;

	if (stored->step == STORED_IDLE)
		return false;
	if (stored->step == STORED_APPROACHES)
		*out = approach_request(stored);
	else if (stored->step == STORED_SAVING)
		*out = (struct request){ MSP_WP_MISSION_SAVE, .length = 1,
					 .extra_ms = SAVE_EXTRA_MS };
	else if (stored->step == STORED_LOADING)
		*out = (struct request){ MSP_WP_MISSION_LOAD, .length = 1 };
	else
		*out = transfer_request(&stored->transfer);
	return true;
}

static void sent(void *context, const struct request *request, UNUSED int64_t now_ms)
{
	struct stored *stored = context;

	stored->item_writes += request->function == MSP_SET_WP;
}

/* Starting */

static void start(struct stored *stored, const struct stored_order *order, int64_t now_ms)
{
	scheduler_disown(stored->scheduler, &stored->source);
	stored->step = STORED_ITEMS;
	stored->uploads = order->upload;
	stored->saves = order->save;
	stored->deadline_ms = order->deadline_ms;
	stored->progress_ms = now_ms;
	stored->of_interest = true;
	if (order->upload) {
		stored->work = *order->upload;
		stored->transfer = transfer_upload(&stored->work, now_ms);
		forget_held(stored, now_ms);
	} else {
		stored->transfer = transfer_download(&stored->work, now_ms);
	}
}

static bool takes(const struct aircraft *aircraft, const struct msp_mission *mission,
		  struct error *reason)
{
	if (mission->count > aircraft->identity.capacity)
		return FAIL(reason, "the mission has %d items, and the aircraft holds %d",
			    mission->count, aircraft->identity.capacity);
	return msp_mission_is_flyable(mission, reason) &&
	       msp_mission_has_firm_end(mission, aircraft->identity.wp_radius_cm / 100.0, reason);
}

static bool may_change(const struct stored *stored, const struct stored_order *order,
		       struct error *reason)
{
	const struct aircraft *aircraft = aircraft_of(stored);

	if (is_changing(stored))
		return FAIL(reason, "another mission is being %s",
			    stored->uploads ? "uploaded" : "saved");
	if (!aircraft->status_ms || !aircraft->nav_ms)
		return FAIL(reason, "its state is still being read");
	if (order->save && aircraft_is_armed(aircraft))
		return FAIL(reason, "iNAV saves a mission only while disarmed");
	if (!transfer_is_allowed(aircraft, reason))
		return false;
	if (link_has_task(aircraft->link))
		return FAIL(reason, "busy with a %s",
			    command_names[aircraft->link->status.task.kind]);
	return !order->upload || takes(aircraft, order->upload, reason);
}

static bool is_reachable(const struct stored *stored, int64_t now_ms)
{
	return scheduler_is_identified(stored->scheduler) &&
	       vehicle_is_online(&aircraft_of(stored)->link->status, now_ms);
}

static void start_reading(struct stored *stored, int64_t now_ms)
{
	start(stored, &(struct stored_order){ .deadline_ms = NEVER }, now_ms);
}

/* Watching */

static void notice_others(struct stored *stored, int64_t now_ms)
{
	const struct scheduler *scheduler = stored->scheduler;
	bool foreign = scheduler->foreign_writes != stored->foreign_writes;

	if (!foreign && scheduler->item_writes == stored->item_writes)
		return;
	stored->item_writes = scheduler->item_writes;
	stored->foreign_writes = scheduler->foreign_writes;
	stored->of_interest |= foreign;
	if (foreign)
		stored->saved.count = stored->unsaved.count = 0;
	if (is_changing(stored))
		fail(stored, now_ms, "%s wrote to the aircraft meanwhile",
		     foreign ? "another program" : "a command");
	else if (stored->step != STORED_IDLE)
		start_reading(stored, now_ms);
	forget_held(stored, now_ms + QUIET_MS);
}

static const char *doing(const struct stored *stored)
{
	if (stored->step == STORED_SAVING || stored->step == STORED_LOADING)
		return "saving";
	if (stored->step == STORED_ITEMS && stored->transfer.stage == TRANSFER_WRITING)
		return "uploading";
	return stored->uploads || stored->step == STORED_CHECKING ? "verifying" : "reading";
}

static void judge_work(struct stored *stored, int64_t now_ms)
{
	const struct aircraft *aircraft = aircraft_of(stored);
	const struct vehicle_status *status = &aircraft->link->status;
	int point = stored->transfer.index + 1;
	bool writing = stored->step == STORED_ITEMS && stored->transfer.stage == TRANSFER_WRITING;

	if (is_changing(stored) && link_has_task(aircraft->link))
		fail(stored, now_ms, "a %s came between at point %d",
		     command_names[status->task.kind], point);
	else if (writing && aircraft_is_armed(aircraft) &&
		 (status->mode == MODE_MISSION || status->mode == MODE_RETURN))
		fail(stored, now_ms, "at point %d the aircraft went into %s", point,
		     status->mode_name);
	else if (now_ms - stored->progress_ms >= STALL_MS && !stored->work.count)
		fail(stored, now_ms, "no answer");
	else if (now_ms - stored->progress_ms >= STALL_MS)
		fail(stored, now_ms, "no answer while %s point %d of %d", doing(stored), point,
		     stored->work.count);
	else if (now_ms >= stored->deadline_ms)
		fail(stored, now_ms, "the link is too slow: time ran out while %s point %d of %d",
		     doing(stored), point, stored->work.count);
}

static void judge(void *context, int64_t now_ms)
{
	struct stored *stored = context;

	notice_others(stored, now_ms);
	if (stored->step != STORED_IDLE)
		judge_work(stored, now_ms);
	else if (stored->of_interest && !stored->read_ms && now_ms >= stored->read_due_ms &&
		 is_reachable(stored, now_ms) && !link_has_task(aircraft_of(stored)->link))
		start_reading(stored, now_ms);
}

/* It may have rebooted, so all that has been read is read again. */
static void reset(void *context)
{
	struct stored *stored = context;

	stored->read_ms = 0;
	if (stored->step == STORED_IDLE)
		return;
	scheduler_disown(stored->scheduler, &stored->source);
	if (stored->step != STORED_CHECKING && stored->step != STORED_LOADING)
		stored->step = STORED_ITEMS;
	else
		stored->step = STORED_LOADING;
	if (!stored->uploads && stored->step == STORED_ITEMS)
		stored->transfer = transfer_download(&stored->work, stored->progress_ms);
	else if (stored->transfer.stage != TRANSFER_WRITING)
		stored->transfer.stage = TRANSFER_COUNTING;
}

bool stored_begin(struct stored *stored, const struct stored_order *order, int64_t now_ms,
		  struct error *reason)
{
	bool changes = order->upload || order->save;

	if (!is_reachable(stored, now_ms))
		return FAIL(reason, OFFLINE);
	if (changes && !may_change(stored, order, reason))
		return false;
	if (changes || stored->step == STORED_IDLE) {
		stored->step = STORED_IDLE;
		notice_others(stored, now_ms);
		start(stored, order, now_ms);
	}
	return true;
}

bool stored_change(struct stored *stored, struct mission_file *upload, bool save,
		   int64_t deadline_ms, int64_t now_ms, struct error *reason)
{
	struct msp_mission mission;
	const struct stored_order order = { upload ? &mission : NULL, save, deadline_ms };

	return (!upload || convert_from_file(aircraft_of(stored), upload, &mission, reason)) &&
	       stored_begin(stored, &order, now_ms, reason);
}

bool stored_check(const struct stored *stored, struct mission_file *file, int64_t now_ms,
		  json_t *answer, struct error *reason)
{
	const struct aircraft *aircraft = aircraft_of(stored);
	struct msp_mission mission;

	if (!is_reachable(stored, now_ms))
		return FAIL(reason, OFFLINE);
	if (!convert_from_file(aircraft, file, &mission, reason))
		return false;
	json_object_set_new(answer, "upload", mission_file_to_json(file));
	json_object_set_new(answer, "vehicle_notes", convert_notes(aircraft, &mission, false));
	return takes(aircraft, &mission, reason);
}

void stored_init(struct stored *stored, struct scheduler *scheduler, stored_done *done,
		 void *context)
{
	*stored = (struct stored){ .scheduler = scheduler, .done = done, .context = context };
	stored->source = (struct source){ .rank = SOURCE_WORK,
					  .next = next,
					  .sent = sent,
					  .take = take,
					  .judge = judge,
					  .reset = reset,
					  .context = stored };
	scheduler_add(scheduler, &stored->source);
}

/* Describing */

static const char *state_of(const struct stored *stored)
{
	if (!stored->read_ms)
		return "unknown";
	if (!stored->held.count)
		return "empty";
	return stored->incomplete ? "incomplete" : "ready";
}

static const char *storage_of(const struct stored *stored)
{
	if (stored->read_ms && missions_equal(&stored->held, &stored->saved))
		return "saved";
	if (stored->read_ms && missions_equal(&stored->held, &stored->unsaved))
		return "memory";
	return "unknown";
}

json_t *stored_to_json(const struct stored *stored, int64_t now_ms)
{
	bool known = stored->read_ms;
	json_t *json = known ? convert_to_json(&stored->held) : json_pack("{s[]}", "missions");
	json_t *progress = json_null();

	if (stored->step != STORED_IDLE)
		progress = json_pack("{ss si si}", "doing", doing(stored), "item",
				     MIN(stored->transfer.index + 1, stored->work.count), "items",
				     stored->work.count);
	json_object_update_new(
		json, json_pack("{ss ss so si so so}", "state", state_of(stored), "storage",
				storage_of(stored), "items",
				known ? json_integer(stored->held.count) : json_null(), "capacity",
				aircraft_of(stored)->identity.capacity, "age_s",
				known ? json_real((double)(now_ms - stored->read_ms) / 1000)
				      : json_null(),
				"progress", progress));
	json_object_set_new(json, "notes",
			    known ? convert_notes(aircraft_of(stored), &stored->held,
						  strcmp(storage_of(stored), "saved") == 0)
				  : json_array());
	return json;
}
