/* What an aircraft's configuration allows, what it lacks, and the lines for iNAV's command line
 * that would supply it. See muster-inav(7). */
#pragma once

#include "libcommon/vehicle/status.h"
#include "mspd/inav/identity.h"

enum authority { AUTHORITY_OBSERVE, AUTHORITY_GUIDED, AUTHORITY_MODES };
extern const char *const authority_names[];

enum setting {
	SETTING_RECEIVER,
	SETTING_OVERRIDE_MASK,
	SETTING_MISSION_RESTART,
	SETTING_RANGE_LOGIC,
	SETTING_RTH_LANDING,
	SETTING_DISARM_ON_LANDING,
	SETTING_FAILSAFE_PROCEDURE,
	SETTING_FAILSAFE_DELAY,
	SETTING_LOITER_RADIUS,
	SETTING_COUNT,
};
extern const char *const setting_names[SETTING_COUNT];
enum { SETTING_UNKNOWN = -1 };

struct configuration {
	int64_t settings[SETTING_COUNT];
	struct msp_mode_ranges ranges;
};

/* What the ground can select on its channel. */
enum ground_mode { GROUND_HOLD, GROUND_MISSION, GROUND_RETURN, GROUND_NEUTRAL };

enum { SETUP_MAX_FINDINGS = 12, FINDING_MAX_LINES = 5 };

struct finding {
	enum authority level; /* that it concerns */
	bool blocks;	      /* that level; otherwise it is advice */
	char problem[REASON_SIZE];
	size_t line_count;
	char lines[FINDING_MAX_LINES][48];
};

struct setup {
	bool known;
	struct configuration configuration;
	size_t finding_count;
	struct finding findings[SETUP_MAX_FINDINGS];

	/* Only if nothing blocks AUTHORITY_MODES. */
	int channel; /* the one that the ground may override, from 0 */
	uint16_t pulses_us[GROUND_NEUTRAL];
};

void setup_judge(struct setup *out, const struct identity *identity,
		 const struct configuration *configuration);

/* The first thing that blocks this level, or NULL. */
const char *setup_obstacle(const struct setup *setup, enum authority level);

bool setup_lands_on_return(const struct setup *setup);

/* Whether these channels, as MSP_RC gives them, switch the mode on. */
bool setup_selects(const struct setup *setup, const struct msp_channels *channels,
		   enum msp_box box);

/* {model, authority, ready_for, findings: [{level, blocks, problem, lines}]} */
json_t *setup_to_json(const struct setup *setup, const struct vehicle_status *status);
