/* What may be asked of a vehicle now, and if not, why. */
#include "broker/mavlink/driver/internal.h"

const char *const mav_authority_names[] = { "observe", "guided", "modes", "arm", NULL };

#define ROLLING_M_S 0.5

static bool has_authority(const struct mav_driver *driver, enum mav_authority needed,
			  struct error *reason)
{
	return driver->authority >= needed ||
	       FAIL(reason, "that needs --authority %s, and mavlinkd has %s",
		    mav_authority_names[needed], mav_authority_names[driver->authority]);
}

static const char *guided_name(const struct mav_driver *driver)
{
	return mav_mode_of(profile_of(driver), profile_of(driver)->guided).name;
}

bool mav_is_free(const struct mav_driver *driver, struct error *reason)
{
	const struct link *link = driver->link;
	enum vehicle_mode mode = driver->reports.mode.kind;
	bool is_under_way = is_rover(driver) ? !(link->telemetry.motion.speed < ROLLING_M_S)
					     : !is_grounded(driver);
	bool is_piloted = driver->control.is_pilots ||
			  (is_under_way && (mode == MODE_MANUAL || mode == MODE_UNKNOWN));

	return !is_armed(driver) || !is_piloted ||
	       FAIL(reason, "the pilot has it in %s, and hands it over by selecting %s",
		    link->status.mode_name, guided_name(driver));
}

static bool is_located(const struct mav_driver *driver, struct error *reason)
{
	return (!driver->reports.unlocated_ms &&
		reported_within(driver->link->telemetry.position.at_ms, driver->now_ms,
				AGE_STALE_MS)) ||
	       FAIL(reason, "it has no GPS position that its estimator trusts");
}

static bool has_home(const struct mav_driver *driver, struct error *reason)
{
	return geo_is_valid(driver->link->telemetry.home.point) ||
	       FAIL(reason, "it has no home yet");
}

/* By default both firmwares would stay at their last target until the battery is flat. */
static bool survives_silence(const struct mav_driver *driver, struct error *reason)
{
	if (driver->station_failsafe == TRUTH_UNKNOWN)
		return FAIL(reason,
			    "not reached: its ground station failsafe has not been read yet");
	return driver->station_failsafe == TRUTH_YES ||
	       FAIL(reason,
		    "it would be left out there if the radio died: set %s; see fleetctl doctor",
		    profile_of(driver)->station_failsafe);
}

static bool takes_targets(const struct mav_driver *driver, struct error *reason)
{
	return has_authority(driver, MAV_AUTHORITY_GUIDED, reason) && mav_is_free(driver, reason) &&
	       (driver->authority >= MAV_AUTHORITY_MODES ||
		is_in_mode(driver, profile_of(driver)->guided) ||
		FAIL(reason, "the pilot must select %s", guided_name(driver)));
}

/* A target on the ground makes PX4 take off, and a disarmed Rover keeps it for later. */
static bool can_set_off(const struct mav_driver *driver, struct error *reason)
{
	if (!is_armed(driver) && (!is_rover(driver) || driver->authority < MAV_AUTHORITY_ARM))
		return FAIL(reason, "it is disarmed");
	if (is_grounded(driver))
		return FAIL(reason, "it is on the ground: take off first");
	return is_rover(driver) || driver->link->status.landed == TRUTH_NO ||
	       FAIL(reason, "it has not said whether it is in the air");
}

static bool can_guide(const struct mav_driver *driver, struct error *reason)
{
	return takes_targets(driver, reason) && can_set_off(driver, reason) &&
	       is_located(driver, reason) && survives_silence(driver, reason);
}

/* Arming would replace a task that the vehicle then went on with. */
static bool can_arm(const struct mav_driver *driver, struct error *reason)
{
	if (!has_authority(driver, MAV_AUTHORITY_ARM, reason))
		return false;
	if (driver->link->status.landed == TRUTH_NO)
		return FAIL(reason, "it is in the air");
	return !is_armed(driver) || driver->activity < MAV_TAKING_OFF ||
	       FAIL(reason, "it is armed and under way");
}

static bool can_take_off(const struct mav_driver *driver, struct error *reason)
{
	const struct mav_profile *profile = profile_of(driver);

	if (is_rover(driver))
		return FAIL(reason, "a rover does not fly");
	if (!is_grounded(driver))
		return can_guide(driver, reason);
	return has_authority(driver,
			     profile->takeoff == profile->guided ? MAV_AUTHORITY_GUIDED
								 : MAV_AUTHORITY_MODES,
			     reason) &&
	       is_located(driver, reason) && survives_silence(driver, reason);
}

