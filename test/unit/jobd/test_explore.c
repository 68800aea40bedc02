/* Every sequence of a few actions, with every order in which the messages between them can arrive,
 * from each of several openings. MUSTER_EXPLORE_DEEPER=N allows N more actions in each search. */
#include "jobd/arbiter/actions.h"
#include "test/support/test.h"
#include "test/unit/jobd/world.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_PATH = 256 };

static struct {
	int vehicles;
	uint64_t *slots; /* a state's hash, with the actions that were left to it in the low bits */
	size_t capacity, states;
	const char *path[MAX_PATH];
	int path_vehicles[MAX_PATH];
} search;

static uint64_t hash_of(const struct world *world)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < sizeof(*world); at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)world + at, sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return hash * 0xbf58476d1ce4e5b9;
}

static uint64_t *slot_of(uint64_t hash)
{
	size_t at = (hash >> 24) % search.capacity;

	while (search.slots[at] && search.slots[at] >> 4 != hash >> 4)
		at = (at + 1) % search.capacity;
	return &search.slots[at];
}

static void grow(void)
{
	uint64_t *old = search.slots;
	size_t count = search.capacity;

	search.capacity = count ? 2 * count : 1 << 16;
	search.slots = xcalloc(search.capacity, sizeof(*old));
	for (size_t i = 0; i < count; i++)
		if (old[i])
			*slot_of(old[i]) = old[i];
	free(old);
}

static bool is_new(const struct world *world, int actions_left)
{
	if (search.states >= search.capacity / 2)
		grow();

	uint64_t mark = (hash_of(world) & ~15ULL) | (uint64_t)(actions_left + 1);
	uint64_t *slot = slot_of(mark);

	if (*slot >= mark)
		return false;
	search.states += !*slot;
	*slot = mark;
	return true;
}

/* Returns the length of the path to a broken promise, or 0. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static size_t explore(const struct world *world, int actions_left, size_t depth)
{
	if (world_broken_promise)
		return depth;
	if (!is_new(world, actions_left))
		return 0;
	if (depth == MAX_PATH)
		ck_abort_msg("the arbiter never comes to rest");

	size_t moves = WORLD_STEPS + (actions_left ? world_action_count() : 0), found = 0;

	for (size_t i = 0; i < moves * search.vehicles && !found; i++) {
		int vehicle = (int)(i / moves);
		size_t move = i % moves;
		bool action = move >= WORLD_STEPS;
		struct world next;

		if (!action && !world_can_step(world, vehicle, move))
			continue;
		memcpy(&next, world, sizeof(next));
		search.path[depth] =
			action ? world_action_name(move - WORLD_STEPS) : world_step_name(move);
		search.path_vehicles[depth] = vehicle;
		if (!action)
			world_step(&next, vehicle, move);
		if (!action || world_do(&next, vehicle, move - WORLD_STEPS) || world_broken_promise)
			found = explore(&next, actions_left - action, depth + 1);
	}
	return found;
}

static void play(struct world *world, int vehicle, const char *const *names)
{
	for (; *names; names++) {
		size_t action = 0;

		while (strcmp(world_action_name(action), *names) != 0)
			action++;
		ck_assert_msg(world_do(world, vehicle, action), "%s", *names);
		for (int round = 0; round < 3; round++)
			for (size_t step = 0; step < WORLD_STEPS; step++)
				if (step != STEP_EAGER && world_can_step(world, vehicle, step))
					world_step(world, vehicle, step);
	}
}

#define PATROLLING "ada starts a patrol", "patrol: patrol", "the pilot starts it"
#define SURVEYING "bob starts a survey", "survey: goto", "the pilot starts it"

static const char *const openings[][5] = {
	{ NULL },
	{ "ada starts a patrol" },
	{ PATROLLING },
	{ PATROLLING, "ada: hold" },
	{ SURVEYING },
	{ SURVEYING, "ada: hold" },
	{ "ada: goto", "the pilot starts it" },
	{ SURVEYING, "ada ends the job" },
};

/* The broken promise and the way to it, or "". The second vehicle opens with a survey. */
static const char *run_search(size_t opening, int vehicles, int actions)
{
	struct world world;

	world_open(&world);
	play(&world, 1, (const char *const[]){ SURVEYING, NULL });
	play(&world, 0, openings[opening]);
	memset(&search, 0, sizeof(search));
	search.vehicles = vehicles;

	size_t length = explore(&world, actions, 0);
	const char *report = world_broken_promise ? world_broken_promise : "";

	for (size_t i = 0; i < length; i++)
		report = test_text("%s\n  %d: %s", report, search.path_vehicles[i] + 1,
				   search.path[i]);
	free(search.slots);
	return report;
}

static void require_promises(size_t opening, int vehicles, int actions)
{
	const char *deeper = getenv("MUSTER_EXPLORE_DEEPER");
	int64_t more = 0;

	ck_assert(!deeper || (text_to_integer(deeper, &more) && more >= 0 && more < 8));

	const char *report = run_search(opening, vehicles, actions + (int)more);

	ck_assert_msg(!*report, "promise %s", report);
	printf("opening %zu, %d vehicles, %d actions: %zu states\n", opening, vehicles,
	       actions + (int)more, search.states);
	fflush(stdout);
}

