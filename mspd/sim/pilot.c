/* Parses and carries out the simulated pilot's commands, such as "takeoff 15". */
#include "mspd/sim/pilot.h"

#include <math.h>

enum { MAX_WORDS = 3 };

/* A verb runs at each tick until it returns true; it fails by setting pilot->failure. */
typedef bool verb_step(struct sim_pilot *pilot, const struct sim_line *line);

struct sim_verb {
	const char *name, *usage;
	verb_step *step;
	enum { TAKES_NOTHING, TAKES_WORD, TAKES_NUMBER, TAKES_CHANNEL, TAKES_SETTING } takes;
	const char *const *words;
	double max, fallback; /* of a number; without a fallback it must be given */
};

static const char *const off_on[] = { "off", "on", NULL };
static const char *const airframe_words[] = { "copter", "plane", NULL };
static const char *const mode_words[] = { "angle", "hold", "rth", NULL };

static int64_t stage_age_ms(const struct sim_pilot *pilot)
{
	return pilot->aircraft->now_ms - pilot->stage_ms;
}

static void next_stage(struct sim_pilot *pilot)
{
	pilot->stage++;
	pilot->stage_ms = pilot->aircraft->now_ms;
}

static bool await(struct sim_pilot *pilot, bool done, double limit_s, const char *failure)
{
	if (!done && (double)stage_age_ms(pilot) > limit_s * 1000)
		pilot->failure = failure;
	return done || pilot->failure;
}

static bool arm(struct sim_pilot *pilot, const struct sim_line *line UNUSED)
{
	struct sim_aircraft *aircraft = pilot->aircraft;
	bool blocked = aircraft->firmware.flags & MSP_BLOCKED_ANY;

	aircraft->transmitter[SIM_THROTTLE] = 1000;
	aircraft->transmitter[SIM_ARM_CHANNEL] = pilot->stage == 1 ? 1000 : 2000;
	if (pilot->stage > 1)
		return await(pilot, sim_aircraft_is_armed(aircraft), 3, "arming is blocked");
	if (stage_age_ms(pilot) >= (blocked ? 5400 : 400))
		next_stage(pilot);
	return false;
}

static bool disarm(struct sim_pilot *pilot, const struct sim_line *line UNUSED)
{
	pilot->aircraft->transmitter[SIM_THROTTLE] = 1000;
	pilot->aircraft->transmitter[SIM_ARM_CHANNEL] = 1000;
	return await(pilot, !sim_aircraft_is_armed(pilot->aircraft), 3, "it is still armed");
}

static void set_sticks(struct sim_aircraft *aircraft, uint16_t copter_throttle,
		       uint16_t plane_throttle, uint16_t plane_pitch)
{
	bool plane = aircraft->config.airframe == SIM_PLANE;

	aircraft->transmitter[SIM_THROTTLE] = plane ? plane_throttle : copter_throttle;
	aircraft->transmitter[SIM_PITCH] = plane ? plane_pitch : 1500;
}

static bool takeoff(struct sim_pilot *pilot, const struct sim_line *line)
{
	struct sim_aircraft *aircraft = pilot->aircraft;
	double scale = aircraft->config.time_scale;

	if (pilot->stage > 1) /* a hold takes the throttle that it finds as its neutral point */
		return (double)stage_age_ms(pilot) >= fmax(1000 / scale, 50);
	set_sticks(aircraft, 1600, 1800, 1200);
	if (!sim_aircraft_is_armed(aircraft))
		pilot->failure = "it is not armed";
	if (await(pilot, aircraft->body.height >= line->first, (60 + line->first) / fmin(scale, 1),
		  "it did not get that high")) {
		set_sticks(aircraft, 1500, 1450, 1500);
		next_stage(pilot);
	}
	return pilot->failure;
}

static bool land(struct sim_pilot *pilot, const struct sim_line *line UNUSED)
{
	struct sim_aircraft *aircraft = pilot->aircraft;

	aircraft->transmitter[SIM_MODE_CHANNEL] = aircraft->transmitter[SIM_CONSENT_CHANNEL] = 1000;
	aircraft->transmitter[SIM_GROUND_CHANNEL] = 1000;
	if (aircraft->body.height > 0)
		set_sticks(aircraft, 1420, 1250, 1650);
	else
		set_sticks(aircraft, 1000, 1000, 1500);
	return await(pilot, sim_body_is_at_rest(&aircraft->body),
		     600 / fmin(aircraft->config.time_scale, 1), "it did not come down");
}

