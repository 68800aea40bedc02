/* A RoveComm node's sockets, subscribers and ping replies. */
#include "libcommon/net/address.h"
#include "rovecommd/node/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	BATCH = 32, /* datagrams per loop turn, so that a flood cannot starve a stop */
	DATAGRAM_ROOM = ROVE_MAX_PACKET + 1,
	RECEIVE_BUFFER_BYTES = 2 << 20,
};

struct sockaddr_in node_address(struct in_addr host, uint16_t port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = host };
}

static bool passes(const struct node *node)
{
	return !node->options.lets_pass || node->options.lets_pass(node->options.context);
}

static bool send_datagram(struct node *node, const struct sockaddr_in *to,
			  const struct rove_packet *packet)
{
	bool sent = !passes(node) || sendto(node->udp_fd, packet->bytes, packet->length, 0,
					    (const struct sockaddr *)to, sizeof(*to)) >= 0;

	*(sent ? &node->counts.sent : &node->counts.unsent) += 1;
	return sent;
}

static bool send_system(struct node *node, const struct sockaddr_in *to, uint16_t id)
{
	uint8_t bytes[ROVE_HEADER_SIZE + 1];
	struct rove_packet packet =
		rove_packet_write(bytes, sizeof(bytes), id, ROVE_UINT8, (const double[]){ 1 }, 1);

	return send_datagram(node, to, &packet);
}

bool node_send(struct node *node, struct in_addr to, const struct rove_packet *packet)
{
	struct sockaddr_in address = node_address(to, node->options.manifest->udp_port);

	return send_datagram(node, &address, packet);
}

bool node_send_system(struct node *node, struct in_addr to, uint16_t id)
{
	struct sockaddr_in address = node_address(to, node->options.manifest->udp_port);

	return send_system(node, &address, id);
}

size_t node_publish(struct node *node, const struct rove_packet *packet)
{
	size_t reached = 0;

	for (size_t i = 0; i < node->counts.subscribers; i++)
		reached += send_datagram(node, &node->subscribers[i], packet);
	return reached;
}

void node_forget_subscribers(struct node *node)
{
	node->counts.subscribers = 0;
}

static void drop_subscriber(struct node *node, size_t index)
{
	node->counts.subscribers--;
	memmove(&node->subscribers[index], &node->subscribers[index + 1],
		(node->counts.subscribers - index) * sizeof(*node->subscribers));
}

static void unsubscribe(struct node *node, const struct sockaddr_in *peer)
{
	for (size_t i = node->counts.subscribers; i--;)
		if (node->subscribers[i].sin_addr.s_addr == peer->sin_addr.s_addr &&
		    node->subscribers[i].sin_port == peer->sin_port)
			drop_subscriber(node, i);
}

/* Subscriptions never expire, so the oldest gives way, or dead ones would keep the slots. */
static void subscribe(struct node *node, const struct sockaddr_in *peer)
{
	unsubscribe(node, peer);
	if (node->counts.subscribers == NODE_MAX_SUBSCRIBERS)
		drop_subscriber(node, 0);
	node->subscribers[node->counts.subscribers++] = *peer;
}

void node_deliver(struct node *node, const struct rove_packet *packet,
		  const struct node_origin *origin)
{
	const struct node_options *options = &node->options;
	const struct system_ids *system = &options->manifest->system;
	struct sockaddr_in peer = origin->address;

	if (origin->by_tcp)
		peer.sin_port = htons(options->manifest->udp_port);
	if (packet->id == system->subscribe)
		subscribe(node, &peer);
	else if (packet->id == system->unsubscribe)
		unsubscribe(node, &peer);
	else if (packet->id == system->ping &&
		 (!options->answers_ping || options->answers_ping(options->context)))
		send_system(node, &peer, system->ping_reply);
	options->on_packet(options->context, packet, origin);
}

static void on_datagrams(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct node *node = context;
	struct node_origin origins[BATCH];
	struct iovec rooms[BATCH];
	struct mmsghdr messages[BATCH];

	for (size_t i = 0; i < BATCH; i++) {
		origins[i].by_tcp = false;
		rooms[i] = (struct iovec){ node->datagrams + i * DATAGRAM_ROOM, DATAGRAM_ROOM };
		messages[i].msg_hdr = (struct msghdr){ .msg_name = &origins[i].address,
						       .msg_namelen = sizeof(origins[i].address),
						       .msg_iov = &rooms[i],
						       .msg_iovlen = 1 };
	}

	int count = recvmmsg(fd, messages, BATCH, 0, NULL);

	for (int i = 0; i < count; i++) {
		struct rove_packet packet;

		if (!passes(node))
			continue;

		enum rove_verdict verdict =
			rove_datagram_read(rooms[i].iov_base, messages[i].msg_len, &packet);

		node->counts.verdicts[verdict]++;
		if (verdict == ROVE_WHOLE)
			node_deliver(node, &packet, &origins[i]);
	}
}

static int listen_on(struct in_addr host, uint16_t port, int type, struct error *error)
{
	struct sockaddr_in ipv4 = node_address(host, port);
	struct address address = { .length = sizeof(ipv4) };

	memcpy(&address.storage, &ipv4, sizeof(ipv4));
	return address_listen(&address, type, error);
}

struct node *node_open(struct event_base *base, const struct node_options *options,
		       struct error *error)
{
	static const int buffer_bytes = RECEIVE_BUFFER_BYTES;
	int udp_fd = listen_on(options->address, options->port ?: options->manifest->udp_port,
			       SOCK_DGRAM, error);

	if (udp_fd < 0)
		return NULL;

	int tcp_fd = listen_on(options->address, options->port ?: options->manifest->tcp_port,
			       SOCK_STREAM, error);

	if (tcp_fd < 0) {
		close(udp_fd);
		return NULL;
	}

	struct node *node = NEW(struct node);

	setsockopt(udp_fd, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof(buffer_bytes));
	node->base = base;
	node->options = *options;
	node->udp_fd = udp_fd;
	node->tcp_fd = tcp_fd;
	node->datagrams = xreallocarray(NULL, BATCH, DATAGRAM_ROOM);
	TAILQ_INIT(&node->accepted);
	node->udp_readable =
		must(event_new(base, udp_fd, EV_READ | EV_PERSIST, on_datagrams, node));
	node->tcp_readable =
		must(event_new(base, tcp_fd, EV_READ | EV_PERSIST, connection_accept, node));
	event_add(node->udp_readable, NULL);
	event_add(node->tcp_readable, NULL);
	return node;
}

void node_close(struct node *node)
{
	node_cancel_tcp(node, "its link is stopping");
	for (size_t i = 0; i < ARRAY_LEN(node->senders); i++)
		tcp_sender_free(node->senders[i]);
	while (node->accepted_count)
		connection_free(TAILQ_FIRST(&node->accepted));
	event_free(node->udp_readable);
	event_free(node->tcp_readable);
	close(node->udp_fd);
	close(node->tcp_fd);
	free(node->datagrams);
	free(node);
}

const struct node_counts *node_counts(const struct node *node)
{
	return &node->counts;
}
