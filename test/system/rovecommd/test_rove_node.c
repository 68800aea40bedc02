/* rovecommd as a node, against boards that the test plays by hand. */
#include "libcommon/rove/watch.h"
#include "test/support/network.h"
#include "test/support/rover.h"

#include <event2/event.h>
#include <math.h>
#include <poll.h>
#include <sodium.h>

enum { UDP_PORT = 11000, TCP_PORT = 12000, COMPASS = 22101, POSITION = 22100 };

static struct stack stack;
static struct process *link_process;
static struct event_base *base;
static struct bus *bus;
static struct rove_watch *watch;
static struct heard {
	const char *name, *from;
	size_t count;
	double first, last;
	bool by_tcp, suspect;
} heard[32];
static size_t heard_count;

static void on_packet(UNUSED void *context, const struct rove_message *message)
{
	ck_assert_uint_lt(heard_count, ARRAY_LEN(heard));
	heard[heard_count++] = (struct heard){
		test_text("%s", message->name),
		test_text("%s", message->from),
		message->count,
		message->values[0],
		message->count ? message->values[message->count - 1] : NAN,
		message->by_tcp,
		message->suspect,
	};
}

static void on_reply(void *done, UNUSED const struct bus_reply *reply)
{
	*(bool *)done = true;
}

static bool link_is_there(void)
{
	return api_call(&stack.admin, "GET", "/drones/rover/rove", NULL).status == 200;
}

static void listen_for(const char *packet)
{
	bool subscribed = false;

	base = event_base_new();
	bus = bus_open(base, &(struct bus_options){ .dir = stack.dir, .class_name = "test" });
	watch = rove_watch(bus, "rover", packet, on_packet, NULL);
	bus_request(bus,
		    &(struct bus_request){ BUS_BROKER, BUS_VERB_MODULES, 20000, false, on_reply,
					   &subscribed },
		    NULL, 0);
	LOOP_UNTIL(base, subscribed, 20);
	WAIT_UNTIL(link_is_there(), 20);
}

static void start(const char *manifest, const char *packet)
{
	stack = stack_start(NULL);
	link_process = rover_start_link(stack.dir, manifest, NULL);
	listen_for(packet);
}

/* With other ports than the usual ones, and the board Echo at HOST_CORE. */
static void start_with_echo(const char *packet)
{
	stack = stack_start(NULL);
	link_process = process_start(stack.dir, ARGS("rovecommd", "--name", "rover", "--manifest",
						     rover_echo_manifest(stack.dir, 11070, 12070),
						     "--all-boards", rover_host(HOST_CORE),
						     "--bind", rover_host(HOST_LINK)));
	listen_for(packet);
}

static void finish(void)
{
	rove_unwatch(watch);
	bus_close(bus);
	event_base_free(base);
	process_stop_all();
}

static void send_bytes(int fd, uint16_t port, const void *bytes, size_t length)
{
	struct sockaddr_in to = rover_address(HOST_LINK, port);

	ck_assert_int_eq(sendto(fd, bytes, length, 0, (struct sockaddr *)&to, sizeof(to)), length);
}

static void send_hex(int fd, uint16_t port, const char *hex)
{
	uint8_t bytes[128];
	size_t length;

	ck_assert_int_eq(sodium_hex2bin(bytes, sizeof(bytes), hex, strlen(hex), " ", &length, NULL),
			 0);
	send_bytes(fd, port, bytes, length);
}

static void send_values(int fd, uint16_t port, uint16_t id, enum rove_type type,
			const double *values, size_t count)
{
	static uint8_t bytes[ROVE_MAX_PACKET];

	send_bytes(fd, port, bytes,
		   rove_packet_write(bytes, sizeof(bytes), id, type, values, count).length);
}

/* Skips datagrams with another id. */
static struct rove_packet receive(int fd, uint16_t id)
{
	static uint8_t bytes[ROVE_MAX_PACKET];
	struct rove_packet packet = { 0 };

	for (int i = 0; i < 100 && packet.id != id; i++) {
		ssize_t length = recv(fd, bytes, sizeof(bytes), 0);

		ck_assert_int_gt(length, 0);
		ck_assert_int_eq(rove_datagram_read(bytes, (size_t)length, &packet), ROVE_WHOLE);
	}
	ck_assert_int_eq(packet.id, id);
	return packet;
}

static int64_t counted(const char *name)
{
	return json_get_integer(
		json_object_get(API_GET(&stack.admin, "/drones/rover/rove"), "counts"), name);
}

