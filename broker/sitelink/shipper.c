#include "broker/sitelink/shipper.h"

#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"
#include "libcommon/jobs/protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { ASK_TIMEOUT_MS = 5000, RECEIPT_TIMEOUT_MS = 15000, RETRY_MS = 2000 };

struct shipper {
	struct bus *bus;
	struct line *line;
	const char *site;

	bool arbiter_present;
	bool placed; /* `shipped` is known for the journal that jobd has now */
	int64_t shipped, head;
	struct bus_pending *asking;

	int64_t offered; /* the last entry of the page under way, or 0 */
	int64_t next_ms; /* nothing is tried before this */
	char receipt_subject[SUBJECT_SIZE];
	bool refused;
};

static void advance(struct shipper *shipper);

static void ask(struct shipper *shipper, const char *verb, bus_reply_fn *on_reply, json_t *body)
{
	const struct bus_request request = { JOBS_LOCAL_ARBITER, verb, ASK_TIMEOUT_MS,
					     .on_reply = on_reply, .context = shipper };

	shipper->asking = bus_request_json(shipper->bus, &request, body);
}

static void offer(struct shipper *shipper, const struct bus_reply *page, int64_t last)
{
	char subject[SUBJECT_SIZE];

	TEXT_SET(subject, SUBJECT_UP_JOURNAL, shipper->site);
	TEXT_SET(shipper->receipt_subject, SUBJECT_DOWN_STORED ".%" PRId64, shipper->site,
		 clock_now_ns());
	if (line_send(shipper->line, subject, shipper->receipt_subject, page->payload,
		      page->length)) {
		shipper->offered = last;
		shipper->next_ms = clock_now_ms() + RECEIPT_TIMEOUT_MS;
	}
}

static void on_page(void *context, const struct bus_reply *reply)
{
	struct shipper *shipper = context;
	const json_t *entries = json_object_get(reply->json, "entries");
	int64_t last =
		json_get_integer(json_array_get(entries, json_array_size(entries) - 1), "number");

	shipper->asking = NULL;
	shipper->next_ms = clock_now_ms() + RETRY_MS;
	if (!json_get_bool(reply->json, "ok"))
		return;
	if (shipper->placed) {
		/* One entry can fill a page, and then the next must start without it. */
		if (last > shipper->shipped)
			offer(shipper, reply, last);
		else if (json_get_integer(reply->json, "number") > shipper->shipped)
			shipper->shipped++;
		return;
	}
	shipper->placed = true;
	shipper->shipped = json_get_integer(reply->json, "acknowledged");
	shipper->head = MAX(shipper->head, json_get_integer(reply->json, "number"));
	shipper->next_ms = 0;
	advance(shipper);
}

/* From here on, jobd keeps what the centre has not stored. */
static void on_registered(void *context, const struct bus_reply *reply)
{
	struct shipper *shipper = context;

	shipper->asking = NULL;
	shipper->next_ms = clock_now_ms() + RETRY_MS;
	if (json_get_bool(reply->json, "ok"))
		ask(shipper, "read", on_page,
		    json_pack("{si si ss}", "after", 0, "limit", 1, "reader", CENTRE_READER));
}

static void advance(struct shipper *shipper)
{
	if (!shipper->arbiter_present || shipper->asking || clock_now_ms() < shipper->next_ms)
		return;
	shipper->offered = 0;
	if (!shipper->placed)
		ask(shipper, "acknowledge", on_registered,
		    json_pack("{ss si}", "reader", CENTRE_READER, "number", 0));
	else if (shipper->shipped < shipper->head && line_is_up(shipper->line))
		ask(shipper, "read", on_page,
		    json_pack("{sI}", "after", (json_int_t)MAX(shipper->shipped - 1, 0)));
}

void shipper_tick(struct shipper *shipper)
{
	if (!line_is_up(shipper->line) && shipper->offered)
		shipper->next_ms = 0;
	advance(shipper);
}

void shipper_hear_receipt(struct shipper *shipper, const struct line_message *receipt)
{
	if (!shipper->offered || strcmp(receipt->subject, shipper->receipt_subject) != 0)
		return;

	struct error ignored;
	json_t *json = json_parse(receipt->bytes, receipt->length, &ignored);
	const char *why = json_get_text(json_object_get(json, "error"), "description");
	bool stored = json_get_integer(json, "seq") > 0;

	if (stored)
		shipper->shipped = shipper->offered;
	else if (!shipper->refused)
		log_warning("JetStream does not take the journal, so jobd keeps it: %s",
			    *why ? why : "the centre has not made the stream yet");
	shipper->refused = !stored;
	shipper->offered = 0;
	shipper->next_ms = stored ? 0 : clock_now_ms() + RETRY_MS;
	json_decref(json);
	advance(shipper);
}

/* A jobd that has just come may have another journal, or an older copy of this one. */
static void on_arbiter(void *context, const struct bus_peer *peer)
{
	struct shipper *shipper = context;

	bus_cancel(shipper->asking);
	*shipper = (struct shipper){ shipper->bus, shipper->line, shipper->site,
				     .arbiter_present = peer->present };
	advance(shipper);
}

static void on_entries(void *context, const struct bus_message *message)
{
	struct shipper *shipper = context;
	struct error ignored;
	json_t *json = json_parse(message->payload, message->length, &ignored);

	shipper->head = json_get_integer(json, "number");
	json_decref(json);
	advance(shipper);
}

int64_t shipper_backlog(const struct shipper *shipper)
{
	return MAX(shipper->head - shipper->shipped, 0);
}

struct shipper *shipper_new(struct bus *bus, struct line *line, const char *site)
{
	struct shipper *shipper = NEW(struct shipper);

	*shipper = (struct shipper){ bus, line, .site = site };
	bus_watch_named(bus, JOBS_LOCAL_ARBITER, on_arbiter, shipper);
	bus_subscribe(bus, "jobd.*.entries", on_entries, shipper);
	return shipper;
}

void shipper_free(struct shipper *shipper)
{
	free(shipper);
}
