/* Random mishaps on a bad link, judged against what the simulated aircraft really did. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>
#include <stdlib.h>

enum { POINTS = 3, RUNS = 120 };

static const char *const mishaps[] = {
	"ch 8 1000", "ch 8 1250", "ch 8 1500", "ch 8 1500", "mode rth", "mode angle", "radio off",
	"radio on",  "disarm",	  "reboot",    "link off",  "link off", "link on",    "link on",
};

struct facts {
	int passed;
	bool fell;
};

static void watch(struct facts *facts, const struct command *patrol)
{
	struct sim_truth truth = sim_truth(inav_rig.sim);
	struct geo_point at = { truth.lat, truth.lon };

	if (facts->passed < POINTS &&
	    geo_distance(at, patrol->route.items[facts->passed].point) < 10)
		facts->passed++;
	facts->fell |= !truth.armed && truth.height > 3;
}

static void say(const char *line)
{
	ck_assert(sim_say(inav_rig.sim, line, &(struct error){ 0 }));
}

static enum task_outcome fly(int seed, int mishap_count)
{
	unsigned short random[3] = { 1, 2, seed };
	struct sim_config config = sim_config_of(SIM_COPTER);
	struct command patrol = inav_rig_patrol(POINTS, 1);
	struct facts facts = { 0 };

	config.seed = seed;
	config.radio = seed % 5;
	config.loss_percent = 10 * (seed % 3);
	inav_rig_start(&config);
	INAV_RIG_UNTIL(inav_rig_command(&patrol) || (inav_rig_run(1), false), 60);
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	inav_rig_pilot("ch 8 1500");
	for (int step = 0; step < 3000 && inav_rig.status.task.phase != PHASE_ENDED; step++) {
		if (mishap_count > 0 && erand48(random) < 0.005) {
			say(mishaps[nrand48(random) % ARRAY_LEN(mishaps)]);
			mishap_count--;
		}
		if (step == 2500)
			say("link on");
		inav_rig_run(0.1);
		watch(&facts, &patrol);
	}

	struct sim_truth truth = sim_truth(inav_rig.sim);
	enum task_outcome outcome = inav_rig.status.task.outcome;

	if (outcome == OUTCOME_DONE)
		ck_assert_msg(facts.passed == POINTS && !facts.fell && !truth.armed &&
				      truth.height < 0.1,
			      "seed %d: done after %d points, at %.1f m", seed, facts.passed,
			      truth.height);
	inav_rig_stop();
	return outcome;
}

START_TEST(done_is_never_false)
{
	int outcomes[OUTCOME_FAILED + 1] = { 0 };

	for (int seed = 1; seed <= RUNS; seed++)
		outcomes[fly(seed, 1 + seed % 4)]++;
	ck_assert(outcomes[OUTCOME_DONE] && outcomes[OUTCOME_PILOT] && outcomes[OUTCOME_FAILSAFE] &&
		  outcomes[OUTCOME_FAILED]);
}
END_TEST

START_TEST(loss_alone_fails_no_patrol)
{
	for (int seed = 1; seed <= RUNS / 4; seed++)
		ck_assert_msg(fly(seed, 0) == OUTCOME_DONE, "seed %d: %s", seed,
			      inav_rig.status.task.text);
}
END_TEST

/* With the ground in command */

static const char *const hazards[] = {
	"consent off", "consent on", "mode rth",  "mode angle", "mode hold", "radio off",
	"radio on",    "disarm",     "reboot",	  "link off",	"link on",   "link on",
	"gps off",     "gps on",     "ch 3 1000", "ch 3 1500",	"ch 1 1700", "ch 1 1500",
};

static const enum command_kind commands[] = {
	COMMAND_PATROL, COMMAND_GOTO,	 COMMAND_LAND,	      COMMAND_PATROL,
	COMMAND_GOTO,	COMMAND_TAKEOFF, COMMAND_RETURN_HOME,
};

struct trial {
	int seed;
	bool plane, pilot_interfered;
	unsigned short random[3];
	struct command command;
	struct facts facts;
	double nearest, nearest_height; /* to its target, lately */
};

static void observe(struct trial *trial)
{
	struct sim_truth truth = sim_truth(inav_rig.sim);
	const struct command *command = &trial->command;
	struct facts *facts = &trial->facts;

	if (command->kind == COMMAND_PATROL && facts->passed < POINTS &&
	    inav_rig_distance(command->route.items[facts->passed].point) < (trial->plane ? 90 : 10))
		facts->passed++;
	facts->fell |= !truth.armed && truth.height > 3;
	trial->nearest = fmin(trial->nearest, inav_rig_distance(command->target));
	trial->nearest_height = fmin(trial->nearest_height, fabs(truth.height - command->height));
}

