/* What the parts of a node share. */
#pragma once

#include "rovecommd/node/node.h"

#include <event2/event.h>
#include <sys/queue.h>

/* A TCP connection, made by either side. It reads packets until it ends. */
struct connection {
	TAILQ_ENTRY(connection) link;
	struct node *node;
	struct tcp_sender *sender; /* which made it; NULL if it was accepted */
	struct node_origin origin;
	int fd;
	struct event *readable;
	size_t length;
	uint8_t bytes[2 * ROVE_MAX_PACKET];
};

struct node {
	struct event_base *base;
	struct node_options options;
	struct node_counts counts;
	int udp_fd, tcp_fd;
	struct event *udp_readable, *tcp_readable;
	uint8_t *datagrams;
	struct sockaddr_in subscribers[NODE_MAX_SUBSCRIBERS]; /* the longest silent first */
	TAILQ_HEAD(, connection) accepted;		      /* likewise */
	size_t accepted_count;
	struct tcp_sender *senders[MANIFEST_MAX_BOARDS];
};

struct sockaddr_in node_address(struct in_addr host, uint16_t port);
void node_deliver(struct node *node, const struct rove_packet *packet,
		  const struct node_origin *origin);

/* connection.c */
void connection_accept(evutil_socket_t fd, short what, void *context);
struct connection *connection_new(struct node *node, int fd, const struct sockaddr_in *peer,
				  struct tcp_sender *sender) NEVER_NULL;
void connection_free(struct connection *connection);

/* tcp_sender.c */
void tcp_sender_connection_ended(struct tcp_sender *sender);
void tcp_sender_free(struct tcp_sender *sender);
