/* The real firmwares behind mavlinkd: with MAVProxy as a second station, and with signing. */
#include "test/support/firmware.h"
#include "test/support/mavproxy.h"
#include "test/system/broker/mav_rig.h"

#define PORT "127.0.0.1:14600"
#define STATION "127.0.0.1:14601"

static const enum firmware_kind kinds[] = { FIRMWARE_COPTER, FIRMWARE_PX4 };

static struct firmware *start_firmware(enum firmware_kind kind)
{
	firmware_need(kind);
	network_isolate();
	mav_rig.stack = stack_start(NULL);
	return firmware_start(test_folder(), &(struct firmware_options){
						     .kind = kind, .station = PORT, .sysid = 9 });
}

static void start_mavlinkd(const char *level, const char *key)
{
	if (mav_rig.mavlinkd)
		process_stop(mav_rig.mavlinkd);
	mav_rig.mavlinkd = process_start(mav_rig.stack.dir,
					 ARGS("mavlinkd", "--udp", PORT, "--vehicle", "9=quad",
					      "--forward", STATION, "--forward-allow", level,
					      key ? "--signing-key" : NULL, key));
}

START_TEST(mavproxy_writes_when_allowed_and_otherwise_only_reads)
{
	test_need_env("MAVPROXY");

	struct firmware *firmware = start_firmware(kinds[_i]);
	const char *folder = test_folder();

	test_file(folder, "route.txt",
		  "QGC WPL 110\n0\t1\t0\t16\t0\t0\t0\t0\t47.3977\t8.5455\t488\t1\n"
		  "1\t0\t3\t16\t0\t0\t0\t0\t47.3981\t8.5461\t20\t1\n"
		  "2\t0\t3\t16\t0\t0\t0\t0\t47.3985\t8.5467\t30\t1\n");
	start_mavlinkd("write", NULL);

	struct process *mavproxy = mavproxy_start(folder, STATION);

	mavproxy_say_until(mavproxy, "wp load route.txt", "TYPE_MISSION: ACCEPTED");
	process_kill(mavproxy);
	start_mavlinkd("read", NULL);
	mavproxy = mavproxy_start(folder, STATION);
	mavproxy_say_until(mavproxy, "wp clear", "TYPE_MISSION: DENIED");
	mavproxy_say_until(mavproxy, "wp list", "47.3985");
	mavproxy_say_until(mavproxy, "arm throttle", "COMPONENT_ARM_DISARM: DENIED");
	mavproxy_say_until(mavproxy,
			   kinds[_i] == FIRMWARE_PX4 ? "param show MAV_SYS_ID"
						     : "param show SYSID_THISMAV",
			   " 9");
	ASSERT_CONTAINS(process_output(mavproxy), "Muster: this connection is read-only");
	ck_assert(mav_rig_is_online("quad"));
	ck_assert(!process_printed(mav_rig.mavlinkd, "two vehicles"));
	process_kill(mavproxy);
	firmware_stop(firmware);
	mav_rig_stop();
}
END_TEST

/* PX4 then drops all that is not signed, so an answer shows that our signatures are good. */
START_TEST(px4_and_mavlinkd_accept_each_others_signatures)
{
	struct firmware *firmware = start_firmware(FIRMWARE_PX4);
	const char *path = test_file(test_folder(), "key", "a passphrase\n");
	struct mav_peer *station = mav_rig_add(mav_peer_station(MAV_COMP_ID_MISSIONPLANNER));
	struct mav_message setup = { MAV_SETUP_SIGNING,
				     .setup_signing = { mav_stamp_at(clock_wall_ms()), 9, 1 } };
	struct mav_message request = { MAV_PARAM_REQUEST_READ,
				       .param_request_read = { -1, 9, 1, "MAV_SYS_ID" } };
	struct mav_key key;
	struct error error;

	ck_assert(mav_key_load(path, &key, &error));
	memcpy(setup.setup_signing.secret_key, key.bytes, sizeof(key.bytes));
	close(station->fd);
	station->fd = network_listen(STATION, SOCK_DGRAM);
	start_mavlinkd("write", NULL);
	MAV_UNTIL(station->count && mav_rig_is_online("quad"));
	mav_peer_send(station, &setup);
	MAV_UNTIL(station->heard[station->count - 1].is_signed);
	start_mavlinkd("read", path);
	mav_rig_step();
	station->to.length = station->count = 0;
	MAV_UNTIL(mav_peer_count(station, MAV_AUTOPILOT_VERSION) && mav_rig_is_online("quad"));
	mav_peer_send(station, &request);
	MAV_UNTIL(mav_peer_count(station, MAV_PARAM_VALUE));
	ck_assert_int_eq(mav_rig_count("quad", "bad_signatures"), 0);
	firmware_stop(firmware);
	mav_rig_stop();
}
END_TEST

TEST_MAIN(300, EACH(mavproxy_writes_when_allowed_and_otherwise_only_reads, kinds),
	  ONCE(px4_and_mavlinkd_accept_each_others_signatures))
