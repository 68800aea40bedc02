/* Load for fleetd: a synthetic fleet on the real bus, and clients that cost little. Any reply but
 * 200 fails the run. */
#pragma once

#include "test/support/stack.h"

#include <event2/event.h>

/* Up to 1,000 vehicles, v0 and on, which move at 10 Hz while the returned loop runs. */
struct event_base *load_start_fleet(const struct stack *stack, int vehicles);

/* The same without the wait until fleetd has them. Any thread may count the reports so far. */
struct event_base *load_open_fleet(const char *dir, int vehicles);
long load_count_reports(void);

void load_stop_fleet(void);

/* Changes each report before it goes out. */
struct telemetry;
struct vehicle_status;
typedef void load_shaper(int index, int64_t now_ms, struct telemetry *telemetry,
			 struct vehicle_status *status);
void load_shape_fleet(load_shaper *shape);

struct load_result {
	double per_s;
	double cpu_us, core_share; /* the server's */
	double fleet_hz;	   /* the rate that the vehicles really kept */
};

/* Runs the fleet's loop for a few seconds, with up to 16 connections that ask without pause. */
struct load_result load_get(const struct api *api, const struct process *server, const char *path,
			    int connections);

/* One caller for each of up to 16 vehicles starts and ends jobs of the plugin `survey` for about
 * that long. Returns how many ended. */
long load_jobs(const struct api *api, int vehicles, int64_t for_ms);

/* One call at a time, on a socket from api_connect(). */
const char *load_request(const struct api *api, const char *method, const char *path,
			 const char *body);
void load_send(int fd, const char *request);
void load_await_reply(int fd);

struct load_times {
	double p50_ms, p99_ms;
};

/* Sorts `ms`. */
struct load_times load_times_of(double *ms, size_t count);

enum { LOAD_CALLS = 300 };
struct load_times load_time_get(const struct api *api, const char *path);
