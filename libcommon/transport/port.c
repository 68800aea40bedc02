#include "libcommon/transport/port.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { IDLE_MS = 10000, READ_BYTES = 1024, PAIR_TRIES = 8 };

struct client {
	struct port *port;
	struct event *event; /* reads a stream, or times a datagram client out; NULL if free */
	struct address address;
	bool is_stream, has_spoken;
	int64_t heard_ms; /* or when it connected */
};

struct port {
	struct event *streams, *datagrams;
	struct client clients[PORT_MAX_CLIENTS];
	struct port_events events;
	char address[ADDRESS_TEXT_SIZE];
	bool said_full;
};

static void forget(struct event **event)
{
	int fd = event_get_fd(*event);

	event_free(*event);
	*event = NULL;
	if (fd >= 0)
		close(fd);
}

static void dismiss(struct client *client)
{
	struct port *port = client->port;
	char text[ADDRESS_TEXT_SIZE];

	log_info("sharing: %s left", address_format(&client->address, text));
	forget(&client->event);
	port->said_full = false;
	port->events.on_leave(port->events.context, client - port->clients);
}

/* Any web page can have a browser post bytes of its choice to this port. */
static bool is_from_browser(const uint8_t *bytes, size_t length)
{
	return (length >= 5 && memcmp(bytes, "POST ", 5) == 0) ||
	       (length >= 4 && memcmp(bytes, "GET ", 4) == 0);
}

static void on_client(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct client *client = context;
	const struct port *port = client->port;
	uint8_t bytes[READ_BYTES];
	ssize_t length = client->is_stream ? recv(fd, bytes, sizeof(bytes), 0) : 0;

	if (length < 0 && errno == EAGAIN)
		return;
	if (length <= 0 || (!client->has_spoken && is_from_browser(bytes, length))) {
		dismiss(client);
		return;
	}
	client->has_spoken = true;
	client->heard_ms = clock_now_ms();
	port->events.on_bytes(port->events.context, client - port->clients, bytes, length);
}

/* A free place, or else that of the client which has been idle longest. NULL if all are busy. */
static struct client *make_room(struct port *port)
{
	struct client *idlest = NULL;
	char text[ADDRESS_TEXT_SIZE];

	for (struct client *client = port->clients; client < port->clients + PORT_MAX_CLIENTS;
	     client++) {
		if (!client->event)
			return client;

		bool idle = !client->has_spoken || clock_now_ms() - client->heard_ms >= IDLE_MS;

		if (idle && (!idlest || client->heard_ms < idlest->heard_ms))
			idlest = client;
	}
	if (idlest) {
		log_info("sharing: closing the idle %s to make room",
			 address_format(&idlest->address, text));
		dismiss(idlest);
	}
	return idlest;
}

/* `fd` is -1 for a datagram client. NULL if there is no room. */
static struct client *admit(struct port *port, const struct address *address, int fd)
{
	struct client *client = make_room(port);
	char text[ADDRESS_TEXT_SIZE];

	address_format(address, text);
	if (!client) {
		if (!port->said_full)
			log_warning("sharing: no room for %s beside %d busy clients", text,
				    PORT_MAX_CLIENTS);
		port->said_full = true;
		return NULL;
	}
	*client = (struct client){ port, NULL, *address, fd >= 0, false, clock_now_ms() };
	client->event = must(event_new(event_get_base(port->streams), fd,
				       fd >= 0 ? EV_READ | EV_PERSIST : 0, on_client, client));
	log_info("sharing: %s came", text);
	return client;
}

static void on_connection(evutil_socket_t listener, UNUSED short what, void *context)
{
	static const int on = 1;
	struct address from = { .length = sizeof(from.storage) };
	int fd = accept4(listener, &from.any, &from.length, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;

	struct client *client = admit(context, &from, fd);

	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	if (client)
		event_add(client->event, NULL);
	else
		close(fd);
}

static struct client *find_sender(struct port *port, const struct address *from)
{
	for (size_t i = 0; i < PORT_MAX_CLIENTS; i++)
		if (port->clients[i].event && !port->clients[i].is_stream &&
		    address_equal(&port->clients[i].address, from))
			return &port->clients[i];
	return admit(port, from, -1);
}

static void on_datagram(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct port *port = context;
	struct address from = { .length = sizeof(from.storage) };
	uint8_t bytes[READ_BYTES];
	ssize_t length = recvfrom(fd, bytes, sizeof(bytes), 0, &from.any, &from.length);
	struct client *client = length > 0 ? find_sender(port, &from) : NULL;

	if (!client)
		return;
	timer_after(client->event, IDLE_MS);
	client->has_spoken = true;
	client->heard_ms = clock_now_ms();
	port->events.on_bytes(port->events.context, client - port->clients, bytes, length);
}

static struct event *watch(struct event_base *base, int fd, event_callback_fn callback,
			   struct port *port)
{
	struct event *event = must(event_new(base, fd, EV_READ | EV_PERSIST, callback, port));

	event_add(event, NULL);
	return event;
}

struct port *port_open(struct event_base *base, const struct address *address,
		       const struct port_events *events, struct error *error)
{
	/* A number that the kernel picks for TCP may be taken for UDP. */
	for (int i = 0; i < PAIR_TRIES; i++) {
		int streams = address_listen(address, SOCK_STREAM, error);

		if (streams < 0)
			break;

		struct address bound = address_of_socket(streams);
		int datagrams = address_listen(&bound, SOCK_DGRAM, error);

		if (datagrams < 0) {
			close(streams);
			continue;
		}

		struct port *port = NEW(struct port);

		port->events = *events;
		port->streams = watch(base, streams, on_connection, port);
		port->datagrams = watch(base, datagrams, on_datagram, port);
		address_format(&bound, port->address);
		return port;
	}
	return NULL;
}

void port_close(struct port *port)
{
	for (size_t i = 0; i < PORT_MAX_CLIENTS; i++)
		if (port->clients[i].event)
			dismiss(&port->clients[i]);
	forget(&port->streams);
	forget(&port->datagrams);
	free(port);
}

const char *port_address(const struct port *port)
{
	return port->address;
}

void port_send(struct port *port, size_t client, const uint8_t *bytes, size_t length)
{
	const struct client *to = &port->clients[client];

	if (!to->is_stream)
		sendto(event_get_fd(port->datagrams), bytes, length, 0, &to->address.any,
		       to->address.length);
	else if (send(event_get_fd(to->event), bytes, length, MSG_NOSIGNAL) != (ssize_t)length)
		shutdown(event_get_fd(to->event), SHUT_RDWR);
}
