/* Modules on the sockets of a real brokerd. */
#include "test/support/fixture.h"
#include "test/support/network.h"
#include "test/system/broker/de_rig.h"

#include <net/if.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#define SHORT(type) "{\"GU\":\"x\",\"ty\":\"uv\",\"mt\":" #type ",\"ms\":{}}"

static const char *const *const transports[] = { &de_rig.udp, &de_rig.local };

static void expect_bytes(struct de_peer *peer, const char *bytes, size_t length)
{
	de_peer_receive(peer);
	ck_assert_uint_eq(peer->length, length);
	ck_assert(memcmp(peer->message, bytes, length) == 0);
}

/* The broker's socket may be as small as the system's default, so the sender waits for it. */
static void send_long(struct de_peer *peer, const char *message, size_t length)
{
	for (size_t at = 0; at < length; at += 8192) {
		bool last = length - at <= 8192;

		de_peer_send_chunk(peer, last ? 0xffff : at / 8192, message + at,
				   last ? length - at : 8192);
		if (at / 8192 % 12 == 11)
			de_rig_status("rover1");
	}
}

START_TEST(each_transport_carries_the_same_bytes)
{
	de_rig_start(NULL);

	struct de_peer *receiver = de_rig_join(*transports[_i], "receiver", "[7]");
	char *message = de_rig_long_message(7, 3 << 20);

	for (size_t i = 0; i < ARRAY_LEN(transports); i++) {
		struct de_peer *sender = de_rig_join(*transports[i], test_text("s%zu", i), "[]");

		ASSERT_CONTAINS(sender->message, "\"f\":{\"gr\":\"1\",\"sd\":\"rover1\"}");
		de_peer_send(sender, SHORT(7));
		send_long(sender, message, 3 << 20);
		de_peer_send(sender, SHORT(7));
		expect_bytes(receiver, SHORT(7), strlen(SHORT(7)));
		expect_bytes(receiver, message, 3 << 20);
		expect_bytes(receiver, SHORT(7), strlen(SHORT(7)));
		de_peer_close(sender);
	}
	free(message);
	de_peer_close(receiver);
	de_rig_finish();
}
END_TEST

/* brokerd is stopped meanwhile, so that it finds them all waiting. */
START_TEST(a_burst_arrives_apart_and_in_order)
{
	const char *messages[120];

	de_rig_start(NULL);

	struct de_peer *peers[] = { de_rig_join(*transports[_i], "first", "[7]"),
				    de_rig_join(de_rig.udp, "second", "[7]") };

	kill(de_rig.brokerd->pid, SIGSTOP);
	for (size_t i = 0; i < ARRAY_LEN(messages); i++) {
		messages[i] = test_text("{\"GU\":\"x\",\"ty\":\"uv\",\"mt\":7,\"ms\":%zu%s}", i,
					i % 47 == 0 ? " " : "");
		de_peer_send(peers[1], messages[i]);
	}
	kill(de_rig.brokerd->pid, SIGCONT);
	for (size_t k = 0; k < ARRAY_LEN(peers); k++) {
		for (size_t i = 0; i < ARRAY_LEN(messages); i++)
			ck_assert_str_eq(de_peer_receive(peers[k]), messages[i]);
		de_peer_close(peers[k]);
	}
	ck_assert_int_eq(json_get_integer(de_rig_module("second"), "sent"),
			 1 + ARRAY_LEN(messages));
	de_rig_finish();
}
END_TEST

