/* Clocks and timers. Only I/O code reads a clock; logic gets the time as an argument, for tests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct event;

/* A deadline that never comes. */
#define NEVER INT64_MAX

/* The monotonic clock, the same in every process of a machine, and above 0. It runs on during
 * suspend, so that telemetry is old and requests have expired when a laptop wakes. */
int64_t clock_now_ms(void);
int64_t clock_now_ns(void);

/* Changes at each tick of the kernel, every 1 to 10 ms, and costs a fifth as much to read. */
int64_t clock_tick(void);

/* That long from now on CLOCK_MONOTONIC, for a thread's wait; those take no other steady clock. */
struct timespec clock_deadline(int64_t delay_ms);

/* Unix time, for records only. */
int64_t clock_wall_ms(void);

/* How long ago a stored Unix time was, and at least `least_ms`. An age of over a year is taken for
 * a clock that was not set then, and gives `least_ms` too. */
int64_t clock_age_ms(int64_t wall_ms, int64_t least_ms);

/* 2027-01-31T12:00:00Z */
enum { CLOCK_TEXT_SIZE = 21 };
void clock_format(int64_t wall_ms, char out[CLOCK_TEXT_SIZE]);

/* Reads that form, or a date alone, which means its midnight in UTC. */
bool clock_parse(const char *text, int64_t *wall_ms);

/* A loop whose timers keep to the millisecond, not to the kernel's tick. */
struct event_base *timer_precise_loop(void);

void timer_after(struct event *timer, int64_t delay_ms);

/* Arms a timer for a moment on the monotonic clock; NEVER disarms it. */
void timer_at(struct event *timer, int64_t when_ms);
