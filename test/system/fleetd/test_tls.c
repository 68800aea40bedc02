#include "test/support/certificate.h"
#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <stdlib.h>

static struct stack start_with(struct certificate certificate)
{
	return stack_start(ARGS("--tls-cert", certificate.file, "--tls-key", certificate.key_file));
}

START_TEST(local_clients_work_whatever_the_certificate_names)
{
	struct stack stack = start_with(certificate_make("DNS:base.example"));
	const char *dir = stack.dir;
	struct scripted_link *link = scripted_link_start(dir, "wing1");
	struct process *plugin = process_start(dir, ARGS("muster-patrol"));
	const struct api plain = { test_text("http%s", stack.admin.url + strlen("https")),
				   stack.admin.token };

	ASSERT_CONTAINS(stack.admin.url, "https://");
	ck_assert_int_eq(api_call(&plain, "GET", "/health", NULL).status, 0);
	WAIT_UNTIL(process_printed(plugin, "announced") &&
			   strstr(process_run(dir, ARGS("fleetctl", "drones")).output, "disarmed"),
		   30);
	process_spawn(dir, ARGS("fleetctl", "patrol", "wing1", "40,0", "40,40"))->foreign = true;
	ASSERT_CONTAINS(
		process_run(dir, ARGS("fleetctl", "events", "wing1", "--since=0", "-n", "1"))
			.output,
		"wing1");
	WAIT_UNTIL(scripted_link_count(link, COMMAND_PATROL), 30);

	test_file(dir, "api.pin", "sha256//AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n");
	ck_assert_int_eq(process_run(dir, ARGS("fleetctl", "drones")).status, 3);
	ck_assert_int_eq(process_run(dir, ARGS("fleetctl", "events")).status, 3);
	scripted_link_stop(link);
	process_stop_all();
}
END_TEST

START_TEST(other_clients_verify_the_certificate)
{
	struct certificate certificate = certificate_make("IP:127.0.0.1");
	struct stack stack = start_with(certificate);
	const char *const *drones = ARGS("fleetctl", "drones", "--api", stack.admin.url);

	ASSERT_CONTAINS(process_run(stack.dir, drones).output, "certificate");
	setenv("SSL_CERT_FILE", certificate.file, 1);
	ck_assert_int_eq(process_run(stack.dir, drones).status, 0);
	process_stop_all();
}
END_TEST

START_TEST(a_bad_certificate_or_key_stops_the_start)
{
	struct certificate one = certificate_make("DNS:one"), two = certificate_make("DNS:two");
	const char *dir = test_folder();
	struct outcome got = process_run(dir, ARGS("fleetd", "--listen", ":0", "--tls-cert",
						   one.file, "--tls-key", two.key_file));

	ck_assert_int_eq(got.status, 1);
	ASSERT_CONTAINS(got.output, two.key_file);
	got = process_run(
		dir, ARGS("fleetd", "--check", "--tls-cert", "absent", "--tls-key", one.key_file));
	ck_assert_int_eq(got.status, 1);
	ASSERT_CONTAINS(got.output, "No such file");
	ck_assert_int_eq(process_run(dir, ARGS("fleetd", "--check", "--tls-cert", one.file)).status,
			 2);
	ck_assert_int_eq(process_run(dir, ARGS("fleetd", "--check", "--tls-cert", one.file,
					       "--tls-key", one.key_file))
				 .status,
			 0);
}
END_TEST

TEST_MAIN(90, ONCE(local_clients_work_whatever_the_certificate_names),
	  ONCE(other_clients_verify_the_certificate),
	  ONCE(a_bad_certificate_or_key_stops_the_start))
