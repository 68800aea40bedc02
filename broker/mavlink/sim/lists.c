/* The vehicle's side of the mission protocol, for the mission, the fence and the rally points. */
#include "broker/mavlink/sim/parts.h"

#include <stdlib.h>

static void put(struct mavsim_list *list, const struct mav_mission_item_int *item)
{
	if (item->seq >= list->count) {
		list->count = item->seq + 1;
		list->items = xreallocarray(list->items, list->count, sizeof(*list->items));
	}
	list->items[item->seq] = (struct mavsim_item){ .wire = *item };
}

/* PX4's ids change with the content; ArduPilot has none. */
static uint32_t checksum(const struct mavsim_list *list)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < list->count; i++)
		for (size_t at = 0; at < sizeof(list->items[i].wire); at++)
			sum = 31 * sum + ((const uint8_t *)&list->items[i].wire)[at];
	return sum;
}

static void send_to(struct mavsim_vehicle *vehicle, struct mav_target station,
		    struct mav_message *message)
{
	mav_set_target(message, station);
	mavsim_send(vehicle, message);
}

static void answer(struct mavsim_vehicle *vehicle, struct mav_target station, uint8_t type,
		   uint8_t result)
{
	struct mav_message ack = { .id = MAV_MISSION_ACK,
				   .mission_ack = { .type = result, .mission_type = type } };

	if (type < ARRAY_LEN(vehicle->lists) && result == MAV_MISSION_ACCEPTED)
		ack.mission_ack.opaque_id = vehicle->lists[type].id;
	send_to(vehicle, station, &ack);
}

static void ask(struct mavsim_vehicle *vehicle)
{
	struct mavsim_upload *upload = &vehicle->upload;
	struct mav_message request = {
		.id = mavsim_is(vehicle, ON_PX4) ? MAV_MISSION_REQUEST_INT : MAV_MISSION_REQUEST,
		.mission_request = { .seq = upload->received.count, .mission_type = upload->type },
	};

	upload->asked_ms = vehicle->now_ms;
	send_to(vehicle, upload->station, &request);
}

static void end_upload(struct mavsim_vehicle *vehicle, uint8_t result)
{
	vehicle->upload.active = false;
	answer(vehicle, vehicle->upload.station, vehicle->upload.type, result);
}

/* ArduPilot writes these over the old list as they come, so a failure leaves a mixture. */
static bool writes_in_place(const struct mavsim_vehicle *vehicle)
{
	return mavsim_is(vehicle, ON_ARDUPILOT) && vehicle->upload.type != MAV_MISSION_TYPE_FENCE;
}

static void complete_upload(struct mavsim_vehicle *vehicle)
{
	struct mavsim_upload *upload = &vehicle->upload;
	struct mavsim_list *list = &vehicle->lists[upload->type], old = *list;

	if (mavsim_is(vehicle, ON_ARDUPILOT) && upload->type == MAV_MISSION_TYPE_FENCE &&
	    !mavsim_fence_is_whole(&upload->received)) {
		end_upload(vehicle, MAV_MISSION_ERROR);
		return;
	}
	*list = upload->received;
	upload->received = old;
	list->id = mavsim_is(vehicle, ON_PX4) ? checksum(list) : 0;
	end_upload(vehicle, MAV_MISSION_ACCEPTED);
	if (upload->type == MAV_MISSION_TYPE_MISSION)
		mavsim_mission_changed(vehicle);
}

static bool is_uploader(const struct mavsim_vehicle *vehicle)
{
	return vehicle->station.sysid == vehicle->upload.station.sysid &&
	       vehicle->station.compid == vehicle->upload.station.compid;
}

static void on_count(struct mavsim_vehicle *vehicle, const struct mav_mission_count *count)
{
	struct mavsim_upload *upload = &vehicle->upload;
	uint8_t type = count->mission_type;

	if (upload->active && !is_uploader(vehicle)) {
		answer(vehicle, vehicle->station, type, MAV_MISSION_DENIED);
		return;
	}
	if (count->count > vehicle->traits->capacity[type]) {
		answer(vehicle, vehicle->station, type, MAV_MISSION_NO_SPACE);
		return;
	}
	upload->active = true;
	upload->type = type;
	upload->station = vehicle->station;
	upload->count = count->count;
	upload->received.count = 0;
	upload->heard_ms = vehicle->now_ms;
	if (writes_in_place(vehicle) && vehicle->lists[type].count > upload->count)
		vehicle->lists[type].count = upload->count;
	if (upload->count)
		ask(vehicle);
	else
		complete_upload(vehicle);
}

static void on_item(struct mavsim_vehicle *vehicle, struct mav_mission_item_int item)
{
	struct mavsim_upload *upload = &vehicle->upload;
	bool is_px4 = mavsim_is(vehicle, ON_PX4);

	/* PX4 repeats a lost ACK when the last item comes again. ArduPilot calls that an error. */
	if (!upload->active || item.mission_type != upload->type) {
		bool is_repeat = is_px4 && item.mission_type == upload->type &&
				 item.seq + 1U == upload->count &&
				 vehicle->lists[upload->type].count == upload->count;

		answer(vehicle, vehicle->station, item.mission_type,
		       is_repeat ? MAV_MISSION_ACCEPTED : MAV_MISSION_ERROR);
		return;
	}
	if (item.seq != upload->received.count || !is_uploader(vehicle)) {
		if (!is_px4)
			answer(vehicle, vehicle->station, upload->type,
			       MAV_MISSION_INVALID_SEQUENCE);
		return;
	}

	uint8_t result = mavsim_store_form(vehicle, &item);

	if (result != MAV_MISSION_ACCEPTED) {
		end_upload(vehicle, result);
		return;
	}
	upload->heard_ms = vehicle->now_ms;
	put(&upload->received, &item);
	if (writes_in_place(vehicle))
		put(&vehicle->lists[upload->type], &item);
	if (upload->received.count < upload->count)
		ask(vehicle);
	else
		complete_upload(vehicle);
}

