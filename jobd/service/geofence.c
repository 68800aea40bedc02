/* Keeps and publishes the geofence, and tells the arbiter which requests would break it. */
#include "jobd/service/fence_check.h"
#include "jobd/service/incoming.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool geofence_load(struct service *service, const char *text, struct error *error)
{
	struct error cause;
	json_t *json = json_parse(text, strlen(text), &cause);
	bool ok = json && fence_from_json(json_object_get(json, "fence"), &service->fence, &cause);

	service->fence_revision = json_get_integer(json_object_get(json, "fence"), "revision");
	json_decref(json);
	return ok || FAIL(error, "jobd.db: the geofence is damaged: %s", cause.text);
}

void geofence_publish(struct service *service, const char *text)
{
	if (!text)
		text = "{\"fence\":null}";
	bus_retain(service->bus, FENCE_TOPIC, text, strlen(text), 0);
}

static struct vehicle_place locate(const struct vehicle *vehicle)
{
	const struct telemetry telemetry = vehicle_telemetry(vehicle);

	return vehicle_place_of(&telemetry, vehicle->status.kind == KIND_ROVER, clock_now_ms());
}

/* The command that the vehicle is working on or would go on with, or NULL if none is known. */
static const json_t *work_of(const struct vehicle *vehicle)
{
	const struct task *task = &vehicle->status.task;

	if (vehicle->job)
		return vehicle->kept;
	return task->phase != PHASE_ENDED && task->id == json_get_integer(vehicle->route, "task")
		       ? vehicle->route
		       : NULL;
}

/* Checks the rest of the vehicle's current command, from where the vehicle is now. */
static bool allows_rest_of_work(const struct vehicle *vehicle, struct error *error)
{
	const json_t *work = work_of(vehicle);
	struct vehicle_place place = locate(vehicle);
	struct command command = command_of(COMMAND_RESUME);

	if (work && !command_from_json(work, &command, error))
		return false;
	command.item = vehicle->job ? vehicle->control.record.job.item : vehicle->status.task.item;

	bool allowed = fence_allows_command(&vehicle->service->fence, &place, &command, error);

	mission_clear(&command.route);
	return allowed;
}

static bool allows_driver_request(const struct fence *fence, const struct jobs_request *request,
				  const struct vehicle_place *place, struct error *error)
{
	const json_t *pairs = request->points;
	const json_t *heights = request->heights;
	size_t count = json_array_size(pairs);

	for (size_t i = 0; i < json_array_size(heights); i++) {
		const json_t *height = json_array_get(heights, i);

		if (!fence_allows_height(fence, place,
					 json_is_number(height) ? json_number_value(height) : NAN,
					 error))
			return false;
	}

	struct geo_point *points = xcalloc(count + 1, sizeof(*points));

	for (size_t i = 0; i < count; i++)
		if (json_unpack(json_array_get(pairs, i), "[FF!]", &points[i].lat, &points[i].lon))
			points[i] = (struct geo_point){ NAN, NAN };

	bool allowed = (request->moves ? fence_allows_route
				       : fence_allows_plan)(fence, place, points, count, error);

	free(points);
	return allowed;
}

static bool allows_request(struct incoming_request *incoming, struct error *error)
{
	const struct request *request = &incoming->request;
	const struct fence *fence = &incoming->service->fence;

	if (request->kind == REQUEST_COMMAND && request->command == COMMAND_RESUME)
		return allows_rest_of_work(incoming->vehicle, error);

	struct vehicle_place place = locate(incoming->vehicle);

	if (request->kind == REQUEST_GRANT)
		return fence_allows_moving(fence, &place, error);
	if (request->kind == REQUEST_DRIVER)
		return allows_driver_request(fence, &incoming->wire, &place, error);
	incoming->command.item = 0;
	return fence_allows_command(fence, &place, &incoming->command, error);
}

void geofence_check_request(struct incoming_request *incoming)
{
	struct request *request = &incoming->request;
	bool matters = request->kind == REQUEST_COMMAND
			       ? !command_is_safety(request->command)
			       : request->kind == REQUEST_DRIVER || request->kind == REQUEST_GRANT;

	if (matters && !allows_request(incoming, &incoming->breach))
		request->breach = incoming->breach.text;
}

