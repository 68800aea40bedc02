#include "libcommon/transport/listener.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PEERS = 3, BRIDGE_BYTES = 256, READ_BYTES = 2048 };

struct listener {
	enum listener_kind kind;
	struct event *socket, *client;
	struct address peers[MAX_PEERS]; /* the latest last */
	size_t peer_count;
	char address[ADDRESS_TEXT_SIZE];
	listener_on_bytes *on_bytes;
	void *context;
};

static struct event *watch(struct event_base *base, int fd, event_callback_fn callback,
			   struct listener *listener)
{
	struct event *event = must(event_new(base, fd, EV_READ | EV_PERSIST, callback, listener));

	event_add(event, NULL);
	return event;
}

static void hang_up(struct event **event)
{
	if (!*event)
		return;

	int fd = event_get_fd(*event);

	event_free(*event);
	close(fd);
	*event = NULL;
}

static void remember(struct listener *listener, const struct address *sender)
{
	struct address *peers = listener->peers;
	size_t at = 0;

	while (at < listener->peer_count && !address_equal(&peers[at], sender))
		at++;
	if (at == MAX_PEERS && listener->kind == LISTENER_BRIDGE)
		return;
	if (at == MAX_PEERS)
		at = 0;
	else if (at == listener->peer_count)
		listener->peer_count++;
	memmove(&peers[at], &peers[at + 1], (listener->peer_count - at - 1) * sizeof(*peers));
	peers[listener->peer_count - 1] = *sender;
}

static void on_datagram(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct listener *listener = context;
	struct address sender = { .length = sizeof(sender.storage) };
	uint8_t bytes[READ_BYTES];
	size_t most = listener->kind == LISTENER_BRIDGE ? BRIDGE_BYTES : sizeof(bytes);
	ssize_t length = recvfrom(fd, bytes, most, 0, &sender.any, &sender.length);

	if (length <= 0)
		return;
	remember(listener, &sender);
	listener->on_bytes(listener->context, bytes, length);
}

static void on_stream(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct listener *listener = context;
	uint8_t bytes[READ_BYTES];
	ssize_t length = recv(fd, bytes, sizeof(bytes), 0);

	if (length > 0)
		listener->on_bytes(listener->context, bytes, length);
	else if (length == 0 || errno != EAGAIN)
		hang_up(&listener->client);
}

static void on_connection(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct listener *listener = context;
	int client = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (client < 0)
		return;
	hang_up(&listener->client);
	listener->client = watch(event_get_base(listener->socket), client, on_stream, listener);
}

struct listener *listener_open(struct event_base *base, enum listener_kind kind,
			       const struct address *address, listener_on_bytes *on_bytes,
			       void *context, struct error *error)
{
	bool tcp = kind == LISTENER_TCP;
	int fd = address_listen(address, tcp ? SOCK_STREAM : SOCK_DGRAM, error);

	if (fd < 0)
		return NULL;

	struct listener *listener = NEW(struct listener);
	struct address bound = address_of_socket(fd);

	listener->kind = kind;
	listener->on_bytes = on_bytes;
	listener->context = context;
	listener->socket = watch(base, fd, tcp ? on_connection : on_datagram, listener);
	address_format(&bound, listener->address);
	return listener;
}

void listener_close(struct listener *listener)
{
	hang_up(&listener->client);
	hang_up(&listener->socket);
	free(listener);
}

const char *listener_address(const struct listener *listener)
{
	return listener->address;
}

void listener_send(struct listener *listener, const uint8_t *bytes, size_t length)
{
	if (listener->client)
		send(event_get_fd(listener->client), bytes, length, MSG_NOSIGNAL);
	for (size_t i = 0; i < listener->peer_count; i++)
		sendto(event_get_fd(listener->socket), bytes, length, 0, &listener->peers[i].any,
		       listener->peers[i].length);
}