static void on_request_list(struct mavsim_vehicle *vehicle, uint8_t type)
{
	struct mav_message count = { .id = MAV_MISSION_COUNT,
				     .mission_count = { .count = vehicle->lists[type].count,
							.mission_type = type,
							.opaque_id = vehicle->lists[type].id } };

	if (!vehicle->upload.active)
		send_to(vehicle, vehicle->station, &count);
	else if (mavsim_is(vehicle, ON_ARDUPILOT))
		answer(vehicle, vehicle->station, type, MAV_MISSION_DENIED);
}

static void on_request(struct mavsim_vehicle *vehicle, uint8_t type, uint16_t seq)
{
	const struct mavsim_list *list = &vehicle->lists[type];
	struct mav_message message = { .id = MAV_MISSION_ITEM_INT };
	struct mav_mission_item_int *item = &message.mission_item_int;
	bool is_mission = type == MAV_MISSION_TYPE_MISSION;

	if (seq >= list->count) {
		answer(vehicle, vehicle->station, type,
		       mavsim_is(vehicle, ON_PX4) ? MAV_MISSION_ERROR
						  : MAV_MISSION_INVALID_SEQUENCE);
		return;
	}
	*item = list->items[seq].wire;
	if (is_mission && !seq && mavsim_is(vehicle, ON_ARDUPILOT)) {
		struct mavsim_global home = mavsim_global_of(vehicle, vehicle->home);

		*item = (struct mav_mission_item_int){ .x = home.lat,
						       .y = home.lon,
						       .z = home.altitude,
						       .command = MAV_CMD_NAV_WAYPOINT,
						       .autocontinue = 1 };
	}
	item->current = is_mission && seq == vehicle->mission.index;
	send_to(vehicle, vehicle->station, &message);
	if (is_mission && seq + 1U == list->count)
		vehicle->pilot.mission_was_read = true;
}

static void on_clear(struct mavsim_vehicle *vehicle, uint8_t type)
{
	bool is_mission = type == MAV_MISSION_TYPE_MISSION;

	if (is_mission && mavsim_is(vehicle, ON_ARDUPILOT) && vehicle->mission.running &&
	    vehicle->armed) {
		answer(vehicle, vehicle->station, type, MAV_MISSION_ERROR);
		return;
	}
	vehicle->lists[type].count = vehicle->lists[type].id = 0;
	if (vehicle->upload.type == type)
		vehicle->upload.active = false;
	answer(vehicle, vehicle->station, type, MAV_MISSION_ACCEPTED);
	if (is_mission)
		mavsim_mission_changed(vehicle);
}

static uint8_t list_named_by(const struct mav_message *message)
{
	switch (message->id) {
	case MAV_MISSION_COUNT:
		return message->mission_count.mission_type;
	case MAV_MISSION_ITEM_INT:
		return message->mission_item_int.mission_type;
	case MAV_MISSION_ACK:
		return message->mission_ack.mission_type;
	case MAV_MISSION_REQUEST_LIST:
	case MAV_MISSION_CLEAR_ALL:
		return message->mission_request_list.mission_type;
	default:
		return message->mission_request.mission_type;
	}
}

void mavsim_on_list_message(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	uint8_t type = list_named_by(message);

	vehicle->pilot.mission_ms = vehicle->now_ms;
	if (message->id == MAV_MISSION_ACK)
		vehicle->upload.active &= !is_uploader(vehicle);
	else if (type >= ARRAY_LEN(vehicle->lists))
		answer(vehicle, vehicle->station, type, MAV_MISSION_UNSUPPORTED);
	else if (message->id == MAV_MISSION_COUNT)
		on_count(vehicle, &message->mission_count);
	else if (message->id == MAV_MISSION_ITEM_INT)
		on_item(vehicle, message->mission_item_int);
	else if (message->id == MAV_MISSION_REQUEST_LIST)
		on_request_list(vehicle, type);
	else if (message->id == MAV_MISSION_CLEAR_ALL)
		on_clear(vehicle, type);
	else
		on_request(vehicle, type, message->mission_request.seq);
}

void mavsim_upload_step(struct mavsim_vehicle *vehicle)
{
	struct mavsim_upload *upload = &vehicle->upload;

	if (!upload->active)
		return;
	if (vehicle->now_ms - upload->heard_ms < vehicle->traits->give_up_ms) {
		if (vehicle->now_ms - upload->asked_ms >= vehicle->traits->ask_again_ms)
			ask(vehicle);
	} else if (mavsim_is(vehicle, ON_PX4)) {
		upload->active = false;
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Operation timeout, aborting transfer");
	} else {
		end_upload(vehicle, MAV_MISSION_OPERATION_CANCELLED);
	}
}
