#include "broker/de/sender.h"

#include "broker/de/chunks.h"
#include "broker/de/udp_usage.h"
#include "libcommon/base/clock.h"

#include <endian.h>
#include <errno.h>
#include <event2/event.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
	BATCH = 256,			/* short messages in one system call */
	SHORT_PER_QUEUE = 32,		/* of those, for one module */
	MAX_SEGMENT = 1200,		/* fits any path, as UDP segmentation requires */
	BURST = 16,			/* datagrams for one module in one turn */
	UNMEASURED_BYTES_PER_MS = 4200, /* where the receiver's room is not known */
	MAX_WAIT_MS = 16,
	OVERHEAD = 1024, /* of a datagram in the kernel, and of a message in a queue */
};

struct queued_message {
	STAILQ_ENTRY(queued_message) link;
	size_t length;
	uint8_t bytes[];
};

struct send_queue {
	struct sender *sender; /* NULL until it is first used */
	struct address to;
	struct event *timer;
	int64_t wait_ms;

	STAILQ_HEAD(, queued_message) messages;
	size_t queued, peak;
	size_t chunks_sent;   /* of the first message */
	bool left_unfinished; /* the receiver holds the start of a message that will not end */
	uint64_t sent, dropped;

	/* Short messages for the next flush: a chunk number and the borrowed bytes. */
	struct iovec shorts[SHORT_PER_QUEUE][2];
	size_t short_count;
	bool can_segment; /* whether the route to it allows UDP segmentation */
	SLIST_ENTRY(send_queue) link;
};

/* Consecutive short messages of one length, of which the last may be shorter. They go to the kernel
 * as one buffer, which it cuts into datagrams (UDP_SEGMENT). */
struct segment_run {
	struct send_queue *queue;
	size_t first, count;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint16_t))];
};

struct sender {
	struct event_base *base;
	int fd, netlink_fd;
	struct address own;
	size_t chunk_size, queued;
	bool can_segment;

	SLIST_HEAD(, send_queue) due;
	size_t short_count;
	struct segment_run runs[BATCH];
	struct mmsghdr headers[BATCH];
};

struct sender *sender_new(struct event_base *base, int fd, size_t chunk_size)
{
	struct sender *sender = NEW(struct sender);

	sender->base = base;
	sender->fd = fd;
	sender->own = address_of_socket(fd);
	sender->netlink_fd = sender->own.any.sa_family == AF_UNIX ? -1 : udp_usage_open();
	sender->chunk_size = chunk_size;
	/* A Unix socket, or Linux before 4.18, would send a run as one datagram. */
	sender->can_segment = setsockopt(fd, SOL_UDP, UDP_SEGMENT, &(int){ 0 }, sizeof(int)) == 0;
	return sender;
}

void sender_free(struct sender *sender)
{
	if (sender && sender->netlink_fd >= 0)
		close(sender->netlink_fd);
	free(sender);
}

static bool is_busy(int cause)
{
	return cause == EAGAIN || cause == ENOBUFS;
}

static void pop(struct send_queue *queue, bool sent)
{
	struct queued_message *message = STAILQ_FIRST(&queue->messages);

	STAILQ_REMOVE_HEAD(&queue->messages, link);
	queue->queued -= message->length + OVERHEAD;
	queue->sender->queued -= message->length + OVERHEAD;
	queue->left_unfinished |= !sent && queue->chunks_sent;
	queue->chunks_sent = 0;
	send_queue_count(queue, sent);
	free(message);
}

static struct msghdr header_for(struct send_queue *queue, struct iovec pieces[2])
{
	return (struct msghdr){ .msg_name = &queue->to.any,
				.msg_namelen = queue->to.length,
				.msg_iov = pieces,
				.msg_iovlen = 2 };
}

/* The size of the next datagram's content. An empty chunk 0 makes a receiver drop an unfinished
 * message. */
static size_t next_size(const struct send_queue *queue)
{
	size_t chunk_size = queue->sender->chunk_size;
	size_t left = STAILQ_FIRST(&queue->messages)->length - queue->chunks_sent * chunk_size;

	return queue->left_unfinished ? 0 : MIN(left, chunk_size);
}

