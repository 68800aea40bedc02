/* rovesim's main(): puts the simulated boards on sockets and the real clock. */
#include "libcommon/base/clock.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/sim/console.h"
#include "rovecommd/manifest/options.h"
#include "rovecommd/node/node.h"
#include "rovecommd/sim/sim.h"

#include <arpa/inet.h>
#include <stdlib.h>

/* The boards at one address. */
struct host {
	struct in_addr address;
	struct node *node;
	bool answers_ping;
};

static struct shell {
	struct sim sim;
	struct packet_map packet_map;
	struct host hosts[PACKET_KINDS];
	size_t host_count;
	struct event *timer;
	struct sim_console console;
} shell;

static struct host *host_at(struct in_addr address)
{
	for (size_t i = 0; i < shell.host_count; i++)
		if (shell.hosts[i].address.s_addr == address.s_addr)
			return &shell.hosts[i];
	return NULL;
}

static void on_send(UNUSED void *context, const struct board *from,
		    const struct rove_packet *packet)
{
	node_publish(host_at(from->address)->node, packet);
}

static void on_note(UNUSED void *context, const char *text)
{
	log_info("%s", text);
}

static void on_reboot(UNUSED void *context)
{
	for (size_t i = 0; i < shell.host_count; i++)
		node_forget_subscribers(shell.hosts[i].node);
}

static void on_packet(void *context, const struct rove_packet *packet,
		      const struct node_origin *origin)
{
	const struct host *host = context;

	sim_receive(&shell.sim, host->address, packet, origin->by_tcp);
}

static bool lets_pass(UNUSED void *context)
{
	return sim_lets_pass(&shell.sim);
}

static bool answers_ping(void *context)
{
	const struct host *host = context;

	return host->answers_ping;
}

static void read_input(void)
{
	struct error error;

	for (char *line; (line = sim_console_read(&shell.console)); free(line))
		if (*line)
			log_info("%s: %s", line,
				 sim_say(&shell.sim, line, &error) ? "ok" : error.text);
}

static void on_tick(UNUSED evutil_socket_t fd, UNUSED short what, UNUSED void *context)
{
	read_input();
	timer_at(shell.timer, sim_advance(&shell.sim, clock_now_ms()));
}

static void find_hosts(void)
{
	for (int packet_kind = PACKET_NONE + 1; packet_kind < PACKET_KINDS; packet_kind++) {
		const struct entry *entry = shell.packet_map.entry[packet_kind];

		if (!entry)
			continue;

		const struct board *board = entry->board;
		struct host *host = host_at(board->address) ?: &shell.hosts[shell.host_count++];

		if (!ipv4_is_loopback(board->address))
			usage_error("rovesim",
				    "%s is at %s: move it to loopback with --all-boards or --board",
				    board->name, inet_ntoa(board->address));
		host->address = board->address;

		/* Only the microcontroller boards answer pings. */
		host->answers_ping |=
			packet_kind == PACKET_DRIVE || packet_kind == PACKET_BUS_STATUS;
	}
	if (!shell.host_count)
		log_fatal("the manifest has none of Core, Nav, PMS and Autonomy");
}

static void open_hosts(struct event_base *base)
{
	struct error error;

	for (size_t i = 0; i < shell.host_count; i++) {
		struct host *host = &shell.hosts[i];
		const struct node_options options = { host->address, shell.packet_map.manifest,
						      on_packet,     lets_pass,
						      answers_ping,  .context = host };

		host->node = node_open(base, &options, &error);
		if (!host->node)
			log_fatal("%s", error.text);
	}
}

int main(int argc, char **argv)
{
	static const char *const state_styles[] = { "periodic", "events", NULL };
	static struct manifest_options manifest_options;
	struct sim_options options = { &shell.packet_map, .send = on_send, .note = on_note,
				       .on_reboot = on_reboot };
	int64_t seed;
	int state_style;
	const struct flag flags[] = {
		MANIFEST_FLAGS(&manifest_options),
		{ "start", "LAT,LON", "where the rover stands", flag_place, &options.start,
		  .fallback = "47,8" },
		{ "top-speed", "M/S", "its speed at full power", flag_number, &options.top_speed,
		  .fallback = "2", .min = 0.1, .max = 10 },
		{ "effort", "SHARE", "of full power that Autonomy starts with", flag_number,
		  &options.effort, .fallback = "0.5", .min = 0, .max = 1 },
		{ "noise", "METRES", "the standard error of a position", flag_number,
		  &options.noise, .fallback = "0", .min = 0, .max = 100 },
		{ "time-scale", "FACTOR", "speeds up motion and Autonomy's checks", flag_number,
		  &options.time_scale, .fallback = "1", .min = 0.1, .max = 20 },
		{ "loss", "PERCENT", "of datagrams lost each way", flag_number, &options.loss,
		  .fallback = "0", .min = 0, .max = 100 },
		{ "seed", "NUMBER", "decides which are lost", flag_integer, &seed, .fallback = "1",
		  .min = 0, .max = INT32_MAX },
		{ "states", "WHEN", "when Autonomy tells its state", flag_choice, &state_style,
		  .fallback = "periodic", .choices = state_styles },
		{ 0 },
	};
	struct daemon daemon;

	daemon_parse(&daemon, "rovesim", "Simulates a RoveComm rover's boards on loopback.", flags,
		     argc, argv);

	struct manifest *manifest = manifest_open(&manifest_options);

	packet_map_init(&shell.packet_map, manifest);
	find_hosts();
	daemon_start(&daemon);
	options.loss /= 100;
	options.seed = (uint64_t)seed;
	options.states_on_events = state_style;
	sim_init(&shell.sim, &options, clock_now_ms());
	open_hosts(daemon.base);
	shell.timer = must(evtimer_new(daemon.base, on_tick, NULL));
	timer_after(shell.timer, 0);
	daemon_ready("boards on %s", inet_ntoa(shell.hosts[0].address));
	daemon_run(&daemon);

	for (size_t i = 0; i < shell.host_count; i++)
		node_close(shell.hosts[i].node);
	sim_console_close(&shell.console);
	event_free(shell.timer);
	manifest_free(manifest);
	daemon_finish(&daemon);
	return 0;
}
