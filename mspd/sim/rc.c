/* The simulated flight controller's RC channels, MSP override and mode switches. */
#include "mspd/sim/rc.h"

#include <stdlib.h>

enum {
	RECEIVER_GAP_MS = 100,
	OVERRIDE_GAP_MS = 200,
	BASE_DELAY_MS = 200, /* added to both failsafe delays */
	MIN_PULSE_US = 885,
	MAX_PULSE_US = 2115,
	DEADBAND_US = 20,
};

void sim_rc_init(struct sim_rc *rc, int64_t now_ms)
{
	struct sim_rc_source silent = { .frame_ms = now_ms - 1000,
					.good_ms = now_ms,
					.bad_ms = now_ms };

	for (int i = 0; i < SIM_CHANNELS; i++)
		silent.us[i] = i == SIM_THROTTLE ? MIN_PULSE_US : 1500;
	*rc = (struct sim_rc){ .receiver = silent, .override = silent };
	memcpy(rc->us, silent.us, sizeof(rc->us));
}

static bool is_pulse(uint16_t us)
{
	return us >= MIN_PULSE_US && us <= MAX_PULSE_US;
}

void sim_rc_frame(struct sim_rc_source *source, const uint16_t *us, size_t count, int64_t now_ms)
{
	for (size_t i = 0; i < SIM_STICKS; i++)
		if (i >= count || !is_pulse(us[i]))
			return;
	for (size_t i = 0; i < count && i < SIM_CHANNELS; i++)
		if (is_pulse(us[i]))
			source->us[i] = us[i];
	source->frame_ms = now_ms;
}

static void watch(struct sim_rc_source *source, const struct sim_settings *settings, int gap_ms,
		  int64_t now_ms)
{
	if (now_ms - source->frame_ms < gap_ms) {
		source->good_ms = now_ms;
		if (now_ms - source->bad_ms >
		    BASE_DELAY_MS + 100 * settings->values[SIM_FAILSAFE_RECOVERY_DELAY])
			source->up = true;
	} else {
		source->bad_ms = now_ms;
		if (now_ms - source->good_ms >
		    BASE_DELAY_MS + 100 * settings->values[SIM_FAILSAFE_DELAY])
			source->up = false;
	}
}

static void read_switches(struct sim_rc *rc, const struct msp_mode_ranges *ranges)
{
	rc->switches = 0;
	for (size_t i = 0; i < ranges->count; i++) {
		const struct msp_mode_range *range = &ranges->slots[i];

		if (range->start < range->end && range->box < 64 &&
		    SIM_STICKS + range->aux < SIM_CHANNELS &&
		    msp_mode_range_covers(range, rc->us[SIM_STICKS + range->aux]))
			rc->switches |= UINT64_C(1) << range->box;
	}
}

static void apply_override(struct sim_rc *rc, const struct sim_settings *settings)
{
	/* The mask counts the sticks as roll, pitch, yaw, throttle. */
	static const int stick_bits[SIM_STICKS] = { 0, 1, 3, 2 };
	uint64_t mask = settings->values[SIM_OVERRIDE_CHANNELS];

	for (size_t i = 0; i < settings->ranges.count; i++) {
		const struct msp_mode_range *range = &settings->ranges.slots[i];

		if (range->box == MSP_BOX_MSP_RC_OVERRIDE && SIM_STICKS + range->aux < SIM_CHANNELS)
			mask &= ~(UINT64_C(1) << (SIM_STICKS + range->aux));
	}
	for (int i = 0; i < SIM_CHANNELS; i++)
		if (mask >> (i < SIM_STICKS ? stick_bits[i] : i) & 1)
			rc->us[i] = rc->override.us[i];
}

void sim_rc_step(struct sim_rc *rc, const struct sim_settings *settings, bool has_override,
		 int64_t now_ms)
{
	watch(&rc->receiver, settings, RECEIVER_GAP_MS, now_ms);
	watch(&rc->override, settings, OVERRIDE_GAP_MS, now_ms);
	memcpy(rc->us, rc->receiver.us, sizeof(rc->us));
	read_switches(rc, &settings->ranges);
	if (has_override && rc->override.up && sim_rc_switch(rc, MSP_BOX_MSP_RC_OVERRIDE)) {
		apply_override(rc, settings);
		read_switches(rc, &settings->ranges);
	}
}

bool sim_rc_switch(const struct sim_rc *rc, enum msp_box box)
{
	return box < 64 && (rc->switches >> box & 1);
}

double sim_rc_stick(const struct sim_rc *rc, int channel)
{
	int offset = rc->us[channel] - 1500;

	return abs(offset) <= DEADBAND_US ? 0 : offset / 500.0;
}
