#include "broker/sitelink/outpost.h"

#include "broker/sitelink/outflow.h"
#include "broker/sitelink/shipper.h"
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

struct errand {
	LIST_ENTRY(errand) link;
	struct outpost *outpost;
	int64_t centre_boot, id;
};

struct outpost {
	const char *site;
	int64_t period_ms;
	struct bus *bus;
	struct line *quick, *bulk;
	char quick_subject[SUBJECT_SIZE], bulk_subject[SUBJECT_SIZE];
	struct event *beat, *flush;
	struct outflow *outflow;
	struct shipper *shipper;
	LIST_HEAD(, errand) errands;

	int64_t boot; /* new with each connection to the bus */
	struct {
		int64_t boot, stamp_ms, heard_ms;
		bool present;
	} centre;
	uint64_t requests, expired;
};

static void send_beat(struct outpost *outpost)
{
	int64_t now_ms = clock_now_ms();
	const struct wire_message beat = {
		.kind = WIRE_SITE_BEAT,
		.boot = outpost->boot,
		.stamp_ms = now_ms,
		.echo = { outpost->centre.boot, outpost->centre.stamp_ms,
			  now_ms - outpost->centre.heard_ms },
	};

	if (bus_is_connected(outpost->bus) && line_is_up(outpost->bulk))
		line_send_wire(outpost->quick, outpost->quick_subject, &beat);
}

/* A batch that is lost leaves a gap, at which the centre asks for everything again. */
static void on_flush(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct outpost *outpost = context;
	struct wire_message batch;

	while (outpost->centre.present && outflow_next(outpost->outflow, clock_now_ms(), &batch)) {
		batch.boot = outpost->boot;
		line_send_wire(outpost->bulk, outpost->bulk_subject, &batch);
	}
}

static void flush_soon(struct outpost *outpost)
{
	if (outpost->centre.present && !evtimer_pending(outpost->flush, NULL))
		timer_after(outpost->flush, GATHER_MS);
}

static void on_beat(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct outpost *outpost = context;

	if (outpost->centre.present && clock_now_ms() - outpost->centre.heard_ms >= SILENCE_MS) {
		log_warning("the centre is out of reach; this site goes on alone");
		outpost->centre.present = false;
	}
	send_beat(outpost);
	shipper_tick(outpost->shipper);
	flush_soon(outpost);
	timer_after(outpost->beat, BEAT_MS);
}

static void on_topic(void *context, const struct bus_message *message)
{
	struct outpost *outpost = context;

	outflow_hear_topic(outpost->outflow, message);
	flush_soon(outpost);
}

static void hear_centre(struct outpost *outpost, const struct wire_message *beat)
{
	int64_t now_ms = clock_now_ms();
	bool arrives = !outpost->centre.present || beat->boot != outpost->centre.boot;

	if (beat->echo.boot != outpost->boot)
		return;
	outpost->centre.boot = beat->boot;
	outpost->centre.stamp_ms = beat->stamp_ms;
	outpost->centre.heard_ms = now_ms;
	outpost->centre.present = true;
	if (arrives) {
		log_info("the centre is in reach");
		send_beat(outpost);
	}
	outflow_hear_centre(outpost->outflow, beat, now_ms);
	flush_soon(outpost);
}

static void on_reply(void *context, const struct bus_reply *reply)
{
	struct errand *errand = context;
	struct outpost *outpost = errand->outpost;
	struct wire_message message = { .kind = WIRE_REPLY,
					.echo.boot = errand->centre_boot,
					.id = errand->id,
					.outcome = reply->outcome,
					.payload = reply->payload,
					.length = reply->length };

	if (reply->length <= QUICK_REPLY_BYTES) {
		line_send_wire(outpost->quick, outpost->quick_subject, &message);
	} else if (!line_send_wire(outpost->bulk, outpost->bulk_subject, &message)) {
		message.outcome = BUS_CONNECTION_LOST;
		message.length = 0;
		line_send_wire(outpost->quick, outpost->quick_subject, &message);
	}
	LIST_REMOVE(errand, link);
	free(errand);
}

