/* The lines that stand for the pilot and for faults, and the automatic pilot. */
#include "broker/mavlink/sim/parts.h"

#include <stdio.h>
#include <string.h>

enum {
	WORD_SIZE = 32,
	QUIET_MS = 3000,   /* after the read-back of a mission */
	LANDED_MS = 3000,  /* for the ground to see the landing before the battery is swapped */
	LINGER_MS = 10000, /* when a mission ends in the air */
};

struct line {
	char verb[WORD_SIZE], word[WORD_SIZE], value[WORD_SIZE];
	int choice;
};

static bool select_mode(struct mavsim_vehicle *vehicle, enum mavsim_behaviour behaviour,
			struct error *error)
{
	bool takes_over = behaviour <= MAVSIM_PILOT_HOLD && vehicle->armed &&
			  vehicle->mode->behaviour > MAVSIM_PILOT_HOLD;

	if (!mavsim_switch_to(vehicle, behaviour))
		return FAIL(error, "the vehicle refuses that mode, or has none such");
	if (takes_over && mavsim_is(vehicle, ON_PX4))
		mavsim_text(vehicle, MAV_SEVERITY_INFO, "Pilot took over using sticks");
	vehicle->pilot.throttle_centred = vehicle->armed;
	vehicle->mission.waits_for_throttle = false;
	return true;
}

static bool pilot_mode(struct mavsim_vehicle *vehicle, const struct line *line, struct error *error)
{
	static const enum mavsim_behaviour behaviours[] = { MAVSIM_MANUAL, MAVSIM_PILOT_HOLD,
							    MAVSIM_GUIDED, MAVSIM_AUTO,
							    MAVSIM_RETURN };

	return select_mode(vehicle, behaviours[line->choice], error);
}

static bool arm(struct mavsim_vehicle *vehicle, const struct line *line UNUSED, struct error *error)
{
	return mavsim_arm(vehicle, false) ||
	       FAIL(error, "the vehicle refuses to arm: %s",
		    mavsim_arming_obstacle(vehicle) ?: "not in this mode");
}

static bool disarm(struct mavsim_vehicle *vehicle, const struct line *line UNUSED,
		   struct error *error UNUSED)
{
	mavsim_disarm(vehicle);
	return true;
}

static bool take_off(struct mavsim_vehicle *vehicle, const struct line *line, struct error *error)
{
	double height;

	if (!text_to_number(line->word, &height) || height < 1 || height > 1000)
		return FAIL(error, "expected a height from 1 to 1000 m");
	if (mavsim_is(vehicle, ON_ROVER) || !vehicle->armed)
		return FAIL(error, "only an armed aircraft can take off");
	if (!select_mode(vehicle, MAVSIM_PILOT_HOLD, error))
		return false;
	vehicle->pilot.is_landing = false;
	vehicle->pilot.climb_to = height;
	return true;
}

static bool land(struct mavsim_vehicle *vehicle, const struct line *line UNUSED,
		 struct error *error)
{
	if (!select_mode(vehicle, MAVSIM_MANUAL, error))
		return false;
	vehicle->pilot.climb_to = 0;
	vehicle->pilot.is_landing = vehicle->armed;
	return true;
}

static bool throttle(struct mavsim_vehicle *vehicle, const struct line *line,
		     struct error *error UNUSED)
{
	vehicle->pilot.throttle_centred = line->choice;
	vehicle->pilot.climb_to = 0;
	return true;
}

static bool switch_fault(struct mavsim_vehicle *vehicle, const struct line *line,
			 struct error *error UNUSED)
{
	struct mavsim_faults *faults = &vehicle->faults;

	if (strcmp(line->verb, "gps") == 0)
		faults->no_gps = line->choice;
	else if (strcmp(line->verb, "rc") == 0)
		faults->no_rc = line->choice;
	else
		faults->no_radio = line->choice;
	return true;
}

static void swap_battery(struct mavsim_vehicle *vehicle)
{
	vehicle->body.battery = sim_battery_fresh();
	vehicle->faults.charge = vehicle->failsafes.charge = MAVSIM_CHARGE_OK;
}

static bool battery(struct mavsim_vehicle *vehicle, const struct line *line,
		    struct error *error UNUSED)
{
	static const double used[] = { 0, 0.86, 0.94 };

	swap_battery(vehicle);
	vehicle->faults.charge = MAVSIM_CHARGE_OK + line->choice;
	sim_battery_draw(&vehicle->body.battery, 1, used[line->choice] * SIM_BATTERY_MAH * 3.6);
	return true;
}

