/* Simulates Autonomy's queue of legs and its state machine. Like the real one, it keeps driving if
 * the base station goes away. */
#include "rovecommd/sim/sim.h"

#include <math.h>
#include <string.h>

enum { STATE_TICKS = 3, RELAY_TICKS = 5 };

#define ARRIVAL_M 1.0

/* States that just take time, in seconds, and what follows each. NULL is the goal. */
static const struct {
	const char *state;
	double lasts_s;
	const char *next;
} timed[] = {
	{ "VerifyingGPS", 30, NULL },	  { "ApproachingMarker", 2, "VerifyingMarker" },
	{ "VerifyingMarker", 2, NULL },	  { "ApproachingObject", 2, "VerifyingObject" },
	{ "VerifyingObject", 2, NULL },	  { "Stuck", 2, "Reversing" },
	{ "Reversing", 2, "Navigating" },
};

static bool is_in(const struct sim *sim, const char *state)
{
	return strcmp(sim->state, state) == 0;
}

static void tell_state(struct sim *sim)
{
	double number = packet_map_state_number(sim->options.packet_map, sim->state);

	if (!isnan(number))
		SEND_PACKET(&sim->sender, PACKET_STATE, number);
}

static void enter(struct sim *sim, const char *state)
{
	if (!is_in(sim, state)) {
		sim->state = state;
		sim->state_s = 0;
		sim_drive(sim, 0, 0);
		sim_note(sim, "Autonomy is %s", state);
	}
	tell_state(sim);
}

static void start(struct sim *sim)
{
	if (!is_in(sim, "Idle") || !sim->leg_count) {
		tell_state(sim);
		return;
	}
	sim->leg = sim->legs[0];
	sim_note(sim, "leg to %.7f,%.7f, with %zu queued", sim->leg.point.lat, sim->leg.point.lon,
		 sim->leg_count);
	SEND_PACKET(&sim->sender, PACKET_STATE_DISPLAY, DISPLAY_AUTONOMY);
	enter(sim, "Navigating");
}

void autonomy_receive(struct sim *sim, enum packet_kind packet_kind,
		      const struct rove_packet *packet)
{
	struct geo_point point = { rove_packet_value(packet, 0), rove_packet_value(packet, 1) };

	switch (packet_kind) {
	case PACKET_START:
		start(sim);
		break;
	case PACKET_DISABLE:
		enter(sim, "Idle");
		break;
	case PACKET_CLEAR:
		sim->leg_count = 0;
		break;
	case PACKET_MAX_SPEED:
		sim->power = fmax(0, fmin(point.lat, 1));
		break;
	case PACKET_POSITION_LEG:
	case PACKET_MARKER_LEG:
	case PACKET_OBJECT_LEG:
		if (sim->leg_count < SIM_MAX_LEGS && geo_is_valid(point))
			sim->legs[sim->leg_count++] = (struct sim_leg){ packet_kind, point };
		break;
	default:
		break;
	}
}

static void reach_goal(struct sim *sim)
{
	if (sim->leg_count)
		memmove(sim->legs, sim->legs + 1, --sim->leg_count * sizeof(*sim->legs));
	SEND_PACKET(&sim->sender, PACKET_STATE_DISPLAY, DISPLAY_REACHED);
	SEND_PACKET(&sim->sender, PACKET_REACHED_GOAL, 1);
	enter(sim, "Idle");
}

static void navigate(struct sim *sim, double seconds)
{
	double distance = geo_distance(sim->position, sim->leg.point);
	double error = remainder(geo_bearing(sim->position, sim->leg.point) - sim->heading, 360);
	double turn = fmax(-1, fmin(error / 60, 1));
	double ahead = fmin(sim->power, distance / (sim->options.top_speed * seconds)) *
		       fmax(0, 1 - fabs(error) / 30);

	if (distance <= ARRIVAL_M) {
		enter(sim, sim->leg.packet_kind == PACKET_POSITION_LEG ? "VerifyingGPS"
								       : "SearchPattern");
	} else if (sim->blocked && sim->state_s > 5) {
		enter(sim, "Stuck");
	} else {
		sim_drive(sim, ahead + turn, ahead - turn);
		/* The real one copies whatever it sends to its subscribers. */
		sim->speaker = sim->options.packet_map->entry[PACKET_START]->board;
		if (sim->ticks % RELAY_TICKS == 0)
			SEND_PACKET(&sim->sender, PACKET_DRIVE, sim->left, sim->right);
		sim->speaker = NULL;
	}
}

void autonomy_tick(struct sim *sim, double seconds)
{
	sim->state_s += seconds;
	if (is_in(sim, "Navigating"))
		navigate(sim, seconds);
	else if (is_in(sim, "SearchPattern") && sim->state_s >= 3)
		enter(sim, sim->leg.packet_kind == PACKET_MARKER_LEG ? "ApproachingMarker"
								     : "ApproachingObject");
	for (size_t i = 0; i < ARRAY_LEN(timed); i++) {
		if (!is_in(sim, timed[i].state) || sim->state_s < timed[i].lasts_s)
			continue;
		if (timed[i].next)
			enter(sim, timed[i].next);
		else
			reach_goal(sim);
	}
	if (!sim->options.states_on_events && sim->ticks % STATE_TICKS == 0)
		tell_state(sim);
}
