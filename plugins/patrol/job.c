/* A patrol's job. It hands the route to the vehicle and then only watches: the vehicle flies by
 * itself, and its evidence ends the job. */
#include "plugins/patrol/patrol.h"

#include <string.h>

#define POLL_SECONDS 0.25

enum {
	PATIENCE_POLLS = 40, /* for a route to show, when it is not known to have been sent */
	VEHICLE_SILENT = 422,
	TEXT_SIZE = 240,
};

static void describe_place(const struct muster_job *job, const json_t *status, char out[TEXT_SIZE])
{
	int item = (int)json_get_integer(status, "item");
	int points = (int)json_array_size(patrol_points(muster_args(job)));
	int loops = (int)muster_number(job, "loops");

	if (item >= points * loops)
		text_format(out, TEXT_SIZE, "returning home");
	else if (loops == 1)
		text_format(out, TEXT_SIZE, "point %d of %d", item + 1, points);
	else
		text_format(out, TEXT_SIZE, "point %d of %d, loop %d of %d", item % points + 1,
			    points, item / points + 1, loops);
}

/* Leaves `out` as it is once the patrol has ended, when the job's result speaks instead. */
static void describe(const struct muster_job *job, const json_t *status, char out[TEXT_SIZE])
{
	static const char waiting[] = "waiting for the pilot";
	const char *phase = json_get_text(status, "phase");
	const char *text = json_get_text(status, "text");
	char place[TEXT_SIZE];

	describe_place(job, status, place);
	if (strcmp(phase, "running") == 0)
		text_format(out, TEXT_SIZE, "%s", place);
	else if (strcmp(phase, "paused") == 0)
		text_format(out, TEXT_SIZE, "paused: %s", place);
	else if (strcmp(phase, "preparing") == 0)
		text_format(out, TEXT_SIZE, "sending the route");
	else if (strcmp(phase, "waiting") == 0 && strstr(text, waiting))
		text_format(out, TEXT_SIZE, "%s", text);
	else if (strcmp(phase, "waiting") == 0)
		text_format(out, TEXT_SIZE, "%s%s%s", waiting, *text ? ": " : "", text);
}

/* If the route never shows, this gives the job up rather than failing it. Its lease then runs out,
 * which ends any job except one that the vehicle is flying. */
static void follow(struct muster_job *job, bool route_was_sent)
{
	struct point_log point_log = point_log_start(job);
	char text[TEXT_SIZE] = "";
	int patience = PATIENCE_POLLS;

	do {
		json_t *status = muster_get(job, "/drones/%s/patrol", muster_job_drone(job));

		if (json_has_text(status, "job", muster_job_id(job))) {
			route_was_sent = true;
			describe(job, status, text);
			point_log_observe(&point_log, status);
			if (*text)
				muster_say(job, "%s", text);
		} else if (muster_last_status(job) == VEHICLE_SILENT) {
			muster_say(job, "no contact with the vehicle%s%s",
				   *text ? "; last known: " : "", text);
		} else if (status && !route_was_sent && --patience == 0) {
			return;
		}
	} while (muster_sleep(job, POLL_SECONDS));
}

void patrol_run(struct muster_job *job)
{
	json_t *order = json_copy(muster_args(job));

	json_object_del(order, "saved");
	muster_state(job); /* which puts its home into the report */
	saved_settle(muster_of(job), muster_text(job, "saved"), muster_job_drone(job),
		     point_from_json(json_object_get(muster_report(job), "home")));
	point_log_start(job);
	muster_say(job, "sending the route");
	follow(job, muster_command(job, "patrol", order));
}

void patrol_rejoin(struct muster_job *job)
{
	muster_note(job, "the plugin restarted and took up watching again");
	follow(job, false);
}
