#include "libcommon/jobs/protocol.h"

#include "libcommon/base/json_writer.h"

#include <stdlib.h>

enum { MAX_SHOWN_ARGS_BYTES = 16 << 10 };

const char *const caller_role_names[] = { "viewer", "pilot", "admin", "plugin", "system", NULL };
const char *const refusal_names[] = {
	"none", "forbidden", "not_found", "conflict", "invalid", "unavailable", NULL,
};
const char *const job_result_names[] = { "completed", "stopped", "failsafe", "failed", NULL };
const char *const request_names[] = {
	"command", "take",  "release",	   "start",    "update", "end",
	"driver",  "grant", "service",	   "fence",    "note",	 "check_plan",
	"renew",   "read",  "acknowledge", "job_args", NULL,
};

json_t *args_as_shown(json_t *args)
{
	struct json_writer text = { 0 };

	json_write_value(&text, NULL, args);
	free(text.text);
	return text.length > MAX_SHOWN_ARGS_BYTES
		       ? json_pack("{sI}", "omitted_bytes", (json_int_t)text.length)
		       : json_incref(args);
}
