#include "fleetd/api/relay.h"

#include "fleetd/api/pilot_requests.h"

#include <stdlib.h>
#include <string.h>

/* Some clients close their side as soon as they have sent, and still wait for the answer. */
enum { LATE_MS = 3000, LATE_IF_LEFT_MS = 250 };

struct drone *relay_find_drone(struct fleetd *fleetd, struct http_request *request,
			       const char *action)
{
	const char *name = http_request_param(request, "drone");
	bool ambiguous;
	struct drone *drone = auth_resolve(fleetd, request, name, &ambiguous);
	char bare[NAME_SIZE];
	struct error why;
	int status = 503;

	if (drone)
		return drone;
	if (!site_split_address(name, bare)) {
		status = 404;
		error_set(&why, "no such drone: a name is " NAME_RULE);
	} else if (ambiguous) {
		status = 409;
		error_set(&why, AMBIGUOUS_NAME);
	} else if (fleet_is_connected(fleetd->fleet)) {
		status = 404;
		error_set(&why, "no such drone: %s", name);
	} else if (action && http_request_method(request) != HTTP_GET) {
		error_set(&why, "not sent: brokerd is away");
	} else {
		error_set(&why, "nothing is known of %s: brokerd is away", name);
	}
	auth_refuse(fleetd, request, status, name, action, NULL, "%s", why.text);
	return NULL;
}

static json_t *check_or_refuse(struct fleetd *fleetd, struct http_request *request,
			       const struct drone *drone, const char *action,
			       const struct param *table,
			       json_t *(*read)(struct http_request *, struct error *))
{
	struct error error;
	const json_t *given = read(request, &error);
	json_t *checked = given ? params_check(table, given, PARAMS_IGNORE_UNKNOWN, &error) : NULL;

	if (!checked)
		auth_refuse(fleetd, request, 422, drone->name, action, NULL, "%s", error.text);
	return checked;
}

json_t *relay_checked_body(struct fleetd *fleetd, struct http_request *request,
			   const struct drone *drone, const char *action, const struct param *table)
{
	return check_or_refuse(fleetd, request, drone, action, table, http_request_json);
}

json_t *relay_checked_query(struct fleetd *fleetd, struct http_request *request,
			    const struct drone *drone, const char *action,
			    const struct param *table)
{
	return check_or_refuse(fleetd, request, drone, action, table, http_request_query);
}

struct relay *relay_new(struct fleetd *fleetd, struct http_request *request,
			const struct drone *drone, const char *action)
{
	struct relay *relay = NEW(struct relay);

	*relay = (struct relay){ .fleetd = fleetd, .request = request, .action = action };
	TEXT_SET(relay->vehicle, "%s", drone ? drone->name : "");
	TEXT_SET(relay->arbiter, "%s", drone ? drone_arbiter(drone) : JOBS_LOCAL_ARBITER);
	return relay;
}

void relay_free(struct relay *relay)
{
	json_decref(relay->args);
	json_decref(relay->job);
	json_decref(relay->kept);
	free(relay);
}

static void on_answer(void *context, const struct fleet_answer *answer)
{
	struct relay *relay = context;

	if (answer->status == 200) {
		relay->agreed(relay, answer->reply);
		return;
	}
	if (answer->reply)
		http_reply_error(relay->request, answer->status, "%s", answer->message);
	else
		auth_refuse(relay->fleetd, relay->request, answer->status,
			    *relay->vehicle ? relay->vehicle : NULL, relay->action, relay->args,
			    "%s", answer->message);
	relay_free(relay);
}

void relay_sign(struct http_request *request, const char *vehicle, json_t *body)
{
	const struct caller *caller = auth_caller(request);

	json_object_update_new(body,
			       json_pack("{ss ss ss ss*}", "vehicle", vehicle, "operator",
					 caller->name, "role", caller_role_names[caller->role],
					 "plugin", *caller->plugin ? caller->plugin : NULL));
}

