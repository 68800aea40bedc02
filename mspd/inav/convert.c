#include "mspd/inav/convert.h"

#include <math.h>

static enum mission_vehicle vehicle_of(const struct identity *identity)
{
	if (identity->platform == MSP_PLATFORM_AIRPLANE)
		return PLANNED_FOR_PLANE;
	return identity->platform == MSP_PLATFORM_ROVER || identity->platform == MSP_PLATFORM_BOAT
		       ? PLANNED_FOR_ROVER
		       : PLANNED_FOR_COPTER;
}

static void append(struct msp_mission *mission, const struct mwp_row *row)
{
	int number = ++mission->count;

	mission->items[number - 1] = (struct msp_waypoint){
		.number = number,
		.action = row->action,
		.lat_e7 = lround(row->lat * 1e7),
		.lon_e7 = lround(row->lon * 1e7),
		.altitude_cm = lround(row->alt * 100),
		.p1 = (int16_t)row->p1,
		.p2 = (int16_t)row->p2,
		.p3 = (int16_t)row->p3,
		.flag = row->flag,
	};
}

bool convert_from_file(const struct aircraft *aircraft, struct mission_file *file,
		       struct msp_mission *out, struct error *error)
{
	*out = (struct msp_mission){ 0 };
	file->vehicle = vehicle_of(&aircraft->identity);
	if (!mission_file_convert(file, MISSION_JSON, error))
		return false;
	if (mission_file_item_count(file) > MSP_MAX_WAYPOINTS)
		return FAIL(error, "the mission has %zu items, and iNAV holds %d",
			    mission_file_item_count(file), MSP_MAX_WAYPOINTS);
	if (file->count > MSP_MAX_PARTS)
		return FAIL(error, "the file has %zu missions, and iNAV holds %d", file->count,
			    MSP_MAX_PARTS);
	for (size_t part = 0; part < file->count; part++) {
		const struct planned_mission *mission = &file->missions[part];

		out->approaches[part] = mission->approach;
		for (size_t i = 0; i < mission->route.count; i++)
			append(out, &mission->rows[i].mwp);
	}
	return true;
}

json_t *convert_to_json(const struct msp_mission *mission)
{
	struct mwp_row rows[MSP_MAX_WAYPOINTS];

	for (int i = 0; i < mission->count; i++) {
		const struct msp_waypoint *item = &mission->items[i];
		struct geo_point point = msp_waypoint_point(item);

		rows[i] = (struct mwp_row){ item->action, point.lat,
					    point.lon,	  item->altitude_cm / 100.0,
					    item->p1,	  item->p2,
					    item->p3,	  item->flag };
	}

	struct mission_file file = mission_file_of_rows(rows, (size_t)mission->count);

	for (size_t part = 0; part < file.count && part < MSP_MAX_PARTS; part++)
		file.missions[part].approach = mission->approaches[part];

	json_t *json = mission_file_to_json(&file);

	mission_file_clear(&file);
	return json;
}

PRINTF_LIKE(2, 3) static void add_note(json_t *notes, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(notes, json_vsprintf(format, args));
	va_end(args);
}

static void note_distance(json_t *notes, const struct aircraft *aircraft,
			  const struct msp_waypoint *first)
{
	int limit = aircraft->identity.safe_distance_m;
	double distance =
		geo_distance(aircraft->link->telemetry.position.point, msp_waypoint_point(first));

	if (limit && distance > limit && !aircraft_is_armed(aircraft) &&
	    msp_waypoint_is_place(first) && !msp_waypoint_is_at_home(first))
		add_note(notes,
			 "iNAV will not arm here: item 1 is %.0f m away, beyond its "
			 "nav_wp_max_safe_distance of %d m",
			 distance, limit);
}

static void note_slow_speed(json_t *notes, const struct msp_mission *mission, struct msp_part part)
{
	for (int i = 0; i < part.count; i++) {
		const struct msp_waypoint *item = &mission->items[part.first + i];
		int speed_cms = item->action == MSP_ACTION_POSHOLD_TIME ? item->p2 : item->p1;

		if (msp_waypoint_is_place(item) && speed_cms > 0 && speed_cms < MSP_MIN_SPEED_CMS) {
			add_note(notes, "%s: iNAV takes a speed under %g m/s to mean its usual one",
				 msp_label(mission, part, i).text, MSP_MIN_SPEED_CMS / 100.0);
			return;
		}
	}
}

json_t *convert_notes(const struct aircraft *aircraft, const struct msp_mission *mission,
		      bool saved)
{
	bool plane = aircraft->identity.platform == MSP_PLATFORM_AIRPLANE;
	json_t *notes = json_array();

	if (!mission->count)
		return notes;
	note_distance(notes, aircraft, &mission->items[0]);
	if (!saved && msp_part_count(mission) > 1)
		add_note(notes, "iNAV can select among several missions only once they are saved");
	MSP_FOREACH_PART(part, mission) {
		note_slow_speed(notes, mission, part);
		if (!saved && part.index < MSP_MAX_PARTS &&
		    mission_approach_is_set(&mission->approaches[part.index]))
			add_note(notes,
				 "iNAV flies the approach of mission %d only once it is saved",
				 part.index + 1);
		for (int i = 0; plane && i < part.count; i++) {
			int action = mission->items[part.first + i].action;

			if (action == MSP_ACTION_SET_POI || action == MSP_ACTION_SET_HEAD)
				add_note(notes, "%s: a plane passes over %s",
					 msp_label(mission, part, i).text, mwp_action_name(action));
		}
	}
	return notes;
}
