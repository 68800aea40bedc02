/* Copies the site's journal into JetStream, a page at a time. A page starts with the entry before
 * it, so the centre can see that it continues what it has. Only the centre acknowledges to jobd, so
 * nothing is lost with the NATS server's store. */
#pragma once

#include "broker/sitelink/line.h"

struct journal_sender;

struct journal_sender *journal_sender_new(struct bus *bus, struct line *line,
					  const char *site) NEVER_NULL;

/* After bus_close(). */
void journal_sender_free(struct journal_sender *sender);

/* Call a few times a second. */
void journal_sender_tick(struct journal_sender *sender);

/* A message under SUBJECT_DOWN_STORED. */
void journal_sender_hear_receipt(struct journal_sender *sender, const struct line_message *receipt);

/* How many entries JetStream has yet to take. */
int64_t journal_sender_backlog(const struct journal_sender *sender);
