/* What the files of jobd's service share. */
#pragma once

#include "jobd/arbiter/arbiter.h"
#include "jobd/service/service.h"
#include "jobd/store/store.h"
#include "libcommon/base/table.h"
#include "libcommon/geo/fence.h"
#include "libcommon/jobs/messages.h"
#include "libcommon/vehicle/telemetry.h"

#define SERVICE_NAME JOBS_LOCAL_ARBITER

enum {
	MAX_VEHICLES = 10000,
	MAX_ORDERS = 64,	    /* unanswered, for one vehicle; safety commands aside */
	MAX_WAITING_REPLIES = 4096, /* for the disk */
	MAX_UNSTORED_BYTES = 64 << 20,
	MAX_REQUEST_BYTES = 3 << 20,
	MAX_TEXT_BYTES = 4096,
	MAX_LINKS_BYTES = 16384,
};

struct vehicle {
	char name[NAME_SIZE];
	struct service *service;
	struct vehicle_control control;
	struct control_record recorded; /* as of the last vehicle_record_decision() */
	json_t *job;	     /* as clients see it, or NULL; members are replaced, never changed */
	json_t *kept;	     /* the kept movement, or NULL */
	json_t *route;	     /* the last patrol sent outside a job, or NULL */
	json_t *stopped;     /* its stop, as clients see it, or NULL */
	json_t *ended_early; /* the last task that did, as clients see it, or NULL */
	int64_t number;	     /* of its last entry */
	bool kept_changed, route_changed; /* since they were stored */
	int64_t start_number; /* of the entry that started its job, if that was in this run */
	int64_t job_began_ms, job_began_wall_ms;

	bool linked;
	struct vehicle_status status;
	int64_t status_ms;
	struct control_grant published_grant;
	bool published_stopped;

	/* As it came, because it is seldom needed. */
	char *telemetry;
	size_t telemetry_length;
	int64_t telemetry_ms;

	/* The last safety command, which may have overtaken earlier requests of the same sender. */
	char safety_sender[BUS_NAME_SIZE];
	uint64_t safety_sequence;

	size_t order_count;
	bool dirty;
	SLIST_ENTRY(vehicle) next_dirty;
};

struct service {
	struct event_base *base;
	struct bus *bus;
	struct db *db;
	struct event *tick;
	int64_t ticks;
	bool head_withdrawn;

	char journal[JOURNAL_ID_SIZE];
	int64_t run; /* random; tells this process from the last */
	int64_t first_task_number, last_order;
	uint32_t job_count;

	struct table vehicles; /* by name */
	struct table jobs;     /* the vehicle of each active job, by id */
	LIST_HEAD(, pending_command) pending_commands;
	struct commit_queue *commits;
	struct keys *keys;
	struct fence fence;
	int64_t fence_revision; /* 0 without a fence */
};

/* vehicles.c */

struct vehicle *vehicle_add(struct service *service, const char *name);
bool vehicle_load(struct service *service, const char *name, const char *state,
		  struct error *error);
void vehicle_free(void *pointer);

struct decision vehicle_begin_decision(const struct vehicle *vehicle);

/* Journals the decision's events and notes what changed. `request` is the one
 * that caused it, or empty. Returns the job that the decision ended, for json_decref(), or NULL. */
json_t *vehicle_record_decision(struct vehicle *vehicle, const struct decision *decision,
				const struct jobs_request *request);

/* Sends the order of a decision that no request caused, and records the decision. */
void vehicle_carry_out(struct vehicle *vehicle, const struct decision *decision);

/* Ends a job whose start could not be stored, before its lease can send the vehicle home. */
void vehicle_withdraw_job(struct vehicle *vehicle);

/* Its control topic as of now. */
struct jobs_control vehicle_control_message(const struct vehicle *vehicle);

/* Tells the link whether the vehicle is stopped, without waiting for the disk. */
void vehicle_publish_stop(struct vehicle *vehicle);

/* Its grant topic as of now. */
struct jobs_grant vehicle_grant_message(const struct vehicle *vehicle);

/* As its link last published it. */
struct telemetry vehicle_telemetry(const struct vehicle *vehicle);

/* Adds the changes that store its state. */
void vehicle_store(struct vehicle *vehicle, struct changes *changes);

/* For free(). */
char *vehicle_control_text(const struct vehicle *vehicle);

/* job_clock.c */

void job_clock_start(struct vehicle *vehicle);

/* Moves the job's `started` if the date has been set since. Returns whether it did. */
bool job_clock_follow_date(struct vehicle *vehicle);

/* As members of the vehicle's stored state. */
void job_clock_write(const struct vehicle *vehicle, struct json_writer *out);
void job_clock_load(struct vehicle *vehicle, const json_t *state);

