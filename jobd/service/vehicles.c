/* A vehicle's control state together with its job and its other bulky parts, and the journal
 * entries that the arbiter's decisions make. */
#include "jobd/service/internal.h"
#include "jobd/store/record.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/jobs/grant.h"

#include <stdlib.h>
#include <string.h>

static const char *const event_names[] = {
	[EVENT_TAKE_CONTROL] = "take_control",	   [EVENT_RELEASE_CONTROL] = "release_control",
	[EVENT_JOB_START] = "job_start",	   [EVENT_JOB_END] = "job_end",
	[EVENT_JOB_PAUSE] = "job_pause",	   [EVENT_JOB_RESUME] = "job_resume",
	[EVENT_PLUGIN_LOST] = "plugin_lost",	   [EVENT_FAILSAFE_ON] = "failsafe_on",
	[EVENT_FAILSAFE_OFF] = "failsafe_off",	   [EVENT_MODE_COMPLETED] = "mode_completed",
	[EVENT_GRANT_START] = "grant_start",	   [EVENT_GRANT_END] = "grant_end",
	[EVENT_OUT_OF_SERVICE] = "out_of_service", [EVENT_IN_SERVICE] = "in_service",
	[EVENT_STOPPED] = "vehicle_stopped",	   [EVENT_RELEASED] = "vehicle_released",
	[EVENT_ENDED_EARLY] = "task_ended_early",  [EVENT_LEFT_HOVERING] = "left_hovering",
	[EVENT_BATTERY_RETURN] = "battery_return",
};

struct vehicle *vehicle_add(struct service *service, const char *name)
{
	struct vehicle *vehicle = NEW(struct vehicle);

	TEXT_SET(vehicle->name, "%s", name);
	vehicle->service = service;
	vehicle->control =
		arbiter_restore(&vehicle->recorded, service->first_task_number, clock_now_ms());
	table_put(&service->vehicles, name, vehicle);
	return vehicle;
}

static json_t *object_or_null(json_t *json, const char *key)
{
	json_t *member = json_object_get(json, key);

	return json_is_object(member) ? json_incref(member) : NULL;
}

static void describe_stop(struct vehicle *vehicle)
{
	const struct stop *stop = &vehicle->recorded.stop;

	json_decref(vehicle->stopped);
	vehicle->stopped = stop->cause ? json_pack("{ss so ss}", "by", stop->by, "time",
						   json_time(stop->wall_ms), "command",
						   stop_cause_names[stop->cause])
				       : NULL;
}

bool vehicle_load(struct service *service, const char *name, const char *state, struct error *error)
{
	struct vehicle *vehicle = vehicle_add(service, name);
	const struct job *job = &vehicle->recorded.job;
	json_t *json = json_parse(state, strlen(state), error);
	bool whole = shape_read(record_shape, json_object_get(json, "seat"), 0, &vehicle->recorded,
				error);

	vehicle->job = object_or_null(json, "job");
	vehicle->kept = object_or_null(json, "kept");
	vehicle->route = object_or_null(json, "route");
	vehicle->ended_early = object_or_null(json, "ended_early");
	vehicle->number = json_get_integer(json, "number");
	vehicle->kept_changed = vehicle->route_changed = true; /* 0.2.0 stored them elsewhere */
	job_clock_load(vehicle, json);

	/* 0.2.0 stored no stop, but a person's hold of a job is one. */
	if (job->held_by_person && !vehicle->recorded.stop_task) {
		vehicle->recorded.stop = (struct stop){ STOP_HOLD, .wall_ms = clock_wall_ms() };
		TEXT_SET(vehicle->recorded.stop.by, "%s", job->held_by);
	}
	json_decref(json);
	if (!whole || strcmp(job->id, json_get_text(vehicle->job, "id")) != 0 ||
	    (job->has_kept_command && !vehicle->kept))
		return FAIL(error, "jobd.db: the state of %s is damaged", name);
	vehicle->control =
		arbiter_restore(&vehicle->recorded, service->first_task_number, clock_now_ms());
	describe_stop(vehicle);
	if (vehicle->job)
		table_put(&service->jobs, job->id, vehicle);
	return true;
}

