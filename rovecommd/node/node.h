/* One RoveComm node: a UDP socket, a TCP server and TCP clients on one address. It answers pings,
 * keeps its subscribers, and hands on every whole packet; any other is only counted. */
#pragma once

#include "rovecommd/manifest/manifest.h"

struct event_base;
struct node;

enum { NODE_MAX_SUBSCRIBERS = 16 };

struct node_origin {
	struct sockaddr_in address;
	bool by_tcp;
};

struct node_options {
	struct in_addr address;
	const struct manifest *manifest; /* for the ports and the system ids */

	/* May send, but not close the node. */
	void (*on_packet)(void *context, const struct rove_packet *packet,
			  const struct node_origin *origin);

	/* If set, a datagram goes in or out only when this agrees. */
	bool (*lets_pass)(void *context);

	/* If set, whether a ping is answered now. */
	bool (*answers_ping)(void *context);
	void *context;

	uint16_t port; /* to listen on, by UDP and TCP, in place of the manifest's; or 0 */
};

struct node_counts {
	int64_t verdicts[ROVE_VERDICTS];
	int64_t sent, unsent;
	size_t subscribers;
};

struct node *node_open(struct event_base *base, const struct node_options *options,
		       struct error *error);
void node_close(struct node *node);

const struct node_counts *node_counts(const struct node *node);

/* To the manifest's UDP port. False, with errno, if the system would not take it. */
bool node_send(struct node *node, struct in_addr to, const struct rove_packet *packet);
bool node_send_system(struct node *node, struct in_addr to, uint16_t id);

/* Returns how many subscribers it went to. */
size_t node_publish(struct node *node, const struct rove_packet *packet);
void node_forget_subscribers(struct node *node);

/* `problem` is NULL once the packet has been written to an open connection. */
typedef void node_sent_fn(void *context, const char *problem);

/* `done`, which may be NULL, is called once: perhaps at once, and within two seconds. */
void node_send_tcp(struct node *node, const struct board *to, const struct rove_packet *packet,
		   node_sent_fn *done, void *context);

/* Gives up every packet that still waits for a connection. */
void node_cancel_tcp(struct node *node, const char *why);

/* Gives up only the waiting packets that have no `done` callback. */
void node_recall_tcp(struct node *node);