START_TEST(a_burst_survives_a_path_that_must_fragment_it)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_mtu = 576 };

	network_isolate();
	de_rig_start(NULL);

	char *message = de_rig_long_message(7, 1000);
	struct de_peer *peer = de_rig_join(de_rig.udp, "peer", "[7]");

	ck_assert(ioctl(peer->fd, SIOCSIFMTU, &loopback) == 0);
	kill(de_rig.brokerd->pid, SIGSTOP);
	for (int i = 0; i < 40; i++) {
		message[999] = (char)i;
		de_peer_send_bytes(peer, message, 1000, 0);
	}
	kill(de_rig.brokerd->pid, SIGCONT);
	for (int i = 0; i < 40; i++) {
		message[999] = (char)i;
		expect_bytes(peer, message, 1000);
	}
	free(message);
	de_peer_close(peer);
	de_rig_finish();
}
END_TEST

/* None of the eight reads until the short message has arrived, so that cannot have waited. */
START_TEST(a_long_message_to_eight_holds_up_nobody)
{
	struct de_peer *receivers[8];

	de_rig_start(NULL);
	for (size_t i = 0; i < ARRAY_LEN(receivers); i++)
		receivers[i] = de_rig_join(de_rig.udp, test_text("r%zu", i), "[7]");

	struct de_peer *other = de_rig_join(de_rig.udp, "other", "[8]");
	char *message = de_rig_long_message(7, 1 << 20);

	send_long(other, message, 1 << 20);
	de_peer_send(other, SHORT(8));
	ck_assert_str_eq(de_peer_receive(other), SHORT(8));
	ck_assert_int_gt(json_get_integer(de_rig_module("r0"), "queued_bytes"), 1 << 20);
	for (size_t i = 0; i < ARRAY_LEN(receivers); i++) {
		expect_bytes(receivers[i], message, 1 << 20);
		de_peer_close(receivers[i]);
	}
	free(message);
	de_peer_close(other);
	de_rig_finish();
}
END_TEST

START_TEST(a_module_that_stops_reading_harms_only_itself)
{
	de_rig_start(NULL);

	struct de_peer *stuck = de_rig_join(*transports[_i], "stuck", "[7]");
	struct de_peer *readers[] = { de_rig_join(de_rig.udp, "r0", "[7]"),
				      de_rig_join(de_rig.local, "r1", "[7]") };
	char *message = de_rig_long_message(7, 8000);

	/* In bursts, because on a busy machine each wait for the port costs a turn of the
	 * scheduler. */
	for (int first = 0; first < 1200; first += 6) {
		for (int i = first; i < first + 6; i++) {
			message[7999] = (char)i;
			de_peer_send_bytes(readers[0], message, 8000, 0);
		}
		for (int i = first; i < first + 6; i++) {
			message[7999] = (char)i;
			for (size_t k = 0; k < ARRAY_LEN(readers); k++)
				expect_bytes(readers[k], message, 8000);
		}
	}
	ck_assert_int_gt(json_get_integer(de_rig_module("stuck"), "dropped"), 0);
	ck_assert_int_le(json_get_integer(de_rig_module("stuck"), "queue_peak_bytes"), 8 << 20);
	for (size_t k = 0; k < ARRAY_LEN(readers); k++) {
		ck_assert_int_eq(json_get_integer(de_rig_module(test_text("r%zu", k)), "dropped"),
				 0);
		de_peer_close(readers[k]);
	}
	free(message);
	de_peer_close(stuck);
	de_rig_finish();
}
END_TEST

START_TEST(a_module_that_died_inside_a_message_gets_the_next_one_clean)
{
	de_rig_start(NULL);

	struct de_peer *peer = de_peer_join(de_rig.udp, "sleeper", "gen", "[7]");
	char *message = de_rig_long_message(7, 1 << 20);

	send_long(peer, message, 1 << 20);
	WAIT_UNTIL(process_printed(de_rig.brokerd, "module sleeper is not responding"), 20);
	ck_assert_int_eq(json_get_integer(de_rig_module("sleeper"), "dropped"), 1);
	de_peer_send(peer, SHORT(7));
	de_peer_introduce(peer, "sleeper", "gen", "[7]");
	ck_assert(strncmp(de_peer_receive(peer), "{\"ty\":\"uv\",\"mt\":9100,", 21) == 0);
	de_peer_send(peer, SHORT(7));
	ck_assert_str_eq(de_peer_receive(peer), SHORT(7));
	free(message);
	de_peer_close(peer);
	de_rig_finish();
}
END_TEST

