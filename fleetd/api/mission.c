/* Mission files, and the mission on an aircraft. */
#include "fleetd/api/relay.h"
#include "libcommon/jobs/protocol.h"
#include "libcommon/mission/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CACHED_TIMEOUT_MS = 5000 };

static const struct param read_params[] = {
	{ .name = "cached", .type = PARAM_BOOL, .fallback = "false" },
	{ .name = "format", .type = PARAM_TEXT },
	{ 0 },
};

static const struct param upload_params[] = {
	{ .name = "save", .type = PARAM_BOOL, .fallback = "false" },
	{ .name = "partial", .type = PARAM_BOOL, .fallback = "false" },
	{ 0 },
};

/* The format that a file is wanted in, or -1 for the API's own answer. False means answered. */
static bool read_format(struct http_request *request, const json_t *query, int *format)
{
	const char *name = json_get_text(query, "format");

	*format = text_index(mission_format_names, name);
	if (!*name || *format == MISSION_XML || *format == MISSION_JSON)
		return true;
	http_reply_error(request, 422, "format must be mission or json");
	return false;
}

static void reply_file(struct http_request *request, const struct mission_file *file, int format)
{
	char *text = mission_file_write(file, format);

	http_reply_bytes(request, 200, format == MISSION_XML ? "application/xml" : HTTP_JSON, text,
			 strlen(text));
	free(text);
}

static bool parse_body(struct http_request *request, struct mission_file *out, struct error *error)
{
	size_t length;
	const void *body = http_request_body(request, &length);

	return mission_file_parse(body, length, out, error);
}

static json_t *list_of(json_t *sentences)
{
	return sentences ? json_incref(sentences) : json_array();
}

void api_parse_mission(struct http_request *request, UNUSED void *context)
{
	const json_t *query = http_checked_query(request, read_params);
	struct mission_file file;
	struct error error;
	int format;

	if (!query || !read_format(request, query, &format))
		return;
	if (!parse_body(request, &file, &error)) {
		http_reply_error(request, 422, "%s", error.text);
		return;
	}
	if (format >= 0 && file.omitted) {
		http_reply_error(request, 422, "%s; ask without a format for what remains",
				 json_string_value(json_array_get(file.omitted, 0)));
	} else if (format >= 0) {
		reply_file(request, &file, format);
	} else {
		json_t *json = mission_file_to_json(&file);
		bool flyable = msp_mission_is_flyable(&file.mission, &error);

		json_object_update_new(json, json_pack("{ss si ss? so so}", "format",
						       mission_format_names[file.format], "items",
						       file.mission.count, "problem",
						       flyable ? NULL : error.text, "omitted",
						       list_of(file.omitted), "notes",
						       list_of(file.notes)));
		http_reply_json(request, 200, json);
	}
	mission_file_clear(&file);
}

/* Reading */

struct reader {
	struct http_request *request;
	int format;
};

static void reply_download(const struct reader *reader, json_t *answer)
{
	struct mission_file file = { 0 };
	struct error error;

	if (!json_get_bool(answer, "ok")) {
		http_reply_error(reader->request, 503, "%s", json_get_text(answer, "message"));
	} else if (reader->format < 0) {
		json_object_set_new(answer, "drone",
				    json_string(http_request_param(reader->request, "drone")));
		http_reply_json(reader->request, 200, json_incref(answer));
	} else if (strcmp(json_get_text(answer, "state"), "ready") != 0) {
		http_reply_error(reader->request, 409, "no file: the aircraft's mission is %s",
				 json_get_text(answer, "state"));
	} else if (mission_from_json(answer, &file.mission, &error)) {
		reply_file(reader->request, &file, reader->format);
	} else {
		http_reply_error(reader->request, 502, "the aircraft's mission: %s", error.text);
	}
}

static void on_read(void *context, const struct fleet_answer *answer)
{
	struct reader *reader = context;

	if (answer->reply)
		reply_download(reader, answer->reply);
	else
		http_reply_error(reader->request, answer->status, "no mission: %s",
				 answer->message);
	free(reader);
}

void api_mission(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	const struct drone *drone = relay_find_drone(fleetd, request, NULL);
	const json_t *query = drone ? http_checked_query(request, read_params) : NULL;
	struct reader reader = { .request = request };

	if (!query || !read_format(request, query, &reader.format))
		return;

	bool cached = json_get_bool(query, "cached");
	const struct fleet_question question = {
		.verb = "mission",
		.vehicle = drone->address,
		.body = json_pack("{sb}", "cached", cached),
		.timeout_ms = cached ? CACHED_TIMEOUT_MS : DRIVER_MAX_MS,
	};

	fleet_ask_link(fleetd->fleet, &question, on_read, xmemdup(&reader, sizeof(reader)));
}

