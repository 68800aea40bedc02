/* A rover's Core, Nav, PMS and Autonomy boards, and the body that they move. It takes packets and
 * the time, and gives the packets that each board sends to its subscribers. */
#pragma once

#include "libcommon/geo/geo.h"
#include "libcommon/sim/random.h"
#include "rovecommd/manifest/packet_map.h"

enum { SIM_TICK_MS = 20, SIM_MAX_LEGS = 64 };

struct sim_options {
	const struct packet_map *packet_map;
	struct geo_point start;
	double top_speed;  /* m/s */
	double time_scale; /* of motion and of Autonomy's checks; not of rates or watchdogs */
	double loss;	   /* 0 to 1, each way */
	uint64_t seed;
	bool states_on_events; /* as the newer Autonomy, which is otherwise silent */

	void (*send)(void *context, const struct board *from, const struct rove_packet *packet);
	void (*note)(void *context, const char *text); /* may be NULL */
	void (*on_reboot)(void *context);	       /* may be NULL */
	void *context;
	double noise;  /* m: the standard error of a position, north and east */
	double effort; /* that Autonomy starts with, 0 to 1 */
};

struct sim_leg {
	enum packet_kind packet_kind;
	struct geo_point point;
};

struct sim {
	struct sim_options options;
	struct packet_sender sender;
	const struct board *speaker; /* who sends a packet that is another board's command */
	struct sim_random random;
	int64_t now_ms, ticks;

	struct geo_point position;
	double heading, left, right;
	struct geo_offset next_fix_error; /* of one position */
	bool has_fix, radio_on, blocked;

	int64_t fed_ms, watchdog_ms;
	bool watchdog_overridden;
	unsigned buses;

	const char *state; /* its label */
	double state_s;	   /* spent in it */
	double power;
	struct sim_leg legs[SIM_MAX_LEGS], leg; /* the queue, and the one under way */
	size_t leg_count;
};

void sim_init(struct sim *sim, const struct sim_options *options, int64_t now_ms);

/* Whether the next packet, either way, gets through the radio. */
bool sim_lets_pass(struct sim *sim);

/* A packet that has arrived at this address. */
void sim_receive(struct sim *sim, struct in_addr at, const struct rove_packet *packet, bool by_tcp);

/* Returns when it is next due. */
int64_t sim_advance(struct sim *sim, int64_t now_ms);

/* Something that happens to the rover, such as "fix off"; see rovesim(1). */
bool sim_say(struct sim *sim, const char *line, struct error *error);

/* Between the simulator's files. */
void sim_note(const struct sim *sim, const char *format, ...) PRINTF_LIKE(2, 3);
void sim_drive(struct sim *sim, double left, double right);
void autonomy_receive(struct sim *sim, enum packet_kind packet_kind,
		      const struct rove_packet *packet);
void autonomy_tick(struct sim *sim, double seconds);
