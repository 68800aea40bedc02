/* mavsim: the simulator on a socket and the real clock, with its pilot on standard input. */
#include "broker/mavlink/sim/sim.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/net/address.h"
#include "libcommon/sim/console.h"

#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SETTINGS = 32, TRUTH_MS = 1000, READS_AT_ONCE = 64, DATAGRAM_MAX = 4096 };
#define SPACING_M 25.0

static struct shell {
	struct daemon daemon;
	struct address station;
	struct mavsim_config config;
	struct mavsim_link link;
	struct mav_key key;
	enum mavsim_firmware firmwares[MAVSIM_MAX_VEHICLES];
	const char *settings[MAX_SETTINGS];
	size_t firmware_count, setting_count;
	int64_t sysid, copies, uid, seed;
	int pilot, radio;
	double wind_speed, wind_from;
	bool truth;

	struct mavsim *sim;
	struct mavsim_vehicle *vehicles[MAVSIM_MAX_VEHICLES];
	size_t count;
	int fd;
	struct event *timer, *reader;
	struct sim_console console;
	int64_t start_ms, truth_ms;
} shell;

static bool flag_home(const struct flag *flag UNUSED, const char *text, struct error *error)
{
	struct mavsim_config *config = &shell.config;

	return sim_parse_home(text, &config->place.lat, &config->place.lon, &config->altitude,
			      error);
}

static bool flag_firmware(const struct flag *flag UNUSED, const char *text, struct error *error)
{
	int index = text_index(mavsim_firmware_names, text);

	if (index < 0)
		return FAIL(error, "expected copter, plane, rover or px4");
	if (shell.firmware_count == MAVSIM_MAX_VEHICLES)
		return FAIL(error, "there can be at most %d vehicles", MAVSIM_MAX_VEHICLES);
	shell.firmwares[shell.firmware_count++] = index;
	return true;
}

static bool flag_parameter(const struct flag *flag UNUSED, const char *text, struct error *error)
{
	if (shell.setting_count == MAX_SETTINGS)
		return FAIL(error, "at most %d parameters can be given", MAX_SETTINGS);
	shell.settings[shell.setting_count++] = text;
	return true;
}

static bool flag_key(const struct flag *flag UNUSED, const char *text, struct error *error)
{
	shell.link.key = &shell.key;
	return mav_key_load(text, &shell.key, error);
}

/* A simulated vehicle must never turn up among real ones on a network. */
static bool flag_station(const struct flag *flag, const char *text, struct error *error)
{
	const struct sockaddr_in *v4 = (const void *)&shell.station.storage;
	const struct sockaddr_in6 *v6 = (const void *)&shell.station.storage;

	if (!flag_listen(flag, text, error))
		return false;
	if (v4->sin_family == AF_INET ? ntohl(v4->sin_addr.s_addr) >> 24 != IN_LOOPBACKNET
				      : !IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr))
		return FAIL(error, "mavsim sends only to this machine's loopback addresses");
	return v4->sin_port || FAIL(error, "expected the port on which the ground station listens");
}

#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

static const struct flag flags[] = {
	{ "udp", "ADDR:PORT", "send to this ground station", flag_station, &shell.station,
	  .fallback = "127.0.0.1:14550" },
	{ "firmware", "KIND", "add a copter, plane, rover or px4", flag_firmware,
	  .repeatable = true },
	{ "count", "N", "this many of each", flag_integer, &shell.copies, "1", .min = 1,
	  .max = MAVSIM_MAX_VEHICLES },
	{ "sysid", "N", "of the first vehicle", flag_integer, &shell.sysid, "1", .min = 1,
	  .max = 254 },
	{ "uid", "N", "added to each serial number", flag_integer, &shell.uid, "0",
	  .max = UINT16_MAX },
	{ "home", "LAT,LON,METRES", "where the first stands", flag_home, .fallback = "47,8,400" },
	{ "set", "NAME=VALUE", "change a parameter", flag_parameter, .repeatable = true },
	{ "wind", "M/S", "the wind's speed", flag_number, &shell.wind_speed, "0", .max = 40 },
	{ "wind-from", "DEGREES", "where it blows from", flag_number, &shell.wind_from, "270",
	  .max = 360 },
	{ "pilot", "WHO", "auto flies each new mission", flag_choice, &shell.pilot, "lines",
	  CHOICES("lines", "auto") },
	{ "time-scale", "N", "move this many times faster", flag_number, &shell.config.time_scale,
	  "1", .min = 0.1, .max = 100 },
	{ "radio", "BAUD", "one radio for all vehicles", flag_choice, &shell.radio, "none",
	  CHOICES("none", "57600") },
	{ "loss", "PERCENT", "frames lost, each way", flag_number, &shell.link.loss_percent, "0",
	  .max = 100 },
	{ "seed", "N", "for the losses", flag_integer, &shell.seed, "1", .max = UINT32_MAX },
	{ "signing-key", "FILE", "sign, and obey only what is signed", .parse = flag_key },
	{ "truth", NULL, "print the true state each second", .target = &shell.truth },
	{ 0 },
};

