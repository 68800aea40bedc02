/* Decisions are made in memory at once. Their changes are gathered here into batches, and each
 * batch is written as one transaction, one at a time. Replies and publications wait for their
 * batch. A batch that fails is tried again until it is stored, so the journal never has a gap and
 * the file never holds half a decision. */
#include "jobd/service/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { RETRY_MS = 1000 };

/* Changes wait for an expected answer about as long as a commit takes, within these bounds. */
enum { LEAST_DELAY_MS = 10, MOST_DELAY_MS = 100 };

struct reply {
	STAILQ_ENTRY(reply) link;
	struct bus_call *call;
	char *text;
	bus_call_fn *handle; /* of a postponed call, which has no text */
};
STAILQ_HEAD(replies, reply);

struct batch {
	struct changes changes;
	struct changes controls; /* to publish: a vehicle's name and its control topic's text */
	struct replies replies;
	size_t bytes;
	int64_t delayed_since_ms, delayed_until_ms; /* see commit_expect_answer() */
};

struct commit_queue {
	struct service *service;
	struct event *flush, *delay, *retry, *hung;
	struct batch *open;   /* collects the changes of now */
	struct batch *sealed; /* is being written, or NULL */
	struct changes later;
	struct replies postponed;
	SLIST_HEAD(, vehicle) dirty;
	int64_t last, committed;
	int64_t submitted_ms, commit_took_ms;
	size_t waiting, lost;
	bool failing, closing;
	struct error failure;
};

static struct batch *batch_new(void)
{
	struct batch *batch = NEW(struct batch);

	STAILQ_INIT(&batch->changes);
	STAILQ_INIT(&batch->controls);
	STAILQ_INIT(&batch->replies);
	return batch;
}

static void batch_free(struct batch *batch)
{
	changes_clear(&batch->changes);
	changes_clear(&batch->controls);
	free(batch);
}

/* For free(). */
static char *reply_text(const struct service *service, int64_t number, enum refusal refusal,
			const char *message, const struct jobs_reply *more)
{
	struct jobs_reply reply = more ? *more : (struct jobs_reply){ 0 };

	reply.ok = refusal == REFUSAL_NONE;
	reply.refusal = refusal;
	reply.message = message;
	reply.journal = service->journal;
	reply.number = number;
	return shape_to_text(jobs_reply_shape, &reply, 0);
}

void reply_now(struct service *service, struct bus_call *call, enum refusal refusal,
	       const char *message, const struct jobs_reply *more)
{
	char *text = reply_text(service, service->commits->committed, refusal, message, more);

	bus_answer(call, text, strlen(text));
	free(text);
}

/* Whether a reply's job was running and has been withdrawn since. */
static bool is_for_withdrawn_job(const struct commit_queue *queue, const json_t *job)
{
	return json_has_text(job, "status", "running") &&
	       !table_get(&queue->service->jobs, json_get_text(job, "id"));
}

/* Answers while the disk cannot be written. A refusal is still true, and so is a command that the
 * vehicle has carried out. Any other success exists only in memory, so it becomes a 503. */
static void answer_unstored(struct commit_queue *queue, struct bus_call *call, const char *text)
{
	json_t *json = json_loads(text, 0, NULL);
	const char *cause = queue->failure.text;
	struct jobs_reply reply;

	jobs_read_reply(json, &reply);

	char *message = reply.ok && is_for_withdrawn_job(queue, reply.job)
				? xasprintf("not started: %s", cause)
				: xasprintf("%s, but not recorded: %s",
					    reply.ok ? "carried out" : reply.message, cause);
	const struct vehicle *vehicle = table_get(&queue->service->vehicles, reply.control.vehicle);

	/* The failure may have withdrawn its job since the reply was made. */
	if (vehicle)
		reply.control = vehicle_control_message(vehicle);
	if (reply.ok && reply.task)
		reply.warnings = json_pack("[o]", json_foreign_text(message));
	else if (reply.ok)
		reply.refusal = REFUSAL_UNAVAILABLE;
	reply_now(queue->service, call, reply.refusal, message, &reply);
	json_decref(reply.warnings);
	json_decref(json);
	free(message);
}

