/* Turns the boards' packets into telemetry. */
#include "rovecommd/rover/readings.h"

#include <math.h>

enum { CELL_WARNING_MS = 10000 };

/* Below this, a receiver's wander cannot be told from driving. */
#define MOVING_M_S 0.4

void readings_init(struct readings *readings, const struct packet_map *packet_map,
		   struct telemetry *telemetry)
{
	*readings = (struct readings){
		.packet_map = packet_map,
		.telemetry = telemetry,
		.idle_state = packet_map_state_number(packet_map, "Idle"),
		.verifying_state = packet_map_state_number(packet_map, "VerifyingGPS"),
	};
}

static double value_at(const struct rove_packet *packet, size_t index)
{
	double value = rove_packet_value(packet, index);

	return isfinite(value) ? value : NAN;
}

/* From u-blox's fix types: 1 is dead reckoning alone, 4 is 3D with it, and 5 is time alone. */
static void take_fix(struct readings *readings, double type, int64_t now_ms)
{
	readings->telemetry->gps.fix = type == 2 ? 2 : type == 3 || type == 4 ? 3 : 0;
	readings->telemetry->gps.at_ms = now_ms;
}

static void take_speed(struct readings *readings, int64_t now_ms)
{
	struct telemetry *telemetry = readings->telemetry;
	struct track_velocity velocity;

	if (!track_velocity(&readings->track, &velocity))
		return;
	telemetry->motion.at_ms = now_ms;
	telemetry->motion.speed = velocity.speed;
	telemetry->motion.course = velocity.speed < MOVING_M_S ? NAN : velocity.course;
	readings->speed_from_ms = velocity.since_ms;
}

/* Nav goes on sending positions without a fix. */
static void take_position(struct readings *readings, const struct rove_packet *packet,
			  int64_t now_ms)
{
	struct telemetry *telemetry = readings->telemetry;
	struct geo_point point = { value_at(packet, 0), value_at(packet, 1) };
	bool tells_fix = packet->count > FIX_IN_POSITION;

	if (tells_fix)
		take_fix(readings, value_at(packet, FIX_IN_POSITION), now_ms);
	if ((tells_fix || readings->packet_map->entry[PACKET_ACCURACY]) &&
	    !(telemetry->gps.fix >= 2 &&
	      reported_within(telemetry->gps.at_ms, now_ms, POSITION_LOST_MS)))
		return;
	if (!geo_is_valid(point) || (point.lat == 0 && point.lon == 0))
		return;

	struct track_fix fix = { now_ms, point, value_at(packet, 2) };

	/* The very first fixes are shown as they come, but nothing is decided by them. */
	if (track_add(&readings->track, &fix))
		readings->has_believed_fix = true;
	else if (readings->has_believed_fix)
		return;
	telemetry->position.at_ms = telemetry->height.at_ms = now_ms;
	telemetry->position.point = fix.point;
	telemetry->position.altitude = fix.altitude;
	telemetry->height.above_home = telemetry->height.climb = 0;
	take_speed(readings, now_ms);
}

static void take_battery(struct readings *readings, double voltage, double current, int64_t now_ms)
{
	struct telemetry *telemetry = readings->telemetry;

	telemetry->battery.at_ms = readings->power_ms = now_ms;
	telemetry->battery.voltage = voltage;
	telemetry->battery.current = current;
	if (reported_within(readings->cell_critical_ms, now_ms, CELL_WARNING_MS))
		telemetry->battery.warning = 2;
	else
		telemetry->battery.warning =
			reported_within(readings->cell_low_ms, now_ms, CELL_WARNING_MS);
}

static double sum_of_cells(const struct rove_packet *packet)
{
	double sum = 0;

	for (size_t i = packet->count - CELL_COUNT; i < packet->count; i++)
		sum += value_at(packet, i);
	return sum;
}

void readings_take(struct readings *readings, const struct entry *entry,
		   const struct rove_packet *packet, int64_t now_ms)
{
	struct telemetry *telemetry = readings->telemetry;
	const struct entry *drive = readings->packet_map->entry[PACKET_DRIVE];
	double first = value_at(packet, 0);

	readings->heard_ms = now_ms;
	if (drive && entry->board == drive->board)
		readings->core_ms = now_ms;
	switch (packet_map_identify(readings->packet_map, entry)) {
	case PACKET_POSITION:
		readings->nav_ms = now_ms;
		take_position(readings, packet, now_ms);
		break;
	case PACKET_ACCURACY:
		take_fix(readings, value_at(packet, FIX_IN_ACCURACY), now_ms);
		break;
	case PACKET_SATELLITES:
		telemetry->gps.satellites = first;
		break;
	case PACKET_COMPASS:
		/* Exactly 0 is how Nav says that it has no heading. */
		telemetry->attitude.heading = first == 0 ? NAN : geo_wrap_heading(first);
		telemetry->attitude.at_ms = now_ms;
		break;
	case PACKET_TILT:
		telemetry->attitude.roll = first;
		telemetry->attitude.pitch = value_at(packet, 1);
		break;
	case PACKET_POWER:
		take_battery(readings, sum_of_cells(packet), first, now_ms);
		break;
	case PACKET_PACK_VOLTAGE:
		take_battery(readings, first, telemetry->battery.current, now_ms);
		break;
	case PACKET_PACK_CURRENT:
		telemetry->battery.current = first;
		break;
	case PACKET_CELL_LOW:
		readings->cell_low_ms = now_ms;
		break;
	case PACKET_CELL_CRITICAL:
		readings->cell_critical_ms = now_ms;
		break;
	case PACKET_BUS_STATUS:
		readings->motors_on = truth_of(fmod(first, 2 * BUS_MOTORS) != 0);
		readings->motors_ms = now_ms;
		break;
	case PACKET_STATE:
		readings->state = first;
		readings->state_ms = now_ms;
		break;
	case PACKET_STATE_DISPLAY:
		if (first == DISPLAY_REACHED)
			readings->reached_ms = now_ms;
		break;
	case PACKET_REACHED_GOAL:
		if (first != 0)
			readings->reached_ms = now_ms;
		break;
	default:
		break;
	}
}

bool readings_have_position(const struct readings *readings, int64_t now_ms)
{
	return reported_within(readings->telemetry->position.at_ms, now_ms, POSITION_LOST_MS);
}

bool readings_autonomy_is_busy(const struct readings *readings)
{
	return readings->state_ms && readings->state != readings->idle_state;
}

bool readings_show_motion(const struct readings *readings, int64_t now_ms)
{
	return reported_within(readings->telemetry->motion.at_ms, now_ms, POSITION_LOST_MS) &&
	       readings->telemetry->motion.speed >= MOVING_M_S;
}

double readings_distance(const struct readings *readings, struct geo_point to)
{
	return geo_distance(readings->telemetry->position.point, to);
}
