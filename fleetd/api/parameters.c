/* An autopilot's parameters, as its link reads and sets them. */
#include "fleetd/api/relay.h"
#include "libcommon/parameters/file.h"

#include <stdlib.h>
#include <string.h>

#define SET "param_set"

static const char *const format_names[] = {
	[PARAMETERS_MISSION_PLANNER] = "param", [PARAMETERS_QGROUNDCONTROL] = "params", NULL
};

static const struct param list_params[] = { { .name = "format", .type = PARAM_TEXT }, { 0 } };
static const struct param set_params[] = {
	{ .name = "value", .type = PARAM_NUMBER, .required = true }, { 0 }
};

/* NULL means that the request has been answered. */
static const struct drone *find_drone(struct fleetd *fleetd, struct http_request *request,
				      const char *action)
{
	struct drone *drone = relay_find_drone(fleetd, request, action);

	if (!drone || drone_status(drone)->features[FEATURE_PARAMETERS])
		return drone;
	auth_refuse(fleetd, request, 422, drone->name, action, NULL,
		    "only a MAVLink vehicle has parameters");
	return NULL;
}

/* Reading */

struct reader {
	struct http_request *request;
	int format;		    /* -1 for JSON */
	struct parameter_list file; /* to compare with, or empty */
};

static void reply_report(const struct reader *reader, json_t *report)
{
	struct parameter_list list =
		parameter_list_from_json(json_object_get(report, "parameters"));

	if (reader->file.count) {
		http_reply_json(reader->request, 200, parameter_compare(&list, &reader->file));
	} else if (reader->format >= 0) {
		char *text = parameter_file_write(&list, reader->format,
						  (int)json_get_integer(report, "sysid"),
						  json_get_text(report, "model"));

		http_reply_bytes(reader->request, 200, "text/plain; charset=utf-8", text,
				 strlen(text));
		free(text);
	} else {
		http_reply_json(reader->request, 200, json_incref(report));
	}
	parameter_list_clear(&list);
}

static void on_read(void *context, const struct fleet_answer *answer)
{
	struct reader *reader = context;
	json_t *report = json_object_get(answer->reply, "report");

	if (report)
		reply_report(reader, report);
	else
		http_reply_error(reader->request,
				 !answer->reply				  ? answer->status
				 : json_get_bool(answer->reply, "absent") ? 404
									  : 503,
				 "%s", answer->message);
	parameter_list_clear(&reader->file);
	free(reader);
}

/* An empty name asks for all. */
static void ask(struct fleetd *fleetd, const struct drone *drone, const char *name,
		const struct reader *reader)
{
	const struct fleet_question question = { .verb = "parameters",
						 .vehicle = drone->address,
						 .body = json_pack("{ss}", "name", name),
						 .timeout_ms = DRIVER_MAX_MS };

	fleet_ask_link(fleetd->fleet, &question, on_read, xmemdup(reader, sizeof(*reader)));
}

void api_parameters(struct http_request *request, void *context)
{
	const struct drone *drone = find_drone(context, request, NULL);
	const json_t *query = drone ? http_checked_query(request, list_params) : NULL;
	const char *format = json_get_text(query, "format");
	const struct reader reader = { .request = request,
				       .format = text_index(format_names, format) };

	if (query && *format && reader.format < 0)
		http_reply_error(
			request, 422,
			"format must be param for Mission Planner, or params for QGroundControl");
	else if (query)
		ask(context, drone, "", &reader);
}

void api_parameter(struct http_request *request, void *context)
{
	const struct drone *drone = find_drone(context, request, NULL);
	char name[PARAMETER_NAME_SIZE];
	struct error error;

	if (drone && parameter_read_name(http_request_param(request, "name"), name, &error))
		ask(context, drone, name, &(struct reader){ .request = request, .format = -1 });
	else if (drone)
		http_reply_error(request, 422, "%s", error.text);
}

void api_compare_parameters(struct http_request *request, void *context)
{
	const struct drone *drone = find_drone(context, request, NULL);
	struct reader reader = { .request = request };
	struct error error;
	size_t length;

	if (!drone)
		return;

	const char *text = http_request_body(request, &length);

	if (parameter_file_parse(length ? text : "", length, &reader.file, &error))
		ask(context, drone, "", &reader);
	else
		http_reply_error(request, 422, "%s", error.text);
}

/* Setting */

static void on_set(struct relay *relay, const struct jobs_reply *reply)
{
	http_reply_json(relay->request, 200, json_incref(json_object_get(reply->answer, "report")));
	relay_free(relay);
}

void api_set_parameter(struct http_request *request, void *context)
{
	const struct drone *drone = find_drone(context, request, SET);
	json_t *body = drone ? relay_checked_body(context, request, drone, SET, set_params) : NULL;
	char name[PARAMETER_NAME_SIZE];
	struct error error;

	if (!body)
		return;
	if (!parameter_read_name(http_request_param(request, "name"), name, &error)) {
		auth_refuse(context, request, 422, drone->name, SET, NULL, "%s", error.text);
		json_decref(body);
		return;
	}

	struct relay *relay = relay_new(context, request, drone, SET);

	json_object_set_new(body, "name", json_string(name));
	relay->args = body;
	relay_driver(relay, (struct driver_request){ .payload = json_incref(body) }, on_set);
}
