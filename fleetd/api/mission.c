/* Mission files, and the mission on an aircraft. */
#include "fleetd/api/relay.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"
#include "libcommon/mission/path.h"

#include <sodium.h>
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

static const struct param parse_params[] = {
	{ .name = "drone", .type = PARAM_TEXT },
	{ .name = "format", .type = PARAM_TEXT },
	{ 0 },
};

/* The format that a file is wanted in, or -1 for the API's own answer. False means answered. */
static bool read_format(struct http_request *request, const json_t *query, int *format)
{
	const char *name = json_get_text(query, "format");

	*format = mission_format_named(name);
	if (!*name || *format >= 0)
		return true;
	http_reply_error(request, 422, "format must be mission, json, waypoints or plan");
	return false;
}

static bool is_whole(const json_t *omitted, const char *advice, struct error *error)
{
	return !json_array_size(omitted) ||
	       FAIL(error, "%.170s%s; %s", json_string_value(json_array_get(omitted, 0)),
		    json_array_size(omitted) > 1 ? " (and there is more)" : "", advice);
}

/* Replies with the mission as a file, and clears it. A file cannot say that items are missing, so
 * an incomplete mission is refused. */
static void reply_file(struct http_request *request, struct mission_file *file, int format)
{
	static const char *const types[] = { [MISSION_XML] = "application/xml",
					     [MISSION_JSON] = HTTP_JSON,
					     [MISSION_WPL] = "text/plain; charset=utf-8",
					     [MISSION_PLAN] = HTTP_JSON };
	struct error error;

	if (mission_file_convert(file, format, &error) &&
	    is_whole(file->omitted, "fleetctl mission convert writes the rest", &error)) {
		char *text = mission_file_write(file);

		http_reply_bytes(request, 200, types[format], text, strlen(text));
		free(text);
	} else {
		http_reply_error(request, 422, "%s", error.text);
	}
	mission_file_clear(file);
}

static bool parse_body(struct http_request *request, struct mission_file *out, struct error *error)
{
	size_t length;
	const void *body = http_request_body(request, &length);

	return mission_file_parse(body, length, out, error);
}

static json_t *list_of(const json_t *sentences)
{
	return json_is_array(sentences) ? json_deep_copy(sentences) : json_array();
}

/* What a vehicle can fly is decided by its link. A preview and an upload both begin by asking
 * it. */

struct check {
	struct fleetd *fleetd;
	struct http_request *request;
	enum mission_format format;
	char vehicle[ADDRESS_SIZE];
	bool save, partial;
	json_t *others;	 /* the vehicles to ask next, if the preview names none; else NULL */
	json_t *preview; /* the answer so far */
};

static void check_free(struct check *check)
{
	json_decref(check->others);
	json_decref(check->preview);
	free(check);
}

static void ask_link(struct check *check, const char *vehicle, fleet_answer_fn *done)
{
	size_t length;
	const void *body = http_request_body(check->request, &length);
	size_t size = sodium_base64_ENCODED_LEN(length, sodium_base64_VARIANT_ORIGINAL);
	char *text = sodium_bin2base64(xmalloc(size), size, body, length,
				       sodium_base64_VARIANT_ORIGINAL);
	const struct fleet_question question = { .verb = "mission_check",
						 .vehicle = check->vehicle,
						 .body = json_pack("{ss}", "file", text) };

	free(text);
	TEXT_SET(check->vehicle, "%s", vehicle);
	fleet_ask_link(check->fleetd->fleet, &question, done, check);
}

static bool passed(const struct fleet_answer *answer, struct error *error)
{
	return json_get_bool(answer->reply, "ok") ||
	       FAIL(error, "%s%s", answer->reply ? "" : "no mission: ", answer->message);
}

/* What the link has made of the file. This is what the fence judges, and what is uploaded. */
static bool read_upload(const json_t *verdict, struct mission_file *out, struct error *error)
{
	return mission_file_from_json(json_object_get(verdict, "upload"), out, error);
}

static json_t *path_for(struct drone *drone, const struct mission_file *file)
{
	const struct telemetry *telemetry = drone_telemetry(drone);

	return mission_file_path(file, telemetry->home.point, telemetry->home.altitude);
}

/* Previewing */

static void reply_preview(struct check *check, const char *problem)
{
	if (problem)
		json_object_set_new(check->preview, "problem", json_foreign_text(problem));
	http_reply_json(check->request, 200, json_incref(check->preview));
	check_free(check);
}

