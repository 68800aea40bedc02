/* Takes the pages of the sites' journals from JetStream and hands them to fleetd, in order. A page
 * leaves the stream once fleetd has it on its disk. JetStream's API is used through plain messages,
 * because the library's calls for that would block the loop. */
#pragma once

#include "broker/sitelink/line.h"

/* JetStream's answers come here, and so do its deliveries, each under its own subject. */
#define RECEIVER_INBOX "muster-centre.inbox"

struct journal_receiver;

struct journal_receiver *journal_receiver_new(struct event_base *base, struct bus *bus,
					      struct line *line) NEVER_NULL;

/* Call it only after bus_close(). */
void journal_receiver_free(struct journal_receiver *receiver);

/* Call it each time that the NATS connection, `line`, has been made again. */
void journal_receiver_restart(struct journal_receiver *receiver);

void journal_receiver_hear_answer(struct journal_receiver *receiver,
				  const struct line_message *answer);
void journal_receiver_hear_page(struct journal_receiver *receiver, const char *site,
				const struct line_message *page);

/* How many pages fleetd has stored so far. */
uint64_t journal_receiver_pages(const struct journal_receiver *receiver);
