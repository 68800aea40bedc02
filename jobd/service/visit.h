#pragma once

#include "jobd/service/internal.h"

/* One request while it is being decided. */
struct visit {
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

/* reading.c */
bool visit_read_caller(struct visit *visit, struct error *error);
bool visit_find_vehicle(struct visit *visit, struct error *error);
bool visit_read_details(struct visit *visit, struct error *error);

/* fencing.c: sets the request's breach, and serves the request `fence`. */
void fencing_judge(struct visit *visit);
void fencing_set(struct visit *visit);

/* The request `check_plan`: the fence's verdict on a driver request that has not been made. */
void fencing_check_plan(struct visit *visit);
