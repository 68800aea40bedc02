/* Decisions are made in memory at once, and gathered here into batches, each one transaction. One
 * batch at a time is with the disk. A batch that fails is tried again until it is stored, so the
 * journal never has a gap and the file never holds half a decision. */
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
	int64_t delayed_since_ms, delayed_until_ms; /* see ledger_expect_answer() */
};

struct ledger {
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

void ledger_reply_now(struct service *service, struct bus_call *call, enum refusal refusal,
		      const char *message, const struct jobs_reply *more)
{
	char *text = reply_text(service, service->ledger->committed, refusal, message, more);

	bus_answer(call, text, strlen(text));
	free(text);
}

/* Whether a reply's job was running and has been withdrawn since. */
static bool is_for_withdrawn_job(const struct ledger *ledger, const json_t *job)
{
	return json_has_text(job, "status", "running") &&
	       !table_get(&ledger->service->jobs, json_get_text(job, "id"));
}

/* A refusal stands whether or not it is stored, and so does what a vehicle has done. Any other
 * success exists only in memory, so it is not acknowledged. */
static void answer_unstored(struct ledger *ledger, struct bus_call *call, const char *text)
{
	json_t *json = json_loads(text, 0, NULL);
	const char *cause = ledger->failure.text;
	struct jobs_reply reply;

	jobs_read_reply(json, &reply);

	char *message = reply.ok && is_for_withdrawn_job(ledger, reply.job)
				? xasprintf("not started: %s", cause)
				: xasprintf("%s, but not recorded: %s",
					    reply.ok ? "carried out" : reply.message, cause);

	if (reply.ok && reply.task)
		reply.warnings = json_pack("[o]", json_foreign_text(message));
	else if (reply.ok)
		reply.refusal = REFUSAL_UNAVAILABLE;
	ledger_reply_now(ledger->service, call, reply.refusal, message, &reply);
	json_decref(reply.warnings);
	json_decref(json);
	free(message);
}

/* Empties the list first, since a handler may add to it. */
static void answer_all(struct ledger *ledger, struct replies *replies, bool stored)
{
	struct reply *reply = STAILQ_FIRST(replies);

	STAILQ_INIT(replies);
	for (struct reply *next; reply; reply = next) {
		next = STAILQ_NEXT(reply, link);
		ledger->waiting--;
		if (reply->handle && !ledger->closing)
			reply->handle(ledger->service, reply->call);
		else if (reply->handle)
			ledger_reply_now(ledger->service, reply->call, REFUSAL_UNAVAILABLE,
					 "not sent: jobd is stopping", NULL);
		else if (stored)
			bus_answer(reply->call, reply->text, strlen(reply->text));
		else
			answer_unstored(ledger, reply->call, reply->text);
		free(reply->text);
		free(reply);
	}
}

/* Publishes the entries from `change` on, up to a page. Returns the first change that it left. */
static const struct change *publish_entries(struct ledger *ledger, const struct change *change)
{
	const struct service *service = ledger->service;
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
		ledger->committed = change->number;
	}
	json_end_array(&out);
	json_write_integer(&out, "number", ledger->committed);
	json_end_object(&out);
	TEXT_SET(topic, "jobd.%s.entries", service->journal);
	bus_publish(service->bus, topic, out.text, out.length);
	free(out.text);
	return change;
}

void ledger_show_control(struct service *service, const char *vehicle, const char *text)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "vehicle.%s.control", vehicle);
	bus_retain(service->bus, topic, text, strlen(text), 0);
}

static void show_current_control(struct vehicle *vehicle)
{
	char *text = vehicle_control_text(vehicle);

	ledger_show_control(vehicle->service, vehicle->name, text);
	free(text);
}

static void show_controls(struct ledger *ledger, struct batch *batch)
{
	const struct change *control;

	STAILQ_FOREACH(control, &batch->controls, link)
		ledger_show_control(ledger->service, control->name, control->text);
	changes_clear(&batch->controls);
}

static void publish(struct ledger *ledger, struct batch *batch)
{
	for (const struct change *change = STAILQ_FIRST(&batch->changes); change;)
		change = change->kind == CHANGE_ENTRY ? publish_entries(ledger, change)
						      : STAILQ_NEXT(change, link);
	show_controls(ledger, batch);
}

static void write_sealed(struct db_session *session, void *context)
{
	const struct ledger *ledger = context;

	store_apply(session, &ledger->sealed->changes);
}

/* Clients must see a stop or the end of a job even now, so control topics no longer wait. */
static void begin_failing(struct ledger *ledger, const char *cause)
{
	struct vehicle *vehicle;

	error_set(&ledger->failure, "%s", cause);
	if (ledger->failing)
		return;
	log_error("%s; only commands that stop a vehicle are taken until it can be written", cause);
	ledger->failing = true;
	show_controls(ledger, ledger->sealed);
	SLIST_FOREACH(vehicle, &ledger->dirty, next_dirty)
	show_current_control(vehicle);
	TABLE_FOREACH(slot, &ledger->service->jobs)
		if (ledger_start_is_pending(slot->value) && !ledger->closing)
			vehicle_withdraw_job(slot->value);
	answer_all(ledger, &ledger->sealed->replies, false);
	answer_all(ledger, &ledger->open->replies, false);
	answer_all(ledger, &ledger->postponed, false);
}

