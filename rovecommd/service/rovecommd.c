/* Sets up and shuts down rovecommd, and runs its periodic work. */
#include "rovecommd/service/rovecommd.h"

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

static void tell_every_board(struct rovecommd *rovecommd, uint16_t id)
{
	const struct manifest *manifest = rovecommd->options.manifest;

	for (size_t i = 0; i < manifest->board_count; i++) {
		struct in_addr address = manifest->boards[i].address;
		size_t first = 0;

		while (manifest->boards[first].address.s_addr != address.s_addr)
			first++;
		if (first == i)
			node_send_system(rovecommd->node, address, id);
	}
}

static void settle_home(struct rovecommd *rovecommd, int64_t now_ms)
{
	const struct telemetry *telemetry = &rovecommd->link.telemetry;
	const struct saved_state *kept = &rovecommd->state_file.kept;

	if (!rovecommd->awaits_first_fix || !rovecommd->rover.readings.has_believed_fix)
		return;
	if (state_file_home_is_valid(&rovecommd->state_file, telemetry->position.point,
				     clock_wall_ms()))
		rover_set_home(&rovecommd->rover, kept->home, now_ms);
	rovecommd->awaits_first_fix = false;
	log_info("its home is %.7f,%.7f, %.0f m away", telemetry->home.point.lat,
		 telemetry->home.point.lon,
		 geo_distance(telemetry->home.point, telemetry->position.point));
}

static struct saved_state worth_keeping(const struct rovecommd *rovecommd, int64_t now_ms)
{
	const struct rover *rover = &rovecommd->rover;
	const struct telemetry *telemetry = &rovecommd->link.telemetry;
	struct saved_state now = rovecommd->state_file.kept;

	now.killed = rover->killed;
	if (rovecommd->awaits_first_fix)
		return now;
	now.home = telemetry->home.point;
	now.used_ms = clock_wall_ms();
	if (rover_may_be_moving(rover, now_ms))
		now.parked = (struct geo_point){ NAN, NAN };
	else if (readings_have_position(&rover->readings, now_ms))
		now.parked = telemetry->position.point;
	return now;
}

static void check_grant(struct rovecommd *rovecommd, int64_t now_ms)
{
	const struct grant *grant = link_service_grant(rovecommd->service);
	struct stream *stream = &rovecommd->rover.stream;

	if (stream->running && !grant_allows(grant, grant->stream, stream->grant, now_ms))
		stream_end(stream);
}

static void wind_down(struct rovecommd *rovecommd, int64_t now_ms)
{
	bool stopped = rover_has_stopped(&rovecommd->rover);

	if (!stopped && now_ms < rovecommd->exit_ms)
		return;
	if (!stopped)
		log_error("the rover has not shown that it has stopped: it may be driving on");
	rovecommd->exit_ms = NEVER;
	daemon_stop(rovecommd->daemon);
}

static int64_t step(void *rover, int64_t now_ms)
{
	struct rovecommd *rovecommd = CONTAINER_OF(rover, struct rovecommd, rover);

	if (now_ms >= rovecommd->subscribe_ms) {
		tell_every_board(rovecommd, rovecommd->options.manifest->system.subscribe);
		rovecommd->subscribe_ms = now_ms + (++rovecommd->subscriptions < FIRST_SUBSCRIPTIONS
							    ? FIRST_SUBSCRIBE_PERIOD_MS
							    : SUBSCRIBE_PERIOD_MS);
	}
	settle_home(rovecommd, now_ms);
	check_grant(rovecommd, now_ms);

	int64_t due_ms = rover_step(rover, now_ms);
	struct saved_state saved = worth_keeping(rovecommd, now_ms);

	state_file_save(&rovecommd->state_file, &saved, now_ms);
	if (rovecommd->exit_ms != NEVER)
		wind_down(rovecommd, now_ms);
	return MIN(due_ms, MIN(rovecommd->subscribe_ms, rovecommd->exit_ms));
}

static void on_stop(void *context)
{
	struct rovecommd *rovecommd = context;

	rovecommd->offer_hz = 0;
	node_cancel_tcp(rovecommd->node, "the rover was told to stop");
}

static void recall_repeats(void *context)
{
	node_recall_tcp(((struct rovecommd *)context)->node);
}

static void on_signal(void *context)
{
	struct rovecommd *rovecommd = context;
	int64_t now_ms = clock_now_ms();

	rover_close(&rovecommd->rover, now_ms);
	rovecommd->exit_ms = now_ms + EXIT_PATIENCE_MS;
	link_service_wake(rovecommd->service);
}

