#include "test/system/broker/mavlink_rig.h"

#include "test/support/network.h"

#include <sys/socket.h>

enum { POLL_US = 150000, REAL_SYSID = 7, READY_LIMIT_S = 240, MAX_ARGS = 40 };

/* A real firmware counts its timeouts in simulated seconds, which pass faster than ours. */
const char *const *mavlink_rig_failsafes(enum firmware_kind firmware)
{
	static const char *const settings[][6] = {
		[FIRMWARE_COPTER] = { "FS_GCS_ENABLE=1", "FS_GCS_TIMEOUT=30", "BATT_FS_CRT_ACT=2" },
		[FIRMWARE_PLANE] = { "FS_GCS_ENABL=1", "FS_LONG_ACTN=1", "FS_LONG_TIMEOUT=30",
				     "RTL_AUTOLAND=3", "BATT_FS_CRT_ACT=1" },
		[FIRMWARE_ROVER] = { "FS_GCS_ENABLE=1", "FS_GCS_TIMEOUT=30", "BATT_FS_CRT_ACT=2" },
		[FIRMWARE_PX4] = { "NAV_DLL_ACT=2", "COM_LOW_BAT_ACT=3" },
	};

	return settings[firmware];
}

void mavlink_rig_pause(void)
{
	usleep(POLL_US);
}

bool mavlink_rig_is_ready(const json_t *view)
{
	const json_t *commands = json_object_get(view, "commands");
	const char *takeoff = json_get_text(commands, "takeoff"),
		   *going = json_get_text(commands, "goto");

	return json_get_bool(view, "home_valid") &&
	       json_get_bool(json_object_get(view, "position"), "valid") &&
	       json_get_bool(json_object_get(view, "health"), "can_arm") &&
	       json_get_bool(commands, "patrol") && !strstr(takeoff, "not been read") &&
	       !strstr(going, "not been read");
}

static struct process *start_simulator(const struct mavlink_rig *rig, const char *station)
{
	const char *argv[MAX_ARGS] = {
		"mavsim", "--firmware",	  firmware_names[rig->kind.firmware],	     "--udp",
		station,  "--time-scale", test_text("%d", rig->kind.time_scale ?: 8)
	};
	size_t count = 7;

	for (const char *const *each = mavlink_rig_failsafes(rig->kind.firmware); *each; each++) {
		if (strstr(*each, "_TIMEOUT"))
			continue;
		argv[count++] = "--set";
		argv[count++] = *each;
	}
	return process_start(rig->craft.stack.dir, argv);
}

struct mavlink_rig mavlink_rig_start(struct mavlink_kind kind, const char *authority)
{
	if (kind.real) {
		firmware_need(kind.firmware);
		network_isolate();
	}

	struct mavlink_rig rig = { kind, { .stack = stack_start(NULL) }, NULL };
	const char *dir = rig.craft.stack.dir;

	/* The port must be the same when mavlinkd starts again. */
	int fd = network_listen("127.0.0.1:0", SOCK_DGRAM);
	const char *station = network_name(fd);

	close(fd);
	rig.craft.patrol = process_start(dir, ARGS("muster-patrol"));
	rig.craft.mspd = process_start(dir, ARGS("mavlinkd", "--udp", station, "--vehicle",
						 test_text("%d=craft", kind.real ? REAL_SYSID : 1),
						 "--authority", authority));
	if (kind.real)
		rig.firmware = firmware_start(
			dir, &(struct firmware_options){
				     kind.firmware, station, REAL_SYSID,
				     .speedup = kind.firmware == FIRMWARE_PX4 ? 2 : 4,
				     .parameters = mavlink_rig_failsafes(kind.firmware) });
	else
		rig.craft.pilot = start_simulator(&rig, station);
	AWAIT(mavlink_rig_is_ready(aircraft_get(&rig.craft, "")), READY_LIMIT_S);
	return rig;
}

void mavlink_rig_stop(struct mavlink_rig *rig)
{
	if (rig->firmware)
		firmware_stop(rig->firmware);
	process_stop_all();
}

void mavlink_rig_say(const struct mavlink_rig *rig, const char *line)
{
	if (rig->firmware)
		firmware_say(rig->firmware, line);
	else
		process_say(rig->craft.pilot, line);
}
