/* A request's JSON, checked and put into the arbiter's terms. */
#include "jobd/service/visit.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/grant.h"

#include <string.h>
#include <time.h>

static bool is_absent_or(const json_t *json, const char *key, json_type type)
{
	const json_t *member = json_object_get(json, key);

	return !member || json_is_null(member) || json_typeof(member) == type;
}

bool visit_read_caller(const json_t *json, struct caller *caller, struct error *error)
{
	const char *name = json_get_text(json, "operator");
	const char *plugin = json_get_text(json, "plugin");
	const char *pilot = json_get_text(json, "pilot");
	int role = text_index(caller_role_names, json_get_text(json, "role"));

	if (!name_is_valid(name))
		return FAIL(error, "operator must be " NAME_RULE);
	if (role < 0)
		return FAIL(error, "role must be viewer, pilot, admin, plugin or system");
	if (role == CALLER_PLUGIN && !name_is_valid(plugin))
		return FAIL(error, "plugin must be " NAME_RULE);
	if (*pilot && !name_is_valid(pilot))
		return FAIL(error, "pilot must be " NAME_RULE);
	TEXT_SET(caller->name, "%s", name);
	TEXT_SET(caller->plugin, "%s", plugin);
	caller->role = role;
	if (role == CALLER_PLUGIN)
		TEXT_SET(caller->pilot, "%s", pilot);
	return true;
}

/* Random digits would collide at hundreds of jobs a second, so they count from a random start. */
static void name_job(struct service *service, char id[JOB_ID_SIZE])
{
	time_t now = clock_wall_ms() / 1000;
	char stamp[16];
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", gmtime_r(&now, &utc));
	text_format(id, JOB_ID_SIZE, "%s-%06x", stamp, service->job_count++ & 0xffffff);
}

static bool read_start(struct visit *visit, struct error *error)
{
	const json_t *kind = json_object_get(visit->json, "kind");
	const json_t *needs = json_object_get(kind, "needs");
	struct request *request = &visit->request;

	request->plugin = json_get_text(kind, "id");
	request->plugin_operator = json_get_text(kind, "operator");
	request->onboard_mode = json_get_text(kind, "onboard_mode");
	if (!name_is_valid(request->plugin) || !name_is_valid(request->plugin_operator))
		return FAIL(error, "the plugin's id and operator must be " NAME_RULE);
	if (!is_absent_or(visit->json, "args", JSON_OBJECT))
		return FAIL(error, "args must be an object");
	for (size_t i = 0; i < json_array_size(needs); i++) {
		int need = text_index(command_names, json_string_value(json_array_get(needs, i)));

		if (need < 0 || need >= COMMAND_PUBLIC_KINDS)
			return FAIL(error, "need %zu is not a command", i + 1);
		request->needs |= 1U << need;
	}
	if (*json_get_text(visit->json, "key"))
		keys_describe(visit->json, &visit->key);
	name_job(visit->service, visit->new_job);
	request->job = visit->new_job;
	return true;
}

static size_t merged_links_size(const struct visit *visit)
{
	json_t *links = json_copy(json_object_get(visit->vehicle->job, "links"));

	json_object_update(links, json_object_get(visit->json, "links"));

	size_t size = json_dumpb(links, NULL, 0, JSON_WIRE);

	json_decref(links);
	return size;
}

static bool read_job_change(struct visit *visit, struct error *error)
{
	const json_t *json = visit->json;
	const char *word = json_get_text(json, "result");
	int result = *word ? text_index(job_result_names, word) : RESULT_COMPLETED;

	if (result < 0 || !is_absent_or(json, "result", JSON_STRING))
		return FAIL(error, "result must be completed, stopped, failsafe or failed");
	if (!is_absent_or(json, "text", JSON_STRING) ||
	    strlen(json_get_text(json, "text")) > MAX_TEXT_BYTES)
		return FAIL(error, "text must be a string of at most %d bytes", MAX_TEXT_BYTES);
	if (!is_absent_or(json, "links", JSON_OBJECT) ||
	    (json_object_size(json_object_get(json, "links")) &&
	     merged_links_size(visit) > MAX_LINKS_BYTES))
		return FAIL(error, "links must be an object of at most %d bytes", MAX_LINKS_BYTES);
	visit->request.result = result;
	visit->request.reason = json_get_text(json, "reason");
	return true;
}

