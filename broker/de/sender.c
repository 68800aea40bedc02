#include "broker/de/sender.h"

#include "broker/de/chunks.h"
#include "broker/de/gauge.h"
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
	BATCH = 256,		   /* short messages in one system call */
	LETTERS = 32,		   /* of them for one outlet */
	MAX_SEGMENT = 1200,	   /* fits any path, as a datagram in a train must */
	BURST = 16,		   /* datagrams for one outlet in one turn */
	BLIND_BYTES_PER_MS = 4200, /* where the receiver's room is not known */
	MAX_WAIT_MS = 16,
	OVERHEAD = 1024, /* of a datagram in the kernel, and of a message in a queue */
};

struct parcel {
	STAILQ_ENTRY(parcel) link;
	size_t length;
	uint8_t bytes[];
};

struct outlet {
	struct sender *sender; /* NULL until it is first used */
	struct address to;
	struct event *timer;
	int64_t wait_ms;

	STAILQ_HEAD(, parcel) queue;
	size_t queued, peak;
	size_t chunks_sent; /* of the first parcel */
	bool left_stump;    /* the receiver holds the start of a message that will not end */
	uint64_t sent, dropped;

	/* Short messages for the next flush: a chunk number and the borrowed bytes. */
	struct iovec letters[LETTERS][2];
	size_t letter_count;
	bool trains; /* whether the way to it takes them */
	SLIST_ENTRY(outlet) link;
};

/* Letters of one length in a row, of which the last may be shorter. The kernel routes them once,
 * and then cuts them apart. */
struct train {
	struct outlet *outlet;
	size_t first, count;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint16_t))];
};

struct sender {
	struct event_base *base;
	int fd, gauge;
	struct address own;
	size_t chunk_size, queued;
	bool has_trains;

	SLIST_HEAD(, outlet) due;
	size_t letter_count;
	struct train trains[BATCH];
	struct mmsghdr headers[BATCH];
};

struct sender *sender_new(struct event_base *base, int fd, size_t chunk_size)
{
	struct sender *sender = NEW(struct sender);

	sender->base = base;
	sender->fd = fd;
	sender->own = address_of_socket(fd);
	sender->gauge = sender->own.any.sa_family == AF_UNIX ? -1 : gauge_open();
	sender->chunk_size = chunk_size;
	/* A Unix socket, or Linux before 4.18, would send a train as one datagram. */
	sender->has_trains = setsockopt(fd, SOL_UDP, UDP_SEGMENT, &(int){ 0 }, sizeof(int)) == 0;
	return sender;
}

void sender_free(struct sender *sender)
{
	if (sender && sender->gauge >= 0)
		close(sender->gauge);
	free(sender);
}

static bool is_busy(int cause)
{
	return cause == EAGAIN || cause == ENOBUFS;
}

static void pop(struct outlet *outlet, bool sent)
{
	struct parcel *parcel = STAILQ_FIRST(&outlet->queue);

	STAILQ_REMOVE_HEAD(&outlet->queue, link);
	outlet->queued -= parcel->length + OVERHEAD;
	outlet->sender->queued -= parcel->length + OVERHEAD;
	outlet->left_stump |= !sent && outlet->chunks_sent;
	outlet->chunks_sent = 0;
	outlet_count(outlet, sent);
	free(parcel);
}

static struct msghdr header_for(struct outlet *outlet, struct iovec pieces[2])
{
	return (struct msghdr){ .msg_name = &outlet->to.any,
				.msg_namelen = outlet->to.length,
				.msg_iov = pieces,
				.msg_iovlen = 2 };
}

/* The size of the next datagram's content. An empty chunk 0 makes a receiver forget a stump. */
static size_t next_size(const struct outlet *outlet)
{
	size_t chunk_size = outlet->sender->chunk_size;
	size_t left = STAILQ_FIRST(&outlet->queue)->length - outlet->chunks_sent * chunk_size;

	return outlet->left_stump ? 0 : MIN(left, chunk_size);
}

