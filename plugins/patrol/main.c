/* The patrol plugin: a route that the vehicle carries, by hand or on a schedule. */
#include "plugins/patrol/patrol.h"

static const char *check(const struct muster_job *job)
{
	return patrol_complete_args(muster_of(job), muster_job_drone(job), muster_args(job));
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
		.conclude = tally_conclude,
		.routes = patrol_routes,
		.on_event = turns_on_event,
		.work = turns_work,
	};

	return muster_plugin_main(&patrol, argc, argv);
}
