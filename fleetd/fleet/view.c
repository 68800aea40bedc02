#include "fleetd/fleet/view.h"

#include <math.h>
#include <stdlib.h>

static bool is_patrol(const struct task *task)
{
	return task->phase != PHASE_NONE &&
	       (task->kind == COMMAND_PATROL || task->kind == COMMAND_ADOPT);
}

static const char *mode_word(const struct vehicle_status *status)
{
	static const char *const words[] = {
		[MODE_UNKNOWN] = "UNKNOWN",	 [MODE_MANUAL] = "MANUAL",
		[MODE_TAKEOFF] = "AUTO_TAKEOFF", [MODE_HOLD] = "AUTO_LOITER",
		[MODE_ORBIT] = "ORBIT",		 [MODE_MISSION] = "AUTO_MISSION",
		[MODE_RETURN] = "AUTO_RTL",	 [MODE_LAND] = "AUTO_LAND",
	};

	if (status->mode == MODE_MISSION && is_patrol(&status->task) &&
	    status->task.phase != PHASE_ENDED)
		return *status->task.mode ? status->task.mode : MODE_PATROL;
	return words[status->mode];
}

static const char *landed_word(const struct vehicle_status *status)
{
	if (status->landed != TRUTH_NO)
		return status->landed == TRUTH_YES ? "LANDED" : "UNKNOWN";
	return status->kind == KIND_ROVER ? "ON_GROUND" : "AIRBORNE";
}

static json_t *word_list(const char *words)
{
	json_t *list = json_array();

	while (*(words += strspn(words, " "))) {
		size_t length = strcspn(words, " ");

		json_array_append_new(list, json_stringn(words, length));
		words += length;
	}
	return list;
}

/* Why no command at all can be carried out now, or NULL. */
static const char *obstacle(const struct drone *drone, bool online)
{
	if (drone->cut_off)
		return "its site is cut off";
	if (!drone_has_arbiter(drone))
		return "jobd is away";
	if (!drone->status_report.present || drone->status_report.lost)
		return "its link is down";
	return online ? NULL : "it is offline";
}

static json_t *commands_now(struct drone *drone, bool online)
{
	const char *common = obstacle(drone, online);
	bool grounded = *drone->control.out_of_service;
	json_t *commands = json_object();

	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		const char *reason = common ? common : drone_status(drone)->refusals[kind];

		if (grounded && !drone_job(drone) && !command_is_safety(kind) &&
		    kind != COMMAND_DISARM)
			reason = "it is out of service";
		json_object_set_new(commands, command_names[kind],
				    *reason ? json_foreign_text(reason) : json_true());
	}
	return commands;
}

static json_t *capabilities(const struct vehicle_status *status, bool online)
{
	/* PX4 numbers the modes that are added to it from here. */
	enum { FIRST_NAV_STATE = 23 };

	if (!status->at_ms)
		return json_null();

	json_t *modes = json_array();

	for (size_t i = 0; i < status->mode_count; i++) {
		const struct onboard_mode *mode = &status->modes[i];

		json_array_append_new(modes,
				      json_pack("{ss si sb sb ss}", "name", mode->name, "nav_state",
						FIRST_NAV_STATE + (int)i, "registered", true,
						"heartbeat_fresh", online && mode->alive, "version",
						mode->version));
	}
	return json_pack("{so ss sn sb sb}", "modes", modes, "drone_core_build", status->model,
			 "received", "hovers", status->hovers, "takes_heading",
			 status->takes_heading);
}

