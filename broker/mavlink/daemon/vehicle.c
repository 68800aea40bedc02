#include "broker/mavlink/daemon/vehicle.h"

#include "broker/mavlink/daemon/raw_log.h"
#include "broker/mavlink/daemon/report.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
	DOUBLED_LIFE_MS = 5000,
	REBOOT_STEP_MS = 3000, /* uptime that falls by less is a late frame */
	TAKEOVER_PERIOD_MS = 5000,
	SAMPLE_STEP_MS = 25,
	STATION_UPLOAD_GAP_MS = 3000, /* ArduPilot asks for a lost item again each second */
};

/* Sending */

static bool can_be_reached(const struct mav_vehicle *vehicle)
{
	return vehicle->source &&
	       connector_connection(vehicle->connector)->state != CONNECTION_RELEASED;
}

/* A vehicle that has yet to show its serial number is most likely ours, so it can be stopped. */
static bool may_send(const struct mav_vehicle *vehicle, enum mav_priority priority)
{
	if (!can_be_reached(vehicle))
		return false;
	if (priority >= MAV_PRIORITY_BACKGROUND)
		return true;
	if (vehicle->is_doubled || vehicle->identity.state == IDENTITY_STRANGER)
		return false;
	return priority == MAV_PRIORITY_SAFETY || identity_is_trusted(&vehicle->identity);
}

static void send_as(struct mav_vehicle *vehicle, struct mav_sender *sender,
		    struct mav_message message, enum mav_priority priority, int64_t now_ms)
{
	uint8_t bytes[MAV_FRAME_MAX];

	mav_set_target(&message, (struct mav_target){ vehicle->sysid, vehicle->compid });
	sender->speaks_v1 = !vehicle->speaks_v2;

	size_t length = mav_encode(sender, &message, bytes);

	sender->speaks_v1 = false;
	mav_source_send(vehicle->source, bytes, length, priority, vehicle->sysid, now_ms);
}

static void send_message(void *context, const struct mav_message *message,
			 enum mav_priority priority)
{
	struct mav_vehicle *vehicle = context;
	struct mission_turn *turn = &vehicle->mission_turn;
	int64_t now_ms = clock_now_ms();
	struct mav_message cancel;

	if (!may_send(vehicle, priority))
		return;
	if (mission_turn_covers(message->id) && mission_turn_take(turn, &cancel, now_ms))
		send_as(vehicle, &turn->station, cancel, priority, now_ms);
	send_as(vehicle, &vehicle->router->sender, *message, priority, now_ms);
}

static void withdraw(void *context)
{
	struct mav_vehicle *vehicle = context;

	if (vehicle->source)
		mav_outbox_withdraw(&vehicle->source->outbox, vehicle->sysid);
}

static void yield_to_station(struct mav_vehicle *vehicle, const char *station, int64_t now_ms)
{
	char how[REASON_SIZE];

	if (!link_has_task(&vehicle->link) &&
	    reported_within(vehicle->takeover_ms, now_ms, TAKEOVER_PERIOD_MS))
		return;
	vehicle->takeover_ms = now_ms;
	TEXT_SET(how, "the ground station at %s took over", station);
	link_taken_over(&vehicle->link, how);
	link_service_wake(vehicle->service);
}

/* A write to a file may be to any list. */
static void note_station_upload(struct mav_vehicle *vehicle, uint32_t id, int64_t now_ms)
{
	uint8_t written = mission_turn_covers(id) ? vehicle->mission_turn.station_list : UINT8_MAX;

	if (!mission_turn_covers(id) && id != MAV_FILE_TRANSFER_PROTOCOL)
		return;
	vehicle->out.station_uploads_until_ms = now_ms + STATION_UPLOAD_GAP_MS;
	for (int list = 0; list < MAV_LIST_COUNT; list++)
		vehicle->out.station_uploads[list] += written == list || written == UINT8_MAX;
}

