#include "test/system/broker/rig.h"

#include <signal.h>

static void publish(struct rig_client *client, const char *topic, const char *text)
{
	ck_assert(bus_publish(client->bus, topic, text, strlen(text)));
}

static void retain(struct rig_client *client, const char *topic, const char *text)
{
	ck_assert(bus_retain(client->bus, topic, text, strlen(text), 0));
}

START_TEST(events_reach_each_matching_subscription_once)
{
	bus_rig_start("600");

	struct rig_client *writer = bus_rig_join("writer"), *reader = bus_rig_join("reader");

	bus_rig_subscribe(reader, "a.*.c");
	publish(writer, "a.b.c", "1");
	publish(writer, "a.b", "2");
	publish(writer, "a.x.c", "3");
	bus_rig_expect(reader, "a.b.c=1;a.x.c=3;");

	struct bus_subscription *wide =
		bus_subscribe(reader->bus, "a.>", bus_rig_note_message, reader);

	ck_assert_int_eq(bus_rig_counter(reader, "reader", "subscriptions"), 2);
	publish(writer, "a.b", "4");
	publish(writer, "a.b.c", "5");
	bus_rig_expect(reader, "a.b=4;a.b.c=5;a.b.c=5;");
	bus_unsubscribe(wide);
	ck_assert_int_eq(bus_rig_counter(reader, "reader", "subscriptions"), 1);
	publish(writer, "a.b", "6");
	publish(writer, "a.b.c", "7");
	bus_rig_expect(reader, "a.b.c=7;");
	ck_assert(!bus_subscribe(reader->bus, "a.>.c", bus_rig_note_message, reader));
	ck_assert(!bus_publish(writer->bus, "a.*", "", 0));
	bus_rig_finish();
}

START_TEST(state_is_kept_marked_when_its_owner_goes_and_cleared)
{
	bus_rig_start("600");

	struct rig_client *link = bus_rig_join("link.wing1"), *early = bus_rig_join("early");

	bus_rig_subscribe(early, "vehicle.>");
	retain(link, "vehicle.wing1.status", "old");
	retain(link, "vehicle.wing1.status", "new");
	bus_rig_leave(link);
	bus_rig_expect(early, "vehicle.wing1.status=old state;vehicle.wing1.status=new state;"
			      "vehicle.wing1.status=new state orphaned;");

	/* Only the new subscription hears it again. */
	bus_rig_subscribe(early, "*.*.status");
	bus_rig_expect(early, "vehicle.wing1.status=new state orphaned;");
	bus_clear(early->bus, "vehicle.wing1.status");
	bus_rig_expect(early,
		       "vehicle.wing1.status= state cleared;vehicle.wing1.status= state cleared;");

	struct rig_client *late = bus_rig_join("late");

	bus_rig_subscribe(late, "vehicle.>");
	publish(early, "vehicle.end", "");
	bus_rig_expect(late, "vehicle.end=;");
	bus_rig_finish();
}

static void keep_stamp(void *context, const struct bus_message *message)
{
	*(int64_t *)context = message->stamp_ms;
}

START_TEST(all_comes_back_after_brokerd_restarts)
{
	int64_t stamp_ms = 0;

	bus_rig_start("600");

	struct rig_client *writer = bus_rig_join("writer"), *reader = bus_rig_join("reader");

	bus_rig_subscribe(reader, "kept");
	process_kill(bus_rig.brokerd);
	bus_rig_expect(reader, "lost;");
	bus_rig_expect(writer, "lost;");
	ck_assert(!bus_publish(writer->bus, "kept", "", 0));
	ck_assert(bus_retain_json(writer->bus, "kept", json_pack("[i]", 5), 1234));
	bus_subscribe(reader->bus, "kept", keep_stamp, &stamp_ms);

	struct rig_client *newcomer = bus_rig_open("newcomer");

	bus_rig_expect(newcomer, "lost;");
	process_restart(bus_rig.brokerd);
	bus_rig_expect(newcomer, "connected;");
	bus_rig_expect(reader, "connected;kept=[5] state;");
	RIG_UNTIL(stamp_ms);
	ck_assert_int_eq(stamp_ms, 1234);
	bus_rig_finish();
}

