/* One simulated vehicle on an injected clock, and a careless ground station. */
#pragma once

#include "broker/mavlink/sim/vehicle.h"
#include "test/support/test.h"

#include <math.h>

enum { GROUND_M = 400, HIGHEST_ID = 410 };

static struct mavsim_vehicle vehicle;
static bool station_is_silent;
static struct mav_message latest[HIGHEST_ID + 1];
static int heard[HIGHEST_ID + 1];

#define ASSERT_MODE(expected) ck_assert_str_eq(vehicle.mode->name, expected)
#define ASSERT_NORTH(metres) ck_assert_double_eq_tol(vehicle.body.position.north, metres, 2.5)
#define ASSERT_HEIGHT(metres) ck_assert_double_eq_tol(vehicle.body.height, metres, 0.5)
#define ACCEPTED(result) ck_assert_int_eq(result, 0)

static inline void hear(void *context UNUSED, const struct mav_message *message)
{
	latest[message->id] = *message;
	heard[message->id]++;
}

static inline void tell(struct mav_message message)
{
	mavsim_vehicle_receive(&vehicle, (struct mav_target){ 255, 190 }, &message, vehicle.now_ms);
}

static inline void run(double seconds)
{
	for (int i = 0; i < seconds * 20; i++) {
		if (!station_is_silent)
			tell((struct mav_message){ MAV_HEARTBEAT, .heartbeat.type = MAV_TYPE_GCS });
		mavsim_vehicle_step(&vehicle, vehicle.now_ms + 50);
	}
}

static inline void say(const char *line)
{
	struct error error;

	ck_assert_msg(mavsim_vehicle_say(&vehicle, line, &error), "%s: %s", line, error.text);
}

/* Both return the result in the ACK. */
static inline int command(uint16_t id, float p1, float p2, float p3, float p7)
{
	tell((struct mav_message){ MAV_COMMAND_LONG,
				   .command_long = { p1, p2, p3, .param7 = p7, .command = id } });
	return latest[MAV_COMMAND_ACK].command_ack.result;
}

static inline int command_int(struct mav_command_int wire)
{
	tell((struct mav_message){ MAV_COMMAND_INT, .command_int = wire });
	return latest[MAV_COMMAND_ACK].command_ack.result;
}

static inline const struct mav_message *fetch(uint32_t id)
{
	heard[id] = 0;
	ACCEPTED(command(MAV_CMD_REQUEST_MESSAGE, (float)id, 0, 0, 0));
	ck_assert_int_eq(heard[id], 1);
	return &latest[id];
}

static inline int status(void)
{
	return fetch(MAV_HEARTBEAT)->heartbeat.system_status;
}

static inline struct mav_mission_item_int item_at(uint16_t id, double north, double east,
						  float height)
{
	struct geo_point point =
		geo_point_at(vehicle.config.place, (struct geo_offset){ north, east });

	return (struct mav_mission_item_int){ .x = (int32_t)(point.lat * 1e7),
					      .y = (int32_t)(point.lon * 1e7),
					      .z = height,
					      .command = id,
					      .frame = MAV_FRAME_GLOBAL_RELATIVE_ALT };
}

/* Above sea, and with leave to change the mode. */
static inline struct mav_command_int goto_at(double north, float height)
{
	struct mav_mission_item_int item = item_at(0, north, 0, 0);

	return (struct mav_command_int){
		-1, 1, 0, NAN, item.x, item.y, GROUND_M + height, .command = MAV_CMD_DO_REPOSITION
	};
}

/* Announces `count` items and sends `sent` of them. Returns the ACK's result, or -1. */
static inline int upload(uint8_t list, const struct mav_mission_item_int *items, size_t count,
			 size_t sent)
{
	heard[MAV_MISSION_ACK] = 0;
	tell((struct mav_message){ MAV_MISSION_COUNT,
				   .mission_count = { .count = count, .mission_type = list } });
	for (size_t i = 0; i < sent; i++) {
		struct mav_message message = { MAV_MISSION_ITEM_INT, .mission_item_int = items[i] };

		message.mission_item_int.seq = i;
		message.mission_item_int.mission_type = list;
		tell(message);
	}
	return heard[MAV_MISSION_ACK] ? latest[MAV_MISSION_ACK].mission_ack.type : -1;
}

static inline void start(enum mavsim_firmware firmware)
{
	struct mavsim_config config = mavsim_config_of(firmware, 1);

	config.send = hear;
	mavsim_vehicle_init(&vehicle, &config, 1000);
	run(1);
}

/* Armed, and 20 m up unless it is a rover, in the mode that takes targets. */
static inline void start_under_way(enum mavsim_firmware firmware)
{
	start(firmware);
	say("arm");
	if (firmware != MAVSIM_ROVER)
		say("takeoff 20");
	run(15);
	say("pilot guided");
}