bool mav_vehicle_pass(struct mav_vehicle *vehicle, const struct mav_frame *frame,
		      enum sharing_effect effect, const char *station, int64_t now_ms)
{
	/* These do not wait behind Muster's transfers, nor behind the corrections. */
	bool is_transfer = mission_turn_covers(frame->id) && effect != SHARING_STEERS;
	enum mav_priority priority = effect == SHARING_STEERS ? MAV_PRIORITY_COMMAND
				     : is_transfer	      ? MAV_PRIORITY_TRANSFER
							      : MAV_PRIORITY_STATION;

	if (!may_send(vehicle,
		      effect == SHARING_READS ? MAV_PRIORITY_STATION : MAV_PRIORITY_COMMAND))
		return false;
	if (is_transfer && !mission_turn_admit(&vehicle->mission_turn, frame, now_ms))
		return false;
	if (sharing_takes_over(effect, &vehicle->link))
		yield_to_station(vehicle, station, now_ms);
	if (effect == SHARING_CHANGES_MISSION)
		note_station_upload(vehicle, frame->id, now_ms);
	vehicle->out.station_writes +=
		effect == SHARING_CHANGES_SETUP || effect == SHARING_CHANGES_MISSION;
	mav_source_send(vehicle->source, frame->bytes, frame->length, priority, vehicle->sysid,
			now_ms);
	return true;
}

void mav_vehicle_note_sent(struct mav_vehicle *vehicle, const uint8_t *bytes, size_t length)
{
	struct mav_frame frame;

	/* That message holds a key in clear. */
	if (mav_parse(bytes, length, &frame) == MAV_PARSED && frame.id != MAV_SETUP_SIGNING)
		raw_log_add(vehicle->raw_log, bytes, length);
	vehicle->sent_frames++;
	vehicle->sent_bytes += length;
}

/* Which source it is */

static void set_live(struct mav_vehicle *vehicle, bool is_live)
{
	if (vehicle->source)
		vehicle->source->live_vehicles += (size_t)is_live - vehicle->is_live;
	vehicle->is_live = is_live;
}

static void restart(void *context)
{
	struct mav_vehicle *vehicle = context;
	int64_t now_ms = clock_now_ms();

	vehicle->streams = (struct streams){ .out = &vehicle->out,
					     .autopilot = vehicle->heartbeat.autopilot,
					     .has_stations = vehicle->router->forwards != NULL };
	vehicle->uptime_ms = 0;
	identity_doubt(&vehicle->identity, now_ms);
	if (!vehicle->link.status.at_ms)
		return;
	mav_driver_restart(&vehicle->driver, now_ms);
	mav_services_restart(vehicle);
}

static void move_to(struct mav_vehicle *vehicle, struct mav_source *source, uint8_t compid)
{
	set_live(vehicle, false);
	if (vehicle->source)
		vehicle->source->vehicles--;
	source->vehicles++;
	vehicle->source = source;
	vehicle->compid = compid;
	vehicle->rival_ms = 0;
	vehicle->speaks_v2 = false;
	vehicle->sequence = (struct sequence){ .lost = vehicle->sequence.lost };
	connector_move(vehicle->connector, source->port->transport);
	restart(vehicle);
}

static void describe_doubling(const struct mav_vehicle *vehicle, int64_t now_ms, struct error *out)
{
	char address[ADDRESS_TEXT_SIZE];
	bool is_elsewhere = reported_within(vehicle->rival_ms, now_ms, 2 * DOUBLED_LIFE_MS);

	error_set(out, "two vehicles use system id %d, at %s%s%s: give each its own",
		  vehicle->sysid, mav_source_name(vehicle->source, address),
		  is_elsewhere ? " and " : "", is_elsewhere ? vehicle->rival : "");
}

