#include "test/support/conformance.h"
#include "test/unit/rovecommd/yard.h"

static struct yard *yard;

static struct link *start(void)
{
	yard = yard_open((struct yard_options){ .delay_ms = 20 });
	return &yard->link;
}

static int64_t run(int64_t duration_ms)
{
	yard->due_ms = 0;
	yard_run(yard, duration_ms);
	return yard->now_ms;
}

static void set_radio(bool works)
{
	yard_say(yard, works ? "radio on" : "radio off");
}

static void take_over(void)
{
	yard_say(yard, "disable");
}

static void enter_failsafe(void)
{
	yard_say(yard, "fix off");
}

static struct geo_point position(void)
{
	return yard->sim.position;
}

static bool is_moving(void)
{
	return yard->sim.left != 0 || yard->sim.right != 0;
}

int main(void)
{
	static const struct link_subject subject = {
		start, NULL, run, set_radio, take_over, enter_failsafe, position, is_moving, 200,
	};

	return conformance_run(__FILE__, &subject);
}
