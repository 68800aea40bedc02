/* One call for many vehicles, with a result for each. All are asked at once, so that none waits for
 * one that does not answer. */
#include "fleetd/api/relay.h"
#include "fleetd/store/history.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAMES = 10000 };

enum job_policy { JOBS_FINISH, JOBS_STOP, JOBS_RETURN };
static const char *const policy_names[] = { "finish", "stop", "return", NULL };

#define SELECTION                                                                  \
	{ .name = "drones", .type = PARAM_ARRAY, .min = 1, .max = MAX_NAMES },     \
	{                                                                          \
		.name = "site", .type = PARAM_TEXT, .min = 1, .max = NAME_SIZE - 1 \
	}

static const struct param command_params[] = { SELECTION, { 0 } };
static const struct param service_params[] = {
	SELECTION,
	{ .name = "in_service", .type = PARAM_BOOL, .required = true },
	{ .name = "reason", .type = PARAM_TEXT, .max = 120 },
	{ .name = "jobs", .type = PARAM_TEXT, .fallback = "\"finish\"" },
	{ 0 },
};

struct member;

struct group {
	struct fleetd *fleetd;
	struct http_request *request;
	const char *action;
	void (*ask_one)(struct member *member);
	enum command_kind command;
	json_t *body;
	json_t *results;
	size_t waiting;
	bool single; /* the path names the vehicle, and its result is the whole answer */
};

struct member {
	struct group *group;
	char name[NAME_SIZE], arbiter[BUS_NAME_SIZE];
	json_t *result; /* the group's */
};

static void leave(struct group *group)
{
	if (--group->waiting)
		return;

	json_t *first = json_array_get(group->results, 0);
	bool ok = true;

	for (size_t i = 0; i < json_array_size(group->results); i++)
		ok &= json_get_bool(json_array_get(group->results, i), "ok");
	if (!group->single)
		http_reply_json(group->request, 200,
				json_pack("{sb sO}", "ok", ok, "results", group->results));
	else if (ok)
		http_reply_json(group->request, 200, json_incref(first));
	else
		http_reply_error(group->request, (int)json_get_integer(first, "status"), "%s",
				 json_get_text(first, "message"));
	json_decref(group->results);
	json_decref(group->body);
	free(group);
}

static void log_refusal(const struct group *group, const char *vehicle, const char *site,
			const char *action, const char *message)
{
	const struct activity activity = { auth_caller(group->request)->name, vehicle, action,
					   .message = message, .site = site };

	history_log(group->fleetd->history, &activity, NULL, NULL);
}

static void note(json_t *result, int status, const char *message)
{
	json_object_update_new(result, json_pack("{sb si so}", "ok", status == 200, "status",
						 status, "message", json_foreign_text(message)));
}

static void note_answer(struct member *member, const char *action,
			const struct fleet_answer *answer)
{
	struct group *group = member->group;

	note(member->result, answer->status, answer->message);
	if (!answer->arbiter_reply)
		log_refusal(group, member->name, site_of_client(member->arbiter), action,
			    answer->message);
}

static void note_job(struct member *member, const json_t *job, const char *fate)
{
	if (json_is_object(job))
		json_object_set_new(member->result, "job",
				    json_pack("{ss ss ss}", "id", json_get_text(job, "id"),
					      "plugin", json_get_text(job, "plugin"), "fate",
					      fate));
}

static void finish(struct member *member)
{
	leave(member->group);
	free(member);
}

static void ask(struct member *member, struct jobs_request asked, fleet_answer_fn *done)
{
	struct group *group = member->group;

	relay_sign(group->request, member->name, &asked);
	fleet_ask(group->fleetd->fleet, member->arbiter, asked, done, member);
}

static void command(struct member *member, enum command_kind kind, fleet_answer_fn *done)
{
	const struct command bare = command_of(kind);
	json_t *json = command_to_json(&bare);

	ask(member, (struct jobs_request){ REQUEST_COMMAND, .command = json }, done);
	json_decref(json);
}

static void on_commanded(void *context, const struct fleet_answer *answer)
{
	struct member *member = context;

	note_answer(member, member->group->action, answer);
	finish(member);
}

static void send_command(struct member *member)
{
	command(member, member->group->command, on_commanded);
}

static void release(struct member *member)
{
	ask(member, (struct jobs_request){ REQUEST_RELEASE, .if_able = true }, on_commanded);
}

static void on_sent_home(void *context, const struct fleet_answer *answer)
{
	struct member *member = context;
	const char *fate = answer->status == 200   ? "sent_home"
			   : answer->arbiter_reply ? "stopped"
						   : "unknown";
	char *message = xasprintf("%s; %s%s", json_get_text(member->result, "message"),
				  answer->status == 200 ? "" : "not sent home: ", answer->message);
	struct fleet_answer both = *answer;

	both.message = message;
	note_answer(member, command_names[COMMAND_RETURN_HOME], &both);
	note_job(member, json_object_get(member->result, "job"), fate);
	free(message);
	finish(member);
}

static enum job_policy policy_of(const json_t *body)
{
	return json_get_bool(body, "in_service")
		       ? JOBS_FINISH
		       : text_index(policy_names, json_get_text(body, "jobs"));
}

static void on_serviced(void *context, const struct fleet_answer *answer)
{
	struct member *member = context;
	const json_t *job = answer->arbiter_reply ? answer->arbiter_reply->job : NULL;
	bool running = strcmp(json_get_text(job, "status"), "running") == 0;

	note_answer(member, member->group->action, answer);
	note_job(member, job, running ? "continues" : "stopped");
	if (running && policy_of(member->group->body) == JOBS_RETURN)
		command(member, COMMAND_RETURN_HOME, on_sent_home);
	else
		finish(member);
}

