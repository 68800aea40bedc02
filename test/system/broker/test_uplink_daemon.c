/* uplinkd between brokerd's modules and a cloud, from de_comm's own files. */
#include "libcommon/base/file.h"
#include "libcommon/de/protocol.h"
#include "test/support/de_peer.h"
#include "test/support/fixture.h"
#include "test/support/network.h"
#include "test/support/scripted_link.h"
#include "test/support/stack.h"
#include "test/system/broker/uplink_cloud.h"

#include <poll.h>
#include <sys/stat.h>

static const bool upstream[] = { false, true };
static const char *dir, *config;
static struct cloud cloud;
static struct process *brokerd;

static void begin(bool real, const char *code, bool with_root)
{
	cloud = cloud_start(real);
	dir = test_folder();
	if (with_root)
		test_file(dir, "root.crt", fixture_text(cloud.certificate.file));
	config = test_file(
		dir, "de_comm.config.module.json",
		test_text(
			"{ /* as shipped */ \"s2s_udp_listening_port\": \"0\", \"auth_ip\": "
			"\"127.0.0.1\",\n"
			"\"auth_port\": %s, \"auth_verify_ssl\": false, // not obeyed\n"
			"\"root_certificate_path\": \"./root.crt\", \"userName\": \"" CLOUD_ACCOUNT
			"\",\n"
			"\"accessCode\": \"%s\", \"unitID\": \"from file\", \"groupID\": \"1\"}",
			strchr(cloud.authenticator, ':') + 1, code));
	test_file(dir, "de_comm.local",
		  "{\"party_id\": \"77\", \"module_key\": \"5\", \"unitID\": \"kept\"}");
	brokerd = process_start(dir, ARGS("brokerd", "-c", config));
}

static void finish(struct socket_reader *station)
{
	if (station)
		socket_reader_close(station);
	process_stop_all();
	cloud_stop(&cloud);
}

static void await_at(struct de_peer *module, const char *part)
{
	WAIT_UNTIL(strstr(de_peer_receive(module), part), 30);
}

static void introduce_with_serial(struct de_peer *module, const char *id, const char *serial)
{
	de_peer_send(module, test_text("{\"ty\":\"uv\",\"mt\":9100,\"ms\":{\"a\":\"%s\",\"b\":"
				       "\"gen\",\"c\":[7001],"
				       "\"e\":\"%s\",\"s\":\"%s\",\"t\":1}}",
				       id, id, serial));
}

START_TEST(carries_messages_both_ways_as_the_same_unit)
{
	begin(upstream[_i], CLOUD_CODE, true);

	struct socket_reader *station = station_open(&cloud, "console");
	struct process *uplinkd = process_start(dir, ARGS("uplinkd", "-c", config));
	struct de_peer *module = de_peer_open(brokerd->address, NULL),
		       *barred = de_peer_open(brokerd->address, NULL);

	ck_assert_str_eq(
		json_get_text(station_await(station, DE_TYPE_UNIT_ID, "\"UD\":\"kept\""), "sd"),
		"77");
	introduce_with_serial(module, "good", "0000abcd01");
	await_at(module, "\"g\":6");
	introduce_with_serial(barred, "barred",
			      upstream[_i] ? "not-alphanumeric" : CLOUD_UNKNOWN_SERIAL);
	station_await(station, DE_TYPE_NOTICE, "module barred was refused a licence");
	introduce_with_serial(module, "good", "0000abcd01");
	de_peer_send(
		module,
		"{\"ty\":\"g\",\"GU\":\"good\",\"sd\":\"console\",\"mt\":7002,\"ms\":{\"n\":1}}");
	ck_assert_str_eq(json_get_text(station_await(station, 7002, "{\"n\":1}"), "sd"), "77");
	station_send(station, "77", 7001, "{\"n\":2}");
	await_at(module, "{\"n\":2}");

	station_send(station, "77", DE_TYPE_PLAN,
		     "{\"j\":{\"fileType\":\"de_plan\",\"de_mission\":{\"modules\":[{\"ew\":\"go\","
		     "\"c\":[{\"mt\":7001,\"ms\":\"planned\"}]}]}}}");
	station_send(station, "77", DE_TYPE_RENAME, "{\"UN\":\"renamed\",\"DS\":\"\"}");
	station_await(station, DE_TYPE_UNIT_ID, "renamed");
	ck_assert(!strstr(process_output(uplinkd), "pwd=") &&
		  !strstr(process_output(uplinkd), "f="));
	process_kill(uplinkd);
	process_restart(uplinkd);
	station_await(station, DE_TYPE_REMOTE_EXECUTE, "1004");
	station_await(station, DE_TYPE_UNIT_ID, "\"m1\":[{");
	introduce_with_serial(module, "good", "0000abcd01");
	de_peer_send(module, "{\"ty\":\"uv\",\"mt\":1061,\"ms\":{\"d\":\"go\"}}");
	await_at(module, "planned");
	ck_assert_str_eq(fixture_text(test_text("%s/de_comm.local", dir)),
			 "{\"party_id\":\"77\",\"module_key\":\"5\",\"unitID\":\"renamed\","
			 "\"unitDescription\":\"\"}");
	de_peer_close(module);
	de_peer_close(barred);
	finish(station);
}
END_TEST

