/* Snapshots, detections and sightings, passed on to camerad. */
#include "fleetd/api/relay.h"
#include "fleetd/plugins/plugins.h"
#include "libcommon/base/scan.h"
#include "libcommon/camera/protocol.h"

#include <stdlib.h>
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

/* Takes over `body`. */
static void ask(struct fleetd *fleetd, struct http_request *request, const char *verb,
		const struct drone *drone, json_t *body, fleet_answer_fn *done)
{
	json_object_set_new(body, "drone", json_string(drone->name));
	fleet_ask_client(fleetd->fleet, drone->site, CAMERAD,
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

/* One list from the camerad of each site in reach. A site without camerad has no cameras. */
struct gathering {
	struct http_request *request; /* NULL once it is refused */
	json_t *list;
	size_t waiting;
};

struct share {
	struct gathering *gathering;
	char site[NAME_SIZE];
};

static void leave(struct gathering *gathering)
{
	if (--gathering->waiting)
		return;
	if (gathering->request)
		http_reply_json(gathering->request, 200, json_incref(gathering->list));
	json_decref(gathering->list);
	free(gathering);
}

static void on_share(void *context, const struct fleet_answer *answer)
{
	struct share *share = context;
	struct gathering *gathering = share->gathering;
	json_t *result = json_object_get(answer->reply, "result");

	for (size_t i = 0; *share->site && i < json_array_size(result); i++)
		json_object_set_new(json_array_get(result, i), "site", json_string(share->site));
	json_array_extend(gathering->list, result);
	if (!result && !answer->absent && gathering->request) {
		on_result(gathering->request, answer);
		gathering->request = NULL;
	}
	leave(gathering);
	free(share);
}

static struct fleet_question list_question(const char *verb, json_t *body)
{
	return (struct fleet_question){ .verb = verb,
					.body = body ? json_copy(body) : json_object(),
					.timeout_ms = CAMERA_SNAPSHOT_MS };
}

static void ask_share(struct fleet *fleet, struct gathering *gathering, const char *site,
		      const char *verb, json_t *body)
{
	struct share *share = NEW(struct share);
	const struct fleet_question question = list_question(verb, body);

	share->gathering = gathering;
	TEXT_SET(share->site, "%s", site);
	gathering->waiting++;
	fleet_ask_client(fleet, site, CAMERAD, &question, on_share, share);
}

static void find_result(void *result, const struct scan_member *member)
{
	if (member->name_length == strlen("\"result\"") &&
	    strncmp(member->name, "\"result\"", member->name_length) == 0)
		*(struct scan_member *)result = *member;
}

/* To parse thousands of sightings and write them again would keep safety commands waiting. */
static void on_only_share(void *request, const struct fleet_answer *answer)
{
	const char *text = answer->bytes;
	struct scan_member result = { 0 };

	if (answer->absent)
		http_reply_json(request, 200, json_array());
	else if (answer->length && scan_object(text, text + answer->length, find_result, &result) &&
		 result.value)
		http_reply_bytes(request, 200, HTTP_JSON, result.value, result.value_length);
	else
		on_result(request, answer);
}

static void gather(struct fleetd *fleetd, struct http_request *request, const char *verb,
		   json_t *body)
{
	json_t *sites = fleet_describe_sites(fleetd->fleet, auth_scope(request), 0);

	if (!json_array_size(sites) && scope_has(auth_scope(request), "")) {
		struct fleet_question question = list_question(verb, body);

		question.unparsed = true;
		fleet_ask_client(fleetd->fleet, "", CAMERAD, &question, on_only_share, request);
		json_decref(sites);
		return;
	}

	struct gathering *gathering = NEW(struct gathering);

	*gathering = (struct gathering){ request, json_array(), 1 };
	if (scope_has(auth_scope(request), ""))
		ask_share(fleetd->fleet, gathering, "", verb, body);
	for (size_t i = 0; i < json_array_size(sites); i++) {
		const char *name = json_get_text(json_array_get(sites, i), "name");

		if (!fleet_site_is_cut_off(fleetd->fleet, name))
			ask_share(fleetd->fleet, gathering, name, verb, body);
	}
	json_decref(sites);
	leave(gathering);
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
	gather(context, request, CAMERA_VERB_LIST, NULL);
}

void api_snapshot(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);
	json_t *query = drone ? http_checked_query(request, snapshot_params) : NULL;

	if (query)
		ask(context, request, CAMERA_VERB_SNAPSHOT, drone, json_copy(query), on_snapshot);
}

void api_sightings(struct http_request *request, void *context)
{
	const char *vehicle = http_request_param(request, "drone");
	const struct drone *drone = vehicle ? relay_find_drone(context, request, NULL) : NULL;

	if (vehicle && !drone)
		return;

	json_t *query = http_checked_query(request, sightings_params);

	if (query && drone)
		ask(context, request, CAMERA_VERB_SIGHTINGS, drone, json_copy(query), on_result);
	else if (query)
		gather(context, request, CAMERA_VERB_SIGHTINGS, query);
}

/* Frames come several times a second, so they are not logged. */
void api_detections(struct http_request *request, void *context)
{
	const struct drone *drone = relay_find_drone(context, request, NULL);
	struct error error;
	json_t *frame = drone ? http_request_json(request, &error) : NULL;

	if (frame)
		ask(context, request, CAMERA_VERB_FRAME, drone, json_pack("{sO}", "frame", frame),
		    on_result);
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
static const struct drone *drone_of_topic(const struct fleetd *fleetd, const char *id,
					  const char *topic)
{
	size_t length = *topic == '/' ? strcspn(topic + 1, "/") : 0;
	const struct plugin *plugin = plugins_find(fleetd->plugins, id);
	char name[NAME_SIZE + 1];
	bool ambiguous;

	if (!plugin || !length || strcmp(topic + 1 + length, TOPIC_SUFFIX) != 0)
		return NULL;
	TEXT_SET(name, "%.*s", (int)length, topic + 1);
	return fleet_resolve(fleetd->fleet, plugin->sites, id, name, &ambiguous);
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
	const struct drone *drone =
		drone_of_topic(fleetd, caller->plugin, json_get_text(query, "topic"));

	if (!query)
		return;
	if (!drone)
		http_reply_error(request, 404, "topic must be /VEHICLE" TOPIC_SUFFIX);
	else if (!drone_job_is_ours(drone) ||
		 strcmp(json_get_text(drone_job(drone), "plugin"), caller->plugin) != 0)
		http_reply_error(request, 403, "%s has no job on %s", caller->plugin, drone->name);
	else
		ask(fleetd, request, CAMERA_VERB_SNAPSHOT, drone, json_copy(query), on_snapshot);
}
