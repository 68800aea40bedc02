/* The rover's driver for libcommon/link. It takes packets and the time, and sends packets through
 * callbacks. The rover has no failsafe of its own, so in any doubt the driver sends a stop, and
 * repeats it until the rover's reports show that it has stopped. */
#pragma once

#include "libcommon/link/link.h"
#include "rovecommd/rover/autonomy_client.h"
#include "rovecommd/rover/stream.h"

struct rover_options {
	const struct packet_map *packet_map;
	double top_speed; /* m/s at full power, or NAN */
	double effort;	  /* the share of full power for a command that names no speed */
	bool kills_by_estop;
	packet_sink *sink, *tcp_sink;
	void (*tcp_recall)(void *context); /* drops what tcp_sink has yet to send */
	void (*on_stop)(void *context); /* for whatever else is on its way to the rover; or NULL */
	void *context;
};

/* What Autonomy drives with until it is told otherwise. */
#define AUTONOMY_DEFAULT_EFFORT 0.5

/* What the rover must still report before the driver ends its task. */
enum rover_goal { GOAL_NONE, GOAL_ARMED, GOAL_AT_REST, GOAL_AT_HOME, GOAL_FIND, GOAL_MOTORS_OFF };

struct rover {
	struct link *link;
	struct rover_options options;
	struct packet_sender sender, stream_sender;
	struct readings readings;
	struct autonomy_client autonomy;
	struct stream stream;

	enum rover_goal goal;
	const struct leg *search; /* while rover_search() hands it to the core */
	bool armed;		  /* our own state: true from a start until a land command */
	bool halted;		  /* by the core, whose task may be paused */
	bool started;		  /* Autonomy was told to start, and no stop has shown since */
	bool killed, releasing, closing;
	int64_t power_asked_ms, power_send_ms;
	int64_t switched_on_ms, switched_off_ms; /* when PMS was last told either */
	int64_t roll_until_ms; /* after a goto, for its last metres; 0 if not, NEVER until set */
};

/* It begins with a stop. Use it once `link` has been initialised with the result. */
struct link_driver rover_init(struct rover *rover, struct link *link,
			      const struct rover_options *options);

/* For a packet of the manifest's type and count, from its own board. */
void rover_receive(struct rover *rover, const struct entry *entry, const struct rove_packet *packet,
		   int64_t now_ms);

/* Returns when it is next due. */
int64_t rover_step(struct rover *rover, int64_t now_ms);

void rover_set_home(struct rover *rover, struct geo_point home, int64_t now_ms);

/* Cuts the motors, and keeps them off until an operator arms. */
void rover_latch_kill(struct rover *rover);

/* Makes a marker or object leg the link's task, with that id. The ticket is answered as a command's
 * is; or it is left alone, with false and the reason. */
bool rover_search(struct rover *rover, const struct leg *leg, int64_t task, uint64_t sequence,
		  void *ticket, int64_t now_ms, struct error *reason);

/* Whether an operator's own packet may go out now, as far as the vehicle's state goes. */
bool rover_lets_send(const struct rover *rover, const struct entry *entry, struct error *reason);

/* Call for an operator's own packet, which may switch the motors, start Autonomy or set its effort.
 */
void rover_note_sent(struct rover *rover, const struct entry *entry,
		     const struct rove_packet *packet, int64_t now_ms);

bool rover_stream(struct rover *rover, int64_t grant, const struct composed *composed, double hz,
		  bool by_tcp, int64_t now_ms, struct error *reason);

bool rover_may_be_moving(const struct rover *rover, int64_t now_ms);

/* Before the program ends: stops a rover that may be moving, and refuses to move it again. */
void rover_close(struct rover *rover, int64_t now_ms);
bool rover_has_stopped(const struct rover *rover);

/* Private to the files in this folder. */

/* Ends the stream and any leg. */
void rover_stop(struct rover *rover);
void rover_update_status(struct rover *rover, int64_t now_ms);
