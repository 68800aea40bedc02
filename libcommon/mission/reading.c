#include "libcommon/mission/reading.h"

#include "libcommon/base/params.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_REMARKS = 100, MAX_NUMBER_TEXT = 64 };
#define MAX_ALTITUDE_M 100000.0

static void say(const struct reading *reading, struct error *out, const char *format, va_list args)
	PRINTF_LIKE(3, 0);
static void say(const struct reading *reading, struct error *out, const char *format, va_list args)
{
	char text[sizeof(out->text)];

	text_vformat(text, sizeof(text), format, args);
	error_set(out, "%s%s%s", reading->where, *reading->where ? ": " : "", text);
}

void reading_complain(struct reading *reading, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(reading, reading->error, format, args);
	va_end(args);
}

static void remark(const struct reading *reading, json_t **list, const char *format, va_list args)
	PRINTF_LIKE(3, 0);
static void remark(const struct reading *reading, json_t **list, const char *format, va_list args)
{
	struct error sentence;

	say(reading, &sentence, format, args);
	if (!*list)
		*list = json_array();
	if (json_array_size(*list) < MAX_REMARKS)
		json_array_append_new(*list, json_foreign_text(sentence.text));
	else if (json_array_size(*list) == MAX_REMARKS)
		json_array_append_new(*list, json_string("and more, which are not listed"));
}

void reading_note(struct reading *reading, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	remark(reading, &reading->file->notes, format, args);
	va_end(args);
}

void reading_omit(struct reading *reading, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	remark(reading, &reading->file->omitted, format, args);
	va_end(args);
}

bool reading_number(struct reading *reading, const char *name, const char *text, double *out)
{
	char trimmed[MAX_NUMBER_TEXT];

	*out = NAN;
	if (!text)
		return true;
	text += strspn(text, " \t");

	size_t length = strlen(text);

	while (length && strchr(" \t", text[length - 1]))
		length--;
	if (length < sizeof(trimmed)) {
		memcpy(trimmed, text, length);
		trimmed[length] = '\0';
		if (!length || strcasecmp(trimmed, "nan") == 0 || text_to_number(trimmed, out))
			return true;
	}
	return REFUSE(reading, "%s is '%.40s', which is not a number%s", name, text,
		      strchr(text, ',') ? "; write decimals with a point" : "");
}

bool reading_json_number(struct reading *reading, const char *name, const json_t *value,
			 double *out)
{
	if (json_is_number(value)) {
		*out = json_number_value(value);
		return true;
	}
	if (value && !json_is_null(value) && !json_is_string(value))
		return REFUSE(reading, "%s is not a number", name);
	return reading_number(reading, name, json_string_value(value), out);
}

bool reading_action(struct reading *reading, const char *given, int *out)
{
	char copy[64];

	if (!given)
		return REFUSE(reading, "the item has no action");
	TEXT_SET(copy, "%s", given);

	const char *name = text_trim(copy);

	if (strcasecmp(name, "PH_TIME") == 0)
		name = msp_action_name(MSP_ACTION_POSHOLD_TIME);
	else if (strcasecmp(name, "PH_UNLIM") == 0)
		name = msp_action_name(MSP_ACTION_POSHOLD_UNLIM);
	for (*out = MSP_ACTION_WAYPOINT; msp_action_name(*out); (*out)++)
		if (strcasecmp(name, msp_action_name(*out)) == 0)
			return true;
	return REFUSE(reading, "iNAV has no action '%.40s'", name);
}

static double or_zero(double value)
{
	return isnan(value) ? 0 : value;
}

static bool is_within(struct reading *reading, const char *name, double value, double limit)
{
	return fabs(or_zero(value)) <= limit ||
	       REFUSE(reading, "%s is %.10g, outside -%g to %g", name, value, limit, limit);
}

static bool is_whole(struct reading *reading, const char *name, double value, double min,
		     double max)
{
	value = or_zero(value);
	return (value == floor(value) && value >= min && value <= max) ||
	       REFUSE(reading, "%s is %.10g, not a whole number from %.0f to %.0f", name, value,
		      min, max);
}

static bool is_complete(struct reading *reading, const struct draft_item *draft)
{
	bool place = msp_waypoint_is_place(&(struct msp_waypoint){ .action = draft->action });
	const char *action = msp_action_name(draft->action);

	/* Taken as 0, they would send the aircraft home, or into the ground. */
	if ((place || draft->action == MSP_ACTION_SET_POI) && draft->flag != MSP_WP_FLAG_HOME &&
	    (isnan(draft->lat) || isnan(draft->lon)))
		return REFUSE(reading, "the %s has no %s", action,
			      isnan(draft->lat) ? "lat" : "lon");
	return !place || !isnan(draft->alt) || REFUSE(reading, "the %s has no alt", action);
}