static void on_fence_checked(void *context, const struct fleet_answer *answer)
{
	reply_preview(context, answer->status == 200 ? NULL : answer->message);
}

static void check_fence(struct check *check, struct drone *drone, const struct mission_file *file)
{
	json_t *path = path_for(drone, file);
	const struct jobs_request asked = { REQUEST_CHECK_PLAN, .vehicle = drone->name,
					    .points = json_object_get(path, "points"),
					    .heights = json_object_get(path, "heights") };

	fleet_ask(check->fleetd->fleet, drone_arbiter(drone), asked, on_fence_checked, check);
	json_decref(path);
}

static void show_file(json_t *preview, const struct mission_file *file)
{
	json_object_update_new(preview, mission_file_to_json(file));
	json_object_set_new(preview, "items",
			    json_integer((json_int_t)mission_file_item_count(file)));
}

static void show_verdict(struct check *check, const struct drone *drone, const json_t *verdict)
{
	json_t *notes = list_of(json_object_get(verdict, "notes"));
	char label[ADDRESS_SIZE];

	if (!check->others)
		json_array_extend(notes, json_object_get(verdict, "vehicle_notes"));
	json_object_update_new(
		check->preview,
		json_pack("{ss so so so}", "drone", fleet_label(drone, label), "problem",
			  json_text_or_null(json_get_text(verdict, "message")), "omitted",
			  list_of(json_object_get(verdict, "omitted")), "notes", notes));
}

static fleet_answer_fn on_previewed;

/* With no vehicle named, a file is fine if any can fly it. */
static void ask_another(struct check *check)
{
	char vehicle[ADDRESS_SIZE];

	if (!json_array_size(check->others)) {
		if (json_is_null(json_object_get(check->preview, "drone")))
			json_array_append_new(
				json_object_get(check->preview, "notes"),
				json_string("no vehicle that takes missions is online, "
					    "so none has checked that it can fly this"));
		reply_preview(check, NULL);
		return;
	}
	TEXT_SET(vehicle, "%s", json_string_value(json_array_get(check->others, 0)));
	json_array_remove(check->others, 0);
	ask_link(check, vehicle, on_previewed);
}

static void on_previewed(void *context, const struct fleet_answer *answer)
{
	struct check *check = context;
	struct drone *drone = fleet_find(check->fleetd->fleet, check->vehicle);
	struct mission_file file;
	struct error error;
	bool converted = read_upload(answer->reply, &file, &error);
	bool ok = drone && passed(answer, &error) && converted;

	if (!drone)
		error_set(&error, "the vehicle has gone");
	else if (answer->reply)
		show_verdict(check, drone, answer->reply);
	if (converted)
		show_file(check->preview, &file);
	if (check->others && !ok)
		ask_another(check);
	else if (check->others || !ok)
		reply_preview(check, ok ? NULL : error.text);
	else
		check_fence(check, drone, &file);
	mission_file_clear(&file);
}

/* One that is online of each model and kind, since the others would say the same. */
static json_t *vehicles_to_ask(struct fleet *fleet, const char *scope)
{
	json_t *vehicles = json_array(), *seen = json_object();
	char model[96];

	FLEET_FOREACH(drone, fleet, scope) {
		TEXT_SET(model, "%d %s", (int)drone_status(drone)->kind,
			 drone_status(drone)->model);
		if (!drone_is_online(drone, clock_now_ms()) || json_object_get(seen, model))
			continue;
		json_object_set_new(seen, model, json_true());
		json_array_append_new(vehicles, json_string(drone->address));
	}
	json_decref(seen);
	return vehicles;
}

/* The file in the API's form, until a link says what it would make of it. Clears the file. */
static json_t *preview_of(struct mission_file *file)
{
	struct error problem = { "" };
	json_t *preview = json_pack("{ss sn si s[]}", "format", mission_format_names[file->format],
				    "drone", "items", 0, "missions");

	if (mission_file_convert(file, MISSION_JSON, &problem))
		show_file(preview, file);
	json_object_update_new(preview,
			       json_pack("{so so so}", "problem", json_text_or_null(problem.text),
					 "omitted", list_of(file->omitted), "notes",
					 list_of(file->notes)));
	mission_file_clear(file);
	return preview;
}