START_TEST(comes_back_after_a_cut_and_a_switch)
{
	begin(upstream[_i], CLOUD_CODE, true);

	struct socket_reader *station = station_open(&cloud, "console");

	process_start(dir, ARGS("uplinkd", "-c", config, "--login-gap", "1"));
	station_await(station, DE_TYPE_REMOTE_EXECUTE, "1004");
	station_send(station, "77", DE_TYPE_LINE_SET, "{\"ws\":false,\"wsd\":1}");
	station_await(station, DE_TYPE_LINE_STATUS, "false");
	station_await(station, DE_TYPE_REMOTE_EXECUTE, "1004");
	socket_reader_close(station);

	/* The server cuts the unit off for this one, and this one for the unit. */
	station = station_open(&cloud, "77");
	socket_reader_end(station);
	finish(station);
}
END_TEST

START_TEST(checks_certificates_unless_a_flag_says_not_to)
{
	begin(false, CLOUD_CODE, false);

	struct process *uplinkd = process_start(dir, ARGS("uplinkd", "-c", config));

	WAIT_UNTIL(process_printed(uplinkd, "self-signed certificate"), 30);
	ASSERT_CONTAINS(process_output(uplinkd),
			"asks to skip certificate checks, which only a flag may");
	process_stop(uplinkd);
	uplinkd =
		process_start(dir, ARGS("uplinkd", "-c", config, "--server", cloud.authenticator));
	WAIT_UNTIL(process_printed(uplinkd, "self-signed certificate"), 30);
	process_stop(uplinkd);
	uplinkd = process_start(dir, ARGS("uplinkd", "-c", config, "--skip-certificate-check"));
	WAIT_UNTIL(process_printed(uplinkd, "online as party 77"), 30);
	ASSERT_CONTAINS(process_output(uplinkd), "certificates are not checked");
	finish(NULL);
}
END_TEST

START_TEST(names_the_host_in_the_handshake)
{
	char hello[4096];
	int listener = network_listen("localhost:0", SOCK_STREAM);
	const char *server = test_text("localhost%s", strrchr(network_name(listener), ':'));

	process_start(test_folder(), ARGS("uplinkd", "--server", server));
	ck_assert_int_eq(poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, 30000), 1);

	int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	ck_assert_int_ge(connection, 0);

	ssize_t length = read(connection, hello, sizeof(hello));

	ck_assert(length > 0 && memmem(hello, length, "localhost", strlen("localhost")));
	close(connection);
	close(listener);
	process_stop_all();
}
END_TEST

static void send_burst(struct de_peer *module)
{
	static char message[60000];
	int length = snprintf(message, sizeof(message),
			      "{\"ty\":\"g\",\"mt\":7002,\"ms\":\"%059000d\"}", 0);

	for (int i = 0; i < 10; i++)
		de_peer_send_bytes(module, message, length, 200);
}

