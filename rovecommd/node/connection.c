/* Splits TCP streams into packets. RoveComm has no sync marker to recover by, so a bad header ends
 * the connection. */
#include "rovecommd/node/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ACCEPTED = 64 };

/* False if the stream has a bad header. */
static bool deliver_packets(struct connection *connection)
{
	struct node *node = connection->node;
	enum rove_verdict verdict;
	size_t used = 0;

	for (;;) {
		struct rove_packet packet;

		verdict = rove_packet_read(connection->bytes + used, connection->length - used,
					   &packet);
		if (verdict != ROVE_SHORT)
			node->counts.verdicts[verdict]++;
		if (verdict != ROVE_WHOLE)
			break;
		node_deliver(node, &packet, &connection->origin);
		used += packet.length;
	}
	connection->length -= used;
	memmove(connection->bytes, connection->bytes + used, connection->length);
	return verdict == ROVE_SHORT;
}

static void on_readable(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct connection *connection = context;
	struct node *node = connection->node;
	ssize_t got = read(fd, connection->bytes + connection->length,
			   sizeof(connection->bytes) - connection->length);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (!connection->sender) {
		TAILQ_REMOVE(&node->accepted, connection, link);
		TAILQ_INSERT_TAIL(&node->accepted, connection, link);
	}
	if (got > 0) {
		connection->length += (size_t)got;
		if (deliver_packets(connection))
			return;
	} else if (connection->length) {
		node->counts.verdicts[ROVE_SHORT]++;
	}
	if (connection->sender)
		tcp_sender_connection_ended(connection->sender);
	else
		connection_free(connection);
}

struct connection *connection_new(struct node *node, int fd, const struct sockaddr_in *peer,
				  struct tcp_sender *sender)
{
	struct connection *connection = xmalloc(sizeof(*connection));

	connection->node = node;
	connection->sender = sender;
	connection->origin = (struct node_origin){ *peer, true };
	connection->fd = fd;
	connection->length = 0;
	connection->readable =
		must(event_new(node->base, fd, EV_READ | EV_PERSIST, on_readable, connection));
	event_add(connection->readable, NULL);
	if (!sender) {
		TAILQ_INSERT_TAIL(&node->accepted, connection, link);
		node->accepted_count++;
	}
	return connection;
}

void connection_free(struct connection *connection)
{
	if (!connection->sender) {
		TAILQ_REMOVE(&connection->node->accepted, connection, link);
		connection->node->accepted_count--;
	}
	event_free(connection->readable);
	close(connection->fd);
	free(connection);
}

void connection_accept(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct node *node = context;
	struct sockaddr_in peer;
	socklen_t length = sizeof(peer);
	int accepted = accept4(fd, (struct sockaddr *)&peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (accepted < 0)
		return;
	if (node->accepted_count == MAX_ACCEPTED)
		connection_free(TAILQ_FIRST(&node->accepted));
	connection_new(node, accepted, &peer, NULL);
}
