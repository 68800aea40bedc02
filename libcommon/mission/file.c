#include "libcommon/base/params.h"
#include "libcommon/mission/reading.h"

#include <stdlib.h>
#include <string.h>

const char *const mission_format_names[] = { "mission", "json", "wpl", "plan", NULL };

static bool read_json(struct reading *reading, const char *text, size_t length)
{
	json_t *root = json_parse(text, length, reading->error);

	if (!root)
		return false;

	bool is_plan = params_member(root, "fileType");

	reading->file->format = is_plan ? MISSION_PLAN : MISSION_JSON;

	bool ok = (is_plan ? mission_read_plan : mission_read_mwp)(reading, root);

	json_decref(root);
	return ok;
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
		return mission_read_xml(reading, text, length);
	if (text[blank] == '{')
		return read_json(reading, text, length);
	if (mission_is_wpl(text, length)) {
		reading->file->format = MISSION_WPL;
		return mission_read_wpl(reading, text, length);
	}
	return REFUSE(reading, "not a mission file: it must begin as .mission XML, mwp JSON, "
			       "QGC WPL 110 or a QGC .plan does");
}

static bool jumps_past(const struct msp_waypoint *items, int index)
{
	for (int i = 0; i < index; i++)
		if (items[i].action == MSP_ACTION_JUMP && items[i].p1 - 1 > index)
			return true;
	return false;
}

/* What iNAV takes, but will hardly fly as it was meant. */
static void review(struct reading *reading, struct msp_part part)
{
	const struct msp_mission *mission = &reading->file->mission;
	const struct msp_waypoint *items = &mission->items[part.first];

	for (int i = 0; i < part.count; i++) {
		const struct msp_waypoint *item = &items[i];
		bool place = msp_waypoint_is_place(item);
		bool ends = item->action == MSP_ACTION_RTH || item->action == MSP_ACTION_LAND;

		if (place && item->altitude_cm <= 0 && !(item->p3 & MSP_WP_P3_ABOVE_SEA))
			reading_note(reading, "%s is no higher than home",
				     msp_label(mission, part, i).text);
		if (place && item->flag != MSP_WP_FLAG_HOME && msp_waypoint_is_at_home(item))
			reading_note(reading, "%s is at 0, 0, which iNAV takes for home",
				     msp_label(mission, part, i).text);
		if (ends && i + 1 < part.count && !jumps_past(items, i))
			reading_note(reading, "%s is a %s, so the items after it are never flown",
				     msp_label(mission, part, i).text,
				     msp_action_name(item->action));
	}
}

bool mission_file_parse(const void *bytes, size_t length, struct mission_file *out,
			struct error *error)
{
	struct reading reading = { .file = out, .error = error };

	*out = (struct mission_file){ .format = MISSION_XML };

	bool ok = read_any(&reading, bytes, length) && reading_end_part(&reading);

	if (ok && !out->mission.count)
		ok = FAIL(error, "the file holds no item that iNAV can fly%s%s",
			  out->omitted ? "; " : "",
			  out->omitted ? json_string_value(json_array_get(out->omitted, 0)) : "");
	if (!ok) {
		mission_file_clear(out);
		return false;
	}
	*reading.where = '\0';
	MSP_FOREACH_PART(part, &out->mission)
		review(&reading, part);
	for (int i = reading.parts; i < MSP_MAX_PARTS; i++) {
		if (mission_approach_is_set(&out->mission.approaches[i]))
			reading_note(&reading,
				     "ignored the approach for mission %d, which is absent", i + 1);
		out->mission.approaches[i] = (struct mission_approach){ 0 };
	}
	return true;
}

void mission_file_clear(struct mission_file *file)
{
	json_decref(file->omitted);
	json_decref(file->notes);
	file->omitted = file->notes = NULL;
}

bool mission_from_json(const json_t *json, struct msp_mission *out, struct error *error)
{
	struct mission_file file = { 0 };
	bool ok = mission_read_mwp(&(struct reading){ .file = &file, .error = error }, json);

	*out = file.mission;
	mission_file_clear(&file);
	return ok;
}

json_t *mission_to_json(const struct msp_mission *mission)
{
	return mission_file_to_json(&(struct mission_file){ .mission = *mission });
}

char *mission_file_write(const struct mission_file *file, enum mission_format format)
{
	if (format == MISSION_XML)
		return mission_write_xml(file);

	json_t *all = mission_file_to_json(file);
	json_t *parts = json_object_get(all, "missions");
	char *json = must(json_dumps(json_array_size(parts) == 1 ? json_array_get(parts, 0) : all,
				     JSON_INDENT(1) | JSON_REAL_PRECISION(10)));
	char *text = xasprintf("%s\n", json);

	free(json);
	json_decref(all);
	return text;
}

struct geo_point mission_part_centre(const struct msp_mission *mission, struct msp_part part)
{
	for (int i = part.first; i < part.first + part.count; i++)
		if (msp_waypoint_is_place(&mission->items[i]) &&
		    !msp_waypoint_is_at_home(&mission->items[i]))
			return msp_waypoint_point(&mission->items[i]);
	return (struct geo_point){ 0, 0 };
}
