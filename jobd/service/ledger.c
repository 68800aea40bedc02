/* Decisions are made in memory at once, and gathered here into batches, each one transaction. One
 * batch at a time is with the disk. A batch that fails is tried again until it is stored, so the
 * journal never has a gap and the file never holds half a decision. */
#include "jobd/service/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { RETRY_MS = 1000 };

struct reply {
	STAILQ_ENTRY(reply) link;
	struct bus_call *call;
	json_t *json; /* until there is the text */
	char *text;
};

struct batch {
	struct changes changes;
	struct changes controls; /* to publish: a vehicle's name and its control topic's text */
	STAILQ_HEAD(, reply) replies;
	struct reply *unwritten; /* the first that has no text */
	size_t bytes;
};

struct ledger {
	struct service *service;
	struct event *flush, *retry;
	struct batch *open, *sealed;
	SLIST_HEAD(, vehicle) dirty;
	int64_t last, committed;
	size_t waiting, lost;
	bool failing;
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

static json_t *reply_new(const struct service *service, int64_t number, enum refusal refusal,
			 const char *message, json_t *members)
{
	json_t *json = json_pack("{sb so ss sI}", "ok", refusal == REFUSAL_NONE, "message",
				 json_foreign_text(message), "journal", service->journal, "number",
				 (json_int_t)number);

	if (refusal)
		json_object_set_new(json, "refusal", json_string(refusal_names[refusal]));
	if (members)
		json_object_update_new(json, members);
	return json;
}

void ledger_reply_now(struct service *service, struct bus_call *call, enum refusal refusal,
		      const char *message, json_t *members)
{
	bus_answer_json(call,
			reply_new(service, service->ledger->committed, refusal, message, members));
}

/* A refusal stands whether or not it is stored; a success must say that it may not last. */
static void answer_unstored(struct ledger *ledger, struct bus_call *call, json_t *json)
{
	const char *said = json_get_text(json, "message");
	bool ok = json_get_bool(json, "ok");
	bool started = ok && strcmp(call->verb, "start") == 0;
	char *message = started ? xasprintf("not started: %s", ledger->failure.text)
				: xasprintf("%s, but not recorded: %s", ok ? "carried out" : said,
					    ledger->failure.text);

	if (started)
		vehicle_withdraw_job(ledger->service,
				     json_get_text(json_object_get(json, "job"), "id"));
	ledger_reply_now(ledger->service, call,
			 ok ? REFUSAL_UNAVAILABLE
			    : text_index(refusal_names, json_get_text(json, "refusal")),
			 message, NULL);
	free(message);
	json_decref(json);
}

/* While the disk works, so that little is left to do once it is done. */
static void write_out_replies(struct batch *batch)
{
	for (; batch->unwritten; batch->unwritten = STAILQ_NEXT(batch->unwritten, link)) {
		struct reply *reply = batch->unwritten;

		reply->text = json_to_text(reply->json);
		json_decref(reply->json);
	}
}

static void answer_all(struct ledger *ledger, struct batch *batch, bool stored)
{
	write_out_replies(batch);
	for (struct reply *reply = STAILQ_FIRST(&batch->replies), *next; reply; reply = next) {
		next = STAILQ_NEXT(reply, link);
		if (stored)
			bus_answer(reply->call, reply->text, strlen(reply->text));
		else
			answer_unstored(ledger, reply->call, json_loads(reply->text, 0, NULL));
		free(reply->text);
		free(reply);
		ledger->waiting--;
	}
	STAILQ_INIT(&batch->replies);
}

/* Empties `entries`. */
static void publish_entries(struct ledger *ledger, struct evbuffer *entries)
{
	const struct service *service = ledger->service;
	char topic[BUS_TOPIC_SIZE], head[128];

	TEXT_SET(topic, "jobd.%s.entries", service->journal);
	TEXT_SET(head,
		 "{\"arbiter\":\"%s\",\"journal\":\"%s\",\"number\":%" PRId64 ",\"entries\":[",
		 SERVICE_NAME, service->journal, ledger->committed);
	evbuffer_prepend(entries, head, strlen(head));
	evbuffer_add(entries, "]}", 2);
	bus_publish(service->bus, topic, evbuffer_pullup(entries, -1),
		    evbuffer_get_length(entries));
	evbuffer_drain(entries, evbuffer_get_length(entries));
}

void ledger_show_control(struct service *service, const char *vehicle, const char *text)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "vehicle.%s.control", vehicle);
	bus_retain(service->bus, topic, text, strlen(text), 0);
}

static void publish(struct ledger *ledger, const struct batch *batch)
{
	struct evbuffer *entries = must(evbuffer_new());
	const struct change *change;

	STAILQ_FOREACH(change, &batch->changes, link) {
		if (change->kind != CHANGE_ENTRY)
			continue;
		if (evbuffer_get_length(entries))
			evbuffer_add(entries, ",", 1);
		evbuffer_add(entries, change->text, strlen(change->text));
		ledger->committed = change->number;
		if (evbuffer_get_length(entries) >= STORE_PAGE_BYTES)
			publish_entries(ledger, entries);
	}
	if (evbuffer_get_length(entries))
		publish_entries(ledger, entries);
	evbuffer_free(entries);
	STAILQ_FOREACH(change, &batch->controls, link)
		ledger_show_control(ledger->service, change->name, change->text);
}

static void write_sealed(struct db_session *session, void *context)
{
	const struct ledger *ledger = context;

	store_apply(session, &ledger->sealed->changes);
}

