/* The verbs, by the file that has them. Each has a row in main.c. */
#pragma once

#include "fleetd/ctl/ctl.h"

/* vehicles.c */
int ctl_drones(struct ctl *ctl);
int ctl_status(struct ctl *ctl);

/* fence.c */
int ctl_fence(struct ctl *ctl);

/* group.c */
int ctl_all(struct ctl *ctl);
int ctl_service(struct ctl *ctl);

/* commands.c */
int ctl_takeoff(struct ctl *ctl);
int ctl_goto(struct ctl *ctl);
int ctl_orbit(struct ctl *ctl);
int ctl_land(struct ctl *ctl);
int ctl_home(struct ctl *ctl);
int ctl_kill(struct ctl *ctl);
int ctl_control(struct ctl *ctl);
int ctl_plain_command(struct ctl *ctl); /* the one that is named like the verb */

/* start.c */
int ctl_start(struct ctl *ctl);
json_t *ctl_arguments(const struct ctl *ctl, char **operands); /* each is KEY=VALUE */

/* dispatch.c */
int ctl_dispatch(struct ctl *ctl);
int ctl_incidents(struct ctl *ctl);

/* scaffold.c */
void ctl_new_plugin(const struct ctl *ctl, const char *id);

/* job_report.c: takes over the job, which is null for the operand's last one. */
int ctl_job_report(struct ctl *ctl, json_t *job, const char *photo_folder);

/* access.c */
int ctl_me(struct ctl *ctl);
int ctl_operators(struct ctl *ctl);
int ctl_plugins(struct ctl *ctl);

/* web.c */
int ctl_web(struct ctl *ctl);

/* backup.c */
int ctl_backup(struct ctl *ctl);

/* doctor.c */
int ctl_doctor(struct ctl *ctl);

/* param.c */
int ctl_param(struct ctl *ctl);

/* patrol.c */
int ctl_patrol(struct ctl *ctl);
int ctl_route(struct ctl *ctl);
int ctl_schedule(struct ctl *ctl);

/* mission.c */
int ctl_mission(struct ctl *ctl);

/* transfer.c: calls the mission route of the vehicle that the second operand names. */
json_t *ctl_transfer(struct ctl *ctl, enum http_method method, const char *suffix,
		     const char *file_text);

/* flights.c */
int ctl_flights(struct ctl *ctl);
int ctl_export(struct ctl *ctl);

/* camera.c */
int ctl_cameras(struct ctl *ctl);
int ctl_snapshot(struct ctl *ctl);
int ctl_sightings(struct ctl *ctl);

/* rove.c */
int ctl_rove(struct ctl *ctl);

/* job.c */
int ctl_job(struct ctl *ctl);

/* history.c */
int ctl_jobs(struct ctl *ctl);
int ctl_log(struct ctl *ctl);
int ctl_report(struct ctl *ctl);

/* events.c */
int ctl_events(struct ctl *ctl);

/* link.c */
int ctl_link(struct ctl *ctl);

/* bus.c */
int ctl_bus(struct ctl *ctl);

/* sites.c */
int ctl_sites(struct ctl *ctl);
