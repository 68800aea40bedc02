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
	json_t *json;
};

struct batch {
	struct changes changes;
	struct changes controls; /* to publish: a vehicle's name and its control topic's text */
	STAILQ_HEAD(, reply) replies;
	size_t bytes;
};

struct outbox {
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

void outbox_reply_now(struct service *service, struct bus_call *call, enum refusal refusal,
		      const char *message, json_t *members)
{
	bus_answer_json(call,
			reply_new(service, service->outbox->committed, refusal, message, members));
}

/* A refusal stands whether or not it is stored; a success must say that it may not last. */
static void answer_unstored(struct outbox *outbox, struct bus_call *call, json_t *json)
{
	const char *said = json_get_text(json, "message");
	bool ok = json_get_bool(json, "ok");
	char *message = xasprintf("%s%s, but not recorded: %s", ok ? "carried out" : "",
				  ok ? "" : said, outbox->failure.text);

	outbox_reply_now(outbox->service, call,
			 ok ? REFUSAL_UNAVAILABLE
			    : text_index(refusal_names, json_get_text(json, "refusal")),
			 message, NULL);
	free(message);
	json_decref(json);
}

static void answer_all(struct outbox *outbox, struct batch *batch, bool stored)
{
	for (struct reply *reply = STAILQ_FIRST(&batch->replies), *next; reply; reply = next) {
		next = STAILQ_NEXT(reply, link);
		if (stored)
			bus_answer_json(reply->call, reply->json);
		else
			answer_unstored(outbox, reply->call, reply->json);
		free(reply);
		outbox->waiting--;
	}
	STAILQ_INIT(&batch->replies);
}

/* Empties `entries`. */
static void publish_entries(struct outbox *outbox, struct evbuffer *entries)
{
	const struct service *service = outbox->service;
	char topic[BUS_TOPIC_SIZE], head[128];

	TEXT_SET(topic, "jobd.%s.entries", service->journal);
	TEXT_SET(head, "{\"arbiter\":\"%s\",\"journal\":\"%s\",\"number\":%" PRId64 ",\"entries\":[",
		 SERVICE_NAME, service->journal, outbox->committed);
	evbuffer_prepend(entries, head, strlen(head));
	evbuffer_add(entries, "]}", 2);
	bus_publish(service->bus, topic, evbuffer_pullup(entries, -1), evbuffer_get_length(entries));
	evbuffer_drain(entries, evbuffer_get_length(entries));
}

static void publish(struct outbox *outbox, const struct batch *batch)
{
	struct evbuffer *entries = must(evbuffer_new());
	const struct change *change;
	char topic[BUS_TOPIC_SIZE];

	STAILQ_FOREACH(change, &batch->changes, link) {
		if (change->kind != CHANGE_ENTRY)
			continue;
		if (evbuffer_get_length(entries))
			evbuffer_add(entries, ",", 1);
		evbuffer_add(entries, change->text, strlen(change->text));
		outbox->committed = change->number;
		if (evbuffer_get_length(entries) >= STORE_PAGE_BYTES)
			publish_entries(outbox, entries);
	}
	if (evbuffer_get_length(entries))
		publish_entries(outbox, entries);
	evbuffer_free(entries);
	STAILQ_FOREACH(change, &batch->controls, link) {
		TEXT_SET(topic, "vehicle.%s.control", change->name);
		bus_retain(outbox->service->bus, topic, change->text, strlen(change->text), 0);
	}
}

static void write_sealed(struct db_session *session, void *context)
{
	const struct outbox *outbox = context;

	store_apply(session, &outbox->sealed->changes);
}

static void on_failure(struct outbox *outbox, const struct error *error)
{
	if (!outbox->failing)
		log_error("%s; only commands that stop a vehicle are taken until it can be written",
			  error->text);
	outbox->failing = true;
	outbox->failure = *error;
	answer_all(outbox, outbox->sealed, false);
	answer_all(outbox, outbox->open, false);
	timer_after(outbox->retry, RETRY_MS);
}

static void report_lost(struct outbox *outbox)
{
	char message[MESSAGE_SIZE];

	TEXT_SET(message, "%zu entries were lost while the disk could not be written", outbox->lost);
	outbox->lost = 0;
	outbox_entry(outbox->service, NULL, entry_new(OPERATOR_SYSTEM, "", "entries_lost", ""),
		     false, message);
}

static void flush(evutil_socket_t fd, short what, void *context);

static void on_written(void *context, const struct error *error)
{
	struct outbox *outbox = context;

	if (error) {
		on_failure(outbox, error);
		return;
	}
	if (outbox->failing)
		log_info("jobd.db can be written again");
	outbox->failing = false;
	publish(outbox, outbox->sealed);
	answer_all(outbox, outbox->sealed, true);
	batch_free(outbox->sealed);
	outbox->sealed = NULL;
	if (outbox->lost && outbox->open->bytes < MAX_UNSTORED_BYTES)
		report_lost(outbox);
	flush(-1, 0, outbox);
}

static void submit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct outbox *outbox = context;
	struct error error;

	if (!db_write(outbox->service->db, write_sealed, on_written, outbox, &error))
		on_failure(outbox, &error);
}

