/* Turns the boards' packets into telemetry. */
#include "rovecommd/rover/sense.h"

#include <math.h>

enum { CELL_WARNING_MS = 10000 };

/* Below this, a receiver's wander cannot be told from driving. */
#define MOVING_M_S 0.4

void sense_init(struct sense *sense, const struct parts *parts, struct telemetry *telemetry)
{
	*sense = (struct sense){
		.parts = parts,
		.telemetry = telemetry,
		.idle_state = parts_state_number(parts, "Idle"),
		.verifying_state = parts_state_number(parts, "VerifyingGPS"),
	};
}

static double value_at(const struct rove_packet *packet, size_t index)
{
	double value = rove_packet_value(packet, index);

	return isfinite(value) ? value : NAN;
}

/* From u-blox's fix types: 1 is dead reckoning alone, 4 is 3D with it, and 5 is time alone. */
static void take_fix(struct sense *sense, double type, int64_t now_ms)
{
	sense->telemetry->gps.fix = type == 2 ? 2 : type == 3 || type == 4 ? 3 : 0;
	sense->telemetry->gps.at_ms = now_ms;
}

static void take_speed(struct sense *sense, int64_t now_ms)
{
	struct telemetry *telemetry = sense->telemetry;
	struct track_velocity velocity;

	if (!track_velocity(&sense->track, &velocity))
		return;
	telemetry->motion.at_ms = now_ms;
	telemetry->motion.speed = velocity.speed;
	telemetry->motion.course = velocity.speed < MOVING_M_S ? NAN : velocity.course;
	sense->speed_from_ms = velocity.since_ms;
}

/* Nav goes on sending positions without a fix. */
static void take_position(struct sense *sense, const struct rove_packet *packet, int64_t now_ms)
{
	struct telemetry *telemetry = sense->telemetry;
	struct geo_point point = { value_at(packet, 0), value_at(packet, 1) };
	bool tells_fix = packet->count > FIX_IN_POSITION;

	if (tells_fix)
		take_fix(sense, value_at(packet, FIX_IN_POSITION), now_ms);
	if ((tells_fix || sense->parts->entry[PART_ACCURACY]) &&
	    !(telemetry->gps.fix >= 2 &&
	      reported_within(telemetry->gps.at_ms, now_ms, POSITION_LOST_MS)))
		return;
	if (!geo_is_valid(point) || (point.lat == 0 && point.lon == 0))
		return;

	struct track_fix fix = { now_ms, point, value_at(packet, 2) };

	/* The very first fixes are shown as they come, but nothing is decided by them. */
	if (track_add(&sense->track, &fix))
		sense->has_believed_fix = true;
	else if (sense->has_believed_fix)
		return;
	telemetry->position.at_ms = telemetry->height.at_ms = now_ms;
	telemetry->position.point = fix.point;
	telemetry->position.altitude = fix.altitude;
	telemetry->height.above_home = telemetry->height.climb = 0;
	take_speed(sense, now_ms);
}

static void take_battery(struct sense *sense, double voltage, double current, int64_t now_ms)
{
	struct telemetry *telemetry = sense->telemetry;

	telemetry->battery.at_ms = sense->power_ms = now_ms;
	telemetry->battery.voltage = voltage;
	telemetry->battery.current = current;
	if (reported_within(sense->cell_critical_ms, now_ms, CELL_WARNING_MS))
		telemetry->battery.warning = 2;
	else
		telemetry->battery.warning =
			reported_within(sense->cell_low_ms, now_ms, CELL_WARNING_MS);
}

static double sum_of_cells(const struct rove_packet *packet)
{
	double sum = 0;

	for (size_t i = packet->count - CELL_COUNT; i < packet->count; i++)
		sum += value_at(packet, i);
	return sum;
}

void sense_take(struct sense *sense, const struct entry *entry, const struct rove_packet *packet,
		int64_t now_ms)
{
	struct telemetry *telemetry = sense->telemetry;
	const struct entry *drive = sense->parts->entry[PART_DRIVE];
	double first = value_at(packet, 0);

	sense->heard_ms = now_ms;
	if (drive && entry->board == drive->board)
		sense->core_ms = now_ms;
	switch (parts_identify(sense->parts, entry)) {
	case PART_POSITION:
		sense->nav_ms = now_ms;
		take_position(sense, packet, now_ms);
		break;
	case PART_ACCURACY:
		take_fix(sense, value_at(packet, FIX_IN_ACCURACY), now_ms);
		break;
	case PART_SATELLITES:
		telemetry->gps.satellites = first;
		break;
	case PART_COMPASS:
		/* Exactly 0 is how Nav says that it has no heading. */
		telemetry->attitude.heading = first == 0 ? NAN : geo_wrap_heading(first);
		telemetry->attitude.at_ms = now_ms;
		break;
	case PART_TILT:
		telemetry->attitude.roll = first;
		telemetry->attitude.pitch = value_at(packet, 1);
		break;
	case PART_POWER:
		take_battery(sense, sum_of_cells(packet), first, now_ms);
		break;
	case PART_PACK_VOLTAGE:
		take_battery(sense, first, telemetry->battery.current, now_ms);
		break;
	case PART_PACK_CURRENT:
		telemetry->battery.current = first;
		break;
	case PART_CELL_LOW:
		sense->cell_low_ms = now_ms;
		break;
	case PART_CELL_CRITICAL:
		sense->cell_critical_ms = now_ms;
		break;
	case PART_BUS_STATUS:
		sense->motors_on = truth_of(fmod(first, 2 * BUS_MOTORS) != 0);
		sense->motors_ms = now_ms;
		break;
	case PART_STATE:
		sense->state = first;
		sense->state_ms = now_ms;
		break;
	case PART_STATE_DISPLAY:
		if (first == DISPLAY_REACHED)
			sense->reached_ms = now_ms;
		break;
	case PART_REACHED_GOAL:
		if (first != 0)
			sense->reached_ms = now_ms;
		break;
	default:
		break;
	}
}

bool sense_is_located(const struct sense *sense, int64_t now_ms)
{
	return reported_within(sense->telemetry->position.at_ms, now_ms, POSITION_LOST_MS);
}

bool sense_is_busy(const struct sense *sense)
{
	return sense->state_ms && sense->state != sense->idle_state;
}

bool sense_is_moving(const struct sense *sense, int64_t now_ms)
{
	return reported_within(sense->telemetry->motion.at_ms, now_ms, POSITION_LOST_MS) &&
	       sense->telemetry->motion.speed >= MOVING_M_S;
}

double sense_distance(const struct sense *sense, struct geo_point to)
{
	return geo_distance(sense->telemetry->position.point, to);
}
