#include "broker/mavlink/sim/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_STEP_MS = 100, BUSY_STEP_MS = 20, REPEAT_CHECKS_MS = 30000 };

struct mavsim_config mavsim_config_of(enum mavsim_firmware firmware, uint8_t sysid)
{
	return (struct mavsim_config){ .firmware = firmware,
				       .sysid = sysid,
				       .serial = 0x53494D0000 + sysid,
				       .place = { 47, 8 },
				       .altitude = 400,
				       .time_scale = 1 };
}

/* The lists and the parameters are stored, and outlast it. */
void mavsim_reboot(struct mavsim_vehicle *vehicle)
{
	int64_t now_ms = vehicle->now_ms;

	vehicle->boot_ms = now_ms;
	vehicle->armed = vehicle->airborne = vehicle->upload.active = false;
	vehicle->mode = mavsim_mode_that(vehicle->traits, vehicle->traits->first_mode);
	vehicle->home = mavsim_here(vehicle);
	vehicle->nav = (struct mavsim_nav){ .heading = NAN };
	vehicle->mission = (struct mavsim_mission){ .last_reached = -1,
						    .rejected = vehicle->mission.rejected };
	vehicle->failsafes = (struct mavsim_failsafes){
		.rc_ms = now_ms,
		.gps_ms = now_ms,
		.charge_ms = now_ms,
		.charge = MAVSIM_CHARGE_OK,
		.fence_enabled = mavsim_setting(vehicle, MAVSIM_FENCE_ENABLED) != 0,
	};
	mavsim_streams_init(vehicle);
}

void mavsim_vehicle_init(struct mavsim_vehicle *vehicle, const struct mavsim_config *config,
			 int64_t now_ms)
{
	*vehicle = (struct mavsim_vehicle){ .config = *config,
					    .traits = &mavsim_traits[config->firmware],
					    .now_ms = now_ms };
	vehicle->body = sim_body_of(vehicle->traits->airframe);
	mavsim_parameters_init(vehicle);
	mavsim_reboot(vehicle);
}

void mavsim_vehicle_free(struct mavsim_vehicle *vehicle)
{
	for (size_t i = 0; i < ARRAY_LEN(vehicle->lists); i++)
		free(vehicle->lists[i].items);
	free(vehicle->upload.received.items);
}

void mavsim_send(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	if (!vehicle->faults.no_radio)
		vehicle->config.send(vehicle->config.context, message);
}

/* PX4 ends its texts with a tab. A text that fills its last chunk is ended by an empty one. */
void mavsim_text(struct mavsim_vehicle *vehicle, uint8_t severity, const char *format, ...)
{
	struct mavsim_texts *texts = &vehicle->texts;
	struct mav_statustext chunk = { .severity = severity };
	char text[4 * sizeof(chunk.text)] = "";
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text) - 1, format, args);
	va_end(args);

	size_t length = strlen(text);

	if (mavsim_is(vehicle, ON_PX4))
		text[length++] = '\t';
	if (length >= sizeof(chunk.text))
		chunk.id = texts->next_id++ + mavsim_is(vehicle, ON_ARDUPILOT);
	for (size_t at = 0; at <= length; at += sizeof(chunk.text), chunk.chunk_seq++) {
		memcpy(chunk.text, text + at, sizeof(chunk.text));
		if (texts->count < ARRAY_LEN(texts->chunks))
			texts->chunks[texts->count++] = chunk;
	}
}

static void send_texts(struct mavsim_vehicle *vehicle)
{
	for (size_t i = 0; i < vehicle->texts.count; i++)
		mavsim_send(vehicle,
			    &(struct mav_message){ .id = MAV_STATUSTEXT,
						   .statustext = vehicle->texts.chunks[i] });
	vehicle->texts.count = 0;
}

struct mavsim_place mavsim_here(const struct mavsim_vehicle *vehicle)
{
	return (struct mavsim_place){ vehicle->body.position, vehicle->body.height };
}

struct geo_offset mavsim_offset_of(const struct mavsim_vehicle *vehicle, int32_t lat, int32_t lon)
{
	return geo_offset_from(vehicle->config.place, (struct geo_point){ lat / 1e7, lon / 1e7 });
}

double mavsim_height_of(const struct mavsim_vehicle *vehicle, uint8_t frame, double z)
{
	if (frame == MAV_FRAME_GLOBAL || frame == MAV_FRAME_GLOBAL_INT)
		return z - vehicle->config.altitude;
	return z + vehicle->home.height;
}

struct mavsim_global mavsim_global_of(const struct mavsim_vehicle *vehicle,
				      struct mavsim_place place)
{
	struct geo_point point = geo_point_at(vehicle->config.place, place.at);

	return (struct mavsim_global){ (int32_t)lround(point.lat * 1e7),
				       (int32_t)lround(point.lon * 1e7),
				       (float)(vehicle->config.altitude + place.height) };
}

static void on_timesync(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	struct mav_message answer = {
		.id = MAV_TIMESYNC,
		.timesync = { .tc1 = (vehicle->now_ms - vehicle->boot_ms) * 1000000 + 1,
			      .ts1 = message->timesync.ts1 },
	};

	if (!message->timesync.tc1)
		mavsim_send(vehicle, &answer);
}

static void on_set_mode(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	const struct mavsim_mode *mode =
		mavsim_mode_numbered(vehicle->traits, message->set_mode.custom_mode);

	if (mode)
		mavsim_enter(vehicle, mode);
}

static void on_set_current(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	if (mavsim_mission_set_index(vehicle, message->mission_set_current.seq))
		mavsim_report_now(vehicle, MAV_MISSION_CURRENT);
}

