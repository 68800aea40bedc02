/* The onboard mode SPIRAL: a widening square around a point. Copy it to write a mode. */
#include "plugins/mode/muster_mode.h"

#include <math.h>

#define RESERVE_PERCENT 25

struct spiral {
	struct muster_offer corner;
	double spacing;
	int leg, legs;
};

static void start(struct muster_run *run, void *memory)
{
	struct spiral *spiral = memory;

	spiral->corner.north = muster_mode_number(run, "north", 0, -1000, 1000);
	spiral->corner.east = muster_mode_number(run, "east", 0, -1000, 1000);
	spiral->spacing = muster_mode_number(run, "spacing", 10, 5, 500);
	spiral->legs = (int)muster_mode_number(run, "legs", 6, 1, 100);
	muster_mode_offer(run, spiral->corner);
	muster_mode_say(run, 0, "on the way to the centre");
}

/* North, east, south, west, and one spacing longer after every second turn. */
static void turn(struct spiral *spiral)
{
	double length = spiral->spacing * (floor(spiral->leg / 2.0) + 1);
	double *axis = spiral->leg % 2 ? &spiral->corner.east : &spiral->corner.north;

	*axis += spiral->leg % 4 < 2 ? length : -length;
	spiral->leg++;
}

static void step(struct muster_run *run, void *memory)
{
	const struct muster_view *view = muster_mode_view(run);
	struct spiral *spiral = memory;

	if (view->refusal) {
		muster_mode_fail(run, "%s", view->refusal);
	} else if (view->battery < RESERVE_PERCENT) {
		muster_mode_fail(run, "the battery is down to %.0f%%", view->battery);
	} else if (view->arrived && spiral->leg == spiral->legs) {
		muster_mode_finish(run);
	} else if (view->arrived) {
		turn(spiral);
		muster_mode_offer(run, spiral->corner);
		muster_mode_say(run, spiral->leg / (spiral->legs + 1.0), "on leg %d of %d",
				spiral->leg, spiral->legs);
	}
}

int main(int argc, char **argv)
{
	static const struct muster_mode mode = {
		.name = "SPIRAL",
		.version = "0.1.0",
		.summary = "The onboard mode SPIRAL: a widening square around a point.",
		.memory_size = sizeof(struct spiral),
		.start = start,
		.step = step,
	};

	return muster_mode_main(&mode, argc, argv);
}
