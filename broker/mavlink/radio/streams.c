#include "broker/mavlink/radio/streams.h"

#include "broker/mavlink/codec/types.h"
#include "libcommon/base/backoff.h"

#include <math.h>
#include <sys/param.h>

enum {
	WINDOW_MS = 5000,
	ANSWER_MS = 400,
	LONGEST_PAUSE_MS = 5000,
	TRIES_BEFORE_PAUSES = 8,
	SILENT_PERIODS = 5,
	RISE_AFTER_MS = 15000,
	FRAME_OVERHEAD = 12,
};

/* Telemetry may take this much of a radio. The rest is for transfers and for the way up. */
static const double telemetry_part = 0.4;

enum need {
	STEADY,	      /* asked for again when it falls silent */
	OCCASIONAL,   /* sent only in some modes or states */
	FOR_STATIONS, /* wanted only by other ground stations */
	UNWANTED,     /* slowed if it comes unasked on a radio that is short of room */
};

enum { ANY = 0, ARDUPILOT = MAV_AUTOPILOT_ARDUPILOTMEGA, PX4 = MAV_AUTOPILOT_PX4 };

static const struct stream_row {
	const char *name;
	uint16_t id;
	uint8_t autopilot;
	enum need need;
	double hz[STREAM_LEVELS];
} rows[] = {
	{ "position", MAV_GLOBAL_POSITION_INT, ANY, STEADY, { 5, 2, 1 } },
	{ "status", MAV_SYS_STATUS, ANY, STEADY, { 2, 1, 0.5 } },
	{ "gps", MAV_GPS_RAW_INT, ANY, STEADY, { 2, 1, 0.5 } },
	{ "estimator", MAV_EKF_STATUS_REPORT, ARDUPILOT, STEADY, { 1, 0.5, 0.5 } },
	{ "estimator", MAV_ESTIMATOR_STATUS, PX4, STEADY, { 1, 0.5, 0.5 } },
	{ "landed", MAV_EXTENDED_SYS_STATE, ANY, STEADY, { 2, 1, 1 } },
	{ "home", MAV_HOME_POSITION, ANY, OCCASIONAL, { 0.5, 0.2, 0.1 } },
	{ "attitude", MAV_ATTITUDE, ANY, STEADY, { 5, 1, 0.5 } },
	{ "mission", MAV_MISSION_CURRENT, ANY, STEADY, { 2, 1, 1 } },
	{ "target", MAV_POSITION_TARGET_GLOBAL_INT, ANY, OCCASIONAL, { 2, 1, 0.5 } },
	{ "battery", MAV_BATTERY_STATUS, ANY, STEADY, { 1, 0.5, 0.2 } },
	{ "airspeed", MAV_VFR_HUD, ANY, STEADY, { 2, 0.5, 0.2 } },
	{ "fence", MAV_FENCE_STATUS, ARDUPILOT, OCCASIONAL, { 1, 0.5, 0.5 } },
	{ "orbit", MAV_ORBIT_EXECUTION_STATUS, PX4, OCCASIONAL, { 2, 1, 0.5 } },
	{ "sticks", MAV_RC_CHANNELS, ANY, FOR_STATIONS, { 1, 0.2, 0.1 } },
	{ "navigation", MAV_NAV_CONTROLLER_OUTPUT, ANY, FOR_STATIONS, { 1, 0.2, 0.1 } },
	{ "RAW_IMU", 27, .need = UNWANTED },
	{ "SCALED_PRESSURE", 29, .need = UNWANTED },
	{ "ATTITUDE_QUATERNION", 31, .need = UNWANTED },
	{ "LOCAL_POSITION_NED", 32, .need = UNWANTED },
	{ "SERVO_OUTPUT_RAW", 36, .need = UNWANTED },
	{ "ATTITUDE_TARGET", 83, .need = UNWANTED },
	{ "POSITION_TARGET_LOCAL_NED", 85, .need = UNWANTED },
	{ "HIGHRES_IMU", 105, .need = UNWANTED },
	{ "SCALED_IMU2", 116, .need = UNWANTED },
	{ "ALTITUDE", 141, .need = UNWANTED },
	{ "AHRS2", 178, .need = UNWANTED },
	{ "VIBRATION", 241, .need = UNWANTED },
	{ "ODOMETRY", 331, .need = UNWANTED },
};
_Static_assert(ARRAY_LEN(rows) <= STREAMS_MAX, "each row needs its state");

static const double unwanted_hz = 0.2;

static bool is_wanted(const struct streams *streams, const struct stream_row *row)
{
	return (row->autopilot == ANY || row->autopilot == streams->autopilot) &&
	       row->need != UNWANTED && (row->need != FOR_STATIONS || streams->has_stations);
}

bool streams_hear(struct streams *streams, const struct mav_message *message, int64_t now_ms)
{
	if (message->id == MAV_COMMAND_ACK &&
	    message->command_ack.command == MAV_CMD_SET_MESSAGE_INTERVAL) {
		struct stream *stream = &streams->list[streams->asked];
		uint8_t result = message->command_ack.result;

		if (!streams->awaits_answer || result == MAV_RESULT_TEMPORARILY_REJECTED)
			return true;
		stream->state = result == MAV_RESULT_ACCEPTED ? STREAM_ACCEPTED : STREAM_REFUSED;
		stream->accepted_ms = streams->ask_due_ms = now_ms;
		streams->awaits_answer = false;
		streams->unanswered = 0;
		return true;
	}
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		if (rows[i].id == message->id) {
			streams->list[i].heard_ms = now_ms;
			streams->list[i].count++;
			break;
		}
	}
	return false;
}