/* False if the socket has no room. */
static bool send_next(struct send_queue *queue)
{
	struct queued_message *message = STAILQ_FIRST(&queue->messages);
	size_t offset = queue->chunks_sent * queue->sender->chunk_size, size = next_size(queue);
	bool last = offset + size == message->length;
	uint16_t number = htole16(last ? CHUNK_LAST : queue->chunks_sent);
	struct iovec pieces[2] = { { &number, sizeof(number) }, { message->bytes + offset, size } };
	struct msghdr header = header_for(queue, pieces);
	bool sent = sendmsg(queue->sender->fd, &header, 0) >= 0;

	if (!sent && is_busy(errno))
		return false;
	if (!sent || last)
		pop(queue, sent);
	else if (queue->left_unfinished)
		queue->left_unfinished = false;
	else
		queue->chunks_sent++;
	return true;
}

/* The kernel rounds a datagram's memory up to a power of two. An empty socket takes any size. */
static bool take_room(struct udp_usage *room, size_t size)
{
	size_t cost = 2 * size + OVERHEAD;
	bool fits = !room->used || room->used + cost <= room->capacity;

	room->used += cost;
	return fits;
}

static void on_turn(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct send_queue *queue = context;
	const struct sender *sender = queue->sender;
	struct udp_usage room;
	bool measured = udp_usage_read(sender->netlink_fd, &sender->own, &queue->to, &room);
	/* A Unix socket refuses what its receiver has no room for. */
	bool unmeasured = !measured && queue->to.any.sa_family != AF_UNIX;
	size_t bytes = 0, count = 0;

	for (; count < BURST && queue->queued; count++) {
		size_t size = next_size(queue);

		if ((unmeasured && bytes >= UNMEASURED_BYTES_PER_MS) ||
		    (measured && !take_room(&room, size)) || !send_next(queue))
			break;
		bytes += size;
	}
	if (!count)
		queue->wait_ms = MIN(queue->wait_ms + 1, MAX_WAIT_MS);
	else if (unmeasured)
		queue->wait_ms = (int64_t)howmany(bytes, UNMEASURED_BYTES_PER_MS);
	else
		queue->wait_ms = count < BURST;
	if (queue->queued)
		timer_after(queue->timer, queue->wait_ms);
}

static void enqueue(struct send_queue *queue, const void *bytes, size_t length)
{
	size_t weight = length + OVERHEAD;

	if (queue->queued + weight > SENDER_MAX_QUEUE ||
	    (queue->sender->queued + weight > SENDER_MAX_QUEUES &&
	     queue->queued + weight > SENDER_FAIR_QUEUE)) {
		queue->dropped++;
		return;
	}

	struct queued_message *message = xmalloc(sizeof(*message) + length);

	message->length = length;
	memcpy(message->bytes, bytes, length);
	if (!queue->timer)
		queue->timer = must(evtimer_new(queue->sender->base, on_turn, queue));
	if (!queue->queued)
		timer_after(queue->timer, 0);
	STAILQ_INSERT_TAIL(&queue->messages, message, link);
	queue->queued += weight;
	queue->sender->queued += weight;
	queue->peak = MAX(queue->peak, queue->queued);
}

static void couple(struct segment_run *run, struct msghdr *header)
{
	struct send_queue *queue = run->queue;
	size_t length = queue->shorts[run->first][1].iov_len;
	uint16_t segment = length + CHUNK_HEADER_SIZE;

	for (size_t next = run->first + 1;
	     queue->can_segment && length <= MAX_SEGMENT && next < queue->short_count &&
	     queue->shorts[next - 1][1].iov_len == length &&
	     queue->shorts[next][1].iov_len <= length;
	     next++)
		run->count++;
	*header = header_for(queue, queue->shorts[run->first]);
	if (run->count == 1)
		return;
	header->msg_iovlen *= run->count;
	header->msg_control = run->control;
	header->msg_controllen = sizeof(run->control);

	struct cmsghdr *control = CMSG_FIRSTHDR(header);

	*control = (struct cmsghdr){ CMSG_LEN(sizeof(segment)), SOL_UDP, UDP_SEGMENT };
	memcpy(CMSG_DATA(control), &segment, sizeof(segment));
}

