#include "broker/mavlink/settings/findings.h"

#include "broker/mavlink/driver/driver.h"

#include <math.h>
#include <sys/param.h>

#define BIT(number) (1U << (number))
#define ARDUPILOT (BIT(MAV_COPTER) | BIT(MAV_PLANE) | BIT(MAV_ROVER))
#define ALL_BUT_0 (~BIT(0))

enum topic { STATION, CHECKS, ADVICE };

static const struct rule {
	unsigned families;
	const char *name;
	unsigned good; /* a bit for each value that will do; 0 for our own system id */
	int remedy;    /* -1 if only the owner can tell */
	enum topic topic;
	const char *problem;
	bool is_optional; /* some versions lack it */
} rules[] = {
	{ BIT(MAV_COPTER), "FS_GCS_ENABLE", ALL_BUT_0, 1, STATION,
	  "it flies on when the ground station falls silent", false },
	{ BIT(MAV_PLANE), "FS_GCS_ENABL", BIT(1) | BIT(2), 1, STATION,
	  "it flies on to its target when the ground station falls silent", false },
	{ BIT(MAV_PLANE), "FS_LONG_ACTN", BIT(1), 1, STATION,
	  "its long failsafe does not bring it home", false },
	{ BIT(MAV_ROVER), "FS_GCS_ENABLE", BIT(1) | BIT(2), 1, STATION,
	  "it drives on when the ground station falls silent", false },
	{ BIT(MAV_ROVER), "FS_ACTION", ALL_BUT_0, 2, STATION, "its failsafes do not stop it",
	  false },
	{ ARDUPILOT, "SYSID_MYGCS", 0, 0, STATION,
	  "its failsafe watches another ground station than mavlinkd", false },
	{ BIT(MAV_PX4), "NAV_DLL_ACT", BIT(1) | BIT(2) | BIT(3), 2, STATION,
	  "it does not hold, return or land when the ground station falls silent", false },
	{ BIT(MAV_PX4), "COM_DLL_EXCEPT", 0x33333333 /* bit 1 is clear */, 0, STATION,
	  "it ignores a silent ground station in the mode that takes targets", true },

	{ ARDUPILOT, "ARMING_CHECK", ALL_BUT_0, 1, CHECKS, "it arms without any check", true },

	{ BIT(MAV_COPTER) | BIT(MAV_ROVER), "FS_THR_ENABLE", ALL_BUT_0, 1, ADVICE,
	  "it does nothing when the pilot's radio is lost", true },
	{ BIT(MAV_PLANE), "THR_FAILSAFE", BIT(1), 1, ADVICE,
	  "it does nothing when the pilot's radio is lost", true },
	{ BIT(MAV_PX4), "NAV_RCL_ACT", BIT(1) | BIT(2) | BIT(3), 2, ADVICE,
	  "it does not hold, return or land when the pilot's radio is lost", true },
	{ ARDUPILOT, "BATT_MONITOR", ALL_BUT_0, -1, ADVICE,
	  "it does not measure its battery, so neither it nor Muster can act on a low one", true },
	{ BIT(MAV_COPTER), "BATT_FS_LOW_ACT", ALL_BUT_0, 2, ADVICE,
	  "it flies on with a low battery", true },
	{ BIT(MAV_PLANE) | BIT(MAV_ROVER), "BATT_FS_LOW_ACT", ALL_BUT_0, 1, ADVICE,
	  "it goes on with a low battery", true },
	{ BIT(MAV_PX4), "COM_LOW_BAT_ACT", ALL_BUT_0, 3, ADVICE, "it flies on with a low battery",
	  true },
};

static enum truth is_kept(const struct mav_settings *settings, const struct rule *rule)
{
	double value = mav_setting_value(settings, rule->name);

	if (!(rule->families & BIT(settings->family)))
		return TRUTH_YES;
	if (isnan(value))
		return rule->is_optional && settings->is_whole ? TRUTH_YES : TRUTH_UNKNOWN;
	if (!rule->good)
		return truth_of(value == settings->station_sysid);

	/* A larger value, such as a set of flags, counts as the largest that has a bit. */
	return truth_of(rule->good & BIT((unsigned)fmin(fabs(value), 31)));
}

enum truth mav_station_failsafe(const struct mav_settings *settings)
{
	enum truth all = settings->family == MAV_OTHER_FAMILY ? TRUTH_UNKNOWN : TRUTH_YES;

	for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
		enum truth kept =
			rules[i].topic == STATION ? is_kept(settings, &rules[i]) : TRUTH_YES;

		if (kept == TRUTH_NO)
			return TRUTH_NO;
		if (kept == TRUTH_UNKNOWN)
			all = TRUTH_UNKNOWN;
	}
	return all;
}

static const enum mav_authority levels[] = { [STATION] = MAV_AUTHORITY_GUIDED,
					     [CHECKS] = MAV_AUTHORITY_ARM,
					     [ADVICE] = MAV_AUTHORITY_OBSERVE };

static json_t *finding_of(const struct mav_settings *settings, const struct rule *rule,
			  enum mav_authority level, const char *vehicle)
{
	const struct parameter *held = mav_setting(settings, rule->name);
	int remedy = rule->good ? rule->remedy : settings->station_sysid;
	json_t *lines = json_array();

	if (held && remedy >= 0)
		json_array_append_new(lines, json_sprintf("fleetctl param set %s %s %d", vehicle,
							  held->name, remedy));
	return json_pack(
		"{ss sb so so}", "level", mav_authority_names[level], "blocks",
		rule->topic != ADVICE, "problem",
		held ? json_sprintf("%s (%s is %.10g)", rule->problem, held->name, held->value)
		     : json_sprintf("it did not answer about %s", rule->name),
		"lines", lines);
}

json_t *mav_diagnose(const struct mav_settings *settings, const struct vehicle_status *status,
		     const char *name)
{
	enum mav_authority ready_for = MAV_AUTHORITY_ARM;
	json_t *findings = json_array();

	if (settings->family == MAV_OTHER_FAMILY) {
		ready_for = MAV_AUTHORITY_OBSERVE;
		json_array_append_new(
			findings,
			json_pack("{ss sb ss s[]}", "level", "guided", "blocks", true, "problem",
				  "Muster does not know this firmware's failsafes", "lines"));
	}
	for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
		enum mav_authority level = levels[rules[i].topic];

		if (is_kept(settings, &rules[i]) == TRUTH_YES)
			continue;
		json_array_append_new(findings, finding_of(settings, &rules[i], level, name));
		if (rules[i].topic != ADVICE)
			ready_for = MIN(ready_for, level - 1);
	}
	return json_pack("{so ss ss ss so}", "model", json_foreign_text(status->model), "daemon",
			 "mavlinkd", "authority", status->authority, "ready_for",
			 mav_authority_names[ready_for], "findings", findings);
}
