/* The iNAV settings that the simulator has, with their defaults and ranges. */
#include "mspd/sim/settings.h"

#include <inttypes.h>
#include <strings.h>

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct definition {
	const char *name;
	size_t width;
	int64_t min, max, copter, plane;
	const char *const *words;
} definitions[SIM_SETTING_COUNT] = {
	[SIM_RECEIVER_TYPE] = { "receiver_type", 1, 0, 2, 1, 1, WORDS("NONE", "SERIAL", "MSP") },
	[SIM_OVERRIDE_CHANNELS] = { "msp_override_channels", 4, 0, UINT16_MAX, 128, 128, NULL },
	[SIM_FAILSAFE_DELAY] = { "failsafe_delay", 1, 0, 200, 5, 5, NULL },
	[SIM_FAILSAFE_RECOVERY_DELAY] = { "failsafe_recovery_delay", 1, 0, 200, 5, 5, NULL },
	[SIM_FAILSAFE_PROCEDURE] = { "failsafe_procedure", 1, 0, 3, 2, 2,
				     WORDS("LAND", "DROP", "RTH", "NONE") },
	[SIM_FAILSAFE_MISSION_DELAY] = { "failsafe_mission_delay", 2, -1, 600, 0, 0, NULL },
	[SIM_MISSION_RESTART] = { "nav_wp_mission_restart", 1, 0, 2, 1, 1,
				  WORDS("START", "RESUME", "SWITCH") },
	[SIM_MAX_SAFE_DISTANCE] = { "nav_wp_max_safe_distance", 2, 0, 1500, 100, 100, NULL },
	[SIM_LOAD_ON_BOOT] = { "nav_wp_load_on_boot", 1, 0, 1, 0, 0, WORDS("OFF", "ON") },
	[SIM_WP_RADIUS] = { "nav_wp_radius", 2, 10, 10000, 300, 2000, NULL },
	[SIM_AUTO_SPEED] = { "nav_auto_speed", 2, 10, 2000, 800, 500, NULL },
	[SIM_MAX_AUTO_SPEED] = { "nav_max_auto_speed", 2, 10, 2000, 1000, 1000, NULL },
	[SIM_LOITER_RADIUS] = { "nav_fw_loiter_radius", 2, 0, 30000, 7500, 6000, NULL },
	[SIM_RTH_ALTITUDE] = { "nav_rth_altitude", 2, 0, 65000, 3000, 3000, NULL },
	[SIM_RTH_ALLOW_LANDING] = { "nav_rth_allow_landing", 1, 0, 2, 1, 0,
				    WORDS("NEVER", "ALWAYS", "FS_ONLY") },
	[SIM_MIN_RTH_DISTANCE] = { "nav_min_rth_distance", 2, 0, 5000, 500, 500, NULL },
	[SIM_DISARM_ON_LANDING] = { "nav_disarm_on_landing", 1, 0, 1, 1, 1, WORDS("OFF", "ON") },
	[SIM_MIN_SATELLITES] = { "gps_min_sats", 1, 5, 10, 6, 6, NULL },
	[SIM_FIX_ESTIMATION] = { "inav_allow_gps_fix_estimation", 1, 0, 1, 0, 0,
				 WORDS("OFF", "ON") },
};

#define RANGE(box, channel, start_us, end_us)                                                    \
	{                                                                                        \
		box, (channel)-MSP_FIRST_AUX_CHANNEL, ((start_us)-900) / 25, ((end_us)-900) / 25 \
	}

static const struct msp_mode_range channel_plan[] = {
	RANGE(MSP_BOX_ARM, 5, 1700, 2100),	   RANGE(MSP_BOX_ANGLE, 6, 900, 2100),
	RANGE(MSP_BOX_NAV_POSHOLD, 6, 1300, 1700), RANGE(MSP_BOX_GCS_NAV, 6, 1300, 1700),
	RANGE(MSP_BOX_NAV_RTH, 6, 1700, 2100),	   RANGE(MSP_BOX_NAV_POSHOLD, 8, 1125, 1375),
	RANGE(MSP_BOX_GCS_NAV, 8, 1125, 1375),	   RANGE(MSP_BOX_NAV_WP, 8, 1375, 1625),
	RANGE(MSP_BOX_NAV_RTH, 8, 1625, 1875),
};
static const struct msp_mode_range consent = RANGE(MSP_BOX_MSP_RC_OVERRIDE, 7, 1700, 2100);