START_TEST(a_stalled_server_costs_only_messages)
{
	begin(false, CLOUD_CODE, true);

	struct stack stack = { .dir = dir };
	struct process *uplinkd =
		process_start(dir, ARGS("uplinkd", "-c", config, "--silence-ms", "100000"));
	struct de_peer *module = de_peer_join(brokerd->address, "one", "gen", "[7001]");

	stack_start_fleetd(&stack, NULL);
	WAIT_UNTIL(process_printed(uplinkd, "online as party 77"), 30);
	stand_in_stall(cloud.stand_in, true);
	WAIT_UNTIL_DOING(api_metric(&stack.admin, "uplink_dropped_total") > 0, 60,
			 send_burst(module));
	ck_assert_double_eq(api_metric(&stack.admin, "uplink_online"), 1);
	introduce_with_serial(module, "one", "0000abcd01");
	de_peer_send(module, "{\"ty\":\"uv\",\"GU\":\"\",\"mt\":7001,\"ms\":\"local\"}");
	await_at(module, "local");
	de_peer_close(module);
	finish(NULL);
}
END_TEST

START_TEST(a_refused_login_leaves_the_modules_working)
{
	begin(upstream[_i], "wrong", true);

	struct de_peer *module = de_peer_join(brokerd->address, "one", "gen", "[]");
	struct process *uplinkd =
		process_start(dir, ARGS("uplinkd", "-c", config, "--login-gap", "0.1"));

	for (int i = 0; i < 3; i++)
		await_at(module, "\"g\":8");
	ASSERT_CONTAINS(process_output(uplinkd), "refused with code 2: Account Not Found");
	de_peer_close(module);
	finish(NULL);
}
END_TEST

static const char *stand_in_program(const char *name, int status)
{
	const char *path = test_file(
		dir, name, test_text("#!/bin/sh\necho ran >>\"$0.ran\"\nexit %d\n", status));

	ck_assert(!chmod(path, 0700));
	return path;
}

START_TEST(obeys_a_ground_station_but_no_module)
{
	begin(upstream[_i], CLOUD_CODE, true);
	process_start(dir, ARGS("jobd"));

	struct scripted_link *link = scripted_link_start(dir, "unit");
	struct socket_reader *station = station_open(&cloud, "console");
	struct process *uplinkd =
		process_start(dir, ARGS("uplinkd", "-c", config, "--commands-as", "cloud",
					"--power-off-command", stand_in_program("off", 0),
					"--reboot-command", stand_in_program("again", 3)));
	struct de_peer *module = de_peer_join(brokerd->address, "one", "gen", "[]");

	station_await(station, DE_TYPE_UNIT_ID, "\"VT\":2");
	WAIT_UNTIL((de_peer_send(module, "{\"ty\":\"i\",\"tg\":\"77\",\"sd\":\"console\",\"mt\":"
					 "1010,\"ms\":{\"F\":12}}"),
		    de_peer_send(module, "{\"ty\":\"i\",\"tg\":\"77\",\"sd\":\"console\",\"mt\":"
					 "6525,\"ms\":{\"a\":4}}"),
		    process_printed(uplinkd, "refused land from 77") &&
			    process_printed(uplinkd, "refused power-off from 77")),
		   30);
	ck_assert_uint_eq(scripted_link_count(link, COMMAND_LAND), 0);
	ck_assert(access(test_text("%s/off.ran", dir), F_OK) != 0);

	station_send(station, "77", DE_TYPE_CONFIG_ACTION, "{\"a\":4}");
	station_await(station, DE_TYPE_NOTICE, "power-off: its program has run");
	ck_assert_str_eq(fixture_text(test_text("%s/off.ran", dir)), "ran\n");
	station_send(station, "77", DE_TYPE_CONFIG_ACTION, "{\"a\":5}");
	station_await(station, DE_TYPE_NOTICE,
		      "reboot is not confirmed: its program ended with status 3");

	station_send(station, "77", DE_TYPE_ALTITUDE, "{\"a\":12}");
	station_await(station, DE_TYPE_NOTICE, "\"NT\":6,\"DS\":\"takeoff: ");
	ck_assert_double_eq(scripted_link_last(link, COMMAND_TAKEOFF).height, 12);
	SCRIPT(link, vehicle->manner = SCRIPTED_REFUSES);
	station_send(station, "77", DE_TYPE_LAND, "{}");
	station_await(station, DE_TYPE_NOTICE,
		      "land was not carried out: still flying its mission");
	de_peer_close(module);
	scripted_link_stop(link);
	finish(station);
}
END_TEST