static bool wait_seconds(struct sim_pilot *pilot, const struct sim_line *line)
{
	return (double)stage_age_ms(pilot) >= line->first * 1000;
}

static bool consent(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->aircraft->transmitter[SIM_CONSENT_CHANNEL] = lround(1000 + 1000 * line->first);
	return true;
}

static bool mode(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->aircraft->transmitter[SIM_MODE_CHANNEL] = lround(1000 + 500 * line->first);
	return true;
}

static bool channel(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->aircraft->transmitter[lround(line->first) - 1] =
		lround(sim_clamp(line->second, 900, 2100));
	return true;
}

static bool radio(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->aircraft->radio_on = line->first > 0;
	return true;
}

static bool gps(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->aircraft->gps_on = line->first > 0;
	return true;
}

static bool satellites(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->aircraft->satellites = (int)line->first;
	return true;
}

/* As a VTOL's mixer profile switch. iNAV puts the change off while it navigates. */
static bool profile(struct sim_pilot *pilot, const struct sim_line *line)
{
	struct sim_aircraft *aircraft = pilot->aircraft;
	enum sim_airframe airframe = line->first > 0 ? SIM_PLANE : SIM_COPTER;

	if (aircraft->firmware.nav.phase != SIM_IDLE)
		return await(pilot, false, 5, "iNAV keeps its mixer profile while it navigates");
	aircraft->mixer_profile ^= airframe != aircraft->config.airframe;
	aircraft->config.airframe = aircraft->body.airframe = airframe;
	return true;
}

static bool battery(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->aircraft->body.battery.volts = line->first;
	return true;
}

static void store_setting(struct sim_aircraft *aircraft, int setting, int64_t value)
{
	aircraft->firmware.settings.values[setting] = value;
	aircraft->saved_settings.values[setting] = value;
}

static bool set(struct sim_pilot *pilot, const struct sim_line *line)
{
	store_setting(pilot->aircraft, (int)line->first, llround(line->second));
	return true;
}

static bool reboot(struct sim_pilot *pilot, const struct sim_line *line UNUSED)
{
	sim_aircraft_reboot(pilot->aircraft);
	return true;
}

static bool link_switch(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->radio->cut = line->first < 1;
	return true;
}

static bool loss(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->radio->loss_percent = line->first;
	return true;
}

static bool corrupt(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->radio->corrupt_percent = line->first;
	return true;
}

static bool noise(struct sim_pilot *pilot, const struct sim_line *line)
{
	pilot->radio->noise_percent = line->first;
	return true;
}

/* Does nothing itself: the program exits when it is told that this line is done. */
static bool quit(struct sim_pilot *pilot UNUSED, const struct sim_line *line UNUSED)
{
	return true;
}

static const struct sim_verb verbs[] = {
	{ "arm", "", arm, .takes = TAKES_NOTHING },
	{ "disarm", "", disarm, .takes = TAKES_NOTHING },
	{ "takeoff", " [METRES]", takeoff, TAKES_NUMBER, .max = 5000, .fallback = 30 },
	{ "land", "", land, .takes = TAKES_NOTHING },
	{ "consent", " on|off", consent, TAKES_WORD, .words = off_on },
	{ "mode", " angle|hold|rth", mode, TAKES_WORD, .words = mode_words },
	{ "ch", " 1-16 MICROSECONDS", channel, .takes = TAKES_CHANNEL },
	{ "radio", " on|off", radio, TAKES_WORD, .words = off_on },
	{ "gps", " on|off", gps, TAKES_WORD, .words = off_on },
	{ "satellites", " COUNT", satellites, TAKES_NUMBER, .max = 40 },
	{ "profile", " copter|plane", profile, TAKES_WORD, .words = airframe_words },
	{ "battery", " VOLTS", battery, TAKES_NUMBER, .max = 25.5 },
	{ "wait", " SECONDS", wait_seconds, TAKES_NUMBER, .max = 86400 },
	{ "set", " NAME VALUE", set, .takes = TAKES_SETTING },
	{ "reboot", "", reboot, .takes = TAKES_NOTHING },
	{ "link", " on|off", link_switch, TAKES_WORD, .words = off_on },
	{ "loss", " PERCENT", loss, TAKES_NUMBER, .max = 100 },
	{ "corrupt", " PERCENT", corrupt, TAKES_NUMBER, .max = 100 },
	{ "noise", " PERCENT", noise, TAKES_NUMBER, .max = 100 },
	{ "quit", "", quit, .takes = TAKES_NOTHING },
};

