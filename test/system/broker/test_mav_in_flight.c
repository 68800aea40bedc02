/* What other users of the radio do to a flight that Muster leads, on mavsim. */
#include "broker/mavlink/rtk/rtcm.h"
#include "test/system/broker/mav_rig.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

static struct mav_peer *station;
static int receiver;

static int post(const char *command, const char *body)
{
	return api_call(&mav_rig.stack.admin, "POST", test_text("/drones/quad/%s", command),
			body ? test_requote(body) : NULL)
		.status;
}

static void take_off(const char *firmware)
{
	station = mav_rig_add(mav_peer_station(MAV_COMP_ID_MISSIONPLANNER));
	mav_rig_start(ARGS("--authority", "arm", "--forward", network_name(station->fd),
			   "--forward-allow", "fly", "--rtk-serial",
			   mav_rig_plug_serial(&receiver)));
	process_start(mav_rig.stack.dir,
		      ARGS("mavsim", "--udp", mav_rig.mavlinkd->address, "--firmware", firmware,
			   "--radio", "57600", "--set",
			   strcmp(firmware, "px4") == 0 ? "NAV_DLL_ACT=2" : "FS_GCS_ENABLE=1"));
	MAV_UNTIL(post("arm", NULL) == 200);
	MAV_UNTIL(post("takeoff", "{'altitude': 3}") == 200);
	MAV_UNTIL(mav_rig_shows("/drones/quad", "'arrived':true"));
}

static void start_long_goto(void)
{
	MAV_UNTIL(post("goto", "{'north': 400, 'east': 0, 'altitude': 10}") == 200);
}

static void ask(struct mav_message message)
{
	mav_set_target(&message, (struct mav_target){ 1, 1 });
	mav_peer_send(station, &message);
}

/* Twice as many corrections as the radio carries, and a station with Muster's own ids that starts,
 * continues and ends downloads in turn. It stops after a minute. */
static pid_t crowd_the_radio(void)
{
	uint8_t rtcm[600] = { 0xD3, (sizeof(rtcm) - 6) >> 8, (sizeof(rtcm) - 6) & 0xFF };
	static const uint32_t ids[] = { MAV_MISSION_REQUEST_LIST, MAV_MISSION_REQUEST_INT,
					MAV_MISSION_ACK };

	memset(rtcm + 3, 1, sizeof(rtcm) - 6);

	uint32_t crc = rtcm_crc(rtcm, sizeof(rtcm) - 3);
	pid_t parent = getpid(), child = fork();

	memcpy(rtcm + sizeof(rtcm) - 3, (uint8_t[]){ crc >> 16, crc >> 8, crc }, 3);
	if (child != 0)
		return child;
	for (int i = 0; i < 1200 && getppid() == parent; i++) {
		ask((struct mav_message){ .id = ids[i % ARRAY_LEN(ids)] });
		if (write(receiver, rtcm, sizeof(rtcm)) < 0 && errno != EAGAIN)
			break;
		usleep(50000);
	}
	_exit(0);
}

static const char *const firmwares[] = { "copter", "px4" };

START_TEST(a_patrol_and_a_hold_get_through_a_crowded_radio)
{
	take_off(firmwares[_i]);

	pid_t crowd = crowd_the_radio();

	MAV_UNTIL(mav_peer_count(station, MAV_MISSION_COUNT) &&
		  mav_rig_count("quad", "dropped_frames") > 0);
	API_EXPECT(&mav_rig.stack.admin, 200, "POST", "/drones/quad/patrol",
		   "{\"route\": [[200, 0], [200, 200], [0, 200]], \"altitude\": 10}");
	MAV_UNTIL(mav_rig_shows("/drones/quad", "'mode_kind':'mission'"));
	API_EXPECT(&mav_rig.stack.admin, 200, "POST", "/drones/quad/hold", NULL);
	kill(crowd, SIGKILL);
	waitpid(crowd, NULL, 0);
	mav_rig_stop();
}
END_TEST

START_TEST(a_stations_own_target_ends_the_task_as_the_pilots)
{
	take_off("copter");
	start_long_goto();
	ask((struct mav_message){ MAV_COMMAND_INT,
				  .command_int = { -1, .x = 470000000, .y = 80010000, .z = 415,
						   .command = MAV_CMD_DO_REPOSITION } });
	MAV_UNTIL(mav_rig_shows("/drones/quad", "'outcome':'pilot'") &&
		  !mav_rig_shows("/drones/quad", "'stopped':null"));

	size_t seen = mav_peer_count(station, MAV_POSITION_TARGET_GLOBAL_INT);

	MAV_UNTIL(mav_peer_count(station, MAV_POSITION_TARGET_GLOBAL_INT) > seen + 3);
	ck_assert_int_eq(mav_peer_last(station, MAV_POSITION_TARGET_GLOBAL_INT)
					 ->message.position_target_global_int.lon_int /
				 100,
			 800100);
	mav_rig_stop();
}
END_TEST

START_TEST(a_second_vehicle_with_its_id_fails_the_task)
{
	take_off("px4");
	start_long_goto();

	struct mav_peer *second = mav_rig_add_vehicle(1);

	MAV_UNTIL(mav_rig_shows("/drones/quad", "'outcome':'failed'"));
	ck_assert_int_ne(post("return_home", NULL), 200);
	ck_assert_uint_eq(mav_peer_count(second, MAV_COMMAND_LONG) +
				  mav_peer_count(second, MAV_COMMAND_INT),
			  0);
	mav_rig_stop();
}
END_TEST

TEST_MAIN(120, EACH(a_patrol_and_a_hold_get_through_a_crowded_radio, firmwares),
	  ONCE(a_stations_own_target_ends_the_task_as_the_pilots),
	  ONCE(a_second_vehicle_with_its_id_fails_the_task))
