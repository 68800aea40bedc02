/* The state machine that stops Autonomy, gives it a leg and watches it drive. */
#include "rovecommd/rover/pilot.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <sys/param.h>

enum {
	SPACING_MS = 25, /* Autonomy handles closer packets on different threads, in any order */
	SLOW_SPACING_MS = 250,
	EAGER_MS = 3000,

	/* Disable and Clear by turns, eight of each: at 20% loss, one in 400,000 loses all. */
	PACKETS_WHILE_IDLE = 16,
	PACKETS_BEFORE_PROOF = 10,

	STARTS = 4,
	START_WAIT_MS = 400, /* and as much again at each attempt, for slow radios */
	START_WAIT_MAX_MS = 2400,
	SIGNAL_WAIT_MS = 300, /* for the reached signal, which Idle may overtake */
	WATCH_MS = 100,
	STALL_MS = 120000,
	MAX_STRAYINGS = 3,
};

#define NEAR_M (2 * PILOT_REACH_M)
#define SIGHT_M 15.0 /* how far outside its search a find may lie */

static void enter(struct pilot *pilot, enum pilot_phase phase)
{
	pilot->phase = phase;
	if (phase != PILOT_STOPPING)
		pilot->stopping_since_ms = 0;
	pilot->began_ms = pilot->proof_from_ms = pilot->idle_ms = 0;
	pilot->sent = pilot->sent_while_idle = 0;
}

void pilot_stop(struct pilot *pilot)
{
	enter(pilot, PILOT_STOPPING);
	pilot->send_ms = 0;
}

void pilot_go(struct pilot *pilot, const struct leg *leg)
{
	pilot->leg = *leg;
	pilot->clears = true;
	pilot->attempts = pilot->strayings = 0;
	enter(pilot, PILOT_CLEARING);
	pilot->send_ms = 0;
}

bool pilot_is_leading(const struct pilot *pilot)
{
	return pilot->phase > PILOT_STOPPING;
}

bool pilot_is_unanswered(const struct pilot *pilot, int64_t now_ms)
{
	return pilot->stopping_since_ms && now_ms - pilot->stopping_since_ms > EAGER_MS &&
	       !reported_within(pilot->sense->state_ms, now_ms, EAGER_MS);
}

/* Stopping */

static bool has_autonomy(const struct pilot *pilot)
{
	return pilot->outlet->parts->entry[PART_STATE] != NULL;
}

static bool has_said_idle(const struct pilot *pilot, int64_t since_ms)
{
	return !has_autonomy(pilot) ||
	       (pilot->sense->state_ms > since_ms && !sense_is_busy(pilot->sense));
}

/* Only packets sent while Autonomy is heard to be idle count: others may have gone into the void.
 */
static void send_stop(struct pilot *pilot, int64_t now_ms)
{
	const struct sense *sense = pilot->sense;
	bool eager = now_ms - pilot->began_ms < EAGER_MS;
	bool drives_on = sense_is_busy(sense) && reported_within(sense->state_ms, now_ms, EAGER_MS);

	if (pilot->sent++ % 2 == 0) {
		OUTLET_SEND(pilot->outlet, PART_DISABLE, 1);
		/* Endless zeros, for an Autonomy that is just switched off, would spoil teleop. */
		if (!pilot->hushed && (eager || drives_on || has_said_idle(pilot, pilot->began_ms)))
			OUTLET_SEND(pilot->outlet, PART_DRIVE, 0, 0);
	} else if (pilot->clears) {
		OUTLET_SEND(pilot->outlet, PART_CLEAR, 1);
	}
	if (has_said_idle(pilot, MAX(pilot->began_ms, now_ms - EAGER_MS)))
		pilot->sent_while_idle++;
	if (pilot->sent_while_idle == PACKETS_BEFORE_PROOF)
		pilot->proof_from_ms = now_ms;
	eager |= drives_on ||
		 (pilot->sent_while_idle && pilot->sent_while_idle < PACKETS_WHILE_IDLE &&
		  reported_within(sense->state_ms, now_ms, EAGER_MS));
	pilot->send_ms = now_ms + (eager ? SPACING_MS : SLOW_SPACING_MS);
}

static bool is_quiet(const struct pilot *pilot)
{
	return pilot->sent_while_idle >= PACKETS_WHILE_IDLE &&
	       has_said_idle(pilot, pilot->proof_from_ms);
}

/* Without a position, Autonomy's word must do, but only one from after the position was lost: a
 * radio outage takes both, and shows nothing. */
static bool stands(const struct pilot *pilot, int64_t now_ms)
{
	const struct sense *sense = pilot->sense;

	if (!sense_is_located(sense, now_ms))
		return sense->state_ms >= sense->telemetry->position.at_ms + POSITION_LOST_MS;
	return sense->speed_from_ms >= pilot->began_ms && !sense_is_moving(sense, now_ms) &&
	       reported_within(sense->telemetry->motion.at_ms, now_ms, POSITION_LOST_MS);
}

static enum pilot_event stop(struct pilot *pilot, int64_t now_ms)
{
	if (sense_is_busy(pilot->sense))
		pilot->sent_while_idle = 0;
	if (pilot->phase == PILOT_CLEARING && is_quiet(pilot)) {
		enter(pilot, PILOT_STARTING);
	} else if (is_quiet(pilot) && stands(pilot, now_ms)) {
		enter(pilot, PILOT_FREE);
		pilot->clears = false;
		return PILOT_STOPPED;
	} else if (now_ms >= pilot->send_ms) {
		send_stop(pilot, now_ms);
	}
	return PILOT_NOTHING;
}