static bool has_position(void)
{
	return json_get_bool(API_GET(&stack.admin, "/drones/rover"), "home_valid");
}

START_TEST(a_faulty_packet_is_counted_and_never_dispatched)
{
	static uint8_t huge[60000] = { ROVE_VERSION, COMPASS >> 8, COMPASS & 0xff, 0xea, 0x5a, 1 };
	int nav = rover_socket(HOST_NAV, UDP_PORT, SOCK_DGRAM);

	start("rovesim", NULL);
	send_hex(nav, UDP_PORT, "");
	send_hex(nav, UDP_PORT, "03 5655 0001 06 4387c0");
	send_hex(nav, UDP_PORT, "03 5655 0001 06 4387c000 00");
	send_bytes(nav, UDP_PORT, huge, sizeof(huge));
	send_hex(nav, UDP_PORT, "02 5655 0001 06 4387c000");
	send_hex(nav, UDP_PORT, "03 5655 0001 09 4387c000");

	int stream = rover_connect(HOST_NAV, TCP_PORT);

	send_hex(stream, TCP_PORT, "19 5655 0001 06 4387c000  03 5655 0001 06 4387c000");
	ck_assert_int_eq(read(stream, huge, 1), 0);
	send_hex(nav, UDP_PORT, "03 5655 0001 06 42b40000");
	LOOP_UNTIL(base, heard_count, 20);
	ck_assert_double_eq(heard[0].first, 90);
	ck_assert_str_eq(heard[0].name, "Nav.CompassData");
	ASSERT_CONTAINS(ROVE(&stack, 0, "list"),
			"received=1 short=2 oversized=2 wrong_version=2 wrong_type=1");
	finish();
}
END_TEST

START_TEST(only_the_right_layout_from_the_right_board_is_believed)
{
	static const double fix[] = { 47.5, 8.25, 400, 1, 1, 1, 3, 0 };
	int nav = rover_socket(HOST_NAV, UDP_PORT, SOCK_DGRAM);
	int stranger = rover_socket(HOST_STRANGER, 0, SOCK_DGRAM);

	start("rovesim", "nav.GPSLATLONALT");
	send_values(stranger, UDP_PORT, POSITION, ROVE_DOUBLE, (double[8]){ 1, 1, [6] = 3 }, 8);
	send_values(nav, UDP_PORT, POSITION, ROVE_FLOAT, (double[8]){ 2, 2, [6] = 3 }, 8);
	send_values(nav, UDP_PORT, POSITION, ROVE_DOUBLE, (double[3]){ 3, 3 }, 3);
	LOOP_UNTIL(base, heard_count == 3, 20);
	ck_assert(heard[0].suspect && heard[1].suspect && heard[2].suspect);
	ck_assert_uint_eq(heard[2].count, 3);
	ck_assert_int_eq(counted("mismatched"), 2);
	ck_assert_int_eq(counted("misaddressed"), 1);
	ASSERT_CONTAINS(
		process_output(link_process),
		"Nav.GPSLatLonAlt (id 22100): the manifest expects 8 DOUBLE_T, but 8 FLOAT_T");
	ASSERT_CONTAINS(ROVE(&stack, 0, "list", "nav"), "2 came as 3 DOUBLE_T");

	/* Home is the first position that was believed. */
	WAIT_UNTIL_DOING(has_position(), 20,
			 send_values(nav, UDP_PORT, POSITION, ROVE_DOUBLE, fix, 8));

	const json_t *view = API_GET(&stack.admin, "/drones/rover");

	ck_assert_double_eq(json_get_number(json_object_get(view, "gps"), "lat"), 47.5);
	ck_assert_double_eq(json_get_number(json_object_get(view, "position"), "north"), 0);
	finish();
}
END_TEST

START_TEST(the_older_manifest_understands_the_older_board)
{
	const char *older = test_need_shared("captures/rovecomm/manifest-2024-10.json");

	network_isolate();

	int nav = rover_socket(HOST_NAV, UDP_PORT, SOCK_DGRAM);

	start(older, "6100");
	send_values(nav, UDP_PORT, 6105, ROVE_FLOAT, (double[5]){ [3] = 3 }, 5);
	for (int fixes = 0; fixes < 3; fixes++)
		send_values(nav, UDP_PORT, 6100, ROVE_DOUBLE, (double[3]){ 3, 4 }, 3);
	LOOP_UNTIL(base, heard_count, 20);
	ck_assert(!heard[0].suspect && heard[0].count == 3);
	WAIT_UNTIL(has_position(), 20);
	ck_assert_int_eq(counted("mismatched"), 0);
	finish();
}
END_TEST

