/* Runs the conformance suite for links against the rover's driver. */
#include "test/support/conformance.h"
#include "test/unit/rovecommd/rover_rig.h"

static struct rover_rig *rig;

static struct link *start(void)
{
	rig = rover_rig_open((struct rover_rig_options){ .delay_ms = 20 });
	return &rig->link;
}

static int64_t run(int64_t duration_ms)
{
	rig->due_ms = 0;
	rover_rig_run(rig, duration_ms);
	return rig->now_ms;
}

static void set_radio(bool works)
{
	rover_rig_say(rig, works ? "radio on" : "radio off");
}

static void take_over(void)
{
	rover_rig_say(rig, "disable");
}

static void enter_failsafe(void)
{
	rover_rig_say(rig, "fix off");
}

static struct geo_point position(void)
{
	return rig->sim.position;
}

static bool is_moving(void)
{
	return rig->sim.left != 0 || rig->sim.right != 0;
}

int main(void)
{
	static const struct link_subject subject = {
		start, NULL, run, set_radio, take_over, enter_failsafe, position, is_moving, 200,
	};

	return conformance_run(__FILE__, &subject);
}
