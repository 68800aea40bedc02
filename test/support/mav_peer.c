#include "test/support/mav_peer.h"

#include "test/support/network.h"
#include "test/support/test.h"

#include <stdlib.h>

enum { REPORT_PERIOD_MS = 100 };

struct mav_peer *mav_peer_station(uint8_t compid)
{
	struct mav_peer *peer = NEW(struct mav_peer);

	peer->fd = network_listen("127.0.0.1:0", SOCK_DGRAM);
	peer->sender = (struct mav_sender){ .sysid = MAV_STATION_SYSID, .compid = compid };
	return peer;
}

struct mav_peer *mav_peer_vehicle(const char *to, uint8_t sysid)
{
	struct mav_peer *peer = mav_peer_station(MAV_COMP_ID_AUTOPILOT1);

	if (to)
		peer->to = network_address(to);
	peer->sender.sysid = sysid;
	peer->is_vehicle = true;
	peer->serial = sysid;
	peer->lat = 470000000 + sysid * 10000;
	peer->started_ms = clock_now_ms();
	return peer;
}

void mav_peer_close(struct mav_peer *peer)
{
	close(peer->fd);
	free(peer->heard);
	free(peer);
}

void mav_peer_send_bytes(const struct mav_peer *peer, const void *bytes, size_t length)
{
	if (peer->is_stream)
		ck_assert(write(peer->fd, bytes, length) == (ssize_t)length);
	else
		sendto(peer->fd, bytes, length, 0, &peer->to.any, peer->to.length);
}

void mav_peer_send(struct mav_peer *peer, const struct mav_message *message)
{
	uint8_t bytes[MAV_FRAME_MAX];
	size_t length = mav_encode(&peer->sender, message, bytes);

	mav_peer_send_bytes(peer, bytes,
			    peer->signer ? mav_sign(peer->signer, bytes, length) : length);
}

static void answer(struct mav_peer *peer, const struct mav_command_long *command)
{
	if (command->target_system != peer->sender.sysid)
		return;
	if (command->command == MAV_CMD_SET_MESSAGE_INTERVAL)
		mav_peer_send(peer,
			      &(struct mav_message){ .id = MAV_COMMAND_ACK,
						     .command_ack.command = command->command });
	if (command->command == MAV_CMD_REQUEST_MESSAGE && command->param1 == MAV_AUTOPILOT_VERSION)
		mav_peer_send(peer, &(struct mav_message){ .id = MAV_AUTOPILOT_VERSION,
							   .autopilot_version.uid = peer->serial });
}

static void on_frame(void *context, const struct mav_frame *frame)
{
	struct mav_peer *peer = context;

	peer->heard = xreallocarray(peer->heard, peer->count + 1, sizeof(*peer->heard));

	struct mav_heard *heard = &peer->heard[peer->count++];
	struct mav_message *message = &heard->message;

	*heard = (struct mav_heard){ .sysid = frame->sysid,
				     .compid = frame->compid,
				     .is_signed = frame->is_signed };
	mav_unpack(frame, message);
	if (!peer->is_vehicle || peer->is_silent || peer->is_deaf)
		return;
	if (frame->id == MAV_COMMAND_LONG)
		answer(peer, &message->command_long);
	if (frame->id == MAV_TIMESYNC)
		mav_peer_send(peer,
			      &(struct mav_message){ .id = MAV_TIMESYNC,
						     .timesync = { 1, message->timesync.ts1 } });
}

static void report(struct mav_peer *peer, int64_t now_ms)
{
	const struct mav_message messages[] = {
		{ MAV_HEARTBEAT,
		  .heartbeat = { .type = MAV_TYPE_QUADROTOR,
				 .autopilot = MAV_AUTOPILOT_ARDUPILOTMEGA,
				 .base_mode = MAV_MODE_FLAG_CUSTOM_MODE_ENABLED |
					      (peer->is_armed ? MAV_MODE_FLAG_SAFETY_ARMED : 0),
				 .system_status = MAV_STATE_STANDBY,
				 .mavlink_version = 3 } },
		{ MAV_GPS_RAW_INT,
		  .gps_raw_int = { .lat = peer->lat, .fix_type = 3, .satellites_visible = 12 } },
		{ MAV_EKF_STATUS_REPORT, .ekf_status_report.flags = 0x33F },
		{ MAV_GLOBAL_POSITION_INT,
		  .global_position_int = { (uint32_t)(now_ms - peer->started_ms), peer->lat,
					   80000000, 488000 } },
	};

	peer->report_due_ms = now_ms + REPORT_PERIOD_MS;
	for (size_t i = 0; i < ARRAY_LEN(messages); i++)
		mav_peer_send(peer, &messages[i]);
}

void mav_peer_step(struct mav_peer *peer)
{
	uint8_t bytes[4096];
	struct address from = { .length = sizeof(from.storage) };
	ssize_t length;

	while ((length = peer->is_stream ? read(peer->fd, bytes, sizeof(bytes))
					 : recvfrom(peer->fd, bytes, sizeof(bytes), 0, &from.any,
						    &from.length)) > 0) {
		if (!peer->is_stream && !peer->to.length)
			peer->to = from;
		mav_decode_stream(&peer->decoder, bytes, length, on_frame, peer);
	}
	if (peer->is_vehicle && !peer->is_silent && clock_now_ms() >= peer->report_due_ms)
		report(peer, clock_now_ms());
}

size_t mav_peer_count(const struct mav_peer *peer, uint32_t id)
{
	size_t count = 0;

	for (size_t i = 0; i < peer->count; i++)
		count += peer->heard[i].message.id == id;
	return count;
}

const struct mav_heard *mav_peer_last(const struct mav_peer *peer, uint32_t id)
{
	for (size_t i = peer->count; i--;)
		if (peer->heard[i].message.id == id)
			return &peer->heard[i];
	return NULL;
}

size_t mav_peer_count_commands(const struct mav_peer *peer, uint16_t command)
{
	size_t count = 0;

	for (size_t i = 0; i < peer->count; i++)
		count += (peer->heard[i].message.id == MAV_COMMAND_LONG ||
			  peer->heard[i].message.id == MAV_COMMAND_INT) &&
			 peer->heard[i].message.command_long.command == command;
	return count;
}
