/* Shared by the mirror and the client of the arbiters. */
#pragma once

#include "fleetd/fleet/fleet.h"
#include "libcommon/base/table.h"

#include <sys/queue.h>

struct fleet {
	struct bus *bus; /* NULL once stopped */
	struct journal *journal;
	struct history *history;
	char asker[BUS_NAME_SIZE]; /* this run of fleetd, to other sites */
	int64_t last_sequence;

	struct table by_address;
	struct drone **sorted; /* by name, and then by site */
	size_t count;
	uint64_t roster;
	bool heard_arbiter;
	struct table sites;

	fleet_drone_fn *detections_watcher;
	void *detections_context;

	struct http_blob *views; /* NULL when outdated */
	int64_t views_as_of_ms;

	LIST_HEAD(, open_question) questions;
	STAILQ_HEAD(, open_question) answered; /* and not passed on yet */
	struct event *answering;
	LIST_HEAD(, open_listing) listings;
};

void fleet_outdate_views(struct fleet *fleet);

/* Where in `sorted` that name is, or would be. */
size_t fleet_first_named(const struct fleet *fleet, const char *name);

/* sites.c */
void fleet_follow_sites(struct fleet *fleet);
void fleet_lose_sites(struct fleet *fleet);
void fleet_free_sites(struct fleet *fleet);

/* Call after each change to a drone. */
void fleet_check_name(struct fleet *fleet, struct drone *changed);

/* control.c */

void fleet_hear_control(struct fleet *fleet, struct drone *drone,
			const struct bus_message *message);

/* A site's arbiter does not know the site's name, so this puts it into a job, if there is one. */
void fleet_note_site(json_t *job, const char *site);

/* A copy of the vehicle's control topic that came with a reply, and so may be ahead of the topic.
 */
void fleet_hear_replied_control(struct fleet *fleet, const char *site,
				const struct jobs_control *control);

/* ask.c */
void fleet_start_asking(struct fleet *fleet, struct event_base *base);
void fleet_abandon_questions(struct fleet *fleet);

/* listing.c; before the bus is closed. */
void fleet_abandon_listings(struct fleet *fleet);