static void change_service(struct member *member)
{
	const json_t *body = member->group->body;
	const struct jobs_request asked = {
		.kind = REQUEST_SERVICE,
		.in_service = json_get_bool(body, "in_service"),
		.reason = json_get_text(body, "reason"),
		.stop_job = policy_of(body) == JOBS_STOP,
	};

	json_object_set_new(member->result, "job", json_null());
	ask(member, asked, on_serviced);
}

static void add(struct group *group, const char *name)
{
	bool ambiguous;
	const struct drone *drone = auth_resolve(group->fleetd, group->request, name, &ambiguous);
	json_t *result = json_pack("{ss ss*}", "drone", drone ? drone->name : name, "site",
				   drone && *drone->site ? drone->site : NULL);

	json_array_append_new(group->results, result);
	if (!drone) {
		bool known = fleet_is_connected(group->fleetd->fleet);

		if (ambiguous)
			note(result, 409, AMBIGUOUS_NAME);
		else
			note(result, known ? 404 : 503,
			     known ? "no such drone" : "not sent: brokerd is away");
		log_refusal(group, name, NULL, group->action, json_get_text(result, "message"));
		return;
	}

	struct member *member = NEW(struct member);

	*member = (struct member){ .group = group, .result = result };
	TEXT_SET(member->name, "%s", drone->name);
	TEXT_SET(member->arbiter, "%s", drone_arbiter(drone));
	group->waiting++;
	group->ask_one(member);
}

/* The names that a body selects, as the keys of a new object; NULL on a refusal. */
static json_t *select_names(const struct fleet *fleet, const char *scope, const json_t *body,
			    struct error *error)
{
	const json_t *given = json_object_get(body, "drones");
	const char *site = json_get_text(body, "site");
	json_t *names = json_object();
	char address[ADDRESS_SIZE], bare[NAME_SIZE];
	bool ok = !(given && *site) || FAIL(error, "give drones or site, not both");

	for (size_t i = 0; ok && i < json_array_size(given); i++) {
		const char *name = json_string_value(json_array_get(given, i));

		ok = (name && site_split_address(name, bare)) ||
		     FAIL(error, "drone %zu must be " NAME_RULE, i + 1);
		if (ok)
			json_object_set_new(names, name, json_true());
	}
	FLEET_FOREACH(drone, fleet, scope)
		if (!given && scope_has(site, drone->site))
			json_object_set_new(names,
					    site_address(drone->name,
							 *drone->site ? drone->site : SITE_LOCAL,
							 address),
					    json_true());
	if (ok && (json_object_size(names) ||
		   FAIL(error, "no vehicle is known%s%s", *site ? " at the site " : "", site)))
		return names;
	json_decref(names);
	return NULL;
}

/* Unknown members are refused, because a misspelt or misplaced `drones` would mean every
 * vehicle. */
static json_t *read_body(struct http_request *request, const struct param *table,
			 struct error *error)
{
	const json_t *given =
		auth_query_is_only_site(request, error) ? http_request_json(request, error) : NULL;
	json_t *body = given ? params_check(table, given, PARAMS_REFUSE_UNKNOWN, error) : NULL;

	if (json_object_get(body, "jobs") &&
	    text_index(policy_names, json_get_text(body, "jobs")) < 0) {
		error_set(error, "jobs must be finish, stop or return");
		json_decref(body);
		return NULL;
	}
	return body;
}

static void run(struct group wanted, const struct param *table)
{
	const char *only = http_request_param(wanted.request, "drone"), *name;
	struct fleet *fleet = wanted.fleetd->fleet;
	struct error error;
	json_t *body = read_body(wanted.request, table, &error), *ignored;

	if (body && only) {
		json_object_del(body, "site");
		json_object_set_new(body, "drones", json_pack("[o]", json_foreign_text(only)));
	}

	json_t *names = body ? select_names(fleet, auth_scope(wanted.request), body, &error) : NULL;

	if (!names) {
		auth_refuse(wanted.fleetd, wanted.request,
			    body && !fleet_is_connected(fleet) ? 503 : 422, NULL, wanted.action,
			    NULL, "%s", error.text);
		json_decref(body);
		return;
	}

	struct group *group = xmemdup(&wanted, sizeof(wanted));

	group->body = body;
	group->results = json_array();
	group->single = only;
	group->waiting = 1;
	if (json_get_bool(body, "in_service"))
		group->action = "in_service";
	json_object_foreach(names, name, ignored)
		add(group, name);
	json_decref(names);
	leave(group);
}

static void command_all(struct http_request *request, void *context, enum command_kind kind)
{
	run((struct group){ context, request, command_names[kind], send_command, .command = kind },
	    command_params);
}

void api_hold_all(struct http_request *request, void *context)
{
	command_all(request, context, COMMAND_HOLD);
}

void api_return_all(struct http_request *request, void *context)
{
	command_all(request, context, COMMAND_RETURN_HOME);
}

void api_release_all(struct http_request *request, void *context)
{
	struct error late;

	if (relay_is_timely(request, &late))
		run((struct group){ context, request, "release_control", .ask_one = release },
		    command_params);
	else
		auth_refuse(context, request, 503, NULL, "release_control", NULL, "%s", late.text);
}

void api_service(struct http_request *request, void *context)
{
	run((struct group){ context, request, "out_of_service", .ask_one = change_service },
	    service_params);
}
