/* QGroundControl's .plan. */
#include "libcommon/base/params.h"
#include "libcommon/mission/mavlink.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* MAV_AUTOPILOT and MAV_TYPE */
enum { FIRMWARE_ARDUPILOT = 3, FIRMWARE_PX4 = 12 };
enum { TYPE_GENERIC, TYPE_PLANE, TYPE_QUADROTOR, TYPE_ROVER = 10, TYPE_BOAT };

enum { MAX_ZONES = 1000 };

static enum mission_vehicle vehicle_of(const json_t *type)
{
	switch (json_integer_value(type)) {
	case TYPE_PLANE:
		return PLANNED_FOR_PLANE;
	case TYPE_QUADROTOR:
	case 3:	 /* coaxial */
	case 4:	 /* helicopter */
	case 13: /* hexarotor */
	case 14: /* octorotor */
	case 15: /* tricopter */
		return PLANNED_FOR_COPTER;
	case TYPE_ROVER:
	case TYPE_BOAT:
		return PLANNED_FOR_ROVER;
	default:
		return PLANNED_FOR_ANY;
	}
}

static bool read_simple(struct mavlink_reader *reader, const json_t *json)
{
	enum { MODE_ABOVE_SEA = 2 };
	struct reading *reading = reader->reading;
	const json_t *params = params_member(json, "params");
	const json_t *coordinate = params_member(json, "coordinate"); /* in older files */
	size_t given = json_array_size(params);
	struct mavlink_draft draft = { .pauses =
					       json_is_false(params_member(json, "autoContinue")) };

	if (given + json_array_size(coordinate) != MAVLINK_PARAMS)
		return REFUSE(reading, "params must be %d numbers", MAVLINK_PARAMS);
	for (size_t i = 0; i < MAVLINK_PARAMS; i++)
		if (!reading_json_number(reading, "one of params",
					 i < given ? json_array_get(params, i)
						   : json_array_get(coordinate, i - given),
					 &draft.params[i]))
			return false;
	if (!reading_member(reading, json, "doJumpId", &draft.id) ||
	    !reading_member(reading, json, "frame", &draft.frame) ||
	    !reading_member(reading, json, "command", &draft.command))
		return false;

	/* The frame is what QGroundControl would send to an aircraft; the mode is what it shows. */
	if (json_number_value(params_member(json, "AltitudeMode")) == MODE_ABOVE_SEA &&
	    draft.frame == MAVLINK_ABOVE_HOME)
		return REFUSE(reading, "AltitudeMode says above sea, but frame says above home: "
				       "set the altitude mode again in QGroundControl, and save");
	return mavlink_add(reader, &draft);
}

/* [lat, lon] or [lat, lon, altitude] */
static bool read_coordinate(struct reading *reading, const char *name, const json_t *json,
			    struct mission_item *out)
{
	*out = mission_item_of(MISSION_WAYPOINT);
	if (!params_number(json_array_get(json, 0), &out->point.lat) ||
	    !params_number(json_array_get(json, 1), &out->point.lon))
		return REFUSE(reading, "%s must be a latitude and a longitude", name);
	return reading_json_number(reading, name, json_array_get(json, 2), &out->altitude) &&
	       reading_is_place(reading, out->point.lat, out->point.lon, out->altitude);
}

/* Patterns */

static bool add_command(struct mavlink_reader *reader, int command, double p1, double p2, double p3)
{
	return mavlink_add(reader, &(struct mavlink_draft){ .id = NAN,
							    .command = command,
							    .frame = MAVLINK_NO_PLACE,
							    .params = { p1, p2, p3 } });
}

static bool read_pattern_place(struct reading *reading, const json_t *json, const char *name,
			       struct mavlink_draft *draft)
{
	const json_t *relative = params_member(json, "altitudesAreRelative");
	struct mission_item place;

