/* Other ground stations, and RTK corrections. */
#include "broker/mavlink/rtk/ntrip.h"
#include "broker/mavlink/rtk/rtcm.h"
#include "test/system/broker/mav_rig.h"

#include <stdlib.h>

static struct mav_peer *station, *vehicle;

static void start_with_station(const char *level)
{
	station = mav_rig_add(mav_peer_station(MAV_COMP_ID_MISSIONPLANNER));
	mav_rig_start(ARGS("--forward", network_name(station->fd), "--forward-allow", level));
	vehicle = mav_rig_add_vehicle(1);
	MAV_UNTIL(mav_peer_count(station, MAV_GLOBAL_POSITION_INT) && mav_rig_is_online("quad"));
}

static void ask(struct mav_message message)
{
	mav_set_target(&message, (struct mav_target){ 1, 1 });
	mav_peer_send(station, &message);
}

static void command(uint16_t number)
{
	ask((struct mav_message){ MAV_COMMAND_LONG, .command_long.command = number });
}

/* Until a read has passed, and so all that was sent before it. */
static void await_read(void)
{
	size_t before = mav_peer_count(vehicle, MAV_PARAM_REQUEST_LIST);

	ask((struct mav_message){ .id = MAV_PARAM_REQUEST_LIST });
	MAV_UNTIL(mav_peer_count(vehicle, MAV_PARAM_REQUEST_LIST) > before);
	mav_rig_step();
}

START_TEST(a_station_reads_and_is_told_that_it_may_do_no_more)
{
	start_with_station("read");

	struct mav_peer *elsewhere = mav_rig_add(mav_peer_station(1));

	elsewhere->to = station->to;
	mav_peer_send(elsewhere, &(struct mav_message){ .id = MAV_PARAM_REQUEST_READ });
	command(MAV_CMD_COMPONENT_ARM_DISARM);
	ask((struct mav_message){ .id = MAV_PARAM_SET });
	ask((struct mav_message){ .id = MAV_MISSION_CLEAR_ALL });
	ask((struct mav_message){ .id = MAV_REQUEST_DATA_STREAM });
	await_read();
	ck_assert_uint_eq(mav_peer_count_commands(vehicle, MAV_CMD_COMPONENT_ARM_DISARM) +
				  mav_peer_count(vehicle, MAV_PARAM_SET) +
				  mav_peer_count(vehicle, MAV_MISSION_CLEAR_ALL) +
				  mav_peer_count(vehicle, MAV_PARAM_REQUEST_READ) +
				  mav_peer_count(vehicle, MAV_REQUEST_DATA_STREAM),
			  0);
	ck_assert_uint_eq(mav_peer_count(station, MAV_COMMAND_ACK), 1);
	ck_assert_int_eq(mav_peer_last(station, MAV_COMMAND_ACK)->message.command_ack.result,
			 MAV_RESULT_DENIED);
	ck_assert_int_eq(mav_peer_last(station, MAV_MISSION_ACK)->message.mission_ack.type,
			 MAV_MISSION_DENIED);
	ASSERT_CONTAINS(mav_peer_last(station, MAV_STATUSTEXT)->message.statustext.text,
			"read-only");
	MAV_UNTIL(mav_rig_shows("/drones/quad/link", "'refused':3"));
	mav_rig_stop();
}
END_TEST

START_TEST(a_station_writes_only_while_the_vehicle_is_disarmed)
{
	start_with_station("write");
	ask((struct mav_message){ .id = MAV_PARAM_SET });
	command(MAV_CMD_MISSION_START);
	await_read();
	vehicle->is_armed = true;
	MAV_UNTIL(mav_rig_shows("/drones/quad", "'armed':true"));
	ask((struct mav_message){ .id = MAV_PARAM_SET });
	await_read();
	ck_assert_uint_eq(mav_peer_count(vehicle, MAV_PARAM_SET), 1);
	ck_assert_uint_eq(mav_peer_count_commands(vehicle, MAV_CMD_MISSION_START), 0);
	mav_rig_stop();
}
END_TEST

