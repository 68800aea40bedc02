/* mwp's JSON. */
#include "libcommon/base/params.h"
#include "libcommon/mission/reading.h"

#include <string.h>

static bool number_of(struct reading *reading, const json_t *object, const char *key, double *out)
{
	return reading_json_number(reading, key, params_member(object, key), out);
}

static bool is_read(const json_t *item, const char *key)
{
	static const char *const known[] = { "no", "action", "lat", "lon",  "alt",
					     "p1", "p2",     "p3",  "flag", NULL };

	for (const char *const *name = known; *name; name++)
		if (strcasecmp(key, *name) == 0)
			return params_member(item, *name) == json_object_get(item, key);
	return false;
}

static bool read_item(struct reading *reading, json_t *json)
{
	struct draft_item draft;
	const char *key;
	json_t *value;

	json_object_foreach(json, key, value)
		if (!is_read(json, key))
			reading_omit(reading, "an item has no member '%.40s'", key);
	return reading_action(reading, json_string_value(params_member(json, "action")),
			      &draft.action) &&
	       number_of(reading, json, "no", &draft.number) &&
	       number_of(reading, json, "lat", &draft.lat) &&
	       number_of(reading, json, "lon", &draft.lon) &&
	       number_of(reading, json, "alt", &draft.alt) &&
	       number_of(reading, json, "p1", &draft.p1) &&
	       number_of(reading, json, "p2", &draft.p2) &&
	       number_of(reading, json, "p3", &draft.p3) &&
	       number_of(reading, json, "flag", &draft.flag) && reading_add(reading, &draft);
}

static bool read_approach(struct reading *reading, const json_t *json)
{
	static const char *const sides[] = { "right", "left", "", NULL };
	const json_t *above_sea = params_member(json, "aref");
	int side = text_index(sides, json_string_value(params_member(json, "dref")) ?: "");
	struct draft_approach draft = { .part = reading->parts,
					.from_right = side == 0,
					.above_sea = json_is_true(above_sea) };

	if (side < 0 || (above_sea && !json_is_boolean(above_sea)))
		return REFUSE(reading, "dref must be left or right, and aref true or false");
	return number_of(reading, json, "appalt", &draft.approach_cm) &&
	       number_of(reading, json, "landalt", &draft.land_cm) &&
	       number_of(reading, json, "dirn1", &draft.headings[0]) &&
	       number_of(reading, json, "dirn2", &draft.headings[1]) &&
	       reading_add_approach(reading, &draft);
}

static bool read_part(struct reading *reading, const json_t *json, const char *label)
{
	const json_t *items = params_member(json, "mission");
	const json_t *meta = params_member(json, "meta");
	const json_t *approach = params_member(json, "fwapproach");

	TEXT_SET(reading->where, "%s", label);
	if (!json_is_array(items))
		return REFUSE(reading, "not a mission file: it has no array named mission");
	if (!json_array_size(items))
		return true;
	reading_set_json_home(reading, params_member(meta, "home-y"),
			      params_member(meta, "home-x"));
	if (json_is_object(approach) && !read_approach(reading, approach))
		return false;
	for (size_t i = 0; i < json_array_size(items); i++) {
		TEXT_SET(reading->where, "%s%sitem %zu", label, *label ? ", " : "", i + 1);
		if (!read_item(reading, json_array_get(items, i)))
			return false;
	}
	return reading_end_part(reading);
}

bool mission_read_mwp(struct reading *reading, const json_t *root)
{
	const json_t *parts = params_member(root, "missions");
	char label[32];

	if (!json_is_array(parts))
		return read_part(reading, root, "");
	for (size_t i = 0; i < json_array_size(parts); i++) {
		TEXT_SET(label, "mission %zu", i + 1);
		if (!read_part(reading, json_array_get(parts, i), label))
			return false;
	}
	return true;
}

/* Writing */

static json_t *item_to_json(const struct msp_waypoint *item, int number)
{
	struct geo_point point = msp_waypoint_point(item);
	json_t *altitude = item->altitude_cm % 100 ? json_real(item->altitude_cm / 100.0)
						   : json_integer(item->altitude_cm / 100);

	return json_pack("{si ss? sf sf so si si si si}", "no", number, "action",
			 msp_action_name(item->action), "lat", point.lat, "lon", point.lon, "alt",
			 altitude, "p1", item->p1, "p2", item->p2, "p3", item->p3, "flag",
			 item->flag);
}

static json_t *approach_to_json(const struct mission_approach *approach, int index)
{
	if (!mission_approach_is_set(approach))
		return NULL;
	return json_pack("{si si si si si si ss sb}", "no", MSP_FIRST_APPROACH + index, "index",
			 index, "appalt", approach->approach_cm, "landalt", approach->land_cm,
			 "dirn1", approach->headings[0], "dirn2", approach->headings[1], "dref",
			 approach->from_right ? "right" : "left", "aref", approach->above_sea);
}

static json_t *part_to_json(const struct mission_file *file, struct msp_part part)
{
	const struct msp_mission *mission = &file->mission;
	bool has_slot = part.index < MSP_MAX_PARTS;
	struct geo_point centre = mission_part_centre(mission, part);
	struct geo_point home = has_slot ? file->homes[part.index] : (struct geo_point){ 0, 0 };
	json_t *items = json_array();

	for (int i = 0; i < part.count; i++)
		json_array_append_new(items, item_to_json(&mission->items[part.first + i], i + 1));
	return json_pack("{s{ss si sf sf sf sf} so so*}", "meta", "generator", "Muster", "zoom", 16,
			 "cx", centre.lon, "cy", centre.lat, "home-x", home.lon, "home-y", home.lat,
			 "mission", items, "fwapproach",
			 has_slot ? approach_to_json(&mission->approaches[part.index], part.index)
				  : NULL);
}

json_t *mission_file_to_json(const struct mission_file *file)
{
	json_t *parts = json_array();

	MSP_FOREACH_PART(part, &file->mission)
		json_array_append_new(parts, part_to_json(file, part));
	return json_pack("{so}", "missions", parts);
}
