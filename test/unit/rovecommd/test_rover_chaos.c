/* Random commands and mishaps, with every claim of the link held against the simulator's truth. */
#include "test/unit/rovecommd/rover_rig.h"

enum { SEEDS = 30, MOVES = 60, TICK_MS = 5, SETTLE_MS = 7000 };

struct walk {
	struct rover_rig *rig;
	uint64_t seed, random;
	struct rover_rig_answer *stop; /* of the last command, if it stops the rover */
	enum command_kind stop_kind;
	int64_t judged_task, quiet_since_ms;
	size_t points_seen;
};

static int patrols_done, stops_shown;

#define REQUIRE(walk, condition)                                                                \
	if (!(condition))                                                                       \
	ck_abort_msg("seed %llu: not %s; the task says '%s'", (unsigned long long)(walk)->seed, \
		     #condition, (walk)->rig->link.status.task.text)

static unsigned pick(struct walk *walk, unsigned count)
{
	walk->random = walk->random * 2862933555777941757U + 3037000493U;
	return (unsigned)(walk->random >> 33) % count;
}

static bool is_idle(const struct rover_rig *rig)
{
	return strcmp(rig->sim.state, "Idle") == 0;
}

static void judge_task(struct walk *walk)
{
	const struct rover_rig *rig = walk->rig;
	const struct task *task = &rig->link.status.task;
	bool ends_at_home = task->kind == COMMAND_PATROL || task->kind == COMMAND_RETURN_HOME;

	if (task->outcome != OUTCOME_DONE || task->id == walk->judged_task || !ends_at_home)
		return;
	walk->judged_task = task->id;
	REQUIRE(walk, is_idle(rig) && geo_distance(rig->sim.position, ROVER_RIG_START) <=
					      2 * AUTONOMY_REACH_M);
	REQUIRE(walk, task->kind != COMMAND_PATROL || walk->points_seen == 3);
	patrols_done += task->kind == COMMAND_PATROL;
}

static void judge(struct walk *walk)
{
	static const struct geo_offset route[] = { { 20, 0 }, { 20, 20 }, { 0, 20 } };
	const struct rover_rig *rig = walk->rig;
	bool is_led = link_has_task(&rig->link) && (rig->link.status.task.phase != PHASE_PAUSED ||
						    rig->link.change == LINK_RESUMING);

	if (walk->points_seen < 3 &&
	    geo_distance(rig->sim.position,
			 geo_point_at(ROVER_RIG_START, route[walk->points_seen])) <=
		    AUTONOMY_REACH_M + 0.1)
		walk->points_seen++;
	judge_task(walk);
	if (walk->stop && walk->stop->given && walk->stop->ok) {
		if (walk->stop_kind == COMMAND_KILL)
			REQUIRE(walk, !(rig->sim.buses & BUS_MOTORS));
		if (walk->stop_kind != COMMAND_KILL)
			REQUIRE(walk, is_idle(rig));
		stops_shown++;
	}
	if (is_led || rig->link_dead || !rig->sim.radio_on)
		walk->quiet_since_ms = rig->now_ms;
	REQUIRE(walk, is_idle(rig) || rig->now_ms - walk->quiet_since_ms < SETTLE_MS);
}

static void give(struct walk *walk, struct command command)
{
	enum command_kind kind = command.kind;
	struct rover_rig_answer *answer = rover_rig_give(walk->rig, command);

	walk->stop = kind == COMMAND_HOLD || kind == COMMAND_LAND || kind == COMMAND_KILL ? answer
											  : NULL;
	walk->stop_kind = kind;
	if (kind == COMMAND_PATROL && !answer->given)
		walk->points_seen = 0;
}

static void move(struct walk *walk)
{
	static const enum command_kind kinds[] = { COMMAND_HOLD,       COMMAND_LAND, COMMAND_KILL,
						   COMMAND_ARM,	       COMMAND_ARM,  COMMAND_ARM,
						   COMMAND_RETURN_HOME };
	static const char *const mishaps[] = { "fix off", "radio off", "disable" };
	struct rover_rig *rig = walk->rig;
	unsigned choice = pick(walk, 10);

	if (rig->link.status.task.phase == PHASE_PAUSED && choice < 6) {
		give(walk, command_of(COMMAND_RESUME));
	} else if (rig->link.status.task.phase == PHASE_RUNNING && choice < 3) {
		give(walk, command_of(COMMAND_HOLD));
	} else if (choice < 3) {
		give(walk, rover_rig_patrol(1));
	} else if (choice < 4) {
		give(walk, rover_rig_goto(pick(walk, 80), -(double)pick(walk, 80)));
	} else if (choice < 8) {
		give(walk, command_of(kinds[pick(walk, ARRAY_LEN(kinds))]));
	} else if (choice < 9) {
		rover_rig_say(rig, mishaps[pick(walk, ARRAY_LEN(mishaps))]);
	} else {
		rig->link_dead = true;
	}
}

static void recover(struct walk *walk)
{
	struct rover_rig *rig = walk->rig;

	if (rig->link_dead) {
		rover_rig_restart_link(rig);
		rover_set_home(&rig->rover, ROVER_RIG_START, rig->now_ms);
	}
	if (pick(walk, 2)) {
		rover_rig_say(rig, "fix on");
		rover_rig_say(rig, "radio on");
	}
}

static const bool on_events[] = { false, true };

START_TEST(nothing_is_claimed_falsely_and_nothing_drives_unled)
{
	static const unsigned pauses_ms[] = { 100, 1000, 1000, 6000, 15000, 120000 };

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct walk walk = { .seed = seed, .random = seed };

		walk.rig = rover_rig_open(
			(struct rover_rig_options){ .loss = 0.1 * (double)(seed % 3),
						    .seed = seed,
						    .delay_ms = 30 * (int64_t)(seed % 7),
						    .states_on_events = on_events[_i] });
		for (int i = 0; i < MOVES; i++) {
			move(&walk);
			for (unsigned ms =
				     pick(&walk, pauses_ms[pick(&walk, ARRAY_LEN(pauses_ms))]);
			     ms >= TICK_MS; ms -= TICK_MS) {
				rover_rig_run(walk.rig, TICK_MS);
				judge(&walk);
			}
			recover(&walk);
		}
	}
	ck_assert(patrols_done >= 5 && stops_shown > 0);
}
END_TEST

TEST_MAIN(120, EACH(nothing_is_claimed_falsely_and_nothing_drives_unled, on_events))
