/* brokerd beside nats-server, in interleaved rounds. Readers subscribe by wildcard and check the
 * number in every message, so a loss fails the run. Both servers shed a reader that falls far
 * behind, so the publisher stays within the same window of the slowest one. */
#include "libcommon/bus/client.h"
#include "test/bench/broker/contender.h"
#include "test/support/bus_wire.h"
#include "test/support/quantile.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { ROUNDS = 5, ROUND_MS = 300, TRIPS = 3000, MAX_READERS = 8, MAX_TOPICS = 1000 };
enum { BATCH = 128 << 10, WINDOW = 4 << 20, ENVELOPE = 64, MAX_LENGTH = 64 << 10 };

/* The last message has this bit in its number. */
static const uint64_t LAST = 1ULL << 63;

/* The library is Muster's real client, with its checks, stamps and event loop. */
enum side { NATS, BROKERD, LIBRARY, SIDES };

static const struct load {
	size_t length, readers, topics;
} loads[] = {
	{ 200, 1, 1 },	      { 200, 8, 1 },	    { 20, 1, 1 },	    { 20, 8, 1 },
	{ MAX_LENGTH, 1, 1 }, { MAX_LENGTH, 8, 1 }, { 200, 1, MAX_TOPICS },
};

struct client {
	_Alignas(64) _Atomic uint64_t received;
	size_t length;
	bool done;
	pthread_t thread;

	const struct contender *contender;
	struct contender_socket socket;
	uint8_t *buffer;
	size_t start, end;

	struct event_base *base;
	struct bus *bus;
};

static struct process *servers[SIDES];
static char topics[MAX_TOPICS][32];

static void start_servers(void)
{
	servers[NATS] = contender_nats.start(test_folder());
	servers[BROKERD] = servers[LIBRARY] = contender_brokerd.start(test_folder());
	for (int i = 0; i < MAX_TOPICS; i++)
		TEXT_SET(topics[i], "vehicle.v%03d.position", i);
}

static void take(struct client *client, const void *payload, size_t length)
{
	uint64_t number, expected = atomic_load_explicit(&client->received, memory_order_relaxed);

	memcpy(&number, payload, sizeof(number));
	if (length != client->length || (number & ~LAST) != expected)
		ck_abort_msg("message %llu was lost", (unsigned long long)expected);
	client->done = number & LAST;
	atomic_store_explicit(&client->received, expected + 1, memory_order_relaxed);
}

static void on_message(void *context, const struct bus_message *message)
{
	take(context, message->payload, message->length);
}

static void on_reply(void *context, const struct bus_reply *reply)
{
	if (reply->outcome != BUS_ANSWERED)
		ck_abort_msg("%s", bus_outcome_text(reply->outcome));
	*(bool *)context = true;
}

static void ask(struct client *client, const char *to, const char *verb, const void *payload,
		size_t length)
{
	bool answered = false;

	bus_request(client->bus,
		    &(struct bus_request){ to, verb, 20000, false, on_reply, &answered }, payload,
		    length);
	while (!answered)
		event_base_loop(client->base, EVLOOP_ONCE);
}

static void join(struct client *client, enum side side, const char *pattern, size_t length)
{
	*client = (struct client){ .length = length };
	if (side != LIBRARY) {
		client->contender = side == NATS ? &contender_nats : &contender_brokerd;
		client->socket = client->contender->join(servers[side], pattern);
		client->buffer = xmalloc(2 * BATCH);
		return;
	}
	client->base = event_base_new();
	client->bus = bus_open(client->base, &(struct bus_options){ .dir = servers[side]->dir,
								    .class_name = "bench",
								    .quiet = true });
	if (pattern)
		bus_subscribe(client->bus, pattern, on_message, client);
	ask(client, BUS_BROKER, BUS_VERB_MODULES, NULL, 0);
}

static void leave(struct client *client)
{
	if (client->bus) {
		bus_close(client->bus);
		event_base_free(client->base);
	} else {
		contender_leave(client->socket);
		free(client->buffer);
	}
}