/* A failsafe that has acted keeps the vehicle. One that has left it flying on does not. */
static bool can_stop(const struct mav_driver *driver, enum command_kind kind, struct error *reason)
{
	const struct vehicle_status *status = &driver->link->status;
	bool has_acted = status->mode == MODE_RETURN || status->mode == MODE_LAND;

	if (!is_armed(driver))
		return is_rover(driver) || FAIL(reason, "it is disarmed");

	/* PX4 holds for some seconds before it returns, and a hold would end that failsafe. */
	if (*status->failsafe &&
	    (has_acted || (kind == COMMAND_HOLD && profile_of(driver)->is_px4)))
		return FAIL(reason, "in failsafe: %s", status->failsafe);
	return driver->reports.lacks_rc || mav_is_free(driver, reason);
}

static bool can_hold(const struct mav_driver *driver, struct error *reason)
{
	if (!has_authority(driver, MAV_AUTHORITY_GUIDED, reason) ||
	    !can_stop(driver, COMMAND_HOLD, reason))
		return false;
	if (driver->link->status.kind == KIND_PLANE && is_grounded(driver))
		return FAIL(reason, "it is on the ground, where a hold would start its motor");
	if (driver->authority < MAV_AUTHORITY_MODES)
		return takes_targets(driver, reason) && can_set_off(driver, reason) &&
		       is_located(driver, reason);
	return is_rover(driver) || is_located(driver, reason);
}

static bool can_land(const struct mav_driver *driver, struct error *reason)
{
	if (is_rover(driver))
		return FAIL(reason, "a rover does not fly");
	if (profile_of(driver)->landing == MAV_NO_MODE &&
	    mav_transfer_is_half_written(&driver->transfer, MAV_MISSION_TYPE_MISSION))
		return FAIL(reason,
			    "its mission, which holds its landing pattern, is half written");
	return has_authority(driver, MAV_AUTHORITY_MODES, reason) &&
	       can_stop(driver, COMMAND_LAND, reason) &&
	       (driver->link->status.hovers || !is_grounded(driver) ||
		FAIL(reason, "it is on the ground"));
}

/* At `guided` it is led home by targets, for the pilot to land. */
static bool can_return(const struct mav_driver *driver, struct error *reason)
{
	if (!has_authority(driver, MAV_AUTHORITY_GUIDED, reason) ||
	    !can_stop(driver, COMMAND_RETURN_HOME, reason))
		return false;
	if (is_grounded(driver))
		return FAIL(reason, "it is on the ground");
	if (!is_armed(driver) && !link_is_at_home(driver->link))
		return FAIL(reason,
			    "it is disarmed, and arming would move its home to where it is");
	return (driver->authority >= MAV_AUTHORITY_MODES || takes_targets(driver, reason)) &&
	       is_located(driver, reason) && has_home(driver, reason);
}

static bool can_patrol(const struct mav_driver *driver, struct error *reason)
{
	struct error ignored;

	/* An upload would turn it at once to the same item of the new mission. */
	if (is_armed(driver) && is_in_mode(driver, profile_of(driver)->mission) &&
	    (driver->authority < MAV_AUTHORITY_MODES || !can_hold(driver, &ignored)))
		return FAIL(reason, "it is on a mission: the pilot must leave %s first",
			    driver->link->status.mode_name);
	return is_located(driver, reason) && has_home(driver, reason);
}

static bool can_resume(const struct mav_driver *driver, struct error *reason)
{
	if (driver->activity == MAV_GUIDING)
		return can_guide(driver, reason);
	return mav_is_free(driver, reason) && is_located(driver, reason);
}

bool mav_can(const struct mav_driver *driver, enum command_kind kind, struct error *reason)
{
	if (kind == COMMAND_ADOPT)
		return true;
	if (!driver->reports.is_flown)
		return FAIL(reason, "Muster shows this kind of vehicle but does not command it: %s",
			    driver->link->status.model);
	if (mav_is_in_doubt(driver) && !command_is_safety(kind))
		return FAIL(reason,
			    "not reached: it changed to %s by itself, and has not yet said why",
			    driver->link->status.mode_name);
	switch (kind) {
	case COMMAND_ARM:
		return can_arm(driver, reason);
	case COMMAND_DISARM:
	case COMMAND_KILL:
		return has_authority(driver, MAV_AUTHORITY_ARM, reason);
	case COMMAND_TAKEOFF:
		return can_take_off(driver, reason);
	case COMMAND_PATROL:
		return can_patrol(driver, reason);
	case COMMAND_RESUME:
		return can_resume(driver, reason);
	case COMMAND_HOLD:
		return can_hold(driver, reason);
	case COMMAND_LAND:
		return can_land(driver, reason);
	case COMMAND_RETURN_HOME:
		return can_return(driver, reason);
	default:
		return can_guide(driver, reason);
	}
}

bool mav_can_begin(const struct mav_driver *driver, const struct command *command,
		   struct error *reason)
{
	if (command->kind == COMMAND_ADOPT && *command->mode)
		return FAIL(reason, "an onboard mode does not outlive its link");
	if (command->kind != COMMAND_PATROL || !*command->mode)
		return true;
	return is_rover(driver) ? can_guide(driver, reason) : can_take_off(driver, reason);
}