static const char *logged(const struct stack *stack)
{
	return stack_sql(stack, "select ok, args ->> 'party', message from activity "
				"where command = 'cloud_request' order by seq");
}

START_TEST(logs_what_it_refuses_and_does_even_while_jobd_is_away)
{
	begin(false, CLOUD_CODE, true);

	struct stack stack = { .dir = dir };
	struct socket_reader *station = station_open(&cloud, "console");
	struct scripted_link *link = scripted_link_start(dir, "unit");

	stack_start_fleetd(&stack, NULL);
	process_start(dir, ARGS("uplinkd", "-c", config, "--reboot-command",
				stand_in_program("again", 0)));
	station_await(station, DE_TYPE_UNIT_ID, "\"VT\":2");
	station_send(station, "77", DE_TYPE_LAND, "{}");
	station_send(station, "77", DE_TYPE_CONFIG_ACTION, "{\"a\":4}");
	station_send(station, "77", DE_TYPE_CONFIG_ACTION, "{\"a\":5}");
	station_await(station, DE_TYPE_NOTICE, "reboot: its program has run");
	process_start(dir, ARGS("jobd"));
	WAIT_UNTIL(strstr(logged(&stack), "has run"), 30);
	ck_assert_str_eq(
		logged(&stack),
		"0|console|refused land from console: commands from the cloud are off\n"
		"0|console|refused power-off from console: it is not enabled on this unit\n"
		"1|console|reboot: its program is running\n"
		"1|console|reboot: its program has run");
	scripted_link_stop(link);
	finish(station);
}
END_TEST

START_TEST(a_return_home_passes_a_plan_that_waits_for_the_disk)
{
	begin(false, CLOUD_CODE, true);
	process_start(dir, ARGS("jobd"));

	struct scripted_link *link = scripted_link_start(dir, "unit");
	struct socket_reader *station = station_open(&cloud, "console");

	setenv("SLOW_DISK_WHILE", config, 1);
	process_preload("slow_disk");

	struct process *uplinkd =
		process_start(dir, ARGS("uplinkd", "-c", config, "--commands-as", "cloud"));

	process_preload(NULL);
	station_await(station, DE_TYPE_UNIT_ID, "\"VT\":2");
	for (int i = 0; i < 7; i++)
		station_send(station, "77", DE_TYPE_PLAN, "{\"j\":{\"fileType\":\"de_plan\"}}");
	station_send(station, "77", DE_TYPE_RENAME, "{\"UN\":\"renamed\",\"DS\":\"\"}");
	station_send(station, "77", DE_TYPE_FLIGHT_MODE, "{\"F\":2}");
	station_await(station, DE_TYPE_UNIT_ID, "renamed");

	const char *passed = strstr(process_output(uplinkd), "return_home from console goes");

	ck_assert_msg(passed && strstr(passed, "has named the unit"), "%s",
		      process_output(uplinkd));
	WAIT_UNTIL(scripted_link_count(link, COMMAND_RETURN_HOME) == 1, 30);
	scripted_link_stop(link);
	finish(station);
}
END_TEST

START_TEST(a_ninth_change_that_would_wait_for_the_disk_is_refused)
{
	begin(false, CLOUD_CODE, true);

	struct socket_reader *station = station_open(&cloud, "console");

	setenv("STUCK_DISK_WHILE", test_text("%s/stuck", dir), 1);
	process_preload("slow_disk");
	process_start(dir, ARGS("uplinkd", "-c", config));
	process_preload(NULL);
	station_await(station, DE_TYPE_UNIT_ID, "kept");

	const char *stuck = test_file(dir, "stuck", "");

	for (int i = 0; i < 9; i++)
		station_send(station, "77", DE_TYPE_PLAN, "{\"j\":{\"fileType\":\"de_plan\"}}");
	station_await(station, DE_TYPE_NOTICE, "8 changes are waiting");
	unlink(stuck);
	finish(station);
}
END_TEST