	/* Version 1 says it twice, and QGroundControl takes "above home" if the two differ. */
	bool above_home =
		relative ? json_is_true(relative)
			 : json_is_true(params_member(json, "loiterAltitudeRelative")) ||
				   json_is_true(params_member(json, "landAltitudeRelative"));

	if (!relative && !params_member(json, "loiterAltitudeRelative"))
		return REFUSE(reading, "the landing pattern has no altitudesAreRelative");
	if (!read_coordinate(reading, name, params_member(json, name), &place))
		return false;
	draft->id = NAN;
	draft->frame = above_home ? MAVLINK_ABOVE_HOME : MAVLINK_ABOVE_SEA;
	draft->params[MAVLINK_LAT] = place.point.lat;
	draft->params[MAVLINK_LON] = place.point.lon;
	draft->params[MAVLINK_ALT] = place.altitude;
	return true;
}

/* The items that QGroundControl sends to an aircraft for it. */
static bool read_landing_pattern(struct mavlink_reader *reader, const json_t *json, int command)
{
	struct reading *reading = reader->reading;
	const char *approach_name = params_member(json, "loiterCoordinate")
					    ? "loiterCoordinate"
					    : "landingApproachCoordinate";
	struct mavlink_draft approach = { .command = MAVLINK_WAYPOINT, .params[3] = NAN };
	struct mavlink_draft landing = { .command = command };
	double radius, speed;

	if (!read_pattern_place(reading, json, approach_name, &approach) ||
	    !read_pattern_place(reading, json, "landCoordinate", &landing) ||
	    !reading_member(reading, json, "loiterRadius", &radius) ||
	    !reading_member(reading, json, "finalApproachSpeed", &speed))
		return false;
	if (!json_is_false(params_member(json, "useLoiterToAlt"))) {
		approach.command = MAVLINK_LOITER_TO_ALT;
		approach.params[0] = approach.params[3] =
			1; /* leave on the tangent to the landing */
		approach.params[1] =
			json_is_true(params_member(json, "loiterClockwise")) ? radius : -radius;
	}
	return add_command(reader, MAVLINK_LAND_START, 0, 0, 0) &&
	       (!json_is_true(params_member(json, "useDoChangeSpeed")) ||
		add_command(reader, MAVLINK_CHANGE_SPEED, 0, speed, -1)) &&
	       (!json_is_true(params_member(json, "stopTakingPhotos")) ||
		(add_command(reader, MAVLINK_TRIGGER_DISTANCE, 0, 0, 0) &&
		 add_command(reader, MAVLINK_STOP_PHOTOS, 0, 0, 0))) &&
	       (!json_is_true(params_member(json, "stopVideoPhotos")) ||
		add_command(reader, MAVLINK_STOP_VIDEO, 0, 0, 0)) &&
	       mavlink_add(reader, &approach) && mavlink_add(reader, &landing);
}

static bool read_pattern(struct mavlink_reader *reader, const json_t *json, size_t number)
{
	const json_t *items =
		params_member(params_member(json, "TransectStyleComplexItem"), "Items");
	const char *kind = json_string_value(params_member(json, "complexItemType"));
	struct mission_row row = { 0 };

	if (!kind && !items)
		return REFUSE(reader->reading, "the item has no command");
	if (kind && strcasecmp(kind, "fwLandingPattern") == 0)
		return read_landing_pattern(reader, json, MAVLINK_LAND);
	if (kind && strcasecmp(kind, "vtolLandingPattern") == 0)
		return read_landing_pattern(reader, json, MAVLINK_VTOL_LAND);
	for (size_t i = 0; i < json_array_size(items); i++) {
		TEXT_SET(reader->reading->where, "item %zu, step %zu", number, i + 1);
		if (!read_simple(reader, json_array_get(items, i)))
			return false;
	}
	TEXT_SET(row.pattern, "%s", kind ?: "pattern");
	return json_array_size(items) ||
	       reading_add(reader->reading, mission_item_of(MISSION_PATTERN), row);
}

/* The fence and the rally points */

