#include "libcommon/daemon/daemon.h"
#include "test/support/socket_reader.h"
#include "test/system/fleetd/rig.h"

#include <math.h>

static struct socket_reader *open_as_browser(const struct api *api, const char *token)
{
	const struct http_header headers[] = {
		{ "Sec-WebSocket-Protocol", test_text("muster, bearer.%s", token) }, { 0 }
	};

	return socket_reader_dial(
		&(struct websocket_options){ api->url, "/api/v1/telemetry", .headers = headers });
}

static void assert_admitted(struct socket_reader *reader)
{
	ck_assert_str_eq(json_get_text(socket_reader_next(reader), "type"), "fleet");
	socket_reader_close(reader);
}

static void assert_closed(struct socket_reader *reader, int code)
{
	ck_assert(reader->opened);
	ck_assert_int_eq(socket_reader_end(reader), code);
	socket_reader_close(reader);
}

START_TEST(a_socket_needs_a_token_but_not_in_its_url)
{
	static const char *const bad_queries[] = { "/telemetry?hz=0", "/telemetry?hz=11",
						   "/telemetry?drone=a%20b", "/events?since=-1" };
	struct stack stack = stack_start(NULL);
	const struct api *admin = &stack.admin, nobody = { admin->url, NULL };
	struct socket_reader *refused = socket_reader_open(&nobody, "/telemetry");

	assert_admitted(socket_reader_open(admin, "/telemetry"));
	assert_admitted(
		socket_reader_open(&nobody, test_text("/telemetry?token=%s", admin->token)));
	assert_admitted(open_as_browser(admin, admin->token));
	assert_admitted(
		open_as_browser(admin, test_text("%%%02x%s", *admin->token, admin->token + 1)));
	ck_assert(!socket_reader_next(refused));
	assert_closed(refused, 4401);
	assert_closed(socket_reader_open(&nobody, "/events?token=wrong"), 4401);
	assert_closed(open_as_browser(admin, "wrong"), 4401);
	API_EXPECT(admin, 426, "GET", "/events", NULL);
	for (size_t i = 0; i < ARRAY_LEN(bad_queries); i++) {
		refused = socket_reader_open(admin, bad_queries[i]);
		ck_assert_int_eq(refused->http_status, 422);
		socket_reader_close(refused);
	}
	ck_assert(!process_printed(stack.fleetd, admin->token));
	process_stop_all();
}
END_TEST

START_TEST(a_revoked_token_loses_its_sockets)
{
	rig_start();

	struct socket_reader *ada_events = socket_reader_open(&rig.ada, "/events");
	struct socket_reader *ada_telemetry = socket_reader_open(&rig.ada, "/telemetry");
	struct socket_reader *bob = socket_reader_open(&rig.bob, "/events");

	API_EXPECT(&rig.stack.admin, 200, "POST", "/operators/ada/token", NULL);
	assert_closed(ada_events, 4401);
	assert_closed(ada_telemetry, 4401);
	assert_closed(socket_reader_open(&rig.ada, "/events"), 4401);
	socket_reader_await(bob, "operator_token");
	API_EXPECT(&rig.stack.admin, 200, "DELETE", "/operators/bob", NULL);
	assert_closed(bob, 4401);
	rig_stop();
}
END_TEST

static json_t *first_view(const json_t *frame)
{
	return json_array_get(json_object_get(frame, "drones"), 0);
}

START_TEST(telemetry_follows_the_fleet)
{
	rig_start();

	struct socket_reader *all = socket_reader_open(&rig.vic, "/telemetry?hz=0.0001");
	struct socket_reader *one =
		socket_reader_open(&rig.vic, "/telemetry?hz=10&raw=1&drone=quad2,gone");
	json_t *frame = socket_reader_next(all);

	ck_assert(json_get_bool(frame, "connected"));
	ck_assert_double_eq_tol(json_get_number(frame, "time"), (double)clock_wall_ms() / 1000, 60);
	ck_assert_uint_eq(json_array_size(json_object_get(frame, "drones")), 2);
	ck_assert(!json_object_get(first_view(frame), "raw"));

	frame = socket_reader_next(one);
	ck_assert_uint_eq(json_array_size(json_object_get(frame, "drones")), 1);
	ck_assert_str_eq(json_get_text(first_view(frame), "name"), "quad2");
	ck_assert(json_object_get(first_view(frame), "raw") &&
		  !json_object_get(first_view(frame), "home_z"));
	ck_assert_int_eq(json_get_integer(socket_reader_next(one), "frame"), 2);
	SCRIPT(rig.quad2, vehicle->status.armed = TRUTH_YES);
	WAIT_UNTIL(json_get_bool(first_view(socket_reader_next(one)), "armed"), 30);
	process_stop(rig.stack.brokerd);
	WAIT_UNTIL(!json_get_bool(socket_reader_next(one), "connected"), 30);
	socket_reader_close(all);
	socket_reader_close(one);
	rig_stop();
}
END_TEST