/* Empties the list first, since a handler may add to it. */
static void answer_all(struct commit_queue *queue, struct replies *replies, bool stored)
{
	struct reply *reply = STAILQ_FIRST(replies);

	STAILQ_INIT(replies);
	for (struct reply *next; reply; reply = next) {
		next = STAILQ_NEXT(reply, link);
		queue->waiting--;
		if (reply->handle && !queue->closing)
			reply->handle(queue->service, reply->call);
		else if (reply->handle)
			reply_now(queue->service, reply->call, REFUSAL_UNAVAILABLE,
				  "not sent: jobd is stopping", NULL);
		else if (stored)
			bus_answer(reply->call, reply->text, strlen(reply->text));
		else
			answer_unstored(queue, reply->call, reply->text);
		free(reply->text);
		free(reply);
	}
}

/* Publishes the entries from `change` on, up to a page. Returns the first change that it left. */
static const struct change *publish_entries(struct commit_queue *queue, const struct change *change)
{
	const struct service *service = queue->service;
	struct json_writer out = { 0 };
	char topic[BUS_TOPIC_SIZE];

	json_begin_object(&out, NULL);
	json_write_text(&out, "arbiter", SERVICE_NAME);
	json_write_text(&out, "journal", service->journal);
	json_begin_array(&out, "entries");
	for (; change && out.length < STORE_PAGE_BYTES; change = STAILQ_NEXT(change, link)) {
		if (change->kind != CHANGE_ENTRY)
			continue;
		json_write_raw(&out, NULL, change->text, strlen(change->text));
		queue->committed = change->number;
	}
	json_end_array(&out);
	json_write_integer(&out, "number", queue->committed);
	json_end_object(&out);
	TEXT_SET(topic, "jobd.%s.entries", service->journal);
	bus_publish(service->bus, topic, out.text, out.length);
	free(out.text);
	return change;
}

void publish_control(struct service *service, const char *vehicle, const char *text)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "vehicle.%s.control", vehicle);
	bus_retain(service->bus, topic, text, strlen(text), 0);
}

static void publish_current_control(struct vehicle *vehicle)
{
	char *text = vehicle_control_text(vehicle);

	publish_control(vehicle->service, vehicle->name, text);
	free(text);
}

static void publish_controls(struct commit_queue *queue, struct batch *batch)
{
	const struct change *control;

	STAILQ_FOREACH(control, &batch->controls, link)
		publish_control(queue->service, control->name, control->text);
	changes_clear(&batch->controls);
}

static void publish(struct commit_queue *queue, struct batch *batch)
{
	for (const struct change *change = STAILQ_FIRST(&batch->changes); change;)
		change = change->kind == CHANGE_ENTRY ? publish_entries(queue, change)
						      : STAILQ_NEXT(change, link);
	publish_controls(queue, batch);
}

static void write_sealed(struct db_session *session, void *context)
{
	const struct commit_queue *queue = context;

	store_apply(session, &queue->sealed->changes);
}

/* Clients must see a stop or the end of a job even now, so control topics no longer wait. */
static void begin_failing(struct commit_queue *queue, const char *cause)
{
	struct vehicle *vehicle;

	error_set(&queue->failure, "%s", cause);
	if (queue->failing)
		return;
	log_error("%s; only commands that stop a vehicle are taken until it can be written", cause);
	queue->failing = true;
	publish_controls(queue, queue->sealed);
	SLIST_FOREACH(vehicle, &queue->dirty, next_dirty)
	publish_current_control(vehicle);
	TABLE_FOREACH(slot, &queue->service->jobs)
		if (commit_start_is_pending(slot->value) && !queue->closing)
			vehicle_withdraw_job(slot->value);
	answer_all(queue, &queue->sealed->replies, false);
	answer_all(queue, &queue->open->replies, false);
	answer_all(queue, &queue->postponed, false);
}

static void on_hung(evutil_socket_t fd UNUSED, short what UNUSED, void *queue)
{
	begin_failing(queue, "jobd.db: the disk does not answer");
}

static void report_lost(struct commit_queue *queue)
{
	char message[MESSAGE_SIZE];

	TEXT_SET(message, "%zu entries were lost while the disk could not be written", queue->lost);
	queue->lost = 0;
	journal_add(queue->service, NULL, entry_new(OPERATOR_SYSTEM, "", "entries_lost", ""), false,
		    message);
}

static void delay_open_batch(struct commit_queue *queue, int64_t delay_ms)
{
	struct batch *batch = queue->open;
	int64_t now_ms = clock_now_ms();

	batch->delayed_since_ms = batch->delayed_since_ms ?: now_ms;
	batch->delayed_until_ms = MIN(MAX(batch->delayed_until_ms, now_ms + delay_ms),
				      batch->delayed_since_ms + MOST_DELAY_MS);
}