/* Writing */

static void add_point(json_t *points, struct geo_point point)
{
	if (geo_is_valid(point))
		json_array_append_new(points, json_pack("[ff]", point.lat, point.lon));
}

static struct geo_point place_of(const struct msp_waypoint *item, struct geo_point home)
{
	return msp_waypoint_is_at_home(item) ? home : msp_waypoint_point(item);
}

/* One line over every leg that may be flown: a JUMP's is walked there and back. */
static void trace_part(struct driver_request *request, const struct msp_waypoint *items, int count,
		       const struct telemetry *telemetry)
{
	struct geo_point home = telemetry->home.point, here = home;

	for (int i = 0; i < count; i++) {
		const struct msp_waypoint *item = &items[i];
		double datum = item->p3 & MSP_WP_P3_ABOVE_SEA ? telemetry->home.altitude : 0;

		if (item->action == MSP_ACTION_JUMP)
			add_point(request->points, place_of(&items[item->p1 - 1], home));
		else if (item->action == MSP_ACTION_RTH)
			here = home;
		else if (msp_waypoint_is_place(item))
			here = place_of(item, home);
		else
			continue;
		add_point(request->points, here);
		if (msp_waypoint_is_place(item))
			json_array_append_new(
				request->heights,
				json_number_or_null(item->altitude_cm / 100.0 - datum));
	}
}

static void on_changed(struct relay *relay, json_t *reply)
{
	json_t *answer = json_deep_copy(json_object_get(reply, "answer"));
	json_t *omitted = json_object_get(relay->args, "omitted");

	json_object_set_new(answer, "drone", json_string(relay->vehicle));
	json_object_set_new(answer, "omitted", list_of(omitted));
	json_array_extend(json_object_get(answer, "notes"), relay->kept);
	http_reply_json(relay->request, 200, answer);
	relay_free(relay);
}

static void upload(struct relay *relay, struct drone *drone, const struct mission_file *file,
		   bool save)
{
	const struct msp_mission *mission = &file->mission;
	struct driver_request request = { .payload = mission_to_json(mission),
					  .points = json_array(),
					  .heights = json_array(),
					  .timeout_ms = DRIVER_MAX_MS };

	json_object_set_new(request.payload, "save", json_boolean(save));
	MSP_FOREACH_PART(part, mission) {
		if (part.index)
			add_point(request.points, drone_telemetry(drone)->home.point);
		trace_part(&request, &mission->items[part.first], part.count,
			   drone_telemetry(drone));
	}
	relay->kept = json_incref(file->notes);
	relay->args = json_pack("{ss si si sb sO*}", "format", mission_format_names[file->format],
				"missions", msp_part_count(mission), "items", mission->count,
				"save", save, "omitted", file->omitted);
	relay_driver(relay, request, on_changed);
}

static bool is_acceptable(const struct mission_file *file, bool partial, struct error *error)
{
	size_t omitted = json_array_size(file->omitted);

	if (!msp_mission_is_flyable(&file->mission, error))
		return false;
	return !omitted || partial ||
	       FAIL(error, "%s%s; with partial=true the rest is uploaded",
		    json_string_value(json_array_get(file->omitted, 0)),
		    omitted > 1 ? " (and there is more)" : "");
}

void api_upload_mission(struct http_request *request, void *context)
{
	static const char action[] = "mission_upload";
	struct drone *drone = relay_find_drone(context, request, action);
	json_t *query =
		drone ? relay_checked_query(context, request, drone, action, upload_params) : NULL;
	struct mission_file file;
	struct error error;

	if (!query)
		return;
	if (parse_body(request, &file, &error) &&
	    is_acceptable(&file, json_get_bool(query, "partial"), &error))
		upload(relay_new(context, request, drone, action), drone, &file,
		       json_get_bool(query, "save"));
	else
		auth_refuse(context, request, 422, drone->name, action, NULL, "%s", error.text);
	mission_file_clear(&file);
	json_decref(query);
}

void api_save_mission(struct http_request *request, void *context)
{
	static const char action[] = "mission_save";
	const struct drone *drone = relay_find_drone(context, request, action);

	if (drone)
		relay_driver(relay_new(context, request, drone, action),
			     (struct driver_request){ .timeout_ms = DRIVER_MAX_MS }, on_changed);
}
