/* Sets up and shuts down rovecommd, and runs its periodic work. */
#include "rovecommd/station/station.h"

#include "libcommon/base/clock.h"
#include "rovecommd/manifest/options.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
	SUBSCRIBE_PERIOD_MS = 2000, /* boards forget their subscribers when they restart */
	FIRST_SUBSCRIBE_PERIOD_MS = 200,
	FIRST_SUBSCRIPTIONS = 5,
	EXIT_PATIENCE_MS = 3000,
};

static void tell_every_board(struct station *station, uint16_t id)
{
	const struct manifest *manifest = station->options.manifest;

	for (size_t i = 0; i < manifest->board_count; i++) {
		struct in_addr address = manifest->boards[i].address;
		size_t first = 0;

		while (manifest->boards[first].address.s_addr != address.s_addr)
			first++;
		if (first == i)
			node_send_system(station->node, address, id);
	}
}

static void settle_home(struct station *station, int64_t now_ms)
{
	const struct telemetry *telemetry = &station->link.telemetry;
	const struct remembered *kept = &station->memory.kept;

	if (!station->awaits_first_fix || !station->rover.sense.has_believed_fix)
		return;
	if (memory_home_holds(&station->memory, telemetry->position.point, clock_wall_ms()))
		rover_set_home(&station->rover, kept->home, now_ms);
	station->awaits_first_fix = false;
	log_info("its home is %.7f,%.7f, %.0f m away", telemetry->home.point.lat,
		 telemetry->home.point.lon,
		 geo_distance(telemetry->home.point, telemetry->position.point));
}

static struct remembered worth_keeping(const struct station *station, int64_t now_ms)
{
	const struct rover *rover = &station->rover;
	const struct telemetry *telemetry = &station->link.telemetry;
	struct remembered now = station->memory.kept;

	now.killed = rover->killed;
	if (station->awaits_first_fix)
		return now;
	now.home = telemetry->home.point;
	now.used_ms = clock_wall_ms();
	if (rover_may_be_moving(rover, now_ms))
		now.parked = (struct geo_point){ NAN, NAN };
	else if (sense_is_located(&rover->sense, now_ms))
		now.parked = telemetry->position.point;
	return now;
}

static void check_grant(struct station *station, int64_t now_ms)
{
	const struct grant *grant = link_service_grant(station->service);
	struct stream *stream = &station->rover.stream;

	if (stream->running && !grant_allows(grant, grant->stream, stream->grant, now_ms))
		stream_end(stream);
}

static void wind_down(struct station *station, int64_t now_ms)
{
	bool stopped = rover_has_stopped(&station->rover);

	if (!stopped && now_ms < station->exit_ms)
		return;
	if (!stopped)
		log_error("the rover has not shown that it has stopped: it may be driving on");
	station->exit_ms = NEVER;
	daemon_stop(station->daemon);
}

static int64_t step(void *rover, int64_t now_ms)
{
	struct station *station = CONTAINER_OF(rover, struct station, rover);

	if (now_ms >= station->subscribe_ms) {
		tell_every_board(station, station->options.manifest->system.subscribe);
		station->subscribe_ms = now_ms + (++station->subscriptions < FIRST_SUBSCRIPTIONS
							  ? FIRST_SUBSCRIBE_PERIOD_MS
							  : SUBSCRIBE_PERIOD_MS);
	}
	settle_home(station, now_ms);
	check_grant(station, now_ms);

	int64_t due_ms = rover_step(rover, now_ms);
	struct remembered remembered = worth_keeping(station, now_ms);

	memory_keep(&station->memory, &remembered, now_ms);
	if (station->exit_ms != NEVER)
		wind_down(station, now_ms);
	return MIN(due_ms, MIN(station->subscribe_ms, station->exit_ms));
}

static void on_stop(void *context)
{
	struct station *station = context;

	station->offer_hz = 0;
	node_cancel_tcp(station->node, "the rover was told to stop");
}