static void flush(evutil_socket_t fd, short what, void *context);

static void on_written(void *context, const struct error *error)
{
	struct commit_queue *queue = context;

	event_del(queue->hung);
	if (error) {
		begin_failing(queue, error->text);
		timer_after(queue->retry, RETRY_MS);
		return;
	}
	queue->commit_took_ms = clock_now_ms() - queue->submitted_ms;
	if (queue->failing)
		log_info("jobd.db can be written again");
	queue->failing = false;
	publish(queue, queue->sealed);
	/* A caller that was just answered often asks again at once. Changes that nobody waits for
	 * are delayed briefly, so that they share a commit with that request. */
	queue->open->delayed_since_ms = 0;
	if (!STAILQ_EMPTY(&queue->sealed->replies) && !STAILQ_EMPTY(&queue->open->changes))
		delay_open_batch(queue, MIN(queue->commit_took_ms, LEAST_DELAY_MS));
	answer_all(queue, &queue->sealed->replies, true);
	batch_free(queue->sealed);
	queue->sealed = NULL;
	answer_all(queue, &queue->postponed, true);
	if (queue->lost && queue->open->bytes < MAX_UNSTORED_BYTES)
		report_lost(queue);
	flush(-1, 0, queue);
}

/* It is the only write in the queue, which therefore has room. */
static void submit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct commit_queue *queue = context;
	struct error error;

	queue->submitted_ms = clock_now_ms();
	timer_after(queue->hung, DB_HUNG_MS);
	if (!db_write(queue->service->db, write_sealed, on_written, queue, &error))
		log_fatal("%s", error.text);
}

static void seal(struct commit_queue *queue)
{
	struct batch *batch = queue->open;
	struct vehicle *vehicle;

	STAILQ_CONCAT(&batch->changes, &queue->later);
	SLIST_FOREACH(vehicle, &queue->dirty, next_dirty)
	{
		vehicle->dirty = false;
		vehicle_store(vehicle, &batch->changes);
		changes_add(&batch->controls, CHANGE_VEHICLE, 0, vehicle->name,
			    vehicle_control_text(vehicle));
	}
	SLIST_INIT(&queue->dirty);
	event_del(queue->delay);
	queue->sealed = batch;
	queue->open = batch_new();
	submit(-1, 0, queue);
}

static void flush(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct commit_queue *queue = context;
	struct batch *batch = queue->open;

	if (queue->sealed)
		return;
	if (STAILQ_EMPTY(&batch->changes) && SLIST_EMPTY(&queue->dirty))
		answer_all(queue, &batch->replies, true);
	else if (STAILQ_EMPTY(&batch->replies) && !queue->closing &&
		 clock_now_ms() < batch->delayed_until_ms)
		timer_at(queue->delay, batch->delayed_until_ms);
	else
		seal(queue);
}

struct commit_queue *commit_queue_new(struct service *service, int64_t last_number)
{
	struct commit_queue *queue = NEW(struct commit_queue);

	queue->service = service;
	queue->last = queue->committed = last_number;
	queue->open = batch_new();
	queue->flush = must(event_new(service->base, -1, 0, flush, queue));
	queue->retry = must(evtimer_new(service->base, submit, queue));
	queue->delay = must(evtimer_new(service->base, flush, queue));
	queue->hung = must(evtimer_new(service->base, on_hung, queue));
	STAILQ_INIT(&queue->later);
	STAILQ_INIT(&queue->postponed);
	return queue;
}

void commit_queue_close(struct service *service)
{
	struct commit_queue *queue = service->commits;

	queue->closing = true;
	STAILQ_CONCAT(&queue->open->changes, &queue->later);
	flush(-1, 0, queue);
	db_close(service->db);
	if (queue->sealed) {
		log_error("the last changes were not stored: %s", queue->failure.text);
		batch_free(queue->sealed);
	}
	batch_free(queue->open);
	event_free(queue->delay);
	event_free(queue->hung);
	event_free(queue->flush);
	event_free(queue->retry);
	free(queue);
}

void commit_change(struct service *service, enum change_kind kind, int64_t number, const char *name,
		   char *text)
{
	struct commit_queue *queue = service->commits;

	if (queue->open->bytes >= MAX_UNSTORED_BYTES &&
	    (kind == CHANGE_SENT || kind == CHANGE_ANSWERED)) {
		free(text);
		return;
	}
	queue->open->bytes += sizeof(struct change) + (text ? strlen(text) : 0);
	changes_add(&queue->open->changes, kind, number, name, text);
	event_active(queue->flush, 0, 0);
}

