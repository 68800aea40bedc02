/* Muster's own vehicle in DroneEngage's words. Only what the vehicle has just reported is sent, and
 * what is unknown is left out. */
#include "broker/uplink/modes.h"
#include "broker/uplink/parts.h"

#include <math.h>

static int flight_mode(const struct vehicle_status *status)
{
	static const int numbers[] = {
		[MODE_MANUAL] = FLIGHT_MANUAL,	    [MODE_TAKEOFF] = FLIGHT_TAKEOFF,
		[MODE_HOLD] = FLIGHT_POSITION_HOLD, [MODE_ORBIT] = FLIGHT_CIRCLE,
		[MODE_MISSION] = FLIGHT_AUTO,	    [MODE_RETURN] = FLIGHT_RETURN,
		[MODE_LAND] = FLIGHT_LAND,
	};

	/* The web client offers its "go to" in guided mode alone. */
	if (status->mode == MODE_HOLD && !*status->refusals[COMMAND_GOTO])
		return FLIGHT_GUIDED;
	return numbers[status->mode];
}

json_t *unit_vehicle_id(const struct unit *unit)
{
	static const int types[] = { [KIND_MULTIROTOR] = 2, [KIND_PLANE] = 3, [KIND_ROVER] = 4 };
	const struct vehicle_status *status = &unit->vehicle.status;
	bool online = unit->vehicle.online, armed = status->armed == TRUTH_YES;
	int arming = armed ? READY_TO_ARM | ARMED : online && status->can_arm == TRUTH_YES;

	/* A vehicle that was last heard armed and flying is still shown as that while it is silent.
	 */
	return must(json_pack("{si si si si sb si sb}", "VT", types[status->kind], "FM",
			      online ? flight_mode(status) : 0, "GM", GPS_OF_CONTROLLER, "TP",
			      online ? STOCK_TELEMETRY : 0, "FI", online, "AR", arming, "FL",
			      status->landed == TRUTH_NO));
}

static json_t *real(double value, double steps_per_unit)
{
	return isfinite(value) ? json_real(round(value * steps_per_unit) / steps_per_unit) : NULL;
}

static json_t *whole(double value)
{
	return isfinite(value) ? json_integer(llround(value)) : NULL;
}

static bool is_fresh(const struct unit *unit, int64_t at_ms)
{
	return reported_within(at_ms, unit->now_ms, AGE_STALE_MS);
}

static double if_fresh(const struct unit *unit, int64_t at_ms, double value)
{
	return is_fresh(unit, at_ms) ? value : NAN;
}

static void send_gps(struct unit *unit, bool has_fix)
{
	const struct telemetry *now = &unit->vehicle.telemetry;

	unit_send_to_both(
		unit, "", DE_TYPE_GPS,
		json_pack("{so* so* so* so* so* so* so* so* si}", "la",
			  real(now->position.point.lat, 1e7), "ln",
			  real(now->position.point.lon, 1e7), "a",
			  real(now->position.altitude, 100), "r",
			  real(if_fresh(unit, now->height.at_ms, now->height.above_home), 100),
			  "3D", whole(has_fix ? now->gps.fix : 0), "SC",
			  whole(has_fix ? now->gps.satellites : 0), "s",
			  real(if_fresh(unit, now->motion.at_ms, now->motion.speed), 100), "b",
			  real(if_fresh(unit, now->motion.at_ms, now->motion.course), 10), "p", 0));
}

/* What a stock flight module gives the others, such as a camera that tags its pictures. */
static void send_location(struct unit *unit)
{
	const struct telemetry *now = &unit->vehicle.telemetry;

	unit_send_to_modules(
		unit, DE_INTERMODULE, DE_TYPE_LOCATION,
		json_pack("{so* so* so* so* so*}", "la", whole(now->position.point.lat * 1e7), "ln",
			  whole(now->position.point.lon * 1e7), "a",
			  whole(now->position.altitude * 1000), "r",
			  whole(if_fresh(unit, now->height.at_ms, now->height.above_home) * 1000),
			  "y",
			  whole(if_fresh(unit, now->attitude.at_ms, now->attitude.heading) * 100)));
}

