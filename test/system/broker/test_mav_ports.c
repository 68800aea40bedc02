#include "libcommon/base/clock.h"
#include "test/support/bus_wire.h"
#include "test/support/tlog.h"
#include "test/system/broker/mav_rig.h"

#include <glob.h>
#include <stdlib.h>

static void assert_hears_only_its_own(const struct mav_peer *vehicle)
{
	for (const struct mav_heard *heard = vehicle->heard;
	     heard < vehicle->heard + vehicle->count; heard++) {
		ck_assert_int_eq(heard->sysid, MAV_STATION_SYSID);
		if (heard->message.id == MAV_COMMAND_LONG)
			ck_assert_int_eq(heard->message.command_long.target_system,
					 vehicle->sender.sysid);
	}
}

static void assert_logged_both_ways(const char *name, uint8_t sysid)
{
	glob_t found;
	size_t down = 0, up = 0;

	ck_assert_int_eq(
		glob(test_text("%s/tlogs/%s/*.tlog", mav_rig.stack.dir, name), 0, NULL, &found), 0);

	struct tlog_entries log = tlog_read(found.gl_pathv[0]);

	for (size_t i = 0; i < log.count; i++) {
		down += log.list[i].frame.sysid == sysid;
		up += log.list[i].frame.sysid == MAV_STATION_SYSID;
	}
	ck_assert(down > 0 && up > 0 && down + up == log.count);
	ck_assert_int_lt(llabs((int64_t)log.list[0].us / 1000 - clock_wall_ms()), 120000);
	tlog_entries_free(&log);
	globfree(&found);
}

START_TEST(vehicles_on_one_port_are_links_of_their_own)
{
	mav_rig_start(ARGS("--authority", "arm"));

	struct mav_peer *named = mav_rig_add_vehicle(1), *deaf = mav_rig_add_vehicle(2);
	struct mav_peer *old = mav_rig_add_vehicle(3);

	deaf->is_deaf = true;
	old->sender.speaks_v1 = true;
	MAV_UNTIL(mav_rig_shows("/drones/quad", "47.001") &&
		  mav_rig_shows("/drones/mav-2", "47.002") &&
		  mav_rig_shows("/drones/mav-3", "47.003"));
	ck_assert(mav_rig_shows("/drones/quad", "'authority':'arm'"));
	ck_assert(mav_rig_shows("/drones/mav-2", "'authority':'observe'"));
	MAV_UNTIL(mav_peer_count(deaf, MAV_HEARTBEAT) &&
		  !mav_rig_shows("/drones/quad/link", "'round_trip_ms':null"));
	assert_hears_only_its_own(named);
	assert_hears_only_its_own(deaf);
	process_stop(mav_rig.mavlinkd);
	assert_logged_both_ways("mav-2", 2);
	mav_rig_stop();
}
END_TEST

START_TEST(a_companion_computer_is_neither_the_vehicle_nor_a_second_one)
{
	mav_rig_start(NULL);

	struct mav_peer *companion = mav_rig_add_vehicle(1);

	companion->sender.compid = 191;
	companion->serial = 0;
	companion->lat = 480000000;
	MAV_UNTIL(mav_rig_is_online("quad"));

	struct mav_peer *autopilot = mav_rig_add_vehicle(1);

	MAV_UNTIL(mav_rig_shows("/drones/quad", "47.001") &&
		  mav_peer_count(autopilot, MAV_HEARTBEAT));
	ck_assert(!process_printed(mav_rig.mavlinkd, "two vehicles"));
	mav_rig_stop();
}
END_TEST

START_TEST(fleetctl_shows_a_link_and_one_vehicle_can_be_released)
{
	mav_rig_start(NULL);
	mav_rig_add_vehicle(1);
	mav_rig_add_vehicle(2);
	MAV_UNTIL(mav_rig_is_online("quad"));
	process_expect(process_run(mav_rig.stack.dir, ARGS("fleetctl", "link", "quad")), 0,
		       "0 bad signatures");
	API_EXPECT(&mav_rig.stack.admin, 200, "POST", "/drones/quad/link/down", NULL);
	MAV_UNTIL(!mav_rig_is_online("quad") && mav_rig_is_online("mav-2"));
	API_EXPECT(&mav_rig.stack.admin, 200, "POST", "/drones/quad/link/up", NULL);
	MAV_UNTIL(mav_rig_is_online("quad"));
	mav_rig_stop();
}
END_TEST

