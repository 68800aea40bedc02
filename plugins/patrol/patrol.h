/* What the files of the patrol plugin share. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/geo/points.h"
#include "libcommon/mission/route.h"
#include "plugins/sdk/muster_plugin.h"

#include <time.h>

#define SCHEDULE_SHELF "schedule"
#define ROUTE_SHELF "route"

/* routes.c */
extern const struct muster_route patrol_routes[];

/* args.c */
extern const struct muster_arg patrol_args[];

/* The points of checked arguments, in either form; and whether they are fixed to the ground. */
json_t *patrol_points(const json_t *args);
bool patrol_is_fixed(const json_t *points);

/* Returns NULL, or the refusal. */
const char *patrol_check_datum(const json_t *args, const json_t *points);

/* Puts the saved route into checked arguments that have none. Returns NULL, or the refusal. */
const char *patrol_complete_args(struct muster *muster, const char *drone, json_t *args);

/* What such arguments would fly now: {route: {name, count, relative, missing}, altitude}. */
json_t *patrol_describe(struct muster *muster, const char *drone, const json_t *args);

/* saved.c */
json_t *saved_list(struct muster_call *call);
json_t *saved_show(struct muster_call *call);
json_t *saved_show_own(struct muster_call *call);
json_t *saved_show_draft(struct muster_call *call);
json_t *saved_put(struct muster_call *call);
json_t *saved_put_draft(struct muster_call *call);
json_t *saved_delete(struct muster_call *call);

/* From pairs of metres to [{lat, lon}], and back. Both are new lists. */
json_t *saved_fix(const json_t *pairs, struct geo_point home);
json_t *saved_offsets(const json_t *fixed, struct geo_point home);

/* At a flight of the route: fixes it to the ground, if it still waits for a home to count from. */
void saved_settle(struct muster *muster, const char *name, const char *drone,
		  struct geo_point home);

/* For the routes that keep things by name on a shelf. Both answer the call. */
json_t *patrol_keep(struct muster_call *call, const char *shelf, json_t *taken_value);
json_t *patrol_discard(struct muster_call *call, const char *shelf);

/* job.c */
void patrol_run(struct muster_job *job);
void patrol_rejoin(struct muster_job *job);

/* point_log.c: the points of the report. One counts as reached only once the vehicle's own count
 * has passed it; its time, distance and photo only if the plugin was watching. */
struct point_log {
	struct muster_job *job;
	int item; /* the current one at the last look, or -1 */
	int64_t looked_ms;
	struct geo_offset place; /* at the last look */
	double nearest;		 /* to that item's point so far */
	bool photographed;
	struct geo_point home; /* that the report's metres count from */
};

struct point_log point_log_start(struct muster_job *job);
void point_log_observe(struct point_log *point_log, const json_t *status);
void point_log_conclude(json_t *report, const json_t *job);

/* schedule.c */
json_t *schedule_list(struct muster_call *call);
json_t *schedule_put(struct muster_call *call);
json_t *schedule_patch(struct muster_call *call);
json_t *schedule_delete(struct muster_call *call);

/* Refuses the call if a schedule that is turned on flies the route that the call names. */
bool schedule_spares_route(struct muster_call *call);

/* turns.c */
double turns_work(struct muster *muster);

/* Makes turns_work() look at the schedules by that time. */
void turns_expect(time_t turn);
