/* The state machine that stops Autonomy, gives it a leg and watches it drive. */
#include "rovecommd/rover/autonomy_client.h"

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

#define NEAR_M (2 * AUTONOMY_REACH_M)
#define SIGHT_M 15.0 /* how far outside its search a find may lie */

static void enter(struct autonomy_client *autonomy, enum autonomy_phase phase)
{
	autonomy->phase = phase;
	if (phase != AUTONOMY_STOPPING)
		autonomy->stopping_since_ms = 0;
	autonomy->began_ms = autonomy->proof_from_ms = autonomy->idle_ms = 0;
	autonomy->sent = autonomy->sent_while_idle = 0;
}

void autonomy_stop(struct autonomy_client *autonomy)
{
	enter(autonomy, AUTONOMY_STOPPING);
	autonomy->send_ms = 0;
}

void autonomy_go(struct autonomy_client *autonomy, const struct leg *leg)
{
	autonomy->leg = *leg;
	autonomy->clears = true;
	autonomy->attempts = autonomy->strayings = 0;
	enter(autonomy, AUTONOMY_CLEARING);
	autonomy->send_ms = 0;
}

bool autonomy_has_leg(const struct autonomy_client *autonomy)
{
	return autonomy->phase > AUTONOMY_STOPPING;
}

bool autonomy_is_unanswered(const struct autonomy_client *autonomy, int64_t now_ms)
{
	return autonomy->stopping_since_ms && now_ms - autonomy->stopping_since_ms > EAGER_MS &&
	       !reported_within(autonomy->readings->state_ms, now_ms, EAGER_MS);
}

/* Stopping */

static bool has_autonomy(const struct autonomy_client *autonomy)
{
	return autonomy->sender->packet_map->entry[PACKET_STATE] != NULL;
}

static bool has_said_idle(const struct autonomy_client *autonomy, int64_t since_ms)
{
	return !has_autonomy(autonomy) || (autonomy->readings->state_ms > since_ms &&
					   !readings_autonomy_is_busy(autonomy->readings));
}

/* Counts only the packets sent while Autonomy reports Idle; any others may have been lost in an
 * outage. */
static void send_stop(struct autonomy_client *autonomy, int64_t now_ms)
{
	const struct readings *readings = autonomy->readings;
	bool eager = now_ms - autonomy->began_ms < EAGER_MS;
	bool drives_on = readings_autonomy_is_busy(readings) &&
			 reported_within(readings->state_ms, now_ms, EAGER_MS);

	if (autonomy->sent++ % 2 == 0) {
		SEND_PACKET(autonomy->sender, PACKET_DISABLE, 1);
		/* If Autonomy is merely switched off, endless zero speeds would fight manual
		 * driving. */
		if (!autonomy->manual_driving &&
		    (eager || drives_on || has_said_idle(autonomy, autonomy->began_ms)))
			SEND_PACKET(autonomy->sender, PACKET_DRIVE, 0, 0);
	} else if (autonomy->clears) {
		SEND_PACKET(autonomy->sender, PACKET_CLEAR, 1);
	}
	if (has_said_idle(autonomy, MAX(autonomy->began_ms, now_ms - EAGER_MS)))
		autonomy->sent_while_idle++;
	if (autonomy->sent_while_idle == PACKETS_BEFORE_PROOF)
		autonomy->proof_from_ms = now_ms;
	eager |= drives_on ||
		 (autonomy->sent_while_idle && autonomy->sent_while_idle < PACKETS_WHILE_IDLE &&
		  reported_within(readings->state_ms, now_ms, EAGER_MS));
	autonomy->send_ms = now_ms + (eager ? SPACING_MS : SLOW_SPACING_MS);
}

static bool is_quiet(const struct autonomy_client *autonomy)
{
	return autonomy->sent_while_idle >= PACKETS_WHILE_IDLE &&
	       has_said_idle(autonomy, autonomy->proof_from_ms);
}

/* Whether the rover has stopped. Without a position, Autonomy's report has to do, but only one from
 * after the position was lost: a radio outage silences both, and proves nothing. */
static bool stands(const struct autonomy_client *autonomy, int64_t now_ms)
{
	const struct readings *readings = autonomy->readings;

	if (!readings_have_position(readings, now_ms))
		return readings->state_ms >= readings->telemetry->position.at_ms + POSITION_LOST_MS;
	return readings->speed_from_ms >= autonomy->began_ms &&
	       !readings_show_motion(readings, now_ms) &&
	       reported_within(readings->telemetry->motion.at_ms, now_ms, POSITION_LOST_MS);
}

static enum autonomy_event stop(struct autonomy_client *autonomy, int64_t now_ms)
{
	if (readings_autonomy_is_busy(autonomy->readings))
		autonomy->sent_while_idle = 0;
	if (autonomy->phase == AUTONOMY_CLEARING && is_quiet(autonomy)) {
		enter(autonomy, AUTONOMY_STARTING);
	} else if (is_quiet(autonomy) && stands(autonomy, now_ms)) {
		enter(autonomy, AUTONOMY_FREE);
		autonomy->clears = false;
		return AUTONOMY_STOPPED;
	} else if (now_ms >= autonomy->send_ms) {
		send_stop(autonomy, now_ms);
	}
	return AUTONOMY_NOTHING;
}

/* Starting */

