/* rovecommd's shell: the node, the driver and the bus on one loop. */
#pragma once

#include "libcommon/link/service.h"
#include "libcommon/rove/protocol.h"
#include "rovecommd/node/node.h"
#include "rovecommd/rover/rover.h"
#include "rovecommd/station/memory.h"
#include "rovecommd/station/recent.h"

#include <sys/queue.h>

struct station_options {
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

/* What has come under one entry of the manifest. */
struct tally {
	char *topic; /* NULL until the first */
	int64_t received, mismatched, misaddressed, last_ms;
	enum rove_type odd_type; /* of the last mismatch */
	uint16_t odd_count;
};

struct station {
	struct station_options options;
	struct daemon *daemon;
	struct parts parts;
	struct link link;
	struct rover rover;
	struct link_host *host;
	struct link_service *service;
	struct bus *bus;
	struct node *node;
	struct memory memory;
	bool awaits_first_fix; /* which shows whether the remembered home still holds */

	struct tally *tallies;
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
struct station *station_open(struct daemon *daemon, const struct station_options *options);
void station_close(struct station *station);

/* Between the station's files. */

/* traffic.c */
void station_receive(void *context, const struct rove_packet *packet,
		     const struct node_origin *origin);
parts_sink station_send, station_send_tcp;
void station_note_sent(struct station *station, const struct entry *entry,
		       const struct rove_packet *packet, bool by_tcp);

/* requests.c and inquiries.c */
void station_serve_requests(struct station *station);
void station_serve_inquiries(struct station *station);
void station_answer(struct bus_call *call, bool ok, const char *format, ...) PRINTF_LIKE(3, 4);

/* ping.c */
bus_call_fn station_ping;
void station_hear_ping_reply(struct station *station, struct in_addr from);
void station_drop_pings(struct station *station);