void vehicle_free(void *pointer)
{
	struct vehicle *vehicle = pointer;

	json_decref(vehicle->job);
	json_decref(vehicle->kept);
	json_decref(vehicle->route);
	json_decref(vehicle->ended_early);
	json_decref(vehicle->stopped);
	free(vehicle->telemetry);
	free(vehicle);
}

struct decision vehicle_begin_decision(const struct vehicle *vehicle)
{
	return (struct decision){
		.now_ms = clock_now_ms(),
		.wall_ms = clock_wall_ms(),
		.status = vehicle->linked ? &vehicle->status : NULL,
		.status_ms = vehicle->status_ms,
	};
}

static void show_progress(json_t *job, bool paused, int item, int items)
{
	json_object_set_new(job, "paused", json_boolean(paused));
	json_object_set_new(job, "progress",
			    items > 0 ? json_real((double)item / items) : json_null());
}

static void open_job(struct vehicle *vehicle, const struct arbiter_event *event,
		     const struct jobs_request *request)
{
	const struct job *job = &vehicle->control.record.job;
	json_t *args = args_as_shown(request->args);

	job_clock_start(vehicle);
	vehicle->start_number = journal_last_number(vehicle->service) + 1;
	vehicle->job = must(json_pack("{ss ss ss ss so so sn ss sn ss ss s{} sb sn}", "id", job->id,
				      "drone", vehicle->name, "plugin", job->plugin, "operator",
				      event->by, "args", args ?: json_object(), "started",
				      json_time(vehicle->job_began_wall_ms), "ended", "status",
				      "running", "result", "reason", "", "text", "", "links",
				      "paused", false, "progress"));
	/* Large arguments would be stored and published again with each step of progress. */
	if (args != request->args) {
		json_object_set_new(vehicle->job, "args_omitted", json_true());
		commit_change(vehicle->service, CHANGE_JOB_ARGS, 0, job->id,
			      json_to_text(request->args));
	}
	if (vehicle->control.record.from_centre)
		json_object_set_new(vehicle->job, "from_centre", json_true());
	json_object_set_new(vehicle->job, "flights_url",
			    json_sprintf("/api/v1/jobs/%s/flights", job->id));
	table_put(&vehicle->service->jobs, job->id, vehicle);
}

static void close_job(struct vehicle *vehicle, const struct arbiter_event *event,
		      const struct jobs_request *request)
{
	json_t *job = vehicle->job;
	json_t *links = json_copy(json_object_get(job, "links"));

	table_remove(&vehicle->service->jobs, json_get_text(job, "id"));
	(event->result == RESULT_FAILED ? keys_forget : keys_confirm)(vehicle->service,
								      json_get_text(job, "id"));
	json_object_update(links, request->links);
	json_object_set_new(job, "links", links);
	job_clock_follow_date(vehicle);
	json_object_set_new(job, "ended", json_time(clock_wall_ms()));
	json_object_set_new(job, "status", json_string("ended"));
	json_object_set_new(job, "result", json_string(job_result_names[event->result]));
	json_object_set_new(job, "reason", json_foreign_text(event->text));
	show_progress(job, false, event->item, event->items);
}

static void keep_early_end(struct vehicle *vehicle, const struct arbiter_event *event)
{
	json_decref(vehicle->ended_early);
	vehicle->ended_early = must(json_pack(
		"{ss sO? ss so so}", "command", command_names[event->command], "job",
		json_object_get(vehicle->job, "id"), "outcome", task_outcome_names[event->outcome],
		"reason", json_foreign_text(event->text), "time", json_time(clock_wall_ms())));
}

static bool is_bad_news(enum event_kind kind)
{
	return kind == EVENT_PLUGIN_LOST || kind == EVENT_FAILSAFE_ON ||
	       kind == EVENT_ENDED_EARLY || kind == EVENT_LEFT_HOVERING ||
	       kind == EVENT_BATTERY_RETURN;
}

