/* A port's sockets, loop and thread. */
#include "broker/de/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <event2/event.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	INBOX_SLOTS = 32,
	/* Not a multiple of the page size, so that the slots do not map to the same cache lines. */
	SLOT_SIZE = (64 << 10) + 320,
	SOCKET_BUFFER = 4 << 20,
	NICENESS = 5,
	COMPLAINT_INTERVAL_MS = 10000,
};

/* Only the pages that datagrams reach are ever resident. */
struct port_inbox {
	struct mmsghdr headers[INBOX_SLOTS];
	struct iovec pieces[INBOX_SLOTS];
	struct address sources[INBOX_SLOTS];
	uint8_t slots[INBOX_SLOTS][SLOT_SIZE];
};

void port_flush(struct port *port)
{
	sender_flush(port->udp.sender);
	sender_flush(port->local.sender);
	bridge_publish_changes(port);
}

static void deliver(void *context, struct hub_module *to, const void *bytes, size_t length,
		    bool given)
{
	struct port *port = context;
	struct sender *sender =
		to->address.any.sa_family == AF_UNIX ? port->local.sender : port->udp.sender;

	if (!to->queue)
		to->queue = send_queue_new();
	if (to->address.length)
		send_queue_send(to->queue, sender, &to->address, bytes, length);
	else
		send_queue_count(to->queue, bridge_deliver(port, to, bytes, length));
	if (!given)
		sender_flush(sender);
}

/* Every module has a queue, since each is greeted as it registers. */
static void discard_queue(void *context UNUSED, struct hub_module *module, bool forgotten)
{
	if (forgotten)
		send_queue_free(module->queue);
	else
		send_queue_discard(module->queue);
}

static void take_datagram(struct port *port, const struct address *source, const uint8_t *bytes,
			  size_t length, int64_t now_ms)
{
	struct chunks_message message;

	switch (chunks_take(&port->chunks, source, bytes, length, now_ms, &message)) {
	case CHUNKS_MESSAGE:
		hub_take(&port->hub, source, &message.envelope, message.bytes, message.length,
			 now_ms);
		if (message.joined)
			port_flush(port);
		free(message.joined);
		break;
	case CHUNKS_NEED_MORE:
		hub_hear_chunk(&port->hub, source, now_ms);
		break;
	case CHUNKS_DROPPED:
		break;
	}
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct port *port = ((struct port_socket *)context)->port;
	struct port_inbox *inbox = port->inbox;
	int count = recvmmsg(fd, inbox->headers, INBOX_SLOTS, 0, NULL);
	int64_t now_ms = clock_now_ms();

	for (int i = 0; i < count; i++) {
		struct msghdr *header = &inbox->headers[i].msg_hdr;

		inbox->sources[i].length = header->msg_namelen;
		header->msg_namelen = sizeof(inbox->sources[i].storage);
		if (header->msg_flags & MSG_TRUNC) {
			port->chunks.over_limit++;
			port->chunks.problem = "a datagram is over 64 KiB";
		} else {
			take_datagram(port, &inbox->sources[i], inbox->slots[i],
				      inbox->headers[i].msg_len, now_ms);
		}
	}
	port_flush(port);
	/* Under a flood this thread never sleeps, and even at low priority it keeps its core for a
	 * whole time slice, while a safety command waits behind it. */
	sched_yield();
}

static void complain(struct port *port, int64_t now_ms)
{
	const struct chunks *chunks = &port->chunks;
	uint64_t drops = chunks->malformed + chunks->gaps + chunks->over_limit +
			 port->hub.malformed + port->hub.over_limit;
	const char *problem = port->hub.problem ?: chunks->problem;

	if (drops == port->logged_drops ||
	    (port->logged_ms && now_ms - port->logged_ms < COMPLAINT_INTERVAL_MS))
		return;
	log_warning("%s: dropped %" PRIu64 " bad messages from modules; of one, %s",
		    port->settings.vehicle, drops - port->logged_drops,
		    problem ?: "a chunk was missing");
	port->hub.problem = port->chunks.problem = NULL;
	port->logged_drops = drops;
	port->logged_ms = now_ms;
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct port *port = context;
	int64_t now_ms = clock_now_ms();

	bridge_tick(port);
	chunks_expire(&port->chunks, now_ms);
	hub_expire(&port->hub, now_ms);
	complain(port, now_ms);
	port_flush(port);
	timer_after(port->tick, PORT_TICK_MS);
}

static void on_stop(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	event_base_loopbreak(context);
}

static void *run(void *context)
{
	struct port *port = context;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pthread_setname_np(pthread_self(), DE_PORT_CLASS);
	/* On Linux this concerns only the calling thread. */
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
	if (event_base_dispatch(port->base) < 0)
		log_fatal("the event loop of the port of %s failed", port->settings.vehicle);
	return NULL;
}