static void print_truth(const struct mavsim_vehicle *vehicle)
{
	struct mavsim_truth truth = mavsim_vehicle_truth(vehicle);

	sim_console_print(json_pack(
		"{ss si sf ss sb sf sf sf sf si}", "event", "truth", "sysid", vehicle->config.sysid,
		"t", round((double)(vehicle->now_ms - shell.start_ms) / 100) / 10, "mode",
		truth.mode, "armed", truth.armed, "lat", truth.point.lat, "lon", truth.point.lon,
		"height_m", round(truth.height * 10) / 10, "speed_ms", round(truth.speed * 10) / 10,
		"heading_deg", (int)lround(truth.heading)));
}

static void obey(const char *line)
{
	struct error error;
	bool quits = strcmp(line, "quit") == 0;

	sim_console_answer(line, quits || mavsim_say(shell.sim, line, &error) ? NULL : error.text);
	if (quits)
		daemon_stop(&shell.daemon);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	int64_t now_ms = clock_now_ms();
	char *line;

	timer_at(shell.timer, mavsim_step(shell.sim, now_ms));
	for (int i = 0; i < READS_AT_ONCE && (line = sim_console_read(&shell.console)); i++) {
		if (*line)
			obey(line);
		free(line);
	}
	if (shell.truth && now_ms >= shell.truth_ms) {
		shell.truth_ms = now_ms + TRUTH_MS;
		for (size_t i = 0; i < shell.count; i++)
			print_truth(shell.vehicles[i]);
	}
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	uint8_t bytes[DATAGRAM_MAX];
	ssize_t length;

	for (int i = 0; i < READS_AT_ONCE && (length = recv(fd, bytes, sizeof(bytes), 0)) >= 0; i++)
		mavsim_from_ground(shell.sim, bytes, length, clock_now_ms());
	on_timer(fd, what, context);
}

/* What nobody hears is lost, as on a radio. */
static void to_ground(void *context UNUSED, const uint8_t *bytes, size_t length)
{
	send(shell.fd, bytes, length, 0);
}

static void apply_setting(const char *text)
{
	const char *equals = strchr(text, '=');
	struct error error;
	bool known = false;
	double value;

	if (!equals || !text_to_number(equals + 1, &value))
		usage_error("mavsim", "--set: expected NAME=NUMBER");

	char *name = xasprintf("%.*s", (int)(equals - text), text);

	for (size_t i = 0; i < shell.count; i++)
		known |= mavsim_vehicle_set(shell.vehicles[i], name, value, &error);
	free(name);
	if (!known)
		usage_error("mavsim", "--set: %s", error.text);
}

static void make_simulator(void)
{
	size_t total = (shell.firmware_count ?: 1) * shell.copies;

	if (total > MAVSIM_MAX_VEHICLES || shell.sysid + total > MAV_STATION_SYSID)
		usage_error("mavsim", "there can be at most %d vehicles, with sysids up to 254",
			    MAVSIM_MAX_VEHICLES);
	shell.link.radio = shell.radio ? SIM_RADIO_57600 : SIM_RADIO_NONE;
	shell.link.seed = shell.seed;
	shell.link.wall_ms = clock_wall_ms();
	shell.link.to_ground = to_ground;
	shell.start_ms = clock_now_ms();
	shell.sim = mavsim_new(&shell.link, shell.start_ms);
	for (; shell.count < total; shell.count++) {
		struct mavsim_config config = mavsim_config_of(
			shell.firmwares[shell.count / shell.copies], shell.sysid + shell.count);

		config.serial += shell.uid << 40;
		config.place =
			geo_point_towards(shell.config.place, 90, SPACING_M * (double)shell.count);
		config.altitude = shell.config.altitude;
		config.wind = sim_vector(shell.wind_from + 180, shell.wind_speed);
		config.time_scale = shell.config.time_scale;
		config.auto_pilot = shell.pilot;
		shell.vehicles[shell.count] = mavsim_add(shell.sim, config);
	}
	for (size_t i = 0; i < shell.setting_count; i++)
		apply_setting(shell.settings[i]);
}

int main(int argc, char **argv)
{
	char station[ADDRESS_TEXT_SIZE], own[ADDRESS_TEXT_SIZE];

	daemon_parse(&shell.daemon, "mavsim",
		     "Simulate ArduPilot and PX4 vehicles, their pilots and their radio.", flags,
		     argc, argv);
	make_simulator();
	daemon_start(&shell.daemon);
	address_format(&shell.station, station);
	shell.fd =
		socket(shell.station.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (shell.fd < 0 || connect(shell.fd, &shell.station.any, shell.station.length) < 0)
		log_fatal("cannot send to %s: %s", station, strerror(errno));

	struct address address = address_of_socket(shell.fd);

	shell.timer = must(evtimer_new(shell.daemon.base, on_timer, NULL));
	shell.reader = must(
		event_new(shell.daemon.base, shell.fd, EV_READ | EV_PERSIST, on_readable, NULL));
	event_add(shell.reader, NULL);
	timer_after(shell.timer, 0);
	sim_console_print(
		json_pack("{ss ss}", "event", "ready", "address", address_format(&address, own)));
	daemon_ready("%zu vehicle%s sending to %s from %s", shell.count,
		     shell.count == 1 ? "" : "s", station, own);
	daemon_run(&shell.daemon);

	event_free(shell.reader);
	event_free(shell.timer);
	close(shell.fd);
	sim_console_close(&shell.console);
	mavsim_free(shell.sim);
	daemon_finish(&shell.daemon);
	return 0;
}