static void send_navigation(struct unit *unit)
{
	const struct telemetry *now = &unit->vehicle.telemetry;
	struct geo_point here = now->position.point, target = now->target.point;
	bool bound = is_fresh(unit, now->target.at_ms) && is_fresh(unit, now->position.at_ms) &&
		     geo_is_valid(here) && geo_is_valid(target);

	unit_send_to_both(
		unit, "", DE_TYPE_NAVIGATION,
		json_pack(
			"{so* so* so* so* so* so*}", "a",
			real(geo_radians(now->attitude.roll), 1e4), "b",
			real(geo_radians(now->attitude.pitch), 1e4), "y",
			real(geo_radians(remainder(now->attitude.heading, 360)), 1e4), "d",
			real(bound ? geo_bearing(here, target) : NAN, 10), "e",
			real(bound ? geo_distance(here, target) : NAN, 10), "f",
			real(bound ? now->target.above_home - now->height.above_home : NAN, 100)));
}

static void send_power(struct unit *unit)
{
	const struct telemetry *now = &unit->vehicle.telemetry;

	unit_send_to_both(unit, "", DE_TYPE_POWER,
			  json_pack("{so* so* so* so*}", "FV", whole(now->battery.voltage * 1000),
				    "FI", whole(now->battery.current * 1000), "FR",
				    whole(now->battery.percent), "C",
				    whole(now->battery.used_mah)));
}

void unit_send_home(struct unit *unit, const char *party)
{
	const struct telemetry *now = &unit->vehicle.telemetry;

	if (unit->vehicle.online && geo_is_valid(now->home.point))
		unit_send_to_both(unit, party, DE_TYPE_HOME,
				  json_pack("{so* so* so*}", "T", real(now->home.point.lat, 1e7),
					    "O", real(now->home.point.lon, 1e7), "A",
					    real(now->home.altitude, 100)));
}

static void follow_presence(struct unit *unit)
{
	struct unit_vehicle *vehicle = &unit->vehicle;
	bool online = vehicle->linked && vehicle_is_online(&vehicle->status, unit->now_ms);

	if (online == vehicle->online)
		return;
	vehicle->online = online;
	unit_send_id_if_changed(unit);
	unit_notice(unit, "", online ? UNIT_INFO : UNIT_ERROR, "%s is %s", unit->settings.vehicle,
		    online ? "online" : "offline: what is shown of it is old");
}

/* True once for each report, while it is fresh. */
static bool is_news(const struct unit *unit, int64_t at_ms, int64_t *sent_ms)
{
	bool news = at_ms != *sent_ms && reported_within(at_ms, unit->now_ms, AGE_FRESH_MS);

	*sent_ms = at_ms;
	return news;
}

void unit_vehicle_tick(struct unit *unit, bool new_second)
{
	struct unit_vehicle *vehicle = &unit->vehicle;
	const struct telemetry *now = &vehicle->telemetry;

	follow_presence(unit);

	bool has_fix = vehicle->online && is_fresh(unit, now->position.at_ms);

	if (vehicle->had_fix && !has_fix && geo_is_valid(now->position.point))
		send_gps(unit, false);
	vehicle->had_fix = has_fix;
	if (!vehicle->online)
		return;
	if (is_news(unit, now->position.at_ms, &vehicle->position_ms) &&
	    geo_is_valid(now->position.point)) {
		send_gps(unit, true);
		send_location(unit);
	}
	if (is_news(unit, now->attitude.at_ms, &vehicle->attitude_ms))
		send_navigation(unit);
	if (new_second && is_news(unit, now->battery.at_ms, &vehicle->battery_ms))
		send_power(unit);
	if (geo_is_valid(now->home.point) && geo_distance(now->home.point, vehicle->home) > 1) {
		vehicle->home = now->home.point;
		unit_send_home(unit, "");
	}
}

void unit_take_status(struct unit *unit, const struct vehicle_status *status, bool linked,
		      int64_t now_ms)
{
	struct unit_vehicle *vehicle = &unit->vehicle;
	bool new_failsafe = status && linked && *status->failsafe &&
			    !unit_text_is(status->failsafe, vehicle->status.failsafe);

	unit->now_ms = now_ms;
	vehicle->known = status;
	vehicle->linked = status && linked;
	vehicle->status = status ? *status : (struct vehicle_status){ 0 };
	follow_presence(unit);
	unit_send_id_if_changed(unit);
	if (new_failsafe)
		unit_notice(unit, "", UNIT_ERROR, "%s is in failsafe: %s", unit->settings.vehicle,
			    status->failsafe);
}

void unit_take_telemetry(struct unit *unit, const struct telemetry *telemetry)
{
	unit->vehicle.telemetry = *telemetry;
}
