/* A client that is wrong, slow or silent harms only itself. */
#include "test/support/bus_wire.h"
#include "test/system/broker/rig.h"

#include <stdlib.h>
#include <sys/resource.h>

enum where { FRESH, COMMANDS, TELEMETRY };

#define HELLO(text)                                                                     \
	{                                                                               \
		FRAME_HELLO, .topic = "", .payload = (text), .length = sizeof(text) - 1 \
	}
#define ON(type, text) (type), .topic = (text), .topic_length = sizeof(text) - 1

static const struct {
	const char *reason;
	enum where where;
	struct frame frame;
	size_t spoilt_at;
	uint8_t spoilt; /* unless 0, it is written over that byte */
} mistakes[] = {
	{ "version 71 is not the expected 1", FRESH, { ON(FRAME_BEAT, "") }, 0, 'G' },
	{ "came before the welcome", FRESH, { ON(FRAME_EVENT, "a") }, 0, 0 },
	{ "no session 1 to join", FRESH, { ON(FRAME_ATTACH, ""), .id = 1 }, 0, 0 },
	{ "bad registration", FRESH, HELLO("{"), 0, 0 },
	{ "a client's name is", FRESH, HELLO("{\"name\":\"a b\"}"), 0, 0 },
	{ "a client's class is", FRESH, HELLO("{\"name\":\"a\"}"), 0, 0 },
	{ "the broker's own", FRESH,
	  HELLO("{\"name\":\"brokerd\",\"class\":\"a\",\"version\":\"1\",\"features\":[]}"), 0, 0 },
	{ "no frame type 99", TELEMETRY, { ON(FRAME_EVENT, "a") }, 1, 99 },
	{ "over the limit", TELEMETRY, { ON(FRAME_EVENT, "a") }, 7, 255 },
	{ "not terminated", TELEMETRY, { ON(FRAME_EVENT, "a") }, FRAME_HEADER_SIZE + 1, 'x' },
	{ "a topic is", TELEMETRY, { ON(FRAME_EVENT, "a.*") }, 0, 0 },
	{ "a topic is", TELEMETRY, { ON(FRAME_STATE, "a\0b") }, 0, 0 },
	{ "belong on the telemetry", TELEMETRY, { ON(FRAME_REQUEST, "good echo") }, 0, 0 },
	{ "belong on the command", COMMANDS, { ON(FRAME_EVENT, "a") }, 0, 0 },
	{ "a pattern is", COMMANDS, { ON(FRAME_SUBSCRIBE, "a.>.b") }, 0, 0 },
	{ "a name and a verb", COMMANDS, { ON(FRAME_REQUEST, "jobd jobd command") }, 0, 0 },
	{ "the outcome 2", COMMANDS, { ON(FRAME_REPLY, "good"), .flags = BUS_NO_CLIENT }, 0, 0 },
};

static void expect_goodbye(int fd, const char *reason)
{
	struct frame *goodbye = bus_wire_expect(fd, FRAME_GOODBYE);

	ASSERT_CONTAINS(goodbye->payload, reason);
	ck_assert_int_le(read(fd, &(char){ 0 }, 1), 0);
	free(goodbye);
}

START_TEST(a_bad_frame_is_explained_and_ends_only_its_sender)
{
	uint8_t bytes[256];

	bus_rig_start("600");

	struct rig_client *good = bus_rig_join("good");
	struct bus_wire wire = bus_wire_join(bus_rig.dir, "bad");
	const int fds[] = { bus_wire_dial(bus_rig.dir), wire.commands, wire.telemetry };

	bus_rig_subscribe(good, "a.>");
	frame_encode(&mistakes[_i].frame, bytes);
	if (mistakes[_i].spoilt)
		bytes[mistakes[_i].spoilt_at] = mistakes[_i].spoilt;
	bus_wire_write(fds[mistakes[_i].where], bytes, frame_size(&mistakes[_i].frame));
	expect_goodbye(fds[mistakes[_i].where == FRESH ? FRESH : COMMANDS], mistakes[_i].reason);
	bus_publish(good->bus, "a.b", "fine", 4);
	bus_rig_expect(good, "a.b=fine;");
	bus_rig_finish();
}

