/* A plugin's service as DroneOS's are: it has a fixed address and checks no signature. It is
 * written on bare sockets, so that it can also misbehave. One for each test, on a thread. */
#pragma once

#include <stdatomic.h>

/* In place of a status. */
enum { STOCK_DROPS = -1, STOCK_WAITS = -2, STOCK_FLOODS = -3 };

struct stock_plugin {
	const char *url;
	/* What it answers, 200 at first, and how many calls it has had. A redirect leads to its own
	 * /jobs. */
	atomic_int start_status, stop_status, other_status;
	atomic_int starts, stops, others;
};

extern struct stock_plugin stock;

void stock_start(void);
void stock_stop(void);

/* Answers the last call that it left waiting. */
void stock_answer_waiting(int status);

/* A manifest with its address, and `more` members, such as ",\"name\":\"X\"". */
const char *stock_manifest(const char *id, const char *more);
