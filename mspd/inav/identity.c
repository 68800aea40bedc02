#include "mspd/inav/identity.h"

#include <sys/param.h>

/* More timeouts in a row would count as a silence, after which the identity is read from the start.
 */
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

static bool take_profile(struct identity *identity, const struct msp_frame *reply)
{
	struct msp_status status;

	if (!msp_status_decode(reply, &status))
		return false;
	identity->mixer_profile = status.mixer_profile;
	return true;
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
	{ MSP2_INAV_STATUS, "status", take_profile },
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

static void advance(struct identity_reader *identity_reader)
{
	identity_reader->step++;
	identity_reader->misses = 0;
}

bool identity_reader_is_complete(const struct identity_reader *identity_reader)
{
	return identity_reader->step == ARRAY_LEN(steps);
}

struct request identity_reader_request(const struct identity_reader *identity_reader)
{
	const struct step *step = &steps[identity_reader->step];

	return is_setting(step) ? request_for_setting(step->name) : request_of(step->function);
}

bool identity_reader_take_reply(struct identity_reader *identity_reader,
				const struct msp_frame *reply, struct error *error)
{
	const struct step *step = &steps[identity_reader->step];

	if ((reply->direction == MSP_REPLY && step->take(&identity_reader->identity, reply)) ||
	    is_setting(step)) {
		advance(identity_reader);
		return true;
	}
	*identity_reader = (struct identity_reader){ 0 };
	return FAIL(error, "the flight controller's %s is not that of iNAV 7 or later", step->name);
}

void identity_reader_take_timeout(struct identity_reader *identity_reader)
{
	if (is_setting(&steps[identity_reader->step]) &&
	    ++identity_reader->misses >= OPTIONAL_TRIES)
		advance(identity_reader);
}
