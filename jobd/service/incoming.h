#pragma once

#include "jobd/service/internal.h"

/* One request while it is being decided. */
struct incoming_request {
	struct service *service;
	struct bus_call *call;
	struct jobs_request wire; /* as it came */
	struct vehicle *vehicle;
	struct request request;
	struct command command;
	int64_t patience_ms;  /* for the link's answer, or 0 if no link is asked */
	struct start_key key; /* its digest is "" if the start has none */
	struct error breach;
	char new_job[JOB_ID_SIZE];
};

/* incoming.c */
bool incoming_read_caller(struct incoming_request *incoming, struct error *error);
bool incoming_find_vehicle(struct incoming_request *incoming, struct error *error);
bool incoming_read_details(struct incoming_request *incoming, struct error *error);

/* geofence.c: the first sets the request's `breach` if the fence forbids it, and the second serves
 * the request `fence`. */
void geofence_check_request(struct incoming_request *incoming);
void geofence_set(struct incoming_request *incoming);

/* The request `check_plan`: the fence's verdict on a driver request that has not been made. */
void geofence_check_plan(struct incoming_request *incoming);
