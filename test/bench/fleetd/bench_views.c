/* What it costs fleetd to mirror a large fleet at 10 Hz, and to serve its views. */
#include "test/bench/fleetd/load.h"
#include "test/support/socket_reader.h"

#include <stdio.h>

enum { VEHICLES = 1000, MAX_READERS = 50 };

static const struct {
	const char *name, *path;
	int connections, readers;
} cases[] = {
	{ "unread", "", 0, 0 },
	{ "GET /drones", "/drones", 1, 0 },
	{ "50 sockets, all", "/telemetry?hz=10", 0, MAX_READERS },
	{ "50 sockets, 3 each", "/telemetry?hz=10&drone=v1,v2,v3", 0, MAX_READERS },
};

static void discard(evutil_socket_t fd, short what UNUSED, void *total)
{
	static char bytes[1 << 20];
	ssize_t got = read(fd, bytes, sizeof(bytes));

	if (got <= 0)
		ck_abort_msg("a socket was closed");
	*(double *)total += (double)got;
}

START_TEST(views)
{
	struct stack stack = { .dir = test_folder() };
	struct event *readers[MAX_READERS] = { 0 };
	double bytes = 0;

	process_start(stack.dir, ARGS("brokerd"));
	stack_start_fleetd(&stack, NULL);

	struct event_base *base = load_start_fleet(&stack, VEHICLES);

	for (int i = 0; i < cases[_i].readers; i++) {
		readers[i] = must(event_new(base, socket_reader_raw(&stack.admin, cases[_i].path),
					    EV_READ | EV_PERSIST, discard, &bytes));
		event_add(readers[i], NULL);
	}

	struct load_result got =
		load_get(&stack.admin, stack.fleetd, cases[_i].path, cases[_i].connections);

	for (int i = 0; i < cases[_i].readers; i++) {
		int fd = event_get_fd(readers[i]);

		event_free(readers[i]);
		close(fd);
	}
	load_stop_fleet();
	printf("1,000 vehicles at %4.1f Hz, %-20s %5.0f GETs/s %6.0f MB streamed, %3.0f frames "
	       "skipped, "
	       "%3.0f%% of a core\n",
	       got.fleet_hz, cases[_i].name, got.per_s, bytes / 1e6,
	       cases[_i].readers ? api_metric(&stack.admin, "stream_frames_skipped_total{") : 0,
	       got.core_share * 100);
	fflush(stdout);
	process_stop_all();
}
END_TEST

TEST_MAIN(60, EACH(views, cases))