static size_t form_runs(struct sender *sender)
{
	struct send_queue *queue;
	size_t count = 0;

	SLIST_FOREACH(queue, &sender->due, link)
	{
		for (size_t first = 0; first < queue->short_count; count++) {
			sender->runs[count] =
				(struct segment_run){ .queue = queue, .first = first, .count = 1 };
			couple(&sender->runs[count], &sender->headers[count].msg_hdr);
			first += sender->runs[count].count;
		}
		queue->short_count = 0;
	}
	SLIST_INIT(&sender->due);
	sender->short_count = 0;
	return count;
}

/* Queues a run that could not be sent, and the same module's later ones, so that none overtakes it.
 * Returns the next run. */
static size_t hold_back(struct sender *sender, size_t at, size_t count, int cause)
{
	struct send_queue *queue = sender->runs[at].queue;

	if (!is_busy(cause) && sender->runs[at].count == 1) {
		queue->dropped++;
		return at + 1;
	}
	queue->can_segment &= is_busy(cause);
	for (; at < count && sender->runs[at].queue == queue; at++) {
		for (size_t i = 0; i < sender->runs[at].count; i++) {
			const struct iovec *bytes = &queue->shorts[sender->runs[at].first + i][1];

			enqueue(queue, bytes->iov_base, bytes->iov_len);
		}
	}
	return at;
}

void sender_flush(struct sender *sender)
{
	size_t count = sender ? form_runs(sender) : 0;

	for (size_t at = 0; at < count;) {
		int sent = sendmmsg(sender->fd, sender->headers + at, count - at, 0);

		if (sent < 0)
			at = hold_back(sender, at, count, errno);
		for (; sent > 0; sent--, at++)
			sender->runs[at].queue->sent += sender->runs[at].count;
	}
}

struct send_queue *send_queue_new(void)
{
	struct send_queue *queue = NEW(struct send_queue);

	STAILQ_INIT(&queue->messages);
	return queue;
}

void send_queue_send(struct send_queue *queue, struct sender *sender, const struct address *to,
		     const void *bytes, size_t length)
{
	static const uint16_t only_chunk = CHUNK_LAST;
	bool must_queue = length > sender->chunk_size || queue->left_unfinished;

	if (!queue->sender) {
		queue->sender = sender;
		queue->to = *to;
		queue->can_segment = sender->can_segment;
	}
	if (sender->short_count == BATCH || queue->short_count == SHORT_PER_QUEUE ||
	    (must_queue && queue->short_count))
		sender_flush(sender);
	if (must_queue || queue->queued) {
		enqueue(queue, bytes, length);
		return;
	}

	struct iovec *short_message = queue->shorts[queue->short_count];

	if (!queue->short_count++)
		SLIST_INSERT_HEAD(&sender->due, queue, link);
	sender->short_count++;
	short_message[0] = (struct iovec){ (void *)&only_chunk, sizeof(only_chunk) };
	short_message[1] = (struct iovec){ (void *)bytes, length };
}

void send_queue_discard(struct send_queue *queue)
{
	sender_flush(queue->sender);
	while (queue->queued)
		pop(queue, false);
	if (queue->timer)
		event_free(queue->timer);
	queue->timer = NULL;
	queue->sender = NULL;
}

void send_queue_free(struct send_queue *queue)
{
	send_queue_discard(queue);
	free(queue);
}

void send_queue_count(struct send_queue *queue, bool sent)
{
	queue->sent += sent;
	queue->dropped += !sent;
}

json_t *send_queue_describe(const struct send_queue *queue)
{
	const struct sender *sender = queue->sender;
	struct udp_usage room = { 0 };

	if (sender)
		udp_usage_read(sender->netlink_fd, &sender->own, &queue->to, &room);
	return must(json_pack("{sI sI sI sI}", "sent", (json_int_t)queue->sent, "dropped",
			      (json_int_t)queue->dropped + room.drops, "queued_bytes",
			      (json_int_t)queue->queued, "queue_peak_bytes",
			      (json_int_t)queue->peak));
}