static bool parse_setting(const struct sim_aircraft *aircraft, const char *name, const char *text,
			  struct sim_line *line, struct error *error)
{
	int setting = sim_settings_find(name, aircraft->config.firmware);
	int64_t value;

	if (setting < 0)
		return FAIL(error, "the simulated firmware has no setting %s", name);
	if (!sim_settings_from_text(setting, text, &value, error))
		return false;
	line->first = setting;
	line->second = (double)value;
	return true;
}

bool sim_pilot_set(struct sim_aircraft *aircraft, const char *name, const char *value,
		   struct error *error)
{
	struct sim_line line;

	return parse_setting(aircraft, name, value, &line, error) &&
	       set(&(struct sim_pilot){ .aircraft = aircraft }, &line);
}

static bool parse_operands(char *const *words, size_t count, struct sim_line *line)
{
	const struct sim_verb *verb = line->verb;

	switch (verb->takes) {
	case TAKES_WORD:
		return count == 1 && (line->first = text_index(verb->words, words[0])) >= 0;
	case TAKES_NUMBER:
		line->first = verb->fallback;
		if (count == 0)
			return verb->fallback > 0;
		return count == 1 && text_to_number(words[0], &line->first) && line->first >= 0 &&
		       line->first <= verb->max;
	case TAKES_CHANNEL:
		return count == 2 && text_to_number(words[0], &line->first) &&
		       text_to_number(words[1], &line->second) && line->first >= 1 &&
		       line->first <= SIM_CHANNELS && line->first == floor(line->first);
	default:
		return count == 0 && verb->takes == TAKES_NOTHING;
	}
}

static bool parse(const struct sim_aircraft *aircraft, struct sim_line *line, struct error *error)
{
	char copy[SIM_LINE_SIZE], *words[MAX_WORDS + 1], *rest = copy;
	size_t count = 0;

	TEXT_SET(copy, "%s", line->text);
	while (count < ARRAY_LEN(words) && (words[count] = strtok_r(rest, " \t=", &rest)))
		count++;
	for (size_t i = 0; count && i < ARRAY_LEN(verbs); i++) {
		const struct sim_verb *verb = line->verb = &verbs[i];

		if (strcmp(verb->name, words[0]) != 0)
			continue;
		if (verb->takes == TAKES_SETTING && count == 3)
			return parse_setting(aircraft, words[1], words[2], line, error);
		if (parse_operands(words + 1, count - 1, line))
			return true;
		if (verb->takes == TAKES_NUMBER)
			return FAIL(error, "expected %s%s, from 0 to %g", verb->name, verb->usage,
				    verb->max);
		return FAIL(error, "expected %s%s", verb->name, verb->usage);
	}
	return FAIL(error, "the pilot knows no such line; see mspsim(1)");
}

bool sim_pilot_say(struct sim_pilot *pilot, const char *text, struct error *error)
{
	struct sim_line line = { 0 };

	if (strlen(text) >= sizeof(line.text))
		return FAIL(error, "a line has at most %zu characters", sizeof(line.text) - 1);
	if (pilot->count == SIM_MAX_LINES)
		return FAIL(error, "%d lines are waiting already", SIM_MAX_LINES);
	TEXT_SET(line.text, "%s", text);
	if (!parse(pilot->aircraft, &line, error))
		return false;
	pilot->lines[(pilot->first + pilot->count++) % SIM_MAX_LINES] = line;
	return true;
}

void sim_pilot_tick(struct sim_pilot *pilot)
{
	const struct sim_config *config = &pilot->aircraft->config;

	while (pilot->count) {
		struct sim_line line = pilot->lines[pilot->first];

		if (pilot->stage == 0) {
			pilot->failure = NULL;
			next_stage(pilot);
		}
		if (!line.verb->step(pilot, &line))
			return;
		pilot->stage = 0;
		pilot->first = (pilot->first + 1) % SIM_MAX_LINES;
		pilot->count--;
		if (config->on_done)
			config->on_done(config->context, line.text, pilot->failure);
	}
}