/* False if the socket has no room. */
static bool send_next(struct outlet *outlet)
{
	struct parcel *parcel = STAILQ_FIRST(&outlet->queue);
	size_t offset = outlet->chunks_sent * outlet->sender->chunk_size, size = next_size(outlet);
	bool last = offset + size == parcel->length;
	uint16_t number = htole16(last ? CHUNK_LAST : outlet->chunks_sent);
	struct iovec pieces[2] = { { &number, sizeof(number) }, { parcel->bytes + offset, size } };
	struct msghdr header = header_for(outlet, pieces);
	bool sent = sendmsg(outlet->sender->fd, &header, 0) >= 0;

	if (!sent && is_busy(errno))
		return false;
	if (!sent || last)
		pop(outlet, sent);
	else if (outlet->left_stump)
		outlet->left_stump = false;
	else
		outlet->chunks_sent++;
	return true;
}

/* The kernel rounds a datagram's memory up to a power of two. An empty socket takes any size. */
static bool take_room(struct gauge_reading *room, size_t size)
{
	size_t cost = 2 * size + OVERHEAD;
	bool fits = !room->used || room->used + cost <= room->capacity;

	room->used += cost;
	return fits;
}

static void on_turn(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct outlet *outlet = context;
	const struct sender *sender = outlet->sender;
	struct gauge_reading room;
	bool gauged = gauge_read(sender->gauge, &sender->own, &outlet->to, &room);
	/* A Unix socket refuses what its receiver has no room for. */
	bool blind = !gauged && outlet->to.any.sa_family != AF_UNIX;
	size_t bytes = 0, count = 0;

	for (; count < BURST && outlet->queued; count++) {
		size_t size = next_size(outlet);

		if ((blind && bytes >= BLIND_BYTES_PER_MS) || (gauged && !take_room(&room, size)) ||
		    !send_next(outlet))
			break;
		bytes += size;
	}
	if (!count)
		outlet->wait_ms = MIN(outlet->wait_ms + 1, MAX_WAIT_MS);
	else if (blind)
		outlet->wait_ms = (int64_t)howmany(bytes, BLIND_BYTES_PER_MS);
	else
		outlet->wait_ms = count < BURST;
	if (outlet->queued)
		timer_after(outlet->timer, outlet->wait_ms);
}

static void enqueue(struct outlet *outlet, const void *bytes, size_t length)
{
	size_t weight = length + OVERHEAD;

	if (outlet->queued + weight > SENDER_MAX_QUEUE ||
	    (outlet->sender->queued + weight > SENDER_MAX_QUEUES &&
	     outlet->queued + weight > SENDER_FAIR_QUEUE)) {
		outlet->dropped++;
		return;
	}

	struct parcel *parcel = xmalloc(sizeof(*parcel) + length);

	parcel->length = length;
	memcpy(parcel->bytes, bytes, length);
	if (!outlet->timer)
		outlet->timer = must(evtimer_new(outlet->sender->base, on_turn, outlet));
	if (!outlet->queued)
		timer_after(outlet->timer, 0);
	STAILQ_INSERT_TAIL(&outlet->queue, parcel, link);
	outlet->queued += weight;
	outlet->sender->queued += weight;
	outlet->peak = MAX(outlet->peak, outlet->queued);
}

static void couple(struct train *train, struct msghdr *header)
{
	struct outlet *outlet = train->outlet;
	size_t length = outlet->letters[train->first][1].iov_len;
	uint16_t segment = length + CHUNK_HEADER_SIZE;

	for (size_t next = train->first + 1;
	     outlet->trains && length <= MAX_SEGMENT && next < outlet->letter_count &&
	     outlet->letters[next - 1][1].iov_len == length &&
	     outlet->letters[next][1].iov_len <= length;
	     next++)
		train->count++;
	*header = header_for(outlet, outlet->letters[train->first]);
	if (train->count == 1)
		return;
	header->msg_iovlen *= train->count;
	header->msg_control = train->control;
	header->msg_controllen = sizeof(train->control);

	struct cmsghdr *control = CMSG_FIRSTHDR(header);

	*control = (struct cmsghdr){ CMSG_LEN(sizeof(segment)), SOL_UDP, UDP_SEGMENT };
	memcpy(CMSG_DATA(control), &segment, sizeof(segment));
}

