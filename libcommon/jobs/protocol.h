/* The words that jobd and its clients share; see muster-jobs(7). */
#pragma once

#include "libcommon/base/json.h"

enum { JOB_LEASE_MS = 15000, JOURNAL_ID_SIZE = 17, JOURNAL_READ_MAX = 500 };

/* The body of a call to the API or to a plugin has room for a route of 10,000 points. */
enum { API_MAX_BODY_BYTES = 2 << 20 };

/* What stands for some arguments in the log and in a job: a new reference to them, or
 * {omitted_bytes} if they are over 16 KiB. Passes NULL on. */
json_t *args_as_shown(json_t *args);

#define JOBS_LOCAL_ARBITER "jobd"

/* How the journal is read from jobd.db: by jobd, and by fleetd as it starts. */
#define JOURNAL_SQL_ID "SELECT journal FROM arbiter"
#define JOURNAL_SQL_AFTER \
	"SELECT entry, number FROM journal WHERE number > ? ORDER BY number LIMIT ?"

/* What a caller allows jobd beyond the link's time. */
enum { ARBITER_MARGIN_MS = 5000 };

/* What jobd passes to a link for its driver alone: {name, operator, task, payload}. The link
 * answers {ok, message}, with any other members that it likes. brokerd lets only jobd send it. */
#define LINK_VERB_DRIVER "driver"
enum { DRIVER_DEFAULT_MS = 25000, DRIVER_MAX_MS = 140000 };

/* The operators of entries that no caller caused. */
#define OPERATOR_SYSTEM "fleet-api"
#define OPERATOR_VEHICLE "vehicle"
#define OPERATOR_UPLINK "uplinkd"

enum caller_role { CALLER_VIEWER, CALLER_PILOT, CALLER_ADMIN, CALLER_PLUGIN, CALLER_SYSTEM };
extern const char *const caller_role_names[];

enum refusal {
	REFUSAL_NONE,
	REFUSAL_FORBIDDEN,
	REFUSAL_NOT_FOUND,
	REFUSAL_CONFLICT,
	REFUSAL_INVALID,
	REFUSAL_UNAVAILABLE,
};
extern const char *const refusal_names[];

enum job_result { RESULT_COMPLETED, RESULT_STOPPED, RESULT_FAILSAFE, RESULT_FAILED };
extern const char *const job_result_names[];

enum request_kind {
	/* The arbiter decides these. */
	REQUEST_COMMAND,
	REQUEST_TAKE,
	REQUEST_RELEASE,
	REQUEST_START,
	REQUEST_UPDATE,
	REQUEST_END,
	REQUEST_DRIVER,
	REQUEST_GRANT,
	REQUEST_SERVICE,

	REQUEST_FENCE,
	REQUEST_NOTE,
	REQUEST_CHECK_PLAN,
	REQUEST_RENEW,
	REQUEST_READ,
	REQUEST_ACKNOWLEDGE,
	REQUEST_JOB_ARGS,
};
extern const char *const request_names[];
