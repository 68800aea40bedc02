/* A RoveComm rover's own routes. What changes the rover goes through its arbiter; what only reads,
 * and the frames of a granted stream, go straight to its link. */
#include "fleetd/api/relay.h"
#include "libcommon/jobs/grant.h"
#include "libcommon/rove/packet.h"
#include "libcommon/rove/protocol.h"

#include <stdlib.h>
#include <string.h>

enum {
	FRAME_TIMEOUT_MS = 300, /* an older one must not move the wheels */
	LOGGED_VALUES = 32,
	NAME_LENGTH = 128,
	LEG_TIMEOUT_MS = 35000,
};

static struct drone *find_rover(struct fleetd *fleetd, struct http_request *request,
				const char *action)
{
	struct drone *drone = relay_find_drone(fleetd, request, action);

	if (!drone || drone_status(drone)->features[FEATURE_ROVECOMM])
		return drone;
	auth_refuse(fleetd, request, 422, drone->name, action, NULL, "%s is not a RoveComm rover",
		    drone->name);
	return NULL;
}

/* Straight to the link */

/* Written here, because a packet's values have more digits than our other JSON keeps. */
static void reply_as_link(struct http_request *request, const struct fleet_answer *answer,
			  int refusal)
{
	if (answer->status != 200 || !json_get_bool(answer->reply, "ok")) {
		http_reply_error(request, answer->status == 200 ? refusal : answer->status, "%s",
				 answer->message);
		return;
	}

	char *text = must(json_dumps(answer->reply, JSON_COMPACT));

	http_reply_bytes(request, 200, HTTP_JSON, text, strlen(text));
	free(text);
}

static void on_link_answer(void *request, const struct fleet_answer *answer)
{
	reply_as_link(request, answer, 422);
}

static void inquire(struct fleetd *fleetd, struct http_request *request, const char *verb,
		    json_t *body)
{
	struct drone *drone = body ? find_rover(fleetd, request, NULL) : NULL;

	if (drone)
		fleet_ask_link(fleetd->fleet,
			       &(struct fleet_question){ .vehicle = drone->address,
							 .verb = verb,
							 .body = json_incref(body) },
			       on_link_answer, request);
}

void api_rove(struct http_request *request, void *context)
{
	inquire(context, request, ROVE_VERB_DESCRIBE, json_null());
}

void api_rove_packets(struct http_request *request, void *context)
{
	static const struct param params[] = {
		{ .name = "after", .type = PARAM_INTEGER, .fallback = "0" },
		{ .name = "packet", .type = PARAM_TEXT, .max = NAME_LENGTH },
		{ 0 },
	};

	inquire(context, request, ROVE_VERB_PACKETS, http_checked_query(request, params));
}

void api_rove_ping(struct http_request *request, void *context)
{
	static const struct param params[] = {
		{ .name = "board", .type = PARAM_TEXT, .required = true, .max = NAME_LENGTH },
		{ 0 },
	};

	inquire(context, request, ROVE_VERB_PING, http_checked_body(request, params));
}

static void on_frame_answer(void *request, const struct fleet_answer *answer)
{
	reply_as_link(request, answer, 409);
}

void api_rove_frame(struct http_request *request, void *context)
{
	static const struct param params[] = {
		{ .name = "grant", .type = PARAM_INTEGER, .required = true },
		{ .name = "left", .type = PARAM_NUMBER, .min = -1, .max = 1 },
		{ .name = "right", .type = PARAM_NUMBER, .min = -1, .max = 1 },
		{ 0 },
	};
	struct fleetd *fleetd = context;
	json_t *frame = http_checked_body(request, params);
	struct drone *drone = frame ? find_rover(fleetd, request, NULL) : NULL;

	if (!drone)
		return;
	json_object_set_new(frame, "operator", json_string(auth_caller(request)->name));
	fleet_ask_link(fleetd->fleet,
		       &(struct fleet_question){ .vehicle = drone->address,
						 .verb = ROVE_VERB_FRAME,
						 .body = json_incref(frame),
						 .timeout_ms = FRAME_TIMEOUT_MS },
		       on_frame_answer, request);
}

/* Through the arbiter */

/* Its args are the checked body. NULL means that the request has been answered. */
static struct relay *open_relay(struct fleetd *fleetd, struct http_request *request,
				const char *action, const struct param *params)
{
	struct drone *drone = find_rover(fleetd, request, action);
	json_t *body = drone ? relay_checked_body(fleetd, request, drone, action, params) : NULL;
	struct relay *relay = body ? relay_new(fleetd, request, drone, action) : NULL;

	if (relay)
		relay->args = body;
	return relay;
}

static void refuse(struct relay *relay, const char *message)
{
	auth_refuse(relay->fleetd, relay->request, 422, relay->vehicle, relay->action, relay->args,
		    "%s", message);
	relay_free(relay);
}

/* For a member that may be a number or a label, which only the link can check. */
static void pass_on(struct relay *relay, const char *key)
{
	struct error error;
	json_t *value = params_member(http_request_json(relay->request, &error), key);

	if (json_is_number(value) ||
	    (json_is_string(value) && json_string_length(value) <= NAME_LENGTH))
		json_object_set(relay->args, key, value);
	else if (value && !json_is_null(value))
		json_object_set_new(relay->args, key, json_false());
}