void relay_name_pilot(const struct fleetd *fleetd, struct http_request *request,
		      const struct drone *drone, json_t *body)
{
	const struct plugin *plugin = plugins_find(fleetd->plugins, auth_caller(request)->plugin);
	const char *pilot = plugin ? pilot_asking_about(plugin, drone) : NULL;

	if (pilot)
		json_object_set_new(body, "pilot", json_string(pilot));
}

bool relay_is_timely(const struct http_request *request, struct error *error)
{
	int64_t age_ms = http_request_age_ms(request);

	if (age_ms >= LATE_IF_LEFT_MS && http_request_client_left(request))
		return FAIL(error, "not sent: its client left before fleetd could read it");
	return age_ms < LATE_MS ||
	       FAIL(error, "not sent: it waited %.1f s for fleetd", (double)age_ms / 1000);
}

/* A release does so by letting plugins start jobs. */
static bool may_set_moving(const struct fleet_question *question)
{
	static const char *const verbs[] = { "command", "start", "release", NULL };

	return (text_index(verbs, question->verb) >= 0 && !question->urgent) ||
	       json_get_bool(question->body, "moves") ||
	       json_get_integer(question->body, "lasts_ms");
}

struct fleet_question relay_command_question(const struct command *command)
{
	return (struct fleet_question){
		.verb = "command",
		.body = json_pack("{so}", "command", command_to_json(command)),
		.timeout_ms = command_patience_ms(command->kind) + ARBITER_MARGIN_MS,
		.urgent = command_is_safety(command->kind),
	};
}

void relay_ask(struct relay *relay, struct fleet_question question, relay_agreed *agreed)
{
	struct error late;

	if (may_set_moving(&question) && !relay_is_timely(relay->request, &late)) {
		json_decref(question.body);
		on_answer(relay, &(struct fleet_answer){ .status = 503, .message = late.text });
		return;
	}
	relay_sign(relay->request, relay->vehicle, question.body);
	question.arbiter = relay->arbiter;
	question.vehicle = relay->vehicle;
	relay->agreed = agreed;
	fleet_ask(relay->fleetd->fleet, &question, on_answer, relay);
}

void relay_reply_job(struct relay *relay, json_t *reply)
{
	http_reply_json(relay->request, 200, json_incref(json_object_get(reply, "job")));
	relay_free(relay);
}

void relay_reply_done(struct relay *relay, json_t *reply)
{
	http_reply_json(relay->request, 200,
			json_pack("{ss ss sb ss sO* sO*}", "drone", relay->vehicle, "command",
				  relay->action, "ok", true, "message",
				  json_get_text(reply, "message"), "task",
				  json_object_get(reply, "task"), "warnings",
				  json_object_get(reply, "warnings")));
	relay_free(relay);
}

void relay_driver(struct relay *relay, struct driver_request request, relay_agreed *agreed)
{
	int64_t timeout_ms = request.timeout_ms ? request.timeout_ms : DRIVER_DEFAULT_MS;
	const struct fleet_question question = {
		.verb = "driver",
		.body = json_pack("{ss sO* so* so* so* sb sI}", "name", relay->action, "args",
				  relay->args, "payload", request.payload, "points", request.points,
				  "heights", request.heights, "moves", request.moves, "timeout_ms",
				  (json_int_t)timeout_ms),
		.timeout_ms = timeout_ms + ARBITER_MARGIN_MS,
	};

	relay_ask(relay, question, agreed);
}

void relay_grant(struct relay *relay, int64_t id, int64_t lasts_ms, relay_agreed *agreed)
{
	const struct fleet_question question = {
		.verb = "grant",
		.body = json_pack("{ss sI sI}", "name", relay->action, "id", (json_int_t)id,
				  "lasts_ms", (json_int_t)lasts_ms),
	};

	relay_ask(relay, question, agreed);
}
