/* Sends to one board over TCP, in the way that its library can take. RoveComm_CPP reads once and
 * closes, and is blocked by an idle client; the others keep a connection, and RoveComm_Python never
 * lets go of one that was closed. So a connection is made only for a packet, each packet is one
 * write, and a second one follows only after the board has kept the connection open for a while. */
#include "libcommon/base/clock.h"
#include "rovecommd/node/internal.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PROBATION_MS = 500, PATIENCE_MS = 2000, MAX_QUEUED = 64, SEND_BUFFER_BYTES = 1 << 18 };

struct parcel {
	STAILQ_ENTRY(parcel) link;
	node_sent_fn *done;
	void *context;
	int64_t deadline_ms;
	size_t length;
	uint8_t bytes[];
};

struct courier {
	struct node *node;
	struct sockaddr_in peer;
	STAILQ_HEAD(, parcel) queue;
	size_t queued;
	enum { CLOSED, CONNECTING, ON_PROBATION, KEPT } state;
	bool closes_each; /* it has been seen to close after one packet */
	int connecting_fd;
	struct connection *connection;
	struct event *wait; /* for the connection to open, or the probation to end */
};

static void advance(struct courier *courier);

static void finish_parcel(struct courier *courier, const char *problem)
{
	struct parcel *parcel = STAILQ_FIRST(&courier->queue);
	struct node_counts *counts = &courier->node->counts;

	STAILQ_REMOVE_HEAD(&courier->queue, link);
	courier->queued--;
	*(problem ? &counts->unsent : &counts->sent) += 1;
	if (parcel->done)
		parcel->done(parcel->context, problem);
	free(parcel);
}

static void hang_up(struct courier *courier)
{
	event_del(courier->wait);
	if (courier->state == CONNECTING)
		close(courier->connecting_fd);
	else if (courier->connection)
		connection_free(courier->connection);
	courier->connection = NULL;
	courier->state = CLOSED;
}

static void fail_all(struct courier *courier, const char *problem)
{
	if (courier->state == CONNECTING)
		hang_up(courier);
	while (courier->queued)
		finish_parcel(courier, problem);
}

static void write_parcel(struct courier *courier)
{
	const struct parcel *parcel = STAILQ_FIRST(&courier->queue);
	ssize_t written =
		send(courier->connection->fd, parcel->bytes, parcel->length, MSG_NOSIGNAL);

	if (written == (ssize_t)parcel->length) {
		finish_parcel(courier, NULL);
		return;
	}

	const char *problem =
		written >= 0 || errno == EAGAIN ? "the board is not reading" : strerror(errno);

	hang_up(courier);
	finish_parcel(courier, problem);
}

static void wait_for(struct courier *courier, int fd, short what, event_callback_fn then,
		     int64_t limit_ms)
{
	event_assign(courier->wait, courier->node->base, fd, what, then, courier);
	timer_after(courier->wait, limit_ms);
}

static void on_probation_over(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct courier *courier = context;

	if (courier->closes_each)
		hang_up(courier);
	else
		courier->state = KEPT;
	advance(courier);
}

static void on_connected(evutil_socket_t fd, short what, void *context)
{
	struct courier *courier = context;
	int cause = ETIMEDOUT;
	socklen_t length = sizeof(cause);

	if (what & EV_WRITE)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &length);
	if (cause) {
		fail_all(courier, strerror(cause));
		return;
	}
	courier->connection = connection_new(courier->node, fd, &courier->peer, courier);
	courier->state = ON_PROBATION;
	wait_for(courier, -1, 0, on_probation_over, PROBATION_MS);
	write_parcel(courier);
	advance(courier);
}

static void dial(struct courier *courier)
{
	static const int on = 1, buffer_bytes = SEND_BUFFER_BYTES;
	struct sockaddr_in own = node_address(courier->node->options.address, 0);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0) {
		fail_all(courier, strerror(errno));
		return;
	}
	courier->state = CONNECTING;
	courier->connecting_fd = fd;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(buffer_bytes));

	/* Or the kernel would deliver a command minutes late, when the radio is back. */
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ PATIENCE_MS }, sizeof(int));
	if (bind(fd, (struct sockaddr *)&own, sizeof(own)) != 0 ||
	    (connect(fd, (struct sockaddr *)&courier->peer, sizeof(courier->peer)) != 0 &&
	     errno != EINPROGRESS))
		fail_all(courier, strerror(errno));
	else
		wait_for(courier, fd, EV_WRITE, on_connected,
			 STAILQ_FIRST(&courier->queue)->deadline_ms - clock_now_ms());
}

static void advance(struct courier *courier)
{
	while (courier->queued && (courier->state == CLOSED || courier->state == KEPT)) {
		if (STAILQ_FIRST(&courier->queue)->deadline_ms <= clock_now_ms())
			finish_parcel(courier, "it waited too long for a connection");
		else if (courier->state == KEPT)
			write_parcel(courier);
		else
			dial(courier);
	}
}

void courier_connection_ended(struct courier *courier)
{
	if (courier->state == ON_PROBATION)
		courier->closes_each = true;
	hang_up(courier);
	advance(courier);
}

static struct courier *courier_for(struct node *node, const struct board *board)
{
	struct courier *courier = node->couriers[board->index];

	if (courier)
		return courier;
	courier = node->couriers[board->index] = NEW(struct courier);
	courier->node = node;
	courier->peer = node_address(board->address, board->tcp_port);
	courier->wait = must(evtimer_new(node->base, on_probation_over, courier));
	STAILQ_INIT(&courier->queue);
	return courier;
}

void node_send_tcp(struct node *node, const struct board *to, const struct rove_packet *packet,
		   node_sent_fn *done, void *context)
{
	struct courier *courier = courier_for(node, to);

	if (courier->queued == MAX_QUEUED) {
		node->counts.unsent++;
		if (done)
			done(context, "too many packets wait for that board");
		return;
	}

	struct parcel *parcel = xmalloc(sizeof(*parcel) + packet->length);

	*parcel = (struct parcel){ .done = done,
				   .context = context,
				   .deadline_ms = clock_now_ms() + PATIENCE_MS,
				   .length = packet->length };
	memcpy(parcel->bytes, packet->bytes, packet->length);
	STAILQ_INSERT_TAIL(&courier->queue, parcel, link);
	courier->queued++;
	advance(courier);
}

void node_cancel_tcp(struct node *node, const char *why)
{
	for (size_t i = 0; i < node->options.manifest->board_count; i++)
		if (node->couriers[i])
			fail_all(node->couriers[i], why);
}

static void recall(struct courier *courier)
{
	for (size_t left = courier->queued; left; left--) {
		struct parcel *parcel = STAILQ_FIRST(&courier->queue);

		if (parcel->done) {
			STAILQ_REMOVE_HEAD(&courier->queue, link);
			STAILQ_INSERT_TAIL(&courier->queue, parcel, link);
		} else {
			finish_parcel(courier, "it was recalled");
		}
	}
	if (!courier->queued && courier->state == CONNECTING)
		hang_up(courier);
}

void node_recall_tcp(struct node *node)
{
	for (size_t i = 0; i < node->options.manifest->board_count; i++)
		if (node->couriers[i])
			recall(node->couriers[i]);
}

void courier_free(struct courier *courier)
{
	if (!courier)
		return;
	hang_up(courier);
	event_free(courier->wait);
	free(courier);
}
