#include "test/system/broker/rig.h"

#include <signal.h>
#include <stdlib.h>

enum { LONG_MS = 60000 };

START_TEST(a_request_names_its_sender_and_may_be_answered_later)
{
	bus_rig_start("600");

	struct rig_client *server = bus_rig_join("server"), *asker = bus_rig_open("asker");

	bus_rig_ask(asker, "server", "echo", "at once", LONG_MS);
	bus_rig_expect(asker, "connected;answer at once;");
	bus_rig_expect(server, "echo from asker (test);");
	bus_rig_ask(asker, "server", "hold", "{\"n\":4}", LONG_MS);
	bus_rig_ask(asker, "server", "echo", "second", LONG_MS);
	bus_rig_expect(asker, "answer second;");
	ck_assert_int_eq(json_get_integer(bus_call_json(server->held), "n"), 4);
	bus_answer_json(server->held, json_pack("[s]", "first"));
	bus_rig_expect(asker, "answer [\"first\"];");
	bus_rig_finish();
}

static const struct {
	const char *to, *verb;
	int64_t timeout_ms;
	enum bus_outcome outcome;
} undelivered[] = {
	{ "nobody", "echo", LONG_MS, BUS_NO_CLIENT },
	{ "link.a", "dance", LONG_MS, BUS_NO_VERB },
	{ BUS_BROKER, "dance", LONG_MS, BUS_NO_VERB },
	{ "link.a", "command", LONG_MS, BUS_FORBIDDEN },
	{ "link.a", "echo", 0, BUS_EXPIRED },
	{ "link a", "echo", LONG_MS, BUS_INVALID },
};

START_TEST(what_is_not_delivered_says_why)
{
	bus_rig_start("600");

	struct rig_client *link = bus_rig_join("link.a"), *asker = bus_rig_join("fleetd");
	struct rig_client *jobd = bus_rig_join("jobd");

	bus_rig_ask(asker, undelivered[_i].to, undelivered[_i].verb, "",
		    undelivered[_i].timeout_ms);
	ck_assert_str_eq(asker->notes, "");
	bus_rig_expect(asker,
		       test_text("not sent: %s;", bus_outcome_text(undelivered[_i].outcome)));
	bus_rig_ask(jobd, "link.a", "command", "land", LONG_MS);
	bus_rig_expect(jobd, "answer land;");
	bus_rig_expect(link, "command from jobd (test);");
	bus_rig_finish();
}

static struct bus_call *held_call(struct rig_client *asker, struct rig_client *server)
{
	server->held = NULL;
	bus_rig_ask(asker, bus_name(server->bus), "hold", "", LONG_MS);
	RIG_UNTIL(server->held);
	return server->held;
}

START_TEST(a_loss_after_sending_is_unknown_and_a_late_answer_is_safe)
{
	bus_rig_start("600");

	struct rig_client *asker = bus_rig_join("asker"), *server = bus_rig_join("server");
	struct bus_call *call = held_call(asker, server);

	bus_rig_leave(server);
	bus_answer(call, "late", 4);
	bus_rig_expect(asker, "unknown: the client left the bus before it answered;");

	server = bus_rig_join("server");
	call = held_call(asker, server);
	bus_rig_leave(asker);
	asker = bus_rig_join("asker");

	struct bus_call *next = held_call(asker, server);

	ck_assert_uint_gt(next->sequence, call->sequence);
	bus_answer(call, "for the last life", 17);
	bus_rig_ask(asker, "server", "echo", "own", LONG_MS);
	bus_rig_expect(asker, "answer own;");
	process_kill(bus_rig.brokerd);
	bus_rig_expect(asker, "lost;unknown: brokerd was lost before the answer came;");
	bus_answer(next, "late", 4);
	bus_rig_ask(asker, "server", "echo", "", LONG_MS);
	bus_rig_expect(asker, "not sent: there is no connection to brokerd;");
	bus_rig_finish();
}