/* Waits for bytes, and takes the messages that they complete. */
static void receive(struct client *client)
{
	const uint8_t *payload;
	size_t size, length;

	if (client->bus) {
		event_base_loop(client->base, EVLOOP_ONCE);
		return;
	}

	ssize_t count = read(client->socket.fd, client->buffer + client->end, BATCH);

	if (count <= 0)
		ck_abort_msg("%s dropped a reader", client->contender->name);
	client->end += count;
	for (client->start = 0;
	     (size = client->contender->decode(client->buffer + client->start,
					       client->end - client->start, &payload, &length));
	     client->start += size)
		if (payload)
			take(client, payload, length);
	client->end -= client->start;
	memmove(client->buffer, client->buffer + client->start, client->end);
}

static void *read_to_the_end(void *context)
{
	struct client *client = context;

	while (!client->done)
		receive(client);
	return NULL;
}

/* Messages encoded once, of which only the numbers change. All have one size. */
struct script {
	uint8_t *bytes;
	size_t count, size, payload_at;
};

static struct script script_of(const struct client *client, size_t topic_count, size_t count)
{
	struct script script = { xcalloc(count, client->length + ENVELOPE), count, 0, 0 };

	for (size_t i = 0; i < count && !client->bus; i++)
		script.size = client->contender->encode(script.bytes + i * script.size,
							topics[i % topic_count], client->length,
							&script.payload_at);
	return script;
}

static void publish(struct client *client, const struct script *script, size_t topic_count,
		    uint64_t first, bool last)
{
	for (size_t i = 0; i < script->count; i++) {
		uint64_t number = (first + i) | (last && i + 1 == script->count ? LAST : 0);

		memcpy(script->bytes + i * script->size + script->payload_at, &number,
		       sizeof(number));
		if (client->bus && !bus_publish(client->bus, topics[topic_count > 1 ? i : 0],
						script->bytes, client->length))
			ck_abort_msg("the library dropped a message");
	}
	if (!client->bus)
		bus_wire_write(client->socket.fd, script->bytes, script->count * script->size);
	while (client->bus && bus_backlog(client->bus))
		event_base_loop(client->base, EVLOOP_ONCE);
}

static void flood(enum side side, const struct load *load, double *per_second, double *cpu_ns)
{
	struct client writer, readers[MAX_READERS] = { 0 };
	size_t weight = load->length + ENVELOPE;
	uint64_t sent = 0;

	join(&writer, side, NULL, load->length);
	for (size_t i = 0; i < load->readers; i++) {
		join(&readers[i], side, "vehicle.*.position", load->length);
		pthread_create(&readers[i].thread, NULL, read_to_the_end, &readers[i]);
	}

	struct script script = script_of(&writer, load->topics,
					 load->topics > 1 ? load->topics : howmany(BATCH, weight));
	double cpu_s = process_cpu_s(servers[side]);
	int64_t start_ns = clock_now_ns();

	for (bool last = false; !last; sent += script.count) {
		for (size_t i = 0; i < load->readers; i++)
			while ((sent - readers[i].received) * weight > WINDOW)
				usleep(100);
		last = clock_now_ns() - start_ns > ROUND_MS * 1000000LL;
		publish(&writer, &script, load->topics, sent, last);
	}
	for (size_t i = 0; i < load->readers; i++)
		pthread_join(readers[i].thread, NULL);

	double deliveries = (double)(sent * load->readers);

	*per_second = deliveries * 1e9 / (double)(clock_now_ns() - start_ns);
	*cpu_ns = (process_cpu_s(servers[side]) - cpu_s) * 1e9 / deliveries;
	for (size_t i = 0; i < load->readers; i++) {
		ck_assert_uint_eq(readers[i].received, sent);
		leave(&readers[i]);
	}
	leave(&writer);
	free(script.bytes);
}

