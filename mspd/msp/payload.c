/* Each layout is written once, as a walk over its fields that either reads or writes them. */
#include "mspd/msp/payload.h"

#include <sys/param.h>

struct walk {
	struct reader reader;
	struct writer *writer; /* NULL when reading */
};

static uint64_t integer(struct walk *walk, size_t width, uint64_t value)
{
	if (!walk->writer)
		return read_le(&walk->reader, width);
	write_le(walk->writer, width, value);
	return value;
}

#define FIELD(field) \
	((field) = (__typeof__(field))integer(walk, sizeof(field), (uint64_t)(int64_t)(field)))

static void bytes(struct walk *walk, void *field, size_t size)
{
	for (uint8_t *byte = field; size--; byte++)
		FIELD(*byte);
}

/* The length of a list that fills the rest of the payload. */
static size_t rest(const struct walk *walk, size_t count, size_t width, size_t capacity)
{
	return MIN(walk->writer ? count : walk->reader.left / width, capacity);
}

static void walk_api_version(struct walk *walk, struct msp_api_version *version)
{
	FIELD(version->protocol);
	FIELD(version->major);
	FIELD(version->minor);
}

static void walk_fc_version(struct walk *walk, struct msp_fc_version *version)
{
	FIELD(version->major);
	FIELD(version->minor);
	FIELD(version->patch);
}

static void walk_text(struct walk *walk, struct msp_text *text)
{
	bytes(walk, text->text, rest(walk, strlen(text->text), 1, sizeof(text->text) - 1));
}

static void walk_board_info(struct walk *walk, struct msp_board_info *info)
{
	uint8_t length = strlen(info->target);

	bytes(walk, info->board, sizeof(info->board) - 1);
	FIELD(info->revision);
	FIELD(info->osd);
	FIELD(info->capabilities);
	FIELD(length);
	bytes(walk, info->target, MIN(length, sizeof(info->target) - 1));
}

static void walk_build_info(struct walk *walk, struct msp_build_info *info)
{
	bytes(walk, info->date, sizeof(info->date) - 1);
	bytes(walk, info->time, sizeof(info->time) - 1);
	bytes(walk, info->revision,
	      rest(walk, strlen(info->revision), 1, sizeof(info->revision) - 1));
}

static void walk_uid(struct walk *walk, struct msp_uid *uid)
{
	for (size_t i = 0; i < ARRAY_LEN(uid->words); i++)
		FIELD(uid->words[i]);
}

static void walk_mixer(struct walk *walk, struct msp_mixer *mixer)
{
	FIELD(mixer->motors_inverted);
	FIELD(mixer->reserved);
	FIELD(mixer->motor_stop);
	FIELD(mixer->platform);
	FIELD(mixer->has_flaps);
	FIELD(mixer->preset);
	FIELD(mixer->max_motors);
	FIELD(mixer->max_servos);
}

static void walk_gps(struct walk *walk, struct msp_gps *gps)
{
	FIELD(gps->fix);
	FIELD(gps->satellites);
	FIELD(gps->lat_e7);
	FIELD(gps->lon_e7);
	FIELD(gps->altitude_m);
	FIELD(gps->speed_cms);
	FIELD(gps->course_ddeg);
	FIELD(gps->hdop_e2);
}

static void walk_comp_gps(struct walk *walk, struct msp_comp_gps *gps)
{
	FIELD(gps->home_distance_m);
	FIELD(gps->home_bearing_deg);
	FIELD(gps->heartbeat);
}

static void walk_attitude(struct walk *walk, struct msp_attitude *attitude)
{
	FIELD(attitude->roll_ddeg);
	FIELD(attitude->pitch_ddeg);
	FIELD(attitude->yaw_deg);
}

static void walk_altitude(struct walk *walk, struct msp_altitude *altitude)
{
	FIELD(altitude->height_cm);
	FIELD(altitude->climb_cms);
	FIELD(altitude->barometer_cm);
}

/* Whole 32-bit words, and at least one: an empty mask would read as "no failsafe". */
static void walk_box_mask(struct walk *walk, struct msp_box_mask *mask)
{
	size_t words = rest(walk, mask->size / 4, 4, sizeof(mask->bits) / 4);

	mask->size = 4 * MAX(words, 1);
	bytes(walk, mask->bits, mask->size);
}

static void walk_box_ids(struct walk *walk, struct msp_box_ids *ids)
{
	ids->count = rest(walk, ids->count, 1, ARRAY_LEN(ids->ids));
	bytes(walk, ids->ids, ids->count);
}

static void walk_status(struct walk *walk, struct msp_status *status)
{
	FIELD(status->cycle_us);
	FIELD(status->i2c_errors);
	FIELD(status->sensors);
	FIELD(status->load_percent);
	FIELD(status->profiles);
	FIELD(status->arming_flags);
	walk_box_mask(walk, &status->boxes);
	if (walk->writer || walk->reader.left)
		FIELD(status->mixer_profile);
}

static void walk_mode_range(struct walk *walk, struct msp_mode_range *range)
{
	FIELD(range->box);
	FIELD(range->aux);
	FIELD(range->start);
	FIELD(range->end);
}

static void walk_mode_ranges(struct walk *walk, struct msp_mode_ranges *ranges)
{
	ranges->count = rest(walk, ranges->count, 4, ARRAY_LEN(ranges->slots));
	for (size_t i = 0; i < ranges->count; i++)
		walk_mode_range(walk, &ranges->slots[i]);
}