static void on_failure(struct ledger *ledger, const struct error *error)
{
	if (!ledger->failing)
		log_error("%s; only commands that stop a vehicle are taken until it can be written",
			  error->text);
	ledger->failing = true;
	ledger->failure = *error;
	answer_all(ledger, ledger->sealed, false);
	answer_all(ledger, ledger->open, false);
	timer_after(ledger->retry, RETRY_MS);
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

static void flush(evutil_socket_t fd, short what, void *context);

static void on_written(void *context, const struct error *error)
{
	struct ledger *ledger = context;

	if (error) {
		on_failure(ledger, error);
		return;
	}
	if (ledger->failing)
		log_info("jobd.db can be written again");
	ledger->failing = false;
	publish(ledger, ledger->sealed);
	answer_all(ledger, ledger->sealed, true);
	batch_free(ledger->sealed);
	ledger->sealed = NULL;
	if (ledger->lost && ledger->open->bytes < MAX_UNSTORED_BYTES)
		report_lost(ledger);
	flush(-1, 0, ledger);
}

/* It is the only write in the queue, which therefore has room. */
static void submit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct ledger *ledger = context;
	struct error error;

	if (!db_write(ledger->service->db, write_sealed, on_written, ledger, &error))
		log_fatal("%s", error.text);
}

static void seal(struct ledger *ledger)
{
	struct batch *batch = ledger->open;
	struct vehicle *vehicle;

	SLIST_FOREACH(vehicle, &ledger->dirty, next_dirty)
	changes_add(&batch->changes, CHANGE_VEHICLE, 0, vehicle->name, vehicle_state_text(vehicle));
	ledger->sealed = batch;
	ledger->open = batch_new();
	submit(-1, 0, ledger);
	SLIST_FOREACH(vehicle, &ledger->dirty, next_dirty)
	{
		vehicle->dirty = false;
		changes_add(&batch->controls, CHANGE_VEHICLE, 0, vehicle->name,
			    vehicle_control_text(vehicle));
	}
	SLIST_INIT(&ledger->dirty);
	write_out_replies(batch);
}

static void flush(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct ledger *ledger = context;

	if (ledger->sealed)
		write_out_replies(ledger->open);
	else if (STAILQ_EMPTY(&ledger->open->changes) && SLIST_EMPTY(&ledger->dirty))
		answer_all(ledger, ledger->open, true);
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
	return ledger;
}

void ledger_close(struct service *service)
{
	struct ledger *ledger = service->ledger;

	flush(-1, 0, ledger);
	db_close(service->db);
	if (ledger->sealed) {
		log_error("the last changes were not stored: %s", ledger->failure.text);
		batch_free(ledger->sealed);
	}
	answer_all(ledger, ledger->open, false);
	batch_free(ledger->open);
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

void ledger_touch(struct vehicle *vehicle)
{
	struct ledger *ledger = vehicle->service->ledger;

	if (!vehicle->dirty)
		SLIST_INSERT_HEAD(&ledger->dirty, vehicle, next_dirty);
	vehicle->dirty = true;
	event_active(ledger->flush, 0, 0);
}

json_t *entry_new(const char *by, const char *vehicle, const char *command, const char *job)
{
	return must(json_pack("{ss ss? ss ss?}", "operator", by, "drone", *vehicle ? vehicle : NULL,
			      "command", command, "job_id", *job ? job : NULL));
}

void ledger_entry(struct service *service, struct vehicle *vehicle, json_t *entry, bool ok,
		  const char *message)
{
	struct ledger *ledger = service->ledger;
	int64_t wall_ms = json_get_integer(entry, "time_ms");

	/* No job starts while the disk fails, so the ends of jobs are few and always kept. */
	if (ledger->open->bytes >= MAX_UNSTORED_BYTES && !json_object_get(entry, "job")) {
		ledger->lost++;
		json_decref(entry);
		return;
	}
	if (!wall_ms)
		wall_ms = clock_wall_ms();
	json_object_set_new(entry, "ok", json_boolean(ok));
	json_object_set_new(entry, "message", json_foreign_text(message));
	json_object_set_new(entry, "time", json_time(wall_ms));
	json_object_set_new(entry, "time_ms", json_integer(wall_ms));
	json_object_set_new(entry, "journal", json_string(service->journal));
	json_object_set_new(entry, "number", json_integer(++ledger->last));
	ledger_change(service, CHANGE_ENTRY, ledger->last, NULL, json_to_text(entry));
	json_decref(entry);
	if (vehicle)
		vehicle->number = ledger->last;
}

void ledger_reply(struct service *service, struct bus_call *call, enum refusal refusal,
		  const char *message, json_t *members)
{
	struct ledger *ledger = service->ledger;
	json_t *json = reply_new(service, ledger->last, refusal, message, members);

	if (ledger->failing) {
		answer_unstored(ledger, call, json);
		return;
	}

	struct reply *reply = NEW(struct reply);

	reply->call = call;
	reply->json = json;
	STAILQ_INSERT_TAIL(&ledger->open->replies, reply, link);
	ledger->open->unwritten = ledger->open->unwritten ?: reply;
	ledger->waiting++;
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
	bus_retain_json(service->bus, topic,
			json_pack("{ss ss sI}", "arbiter", SERVICE_NAME, "journal",
				  service->journal, "number",
				  (json_int_t)service->ledger->committed),
			0);
}

void ledger_heartbeat(struct service *service)
{
	struct evbuffer *entries = must(evbuffer_new());

	publish_entries(service->ledger, entries);
	evbuffer_free(entries);
}

int64_t ledger_last(const struct service *service)
{
	return service->ledger->last;
}
