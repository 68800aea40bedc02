/* The example configurations, and what a site's credentials are good for. */
#include "test/support/network.h"
#include "test/system/sites/sites_rig.h"

#include <nats/nats.h>
#include <openssl/ssl.h>
#include <poll.h>

START_TEST(the_examples_pass_their_check)
{
	static const char *const files[] = { "centre.conf", "north.conf", "south.conf" };

	sites_rig_prepare();
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		struct outcome run = process_run(test_folder(), ARGS("env", "-C", sites_rig.folder,
								     "muster", "check", files[i]));

		ck_assert_msg(run.status == 0, "%s", run.output);
	}
}
END_TEST

static const struct {
	const char *const *flags;
	const char *says;
} mistakes[] = {
	{ ARGS("--nats", "nats://127.0.0.1:1"), "either --site NAME or --centre" },
	{ ARGS("--nats", "nats://127.0.0.1:1", "--site", "local"), "is kept for" },
	{ ARGS("--centre", "--nats", "127.0.0.1:1"), "tls://HOST:PORT" },
	{ ARGS("--centre", "--nats", "nats://a:b@127.0.0.1:1"), "--password-file" },
	{ ARGS("--centre", "--nats", "nats://127.0.0.1:1,tls://127.0.0.1:2"), "either every" },
	{ ARGS("--centre", "--nats", "nats://127.0.0.1:1", "--tls-ca", "a.crt"), "tls://" },
	{ ARGS("--centre", "--nats", "tls://127.0.0.1:1", "--tls-ca", "a.crt"), "a.crt: No such" },
	{ ARGS("--centre", "--nats", "tls://127.0.0.1:1", "--creds", "absent"), "absent: No such" },
	{ ARGS("--centre", "--nats", "tls://127.0.0.1:1", "--user", "a"), "both --user and" },
};

START_TEST(a_mistake_in_the_flags_is_named)
{
	const char *argv[16] = { "sitelinkd", "--check" };

	for (size_t i = 0; mistakes[_i].flags[i]; i++)
		argv[i + 2] = mistakes[_i].flags[i];

	struct outcome run = process_run(test_folder(), argv);

	ck_assert_int_eq(run.status, 2);
	ASSERT_CONTAINS(run.output, mistakes[_i].says);
}
END_TEST

static void ignore_error(natsConnection *connection UNUSED, natsSubscription *subscription UNUSED,
			 natsStatus status UNUSED, void *context UNUSED)
{
}

static bool south_may(const char *subject, bool subscribe)
{
	natsOptions *options;
	natsConnection *connection;
	natsSubscription *subscription = NULL;
	const char *text;

	natsOptions_Create(&options);
	natsOptions_SetURL(options, test_text("tls://localhost:%d", sites_rig.nats_port));
	natsOptions_SetSecure(options, true);
	natsOptions_LoadCATrustedCertificates(options, test_text("%s/nats.crt", sites_rig.folder));
	natsOptions_SetUserInfo(options, "south", "of south");
	natsOptions_SetErrorHandler(options, ignore_error, NULL);
	ck_assert_int_eq(natsConnection_Connect(&connection, options), NATS_OK);
	if (subscribe)
		natsConnection_SubscribeSync(&subscription, connection, subject);
	else
		natsConnection_PublishString(connection, subject, "{}");
	natsConnection_Flush(connection);

	bool allowed = natsConnection_GetLastError(connection, &text) != NATS_NOT_PERMITTED;

	natsSubscription_Destroy(subscription);
	natsConnection_Destroy(connection);
	natsOptions_Destroy(options);
	return allowed;
}

static void check_permissions(void)
{
	ck_assert(south_may("muster.south.up.quick", false));
	ck_assert(south_may("muster.south.up.journal", false));
	ck_assert(south_may("muster.south.down.quick", true));
	ck_assert(!south_may("muster.north.up.bulk", false));
	ck_assert(!south_may("muster.north.up.journal", false));
	ck_assert(!south_may("muster.north.down.quick", false));
	ck_assert(!south_may("$JS.API.STREAM.INFO.MUSTER", false));
	ck_assert(!south_may("muster.north.down.quick", true));
	ck_assert(!south_may("muster.*.up.bulk", true));
	ck_assert(!south_may("muster-centre.inbox", true));
}

/* South's machine is set up with north's name by mistake. */
START_TEST(a_site_speaks_only_for_itself)
{
	/* The library's threads outlive the test. */
	OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
	sites_rig_start(0);
	check_permissions();
	process_stop(sites_rig.north.sitelinkd);
	process_stop(sites_rig.south.sitelinkd);

	struct process *misnamed = sites_rig_start_sitelinkd(sites_rig.south.stack.dir, "north",
							     "south", sites_rig.nats_port);

	WAIT_UNTIL(process_printed(misnamed, "Permissions Violation"), 20);
	WAIT_UNTIL(!sites_rig_shows("/sites", "\"online\":true"), 20);
	usleep(1000000);
	ck_assert(!sites_rig_shows("/sites", "\"online\":true"));
	API_EXPECT(sites_rig.admin, 404, "GET", "/drones/s1@north", NULL);
	process_stop(misnamed);

	test_file(sites_rig.folder, "south.password", "guess\n");
	process_restart(sites_rig.south.sitelinkd);
	WAIT_UNTIL(strcasestr(process_output(sites_rig.south.sitelinkd), "Authorization Violation"),
		   20);
	sites_rig_stop();
}
END_TEST

START_TEST(a_server_that_is_not_trusted_is_refused)
{
	sites_rig_prepare();
	sites_rig_start_nats();

	struct process *site = process_start(
		test_folder(),
		ARGS("sitelinkd", "--site", "north", "--nats",
		     test_text("tls://localhost:%d", sites_rig.nats_port), "--user", "north",
		     "--password-file", test_text("%s/north.password", sites_rig.folder)));

	WAIT_UNTIL(process_printed(site, "cannot connect"), 20);
	ASSERT_CONTAINS(process_output(site), "certificate");
	process_stop_all();
}
END_TEST

/* Answers a connection as a NATS server does, and falls silent once TLS has begun. */
static void stall_next_handshake(int listener)
{
	static const char greeting[] = "INFO {\"tls_required\": true, \"max_payload\": 1024}\r\n";
	char hello[1024];

	ck_assert_msg(poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, 30000) == 1, "no attempt");

	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	ck_assert_int_gt(write(fd, greeting, strlen(greeting)), 0);
	ck_assert_int_gt(read(fd, hello, sizeof(hello)), 0);
}

START_TEST(a_stalled_handshake_is_tried_again_and_does_not_delay_a_stop)
{
	int listener = network_listen("127.0.0.1:0", SOCK_STREAM);
	struct process *site =
		process_start(test_folder(), ARGS("sitelinkd", "--site", "north", "--nats",
						  test_text("tls://%s", network_name(listener))));

	/* It has two connections, so the third is a second attempt. */
	for (int i = 0; i < 3; i++)
		stall_next_handshake(listener);
	WAIT_UNTIL(process_printed(site, "the server did not answer in time"), 10);

	int64_t start_ms = clock_now_ms();

	process_stop(site);
	ck_assert_int_lt(clock_now_ms() - start_ms, 6000);
}
END_TEST

TEST_MAIN(150, ONCE(the_examples_pass_their_check), EACH(a_mistake_in_the_flags_is_named, mistakes),
	  ONCE(a_site_speaks_only_for_itself), ONCE(a_server_that_is_not_trusted_is_refused),
	  ONCE(a_stalled_handshake_is_tried_again_and_does_not_delay_a_stop))
