/* mspsim: the simulator on a socket and the real clock, with its pilot on standard input. */
#include "libcommon/base/clock.h"
#include "libcommon/base/json.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/sim/console.h"
#include "libcommon/transport/listener.h"
#include "mspd/sim/sim.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_SETTINGS = 32, TRUTH_MS = 1000 };

static struct shell {
	struct daemon daemon;
	struct sim_config config;
	struct address udp, tcp;
	int pilot;
	int64_t firmware, uid, fragment, seed;
	bool bridge, truth;
	const char *settings[MAX_SETTINGS];
	size_t setting_count;

	struct sim *sim;
	struct listener *listener;
	struct event *timer;
	struct sim_console console;
	int64_t start_ms, truth_ms;
} shell;

static bool flag_home(const struct flag *flag, const char *text, struct error *error)
{
	struct sim_config *config = flag->target;

	return sim_parse_home(text, &config->home_lat, &config->home_lon, &config->home_altitude,
			      error);
}

static bool flag_setting(const struct flag *flag UNUSED, const char *text, struct error *error)
{
	if (!strchr(text, '='))
		return FAIL(error, "expected NAME=VALUE");
	if (shell.setting_count == MAX_SETTINGS)
		return FAIL(error, "at most %d settings can be given", MAX_SETTINGS);
	shell.settings[shell.setting_count++] = text;
	return true;
}

#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

static const struct flag flags[] = {
	{ "udp", "ADDR:PORT", "serve MSP over UDP", flag_listen, .target = &shell.udp },
	{ "tcp", "ADDR:PORT", "serve MSP over TCP", flag_listen, .target = &shell.tcp },
	{ "airframe", "KIND", "what flies", flag_choice, &shell.config.airframe, "plane",
	  CHOICES("copter", "plane") },
	{ "home", "LAT,LON,METRES", "where it stands", flag_home, &shell.config,
	  .fallback = "47,8,400" },
	{ "wind", "M/S", "the wind's speed", flag_number, &shell.config.wind_speed, "0",
	  .max = 40 },
	{ "wind-from", "DEGREES", "where it blows from", flag_number, &shell.config.wind_from,
	  "270", .max = 360 },
	{ "firmware", "MAJOR", "iNAV's version", flag_integer, &shell.firmware, "9", .min = 7,
	  .max = 9 },
	{ "receiver", "KIND", "how the pilot's radio arrives", flag_choice, &shell.config.receiver,
	  "crsf", CHOICES("crsf", "msp") },
	{ "set", "NAME=VALUE", "change one of iNAV's settings", flag_setting, .repeatable = true },
	{ "uid", "N", "the first word of the board's id", flag_integer, &shell.uid, "0",
	  .max = UINT32_MAX },
	{ "pilot", "WHO", "auto flies each new mission", flag_choice, &shell.pilot, "lines",
	  CHOICES("lines", "auto") },
	{ "time-scale", "N", "move this many times faster", flag_number, &shell.config.time_scale,
	  "1", .min = 0.1, .max = 100 },
	{ "radio", "MODE", "the mLRS mode", flag_choice, &shell.config.radio, "none",
	  CHOICES("none", "flrc", "50hz", "31hz", "19hz") },
	{ "loss", "PERCENT", "frames lost, each way", flag_number, &shell.config.loss_percent, "0",
	  .max = 100 },
	{ "fragment", "BYTES", "cut replies into pieces up to this size", flag_integer,
	  &shell.fragment, "0", .max = SIM_MAX_DATAGRAM },
	{ "seed", "N", "for loss and pieces", flag_integer, &shell.seed, "1", .max = UINT32_MAX },
	{ "bridge", NULL, "over UDP, have the limits of the mLRS bridge", .target = &shell.bridge },
	{ "truth", NULL, "print the true state each second", .target = &shell.truth },
	{ 0 },
};

static void on_done(void *context UNUSED, const char *line, const char *failure)
{
	sim_console_answer(line, failure);
	if (strcmp(line, "quit") == 0)
		daemon_stop(&shell.daemon);
}