static const struct {
	uint32_t id;
	unsigned firmwares;
	void (*receive)(struct mavsim_vehicle *vehicle, const struct mav_message *message);
} receivers[] = {
	{ MAV_HEARTBEAT, ON_ALL, mavsim_on_heartbeat },
	{ MAV_TIMESYNC, ON_ALL, on_timesync },
	{ MAV_SET_MODE, ON_ALL, on_set_mode },
	{ MAV_COMMAND_INT, ON_ALL, mavsim_on_command },
	{ MAV_COMMAND_LONG, ON_ALL, mavsim_on_command },
	{ MAV_SET_POSITION_TARGET_GLOBAL_INT, ON_ARDUPILOT, mavsim_on_position_target },
	{ MAV_REQUEST_DATA_STREAM, ON_ARDUPILOT, mavsim_on_data_stream },
	{ MAV_RADIO_STATUS, ON_ARDUPILOT, mavsim_on_radio_status },
	{ MAV_PARAM_REQUEST_READ, ON_ALL, mavsim_on_parameter_message },
	{ MAV_PARAM_REQUEST_LIST, ON_ALL, mavsim_on_parameter_message },
	{ MAV_PARAM_SET, ON_ALL, mavsim_on_parameter_message },
	{ MAV_MISSION_SET_CURRENT, ON_ALL, on_set_current },
	{ MAV_MISSION_COUNT, ON_ALL, mavsim_on_list_message },
	{ MAV_MISSION_ITEM_INT, ON_ALL, mavsim_on_list_message },
	{ MAV_MISSION_REQUEST_LIST, ON_ALL, mavsim_on_list_message },
	{ MAV_MISSION_REQUEST, ON_ALL, mavsim_on_list_message },
	{ MAV_MISSION_REQUEST_INT, ON_ALL, mavsim_on_list_message },
	{ MAV_MISSION_CLEAR_ALL, ON_ALL, mavsim_on_list_message },
	{ MAV_MISSION_ACK, ON_PX4, mavsim_on_list_message },
};

/* ArduPilot carries out what is meant for another of its system's components. */
static bool is_for(const struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	struct mav_frame frame = { .payload = message->payload,
				   .payload_length = sizeof(message->payload),
				   .type = mav_type_of(message->id) };
	struct mav_target target = mav_target_of(&frame);

	return (!target.sysid || target.sysid == vehicle->config.sysid) &&
	       (target.compid <= MAV_COMP_ID_AUTOPILOT1 || mavsim_is(vehicle, ON_ARDUPILOT));
}

static void advance(struct mavsim_vehicle *vehicle, int64_t now_ms)
{
	while (vehicle->now_ms < now_ms) {
		int64_t step_ms = MIN(now_ms - vehicle->now_ms, LONGEST_STEP_MS);

		vehicle->now_ms += step_ms;
		vehicle->unflown_ms += (double)step_ms * vehicle->config.time_scale;
		while (vehicle->unflown_ms >= MAVSIM_FLIGHT_STEP_MS) {
			vehicle->unflown_ms -= MAVSIM_FLIGHT_STEP_MS;
			vehicle->flight_ms += MAVSIM_FLIGHT_STEP_MS;
			mavsim_move(vehicle);
			mavsim_mission_step(vehicle);
			mavsim_watch_ground(vehicle);
		}
		mavsim_failsafes_step(vehicle);
		mavsim_pilot_step(vehicle);
	}
}

void mavsim_vehicle_receive(struct mavsim_vehicle *vehicle, struct mav_target from,
			    const struct mav_message *message, int64_t now_ms)
{
	if (vehicle->faults.no_radio || !is_for(vehicle, message))
		return;
	if (mavsim_setting(vehicle, MAVSIM_ONLY_THAT_STATION) && message->id != MAV_RADIO_STATUS &&
	    from.sysid != mavsim_setting(vehicle, MAVSIM_STATION_SYSID))
		return;
	advance(vehicle, now_ms);
	vehicle->station = from;
	for (size_t i = 0; i < ARRAY_LEN(receivers); i++)
		if (receivers[i].id == message->id && mavsim_is(vehicle, receivers[i].firmwares))
			receivers[i].receive(vehicle, message);
	send_texts(vehicle);
}

int64_t mavsim_vehicle_step(struct mavsim_vehicle *vehicle, int64_t now_ms)
{
	advance(vehicle, now_ms);
	mavsim_upload_step(vehicle);
	mavsim_parameters_step(vehicle);
	if (!vehicle->armed && now_ms - vehicle->texts.checks_ms >= REPEAT_CHECKS_MS)
		mavsim_report_checks(vehicle);
	send_texts(vehicle);

	bool is_busy = vehicle->upload.active || vehicle->parameters.left_to_list;
	int64_t stream_ms = mavsim_streams_step(vehicle);

	return MIN(stream_ms, now_ms + (is_busy ? BUSY_STEP_MS : LONGEST_STEP_MS));
}

struct mavsim_truth mavsim_vehicle_truth(const struct mavsim_vehicle *vehicle)
{
	const struct sim_body *body = &vehicle->body;

	return (struct mavsim_truth){ .point = geo_point_at(vehicle->config.place, body->position),
				      .height = body->height,
				      .speed = sim_body_speed(body),
				      .climb = body->climb,
				      .heading = body->heading,
				      .armed = vehicle->armed,
				      .failsafe = mavsim_in_failsafe(vehicle),
				      .mode = vehicle->mode->name };
}
