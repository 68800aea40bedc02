/* Patrols that start by themselves, every so many minutes or at times of the station's day. A turn
 * that cannot be taken is skipped, and never made up for. */
#include "libcommon/base/clock.h"
#include "plugins/patrol/patrol.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define SHELF "schedule"

enum {
	GRACE_S = 60,	     /* how late a turn may start */
	LONGEST_REST_S = 20, /* so that a step of the clock is noticed within the grace */
	DAY_MINUTES = 24 * 60,
};

const struct muster_arg schedule_members[] = {
	{ "drone", MUSTER_TEXT, true, NULL, 0, 0, NULL },
	{ "every_minutes", MUSTER_NUMBER, false, NULL, 0.05, 7 * DAY_MINUTES, NULL },
	{ "at", MUSTER_LIST, false, NULL, 1, 96, NULL },
	{ "args", MUSTER_OBJECT, false, "{}", 0, 0, NULL },
	{ "enabled", MUSTER_BOOL, false, "true", 0, 0, NULL },
	{ 0 },
};

/* No turn comes before this, so the shelf need not be read after every event and call. */
static time_t soonest_turn;

/* Of "6:30" or "06:30"; or -1. */
static int minute_of_day(const json_t *value)
{
	const char *text = json_string_value(value) ?: "";
	struct tm time = { 0 };
	const char *end = strptime(text, "%H:%M", &time);

	return end && !*end && end[-3] == ':' ? time.tm_hour * 60 + time.tm_min : -1;
}

/* Counted on the wall clock, so that an hour that comes twice in autumn has its turn once. */
static time_t next_time_of_day(const json_t *times, time_t now)
{
	struct tm today;
	time_t soonest = 0;

	localtime_r(&now, &today);
	for (size_t i = 0; i < json_array_size(times); i++) {
		int minute = minute_of_day(json_array_get(times, i));
		time_t when = 0;

		for (int days = minute <= today.tm_hour * 60 + today.tm_min; when <= now; days++)
			when = mktime(&(struct tm){ .tm_year = today.tm_year,
						    .tm_mon = today.tm_mon,
						    .tm_mday = today.tm_mday + days,
						    .tm_min = minute % 60,
						    .tm_hour = minute / 60,
						    .tm_isdst = -1 });
		if (!soonest || when < soonest)
			soonest = when;
	}
	return soonest;
}

time_t schedule_next(const json_t *schedule, time_t due, time_t now)
{
	const json_t *times = json_object_get(schedule, "at");

	if (times)
		return next_time_of_day(times, now);

	time_t period = lround(60 * json_get_number(schedule, "every_minutes"));

	return due > now ? now + period : due + ((now - due) / period + 1) * period;
}

static json_t *time_text(time_t when)
{
	return json_time((int64_t)when * 1000);
}

static time_t time_now(void)
{
	return clock_wall_ms() / 1000;
}

/* Routes */

json_t *schedule_list(struct muster_call *call)
{
	json_t *all = muster_load_all(call->muster, SHELF), *list = json_array(), *schedule;
	const char *name;

	json_object_foreach(all, name, schedule)
		json_array_append(list, schedule);
	json_decref(all);
	return list;
}

static bool check_timing(struct muster_call *call)
{
	const json_t *times = json_object_get(call->body, "at");

	if (!times == !json_object_get(call->body, "every_minutes"))
		return muster_refuse(call, 422, "give either every_minutes or at");
	for (size_t i = 0; i < json_array_size(times); i++)
		if (minute_of_day(json_array_get(times, i)) < 0)
			return muster_refuse(call, 422, "at: time %zu must be HH:MM, such as 06:30",
					     i + 1);
	return true;
}

static bool check_patrol(struct muster_call *call)
{
	const char *drone = json_get_text(call->body, "drone");

	if (!name_is_valid(drone))
		return muster_refuse(call, 422, "drone must be " NAME_RULE);

	json_t *args = muster_checked(call, patrol_args, json_object_get(call->body, "args"));

	/* One that is being turned off may name a vehicle or a route that is gone. */
	if (!args || !json_get_bool(call->body, "enabled")) {
		json_decref(args);
		return args;
	}

	const char *refusal = patrol_complete_args(call->muster, drone, args);
	json_t *view = refusal ? muster_refuse(call, 422, "%s", refusal)
			       : muster_api(call->muster, "GET", NULL, &call->refusal, "/drones/%s",
					    drone);

	json_decref(args);
	json_decref(view);
	return view;
}

