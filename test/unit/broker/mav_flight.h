/* The MAVLink driver on the link core, joined to a simulated vehicle in virtual time. A test has
 * one such flight. */
#pragma once

#include "broker/mavlink/driver/driver.h"
#include "broker/mavlink/sim/vehicle.h"
#include "test/support/test.h"

enum { MAV_FLIGHT_QUEUE = 512 };

struct mav_flight_queue {
	struct mav_message messages[MAV_FLIGHT_QUEUE];
	size_t count;
};

struct mav_flight {
	struct link link;
	struct mav_driver driver;
	struct mavsim_vehicle vehicle;
	int64_t now_ms;

	bool radio_is_off, heartbeats_are_off;
	int loss_percent;
	unsigned int commands_sent;		       /* by the driver */
	void (*watch)(const struct mav_message *sent); /* may be NULL */

	/* To the last command. */
	bool is_answered, is_ok;
	char answer[2 * REASON_SIZE];

	struct mav_out out;
	struct mav_flight_queue up, down;
	uint64_t sequence;
	unsigned int seed;
};
extern struct mav_flight flight;

#define FLIGHT_UNTIL(condition, limit_s)                                                 \
	for (int64_t give_up_ms = flight.now_ms + (int64_t)(limit_s)*1000; !(condition); \
	     mav_flight_run(100))                                                        \
		if (flight.now_ms >= give_up_ms)                                         \
	ck_abort_msg("never %s; in %s the task says: %s", #condition,                    \
		     flight.link.status.mode_name, flight.link.status.task.text)

/* Returns with the vehicle ready on the ground. Its station failsafe is set, but slow enough to
 * leave gaps in contact to the link. */
void mav_flight_start(enum mavsim_firmware firmware, enum mav_authority authority);
void mav_flight_stop(void);

/* As if mavlinkd had been started again. */
void mav_flight_restart_link(enum mav_authority authority);

int64_t mav_flight_run(int64_t duration_ms);

/* One of mavsim's lines. */
void mav_flight_say(const char *line);

/* Waits for the answer, and returns whether it is ok. */
bool mav_flight_ask(struct command command);

void mav_flight_give(struct command command);
void mav_flight_expect_end(enum task_outcome outcome, const char *words);
void mav_flight_take_off(double height);
struct mavsim_truth mav_flight_truth(void);
