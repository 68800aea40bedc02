/* A file in the API's form, which shows MAVLink's rows in the same words as mwp's. */
#include "libcommon/mission/mavlink.h"
#include "libcommon/mission/mwp.h"

#include <math.h>

static const char *action_of(const struct mission_item *item)
{
	static const char *const names[] = {
		[MISSION_CIRCLE] = "CIRCLE",
		[MISSION_TAKEOFF] = "TAKEOFF",
		[MISSION_LAND] = "LAND",
		[MISSION_RETURN] = "RTH",
		[MISSION_JUMP] = "JUMP",
		[MISSION_SET_SPEED] = "SET_SPEED",
		[MISSION_SET_HEADING] = "SET_HEAD",
		[MISSION_LOOK_AT] = "SET_POI",
		[MISSION_COMMAND] = "COMMAND",
	};

	if (item->action != MISSION_WAYPOINT)
		return names[item->action];
	return isinf(item->hold) ? "POSHOLD_UNLIM" : item->hold > 0 ? "POSHOLD_TIME" : "WAYPOINT";
}

static json_t *show_item(const struct mission_item *item, const struct mavlink_row *row, size_t no)
{
	double p1 =
		item->action == MISSION_SET_HEADING && isnan(item->heading) ? -1 : row->params[0];

	return json_pack(
		"{si ss ss so so so ss sf sf sf si}", "no", (int)no, "action", action_of(item),
		"command", mavlink_name(row->command).text, "lat",
		json_number_or_null(item->point.lat), "lon", json_number_or_null(item->point.lon),
		"alt", json_number_or_null(item->altitude), "datum",
		mission_datum_names[item->datum], "p1", number_or_zero(p1), "p2",
		number_or_zero(row->params[1]), "p3", number_or_zero(row->params[2]), "flag", 0);
}

json_t *mission_file_to_json(const struct mission_file *file)
{
	if (file->format == MISSION_XML || file->format == MISSION_JSON)
		return mwp_file_to_json(file);

	json_t *missions = json_array(), *items = json_array();

	for (size_t i = 0; i < mission_file_item_count(file); i++)
		json_array_append_new(items, show_item(&file->missions->route.items[i],
						       &file->missions->rows[i].mavlink, i + 1));
	if (file->count)
		json_array_append_new(missions, json_pack("{sO}", "mission", items));
	json_decref(items);
	return json_pack("{so so}", "missions", missions, "plan", plan_to_json(file));
}
