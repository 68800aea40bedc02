/* QGroundControl's .plan. */
#include "libcommon/base/params.h"
#include "libcommon/mission/mavlink.h"

#include <string.h>

static bool read_simple(struct mavlink_import *import, const json_t *json)
{
	enum { MODE_ABOVE_SEA = 2, FRAME_HOME = 3 };
	struct reading *reading = import->reading;
	const json_t *params = params_member(json, "params");
	const json_t *coordinate = params_member(json, "coordinate"); /* in older files */
	size_t given = json_array_size(params);
	struct mavlink_item item;

	if (given + json_array_size(coordinate) != MAVLINK_PARAMS)
		return REFUSE(reading, "params must be %d numbers", MAVLINK_PARAMS);
	for (size_t i = 0; i < MAVLINK_PARAMS; i++)
		if (!reading_json_number(reading, "one of params",
					 i < given ? json_array_get(params, i)
						   : json_array_get(coordinate, i - given),
					 &item.params[i]))
			return false;
	if (!reading_json_number(reading, "doJumpId", params_member(json, "doJumpId"), &item.id) ||
	    !reading_json_number(reading, "frame", params_member(json, "frame"), &item.frame) ||
	    !reading_json_number(reading, "command", params_member(json, "command"), &item.command))
		return false;

	/* The frame is what QGroundControl would send to an aircraft; the mode is what it shows. */
	if (json_number_value(params_member(json, "AltitudeMode")) == MODE_ABOVE_SEA &&
	    item.frame == FRAME_HOME)
		return REFUSE(reading, "AltitudeMode says above sea, but frame says above home: "
				       "set the altitude mode again in QGroundControl, and save");
	return mavlink_add(import, &item);
}

static bool read_complex(struct mavlink_import *import, const json_t *json, size_t number)
{
	const json_t *items =
		params_member(params_member(json, "TransectStyleComplexItem"), "Items");
	const char *kind = json_get_text(json, "complexItemType");

	if (!json_array_size(items))
		reading_omit(import->reading, "the file holds no points for this %.40s",
			     *kind ? kind : "item");
	for (size_t i = 0; i < json_array_size(items); i++) {
		TEXT_SET(import->reading->where, "item %zu, step %zu", number, i + 1);
		if (!read_simple(import, json_array_get(items, i)))
			return false;
	}
	return true;
}

static void read_extras(struct reading *reading, const json_t *root)
{
	const json_t *fence = params_member(root, "geoFence");

	*reading->where = '\0';
	if (json_array_size(params_member(fence, "circles")) ||
	    json_array_size(params_member(fence, "polygons")) ||
	    json_array_size(params_member(fence, "polygon")))
		reading_omit(reading, "an iNAV mission cannot hold the plan's geofence");
	if (json_array_size(params_member(params_member(root, "rallyPoints"), "points")))
		reading_omit(reading, "an iNAV mission cannot hold the plan's rally points");
}

bool mission_read_plan(struct reading *reading, const json_t *root)
{
	const json_t *mission = params_member(root, "mission");
	const json_t *items = params_member(mission, "items");
	const json_t *home = params_member(mission, "plannedHomePosition");
	const char *type = json_string_value(params_member(root, "fileType")) ?: "";

	if (strcasecmp(type, "Plan") != 0 || !json_is_array(items))
		return REFUSE(reading, "not a plan: it needs the fileType Plan, and mission.items");

	struct mavlink_import import = mavlink_begin(reading);
	bool ok = true;
	double altitude;

	reading_set_json_home(reading, json_array_get(home, 0), json_array_get(home, 1));
	if (params_number(json_array_get(home, 2), &altitude) && altitude != 0)
		import.home_altitude = altitude;
	for (size_t i = 0; ok && i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);

		TEXT_SET(reading->where, "item %zu", i + 1);
		ok = params_member(item, "command") ? read_simple(&import, item)
						    : read_complex(&import, item, i + 1);
	}
	read_extras(reading, root);
	return mavlink_end(&import, ok);
}
