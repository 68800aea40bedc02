/* Takes the pages of the sites' journals from JetStream and hands them to fleetd, in order. A page
 * leaves the stream once fleetd has it on its disk. JetStream is asked in its own words, on plain
 * subjects, because the library's calls for that would block the loop. */
#pragma once

#include "broker/sitelink/line.h"

/* JetStream's answers come here, and so do its deliveries, each under its own subject. */
#define RECEIVER_INBOX "muster-centre.inbox"

struct receiver;

struct receiver *receiver_new(struct event_base *base, struct bus *bus,
			      struct line *line) NEVER_NULL;

/* After bus_close(). */
void receiver_free(struct receiver *receiver);

/* For each new connection. */
void receiver_restart(struct receiver *receiver);

void receiver_hear_answer(struct receiver *receiver, const struct line_message *answer);
void receiver_hear_page(struct receiver *receiver, const char *site,
			const struct line_message *page);

uint64_t receiver_pages(const struct receiver *receiver);
