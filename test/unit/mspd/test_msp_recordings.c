/* The codec against what real firmware sent, and what a separate decoder made of it. */
#include "mspd/msp/payload.h"
#include "test/unit/mspd/recording.h"

#include <sys/param.h>

static const char *const files[] = {
	"errors",
	"flight-copter-msp-receiver",
	"flight-copter-override",
	"flight-plane-override",
	"geozone",
	"identity",
	"idle",
	"inav-7.1-errors",
	"inav-7.1-identity",
	"mission",
};

static struct msp_box_ids box_ids;

/* Declares `v`, decoded from `frame`, and requires that it encodes to the same bytes. */
#define DECODE(name)                                    \
	struct msp_##name v;                            \
	ck_assert(msp_##name##_decode(frame, &v));      \
	msp_##name##_encode(&v, &again);                \
	ck_assert_uint_eq(again.length, frame->length); \
	ck_assert_mem_eq(again.start, frame->payload, frame->length)

/* Pairs each of the names, which have spaces between, with a number. */
#define NUMBERS(names, ...)                              \
	numbers(names, (const int64_t[]){ __VA_ARGS__ }, \
		ARRAY_LEN(((const int64_t[]){ __VA_ARGS__ })))

static json_t *numbers(const char *names, const int64_t *values, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++) {
		size_t length = strcspn(names, " ");

		json_object_setn_new(object, names, length, json_integer(values[i]));
		names += length + (names[length] == ' ');
	}
	return object;
}

static json_t *with(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
	return object;
}

static json_t *list(const uint8_t *values, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_integer(values[i]));
	return array;
}

static json_t *active_ids(const struct msp_box_mask *mask)
{
	json_t *array = json_array();

	for (size_t i = 0; i < box_ids.count; i++)
		if (msp_box_is_active(&box_ids, mask, box_ids.ids[i]))
			json_array_append_new(array, json_integer(box_ids.ids[i]));
	return array;
}

static json_t *used_ranges(const struct msp_mode_ranges *ranges)
{
	json_t *array = json_array();

	for (size_t i = 0; i < ranges->count; i++) {
		const struct msp_mode_range *range = &ranges->slots[i];

		if (range->start < range->end)
			json_array_append_new(array, json_pack("[iiiii]", (int)i, range->box,
							       range->aux + MSP_FIRST_AUX_CHANNEL,
							       msp_step_us(range->start),
							       msp_step_us(range->end)));
	}
	return array;
}

