/* Shows a job's progress until jobd reports that it has ended. fleetctl never infers the end or the
 * result from telemetry. */
#pragma once

#include "fleetd/ctl/ctl.h"

/* Takes over the job, shows its progress, and returns the exit status for its result. Under --json
 * it prints only the ended job. SIGINT ends the program, and leaves the job running. */
int follow_job(struct ctl *ctl, json_t *job);

/* Starts a job, taking over `args`, and follows it if `wait`. Returns the exit status. */
int follow_new_job(struct ctl *ctl, const char *vehicle, const char *plugin, json_t *args,
		   bool wait);

/* How an ended job ended, and a warning unless its vehicle is seen to be disarmed. */
void follow_print_end(struct ctl *ctl, const json_t *job);
