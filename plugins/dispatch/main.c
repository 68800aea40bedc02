/* The dispatch plugin: a queue of incidents, and the closest able vehicle sent to each. */
#include "plugins/dispatch/dispatch.h"

int main(int argc, char **argv)
{
	static const struct muster_plugin dispatch = {
		.id = "dispatch",
		.summary = "Keeps a queue of incidents, and sends vehicles to them.",
		.args = response_args,
		.check = response_check,
		.run = response_run,
		.routes = dispatch_routes,
		.on_event = job_sync_on_event,
		.work = assign_work,
	};

	return muster_plugin_main(&dispatch, argc, argv);
}