START_TEST(only_the_client_that_was_asked_can_answer)
{
	bus_rig_start("600");

	struct rig_client *asker = bus_rig_join("asker"), *server = bus_rig_join("server");
	struct bus_wire other = bus_wire_join(bus_rig.dir, "other");
	struct frame reply = frame_of(FRAME_REPLY, "asker", "wrong", 5);

	bus_rig_ask(asker, "server", "hold", "", 60000);
	RIG_UNTIL(server->held);
	reply.id = server->held->sequence;
	bus_wire_send(other.commands, reply);
	bus_wire_subscribe(other, "barrier");
	bus_answer(server->held, "right", 5);
	bus_rig_expect(asker, "answer right;");
	bus_rig_finish();
}

static void count_event(void *context, const struct bus_message *message)
{
	*(int *)context += !message->retained;
}

START_TEST(a_stalled_reader_loses_events_but_gets_the_newest_state)
{
	static const char bulk[16 << 10];
	enum { EVENTS = 2000 };
	int heard = 0, kept = 0, states = 0, value = 0;

	bus_rig_start("600");

	struct rig_client *writer = bus_rig_join("writer"), *reader = bus_rig_join("reader");
	struct bus_wire stalled = bus_wire_join(bus_rig.dir, "stalled");

	bus_wire_subscribe(stalled, "load.*");
	bus_subscribe(reader->bus, "load.*", count_event, &heard);
	bus_rig_subscribe(reader, "end");
	for (int i = 1; i <= EVENTS; i++) {
		ck_assert(bus_publish(writer->bus, "load.event", bulk, sizeof(bulk)));
		bus_retain(writer->bus, "load.state", &i, sizeof(i), 0);
		RIG_UNTIL(i % 100 || heard == i);
	}
	bus_publish(writer->bus, "end", "", 0);
	bus_rig_expect(reader, "end=;");

	/* The writer's own queue replaces some values too. */
	int64_t published = bus_rig_counter(reader, "writer", "received") - EVENTS - 1;

	ck_assert_int_eq(bus_rig_counter(writer, "reader", "dropped"), 0);
	ck_assert_int_lt(bus_rig_counter(writer, "stalled", "queue_peak_bytes"), 9 << 20);
	ck_assert_int_gt(bus_rig_counter(writer, "stalled", "queue_peak_bytes"), 7 << 20);

	int64_t dropped = bus_rig_counter(writer, "stalled", "dropped");
	int64_t replaced = bus_rig_counter(writer, "stalled", "replaced");

	/* Its commands do not wait for its telemetry. */
	bus_rig_ask(writer, "stalled", "echo", "", 60000);
	bus_rig_counter(writer, "stalled", "sent");
	free(bus_wire_expect(stalled.commands, FRAME_REQUEST));
	while (kept + dropped < EVENTS || value < EVENTS) {
		struct frame *frame = bus_wire_next(stalled.telemetry);

		kept += frame->type == FRAME_EVENT;
		states += frame->type == FRAME_STATE;
		if (frame->type == FRAME_STATE)
			memcpy(&value, frame->payload, sizeof(value));
		free(frame);
	}
	ck_assert_int_eq(states + replaced, published);
	ck_assert_int_lt(states, published / 2);
	bus_rig_finish();
}

