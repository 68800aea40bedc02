/* A request's JSON, checked and put into the arbiter's terms. */
#include "jobd/service/incoming.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/grant.h"

#include <string.h>
#include <time.h>

bool incoming_read_caller(struct incoming_request *incoming, struct error *error)
{
	const struct jobs_request *wire = &incoming->wire;
	struct caller *caller = &incoming->request.caller;

	if (!name_is_valid(wire->operator_name))
		return FAIL(error, "operator must be " NAME_RULE);
	if (wire->role == CALLER_PLUGIN && !name_is_valid(wire->plugin))
		return FAIL(error, "plugin must be " NAME_RULE);
	if (*wire->pilot && !name_is_valid(wire->pilot))
		return FAIL(error, "pilot must be " NAME_RULE);
	TEXT_SET(caller->name, "%s", wire->operator_name);
	TEXT_SET(caller->plugin, "%s", wire->plugin);
	caller->role = wire->role;
	if (wire->role == CALLER_PLUGIN)
		TEXT_SET(caller->pilot, "%s", wire->pilot);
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

static bool read_start(struct incoming_request *incoming, struct error *error)
{
	const struct jobs_plugin *kind = &incoming->wire.job_kind;
	struct request *request = &incoming->request;

	request->plugin = kind->id;
	request->plugin_operator = kind->operator_name;
	request->onboard_mode = kind->onboard_mode;
	if (!name_is_valid(request->plugin) || !name_is_valid(request->plugin_operator))
		return FAIL(error, "the plugin's id and operator must be " NAME_RULE);
	for (size_t i = 0; i < json_array_size(kind->needs); i++) {
		int need = text_index(command_names,
				      json_string_value(json_array_get(kind->needs, i)));

		if (need < 0 || need >= COMMAND_PUBLIC_KINDS)
			return FAIL(error, "need %zu is not a command", i + 1);
		request->needs |= 1U << need;
	}
	if (*incoming->wire.key)
		keys_describe(&incoming->wire, &incoming->key);
	name_job(incoming->service, incoming->new_job);
	request->job = incoming->new_job;
	return true;
}

static size_t merged_links_size(const struct incoming_request *incoming)
{
	json_t *links = json_copy(json_object_get(incoming->vehicle->job, "links"));

	json_object_update(links, incoming->wire.links);

	size_t size = json_dumpb(links, NULL, 0, JSON_WIRE);

	json_decref(links);
	return size;
}

static bool read_job_change(struct incoming_request *incoming, struct error *error)
{
	const struct jobs_request *wire = &incoming->wire;
	bool has_result = wire->kind == REQUEST_END && *wire->result;
	int result = has_result ? text_index(job_result_names, wire->result) : RESULT_COMPLETED;

	if (result < 0)
		return FAIL(error, "result must be completed, stopped, failsafe or failed");
	if (wire->text &&
	    (!json_is_string(wire->text) || json_string_length(wire->text) > MAX_TEXT_BYTES))
		return FAIL(error, "text must be a string of at most %d bytes", MAX_TEXT_BYTES);
	if (json_object_size(wire->links) && merged_links_size(incoming) > MAX_LINKS_BYTES)
		return FAIL(error, "links must be an object of at most %d bytes", MAX_LINKS_BYTES);
	incoming->request.result = result;
	return true;
}

static bool read_name(const struct incoming_request *incoming, struct error *error)
{
	return name_is_valid(incoming->wire.name) || FAIL(error, "name must be " NAME_RULE);
}

static bool read_driver(struct incoming_request *incoming, struct error *error)
{
	const struct jobs_request *wire = &incoming->wire;

	if (wire->timeout_ms < 0 || wire->timeout_ms > DRIVER_MAX_MS)
		return FAIL(error, "timeout_ms must be at most %d", DRIVER_MAX_MS);
	if (json_array_size(wire->points) > MISSION_MAX_ITEMS)
		return FAIL(error, "a path has at most %d points", MISSION_MAX_ITEMS);
	incoming->patience_ms = wire->timeout_ms ?: DRIVER_DEFAULT_MS;
	return read_name(incoming, error);
}

bool incoming_read_details(struct incoming_request *incoming, struct error *error)
{
	const struct jobs_request *wire = &incoming->wire;
	struct request *request = &incoming->request;

	request->force = wire->force || wire->stop_job;
	request->of = wire->of && *wire->of ? wire->of : NULL;
	request->if_able = wire->if_able;
	request->reason = wire->reason;
	request->moves = wire->moves;
	request->in_service = wire->in_service;
	request->stream = wire->name;
	request->grant = wire->grant;
	request->lasts_ms = wire->lasts_ms;
	switch (request->kind) {
	case REQUEST_COMMAND:
		if (!command_from_json(wire->command, &incoming->command, error))
			return false;
		request->command = incoming->command.kind;
		incoming->patience_ms = command_patience_ms(request->command);
		return true;
	case REQUEST_DRIVER:
		return read_driver(incoming, error);
	case REQUEST_GRANT:
		if (wire->lasts_ms < 0 || wire->lasts_ms > GRANT_MAX_MS)
			return FAIL(error, "a grant lasts at most %d s", GRANT_MAX_MS / 1000);
		return read_name(incoming, error);
	case REQUEST_START:
		return read_start(incoming, error);
	case REQUEST_UPDATE:
	case REQUEST_END:
		return read_job_change(incoming, error);
	default:
		return true;
	}
}

bool incoming_find_vehicle(struct incoming_request *incoming, struct error *error)
{
	struct request *request = &incoming->request;
	const char *name = incoming->wire.vehicle;

	request->job = incoming->wire.job;
	if (request->kind == REQUEST_UPDATE || request->kind == REQUEST_END) {
		incoming->vehicle = table_get(&incoming->service->jobs, request->job);
		return incoming->vehicle ||
		       FAIL(error, "the job %.40s is not active", request->job);
	}
	incoming->vehicle = table_get(&incoming->service->vehicles, name);
	if (!incoming->vehicle && incoming->service->vehicles.count >= MAX_VEHICLES)
		return FAIL(error, "'%.40s' is not among the %d vehicles that jobd has room for",
			    name, MAX_VEHICLES);
	return incoming->vehicle || FAIL(error, "no such vehicle: '%.40s'", name);
}