static char *steady_members(struct drone *drone, bool online)
{
	const struct vehicle_status *status = drone_status(drone);
	const struct {
		const char *key;
		json_t *value;
	} members[] = {
		{ "name", json_string(drone->name) },
		{ "online", json_boolean(online) },
		{ "armed", truth_to_json(status->armed) },
		{ "mode", json_string(mode_word(status)) },
		{ "landed_state", json_string(landed_word(status)) },
		{ "failsafe", status->at_ms ? json_boolean(*status->failsafe) : json_null() },
		{ "failsafe_reasons", word_list(status->failsafe) },
		{ "controller", json_text_or_null(drone->control.controller) },
		{ "job", json_text_or_null(json_get_text(drone_job(drone), "plugin")) },
		{ "health",
		  json_pack("{sn so s[] so}", "score", "warnings", word_list(status->warnings),
			    "failures", "can_arm", truth_to_json(status->can_arm)) },
		{ "next", json_null() },
		{ "capabilities", capabilities(status, online) },
		{ "kind", json_string(vehicle_kind_names[status->kind]) },
		{ "site", json_text_or_null(drone->site) },
		{ "name_clash", json_boolean(drone->name_clash) },
		{ "model", json_text_or_null(status->model) },
		{ "authority", json_text_or_null(status->authority) },
		{ "mode_name", json_text_or_null(status->mode_name) },
		{ "mode_kind", json_string(vehicle_mode_names[status->mode]) },
		{ "features", link_features_to_json(status->features) },
		{ "arrival", arrival_to_json(&status->arrival) },
		{ "landing", landing_to_json(&status->landing) },
		{ "out_of_service", json_text_or_null(drone->control.out_of_service) },
		{ "stopped", json_incref(drone->control.stopped) ?: json_null() },
		{ "ended_early", json_incref(drone->control.ended_early) ?: json_null() },
		{ "arbiter_online", json_boolean(drone_has_arbiter(drone)) },
		{ "commands", commands_now(drone, online) },
		{ "task", task_to_json(&status->task) },
	};
	struct json_writer out = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(members); i++) {
		json_write_value(&out, members[i].key, members[i].value);
		json_decref(members[i].value);
	}
	return json_writer_finish(&out);
}

/* The measured members change with every message, so they are written without a tree. */

static const char *word_at(double index, const char *const *words, int count)
{
	return index >= 0 && index < count ? words[(int)index] : "UNKNOWN";
}

static struct geo_offset offset_of(struct drone *drone)
{
	struct geo_point origin = drone_origin(drone);
	struct geo_point point = drone_telemetry(drone)->position.point;

	if (!geo_is_valid(origin) || !geo_is_valid(point))
		return (struct geo_offset){ NAN, NAN };
	return geo_offset_from(origin, point);
}

static void put_position(struct json_writer *out, struct drone *drone, int64_t now_ms)
{
	static const char *const fixes[] = { "NONE", "NONE", "2D", "3D" };
	const struct telemetry *telemetry = drone_telemetry(drone);
	struct geo_offset offset = offset_of(drone);
	bool valid = drone_has_position(drone, now_ms);
	bool fresh = valid && reported_within(telemetry->position.at_ms, now_ms, AGE_FRESH_MS);

	json_write_bool(out, "home_valid", geo_is_valid(telemetry->home.point));
	json_begin_object(out, "position");
	json_write_fixed(out, "north", offset.north, 2);
	json_write_fixed(out, "east", offset.east, 2);
	json_write_fixed(out, "altitude", telemetry->height.above_home, 2);
	json_write_fixed(out, "heading", telemetry->attitude.heading, 1);
	json_write_bool(out, "valid", valid && isfinite(offset.north));
	json_end_object(out);
	json_begin_object(out, "gps");
	json_write_fixed(out, "lat", telemetry->position.point.lat, 7);
	json_write_fixed(out, "lon", telemetry->position.point.lon, 7);
	json_write_fixed(out, "alt_msl", telemetry->position.altitude, 2);
	json_write_bool(out, "valid", valid);
	json_write_text(out, "fix", word_at(telemetry->gps.fix, fixes, ARRAY_LEN(fixes)));
	json_write_fixed(out, "satellites", telemetry->gps.satellites, 0);
	json_end_object(out);
	json_begin_object(out, "position_health");
	json_write_bool(out, "trusted", fresh);
	json_begin_array(out, "warnings");
	if (!fresh)
		json_write_text(out, NULL,
				telemetry->position.at_ms ? "position_stale" : "no_position");
	json_end_array(out);
	json_end_object(out);
}

static void put_motion(struct json_writer *out, const struct telemetry *telemetry)
{
	double course = geo_radians(telemetry->motion.course);
	double speed = telemetry->motion.speed;

	json_begin_object(out, "velocity");
	json_write_fixed(out, "north", speed == 0 ? 0 : speed * cos(course), 2);
	json_write_fixed(out, "east", speed == 0 ? 0 : speed * sin(course), 2);
	json_write_fixed(out, "down", -telemetry->height.climb, 2);
	json_end_object(out);
	json_begin_object(out, "attitude");
	json_write_fixed(out, "roll", telemetry->attitude.roll, 1);
	json_write_fixed(out, "pitch", telemetry->attitude.pitch, 1);
	json_end_object(out);
}