START_TEST(a_silent_client_is_dropped_and_one_that_beats_is_not)
{
	bus_rig_start("2");

	struct rig_client *idle = bus_rig_join("idle");
	struct bus_wire silent = bus_wire_join(bus_rig.dir, "silent");
	int nameless = bus_wire_dial(bus_rig.dir);

	bus_watch_named(idle->bus, "silent", bus_rig_note_peer, idle);
	bus_rig_expect(idle, "+silent test 1 (null);-silent test 1 (null);");
	expect_goodbye(silent.commands, "nothing was heard");
	expect_goodbye(nameless, "nothing was heard");
	ck_assert_int_ge(bus_rig_counter(idle, "idle", "connected_s"), 2);
	bus_rig_finish();
}

static void retain_megabytes(struct bus_wire wire, const char *name, int count)
{
	static const char bulk[(1 << 20) - 1024];

	for (int i = 0; i < count; i++)
		bus_wire_send(wire.telemetry, frame_of(FRAME_STATE, test_text("%s.%d", name, i),
						       bulk, sizeof(bulk)));
}

START_TEST(retained_state_is_bounded_and_orphans_give_way)
{
	bus_rig_start("600");

	struct rig_client *watcher = bus_rig_join("watcher");

	for (int life = 0; life < 6; life++) {
		const char *name = test_text("hoarder%d", life);
		struct bus_wire wire = bus_wire_join(bus_rig.dir, name);

		retain_megabytes(wire, name, 17);

		struct frame *notice = bus_wire_expect(wire.commands, FRAME_NOTICE);

		ASSERT_CONTAINS(notice->payload, test_text("no room to retain %s.16", name));
		ck_assert_int_eq(bus_rig_counter(watcher, name, "retained"), 16);
		free(notice);
		close(wire.commands);
		close(wire.telemetry);
		RIG_UNTIL(bus_rig_counter(watcher, name, "retained") < 0);
	}
	bus_rig_subscribe(watcher, "hoarder0.*");
	bus_rig_subscribe(watcher, "hoarder5.0");
	bus_rig_expect(watcher, "hoarder5.0= state orphaned;");
	bus_rig_finish();
}

START_TEST(routing_survives_more_topics_than_are_cached)
{
	enum { TOPICS = 40000 };
	int heard = 0;

	bus_rig_start("600");

	struct rig_client *client = bus_rig_join("client");

	bus_retain(client->bus, "kept", "yes", 3, 0);
	bus_subscribe(client->bus, "many.*", count_event, &heard);
	bus_rig_counter(client, "client", "subscriptions");
	for (int i = 0; i < TOPICS; i++)
		bus_publish(client->bus, test_text("many.%d", i), "", 0);
	RIG_UNTIL(heard == TOPICS);
	bus_rig_subscribe(client, "kept");
	bus_rig_expect(client, "kept=yes state;");
	bus_rig_finish();
}

START_TEST(open_requests_are_charged_to_the_asker_and_leave_room_for_urgent_ones)
{
	bus_rig_start("600");

	struct rig_client *asker = bus_rig_join("asker"), *other = bus_rig_join("other");
	struct bus_request request = { "mute", "echo", 60000, false, bus_rig_note_reply, asker };

	bus_wire_join(bus_rig.dir, "mute");
	for (int i = 0; i <= 4096; i++)
		bus_request(asker->bus, &request, NULL, 0);
	bus_rig_expect(asker, "not sent: too many requests are waiting;");
	request.to = "other";
	request.urgent = true;
	bus_request(asker->bus, &request, "land", 4);
	bus_rig_expect(asker, "answer land;");
	bus_rig_ask(other, "mute", "echo", "", 60000);
	ck_assert_int_eq(bus_rig_counter(other, "mute", "sent"), 4097);
	bus_rig_finish();
}

static void answer_at_length(void *context UNUSED, struct bus_call *call)
{
	static char bulk[BUS_MAX_PAYLOAD];

	bus_answer(call, bulk, sizeof(bulk));
}