static void judge_doubling(struct mav_vehicle *vehicle, int64_t now_ms)
{
	bool is_doubled = reported_within(vehicle->doubled_ms, now_ms, DOUBLED_LIFE_MS);
	struct connection *connection = connector_connection(vehicle->connector);
	struct error reason;

	vehicle->is_stranded = is_doubled && vehicle->driver.authority > MAV_AUTHORITY_OBSERVE &&
			       can_be_reached(vehicle);
	if (is_doubled == vehicle->is_doubled)
		return;
	vehicle->is_doubled = is_doubled;
	if (!is_doubled) {
		connection_note(connection, LOG_LEVEL_INFO, now_ms,
				"only one vehicle uses system id %d now", vehicle->sysid);
		identity_doubt(&vehicle->identity, now_ms);
		return;
	}
	describe_doubling(vehicle, now_ms, &reason);
	connection_note(connection, LOG_LEVEL_ERROR, now_ms, "%s", reason.text);
	link_service_bar(vehicle->service, "duplicate_sysid", reason.text, true);
	withdraw(vehicle);
	link_task_end(&vehicle->link, OUTCOME_FAILED, "%s", reason.text);
}

void mav_vehicle_note_bad_signature(struct mav_vehicle *vehicle, const char *problem,
				    int64_t now_ms)
{
	struct connection *connection = connector_connection(vehicle->connector);

	vehicle->bad_signatures++;
	if (!vehicle->is_live && connection->state != CONNECTION_RELEASED)
		connection_identified(connection, problem, now_ms);
}

/* Receiving */

static void measure_round_trip(struct mav_vehicle *vehicle, const struct mav_timesync *answer,
			       int64_t now_ms)
{
	int64_t sent_ms = vehicle->router->timesync_ms, *smoothed = &vehicle->out.round_trip_ms;
	int64_t sample = MAX(now_ms - sent_ms, 1);

	if (answer->tc1 == 0 || answer->ts1 != sent_ms * TIMESYNC_NS_PER_MS)
		return;
	*smoothed = *smoothed ? (3 * *smoothed + sample + 1) / 4 : sample;
	vehicle->is_private = true;
}

static void watch_uptime(struct mav_vehicle *vehicle, uint32_t uptime_ms)
{
	if ((int32_t)(vehicle->uptime_ms - uptime_ms) > REBOOT_STEP_MS && !vehicle->is_doubled) {
		connection_note(connector_connection(vehicle->connector), LOG_LEVEL_INFO,
				vehicle->heard_ms, "the autopilot has restarted");
		restart(vehicle);
	}
	vehicle->uptime_ms = uptime_ms;
}

/* Returns false for a message that the driver is not to see. */
static bool sort_message(struct mav_vehicle *vehicle, const struct mav_message *message,
			 int64_t now_ms)
{
	const struct mav_sender *us = &vehicle->router->sender;
	struct mav_target target = mav_target_of(vehicle->frame);

	if (mission_turn_covers(message->id)) {
		if (mission_turn_is_stations(&vehicle->mission_turn, message->id, now_ms))
			return false;
		vehicle->is_private = true;
	}
	if ((target.sysid && target.sysid != us->sysid) ||
	    (target.compid && target.compid != us->compid))
		return false;
	switch (message->id) {
	case MAV_HEARTBEAT:
		vehicle->heartbeat = message->heartbeat;
		vehicle->streams.autopilot = message->heartbeat.autopilot;
		vehicle->owes_heartbeat = true;
		return false;
	case MAV_AUTOPILOT_VERSION:
		if (!vehicle->is_doubled)
			identity_hear(&vehicle->identity, &message->autopilot_version);
		break;
	case MAV_TIMESYNC:
		measure_round_trip(vehicle, &message->timesync, now_ms);
		break;
	case MAV_GLOBAL_POSITION_INT:
		watch_uptime(vehicle, message->global_position_int.time_boot_ms);
		break;
	default:
		break;
	}
	if (!streams_hear(&vehicle->streams, message, now_ms))
		return true;
	vehicle->is_private = true;
	return false;
}

static bool is_sample(uint32_t id)
{
	return id == MAV_GLOBAL_POSITION_INT || id == MAV_ATTITUDE || id == MAV_VFR_HUD ||
	       id == MAV_LOCAL_POSITION_NED;
}

