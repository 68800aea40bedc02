/* A test rig that runs the rover's driver and the link's core against the simulator, in virtual
 * time. */
#pragma once

#include "rovecommd/rover/rover.h"
#include "rovecommd/sim/sim.h"
#include "test/support/test.h"

#define ROVER_RIG_START ((struct geo_point){ 47, 8 })
#define ROVER_RIG_MANIFEST "etc/rovesim.json"

enum { ROVER_RIG_IN_FLIGHT = 1024, ROVER_RIG_MAX_LEGS = 256, ROVER_RIG_PACKET_BYTES = 320 };

struct rover_rig_options {
	const char *manifest; /* NULL for ours */
	double loss, noise;
	uint64_t seed;
	int64_t delay_ms; /* each way */
	bool states_on_events, kills_by_estop;
};

struct rover_rig_answer {
	bool given, ok;
	char message[2 * REASON_SIZE];
};

struct rover_rig {
	struct rover_rig_options options;
	struct manifest *manifest;
	struct packet_map packet_map;
	struct sim sim;
	struct link link;
	struct rover rover;
	int64_t now_ms, due_ms, tasks;

	struct rover_rig_packet {
		int64_t due_ms;
		const struct entry *to; /* NULL on the way to the driver */
		size_t length;
		uint8_t bytes[ROVER_RIG_PACKET_BYTES];
	} packets[ROVER_RIG_IN_FLIGHT];
	size_t enqueued, delivered;

	bool link_dead;		    /* the driver neither hears nor acts */
	bool dropped[PACKET_KINDS]; /* packets that never arrive, either way */
	int sent[PACKET_KINDS];	    /* by the driver */
	int64_t last_sent_ms[PACKET_KINDS];

	/* Each leg that Autonomy set out on, and the most that it ever had queued. */
	struct geo_point legs[ROVER_RIG_MAX_LEGS];
	size_t leg_count, longest_queue;
	struct rover_rig_answer answers[64];
};

/* Returns once the driver's first stop has shown. The rig lives until the next call. */
struct rover_rig *rover_rig_open(struct rover_rig_options options);

/* A new driver for the rover as it is. */
void rover_rig_restart_link(struct rover_rig *rig);

void rover_rig_run(struct rover_rig *rig, int64_t duration_ms);
#define ROVER_RIG_UNTIL(rig, condition, limit_s)                                       \
	for (int64_t limit_ms = (rig)->now_ms + (int64_t)(limit_s)*1000; !(condition); \
	     rover_rig_run(rig, 5))                                                    \
		if ((rig)->now_ms > limit_ms)                                          \
	ck_abort_msg("never: %s; the task says '%s'", #condition, (rig)->link.status.task.text)

struct geo_point rover_rig_point(double north, double east);
struct command rover_rig_goto(double north, double east);
struct command rover_rig_patrol(int loops); /* a square of 20 m */

/* Gives a command; the second waits for the answer. */
struct rover_rig_answer *rover_rig_give(struct rover_rig *rig, struct command command);
struct rover_rig_answer *rover_rig_ask(struct rover_rig *rig, struct command command);
void rover_rig_do(struct rover_rig *rig, struct command command);

void rover_rig_say(struct rover_rig *rig, const char *line);
void rover_rig_expect_end(struct rover_rig *rig, enum task_outcome outcome, const char *words);

/* Requires that Autonomy is idle, and the rover stays where it is for ten seconds. */
void rover_rig_expect_standing(struct rover_rig *rig);
