/* The verb that follows /events, and picks up where it was after any break. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/site.h"
#include "libcommon/http/fleet_socket.h"

#include <event2/event.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { RETRY_MS = 500 };

struct follower {
	struct ctl *ctl;
	struct event_base *base;
	struct event *retry;
	struct websocket *socket;
	const char *vehicle;
	int64_t since;	     /* -1 until it is known */
	int64_t limit, seen; /* a limit of 0 is none */
	bool was_open, lost;
};

static void print_event(const json_t *event)
{
	bool ok = json_get_bool(event, "ok");

	screen_print(STYLE_DIM, "%6s  %s  ",
		     words_number(json_get_number(event, "seq"), 0, "").text,
		     words_member(event, "time"));
	screen_print(STYLE_PLAIN, "%-10s %-10s ", words_operator(event),
		     words_member(event, "drone"));
	screen_print(STYLE_BOLD, "%-15s ", words_member(event, "command"));
	screen_print(ok ? STYLE_GREEN : STYLE_RED, "%-3s ", ok ? "ok" : "no");
	screen_line(STYLE_PLAIN, "%s", json_get_text(event, "message"));
}

static void on_message(void *context, const void *bytes, size_t length, bool binary UNUSED)
{
	struct follower *follower = context;
	struct error error;
	json_t *event = json_parse(bytes, length, &error);

	if (!event)
		ctl_fail(EXIT_FAILURE, "an event is not JSON: %s", error.text);
	if (json_object_get(event, "seq")) {
		follower->since = json_get_integer(event, "seq");
	} else if (json_has_text(event, "command", "hello")) {
		follower->since = json_get_integer(json_object_get(event, "args"), "since");
		if (follower->lost)
			ctl_note("fleetd is back");
		follower->was_open = true;
		follower->lost = false;
		json_decref(event);
		return;
	}
	ctl_show(follower->ctl, event, print_event);
	if (fflush(stdout) != 0 || ++follower->seen == follower->limit)
		websocket_close(follower->socket, WEBSOCKET_NORMAL, "");
}

static void try_again(struct follower *follower, const char *reason)
{
	if (!follower->was_open)
		ctl_fail(EXIT_UNREACHABLE, "%s", reason);
	if (!follower->lost)
		ctl_note("lost fleetd (%s); the log's entries will follow when it is back", reason);
	follower->lost = true;
	timer_after(follower->retry, RETRY_MS);
}

static void on_end(void *context, const struct websocket_end *end)
{
	if (fleet_socket_was_refused(end))
		ctl_fail(EXIT_FAILURE, "%s", end->reason);
	if (end->code != WEBSOCKET_NORMAL)
		try_again(context, end->reason);
}

static void on_retry(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	static const struct websocket_handlers handlers = { .on_message = on_message,
							    .on_end = on_end };
	struct follower *follower = context;
	char since[32] = "", name[NAME_SIZE], path[160];
	const char *site = site_split_address(follower->vehicle, name);
	struct error error;

	if (follower->since >= 0)
		TEXT_SET(since, "&since=%" PRId64, follower->since);
	if (!site || !*site)
		site = follower->ctl->site;
	TEXT_SET(path, "/events?hello=1&drone=%s%s%s%s", name, since, site ? "&site=" : "",
		 site ?: "");
	follower->socket = fleet_socket_dial(follower->base, ctl_api(follower->ctl), path,
					     &handlers, follower, &error);
	if (!follower->socket)
		try_again(follower, error.text);
}

int ctl_events(struct ctl *ctl)
{
	struct follower follower = { .ctl = ctl, .since = -1 };
	const struct flag flags[] = {
		{ "since", "SEQ", "start after this entry of the log; 0 is its beginning",
		  flag_integer, &follower.since, .min = 0, .max = 0x1p53 },
		{ "limit", "N", "stop after so many events", flag_integer, &follower.limit,
		  .min = 1, .max = 1e12, .letter = 'n' },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	signal(SIGPIPE, SIG_IGN);
	follower.vehicle = ctl->operands[0] ? ctl_vehicle(ctl, ctl->operands[0]) : "";
	follower.base = must(event_base_new());
	follower.retry = must(evtimer_new(follower.base, on_retry, &follower));
	timer_after(follower.retry, 0);
	event_base_dispatch(follower.base);
	event_free(follower.retry);
	event_base_free(follower.base);
	return EXIT_SUCCESS;
}
