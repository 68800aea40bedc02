#include "broker/sitelink/local_site.h"

#include "broker/sitelink/journal_sender.h"
#include "broker/sitelink/state_sender.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/metrics.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"
#include "libcommon/geo/fence.h"
#include "libcommon/jobs/protocol.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { GATHER_MS = 10, QUICK_REPLY_BYTES = 16 << 10 };

struct pending_request {
	LIST_ENTRY(pending_request) link;
	struct local_site *local;
	int64_t centre_boot, id;
};

struct local_site {
	const char *site;
	int64_t period_ms;
	struct bus *bus;
	struct line *quick, *bulk;
	char quick_subject[SUBJECT_SIZE], bulk_subject[SUBJECT_SIZE];
	struct event *beat, *flush;
	struct state_sender *state;
	struct journal_sender *journal;
	LIST_HEAD(, pending_request) pending;

	int64_t boot; /* new with each connection to the bus */
	struct {
		int64_t boot, stamp_ms, heard_ms;
		bool present;
	} centre;
	uint64_t requests, expired;
};

static void send_beat(struct local_site *local)
{
	int64_t now_ms = clock_now_ms();
	const struct wire_message beat = {
		.kind = WIRE_SITE_BEAT,
		.boot = local->boot,
		.stamp_ms = now_ms,
		.echo = { local->centre.boot, local->centre.stamp_ms,
			  now_ms - local->centre.heard_ms },
	};

	if (bus_is_connected(local->bus) && line_is_up(local->bulk))
		line_send_wire(local->quick, local->quick_subject, &beat);
}

/* A batch that is lost leaves a gap, at which the centre asks for everything again. */
static void on_flush(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct local_site *local = context;
	struct wire_message batch;

	while (local->centre.present && state_sender_next(local->state, clock_now_ms(), &batch)) {
		batch.boot = local->boot;
		line_send_wire(local->bulk, local->bulk_subject, &batch);
	}
}

static void flush_soon(struct local_site *local)
{
	if (local->centre.present && !evtimer_pending(local->flush, NULL))
		timer_after(local->flush, GATHER_MS);
}

static void on_beat(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct local_site *local = context;

	if (local->centre.present && clock_now_ms() - local->centre.heard_ms >= SILENCE_MS) {
		log_warning("the centre is out of reach; this site goes on alone");
		local->centre.present = false;
	}
	send_beat(local);
	journal_sender_tick(local->journal);
	flush_soon(local);
	timer_after(local->beat, BEAT_MS);
}

static void on_topic(void *context, const struct bus_message *message)
{
	struct local_site *local = context;

	state_sender_hear_topic(local->state, message);
	flush_soon(local);
}

static void hear_centre(struct local_site *local, const struct wire_message *beat)
{
	int64_t now_ms = clock_now_ms();
	bool arrives = !local->centre.present || beat->boot != local->centre.boot;

	if (beat->echo.boot != local->boot)
		return;
	local->centre.boot = beat->boot;
	local->centre.stamp_ms = beat->stamp_ms;
	local->centre.heard_ms = now_ms;
	local->centre.present = true;
	if (arrives) {
		log_info("the centre is in reach");
		send_beat(local);
	}
	state_sender_hear_centre(local->state, beat, now_ms);
	flush_soon(local);
}

static void on_reply(void *context, const struct bus_reply *reply)
{
	struct pending_request *pending = context;
	struct local_site *local = pending->local;
	struct wire_message message = { .kind = WIRE_REPLY,
					.echo.boot = pending->centre_boot,
					.id = pending->id,
					.outcome = reply->outcome,
					.payload = reply->payload,
					.length = reply->length };

	if (reply->length <= QUICK_REPLY_BYTES) {
		line_send_wire(local->quick, local->quick_subject, &message);
	} else if (!line_send_wire(local->bulk, local->bulk_subject, &message)) {
		message.outcome = BUS_CONNECTION_LOST;
		message.length = 0;
		line_send_wire(local->quick, local->quick_subject, &message);
	}
	LIST_REMOVE(pending, link);
	free(pending);
}

/* The verb is CLIENT.VERB, or a bare VERB for jobd. */
static void pass_request(struct local_site *local, struct wire_message *asked)
{
	int64_t now_ms = clock_now_ms(), deadline_ms = wire_deadline(asked, local->boot, now_ms);
	char *dot = strrchr(asked->verb, '.');
	struct pending_request *pending = NEW(struct pending_request);
	const struct bus_request request = { .to = dot ? asked->verb : JOBS_LOCAL_ARBITER,
					     .verb = dot ? dot + 1 : asked->verb,
					     .timeout_ms = deadline_ms - now_ms,
					     .urgent = asked->urgent,
					     .on_reply = on_reply,
					     .context = pending };

	*pending = (struct pending_request){ .local = local,
					     .centre_boot = asked->boot,
					     .id = asked->id };
	LIST_INSERT_HEAD(&local->pending, pending, link);
	local->requests++;
	if (!deadline_ms) {
		local->expired++;
		log_info("dropped the centre's request %s: it came too late", asked->verb);
		on_reply(pending, &(struct bus_reply){ .outcome = BUS_EXPIRED });
		return;
	}
	if (dot)
		*dot = '\0';
	bus_request(local->bus, &request, asked->payload, asked->length);
}