/* Samples may come by the thousand, and then wait for the step that is booked. */
static void wake_for(struct mav_vehicle *vehicle, uint32_t id, int64_t now_ms)
{
	vehicle->has_samples |= is_sample(id);
	if (!is_sample(id) || now_ms >= vehicle->booked_step_ms)
		link_service_wake(vehicle->service);
}

static void deliver(struct mav_vehicle *vehicle, const struct mav_message *message, int64_t now_ms)
{
	mav_driver_receive(&vehicle->driver, message, now_ms);
	mav_services_receive(vehicle, message, now_ms);
}

/* The connector calls this for a frame that it admits. */
static bool on_frame(void *context, UNUSED const uint8_t *bytes, UNUSED size_t length)
{
	struct mav_vehicle *vehicle = context;
	int64_t now_ms = vehicle->heard_ms;
	struct mav_message message;

	mav_unpack(vehicle->frame, &message);

	bool is_for_driver = sort_message(vehicle, &message, now_ms);

	if (!identity_is_shown(&vehicle->identity, now_ms))
		return true;
	if (vehicle->owes_heartbeat) {
		vehicle->owes_heartbeat = false;
		deliver(vehicle,
			&(struct mav_message){ .id = MAV_HEARTBEAT,
					       .heartbeat = vehicle->heartbeat },
			now_ms);
	}
	if (is_for_driver)
		deliver(vehicle, &message, now_ms);
	return true;
}

/* A source keeps its place until it falls silent. A reboot often brings a new UDP port, so a second
 * source is a second vehicle only if the first speaks again after it. */
static bool is_its_source(struct mav_vehicle *vehicle, struct mav_source *source,
			  const struct mav_frame *frame, int64_t now_ms)
{
	char address[ADDRESS_TEXT_SIZE];

	if (source == vehicle->source) {
		if (reported_within(vehicle->rival_ms, now_ms, VEHICLE_OFFLINE_MS))
			vehicle->doubled_ms = now_ms;
		return true;
	}
	if (!reported_within(vehicle->heard_ms, now_ms, VEHICLE_OFFLINE_MS)) {
		if (!mav_is_autopilot_heartbeat(frame))
			return false;
		move_to(vehicle, source, frame->compid);
		return true;
	}
	if (!reported_within(source->rival_ms, now_ms, VEHICLE_OFFLINE_MS) ||
	    !reported_within(vehicle->rival_ms, now_ms, VEHICLE_OFFLINE_MS))
		TEXT_SET(vehicle->rival, "%s", mav_source_name(source, address));
	vehicle->rival_ms = source->rival_ms = now_ms;
	return false;
}

bool mav_vehicle_shares(const struct mav_vehicle *vehicle, const struct mav_source *source,
			const struct mav_frame *frame)
{
	return source == vehicle->source && frame->id != MAV_COMMAND_ACK &&
	       frame->id != MAV_TIMESYNC && !mission_turn_covers(frame->id);
}

bool mav_vehicle_receive(struct mav_vehicle *vehicle, struct mav_source *source,
			 const struct mav_frame *frame, int64_t now_ms)
{
	if (vehicle->is_stranded && mav_is_armed_heartbeat(frame))
		source->stranded_ms = now_ms;

	/* The usual component comes before any other that calls itself an autopilot. */
	if (frame->compid == MAV_COMP_ID_AUTOPILOT1 && vehicle->compid != frame->compid &&
	    mav_is_autopilot_heartbeat(frame))
		move_to(vehicle, source, frame->compid);

	bool is_autopilot = frame->id != MAV_RADIO_STATUS &&
			    ((vehicle->source && frame->compid == vehicle->compid) ||
			     (!vehicle->is_live && mav_is_autopilot_heartbeat(frame)));

	/* A camera or a companion computer shares its vehicle's system id. */
	if (is_autopilot && frame->type && !is_its_source(vehicle, source, frame, now_ms))
		return false;
	raw_log_add(vehicle->raw_log, frame->bytes, frame->length);
	if (!is_autopilot || !frame->type)
		return true;
	if (!reported_within(vehicle->heard_ms, now_ms, VEHICLE_OFFLINE_MS)) {
		vehicle->compid = frame->compid;
		vehicle->owes_heartbeat = false;
		identity_doubt(&vehicle->identity, now_ms);
		connection_identified(connector_connection(vehicle->connector), NULL, now_ms);
	}
	if (sequence_hear(&vehicle->sequence, frame, now_ms))
		vehicle->doubled_ms = now_ms;
	vehicle->heard_ms = now_ms;
	vehicle->speaks_v2 |= frame->version == 2;
	set_live(vehicle, true);
	judge_doubling(vehicle, now_ms);
	vehicle->frame = frame;
	vehicle->is_private = false;
	connector_receive(vehicle->connector, source->address.length ? &source->address : NULL,
			  frame->bytes, frame->length);
	vehicle->frame = NULL;
	wake_for(vehicle, frame->id, now_ms);
	return !vehicle->is_private;
}

