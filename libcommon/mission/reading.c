#include "libcommon/mission/reading.h"

#include "libcommon/base/params.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_REMARKS = 100, MAX_PLACES_NAMED = 5, MAX_NUMBER_TEXT = 64 };
#define MAX_ALTITUDE_M 100000.0

struct reading reading_begin(struct mission_file *file, enum mission_format format,
			     struct error *error)
{
	*file = (struct mission_file){ .format = format };
	return (struct reading){
		.file = file, .error = error, .omitted = json_object(), .notes = json_object()
	};
}

void reading_at(struct reading *reading, const struct mission_row *row)
{
	TEXT_SET(reading->where, "%s", row->where);
}

void reading_complain(struct reading *reading, const char *format, ...)
{
	struct error cause;
	va_list args;

	va_start(args, format);
	text_vformat(cause.text, sizeof(cause.text), format, args);
	va_end(args);
	error_set(reading->error, "%s%s%s", reading->where, *reading->where ? ": " : "",
		  cause.text);
}

/* Remarks. A sentence is said once, so that a survey's camera commands cannot hide the rest. */

PRINTF_LIKE(3, 0)
static void remark(json_t *remarks, const char *where, const char *format, va_list args)
{
	struct error sentence;

	text_vformat(sentence.text, sizeof(sentence.text), format, args);

	json_t *places = json_object_get(remarks, sentence.text);

	if (!places && json_object_size(remarks) >= MAX_REMARKS) {
		json_object_set_new(remarks, "and more, which are not listed", json_array());
		return;
	}
	if (!places) {
		places = json_array();
		json_object_set_new_nocheck(remarks, sentence.text, places);
	}
	if (*where)
		json_array_append_new(places, json_array_size(places) < MAX_PLACES_NAMED
						      ? json_string(where)
						      : json_null());
}

void reading_note(struct reading *reading, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	remark(reading->notes, reading->where, format, args);
	va_end(args);
}

void reading_omit(struct reading *reading, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	remark(reading->omitted, reading->where, format, args);
	va_end(args);
}

static json_t *line_of(const char *sentence, const json_t *places)
{
	size_t count = json_array_size(places);
	char line[512] = "";

	for (size_t i = 0; i < count && i < MAX_PLACES_NAMED; i++)
		text_format(line + strlen(line), sizeof(line) - strlen(line), "%s%s", i ? "; " : "",
			    json_string_value(json_array_get(places, i)));
	if (count > MAX_PLACES_NAMED)
		text_format(line + strlen(line), sizeof(line) - strlen(line), " and %zu more",
			    count - MAX_PLACES_NAMED);
	text_format(line + strlen(line), sizeof(line) - strlen(line), "%s%s", count ? ": " : "",
		    sentence);
	return json_foreign_text(line);
}

static void list_remarks(json_t *remarks, json_t **list)
{
	const char *sentence;
	json_t *places;

	json_object_foreach(remarks, sentence, places) {
		if (!*list)
			*list = json_array();
		json_array_append_new(*list, line_of(sentence, places));
	}
	json_decref(remarks);
}

bool reading_end(struct reading *reading, bool ok)
{
	reading_end_mission(reading);
	list_remarks(reading->omitted, &reading->file->omitted);
	list_remarks(reading->notes, &reading->file->notes);
	if (!ok)
		mission_file_clear(reading->file);
	return ok;
}

/* Numbers */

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

bool reading_member(struct reading *reading, const json_t *object, const char *name, double *out)
{
	return reading_json_number(reading, name, params_member(object, name), out);
}

double number_or_zero(double value)
{
	return isnan(value) ? 0 : value;
}

static bool is_within(struct reading *reading, const char *name, double value, double limit)
{
	return !(fabs(value) > limit) ||
	       REFUSE(reading, "%s is %.10g, outside -%g to %g", name, value, limit, limit);
}

bool reading_is_whole(struct reading *reading, const char *name, double value, double min,
		      double max)
{
	return isnan(value) || (value == floor(value) && value >= min && value <= max) ||
	       REFUSE(reading, "%s is %.10g, not a whole number from %.0f to %.0f", name, value,
		      min, max);
}

bool reading_is_place(struct reading *reading, double lat, double lon, double altitude)
{
	return is_within(reading, "lat", lat, 90) && is_within(reading, "lon", lon, 180) &&
	       is_within(reading, "alt", altitude, MAX_ALTITUDE_M);
}

/* Missions */

bool reading_add(struct reading *reading, struct mission_item item, struct mission_row row)
{
	struct planned_mission *open = &reading->open;
	size_t count = open->route.count;

	if (reading->file->count == MISSION_FILE_MAX_MISSIONS)
		return REFUSE(reading, "too many missions: the limit is %d",
			      MISSION_FILE_MAX_MISSIONS);
	if (mission_file_item_count(reading->file) + count == MISSION_MAX_ITEMS)
		return REFUSE(reading, "too many items: the limit is %d", MISSION_MAX_ITEMS);
	if (!(count & (count - 1)))
		open->rows = xreallocarray(open->rows, count ? 2 * count : 1, sizeof(row));
	TEXT_SET(row.where, "%s", reading->where);
	open->rows[count] = row;
	return mission_append(&open->route, item);
}

void reading_set_home(struct reading *reading, double lat, double lon, double altitude)
{
	struct geo_point home = { lat, lon };

	if (geo_is_valid(home)) {
		reading->open.home = home;
		reading->open.home_altitude = number_or_zero(altitude);
	} else if (!isnan(lat) || !isnan(lon)) {
		reading_note(reading, "the planned home is no place on earth, and is ignored");
	}
}

void reading_end_mission(struct reading *reading)
{
	struct mission_file *file = reading->file;

	if (!reading->open.route.count)
		return;
	file->missions = xreallocarray(file->missions, file->count + 1, sizeof(*file->missions));
	file->missions[file->count++] = reading->open;
	reading->open = (struct planned_mission){ 0 };
	reading->misnumbered = false;
}

void reading_omit_pattern(struct reading *reading, const struct mission_row *row)
{
	reading_omit(reading,
		     "only QGroundControl can work out the points of this %s, so it is "
		     "not flown",
		     row->pattern);
}

void reading_note_nested_jumps(struct reading *reading, const struct planned_mission *mission)
{
	int counted_jump = -1;

	for (int i = 0; i < (int)mission->route.count; i++) {
		const struct mission_item *item = &mission->route.items[i];

		if (item->action != MISSION_JUMP || !item->jump.repeats)
			continue;
		reading_at(reading, &mission->rows[i]);
		if (counted_jump >= 0 && item->jump.target <= counted_jump)
			reading_note(reading,
				     "this jump goes back over another, whose repeats some "
				     "autopilots then count afresh and others do not");
		if (item->jump.repeats > 0)
			counted_jump = i;
	}
}
