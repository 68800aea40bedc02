/* Failsafes. Each acts once, when its cause begins, so a later command overrides it. */
#include "broker/mavlink/sim/parts.h"

#include <string.h>

enum { RC_LOST_MS = 500, ROVER_DELAY_MS = 1500 };
enum { AUTO_OUTLASTS_RC = 1, AUTO_OUTLASTS_STATION = 2, GUIDED_OUTLASTS_RC = 4 }; /* FS_OPTIONS */
enum cause { STATION, RC, BATTERY, FENCE, CAUSE_COUNT };

/* What each value of a cause's parameter does: nothing (-), Stay, Return or Land. */
static const char *const actions[][CAUSE_COUNT] = {
	[MAVSIM_COPTER] = { "-RRRRLRS", "-RRLRRRS", "-LRRRLRS", "-RLRSR" },
	[MAVSIM_PLANE] = { "-R", "-R", "-R", "-R----RR" },
	[MAVSIM_ROVER] = { "-RSRS", "-RSRS", "-RSRS", "-RSRS" },
	[MAVSIM_PX4] = { "-SRL", "-SRL", "--LR", "--SR-L" },
};

bool mavsim_in_failsafe(const struct mavsim_vehicle *vehicle)
{
	const struct mavsim_failsafes *failsafes = &vehicle->failsafes;

	if (mavsim_is(vehicle, ON_PX4))
		return failsafes->latched && vehicle->armed;
	return failsafes->station_lost || failsafes->rc_lost ||
	       failsafes->charge != MAVSIM_CHARGE_OK ||
	       (failsafes->position_lost && vehicle->armed && !mavsim_is(vehicle, ON_PLANE));
}

double mavsim_battery_share(const struct mavsim_vehicle *vehicle)
{
	return sim_clamp(1 - vehicle->body.battery.drawn_mah / SIM_BATTERY_MAH, 0, 1);
}

void mavsim_on_heartbeat(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	bool counts =
		mavsim_is(vehicle, ON_PX4)
			? message->heartbeat.type == MAV_TYPE_GCS
			: vehicle->station.sysid == mavsim_setting(vehicle, MAVSIM_STATION_SYSID);

	if (!counts)
		return;
	vehicle->failsafes.station_seen = true;
	vehicle->failsafes.station_ms = vehicle->now_ms;
}

/* PX4 holds for a while first, unless it is on its way down or home already. */
static void act_as_px4(struct mavsim_vehicle *vehicle, enum mavsim_behaviour behaviour)
{
	struct mavsim_failsafes *failsafes = &vehicle->failsafes;
	double delay = sim_clamp(mavsim_setting(vehicle, MAVSIM_FAILSAFE_DELAY), 0, 25);

	if (!mavsim_in(vehicle, MAVSIM_LAND) && !mavsim_in(vehicle, behaviour)) {
		mavsim_switch_to(vehicle, MAVSIM_GUIDED);
		mavsim_stay(vehicle);
		if (behaviour != MAVSIM_STAY) {
			failsafes->hold_until_ms = vehicle->now_ms + (int64_t)(1000 * delay);
			failsafes->after_hold = behaviour;
			mavsim_text(vehicle, MAV_SEVERITY_CRITICAL,
				    "Failsafe activated: entering Hold for %.0f seconds", delay);
		}
	}
	failsafes->latched = true;
}

static void act(struct mavsim_vehicle *vehicle, enum cause cause, enum mavsim_setting setting)
{
	const char *letters = actions[vehicle->config.firmware][cause];
	double value = mavsim_setting(vehicle, setting);
	int letter = value >= 0 && value < (double)strlen(letters) ? letters[(int)value] : '-';
	enum mavsim_behaviour behaviour = letter == 'R'	  ? MAVSIM_RETURN
					  : letter == 'L' ? MAVSIM_LAND
							  : MAVSIM_STAY;

	if (letter == '-' || !vehicle->armed)
		return;
	if (!vehicle->airborne && mavsim_is(vehicle, ON_COPTER | ON_PX4))
		mavsim_disarm(vehicle);
	else if (mavsim_is(vehicle, ON_PX4))
		act_as_px4(vehicle, behaviour);
	else if (!mavsim_switch_to(vehicle, behaviour))
		mavsim_switch_to(vehicle,
				 mavsim_is(vehicle, ON_COPTER) ? MAVSIM_LAND : MAVSIM_STAY);
}

/* Notes a cause's state, and returns whether it has just begun. Only ArduPilot names it. */
static bool begins(struct mavsim_vehicle *vehicle, bool *state, bool is_present, const char *name)
{
	bool changed = *state != is_present;

	*state = is_present;
	if (changed && mavsim_is(vehicle, ON_ARDUPILOT))
		mavsim_text(vehicle, MAV_SEVERITY_WARNING, "%s Failsafe%s", name,
			    is_present ? "" : " Cleared");
	return changed && is_present;
}

/* Plane and Rover turn a failsafe on with one parameter, and choose its action with another. */
static void lose_link(struct mavsim_vehicle *vehicle, enum cause cause, enum mavsim_setting enabled)
{
	int options = (int)mavsim_setting(vehicle, MAVSIM_FAILSAFE_OPTIONS);
	bool auto_goes_on =
		options & (cause == RC ? AUTO_OUTLASTS_RC : AUTO_OUTLASTS_STATION) ||
		(mavsim_is(vehicle, ON_COPTER | ON_ROVER) && mavsim_setting(vehicle, enabled) == 2);

	if ((mavsim_in(vehicle, MAVSIM_AUTO) && auto_goes_on) ||
	    (mavsim_in(vehicle, MAVSIM_GUIDED) && cause == RC && options & GUIDED_OUTLASTS_RC))
		return;
	act(vehicle, cause,
	    mavsim_is(vehicle, ON_PLANE | ON_ROVER) ? MAVSIM_FAILSAFE_ACTION : enabled);
}

