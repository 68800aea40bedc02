#include "libcommon/base/params.h"
#include "libcommon/mission/mavlink.h"
#include "libcommon/mission/mwp.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *const mission_format_names[] = { "mission", "json", "wpl", "plan", NULL };

int mission_format_named(const char *name)
{
	for (int format = 0; mission_format_names[format]; format++)
		if (strcasecmp(name, mission_format_names[format]) == 0)
			return format;
	if (strcasecmp(name, "xml") == 0)
		return MISSION_XML;
	return strcasecmp(name, "waypoints") == 0 || strcasecmp(name, "txt") == 0 ? MISSION_WPL
										  : -1;
}

bool mission_approach_is_set(const struct mission_approach *approach)
{
	return approach->headings[0] || approach->headings[1];
}

size_t mission_file_item_count(const struct mission_file *file)
{
	size_t count = 0;

	for (size_t i = 0; i < file->count; i++)
		count += file->missions[i].route.count;
	return count;
}

void mission_file_clear(struct mission_file *file)
{
	for (size_t i = 0; i < file->count; i++) {
		mission_clear(&file->missions[i].route);
		free(file->missions[i].rows);
	}
	for (size_t i = 0; i < file->zone_count; i++)
		mission_clear(&file->zones[i].points);
	mission_clear(&file->rally_points);
	free(file->missions);
	free(file->zones);
	json_decref(file->plan);
	json_decref(file->omitted);
	json_decref(file->notes);
	*file = (struct mission_file){ 0 };
}

/* Reading */

static bool read_json(struct reading *reading, json_t *root)
{
	const json_t *missing = json_object_get(root, "not_in_plan");

	/* The API's answer about a MAVLink vehicle. */
	for (size_t i = 0; i < json_array_size(missing); i++)
		reading_omit(reading, "%s", json_string_value(json_array_get(missing, i)) ?: "");
	if (json_is_object(json_object_get(root, "plan")))
		root = json_object_get(root, "plan");

	bool is_plan = params_member(root, "fileType");

	if (!is_plan && params_member(root, "groundStation"))
		return REFUSE(reading,
			      "an old QGroundControl file: open it there, and save it as a .plan");
	reading->file->format = is_plan ? MISSION_PLAN : MISSION_JSON;
	return is_plan ? plan_read(reading, root) : mwp_read_json(reading, root);
}

static bool read_any(struct reading *reading, const char *text, size_t length)
{
	size_t blank = 0, mark = text_bom_length(text, length);

	if (length > MISSION_FILE_MAX_BYTES)
		return REFUSE(reading, "larger than the limit of %d bytes", MISSION_FILE_MAX_BYTES);
	text += mark;
	length -= mark;
	if (length && memchr(text, '\0', length))
		return REFUSE(reading, "not UTF-8 text; if it is UTF-16, save it as UTF-8");
	while (blank < length && strchr(" \t\r\n", text[blank]))
		blank++;
	if (blank == length)
		return REFUSE(reading, "the file is empty");
	if (text[blank] == '<')
		return mwp_read_xml(reading, text, length);
	if (text[blank] == '{') {
		json_t *root = json_parse(text, length, reading->error);
		bool ok = root && read_json(reading, root);

		json_decref(root);
		return ok;
	}
	if (wpl_begins(text, length)) {
		reading->file->format = MISSION_WPL;
		return wpl_read(reading, text, length);
	}
	return REFUSE(reading, "not a mission file: it must begin as .mission XML, mwp JSON, "
			       "QGC WPL 110 or a QGC .plan does");
}

static void note_low_places(struct reading *reading, const struct planned_mission *mission)
{
	for (size_t i = 0; i < mission->route.count; i++) {
		const struct mission_item *item = &mission->route.items[i];

		reading_at(reading, &mission->rows[i]);
		if (mission_item_is_place(item) && item->datum == DATUM_HOME && item->altitude <= 0)
			reading_note(reading, "the point is no higher than home");
	}
}

static bool end_reading(struct reading *reading, bool ok)
{
	const struct mission_file *file = reading->file;

	if (ok && !file->count && !file->zone_count && !file->rally_points.count)
		ok = FAIL(reading->error, "the file holds no item");
	for (size_t i = 0; ok && i < file->count; i++)
		note_low_places(reading, &file->missions[i]);
	return reading_end(reading, ok);
}