static json_t *event_args(const struct vehicle *vehicle, const struct arbiter_event *event)
{
	json_t *args = NULL;

	switch (event->kind) {
	case EVENT_MODE_COMPLETED:
		return json_pack("{ss}", "mode", event->text);
	case EVENT_STOPPED:
		return json_pack("{ss}", "command", stop_cause_names[event->cause]);
	case EVENT_ENDED_EARLY:
		return json_pack("{ss ss}", "command", command_names[event->command], "outcome",
				 task_outcome_names[event->outcome]);
	case EVENT_JOB_START:
		args = json_copy(json_object_get(vehicle->job, "args"));
		break;
	case EVENT_JOB_END:
	case EVENT_PLUGIN_LOST:
		args = json_object();
		break;
	default:
		return NULL;
	}
	json_object_set(args, "plugin", json_object_get(vehicle->job, "plugin"));
	return args;
}

static void journal_event(struct vehicle *vehicle, const struct arbiter_event *event)
{
	struct journal_entry entry = entry_new(event->by, vehicle->name, event_names[event->kind],
					       json_get_text(vehicle->job, "id"));
	bool ok = !is_bad_news(event->kind);
	char message[MESSAGE_SIZE + 64];

	TEXT_SET(message, "%s%s", event->text,
		 event->kind == EVENT_MODE_COMPLETED ? " completed" : "");
	entry.args = event_args(vehicle, event);
	if (event->kind == EVENT_JOB_START || event->kind == EVENT_JOB_END)
		entry.job = vehicle->job;
	if (event->kind == EVENT_JOB_END) {
		ok = event->result == RESULT_COMPLETED || event->result == RESULT_STOPPED;
		entry.notify = event->notify;
		TEXT_SET(message, "%s %s%s%s", json_get_text(vehicle->job, "plugin"),
			 job_result_names[event->result], *event->text ? ": " : "", event->text);
	}
	log_at(ok ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, "%s: %s", vehicle->name, message);
	journal_add(vehicle->service, vehicle, entry, ok, message);
	json_decref(entry.args);
}

struct jobs_grant vehicle_grant_message(const struct vehicle *vehicle)
{
	const struct control_grant *grant = &vehicle->control.grant;
	struct jobs_grant message = { .id = grant->id };

	if (grant->id) {
		const struct control_record *record = &vehicle->control.record;

		TEXT_SET(message.stream, "%s", grant->stream);
		/* A grant lasts until a job's plugin has accepted the job. */
		TEXT_SET(message.holder, "%s",
			 *record->job.id ? record->job.displaced.controller : record->controller);
		message.lasts_ms = grant->until_ms - clock_now_ms();
	}
	return message;
}

struct telemetry vehicle_telemetry(const struct vehicle *vehicle)
{
	struct telemetry telemetry;

	bus_read_bytes("telemetry", vehicle->telemetry,
		       vehicle->telemetry ? vehicle->telemetry_length : 0, vehicle->telemetry_ms,
		       telemetry_shape, &telemetry);
	return telemetry;
}

/* At once, because the end of a grant must not wait for the disk. */
static void publish_grant(struct vehicle *vehicle)
{
	const struct control_grant *grant = &vehicle->control.grant;
	char topic[BUS_TOPIC_SIZE];

	if (grant->id == vehicle->published_grant.id &&
	    grant->until_ms == vehicle->published_grant.until_ms)
		return;
	vehicle->published_grant = *grant;
	TEXT_SET(topic, GRANT_TOPIC_FORMAT, vehicle->name);

	const struct jobs_grant message = vehicle_grant_message(vehicle);

	bus_retain_shaped(vehicle->service->bus, topic, jobs_grant_shape, &message, 0);
}

void vehicle_publish_stop(struct vehicle *vehicle)
{
	char topic[BUS_TOPIC_SIZE];

	vehicle->published_stopped = vehicle->control.record.stop.cause;
	TEXT_SET(topic, "vehicle.%s.stop", vehicle->name);
	bus_retain_shaped(vehicle->service->bus, topic, jobs_stop_shape,
			  &(struct jobs_stop){ vehicle->published_stopped }, 0);
}

