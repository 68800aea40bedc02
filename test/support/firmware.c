#include "test/support/firmware.h"

#include "broker/mavlink/codec/frame.h"
#include "libcommon/geo/geo.h"
#include "test/support/network.h"

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	PILOT_SYSID = 254,
	STICK_PERIOD_MS = 20,
	STICK_PUSH_MS = 250,
	ARDUPILOT_RC_PORT = 5501,
	SWITCH_IDLE = 1100, /* the first, third, fourth and sixth of its six positions */
	SWITCH_LOITER = 1425,
	SWITCH_GUIDED = 1555,
	SWITCH_AUTO = 1900,
	BOOT_LIMIT_S = 120,
};

const char *const firmware_names[] = { "copter", "plane", "rover", "px4", NULL };

/* The pilot's switch is channel 5 on a copter and 8 on the others. */
static const struct {
	const char *program, *model, *defaults, *modes;
} ardupilots[] = {
	{ "arducopter", "+", "default_params/copter.parm",
	  "FLTMODE1 0\nFLTMODE3 17\nFLTMODE4 4\nFLTMODE6 3\nRC7_OPTION 0\n" },
	{ "arduplane", "plane", "models/plane.parm",
	  "FLTMODE1 0\nFLTMODE3 12\nFLTMODE4 15\nFLTMODE6 10\n" },
	{ "ardurover", "rover", "default_params/rover.parm",
	  "MODE1 4\nMODE3 0\nMODE4 15\nMODE6 10\n" },
};

struct firmware {
	struct firmware_options options;
	struct process *process;
	pthread_t thread;
	int vehicle_fd, station_fd;
	struct address station, sticks;
	atomic_bool is_heard, is_stopping, radio_is_off, rc_is_off;
	atomic_int mode_switch;
	_Atomic int64_t pushed_until_ms;
};

void firmware_need(enum firmware_kind kind)
{
	test_need_env(kind == FIRMWARE_PX4 ? "PX4_SITL" : "ARDUPILOT");
}

static void tell(const struct firmware *firmware, struct mav_message message)
{
	struct mav_sender pilot = { .sysid = PILOT_SYSID, .compid = MAV_COMP_ID_MISSIONPLANNER };
	uint8_t bytes[MAV_FRAME_MAX];

	mav_set_target(&message, (struct mav_target){ (uint8_t)firmware->options.sysid,
						      MAV_COMP_ID_AUTOPILOT1 });
	send(firmware->vehicle_fd, bytes, mav_encode(&pilot, &message, bytes), 0);
}

static void send_sticks(const struct firmware *firmware, int64_t now_ms)
{
	uint16_t position = (uint16_t)firmware->mode_switch;
	uint16_t throttle = firmware->options.kind == FIRMWARE_ROVER ? 1500 : 1000;
	const uint16_t channels[] = { 1500, 1500, throttle, 1500, position, 1000, 1000, position };
	int64_t left_ms = firmware->pushed_until_ms - now_ms;

	/* PX4 takes a movement for the pilot's, and a jump for a glitch. */
	int16_t roll =
		(int16_t)(left_ms > 0 ? 1000 * (STICK_PUSH_MS - left_ms) / STICK_PUSH_MS : 0);

	if (firmware->options.kind != FIRMWARE_PX4)
		sendto(firmware->station_fd, channels, sizeof(channels), 0, &firmware->sticks.any,
		       firmware->sticks.length);
	else if (firmware->is_heard && !firmware->rc_is_off)
		tell(firmware, (struct mav_message){ .id = MAV_MANUAL_CONTROL,
						     .manual_control = { .y = roll, .z = 500 } });
}

static void relay(struct firmware *firmware)
{
	struct address from = { .length = sizeof(struct sockaddr_in) };
	uint8_t bytes[2048];
	ssize_t length;

	while ((length = recvfrom(firmware->vehicle_fd, bytes, sizeof(bytes), 0, &from.any,
				  &from.length)) > 0) {
		if (!firmware->is_heard)
			firmware->is_heard = !connect(firmware->vehicle_fd, &from.any, from.length);
		if (!firmware->radio_is_off)
			sendto(firmware->station_fd, bytes, (size_t)length, 0,
			       &firmware->station.any, firmware->station.length);
	}
	while ((length = recv(firmware->station_fd, bytes, sizeof(bytes), 0)) > 0)
		if (!firmware->radio_is_off)
			send(firmware->vehicle_fd, bytes, (size_t)length, 0);
}

