/* The state of a running rovecommd: its sockets, the rover's driver and the bus, on one event
 * loop. */
#pragma once

#include "libcommon/link/service.h"
#include "libcommon/rove/protocol.h"
#include "rovecommd/node/node.h"
#include "rovecommd/rover/rover.h"
#include "rovecommd/service/recent.h"
#include "rovecommd/service/state_file.h"

#include <sys/queue.h>

struct rovecommd_options {
	const char *name;
	const struct manifest *manifest;
	struct in_addr address;
	uint16_t port;	       /* 0 for the manifest's */
	const bool *unlocked;  /* by entry */
	struct geo_point home; /* not valid if the rover's first fix is to be taken */
	double top_speed, effort;
	bool kills_by_estop;
	int64_t log_budget_mib;
};

/* Counters of the packets received for one entry of the manifest. */
struct entry_stats {
	char *topic; /* NULL until the first */
	int64_t received, mismatched, misaddressed, last_ms;
	enum rove_type odd_type; /* of the last mismatch */
	uint16_t odd_count;
};

struct rovecommd {
	struct rovecommd_options options;
	struct daemon *daemon;
	struct packet_map packet_map;
	struct link link;
	struct rover rover;
	struct link_host *host;
	struct link_service *service;
	struct bus *bus;
	struct node *node;
	struct state_file state_file;
	bool awaits_first_fix; /* which shows whether the saved home is still valid */

	struct entry_stats *entry_stats;
	int64_t heard_ms[MANIFEST_MAX_BOARDS];
	int64_t unknown, mismatched, misaddressed, unpublished;
	struct recent recent;
	LIST_HEAD(, ping) pings;

	/* The last packet that an operator sent with a rate, which a stream may then repeat. */
	struct composed offer;
	double offer_hz; /* 0 while there is none */
	bool offer_by_tcp;

	int64_t subscribe_ms, subscriptions, exit_ms;
	struct json_writer packet_json; /* reused for every packet */
};

/* Exits if it cannot listen. The first signal then stops the rover, and the loop after it. */
struct rovecommd *rovecommd_open(struct daemon *daemon, const struct rovecommd_options *options);
void rovecommd_close(struct rovecommd *rovecommd);

/* Private to the files in this folder. */

/* traffic.c */
void rovecommd_receive(void *context, const struct rove_packet *packet,
		       const struct node_origin *origin);
packet_sink rovecommd_send, rovecommd_send_tcp;
void rovecommd_note_sent(struct rovecommd *rovecommd, const struct entry *entry,
			 const struct rove_packet *packet, bool by_tcp);

/* requests.c and inquiries.c */
void rovecommd_serve_requests(struct rovecommd *rovecommd);
void rovecommd_serve_inquiries(struct rovecommd *rovecommd);
void rovecommd_answer(struct bus_call *call, bool ok, const char *format, ...) PRINTF_LIKE(3, 4);

/* ping.c */
bus_call_fn rovecommd_ping;
void rovecommd_hear_ping_reply(struct rovecommd *rovecommd, struct in_addr from);
void rovecommd_drop_pings(struct rovecommd *rovecommd);