static void put_battery(struct json_writer *out, const struct telemetry *telemetry)
{
	static const char *const warnings[] = { "NONE", "LOW", "CRITICAL" };

	json_begin_object(out, "battery");
	json_write_fixed(out, "percent", telemetry->battery.percent, 1);
	json_write_fixed(out, "voltage", telemetry->battery.voltage, 2);
	json_write_fixed(out, "current", telemetry->battery.current, 2);
	json_write_fixed(out, "used_mah", telemetry->battery.used_mah, 0);
	json_write_text(out, "warning",
			word_at(telemetry->battery.warning, warnings, ARRAY_LEN(warnings)));
	json_write_null(out, "low_remaining_time");
	json_end_object(out);
}

static void put_home(struct json_writer *out, struct drone *drone)
{
	const struct telemetry *telemetry = drone_telemetry(drone);
	struct geo_point home = drone_origin(drone);

	if (!geo_is_valid(home)) {
		json_write_null(out, "home");
		return;
	}
	json_begin_object(out, "home");
	json_write_fixed(out, "lat", home.lat, 7);
	json_write_fixed(out, "lon", home.lon, 7);
	json_write_fixed(out, "alt_msl",
			 geo_is_valid(telemetry->home.point) ? telemetry->home.altitude
							     : telemetry->position.altitude,
			 2);
	json_end_object(out);
}

static void put_target(struct json_writer *out, const struct telemetry *telemetry)
{
	if (!geo_is_valid(telemetry->target.point)) {
		json_write_null(out, "target");
		return;
	}
	json_begin_object(out, "target");
	json_write_fixed(out, "lat", telemetry->target.point.lat, 7);
	json_write_fixed(out, "lon", telemetry->target.point.lon, 7);
	json_write_fixed(out, "alt_msl", telemetry->home.altitude + telemetry->target.above_home,
			 2);
	json_write_null(out, "type");
	json_write_null(out, "loiter_radius");
	json_end_object(out);
}

static void put_ages(struct json_writer *out, struct drone *drone, int64_t now_ms)
{
	const struct telemetry *telemetry = drone_telemetry(drone);
	const struct {
		const char *key;
		int64_t at_ms;
	} groups[] = {
		{ "status", drone_status(drone)->at_ms },
		{ "position", telemetry->position.at_ms },
		{ "altitude", telemetry->height.at_ms },
		{ "velocity", telemetry->motion.at_ms },
		{ "attitude", telemetry->attitude.at_ms },
		{ "gps", telemetry->gps.at_ms },
		{ "battery", telemetry->battery.at_ms },
		{ "signal", telemetry->signal.at_ms },
	};

	json_begin_object(out, "ages");
	for (size_t i = 0; i < ARRAY_LEN(groups); i++)
		json_write_fixed(
			out, groups[i].key,
			groups[i].at_ms ? fmax((double)(now_ms - groups[i].at_ms), 0) / 1000 : NAN,
			2);
	json_end_object(out);
}

static void put_detections(struct json_writer *out, const struct drone *drone, int64_t now_ms)
{
	size_t length;
	const char *members = drone_detections(drone, now_ms, &length);

	if (!members) {
		json_write_null(out, "detections");
		return;
	}
	json_begin_object(out, "detections");
	json_write_raw(out, NULL, members, length);
	json_write_fixed(out, "age", (double)(now_ms - drone->detections_report.stamp_ms) / 1000,
			 2);
	json_end_object(out);
}

static void render(struct drone *drone, int64_t as_of_ms)
{
	const struct telemetry *telemetry = drone_telemetry(drone);
	bool online = drone_is_online(drone, as_of_ms);

	if (!drone->view.steady || drone->view.steady_online != online) {
		free(drone->view.steady);
		drone->view.steady = steady_members(drone, online);
		drone->view.steady_online = online;
	}

	struct json_writer out = drone->view.json;

	out.length = 0;
	json_begin_object(&out, NULL);
	json_write_raw(&out, NULL, drone->view.steady, strlen(drone->view.steady));
	put_position(&out, drone, as_of_ms);
	put_home(&out, drone);
	put_motion(&out, telemetry);
	put_battery(&out, telemetry);
	put_target(&out, telemetry);
	json_write_fixed(&out, "signal", telemetry->signal.percent, 0);
	put_detections(&out, drone, as_of_ms);
	put_ages(&out, drone, as_of_ms);
	json_end_object(&out);
	drone->view.json = out;
	drone->view.as_of_ms = as_of_ms;
}

