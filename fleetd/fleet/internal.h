/* Shared by the mirror and the client of the arbiters. */
#pragma once

#include "fleetd/fleet/fleet.h"
#include "libcommon/base/table.h"

#include <sys/queue.h>

struct fleet {
	struct bus *bus; /* NULL once stopped */
	struct journal *journal;

	struct table by_name;
	struct drone **sorted;
	size_t count;
	bool heard_arbiter;
	json_t *fence;

	fleet_drone_fn *detections_watcher;
	void *detections_context;

	struct http_blob *views; /* NULL when outdated */
	int64_t views_as_of_ms;

	LIST_HEAD(, open_question) questions;
	LIST_HEAD(, open_listing) listings;
};

/* A copy of the vehicle's control topic that came with a reply, and so may be ahead of the topic.
 */
void fleet_hear_replied_control(struct fleet *fleet, const char *vehicle, json_t *control);

/* Shows what was withheld for the sake of entries up to `number`. */
void fleet_show_withheld(struct fleet *fleet, const char *vehicle, int64_t number);

void fleet_abandon_questions(struct fleet *fleet);

/* Before the bus is closed. */
void fleet_abandon_listings(struct fleet *fleet);