static size_t form_trains(struct sender *sender)
{
	struct outlet *outlet;
	size_t count = 0;

	SLIST_FOREACH(outlet, &sender->due, link)
	{
		for (size_t first = 0; first < outlet->letter_count; count++) {
			sender->trains[count] =
				(struct train){ .outlet = outlet, .first = first, .count = 1 };
			couple(&sender->trains[count], &sender->headers[count].msg_hdr);
			first += sender->trains[count].count;
		}
		outlet->letter_count = 0;
	}
	SLIST_INIT(&sender->due);
	sender->letter_count = 0;
	return count;
}

/* Queues a train that did not leave, and its outlet's later ones, so that none overtakes it.
 * Returns the next train. */
static size_t hold_back(struct sender *sender, size_t at, size_t count, int cause)
{
	struct outlet *outlet = sender->trains[at].outlet;

	if (!is_busy(cause) && sender->trains[at].count == 1) {
		outlet->dropped++;
		return at + 1;
	}
	outlet->trains &= is_busy(cause);
	for (; at < count && sender->trains[at].outlet == outlet; at++) {
		for (size_t i = 0; i < sender->trains[at].count; i++) {
			const struct iovec *bytes =
				&outlet->letters[sender->trains[at].first + i][1];

			enqueue(outlet, bytes->iov_base, bytes->iov_len);
		}
	}
	return at;
}

void sender_flush(struct sender *sender)
{
	size_t count = sender ? form_trains(sender) : 0;

	for (size_t at = 0; at < count;) {
		int sent = sendmmsg(sender->fd, sender->headers + at, count - at, 0);

		if (sent < 0)
			at = hold_back(sender, at, count, errno);
		for (; sent > 0; sent--, at++)
			sender->trains[at].outlet->sent += sender->trains[at].count;
	}
}

struct outlet *outlet_new(void)
{
	struct outlet *outlet = NEW(struct outlet);

	STAILQ_INIT(&outlet->queue);
	return outlet;
}

void outlet_send(struct outlet *outlet, struct sender *sender, const struct address *to,
		 const void *bytes, size_t length)
{
	static const uint16_t only_chunk = CHUNK_LAST;
	bool must_queue = length > sender->chunk_size || outlet->left_stump;

	if (!outlet->sender) {
		outlet->sender = sender;
		outlet->to = *to;
		outlet->trains = sender->has_trains;
	}
	if (sender->letter_count == BATCH || outlet->letter_count == LETTERS ||
	    (must_queue && outlet->letter_count))
		sender_flush(sender);
	if (must_queue || outlet->queued) {
		enqueue(outlet, bytes, length);
		return;
	}

	struct iovec *letter = outlet->letters[outlet->letter_count];

	if (!outlet->letter_count++)
		SLIST_INSERT_HEAD(&sender->due, outlet, link);
	sender->letter_count++;
	letter[0] = (struct iovec){ (void *)&only_chunk, sizeof(only_chunk) };
	letter[1] = (struct iovec){ (void *)bytes, length };
}

void outlet_discard(struct outlet *outlet)
{
	sender_flush(outlet->sender);
	while (outlet->queued)
		pop(outlet, false);
	if (outlet->timer)
		event_free(outlet->timer);
	outlet->timer = NULL;
	outlet->sender = NULL;
}

void outlet_free(struct outlet *outlet)
{
	outlet_discard(outlet);
	free(outlet);
}

void outlet_count(struct outlet *outlet, bool sent)
{
	outlet->sent += sent;
	outlet->dropped += !sent;
}

json_t *outlet_describe(const struct outlet *outlet)
{
	const struct sender *sender = outlet->sender;
	struct gauge_reading room = { 0 };

	if (sender)
		gauge_read(sender->gauge, &sender->own, &outlet->to, &room);
	return must(json_pack("{sI sI sI sI}", "sent", (json_int_t)outlet->sent, "dropped",
			      (json_int_t)outlet->dropped + room.drops, "queued_bytes",
			      (json_int_t)outlet->queued, "queue_peak_bytes",
			      (json_int_t)outlet->peak));
}