json_t *schedule_put(struct muster_call *call)
{
	if (!check_timing(call) || !check_patrol(call))
		return NULL;

	json_t *schedule = json_copy(call->body);
	time_t now = time_now(), next = schedule_next(schedule, now, now);

	soonest_turn = MIN(soonest_turn, next);
	json_object_set_new(schedule, "name", json_foreign_text(call->name));
	json_object_set_new(schedule, "next",
			    json_get_bool(schedule, "enabled") ? time_text(next) : json_null());
	json_object_set_new(schedule, "last", json_null());
	return patrol_keep(call, SHELF, schedule);
}

json_t *schedule_delete(struct muster_call *call)
{
	return patrol_discard(call, SHELF);
}

/* Taking turns */

/* Nobody is there to notice a flat battery. */
static json_t *start_patrol(struct muster *muster, const json_t *schedule,
			    struct muster_problem *problem)
{
	const char *drone = json_get_text(schedule, "drone");
	json_t *view = muster_api(muster, "GET", NULL, problem, "/drones/%s", drone), *job = NULL;
	const char *warning = json_get_text(json_object_get(view, "battery"), "warning");

	if (strcmp(warning, "LOW") == 0 || strcmp(warning, "CRITICAL") == 0)
		*problem = (struct muster_problem){ 422, "its battery is low" };
	else if (view)
		job = muster_start_job(muster, drone,
				       json_incref(json_object_get(schedule, "args")), problem);
	json_decref(view);
	return job;
}

/* The next turn is stored first, so that a crash cannot make this one twice. Returns when to look
 * at the schedule again. */
static time_t take_turn(struct muster *muster, json_t *schedule, time_t due, time_t now)
{
	const char *name = json_get_text(schedule, "name");
	struct muster_problem problem = { 422, "its time had passed while the plugin was away" };
	time_t next = schedule_next(schedule, due, now);

	json_object_set_new(schedule, "next", time_text(next));
	if (!muster_store(muster, SHELF, name, schedule))
		return now + LONGEST_REST_S;

	json_t *job = now - due <= GRACE_S ? start_patrol(muster, schedule, &problem) : NULL;
	json_t *message = job ? json_string("started") : json_sprintf("skipped: %s", problem.text);
	bool stack_is_starting = !job && problem.status == 503 && now - due < GRACE_S / 2;

	if (stack_is_starting)
		json_object_set_new(schedule, "next", time_text(due));
	else
		muster_log("schedule %s: %s", name, json_string_value(message));
	json_object_set_new(schedule, "last",
			    json_pack("{so sO? so}", "time", time_text(now), "job",
				      json_object_get(job, "id"), "message", message));
	muster_store(muster, SHELF, name, schedule);
	json_decref(job);
	return stack_is_starting ? now + 2 : next;
}

/* Returns when to look again. */
static time_t take_due_turns(struct muster *muster)
{
	json_t *all = muster_load_all(muster, SHELF), *schedule;
	time_t soonest = time_now() + LONGEST_REST_S;
	const char *name;

	tzset();
	json_object_foreach(all, name, schedule) {
		int64_t due_ms;

		if (!clock_parse(json_get_text(schedule, "next"), &due_ms))
			continue;

		time_t due = due_ms / 1000, now = time_now();

		if (due <= now)
			due = take_turn(muster, schedule, due, now);
		soonest = MIN(soonest, due);
	}
	json_decref(all);
	return soonest;
}

double schedule_work(struct muster *muster)
{
	time_t rest_s = soonest_turn - time_now();

	/* A longer rest means that the clock was set back. */
	if (rest_s <= 0 || rest_s > LONGEST_REST_S)
		soonest_turn = take_due_turns(muster);
	return (double)(soonest_turn * 1000 - clock_wall_ms()) / 1000;
}