static void *run(void *context)
{
	struct firmware *firmware = context;
	struct pollfd fds[] = { { firmware->vehicle_fd, POLLIN, 0 },
				{ firmware->station_fd, POLLIN, 0 } };

	for (int64_t due_ms = 0; !firmware->is_stopping;) {
		poll(fds, ARRAY_LEN(fds), STICK_PERIOD_MS);
		relay(firmware);
		if (clock_now_ms() >= due_ms) {
			due_ms = clock_now_ms() + STICK_PERIOD_MS;
			send_sticks(firmware, clock_now_ms());
		}
	}
	return NULL;
}

static struct process *spawn_ardupilot(const struct firmware *firmware, const char *dir,
				       const char *folder, struct geo_point place)
{
	const struct firmware_options *options = &firmware->options;
	const char *tree = test_need_env("ARDUPILOT");
	const char *lines = test_text("%sSIM_FLOAT_EXCEPT 0\nLOG_BACKEND_TYPE 0\nEK2_ENABLE 0\n",
				      ardupilots[options->kind].modes);

	for (const char *const *each = options->parameters; each && *each; each++)
		lines = test_text("%s%s\n", lines, test_swap(*each, '=', ' '));
	return process_spawn(
		dir,
		ARGS("env", "-C", folder,
		     test_text("%s/build/sitl/bin/%s", tree, ardupilots[options->kind].program),
		     "-w", "--model", ardupilots[options->kind].model, "--defaults",
		     test_text("%s/Tools/autotest/%s,%s", tree, ardupilots[options->kind].defaults,
			       test_file(folder, "own.parm", lines)),
		     "--home",
		     test_text("%.7f,%.7f,%g,0", place.lat, place.lon, FIRMWARE_ALTITUDE_M),
		     "--speedup", test_text("%d", options->speedup), "--sysid",
		     test_text("%d", options->sysid), test_text("-I%d", options->sysid - 1),
		     "--serial0", test_text("udpclient:%s", network_name(firmware->vehicle_fd))));
}

static struct process *spawn_px4(const struct firmware_options *options, const char *dir,
				 const char *folder, struct geo_point place)
{
	const char *build = test_need_env("PX4_SITL");
	const char *argv[64] = {
		"env",
		test_text("PATH=%s:%s", folder, getenv("PATH")),
		"PX4_SIM_MODEL=sihsim_quadx",
		"PX4_SIMULATOR=sihsim",
		"PX4_PARAM_SDLOG_MODE=-1",
		test_text("PX4_SIM_SPEED_FACTOR=%d", options->speedup),
		test_text("PX4_HOME_LAT=%.7f", place.lat),
		test_text("PX4_HOME_LON=%.7f", place.lon),
		test_text("PX4_HOME_ALT=%g", FIRMWARE_ALTITUDE_M),
	};
	const char *const *program =
		ARGS(test_text("%s/bin/px4", build), "-d", "-i",
		     test_text("%d", options->sysid - 1), "-w", folder, test_text("%s/etc", build));
	size_t count = 9;

	/* Its start script fails in a build without the module that replays logs. */
	ck_assert_int_eq(
		chmod(test_file(folder, "replay", "#!/bin/sh\n[ \"$1\" = trystart ]\n"), 0700), 0);

	for (const char *const *each = options->parameters; each && *each && count < 48; each++)
		argv[count++] = test_text("PX4_PARAM_%s", *each);
	while (*program)
		argv[count++] = *program++;
	return process_spawn(dir, argv);
}

struct firmware *firmware_start(const char *dir, const struct firmware_options *given)
{
	struct firmware *firmware = NEW(struct firmware);
	struct firmware_options *options = &firmware->options;
	bool is_px4 = given->kind == FIRMWARE_PX4;
	struct geo_point place = geo_point_at((struct geo_point){ FIRMWARE_LAT, FIRMWARE_LON },
					      (struct geo_offset){ 0, given->east_m });

	*options = *given;
	options->sysid = given->sysid ?: 1;
	options->speedup = given->speedup ?: 1;

	const char *folder = test_text("%s/firmware-%d", dir, options->sysid);