/* Vehicles share no state, so one can be searched deeper than both together. */
START_TEST(the_promises_hold_for_one_vehicle_beside_another)
{
	require_promises(_i, 1, 3);
	for (size_t i = 0; _i && i < ARRAY_LEN(world_results); i++)
		ck_assert_int_gt(world_results[i], 0);
}
END_TEST

START_TEST(the_promises_hold_for_two_vehicles)
{
	require_promises(_i, 2, 2);
}
END_TEST

static void hold_cuts_nobody_off(const struct vehicle_control *before UNUSED,
				 struct vehicle_control *control, struct decision *decision,
				 const struct request *request)
{
	if (request->kind == REQUEST_COMMAND && request->command == COMMAND_HOLD &&
	    !decision->refusal)
		control->record.job.held = false;
}

static void plugin_completes_a_patrol(const struct vehicle_control *before UNUSED,
				      struct vehicle_control *control UNUSED,
				      struct decision *decision, const struct request *request)
{
	if (request->kind == REQUEST_END && request->caller.role == CALLER_PLUGIN)
		decision->events[0].result = request->result;
}

static void a_late_command_is_obeyed(const struct vehicle_control *before,
				     struct vehicle_control *control, struct decision *decision,
				     const struct request *request)
{
	if (request->kind == REQUEST_COMMAND && decision->refusal == REFUSAL_FORBIDDEN &&
	    *request->job && !has_job(before))
		send_to_link(control, decision, ORDER_BARE, request->command);
}

static void a_start_ignores_the_holder(const struct vehicle_control *before,
				       struct vehicle_control *control, struct decision *decision,
				       const struct request *request)
{
	if (request->kind != REQUEST_START || !decision->refusal || has_job(before))
		return;
	*control->record.controller = '\0';
	decision->refusal = REFUSAL_NONE;
	arbiter_request(control, decision, request);
}

static void a_landing_stops_nothing(const struct vehicle_control *before UNUSED,
				    struct vehicle_control *control,
				    struct decision *decision UNUSED, const struct request *request)
{
	if (request->kind == REQUEST_COMMAND && request->command == COMMAND_LAND)
		memset(&control->record.stop, 0, sizeof(control->record.stop));
}

static void a_start_ignores_the_stop(const struct vehicle_control *before,
				     struct vehicle_control *control, struct decision *decision,
				     const struct request *request)
{
	if (request->kind != REQUEST_START || !decision->refusal || !is_stopped(before))
		return;
	control->record.stop.cause = STOP_NONE;
	decision->refusal = REFUSAL_NONE;
	arbiter_request(control, decision, request);
	control->record.stop = before->record.stop;
}

static void a_move_ends_the_stop_unanswered(const struct vehicle_control *before UNUSED,
					    struct vehicle_control *control,
					    struct decision *decision,
					    const struct request *request UNUSED)
{
	if (*decision->order.moved_by)
		memset(&control->record.stop, 0, sizeof(control->record.stop));
}

static void a_start_forgets_the_holder(const struct vehicle_control *before UNUSED,
				       struct vehicle_control *control,
				       struct decision *decision UNUSED,
				       const struct request *request UNUSED)
{
	*control->record.job.displaced.controller = '\0';
}

static void a_refused_command_takes_control(const struct vehicle_control *before,
					    struct vehicle_control *control,
					    struct decision *decision,
					    const struct request *request)
{
	if (decision->refusal == REFUSAL_INVALID && !*before->record.controller)
		TEXT_SET(control->record.controller, "%s", request->caller.name);
}

static void control_outlives_the_links_refusal(const struct vehicle_control *before UNUSED,
					       struct vehicle_control *control,
					       struct decision *decision UNUSED,
					       const struct request *request UNUSED)
{
	control->claims.count = 0;
}

static const struct {
	world_fault *plant;
	size_t opening;
	const char *caught_as;
} faults[] = {
	{ a_start_ignores_the_holder, 0, "1: control was taken" },
	{ hold_cuts_nobody_off, 4, "2: a plugin that was cut off" },
	{ a_late_command_is_obeyed, 2, "4: a plugin commanded" },
	{ plugin_completes_a_patrol, 1, "5: completed, though the vehicle" },
	{ a_landing_stops_nothing, 4, "10: a stop ended" },
	{ a_start_ignores_the_stop, 4, "10: a job started by itself" },
	{ a_move_ends_the_stop_unanswered, 7, "10: a stop ended" },
	{ a_start_forgets_the_holder, 6, "11: a start that was refused" },
	{ a_refused_command_takes_control, 0, "11: a refused request" },
	{ control_outlives_the_links_refusal, 0, "11: a command that the link refused" },
};

START_TEST(a_planted_fault_is_caught)
{
	world_planted = faults[_i].plant;
	ASSERT_CONTAINS(run_search(faults[_i].opening, 1, 2), faults[_i].caught_as);
}
END_TEST

TEST_MAIN(1800, EACH(the_promises_hold_for_one_vehicle_beside_another, openings),
	  EACH(the_promises_hold_for_two_vehicles, openings),
	  EACH(a_planted_fault_is_caught, faults))
