/* Starts the patrols of schedules that fall due. A turn that cannot be taken is skipped, with the
 * reason in the activity log, and never made up for. */
#include "libcommon/base/clock.h"
#include "plugins/patrol/patrol.h"
#include "plugins/patrol/timing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	GRACE_S = 60,	     /* how late a turn may start */
	LONGEST_REST_S = 20, /* so that a step of the clock is noticed within the grace */
	RETRY_S = 2,
	LEAST_STEP_MS = 2000,
};

/* No turn comes before this, so the schedules need not be read after every event and call. */
static time_t soonest_turn;

static json_t *time_text(time_t when)
{
	return json_time((int64_t)when * 1000);
}

static time_t time_now(void)
{
	return clock_wall_ms() / 1000;
}

/* How many seconds the wall clock has jumped since the last call. */
static time_t clock_step(void)
{
	static int64_t known_offset_ms;
	static bool known;
	int64_t offset_ms = clock_wall_ms() - clock_now_ms();
	int64_t step_ms = known ? offset_ms - known_offset_ms : 0;

	known = true;
	known_offset_ms = offset_ms;
	return llabs(step_ms) < LEAST_STEP_MS ? 0 : step_ms / 1000;
}

/* Nobody is there to notice a flat battery. */
static bool may_start(struct muster *muster, const json_t *schedule, struct muster_problem *problem)
{
	const char *drone = json_get_text(schedule, "drone");
	json_t *view = muster_owner_may(muster, schedule, drone, problem)
			       ? muster_api(muster, "GET", NULL, problem, "/drones/%s", drone)
			       : NULL;
	const char *warning = json_get_text(json_object_get(view, "battery"), "warning");
	const json_t *stopped = json_object_get(view, "stopped");
	bool may = false;

	if (!view) {
		/* Nothing was sent, so an absent fleetd may be asked again. */
		problem->status = problem->status ?: 503;
	} else if (json_is_object(stopped)) {
		problem->status = 409;
		TEXT_SET(problem->text, "stopped by %s (%s), until a person releases it",
			 json_get_text(stopped, "by"), json_get_text(stopped, "command"));
	} else if (strcmp(warning, "LOW") == 0 || strcmp(warning, "CRITICAL") == 0) {
		*problem = (struct muster_problem){ 422, "its battery is low" };
	} else {
		may = true;
	}
	json_decref(view);
	return may;
}

static void record_turn(struct muster *muster, const json_t *schedule, time_t due,
			const json_t *job, const char *message)
{
	const char *name = json_get_text(schedule, "name");
	const char *owner = json_get_text(schedule, "operator");
	const struct muster_entry entry = {
		.kind = job ? "turn_started" : "turn_skipped",
		.refused = !job,
		.drone = json_get_text(schedule, "drone"),
		.job = json_get_text(job, "id"),
		.args = json_pack("{ss ss so}", "schedule", name, "owner", owner, "due",
				  time_text(due)),
	};

	muster_record(muster, entry, "schedule %s of %s: %s", name, owner, message);
}

/* The next turn is stored first, so that a crash cannot make this one twice. Returns when to look
 * at the schedule again. */
static time_t take_turn(struct muster *muster, json_t *schedule, time_t due, time_t now)
{
	const char *name = json_get_text(schedule, "name");
	struct muster_problem problem = {
		422, "its time passed while the plugin was away, or the clock jumped over it"
	};
	time_t next = timing_next(schedule, due, now);
	json_t *job = NULL;

	json_object_set_new(schedule, "next", time_text(next));
	if (!muster_store(muster, SCHEDULE_SHELF, name, schedule))
		return now + LONGEST_REST_S;
	if (now - due <= GRACE_S && may_start(muster, schedule, &problem))
		job = muster_start_job(muster, json_get_text(schedule, "drone"),
				       json_incref(json_object_get(schedule, "args")), &problem);

	json_t *message = job ? json_string("started") : json_sprintf("skipped: %s", problem.text);
	bool stack_is_starting = !job && problem.status == 503 && now - due < GRACE_S / 2;

	if (stack_is_starting)
		json_object_set_new(schedule, "next", time_text(due));
	else
		record_turn(muster, schedule, due, job, json_string_value(message));
	json_object_set_new(schedule, "last",
			    json_pack("{so sO? so}", "time", time_text(now), "job",
				      json_object_get(job, "id"), "message", message));
	muster_store(muster, SCHEDULE_SHELF, name, schedule);
	json_decref(job);
	return stack_is_starting ? now + RETRY_S : next;
}

/* Returns when to look again. */
static time_t take_due_turns(struct muster *muster, time_t step)
{
	json_t *all = muster_load_all(muster, SCHEDULE_SHELF), *schedule;
	time_t soonest = time_now() + LONGEST_REST_S;
	const char *name;

	tzset();
	json_object_foreach(all, name, schedule) {
		if (!*json_get_text(schedule, "next"))
			continue;

		time_t now = time_now(), due = timing_due(schedule, now, step);

		if (due <= now) {
			due = take_turn(muster, schedule, due, now);
		} else if (due != timing_member(schedule, "next")) {
			json_object_set_new(schedule, "next", time_text(due));
			muster_store(muster, SCHEDULE_SHELF, name, schedule);
		}
		soonest = MIN(soonest, due);
	}
	json_decref(all);
	return soonest;
}

void turns_expect(time_t turn)
{
	soonest_turn = MIN(soonest_turn, turn);
}

double turns_work(struct muster *muster)
{
	time_t step = clock_step();

	if (step || soonest_turn <= time_now())
		soonest_turn = take_due_turns(muster, step);
	return (double)(soonest_turn * 1000 - clock_wall_ms()) / 1000;
}
