/* One vehicle's driver on the link core. It knows no socket and no clock.
 *
 * Each step works out anew what the vehicle has yet to show, and asks for that. So a lost message
 * costs only time, and nothing is asked for once the pilot or a failsafe has the vehicle. */
#pragma once

#include "broker/mavlink/driver/patrol.h"
#include "broker/mavlink/driver/reports.h"
#include "broker/mavlink/driver/request.h"

enum mav_authority {
	MAV_AUTHORITY_OBSERVE,
	MAV_AUTHORITY_GUIDED,
	MAV_AUTHORITY_MODES,
	MAV_AUTHORITY_ARM,
};
extern const char *const mav_authority_names[];

enum mav_activity {
	MAV_IDLE,
	MAV_ARMING,
	MAV_DISARMING,
	MAV_KILLING,
	MAV_TAKING_OFF,
	MAV_GUIDING,
	MAV_PATROLLING,
	MAV_RETURNING,
	MAV_LANDING,
	MAV_PARKING, /* a rover at home */
};

/* Who has the vehicle. */
struct mav_control {
	uint32_t mode;		  /* in the last heartbeat that was judged */
	uint32_t asked_mode;	  /* by Muster, and not shown yet */
	uint32_t superseded_mode; /* asked for before that, so it may show first */
	int64_t asked_ms;
	bool is_ours;	   /* from a command until a takeover, a failsafe or disarming */
	bool is_pilots;	   /* from a takeover until the pilot hands back */
	int64_t takeovers; /* the link's count, which another station also raises */

	/* A failsafe or a change of mode whose cause may be in a report that is yet to come. */
	int64_t flagged_ms, unexplained_ms;
	uint32_t failsafe_mode; /* that a failsafe chose without raising its flag */
};

struct mav_guidance {
	struct link_target target;
	double altitude; /* above sea, fixed when the target is first sent */
	enum { MAV_TO_AIM, MAV_TO_UNPAUSE, MAV_TO_PACE, MAV_TO_TURN, MAV_AIMED } stage;
	bool is_unpaused;
	double speed; /* that the vehicle took last, or NAN */

	/* A halt goes before the activity, which waits until the next go() or resume(). */
	enum { MAV_FREE, MAV_HALTING, MAV_HALTED } halt;
	int64_t halt_ms, braking_ms;
	bool is_braking;
	struct link_target stop;
};

struct mav_driver {
	struct link *link;
	const struct mav_out *out;
	enum mav_authority authority;

	/* From the vehicle's parameters. The first says whether it returns, lands or stops when the
	 * ground station falls silent. */
	enum truth station_failsafe;
	double loiter_radius; /* 0 if unknown */

	struct mav_reports reports;
	struct mav_request request;
	struct mav_control control;
	struct mav_guidance guidance;
	struct mav_patrol patrol;
	struct mav_transfer transfer;

	enum mav_activity activity;
	struct command command;
	int64_t now_ms, begun_ms;
	bool is_shown; /* the vehicle has begun the activity */
	int64_t progress_ms, heartbeat_asked_ms;
	double top_height; /* of a takeoff so far */
};

/* Called before the link is initialised. It borrows `link` and `out`. */
struct link_driver mav_driver_init(struct mav_driver *driver, struct link *link,
				   const struct mav_out *out, enum mav_authority authority);
void mav_driver_close(struct mav_driver *driver);

/* Each message of the vehicle's autopilot, from its first heartbeat on, except those that are
 * addressed to another station. */
void mav_driver_receive(struct mav_driver *driver, const struct mav_message *message,
			int64_t now_ms);

/* The autopilot has rebooted, or another vehicle may have taken its place. */
void mav_driver_restart(struct mav_driver *driver, int64_t now_ms);

/* Called after messages have come, and at the time that it returns. */
int64_t mav_driver_step(struct mav_driver *driver, int64_t now_ms);
