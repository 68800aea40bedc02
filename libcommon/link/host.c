#include "libcommon/link/host.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/worker.h"

#include <sodium.h>
#include <stdlib.h>

struct link_host *link_host_new(struct event_base *base, const char *dir)
{
	struct link_host *host = NEW(struct link_host);
	struct error error;

	if (sodium_init() < 0)
		log_fatal("cannot start libsodium");
	daemon_raise_descriptor_limit();
	host->base = base;
	host->dir = dir;
	host->disk = worker_new(base, &error);
	if (!host->disk)
		log_fatal("%s", error.text);
	TAILQ_INIT(&host->links);
	return host;
}

void link_host_free(struct link_host *host)
{
	worker_free(host->disk);
	free(host);
}

static void apply_fence(struct link_host *host, struct hosted_link *hosted)
{
	link_set_fence(hosted->link, &host->fence, clock_now_ms());
	event_active(hosted->timer, EV_TIMEOUT, 0);
}

static void on_fence(void *context, const struct bus_message *message)
{
	struct link_host *host = context;
	struct hosted_link *hosted;

	fence_hear(&host->fence, message->payload, message->length);
	TAILQ_FOREACH(hosted, &host->links, list)
		apply_fence(host, hosted);
}

static void on_arbiter_beat(void *context, UNUSED const struct bus_message *message)
{
	struct link_host *host = context;
	struct hosted_link *hosted;
	int64_t now_ms = clock_now_ms();

	TAILQ_FOREACH(hosted, &host->links, list)
		link_hear_arbiter(hosted->link, now_ms);
}

/* What is the same for every link is heard once, on the first link's connection. */
static void subscribe_for_all(struct link_host *host)
{
	const struct hosted_link *first = TAILQ_FIRST(&host->links);

	if (!first)
		return;
	bus_subscribe(first->bus, FENCE_TOPIC, on_fence, host);
	bus_subscribe(first->bus, "arbiter.beat", on_arbiter_beat, host);
}

void link_host_add(struct link_host *host, struct hosted_link *hosted)
{
	TAILQ_INSERT_TAIL(&host->links, hosted, list);
	apply_fence(host, hosted);
	if (hosted == TAILQ_FIRST(&host->links))
		subscribe_for_all(host);
}

void link_host_remove(struct link_host *host, struct hosted_link *hosted)
{
	bool was_first = hosted == TAILQ_FIRST(&host->links);

	link_host_set_armed(host, hosted, false);
	TAILQ_REMOVE(&host->links, hosted, list);
	if (was_first)
		subscribe_for_all(host);
}

void link_host_set_armed(struct link_host *host, struct hosted_link *hosted, bool armed)
{
	host->armed_count = host->armed_count + armed - hosted->is_armed;
	hosted->is_armed = armed;
	awake_set(&host->awake,
		  host->armed_count && awake_is_possible() ? "A vehicle is armed" : NULL);
}