START_TEST(an_asker_that_never_reads_its_answers_is_dropped)
{
	struct frame request = frame_of(FRAME_REQUEST, "server fetch", NULL, 0);

	bus_rig_start("600");

	struct rig_client *server = bus_rig_join("server");
	struct bus_wire deaf = bus_wire_join(bus_rig.dir, "deaf");

	bus_serve(server->bus, "fetch", answer_at_length, NULL);
	request.time_ms = NEVER;
	for (request.id = 1; bus_rig_counter(server, "deaf", "pid") > 0; request.id++) {
		ck_assert_uint_lt(request.id, 30);
		bus_wire_send(deaf.commands, request);
		RIG_UNTIL(bus_rig_counter(server, "deaf", "sent") == (int64_t)request.id ||
			  bus_rig_counter(server, "deaf", "sent") < 0);
	}
	ASSERT_CONTAINS(process_output(bus_rig.brokerd), "dropped deaf: over 96 MiB lay unread");
	ck_assert_str_eq(server->notes, "");
	bus_rig_finish();
}

START_TEST(out_of_descriptors_it_serves_those_it_has)
{
	int crowd[40];

	bus_rig_start("10");

	struct rig_client *early = bus_rig_join("early");

	ck_assert_int_eq(
		prlimit(bus_rig.brokerd->pid, RLIMIT_NOFILE, &(struct rlimit){ 32, 32 }, NULL), 0);
	for (size_t i = 0; i < ARRAY_LEN(crowd); i++)
		crowd[i] = bus_wire_dial(bus_rig.dir);
	RIG_UNTIL(process_printed(bus_rig.brokerd, "cannot take a new client"));
	ck_assert_int_eq(bus_rig_counter(early, "early", "pid"), getpid());
	for (size_t i = 0; i < ARRAY_LEN(crowd); i++)
		close(crowd[i]);

	struct rig_client *late = bus_rig_open("late");

	RIG_UNTIL(bus_is_connected(late->bus));
	bus_rig_finish();
}

static void count_peer(void *context, const struct bus_peer *peer)
{
	*(int *)context += peer->present ? 1 : -1;
}

START_TEST(a_thousand_links_fit_under_the_usual_descriptor_limit)
{
	enum { LINKS = 1000 };
	struct rlimit limit;
	int present = 0, heard = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max < 3 * LINKS)
		test_skip("the hard limit on descriptors is below %d", 3 * LINKS);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, limit.rlim_max });
	bus_rig_start("600");
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });

	struct rig_client *jobd = bus_rig_join("jobd");

	bus_subscribe(jobd->bus, "vehicle.*.telemetry", count_event, &heard);
	bus_watch_named(jobd->bus, "link.*", count_peer, &present);
	bus_rig_counter(jobd, "jobd", "subscriptions");
	for (int i = 0; i < LINKS; i++)
		bus_wire_send(bus_wire_join(bus_rig.dir, test_text("link.v%d", i)).telemetry,
			      frame_of(FRAME_EVENT, test_text("vehicle.v%d.telemetry", i), "", 0));
	RIG_UNTIL(present == LINKS && heard == LINKS);
	ck_assert_int_eq(bus_rig_counter(jobd, "link.v999", "received"), 1);
	bus_rig_finish();
}

TEST_MAIN(60, EACH(a_bad_frame_is_explained_and_ends_only_its_sender, mistakes),
	  ONCE(only_the_client_that_was_asked_can_answer),
	  ONCE(a_stalled_reader_loses_events_but_gets_the_newest_state),
	  ONCE(a_silent_client_is_dropped_and_one_that_beats_is_not),
	  ONCE(retained_state_is_bounded_and_orphans_give_way),
	  ONCE(routing_survives_more_topics_than_are_cached),
	  ONCE(open_requests_are_charged_to_the_asker_and_leave_room_for_urgent_ones),
	  ONCE(an_asker_that_never_reads_its_answers_is_dropped),
	  ONCE(out_of_descriptors_it_serves_those_it_has),
	  ONCE(a_thousand_links_fit_under_the_usual_descriptor_limit))
