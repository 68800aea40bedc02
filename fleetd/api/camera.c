/* Snapshots, detections and sightings, all of which are camerad's. */
#include "fleetd/api/relay.h"
#include "libcommon/camera/protocol.h"

#include <string.h>

#define TOPIC_SUFFIX "/camera"

static const struct param snapshot_params[] = {
	{ "width", PARAM_INTEGER, .min = 16, .max = CAMERA_MAX_SIDE },
	{ "height", PARAM_INTEGER, .min = 16, .max = CAMERA_MAX_SIDE },
	{ "quality", PARAM_INTEGER, .min = 1, .max = 100 },
	{ "topic", PARAM_TEXT, .max = 80 },
	{ 0 },
};

static const struct param sightings_params[] = {
	{ "since", .type = PARAM_NUMBER },
	{ 0 },
};

/* Takes over `body`. `vehicle` may be NULL. */
static void ask(struct fleetd *fleetd, struct http_request *request, const char *verb,
		const char *vehicle, json_t *body, fleet_answer_fn *done)
{
	json_object_set_new(body, "drone", json_foreign_text(vehicle));
	fleet_ask_client(fleetd->fleet, CAMERAD,
			 &(struct fleet_question){
				 .verb = verb, .body = body, .timeout_ms = CAMERA_SNAPSHOT_MS },
			 done, request);
}

static void on_result(void *request, const struct fleet_answer *answer)
{
	json_t *result = json_object_get(answer->reply, "result");

	if (result)
		http_reply_json(request, 200, json_incref(result));
	else if (answer->reply)
		http_reply_error(request, (int)json_get_integer(answer->reply, "status"), "%s",
				 answer->message);
	else if (answer->absent)
		http_reply_error(request, 503, "camerad is not running");
	else
		http_reply_error(request, 503, "no answer from camerad: %s", answer->message);
}

/* A stack without camerad has no cameras. */
static void on_list(void *request, const struct fleet_answer *answer)
{
	if (answer->absent)
		http_reply_json(request, 200, json_array());
	else
		on_result(request, answer);
}

static void on_snapshot(void *request, const struct fleet_answer *answer)
{
	if (answer->absent) {
		http_reply_error(request, 404, "no camera: camerad is not running");
	} else if (!answer->reply && answer->length) {
		http_reply_header(request, "Cache-Control", "no-store");
		http_reply_bytes(request, 200, "image/jpeg", answer->bytes, answer->length);
	} else {
		on_result(request, answer);
	}
}

void api_cameras(struct http_request *request, void *context)
{
	ask(context, request, CAMERA_VERB_LIST, NULL, json_object(), on_list);
}

void api_snapshot(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);
	json_t *query = drone ? http_checked_query(request, snapshot_params) : NULL;

	if (query)
		ask(context, request, CAMERA_VERB_SNAPSHOT, drone->name, json_copy(query),
		    on_snapshot);
}

void api_sightings(struct http_request *request, void *context)
{
	const char *vehicle = http_request_param(request, "drone");

	if (vehicle && !relay_find_drone(context, request, NULL))
		return;

	json_t *query = http_checked_query(request, sightings_params);

	if (query)
		ask(context, request, CAMERA_VERB_SIGHTINGS, vehicle, json_copy(query),
		    vehicle ? on_result : on_list);
}

/* Frames come several times a second, so they are not logged. */
void api_detections(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);
	struct error error;
	json_t *frame = drone ? http_request_json(request, &error) : NULL;

	if (frame)
		ask(context, request, CAMERA_VERB_FRAME, drone->name,
		    json_pack("{sO}", "frame", frame), on_result);
	else if (drone)
		http_reply_error(request, 422, "%s", error.text);
}

void api_camera_access(struct http_request *request, void *context)
{
	const char *plugin = http_request_param(request, "plugin");
	char key[TOKEN_HASH_SIZE];

	if (tokens_camera_key(((struct fleetd *)context)->tokens, plugin, key))
		http_reply_json(request, 200,
				json_pack("{ss so}", "plugin", plugin, "path",
					  json_sprintf("/api/v1/camera/%s", key)));
	else
		http_reply_error(request, 404, "no such plugin: %.40s", plugin);
}

/* The vehicle of /NAME/camera, or NULL. */
static const struct drone *drone_of_topic(const struct fleetd *fleetd, const char *topic)
{
	size_t length = *topic == '/' ? strcspn(topic + 1, "/") : 0;
	char name[NAME_SIZE + 1];

	if (!length || strcmp(topic + 1 + length, TOPIC_SUFFIX) != 0)
		return NULL;
	TEXT_SET(name, "%.*s", (int)length, topic + 1);
	return fleet_find(fleetd->fleet, name);
}

/* DroneOS's plugins can send a secret only as a part of CAMERA_URL. */
void api_plugin_snapshot(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	const struct caller *caller =
		tokens_find_camera_key(fleetd->tokens, http_request_param(request, "key"));

	if (!caller) {
		http_reply_error(request, 403, "this camera address is not known");
		return;
	}

	json_t *query = http_checked_query(request, snapshot_params);
	const struct drone *drone = drone_of_topic(fleetd, json_get_text(query, "topic"));

	if (!query)
		return;
	if (!drone)
		http_reply_error(request, 404, "topic must be /VEHICLE" TOPIC_SUFFIX);
	else if (strcmp(json_get_text(drone_job(drone), "plugin"), caller->plugin) != 0)
		http_reply_error(request, 403, "%s has no job on %s", caller->plugin, drone->name);
	else
		ask(fleetd, request, CAMERA_VERB_SNAPSHOT, drone->name, json_copy(query),
		    on_snapshot);
}
