/* Every route of the fleet API, in one table. A handler's context is the struct fleetd. */
#pragma once

#include "fleetd/api/auth.h"

extern const struct http_route api_routes[];

/* Whether a request is a safety command, for which the server always keeps room. */
bool api_is_urgent(struct http_request *request);

/* about.c */
http_handler api_health, api_me, api_config;

/* login.c */
http_handler api_login_code, api_login;

/* fleetd/page/tiles.c */
http_handler api_map, api_map_tile;

/* openapi.c */
http_handler api_openapi;

/* modules.c */
http_handler api_modules;

/* sites.c */
http_handler api_sites;

/* history.c */
http_handler api_jobs, api_log, api_report;

/* link.c */
http_handler api_link, api_link_up, api_link_down;

/* drones.c */
http_handler api_drones, api_drone, api_patrol;

/* camera.c */
http_handler api_cameras, api_camera_access, api_plugin_snapshot, api_snapshot, api_detections,
	api_sightings;

/* parameters.c */
http_handler api_parameters, api_parameter, api_compare_parameters, api_set_parameter;

/* doctor.c */
http_handler api_doctor;

/* commands.c */
http_handler api_command, api_control;

/* geofence.c */
http_handler api_geofence, api_set_geofence;

/* group.c */
http_handler api_hold_all, api_return_all, api_release_all, api_service;

/* mission.c */
http_handler api_mission, api_upload_mission, api_save_mission, api_parse_mission;

/* flights.c */
http_handler api_flights, api_flight, api_job_flights;

/* rove.c */
http_handler api_rove, api_rove_packets, api_rove_ping, api_rove_send, api_rove_leg,
	api_rove_logging, api_rove_lighting, api_rove_home, api_rove_drive, api_rove_repeat,
	api_rove_frame;

/* job_start.c */
http_handler api_start_job;

/* job.c */
http_handler api_job, api_active_jobs, api_job_by_id, api_update_job, api_end_job;

/* Answers with the job of that id, or 404. The second looks only among those that have ended. */
void api_reply_any_job(struct fleetd *fleetd, struct http_request *request, const char *id);
void api_reply_ended_job(struct fleetd *fleetd, struct http_request *request, const char *id);

/* operators.c */
http_handler api_operators, api_add_operator, api_operator_role, api_operator_token,
	api_remove_operator;

/* install.c */
http_handler api_install_plugin, api_remove_plugin;

/* plugins.c */
http_handler api_plugins, api_announce_service;

/* plugin_calls.c */
http_handler api_plugin_log, api_plugin_rights;

/* proxy.c */
http_handler api_proxy, api_webhook;
