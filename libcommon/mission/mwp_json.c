/* mwp's JSON. */
#include "libcommon/base/params.h"
#include "libcommon/mission/mwp.h"

#include <math.h>
#include <string.h>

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
	struct mwp_draft draft;
	const char *key;
	json_t *value;

	json_object_foreach(json, key, value)
		if (!is_read(json, key))
			reading_omit(reading, "an item has no member '%.40s'", key);
	return mwp_read_action(reading, json_string_value(params_member(json, "action")),
			       &draft.action) &&
	       reading_member(reading, json, "no", &draft.number) &&
	       reading_member(reading, json, "lat", &draft.lat) &&
	       reading_member(reading, json, "lon", &draft.lon) &&
	       reading_member(reading, json, "alt", &draft.alt) &&
	       reading_member(reading, json, "p1", &draft.p1) &&
	       reading_member(reading, json, "p2", &draft.p2) &&
	       reading_member(reading, json, "p3", &draft.p3) &&
	       reading_member(reading, json, "flag", &draft.flag) && mwp_add(reading, &draft);
}

static bool read_approach(struct reading *reading, const json_t *json)
{
	static const char *const sides[] = { "right", "left", "", NULL };
	const json_t *above_sea = params_member(json, "aref");
	int side = text_index(sides, json_string_value(params_member(json, "dref")) ?: "");
	struct mwp_approach_draft draft = { .from_right = side == 0,
					    .above_sea = json_is_true(above_sea) };

	if (side < 0 || (above_sea && !json_is_boolean(above_sea)))
		return REFUSE(reading, "dref must be left or right, and aref true or false");
	return reading_member(reading, json, "appalt", &draft.approach_cm) &&
	       reading_member(reading, json, "landalt", &draft.land_cm) &&
	       reading_member(reading, json, "dirn1", &draft.headings[0]) &&
	       reading_member(reading, json, "dirn2", &draft.headings[1]) &&
	       mwp_read_approach(reading, &draft, &reading->open.approach);
}

static bool read_mission(struct reading *reading, const json_t *json, const char *label)
{
	const json_t *items = params_member(json, "mission");
	const json_t *meta = params_member(json, "meta");
	const json_t *approach = params_member(json, "fwapproach");
	struct geo_point home;

	TEXT_SET(reading->where, "%s", label);
	if (!json_is_array(items))
		return REFUSE(reading, "not a mission file: it has no array named mission");
	if (!json_array_size(items))
		return true;
	if (params_number(params_member(meta, "home-y"), &home.lat) &&
	    params_number(params_member(meta, "home-x"), &home.lon))
		reading_set_home(reading, home.lat, home.lon, 0);
	if (json_is_object(approach) && !read_approach(reading, approach))
		return false;
	for (size_t i = 0; i < json_array_size(items); i++) {
		TEXT_SET(reading->where, "%s%sitem %zu", label, *label ? ", " : "", i + 1);
		if (!read_item(reading, json_array_get(items, i)))
			return false;
	}
	return mwp_end_mission(reading);
}

bool mwp_read_json(struct reading *reading, const json_t *root)
{
	const json_t *parts = params_member(root, "missions");
	char label[32];

	if (!json_is_array(parts))
		return read_mission(reading, root, "");
	for (size_t i = 0; i < json_array_size(parts); i++) {
		TEXT_SET(label, "mission %zu", i + 1);
		if (!read_mission(reading, json_array_get(parts, i), label))
			return false;
	}
	return true;
}

/* Writing */

static json_t *row_to_json(const struct mwp_row *row, int number)
{
	json_t *altitude =
		row->alt == floor(row->alt) ? json_integer(lround(row->alt)) : json_real(row->alt);

	return json_pack("{si ss sf sf so si si si si}", "no", number, "action",
			 mwp_action_name(row->action), "lat", row->lat, "lon", row->lon, "alt",
			 altitude, "p1", row->p1, "p2", row->p2, "p3", row->p3, "flag", row->flag);
}

static json_t *approach_to_json(const struct mission_approach *approach, int index)
{
	if (!mission_approach_is_set(approach))
		return NULL;
	return json_pack("{si si si si si si ss sb}", "no", MWP_FIRST_APPROACH + index, "index",
			 index, "appalt", approach->approach_cm, "landalt", approach->land_cm,
			 "dirn1", approach->headings[0], "dirn2", approach->headings[1], "dref",
			 approach->from_right ? "right" : "left", "aref", approach->above_sea);
}

json_t *mwp_mission_to_json(const struct mission_file *file, size_t index)
{
	const struct planned_mission *mission = &file->missions[index];
	struct geo_point centre = mwp_map_centre(&mission->route);
	json_t *items = json_array();

	for (size_t i = 0; i < mission->route.count; i++)
		json_array_append_new(items, row_to_json(&mission->rows[i].mwp, (int)i + 1));
	return json_pack("{s{ss si sf sf sf sf} so so*}", "meta", "generator", "Muster", "zoom", 16,
			 "cx", centre.lon, "cy", centre.lat, "home-x", mission->home.lon, "home-y",
			 mission->home.lat, "mission", items, "fwapproach",
			 approach_to_json(&mission->approach, (int)index));
}

json_t *mwp_file_to_json(const struct mission_file *file)
{
	json_t *missions = json_array();

	for (size_t i = 0; i < file->count; i++)
		json_array_append_new(missions, mwp_mission_to_json(file, i));
	return json_pack("{so}", "missions", missions);
}
