/* Which mode is in force, and how a mission or a return moves from one phase to the next. */
#include "mspd/sim/aircraft.h"

#include <math.h>

#define SETTLE_S 2.0
#define MISSED_DEGREES 100.0 /* a waypoint this far off its leg's bearing counts as reached */

enum { EMERGENCY_ENTRIES = 5, EMERGENCY_WINDOW_MS = 4000, MIN_ITEM_SPEED_CMS = 50 };

static const struct {
	uint8_t mode, state, error;
} msp_status_of_phase[] = {
	[SIM_IDLE] = { MSP_NAV_MODE_NONE, MSP_NAV_STATE_NONE, 0 },
	[SIM_HOLD] = { MSP_NAV_MODE_HOLD, MSP_NAV_STATE_HOLD, 0 },
	[SIM_WP_ENROUTE] = { MSP_NAV_MODE_MISSION, MSP_NAV_STATE_WP_ENROUTE, 0 },
	[SIM_WP_HOLD] = { MSP_NAV_MODE_MISSION, MSP_NAV_STATE_HOLD_TIMED, 0 },
	[SIM_WP_LANDING] = { MSP_NAV_MODE_MISSION, MSP_NAV_STATE_LANDING, MSP_NAV_ERROR_LANDING },
	[SIM_WP_FINISHED] = { MSP_NAV_MODE_MISSION, MSP_NAV_STATE_WP_ENROUTE,
			      MSP_NAV_ERROR_FINISH },
	[SIM_RTH_CLIMB] = { MSP_NAV_MODE_RTH, MSP_NAV_STATE_RTH_CLIMB,
			    MSP_NAV_ERROR_WAIT_FOR_RTH_ALT },
	[SIM_RTH_ENROUTE] = { MSP_NAV_MODE_RTH, MSP_NAV_STATE_RTH_ENROUTE, 0 },
	[SIM_RTH_SETTLE] = { MSP_NAV_MODE_RTH, MSP_NAV_STATE_LAND_SETTLE, 0 },
	[SIM_RTH_ABOVE_HOME] = { MSP_NAV_MODE_RTH, MSP_NAV_STATE_ABOVE_HOME, 0 },
	[SIM_RTH_LANDING] = { MSP_NAV_MODE_RTH, MSP_NAV_STATE_LANDING, MSP_NAV_ERROR_LANDING },
	[SIM_EMERGENCY] = { MSP_NAV_MODE_EMERGENCY, MSP_NAV_STATE_EMERGENCY_LANDING,
			    MSP_NAV_ERROR_LANDING },
};

enum msp_nav_mode sim_nav_mode(const struct sim_nav *nav)
{
	return msp_status_of_phase[nav->phase].mode;
}

struct msp_nav_status sim_nav_status(const struct sim_aircraft *aircraft)
{
	const struct sim_nav *nav = &aircraft->firmware.nav;
	const struct sim_mission *mission = &aircraft->firmware.mission;

	return (struct msp_nav_status){ .mode = msp_status_of_phase[nav->phase].mode,
					.state = msp_status_of_phase[nav->phase].state,
					.error = msp_status_of_phase[nav->phase].error,
					.action = mission->items[mission->index].action,
					.number = mission->index + 1,
					.heading_target_deg = lround(nav->heading) % 360 };
}

struct geo_offset sim_nav_place(const struct sim_aircraft *aircraft,
				const struct msp_waypoint *item)
{
	if (msp_waypoint_is_at_home(item))
		return aircraft->firmware.nav.home;
	return sim_aircraft_offset(aircraft, item);
}

static void enter(struct sim_nav *nav, enum sim_phase phase)
{
	nav->phase = phase;
	nav->phase_s = 0;
}

static void head_for(struct sim_aircraft *aircraft, enum sim_phase phase, struct geo_offset target,
		     double height)
{
	struct sim_nav *nav = &aircraft->firmware.nav;

	enter(nav, phase);
	nav->target = target;
	nav->target_height = height;
	nav->leg_bearing = sim_bearing(aircraft->body.position, target);
	nav->speed = sim_settings_metres(&aircraft->firmware.settings, SIM_AUTO_SPEED);
}

static void start_hold(struct sim_aircraft *aircraft)
{
	const struct sim_body *body = &aircraft->body;
	int throttle = aircraft->firmware.rc.us[SIM_THROTTLE];
	double braking_s = body->airframe == SIM_COPTER ? 1.2 : 0;

	head_for(aircraft, SIM_HOLD,
		 (struct geo_offset){ body->position.north + braking_s * body->velocity.north,
				      body->position.east + braking_s * body->velocity.east },
		 body->height);
	/* With the throttle low, mid-stick becomes neutral, so a multirotor descends in the
	 * hold. */
	aircraft->firmware.nav.neutral_throttle_us =
		throttle < SIM_THROTTLE_LOW_US ? 1500 : throttle;
}

