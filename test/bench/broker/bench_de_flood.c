/* How long a hold takes from the API to the link while the module port is flooded. The flooder
 * takes a core wherever it aims, so one case aims it at a socket that is not brokerd's. */
#include "libcommon/de/protocol.h"
#include "test/support/de_peer.h"
#include "test/support/quantile.h"
#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { ROUNDS = 10, PER_ROUND = 100, SAMPLES = ROUNDS * PER_ROUND, MAX_FLOOD = 20000000 };
enum load { QUIET, ELSEWHERE, MESSAGES, GARBAGE, LOADS };
static const char *const names[] = { "quiet", "flood at another socket", "flood of messages",
				     "flood of garbage" };

struct flood {
	struct de_peer *peer;
	enum load load;
	atomic_bool stop;
	int64_t sent;
};

static void *pour(void *context)
{
	static const char message[] = "{\"GU\":\"x\",\"ty\":\"g\",\"mt\":7,\"ms\":{\"a\":1}}";
	struct flood *flood = context;
	uint8_t noise[1400];

	arc4random_buf(noise, sizeof(noise));
	for (; flood->load != QUIET && !flood->stop && flood->sent < MAX_FLOOD; flood->sent++)
		if (flood->load == GARBAGE)
			de_peer_send_chunk(flood->peer, flood->sent % 5 - 1, noise,
					   flood->sent % sizeof(noise));
		else
			de_peer_send_chunk(flood->peer, 0xffff, message, strlen(message));
	return NULL;
}

static void measure(struct stack *stack, struct scripted_link *link, double *samples_ns)
{
	for (int i = 0; i < PER_ROUND; i++) {
		int64_t began_ns = clock_now_ns();

		api_call(&stack->admin, "POST", "/drones/quad1/hold", "{}");
		samples_ns[i] = (double)(scripted_link_heard_ns(link, COMMAND_HOLD) - began_ns);
		ck_assert_double_gt(samples_ns[i], 0);
	}
}

START_TEST(a_hold_under_flood)
{
	static double samples_ns[LOADS][SAMPLES];
	int64_t sent[LOADS] = { 0 }, spent_ms[LOADS] = { 0 };
	struct stack stack = { .dir = test_folder() };
	char sink_address[ADDRESS_TEXT_SIZE];

	stack.brokerd = process_start(
		stack.dir, ARGS("brokerd", "--de-listen", ":0=quad1", "--silence", "600"));
	stack.jobd = process_start(stack.dir, ARGS("jobd"));
	stack_start_fleetd(&stack, NULL);

	struct scripted_link *link = scripted_link_start(stack.dir, "quad1");
	struct event_base *base = must(event_base_new());
	struct bus *uplinkd = bus_open(
		base,
		&(struct bus_options){ .dir = stack.dir, .class_name = "bench", .quiet = true });
	struct de_peer *sink = de_peer_join(stack.brokerd->address, "sink", "gen", "[7]");
	struct address own = address_of_socket(sink->fd);

	/* With the uplink online, the flood also reaches the bus. */
	bus_retain_json(uplinkd, "de.quad1.uplink", json_pack("{si}", "state", DE_UPLINK_ONLINE),
			0);
	LOOP_UNTIL(base, de_peer_poll(sink, 0), 20);
	WAIT_UNTIL(api_call(&stack.admin, "POST", "/drones/quad1/hold", "{}").status == 200, 20);
	for (size_t run = 0; run < (size_t)ROUNDS * LOADS; run++) {
		struct flood flood = { .load = run % LOADS };
		int64_t began_ms = clock_now_ms();
		pthread_t thread;

		flood.peer =
			de_peer_open(flood.load == ELSEWHERE ? address_format(&own, sink_address)
							     : stack.brokerd->address,
				     NULL);
		de_peer_introduce(sink, "sink", "gen", "[7]");
		ck_assert(pthread_create(&thread, NULL, pour, &flood) == 0);
		measure(&stack, link, samples_ns[flood.load] + run / LOADS * PER_ROUND);
		flood.stop = true;
		pthread_join(thread, NULL);
		sent[flood.load] += flood.sent;
		spent_ms[flood.load] += clock_now_ms() - began_ms;
		de_peer_close(flood.peer);
	}
	printf("\n%-26s %12s %8s %8s\n", "hold, API to link", "datagrams/s", "p50 us", "p99 us");
	for (enum load load = QUIET; load < LOADS; load++) {
		printf("%-26s %12.0f %8.0f %8.0f\n", names[load],
		       (double)sent[load] * 1000 / (double)spent_ms[load],
		       quantile(samples_ns[load], SAMPLES, 0.50) / 1000,
		       quantile(samples_ns[load], SAMPLES, 0.99) / 1000);
	}
	fflush(stdout);
	de_peer_close(sink);
	bus_close(uplinkd);
	event_base_free(base);
	scripted_link_stop(link);
	process_stop_all();
}
END_TEST

TEST_MAIN(300, ONCE(a_hold_under_flood))