static json_t *values_of(const struct msp_frame *frame)
{
	uint8_t buffer[MSP_MAX_REQUEST];
	struct writer again = writer_of(buffer, sizeof(buffer));

	switch (frame->function) {
	case MSP_API_VERSION: {
		DECODE(api_version);
		return NUMBERS("protocol api_major api_minor", v.protocol, v.major, v.minor);
	}
	case MSP_FC_VARIANT:
	case MSP_NAME: {
		DECODE(text);
		return json_pack("{ss}", "text", v.text);
	}
	case MSP_FC_VERSION: {
		DECODE(fc_version);
		return NUMBERS("major minor patch", v.major, v.minor, v.patch);
	}
	case MSP_BOARD_INFO: {
		DECODE(board_info);
		return json_pack("{ssss}", "board", v.board, "target", v.target);
	}
	case MSP_BUILD_INFO: {
		DECODE(build_info);
		return json_pack("{ssssss}", "date", v.date, "time", v.time, "revision",
				 v.revision);
	}
	case MSP_UID: {
		DECODE(uid);
		return NUMBERS("uid0 uid1 uid2", v.words[0], v.words[1], v.words[2]);
	}
	case MSP2_INAV_MIXER: {
		DECODE(mixer);
		return NUMBERS("motor_inverted reserved motorstop platform has_flaps preset "
			       "max_motors max_servos",
			       v.motors_inverted, v.reserved, v.motor_stop, v.platform, v.has_flaps,
			       v.preset, v.max_motors, v.max_servos);
	}
	case MSP_RAW_GPS: {
		DECODE(gps);
		return NUMBERS("fix sats lat_e7 lon_e7 alt_msl_m speed_cms course_ddeg hdop_e2",
			       v.fix, v.satellites, v.lat_e7, v.lon_e7, v.altitude_m, v.speed_cms,
			       v.course_ddeg, v.hdop_e2);
	}
	case MSP_COMP_GPS: {
		DECODE(comp_gps);
		return NUMBERS("home_dist_m home_dir_deg heartbeat", v.home_distance_m,
			       v.home_bearing_deg, v.heartbeat);
	}
	case MSP_ATTITUDE: {
		DECODE(attitude);
		return NUMBERS("roll_ddeg pitch_ddeg yaw_deg", v.roll_ddeg, v.pitch_ddeg,
			       v.yaw_deg);
	}
	case MSP_ALTITUDE: {
		DECODE(altitude);
		return NUMBERS("alt_cm vario_cms baro_alt_cm", v.height_cm, v.climb_cms,
			       v.barometer_cm);
	}
	case MSP2_INAV_STATUS: {
		DECODE(status);
		json_t *values = NUMBERS(
			"cycle_us i2c_errors sensors load_pct profiles arming_flags", v.cycle_us,
			v.i2c_errors, v.sensors, v.load_percent, v.profiles, v.arming_flags);
		with(values, "armed", json_boolean(v.arming_flags & MSP_ARMED));
		return with(values, "active_ids", active_ids(&v.boxes));
	}
	case MSP_ACTIVEBOXES: {
		DECODE(box_mask);
		return json_pack("{so}", "active_ids", active_ids(&v));
	}
	case MSP_BOXIDS: {
		DECODE(box_ids);
		box_ids = v;
		return json_pack("{so}", "ids", list(v.ids, v.count));
	}
	case MSP_MODE_RANGES: {
		DECODE(mode_ranges);
		return with(NUMBERS("slots", v.count), "used", used_ranges(&v));
	}
	case MSP2_INAV_ANALOG: {
		DECODE(analog);
		return NUMBERS("flags voltage_cv current_ca power_cw drawn_mah drawn_mwh remaining "
			       "percent rssi",
			       v.flags, v.voltage_cv, v.current_ca, v.power_cw, v.drawn_mah,
			       v.drawn_mwh, v.remaining, v.percent, v.rssi);
	}
	case MSP_NAV_STATUS: {
		DECODE(nav_status);
		return NUMBERS("mode state wp_action wp_number error heading_target_deg", v.mode,
			       v.state, v.action, v.number, v.error, v.heading_target_deg);
	}
	case MSP2_INAV_MISC2: {
		DECODE(misc2);
		return NUMBERS("uptime_s flight_time_s throttle_pct auto_throttle", v.uptime_s,
			       v.flight_time_s, v.throttle_percent, v.auto_throttle);
	}
	case MSP2_INAV_AIR_SPEED: {
		DECODE(air_speed);
		return NUMBERS("airspeed_cms", v.speed_cms);
	}
	case MSP_SENSOR_STATUS: {
		DECODE(sensor_status);
		return NUMBERS("healthy gyro acc mag baro gps range pitot flow", v.healthy, v.gyro,
			       v.acc, v.mag, v.baro, v.gps, v.range, v.pitot, v.flow);
	}
	case MSP_RC: {
		DECODE(channels);
		json_t *channels = json_array();

		for (size_t i = 0; i < v.count; i++)
			json_array_append_new(channels, json_integer(v.us[i]));
		return json_pack("{so}", "channels", channels);
	}
	case MSP_RX_MAP: {
		DECODE(rx_map);
		return json_pack("{so}", "map", list(v.channels, 4));
	}
	case MSP_WP_GETINFO: {
		DECODE(mission_info);
		return NUMBERS("reserved max_waypoints valid count", v.reserved, v.capacity,
			       v.valid, v.count);
	}
	case MSP_WP:
	case MSP_SET_WP: {
		DECODE(waypoint);
		return NUMBERS("wp_no action lat_e7 lon_e7 alt_cm p1 p2 p3 flag", v.number,
			       v.action, v.lat_e7, v.lon_e7, v.altitude_cm, v.p1, v.p2, v.p3,
			       v.flag);
	}
	case MSP2_COMMON_SETTING: {
		DECODE(setting);
		return NUMBERS("value", v.value);
	}
	case MSP2_INAV_GEOZONE: {
		DECODE(geozone);
		return NUMBERS("zone type shape min_alt_cm max_alt_cm sea_level action "
			       "vertex_count",
			       v.zone, v.type, v.shape, v.min_altitude_cm, v.max_altitude_cm,
			       v.above_sea, v.action, v.vertex_count);
	}
	case MSP2_INAV_GEOZONE_VERTEX: {
		DECODE(geozone_vertex);
		return NUMBERS("zone vertex lat_e7 lon_e7 radius_cm", v.zone, v.vertex, v.lat_e7,
			       v.lon_e7, v.radius_cm);
	}
	default:
		return NULL;
	}
}

static void check_frame(const struct msp_frame *frame, const json_t *line)
{
	const json_t *expected = json_object_get(line, "expect");
	uint8_t recorded[512], encoded[512];
	size_t length = recording_bytes(line, recorded, sizeof(recorded));

	ck_assert_int_eq(frame->function, json_get_integer(line, "fn"));
	ck_assert_int_eq(frame->flag, json_get_integer(line, "flag"));
	ck_assert_int_eq(frame->v1, json_get_bool(line, "v1"));
	ck_assert_int_eq(frame->direction == MSP_ERROR, json_get_bool(line, "error"));
	ck_assert_uint_eq(msp_encode(frame, encoded, sizeof(encoded)), length);
	ck_assert_mem_eq(encoded, recorded, length);
	if (!expected)
		return;

	json_t *values = values_of(frame);

	ck_assert_msg(json_equal(values, expected), "%s is not %s", json_to_text(values),
		      json_to_text(expected));
	json_decref(values);
}

static void decode_in_pieces(const char *name, size_t piece)
{
	static uint8_t stream[1 << 16];
	json_t *lines = recording_load(name), *whole = json_array(), *line;
	struct msp_decoder decoder = { 0 };
	struct msp_frame frame;
	size_t length = 0, seen = 0, i;

	json_array_foreach(lines, i, line) {
		if (!json_object_get(line, "fn"))
			continue;
		json_array_append(whole, line);
		length += recording_bytes(line, stream + length, sizeof(stream) - length);
	}
	for (size_t at = 0; at < length; at += piece) {
		struct reader input = reader_of(stream + at, MIN(piece, length - at));

		while (msp_decode(&decoder, &input, &frame))
			check_frame(&frame, json_array_get(whole, seen++));
	}
	ck_assert_uint_gt(seen, 0);
	ck_assert_uint_eq(seen, json_array_size(whole));
	ck_assert_uint_eq(decoder.bad_checksums, 0);
	json_decref(whole);
	json_decref(lines);
}

START_TEST(recordings_decode_whole_and_in_pieces)
{
	decode_in_pieces(files[_i], 1 << 16);
	decode_in_pieces(files[_i], 1);
	decode_in_pieces(files[_i], 7);
	decode_in_pieces(files[_i], 512);
}
END_TEST

TEST_MAIN(60, EACH(recordings_decode_whole_and_in_pieces, files))