static void recall_repeats(void *context)
{
	node_recall_tcp(((struct station *)context)->node);
}

static void on_signal(void *context)
{
	struct station *station = context;
	int64_t now_ms = clock_now_ms();

	rover_close(&station->rover, now_ms);
	station->exit_ms = now_ms + EXIT_PATIENCE_MS;
	link_service_wake(station->service);
}

static void remember(struct station *station)
{
	const struct station_options *options = &station->options;
	struct remembered remembered = memory_open(&station->memory, station->daemon->base,
						   station->daemon->dir, options->name);

	station->awaits_first_fix = !geo_is_valid(options->home);
	if (geo_is_valid(options->home))
		rover_set_home(&station->rover, options->home, clock_now_ms());
	if (remembered.killed) {
		log_warning("the kill is still latched: arm the rover to lift it");
		rover_latch_kill(&station->rover);
	}
}

/* A rover has no serial number, so the board that drives it stands for it. Links that are bound to
 * different networks may each reach a rover of their own at that address. */
static void claim_rover(struct station *station)
{
	const struct entry *drive =
		station->parts.entry[PART_DRIVE] ?: station->parts.entry[PART_START];
	struct in_addr own = station->options.address;
	char identity[64];

	if (!drive)
		return;
	TEXT_SET(identity, "RoveComm %s:%u from %08x", inet_ntoa(drive->board->address),
		 station->options.manifest->udp_port, ipv4_is_loopback(own) ? 0 : own.s_addr);
	link_service_claim(station->service, identity);
}

struct station *station_open(struct daemon *daemon, const struct station_options *options)
{
	struct station *station = NEW(struct station);
	const struct node_options node_options = { options->address, options->manifest,
						   station_receive, .context = station,
						   .port = options->port };
	const struct rover_options rover_options = {
		.parts = &station->parts,
		.top_speed = options->top_speed,
		.effort = options->effort,
		.kills_by_estop = options->kills_by_estop,
		.sink = station_send,
		.tcp_sink = station_send_tcp,
		.tcp_recall = recall_repeats,
		.on_stop = on_stop,
		.context = station,
	};
	struct error error;

	station->options = *options;
	station->daemon = daemon;
	station->exit_ms = NEVER;
	station->tallies = xcalloc(options->manifest->entry_count + 1, sizeof(*station->tallies));
	parts_find(&station->parts, options->manifest);

	const struct link_service_options service_options = {
		.name = options->name,
		.authority = "full",
		.log_budget_mib = options->log_budget_mib,
		.driver = rover_init(&station->rover, &station->link, &rover_options),
		.step = step,
	};

	station->host = link_host_new(daemon->base, daemon->dir);
	station->service =
		link_service_open(station->host, &station->link, &service_options, &error);
	if (!station->service)
		log_fatal("%s", error.text);
	claim_rover(station);
	station->bus = link_service_bus(station->service);
	station->node = node_open(daemon->base, &node_options, &error);
	if (!station->node)
		log_fatal("%s; give another --bind or --port", error.text);
	remember(station);
	station_serve_requests(station);
	station_serve_inquiries(station);
	daemon->on_signal = on_signal;
	daemon->context = station;
	return station;
}

void station_close(struct station *station)
{
	struct remembered remembered = worth_keeping(station, clock_now_ms());

	/* Twice, since a board that misses it keeps one of its ten slots for us. */
	for (int i = 0; i < 2; i++)
		tell_every_board(station, station->options.manifest->system.unsubscribe);
	station_drop_pings(station);
	node_close(station->node);
	link_service_close(station->service);
	link_host_free(station->host);
	memory_close(&station->memory, &remembered);
	free(station->packet_json.text);
	recent_clear(&station->recent);
	for (size_t i = 0; i < station->options.manifest->entry_count; i++)
		free(station->tallies[i].topic);
	free(station->tallies);
	free(station);
}
