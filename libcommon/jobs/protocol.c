#include "libcommon/jobs/protocol.h"

const char *const caller_role_names[] = { "viewer", "pilot", "admin", "plugin", "system", NULL };
const char *const refusal_names[] = {
	"none", "forbidden", "not_found", "conflict", "invalid", "unavailable", NULL,
};
const char *const job_result_names[] = { "completed", "stopped", "failsafe", "failed", NULL };
const char *const request_names[] = {
	"command", "take",  "release", "start",	     "update", "end",  "driver",      "grant",
	"service", "fence", "note",    "check_plan", "renew",  "read", "acknowledge", NULL,
};