/* A link that joins the bus late sends its reports in any order. */
START_TEST(a_links_report_that_comes_before_its_status_is_kept)
{
	static const char report[] = "{\"state\":\"early\"}";
	struct frame frame = frame_of(FRAME_STATE, "vehicle.late.link", report, sizeof(report) - 1);

	mav_rig_start(NULL);
	mav_rig_add_vehicle(1);
	MAV_UNTIL(mav_rig_is_online("quad"));

	struct bus_wire wire = bus_wire_join(mav_rig.stack.dir, "link.late");

	frame.time_ms = clock_now_ms();
	bus_wire_send(wire.telemetry, frame);
	MAV_UNTIL(mav_rig_shows("/drones/late/link", "'state':'early'"));
	close(wire.telemetry);
	close(wire.commands);
	mav_rig_stop();
}
END_TEST

static void use_stream(struct mav_peer *peer, int fd)
{
	close(peer->fd);
	peer->fd = fd;
	peer->is_stream = true;
}

START_TEST(serial_and_tcp_ports_work_beside_udp)
{
	int far_end, listener = network_listen("127.0.0.1:0", SOCK_STREAM), connection;
	const char *device = mav_rig_plug_serial(&far_end);

	mav_rig_start(
		ARGS("--serial", test_text("%s:57600", device), "--tcp", network_name(listener)));
	WAIT_UNTIL((connection = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0, 20);
	WAIT_UNTIL(process_printed(mav_rig.mavlinkd, "opened serial"), 20);

	struct mav_peer *radio = mav_rig_add_vehicle(1), *wired = mav_rig_add_vehicle(2);
	struct mav_peer modem = { .fd = far_end, .is_stream = true, .sender = { 51, 68 } };

	use_stream(radio, far_end);
	use_stream(wired, connection);
	mav_peer_send_bytes(radio, "Init ArduCopter\n", 16);
	MAV_UNTIL(mav_rig_is_online("quad") && mav_rig_is_online("mav-2") &&
		  mav_rig_shows("/drones/quad/link", "serial at 57600"));
	MAV_UNTIL(mav_peer_count_commands(radio, MAV_CMD_SET_MESSAGE_INTERVAL) >= 10);

	/* A full radio slows its own vehicle, and no other. */
	size_t asked = radio->count;

	for (int i = 0; i < 3; i++)
		mav_peer_send(&modem, &(struct mav_message){
					      MAV_RADIO_STATUS,
					      .radio_status = { .rssi = 127, .txbuf = 10 } });
	WAIT_UNTIL_DOING(asked < radio->count &&
				 radio->heard[asked++].message.command_long.param1 ==
					 MAV_GLOBAL_POSITION_INT &&
				 radio->heard[asked - 1].message.command_long.param2 == 1e6,
			 30, mav_rig_step());
	ck_assert_uint_eq(mav_peer_count(wired, MAV_RADIO_STATUS), 0);
	close(listener);
	mav_rig_stop();
}
END_TEST

static void make_noise(const char *to)
{
	static const char *const foreign[] = { "$X<\0d\0\0\0\x8f", "GET / HTTP/1.1\r\n\r\n",
					       "$GPGGA,1,2,3*00\r\n", "\xfd\xff\0\0\0\1\1\0\0\0" };

	for (int i = 0; i < 200; i++) {
		struct mav_peer *noisy = mav_peer_vehicle(to, 1);
		uint8_t bytes[300];

		arc4random_buf(bytes, sizeof(bytes));
		mav_peer_send_bytes(noisy, foreign[i % 4], i % 4 ? 10 : 9);
		mav_peer_send_bytes(noisy, bytes, sizeof(bytes));
		mav_peer_close(noisy);
		if (i % 20 == 0)
			mav_rig_step();
	}
}

START_TEST(noise_and_wrong_signatures_are_counted_and_harm_nobody)
{
	const char *key = test_file(test_folder(), "key", "a passphrase\n");
	struct mav_signer right = { .stamp = 1 }, wrong = { .stamp = 1 };
	struct error error;

	ck_assert(mav_key_load(key, &right.key, &error));
	mav_rig_start(ARGS("--signing-key", key));

	struct mav_peer *impostor = mav_rig_add_vehicle(1);

	impostor->signer = &wrong;
	impostor->lat = 480000000;
	mav_rig_add_vehicle(2);
	MAV_UNTIL(mav_rig_shows("/drones/quad/link", "signed with another key"));

	struct mav_peer *ours = mav_rig_add_vehicle(1);

	ours->signer = &right;
	MAV_UNTIL(mav_rig_shows("/drones/quad", "47.001"));
	make_noise(mav_rig.mavlinkd->address);

	size_t heartbeats = mav_peer_count(ours, MAV_HEARTBEAT);

	MAV_UNTIL(mav_peer_count(ours, MAV_HEARTBEAT) > heartbeats + 1);
	for (size_t i = 0; i < ours->count; i++)
		ck_assert(ours->heard[i].is_signed);
	ck_assert(mav_rig_shows("/drones/quad/link", "'state':'up'"));
	ck_assert(!process_printed(mav_rig.mavlinkd, "two vehicles") && impostor->count == 0);
	ck_assert(!mav_rig_shows("/drones", "mav-2"));
	ck_assert_int_gt(mav_rig_count("quad", "bad_signatures"), 0);
	ck_assert_double_gt(api_metric(&mav_rig.stack.admin, "mavlink_noise_bytes_total"), 10000);
	ck_assert_double_gt(api_metric(&mav_rig.stack.admin, "mavlink_bad_signatures_total"), 0);
	mav_rig_stop();
}
END_TEST

static const struct {
	const char *flags[7], *says;
} mistakes[] = {
	{ { NULL }, "at least one of" },
	{ { "--udp", "14550" }, "--udp" },
	{ { "--udp", ":1", "--vehicle", "quad" }, "SYSID=NAME" },
	{ { "--udp", ":1", "--vehicle", "1=aa", "--vehicle", "2=aa" }, "the name of system 1" },
	{ { "--udp", ":1", "--vehicle", "1=mav-2" }, "the name of system 2" },
	{ { "--udp", ":1", "--vehicle", "255=aa" }, "own system id" },
	{ { "--udp", ":14550", "--forward", "127.0.0.1:14550" }, "own --udp" },
	{ { "--udp", ":1", "--forward-allow", "fly" }, "goes with --forward" },
	{ { "--udp", ":1", "--ntrip", "ntrip://me:secret@localhost/A" }, "--ntrip-login" },
	{ { "--udp", ":1", "--ntrip", "ntrip://localhost" }, "MOUNT" },
	{ { "--udp", ":1", "--signing-key", "absent" }, "absent" },
};

START_TEST(a_mistake_in_the_flags_is_named)
{
	const char *argv[9] = { "mavlinkd", "--check" };

	memcpy(argv + 2, mistakes[_i].flags, sizeof(mistakes[_i].flags));
	process_expect(process_run(test_folder(), argv), EXIT_USAGE, mistakes[_i].says);
}
END_TEST

TEST_MAIN(90, ONCE(vehicles_on_one_port_are_links_of_their_own),
	  ONCE(a_companion_computer_is_neither_the_vehicle_nor_a_second_one),
	  ONCE(fleetctl_shows_a_link_and_one_vehicle_can_be_released),
	  ONCE(a_links_report_that_comes_before_its_status_is_kept),
	  ONCE(serial_and_tcp_ports_work_beside_udp),
	  ONCE(noise_and_wrong_signatures_are_counted_and_harm_nobody),
	  EACH(a_mistake_in_the_flags_is_named, mistakes))
