/* The inspect plugin: orbit a point for some minutes and take photos. This is the one to copy. */
#include "plugins/sdk/muster_plugin.h"

#include <math.h>

static const struct muster_arg args[] = {
	{ "north", MUSTER_NUMBER, false, NULL, -50000, 50000, "metres north of home" },
	{ "east", MUSTER_NUMBER, false, NULL, -50000, 50000, "metres east of home" },
	{ "lat", MUSTER_NUMBER, false, NULL, -90, 90, "or the place in degrees" },
	{ "lon", MUSTER_NUMBER, false, NULL, -180, 180, "or the place in degrees" },
	{ "radius", MUSTER_NUMBER, false, "20", 5, 100, "metres from the point" },
	{ "speed", MUSTER_NUMBER, false, "3", 1, 100, "metres per second round it" },
	{ "altitude", MUSTER_NUMBER, false, "50", 5, 120, "metres above home" },
	{ "minutes", MUSTER_NUMBER, false, "2", 0.05, 30, "on the orbit" },
	{ "photo_every", MUSTER_NUMBER, false, "10", 1, 120, "seconds between photos" },
	{ 0 },
};

static void take_photos(struct muster_job *job)
{
	double seconds = 60 * muster_number(job, "minutes");
	double start = muster_seconds(job), elapsed = 0;
	int photos = 0;

	while (elapsed < seconds) {
		photos += muster_photo(job) > 0;
		if (photos)
			muster_say(job, "orbiting: %.0f of %.0f s, photo %d", elapsed, seconds,
				   photos);
		else
			muster_say(job, "orbiting, with no photos: %s", muster_last_error(job));
		muster_wait(job, fmin(muster_number(job, "photo_every"), seconds - elapsed));
		elapsed = muster_seconds(job) - start;
		muster_summary(job, "orbited for %.0f s and took %d photo%s", elapsed, photos,
			       photos == 1 ? "" : "s");
		if (!muster_active(job))
			return;
	}
}

static void run(struct muster_job *job)
{
	muster_climb(job, muster_number(job, "altitude"));

	const struct muster_point place = muster_place(job);
	const struct muster_ring ring = {
		.north = place.north,
		.east = place.east,
		.radius = muster_number(job, "radius"),
		.altitude = muster_number(job, "altitude"),
		.speed = muster_number(job, "speed"),
	};

	muster_say(job, "on the way to the orbit");
	if (muster_orbit(job, ring)) {
		muster_note(job, "on the orbit");
		take_photos(job);
	}
	muster_say(job, "returning home");
	muster_home(job);
}

int main(int argc, char **argv)
{
	static const struct muster_plugin inspect = {
		.id = "inspect",
		.summary = "Runs inspect jobs: orbit a point and take photos.",
		.args = args,
		.check = muster_check_place,
		.run = run,
	};

	return muster_plugin_main(&inspect, argc, argv);
}