static bool reboot(struct mavsim_vehicle *vehicle, const struct line *line UNUSED,
		   struct error *error UNUSED)
{
	mavsim_reboot(vehicle);
	return true;
}

static bool set(struct mavsim_vehicle *vehicle, const struct line *line, struct error *error)
{
	double value;

	if (!text_to_number(line->value, &value))
		return FAIL(error, "the value of %s must be a number", line->word);
	return mavsim_vehicle_set(vehicle, line->word, value, error);
}

#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct verb {
	const char *name, *usage;
	int words;
	bool needs_rc;
	bool (*run)(struct mavsim_vehicle *vehicle, const struct line *line, struct error *error);
	const char *const *choices;
} verbs[] = {
	{ "pilot", "manual|loiter|guided|auto|return", 2, true, pilot_mode,
	  CHOICES("manual", "loiter", "guided", "auto", "return") },
	{ "arm", "", 1, true, arm, NULL },
	{ "disarm", "", 1, true, disarm, NULL },
	{ "takeoff", "METRES", 2, true, take_off, NULL },
	{ "land", "", 1, true, land, NULL },
	{ "throttle", "down|centre", 2, true, throttle, CHOICES("down", "centre") },
	{ "gps", "on|off", 2, false, switch_fault, CHOICES("on", "off") },
	{ "rc", "on|off", 2, false, switch_fault, CHOICES("on", "off") },
	{ "radio", "on|off", 2, false, switch_fault, CHOICES("on", "off") },
	{ "battery", "full|low|critical", 2, false, battery, CHOICES("full", "low", "critical") },
	{ "reboot", "", 1, false, reboot, NULL },
	{ "set", "NAME VALUE", 3, false, set, NULL },
};

bool mavsim_vehicle_say(struct mavsim_vehicle *vehicle, const char *text, struct error *error)
{
	struct line line = { 0 };
	char more;
	int words = sscanf(text, "%31s %31s %31s %c", line.verb, line.word, line.value, &more);

	for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
		const struct verb *verb = &verbs[i];

		if (strcmp(verb->name, line.verb) != 0)
			continue;
		line.choice = verb->choices ? text_index(verb->choices, line.word) : 0;
		if (words != verb->words || line.choice < 0)
			return FAIL(error, "expected: %s%s%s", verb->name, *verb->usage ? " " : "",
				    verb->usage);
		if (verb->needs_rc && vehicle->faults.no_rc)
			return FAIL(error, "the pilot's radio is off");
		return verb->run(vehicle, &line, error);
	}
	return FAIL(error, "no such line; mavsim(1) lists them");
}

static void fly_new_mission(struct mavsim_vehicle *vehicle)
{
	struct error error;

	vehicle->pilot.mission_is_new = false;
	vehicle->pilot.flies_mission = mavsim_mission_set_index(vehicle, 0) &&
				       select_mode(vehicle, MAVSIM_PILOT_HOLD, &error) &&
				       mavsim_arm(vehicle, false) &&
				       select_mode(vehicle, MAVSIM_AUTO, &error);
}

/* It lands only what it has started itself, once that has nowhere left to go. */
static void act_by_itself(struct mavsim_vehicle *vehicle)
{
	struct mavsim_pilot *pilot = &vehicle->pilot;
	bool is_waiting = !vehicle->mission.running &&
			  (vehicle->nav.arrived || vehicle->nav.leg == MAVSIM_IDLE) &&
			  (vehicle->mission.complete || mavsim_in(vehicle, MAVSIM_RETURN));
	struct error error;

	if (vehicle->armed ? !pilot->flies_mission || !is_waiting
			   : !sim_body_is_at_rest(&vehicle->body))
		pilot->busy_ms = vehicle->now_ms;
	if (vehicle->armed) {
		if (vehicle->now_ms - pilot->busy_ms >= LINGER_MS && !pilot->is_landing)
			land(vehicle, NULL, &error);
		return;
	}
	pilot->flies_mission = false;
	if (vehicle->has_flown && vehicle->now_ms - pilot->busy_ms >= LANDED_MS) {
		vehicle->has_flown = false;
		swap_battery(vehicle);
	}
	if (pilot->mission_is_new && pilot->mission_was_read && mavsim_has_mission(vehicle) &&
	    vehicle->now_ms - pilot->mission_ms >= QUIET_MS)
		fly_new_mission(vehicle);
}

void mavsim_pilot_step(struct mavsim_vehicle *vehicle)
{
	if (vehicle->pilot.is_landing && sim_body_is_at_rest(&vehicle->body))
		mavsim_disarm(vehicle);
	if (vehicle->config.auto_pilot && !vehicle->faults.no_rc)
		act_by_itself(vehicle);
}