static bool has_room(struct reading *reading)
{
	if (reading->file->mission.count == MSP_MAX_WAYPOINTS)
		return REFUSE(reading, "too many items: iNAV holds %d in all", MSP_MAX_WAYPOINTS);
	return reading->parts < MSP_MAX_PARTS ||
	       REFUSE(reading, "too many missions: iNAV holds %d", MSP_MAX_PARTS);
}

bool reading_add(struct reading *reading, const struct draft_item *draft)
{
	struct msp_mission *mission = &reading->file->mission;

	if (!has_room(reading) || !is_complete(reading, draft) ||
	    !is_within(reading, "lat", draft->lat, 90) ||
	    !is_within(reading, "lon", draft->lon, 180) ||
	    !is_within(reading, "alt", draft->alt, MAX_ALTITUDE_M) ||
	    !is_whole(reading, "parameter 1", draft->p1, INT16_MIN, INT16_MAX) ||
	    !is_whole(reading, "parameter 2", draft->p2, INT16_MIN, INT16_MAX) ||
	    !is_whole(reading, "parameter 3", draft->p3, INT16_MIN, INT16_MAX) ||
	    !is_whole(reading, "flag", draft->flag, 0, UINT8_MAX))
		return false;

	int number = ++mission->count;

	mission->items[number - 1] = (struct msp_waypoint){
		.number = number,
		.action = draft->action,
		.lat_e7 = lround(or_zero(draft->lat) * 1e7),
		.lon_e7 = lround(or_zero(draft->lon) * 1e7),
		.altitude_cm = lround(or_zero(draft->alt) * 100),
		.p1 = (int16_t)or_zero(draft->p1),
		.p2 = (int16_t)or_zero(draft->p2),
		.p3 = (int16_t)or_zero(draft->p3),
		.flag = (uint8_t)or_zero(draft->flag),
	};
	if (!isnan(draft->number) && draft->number != number &&
	    draft->number != number - reading->part_first && !reading->misnumbered) {
		reading->misnumbered = true;
		reading_note(reading, "number %g is out of sequence; items keep the file's order",
			     draft->number);
	}
	return draft->flag != MSP_WP_FLAG_LAST || reading_end_part(reading);
}

bool reading_end_part(struct reading *reading)
{
	struct msp_mission *mission = &reading->file->mission;

	if (mission->count == reading->part_first)
		return true;
	for (int i = reading->part_first; reading->misnumbered && i < mission->count; i++)
		if (mission->items[i].action == MSP_ACTION_JUMP)
			return FAIL(reading->error,
				    "the items are numbered out of sequence, so the target of the "
				    "JUMP is unclear: number them 1, 2, 3 and so on");

	struct msp_waypoint *last = &mission->items[mission->count - 1];

	/* The flag has room for one meaning, and a position of 0, 0 also means home. */
	if (last->flag == MSP_WP_FLAG_HOME)
		last->lat_e7 = last->lon_e7 = 0;
	last->flag = MSP_WP_FLAG_LAST;
	reading->parts++;
	reading->part_first = mission->count;
	reading->misnumbered = false;
	return true;
}

bool reading_add_approach(struct reading *reading, const struct draft_approach *draft)
{
	if (isnan(draft->part))
		return REFUSE(reading,
			      "the fwapproach has no index to say which mission it is for");
	if (!is_whole(reading, "the fwapproach's index", draft->part, 0, MSP_MAX_PARTS - 1) ||
	    !is_within(reading, "approachalt", draft->approach_cm, MAX_ALTITUDE_M * 100) ||
	    !is_within(reading, "landalt", draft->land_cm, MAX_ALTITUDE_M * 100) ||
	    !is_whole(reading, "landheading1", draft->headings[0], -360, 360) ||
	    !is_whole(reading, "landheading2", draft->headings[1], -360, 360))
		return false;
	reading->file->mission.approaches[(int)draft->part] = (struct mission_approach){
		.approach_cm = lround(or_zero(draft->approach_cm)),
		.land_cm = lround(or_zero(draft->land_cm)),
		.headings = { (int16_t)or_zero(draft->headings[0]),
			      (int16_t)or_zero(draft->headings[1]) },
		.from_right = draft->from_right,
		.above_sea = draft->above_sea,
	};
	return true;
}

void reading_set_home(struct reading *reading, double lat, double lon)
{
	struct geo_point home = { lat, lon };

	if (reading->parts < MSP_MAX_PARTS && geo_is_valid(home))
		reading->file->homes[reading->parts] = home;
}

void reading_set_json_home(struct reading *reading, const json_t *lat, const json_t *lon)
{
	struct geo_point home;

	if (params_number(lat, &home.lat) && params_number(lon, &home.lon))
		reading_set_home(reading, home.lat, home.lon);
}
