/* A multirotor at the authority modes, behind a 50 Hz radio. */
#include "test/support/conformance.h"
#include "test/unit/mspd/inav_rig.h"

static struct link *start(void)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.radio = SIM_RADIO_50HZ;
	inav_rig_start_at(&config, AUTHORITY_MODES);
	inav_rig_hand_over();
	return &inav_rig.link;
}

static int64_t run(int64_t duration_ms)
{
	inav_rig.due_ms = 0;
	inav_rig_run((double)duration_ms / 1000);
	return inav_rig.now_ms;
}

static void set_radio(bool works)
{
	inav_rig.cut = !works;
}

static void take_over(void)
{
	inav_rig_pilot("consent off");
}

static void enter_failsafe(void)
{
	inav_rig_pilot("radio off");
}

static bool is_moving(void)
{
	return sim_truth(inav_rig.sim).speed > 0.3;
}

int main(void)
{
	static const struct link_subject subject = {
		start,		inav_rig_stop,	   run,	      set_radio, take_over,
		enter_failsafe, inav_rig_position, is_moving, 300,
	};

	return conformance_run(__FILE__, &subject);
}