START_TEST(deliveries)
{
	start_servers();
	printf("\nThousands of deliveries per second, and server CPU per delivery; none lost\n"
	       "%6s %7s %6s | %8s %8s %6s | %8s %8s | %s\n",
	       "bytes", "readers", "topics", "nats", "brokerd", "ratio", "nats ns", "brokerd",
	       "with Muster's library");
	for (const struct load *load = loads; load < loads + ARRAY_LEN(loads); load++) {
		double rates[SIDES][ROUNDS], cpu[SIDES][ROUNDS], rate[SIDES];

		for (int round = 0; round < ROUNDS; round++)
			for (int side = 0; side < SIDES; side++)
				flood(side, load, &rates[side][round], &cpu[side][round]);
		for (int side = 0; side < SIDES; side++)
			rate[side] = quantile(rates[side], ROUNDS, 0.5) / 1000;
		printf("%6zu %7zu %6zu | %8.0f %8.0f %5.1fx | %8.0f %8.0f | %8.0f %5.1fx\n",
		       load->length, load->readers, load->topics, rate[NATS], rate[BROKERD],
		       rate[BROKERD] / rate[NATS], quantile(cpu[NATS], ROUNDS, 0.5),
		       quantile(cpu[BROKERD], ROUNDS, 0.5), rate[LIBRARY],
		       rate[LIBRARY] / rate[NATS]);
		fflush(stdout);
	}
	process_kill(servers[NATS]);
	process_stop_all();
}

static void on_call(void *context, struct bus_call *call)
{
	take(context, call->payload, call->length);
	bus_answer(call, call->payload, call->length);
}

static void *echo_to_the_end(void *context)
{
	struct client *client = context;
	struct script script = script_of(client, 1, 1);

	if (!client->bus)
		client->contender->encode(script.bytes, topics[1], client->length,
					  &script.payload_at);
	while (!client->done) {
		uint64_t number = client->received;

		receive(client);
		if (!client->bus && client->received > number)
			publish(client, &script, 1, number, false);
	}
	free(script.bytes);
	return NULL;
}

/* The minimal clients bounce a publication; the library makes a request. */
static void bounce(enum side side, double *times_us)
{
	struct client asker, echo;

	join(&asker, side, topics[1], 200);
	join(&echo, side, topics[0], 200);
	if (echo.bus)
		bus_serve(echo.bus, "echo", on_call, &echo);
	pthread_create(&echo.thread, NULL, echo_to_the_end, &echo);

	struct script script = script_of(&asker, 1, 1);

	for (uint64_t trip = 0; trip < TRIPS; trip++) {
		int64_t start_ns = clock_now_ns();

		if (asker.bus) {
			memcpy(script.bytes, &(uint64_t){ trip | (trip + 1 == TRIPS ? LAST : 0) },
			       8);
			ask(&asker, bus_name(echo.bus), "echo", script.bytes, asker.length);
		} else {
			publish(&asker, &script, 1, trip, trip + 1 == TRIPS);
			while (asker.received == trip)
				receive(&asker);
		}
		times_us[trip] = (double)(clock_now_ns() - start_ns) / 1000;
	}
	pthread_join(echo.thread, NULL);
	leave(&asker);
	leave(&echo);
	free(script.bytes);
}

START_TEST(round_trip)
{
	static const char *const names[] = { "nats-server", "brokerd",
					     "Muster's library, request" };
	static double times_us[SIDES][ROUNDS * TRIPS];

	start_servers();
	for (int round = 0; round < ROUNDS; round++)
		for (int side = 0; side < SIDES; side++)
			bounce(side, times_us[side] + round * TRIPS);
	printf("\n%-28s %8s %8s\n", "Round trip of 200 bytes, us", "median", "p99");
	for (int side = 0; side < SIDES; side++)
		printf("%-28s %8.1f %8.1f\n", names[side],
		       quantile(times_us[side], ROUNDS * TRIPS, 0.5),
		       quantile(times_us[side], ROUNDS * TRIPS, 0.99));
	fflush(stdout);
	process_kill(servers[NATS]);
	process_stop_all();
}

TEST_MAIN(180, ONCE(deliveries), ONCE(round_trip))