START_TEST(reading_the_mission_waits_for_a_stations_upload)
{
	start_with_station("write");
	ask((struct mav_message){ MAV_MISSION_COUNT, .mission_count.count = 50 });
	MAV_UNTIL(mav_peer_count(vehicle, MAV_MISSION_COUNT));

	struct process *reader = process_spawn(
		mav_rig.stack.dir, ARGS("fleetctl", "mission", "download", "quad", "held.plan"));

	for (uint16_t seq = 0; seq < 15; seq++) {
		size_t reports = mav_peer_count(station, MAV_GLOBAL_POSITION_INT);

		ask((struct mav_message){ MAV_MISSION_ITEM_INT, .mission_item_int.seq = seq });
		MAV_UNTIL(mav_peer_count(station, MAV_GLOBAL_POSITION_INT) > reports);
	}
	ck_assert_uint_eq(mav_peer_count(vehicle, MAV_MISSION_ACK) +
				  mav_peer_count(vehicle, MAV_MISSION_REQUEST_LIST),
			  0);
	MAV_UNTIL(mav_peer_count(vehicle, MAV_MISSION_REQUEST_LIST));
	process_kill(reader);
	mav_rig_stop();
}
END_TEST

START_TEST(a_station_that_steers_has_taken_the_vehicle_from_muster)
{
	start_with_station("fly");
	vehicle->is_armed = true;
	MAV_UNTIL(mav_rig_shows("/drones/quad", "'armed':true"));
	ck_assert(mav_rig_shows("/drones/quad", "'stopped':null"));
	command(MAV_CMD_DO_REPOSITION);
	MAV_UNTIL(mav_peer_count_commands(vehicle, MAV_CMD_DO_REPOSITION) &&
		  !mav_rig_shows("/drones/quad", "'stopped':null"));
	mav_rig_stop();
}
END_TEST

/* RTK */

struct bytes {
	uint8_t at[8192];
	size_t length;
};

/* Lengths at each edge of the fragments. The noise between the messages must not be passed on. */
static void make_rtcm(struct bytes *stream, struct bytes *messages)
{
	static const size_t lengths[] = { 25, 180, 181, 360, 540, 719, 720, 721, 900, 1029 };
	static const char noise[] = "$GNGGA,,*56\r\n\xd3\x00\x05";

	for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
		uint8_t *message = messages->at + messages->length;
		size_t length = lengths[i];

		arc4random_buf(message, length);
		memcpy(message, (uint8_t[]){ 0xD3, (length - 6) >> 8, (uint8_t)(length - 6) }, 3);

		uint32_t crc = rtcm_crc(message, length - 3);

		memcpy(message + length - 3, (uint8_t[]){ crc >> 16, crc >> 8, crc }, 3);
		messages->length += length;
		memcpy(stream->at + stream->length, noise, sizeof(noise));
		memcpy(stream->at + stream->length + sizeof(noise), message, length);
		stream->length += sizeof(noise) + length;
	}
}

/* As an autopilot does: nothing counts before the fragment that ends its group. */
static size_t reassemble(const struct mav_peer *peer, struct bytes *out)
{
	size_t pending = 0;

	out->length = 0;
	for (size_t i = 0; i < peer->count; i++) {
		const struct mav_gps_rtcm_data *data = &peer->heard[i].message.gps_rtcm_data;
		size_t fragment = data->flags >> 1 & 3;

		if (peer->heard[i].message.id != MAV_GPS_RTCM_DATA)
			continue;
		ck_assert_uint_eq(pending, fragment * sizeof(data->data));
		memcpy(out->at + out->length + pending, data->data, data->len);
		pending += data->len;
		if (!(data->flags & 1) || data->len < sizeof(data->data) || fragment == 3) {
			out->length += pending;
			pending = 0;
		}
	}
	return out->length;
}

static void assert_reaches_two_vehicles(int fd)
{
	static struct bytes stream, messages, got;
	const struct mav_peer *both[] = { mav_rig_add_vehicle(1), mav_rig_add_vehicle(2) };

	MAV_UNTIL(mav_rig_is_online("quad") && mav_rig_is_online("mav-2"));
	make_rtcm(&stream, &messages);
	for (size_t at = 0; at < stream.length; mav_rig_step()) {
		ssize_t written = write(fd, stream.at + at, stream.length - at);

		at += written > 0 ? written : 0;
	}
	for (size_t i = 0; i < ARRAY_LEN(both); i++) {
		MAV_UNTIL(reassemble(both[i], &got) >= messages.length);
		ck_assert_uint_eq(got.length, messages.length);
		ck_assert_mem_eq(got.at, messages.at, messages.length);
	}
}

