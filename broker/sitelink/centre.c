#include "broker/sitelink/centre.h"

#include "broker/sitelink/journal_receiver.h"
#include "broker/sitelink/remote_site.h"
#include "libcommon/base/table.h"
#include "libcommon/bus/metrics.h"
#include "libcommon/bus/site.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>

enum { MAX_SITES = 1024 };

struct centre {
	struct centre_context shared;
	struct bus *bus;
	struct line *bulk;
	struct journal_receiver *receiver;
	struct table remote_sites;
};

/* The server has checked that the sender may use the subject, so the subject alone identifies the
 * site. */
static void on_message(void *context, const struct line_message *heard)
{
	struct centre *centre = context;
	struct wire_message message;
	struct error error;
	char site[NAME_SIZE];

	if (strcmp(heard->subject, RECEIVER_INBOX) == 0) {
		journal_receiver_hear_answer(centre->receiver, heard);
		return;
	}

	bool named = wire_site_of(heard->subject, site);

	/* A page with an invalid site name is passed on too, so that it leaves the stream. */
	if (strcmp(strrchr(heard->subject, '.') ?: "", ".journal") == 0) {
		journal_receiver_hear_page(centre->receiver, named ? site : SITE_LOCAL, heard);
		return;
	}

	struct remote_site *remote = named ? table_get(&centre->remote_sites, site) : NULL;

	if (!remote && named && centre->remote_sites.count < MAX_SITES) {
		remote = remote_site_new(&centre->shared, site);
		table_put(&centre->remote_sites, site, remote);
		if (centre->remote_sites.count == MAX_SITES)
			log_warning("%s takes the last of %d places; no further site is heard",
				    site, MAX_SITES);
	}
	if (remote && wire_decode(heard->bytes, heard->length, &message, &error))
		remote_site_hear(remote, &message);
	else if (remote)
		remote_site_hear_malformed(remote, error.text);
}

static void on_connected(void *context)
{
	journal_receiver_restart(((struct centre *)context)->receiver);
}

static void collect(void *context, struct metrics *metrics)
{
	const struct centre *centre = context;

	TABLE_FOREACH(slot, &centre->remote_sites) {
		metrics_gauge(metrics, "sitelink_site_up", "Whether the site is in reach.",
			      remote_site_is_in_reach(slot->value));
		metrics_label(metrics, "site", slot->key);
	}
	metrics_counter(metrics, "sitelink_values_received_total",
			"Values of state from all sites.", (double)centre->shared.values);
	metrics_counter(metrics, "sitelink_gaps_total",
			"Times that a site had to send all its state again.",
			(double)centre->shared.restarts);
	metrics_counter(metrics, "sitelink_journal_pages_total", "Pages taken from JetStream.",
			(double)journal_receiver_pages(centre->receiver));
}

struct centre *centre_open(struct event_base *base, const char *dir,
			   const struct line_access *access)
{
	struct centre *centre = NEW(struct centre);
	char subject[SUBJECT_SIZE];
	struct line_options options = {
		"centre commands", { subject }, on_message, .context = centre
	};

	centre->shared = (struct centre_context){ .base = base, .dir = dir };
	arc4random_buf(&centre->shared.boot, sizeof(centre->shared.boot));
	TEXT_SET(subject, SUBJECT_UP_QUICK, "*");
	centre->shared.quick = line_open(base, access, &options);
	TEXT_SET(subject, SUBJECT_UP_BULK, "*");
	options.name = "centre state";
	options.subjects[1] = RECEIVER_INBOX;
	options.on_connected = on_connected;
	centre->bulk = line_open(base, access, &options);
	centre->bus = bus_open(base, &(struct bus_options){ dir, "sitelinkd.centre",
							    .class_name = SITELINK_CLASS });
	centre->receiver = journal_receiver_new(base, centre->bus, centre->bulk);
	bus_offer_metrics(centre->bus, collect, centre);
	return centre;
}

void centre_close(struct centre *centre)
{
	TABLE_FOREACH(slot, &centre->remote_sites)
		remote_site_free(slot->value);
	table_clear(&centre->remote_sites, NULL);
	bus_close(centre->bus);
	journal_receiver_free(centre->receiver);
	line_stop(centre->shared.quick);
	line_stop(centre->bulk);
	line_finish_library();
	line_free(centre->shared.quick);
	line_free(centre->bulk);
	free(centre);
}
