/* A TCP proxy that stands for a site's network connection, which a test can cut. */
#include "test/system/sites/wan.h"

#include "test/support/test.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The listener and a gap, and then pairs. */
enum { MAX_SOCKETS = 64 };

struct wan {
	pthread_t thread;
	struct pollfd sockets[MAX_SOCKETS];
	int port;
	atomic_int to_port;
	atomic_bool cut, idle, closing;
};

static struct sockaddr_in loopback_port(int port)
{
	return (struct sockaddr_in){ AF_INET, htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static void join(struct wan *wan)
{
	struct sockaddr_in to = loopback_port(wan->to_port);
	int pair[] = { accept4(wan->sockets[0].fd, NULL, NULL, SOCK_CLOEXEC),
		       socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) };
	size_t at = 2;

	while (at < MAX_SOCKETS && wan->sockets[at].fd >= 0)
		at += 2;

	bool joined = at < MAX_SOCKETS && pair[0] >= 0 && pair[1] >= 0 &&
		      connect(pair[1], (struct sockaddr *)&to, sizeof(to)) == 0;

	for (size_t i = 0; i < 2; i++) {
		if (joined) {
			setsockopt(pair[i], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
			wan->sockets[at + i].fd = pair[i];
		} else if (pair[i] >= 0) {
			close(pair[i]);
		}
	}
}

static void pass(struct pollfd *from, struct pollfd *to)
{
	char bytes[1 << 16];
	ssize_t got = recv(from->fd, bytes, sizeof(bytes), 0);

	if (got > 0 && send(to->fd, bytes, (size_t)got, MSG_NOSIGNAL) == got)
		return;
	close(from->fd);
	close(to->fd);
	from->fd = to->fd = -1;
}

static void *carry(void *context)
{
	struct wan *wan = context;

	while (!wan->closing) {
		bool cut = atomic_load(&wan->cut);

		wan->idle = cut;
		if (poll(wan->sockets, cut ? 0 : MAX_SOCKETS, 20) <= 0)
			continue;
		for (size_t i = 2; i < MAX_SOCKETS; i++)
			if (wan->sockets[i].fd >= 0 && wan->sockets[i].revents)
				pass(&wan->sockets[i], &wan->sockets[i ^ 1]);
		if (wan->sockets[0].revents)
			join(wan);
	}
	return NULL;
}

struct wan *wan_open(int to_port)
{
	struct wan *wan = NEW(struct wan);
	struct sockaddr_in address = loopback_port(0);
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	ck_assert(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
		  listen(listener, 64) == 0 &&
		  getsockname(listener, (struct sockaddr *)&address, &size) == 0);
	for (size_t i = 0; i < MAX_SOCKETS; i++)
		wan->sockets[i] = (struct pollfd){ i ? -1 : listener, .events = POLLIN };
	wan->port = ntohs(address.sin_port);
	wan->to_port = to_port;
	ck_assert_int_eq(pthread_create(&wan->thread, NULL, carry, wan), 0);
	return wan;
}

void wan_close(struct wan *wan)
{
	wan->closing = true;
	pthread_join(wan->thread, NULL);
	for (size_t i = 0; i < MAX_SOCKETS; i++)
		if (wan->sockets[i].fd >= 0)
			close(wan->sockets[i].fd);
	free(wan);
}

int wan_port(const struct wan *wan)
{
	return wan->port;
}

void wan_lead_to(struct wan *wan, int to_port)
{
	wan->to_port = to_port;
}

void wan_set_cut(struct wan *wan, bool cut)
{
	wan->cut = cut;
	WAIT_UNTIL(wan->idle == cut, 20);
}