json_t *vehicle_record_decision(struct vehicle *vehicle, const struct decision *decision,
				const struct jobs_request *request)
{
	const struct control_record *record = &vehicle->control.record;
	json_t *ended = NULL;
	bool ended_early = false;

	publish_grant(vehicle);
	if (vehicle->published_stopped != (record->stop.cause != STOP_NONE))
		vehicle_publish_stop(vehicle);
	for (size_t i = 0; i < decision->event_count; i++) {
		const struct arbiter_event *event = &decision->events[i];

		if (event->kind == EVENT_JOB_START)
			open_job(vehicle, event, request);
		if (event->kind == EVENT_JOB_END)
			close_job(vehicle, event, request);
		if (event->kind == EVENT_ENDED_EARLY) {
			keep_early_end(vehicle, event);
			ended_early = true;
		}
		journal_event(vehicle, event);
		if (event->kind == EVENT_JOB_END) {
			ended = vehicle->job;
			vehicle->job = NULL;
		}
	}
	if (!decision->keep && !ended_early && record_equals(record, &vehicle->recorded))
		return ended;
	vehicle->recorded = *record;
	describe_stop(vehicle);
	if (vehicle->job)
		show_progress(vehicle->job, record->job.paused, record->job.item,
			      record->job.items);
	if (!record->job.has_kept_command && vehicle->kept) {
		vehicle->kept_changed = true;
		json_decref(vehicle->kept);
		vehicle->kept = NULL;
	}
	if (!record->ended_early) {
		json_decref(vehicle->ended_early);
		vehicle->ended_early = NULL;
	}
	commit_vehicle(vehicle);
	return ended;
}

void vehicle_carry_out(struct vehicle *vehicle, const struct decision *decision)
{
	link_commands_send(vehicle, &decision->order, NULL, NULL, NULL);
	json_decref(vehicle_record_decision(vehicle, decision, &(struct jobs_request){ 0 }));
}

void vehicle_withdraw_job(struct vehicle *vehicle)
{
	char id[JOB_ID_SIZE];
	const struct request request = {
		.kind = REQUEST_END,
		.caller = { .name = OPERATOR_SYSTEM, .role = CALLER_SYSTEM },
		.job = id,
		.reason = "its start could not be stored",
	};

	struct decision decision = vehicle_begin_decision(vehicle);

	TEXT_SET(id, "%s", vehicle->control.record.job.id);
	arbiter_request(&vehicle->control, &decision, &request);
	vehicle_carry_out(vehicle, &decision);
}

static char *state_text(const struct vehicle *vehicle)
{
	struct json_writer out = { 0 };

	json_begin_object(&out, NULL);
	shape_write(&out, "seat", record_shape, &vehicle->control.record, 0);
	json_write_value(&out, "job", vehicle->job);
	json_write_value(&out, "ended_early", vehicle->ended_early);
	json_write_integer(&out, "number", vehicle->number);
	if (vehicle->job)
		job_clock_write(vehicle, &out);
	json_end_object(&out);
	return json_writer_finish(&out);
}

void vehicle_store(struct vehicle *vehicle, struct changes *changes)
{
	changes_add(changes, CHANGE_VEHICLE, 0, vehicle->name, state_text(vehicle));
	if (vehicle->kept_changed)
		changes_add(changes, CHANGE_KEPT, 0, vehicle->name,
			    vehicle->kept ? json_to_text(vehicle->kept) : NULL);
	if (vehicle->route_changed)
		changes_add(changes, CHANGE_ROUTE, 0, vehicle->name,
			    vehicle->route ? json_to_text(vehicle->route) : NULL);
	vehicle->kept_changed = vehicle->route_changed = false;
}

struct jobs_control vehicle_control_message(const struct vehicle *vehicle)
{
	const struct control_record *record = &vehicle->control.record;
	struct jobs_control message = {
		.arbiter = SERVICE_NAME,
		.run = vehicle->service->run,
		.number = vehicle->number,
		.job = vehicle->job,
		.stopped = vehicle->stopped,
		.ended_early = vehicle->ended_early,
	};

	TEXT_SET(message.vehicle, "%s", vehicle->name);
	TEXT_SET(message.journal, "%s", vehicle->service->journal);
	TEXT_SET(message.controller, "%s", record->controller);
	TEXT_SET(message.out_of_service, "%s", record->grounded ? record->grounded_reason : "");
	return message;
}

char *vehicle_control_text(const struct vehicle *vehicle)
{
	const struct jobs_control message = vehicle_control_message(vehicle);

	return shape_to_text(jobs_control_shape, &message, 0);
}