static void on_hung(evutil_socket_t fd UNUSED, short what UNUSED, void *ledger)
{
	begin_failing(ledger, "jobd.db: the disk does not answer");
}

static void report_lost(struct ledger *ledger)
{
	char message[MESSAGE_SIZE];

	TEXT_SET(message, "%zu entries were lost while the disk could not be written",
		 ledger->lost);
	ledger->lost = 0;
	ledger_entry(ledger->service, NULL, entry_new(OPERATOR_SYSTEM, "", "entries_lost", ""),
		     false, message);
}

static void delay_open_batch(struct ledger *ledger, int64_t delay_ms)
{
	struct batch *batch = ledger->open;
	int64_t now_ms = clock_now_ms();

	batch->delayed_since_ms = batch->delayed_since_ms ?: now_ms;
	batch->delayed_until_ms = MIN(MAX(batch->delayed_until_ms, now_ms + delay_ms),
				      batch->delayed_since_ms + MOST_DELAY_MS);
}

static void flush(evutil_socket_t fd, short what, void *context);

static void on_written(void *context, const struct error *error)
{
	struct ledger *ledger = context;

	event_del(ledger->hung);
	if (error) {
		begin_failing(ledger, error->text);
		timer_after(ledger->retry, RETRY_MS);
		return;
	}
	ledger->commit_took_ms = clock_now_ms() - ledger->submitted_ms;
	if (ledger->failing)
		log_info("jobd.db can be written again");
	ledger->failing = false;
	publish(ledger, ledger->sealed);
	/* A caller's next request should not find the disk busy with what nobody waits for. */
	ledger->open->delayed_since_ms = 0;
	if (!STAILQ_EMPTY(&ledger->sealed->replies) && !STAILQ_EMPTY(&ledger->open->changes))
		delay_open_batch(ledger, MIN(ledger->commit_took_ms, LEAST_DELAY_MS));
	answer_all(ledger, &ledger->sealed->replies, true);
	batch_free(ledger->sealed);
	ledger->sealed = NULL;
	answer_all(ledger, &ledger->postponed, true);
	if (ledger->lost && ledger->open->bytes < MAX_UNSTORED_BYTES)
		report_lost(ledger);
	flush(-1, 0, ledger);
}

/* It is the only write in the queue, which therefore has room. */
static void submit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct ledger *ledger = context;
	struct error error;

	ledger->submitted_ms = clock_now_ms();
	timer_after(ledger->hung, DB_HUNG_MS);
	if (!db_write(ledger->service->db, write_sealed, on_written, ledger, &error))
		log_fatal("%s", error.text);
}

static void seal(struct ledger *ledger)
{
	struct batch *batch = ledger->open;
	struct vehicle *vehicle;

	STAILQ_CONCAT(&batch->changes, &ledger->later);
	SLIST_FOREACH(vehicle, &ledger->dirty, next_dirty)
	{
		vehicle->dirty = false;
		changes_add(&batch->changes, CHANGE_VEHICLE, 0, vehicle->name,
			    vehicle_state_text(vehicle));
		changes_add(&batch->controls, CHANGE_VEHICLE, 0, vehicle->name,
			    vehicle_control_text(vehicle));
	}
	SLIST_INIT(&ledger->dirty);
	event_del(ledger->delay);
	ledger->sealed = batch;
	ledger->open = batch_new();
	submit(-1, 0, ledger);
}

static void flush(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct ledger *ledger = context;
	struct batch *batch = ledger->open;

	if (ledger->sealed)
		return;
	if (STAILQ_EMPTY(&batch->changes) && SLIST_EMPTY(&ledger->dirty))
		answer_all(ledger, &batch->replies, true);
	else if (STAILQ_EMPTY(&batch->replies) && !ledger->closing &&
		 clock_now_ms() < batch->delayed_until_ms)
		timer_at(ledger->delay, batch->delayed_until_ms);
	else
		seal(ledger);
}

struct ledger *ledger_new(struct service *service, int64_t last_number)
{
	struct ledger *ledger = NEW(struct ledger);

	ledger->service = service;
	ledger->last = ledger->committed = last_number;
	ledger->open = batch_new();
	ledger->flush = must(event_new(service->base, -1, 0, flush, ledger));
	ledger->retry = must(evtimer_new(service->base, submit, ledger));
	ledger->delay = must(evtimer_new(service->base, flush, ledger));
	ledger->hung = must(evtimer_new(service->base, on_hung, ledger));
	STAILQ_INIT(&ledger->later);
	STAILQ_INIT(&ledger->postponed);
	return ledger;
}