START_TEST(two_streams_at_once_keep_their_order_and_their_boards)
{
	start("rovesim", NULL);

	int nav = rover_connect(HOST_NAV, TCP_PORT);
	int pms = rover_connect(HOST_PMS, TCP_PORT);

	send_hex(nav, TCP_PORT, "03 5655 00");
	send_hex(pms, TCP_PORT, "03 5a3d 0001 01 01  03 5a3d 0001 01 03  03 5a3d 0001 01 07");
	LOOP_UNTIL(base, heard_count == 3, 20);
	send_hex(nav, TCP_PORT, "01 06 42b40000");
	close(nav);
	LOOP_UNTIL(base, heard_count == 4, 20);
	for (size_t i = 0; i < 4; i++) {
		ck_assert_str_eq(heard[i].name, i < 3 ? "PMS.BusStatus" : "Nav.CompassData");
		ck_assert_str_eq(heard[i].from, rover_host(i < 3 ? HOST_PMS : HOST_NAV));
		ck_assert_double_eq(heard[i].first, i < 3 ? (2 << i) - 1 : 90);
		ck_assert(heard[i].by_tcp && !heard[i].suspect);
	}
	finish();
}
END_TEST

static void post_send(const char *members)
{
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/rove/send",
		   test_text("{%s}", members));
}

START_TEST(ports_come_from_the_manifest_and_both_sizes_work)
{
	static const double values[1000] = { 0.1, [999] = 1.0 / 3 };
	int board = rover_socket(HOST_CORE, 11070, SOCK_DGRAM);
	const char *list = "0.12345678901234568";

	start_with_echo("Echo");
	send_values(board, 11070, 1109, ROVE_DOUBLE, values, 1000);
	LOOP_UNTIL(base, heard_count == 1, 20);
	send_values(rover_connect(HOST_CORE, 12070), 12070, 1109, ROVE_DOUBLE, values, 1000);
	LOOP_UNTIL(base, heard_count == 2, 20);
	send_values(board, 11070, 1010, ROVE_UINT8, NULL, 0);
	LOOP_UNTIL(base, heard_count == 3, 20);
	ck_assert(heard[0].last == 1.0 / 3 && heard[1].last == 1.0 / 3 && heard[2].count == 0);

	for (int i = 1; i < 1000; i++)
		list = test_text("%s,%d", list, i % 10);
	post_send(test_text("\"packet\": \"In9\", \"values\": [%s]", list));

	struct rove_packet packet = receive(board, 1009);

	ck_assert_int_eq(packet.count, 1000);
	ck_assert_double_eq(rove_packet_value(&packet, 0), 0.12345678901234568);
	post_send("\"packet\": \"Nothing\"");
	ck_assert_int_eq(receive(board, 1010).count, 0);
	finish();
}
END_TEST

START_TEST(pings_and_subscriptions_work_both_ways)
{
	int board = rover_socket(HOST_CORE, 11070, SOCK_DGRAM);
	int console = rover_socket(HOST_STRANGER, 0, SOCK_DGRAM);

	start_with_echo("1100");
	receive(board, 3);
	receive(board, 3);
	ASSERT_CONTAINS(ROVE(&stack, 1, "ping", "echo", "--count", "1"), "no reply");
	receive(board, 1);

	send_hex(console, 11070, "03 0003 0000 00");
	send_hex(console, 11070, "03 0001 0000 01");
	receive(console, 2);
	ROVE(&stack, 0, "send", "In0", "1", "2", "3", "4");
	ASSERT_CONTAINS(ROVE(&stack, 0, "send", "Out0", "1", "2", "3", "-4"), "to 1 subscriber");

	uint8_t bytes[16];

	/* The command went to its board alone. */
	ck_assert_int_eq(recv(console, bytes, sizeof(bytes), 0), 10);
	ck_assert_mem_eq(bytes, "\x03\x04\x4c\x00\x04\x00\x01\x02\x03\xfc", 10);
	send_hex(console, 11070, "03 0004 0000 00");
	send_hex(console, 11070, "03 0001 0000 01");
	receive(console, 2);
	ASSERT_CONTAINS(ROVE(&stack, 1, "send", "Out0", "1", "2", "3", "4"), "nobody subscribes");
	finish();
	receive(board, 4);
}
END_TEST

static const bool closes_each[] = { false, true };

