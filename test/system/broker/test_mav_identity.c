#include "test/system/broker/mav_rig.h"

static const char *const two_ways[] = { "from two addresses", "on one radio" };

START_TEST(two_vehicles_with_one_id_are_reported_and_neither_is_commanded)
{
	mav_rig_start(ARGS("--authority", "arm"));

	struct mav_peer *first = mav_rig_add_vehicle(1);

	mav_rig_add_vehicle(2);
	first->is_armed = true;
	MAV_UNTIL(mav_rig_shows("/drones/quad/link", "pinned the vehicle"));

	struct mav_peer *second = mav_rig_add_vehicle(1);
	bool share_a_radio = _i == 1;

	second->serial = 99;
	second->lat += 500;
	if (share_a_radio)
		dup2(first->fd, second->fd);
	MAV_UNTIL(mav_rig_shows("/drones/quad", "duplicate_sysid"));
	ASSERT_CONTAINS(mav_rig_get("/drones/quad/link"), network_name(second->fd));
	ASSERT_CONTAINS(api_call(&mav_rig.stack.admin, "POST", "/drones/quad/land", NULL).text,
			"two vehicles use system id 1");
	ck_assert(mav_rig_is_online("mav-2") && !mav_rig_shows("/drones/mav-2", "duplicate_sysid"));
	mav_rig.peer_count--;
	MAV_UNTIL(!mav_rig_shows("/drones/quad", "duplicate_sysid"));
	ck_assert_uint_eq(mav_peer_count_commands(first, MAV_CMD_NAV_LAND) +
				  mav_peer_count_commands(first, MAV_CMD_DO_SET_MODE),
			  0);
	mav_peer_close(second);
	mav_rig_stop();
}
END_TEST

START_TEST(a_reboot_is_followed_to_a_new_address_but_another_vehicle_is_refused)
{
	mav_rig_start(NULL);

	struct mav_peer *first = mav_rig_add_vehicle(1);

	MAV_UNTIL(mav_rig_shows("/drones/quad/link", "pinned the vehicle"));
	first->is_silent = true;

	struct mav_peer *rebooted = mav_rig_add_vehicle(1);

	MAV_UNTIL(mav_peer_count_commands(rebooted, MAV_CMD_SET_MESSAGE_INTERVAL));
	ck_assert(!process_printed(mav_rig.mavlinkd, "two vehicles"));
	rebooted->is_silent = true;

	struct mav_peer *stranger = mav_rig_add_vehicle(1);

	stranger->serial = 99;
	stranger->lat = 480000000;
	MAV_UNTIL(mav_rig_shows("/drones/quad/link", "'state':'refused'"));
	ck_assert(!mav_rig_is_online("quad") && mav_rig_shows("/drones/quad", "47.001"));
	API_EXPECT(&mav_rig.stack.admin, 200, "POST", "/drones/quad/link/up",
		   "{\"new_aircraft\": true}");
	MAV_UNTIL(mav_rig_is_online("quad") && !mav_rig_shows("/drones/quad", "47.001"));
	mav_rig_stop();
}
END_TEST

TEST_MAIN(90, EACH(two_vehicles_with_one_id_are_reported_and_neither_is_commanded, two_ways),
	  ONCE(a_reboot_is_followed_to_a_new_address_but_another_vehicle_is_refused))
