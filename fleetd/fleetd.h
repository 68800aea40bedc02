/* The parts of a running fleetd. main.c owns them, and every route gets this as its context. */
#pragma once

struct fleetd {
	struct event_base *base;
	const char *dir; /* the state folder */
	struct db *db;
	struct tokens *tokens;
	struct history *history;
	struct journal *journal;
	struct http_server *server;
};
