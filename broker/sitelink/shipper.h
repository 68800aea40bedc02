/* Copies the site's journal into JetStream, a page at a time. A page starts with the entry before
 * it, so the centre can see that it continues what it has. Only the centre acknowledges to jobd, so
 * nothing is lost with the NATS server's store. */
#pragma once

#include "broker/sitelink/line.h"

struct shipper;

struct shipper *shipper_new(struct bus *bus, struct line *line, const char *site) NEVER_NULL;

/* After bus_close(). */
void shipper_free(struct shipper *shipper);

/* Call a few times a second. */
void shipper_tick(struct shipper *shipper);

/* A message under SUBJECT_DOWN_STORED. */
void shipper_hear_receipt(struct shipper *shipper, const struct line_message *receipt);

/* How many entries JetStream has yet to take. */
int64_t shipper_backlog(const struct shipper *shipper);