START_TEST(two_hosts_on_one_port_number_never_mix)
{
	char text[ADDRESS_TEXT_SIZE];

	de_rig_start(NULL);

	struct de_peer *first = de_rig_join(de_rig.udp, "first", "[7]");
	struct address own = address_of_socket(first->fd);
	struct de_peer *second = de_peer_open(
		de_rig.udp, test_text("127.0.0.2%s", strchr(address_format(&own, text), ':')));
	static const char head[] = "{\"GU\":\"x\",\"ty\":\"uv\",\"mt\":7,\"ms\":\"";

	de_peer_send_chunk(first, 0, head, strlen(head));
	de_peer_send_chunk(second, 0, head, strlen(head));
	de_peer_send_chunk(first, 1, "1", 1);
	de_peer_send_chunk(second, 2, "2", 1);
	de_peer_send_chunk(second, 0xffff, "2\"}", 3);
	ck_assert(sendto(second->fd, "x", 1, 0, &second->broker.any, second->broker.length) == 1);
	de_peer_send_chunk(first, 0xffff, "1\"}", 3);
	ck_assert_str_eq(de_peer_receive(first), test_text("%s11\"}", head));
	ck_assert_int_eq(de_rig_count("gaps"), 1);
	ck_assert_int_eq(de_rig_count("malformed"), 1);
	de_peer_close(first);
	de_peer_close(second);
	de_rig_finish();
}
END_TEST

START_TEST(nothing_crosses_between_vehicles)
{
	de_rig_start(ARGS("--de-listen", ":0=wing1", "--de-party", "77=wing1"));
	DE_UNTIL(de_rig_status("wing1"));

	struct de_peer *wing =
		de_rig_join(json_get_text(de_rig_status("wing1"), "listen"), "same", "[7,8]");
	struct de_peer *rover = de_rig_join(de_rig.udp, "same", "[7,8]");

	ASSERT_CONTAINS(wing->message, "\"sd\":\"77\"");
	de_peer_send(rover, SHORT(7));
	ck_assert_str_eq(de_peer_receive(rover), SHORT(7));
	de_peer_send(wing, SHORT(8));
	ck_assert_str_eq(de_peer_receive(wing), SHORT(8));
	de_peer_close(wing);
	de_peer_close(rover);
	de_rig_finish();
}
END_TEST

START_TEST(only_an_abandoned_socket_is_replaced)
{
	de_rig_start(NULL);

	const char *file = test_file(de_rig.dir, "precious", "kept");

	process_expect(process_run(test_folder(), ARGS("brokerd", "--de-socket", file)), 1,
		       "in use");
	ck_assert_str_eq(fixture_text(file), "kept");
	process_expect(process_run(test_folder(), ARGS("brokerd", "--de-socket", de_rig.local)), 1,
		       "in use");
	process_kill(de_rig.brokerd);
	process_restart(de_rig.brokerd);
	de_peer_close(de_rig_join(de_rig.local, "again", "[]"));
	de_rig_finish();
}
END_TEST

TEST_MAIN(90, EACH(each_transport_carries_the_same_bytes, transports),
	  EACH(a_burst_arrives_apart_and_in_order, transports),
	  ONCE(a_burst_survives_a_path_that_must_fragment_it),
	  ONCE(a_long_message_to_eight_holds_up_nobody),
	  EACH(a_module_that_stops_reading_harms_only_itself, transports),
	  ONCE(a_module_that_died_inside_a_message_gets_the_next_one_clean),
	  ONCE(two_hosts_on_one_port_number_never_mix), ONCE(nothing_crosses_between_vehicles),
	  ONCE(only_an_abandoned_socket_is_replaced))