static void remember(struct rovecommd *rovecommd)
{
	const struct rovecommd_options *options = &rovecommd->options;
	struct saved_state saved = state_file_open(&rovecommd->state_file, rovecommd->daemon->base,
						   rovecommd->daemon->dir, options->name);

	rovecommd->awaits_first_fix = !geo_is_valid(options->home);
	if (geo_is_valid(options->home))
		rover_set_home(&rovecommd->rover, options->home, clock_now_ms());
	if (saved.killed) {
		log_warning("the kill is still latched: arm the rover to lift it");
		rover_latch_kill(&rovecommd->rover);
	}
}

/* A rover has no serial number, so its drive board's address identifies it. Links that are bound to
 * different networks may each reach a different rover at that address. */
static void claim_rover(struct rovecommd *rovecommd)
{
	const struct entry *drive = rovecommd->packet_map.entry[PACKET_DRIVE]
					    ?: rovecommd->packet_map.entry[PACKET_START];
	struct in_addr own = rovecommd->options.address;
	char identity[64];

	if (!drive)
		return;
	TEXT_SET(identity, "RoveComm %s:%u from %08x", inet_ntoa(drive->board->address),
		 rovecommd->options.manifest->udp_port, ipv4_is_loopback(own) ? 0 : own.s_addr);
	link_service_claim(rovecommd->service, identity);
}

struct rovecommd *rovecommd_open(struct daemon *daemon, const struct rovecommd_options *options)
{
	struct rovecommd *rovecommd = NEW(struct rovecommd);
	const struct node_options node_options = { options->address, options->manifest,
						   rovecommd_receive, .context = rovecommd,
						   .port = options->port };
	const struct rover_options rover_options = {
		.packet_map = &rovecommd->packet_map,
		.top_speed = options->top_speed,
		.effort = options->effort,
		.kills_by_estop = options->kills_by_estop,
		.sink = rovecommd_send,
		.tcp_sink = rovecommd_send_tcp,
		.tcp_recall = recall_repeats,
		.on_stop = on_stop,
		.context = rovecommd,
	};
	struct error error;

	rovecommd->options = *options;
	rovecommd->daemon = daemon;
	rovecommd->exit_ms = NEVER;
	rovecommd->entry_stats =
		xcalloc(options->manifest->entry_count + 1, sizeof(*rovecommd->entry_stats));
	packet_map_init(&rovecommd->packet_map, options->manifest);

	const struct link_service_options service_options = {
		.name = options->name,
		.authority = "full",
		.log_budget_mib = options->log_budget_mib,
		.driver = rover_init(&rovecommd->rover, &rovecommd->link, &rover_options),
		.step = step,
	};

	rovecommd->host = link_host_new(daemon->base, daemon->dir);
	rovecommd->service =
		link_service_open(rovecommd->host, &rovecommd->link, &service_options, &error);
	if (!rovecommd->service)
		log_fatal("%s", error.text);
	claim_rover(rovecommd);
	rovecommd->bus = link_service_bus(rovecommd->service);
	rovecommd->node = node_open(daemon->base, &node_options, &error);
	if (!rovecommd->node)
		log_fatal("%s; give another --bind or --port", error.text);
	remember(rovecommd);
	rovecommd_serve_requests(rovecommd);
	rovecommd_serve_inquiries(rovecommd);
	daemon->on_signal = on_signal;
	daemon->context = rovecommd;
	return rovecommd;
}

void rovecommd_close(struct rovecommd *rovecommd)
{
	struct saved_state saved = worth_keeping(rovecommd, clock_now_ms());

	/* Twice, since a board that misses it keeps one of its ten slots for us. */
	for (int i = 0; i < 2; i++)
		tell_every_board(rovecommd, rovecommd->options.manifest->system.unsubscribe);
	rovecommd_drop_pings(rovecommd);
	node_close(rovecommd->node);
	link_service_close(rovecommd->service);
	link_host_free(rovecommd->host);
	state_file_close(&rovecommd->state_file, &saved);
	free(rovecommd->packet_json.text);
	recent_clear(&rovecommd->recent);
	for (size_t i = 0; i < rovecommd->options.manifest->entry_count; i++)
		free(rovecommd->entry_stats[i].topic);
	free(rovecommd->entry_stats);
	free(rovecommd);
}