static void on_quick(void *context, const struct line_message *heard)
{
	struct wire_message message;
	struct error error;

	if (!wire_decode(heard->bytes, heard->length, &message, &error))
		log_debug("cannot understand the centre: %s", error.text);
	else if (message.kind == WIRE_CENTRE_BEAT)
		hear_centre(context, &message);
	else if (message.kind == WIRE_REQUEST)
		pass_request(context, &message);
}

static void on_bulk(void *context, const struct line_message *heard)
{
	journal_sender_hear_receipt(((struct local_site *)context)->journal, heard);
}

/* The bus does not say what was cleared while it was away, so all is learnt afresh. */
static void on_bus_state(void *context, enum bus_state state, const char *reason UNUSED)
{
	struct local_site *local = context;

	if (state != BUS_CONNECTED)
		return;
	state_sender_free(local->state);
	local->state = state_sender_new(local->period_ms);
	arc4random_buf(&local->boot, sizeof(local->boot));
}

static void collect(void *context, struct metrics *metrics)
{
	const struct local_site *local = context;
	const struct state_sender_counts *out = state_sender_counts(local->state);

	metrics_gauge(metrics, "sitelink_centre_up", "Whether the centre is in reach.",
		      local->centre.present);
	metrics_counter(metrics, "sitelink_values_sent_total", "Values of state sent.",
			(double)out->values);
	metrics_counter(metrics, "sitelink_values_replaced_total",
			"Values that a newer one replaced before they left.",
			(double)out->replaced);
	metrics_counter(metrics, "sitelink_events_dropped_total",
			"Unstored events that found no room.", (double)out->events_dropped);
	metrics_counter(metrics, "sitelink_state_bytes_total", "Bytes of state sent.",
			(double)out->bytes);
	metrics_counter(metrics, "sitelink_requests_total", "Requests from the centre.",
			(double)local->requests);
	metrics_counter(metrics, "sitelink_requests_expired_total", "Those that came too late.",
			(double)local->expired);
	metrics_gauge(metrics, "sitelink_journal_backlog",
		      "Entries that JetStream has yet to take.",
		      (double)journal_sender_backlog(local->journal));
}

static void open_lines(struct local_site *local, struct event_base *base,
		       const struct line_access *access)
{
	char name[BUS_NAME_SIZE], subject[SUBJECT_SIZE];
	struct line_options options = { name, { subject }, on_quick, .context = local };

	TEXT_SET(local->quick_subject, SUBJECT_UP_QUICK, local->site);
	TEXT_SET(local->bulk_subject, SUBJECT_UP_BULK, local->site);
	TEXT_SET(name, "%s commands", local->site);
	TEXT_SET(subject, SUBJECT_DOWN_QUICK, local->site);
	local->quick = line_open(base, access, &options);
	TEXT_SET(name, "%s state", local->site);
	TEXT_SET(subject, SUBJECT_DOWN_STORED ".*", local->site);
	options.on_message = on_bulk;
	local->bulk = line_open(base, access, &options);
}

struct local_site *local_site_open(struct event_base *base, const char *dir, const char *site,
				   const struct line_access *access, double rate_hz)
{
	static const char *const patterns[] = { "vehicle.*.*", FENCE_TOPIC, "event.*",
						"jobd.*.head" };
	struct local_site *local = NEW(struct local_site);
	const struct bus_options options = { dir, "sitelinkd", SITELINK_CLASS,
					     .on_state = on_bus_state, .context = local };

	local->site = site;
	local->period_ms = (int64_t)(1000 / rate_hz);
	local->state = state_sender_new(local->period_ms);
	local->bus = bus_open(base, &options);
	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		bus_subscribe(local->bus, patterns[i], on_topic, local);
	bus_offer_metrics(local->bus, collect, local);
	open_lines(local, base, access);
	local->journal = journal_sender_new(local->bus, local->bulk, site);
	local->flush = must(evtimer_new(base, on_flush, local));
	local->beat = must(evtimer_new(base, on_beat, local));
	timer_after(local->beat, BEAT_MS);
	return local;
}

void local_site_close(struct local_site *local)
{
	bus_close(local->bus);
	for (struct pending_request *pending = LIST_FIRST(&local->pending), *next; pending;
	     pending = next) {
		next = LIST_NEXT(pending, link);
		free(pending);
	}
	line_stop(local->quick);
	line_stop(local->bulk);
	line_finish_library();
	line_free(local->quick);
	line_free(local->bulk);
	journal_sender_free(local->journal);
	state_sender_free(local->state);
	event_free(local->beat);
	event_free(local->flush);
	free(local);
}