static void walk_analog(struct walk *walk, struct msp_analog *analog)
{
	FIELD(analog->flags);
	FIELD(analog->voltage_cv);
	FIELD(analog->current_ca);
	FIELD(analog->power_cw);
	FIELD(analog->drawn_mah);
	FIELD(analog->drawn_mwh);
	FIELD(analog->remaining);
	FIELD(analog->percent);
	FIELD(analog->rssi);
}

static void walk_nav_status(struct walk *walk, struct msp_nav_status *status)
{
	FIELD(status->mode);
	FIELD(status->state);
	FIELD(status->action);
	FIELD(status->number);
	FIELD(status->error);
	FIELD(status->heading_target_deg);
}

static void walk_misc2(struct walk *walk, struct msp_misc2 *misc)
{
	FIELD(misc->uptime_s);
	FIELD(misc->flight_time_s);
	FIELD(misc->throttle_percent);
	FIELD(misc->auto_throttle);
}

static void walk_air_speed(struct walk *walk, struct msp_air_speed *air)
{
	FIELD(air->speed_cms);
}

static void walk_sensor_status(struct walk *walk, struct msp_sensor_status *status)
{
	FIELD(status->healthy);
	FIELD(status->gyro);
	FIELD(status->acc);
	FIELD(status->mag);
	FIELD(status->baro);
	FIELD(status->gps);
	FIELD(status->range);
	FIELD(status->pitot);
	FIELD(status->flow);
}

static void walk_channels(struct walk *walk, struct msp_channels *channels)
{
	channels->count = rest(walk, channels->count, 2, ARRAY_LEN(channels->us));
	for (size_t i = 0; i < channels->count; i++)
		FIELD(channels->us[i]);
}

static void walk_rx_map(struct walk *walk, struct msp_rx_map *map)
{
	bytes(walk, map->channels, sizeof(map->channels));
}

static void walk_mission_info(struct walk *walk, struct msp_mission_info *info)
{
	FIELD(info->reserved);
	FIELD(info->capacity);
	FIELD(info->valid);
	FIELD(info->count);
}

static void walk_waypoint(struct walk *walk, struct msp_waypoint *item)
{
	FIELD(item->number);
	FIELD(item->action);
	FIELD(item->lat_e7);
	FIELD(item->lon_e7);
	FIELD(item->altitude_cm);
	FIELD(item->p1);
	FIELD(item->p2);
	FIELD(item->p3);
	FIELD(item->flag);
}

static void walk_approach(struct walk *walk, struct msp_approach *value)
{
	FIELD(value->slot);
	FIELD(value->approach.approach_cm);
	FIELD(value->approach.land_cm);
	FIELD(value->approach.from_right);
	FIELD(value->approach.headings[0]);
	FIELD(value->approach.headings[1]);
	FIELD(value->approach.above_sea);
}

static void walk_setting(struct walk *walk, struct msp_setting *setting)
{
	size_t width = rest(walk, setting->width, 1, sizeof(setting->value));

	setting->width = MAX(width, 1);
	setting->value = integer(walk, setting->width, setting->value);
}

static void walk_geozone(struct walk *walk, struct msp_geozone *zone)
{
	FIELD(zone->zone);
	FIELD(zone->type);
	FIELD(zone->shape);
	FIELD(zone->min_altitude_cm);
	FIELD(zone->max_altitude_cm);
	FIELD(zone->above_sea);
	FIELD(zone->action);
	FIELD(zone->vertex_count);
}

static void walk_geozone_vertex(struct walk *walk, struct msp_geozone_vertex *vertex)
{
	FIELD(vertex->zone);
	FIELD(vertex->vertex);
	FIELD(vertex->lat_e7);
	FIELD(vertex->lon_e7);
	vertex->has_radius = rest(walk, vertex->has_radius, sizeof(vertex->radius_cm), 1);
	if (vertex->has_radius)
		FIELD(vertex->radius_cm);
}

#define DEFINE_PAYLOAD(name)                                                               \
	bool msp_##name##_decode(const struct msp_frame *frame, struct msp_##name *out)    \
	{                                                                                  \
		struct walk walk = { .reader = reader_of(frame->payload, frame->length) }; \
		struct msp_##name value = { 0 };                                           \
                                                                                           \
		walk_##name(&walk, &value);                                                \
		if (!walk.reader.overrun)                                                  \
			*out = value;                                                      \
		return !walk.reader.overrun;                                               \
	}                                                                                  \
	void msp_##name##_encode(const struct msp_##name *value, struct writer *writer)    \
	{                                                                                  \
		struct msp_##name copy = *value;                                           \
                                                                                           \
		walk_##name(&(struct walk){ .writer = writer }, &copy);                    \
	}
MSP_PAYLOADS(DEFINE_PAYLOAD)

int msp_box_index(const struct msp_box_ids *ids, enum msp_box box)
{
	const uint8_t *found = memchr(ids->ids, (int)box, ids->count);

	return found ? (int)(found - ids->ids) : -1;
}

bool msp_box_is_active(const struct msp_box_ids *ids, const struct msp_box_mask *mask,
		       enum msp_box box)
{
	int index = msp_box_index(ids, box);

	return index >= 0 && (mask->bits[index / 8] >> (index % 8) & 1);
}

int msp_step_us(uint8_t step)
{
	return 900 + 25 * step;
}

bool msp_mode_range_covers(const struct msp_mode_range *range, int us)
{
	return us >= msp_step_us(range->start) && us < msp_step_us(range->end);
}

enum msp_battery_state msp_battery_state(const struct msp_analog *analog)
{
	return analog->flags >> 2 & 3;
}