static bool add_point(struct reading *reading, const json_t *json, struct mission *points)
{
	struct mission_item point;

	return read_coordinate(reading, "each point", json, &point) &&
	       (mission_append(points, point) ||
		REFUSE(reading, "too many points: the limit is %d", MISSION_MAX_ITEMS));
}

static bool read_points(struct reading *reading, const json_t *list, struct mission *points)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!add_point(reading, json_array_get(list, i), points))
			return false;
	return true;
}

static bool read_zone(struct reading *reading, const json_t *json)
{
	struct mission_file *file = reading->file;
	const json_t *circle = params_member(json, "circle");

	if (file->zone_count == MAX_ZONES)
		return REFUSE(reading, "too many zones: the limit is %d", MAX_ZONES);
	file->zones = xreallocarray(file->zones, file->zone_count + 1, sizeof(*file->zones));

	struct mission_zone *zone = &file->zones[file->zone_count++];

	*zone = (struct mission_zone){ !json_is_false(params_member(json, "inclusion")), 0, { 0 } };
	if (!circle)
		return read_points(reading, params_member(json, "polygon"), &zone->points);
	return reading_member(reading, circle, "radius", &zone->radius) &&
	       (zone->radius > 0 || REFUSE(reading, "a circle needs a radius")) &&
	       add_point(reading, params_member(circle, "center"), &zone->points);
}

static bool read_fence(struct reading *reading, const json_t *fence)
{
	const json_t *lists[] = { params_member(fence, "polygons"),
				  params_member(fence, "circles") };

	TEXT_SET(reading->where, "the geofence");
	for (size_t list = 0; list < ARRAY_LEN(lists); list++)
		for (size_t i = 0; i < json_array_size(lists[list]); i++)
			if (!read_zone(reading, json_array_get(lists[list], i)))
				return false;

	/* Version 1 is a single polygon. */
	return !json_array_size(params_member(fence, "polygon")) || read_zone(reading, fence);
}

static void read_home(struct reading *reading, const json_t *home)
{
	double values[3];

	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		if (!params_number(json_array_get(home, i), &values[i]))
			values[i] = NAN;
	reading_set_home(reading, values[0], values[1], values[2]);
}

bool plan_read(struct reading *reading, json_t *root)
{
	const json_t *mission = params_member(root, "mission");
	const json_t *items = params_member(mission, "items");
	const char *type = json_string_value(params_member(root, "fileType")) ?: "";
	double firmware = 0;

	if (strcasecmp(type, "Plan") != 0 || !json_is_array(items))
		return REFUSE(reading, "not a plan: it needs the fileType Plan, and mission.items");

	struct mavlink_reader reader = mavlink_begin(reading);
	bool ok = true;

	params_number(params_member(mission, "firmwareType"), &firmware);
	reader.zero_is_a_height = reading->file->is_for_px4 = firmware == FIRMWARE_PX4;
	reading->file->plan = json_incref(root);
	reading->file->vehicle = vehicle_of(params_member(mission, "vehicleType"));
	read_home(reading, params_member(mission, "plannedHomePosition"));
	for (size_t i = 0; ok && i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);

		TEXT_SET(reading->where, "item %zu", i + 1);
		ok = params_member(item, "command") ? read_simple(&reader, item)
						    : read_pattern(&reader, item, i + 1);
	}
	if (!mavlink_end(&reader, ok) || !read_fence(reading, params_member(root, "geoFence")))
		return false;
	TEXT_SET(reading->where, "the rally points");
	return read_points(reading, params_member(params_member(root, "rallyPoints"), "points"),
			   &reading->file->rally_points);
}

/* Writing */