START_TEST(serves_modules_with_no_cloud)
{
	dir = test_folder();
	brokerd = process_start(dir, ARGS("brokerd", "--de-listen", ":0=rover1"));

	struct scripted_link *link = scripted_link_start(dir, "rover1");
	struct process *uplinkd = process_start(dir, ARGS("uplinkd", "--name", "rover1"));
	const char *party = uplinkd->address;
	struct de_peer *module = de_peer_join(brokerd->address, "one", "gen", "[1002, 1004]");

	SCRIPT(link, vehicle->status.kind = KIND_ROVER);
	await_at(module, "\"VT\":4");
	await_at(module, test_text("\"sd\":\"%s\",\"ms\":{\"la\":47.0,\"ln\":8.0", party));
	ASSERT_CONTAINS(process_run(dir, ARGS("uplinkd", "--name", "rover1")).output,
			"uplink.rover1");
	process_stop(uplinkd);
	process_restart(uplinkd);
	ck_assert_str_eq(uplinkd->address, party);
	de_peer_close(module);
	scripted_link_stop(link);
	process_stop_all();
}
END_TEST

static const struct {
	const char *file, *flag, *value, *said;
	bool fails;
} checks[] = {
	{ "{}", NULL, NULL, "unit: --no-cloud --de-group 1 --unit-name 'unit'", false },
	{ "{\"auth_ip\": \"h.invalid\", \"userName\": \"u\", \"accessCode\": \"secret\", "
	  "\"ping_server_rate_in_ms\": 1500}",
	  NULL, NULL,
	  "--auth h.invalid:19408 --account u --de-group 1 --unit-name 'unit' --unit-description "
	  "'' --ping-ms 1500 --silence-ms 10000",
	  false },
	{ "{\"auth_ip\": \"h.invalid\"}", "--no-cloud", NULL, "unit: --no-cloud", false },
	{ "{\"use_local_comm_server\": true, \"local_comm_server_ip\": \"h.invalid\", "
	  "\"local_comm_server_port\": 9}",
	  NULL, NULL, "--server h.invalid:9", false },
	{ "{\"groupID\": 2}", "--de-group", "3", "--no-cloud --de-group 3", false },
	{ "{\"auth_ip\": \"h.invalid\"}", NULL, NULL, "a login needs userName and accessCode",
	  true },
	{ "{\"use_local_comm_server\": true}", NULL, NULL, "needs local_comm_server_ip", true },
	{ "{\n\"auth_port\": 70000}", NULL, NULL, "line 2: auth_port", true },
	{ "{}", "--auth", "h.invalid:70000", "--auth", true },
	{ "{}", "--auth", "h.invalid:0", "need a host and a port", true },
	{ "{}", "--comands-as", "cloud", "--comands-as", true },
	{ "{}", "--reboot-command", "/nowhere/stand-in now", "with no arguments", true },
};

START_TEST(checks_its_settings)
{
	dir = test_folder();

	struct outcome outcome = process_run(dir, ARGS("uplinkd", "--check", "-c",
						       test_file(dir, "c.json", checks[_i].file),
						       checks[_i].flag, checks[_i].value));

	ASSERT_CONTAINS(outcome.output, checks[_i].said);
	ck_assert_int_eq(outcome.status != 0, checks[_i].fails);
	ck_assert(!strstr(outcome.output, "secret"));
	ck_assert(access(test_text("%s/de_comm.local", dir), F_OK) != 0);
}
END_TEST

TEST_MAIN(180, EACH(carries_messages_both_ways_as_the_same_unit, upstream),
	  EACH(comes_back_after_a_cut_and_a_switch, upstream),
	  ONCE(checks_certificates_unless_a_flag_says_not_to),
	  EACH(a_refused_login_leaves_the_modules_working, upstream),
	  EACH(obeys_a_ground_station_but_no_module, upstream), ONCE(serves_modules_with_no_cloud),
	  ONCE(logs_what_it_refuses_and_does_even_while_jobd_is_away),
	  ONCE(a_return_home_passes_a_plan_that_waits_for_the_disk),
	  ONCE(a_ninth_change_that_would_wait_for_the_disk_is_refused),
	  ONCE(names_the_host_in_the_handshake), ONCE(a_stalled_server_costs_only_messages),
	  EACH(checks_its_settings, checks))
