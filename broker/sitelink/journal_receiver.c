#include "broker/sitelink/journal_receiver.h"

#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>

#define STREAM "MUSTER"
#define CONSUMER STREAM ".centre"

enum {
	RETRY_MS = 2000,
	CHECK_MS = 30000,
	STORE_TIMEOUT_MS = 15000,
	PAGES_UNDER_WAY = 24,
	PAGES_PER_SITE = 100000,
	STREAM_EXISTS = 10058, /* with settings that its administrator chose */
};

/* The consumer is made anew after any trouble, so that pages come again from the oldest. */
enum stage { MAKING_STREAM, DROPPING_CONSUMER, MAKING_CONSUMER, RECEIVING };

struct pending_page {
	LIST_ENTRY(pending_page) link;
	struct journal_receiver *receiver;
	char *receipt_subject;
};

struct journal_receiver {
	struct bus *bus;
	struct line *line;
	struct event *timer;
	enum stage stage;
	bool fleetd_present, complained;
	LIST_HEAD(, pending_page) pending;
	uint64_t pages;
};

static json_t *stream_settings(void)
{
	return json_pack("{ss s[o] ss ss si}", "name", STREAM, "subjects",
			 json_sprintf(SUBJECT_UP_JOURNAL, "*"), "retention", "workqueue", "storage",
			 "file", "max_msgs_per_subject", PAGES_PER_SITE);
}

static json_t *consumer_settings(void)
{
	return json_pack("{ss s{ss ss ss sI si}}", "stream_name", STREAM, "config", "durable_name",
			 "centre", "deliver_subject", RECEIVER_INBOX, "ack_policy", "explicit",
			 "ack_wait", (json_int_t)2 * STORE_TIMEOUT_MS * 1000000, "max_ack_pending",
			 PAGES_UNDER_WAY);
}

/* Takes over `body`, which may be NULL. */
static void ask(struct journal_receiver *receiver, enum stage stage, const char *subject,
		json_t *body)
{
	char *text = body ? json_to_text(body) : xstrdup("");

	receiver->stage = stage;
	line_send(receiver->line, subject, RECEIVER_INBOX, text, strlen(text));
	timer_after(receiver->timer, stage == RECEIVING ? CHECK_MS : RETRY_MS);
	json_decref(body);
	free(text);
}

void journal_receiver_restart(struct journal_receiver *receiver)
{
	ask(receiver, MAKING_STREAM, "$JS.API.STREAM.CREATE." STREAM, stream_settings());
}

static void restart_later(struct journal_receiver *receiver)
{
	receiver->stage = MAKING_STREAM;
	timer_after(receiver->timer, RETRY_MS);
}

/* A server of a cluster can lose the stream without our connection noticing. */
static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct journal_receiver *receiver = context;

	if (receiver->stage == RECEIVING)
		ask(receiver, RECEIVING, "$JS.API.CONSUMER.INFO." CONSUMER, NULL);
	else
		journal_receiver_restart(receiver);
}

static void go_on(struct journal_receiver *receiver)
{
	if (receiver->stage == MAKING_STREAM && receiver->fleetd_present) {
		ask(receiver, DROPPING_CONSUMER, "$JS.API.CONSUMER.DELETE." CONSUMER, NULL);
	} else if (receiver->stage == DROPPING_CONSUMER) {
		ask(receiver, MAKING_CONSUMER, "$JS.API.CONSUMER.DURABLE.CREATE." CONSUMER,
		    consumer_settings());
	} else if (receiver->stage == MAKING_CONSUMER) {
		log_info("reading the sites' journals from JetStream");
		receiver->stage = RECEIVING;
		receiver->complained = false;
		timer_after(receiver->timer, CHECK_MS);
	}
}

void journal_receiver_hear_answer(struct journal_receiver *receiver,
				  const struct line_message *answer)
{
	static const char *const types[] = {
		[MAKING_STREAM] = "stream_create_response",
		[DROPPING_CONSUMER] = "consumer_delete_response",
		[MAKING_CONSUMER] = "consumer_create_response",
		[RECEIVING] = "consumer_info_response",
	};
	struct error ignored;
	json_t *json = json_parse(answer->bytes, answer->length, &ignored);
	const json_t *error = json_object_get(json, "error");

	if (json && !strstr(json_get_text(json, "type"), types[receiver->stage])) {
		log_debug("a late answer from JetStream");
	} else if (json && (!error || receiver->stage == DROPPING_CONSUMER ||
			    json_get_integer(error, "err_code") == STREAM_EXISTS)) {
		go_on(receiver);
	} else {
		if (!receiver->complained)
			log_warning(
				"JetStream: %s; meanwhile fleetd reads each journal from its site",
				json ? json_get_text(error, "description")
				     : "it is not enabled on the server");
		receiver->complained = true;
		restart_later(receiver);
	}
	json_decref(json);
}

static void pending_page_free(struct pending_page *pending)
{
	free(pending->receipt_subject);
	free(pending);
}

static void on_stored(void *context, const struct bus_reply *reply)
{
	struct pending_page *pending = context;
	struct journal_receiver *receiver = pending->receiver;
	struct error ignored;
	json_t *json = json_parse(reply->payload, reply->length, &ignored);

	/* A page that is too large for the bus is not one that a sitelinkd wrote. */
	if (json_get_bool(json, "ok") || reply->outcome == BUS_INVALID) {
		line_send(receiver->line, pending->receipt_subject, NULL, "+ACK", strlen("+ACK"));
		receiver->pages++;
	} else if (receiver->stage != MAKING_STREAM) {
		restart_later(receiver);
	}
	json_decref(json);
	LIST_REMOVE(pending, link);
	pending_page_free(pending);
}

void journal_receiver_hear_page(struct journal_receiver *receiver, const char *site,
				const struct line_message *page)
{
	static const char receipts[] = "$JS.ACK.";
	char verb[BUS_NAME_SIZE];

	if (receiver->stage < MAKING_CONSUMER ||
	    strncmp(page->reply, receipts, strlen(receipts)) != 0)
		return;

	struct pending_page *pending = NEW(struct pending_page);
	const struct bus_request request = { JOURNAL_KEEPER, verb, STORE_TIMEOUT_MS,
					     .on_reply = on_stored, .context = pending };

	pending->receiver = receiver;
	pending->receipt_subject = xstrdup(page->reply);
	LIST_INSERT_HEAD(&receiver->pending, pending, link);
	TEXT_SET(verb, SITE_PREFIX "%s", site);
	bus_request(receiver->bus, &request, page->bytes, page->length);
}

static void on_fleetd(void *context, const struct bus_peer *peer)
{
	struct journal_receiver *receiver = context;

	receiver->fleetd_present = peer->present;
	journal_receiver_restart(receiver);
}

uint64_t journal_receiver_pages(const struct journal_receiver *receiver)
{
	return receiver->pages;
}

struct journal_receiver *journal_receiver_new(struct event_base *base, struct bus *bus,
					      struct line *line)
{
	struct journal_receiver *receiver = NEW(struct journal_receiver);

	receiver->bus = bus;
	receiver->line = line;
	receiver->timer = must(evtimer_new(base, on_timer, receiver));
	bus_watch_named(bus, JOURNAL_KEEPER, on_fleetd, receiver);
	return receiver;
}

void journal_receiver_free(struct journal_receiver *receiver)
{
	for (struct pending_page *pending = LIST_FIRST(&receiver->pending), *next; pending;
	     pending = next) {
		next = LIST_NEXT(pending, link);
		pending_page_free(pending);
	}
	event_free(receiver->timer);
	free(receiver);
}
