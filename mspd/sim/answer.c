/* The firmware's serial port, and the requests that carry a payload or change something. A write
 * that was parsed is acknowledged whether or not it had any effect. */
#include "mspd/sim/aircraft.h"

#include <math.h>

enum { STRAY_GUARD_MS = 100, V1_HEADER = 5, V2_HEADER = 8, PREAMBLE = 3 };

enum result { RESULT_ERROR, RESULT_ACK, RESULT_SILENCE };

struct exchange {
	struct sim_aircraft *aircraft;
	struct sim_firmware *firmware;
	const struct msp_frame *request;
	struct writer *out;
};

/* A stray '#' or 'R' and then silence leaves a disarmed aircraft in its command line or its
 * bootloader, deaf to MSP until it reboots. */
static bool port_is_deaf(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;

	if (firmware->stray && aircraft->now_ms - firmware->last_byte_ms >= STRAY_GUARD_MS)
		firmware->flags |= MSP_BLOCKED_CLI;
	return aircraft->now_ms < firmware->boot_ms || (firmware->flags & MSP_BLOCKED_CLI);
}

bool sim_port_take(struct sim_aircraft *aircraft, uint8_t byte, struct msp_frame *request)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	uint8_t *bytes = firmware->request;

	if (port_is_deaf(aircraft))
		return false;

	size_t length = ++firmware->request_length;

	bytes[length - 1] = byte;
	firmware->last_byte_ms = aircraft->now_ms;
	firmware->stray =
		length == 1 && (byte == '#' || byte == 'R') && !sim_aircraft_is_armed(aircraft);
	if ((length == 1 && byte != '$') || (length == 2 && byte != 'X' && byte != 'M') ||
	    (length == PREAMBLE && byte != MSP_REQUEST)) {
		firmware->request_length = 0;
		return false;
	}

	bool v1 = bytes[1] == 'M';
	size_t header = v1 ? V1_HEADER : V2_HEADER;

	if (length < header)
		return false;
	*request = (struct msp_frame){ .direction = MSP_REQUEST,
				       .v1 = v1,
				       .flag = v1 ? 0 : bytes[3],
				       .function = v1 ? bytes[4] : bytes[4] | bytes[5] << 8,
				       .length = v1 ? bytes[3] : bytes[6] | bytes[7] << 8,
				       .payload = bytes + header };
	if (request->length <= MSP_MAX_REQUEST && length <= header + request->length)
		return false;
	firmware->request_length = 0;
	return request->length <= MSP_MAX_REQUEST &&
	       msp_checksum(v1, bytes + PREAMBLE, length - PREAMBLE - 1) == byte;
}

static void locate(const struct sim_aircraft *aircraft, struct geo_offset offset, double height,
		   struct msp_waypoint *item)
{
	struct geo_point point = sim_aircraft_point(aircraft, offset);

	item->lat_e7 = lround(point.lat * 1e7);
	item->lon_e7 = lround(point.lon * 1e7);
	item->altitude_cm = lround((aircraft->config.home_altitude + height) * 100);
}

static enum result get_waypoint(const struct exchange *exchange)
{
	struct sim_aircraft *aircraft = exchange->aircraft;
	const struct sim_mission *mission = &exchange->firmware->mission;
	const struct sim_nav *nav = &exchange->firmware->nav;
	uint8_t number = exchange->request->length ? exchange->request->payload[0] : 0;
	struct msp_waypoint item =
		sim_mission_read(mission, number, sim_aircraft_is_armed(aircraft));

	if (number == MSP_WP_HOME && nav->home_known)
		locate(aircraft, nav->home, 0, &item);
	if (number == MSP_WP_TARGET && nav->phase != SIM_IDLE && nav->phase != SIM_EMERGENCY)
		locate(aircraft, nav->target, nav->target_height, &item);
	if (number == MSP_WP_POSITION)
		locate(aircraft, aircraft->body.position, aircraft->body.height, &item);
	if (number == aircraft->items_read + 1 && number <= mission->count) {
		aircraft->items_read++;
		aircraft->upload_ms = aircraft->now_ms;
	}
	msp_waypoint_encode(&item, exchange->out);
	return RESULT_ACK;
}

static void store_item(struct sim_aircraft *aircraft, const struct msp_waypoint *item)
{
	struct sim_firmware *firmware = &aircraft->firmware;

	if (sim_nav_mode(&firmware->nav) == MSP_NAV_MODE_MISSION ||
	    (aircraft->config.firmware < 8 && sim_aircraft_is_armed(aircraft)) ||
	    !sim_mission_write(&firmware->mission, item))
		return;
	if (item->number == 1)
		aircraft->items_read = 0;
	aircraft->upload_is_new = true;
	aircraft->upload_ms = aircraft->now_ms;
}