static bool read_name(const struct visit *visit, struct error *error)
{
	return name_is_valid(json_get_text(visit->json, "name")) ||
	       FAIL(error, "name must be " NAME_RULE);
}

static bool read_driver(struct visit *visit, struct error *error)
{
	int64_t timeout_ms = json_get_integer(visit->json, "timeout_ms");

	if (timeout_ms < 0 || timeout_ms > DRIVER_MAX_MS)
		return FAIL(error, "timeout_ms must be at most %d", DRIVER_MAX_MS);
	if (!is_absent_or(visit->json, "points", JSON_ARRAY) ||
	    !is_absent_or(visit->json, "heights", JSON_ARRAY) ||
	    json_array_size(json_object_get(visit->json, "points")) > MISSION_MAX_ITEMS)
		return FAIL(error, "points and heights must be lists, of at most %d points",
			    MISSION_MAX_ITEMS);
	visit->patience_ms = timeout_ms ? timeout_ms : DRIVER_DEFAULT_MS;
	visit->request.moves = json_get_bool(visit->json, "moves");
	return read_name(visit, error);
}

static bool read_grant(struct visit *visit, struct error *error)
{
	struct request *request = &visit->request;

	request->stream = json_get_text(visit->json, "name");
	request->grant = json_get_integer(visit->json, "id");
	request->lasts_ms = json_get_integer(visit->json, "lasts_ms");
	if (request->lasts_ms < 0 || request->lasts_ms > GRANT_MAX_MS)
		return FAIL(error, "a grant lasts at most %d s", GRANT_MAX_MS / 1000);
	return read_name(visit, error);
}

static bool read_service(struct visit *visit, struct error *error)
{
	const json_t *in_service = json_object_get(visit->json, "in_service");

	visit->request.in_service = json_is_true(in_service);
	visit->request.force = json_get_bool(visit->json, "stop_job");
	visit->request.reason = json_get_text(visit->json, "reason");
	return json_is_boolean(in_service) || FAIL(error, "in_service must be true or false");
}

bool visit_read_details(struct visit *visit, struct error *error)
{
	struct request *request = &visit->request;

	switch (request->kind) {
	case REQUEST_COMMAND:
		if (!command_from_json(json_object_get(visit->json, "command"), &visit->command,
				       error))
			return false;
		request->command = visit->command.kind;
		visit->patience_ms = command_patience_ms(request->command);
		return true;
	case REQUEST_DRIVER:
		return read_driver(visit, error);
	case REQUEST_GRANT:
		return read_grant(visit, error);
	case REQUEST_SERVICE:
		return read_service(visit, error);
	case REQUEST_START:
		return read_start(visit, error);
	case REQUEST_UPDATE:
	case REQUEST_END:
		return read_job_change(visit, error);
	default:
		request->of = json_string_value(json_object_get(visit->json, "of"));
		request->force = json_get_bool(visit->json, "force");
		request->if_able = json_get_bool(visit->json, "if_able");
		return true;
	}
}

static bool names_job(const struct request *request)
{
	return request->kind == REQUEST_UPDATE || request->kind == REQUEST_END;
}

bool visit_find_vehicle(struct visit *visit, struct error *error)
{
	struct request *request = &visit->request;
	const char *name = json_get_text(visit->json, "vehicle");

	request->job = json_get_text(visit->json, names_job(request) ? "id" : "job");
	if (names_job(request)) {
		visit->vehicle = table_get(&visit->service->jobs, request->job);
		return visit->vehicle || FAIL(error, "the job %.40s is not active", request->job);
	}
	visit->vehicle = table_get(&visit->service->vehicles, name);
	if (!visit->vehicle && visit->service->vehicles.count >= MAX_VEHICLES)
		return FAIL(error, "'%.40s' is not among the %d vehicles that jobd has room for",
			    name, MAX_VEHICLES);
	return visit->vehicle || FAIL(error, "no such vehicle: '%.40s'", name);
}