/* Running */

static int64_t ask_vehicle(struct mav_vehicle *vehicle, int64_t now_ms)
{
	const struct mav_source *source = vehicle->source;

	if (!vehicle->is_live || vehicle->is_doubled || !can_be_reached(vehicle))
		return NEVER;

	int64_t identity_due_ms = identity_step(&vehicle->identity, now_ms);

	if (!identity_is_shown(&vehicle->identity, now_ms))
		return identity_due_ms;
	if (source->signal_ms) {
		vehicle->link.telemetry.signal.at_ms = source->signal_ms;
		vehicle->link.telemetry.signal.percent = source->signal_percent;
	}

	int64_t streams_due_ms =
		streams_step(&vehicle->streams,
			     source->outbox.bytes_per_s / (double)source->live_vehicles, now_ms);

	return MIN(identity_due_ms, streams_due_ms);
}

/* Only while samples come fast, so that a usual vehicle is stepped once for each. */
static int64_t book_step(struct mav_vehicle *vehicle, int64_t now_ms)
{
	if (vehicle->has_samples) {
		if (now_ms - vehicle->sampled_ms <= 2 * SAMPLE_STEP_MS)
			vehicle->booked_step_ms = now_ms + SAMPLE_STEP_MS;
		vehicle->sampled_ms = now_ms;
		vehicle->has_samples = false;
	}
	return vehicle->booked_step_ms > now_ms ? vehicle->booked_step_ms : NEVER;
}

static void bar_unless_trusted(struct mav_vehicle *vehicle, int64_t now_ms)
{
	bool is_doubtful = vehicle->is_live && !identity_is_trusted(&vehicle->identity) &&
			   identity_is_shown(&vehicle->identity, now_ms);

	if (!vehicle->is_doubled)
		link_service_bar(vehicle->service, is_doubtful ? "unidentified" : NULL,
				 "it has not shown that it is the pinned vehicle", false);
}

static int64_t step(void *context, int64_t now_ms)
{
	struct mav_vehicle *vehicle = CONTAINER_OF(context, struct mav_vehicle, driver);

	set_live(vehicle, reported_within(vehicle->heard_ms, now_ms, VEHICLE_OFFLINE_MS));
	judge_doubling(vehicle, now_ms);
	bar_unless_trusted(vehicle, now_ms);
	raw_log_step(vehicle->raw_log, vehicle->link.status.armed == TRUTH_YES, now_ms);

	int64_t driver_due_ms = mav_driver_step(&vehicle->driver, now_ms);
	int64_t services_due_ms = mav_services_step(vehicle, now_ms);
	int64_t asking_due_ms = ask_vehicle(vehicle, now_ms);
	int64_t report_due_ms = connector_step(vehicle->connector, now_ms);
	int64_t samples_due_ms = book_step(vehicle, now_ms);

	return MIN(MIN(MIN(driver_due_ms, services_due_ms), samples_due_ms),
		   MIN(asking_due_ms, report_due_ms));
}

/* Opening */

/* The flight logs and the raw logs have half of the budget each. */
static int64_t half_budget_mib(const struct mav_vehicle *vehicle)
{
	return vehicle->router->options->log_budget_mib / 2;
}