static void start_return(struct sim_aircraft *aircraft)
{
	const struct sim_settings *settings = &aircraft->firmware.settings;
	const struct sim_body *body = &aircraft->body;
	struct sim_nav *nav = &aircraft->firmware.nav;
	double height = fmax(body->height, sim_settings_metres(settings, SIM_RTH_ALTITUDE));

	if (sim_distance(body->position, nav->home) >=
	    sim_settings_metres(settings, SIM_MIN_RTH_DISTANCE)) {
		head_for(aircraft, SIM_RTH_CLIMB, body->position, height);
	} else if (body->airframe == SIM_PLANE && !aircraft->firmware.failsafe) {
		enter(nav, SIM_IDLE);
	} else {
		nav->home = body->position;
		head_for(aircraft, SIM_RTH_SETTLE, nav->home, body->height);
	}
}

static void fly_to_item(struct sim_aircraft *aircraft, const struct msp_waypoint *item)
{
	double height = item->altitude_cm / 100.0;
	int speed_cms = item->action == MSP_ACTION_POSHOLD_TIME ? item->p2 : item->p1;

	if (item->p3 & MSP_WP_P3_ABOVE_SEA)
		height -= aircraft->config.home_altitude;
	head_for(aircraft, SIM_WP_ENROUTE, sim_nav_place(aircraft, item), height);
	if (speed_cms >= MIN_ITEM_SPEED_CMS)
		aircraft->firmware.nav.speed =
			fmin(speed_cms / 100.0,
			     sim_settings_metres(&aircraft->firmware.settings, SIM_MAX_AUTO_SPEED));
}

/* Carries out items such as JUMP and SET_POI until one needs flying. The loop is bounded in case
 * JUMPs point at each other. */
static void start_item(struct sim_aircraft *aircraft)
{
	struct sim_mission *mission = &aircraft->firmware.mission;
	struct sim_nav *nav = &aircraft->firmware.nav;

	for (int i = 0; i < MSP_MAX_WAYPOINTS; i++) {
		const struct msp_waypoint *item = &mission->items[mission->index];

		if (sim_mission_is_place(item)) {
			fly_to_item(aircraft, item);
			return;
		}
		if (item->action == MSP_ACTION_RTH) {
			nav->restart_mission = true;
			start_return(aircraft);
			return;
		}
		if (item->action == MSP_ACTION_JUMP && sim_mission_take_jump(mission))
			continue;
		if (item->action == MSP_ACTION_SET_POI) {
			nav->facing = SIM_FACE_POI;
			nav->poi = sim_nav_place(aircraft, item);
		} else if (item->action == MSP_ACTION_SET_HEAD) {
			nav->facing =
				item->p1 < 0 || item->p1 > 359 ? SIM_FACE_AHEAD : SIM_FACE_FIXED;
			nav->heading = geo_wrap_heading(item->p1);
		}
		if (sim_mission_is_at_last(mission))
			break;
		mission->index++;
	}
	head_for(aircraft, SIM_WP_FINISHED, aircraft->body.position, aircraft->body.height);
}

static void start_mission(struct sim_aircraft *aircraft)
{
	struct sim_mission *mission = &aircraft->firmware.mission;
	struct sim_nav *nav = &aircraft->firmware.nav;
	int64_t restart = aircraft->firmware.settings.values[SIM_MISSION_RESTART];

	if (mission->index == 0 || nav->restart_mission) {
		sim_mission_rewind(mission);
		nav->facing = SIM_FACE_AHEAD;
	}
	if (restart == MSP_RESTART_SWITCH)
		nav->restart_mission = mission->index > 0 && !nav->restart_mission;
	else
		nav->restart_mission = restart == MSP_RESTART_START;
	nav->mission_used = true;
	start_item(aircraft);
}

/* Switching NAV POSHOLD on five times in quick succession toggles iNAV's emergency landing. */
static void count_hold_entries(struct sim_nav *nav, bool on, int64_t now_ms)
{
	if (nav->hold_entries && now_ms > nav->hold_window_ms) {
		nav->hold_window_ms += 1000;
		nav->hold_entries--;
	}
	if (on && !nav->hold_switch && nav->hold_entries++ == 0)
		nav->hold_window_ms = now_ms + EMERGENCY_WINDOW_MS;
	nav->hold_switch = on;
	if (nav->hold_entries >= EMERGENCY_ENTRIES) {
		nav->hold_entries = 0;
		nav->emergency = !nav->emergency;
	}
}

/* In iNAV's order of priority. */
static enum msp_nav_mode wanted_mode(const struct sim_aircraft *aircraft)
{
	const struct sim_firmware *firmware = &aircraft->firmware;
	const struct sim_rc *rc = &firmware->rc;
	enum msp_nav_mode now = sim_nav_mode(&firmware->nav);
	bool mission = sim_rc_switch(rc, MSP_BOX_NAV_WP),
	     manual = sim_rc_switch(rc, MSP_BOX_MANUAL);
	bool mission_was_flown = firmware->nav.mission_used && now != MSP_NAV_MODE_MISSION;
	bool under_way = now == MSP_NAV_MODE_RTH || now == MSP_NAV_MODE_MISSION;
	bool located = sim_aircraft_had_fix(aircraft, under_way ? SIM_COAST_MS : SIM_TRUST_MS);
	bool returns = firmware->settings.values[SIM_FAILSAFE_PROCEDURE] == MSP_FAILSAFE_RTH;

