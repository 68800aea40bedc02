/* The messages between jobd and its clients, as structs with a declared shape. muster-jobs(7) says
 * what each member means. Pointers are borrowed, from the sender or from the JSON that was read. */
#pragma once

#include "libcommon/bus/shaped.h"
#include "libcommon/bus/site.h"
#include "libcommon/jobs/protocol.h"
#include "libcommon/vehicle/status.h"

/* Every request. Its kind's shape says which members it has. */
struct jobs_request {
	enum request_kind kind;

	/* The caller. */
	const char *operator_name, *plugin, *pilot;
	enum caller_role role;
	const char *asker; /* with `sequence`, the order of asking at another site */
	int64_t sequence;

	const char *vehicle, *job;
	const char *name; /* with `args`, what the log shows */
	json_t *args;

	json_t *command;

	/* take and release */
	bool force, if_able;
	const char *of;

	/* start */
	struct jobs_plugin {
		const char *id, *operator_name, *onboard_mode;
		json_t *needs;
	} job_kind;
	const char *key;
	bool provisional;

	/* update, end and service */
	json_t *text, *links; /* NULL leaves them as they are */
	const char *result, *reason;
	bool in_service, stop_job;

	/* driver and check_plan */
	json_t *payload, *points, *heights;
	bool moves;
	int64_t timeout_ms;

	int64_t grant, lasts_ms;
	json_t *fence, *replaces;

	/* note */
	bool ok;
	const char *message;
	int64_t time_ms;

	/* renew, read and acknowledge */
	json_t *ids;
	const char *reader;
	int64_t after, limit, number;
};
extern const struct shape_field *const jobs_request_shapes[];

/* The topic vehicle.NAME.control. */
struct jobs_control {
	char arbiter[BUS_NAME_SIZE]; /* "" if there is no such message */
	char vehicle[NAME_SIZE], journal[JOURNAL_ID_SIZE];
	int64_t run, number;
	char controller[NAME_SIZE], out_of_service[REASON_SIZE];
	json_t *job, *stopped, *ended_early; /* as the API shows them, or NULL */
};
extern const struct shape_field jobs_control_shape[];

/* The topic vehicle.NAME.grant. */
#define GRANT_TOPIC_FORMAT "vehicle.%s.grant"
struct jobs_grant {
	int64_t id; /* 0 if there is none */
	char stream[NAME_SIZE], holder[NAME_SIZE];
	int64_t lasts_ms;
};
extern const struct shape_field jobs_grant_shape[];

/* The topic vehicle.NAME.stop. */
struct jobs_stop {
	bool stopped;
};
extern const struct shape_field jobs_stop_shape[];

/* Every reply. The first four members are always there. */
struct jobs_reply {
	bool ok;
	const char *message, *journal;
	int64_t number;

	enum refusal refusal;
	struct jobs_control control;
	const char *controller, *repeats;
	int64_t task;
	struct jobs_grant grant;
	json_t *job, *answer, *warnings, *fence, *conflicts, *unknown;

	/* read */
	json_t *entries;
	int64_t first, acknowledged;
};
extern const struct shape_field jobs_reply_shape[];

/* The topics jobd.JOURNAL.head and jobd.JOURNAL.entries. */
struct journal_news {
	const char *arbiter, *journal;
	int64_t number;
	json_t *entries;
};
extern const struct shape_field journal_news_shape[];

/* An entry of the journal. The second shape is for a command that has no answer yet. */
struct journal_entry {
	char operator_name[NAME_SIZE], vehicle[NAME_SIZE], command[NAME_SIZE], job_id[JOB_ID_SIZE];
	json_t *args;
	int64_t time_ms; /* 0 for the time when it is added */

	json_t *job;
	bool ok, notify;
	const char *message, *time, *journal;
	int64_t number;
};
extern const struct shape_field journal_entry_shape[], unanswered_entry_shape[];

/* Whether it is a hold, land, return_home or kill. */
bool jobs_request_is_safety(const struct jobs_request *request);

/* Sends a request with the deadline and the urgency that it needs. */
struct bus_pending *jobs_ask(struct bus *bus, const char *arbiter,
			     const struct jobs_request *request, bus_reply_fn *on_reply,
			     void *context) NEVER_NULL;

/* False, with `out` empty, if there was no reply or it is malformed. */
bool jobs_read_reply(const json_t *json, struct jobs_reply *out);

/* 200 if it is ok. */
int jobs_reply_status(const struct jobs_reply *reply);
