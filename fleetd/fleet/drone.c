#include "fleetd/fleet/drone.h"

#include "libcommon/camera/protocol.h"
#include "libcommon/jobs/protocol.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct drone *drone_new(const char *name, const char *site)
{
	struct drone *drone = NEW(struct drone);

	TEXT_SET(drone->name, "%s", name);
	TEXT_SET(drone->site, "%s", site);
	site_address(name, site, drone->address);
	TEXT_SET(drone->arbiter, "%s", site_route(site, JOBS_LOCAL_ARBITER, "").to);
	return drone;
}

void drone_free(struct drone *drone)
{
	free(drone->status_report.bytes);
	free(drone->telemetry_report.bytes);
	free(drone->link_report.bytes);
	free(drone->link_log_report.bytes);
	free(drone->detections_report.bytes);
	drone_set_control(drone, &(struct jobs_control){ 0 });
	free(drone->view.json.text);
	free(drone);
}

static void outdate_whole_view(struct drone *drone)
{
	free(drone->view.steady);
	drone->view.steady = NULL;
	drone->view.as_of_ms = 0;
}

static void keep(struct drone_report *report, const struct bus_message *message)
{
	if (message->length > report->capacity) {
		report->capacity = message->length + message->length / 8;
		report->bytes = xreallocarray(report->bytes, report->capacity, 1);
	}
	if (message->length)
		memcpy(report->bytes, message->payload, message->length);
	report->length = message->length;
	report->stamp_ms = message->stamp_ms;
	report->present = !message->cleared;
	report->lost = message->orphaned;
	report->parsed = false;
}

void drone_hear_status(struct drone *drone, const struct bus_message *message)
{
	keep(&drone->status_report, message);
	outdate_whole_view(drone);
}

void drone_hear_link(struct drone *drone, const struct bus_message *message)
{
	bool is_log = strcmp(strrchr(message->topic, '.'), ".link_log") == 0;

	keep(is_log ? &drone->link_log_report : &drone->link_report, message);
}

void drone_hear_detections(struct drone *drone, const struct bus_message *message)
{
	keep(&drone->detections_report, message);
	drone->view.as_of_ms = 0;
}

const char *drone_detections(const struct drone *drone, int64_t now_ms, size_t *length)
{
	const struct drone_report *report = &drone->detections_report;

	if (report->lost || report->length <= strlen("{}") ||
	    now_ms - report->stamp_ms >= CAMERA_DETECTIONS_FRESH_MS)
		return NULL;
	*length = report->length - strlen("{}");
	return report->bytes + 1;
}

void drone_hear_telemetry(struct drone *drone, const struct bus_message *message)
{
	keep(&drone->telemetry_report, message);
	drone->view.as_of_ms = 0;
}

void drone_set_control(struct drone *drone, const struct jobs_control *control)
{
	json_incref(control->job);
	json_incref(control->stopped);
	json_incref(control->ended_early);
	json_decref(drone->control.job);
	json_decref(drone->control.stopped);
	json_decref(drone->control.ended_early);
	drone->control = *control;
	outdate_whole_view(drone);
}

void drone_set_arbiter_lost(struct drone *drone, bool lost)
{
	drone->arbiter_lost = lost;
	outdate_whole_view(drone);
}

void drone_set_cut_off(struct drone *drone, bool cut_off)
{
	drone->cut_off = cut_off;
	outdate_whole_view(drone);
}

void drone_set_name_clash(struct drone *drone, bool clash)
{
	drone->name_clash = clash;
	outdate_whole_view(drone);
}

void drone_lose_bus(struct drone *drone)
{
	drone->status_report.lost = true;
	drone->telemetry_report.lost = true;
	drone->link_report.lost = true;
	drone_set_arbiter_lost(drone, true);
}

/* A malformed report reads as a vehicle of which nothing is known. */
static void parse(const struct drone *drone, struct drone_report *report,
		  const struct shape_field *shape, void *out)
{
	if (!report->parsed)
		bus_read_bytes(drone->address, report->bytes, report->length, report->stamp_ms,
			       shape, out);
	report->parsed = true;
}

const struct vehicle_status *drone_status(struct drone *drone)
{
	parse(drone, &drone->status_report, vehicle_status_shape, &drone->status);
	return &drone->status;
}

const struct telemetry *drone_telemetry(struct drone *drone)
{
	parse(drone, &drone->telemetry_report, telemetry_shape, &drone->telemetry);
	return &drone->telemetry;
}

bool drone_is_online(struct drone *drone, int64_t now_ms)
{
	return !drone->status_report.lost && vehicle_is_online(drone_status(drone), now_ms);
}

bool drone_has_position(struct drone *drone, int64_t now_ms)
{
	const struct telemetry *telemetry = drone_telemetry(drone);

	return drone_is_online(drone, now_ms) && !drone->telemetry_report.lost &&
	       geo_is_valid(telemetry->position.point) &&
	       reported_within(telemetry->position.at_ms, now_ms, AGE_STALE_MS);
}

bool drone_has_arbiter(const struct drone *drone)
{
	return *drone->control.arbiter && !drone->arbiter_lost;
}

const char *drone_arbiter(const struct drone *drone)
{
	return drone->arbiter;
}

json_t *drone_job(const struct drone *drone)
{
	return drone->control.job;
}

bool drone_job_is_ours(const struct drone *drone)
{
	return drone_job(drone) && json_get_bool(drone_job(drone), "from_centre") == !!*drone->site;
}

struct geo_point drone_origin(struct drone *drone)
{
	const struct telemetry *telemetry = drone_telemetry(drone);

	if (geo_is_valid(telemetry->home.point))
		return telemetry->home.point;
	/* A position from before its last report may be from another day and field. */
	if (drone_status(drone)->armed == TRUTH_NO &&
	    drone_status(drone)->at_ms - telemetry->position.at_ms < AGE_STALE_MS)
		return telemetry->position.point;
	return (struct geo_point){ NAN, NAN };
}
