/* A multirotor at the authority modes, behind a 50 Hz radio. */
#include "test/support/conformance.h"
#include "test/unit/mspd/airfield.h"

static struct link *start(void)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.radio = SIM_RADIO_50HZ;
	airfield_start_at(&config, AUTHORITY_MODES);
	airfield_hand_over();
	return &airfield.link;
}

static int64_t run(int64_t duration_ms)
{
	airfield.due_ms = 0;
	airfield_run((double)duration_ms / 1000);
	return airfield.now_ms;
}

static void set_radio(bool works)
{
	airfield.cut = !works;
}

static void take_over(void)
{
	airfield_pilot("consent off");
}

static void enter_failsafe(void)
{
	airfield_pilot("radio off");
}

static bool is_moving(void)
{
	return sim_truth(airfield.sim).speed > 0.3;
}

int main(void)
{
	static const struct link_subject subject = {
		start,		airfield_stop,	   run,	      set_radio, take_over,
		enter_failsafe, airfield_position, is_moving, 300,
	};

	return conformance_run(__FILE__, &subject);
}