void ledger_close(struct service *service)
{
	struct ledger *ledger = service->ledger;

	ledger->closing = true;
	STAILQ_CONCAT(&ledger->open->changes, &ledger->later);
	flush(-1, 0, ledger);
	db_close(service->db);
	if (ledger->sealed) {
		log_error("the last changes were not stored: %s", ledger->failure.text);
		batch_free(ledger->sealed);
	}
	batch_free(ledger->open);
	event_free(ledger->delay);
	event_free(ledger->hung);
	event_free(ledger->flush);
	event_free(ledger->retry);
	free(ledger);
}

void ledger_change(struct service *service, enum change_kind kind, int64_t number, const char *name,
		   char *text)
{
	struct ledger *ledger = service->ledger;

	if (ledger->open->bytes >= MAX_UNSTORED_BYTES &&
	    (kind == CHANGE_SENT || kind == CHANGE_ANSWERED)) {
		free(text);
		return;
	}
	ledger->open->bytes += sizeof(struct change) + (text ? strlen(text) : 0);
	changes_add(&ledger->open->changes, kind, number, name, text);
	event_active(ledger->flush, 0, 0);
}

/* A newer one takes the place of one with the same kind and name. */
void ledger_change_later(struct service *service, enum change_kind kind, int64_t number,
			 const char *name)
{
	struct change *change;

	STAILQ_FOREACH(change, &service->ledger->later, link) {
		if (change->kind == kind && strcmp(change->name, name) == 0) {
			change->number = MAX(change->number, number);
			return;
		}
	}
	changes_add(&service->ledger->later, kind, number, name, NULL);
}

void ledger_expect_answer(struct service *service)
{
	struct ledger *ledger = service->ledger;

	delay_open_batch(ledger, MAX(ledger->commit_took_ms, LEAST_DELAY_MS));
}

bool ledger_start_is_pending(const struct vehicle *vehicle)
{
	return vehicle->job && vehicle->start_number > vehicle->service->ledger->committed;
}

static void add_reply(struct ledger *ledger, struct replies *replies, const struct reply *filled)
{
	struct reply *reply = xmemdup(filled, sizeof(*filled));

	STAILQ_INSERT_TAIL(replies, reply, link);
	ledger->waiting++;
}

void ledger_postpone(struct service *service, struct bus_call *call, bus_call_fn *handle)
{
	add_reply(service->ledger, &service->ledger->postponed,
		  &(struct reply){ .call = call, .handle = handle });
}

void ledger_touch(struct vehicle *vehicle)
{
	struct ledger *ledger = vehicle->service->ledger;

	if (ledger->failing)
		show_current_control(vehicle);
	if (!vehicle->dirty)
		SLIST_INSERT_HEAD(&ledger->dirty, vehicle, next_dirty);
	vehicle->dirty = true;
	event_active(ledger->flush, 0, 0);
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

void ledger_entry(struct service *service, struct vehicle *vehicle, struct journal_entry entry,
		  bool ok, const char *message)
{
	struct ledger *ledger = service->ledger;
	char time[CLOCK_TEXT_SIZE];

	/* No job starts while the disk fails, so the ends of jobs are few and always kept. */
	if (ledger->open->bytes >= MAX_UNSTORED_BYTES && !entry.job) {
		ledger->lost++;
		return;
	}
	entry.time_ms = entry.time_ms ?: clock_wall_ms();
	clock_format(entry.time_ms, time);
	entry.time = time;
	entry.ok = ok;
	entry.message = message;
	entry.journal = service->journal;
	entry.number = ++ledger->last;
	ledger_change(service, CHANGE_ENTRY, ledger->last, NULL,
		      shape_to_text(journal_entry_shape, &entry, 0));
	if (vehicle)
		vehicle->number = ledger->last;
}

void ledger_reply(struct service *service, struct bus_call *call, enum refusal refusal,
		  const char *message, const struct jobs_reply *more)
{
	struct ledger *ledger = service->ledger;
	char *text = reply_text(service, ledger->last, refusal, message, more);

	if (ledger->failing) {
		answer_unstored(ledger, call, text);
		free(text);
		return;
	}
	add_reply(ledger, &ledger->open->replies, &(struct reply){ .call = call, .text = text });
	event_active(ledger->flush, 0, 0);
}

const char *ledger_trouble(const struct service *service)
{
	const struct ledger *ledger = service->ledger;

	if (ledger->failing)
		return ledger->failure.text;
	if (ledger->waiting >= MAX_WAITING_REPLIES || ledger->open->bytes >= MAX_UNSTORED_BYTES / 2)
		return "too many changes are waiting for the disk";
	return NULL;
}

void ledger_announce(struct service *service, bool connected)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "jobd.%s.head", service->journal);
	if (!connected) {
		bus_clear(service->bus, topic);
		return;
	}
	bus_retain_shaped(service->bus, topic, journal_news_shape,
			  &(struct journal_news){ SERVICE_NAME, service->journal,
						  .number = service->ledger->committed },
			  0);
}

void ledger_heartbeat(struct service *service)
{
	publish_entries(service->ledger, NULL);
}

int64_t ledger_last(const struct service *service)
{
	return service->ledger->last;
}