/* A socket that a killed broker left behind. Nothing else is ever removed. */
static bool is_abandoned(const struct address *address, const char *path)
{
	struct stat status;
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool abandoned = fd >= 0 && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) &&
			 connect(fd, &address->any, address->length) != 0 && errno == ECONNREFUSED;

	if (fd >= 0)
		close(fd);
	return abandoned;
}

static int listen_locally(const struct sockaddr_un *name, struct error *error)
{
	struct address address = { .length = sizeof(*name) };

	memcpy(&address.storage, name, sizeof(*name));
	if (is_abandoned(&address, name->sun_path))
		unlink(name->sun_path);

	int fd = address_listen(&address, SOCK_DGRAM, error);

	if (fd < 0)
		error_set(error, "cannot listen on %s: %m", name->sun_path);
	return fd;
}

static bool open_sockets(struct port *port, struct error *error)
{
	const struct port_settings *settings = &port->settings;

	port->udp.fd = port->local.fd = -1;
	if (settings->listen.length) {
		port->udp.fd = address_listen(&settings->listen, SOCK_DGRAM, error);
		if (port->udp.fd < 0)
			return false;

		struct address bound = address_of_socket(port->udp.fd);

		address_format(&bound, port->address);
	}
	if (!*settings->unix_socket.sun_path)
		return true;
	port->local.fd = listen_locally(&settings->unix_socket, error);
	if (port->local.fd < 0 && port->udp.fd >= 0)
		close(port->udp.fd);
	return port->local.fd >= 0;
}

static void watch_socket(struct port *port, struct port_socket *socket)
{
	static const int size = SOCKET_BUFFER;

	if (socket->fd < 0)
		return;
	setsockopt(socket->fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	setsockopt(socket->fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	socket->port = port;
	socket->sender = sender_new(port->base, socket->fd, port->settings.chunk_size);
	socket->readable =
		must(event_new(port->base, socket->fd, EV_READ | EV_PERSIST, on_readable, socket));
	event_add(socket->readable, NULL);
}

static void close_socket(struct port_socket *socket)
{
	if (socket->fd < 0)
		return;
	event_free(socket->readable);
	sender_free(socket->sender);
	close(socket->fd);
}

static struct port_inbox *inbox_new(void)
{
	struct port_inbox *inbox = xmalloc(sizeof(*inbox));

	for (size_t i = 0; i < INBOX_SLOTS; i++) {
		inbox->pieces[i] = (struct iovec){ inbox->slots[i], SLOT_SIZE };
		inbox->headers[i].msg_hdr =
			(struct msghdr){ .msg_name = &inbox->sources[i].storage,
					 .msg_namelen = sizeof(inbox->sources[i].storage),
					 .msg_iov = &inbox->pieces[i],
					 .msg_iovlen = 1 };
	}
	return inbox;
}

struct port *port_start(const char *dir, const struct port_settings *settings, struct error *error)
{
	static const struct hub_actions actions = { deliver, bridge_to_uplink, bridge_notice,
						    discard_queue };
	struct port *port = NEW(struct port);

	port->settings = *settings;
	if (!open_sockets(port, error)) {
		free(port);
		return NULL;
	}
	port->hub = (struct hub){ .actions = &actions,
				  .context = port,
				  .identity = settings->identity };
	port->base = timer_precise_loop();
	port->inbox = inbox_new();
	watch_socket(port, &port->udp);
	watch_socket(port, &port->local);
	bridge_open(port, dir);
	port->tick = must(evtimer_new(port->base, on_tick, port));
	timer_after(port->tick, PORT_TICK_MS);
	port->stop_fd = eventfd(0, EFD_CLOEXEC);
	port->stop = must(event_new(port->base, port->stop_fd, EV_READ, on_stop, port->base));
	if (port->stop_fd < 0 || event_add(port->stop, NULL) != 0 ||
	    pthread_create(&port->thread, NULL, run, port) != 0)
		log_fatal("there is no thread or descriptor for the port of %s", settings->vehicle);
	return port;
}

void port_stop(struct port *port)
{
	eventfd_write(port->stop_fd, 1);
	pthread_join(port->thread, NULL);
	bridge_close(port);
	hub_clear(&port->hub);
	chunks_expire(&port->chunks, NEVER);
	if (port->local.fd >= 0)
		unlink(port->settings.unix_socket.sun_path);
	close_socket(&port->udp);
	close_socket(&port->local);
	event_free(port->tick);
	event_free(port->stop);
	close(port->stop_fd);
	event_base_free(port->base);
	free(port->inbox);
	free(port);
}

const char *port_listen_address(const struct port *port)
{
	return *port->address ? port->address : port->settings.unix_socket.sun_path;
}