/* link_commands.c: orders on their way to a link. */

/* Sends the decision's order, if any. `given` is the request's command. If the order replies, it
 * takes over the call, and completes a copy of `entry` from the answer. */
void link_commands_send(struct vehicle *vehicle, const struct order *order,
			const struct command *given, struct bus_call *call,
			const struct journal_entry *entry);

/* The same with a ready payload, as for an ORDER_DRIVER, which it takes over too. */
void link_commands_send_payload(struct vehicle *vehicle, const struct order *order, json_t *payload,
				int64_t timeout_ms, struct bus_call *call,
				const struct journal_entry *entry);
void link_commands_drop(struct service *service);

/* idempotency_keys.c: the idempotency keys of starts. A key counts only once the job's plugin has
 * taken the job on, so that a start that came to nothing can be tried again. */

struct start_key {
	TAILQ_ENTRY(start_key) by_age;
	char digest[33],
		fingerprint[33]; /* hashes of the caller with its key, and of what it asked for */
	char job[JOB_ID_SIZE];
	int64_t used_ms; /* on the steady clock, so that setting the date expires no key */
	bool taken;
};

struct keys *keys_new(void);
void keys_free(struct keys *keys);
bool keys_load(struct keys *keys, const struct change *row, struct error *error);

/* Fills in the two hashes of a start that has a key. */
void keys_describe(const struct jobs_request *request, struct start_key *out);
const struct start_key *keys_find(struct service *service, const char *digest);
void keys_add(struct service *service, const struct start_key *described, const char *job);

/* Both do nothing for a job whose start had no key, or that was taken on before. */
void keys_confirm(struct service *service, const char *job);
void keys_forget(struct service *service, const char *job);

/* geofence.c */

bool geofence_load(struct service *service, const char *text, struct error *error);

/* Publishes the stored text of the topic, or that there is no fence if it is NULL. */
void geofence_publish(struct service *service, const char *text);

/* requests.c and journal_readers.c */

void requests_serve(struct service *service);
void journal_serve_read(struct service *service, struct bus_call *call,
			const struct jobs_request *request);
void journal_serve_job_args(struct service *service, struct bus_call *call,
			    const struct jobs_request *request);
void journal_serve_acknowledge(struct service *service, struct bus_call *call,
			       const struct jobs_request *request);

/* commit_queue.c: stores changes, and sends entries, topics and replies once they are committed. */

struct commit_queue *commit_queue_new(struct service *service, int64_t last_number);
void commit_queue_close(struct service *service);

/* An entry without its outcome. `vehicle` and `job` may be "". */
struct journal_entry entry_new(const char *by, const char *vehicle, const char *command,
			       const char *job);

/* `vehicle` may be NULL. */
void journal_add(struct service *service, struct vehicle *vehicle, struct journal_entry entry,
		 bool ok, const char *message);

/* `more` has the members that not every reply has, or is NULL. */
void reply_after_commit(struct service *service, struct bus_call *call, enum refusal refusal,
			const char *message, const struct jobs_reply *more);

/* A reply that needs no commit. */
void reply_now(struct service *service, struct bus_call *call, enum refusal refusal,
	       const char *message, const struct jobs_reply *more);

void commit_change(struct service *service, enum change_kind kind, int64_t number, const char *name,
		   char *text);

/* For a change that may be lost. It causes no commit, and goes with the next one. */
void commit_change_later(struct service *service, enum change_kind kind, int64_t number,
			 const char *name);

/* A link or a plugin is about to answer, and that will need a commit. Unless a reply waits, the
 * changes so far wait briefly to share it. */
void commit_expect_answer(struct service *service);

/* Whether the vehicle has a job whose start is not committed yet. */
bool commit_start_is_pending(const struct vehicle *vehicle);

/* Hands the call to `handle`, with the service, when the next commit has succeeded or failed. */
void commit_postpone_call(struct service *service, struct bus_call *call, bus_call_fn *handle);

/* The vehicle's row is to be stored, and its control topic published. */
void commit_vehicle(struct vehicle *vehicle);

/* Why no new work can be stored now, or NULL. */
const char *commit_problem(const struct service *service);

int64_t journal_last_number(const struct service *service);

/* Publishes a vehicle's control topic. `text` must describe what is already stored. */
void publish_control(struct service *service, const char *vehicle, const char *text);

/* Publishes the journal's head topic, or clears it when the bus is lost. After a reconnection,
 * readers then get it only after the control topics. */
void journal_publish_head(struct service *service, bool connected);
void journal_heartbeat(struct service *service);
