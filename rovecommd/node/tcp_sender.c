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

struct queued_packet {
	STAILQ_ENTRY(queued_packet) link;
	node_sent_fn *done;
	void *context;
	int64_t deadline_ms;
	size_t length;
	uint8_t bytes[];
};

struct tcp_sender {
	struct node *node;
	struct sockaddr_in peer;
	STAILQ_HEAD(, queued_packet) queue;
	size_t queued;
	enum { CLOSED, CONNECTING, ON_PROBATION, KEPT } state;
	bool closes_each; /* it has been seen to close after one packet */
	int connecting_fd;
	struct connection *connection;
	struct event *wait; /* for the connection to open, or the probation to end */
};

static void advance(struct tcp_sender *sender);

static void finish_packet(struct tcp_sender *sender, const char *problem)
{
	struct queued_packet *waiting = STAILQ_FIRST(&sender->queue);
	struct node_counts *counts = &sender->node->counts;

	STAILQ_REMOVE_HEAD(&sender->queue, link);
	sender->queued--;
	*(problem ? &counts->unsent : &counts->sent) += 1;
	if (waiting->done)
		waiting->done(waiting->context, problem);
	free(waiting);
}

static void hang_up(struct tcp_sender *sender)
{
	event_del(sender->wait);
	if (sender->state == CONNECTING)
		close(sender->connecting_fd);
	else if (sender->connection)
		connection_free(sender->connection);
	sender->connection = NULL;
	sender->state = CLOSED;
}

static void fail_all(struct tcp_sender *sender, const char *problem)
{
	if (sender->state == CONNECTING)
		hang_up(sender);
	while (sender->queued)
		finish_packet(sender, problem);
}

static void write_packet(struct tcp_sender *sender)
{
	const struct queued_packet *waiting = STAILQ_FIRST(&sender->queue);
	ssize_t written =
		send(sender->connection->fd, waiting->bytes, waiting->length, MSG_NOSIGNAL);

	if (written == (ssize_t)waiting->length) {
		finish_packet(sender, NULL);
		return;
	}

	const char *problem =
		written >= 0 || errno == EAGAIN ? "the board is not reading" : strerror(errno);

	hang_up(sender);
	finish_packet(sender, problem);
}

static void wait_for(struct tcp_sender *sender, int fd, short what, event_callback_fn then,
		     int64_t limit_ms)
{
	event_assign(sender->wait, sender->node->base, fd, what, then, sender);
	timer_after(sender->wait, limit_ms);
}

static void on_probation_over(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct tcp_sender *sender = context;

	if (sender->closes_each)
		hang_up(sender);
	else
		sender->state = KEPT;
	advance(sender);
}

static void on_connected(evutil_socket_t fd, short what, void *context)
{
	struct tcp_sender *sender = context;
	int cause = ETIMEDOUT;
	socklen_t length = sizeof(cause);

	if (what & EV_WRITE)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &length);
	if (cause) {
		fail_all(sender, strerror(cause));
		return;
	}
	sender->connection = connection_new(sender->node, fd, &sender->peer, sender);
	sender->state = ON_PROBATION;
	wait_for(sender, -1, 0, on_probation_over, PROBATION_MS);
	write_packet(sender);
	advance(sender);
}

static void dial(struct tcp_sender *sender)
{
	static const int on = 1, buffer_bytes = SEND_BUFFER_BYTES;
	struct sockaddr_in own = node_address(sender->node->options.address, 0);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0) {
		fail_all(sender, strerror(errno));
		return;
	}
	sender->state = CONNECTING;
	sender->connecting_fd = fd;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(buffer_bytes));

	/* Otherwise the kernel would deliver a command minutes late, when the radio is back. */
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ PATIENCE_MS }, sizeof(int));
	if (bind(fd, (struct sockaddr *)&own, sizeof(own)) != 0 ||
	    (connect(fd, (struct sockaddr *)&sender->peer, sizeof(sender->peer)) != 0 &&
	     errno != EINPROGRESS))
		fail_all(sender, strerror(errno));
	else
		wait_for(sender, fd, EV_WRITE, on_connected,
			 STAILQ_FIRST(&sender->queue)->deadline_ms - clock_now_ms());
}

static void advance(struct tcp_sender *sender)
{
	while (sender->queued && (sender->state == CLOSED || sender->state == KEPT)) {
		if (STAILQ_FIRST(&sender->queue)->deadline_ms <= clock_now_ms())
			finish_packet(sender, "it waited too long for a connection");
		else if (sender->state == KEPT)
			write_packet(sender);
		else
			dial(sender);
	}
}

void tcp_sender_connection_ended(struct tcp_sender *sender)
{
	if (sender->state == ON_PROBATION)
		sender->closes_each = true;
	hang_up(sender);
	advance(sender);
}

static struct tcp_sender *tcp_sender_for(struct node *node, const struct board *board)
{
	struct tcp_sender *sender = node->senders[board->index];

	if (sender)
		return sender;
	sender = node->senders[board->index] = NEW(struct tcp_sender);
	sender->node = node;
	sender->peer = node_address(board->address, board->tcp_port);
	sender->wait = must(evtimer_new(node->base, on_probation_over, sender));
	STAILQ_INIT(&sender->queue);
	return sender;
}

void node_send_tcp(struct node *node, const struct board *to, const struct rove_packet *packet,
		   node_sent_fn *done, void *context)
{
	struct tcp_sender *sender = tcp_sender_for(node, to);

	if (sender->queued == MAX_QUEUED) {
		node->counts.unsent++;
		if (done)
			done(context, "too many packets wait for that board");
		return;
	}

	struct queued_packet *waiting = xmalloc(sizeof(*waiting) + packet->length);

	*waiting = (struct queued_packet){ .done = done,
					   .context = context,
					   .deadline_ms = clock_now_ms() + PATIENCE_MS,
					   .length = packet->length };
	memcpy(waiting->bytes, packet->bytes, packet->length);
	STAILQ_INSERT_TAIL(&sender->queue, waiting, link);
	sender->queued++;
	advance(sender);
}

void node_cancel_tcp(struct node *node, const char *why)
{
	for (size_t i = 0; i < node->options.manifest->board_count; i++)
		if (node->senders[i])
			fail_all(node->senders[i], why);
}

static void recall(struct tcp_sender *sender)
{
	for (size_t left = sender->queued; left; left--) {
		struct queued_packet *waiting = STAILQ_FIRST(&sender->queue);

		if (waiting->done) {
			STAILQ_REMOVE_HEAD(&sender->queue, link);
			STAILQ_INSERT_TAIL(&sender->queue, waiting, link);
		} else {
			finish_packet(sender, "it was recalled");
		}
	}
	if (!sender->queued && sender->state == CONNECTING)
		hang_up(sender);
}

void node_recall_tcp(struct node *node)
{
	for (size_t i = 0; i < node->options.manifest->board_count; i++)
		if (node->senders[i])
			recall(node->senders[i]);
}

void tcp_sender_free(struct tcp_sender *sender)
{
	if (!sender)
		return;
	hang_up(sender);
	event_free(sender->wait);
	free(sender);
}