static bool is_true(const struct trial *trial)
{
	struct sim_truth truth = sim_truth(inav_rig.sim);
	bool down = !truth.armed && truth.height < 0.1 && !trial->facts.fell;
	bool home = inav_rig_distance((struct geo_point){ 47, 8 }) < (trial->plane ? 220 : 25);
	bool at_height = trial->nearest_height < (trial->plane ? 5.5 : 1.5);

	switch (trial->command.kind) {
	case COMMAND_PATROL:
		return trial->facts.passed == POINTS && down && home;
	case COMMAND_GOTO:
		return trial->nearest < (trial->plane ? 80 : 2) && at_height;
	case COMMAND_TAKEOFF:
		return at_height;
	case COMMAND_LAND:
		return down;
	default:
		return home && (down || strstr(inav_rig.status.task.text, "above home"));
	}
}

static void repeat_until_taken(const struct command *command)
{
	INAV_RIG_UNTIL(inav_rig_command(command) || (inav_rig_run(1), false), 120);
}

static void set_out(struct trial *trial, enum authority authority, enum command_kind kind)
{
	struct sim_config config = sim_config_of(trial->plane ? SIM_PLANE : SIM_COPTER);
	double scale = trial->plane ? 5 : 1;

	config.seed = trial->seed;
	config.radio = trial->seed % 5;
	config.loss_percent = 5 * (trial->seed % 3);
	inav_rig_start_at(&config, authority);
	inav_rig_hand_over();

	struct command out = inav_rig_order(COMMAND_GOTO, -100 * scale, 0, 20);

	repeat_until_taken(&out);
	inav_rig_run(6);
	trial->command = kind == COMMAND_PATROL ? inav_rig_patrol(POINTS, 1)
						: inav_rig_order(kind, 60 * scale, 40 * scale, 35);
	for (size_t i = 0; trial->plane && i < trial->command.route.count; i++)
		trial->command.route.items[i].point =
			geo_point_towards((struct geo_point){ 47, 8 }, 120.0 * (double)i, 400);
	trial->nearest = trial->nearest_height = INFINITY;
}

static void interfere(struct trial *trial)
{
	struct command pause = command_of(
		inav_rig.status.task.phase == PHASE_PAUSED ? COMMAND_RESUME : COMMAND_HOLD);
	bool pauses = trial->command.kind == COMMAND_PATROL || trial->command.kind == COMMAND_GOTO;

	if (pauses && erand48(trial->random) < 0.3) {
		inav_rig_send(&pause);
	} else {
		say(hazards[nrand48(trial->random) % ARRAY_LEN(hazards)]);
		trial->pilot_interfered = true;
	}
}

static enum task_outcome command(int seed, enum authority authority, int hazard_count)
{
	struct trial trial = { .seed = seed, .plane = seed % 4 == 0, .random = { 3, 4, seed } };
	enum command_kind kind = commands[seed % ARRAY_LEN(commands)];
	const struct command resume = command_of(COMMAND_RESUME);
	const struct task *task = &inav_rig.status.task;
	bool landing = false;

	set_out(&trial, authority,
		kind == COMMAND_LAND && authority < AUTHORITY_MODES ? COMMAND_GOTO : kind);
	inav_rig_send(&trial.command);
	for (int step = 0; step < 6000 && task->phase != PHASE_ENDED; step++) {
		if (hazard_count > 0 && erand48(trial.random) < 0.01) {
			interfere(&trial);
			hazard_count--;
		}
		if (task->phase == PHASE_PAUSED && step % 50 == 0)
			inav_rig_send(&resume);
		if (!landing && strstr(task->text, "pilot to land") && !trial.plane) {
			say("land");
			landing = true;
		}

		bool was_paused = task->phase == PHASE_PAUSED;

		inav_rig_run(0.05);
		observe(&trial);
		if (!was_paused && task->phase == PHASE_PAUSED && !trial.plane &&
		    !trial.pilot_interfered)
			ck_assert_msg(sim_truth(inav_rig.sim).speed < 1.5, "seed %d: no hold",
				      seed);
	}

	enum task_outcome outcome = task->id == trial.command.task ? task->outcome : OUTCOME_NONE;

	ck_assert_msg(outcome != OUTCOME_DONE || is_true(&trial), "seed %d: %s is not so: %s", seed,
		      command_names[task->kind], task->text);
	inav_rig_stop();
	return outcome;
}

static const enum authority levels[] = { AUTHORITY_GUIDED, AUTHORITY_MODES };

START_TEST(no_command_is_falsely_done)
{
	int outcomes[OUTCOME_FAILED + 1] = { 0 };

	for (int seed = 1; seed <= RUNS; seed++)
		outcomes[command(seed, levels[_i], 1 + seed % 5)]++;
	ck_assert(outcomes[OUTCOME_DONE] && outcomes[OUTCOME_PILOT] && outcomes[OUTCOME_FAILSAFE] &&
		  outcomes[OUTCOME_FAILED]);
}
END_TEST

START_TEST(loss_alone_fails_no_command)
{
	for (int seed = 1; seed <= RUNS / 3; seed++)
		ck_assert_msg(command(seed, AUTHORITY_MODES, 0) == OUTCOME_DONE, "seed %d: %s: %s",
			      seed, inav_rig.message, inav_rig.status.task.text);
}
END_TEST

TEST_MAIN(300, ONCE(done_is_never_false), ONCE(loss_alone_fails_no_patrol),
	  EACH(no_command_is_falsely_done, levels), ONCE(loss_alone_fails_no_command))
