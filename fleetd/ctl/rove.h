/* The parts of the verb rove. Each takes the rover's name, and the operands that follow it. */
#pragma once

#include "fleetd/ctl/ctl.h"

struct rove_job {
	struct ctl *ctl;
	const char *rover;
	char **operands; /* NULL-terminated */

	/* The flags. A number that is not given is 0, but a radius NAN. */
	bool tcp;
	int64_t count;
	double rate, seconds, radius;
	const char *target;
};

/* rove_show.c */
int rove_list(const struct rove_job *job);
int rove_follow(const struct rove_job *job);
int rove_ping(const struct rove_job *job);

/* rove.c. Calls a route under the rover's rove/, taking over the body; exits on a refusal. */
json_t *rove_call(const struct rove_job *job, enum http_method method, const char *route,
		  json_t *body);