int64_t view_moment(int64_t now_ms)
{
	return (now_ms / VIEW_STEP_MS + 1) * VIEW_STEP_MS;
}

const char *view_text(struct drone *drone, int64_t now_ms, size_t *length)
{
	if (drone->view.as_of_ms != view_moment(now_ms))
		render(drone, view_moment(now_ms));
	*length = drone->view.json.length;
	return drone->view.json.text;
}

static json_t *raw_message(struct drone *drone)
{
	static const char *const arming[] = { "UNKNOWN", "DISARMED", "ARMED" };
	const struct vehicle_status *status = drone_status(drone);
	const struct telemetry *telemetry = drone_telemetry(drone);
	struct geo_offset offset = offset_of(drone);

	return json_pack("{ss ss sb so so so so so so so}", "arming_state", arming[status->armed],
			 "nav_state", mode_word(status), "failsafe", *status->failsafe != '\0',
			 "failsafe_reasons", word_list(status->failsafe), "local_x",
			 json_number_or_null(offset.north), "local_y",
			 json_number_or_null(offset.east), "local_z",
			 json_number_or_null(0 - telemetry->height.above_home), "latitude",
			 json_number_or_null(telemetry->position.point.lat), "longitude",
			 json_number_or_null(telemetry->position.point.lon), "battery_remaining",
			 json_number_or_null(telemetry->battery.percent / 100));
}

json_t *view_with_raw(struct drone *drone, int64_t now_ms)
{
	size_t length;
	const char *text = view_text(drone, now_ms, &length);
	json_t *view = must(json_loadb(text, length, 0, NULL));

	json_object_set_new(view, "raw", raw_message(drone));
	json_object_set_new(view, "home_z", json_real(0));
	return view;
}

json_t *view_patrol(struct drone *drone, bool raw)
{
	const struct vehicle_status *status = drone_status(drone);
	const struct task *task = is_patrol(&status->task) ? &status->task : &status->last_patrol;
	bool failed = task->outcome == OUTCOME_FAILED;
	/* DroneOS counts the landing as part of the last item, the trip home. */
	int item = task->items && task->item >= task->items ? task->items - 1 : task->item;
	const struct {
		const char *plain, *raw;
		json_t *value;
	} members[] = {
		{ "loaded", "mission_valid", json_boolean(task->phase > PHASE_PREPARING) },
		{ "running", "mission_running", json_boolean(task->phase == PHASE_RUNNING) },
		{ "finished", "mission_finished", json_boolean(task->phase == PHASE_ENDED) },
		{ "item", "current_item", json_integer(item) },
		{ "items", "total_items", json_integer(task->items) },
		{ "progress", "mission_progress",
		  json_real(task->items ? (double)task->item / task->items : 0) },
		{ "failed", "mission_failed", json_boolean(failed) },
		{ "failure_reason", "failure_reason", json_foreign_text(failed ? task->text : "") },
		{ "paused", "mission_paused", json_boolean(task->phase == PHASE_PAUSED) },
		{ "phase", "phase", json_string(task_phase_names[task->phase]) },
		{ "outcome", "outcome", json_string(task_outcome_names[task->outcome]) },
		{ "text", "message", json_foreign_text(task->text) },
		{ "job", "job", json_text_or_null(task->job) },
	};
	json_t *json =
		raw ? json_pack("{sb sI}", "success", true, "mission_id", (json_int_t)task->id)
		    : json_pack("{ss}", "drone", drone->name);

	for (size_t i = 0; i < ARRAY_LEN(members); i++)
		json_object_set_new(json, raw ? members[i].raw : members[i].plain,
				    members[i].value);
	return json;
}

json_t *view_job(const struct drone *drone)
{
	if (!drone_job(drone))
		return json_null();

	json_t *job = json_copy(drone_job(drone));

	json_object_set_new(job, "stale", json_boolean(drone->arbiter_lost));
	return job;
}
