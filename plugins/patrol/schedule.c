/* The HTTP routes for schedules: patrols that start by themselves, every so many minutes or at
 * times of the station's day. A schedule belongs to whoever changed it last. */
#include "libcommon/base/clock.h"
#include "libcommon/base/params.h"
#include "plugins/patrol/patrol.h"
#include "plugins/patrol/timing.h"

#include <stdlib.h>
#include <string.h>

static const struct muster_arg members[] = {
	{ "drone", MUSTER_TEXT, true, NULL, 0, 0, NULL },
	{ "every_minutes", MUSTER_NUMBER, false, NULL, 0.05, 7 * 24 * 60, NULL },
	{ "at", MUSTER_LIST, false, NULL, 1, 96, NULL },
	{ "args", MUSTER_OBJECT, false, "{}", 0, 0, NULL },
	{ "enabled", MUSTER_BOOL, false, "true", 0, 0, NULL },
	{ 0 },
};

/* Such as "CET, UTC+01:00". */
static json_t *time_zone(void)
{
	time_t now = clock_wall_ms() / 1000;
	struct tm local;

	tzset();
	localtime_r(&now, &local);
	return json_sprintf("%s, UTC%c%02ld:%02ld", local.tm_zone, local.tm_gmtoff < 0 ? '-' : '+',
			    labs(local.tm_gmtoff) / 3600, labs(local.tm_gmtoff) / 60 % 60);
}

/* Adds what the next turn would fly, and returns the schedule, which may be NULL. */
static json_t *describe(struct muster *muster, json_t *schedule)
{
	const json_t *args = json_object_get(schedule, "args");

	if (!schedule)
		return NULL;
	json_object_del(schedule, "account");
	json_object_update_new(schedule,
			       patrol_describe(muster, json_get_text(schedule, "drone"), args));
	json_object_set_new(schedule, "time_zone", time_zone());
	return schedule;
}

json_t *schedule_list(struct muster_call *call)
{
	json_t *all = muster_load_all(call->muster, SCHEDULE_SHELF), *list = json_array(),
	       *schedule;
	const char *name;

	json_object_foreach(all, name, schedule)
		json_array_append(list, describe(call->muster, schedule));
	json_decref(all);
	return list;
}

static bool check_timing(struct muster_call *call, const json_t *schedule)
{
	const json_t *times = json_object_get(schedule, "at");

	if (!times == !json_object_get(schedule, "every_minutes"))
		return muster_refuse(call, 422, "give either every_minutes or at");
	for (size_t i = 0; i < json_array_size(times); i++)
		if (timing_minute_of_day(json_array_get(times, i)) < 0)
			return muster_refuse(call, 422, "at: time %zu must be HH:MM, such as 06:30",
					     i + 1);
	return true;
}

/* Metres that were typed now are fixed to the ground. Those that 0.2.0 stored stay as they are. */
static bool fix_route(struct muster_call *call, json_t *schedule, const json_t *checked,
		      const json_t *view)
{
	json_t *before = muster_load(call->muster, SCHEDULE_SHELF, call->name);
	json_t *args = json_object_get(schedule, "args"), *value;
	const json_t *points = patrol_points(checked);
	bool kept = json_equal(params_member(args, "route"),
			       params_member(json_object_get(before, "args"), "route"));
	struct geo_point home = point_of_home(view);
	const char *key;
	void *next;

	json_decref(before);
	if (!points || kept)
		return true;
	if (!patrol_is_fixed(points) && !geo_is_valid(home))
		return muster_refuse(
			call, 422,
			"the home of %s is unknown: give the route in latitude and longitude",
			json_get_text(schedule, "drone"));
	json_object_foreach_safe(args, next, key, value)
		if (strcasecmp(key, "route") == 0 || strcasecmp(key, "points") == 0)
			json_object_del(args, key);
	json_object_set_new(args, "points",
			    patrol_is_fixed(points) ? json_deep_copy(points)
						    : saved_fix(points, home));
	return true;
}

