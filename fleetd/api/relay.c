/* Sends API requests on to jobd, and turns its replies into HTTP answers. */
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
		relay->agreed(relay, answer->arbiter_reply);
		return;
	}
	if (answer->arbiter_reply)
		http_reply_error(relay->request, answer->status, "%s", answer->message);
	else
		auth_refuse(relay->fleetd, relay->request, answer->status,
			    *relay->vehicle ? relay->vehicle : NULL, relay->action, relay->args,
			    "%s", answer->message);
	relay_free(relay);
}

void relay_sign(struct http_request *request, const char *vehicle, struct jobs_request *asked)
{
	const struct caller *caller = auth_caller(request);

	asked->vehicle = vehicle;
	asked->operator_name = caller->name;
	asked->role = caller->role;
	asked->plugin = caller->plugin;
}

const char *relay_pilot(const struct fleetd *fleetd, struct http_request *request,
			const struct drone *drone)
{
	const struct plugin *plugin = plugins_find(fleetd->plugins, auth_caller(request)->plugin);

	return plugin ? pilot_asking_about(plugin, drone) : NULL;
}

bool relay_is_timely(const struct http_request *request, struct error *error)
{
	int64_t age_ms = http_request_age_ms(request);

	if (age_ms >= LATE_IF_LEFT_MS && http_request_client_left(request))
		return FAIL(error, "not sent: its client left before fleetd could read it");
	return age_ms < LATE_MS ||
	       FAIL(error, "not sent: it waited %.1f s for fleetd", (double)age_ms / 1000);
}

/* Whether the request could set a vehicle moving. A release can, since it lets plugins start
 * jobs. */
static bool may_set_moving(const struct jobs_request *asked)
{
	return (asked->kind == REQUEST_COMMAND && !jobs_request_is_safety(asked)) ||
	       asked->kind == REQUEST_START || asked->kind == REQUEST_RELEASE || asked->moves ||
	       asked->lasts_ms;
}

void relay_ask(struct relay *relay, struct jobs_request asked, relay_agreed *agreed)
{
	struct error late;

	if (may_set_moving(&asked) && !relay_is_timely(relay->request, &late)) {
		on_answer(relay, &(struct fleet_answer){ .status = 503, .message = late.text });
		return;
	}
	relay_sign(relay->request, relay->vehicle, &asked);
	relay->agreed = agreed;
	fleet_ask(relay->fleetd->fleet, relay->arbiter, asked, on_answer, relay);
}

void relay_reply_job(struct relay *relay, const struct jobs_reply *reply)
{
	http_reply_json(relay->request, 200, json_incref(reply->job));
	relay_free(relay);
}

void relay_reply_done(struct relay *relay, const struct jobs_reply *reply)
{
	http_reply_json(relay->request, 200,
			json_pack("{ss ss sb ss so* sO*}", "drone", relay->vehicle, "command",
				  relay->action, "ok", true, "message", reply->message, "task",
				  reply->task ? json_integer(reply->task) : NULL, "warnings",
				  reply->warnings));
	relay_free(relay);
}

void relay_driver(struct relay *relay, struct driver_request request, relay_agreed *agreed)
{
	relay_ask(relay,
		  (struct jobs_request){ REQUEST_DRIVER, .name = relay->action, .args = relay->args,
					 .payload = request.payload, .points = request.points,
					 .heights = request.heights, .moves = request.moves,
					 .timeout_ms = request.timeout_ms },
		  agreed);
	json_decref(request.payload);
	json_decref(request.points);
	json_decref(request.heights);
}

void relay_grant(struct relay *relay, int64_t id, int64_t lasts_ms, relay_agreed *agreed)
{
	relay_ask(relay,
		  (struct jobs_request){ REQUEST_GRANT, .name = relay->action, .grant = id,
					 .lasts_ms = lasts_ms },
		  agreed);
}
