/* What the files of the patrol plugin share. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/geo/geo.h"
#include "plugins/sdk/muster_plugin.h"

#include <time.h>

#define SCHEDULE_SHELF "schedule"
#define PATROL_DEFAULT_ALTITUDE_M 30

/* routes.c: a job's arguments, and saved routes. */
extern const struct muster_arg patrol_args[];
extern const struct muster_route patrol_routes[];

/* Puts the saved route into checked arguments that have none. Returns NULL, or the refusal. */
const char *patrol_complete_args(struct muster *muster, const char *drone, json_t *args);

/* The route that such arguments would fly now: {name, count, relative, missing}. */
json_t *patrol_describe_route(struct muster *muster, const char *drone, const json_t *args);

/* For the routes that keep things by name on a shelf. Both answer the call. */
json_t *patrol_keep(struct muster_call *call, const char *shelf, json_t *taken_value);
json_t *patrol_discard(struct muster_call *call, const char *shelf);

/* watch.c */
void patrol_run(struct muster_job *job);
void patrol_rejoin(struct muster_job *job);

/* tally.c: the points of the report. One is credited only once the vehicle's own count has passed
 * it; its time, distance and photo only if the plugin was watching. */
struct tally {
	struct muster_job *job;
	int item; /* the one in hand at the last look, or -1 */
	int64_t looked_ms;
	struct geo_offset place; /* at the last look */
	double nearest;		 /* to that item's point so far */
	bool photographed;
};

struct tally tally_start(struct muster_job *job);
void tally_observe(struct tally *tally, const json_t *status);
void tally_conclude(json_t *report, const json_t *job);

/* schedule.c */
json_t *schedule_list(struct muster_call *call);
json_t *schedule_put(struct muster_call *call);
json_t *schedule_patch(struct muster_call *call);
json_t *schedule_delete(struct muster_call *call);

/* Refuses the call if a schedule that is turned on flies the route that the call names. */
bool schedule_spares_route(struct muster_call *call);

/* turns.c */
double turns_work(struct muster *muster);
void turns_on_event(struct muster *muster, json_t *event);

/* Makes turns_work() look at the schedules by that time. */
void turns_expect(time_t turn);
