#include "libcommon/link/peer.h"
#include "libcommon/transport/transport.h"
#include "test/support/network.h"
#include "test/support/test.h"

#include <event2/event.h>

static struct event_base *base;
static struct transport *transport;
static char received[64];
static int restarts;

static enum transport_verdict on_bytes(UNUSED void *context, const struct address *from,
				       const uint8_t *bytes, size_t length)
{
	TEXT_SET(received, "%.*s", (int)length, bytes);
	if (from)
		transport_send(transport, from, (const uint8_t *)"!", 1);
	return TRANSPORT_VALID;
}

static void on_restart(UNUSED void *context)
{
	restarts++;
}

static const struct transport_events events = { on_bytes, on_restart, NULL };

static void start(struct transport_options options)
{
	struct error error;

	base = event_base_new();
	transport = transport_open(base, &options, &events, &error);
	ck_assert_msg(transport, "%s", error.text);
}

static void finish(void)
{
	transport_close(transport);
	event_base_free(base);
}

static const char *local_end(void)
{
	return strrchr(transport->description, ' ') + 1;
}

static void say(int fd, const char *text)
{
	struct address to = network_address(local_end());

	ck_assert_int_gt(sendto(fd, text, strlen(text), 0, &to.any, to.length), 0);
}

static bool is_asked(int fd)
{
	char byte;

	transport_send(transport, &transport->named_peer, (const uint8_t *)"?", 1);
	return recv(fd, &byte, 1, MSG_DONTWAIT) == 1;
}

START_TEST(udp_hears_and_answers_many_peers)
{
	int named = network_listen("127.0.0.1:0", SOCK_DGRAM);
	int peers[20];
	char byte;

	start((struct transport_options){ .udp = network_name(named) });
	WAIT_UNTIL(is_asked(named), 10);
	for (size_t i = 0; i < ARRAY_LEN(peers); i++)
		say(peers[i] = network_listen("127.0.0.2:0", SOCK_DGRAM), "frame");
	for (size_t i = 0; i < ARRAY_LEN(peers); i++)
		LOOP_UNTIL(base, recv(peers[i], &byte, 1, MSG_DONTWAIT) == 1, 10);
	finish();
}
END_TEST

START_TEST(the_peer_is_whoever_sends_valid_frames)
{
	const struct address bridge = network_address("127.0.0.2:1");
	const struct address other = network_address("127.0.0.3:1");
	struct udp_peer peer = { .sender = bridge };

	ck_assert(udp_peer_admits(&peer, &other, 1000));
	ck_assert(udp_peer_learn(&peer, 1000) && !udp_peer_learn(&peer, 2000));
	udp_peer_identified(&peer, true, 2000);
	ck_assert(!udp_peer_admits(&peer, &other, 4999) && udp_peer_admits(&peer, &other, 5000));

	peer.sender = other;
	ck_assert(udp_peer_learn(&peer, 5000) && !udp_peer_admits(&peer, &bridge, 5000));
	udp_peer_identified(&peer, false, 5100);
	ck_assert(!udp_peer_learn(&peer, 5100) && address_equal(&peer.current, &bridge));
	ck_assert(udp_peer_admits(&peer, &bridge, 5100) && !udp_peer_admits(&peer, &other, 11000));
}
END_TEST

START_TEST(udp_binds_the_port_that_it_talks_to_unless_taken)
{
	int holder = network_listen("127.0.0.1:0", SOCK_DGRAM);
	const char *wanted = network_name(holder);
	struct transport_options options = { .udp = test_text("127.0.0.2%s", strchr(wanted, ':')) };
	struct error error;

	start(options);
	ck_assert_str_ne(local_end(), wanted);
	ck_assert(!transport_open(base,
				  &(struct transport_options){ .udp = options.udp, .bind = wanted },
				  &events, &error));
	ASSERT_CONTAINS(error.text, wanted);
	finish();

	close(holder);
	start(options);
	ck_assert_str_eq(local_end(), wanted);
	finish();
}
END_TEST

static bool accepts(int listener, int *fd)
{
	*fd = accept(listener, NULL, NULL);
	return *fd >= 0;
}

START_TEST(tcp_connects_again)
{
	int listener = network_listen("127.0.0.1:0", SOCK_STREAM);
	int fd;

	start((struct transport_options){ .tcp = network_name(listener) });
	for (int round = 1; round <= 2; round++) {
		LOOP_UNTIL(base, accepts(listener, &fd), 15);
		LOOP_UNTIL(base, is_asked(fd), 10);
		ck_assert_int_eq(restarts, round);
		received[0] = '\0';
		ck_assert_int_eq(write(fd, "FRAME", 5), 5);
		LOOP_UNTIL(base, strcmp(received, "FRAME") == 0, 10);
		close(fd);
	}
	finish();
}
END_TEST

static const struct {
	struct transport_options options;
	const char *complaint;
} mistakes[] = {
	{ { 0 }, "one of --udp, --tcp" },
	{ { .udp = ":1", .tcp = "localhost:1" }, "one of --udp, --tcp" },
	{ { .udp = "localhost:70000" }, "--udp localhost:70000: the port" },
	{ { .udp = "localhost:0" }, "1 to 65535" },
	{ { .udp = ":1", .bind = "14550" }, "--bind 14550" },
	{ { .tcp = ":5761" }, "HOST:PORT" },
	{ { .tcp = "localhost:1", .bind = ":1" }, "--bind goes with --udp" },
};

START_TEST(a_mistake_is_named)
{
	struct error error;

	ck_assert(!transport_check(&mistakes[_i].options, &error));
	ASSERT_CONTAINS(error.text, mistakes[_i].complaint);
}
END_TEST

TEST_MAIN(60, ONCE(udp_hears_and_answers_many_peers), ONCE(the_peer_is_whoever_sends_valid_frames),
	  ONCE(udp_binds_the_port_that_it_talks_to_unless_taken), ONCE(tcp_connects_again),
	  EACH(a_mistake_is_named, mistakes))