	if (firmware->nav.emergency)
		return MSP_NAV_MODE_EMERGENCY;
	if (firmware->failsafe)
		return returns && located ? MSP_NAV_MODE_RTH : MSP_NAV_MODE_EMERGENCY;
	if (!located && (mission || sim_rc_switch(rc, MSP_BOX_NAV_RTH)))
		return now > MSP_NAV_MODE_HOLD ? MSP_NAV_MODE_EMERGENCY : now;
	if (sim_rc_switch(rc, MSP_BOX_NAV_RTH) ||
	    (mission && !manual && (mission_was_flown || !firmware->mission.valid)))
		return MSP_NAV_MODE_RTH;
	if (manual)
		return MSP_NAV_MODE_NONE;
	if (mission)
		return MSP_NAV_MODE_MISSION;
	if (sim_rc_switch(rc, MSP_BOX_NAV_POSHOLD) && (located || now == MSP_NAV_MODE_HOLD))
		return MSP_NAV_MODE_HOLD;
	return MSP_NAV_MODE_NONE;
}

void sim_nav_select(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	struct sim_nav *nav = &firmware->nav;

	if (!sim_aircraft_is_armed(aircraft)) {
		enter(nav, SIM_IDLE);
		firmware->mission.index = 0;
		nav->emergency = nav->mission_used = false;
		return;
	}
	count_hold_entries(nav, sim_rc_switch(&firmware->rc, MSP_BOX_NAV_POSHOLD),
			   aircraft->now_ms);
	if (!sim_rc_switch(&firmware->rc, MSP_BOX_NAV_WP))
		nav->mission_used = false;

	enum msp_nav_mode mode = wanted_mode(aircraft);

	if (mode == sim_nav_mode(nav))
		return;
	if (mode == MSP_NAV_MODE_HOLD)
		start_hold(aircraft);
	else if (mode == MSP_NAV_MODE_RTH)
		start_return(aircraft);
	else if (mode == MSP_NAV_MODE_MISSION)
		start_mission(aircraft);
	else
		head_for(aircraft, mode == MSP_NAV_MODE_NONE ? SIM_IDLE : SIM_EMERGENCY,
			 aircraft->body.position, aircraft->body.height);
}

/* Only the horizontal position counts, not the height. */
static bool has_arrived(const struct sim_aircraft *aircraft)
{
	const struct sim_nav *nav = &aircraft->firmware.nav;
	struct geo_offset position = aircraft->body.position;

	return sim_distance(position, nav->target) <=
		       sim_settings_metres(&aircraft->firmware.settings, SIM_WP_RADIUS) ||
	       fabs(sim_turn(nav->leg_bearing, sim_bearing(position, nav->target))) >
		       MISSED_DEGREES;
}

static bool return_may_land(const struct sim_firmware *firmware)
{
	const struct sim_mission *mission = &firmware->mission;
	int64_t allowed = firmware->settings.values[SIM_RTH_ALLOW_LANDING];

	if (mission->valid && !firmware->failsafe && sim_rc_switch(&firmware->rc, MSP_BOX_NAV_WP) &&
	    !sim_rc_switch(&firmware->rc, MSP_BOX_NAV_RTH))
		return mission->items[mission->count - 1].p1 > 0;
	return allowed == MSP_RTH_LAND_ALWAYS ||
	       (allowed == MSP_RTH_LAND_IN_FAILSAFE && firmware->failsafe);
}

static void finish_item(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;

	if (sim_mission_is_at_last(&firmware->mission)) {
		enter(&firmware->nav, SIM_WP_FINISHED);
	} else {
		firmware->mission.index++;
		start_item(aircraft);
	}
}

void sim_nav_progress(struct sim_aircraft *aircraft, double seconds)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	struct sim_nav *nav = &firmware->nav;
	const struct msp_waypoint *item = &firmware->mission.items[firmware->mission.index];
	bool plane = aircraft->config.airframe == SIM_PLANE;

	nav->phase_s += seconds;
	switch (nav->phase) {
	case SIM_WP_ENROUTE:
		if (!has_arrived(aircraft))
			break;
		if (item->action == MSP_ACTION_WAYPOINT)
			finish_item(aircraft);
		else
			enter(nav, item->action == MSP_ACTION_LAND ? SIM_WP_LANDING : SIM_WP_HOLD);
		break;
	case SIM_WP_HOLD:
		if (nav->phase_s >= item->p1)
			finish_item(aircraft);
		break;
	case SIM_RTH_CLIMB:
		if (aircraft->body.height >= 0.85 * nav->target_height)
			head_for(aircraft, SIM_RTH_ENROUTE, nav->home, nav->target_height);
		break;
	case SIM_RTH_ENROUTE:
		if (has_arrived(aircraft))
			enter(nav, SIM_RTH_SETTLE);
		break;
	case SIM_RTH_SETTLE:
		if (plane || nav->phase_s >= SETTLE_S)
			enter(nav,
			      return_may_land(firmware) ? SIM_RTH_LANDING : SIM_RTH_ABOVE_HOME);
		break;
	default:
		break;
	}
}
