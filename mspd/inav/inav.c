#include "mspd/inav/inav.h"

static bool refuse_safety(const struct vehicle_status *status, struct error *reason)
{
	if (status->mode == MODE_MISSION)
		return FAIL(reason, "still flying its mission: use the radio");
	if (status->armed == TRUTH_YES)
		return FAIL(reason, "still in %s, and mspd only observes: use the radio",
			    status->mode_name);
	return FAIL(reason, "mspd only observes this aircraft: use the radio");
}

static bool can(void *context, enum command_kind kind, struct error *reason)
{
	const struct inav *inav = context;

	if (kind == COMMAND_PATROL)
		return patrol_is_possible(&inav->aircraft, reason);
	if (kind == COMMAND_ARM || kind == COMMAND_DISARM)
		return FAIL(reason, "only the pilot arms and disarms an iNAV aircraft");
	if (command_is_safety(kind))
		return refuse_safety(&inav->aircraft.link->status, reason);
	return FAIL(reason, "mspd only observes this aircraft: use the radio");
}

static enum link_way begin(void *context, const struct command *command, int64_t now_ms,
		  struct error *reason)
{
	struct inav *inav = context;

	return patrol_begin(&inav->patrol, &inav->aircraft, command, now_ms, reason);
}

static void forget(void *context)
{
	struct inav *inav = context;

	patrol_forget(&inav->patrol);
	scheduler_disown(&inav->scheduler, &inav->patrol_source);
}

static bool next_for_patrol(void *patrol, int64_t now_ms, struct request *out,
			    UNUSED int64_t *due_ms)
{
	return patrol_request(patrol, now_ms, out);
}

static void take_for_patrol(void *patrol, const struct msp_frame *reply, int64_t now_ms)
{
	if (reply)
		patrol_take_reply(patrol, reply, now_ms);
}

static void judge_patrol(void *patrol, int64_t now_ms)
{
	patrol_judge(patrol, now_ms);
}

struct link_driver inav_init(struct inav *inav, struct link *link)
{
	memset(inav, 0, sizeof(*inav));
	inav->aircraft.link = link;
	inav->patrol_source = (struct source){
		.rank = SOURCE_WORK,
		.next = next_for_patrol,
		.take = take_for_patrol,
		.judge = judge_patrol,
		.context = &inav->patrol,
	};
	scheduler_init(&inav->scheduler, &inav->aircraft);
	scheduler_add(&inav->scheduler, &inav->patrol_source);
	return (struct link_driver){ .can = can, .begin = begin, .forget = forget, .context = inav };
}
