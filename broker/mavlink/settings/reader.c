#include "broker/mavlink/settings/reader.h"

#include "broker/mavlink/settings/encoding.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A change is normally announced, but that may be lost. */
enum { PERIOD_MS = 60000, RETRY_MS = 5000 };

#define ARDUPILOT_NAMES "SYSID_MYGCS", "ARMING_CHECK", "BATT_MONITOR", "BATT_FS_LOW_ACT"

static const char *const names[][MAV_MAX_SETTINGS + 1] = {
	[MAV_OTHER_FAMILY] = { NULL },
	[MAV_COPTER] = { "FS_GCS_ENABLE", "FS_THR_ENABLE", ARDUPILOT_NAMES },
	[MAV_PLANE] = { "FS_GCS_ENABL", "FS_LONG_ACTN", "THR_FAILSAFE", "WP_LOITER_RAD",
			ARDUPILOT_NAMES },
	[MAV_ROVER] = { "FS_GCS_ENABLE", "FS_ACTION", "FS_THR_ENABLE", ARDUPILOT_NAMES },
	[MAV_PX4] = { "NAV_DLL_ACT", "COM_DLL_EXCEPT", "NAV_RCL_ACT", "COM_LOW_BAT_ACT" },
};

enum mav_family mav_family_of(const struct mav_heartbeat *vehicle)
{
	enum { FIRST_VTOL = 19, LAST_VTOL = 25 };

	if (vehicle->autopilot == MAV_AUTOPILOT_PX4)
		return MAV_PX4;
	if (vehicle->autopilot != MAV_AUTOPILOT_ARDUPILOTMEGA)
		return MAV_OTHER_FAMILY;
	switch (vehicle->type) {
	case MAV_TYPE_FIXED_WING:
	case FIRST_VTOL ... LAST_VTOL:
		return MAV_PLANE;
	case MAV_TYPE_GROUND_ROVER:
	case MAV_TYPE_SURFACE_BOAT:
		return MAV_ROVER;
	case MAV_TYPE_QUADROTOR ... MAV_TYPE_HELICOPTER:
	case MAV_TYPE_HEXAROTOR ... MAV_TYPE_TRICOPTER:
	case MAV_TYPE_DODECAROTOR:
	case MAV_TYPE_DECAROTOR:
		return MAV_COPTER;
	default:
		return MAV_OTHER_FAMILY;
	}
}

static int index_of(const struct mav_settings *settings, const char *name)
{
	const char *const *list = names[settings->family];
	int index = text_index(list, name);

	return index >= 0 ? index : text_index(list, parameter_other_name(name));
}

const struct parameter *mav_setting(const struct mav_settings *settings, const char *name)
{
	int index = index_of(settings, name);

	return index >= 0 && *settings->values[index].name ? &settings->values[index] : NULL;
}

double mav_setting_value(const struct mav_settings *settings, const char *name)
{
	const struct parameter *parameter = mav_setting(settings, name);

	return parameter ? parameter->value : NAN;
}

void mav_settings_refresh(struct mav_settings *settings)
{
	free(settings->queries);
	settings->queries = NULL;
	settings->due_ms = 0;
}

void mav_settings_forget(struct mav_settings *settings)
{
	mav_settings_refresh(settings);
	memset(settings->values, 0, sizeof(settings->values));
	settings->is_whole = false;
}

void mav_settings_receive(struct mav_settings *settings, const struct mav_message *message)
{
	if (message->id == MAV_HEARTBEAT &&
	    mav_family_of(&message->heartbeat) != settings->family) {
		mav_settings_forget(settings);
		settings->family = mav_family_of(&message->heartbeat);
		settings->autopilot = message->heartbeat.autopilot;
	}
	if (message->id == MAV_PARAM_VALUE) {
		struct parameter heard =
			mav_parameter_decode(settings->autopilot, &message->param_value);
		int index = index_of(settings, heard.name);

		if (index >= 0)
			settings->values[index] = heard;
	}
	for (size_t i = 0; settings->queries && i < MAV_MAX_SETTINGS; i++)
		mav_query_receive(&settings->queries[i], message);
}

static void begin_reading(struct mav_settings *settings)
{
	const char *const *list = names[settings->family];

	settings->station_writes = settings->out->station_writes;
	settings->queries = xcalloc(MAV_MAX_SETTINGS, sizeof(*settings->queries));
	for (size_t i = 0; list[i]; i++)
		settings->queries[i] = mav_query_read(settings->out, settings->autopilot, list[i],
						      MAV_PRIORITY_BACKGROUND);
}

static void end_reading(struct mav_settings *settings, int64_t now_ms)
{
	/* Every version has the first, so silence about that one is no answer. */
	bool is_whole = settings->queries[0].state != MAV_QUERY_ABSENT;

	for (size_t i = 0; i < MAV_MAX_SETTINGS; i++)
		is_whole &= settings->queries[i].state != MAV_QUERY_FAILED;
	mav_settings_refresh(settings);
	settings->is_whole = is_whole;
	settings->readings++;
	settings->due_ms = now_ms + (is_whole ? PERIOD_MS : RETRY_MS);
}

int64_t mav_settings_step(struct mav_settings *settings, int64_t now_ms)
{
	int64_t due_ms = NEVER;

	if (!settings->queries && (now_ms >= settings->due_ms ||
				   settings->station_writes != settings->out->station_writes))
		begin_reading(settings);
	if (!settings->queries)
		return settings->due_ms;
	for (size_t i = 0; i < MAV_MAX_SETTINGS; i++) {
		int64_t query_due_ms = mav_query_step(&settings->queries[i], now_ms);

		due_ms = MIN(due_ms, query_due_ms);
	}
	if (due_ms != NEVER)
		return due_ms;
	end_reading(settings, now_ms);
	return settings->due_ms;
}
