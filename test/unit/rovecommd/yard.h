/* The rover's driver and the link's core against the simulator, in virtual time. */
#pragma once

#include "rovecommd/rover/rover.h"
#include "rovecommd/sim/sim.h"
#include "test/support/test.h"

#define YARD_START ((struct geo_point){ 47, 8 })
#define YARD_MANIFEST "etc/rovesim.json"

enum { YARD_IN_FLIGHT = 1024, YARD_MAX_LEGS = 256, YARD_PACKET_BYTES = 320 };

struct yard_options {
	const char *manifest; /* NULL for ours */
	double loss, noise;
	uint64_t seed;
	int64_t delay_ms; /* each way */
	bool states_on_events, kills_by_estop;
};

struct yard_answer {
	bool given, ok;
	char message[2 * REASON_SIZE];
};

struct yard {
	struct yard_options options;
	struct manifest *manifest;
	struct parts parts;
	struct sim sim;
	struct link link;
	struct rover rover;
	int64_t now_ms, due_ms, tasks;

	struct yard_flight {
		int64_t due_ms;
		const struct entry *to; /* NULL on the way to the driver */
		size_t length;
		uint8_t bytes[YARD_PACKET_BYTES];
	} flights[YARD_IN_FLIGHT];
	size_t departed, landed;

	bool link_dead;	     /* the driver neither hears nor acts */
	bool dropped[PARTS]; /* packets that never arrive, either way */
	int sent[PARTS];     /* by the driver */
	int64_t last_sent_ms[PARTS];

	/* Each leg that Autonomy set out on, and the most that it ever had queued. */
	struct geo_point legs[YARD_MAX_LEGS];
	size_t leg_count, longest_queue;
	struct yard_answer answers[64];
};

/* Returns once the driver's first stop has shown. The yard lives until the next call. */
struct yard *yard_open(struct yard_options options);

/* A new driver for the rover as it is. */
void yard_restart_link(struct yard *yard);

void yard_run(struct yard *yard, int64_t duration_ms);
#define YARD_UNTIL(yard, condition, limit_s)                                            \
	for (int64_t limit_ms = (yard)->now_ms + (int64_t)(limit_s)*1000; !(condition); \
	     yard_run(yard, 5))                                                         \
		if ((yard)->now_ms > limit_ms)                                          \
	ck_abort_msg("never: %s; the task says '%s'", #condition, (yard)->link.status.task.text)

struct geo_point yard_point(double north, double east);
struct command yard_goto(double north, double east);
struct command yard_patrol(int loops); /* a square of 20 m */

/* Gives a command; the second waits for the answer. */
struct yard_answer *yard_give(struct yard *yard, struct command command);
struct yard_answer *yard_ask(struct yard *yard, struct command command);
void yard_do(struct yard *yard, struct command command);

void yard_say(struct yard *yard, const char *line);
void yard_expect_end(struct yard *yard, enum task_outcome outcome, const char *words);

/* Requires that Autonomy is idle, and the rover stays where it is for ten seconds. */
void yard_expect_standing(struct yard *yard);
