#include "broker/mavlink/daemon/services.h"

#include "broker/mavlink/daemon/vehicle.h"
#include "broker/mavlink/settings/findings.h"

#include <math.h>
#include <sys/param.h>

static bool read_mission(void *stored, int64_t now_ms, struct error *reason)
{
	return mav_stored_read(stored, now_ms, reason);
}

static bool change_mission(void *stored, struct mission_file *upload, UNUSED bool save,
			   int64_t deadline_ms, int64_t now_ms, struct error *reason)
{
	return mav_stored_change(stored, upload, deadline_ms, now_ms, reason);
}

static bool check_mission(void *stored, struct mission_file *file, UNUSED int64_t now_ms,
			  json_t *answer, struct error *reason)
{
	return mav_stored_check(stored, file, answer, reason);
}

static json_t *describe_mission(void *stored, int64_t now_ms)
{
	return mav_stored_describe(stored, now_ms);
}

static void on_mission_done(void *context, bool changed, bool ok, const char *message)
{
	mission_service_done(((struct mav_services *)context)->missions, changed, ok, message);
}

void mav_services_open(struct mav_vehicle *vehicle)
{
	struct mav_services *services = &vehicle->services;
	const struct mission_driver missions = { read_mission, change_mission, check_mission,
						 describe_mission, &services->stored };
	bool *features = vehicle->link.status.features;

	services->stored = (struct mav_stored){ .link = &vehicle->link,
						.transfer = &vehicle->driver.transfer,
						.speaks_v2 = &vehicle->speaks_v2,
						.done = on_mission_done,
						.context = services };
	services->upload_mark =
		upload_mark_open(vehicle->router->host->disk, vehicle->router->host->dir,
				 link_service_name(vehicle->service));
	services->missions = mission_service_open(vehicle->service, &missions);
	services->parameters = (struct mav_parameter_service){
		.service = vehicle->service,
		.sysid = vehicle->sysid,
		.watches = vehicle->driver.authority > MAV_AUTHORITY_OBSERVE,
		.settings = { .out = &vehicle->out,
			      .station_sysid = vehicle->router->sender.sysid },
	};
	mav_parameter_service_open(&services->parameters);
	features[FEATURE_MISSIONS] = features[FEATURE_DOCTOR] = features[FEATURE_PARAMETERS] = true;
}

void mav_services_close(struct mav_vehicle *vehicle)
{
	mav_parameter_service_reset(&vehicle->services.parameters, "its link is stopping");
	mission_service_close(vehicle->services.missions);
	mav_stored_close(&vehicle->services.stored);
	upload_mark_close(&vehicle->services.upload_mark);
}

static void tell_driver(struct mav_vehicle *vehicle)
{
	const struct mav_settings *settings = &vehicle->services.parameters.settings;

	vehicle->driver.station_failsafe = mav_station_failsafe(settings);
	vehicle->driver.loiter_radius = fmax(fabs(mav_setting_value(settings, "WP_LOITER_RAD")), 0);
}

void mav_services_receive(struct mav_vehicle *vehicle, const struct mav_message *message,
			  int64_t now_ms)
{
	mav_stored_receive(&vehicle->services.stored, message, now_ms);
	mav_parameter_service_receive(&vehicle->services.parameters, message, now_ms);
	if (message->id == MAV_PARAM_VALUE || message->id == MAV_HEARTBEAT)
		tell_driver(vehicle);
}

void mav_services_restart(struct mav_vehicle *vehicle)
{
	mav_stored_restart(&vehicle->services.stored);
	mav_parameter_service_reset(&vehicle->services.parameters, "the autopilot restarted");
	tell_driver(vehicle);
}

int64_t mav_services_step(struct mav_vehicle *vehicle, int64_t now_ms)
{
	int64_t missions_due_ms = mav_stored_step(&vehicle->services.stored, now_ms);
	int64_t parameters_due_ms =
		mav_parameter_service_step(&vehicle->services.parameters, now_ms);

	upload_mark_step(&vehicle->services.upload_mark, &vehicle->driver.transfer, now_ms);
	return MIN(missions_due_ms, parameters_due_ms);
}
