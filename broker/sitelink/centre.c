#include "broker/sitelink/centre.h"

#include "broker/sitelink/envoy.h"
#include "broker/sitelink/receiver.h"
#include "libcommon/base/table.h"
#include "libcommon/bus/metrics.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>

enum { MAX_SITES = 1024 };

struct centre {
	struct embassy embassy;
	struct bus *bus;
	struct line *bulk;
	struct receiver *receiver;
	struct table envoys;
};

/* The server has checked that the sender may use the subject, so that alone says who speaks. */
static void on_message(void *context, const struct line_message *heard)
{
	struct centre *centre = context;
	struct wire_message message;
	struct error error;
	char site[NAME_SIZE];

	if (strcmp(heard->subject, RECEIVER_INBOX) == 0) {
		receiver_hear_answer(centre->receiver, heard);
		return;
	}

	bool named = wire_site_of(heard->subject, site);

	/* A page under a name that no site can have must leave the stream too. */
	if (strcmp(strrchr(heard->subject, '.') ?: "", ".journal") == 0) {
		receiver_hear_page(centre->receiver, named ? site : SITE_LOCAL, heard);
		return;
	}

	struct envoy *envoy = named ? table_get(&centre->envoys, site) : NULL;

	if (!envoy && named && centre->envoys.count < MAX_SITES) {
		envoy = envoy_new(&centre->embassy, site);
		table_put(&centre->envoys, site, envoy);
		if (centre->envoys.count == MAX_SITES)
			log_warning("%s takes the last of %d places; no further site is heard",
				    site, MAX_SITES);
	}
	if (envoy && wire_decode(heard->bytes, heard->length, &message, &error))
		envoy_hear(envoy, &message);
	else if (envoy)
		envoy_hear_nonsense(envoy, error.text);
}

static void on_connected(void *context)
{
	receiver_restart(((struct centre *)context)->receiver);
}

static void collect(void *context, struct metrics *metrics)
{
	const struct centre *centre = context;

	TABLE_FOREACH(slot, &centre->envoys) {
		metrics_gauge(metrics, "sitelink_site_up", "Whether the site is in reach.",
			      envoy_is_in_reach(slot->value));
		metrics_label(metrics, "site", slot->key);
	}
	metrics_counter(metrics, "sitelink_values_received_total",
			"Values of state from all sites.", (double)centre->embassy.values);
	metrics_counter(metrics, "sitelink_gaps_total",
			"Times that a site had to send all its state again.",
			(double)centre->embassy.restarts);
	metrics_counter(metrics, "sitelink_journal_pages_total", "Pages taken from JetStream.",
			(double)receiver_pages(centre->receiver));
}

struct centre *centre_open(struct event_base *base, const char *dir,
			   const struct line_access *access)
{
	struct centre *centre = NEW(struct centre);
	char subject[SUBJECT_SIZE];
	struct line_options options = {
		"centre commands", { subject }, on_message, .context = centre
	};

	centre->embassy = (struct embassy){ .base = base, .dir = dir };
	arc4random_buf(&centre->embassy.boot, sizeof(centre->embassy.boot));
	TEXT_SET(subject, SUBJECT_UP_QUICK, "*");
	centre->embassy.quick = line_open(base, access, &options);
	TEXT_SET(subject, SUBJECT_UP_BULK, "*");
	options.name = "centre state";
	options.subjects[1] = RECEIVER_INBOX;
	options.on_connected = on_connected;
	centre->bulk = line_open(base, access, &options);
	centre->bus = bus_open(base, &(struct bus_options){ dir, "sitelinkd.centre",
							    .class_name = SITELINK_CLASS });
	centre->receiver = receiver_new(base, centre->bus, centre->bulk);
	bus_offer_metrics(centre->bus, collect, centre);
	return centre;
}

void centre_close(struct centre *centre)
{
	TABLE_FOREACH(slot, &centre->envoys)
		envoy_free(slot->value);
	table_clear(&centre->envoys, NULL);
	bus_close(centre->bus);
	receiver_free(centre->receiver);
	line_stop(centre->embassy.quick);
	line_stop(centre->bulk);
	line_finish_library();
	line_free(centre->embassy.quick);
	line_free(centre->bulk);
	free(centre);
}