START_TEST(an_expired_or_cancelled_request_is_not_played)
{
	bus_rig_start("600");

	struct rig_client *asker = bus_rig_join("asker"), *server = bus_rig_join("server");
	const struct bus_request urgent = {
		"server", "command", 50, true, bus_rig_note_reply, asker
	};

	kill(bus_rig.brokerd->pid, SIGSTOP);
	bus_request(asker->bus, &urgent, NULL, 0);
	bus_rig_expect(asker, "unknown: no answer came in time;");
	kill(bus_rig.brokerd->pid, SIGCONT);
	bus_cancel(bus_rig_ask(asker, "server", "command", "", LONG_MS));

	/* This one expires in the server's own socket. */
	bus_request(asker->bus, &urgent, NULL, 0);
	usleep(60000);
	RIG_UNTIL(*asker->notes);
	asker->notes[0] = '\0';
	bus_rig_ask(asker, "server", "echo", "last", LONG_MS);
	bus_rig_expect(asker, "answer last;");
	bus_rig_expect(server, "echo from asker (test);");
	bus_rig_finish();
}

struct arrivals {
	int count, urgent_at;
};

static void count_arrival(void *context, struct bus_call *call)
{
	struct arrivals *arrivals = context;

	arrivals->count++;
	if (call->urgent)
		arrivals->urgent_at = arrivals->count;
	bus_answer(call, NULL, 0);
}

START_TEST(an_urgent_request_passes_a_full_queue)
{
	static const char bulk[64 << 10];
	struct arrivals arrivals = { 0 };

	bus_rig_start("600");

	struct rig_client *asker = bus_rig_join("asker"), *server = bus_rig_join("server");
	struct bus_request request = { "server", "bulk", LONG_MS, false, NULL, asker };

	bus_serve(server->bus, NULL, count_arrival, &arrivals);
	kill(bus_rig.brokerd->pid, SIGSTOP);
	for (int i = 0; i < 200; i++)
		bus_request(asker->bus, &request, bulk, sizeof(bulk));
	request.on_reply = bus_rig_note_reply;
	bus_request(asker->bus, &request, bulk, sizeof(bulk));
	bus_rig_expect(asker, "not sent: too many requests are waiting;");
	request.urgent = true;
	bus_request(asker->bus, &request, NULL, 0);
	kill(bus_rig.brokerd->pid, SIGCONT);
	bus_rig_expect(asker, "answer ;");
	ck_assert_int_le(arrivals.urgent_at, 5);
	RIG_UNTIL(arrivals.count > 100);
	bus_rig_finish();
}

static void check_largest(void *context, const struct bus_reply *reply)
{
	char **sent = context;

	ck_assert_uint_eq(reply->length, BUS_MAX_PAYLOAD);
	ck_assert(memcmp(reply->payload, *sent, BUS_MAX_PAYLOAD) == 0);
	free(*sent);
	*sent = NULL;
}

START_TEST(the_largest_payload_arrives_whole)
{
	char *sent = xmalloc(BUS_MAX_PAYLOAD + 1);

	bus_rig_start("600");

	struct rig_client *client = bus_rig_join("client");
	struct bus_request request = {
		"client", "echo", LONG_MS, false, bus_rig_note_reply, client
	};

	arc4random_buf(sent, BUS_MAX_PAYLOAD + 1);
	bus_request(client->bus, &request, sent, BUS_MAX_PAYLOAD + 1);
	bus_rig_expect(client, "not sent: the request's name, verb or size is not valid;");
	request.on_reply = check_largest;
	request.context = &sent;
	bus_request(client->bus, &request, sent, BUS_MAX_PAYLOAD);
	RIG_UNTIL(!sent);
	bus_rig_finish();
}

TEST_MAIN(60, ONCE(a_request_names_its_sender_and_may_be_answered_later),
	  EACH(what_is_not_delivered_says_why, undelivered),
	  ONCE(a_loss_after_sending_is_unknown_and_a_late_answer_is_safe),
	  ONCE(an_expired_or_cancelled_request_is_not_played),
	  ONCE(an_urgent_request_passes_a_full_queue), ONCE(the_largest_payload_arrives_whole))
