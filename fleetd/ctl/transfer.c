/* A mission's way to or from an aircraft, which over a radio is slow enough to need its progress
 * shown. */
#include "fleetd/ctl/screen.h"
#include "fleetd/ctl/verbs.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"

#include <pthread.h>
#include <unistd.h>

enum { TRANSFER_TIMEOUT_MS = DRIVER_MAX_MS + 15000, LIVE_PERIOD_MS = 250, LOG_PERIOD_MS = 2000 };

struct transfer {
	struct ctl ctl; /* with a connection of its own */
	struct fleet_request request;
};

static void *make_call(void *context)
{
	struct transfer *transfer = context;

	return ctl_call(&transfer->ctl, &transfer->request);
}

static bool ends_within(pthread_t thread, int64_t delay_ms, void **result)
{
	const struct timespec until = clock_deadline(delay_ms);

	return pthread_clockjoin_np(thread, result, CLOCK_MONOTONIC, &until) == 0;
}

static void show_progress(struct ctl *ctl, const char *vehicle, bool live)
{
	struct error ignored;
	json_t *state = ctl_try_get(ctl, &ignored, "/drones/%s/mission?cached=true", vehicle);
	const json_t *step = json_object_get(state, "progress");
	char line[80];

	TEXT_SET(line, "%s %lld of %lld", json_get_text(step, "doing"),
		 (long long)json_get_integer(step, "item"),
		 (long long)json_get_integer(step, "items"));
	screen_make_safe(line);
	if (json_is_object(step))
		fprintf(stderr, live ? "\033[K%s\r" : "%s\n", line);
	json_decref(state);
}

json_t *ctl_transfer(struct ctl *ctl, enum http_method method, const char *suffix,
		     const char *file_text)
{
	const char *vehicle = ctl_vehicle(ctl, ctl->operands[1]);
	bool live = isatty(STDERR_FILENO);
	char path[128];
	struct transfer transfer = {
		*ctl, { method, path, .timeout_ms = TRANSFER_TIMEOUT_MS, .text = file_text }
	};
	pthread_t thread;
	void *answer;

	TEXT_SET(path, "/drones/%s/mission%s", vehicle, suffix);
	transfer.ctl.api = fleet_client_new(&ctl->access);
	if (ctl->json || pthread_create(&thread, NULL, make_call, &transfer) != 0) {
		answer = make_call(&transfer);
	} else {
		while (!ends_within(thread, live ? LIVE_PERIOD_MS : LOG_PERIOD_MS, &answer))
			show_progress(ctl, vehicle, live);
		fputs(live ? "\033[K" : "", stderr);
	}
	fleet_client_free(transfer.ctl.api);
	return answer;
}
