/* A scripted stand-in for the human pilot. It sees only what the aircraft does, and acts by
 * queueing the same command lines as a script would, between any that it is given. */
#include "mspd/sim/pilot.h"

enum {
	ASKING_MS = 500,   /* since the override's last frame */
	QUIET_MS = 2000,   /* after the read-back */
	LINGER_MS = 10000, /* when a mission ends in the air */
	LANDED_MS = 3000,  /* for the ground to see the landing before the switches move */
};
#define LOW_M 2.0

static void say(struct sim_pilot *pilot, const char *line)
{
	struct error error;

	sim_pilot_say(pilot, line, &error);
}

/* A single RTH item is how the ground clears a mission. */
static bool has_mission_to_fly(const struct sim_aircraft *aircraft)
{
	const struct sim_mission *mission = &aircraft->firmware.mission;

	return aircraft->upload_is_new && mission->valid &&
	       mission->items[0].action != MSP_ACTION_RTH &&
	       aircraft->items_read == mission->count &&
	       aircraft->now_ms - aircraft->upload_ms >= QUIET_MS;
}

/* Yaw to the right is iNAV's way to arm with a distant first waypoint. */
static void start(struct sim_routine *routine, struct sim_pilot *pilot)
{
	pilot->aircraft->upload_is_new = false;
	pilot->aircraft->transmitter[SIM_YAW] = 2000;
	say(pilot, "arm");
	routine->step = SIM_ARMING;
}

static void take_off(struct sim_routine *routine, struct sim_pilot *pilot)
{
	pilot->aircraft->transmitter[SIM_YAW] = 1500;
	if (sim_aircraft_is_armed(pilot->aircraft)) {
		say(pilot, "takeoff 15");
		say(pilot, "ch 8 1500");
	}
	routine->step = SIM_FLYING;
	routine->busy_ms = pilot->aircraft->now_ms;
}

static void agree(struct sim_routine *routine, struct sim_pilot *pilot)
{
	start(routine, pilot);
	routine->step = SIM_CONSENTING;
	routine->consented = true;
}

static bool is_asked(const struct sim_aircraft *aircraft)
{
	const struct sim_rc_source *override = &aircraft->firmware.rc.override;

	return override->up && aircraft->now_ms - override->frame_ms < ASKING_MS;
}

/* mspd must first see the aircraft armed with the consent switch off. */
static void consent(struct sim_routine *routine, struct sim_pilot *pilot)
{
	pilot->aircraft->transmitter[SIM_YAW] = 1500;
	say(pilot, "wait 1.5");
	say(pilot, "consent on");
	say(pilot, "wait 1.5");
	routine->step = SIM_HANDING_OVER;
}

/* NAV POSHOLD would start a plane rolling, so it is selected only while mspd still sends its RC
 * override. */
static void hand_over(struct sim_routine *routine, struct sim_pilot *pilot)
{
	if (sim_aircraft_is_armed(pilot->aircraft) && is_asked(pilot->aircraft)) {
		say(pilot, "mode hold");
		say(pilot, "wait 0.3");
		say(pilot, "ch 3 1500");
	}
	routine->step = SIM_FLYING;
	routine->busy_ms = pilot->aircraft->now_ms;
}

/* Carries the aircraft back, swaps its battery and resets the switches. */
static void pack_up(struct sim_routine *routine, struct sim_pilot *pilot)
{
	pilot->aircraft->body = sim_body_of(pilot->aircraft->config.airframe);
	pilot->aircraft->upload_is_new &= !routine->consented;
	routine->consented = false;
	say(pilot, "consent off");
	say(pilot, "ch 8 1000");
	say(pilot, "mode angle");
	say(pilot, "disarm");
	routine->step = SIM_WAITING;
}

/* As after a landing that was cut short. A hold that the ground selects is an operator's. */
static bool is_left_hovering(const struct sim_aircraft *aircraft)
{
	return aircraft->body.height < LOW_M && sim_body_speed(&aircraft->body) < 0.1 &&
	       aircraft->firmware.rc.us[SIM_GROUND_CHANNEL] ==
		       aircraft->transmitter[SIM_GROUND_CHANNEL];
}

static bool is_stranded(const struct sim_routine *routine, const struct sim_aircraft *aircraft)
{
	enum sim_phase phase = aircraft->firmware.nav.phase;

	if (routine->consented)
		return sim_body_is_at_rest(&aircraft->body) || is_left_hovering(aircraft) ||
		       phase == SIM_RTH_ABOVE_HOME;
	return phase == SIM_WP_FINISHED || phase == SIM_RTH_ABOVE_HOME;
}

static void watch(struct sim_routine *routine, struct sim_pilot *pilot)
{
	const struct sim_aircraft *aircraft = pilot->aircraft;
	int64_t idle_ms = aircraft->now_ms - routine->busy_ms;

	if (sim_aircraft_is_armed(aircraft))
		routine->armed_ms = aircraft->now_ms;
	if (!sim_aircraft_is_armed(aircraft)) {
		if (aircraft->now_ms - routine->armed_ms >= LANDED_MS &&
		    sim_body_is_at_rest(&aircraft->body))
			pack_up(routine, pilot);
	} else if (!is_stranded(routine, aircraft)) {
		routine->busy_ms = aircraft->now_ms;
	} else if (idle_ms >= LINGER_MS && !aircraft->firmware.failsafe) {
		say(pilot, "land");
		say(pilot, "disarm");
	}
}

void sim_routine_tick(struct sim_routine *routine, struct sim_pilot *pilot)
{
	if (pilot->count)
		return;
	if (routine->step == SIM_FLYING)
		watch(routine, pilot);
	else if (routine->step == SIM_ARMING)
		take_off(routine, pilot);
	else if (routine->step == SIM_CONSENTING)
		consent(routine, pilot);
	else if (routine->step == SIM_HANDING_OVER)
		hand_over(routine, pilot);
	else if (!sim_aircraft_is_armed(pilot->aircraft) && is_asked(pilot->aircraft))
		agree(routine, pilot);
	else if (!sim_aircraft_is_armed(pilot->aircraft) && has_mission_to_fly(pilot->aircraft))
		start(routine, pilot);
}
