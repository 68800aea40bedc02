/* How other sites appear on a centre's bus, and how their names are written; see muster-sites(7).
 * A site of "" is the machine's own. */
#pragma once

#include "libcommon/bus/client.h"

/* The client site.NAME stands for a site, and publishes its topics as site.NAME.TOPIC. */
#define SITE_PREFIX "site."
#define SITE_CLASS "site"

/* The state of a site's connection to the centre: {round_trip_ms}. It is retained, and marked as
 * orphaned (its publisher is gone) while the site is unreachable. */
#define SITE_LINE_TOPIC "line"

/* The bus class of sitelinkd at a site, where it passes on the centre's requests. */
#define SITELINK_CLASS "sitelink"

/* The name under which the centre acknowledges a site's journal. */
#define CENTRE_READER "centre"

/* At a centre, the client that stores the sites' journal pages. The verb is the site's name after
 * SITE_PREFIX. */
#define JOURNAL_KEEPER "fleetd.journal"

/* What users call the machine's own site. */
#define SITE_LOCAL "local"

bool site_name_is_valid(const char *name);

/* For site.NAME.TOPIC, sets `site` and returns TOPIC. Any other topic is of the site "". */
const char *site_of_topic(const char *topic, char site[NAME_SIZE]) NEVER_NULL;

/* NAME for site.NAME, else "". Points into the argument. */
const char *site_of_client(const char *client) NEVER_NULL;

/* Where to send a request for a client at a site. A verb that is sent to site.NAME as it is goes to
 * that site's jobd. */
struct site_route {
	char to[BUS_NAME_SIZE], verb[2 * BUS_NAME_SIZE];
};
struct site_route site_route(const char *site, const char *client, const char *verb);

/* NAME@SITE, or NAME alone for the site "". */
enum { ADDRESS_SIZE = 2 * NAME_SIZE };
const char *site_address(const char *name, const char *site, char out[ADDRESS_SIZE]) NEVER_NULL;

/* Sets `name`, and returns what follows the @, or "". NULL if either part is no name. */
const char *site_split_address(const char *address, char name[NAME_SIZE]);
