#include "broker/sitelink/receiver.h"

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

struct handed {
	LIST_ENTRY(handed) link;
	struct receiver *receiver;
	char *receipt_subject;
};

struct receiver {
	struct bus *bus;
	struct line *line;
	struct event *timer;
	enum stage stage;
	bool keeper_present, complained;
	LIST_HEAD(, handed) handed;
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
static void ask(struct receiver *receiver, enum stage stage, const char *subject, json_t *body)
{
	char *text = body ? json_to_text(body) : xstrdup("");

	receiver->stage = stage;
	line_send(receiver->line, subject, RECEIVER_INBOX, text, strlen(text));
	timer_after(receiver->timer, stage == RECEIVING ? CHECK_MS : RETRY_MS);
	json_decref(body);
	free(text);
}

void receiver_restart(struct receiver *receiver)
{
	ask(receiver, MAKING_STREAM, "$JS.API.STREAM.CREATE." STREAM, stream_settings());
}

static void restart_later(struct receiver *receiver)
{
	receiver->stage = MAKING_STREAM;
	timer_after(receiver->timer, RETRY_MS);
}

/* A server of a cluster can lose the stream without our connection noticing. */
static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct receiver *receiver = context;

	if (receiver->stage == RECEIVING)
		ask(receiver, RECEIVING, "$JS.API.CONSUMER.INFO." CONSUMER, NULL);
	else
		receiver_restart(receiver);
}

static void go_on(struct receiver *receiver)
{
	if (receiver->stage == MAKING_STREAM && receiver->keeper_present) {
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

void receiver_hear_answer(struct receiver *receiver, const struct line_message *answer)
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

static void handed_free(struct handed *handed)
{
	free(handed->receipt_subject);
	free(handed);
}

static void on_stored(void *context, const struct bus_reply *reply)
{
	struct handed *handed = context;
	struct receiver *receiver = handed->receiver;
	struct error ignored;
	json_t *json = json_parse(reply->payload, reply->length, &ignored);

	/* A page that is too large for the bus is not one that a sitelinkd wrote. */
	if (json_get_bool(json, "ok") || reply->outcome == BUS_INVALID) {
		line_send(receiver->line, handed->receipt_subject, NULL, "+ACK", strlen("+ACK"));
		receiver->pages++;
	} else if (receiver->stage != MAKING_STREAM) {
		restart_later(receiver);
	}
	json_decref(json);
	LIST_REMOVE(handed, link);
	handed_free(handed);
}

void receiver_hear_page(struct receiver *receiver, const char *site,
			const struct line_message *page)
{
	static const char receipts[] = "$JS.ACK.";
	char verb[BUS_NAME_SIZE];

	if (receiver->stage < MAKING_CONSUMER ||
	    strncmp(page->reply, receipts, strlen(receipts)) != 0)
		return;

	struct handed *handed = NEW(struct handed);
	const struct bus_request request = { JOURNAL_KEEPER, verb, STORE_TIMEOUT_MS,
					     .on_reply = on_stored, .context = handed };

	handed->receiver = receiver;
	handed->receipt_subject = xstrdup(page->reply);
	LIST_INSERT_HEAD(&receiver->handed, handed, link);
	TEXT_SET(verb, SITE_PREFIX "%s", site);
	bus_request(receiver->bus, &request, page->bytes, page->length);
}

static void on_keeper(void *context, const struct bus_peer *peer)
{
	struct receiver *receiver = context;

	receiver->keeper_present = peer->present;
	receiver_restart(receiver);
}

uint64_t receiver_pages(const struct receiver *receiver)
{
	return receiver->pages;
}

struct receiver *receiver_new(struct event_base *base, struct bus *bus, struct line *line)
{
	struct receiver *receiver = NEW(struct receiver);

	receiver->bus = bus;
	receiver->line = line;
	receiver->timer = must(evtimer_new(base, on_timer, receiver));
	bus_watch_named(bus, JOURNAL_KEEPER, on_keeper, receiver);
	return receiver;
}

void receiver_free(struct receiver *receiver)
{
	for (struct handed *handed = LIST_FIRST(&receiver->handed), *next; handed; handed = next) {
		next = LIST_NEXT(handed, link);
		handed_free(handed);
	}
	event_free(receiver->timer);
	free(receiver);
}