void api_parse_mission(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	const json_t *query = http_checked_query(request, parse_params);
	const char *name = json_get_text(query, "drone");
	struct mission_file file;
	struct error error;
	bool ambiguous = false;
	int format;

	if (!query || !read_format(request, query, &format))
		return;

	const struct drone *drone = *name ? auth_resolve(fleetd, request, name, &ambiguous) : NULL;

	if (*name && !drone) {
		http_reply_error(request, ambiguous ? 409 : 404, "%s",
				 ambiguous ? AMBIGUOUS_NAME : "no such drone");
		return;
	}
	if (!parse_body(request, &file, &error)) {
		http_reply_error(request, 422, "%s", error.text);
		return;
	}
	if (format >= 0) {
		reply_file(request, &file, format);
		return;
	}

	struct check *check = NEW(struct check);

	*check = (struct check){ fleetd, request, .preview = preview_of(&file) };
	if (drone) {
		ask_link(check, drone->address, on_previewed);
	} else {
		check->others = vehicles_to_ask(fleetd->fleet, auth_scope(request));
		ask_another(check);
	}
}

/* Reading */

struct reader {
	struct http_request *request;
	int format;
};

static void reply_download(const struct reader *reader, json_t *answer)
{
	struct mission_file file;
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
	} else if (mission_file_from_json(answer, &file, &error)) {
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

#define UPLOAD "mission_upload"

static void on_changed(struct relay *relay, const struct jobs_reply *reply)
{
	json_t *answer = json_deep_copy(reply->answer);
	json_t *omitted = json_object_get(relay->args, "omitted");

	json_object_set_new(answer, "drone", json_string(relay->vehicle));
	json_object_set_new(answer, "omitted", list_of(omitted));
	json_array_extend(json_object_get(answer, "notes"), relay->kept);
	http_reply_json(relay->request, 200, answer);
	relay_free(relay);
}

static void upload(const struct check *check, struct drone *drone, const json_t *verdict,
		   const struct mission_file *file)
{
	struct relay *relay = relay_new(check->fleetd, check->request, drone, UPLOAD);
	json_t *path = path_for(drone, file);
	const struct driver_request request = {
		.payload = json_deep_copy(json_object_get(verdict, "upload")),
		.points = json_incref(json_object_get(path, "points")),
		.heights = json_incref(json_object_get(path, "heights")),
		.timeout_ms = DRIVER_MAX_MS,
	};

	json_decref(path);
	json_object_set_new(request.payload, "save", json_boolean(check->save));
	relay->kept = list_of(json_object_get(verdict, "notes"));
	relay->args =
		json_pack("{ss si si sb sO*}", "format", mission_format_names[check->format],
			  "missions", (int)file->count, "items", (int)mission_file_item_count(file),
			  "save", check->save, "omitted", json_object_get(verdict, "omitted"));
	relay_driver(relay, request, on_changed);
}

static bool is_acceptable(const struct check *check, const struct fleet_answer *answer,
			  struct error *error)
{
	if (!passed(answer, error))
		return false;
	return check->partial || is_whole(json_object_get(answer->reply, "omitted"),
					  "with partial=true the rest is uploaded", error);
}

static void on_upload_checked(void *context, const struct fleet_answer *answer)
{
	struct check *check = context;
	struct drone *drone = relay_find_drone(check->fleetd, check->request, UPLOAD);
	struct mission_file file = { 0 };
	struct error error;

	if (drone && is_acceptable(check, answer, &error) &&
	    read_upload(answer->reply, &file, &error))
		upload(check, drone, answer->reply, &file);
	else if (drone)
		auth_refuse(check->fleetd, check->request, answer->reply ? 422 : answer->status,
			    drone->name, UPLOAD, NULL, "%s", error.text);
	mission_file_clear(&file);
	check_free(check);
}

void api_upload_mission(struct http_request *request, void *context)
{
	struct drone *drone = relay_find_drone(context, request, UPLOAD);
	json_t *query =
		drone ? relay_checked_query(context, request, drone, UPLOAD, upload_params) : NULL;
	struct mission_file file;
	struct error error;

	if (!query)
		return;
	if (parse_body(request, &file, &error)) {
		const struct check check = { context, request, file.format,
					     .save = json_get_bool(query, "save"),
					     .partial = json_get_bool(query, "partial") };

		ask_link(xmemdup(&check, sizeof(check)), drone->address, on_upload_checked);
	} else {
		auth_refuse(context, request, 422, drone->name, UPLOAD, NULL, "%s", error.text);
	}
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