START_TEST(only_a_link_speaks_for_its_vehicle)
{
	bus_rig_start("600");

	struct rig_client *link = bus_rig_join("link.wing1"), *other = bus_rig_join("link.wing2");

	bus_rig_subscribe(link, "vehicle.>");
	retain(link, "vehicle.wing1.status", "true");
	retain(link, "vehicle.wing1.log", "mine");
	bus_rig_expect(link, "vehicle.wing1.status=true state;vehicle.wing1.log=mine state;");
	retain(other, "vehicle.wing1.status", "false");
	publish(other, "vehicle.wing1.telemetry", "false");
	bus_clear(other->bus, "vehicle.wing1.status");
	retain(other, "vehicle.wing1.log", "theirs");
	bus_clear(other->bus, "bus.peer.link.wing1");
	publish(other, "vehicle.wing2.telemetry", "own");
	bus_rig_expect(link, "vehicle.wing2.telemetry=own;");
	ck_assert_int_eq(bus_rig_counter(link, "link.wing2", "refused"), 5);
	ASSERT_CONTAINS(process_output(bus_rig.brokerd),
			"only link.wing1 may publish vehicle.wing1.status");
	bus_rig_finish();
}

START_TEST(arrivals_losses_and_restarts_are_announced)
{
	bus_rig_start("600");

	struct rig_client *link = bus_rig_join("link.a"), *watcher = bus_rig_join("watcher");

	bus_watch_named(watcher->bus, "link.*", bus_rig_note_peer, watcher);
	bus_rig_expect(watcher, "+link.a test 7 gps;");
	bus_rig_leave(link);
	bus_rig_join("link.a");
	bus_rig_expect(watcher, "-link.a test 7 gps;+link.a test 7 gps;");
	process_stop(bus_rig.brokerd);
	bus_rig_expect(watcher, "lost;-link.a test 7 gps;");
	bus_rig_finish();
}

START_TEST(a_name_in_use_is_refused_until_it_is_free)
{
	bus_rig_start("600");

	struct rig_client *first = bus_rig_join("jobd"), *second = bus_rig_open("jobd");

	bus_rig_expect(second,
		       test_text("refused: the name jobd is in use by process %d;", getpid()));
	ck_assert_int_eq(bus_rig_counter(first, "jobd", "pid"), getpid());
	bus_rig_leave(first);
	bus_rig_expect(second, "connected;");
	ck_assert_str_ne(bus_name(bus_rig_join(NULL)->bus), bus_name(bus_rig_join(NULL)->bus));
	bus_rig_finish();
}

START_TEST(a_frozen_brokerd_counts_as_lost)
{
	bus_rig_start("1");

	struct rig_client *client = bus_rig_join("client");

	kill(bus_rig.brokerd->pid, SIGSTOP);
	bus_rig_expect(client, "lost;");
	kill(bus_rig.brokerd->pid, SIGCONT);
	RIG_UNTIL(bus_is_connected(client->bus));
	bus_rig_finish();
}

START_TEST(a_second_brokerd_leaves_the_first_alone)
{
	bus_rig_start("600");

	struct outcome second = process_run(bus_rig.dir, ARGS("brokerd"));
	struct outcome deep =
		process_run(bus_rig.dir, ARGS("brokerd", "--check", "--dir",
					      test_text("%s/%0100d", bus_rig.dir, 0)));

	ck_assert_int_eq(second.status, 1);
	ASSERT_CONTAINS(second.output, "another brokerd is running");
	ck_assert_int_eq(deep.status, 2);
	ASSERT_CONTAINS(deep.output, "too long for a socket");
	bus_rig_join("client");
	bus_rig_finish();
}

TEST_MAIN(60, ONCE(events_reach_each_matching_subscription_once),
	  ONCE(state_is_kept_marked_when_its_owner_goes_and_cleared),
	  ONCE(all_comes_back_after_brokerd_restarts), ONCE(only_a_link_speaks_for_its_vehicle),
	  ONCE(arrivals_losses_and_restarts_are_announced),
	  ONCE(a_name_in_use_is_refused_until_it_is_free), ONCE(a_frozen_brokerd_counts_as_lost),
	  ONCE(a_second_brokerd_leaves_the_first_alone))
