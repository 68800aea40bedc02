/* Requests for the list of modules that brokerd has not answered yet. */
#include "fleetd/fleet/internal.h"
#include "libcommon/de/registry.h"

#include <stdlib.h>

struct open_listing {
	LIST_ENTRY(open_listing) link;
	struct de_registry_query *query;
	fleet_answer_fn *done;
	void *context;
};

static const struct fleet_answer stopping = { .status = 503, .message = "fleetd is stopping" };

static void on_registry(void *context, json_t *registry, enum bus_outcome outcome)
{
	struct open_listing *open = context;

	LIST_REMOVE(open, link);
	open->done(open->context, &(struct fleet_answer){ .status = registry ? 200 : 503,
							  .message = bus_outcome_text(outcome),
							  .reply = registry });
	free(open);
}

void fleet_list_modules(struct fleet *fleet, fleet_answer_fn *done, void *context)
{
	if (!fleet->bus) {
		done(context, &stopping);
		return;
	}

	struct open_listing *open = NEW(struct open_listing);

	open->done = done;
	open->context = context;
	open->query = de_registry_ask(fleet->bus, on_registry, open);
	LIST_INSERT_HEAD(&fleet->listings, open, link);
}

void fleet_abandon_listings(struct fleet *fleet)
{
	struct open_listing *next = LIST_FIRST(&fleet->listings);

	LIST_INIT(&fleet->listings);
	while (next) {
		struct open_listing *open = next;

		next = LIST_NEXT(open, link);
		de_registry_cancel(open->query);
		open->done(open->context, &stopping);
		free(open);
	}
}
