/* Keeps and publishes the geofence, and tells the arbiter which requests would break it. */
#include "jobd/service/clearance.h"
#include "jobd/service/visit.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool fencing_load(struct service *service, const char *text, struct error *error)
{
	struct error cause;
	json_t *json = json_parse(text, strlen(text), &cause);
	bool ok = json && fence_from_json(json_object_get(json, "fence"), &service->fence, &cause);

	service->fence_revision = json_get_integer(json_object_get(json, "fence"), "revision");
	json_decref(json);
	return ok || FAIL(error, "jobd.db: the geofence is damaged: %s", cause.text);
}

void fencing_show(struct service *service, const char *text)
{
	if (!text)
		text = "{\"fence\":null}";
	bus_retain(service->bus, FENCE_TOPIC, text, strlen(text), 0);
}

static struct whereabouts locate(const struct vehicle *vehicle)
{
	const struct telemetry telemetry = vehicle_telemetry(vehicle);

	return whereabouts_of(&telemetry, vehicle->status.kind == KIND_ROVER, clock_now_ms());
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

/* What is left of that, from where the vehicle is now. */
static bool clear_rest(const struct vehicle *vehicle, struct error *error)
{
	const json_t *work = work_of(vehicle);
	struct whereabouts place = locate(vehicle);
	struct command command = command_of(COMMAND_RESUME);

	if (work && !command_from_json(work, &command, error))
		return false;
	command.item = vehicle->job ? vehicle->seat.record.job.item : vehicle->status.task.item;

	bool cleared = clearance_for_command(&vehicle->service->fence, &place, &command, error);

	mission_clear(&command.route);
	return cleared;
}

static bool clear_driver_request(const struct fence *fence, const struct jobs_request *request,
				 const struct whereabouts *place, struct error *error)
{
	const json_t *pairs = request->points;
	const json_t *heights = request->heights;
	size_t count = json_array_size(pairs);

	for (size_t i = 0; i < json_array_size(heights); i++) {
		const json_t *height = json_array_get(heights, i);

		if (!clearance_for_height(fence, place,
					  json_is_number(height) ? json_number_value(height) : NAN,
					  error))
			return false;
	}

	struct geo_point *points = xcalloc(count + 1, sizeof(*points));

	for (size_t i = 0; i < count; i++)
		if (json_unpack(json_array_get(pairs, i), "[FF!]", &points[i].lat, &points[i].lon))
			points[i] = (struct geo_point){ NAN, NAN };

	bool cleared = (request->moves ? clearance_to_follow
				       : clearance_for_plan)(fence, place, points, count, error);

	free(points);
	return cleared;
}

static bool clear(struct visit *visit, struct error *error)
{
	const struct request *request = &visit->request;
	const struct fence *fence = &visit->service->fence;

	if (request->kind == REQUEST_COMMAND && request->command == COMMAND_RESUME)
		return clear_rest(visit->vehicle, error);

	struct whereabouts place = locate(visit->vehicle);

	if (request->kind == REQUEST_GRANT)
		return clearance_to_move(fence, &place, error);
	if (request->kind == REQUEST_DRIVER)
		return clear_driver_request(fence, &visit->wire, &place, error);
	visit->command.item = 0;
	return clearance_for_command(fence, &place, &visit->command, error);
}

void fencing_judge(struct visit *visit)
{
	struct request *request = &visit->request;
	bool matters = request->kind == REQUEST_COMMAND
			       ? !command_is_safety(request->command)
			       : request->kind == REQUEST_DRIVER || request->kind == REQUEST_GRANT;

	if (matters && !clear(visit, &visit->breach))
		request->breach = visit->breach.text;
}

void fencing_check_plan(struct visit *visit)
{
	struct service *service = visit->service;
	struct bus_call *call = visit->call;
	const struct jobs_request *request = &visit->wire;
	const struct vehicle *vehicle = table_get(&service->vehicles, request->vehicle);
	struct error breach = { "" };

	if (!vehicle) {
		ledger_reply_now(service, call, REFUSAL_NOT_FOUND, "no such vehicle", NULL);
		return;
	}

	struct whereabouts place = locate(vehicle);
	bool cleared = !service->fence.set ||
		       clear_driver_request(&service->fence, request, &place, &breach);

	ledger_reply_now(service, call, cleared ? REFUSAL_NONE : REFUSAL_INVALID, breach.text,
			 NULL);
}

/* A new fence commands nothing, so whoever sets it must learn what it comes too late for. */
static json_t *report_conflicts(struct service *service, const char *by)
{
	json_t *conflicts = json_object();
	struct error why;

	TABLE_FOREACH(slot, &service->vehicles) {
		struct vehicle *vehicle = slot->value;

		if (!work_of(vehicle) || clear_rest(vehicle, &why))
			continue;
		json_object_set_new(conflicts, vehicle->name, json_string(why.text));
		ledger_entry(service, NULL,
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

	fencing_show(service, text);
	ledger_change(service, CHANGE_FENCE, 0, NULL, text);
	if (fence->set) {
		TEXT_SET(message, "%zu points, %zu exclusion zones, ceiling %g m",
			 fence->inclusion.count, fence->exclusion_count, fence->ceiling);
		entry.args =
			json_pack("{si si sf}", "points", (int)fence->inclusion.count, "exclusions",
				  (int)fence->exclusion_count, "max_altitude_m", fence->ceiling);
	}
	ledger_entry(service, NULL, entry, true, message);

	const struct jobs_reply reply = { .fence = json_object_get(topic, "fence"),
					  .conflicts = report_conflicts(service, by) };

	ledger_reply(service, call, REFUSAL_NONE, message, &reply);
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

void fencing_set(struct visit *visit)
{
	struct service *service = visit->service;
	struct bus_call *call = visit->call;
	const char *by = visit->wire.operator_name, *trouble = ledger_trouble(service);
	struct error error;

	if (trouble) {
		ledger_reply_now(service, call, REFUSAL_UNAVAILABLE, trouble, NULL);
		return;
	}

	const struct journal_entry entry = entry_new(
		by, "", json_is_null(visit->wire.fence) ? "geofence_clear" : "geofence_set", "");
	enum refusal refusal = replace_fence(service, &visit->wire, &error);

	if (refusal == REFUSAL_NONE) {
		adopt(service, call, by, entry);
		return;
	}
	ledger_entry(service, NULL, entry, false, error.text);
	ledger_reply(service, call, refusal, error.text, NULL);
}