static void flush(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct outbox *outbox = context;
	struct batch *batch = outbox->open;

	if (outbox->sealed)
		return;
	while (!SLIST_EMPTY(&outbox->dirty)) {
		struct vehicle *vehicle = SLIST_FIRST(&outbox->dirty);

		SLIST_REMOVE_HEAD(&outbox->dirty, next_dirty);
		vehicle->dirty = false;
		changes_add(&batch->changes, CHANGE_VEHICLE, 0, vehicle->name,
			    vehicle_state_text(vehicle));
		changes_add(&batch->controls, CHANGE_VEHICLE, 0, vehicle->name,
			    vehicle_control_text(vehicle));
	}
	if (STAILQ_EMPTY(&batch->changes)) {
		answer_all(outbox, batch, true);
		return;
	}
	outbox->sealed = batch;
	outbox->open = batch_new();
	submit(-1, 0, outbox);
}

struct outbox *outbox_new(struct service *service, int64_t last_number)
{
	struct outbox *outbox = NEW(struct outbox);

	outbox->service = service;
	outbox->last = outbox->committed = last_number;
	outbox->open = batch_new();
	outbox->flush = must(event_new(service->base, -1, 0, flush, outbox));
	outbox->retry = must(evtimer_new(service->base, submit, outbox));
	return outbox;
}

void outbox_close(struct service *service)
{
	struct outbox *outbox = service->outbox;

	flush(-1, 0, outbox);
	db_close(service->db);
	if (outbox->sealed) {
		log_error("the last changes were not stored: %s", outbox->failure.text);
		batch_free(outbox->sealed);
	}
	answer_all(outbox, outbox->open, false);
	batch_free(outbox->open);
	event_free(outbox->flush);
	event_free(outbox->retry);
	free(outbox);
}

void outbox_change(struct service *service, enum change_kind kind, int64_t number, const char *name,
		   char *text)
{
	struct outbox *outbox = service->outbox;

	if (outbox->open->bytes >= MAX_UNSTORED_BYTES && kind != CHANGE_ENTRY) {
		free(text);
		return;
	}
	outbox->open->bytes += sizeof(struct change) + (text ? strlen(text) : 0);
	changes_add(&outbox->open->changes, kind, number, name, text);
	event_active(outbox->flush, 0, 0);
}

void outbox_touch(struct vehicle *vehicle)
{
	struct outbox *outbox = vehicle->service->outbox;

	if (!vehicle->dirty)
		SLIST_INSERT_HEAD(&outbox->dirty, vehicle, next_dirty);
	vehicle->dirty = true;
	event_active(outbox->flush, 0, 0);
}

json_t *entry_new(const char *by, const char *vehicle, const char *command, const char *job)
{
	return must(json_pack("{ss ss? ss ss?}", "operator", by, "drone", *vehicle ? vehicle : NULL,
			      "command", command, "job_id", *job ? job : NULL));
}

void outbox_entry(struct service *service, struct vehicle *vehicle, json_t *entry, bool ok,
		  const char *message)
{
	struct outbox *outbox = service->outbox;
	int64_t wall_ms = json_get_integer(entry, "time_ms");
	char time[CLOCK_TEXT_SIZE];

	/* No job starts while the disk fails, so the ends of jobs are few and always kept. */
	if (outbox->open->bytes >= MAX_UNSTORED_BYTES && !json_object_get(entry, "job")) {
		outbox->lost++;
		json_decref(entry);
		return;
	}
	if (!wall_ms)
		wall_ms = clock_wall_ms();
	clock_format(wall_ms, time);
	json_object_set_new(entry, "ok", json_boolean(ok));
	json_object_set_new(entry, "message", json_foreign_text(message));
	json_object_set_new(entry, "time", json_string(time));
	json_object_set_new(entry, "time_ms", json_integer(wall_ms));
	json_object_set_new(entry, "journal", json_string(service->journal));
	json_object_set_new(entry, "number", json_integer(++outbox->last));
	outbox_change(service, CHANGE_ENTRY, outbox->last, NULL, json_to_text(entry));
	json_decref(entry);
	if (vehicle)
		vehicle->number = outbox->last;
}

void outbox_reply(struct service *service, struct bus_call *call, enum refusal refusal,
		  const char *message, json_t *members)
{
	struct outbox *outbox = service->outbox;
	json_t *json = reply_new(service, outbox->last, refusal, message, members);

	if (outbox->failing) {
		answer_unstored(outbox, call, json);
		return;
	}

	struct reply *reply = NEW(struct reply);

	reply->call = call;
	reply->json = json;
	STAILQ_INSERT_TAIL(&outbox->open->replies, reply, link);
	outbox->waiting++;
	event_active(outbox->flush, 0, 0);
}

const char *outbox_trouble(const struct service *service)
{
	const struct outbox *outbox = service->outbox;

	if (outbox->failing)
		return outbox->failure.text;
	if (outbox->waiting >= MAX_WAITING_REPLIES || outbox->open->bytes >= MAX_UNSTORED_BYTES / 2)
		return "too many changes are waiting for the disk";
	return NULL;
}

void outbox_announce(struct service *service)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "jobd.%s.head", service->journal);
	bus_retain_json(service->bus, topic,
			json_pack("{ss ss sI}", "arbiter", SERVICE_NAME, "journal", service->journal,
				  "number", (json_int_t)service->outbox->committed),
			0);
}

void outbox_heartbeat(struct service *service)
{
	struct evbuffer *entries = must(evbuffer_new());

	publish_entries(service->outbox, entries);
	evbuffer_free(entries);
}

int64_t outbox_last(const struct service *service)
{
	return service->outbox->last;
}
