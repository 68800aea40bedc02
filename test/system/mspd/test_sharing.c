#include "mspd/msp/payload.h"
#include "test/support/aircraft.h"
#include "test/system/mspd/cable.h"

#include <poll.h>
#include <stdlib.h>

static struct aircraft aircraft;

static void send_request(int fd, bool v1, enum msp_function function)
{
	const struct msp_frame request = { .direction = MSP_REQUEST,
					   .v1 = v1,
					   .function = function };
	uint8_t bytes[MSP_OVERHEAD];

	ck_assert_int_gt(send(fd, bytes, msp_encode(&request, bytes, sizeof(bytes)), MSG_NOSIGNAL),
			 0);
}

/* As clients do, it asks again after a time. */
static struct msp_frame ask(int fd, bool v1, enum msp_function function)
{
	static struct msp_decoder decoder;
	struct msp_frame reply = { 0 };

	for (int tries = 0; tries < 20; tries++) {
		uint8_t bytes[MSP_MAX_FRAME];

		send_request(fd, v1, function);
		while (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 2000) > 0) {
			ssize_t length = read(fd, bytes, sizeof(bytes));

			ck_assert_int_gt(length, 0);

			struct reader input = reader_of(bytes, length);

			while (msp_decode(&decoder, &input, &reply))
				if (reply.function == function)
					return reply;
		}
	}
	ck_abort_msg("no answer to %d", function);
	return reply;
}

static int64_t shared(const char *count)
{
	return json_get_integer(json_object_get(cable_report(&aircraft.stack, "craft"), "share"),
				count);
}

static const int types[] = { SOCK_STREAM, SOCK_DGRAM };

START_TEST(clients_read_over_tcp_and_udp_and_cannot_write)
{
	aircraft = aircraft_start((struct aircraft_kind){ "copter", false }, ARGS("--share", ":0"),
				  NULL);
	ASSERT_CONTAINS(aircraft.mspd->address, "127.0.0.1:");

	int first = cable_connect(aircraft.mspd->address, types[_i]);
	int second = cable_connect(aircraft.mspd->address, types[_i]);
	struct msp_frame reply = ask(first, true, MSP_FC_VARIANT);
	struct msp_gps gps;

	ck_assert(reply.v1 && reply.length == 4 && memcmp(reply.payload, "INAV", 4) == 0);
	reply = ask(second, false, MSP_RAW_GPS);
	ck_assert(!reply.v1 && msp_gps_decode(&reply, &gps) && gps.lat_e7 == 470000000);
	ck_assert_int_eq(ask(second, false, MSP_REBOOT).direction, MSP_ERROR);
	WAIT_UNTIL(shared("clients") == 2 && shared("refused") >= 1, 30);
	process_stop_all();
}
END_TEST

START_TEST(a_web_page_cannot_use_the_port)
{
	static const char post[] = "POST / HTTP/1.1\r\n\r\n$M<\0\xFA\xFA";
	char byte;

	aircraft = aircraft_start((struct aircraft_kind){ "copter", false },
				  ARGS("--share", ":0", "--share-write"), NULL);

	int browser = cable_connect(aircraft.mspd->address, SOCK_STREAM);

	ck_assert_int_gt(write(browser, post, sizeof(post) - 1), 0);
	ck_assert_int_eq(read(browser, &byte, 1), 0);
	ck_assert_int_eq(
		ask(cable_connect(aircraft.mspd->address, SOCK_STREAM), true, MSP_EEPROM_WRITE)
			.direction,
		MSP_REPLY);
	process_stop_all();
}
END_TEST

static const char reading[] =
	"import sys\n"
	"from yamspy import MSPy\n"
	"with MSPy(device=sys.argv[1], logfilename=sys.argv[2]) as board:\n"
	"    for name in 'MSP_RAW_GPS', 'MSP_BOXIDS', 'MSPV2_INAV_STATUS':\n"
	"        board.send_RAW_msg(MSPy.MSPCodes[name], data=[])\n"
	"        board.process_recv_data(board.receive_msg())\n"
	"    for _ in range(20):\n"
	"        board.fast_read_attitude()\n"
	"    print('read', board.CONFIG['flightControllerIdentifier'],\n"
	"          board.CONFIG['flightControllerVersion'], round(board.GPS_DATA['lat'] / 1e7),\n"
	"          round(board.GPS_DATA['lon'] / 1e7), len(board.SENSOR_DATA['kinematics']))\n";

static const bool reals[] = { false, true };

/* YAMSPY is the PYTHONPATH under which yamspy and pyserial are found. */
START_TEST(yamspy_reads_the_aircraft)
{
	setenv("PYTHONPATH", test_need_env("YAMSPY"), 1);
	aircraft = aircraft_start((struct aircraft_kind){ "copter", reals[_i] },
				  ARGS("--share", ":0"), NULL);

	const char *dir = aircraft.stack.dir;
	struct cable cable = cable_serial(test_text("%s/shared", dir), aircraft.mspd->address);
	struct outcome outcome = process_run(
		dir, ARGS("python3", "-Bc", reading, cable.path, test_text("%s/yamspy.log", dir)));

	ASSERT_CONTAINS(outcome.output, "read INAV 9.0.1 47 8 3");
	WAIT_UNTIL(shared("cached") >= 20, 30);
	ck_assert(json_get_bool(aircraft_get(&aircraft, ""), "online"));
	cable_pull(&cable);
	process_stop_all();
}
END_TEST

START_TEST(idle_clients_give_way_to_a_new_one)
{
	aircraft = aircraft_start((struct aircraft_kind){ "copter", false }, ARGS("--share", ":0"),
				  NULL);

	int busy = cable_connect(aircraft.mspd->address, SOCK_STREAM);

	ask(busy, false, MSP_FC_VARIANT);
	for (int i = 0; i < 20; i++)
		cable_connect(aircraft.mspd->address, SOCK_STREAM);
	WAIT_UNTIL(process_printed(aircraft.mspd, "to make room"), 10);
	ask(cable_connect(aircraft.mspd->address, types[_i]), false, MSP_FC_VARIANT);
	ask(busy, false, MSP_FC_VARIANT);
	process_stop_all();
}
END_TEST

TEST_MAIN(240, EACH(clients_read_over_tcp_and_udp_and_cannot_write, types),
	  ONCE(a_web_page_cannot_use_the_port), EACH(yamspy_reads_the_aircraft, reals),
	  EACH(idle_clients_give_way_to_a_new_one, types))