static void ask_driver(struct relay *relay)
{
	relay_driver(relay, (struct driver_request){ .payload = json_incref(relay->args) },
		     relay_reply_done);
}

/* On the bus a number keeps ten digits, and a text all of them. */
static json_t *exact_values(const json_t *values)
{
	json_t *exact = json_array();
	json_t *value;
	size_t i;

	json_array_foreach(values, i, value)
		json_array_append_new(exact, json_is_real(value)
						     ? json_sprintf("%.17g", json_real_value(value))
						     : json_incref(value));
	return exact;
}

void api_rove_send(struct http_request *request, void *context)
{
	static const struct param params[] = {
		{ .name = "packet", .type = PARAM_TEXT, .required = true, .max = NAME_LENGTH },
		{ .name = "values",
		  .type = PARAM_ARRAY,
		  .fallback = "[]",
		  .max = ROVE_MAX_PAYLOAD },
		{ .name = "tcp", .type = PARAM_BOOL },
		{ .name = "rate", .type = PARAM_NUMBER, .min = 0.1, .max = ROVE_MAX_HZ },
		{ 0 },
	};
	struct relay *relay = open_relay(context, request, ROVE_SEND, params);

	if (!relay)
		return;

	json_t *values = json_object_get(relay->args, "values");
	json_t *payload = json_copy(relay->args);

	json_object_set_new(payload, "values", exact_values(values));
	if (json_array_size(values) > LOGGED_VALUES)
		json_object_set_new(relay->args, "values",
				    json_sprintf("%zu values", json_array_size(values)));
	relay_driver(relay, (struct driver_request){ .payload = payload }, relay_reply_done);
}

void api_rove_leg(struct http_request *request, void *context)
{
	static const char *const kinds[] = { "marker", "object", NULL };
	static const struct param params[] = {
		{ .name = "kind", .type = PARAM_TEXT, .required = true, .max = NAME_LENGTH },
		{ .name = "lat", .type = PARAM_NUMBER, .required = true, .min = -90, .max = 90 },
		{ .name = "lon", .type = PARAM_NUMBER, .required = true, .min = -180, .max = 180 },
		{ .name = "radius", .type = PARAM_NUMBER, .max = ROVE_MAX_SEARCH_M },
		{ 0 },
	};
	struct relay *relay = open_relay(context, request, ROVE_LEG, params);

	if (!relay)
		return;
	if (text_index(kinds, json_get_text(relay->args, "kind")) < 0) {
		refuse(relay, "kind must be marker or object");
		return;
	}
	pass_on(relay, "target");
	relay_driver(relay,
		     (struct driver_request){
			     .payload = json_incref(relay->args),
			     .points = json_pack("[[ff]]", json_get_number(relay->args, "lat"),
						 json_get_number(relay->args, "lon")),
			     .moves = true,
			     .timeout_ms = LEG_TIMEOUT_MS,
		     },
		     relay_reply_done);
}

void api_rove_logging(struct http_request *request, void *context)
{
	static const struct param params[] = {
		{ .name = "levels", .type = PARAM_ARRAY, .required = true, .min = 3, .max = 3 },
		{ 0 },
	};
	struct relay *relay = open_relay(context, request, ROVE_LOGGING, params);

	if (relay)
		ask_driver(relay);
}

void api_rove_lighting(struct http_request *request, void *context)
{
	static const struct param params[] = {
		{ .name = "color", .type = PARAM_ARRAY, .min = 3, .max = 3 },
		{ .name = "brightness", .type = PARAM_INTEGER, .max = UINT8_MAX },
		{ .name = "text", .type = PARAM_TEXT, .max = 1024 },
		{ 0 },
	};
	struct relay *relay = open_relay(context, request, ROVE_LIGHTING, params);

	if (relay) {
		pass_on(relay, "state");
		ask_driver(relay);
	}
}

void api_rove_home(struct http_request *request, void *context)
{
	static const struct param none[] = { { 0 } };
	struct relay *relay = open_relay(context, request, ROVE_HOME, none);

	if (relay)
		ask_driver(relay);
}

static void on_grant(struct relay *relay, const struct jobs_reply *reply)
{
	http_reply_json(relay->request, 200,
			json_pack("{sI sf}", "grant", (json_int_t)reply->grant.id, "seconds",
				  (double)reply->grant.lasts_ms / 1000));
	relay_free(relay);
}

static void ask_grant(struct http_request *request, struct fleetd *fleetd, const char *stream)
{
	static const struct param params[] = {
		{ .name = "grant", .type = PARAM_INTEGER, .fallback = "0" },
		{ 0 },
	};
	struct relay *relay = open_relay(fleetd, request, stream, params);

	if (relay)
		relay_grant(relay, json_get_integer(relay->args, "grant"),
			    http_request_method(request) == HTTP_DELETE ? 0 : GRANT_DEFAULT_MS,
			    on_grant);
}

void api_rove_drive(struct http_request *request, void *context)
{
	ask_grant(request, context, ROVE_STREAM_DRIVE);
}

void api_rove_repeat(struct http_request *request, void *context)
{
	ask_grant(request, context, ROVE_STREAM_SEND);
}
