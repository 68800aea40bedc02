/* Pings that wait for their reply. A reply names no request, so it answers all to that address. */
#include "libcommon/base/clock.h"
#include "rovecommd/service/rovecommd.h"

#include <arpa/inet.h>
#include <stdlib.h>

enum { PING_WAIT_MS = 1000 };

struct ping {
	LIST_ENTRY(ping) link;
	struct rovecommd *rovecommd;
	const struct board *board;
	struct bus_call *call;
	struct event *timer;
	int64_t sent_ns;
};

static void finish(struct ping *ping, bool answered)
{
	int64_t heard_ms = ping->rovecommd->heard_ms[ping->board->index];
	json_t *delay = answered ? json_real((double)(clock_now_ns() - ping->sent_ns) / 1e6) : NULL;

	bus_answer_json(ping->call,
			json_pack("{sb ss ss sb so? so}", "ok", true, "board", ping->board->name,
				  "address", inet_ntoa(ping->board->address), "answered", answered,
				  "round_trip_ms", delay, "age_ms",
				  age_to_json(heard_ms, clock_now_ms())));
	LIST_REMOVE(ping, link);
	event_free(ping->timer);
	free(ping);
}

static void on_timeout(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	finish(context, false);
}

void rovecommd_ping(void *context, struct bus_call *call)
{
	struct rovecommd *rovecommd = context;
	const struct manifest *manifest = rovecommd->options.manifest;
	const char *name = json_get_text(bus_call_json(call), "board");
	const struct board *board = manifest_board(manifest, name);

	if (!board) {
		rovecommd_answer(call, false, "the manifest has no board '%.64s'", name);
		return;
	}

	struct ping *ping = NEW(struct ping);

	*ping = (struct ping){ .rovecommd = rovecommd, .board = board, .call = call };
	ping->timer = must(evtimer_new(rovecommd->daemon->base, on_timeout, ping));
	timer_after(ping->timer, PING_WAIT_MS);
	LIST_INSERT_HEAD(&rovecommd->pings, ping, link);
	ping->sent_ns = clock_now_ns();
	node_send_system(rovecommd->node, board->address, manifest->system.ping);
}

void rovecommd_hear_ping_reply(struct rovecommd *rovecommd, struct in_addr from)
{
	struct ping *next;

	for (struct ping *ping = LIST_FIRST(&rovecommd->pings); ping; ping = next) {
		next = LIST_NEXT(ping, link);
		if (ping->board->address.s_addr == from.s_addr) {
			rovecommd->heard_ms[ping->board->index] = clock_now_ms();
			finish(ping, true);
		}
	}
}

void rovecommd_drop_pings(struct rovecommd *rovecommd)
{
	struct ping *next;

	for (struct ping *ping = LIST_FIRST(&rovecommd->pings); ping; ping = next) {
		next = LIST_NEXT(ping, link);
		finish(ping, false);
	}
}
