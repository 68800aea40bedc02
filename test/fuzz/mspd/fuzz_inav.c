/* mspd's logic, with an aircraft whose replies go wrong while it is identified and given a patrol.
 * Each four bytes say how many replies to let pass, and which two bytes of the next to overwrite.
 * The rig checks that nothing is written beyond the authority. */
#include "test/fuzz/fuzz.h"
#include "test/unit/mspd/inav_rig.h"

static struct reader edits;
static unsigned to_pass;

static void spoil(struct msp_frame *reply, uint8_t *payload)
{
	while (edits.left >= 3 && to_pass-- == 0) {
		size_t at = read_le(&edits, 1);
		uint16_t value = read_le(&edits, 2);

		if (at == UINT8_MAX)
			reply->length = value % (SIM_MAX_DATAGRAM - MSP_OVERHEAD);
		else if (reply->length)
			memcpy(payload + at % reply->length, &value, sizeof(value));
		to_pass = read_le(&edits, 1) % 32;
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	edits = reader_of(data, size);

	unsigned choice = read_le(&edits, 1);
	struct sim_config config = sim_config_of(choice % 2 ? SIM_PLANE : SIM_COPTER);
	struct command patrol = inav_rig_patrol(3, 1);

	config.auto_pilot = true;
	config.time_scale = 20;
	inav_rig_start_at(&config, choice / 2 % 3);
	to_pass = read_le(&edits, 1);
	inav_rig.on_reply = spoil;
	if (choice & 64)
		inav_rig_restart_link();
	inav_rig_run(2);
	inav_rig_send(&patrol);
	for (int second = 0; second < 30 && (second < 3 || edits.left >= 3); second++)
		inav_rig_run(1);
	inav_rig_stop();
}