	ck_assert_int_eq(mkdir(folder, 0700), 0);
	firmware->vehicle_fd =
		network_listen(is_px4 ? "127.0.0.1:14550" : "127.0.0.1:0", SOCK_DGRAM);
	firmware->station_fd = network_listen("127.0.0.1:0", SOCK_DGRAM);
	firmware->station = network_address(options->station);
	firmware->sticks = network_address(
		test_text("127.0.0.1:%d", ARDUPILOT_RC_PORT + 10 * (options->sysid - 1)));
	firmware->mode_switch = SWITCH_IDLE;
	firmware->process = is_px4 ? spawn_px4(options, dir, folder, place)
				   : spawn_ardupilot(firmware, dir, folder, place);
	firmware->process->foreign = true;
	ck_assert_int_eq(pthread_create(&firmware->thread, NULL, run, firmware), 0);
	WAIT_UNTIL(firmware->is_heard, BOOT_LIMIT_S);
	return firmware;
}

void firmware_stop(struct firmware *firmware)
{
	firmware->is_stopping = true;
	pthread_join(firmware->thread, NULL);
	if (firmware->process->pid)
		process_kill(firmware->process);
	close(firmware->vehicle_fd);
	close(firmware->station_fd);
	free(firmware);
}

void firmware_set(struct firmware *firmware, const char *name, double value, bool is_integer)
{
	struct mav_param_set set = { .param_value = (float)value,
				     .param_type = MAV_PARAM_TYPE_REAL32 };

	if (is_integer && firmware->options.kind == FIRMWARE_PX4) {
		memcpy(&set, &(int32_t){ (int32_t)value }, sizeof(int32_t));
		set.param_type = MAV_PARAM_TYPE_INT32;
	}
	memcpy(set.param_id, name, strnlen(name, sizeof(set.param_id)));
	tell(firmware, (struct mav_message){ .id = MAV_PARAM_SET, .param_set = set });
}

static void command(const struct firmware *firmware, uint16_t number, float first, float second,
		    float third)
{
	tell(firmware,
	     (struct mav_message){ .id = MAV_COMMAND_LONG,
				   .command_long = { first, second, third, .command = number } });
}

static void select_mode(struct firmware *firmware, const char *mode)
{
	bool is_loiter = strcmp(mode, "loiter") == 0, is_auto = strcmp(mode, "auto") == 0;

	if (firmware->options.kind != FIRMWARE_PX4)
		firmware->mode_switch = is_loiter ? SWITCH_LOITER
					: is_auto ? SWITCH_AUTO
						  : SWITCH_GUIDED;
	else if (is_loiter)
		firmware->pushed_until_ms = clock_now_ms() + STICK_PUSH_MS;
	else
		command(firmware, MAV_CMD_DO_SET_MODE, 1, 4, is_auto ? 4 : 3);
}

void firmware_say(struct firmware *firmware, const char *line)
{
	bool is_px4 = firmware->options.kind == FIRMWARE_PX4, is_off = strstr(line, " off");

	if (strncmp(line, "radio ", 6) == 0) {
		firmware->radio_is_off = is_off;
	} else if (strncmp(line, "rc ", 3) == 0) {
		firmware->rc_is_off = is_off;
		if (!is_px4)
			firmware_set(firmware, "SIM_RC_FAIL", is_off, true);
	} else if (strncmp(line, "gps ", 4) == 0 && is_px4) {
		firmware_set(firmware, "SIM_GPS_USED", is_off ? 0 : 10, true);
	} else if (strncmp(line, "gps ", 4) == 0) {
		firmware_set(firmware, "SIM_GPS_DISABLE", is_off, true);
	} else if (strcmp(line, "battery critical") == 0 && is_px4) {
		firmware_set(firmware, "SIM_BAT_MIN_PCT", 6, false);
		firmware_set(firmware, "SIM_BAT_DRAIN", 10, false);
	} else if (strcmp(line, "battery critical") == 0) {
		firmware_set(firmware, "BATT_CRT_VOLT", 13, false);
	} else if (strcmp(line, "arm") == 0) {
		command(firmware, MAV_CMD_COMPONENT_ARM_DISARM, 1, 0, 0);
	} else {
		ck_assert_msg(strncmp(line, "pilot ", 6) == 0, "no pilot can '%s'", line);
		select_mode(firmware, line + 6);
	}
}
