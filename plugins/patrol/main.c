/* The patrol plugin. It hands the route to the vehicle and then only watches: the vehicle flies by
 * itself, and its evidence ends the job. */
#include "plugins/sdk/muster_plugin.h"

#include <stdio.h>
#include <string.h>

#define POLL_SECONDS 0.25

enum {
	MAX_VISITS = 500,
	PATIENCE_POLLS = 40, /* for a route to show, when it is not known to have been sent */
	VEHICLE_SILENT = 422,
	TEXT_SIZE = 240,
};

static const struct muster_arg args[] = {
	{ "route", MUSTER_POINTS, true, NULL, 1, 100, "metres north and east of home" },
	{ "altitude", MUSTER_NUMBER, false, "30", 2, 120, "metres above home" },
	{ "loops", MUSTER_INTEGER, false, "1", 1, 50, "times round the route" },
	{ "speed", MUSTER_NUMBER, false, NULL, 1, 10, "metres per second" },
	{ "hold", MUSTER_NUMBER, false, NULL, 0, 300, "seconds at each point" },
	{ "radius", MUSTER_NUMBER, false, NULL, 0.5, 20,
	  "metres from a point that count as there" },
	{ 0 },
};

static const char *check(const struct muster_job *job)
{
	if ((double)muster_point_count(job, "route") * muster_number(job, "loops") > MAX_VISITS)
		return "the route's points times loops must be at most 500";
	return NULL;
}

static const char *text_of(const json_t *status, const char *key)
{
	const char *text = json_string_value(json_object_get(status, key));

	return text ? text : "";
}

static void describe_place(const struct muster_job *job, const json_t *status, char out[TEXT_SIZE])
{
	int item = (int)json_number_value(json_object_get(status, "item"));
	int points = (int)muster_point_count(job, "route");
	int loops = (int)muster_number(job, "loops");

	if (item >= points * loops)
		snprintf(out, TEXT_SIZE, "returning home");
	else if (loops == 1)
		snprintf(out, TEXT_SIZE, "point %d of %d", item + 1, points);
	else
		snprintf(out, TEXT_SIZE, "point %d of %d, loop %d of %d", item % points + 1, points,
			 item / points + 1, loops);
}

/* Leaves `out` as it is once the patrol has ended, when the job's result speaks instead. */
static void describe(const struct muster_job *job, const json_t *status, char out[TEXT_SIZE])
{
	static const char waiting[] = "waiting for the pilot";
	const char *phase = text_of(status, "phase");
	const char *text = text_of(status, "text");
	char place[TEXT_SIZE];

	describe_place(job, status, place);
	if (strcmp(phase, "running") == 0)
		snprintf(out, TEXT_SIZE, "%s", place);
	else if (strcmp(phase, "paused") == 0)
		snprintf(out, TEXT_SIZE, "paused: %s", place);
	else if (strcmp(phase, "preparing") == 0)
		snprintf(out, TEXT_SIZE, "sending the route");
	else if (strcmp(phase, "waiting") == 0 && strstr(text, waiting))
		snprintf(out, TEXT_SIZE, "%s", text);
	else if (strcmp(phase, "waiting") == 0)
		snprintf(out, TEXT_SIZE, "%s%s%s", waiting, *text ? ": " : "", text);
}

/* If the route never shows, this gives the job up rather than failing it. Its lease then runs out,
 * which ends any job except one that the vehicle is flying. */
static void follow(struct muster_job *job, bool route_was_sent)
{
	char text[TEXT_SIZE] = "";
	int patience = PATIENCE_POLLS;

	do {
		json_t *status = muster_get(job, "/drones/%s/patrol", muster_job_drone(job));

		if (strcmp(text_of(status, "job"), muster_job_id(job)) == 0) {
			route_was_sent = true;
			describe(job, status, text);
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

static void run(struct muster_job *job)
{
	muster_say(job, "sending the route");
	follow(job, muster_command(job, "patrol", json_incref(muster_args(job))));
}

static void rejoin(struct muster_job *job)
{
	follow(job, false);
}

int main(int argc, char **argv)
{
	static const struct muster_plugin patrol = {
		.id = "patrol",
		.summary = "Runs patrol jobs through the fleet API.",
		.args = args,
		.check = check,
		.run = run,
		.rejoin = rejoin,
	};

	return muster_plugin_main(&patrol, argc, argv);
}
