#include "mspd/inav/identity.h"

#include <sys/param.h>

/* More timeouts in a row would count as a silence, after which the inquiry starts again. */
enum { OPTIONAL_TRIES = 5 };

static bool take_variant(UNUSED struct identity *identity, const struct msp_frame *reply)
{
	struct msp_text variant;

	return msp_text_decode(reply, &variant) && strcmp(variant.text, "INAV") == 0;
}

static bool take_version(struct identity *identity, const struct msp_frame *reply)
{
	return msp_fc_version_decode(reply, &identity->version);
}

static bool take_uid(struct identity *identity, const struct msp_frame *reply)
{
	return msp_uid_decode(reply, &identity->uid);
}

static bool take_mixer(struct identity *identity, const struct msp_frame *reply)
{
	struct msp_mixer mixer;

	if (!msp_mixer_decode(reply, &mixer))
		return false;
	identity->platform = mixer.platform;
	return true;
}

static bool take_boxes(struct identity *identity, const struct msp_frame *reply)
{
	return msp_box_ids_decode(reply, &identity->boxes) && identity->boxes.count > 0;
}

static bool take_capacity(struct identity *identity, const struct msp_frame *reply)
{
	struct msp_mission_info info;

	if (!msp_mission_info_decode(reply, &info))
		return false;
	identity->capacity = MIN(info.capacity, MSP_MAX_WAYPOINTS);
	return true;
}

static bool take_safe_distance(struct identity *identity, const struct msp_frame *reply)
{
	struct msp_setting setting;

	/* The width tells it from a late answer about the setting before. */
	if (!msp_setting_decode(reply, &setting) || setting.width != 2)
		return false;
	identity->safe_distance_m = (int)setting.value;
	return true;
}

static bool take_restart(struct identity *identity, const struct msp_frame *reply)
{
	struct msp_setting setting;

	if (!msp_setting_decode(reply, &setting) || setting.width != 1)
		return false;
	identity->restarts_mission = setting.value == MSP_RESTART_START;
	return true;
}

static bool take_radius(struct identity *identity, const struct msp_frame *reply)
{
	struct msp_setting setting;

	if (!msp_setting_decode(reply, &setting) || setting.width != 2)
		return false;
	identity->wp_radius_cm = (int)setting.value;
	return true;
}

static bool take_least_satellites(struct identity *identity, const struct msp_frame *reply)
{
	struct msp_setting setting;

	if (!msp_setting_decode(reply, &setting) || setting.width != 1)
		return false;
	identity->least_satellites = (int)setting.value;
	return true;
}

static bool take_clock(struct identity *identity, const struct msp_frame *reply)
{
	return msp_misc2_decode(reply, &identity->clock);
}

static const struct step {
	enum msp_function function;
	const char *name;
	bool (*take)(struct identity *identity, const struct msp_frame *reply);
} steps[] = {
	{ MSP_FC_VARIANT, "firmware name", take_variant },
	{ MSP_FC_VERSION, "version", take_version },
	{ MSP2_COMMON_SETTING, "gps_min_sats", take_least_satellites },
	{ MSP_UID, "serial number", take_uid },
	{ MSP2_COMMON_SETTING, "nav_wp_radius", take_radius },
	{ MSP2_INAV_MIXER, "airframe", take_mixer },
	{ MSP_BOXIDS, "list of modes", take_boxes },
	{ MSP2_COMMON_SETTING, "nav_wp_max_safe_distance", take_safe_distance },
	{ MSP_WP_GETINFO, "mission capacity", take_capacity },
	{ MSP2_COMMON_SETTING, "nav_wp_mission_restart", take_restart },
	{ MSP2_INAV_MISC2, "uptime", take_clock },
};

/* Settings come and go between versions, and their defaults here are the cautious ones. */
static bool is_setting(const struct step *step)
{
	return step->function == MSP2_COMMON_SETTING;
}

static void advance(struct inquiry *inquiry)
{
	inquiry->step++;
	inquiry->misses = 0;
}

bool inquiry_is_complete(const struct inquiry *inquiry)
{
	return inquiry->step == ARRAY_LEN(steps);
}

struct request inquiry_request(const struct inquiry *inquiry)
{
	const struct step *step = &steps[inquiry->step];

	return is_setting(step) ? request_for_setting(step->name) : request_of(step->function);
}

bool inquiry_take_reply(struct inquiry *inquiry, const struct msp_frame *reply, struct error *error)
{
	const struct step *step = &steps[inquiry->step];

	if ((reply->direction == MSP_REPLY && step->take(&inquiry->identity, reply)) ||
	    is_setting(step)) {
		advance(inquiry);
		return true;
	}
	*inquiry = (struct inquiry){ 0 };
	return FAIL(error, "the flight controller's %s is not that of iNAV 7 or later", step->name);
}

void inquiry_take_timeout(struct inquiry *inquiry)
{
	if (is_setting(&steps[inquiry->step]) && ++inquiry->misses >= OPTIONAL_TRIES)
		advance(inquiry);
}