static void emit_truth(int64_t now_ms)
{
	struct sim_truth truth = sim_truth(shell.sim);

	sim_console_print(json_pack(
		"{ss sf sb sf sf sf sf si}", "event", "truth", "t",
		round((double)(now_ms - shell.start_ms) / 100) / 10, "armed", truth.armed, "lat",
		truth.lat, "lon", truth.lon, "height_m", round(truth.height * 10) / 10, "speed_ms",
		round(truth.speed * 10) / 10, "heading_deg", (int)lround(truth.heading)));
	shell.truth_ms = now_ms + TRUTH_MS;
}

static void obey(const char *line)
{
	struct error error;

	if (*line && !sim_say(shell.sim, line, &error))
		on_done(NULL, line, error.text);
}

static void pump(void)
{
	uint8_t bytes[SIM_MAX_DATAGRAM];
	size_t length;

	while ((length = sim_receive(shell.sim, bytes, sizeof(bytes))))
		listener_send(shell.listener, bytes, length);
	timer_at(shell.timer, sim_next_ms(shell.sim));
}

/* One line at a time, so that the answers come in the order of the lines. */
static void take_turn(void)
{
	int64_t now_ms = clock_now_ms();
	char *line;

	sim_advance(shell.sim, now_ms);
	if (!sim_lines_waiting(shell.sim) && (line = sim_console_read(&shell.console))) {
		obey(line);
		free(line);
	}
	if (shell.truth && now_ms >= shell.truth_ms)
		emit_truth(now_ms);
	pump();
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	take_turn();
}

static void on_bytes(void *context UNUSED, const uint8_t *bytes, size_t length)
{
	sim_send(shell.sim, bytes, length, clock_now_ms());
	take_turn();
}

static void make_simulator(void)
{
	struct error error;

	shell.config.firmware = (int)shell.firmware;
	shell.config.uid = shell.uid;
	shell.config.auto_pilot = shell.pilot;
	shell.config.fragment = shell.fragment;
	shell.config.seed = shell.seed;
	shell.config.on_done = on_done;
	shell.start_ms = clock_now_ms();
	shell.sim = sim_new(&shell.config, shell.start_ms);
	for (size_t i = 0; i < shell.setting_count; i++) {
		const char *value = strchr(shell.settings[i], '=');
		char name[SIM_LINE_SIZE];

		TEXT_SET(name, "%.*s", (int)(value - shell.settings[i]), shell.settings[i]);
		if (!sim_set(shell.sim, name, value + 1, &error))
			usage_error("mspsim", "--set: %s", error.text);
	}
}

static void start_listening(void)
{
	enum listener_kind kind = shell.bridge ? LISTENER_BRIDGE : LISTENER_UDP;
	const struct address *address = shell.tcp.length ? &shell.tcp : &shell.udp;
	struct error error;

	shell.listener = listener_open(shell.daemon.base, shell.tcp.length ? LISTENER_TCP : kind,
				       address, on_bytes, NULL, &error);
	if (!shell.listener)
		log_fatal("%s", error.text);
}

int main(int argc, char **argv)
{
	daemon_parse(&shell.daemon, "mspsim", "Simulate an iNAV aircraft, its pilot and its radio.",
		     flags, argc, argv);
	if (!shell.udp.length == !shell.tcp.length)
		usage_error("mspsim", "give one of --udp and --tcp");
	if (shell.bridge && shell.tcp.length)
		usage_error("mspsim", "--bridge needs --udp");
	make_simulator();
	daemon_start(&shell.daemon);
	start_listening();
	shell.timer = must(evtimer_new(shell.daemon.base, on_timer, NULL));
	pump();
	sim_console_print(json_pack("{ss ss}", "event", "ready", "address",
				    listener_address(shell.listener)));
	daemon_ready("iNAV %d %s on %s %s", shell.config.firmware,
		     shell.config.airframe == SIM_PLANE ? "plane" : "copter",
		     shell.tcp.length ? "TCP" : "UDP", listener_address(shell.listener));
	daemon_run(&shell.daemon);

	event_free(shell.timer);
	sim_console_close(&shell.console);
	listener_close(shell.listener);
	sim_free(shell.sim);
	daemon_finish(&shell.daemon);
	return 0;
}
