/* Random mishaps on a bad link, judged against what the simulated aircraft really did. */
#include "test/unit/mspd/airfield.h"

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
	struct sim_truth truth = sim_truth(airfield.sim);
	struct geo_point at = { truth.lat, truth.lon };

	if (facts->passed < POINTS && geo_distance(at, patrol->points[facts->passed]) < 10)
		facts->passed++;
	facts->fell |= !truth.armed && truth.height > 3;
}

static void say(const char *line)
{
	ck_assert(sim_say(airfield.sim, line, &(struct error){ 0 }));
}

static enum task_outcome fly(int seed, int mishap_count)
{
	unsigned short random[3] = { 1, 2, seed };
	struct sim_config config = sim_config_of(SIM_COPTER);
	struct command patrol = airfield_patrol(POINTS, 1);
	struct facts facts = { 0 };

	config.seed = seed;
	config.radio = seed % 5;
	config.loss_percent = 10 * (seed % 3);
	airfield_start(&config);
	AIRFIELD_UNTIL(airfield_command(&patrol) || (airfield_run(1), false), 60);
	airfield_pilot("arm");
	airfield_pilot("takeoff 15");
	airfield_pilot("ch 8 1500");
	for (int step = 0; step < 3000 && airfield.status.task.phase != PHASE_ENDED; step++) {
		if (mishap_count > 0 && erand48(random) < 0.005) {
			say(mishaps[nrand48(random) % ARRAY_LEN(mishaps)]);
			mishap_count--;
		}
		if (step == 2500)
			say("link on");
		airfield_run(0.1);
		watch(&facts, &patrol);
	}

	struct sim_truth truth = sim_truth(airfield.sim);
	enum task_outcome outcome = airfield.status.task.outcome;

	if (outcome == OUTCOME_DONE)
		ck_assert_msg(facts.passed == POINTS && !facts.fell && !truth.armed &&
				      truth.height < 0.1,
			      "seed %d: done after %d points, at %.1f m", seed, facts.passed,
			      truth.height);
	airfield_stop();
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
			      airfield.status.task.text);
}
END_TEST

TEST_MAIN(300, ONCE(done_is_never_false), ONCE(loss_alone_fails_no_patrol))