START_TEST(tcp_goes_as_the_board_can_take_it)
{
	const char *packet = "\"packet\": \"In1\", \"values\": [1, 2, 3, 4], \"tcp\": true";
	uint8_t bytes[64];
	int connection = -1;

	start_with_echo("1101");
	ASSERT_CONTAINS(ROVE(&stack, 1, "send", "--tcp", "Nothing"),
			"not sent: Connection refused");

	int listener = rover_socket(HOST_CORE, 12070, SOCK_STREAM);

	for (size_t i = 0; i < 3; i++) {
		post_send(packet);
		if (connection < 0)
			connection = accept(listener, NULL, NULL);
		ck_assert_int_eq(read(connection, bytes, sizeof(bytes)), 10);
		send_hex(connection, 0, "03 044d 0004 01 01020305");
		if (closes_each[_i]) {
			shutdown(connection, SHUT_WR);
			ck_assert_int_eq(read(connection, bytes, sizeof(bytes)), 0);
			close(connection);
			connection = -1;
		}
		LOOP_UNTIL(base, heard_count == i + 1, 20);
	}
	finish();
}
END_TEST

static bool is_online(void)
{
	return json_get_bool(API_GET(&stack.admin, "/drones/rover"), "online");
}

/* The first value of the packet on the next connection, which stays open. */
static int accept_packet(int listener, int *connection)
{
	uint8_t bytes[64];

	*connection = accept(listener, NULL, NULL);
	ck_assert_int_eq(read(*connection, bytes, sizeof(bytes)), 10);
	return bytes[ROVE_HEADER_SIZE];
}

/* A board that has closed once, and then keeps each connection, takes two packets a second. */
START_TEST(repeats_that_wait_for_a_connection_end_with_their_stream)
{
	int listener = rover_socket(HOST_CORE, 12070, SOCK_STREAM), connection;
	int board = rover_socket(HOST_CORE, 11070, SOCK_DGRAM);
	const char *packet = "\"packet\": \"In1\", \"values\": [1, 0, 0, 0], \"tcp\": true";

	start_with_echo("1101");
	post_send(packet);
	accept_packet(listener, &connection);
	close(connection);
	WAIT_UNTIL_DOING(is_online(), 20, send_hex(board, 11070, "03 044d 0004 01 01020305"));
	ROVE(&stack, 0, "send", "--tcp", "--rate", "20", "--seconds", "1", "In1", "7", "0", "0",
	     "0");
	usleep(500000); /* a stream outlives its last frame by 0.4 s at most */
	counted("sent");
	while (poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 0) > 0)
		ck_assert_int_ge(accept(listener, NULL, NULL), 0);
	post_send(packet);
	ck_assert_int_eq(accept_packet(listener, &connection), 1);
	finish();
}
END_TEST

START_TEST(a_watcher_survives_events_that_are_no_packets)
{
	static const char *const events[] = {
		"",
		"{\"type\":\"CHAR\",\"values\":[1",
		"{\"type\":\"CHAR\",\"values\":7}",
		"{\"type\":7,\"values\":[]}",
		"{\"type\":\"CHAR\",\"name\":1,\"values\":[\",,,,,,,,,,,,,,,,\"]}",
		"{\"type\":\"DOUBLE_T\",\"name\":\"A.B\",\"values\":[null, 2,-3e1]}",
	};

	start_with_echo("Echo");
	for (size_t i = 0; i < ARRAY_LEN(events); i++)
		bus_publish(bus, "rove.rover.echo.out0.1100", events[i], strlen(events[i]));
	LOOP_UNTIL(base, heard_count == 2, 20);
	ck_assert_str_eq(heard[1].name, "A.B");
	ck_assert(heard[1].count == 3 && isnan(heard[1].first) && heard[1].last == -30);
	finish();
}
END_TEST

TEST_MAIN(90, ONCE(a_faulty_packet_is_counted_and_never_dispatched),
	  ONCE(only_the_right_layout_from_the_right_board_is_believed),
	  ONCE(the_older_manifest_understands_the_older_board),
	  ONCE(two_streams_at_once_keep_their_order_and_their_boards),
	  ONCE(ports_come_from_the_manifest_and_both_sizes_work),
	  ONCE(pings_and_subscriptions_work_both_ways),
	  EACH(tcp_goes_as_the_board_can_take_it, closes_each),
	  ONCE(repeats_that_wait_for_a_connection_end_with_their_stream),
	  ONCE(a_watcher_survives_events_that_are_no_packets))
