/* The patrol plugin: a route that the vehicle carries, by hand or on a schedule. */
#include "libcommon/geo/fence.h"
#include "plugins/patrol/patrol.h"

#include <math.h>
#include <strings.h>

static double highest_above_home(const json_t *args)
{
	const json_t *points = patrol_points(args);
	const char *datum = json_string_value(json_object_get(args, "datum")) ?: "home";
	double highest = 0;

	for (size_t i = 0; i < json_array_size(points); i++) {
		const json_t *point = json_array_get(points, i);

		if (strcasecmp(json_string_value(json_object_get(point, "datum")) ?: datum,
			       "home") == 0)
			highest = fmax(
				highest,
				json_get_number(json_object_get(point, "altitude") ? point : args,
						"altitude"));
	}
	return highest;
}

/* The arbiter would refuse the height too, but only once the job has begun. A fence may raise the
 * ceiling, so the API is asked, in the rare case that it matters. */
static bool is_too_high(const struct muster_job *job)
{
	double highest = highest_above_home(muster_args(job));

	if (highest <= FENCE_DEFAULT_CEILING_M)
		return false;

	json_t *view =
		muster_api(muster_of(job), "GET", NULL, NULL, "/drones/%s", muster_job_drone(job));
	json_t *answer = muster_api(muster_of(job), "GET", NULL, NULL, "/geofence?site=%s",
				    json_string_value(json_object_get(view, "site")) ?: "local");
	bool too_high =
		view && answer && !json_has_text(view, "kind", "rover") &&
		!(highest <= json_get_number(json_object_get(answer, "fence"), "max_altitude_m"));

	json_decref(view);
	json_decref(answer);
	return too_high;
}

static const char *check(const struct muster_job *job)
{
	const char *refusal =
		patrol_complete_args(muster_of(job), muster_job_drone(job), muster_args(job));

	if (!refusal && is_too_high(job))
		return "altitude must be at most 120, unless the geofence has a higher ceiling";
	return refusal;
}

int main(int argc, char **argv)
{
	static const struct muster_plugin patrol = {
		.id = "patrol",
		.summary = "Runs patrol jobs, and keeps their routes and schedules.",
		.args = patrol_args,
		.check = check,
		.run = patrol_run,
		.rejoin = patrol_rejoin,
		.conclude = point_log_conclude,
		.routes = patrol_routes,
		.work = turns_work,
	};

	return muster_plugin_main(&patrol, argc, argv);
}