static void log_text(void *context, int severity, const char *text, int64_t now_ms)
{
	struct mav_vehicle *vehicle = context;

	if (severity <= MAV_SEVERITY_INFO)
		connection_note(connector_connection(vehicle->connector),
				severity <= MAV_SEVERITY_WARNING ? LOG_LEVEL_WARNING
								 : LOG_LEVEL_INFO,
				now_ms, "the autopilot says: %s", text);
}

static void open_services(struct mav_vehicle *vehicle)
{
	const struct link_host *host = vehicle->router->host;

	vehicle->driver.reports.on_text = log_text;
	vehicle->driver.reports.text_context = vehicle;
	vehicle->raw_log = raw_log_open(host->disk, host->dir, link_service_name(vehicle->service),
					half_budget_mib(vehicle) << 20);
	bus_offer_metrics(link_service_bus(vehicle->service), mav_report_vehicle, vehicle);
	mav_services_open(vehicle);
}

static void close_services(struct mav_vehicle *vehicle)
{
	mav_services_close(vehicle);
	connector_close(vehicle->connector);
	raw_log_close(vehicle->raw_log);
}

static bool open_link(struct mav_vehicle *vehicle, struct error *error)
{
	const struct mavlinkd_options *options = vehicle->router->options;
	const char *name = options->names[vehicle->sysid];
	enum mav_authority authority = name ? options->authority : MAV_AUTHORITY_OBSERVE;
	char usual_name[NAME_SIZE];

	TEXT_SET(usual_name, "mav-%d", vehicle->sysid);

	const struct link_service_options serving = {
		.name = name ?: usual_name,
		.authority = mav_authority_names[authority],
		.pilot_wait_ms = llround(options->pilot_wait_s * 1000),
		.log_budget_mib = half_budget_mib(vehicle),
		.driver =
			mav_driver_init(&vehicle->driver, &vehicle->link, &vehicle->out, authority),
		.step = step,
	};

	vehicle->service =
		link_service_open(vehicle->router->host, &vehicle->link, &serving, error);
	return vehicle->service != NULL;
}

static bool open_connector(struct mav_vehicle *vehicle, struct error *error)
{
	const struct connector_options connecting = {
		.shared = vehicle->router->ports[0].transport,
		.protocol = "MAVLink",
		.simulated_serial = vehicle->simulated_serial,
		.on_bytes = on_frame,
		.wakes_itself = true,
		.on_restart = restart,
		.describe = mav_report_link,
		.context = vehicle,
	};

	identity_simulated_serial(vehicle->sysid, vehicle->simulated_serial);
	vehicle->connector = connector_open(vehicle->service, &connecting, error);
	vehicle->identity = (struct identity){
		.connector = vehicle->connector,
		.out = &vehicle->out,
		.sysid = vehicle->sysid,
		.pins = vehicle->router->options->names[vehicle->sysid] != NULL,
	};
	return vehicle->connector != NULL;
}

struct mav_vehicle *mav_vehicle_open(struct router *router, uint8_t sysid, struct error *error)
{
	struct mav_vehicle *vehicle = NEW(struct mav_vehicle);

	vehicle->router = router;
	vehicle->sysid = sysid;
	vehicle->out = (struct mav_out){ send_message, withdraw, .context = vehicle };
	if (open_link(vehicle, error) && open_connector(vehicle, error)) {
		open_services(vehicle);
		return vehicle;
	}
	if (vehicle->service)
		link_service_close(vehicle->service);
	mav_driver_close(&vehicle->driver);
	free(vehicle);
	return NULL;
}

void mav_vehicle_close(struct mav_vehicle *vehicle)
{
	/* The driver goes first, as it still sends if an upload is under way. */
	mav_driver_close(&vehicle->driver);
	close_services(vehicle);
	link_service_close(vehicle->service);
	if (vehicle->source)
		mav_outbox_clear(&vehicle->source->outbox);
	free(vehicle);
}
