/* Renews the lease of each active job whose plugin knows it or is still starting it. A fleetd whose
 * plugin does not know a job never renews it, so several may share a bus. */
#pragma once

#include "fleetd/fleet/fleet.h"
#include "fleetd/plugins/plugins.h"

struct leases;

struct leases *leases_new(struct event_base *base, struct fleet *fleet,
			  struct plugins *plugins) NEVER_NULL;

/* Only after plugins_stop(). */
void leases_free(struct leases *leases);

/* True before the plugin is asked to start the job, and false after. */
void leases_set_starting(struct leases *leases, const char *job_id, bool starting);

/* For a start that was refused while its arbiter could not be told. The job is ended as soon as the
 * arbiter is back, so that the vehicle cannot begin it in what is left of its lease. */
void leases_set_refused(struct leases *leases, const char *job_id, const char *why);