/* The verb is CLIENT.VERB, or one of jobd's alone. */
static void pass_request(struct outpost *outpost, struct wire_message *asked)
{
	int64_t now_ms = clock_now_ms(), deadline_ms = wire_deadline(asked, outpost->boot, now_ms);
	char *dot = strrchr(asked->verb, '.');
	struct errand *errand = NEW(struct errand);
	const struct bus_request request = { .to = dot ? asked->verb : JOBS_LOCAL_ARBITER,
					     .verb = dot ? dot + 1 : asked->verb,
					     .timeout_ms = deadline_ms - now_ms,
					     .urgent = asked->urgent,
					     .on_reply = on_reply,
					     .context = errand };

	*errand =
		(struct errand){ .outpost = outpost, .centre_boot = asked->boot, .id = asked->id };
	LIST_INSERT_HEAD(&outpost->errands, errand, link);
	outpost->requests++;
	if (!deadline_ms) {
		outpost->expired++;
		log_info("dropped the centre's request %s: it came too late", asked->verb);
		on_reply(errand, &(struct bus_reply){ .outcome = BUS_EXPIRED });
		return;
	}
	if (dot)
		*dot = '\0';
	bus_request(outpost->bus, &request, asked->payload, asked->length);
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
	shipper_hear_receipt(((struct outpost *)context)->shipper, heard);
}

/* The bus does not say what was cleared while it was away, so all is learnt afresh. */
static void on_bus_state(void *context, enum bus_state state, const char *reason UNUSED)
{
	struct outpost *outpost = context;

	if (state != BUS_CONNECTED)
		return;
	outflow_free(outpost->outflow);
	outpost->outflow = outflow_new(outpost->period_ms);
	arc4random_buf(&outpost->boot, sizeof(outpost->boot));
}

static void collect(void *context, struct metrics *metrics)
{
	const struct outpost *outpost = context;
	const struct outflow_figures *out = outflow_figures(outpost->outflow);

	metrics_gauge(metrics, "sitelink_centre_up", "Whether the centre is in reach.",
		      outpost->centre.present);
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
			(double)outpost->requests);
	metrics_counter(metrics, "sitelink_requests_expired_total", "Those that came too late.",
			(double)outpost->expired);
	metrics_gauge(metrics, "sitelink_journal_backlog",
		      "Entries that JetStream has yet to take.",
		      (double)shipper_backlog(outpost->shipper));
}

static void open_lines(struct outpost *outpost, struct event_base *base,
		       const struct line_access *access)
{
	char name[BUS_NAME_SIZE], subject[SUBJECT_SIZE];
	struct line_options options = { name, { subject }, on_quick, .context = outpost };

	TEXT_SET(outpost->quick_subject, SUBJECT_UP_QUICK, outpost->site);
	TEXT_SET(outpost->bulk_subject, SUBJECT_UP_BULK, outpost->site);
	TEXT_SET(name, "%s commands", outpost->site);
	TEXT_SET(subject, SUBJECT_DOWN_QUICK, outpost->site);
	outpost->quick = line_open(base, access, &options);
	TEXT_SET(name, "%s state", outpost->site);
	TEXT_SET(subject, SUBJECT_DOWN_STORED ".*", outpost->site);
	options.on_message = on_bulk;
	outpost->bulk = line_open(base, access, &options);
}

struct outpost *outpost_open(struct event_base *base, const char *dir, const char *site,
			     const struct line_access *access, double rate_hz)
{
	static const char *const patterns[] = { "vehicle.*.*", FENCE_TOPIC, "event.*",
						"jobd.*.head" };
	struct outpost *outpost = NEW(struct outpost);
	const struct bus_options options = { dir, "sitelinkd", SITELINK_CLASS,
					     .on_state = on_bus_state, .context = outpost };

	outpost->site = site;
	outpost->period_ms = (int64_t)(1000 / rate_hz);
	outpost->outflow = outflow_new(outpost->period_ms);
	outpost->bus = bus_open(base, &options);
	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		bus_subscribe(outpost->bus, patterns[i], on_topic, outpost);
	bus_offer_metrics(outpost->bus, collect, outpost);
	open_lines(outpost, base, access);
	outpost->shipper = shipper_new(outpost->bus, outpost->bulk, site);
	outpost->flush = must(evtimer_new(base, on_flush, outpost));
	outpost->beat = must(evtimer_new(base, on_beat, outpost));
	timer_after(outpost->beat, BEAT_MS);
	return outpost;
}

void outpost_close(struct outpost *outpost)
{
	bus_close(outpost->bus);
	for (struct errand *errand = LIST_FIRST(&outpost->errands), *next; errand; errand = next) {
		next = LIST_NEXT(errand, link);
		free(errand);
	}
	line_stop(outpost->quick);
	line_stop(outpost->bulk);
	line_finish_library();
	line_free(outpost->quick);
	line_free(outpost->bulk);
	shipper_free(outpost->shipper);
	outflow_free(outpost->outflow);
	event_free(outpost->beat);
	event_free(outpost->flush);
	free(outpost);
}
