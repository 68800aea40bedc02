/* mspd's logic and a simulated aircraft, in virtual time. Every test on it also proves that one
 * request is open at a time, and that nothing is written beyond the authority. */
#pragma once

#include "mspd/inav/inav.h"
#include "mspd/sim/sim.h"
#include "test/support/test.h"

struct inav_rig {
	int64_t now_ms, due_ms;
	struct sim *sim;
	struct link link;
	struct inav inav;
	struct msp_decoder from_mspd, from_sim;
	int64_t open_until_ms;
	uint64_t sequence;

	struct vehicle_status status; /* as published */
	struct telemetry telemetry;
	uint8_t items_seen[MISSION_MAX_ITEMS + 2];
	bool answered, ok;
	char message[256];
	enum authority authority;
	int writes, frames; /* items and targets; RC frames */
	struct msp_channels frame;

	bool cut;
	/* Both may be NULL. The first returns false to lose the request. */
	bool (*on_request)(const struct msp_frame *request);
	void (*on_reply)(struct msp_frame *reply, uint8_t *payload);

	void (*on_tick)(void); /* or NULL */
};
extern struct inav_rig inav_rig;

/* Returns once the aircraft is online. */
void inav_rig_start(const struct sim_config *config);

/* The same above observe, with nav_wp_mission_restart = START. */
void inav_rig_start_at(const struct sim_config *config, enum authority authority);
void inav_rig_stop(void);
void inav_rig_restart_link(void);

void inav_rig_tick(void);
void inav_rig_run(double seconds);
#define INAV_RIG_UNTIL(condition, limit_s)                                                 \
	for (int64_t give_up_ms = inav_rig.now_ms + (int64_t)(limit_s)*1000; !(condition); \
	     inav_rig_tick())                                                              \
		if (inav_rig.now_ms >= give_up_ms)                                         \
	ck_abort_msg("never %s; the task says: %s", #condition, inav_rig.status.task.text)

/* Has the pilot carry out a line. */
void inav_rig_pilot(const char *line);

/* Points on a circle through home, the first 50 m away. */
struct command inav_rig_patrol(int points, int loops);

void inav_rig_send(const struct command *command);

/* Waits for the answer, and returns whether it is ok. */
bool inav_rig_command(const struct command *command);

/* A command of that kind with a place, in metres from home, and a height. */
struct command inav_rig_order(enum command_kind kind, double north, double east, double height);

/* The true distance from a place, and the true place. */
double inav_rig_distance(struct geo_point point);
struct geo_point inav_rig_position(void);

/* The pilot takes off by hand and selects NAV POSHOLD with GCS NAV; at modes, also consents. */
void inav_rig_hand_over(void);

/* Waits for the task's end. */
void inav_rig_expect(enum task_outcome outcome, const char *words);

/* As another program would. */
void inav_rig_write_behind(const struct msp_mission *mission);