static enum result set_waypoint(const struct exchange *exchange)
{
	struct sim_aircraft *aircraft = exchange->aircraft;
	struct sim_nav *nav = &exchange->firmware->nav;
	bool guided = sim_aircraft_is_armed(aircraft) &&
		      sim_aircraft_had_fix(aircraft, SIM_TRUST_MS) &&
		      sim_rc_switch(&exchange->firmware->rc, MSP_BOX_GCS_NAV);
	struct msp_waypoint item;

	if (exchange->request->length != MSP_WAYPOINT_SIZE ||
	    !msp_waypoint_decode(exchange->request, &item))
		return RESULT_ERROR;
	if (item.number == MSP_WP_HOME && guided) {
		nav->home = sim_aircraft_offset(aircraft, &item);
	} else if (item.number == MSP_WP_POSITION && guided && nav->phase == SIM_HOLD &&
		   item.action == MSP_ACTION_WAYPOINT) {
		nav->target = sim_aircraft_offset(aircraft, &item);
		if (item.altitude_cm)
			nav->target_height = item.altitude_cm / 100.0;
	} else {
		store_item(aircraft, &item);
	}
	return RESULT_ACK;
}

static enum result save_settings(const struct exchange *exchange)
{
	if (sim_aircraft_is_armed(exchange->aircraft))
		return RESULT_ERROR;
	exchange->aircraft->saved_settings = exchange->firmware->settings;
	exchange->aircraft->saved_approaches = exchange->firmware->approaches;
	return RESULT_ACK;
}

static enum result save_mission(const struct exchange *exchange)
{
	if (exchange->request->length != 1 || !exchange->firmware->mission.valid ||
	    save_settings(exchange) != RESULT_ACK)
		return RESULT_ERROR;
	exchange->aircraft->saved_mission = exchange->firmware->mission;
	return RESULT_ACK;
}

static enum result load_mission(const struct exchange *exchange)
{
	if (exchange->request->length != 1 || sim_aircraft_is_armed(exchange->aircraft))
		return RESULT_ERROR;
	sim_mission_load(&exchange->firmware->mission, &exchange->aircraft->saved_mission);
	return exchange->firmware->mission.valid ? RESULT_ACK : RESULT_ERROR;
}

static enum result get_approach(const struct exchange *exchange)
{
	struct msp_approach value = { .slot = exchange->request->length
						      ? exchange->request->payload[0]
						      : 0 };

	if (value.slot >= ARRAY_LEN(exchange->firmware->approaches.slots))
		return RESULT_ERROR;
	value.approach = exchange->firmware->approaches.slots[value.slot];
	msp_approach_encode(&value, exchange->out);
	return RESULT_ACK;
}

static enum result set_approach(const struct exchange *exchange)
{
	struct msp_approach value;

	if (!msp_approach_decode(exchange->request, &value) ||
	    value.slot >= ARRAY_LEN(exchange->firmware->approaches.slots))
		return RESULT_ERROR;
	exchange->firmware->approaches.slots[value.slot] = value.approach;
	return RESULT_ACK;
}

static enum result reboot(const struct exchange *exchange)
{
	if (!sim_aircraft_is_armed(exchange->aircraft))
		sim_aircraft_reboot(exchange->aircraft);
	return RESULT_ACK;
}

static enum result set_channels(const struct exchange *exchange)
{
	struct sim_firmware *firmware = exchange->firmware;
	struct msp_channels channels;

	if (!msp_channels_decode(exchange->request, &channels) ||
	    exchange->request->length != 2 * channels.count)
		return RESULT_ERROR;
	sim_rc_frame(firmware->msp_receiver ? &firmware->rc.receiver : &firmware->rc.override,
		     channels.us, channels.count, exchange->aircraft->now_ms);
	return RESULT_ACK;
}

static enum result set_mode_range(const struct exchange *exchange)
{
	const uint8_t *bytes = exchange->request->payload;

	if (exchange->request->length != 5 || bytes[0] >= MSP_MODE_SLOTS)
		return RESULT_ERROR;
	exchange->firmware->settings.ranges.slots[bytes[0]] =
		(struct msp_mode_range){ bytes[1], bytes[2], bytes[3], bytes[4] };
	return RESULT_ACK;
}

/* Leaves the reader at the value. */
static int named_setting(const struct exchange *exchange, struct reader *reader)
{
	const char *name = (const char *)exchange->request->payload;

	*reader = reader_of(name, exchange->request->length);
	if (!reader->left || !read_bytes(reader, strnlen(name, reader->left) + 1))
		return -1;
	return sim_settings_find(name, exchange->aircraft->config.firmware);
}

static enum result get_setting(const struct exchange *exchange)
{
	struct reader reader;
	int setting = named_setting(exchange, &reader);

	if (setting < 0)
		return RESULT_ERROR;
	write_le(exchange->out, sim_settings_width(setting),
		 exchange->firmware->settings.values[setting]);
	return RESULT_ACK;
}

static enum result set_setting(const struct exchange *exchange)
{
	int64_t *values = exchange->firmware->settings.values;
	struct reader reader;
	int setting = named_setting(exchange, &reader);

