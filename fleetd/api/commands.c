/* Commands, and taking and releasing control. */
#include "fleetd/api/relay.h"
#include "fleetd/fleet/order.h"
#include "libcommon/base/clock.h"

static const struct param force_params[] = {
	{ .name = "force", .type = PARAM_BOOL, .fallback = "false" },
	{ 0 },
};

static void send_command(struct relay *relay, const struct drone *drone,
			 const struct command *command)
{
	const struct jobs_request asked = {
		.kind = REQUEST_COMMAND,
		.command = command_to_json(command),
		.name = relay->action,
		.args = relay->args,
		.job = http_request_header(relay->request, JOB_HEADER),
		.pilot = relay_pilot(relay->fleetd, relay->request, drone),
	};

	relay_ask(relay, asked, relay_reply_done);
	json_decref(asked.command);
}

static json_t *read_order(struct http_request *request, const struct order_type *type,
			  struct drone *drone, struct command *out, struct error *error)
{
	/* A safety command is never refused or delayed because of its request body. */
	if (command_is_safety(type->kind)) {
		*out = command_of(type->kind);
		return json_object();
	}

	const json_t *given = http_request_json(request, error);

	return given ? order_translate(type, given, drone, clock_now_ms(), out, error) : NULL;
}

void api_command(struct http_request *request, void *context)
{
	const char *name = http_request_param(request, "command");
	const struct order_type *type = order_type_named(name);
	struct command command;
	struct error error;

	if (!type) {
		auth_refuse(context, request, 404, http_request_param(request, "drone"), "command",
			    NULL, "no such command: %.40s", name);
		return;
	}

	struct drone *drone = relay_find_drone(context, request, type->name);

	if (!drone)
		return;

	json_t *args = read_order(request, type, drone, &command, &error);

	if (args) {
		struct relay *relay = relay_new(context, request, drone, type->name);

		relay->args = args;
		send_command(relay, drone, &command);
		mission_clear(&command.route);
	} else {
		auth_refuse(context, request, 422, drone->name, type->name, NULL, "%s", error.text);
	}
}

static void on_control(struct relay *relay, const struct jobs_reply *reply)
{
	http_reply_json(relay->request, 200,
			json_pack("{ss so ss*}", "drone", relay->vehicle, "controller",
				  json_text_or_null(reply->controller), "message",
				  *reply->message ? reply->message : NULL));
	relay_free(relay);
}

void api_control(struct http_request *request, void *context)
{
	bool take = http_request_method(request) == HTTP_POST;
	const char *action = take ? "take_control" : "release_control";
	struct drone *drone = relay_find_drone(context, request, action);
	json_t *query =
		drone ? relay_checked_query(context, request, drone, action, force_params) : NULL;
	json_t *body =
		query ? relay_checked_body(context, request, drone, action, force_params) : NULL;
	bool force = json_get_bool(query, "force") || json_get_bool(body, "force");

	json_decref(query);
	if (!body)
		return;
	json_decref(body);
	relay_ask(relay_new(context, request, drone, action),
		  (struct jobs_request){ take ? REQUEST_TAKE : REQUEST_RELEASE, .force = force },
		  on_control);
}