static bool check_patrol(struct muster_call *call, json_t *schedule)
{
	const char *drone = json_get_text(schedule, "drone");

	if (!name_is_valid(drone))
		return muster_refuse(call, 422, "drone must be " NAME_RULE);

	json_t *args = muster_checked(call, patrol_args, json_object_get(schedule, "args"));

	if (!args)
		return false;

	json_t *completed = json_copy(args);
	const char *refusal = patrol_complete_args(call->muster, drone, completed);
	json_t *view = muster_api(call->muster, "GET", NULL, &call->refusal, "/drones/%s", drone);

	if (refusal)
		muster_refuse(call, 422, "%s", refusal);

	/* One that is being turned off may name a vehicle or a route that is gone. */
	bool ok = (!json_get_bool(schedule, "enabled") || (view && !refusal)) &&
		  fix_route(call, schedule, args, view);

	json_decref(args);
	json_decref(completed);
	json_decref(view);
	return ok;
}

/* Takes the reference to `given`. What only answers have is ignored, so one can be sent back. */
static json_t *save(struct muster_call *call, json_t *given)
{
	static const char *const shown[] = { "name",	"next",	 "last",     "operator",
					     "account", "route", "altitude", "time_zone" };

	for (size_t i = 0; json_object_get(given, "updated") && i < ARRAY_LEN(shown); i++)
		json_object_del(given, shown[i]);
	json_object_del(given, "updated");

	json_t *schedule = muster_checked(call, members, given);
	json_t *owner = schedule && check_timing(call, schedule) && check_patrol(call, schedule)
				? muster_owner(call)
				: NULL;

	json_decref(given);
	if (!owner) {
		json_decref(schedule);
		return NULL;
	}

	time_t now = clock_wall_ms() / 1000, next = timing_next(schedule, now, now);

	turns_expect(next);
	json_object_update_new(schedule, owner);
	json_object_update_new(schedule, json_pack("{so so? sn}", "name",
						   json_foreign_text(call->name), "next",
						   json_get_bool(schedule, "enabled")
							   ? json_time((int64_t)next * 1000)
							   : NULL,
						   "last"));
	return describe(call->muster, patrol_keep(call, SCHEDULE_SHELF, schedule));
}

json_t *schedule_put(struct muster_call *call)
{
	return save(call, json_copy(call->body));
}

/* Removes all of `keys` from `kept` if `changes` gives any of them, as they exclude each other. */
static void make_way(json_t *kept, const json_t *changes, const char *const *keys)
{
	bool given = false;

	for (size_t i = 0; keys[i]; i++)
		given |= json_object_get(changes, keys[i]) != NULL;
	for (size_t i = 0; given && keys[i]; i++)
		json_object_del(kept, keys[i]);
}

json_t *schedule_patch(struct muster_call *call)
{
	static const char *const timings[] = { "at", "every_minutes", NULL };
	static const char *const routes[] = { "saved", "points", "route", NULL };
	json_t *schedule = muster_load(call->muster, SCHEDULE_SHELF, call->name);

	if (!schedule)
		return muster_refuse(call, 404, "no such schedule");
	if (!json_object_get(call->body, "updated") &&
	    (json_object_get(call->body, "route") || json_object_get(call->body, "altitude"))) {
		json_decref(schedule);
		return muster_refuse(call, 422, "the route and the altitude belong in args");
	}
	make_way(schedule, call->body, timings);
	make_way(json_object_get(schedule, "args"), json_object_get(call->body, "args"), routes);
	json_object_update_recursive(schedule, call->body);
	return save(call, schedule);
}

json_t *schedule_delete(struct muster_call *call)
{
	return patrol_discard(call, SCHEDULE_SHELF);
}

bool schedule_spares_route(struct muster_call *call)
{
	json_t *all = muster_load_all(call->muster, SCHEDULE_SHELF), *schedule;
	char users[128] = "";
	const char *name;

	json_object_foreach(all, name, schedule) {
		size_t used = strlen(users);

		if (json_get_bool(schedule, "enabled") &&
		    json_has_text(json_object_get(schedule, "args"), "saved", call->name))
			text_format(users + used, sizeof(users) - used, "%s%s", used ? ", " : "",
				    name);
	}
	json_decref(all);
	return !*users ||
	       muster_refuse(call, 409, "first remove or turn off the schedules that fly it: %s",
			     users);
}
