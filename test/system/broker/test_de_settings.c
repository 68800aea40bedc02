/* brokerd's flags for module ports, and de_comm's two files. */
#include "libcommon/de/config.h"
#include "test/support/de_peer.h"
#include "test/support/process.h"

static const char stock_style[] =
	"\xef\xbb\xbf{\r\n /* a \"comment\"\r\n over lines */\r\n"
	" \"module_id\" : \"http://MT_1/*\", // the broker's \"own\r\n"
	" \"s2s_udp_listening_ip\" : \" 0.0.0.0 \",\r\n \"s2s_udp_listening_port\" : \"60123 "
	"\",\r\n"
	" \"S2S_UDP_Packet_Size\" : \"1024\",\r\n \"use_unix_socket\" : true,\r\n"
	" \"groupId\" : 7\r\n //\"location\": {}\r\n}";

static const char *in_force(const char *const *argv)
{
	struct outcome outcome = process_run(test_folder(), argv);
	const char *line = strstr(outcome.output, "# in force");

	ck_assert_msg(outcome.status == 0 && line, "%s", outcome.output);
	return test_text("%.*s", (int)strcspn(line, "\n"), line);
}

START_TEST(file_and_flag_have_the_same_effect)
{
	const char *folder = test_folder();
	const char *file = test_file(folder, "de_comm.config.module.json", stock_style);
	const char *expected = "# in force for unit: --de-listen 127.0.0.1:60123 --de-socket "
			       "/tmp/de_comm_broker.sock --de-chunk 1024 --de-id http://MT_1/* "
			       "--de-party 1200345 --de-group 7";

	test_file(folder, "de_comm.local", "{\"module_key\":\"89\",\"party_id\":\"1200345\"}");
	ck_assert_str_eq(in_force(ARGS("brokerd", "--check", "-c", file)), expected);
	ck_assert_str_eq(
		in_force(ARGS("brokerd", "--check", "--de-listen", ":60123", "--de-socket",
			      "/tmp/de_comm_broker.sock", "--de-chunk", "1024", "--de-id",
			      "http://MT_1/*", "--de-party", "1200345", "--de-group", "7")),
		expected);

	struct process *brokerd = process_start(
		folder, ARGS("brokerd", "-c", file, "--de-listen", ":0", "--de-socket", "none"));
	struct de_peer *peer = de_peer_join(brokerd->address, "m", "gen", "[]");

	ASSERT_CONTAINS(peer->message, "\"e\":\"89\",\"f\":{\"gr\":\"7\",\"sd\":\"1200345\"}");
	de_peer_close(peer);
	process_stop_all();
}
END_TEST

static const char *const everywhere[] = { "0.0.0.0", "0", "::", "::ffff:0.0.0.0" };

START_TEST(only_a_flag_listens_on_every_address)
{
	const char *file =
		test_file(test_folder(), "c.json",
			  test_text("{\"s2s_udp_listening_ip\":\"%s\"}", everywhere[_i]));
	const char *by_file =
		process_run(test_folder(), ARGS("brokerd", "--check", "-c", file)).output;
	const char *by_flag = process_run(test_folder(), ARGS("brokerd", "--check", "-c", file,
							      "--de-listen", "0.0.0.0:1"))
				      .output;

	ASSERT_CONTAINS(by_file, "only a flag may");
	ASSERT_CONTAINS(by_file, "unit: --de-listen 127.0.0.1:60000 ");
	ASSERT_CONTAINS(by_flag, "listens on every address");
	ASSERT_CONTAINS(by_flag, "unit: --de-listen 0.0.0.0:1 ");
}
END_TEST

static const struct file_case {
	const char *text, *message;
	int status;
} file_cases[] = {
	{ "{\n/*\n*/\"s2s_udp_listening_port\":\"70000\"}",
	  "c.json: line 3: s2s_udp_listening_port", 2 },
	{ "{\n\"s2s_udp_packet_size\":\"big\"}", "line 2: s2s_udp_packet_size", 2 },
	{ " ", "c.json: it is empty", 2 },
	{ "{\n/* open", "line 2: this comment is never closed", 2 },
	{ "{\"groupID\":\"1\",\n}", "c.json: line 2", 2 },
	{ "{\"accessCode\" \"secret\"}", "c.json: line 1", 2 },
	{ "{\n\"s2s_udp_listening_prot\":\"1\"}", "line 2: s2s_udp_listening_prot is no known", 0 },
	{ "{\"groupID\":\"1\",\"groupID\":\"2\"}", "--de-group 2", 0 },
};

START_TEST(a_fault_in_the_file_is_named_with_its_line)
{
	const char *file = test_file(test_folder(), "c.json", file_cases[_i].text);
	struct outcome outcome = process_run(test_folder(), ARGS("brokerd", "--check", "-c", file));

	ASSERT_CONTAINS(outcome.output, file_cases[_i].message);
	ck_assert_ptr_null(strstr(outcome.output, "secret"));
	ck_assert_int_eq(outcome.status, file_cases[_i].status);
}
END_TEST

static const struct flag_case {
	const char *argv[8], *message;
} flag_cases[] = {
	{ { "brokerd", "--de-listn", ":1" }, "unknown flag --de-listn" },
	{ { "brokerd", "--de-listen", ":70000" }, "--de-listen ':70000': the port" },
	{ { "brokerd", "--de-listen", ":0=Rover" }, "a vehicle's name" },
	{ { "brokerd", "--de-listen", ":0", "--de-listen", ":0" }, "given twice" },
	{ { "brokerd", "--de-listen", ":0", "--de-chunk", "9" }, "--de-chunk '9'" },
	{ { "brokerd", "--de-listen", ":0=aa", "--de-group", "2=bb" }, "bb has no module port" },
	{ { "brokerd", "--de-listen", ":9=aa", "--de-listen", ":9=bb", "--check" }, "both want" },
	{ { "brokerd", "--de-listen", ":0=aa", "--de-listen", ":0=bb", "--de-id", "x" },
	  "several" },
};

START_TEST(a_bad_flag_stops_the_start)
{
	struct outcome outcome = process_run(test_folder(), flag_cases[_i].argv);

	ASSERT_CONTAINS(outcome.output, flag_cases[_i].message);
	ck_assert_int_eq(outcome.status, 2);
}
END_TEST

static const char *const new_states[] = { "{}", "null", "{\"later\":[1]}" };

START_TEST(the_state_beats_the_settings_and_keeps_what_it_does_not_know)
{
	const char *folder = test_folder();
	const char *file = test_file(folder, "c.json", "{\"unitID\":\"old\"}");
	struct de_config config;
	struct error error;

	test_file(folder, "de_comm.local", new_states[_i]);
	ck_assert(de_config_read(&config, file, NULL, &error));
	ck_assert_str_eq(de_config_text(&config, "unitID", ""), "old");
	json_object_set_new(config.state, "unitID", json_string("new"));
	ck_assert(de_config_save_state(&config, &error));
	de_config_free(&config);
	ck_assert(de_config_read(&config, file, NULL, &error));
	ck_assert_str_eq(de_config_text(&config, "unitID", ""), "new");
	ck_assert_int_eq(json_object_get(config.state, "later") != NULL, _i == 2);
	de_config_free(&config);
}
END_TEST

TEST_MAIN(60, ONCE(file_and_flag_have_the_same_effect),
	  EACH(only_a_flag_listens_on_every_address, everywhere),
	  EACH(a_fault_in_the_file_is_named_with_its_line, file_cases),
	  EACH(a_bad_flag_stops_the_start, flag_cases),
	  EACH(the_state_beats_the_settings_and_keeps_what_it_does_not_know, new_states))