bool mission_file_parse(const void *bytes, size_t length, struct mission_file *out,
			struct error *error)
{
	struct reading reading = reading_begin(out, MISSION_XML, error);

	return end_reading(&reading, read_any(&reading, bytes, length));
}

bool mission_file_from_json(json_t *json, struct mission_file *out, struct error *error)
{
	struct reading reading = reading_begin(out, MISSION_JSON, error);

	return end_reading(&reading, read_json(&reading, json));
}

/* Converting: the rows of the new format are read like any file's, so the new items show what will
 * really be flown. */

static bool is_of_mwp(enum mission_format format)
{
	return format == MISSION_XML || format == MISSION_JSON;
}

static void tell_what_only_plans_hold(struct reading *reading, const struct mission_file *from)
{
	*reading->where = '\0';
	if (from->zone_count)
		reading_omit(reading, "only a .plan holds a geofence, so its %zu zone%s left out",
			     from->zone_count, from->zone_count == 1 ? " is" : "s are");
	if (from->rally_points.count)
		reading_omit(reading, "only a .plan holds rally points, so its %zu %s left out",
			     from->rally_points.count,
			     from->rally_points.count == 1 ? "is" : "are");
	plan_note_settings(reading, from->plan);
}

bool mission_file_convert(struct mission_file *file, enum mission_format format,
			  struct error *error)
{
	if (format == file->format || (is_of_mwp(format) && is_of_mwp(file->format))) {
		file->format = format;
		return true;
	}

	struct mission_file converted;
	struct reading reading = reading_begin(&converted, format, error);
	bool ok = true;

	converted.vehicle = file->vehicle;
	converted.omitted = json_copy(file->omitted);
	converted.notes = json_copy(file->notes);
	if (file->count && is_of_mwp(format))
		ok = mwp_from_mavlink(&reading, file->missions);
	else if (file->count && is_of_mwp(file->format))
		ok = mavlink_from_mwp(&reading, file);
	else if (file->count)
		ok = mavlink_from_mavlink(&reading, file->missions);
	if (ok && !converted.count)
		ok = FAIL(error, "the file holds no item that the format %s has",
			  mission_format_names[format]);
	tell_what_only_plans_hold(&reading, file);
	if (!reading_end(&reading, ok))
		return false;
	mission_file_clear(file);
	*file = converted;
	return true;
}

bool mission_file_to_rows(struct mission_file *file, struct error *error)
{
	const struct mission_file before = *file;

	json_decref(file->plan);
	file->plan = NULL;
	file->zones = NULL;
	file->zone_count = 0;
	file->rally_points = (struct mission){ 0 };

	bool ok = !file->count || mission_file_convert(file, MISSION_WPL, error);

	file->zones = before.zones;
	file->zone_count = before.zone_count;
	file->rally_points = before.rally_points;
	file->is_for_px4 = before.is_for_px4;
	if (ok)
		file->format = MISSION_PLAN;
	return ok;
}

/* Writing */

/* With the fewest digits that change no number. */
static char *text_of_json(json_t *json)
{
	char *text = NULL;
	bool exact = false;

	for (int digits = 15; digits <= 17 && !exact; digits++) {
		free(text);
		text = must(json_dumps(json, JSON_INDENT(1) | JSON_REAL_PRECISION(digits)));

		json_t *again = json_loads(text, 0, NULL);

		exact = json_equal(again, json);
		json_decref(again);
	}

	char *lines = xasprintf("%s\n", text);

	free(text);
	json_decref(json);
	return lines;
}

char *mission_file_write(const struct mission_file *file)
{
	if (file->format == MISSION_XML)
		return mwp_write_xml(file);
	if (file->format == MISSION_WPL)
		return wpl_write(file->missions);
	if (file->format == MISSION_PLAN)
		return text_of_json(file->plan ? json_incref(file->plan) : plan_to_json(file));
	return text_of_json(file->count == 1 ? mwp_mission_to_json(file, 0)
					     : mission_file_to_json(file));
}
