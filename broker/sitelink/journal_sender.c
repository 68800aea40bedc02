#include "broker/sitelink/journal_sender.h"

#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"
#include "libcommon/jobs/protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { ASK_TIMEOUT_MS = 5000, RECEIPT_TIMEOUT_MS = 15000, RETRY_MS = 2000 };

struct journal_sender {
	struct bus *bus;
	struct line *line;
	const char *site;

	bool arbiter_present;
	bool knows_position; /* `sent_up_to` is known for the journal that jobd has now */
	int64_t sent_up_to, head;
	struct bus_pending *asking;

	int64_t page_end; /* the last entry of the page under way, or 0 */
	int64_t next_ms;  /* nothing is tried before this */
	char receipt_subject[SUBJECT_SIZE];
	bool refused;
};

static void advance(struct journal_sender *sender);

static void ask(struct journal_sender *sender, const char *verb, bus_reply_fn *on_reply,
		json_t *body)
{
	const struct bus_request request = { JOBS_LOCAL_ARBITER, verb, ASK_TIMEOUT_MS,
					     .on_reply = on_reply, .context = sender };

	sender->asking = bus_request_json(sender->bus, &request, body);
}

static void send_page(struct journal_sender *sender, const struct bus_reply *page, int64_t last)
{
	char subject[SUBJECT_SIZE];

	TEXT_SET(subject, SUBJECT_UP_JOURNAL, sender->site);
	TEXT_SET(sender->receipt_subject, SUBJECT_DOWN_STORED ".%" PRId64, sender->site,
		 clock_now_ns());
	if (line_send(sender->line, subject, sender->receipt_subject, page->payload,
		      page->length)) {
		sender->page_end = last;
		sender->next_ms = clock_now_ms() + RECEIPT_TIMEOUT_MS;
	}
}

static void on_page(void *context, const struct bus_reply *reply)
{
	struct journal_sender *sender = context;
	const json_t *entries = json_object_get(reply->json, "entries");
	int64_t last =
		json_get_integer(json_array_get(entries, json_array_size(entries) - 1), "number");

	sender->asking = NULL;
	sender->next_ms = clock_now_ms() + RETRY_MS;
	if (!json_get_bool(reply->json, "ok"))
		return;
	if (sender->knows_position) {
		/* One entry can fill a page, and then the next must start without it. */
		if (last > sender->sent_up_to)
			send_page(sender, reply, last);
		else if (json_get_integer(reply->json, "number") > sender->sent_up_to)
			sender->sent_up_to++;
		return;
	}
	sender->knows_position = true;
	sender->sent_up_to = json_get_integer(reply->json, "acknowledged");
	sender->head = MAX(sender->head, json_get_integer(reply->json, "number"));
	sender->next_ms = 0;
	advance(sender);
}

/* Once the centre is registered as a reader, jobd keeps what the centre has not stored. */
static void on_registered(void *context, const struct bus_reply *reply)
{
	struct journal_sender *sender = context;

	sender->asking = NULL;
	sender->next_ms = clock_now_ms() + RETRY_MS;
	if (json_get_bool(reply->json, "ok"))
		ask(sender, "read", on_page,
		    json_pack("{si si ss}", "after", 0, "limit", 1, "reader", CENTRE_READER));
}

static void advance(struct journal_sender *sender)
{
	if (!sender->arbiter_present || sender->asking || clock_now_ms() < sender->next_ms)
		return;
	sender->page_end = 0;
	if (!sender->knows_position)
		ask(sender, "acknowledge", on_registered,
		    json_pack("{ss si}", "reader", CENTRE_READER, "number", 0));
	else if (sender->sent_up_to < sender->head && line_is_up(sender->line))
		ask(sender, "read", on_page,
		    json_pack("{sI}", "after", (json_int_t)MAX(sender->sent_up_to - 1, 0)));
}

void journal_sender_tick(struct journal_sender *sender)
{
	if (!line_is_up(sender->line) && sender->page_end)
		sender->next_ms = 0;
	advance(sender);
}

void journal_sender_hear_receipt(struct journal_sender *sender, const struct line_message *receipt)
{
	if (!sender->page_end || strcmp(receipt->subject, sender->receipt_subject) != 0)
		return;

	struct error ignored;
	json_t *json = json_parse(receipt->bytes, receipt->length, &ignored);
	const char *why = json_get_text(json_object_get(json, "error"), "description");
	bool stored = json_get_integer(json, "seq") > 0;

	if (stored)
		sender->sent_up_to = sender->page_end;
	else if (!sender->refused)
		log_warning("JetStream does not take the journal, so jobd keeps it: %s",
			    *why ? why : "the centre has not made the stream yet");
	sender->refused = !stored;
	sender->page_end = 0;
	sender->next_ms = stored ? 0 : clock_now_ms() + RETRY_MS;
	json_decref(json);
	advance(sender);
}

/* A jobd that has just come may have another journal, or an older copy of this one. */
static void on_arbiter(void *context, const struct bus_peer *peer)
{
	struct journal_sender *sender = context;

	bus_cancel(sender->asking);
	*sender = (struct journal_sender){ sender->bus, sender->line, sender->site,
					   .arbiter_present = peer->present };
	advance(sender);
}

static void on_entries(void *context, const struct bus_message *message)
{
	struct journal_sender *sender = context;
	struct error ignored;
	json_t *json = json_parse(message->payload, message->length, &ignored);

	sender->head = json_get_integer(json, "number");
	json_decref(json);
	advance(sender);
}

int64_t journal_sender_backlog(const struct journal_sender *sender)
{
	return MAX(sender->head - sender->sent_up_to, 0);
}

struct journal_sender *journal_sender_new(struct bus *bus, struct line *line, const char *site)
{
	struct journal_sender *sender = NEW(struct journal_sender);

	*sender = (struct journal_sender){ bus, line, .site = site };
	bus_watch_named(bus, JOBS_LOCAL_ARBITER, on_arbiter, sender);
	bus_subscribe(bus, "jobd.*.entries", on_entries, sender);
	return sender;
}

void journal_sender_free(struct journal_sender *sender)
{
	free(sender);
}
