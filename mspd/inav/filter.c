#include "mspd/inav/filter.h"

#include "libcommon/geo/geo.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
	MAX_DOUBTS = 2, /* a value that really changes at every reading must get through */
	TILT_DDEG = 450,
	BATTERY_PERCENT = 10,
	CHANNEL_US = 100,
	UPTIME_S = 3,
	RC_THROTTLE = 3, /* in MSP_RC; the switches follow it */
};
#define POSITION_M 5.0
#define HEIGHT_M 2.0
#define SPEED_M_S 3.0
#define ACCELERATION_M_S2 10.0
#define DELAY_S 0.5 /* by which the radio may have bunched two reports */

/* Each of these compares a report with one from `seconds` earlier. */

static bool could_move(double distance, double margin, double speed_before, double speed,
		       double seconds)
{
	double speeding_up = ACCELERATION_M_S2 * seconds;
	double fastest = fmax(fabs(speed_before), fabs(speed));

	return fabs(speed - speed_before) <= SPEED_M_S + speeding_up &&
	       fabs(distance) <= margin + fastest * (seconds + DELAY_S) + speeding_up * seconds / 4;
}

static double distance_e7(int32_t lat_a, int32_t lon_a, int32_t lat_b, int32_t lon_b)
{
	return geo_distance((struct geo_point){ lat_a / 1e7, lon_a / 1e7 },
			    (struct geo_point){ lat_b / 1e7, lon_b / 1e7 });
}

static bool status_follows(const struct msp_frame *before, const struct msp_frame *now,
			   UNUSED double seconds)
{
	uint32_t flags = MSP_ARMED | MSP_WAS_EVER_ARMED | MSP_BLOCKED_LANDED;
	struct msp_status a = { 0 }, b = { 0 };

	return msp_status_decode(before, &a) && msp_status_decode(now, &b) &&
	       !((a.arming_flags ^ b.arming_flags) & flags) && a.mixer_profile == b.mixer_profile &&
	       memcmp(a.boxes.bits, b.boxes.bits, sizeof(a.boxes.bits)) == 0;
}

static bool nav_follows(const struct msp_frame *before, const struct msp_frame *now,
			UNUSED double seconds)
{
	struct msp_nav_status a, b;

	return msp_nav_status_decode(before, &a) && msp_nav_status_decode(now, &b) &&
	       a.mode == b.mode && a.state == b.state && a.number == b.number && a.error == b.error;
}

static bool gps_follows(const struct msp_frame *before, const struct msp_frame *now, double seconds)
{
	struct msp_gps a, b;

	return msp_gps_decode(before, &a) && msp_gps_decode(now, &b) && a.fix == b.fix &&
	       abs(a.satellites - b.satellites) <= 1 &&
	       could_move(distance_e7(a.lat_e7, a.lon_e7, b.lat_e7, b.lon_e7), POSITION_M,
			  a.speed_cms / 100.0, b.speed_cms / 100.0, seconds);
}

static bool height_follows(const struct msp_frame *before, const struct msp_frame *now,
			   double seconds)
{
	struct msp_altitude a, b;

	return msp_altitude_decode(before, &a) && msp_altitude_decode(now, &b) &&
	       could_move(((double)b.height_cm - a.height_cm) / 100, HEIGHT_M, a.climb_cms / 100.0,
			  b.climb_cms / 100.0, seconds);
}

static bool attitude_follows(const struct msp_frame *before, const struct msp_frame *now,
			     UNUSED double seconds)
{
	struct msp_attitude a, b;

	return msp_attitude_decode(before, &a) && msp_attitude_decode(now, &b) &&
	       abs(a.roll_ddeg - b.roll_ddeg) <= TILT_DDEG &&
	       abs(a.pitch_ddeg - b.pitch_ddeg) <= TILT_DDEG;
}

static bool battery_follows(const struct msp_frame *before, const struct msp_frame *now,
			    UNUSED double seconds)
{
	struct msp_analog a, b;

	return msp_analog_decode(before, &a) && msp_analog_decode(now, &b) &&
	       msp_battery_state(&a) == msp_battery_state(&b) &&
	       abs(a.percent - b.percent) <= BATTERY_PERCENT;
}