static void watch_links(struct mavsim_vehicle *vehicle)
{
	struct mavsim_failsafes *failsafes = &vehicle->failsafes;
	bool is_rover = mavsim_is(vehicle, ON_ROVER);
	int64_t now_ms = vehicle->now_ms - (is_rover ? ROVER_DELAY_MS : 0);
	bool is_silent = failsafes->station_seen &&
			 mavsim_setting(vehicle, MAVSIM_STATION_FAILSAFE) &&
			 (double)(now_ms - failsafes->station_ms) >
				 1000 * mavsim_setting(vehicle, MAVSIM_STATION_TIMEOUT);

	if (!vehicle->faults.no_rc)
		failsafes->rc_ms = vehicle->now_ms;
	if (begins(vehicle, &failsafes->station_lost, is_silent,
		   is_rover && is_silent ? "Radio" : "GCS"))
		lose_link(vehicle, STATION, MAVSIM_STATION_FAILSAFE);
	if (begins(vehicle, &failsafes->rc_lost,
		   mavsim_setting(vehicle, MAVSIM_RC_FAILSAFE) &&
			   now_ms - failsafes->rc_ms > RC_LOST_MS,
		   "Radio"))
		lose_link(vehicle, RC, MAVSIM_RC_FAILSAFE);
}

static void watch_position(struct mavsim_vehicle *vehicle)
{
	struct mavsim_failsafes *failsafes = &vehicle->failsafes;

	if (!vehicle->faults.no_gps)
		failsafes->gps_ms = vehicle->now_ms;

	bool is_lost = vehicle->now_ms - failsafes->gps_ms > vehicle->traits->position_lost_ms;

	if (!begins(vehicle, &failsafes->position_lost, is_lost, "EKF") || !vehicle->armed ||
	    !vehicle->mode->needs_position)
		return;
	mavsim_switch_to(vehicle, mavsim_is(vehicle, ON_ROVER) ? MAVSIM_STAY : MAVSIM_LAND);
	failsafes->latched = true;
}

static enum mavsim_charge measured_charge(const struct mavsim_vehicle *vehicle)
{
	double volts = vehicle->body.battery.volts, share = mavsim_battery_share(vehicle);

	if (vehicle->faults.charge == MAVSIM_CHARGE_CRITICAL ||
	    volts < mavsim_setting(vehicle, MAVSIM_CRITICAL_VOLTS) ||
	    share < mavsim_setting(vehicle, MAVSIM_CRITICAL_SHARE))
		return MAVSIM_CHARGE_CRITICAL;
	if (vehicle->faults.charge == MAVSIM_CHARGE_LOW ||
	    volts < mavsim_setting(vehicle, MAVSIM_LOW_VOLTS) ||
	    share < mavsim_setting(vehicle, MAVSIM_LOW_SHARE))
		return MAVSIM_CHARGE_LOW;
	return MAVSIM_CHARGE_OK;
}

/* The charge state never improves by itself. ArduPilot waits before it believes a low one. */
static void watch_battery(struct mavsim_vehicle *vehicle)
{
	struct mavsim_failsafes *failsafes = &vehicle->failsafes;
	enum mavsim_charge charge = measured_charge(vehicle);
	bool is_px4 = mavsim_is(vehicle, ON_PX4), is_low = charge == MAVSIM_CHARGE_LOW;
	double delay_ms = is_px4 ? 0 : 1000 * mavsim_setting(vehicle, MAVSIM_FAILSAFE_DELAY);

	if (charge <= failsafes->charge) {
		failsafes->charge_ms = vehicle->now_ms;
		return;
	}
	if ((double)(vehicle->now_ms - failsafes->charge_ms) * vehicle->config.time_scale <
	    delay_ms)
		return;
	failsafes->charge = charge;
	if (is_px4) {
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "%s battery",
			    is_low ? "Low" : "Critical");
	} else {
		mavsim_text(vehicle, MAV_SEVERITY_WARNING, "Battery 1 is %s %.2fV used %.0f mAh",
			    is_low ? "low" : "critical", vehicle->body.battery.volts,
			    vehicle->body.battery.drawn_mah);
		mavsim_text(vehicle, MAV_SEVERITY_WARNING, "Battery Failsafe");
	}
	act(vehicle, BATTERY, is_low ? MAVSIM_LOW_ACTION : MAVSIM_CRITICAL_ACTION);
}

static void watch_fence(struct mavsim_vehicle *vehicle)
{
	struct mavsim_failsafes *failsafes = &vehicle->failsafes;
	uint8_t before = failsafes->breach;

	failsafes->breach = vehicle->armed ? mavsim_fence_breach(vehicle, mavsim_here(vehicle)) : 0;
	if (!failsafes->breach || before)
		return;
	failsafes->breach_count++;
	mavsim_text(vehicle, MAV_SEVERITY_WARNING, "%s",
		    mavsim_is(vehicle, ON_PX4) ? "Geofence breached" : "Fence Breached");
	act(vehicle, FENCE, MAVSIM_FENCE_ACTION);
}

void mavsim_failsafes_step(struct mavsim_vehicle *vehicle)
{
	struct mavsim_failsafes *failsafes = &vehicle->failsafes;

	watch_links(vehicle);
	watch_position(vehicle);
	watch_battery(vehicle);
	watch_fence(vehicle);
	if (failsafes->hold_until_ms && vehicle->now_ms >= failsafes->hold_until_ms) {
		failsafes->hold_until_ms = 0;
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Failsafe activated");
		mavsim_switch_to(vehicle, failsafes->after_hold);
		failsafes->latched = true;
	}
}