static void send_start(struct autonomy_client *autonomy, int64_t now_ms)
{
	const struct leg *leg = &autonomy->leg;
	int turn = autonomy->sent++;

	autonomy->send_ms = now_ms + SPACING_MS;
	if (turn == 1)
		SEND_PACKET(autonomy->sender, leg->packet_kind, leg->point.lat, leg->point.lon,
			    leg->kind, leg->radius);
	else if (turn % 2)
		SEND_PACKET(autonomy->sender, PACKET_START, 1);
	else if (!isnan(leg->power))
		SEND_PACKET(autonomy->sender, PACKET_MAX_SPEED, leg->power);
	if (autonomy->sent == 2 + 2 * STARTS)
		autonomy->send_ms +=
			MIN(START_WAIT_MS * (autonomy->attempts + 1), START_WAIT_MAX_MS);
}

static enum autonomy_event start(struct autonomy_client *autonomy, int64_t now_ms)
{
	const struct readings *readings = autonomy->readings;
	bool has_said_start = autonomy->sent > 3;

	if (readings_autonomy_is_busy(readings) && has_said_start) {
		autonomy->phase = AUTONOMY_DRIVING;
		autonomy->nearest = readings_distance(readings, autonomy->leg.point);
		autonomy->began_near = autonomy->nearest <= AUTONOMY_REACH_M;
		autonomy->verified = false;
		autonomy->moved_from = readings->telemetry->position.point;
		autonomy->moved_ms = now_ms;
		return AUTONOMY_STARTED;
	}
	if (now_ms < autonomy->send_ms)
		return AUTONOMY_NOTHING;
	if (autonomy->sent < 2 + 2 * STARTS && !readings_autonomy_is_busy(readings)) {
		send_start(autonomy, now_ms);
	} else {
		autonomy->attempts++;
		enter(autonomy, AUTONOMY_CLEARING);
	}
	return AUTONOMY_NOTHING;
}

/* Driving */

/* Autonomy seems to be driving some other leg. */
static enum autonomy_event start_over(struct autonomy_client *autonomy)
{
	if (++autonomy->strayings > MAX_STRAYINGS) {
		autonomy_stop(autonomy);
		return AUTONOMY_ASTRAY;
	}
	enter(autonomy, AUTONOMY_CLEARING);
	return AUTONOMY_NOTHING;
}

static enum autonomy_event judge_idle(struct autonomy_client *autonomy, bool near, int64_t now_ms)
{
	bool searches = autonomy->leg.packet_kind != PACKET_POSITION_LEG;

	if (!autonomy->idle_ms)
		autonomy->idle_ms = now_ms;
	if (now_ms - autonomy->idle_ms < SIGNAL_WAIT_MS)
		return AUTONOMY_NOTHING;
	enter(autonomy, AUTONOMY_FREE);
	if (near && searches)
		return AUTONOMY_UNSURE;
	return near && (autonomy->verified || autonomy->began_near) ? AUTONOMY_ARRIVED
								    : AUTONOMY_INTERRUPTED;
}

static bool has_stalled(struct autonomy_client *autonomy, int64_t now_ms)
{
	if (readings_distance(autonomy->readings, autonomy->moved_from) > AUTONOMY_REACH_M) {
		autonomy->moved_from = autonomy->readings->telemetry->position.point;
		autonomy->moved_ms = now_ms;
	}
	return now_ms - autonomy->moved_ms >= STALL_MS;
}

static enum autonomy_event drive(struct autonomy_client *autonomy, int64_t now_ms)
{
	const struct readings *readings = autonomy->readings;
	bool searches = autonomy->leg.packet_kind != PACKET_POSITION_LEG;
	double distance = readings_distance(readings, autonomy->leg.point);
	bool near = distance <= (searches ? autonomy->leg.radius + SIGHT_M : NEAR_M);
	bool signalled = readings->reached_ms > autonomy->began_ms;
	bool verifying = !searches && readings->state == readings->verifying_state;

	autonomy->nearest = fmin(autonomy->nearest, distance);
	if (!near && (signalled || verifying || distance > autonomy->nearest + AUTONOMY_DETOUR_M))
		return start_over(autonomy);
	if (signalled) {
		autonomy_stop(autonomy);
		return AUTONOMY_ARRIVED;
	}
	if (!readings_autonomy_is_busy(readings))
		return judge_idle(autonomy, near, now_ms);
	autonomy->idle_ms = 0;
	autonomy->verified = verifying;
	if (has_stalled(autonomy, now_ms)) {
		autonomy_stop(autonomy);
		return AUTONOMY_STALLED;
	}
	/* The leg may have started before every SetMaxSpeed had gone. */
	if (autonomy->sent < 2 + 3 * STARTS && now_ms >= autonomy->send_ms &&
	    !isnan(autonomy->leg.power)) {
		SEND_PACKET(autonomy->sender, PACKET_MAX_SPEED, autonomy->leg.power);
		autonomy->sent += 2;
		autonomy->send_ms = now_ms + SPACING_MS;
	}
	return AUTONOMY_NOTHING;
}

enum autonomy_event autonomy_step(struct autonomy_client *autonomy, int64_t now_ms)
{
	if (!autonomy->began_ms)
		autonomy->began_ms = now_ms;
	if (autonomy->phase == AUTONOMY_STOPPING && !autonomy->stopping_since_ms)
		autonomy->stopping_since_ms = now_ms;
	switch (autonomy->phase) {
	case AUTONOMY_STOPPING:
	case AUTONOMY_CLEARING:
		return stop(autonomy, now_ms);
	case AUTONOMY_STARTING:
		return start(autonomy, now_ms);
	case AUTONOMY_DRIVING:
		return drive(autonomy, now_ms);
	default:
		return AUTONOMY_NOTHING;
	}
}

int64_t autonomy_due_ms(const struct autonomy_client *autonomy, int64_t now_ms)
{
	if (autonomy->phase == AUTONOMY_FREE)
		return NEVER;
	return autonomy->phase == AUTONOMY_DRIVING ? now_ms + WATCH_MS : autonomy->send_ms;
}