void geofence_check_plan(struct incoming_request *incoming)
{
	struct service *service = incoming->service;
	struct bus_call *call = incoming->call;
	const struct jobs_request *request = &incoming->wire;
	const struct vehicle *vehicle = table_get(&service->vehicles, request->vehicle);
	struct error breach = { "" };

	if (!vehicle) {
		reply_now(service, call, REFUSAL_NOT_FOUND, "no such vehicle", NULL);
		return;
	}

	struct vehicle_place place = locate(vehicle);
	bool allowed = !service->fence.set ||
		       allows_driver_request(&service->fence, request, &place, &breach);

	reply_now(service, call, allowed ? REFUSAL_NONE : REFUSAL_INVALID, breach.text, NULL);
}

/* Setting a fence stops no vehicle, so this logs and lists those whose work already breaks it. */
static json_t *report_conflicts(struct service *service, const char *by)
{
	json_t *conflicts = json_object();
	struct error why;

	TABLE_FOREACH(slot, &service->vehicles) {
		struct vehicle *vehicle = slot->value;

		if (!work_of(vehicle) || allows_rest_of_work(vehicle, &why))
			continue;
		json_object_set_new(conflicts, vehicle->name, json_string(why.text));
		journal_add(service, NULL,
			    entry_new(by, vehicle->name, "geofence_conflict",
				      json_get_text(vehicle->job, "id")),
			    false, why.text);
	}
	return conflicts;
}

static json_t *topic_of(const struct fence *fence, int64_t revision, const char *by)
{
	json_t *json = fence_to_json(fence);

	if (fence->set)
		json_object_update_new(json, json_pack("{so ss sI}", "updated",
						       json_time(clock_wall_ms()), "by", by,
						       "revision", (json_int_t)revision));
	return json_pack("{so}", "fence", json);
}

static void adopt(struct service *service, struct bus_call *call, const char *by,
		  struct journal_entry entry)
{
	const struct fence *fence = &service->fence;

	/* From the clock, so that a fence set after a clearing repeats no earlier revision. */
	service->fence_revision =
		fence->set ? MAX(clock_wall_ms(), service->fence_revision + 1) : 0;

	json_t *topic = topic_of(fence, service->fence_revision, by);
	char *text = json_to_text(topic), message[MESSAGE_SIZE] = "the geofence is cleared";

	geofence_publish(service, text);
	commit_change(service, CHANGE_FENCE, 0, NULL, text);
	if (fence->set) {
		TEXT_SET(message, "%zu points, %zu exclusion zones, ceiling %g m",
			 fence->inclusion.count, fence->exclusion_count, fence->ceiling);
		entry.args =
			json_pack("{si si sf}", "points", (int)fence->inclusion.count, "exclusions",
				  (int)fence->exclusion_count, "max_altitude_m", fence->ceiling);
	}
	journal_add(service, NULL, entry, true, message);

	const struct jobs_reply reply = { .fence = json_object_get(topic, "fence"),
					  .conflicts = report_conflicts(service, by) };

	reply_after_commit(service, call, REFUSAL_NONE, message, &reply);
	json_decref(reply.conflicts);
	json_decref(entry.args);
	json_decref(topic);
}

/* Puts the request's fence in force, or says why not. */
static enum refusal replace_fence(struct service *service, const struct jobs_request *request,
				  struct error *error)
{
	const json_t *replaces = request->replaces;

	if (request->role != CALLER_ADMIN) {
		error_set(error, "only an admin sets the geofence");
		return REFUSAL_FORBIDDEN;
	}
	if (replaces && json_integer_value(replaces) != service->fence_revision) {
		error_set(error, "the geofence has been changed since it was read");
		return REFUSAL_CONFLICT;
	}
	return fence_from_json(request->fence, &service->fence, error) ? REFUSAL_NONE
								       : REFUSAL_INVALID;
}

void geofence_set(struct incoming_request *incoming)
{
	struct service *service = incoming->service;
	struct bus_call *call = incoming->call;
	const char *by = incoming->wire.operator_name, *trouble = commit_problem(service);
	struct error error;

	if (trouble) {
		reply_now(service, call, REFUSAL_UNAVAILABLE, trouble, NULL);
		return;
	}

	const struct journal_entry entry = entry_new(
		by, "", json_is_null(incoming->wire.fence) ? "geofence_clear" : "geofence_set", "");
	enum refusal refusal = replace_fence(service, &incoming->wire, &error);

	if (refusal == REFUSAL_NONE) {
		adopt(service, call, by, entry);
		return;
	}
	journal_add(service, NULL, entry, false, error.text);
	reply_after_commit(service, call, refusal, error.text, NULL);
}