void plan_note_settings(struct reading *reading, const json_t *plan)
{
	enum { MODE_CALCULATED_FROM_TERRAIN = 3 };
	const json_t *mission = params_member(plan, "mission");
	const json_t *items = params_member(mission, "items");

	if (params_member(mission, "vehicleType") || params_member(mission, "cruiseSpeed"))
		reading_note(reading, "only a .plan names its vehicle and firmware, and the speeds "
				      "by which QGroundControl estimates the time");
	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);

		TEXT_SET(reading->where, "item %zu", i + 1);
		if (params_member(item, "complexItemType"))
			reading_note(reading,
				     "only a .plan keeps a pattern's outline and settings");
		if (json_number_value(params_member(item, "AltitudeMode")) ==
		    MODE_CALCULATED_FROM_TERRAIN)
			reading_note(reading, "the height above sea is kept, but not the height "
					      "above terrain that it was worked out from");
	}
}

static json_t *row_to_json(const struct mavlink_row *row, size_t index)
{
	json_t *params = json_array();

	for (int i = 0; i < MAVLINK_PARAMS; i++)
		json_array_append_new(params, json_number_or_null(row->params[i]));
	return json_pack("{ss si si si sb so}", "type", "SimpleItem", "doJumpId", (int)index + 1,
			 "command", row->command, "frame", row->frame, "autoContinue", !row->pauses,
			 "params", params);
}

static json_t *point_to_json(const struct mission_item *item)
{
	return json_pack("[ff]", item->point.lat, item->point.lon);
}

static json_t *fence_of(const struct mission_file *file)
{
	json_t *circles = json_array(), *polygons = json_array();

	for (size_t i = 0; i < file->zone_count; i++) {
		const struct mission_zone *zone = &file->zones[i];
		json_t *json = json_pack("{si sb}", "version", 1, "inclusion", zone->stay_inside);

		json_array_append_new(zone->radius > 0 ? circles : polygons, json);
		if (zone->radius > 0) {
			json_object_set_new(json, "circle",
					    json_pack("{so sf}", "center",
						      point_to_json(zone->points.items), "radius",
						      zone->radius));
			continue;
		}

		json_t *corners = json_array();

		for (size_t corner = 0; corner < zone->points.count; corner++)
			json_array_append_new(corners, point_to_json(&zone->points.items[corner]));
		json_object_set_new(json, "polygon", corners);
	}
	return json_pack("{si so so}", "version", 2, "circles", circles, "polygons", polygons);
}

static json_t *rally_points_of(const struct mission_file *file)
{
	json_t *points = json_array();

	for (size_t i = 0; i < file->rally_points.count; i++) {
		const struct mission_item *item = &file->rally_points.items[i];

		json_array_append_new(points, json_pack("[fff]", item->point.lat, item->point.lon,
							number_or_zero(item->altitude)));
	}
	return json_pack("{si so}", "version", 2, "points", points);
}

/* It names the firmware whose reading of a height of 0 the rows follow. */
json_t *plan_to_json(const struct mission_file *file)
{
	static const int types[] = { [PLANNED_FOR_ANY] = TYPE_GENERIC,
				     [PLANNED_FOR_COPTER] = TYPE_QUADROTOR,
				     [PLANNED_FOR_PLANE] = TYPE_PLANE,
				     [PLANNED_FOR_ROVER] = TYPE_ROVER };
	static const struct planned_mission none;
	const struct planned_mission *mission = file->count ? file->missions : &none;
	json_t *items = json_array();

	for (size_t i = 0; i < mission->route.count; i++)
		json_array_append_new(items, row_to_json(&mission->rows[i].mavlink, i));
	return json_pack("{ss si ss s{si si si s[fff] so} so so}", "fileType", "Plan", "version", 1,
			 "groundStation", "Muster", "mission", "version", 2, "firmwareType",
			 file->is_for_px4 ? FIRMWARE_PX4 : FIRMWARE_ARDUPILOT, "vehicleType",
			 types[file->vehicle], "plannedHomePosition", mission->home.lat,
			 mission->home.lon, mission->home_altitude, "items", items, "geoFence",
			 fence_of(file), "rallyPoints", rally_points_of(file));
}