/* A newer one takes the place of one with the same kind and name. */
void commit_change_later(struct service *service, enum change_kind kind, int64_t number,
			 const char *name)
{
	struct change *change;

	STAILQ_FOREACH(change, &service->commits->later, link) {
		if (change->kind == kind && strcmp(change->name, name) == 0) {
			change->number = MAX(change->number, number);
			return;
		}
	}
	changes_add(&service->commits->later, kind, number, name, NULL);
}

void commit_expect_answer(struct service *service)
{
	struct commit_queue *queue = service->commits;

	delay_open_batch(queue, MAX(queue->commit_took_ms, LEAST_DELAY_MS));
}

bool commit_start_is_pending(const struct vehicle *vehicle)
{
	return vehicle->job && vehicle->start_number > vehicle->service->commits->committed;
}

static void add_reply(struct commit_queue *queue, struct replies *replies,
		      const struct reply *filled)
{
	struct reply *reply = xmemdup(filled, sizeof(*filled));

	STAILQ_INSERT_TAIL(replies, reply, link);
	queue->waiting++;
}

void commit_postpone_call(struct service *service, struct bus_call *call, bus_call_fn *handle)
{
	add_reply(service->commits, &service->commits->postponed,
		  &(struct reply){ .call = call, .handle = handle });
}

void commit_vehicle(struct vehicle *vehicle)
{
	struct commit_queue *queue = vehicle->service->commits;

	if (queue->failing)
		publish_current_control(vehicle);
	if (!vehicle->dirty)
		SLIST_INSERT_HEAD(&queue->dirty, vehicle, next_dirty);
	vehicle->dirty = true;
	event_active(queue->flush, 0, 0);
}

struct journal_entry entry_new(const char *by, const char *vehicle, const char *command,
			       const char *job)
{
	struct journal_entry entry = { 0 };

	TEXT_SET(entry.operator_name, "%s", by);
	TEXT_SET(entry.vehicle, "%s", vehicle);
	TEXT_SET(entry.command, "%s", command);
	TEXT_SET(entry.job_id, "%s", job);
	return entry;
}

void journal_add(struct service *service, struct vehicle *vehicle, struct journal_entry entry,
		 bool ok, const char *message)
{
	struct commit_queue *queue = service->commits;
	char time[CLOCK_TEXT_SIZE];

	/* No job starts while the disk fails, so the ends of jobs are few and always kept. */
	if (queue->open->bytes >= MAX_UNSTORED_BYTES && !entry.job) {
		queue->lost++;
		return;
	}
	entry.time_ms = entry.time_ms ?: clock_wall_ms();
	clock_format(entry.time_ms, time);
	entry.time = time;
	entry.ok = ok;
	entry.message = message;
	entry.journal = service->journal;
	entry.number = ++queue->last;
	entry.args = args_as_shown(entry.args);
	commit_change(service, CHANGE_ENTRY, queue->last, NULL,
		      shape_to_text(journal_entry_shape, &entry, 0));
	json_decref(entry.args);
	if (vehicle)
		vehicle->number = queue->last;
}

void reply_after_commit(struct service *service, struct bus_call *call, enum refusal refusal,
			const char *message, const struct jobs_reply *more)
{
	struct commit_queue *queue = service->commits;
	char *text = reply_text(service, queue->last, refusal, message, more);

	if (queue->failing) {
		answer_unstored(queue, call, text);
		free(text);
		return;
	}
	add_reply(queue, &queue->open->replies, &(struct reply){ .call = call, .text = text });
	event_active(queue->flush, 0, 0);
}

const char *commit_problem(const struct service *service)
{
	const struct commit_queue *queue = service->commits;

	if (queue->failing)
		return queue->failure.text;
	if (queue->waiting >= MAX_WAITING_REPLIES || queue->open->bytes >= MAX_UNSTORED_BYTES / 2)
		return "too many changes are waiting for the disk";
	return NULL;
}

void journal_publish_head(struct service *service, bool connected)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "jobd.%s.head", service->journal);
	if (!connected) {
		bus_clear(service->bus, topic);
		return;
	}
	bus_retain_shaped(service->bus, topic, journal_news_shape,
			  &(struct journal_news){ SERVICE_NAME, service->journal,
						  .number = service->commits->committed },
			  0);
}

void journal_heartbeat(struct service *service)
{
	publish_entries(service->commits, NULL);
}

int64_t journal_last_number(const struct service *service)
{
	return service->commits->last;
}