void sim_settings_init(struct sim_settings *settings, const struct sim_config *config)
{
	*settings = (struct sim_settings){ .ranges.count = MSP_MODE_SLOTS };
	for (size_t i = 0; i < SIM_SETTING_COUNT; i++)
		settings->values[i] = config->airframe == SIM_COPTER ? definitions[i].copter
								     : definitions[i].plane;
	for (size_t i = 0; i < SIM_MAX_GEOZONES; i++)
		settings->zones[i].zone = i;
	memcpy(settings->ranges.slots, channel_plan, sizeof(channel_plan));
	if (config->receiver == SIM_RECEIVER_MSP) {
		settings->values[SIM_RECEIVER_TYPE] = MSP_RECEIVER_MSP;
		settings->values[SIM_OVERRIDE_CHANNELS] = 0;
	} else {
		settings->ranges.slots[ARRAY_LEN(channel_plan)] = consent;
	}
}

int sim_settings_find(const char *name, int firmware)
{
	for (int i = 0; i < SIM_SETTING_COUNT; i++)
		if (strcmp(definitions[i].name, name) == 0)
			return i == SIM_OVERRIDE_CHANNELS && firmware < 9 ? -1 : i;
	return -1;
}

size_t sim_settings_width(enum sim_setting setting)
{
	return definitions[setting].width;
}

bool sim_settings_from_wire(enum sim_setting setting, struct reader *raw, int64_t *out)
{
	const struct definition *definition = &definitions[setting];
	int64_t value = (int64_t)read_le(raw, definition->width);

	if (definition->min < 0)
		value = (int16_t)value;
	if (raw->overrun || value < definition->min || value > definition->max)
		return false;
	*out = value;
	return true;
}

bool sim_settings_from_text(enum sim_setting setting, const char *text, int64_t *out,
			    struct error *error)
{
	const struct definition *definition = &definitions[setting];
	char choices[64] = "";
	int64_t value;

	if (!definition->words) {
		if (!text_to_integer(text, &value) || value < definition->min ||
		    value > definition->max)
			return FAIL(error, "%s is a whole number from %" PRId64 " to %" PRId64,
				    definition->name, definition->min, definition->max);
		*out = value;
		return true;
	}
	for (int i = 0; definition->words[i]; i++) {
		size_t used = strlen(choices);

		if (strcasecmp(definition->words[i], text) == 0) {
			*out = i;
			return true;
		}
		text_format(choices + used, sizeof(choices) - used, " %s", definition->words[i]);
	}
	return FAIL(error, "%s is one of%s", definition->name, choices);
}

double sim_settings_metres(const struct sim_settings *settings, enum sim_setting setting)
{
	return (double)settings->values[setting] / 100;
}

static bool build_has_box(const struct sim_config *config, uint8_t box)
{
	static const uint8_t copter_only[] = { 6, 7, 32, 46 };
	static const uint8_t plane_only[] = { 49, 56, 12, 36, 37, 21, 54, 64 };

	if (memchr(copter_only, box, sizeof(copter_only)))
		return config->airframe == SIM_COPTER;
	if (memchr(plane_only, box, sizeof(plane_only)))
		return config->airframe == SIM_PLANE;
	if (box == MSP_BOX_MSP_RC_OVERRIDE)
		return config->firmware >= 9;
	if (box == 38) /* the kill switch */
		return config->firmware < 8;
	return box < 65 || config->firmware >= 8; /* gimbals */
}

struct msp_box_ids sim_settings_boxes(const struct sim_config *config)
{
	static const uint8_t order[] = { 0,  51, 61, 1,	 2,  35, 5,  8,	 6,  7,	 32, 11,
					 49, 10, 28, 53, 45, 30, 31, 55, 59, 46, 56, 3,
					 12, 36, 37, 21, 54, 64, 13, 60, 19, 38, 27, 39,
					 40, 41, 42, 43, 44, 50, 62, 63, 65, 66, 67 };
	struct msp_box_ids boxes = { 0 };

	for (size_t i = 0; i < sizeof(order); i++)
		if (build_has_box(config, order[i]))
			boxes.ids[boxes.count++] = order[i];
	return boxes;
}
