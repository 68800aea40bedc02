/* The parts of a running fleetd. main.c owns them, and every route gets this as its context. */
#pragma once

#include <stdbool.h>

struct fleetd {
	struct event_base *base;
	const char *dir; /* the state folder */
	struct db *db;
	struct http_blob *openapi; /* NULL until it is asked for */
	struct tokens *tokens;
	struct history *history;
	struct journal *journal;
	struct fleet *fleet;
	struct plugins *plugins;
	struct bundled *bundled;
	bool changing; /* an admin's change to operators or plugins is on its way to the disk */
	struct leases *leases;
	struct notices *notices;
	struct stream *stream;
	struct scraper *scraper;
	struct logins *logins;
	struct tiles *tiles;
	struct page_files *page; /* NULL if the command center is not installed */
	struct tls *tls;	 /* NULL for plain HTTP */
	struct http_server *server;
};