/* Starting */

static void send_start(struct pilot *pilot, int64_t now_ms)
{
	const struct leg *leg = &pilot->leg;
	int turn = pilot->sent++;

	pilot->send_ms = now_ms + SPACING_MS;
	if (turn == 1)
		OUTLET_SEND(pilot->outlet, leg->part, leg->point.lat, leg->point.lon, leg->kind,
			    leg->radius);
	else if (turn % 2)
		OUTLET_SEND(pilot->outlet, PART_START, 1);
	else if (!isnan(leg->power))
		OUTLET_SEND(pilot->outlet, PART_MAX_SPEED, leg->power);
	if (pilot->sent == 2 + 2 * STARTS)
		pilot->send_ms += MIN(START_WAIT_MS * (pilot->attempts + 1), START_WAIT_MAX_MS);
}

static enum pilot_event start(struct pilot *pilot, int64_t now_ms)
{
	const struct sense *sense = pilot->sense;
	bool has_said_start = pilot->sent > 3;

	if (sense_is_busy(sense) && has_said_start) {
		pilot->phase = PILOT_DRIVING;
		pilot->nearest = sense_distance(sense, pilot->leg.point);
		pilot->began_near = pilot->nearest <= PILOT_REACH_M;
		pilot->verified = false;
		pilot->moved_from = sense->telemetry->position.point;
		pilot->moved_ms = now_ms;
		return PILOT_STARTED;
	}
	if (now_ms < pilot->send_ms)
		return PILOT_NOTHING;
	if (pilot->sent < 2 + 2 * STARTS && !sense_is_busy(sense)) {
		send_start(pilot, now_ms);
	} else {
		pilot->attempts++;
		enter(pilot, PILOT_CLEARING);
	}
	return PILOT_NOTHING;
}

/* Driving */

/* Autonomy seems to have some other leg in hand. */
static enum pilot_event start_over(struct pilot *pilot)
{
	if (++pilot->strayings > MAX_STRAYINGS) {
		pilot_stop(pilot);
		return PILOT_ASTRAY;
	}
	enter(pilot, PILOT_CLEARING);
	return PILOT_NOTHING;
}

static enum pilot_event judge_idle(struct pilot *pilot, bool near, int64_t now_ms)
{
	bool searches = pilot->leg.part != PART_POSITION_LEG;

	if (!pilot->idle_ms)
		pilot->idle_ms = now_ms;
	if (now_ms - pilot->idle_ms < SIGNAL_WAIT_MS)
		return PILOT_NOTHING;
	enter(pilot, PILOT_FREE);
	if (near && searches)
		return PILOT_UNSURE;
	return near && (pilot->verified || pilot->began_near) ? PILOT_ARRIVED : PILOT_INTERRUPTED;
}

static bool has_stalled(struct pilot *pilot, int64_t now_ms)
{
	if (sense_distance(pilot->sense, pilot->moved_from) > PILOT_REACH_M) {
		pilot->moved_from = pilot->sense->telemetry->position.point;
		pilot->moved_ms = now_ms;
	}
	return now_ms - pilot->moved_ms >= STALL_MS;
}

static enum pilot_event drive(struct pilot *pilot, int64_t now_ms)
{
	const struct sense *sense = pilot->sense;
	bool searches = pilot->leg.part != PART_POSITION_LEG;
	double distance = sense_distance(sense, pilot->leg.point);
	bool near = distance <= (searches ? pilot->leg.radius + SIGHT_M : NEAR_M);
	bool signalled = sense->reached_ms > pilot->began_ms;
	bool verifying = !searches && sense->state == sense->verifying_state;

	pilot->nearest = fmin(pilot->nearest, distance);
	if (!near && (signalled || verifying || distance > pilot->nearest + PILOT_DETOUR_M))
		return start_over(pilot);
	if (signalled) {
		pilot_stop(pilot);
		return PILOT_ARRIVED;
	}
	if (!sense_is_busy(sense))
		return judge_idle(pilot, near, now_ms);
	pilot->idle_ms = 0;
	pilot->verified = verifying;
	if (has_stalled(pilot, now_ms)) {
		pilot_stop(pilot);
		return PILOT_STALLED;
	}
	/* The leg may have started before every SetMaxSpeed had gone. */
	if (pilot->sent < 2 + 3 * STARTS && now_ms >= pilot->send_ms && !isnan(pilot->leg.power)) {
		OUTLET_SEND(pilot->outlet, PART_MAX_SPEED, pilot->leg.power);
		pilot->sent += 2;
		pilot->send_ms = now_ms + SPACING_MS;
	}
	return PILOT_NOTHING;
}

enum pilot_event pilot_step(struct pilot *pilot, int64_t now_ms)
{
	if (!pilot->began_ms)
		pilot->began_ms = now_ms;
	if (pilot->phase == PILOT_STOPPING && !pilot->stopping_since_ms)
		pilot->stopping_since_ms = now_ms;
	switch (pilot->phase) {
	case PILOT_STOPPING:
	case PILOT_CLEARING:
		return stop(pilot, now_ms);
	case PILOT_STARTING:
		return start(pilot, now_ms);
	case PILOT_DRIVING:
		return drive(pilot, now_ms);
	default:
		return PILOT_NOTHING;
	}
}

int64_t pilot_due_ms(const struct pilot *pilot, int64_t now_ms)
{
	if (pilot->phase == PILOT_FREE)
		return NEVER;
	return pilot->phase == PILOT_DRIVING ? now_ms + WATCH_MS : pilot->send_ms;
}
