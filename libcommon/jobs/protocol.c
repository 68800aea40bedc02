#include "libcommon/jobs/protocol.h"

const char *const caller_role_names[] = { "viewer", "pilot", "admin", "plugin", "system", NULL };
const char *const refusal_names[] = {
	"none", "forbidden", "not_found", "conflict", "invalid", "unavailable", NULL,
};
const char *const job_result_names[] = { "completed", "stopped", "failsafe", "failed", NULL };

int jobs_reply_status(const json_t *reply)
{
	static const int statuses[] = {
		[REFUSAL_FORBIDDEN] = 403, [REFUSAL_NOT_FOUND] = 404,	[REFUSAL_CONFLICT] = 409,
		[REFUSAL_INVALID] = 422,   [REFUSAL_UNAVAILABLE] = 503,
	};
	int refusal = text_index(refusal_names, json_get_text(reply, "refusal"));

	if (json_get_bool(reply, "ok"))
		return 200;
	return statuses[refusal > REFUSAL_NONE ? refusal : REFUSAL_UNAVAILABLE];
}