static enum stream_level level_for(const struct streams *streams, double bytes_per_s)
{
	enum stream_level level = STREAMS_FULL;

	for (; bytes_per_s > 0 && level < STREAMS_LEAST; level++) {
		double needed = 0;

		for (const struct stream_row *row = rows; row < rows + ARRAY_LEN(rows); row++)
			if (is_wanted(streams, row))
				needed += row->hz[level] *
					  (mav_type_of(row->id)->length + FRAME_OVERHEAD);
		if (needed <= telemetry_part * bytes_per_s)
			break;
	}
	return level;
}

static void choose_level(struct streams *streams, double bytes_per_s, int64_t now_ms)
{
	enum stream_level level = level_for(streams, bytes_per_s);

	if (level >= streams->level)
		streams->level_ms = now_ms;
	if (level == streams->level ||
	    (level < streams->level && now_ms - streams->level_ms < RISE_AFTER_MS))
		return;
	streams->level = level;
	streams->level_ms = now_ms;
	streams->awaits_answer = false;
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		if (streams->list[i].state == STREAM_ACCEPTED && rows[i].need != UNWANTED)
			streams->list[i].state = STREAM_UNASKED;
}

static void measure(struct streams *streams, int64_t now_ms)
{
	int64_t elapsed_ms = now_ms - streams->window_ms;

	if (streams->window_ms && elapsed_ms < WINDOW_MS)
		return;
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct stream *stream = &streams->list[i];

		stream->hz = streams->window_ms ? 1000.0 * stream->count / (double)elapsed_ms : 0;
		stream->count = 0;
	}
	streams->window_ms = now_ms;
}

/* An answer does not name its message, so after a loss it may have been taken for another's. */
static bool has_fallen_silent(const struct streams *streams, size_t i, int64_t now_ms)
{
	const struct stream *stream = &streams->list[i];
	double silent_ms = (double)(now_ms - MAX(stream->heard_ms, stream->accepted_ms));

	if (rows[i].need != STEADY || stream->state == STREAM_REFUSED)
		return silent_ms > 60000;
	return silent_ms > fmax(WINDOW_MS, 1000 * SILENT_PERIODS / rows[i].hz[streams->level]);
}

static bool needs_asking(const struct streams *streams, size_t i, bool is_limited, int64_t now_ms)
{
	const struct stream *stream = &streams->list[i];

	if (is_wanted(streams, &rows[i]))
		return stream->state == STREAM_UNASKED || has_fallen_silent(streams, i, now_ms);
	return is_limited && stream->state == STREAM_UNASKED && stream->hz > 4 * unwanted_hz;
}

static void ask(struct streams *streams, size_t i, int64_t now_ms)
{
	double hz = is_wanted(streams, &rows[i]) ? rows[i].hz[streams->level] : unwanted_hz;
	const struct mav_message request = {
		.id = MAV_COMMAND_LONG,
		.command_long = { .command = MAV_CMD_SET_MESSAGE_INTERVAL,
				  .param1 = rows[i].id,
				  .param2 = (float)round(1e6 / hz) },
	};

	mav_send(streams->out, &request, MAV_PRIORITY_BACKGROUND);
	streams->asked = i;
	streams->awaits_answer = true;
	streams->ask_due_ms =
		now_ms + backoff_ms(ANSWER_MS + 2 * streams->out->round_trip_ms, LONGEST_PAUSE_MS,
				    streams->unanswered / TRIES_BEFORE_PAUSES);
}

int64_t streams_step(struct streams *streams, double bytes_per_s, int64_t now_ms)
{
	if (now_ms < streams->ask_due_ms)
		return streams->ask_due_ms;

	/* One that is never answered must not keep the others waiting. */
	size_t first = streams->awaits_answer ? streams->asked + 1 : 0;

	streams->timeouts += streams->awaits_answer;
	streams->unanswered += streams->awaits_answer;
	streams->awaits_answer = false;
	streams->ask_due_ms = now_ms + 1000;
	measure(streams, now_ms);
	choose_level(streams, bytes_per_s, now_ms);
	for (size_t n = 0; n < ARRAY_LEN(rows) && !streams->awaits_answer; n++)
		if (needs_asking(streams, (first + n) % ARRAY_LEN(rows), bytes_per_s > 0, now_ms))
			ask(streams, (first + n) % ARRAY_LEN(rows), now_ms);
	return streams->ask_due_ms;
}

json_t *streams_describe(const struct streams *streams)
{
	json_t *rates = must(json_object());

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const struct stream *stream = &streams->list[i];

		if (is_wanted(streams, &rows[i]) &&
		    (stream->hz > 0 || (rows[i].need == STEADY && stream->state != STREAM_REFUSED)))
			json_object_set_new(rates, rows[i].name,
					    json_pack("{sf sf}", "hz", round(stream->hz * 10) / 10,
						      "wanted_hz", rows[i].hz[STREAMS_FULL]));
	}
	return rates;
}