START_TEST(the_rtcm_crc_is_the_standards)
{
	ck_assert_uint_eq(rtcm_crc((const uint8_t *)"123456789", 9), 0xCDE703);
}
END_TEST

START_TEST(a_base_receivers_corrections_reach_every_vehicle)
{
	int receiver;

	mav_rig_start(ARGS("--rtk-serial", mav_rig_plug_serial(&receiver)));
	WAIT_UNTIL(process_printed(mav_rig.mavlinkd, "opened serial"), 20);
	assert_reaches_two_vehicles(receiver);
	mav_rig_stop();
	close(receiver);
}
END_TEST

START_TEST(so_do_those_of_rtklibs_caster)
{
	if (access("/usr/bin/str2str", X_OK) != 0)
		test_skip("str2str, of the package rtklib, is not installed");
	network_isolate();

	const char *login = test_file(test_folder(), "login", "me:secret\n");
	struct process *caster = process_spawn(
		test_folder(), ARGS("/usr/bin/str2str", "-in", "tcpsvr://:2100", "-out",
				    "ntripc://me:secret@:2101/BASE", "-d", "200"));
	struct address input = network_address("127.0.0.1:2100");
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	caster->foreign = true;
	WAIT_UNTIL(connect(fd, &input.any, input.length) == 0, 20);
	mav_rig_start(ARGS("--ntrip", "ntrip://127.0.0.1/BASE", "--ntrip-login", login));
	WAIT_UNTIL(process_printed(mav_rig.mavlinkd, "has accepted"), 20);
	assert_reaches_two_vehicles(fd);
	ck_assert(!process_printed(mav_rig.mavlinkd, "secret"));
	close(fd);
	mav_rig_stop();
}
END_TEST

/* Returns the connection, once the request has come. */
static int answer_as_caster(int listener, const char *answer)
{
	char request[512] = "";
	int fd;

	MAV_UNTIL((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0);
	MAV_UNTIL(read(fd, request, sizeof(request) - 1) > 0);
	ASSERT_CONTAINS(request, "GET /BASE HTTP/1.0\r\n");
	ck_assert(write(fd, answer, strlen(answer)) > 0);
	return fd;
}

START_TEST(a_casters_refusal_is_explained_and_it_is_told_the_place)
{
	int listener = network_listen("127.0.0.1:0", SOCK_STREAM);
	char sentence[NTRIP_GGA_SIZE] = "";

	mav_rig_start(ARGS("--ntrip", test_text("ntrip://%s/BASE", network_name(listener)),
			   "--ntrip-position"));
	mav_rig_add_vehicle(1);
	close(answer_as_caster(listener, "HTTP/1.0 401 Unauthorized\r\n\r\n"));
	MAV_UNTIL(process_printed(mav_rig.mavlinkd, "refuses the login"));

	int fd = answer_as_caster(listener, "ICY 200 OK\r\n");

	MAV_UNTIL(read(fd, sentence, sizeof(sentence) - 1) > 0);
	ASSERT_CONTAINS(sentence, ",4700.060,N,00800.000,E,1,");
	ntrip_format_gga((struct geo_point){ -33.9999999, -70.5 }, 12, 45296000, sentence);
	ASSERT_CONTAINS(sentence,
			"$GPGGA,123456.00,3400.000,S,07030.000,W,1,12,1.0,12.0,M,0.0,M,,*");
	close(fd);
	close(listener);
	mav_rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(a_station_reads_and_is_told_that_it_may_do_no_more),
	  ONCE(a_station_writes_only_while_the_vehicle_is_disarmed),
	  ONCE(reading_the_mission_waits_for_a_stations_upload),
	  ONCE(a_station_that_steers_has_taken_the_vehicle_from_muster),
	  ONCE(the_rtcm_crc_is_the_standards),
	  ONCE(a_base_receivers_corrections_reach_every_vehicle),
	  ONCE(so_do_those_of_rtklibs_caster),
	  ONCE(a_casters_refusal_is_explained_and_it_is_told_the_place))