START_TEST(a_stalled_reader_of_telemetry_sees_a_gap)
{
	rig_start();

	struct socket_reader *reader = socket_reader_open(&rig.vic, "/telemetry?hz=10&raw=1");
	int64_t expected = 1;

	WAIT_UNTIL_DOING(api_metric(&rig.vic, "stream_frames_skipped_total{") > 0, 60,
			 usleep(200000));
	while (json_get_integer(socket_reader_next(reader), "frame") == expected)
		ck_assert_int_lt(expected++, 1000);
	ck_assert_int_gt(
		json_get_integer(json_array_get(reader->messages, reader->taken - 1), "frame"),
		expected);
	socket_reader_close(reader);
	rig_stop();
}
END_TEST

START_TEST(a_flood_of_reads_leaves_room_for_a_safety_command)
{
	enum { WAITING = 300, SOCKETS = 140, SILENT = 1100 };

	daemon_raise_descriptor_limit();
	rig_start();
	rig_announce();
	rig.other_status = RIG_HANGS;
	for (int i = 0; i < SOCKETS; i++)
		socket_reader_raw(&rig.vic, "/events");
	WAIT_UNTIL(api_metric(&rig.vic, "stream_event_readers{") == 128, 30);
	assert_closed(socket_reader_open(&rig.vic, "/events"), 4429);
	for (int i = 0; i < WAITING; i++)
		dprintf(api_connect(&rig.vic),
			"GET /api/v1/plugins/survey/report HTTP/1.1\r\nAuthorization: Bearer "
			"%s\r\n\r\n",
			rig.vic.token);
	for (int i = 0; i < SILENT; i++)
		api_connect(&rig.vic);
	ck_assert_int_eq(rig_await_status(rig_post(&rig.ada, "/drones/quad1/land", "", "")), 200);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_LAND), 1);
	ck_assert_double_le(api_metric(&rig.vic, "http_connections{"), 1025);
	ck_assert_double_eq(api_metric(&rig.vic, "stream_event_readers{"), 128);
	rig_stop();
}
END_TEST

START_TEST(metrics_cover_every_daemon)
{
	static const char *const clients[] = { "brokerd", "jobd", "fleetd" };
	struct stack stack = stack_start(NULL);
	const struct api *admin = &stack.admin;

	ck_assert_int_eq(api_metrics(&(struct api){ admin->url, NULL }).status, 401);
	WAIT_UNTIL(api_metric(admin, "up{client=\"jobd\"}") == 1, 30);
	for (size_t i = 0; i < ARRAY_LEN(clients); i++)
		ck_assert_double_gt(
			api_metric(admin, test_text("process_resident_memory_bytes{client=\"%s\"}",
						    clients[i])),
			100000);
	ck_assert(isnan(api_metric(admin, "process_open_fds{client=\"fleetd.journal\"}")));
	ck_assert_double_eq(
		api_metric(admin, "http_replies_total{client=\"fleetd\",status=\"4xx\"}"), 1);
	ck_assert_double_gt(api_metric(admin, "bus_sent_total{client=\"jobd\"}"), 0);
	process_stop(stack.brokerd);
	ck_assert_double_eq(api_metric(admin, "up{client=\"brokerd\"}"), 0);
	ck_assert_double_eq(api_metric(admin, "up{client=\"fleetd\"}"), 1);
	process_stop_all();
}
END_TEST

TEST_MAIN(90, ONCE(a_socket_needs_a_token_but_not_in_its_url),
	  ONCE(a_revoked_token_loses_its_sockets), ONCE(telemetry_follows_the_fleet),
	  ONCE(a_flood_of_reads_leaves_room_for_a_safety_command),
	  ONCE(a_stalled_reader_of_telemetry_sees_a_gap), ONCE(metrics_cover_every_daemon))
