/* What all the links in one process share: the loop, one thread for the disk, the geofence, jobd's
 * heartbeat, and the lock that keeps the machine awake. A driver makes one host, and then opens and
 * closes a link_service on it for each vehicle, at any time. */
#pragma once

#include "libcommon/bus/client.h"
#include "libcommon/daemon/awake.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/link/link.h"

#include <sys/queue.h>

/* A link as its host knows it. */
struct hosted_link {
	TAILQ_ENTRY(hosted_link) list;
	struct link *link;
	struct bus *bus;
	struct event *timer; /* steps it */
	bool is_armed;
};

struct link_host {
	struct event_base *base;
	const char *dir; /* the state folder */
	struct worker *disk;

	/* The rest is the host's own. */
	TAILQ_HEAD(, hosted_link) links;
	struct fence fence;
	struct awake awake;
	size_t armed_count;
};

/* Borrows the loop and the folder. Exits on failure. */
struct link_host *link_host_new(struct event_base *base, const char *dir) NEVER_NULL;

/* Close every service first. Waits until their logs are on the disk. */
void link_host_free(struct link_host *host);

/* For service.c. Remove a link before closing its bus. */
void link_host_add(struct link_host *host, struct hosted_link *hosted);
void link_host_remove(struct link_host *host, struct hosted_link *hosted);

/* Call about once a second for each link. */
void link_host_set_armed(struct link_host *host, struct hosted_link *hosted, bool armed);
