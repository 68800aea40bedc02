/* One packet, repeated at a rate for as long as its sender keeps asking. Repeating feeds a board's
 * watchdog, so a stream must die with its sender, and a dead one never comes back. */
#pragma once

#include "rovecommd/manifest/compose.h"

enum { STREAM_LAPSE_MS = 400, STREAM_DRIVE_HZ = 60 };

struct stream {
	const struct packet_sender *sender;
	void (*tcp_recall)(void *context); /* when one by TCP ends, whose packets may still wait */
	void *context;

	int64_t grant; /* the one that it runs under, or last did */
	bool running, by_tcp;
	int zeros_left;
	double hz;
	int64_t began_ms, turns, until_ms;
	struct composed composed;
};

/* Starts it, or gives it new values and more time. */
bool stream_ask(struct stream *stream, int64_t grant, const struct composed *composed, double hz,
		bool by_tcp, int64_t now_ms, struct error *error);

/* If it was driving the wheels, it then sends zero speeds. */
void stream_end(struct stream *stream);

/* Whether it runs, and turns wheels. */
bool stream_drives(const struct stream *stream);

/* Returns when it is next due. */
int64_t stream_step(struct stream *stream, int64_t now_ms);