static bool uptime_follows(const struct msp_frame *before, const struct msp_frame *now,
			   double seconds)
{
	struct msp_misc2 a, b;

	return msp_misc2_decode(before, &a) && msp_misc2_decode(now, &b) &&
	       fabs((double)b.uptime_s - a.uptime_s - seconds) <= UPTIME_S;
}

static bool home_follows(const struct msp_frame *before, const struct msp_frame *now,
			 UNUSED double seconds)
{
	struct msp_waypoint a, b;

	return msp_waypoint_decode(before, &a) && msp_waypoint_decode(now, &b) &&
	       distance_e7(a.lat_e7, a.lon_e7, b.lat_e7, b.lon_e7) <= POSITION_M &&
	       fabs((double)b.altitude_cm - a.altitude_cm) / 100 <= HEIGHT_M;
}

static bool switches_follow(const struct msp_frame *before, const struct msp_frame *now,
			    UNUSED double seconds)
{
	struct msp_channels a, b;

	if (!msp_channels_decode(before, &a) || !msp_channels_decode(now, &b) || a.count != b.count)
		return false;
	for (size_t i = RC_THROTTLE; i < a.count; i++)
		if (abs(a.us[i] - b.us[i]) > CHANNEL_US)
			return false;
	return true;
}

static const struct kind {
	enum msp_function function;
	bool (*follows)(const struct msp_frame *before, const struct msp_frame *now,
			double seconds);
} kinds[FILTER_KINDS] = {
	{ MSP2_INAV_STATUS, status_follows },
	{ MSP_NAV_STATUS, nav_follows },
	{ MSP_RC, switches_follow },
	{ MSP_RAW_GPS, gps_follows },
	{ MSP_ALTITUDE, height_follows },
	{ MSP_ATTITUDE, attitude_follows },
	{ MSP2_INAV_ANALOG, battery_follows },
	{ MSP2_INAV_MISC2, uptime_follows },
	{ MSP_WP, home_follows },
};

static struct request request_for(const struct kind *kind)
{
	return kind->function == MSP_WP ? request_for_item(MSP_WP_HOME)
					: request_of(kind->function);
}

static struct msp_frame frame_of(const struct filter_sample *sample)
{
	return (struct msp_frame){ .direction = MSP_REPLY,
				   .payload = sample->payload,
				   .length = sample->length };
}

static bool follows(const struct kind *kind, const struct filter_sample *before,
		    const struct filter_sample *now)
{
	const struct msp_frame a = frame_of(before), b = frame_of(now);

	return kind->follows(&a, &b, (double)(now->at_ms - before->at_ms) / 1000);
}

static bool accepts(struct filter *filter, size_t index, const struct msp_frame *reply,
		    int64_t now_ms)
{
	const struct kind *kind = &kinds[index];
	__auto_type state = &filter->kinds[index];
	struct filter_sample sample = { .length = MIN(reply->length, FILTER_MAX_PAYLOAD),
					.at_ms = now_ms };

	/* An aircraft that refuses the request must not be asked for ever. */
	if (reply->direction != MSP_REPLY || !reply->length) {
		state->doubts = 0;
		return true;
	}
	memcpy(sample.payload, reply->payload, sample.length);
	if (state->believed.at_ms && state->doubts < MAX_DOUBTS &&
	    !follows(kind, &state->believed, &sample) &&
	    !(state->doubts && follows(kind, &state->doubted, &sample))) {
		state->doubted = sample;
		state->doubts++;
		return false;
	}
	state->believed = sample;
	state->doubts = 0;
	return true;
}

bool filter_accepts(struct filter *filter, const struct msp_frame *reply, int64_t now_ms)
{
	filter->held_back = false;
	for (size_t i = 0; i < FILTER_KINDS; i++) {
		struct request request = request_for(&kinds[i]);

		if (request_is_answered_by(&request, reply))
			filter->held_back = !accepts(filter, i, reply, now_ms);
	}
	return !filter->held_back;
}

bool filter_request(const struct filter *filter, struct request *out)
{
	for (size_t i = 0; i < FILTER_KINDS; i++) {
		if (filter->kinds[i].doubts) {
			*out = request_for(&kinds[i]);
			return true;
		}
	}
	return false;
}