	if (setting < 0 || !sim_settings_from_wire(setting, &reader, &values[setting]))
		return RESULT_ERROR;
	return RESULT_ACK;
}

static enum result take_link_report(const struct exchange *exchange)
{
	return exchange->request->length >= 7 ? RESULT_SILENCE : RESULT_ERROR;
}

static enum result get_geozone(const struct exchange *exchange)
{
	const struct msp_frame *request = exchange->request;

	if (!request->length || request->payload[0] >= SIM_MAX_GEOZONES)
		return RESULT_ERROR;
	msp_geozone_encode(&exchange->firmware->settings.zones[request->payload[0]], exchange->out);
	return RESULT_ACK;
}

static enum result set_geozone(const struct exchange *exchange)
{
	struct msp_geozone zone;

	if (!msp_geozone_decode(exchange->request, &zone) || zone.zone >= SIM_MAX_GEOZONES)
		return RESULT_ERROR;
	exchange->firmware->settings.zones[zone.zone] = zone;
	return RESULT_ACK;
}

/* The vertex count if there is no such vertex. */
static size_t find_vertex(const struct sim_settings *settings, uint8_t zone, uint8_t vertex)
{
	size_t i = 0;

	while (i < settings->vertex_count &&
	       (settings->vertices[i].zone != zone || settings->vertices[i].vertex != vertex))
		i++;
	return i;
}

static enum result get_vertex(const struct exchange *exchange)
{
	const struct sim_settings *settings = &exchange->firmware->settings;
	const struct msp_frame *request = exchange->request;

	if (request->length < 2)
		return RESULT_ERROR;

	size_t at = find_vertex(settings, request->payload[0], request->payload[1]);

	if (at == settings->vertex_count)
		return RESULT_ERROR;
	msp_geozone_vertex_encode(&settings->vertices[at], exchange->out);
	return RESULT_ACK;
}

static enum result set_vertex(const struct exchange *exchange)
{
	struct sim_settings *settings = &exchange->firmware->settings;
	struct msp_geozone_vertex vertex;

	if (!msp_geozone_vertex_decode(exchange->request, &vertex))
		return RESULT_ERROR;

	size_t at = find_vertex(settings, vertex.zone, vertex.vertex);

	if (at == SIM_MAX_VERTICES)
		return RESULT_ERROR;
	settings->vertices[at] = vertex;
	settings->vertex_count += at == settings->vertex_count;
	return RESULT_ACK;
}

static const struct {
	uint16_t function;
	int since; /* the first firmware that has it */
	enum result (*handle)(const struct exchange *exchange);
} handlers[] = {
	{ MSP_WP, 7, get_waypoint },
	{ MSP_SET_WP, 7, set_waypoint },
	{ MSP_WP_MISSION_SAVE, 7, save_mission },
	{ MSP_WP_MISSION_LOAD, 7, load_mission },
	{ MSP2_INAV_FW_APPROACH, 7, get_approach },
	{ MSP2_INAV_SET_FW_APPROACH, 7, set_approach },
	{ MSP_EEPROM_WRITE, 7, save_settings },
	{ MSP_REBOOT, 7, reboot },
	{ MSP_SET_RAW_RC, 7, set_channels },
	{ MSP_SET_MODE_RANGE, 7, set_mode_range },
	{ MSP2_COMMON_SETTING, 7, get_setting },
	{ MSP2_COMMON_SET_SETTING, 7, set_setting },
	{ MSP2_COMMON_SET_MSP_RC_LINK_STATS, 8, take_link_report },
	{ MSP2_COMMON_SET_MSP_RC_INFO, 8, take_link_report },
	{ MSP2_INAV_GEOZONE, 8, get_geozone },
	{ MSP2_INAV_SET_GEOZONE, 8, set_geozone },
	{ MSP2_INAV_GEOZONE_VERTEX, 8, get_vertex },
	{ MSP2_INAV_SET_GEOZONE_VERTEX, 8, set_vertex },
};

static enum result dispatch(const struct exchange *exchange)
{
	uint16_t function = exchange->request->function;

	for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
		if (handlers[i].function == function &&
		    exchange->aircraft->config.firmware >= handlers[i].since)
			return handlers[i].handle(exchange);
	return sim_report(exchange->aircraft, function, exchange->out) ? RESULT_ACK : RESULT_ERROR;
}

bool sim_answer(struct sim_aircraft *aircraft, const struct msp_frame *request,
		struct writer *payload, struct msp_frame *reply)
{
	enum result result =
		dispatch(&(struct exchange){ aircraft, &aircraft->firmware, request, payload });

	*reply = (struct msp_frame){ .direction = result == RESULT_ERROR ? MSP_ERROR : MSP_REPLY,
				     .v1 = request->v1,
				     .flag = aircraft->config.firmware >= 8 ? request->flag : 0,
				     .function = request->function,
				     .payload = payload->start,
				     .length = payload->length };
	return result != RESULT_SILENCE && !(request->flag & MSP_FLAG_NO_REPLY);
}
