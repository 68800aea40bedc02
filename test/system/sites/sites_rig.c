/* Starts and stops NATS, a centre and two sites for a test. */
#include "test/system/sites/sites_rig.h"

#include "test/support/certificate.h"

#include <stdlib.h>

struct sites_rig sites_rig;

static void copy(const char *from, const char *name)
{
	const char *to = test_text("%s/%s", sites_rig.folder, name);

	process_expect(process_run(sites_rig.folder, ARGS("cp", "-R", from, to)), 0, "");
}

void sites_rig_prepare(void)
{
	struct certificate certificate = certificate_make("DNS:localhost,IP:127.0.0.1");

	sites_rig = (struct sites_rig){ .folder = test_folder(), .rate_hz = "5" };
	copy(test_text("%s/.", test_built("share/muster/etc/sites")), "");
	copy(certificate.file, "nats.crt");
	copy(certificate.key_file, "nats.key");
	test_file(sites_rig.folder, "passwords.conf",
		  "CENTRE_PASSWORD: \"of centre\"\nNORTH_PASSWORD: \"of north\"\n"
		  "SOUTH_PASSWORD: \"of south\"\n");
	test_file(sites_rig.folder, "centre.password", "of centre\n");
	test_file(sites_rig.folder, "north.password", "of north");
	test_file(sites_rig.folder, "south.password", "\xef\xbb\xbfof south\r\n\r\n");
}

struct process *sites_rig_spawn_nats(const char *config, int *port)
{
	static const char marker[] = "Listening for client connections on 127.0.0.1:";
	struct process *server = process_spawn(
		sites_rig.folder, ARGS("env", "-C", sites_rig.folder, "nats-server", "--config",
				       config, "--addr", "127.0.0.1", "--port", "-1"));

	server->foreign = true;
	WAIT_UNTIL(process_printed(server, "Server is ready"), 30);
	*port = (int)strtol(strstr(process_output(server), marker) + strlen(marker), NULL, 10);
	return server;
}

void sites_rig_start_nats(void)
{
	struct sites_rig_machine *machines[] = { &sites_rig.centre, &sites_rig.north,
						 &sites_rig.south };

	sites_rig.nats = sites_rig_spawn_nats("nats-server.conf", &sites_rig.nats_port);
	for (size_t i = 0; i < ARRAY_LEN(machines); i++)
		if (machines[i]->wan)
			wan_lead_to(machines[i]->wan, sites_rig.nats_port);
}

struct process *sites_rig_start_sitelinkd(const char *dir, const char *site, const char *user,
					  int port)
{
	return process_start(dir, ARGS("sitelinkd", "--rate", sites_rig.rate_hz, "--nats",
				       test_text("tls://localhost:%d", port), "--tls-ca",
				       test_text("%s/nats.crt", sites_rig.folder), "--user", user,
				       "--password-file",
				       test_text("%s/%s.password", sites_rig.folder, user),
				       site ? "--site" : "--centre", site));
}

static void start_machine(struct sites_rig_machine *machine, const char *site)
{
	struct stack *stack = &machine->stack;

	stack->dir = test_folder();
	stack->brokerd = process_start(stack->dir, ARGS("brokerd"));
	if (site)
		stack->jobd = process_start(stack->dir, ARGS("jobd"));
	machine->wan = wan_open(sites_rig.nats_port);
	machine->sitelinkd = sites_rig_start_sitelinkd(stack->dir, site, site ?: "centre",
						       wan_port(machine->wan));
}

/* The date of sitelinkd is left alone, because libnats sleeps until a date that the kernel judges.
 */
static void start_centre(int64_t clock_offset_s)
{
	const char *offset = test_text("%lld", (long long)clock_offset_s);

	if (clock_offset_s) {
		process_preload("other_clock");
		setenv("BOOT_CLOCK_OFFSET_S", offset, 1);
	}
	start_machine(&sites_rig.centre, NULL);
	setenv("WALL_CLOCK_OFFSET_S", offset, 1);
	stack_start_fleetd(&sites_rig.centre.stack, NULL);
	sites_rig.admin = &sites_rig.centre.stack.admin;
	if (clock_offset_s)
		process_preload(NULL);
}

json_t *sites_rig_member(const char *path, const char *key)
{
	return json_object_get(api_call(sites_rig.admin, "GET", path, NULL).json, key);
}

bool sites_rig_shows(const char *path, const char *part)
{
	return strstr(api_call(sites_rig.admin, "GET", path, NULL).text, part);
}

bool sites_rig_is_ready(const char *vehicle)
{
	const json_t *view =
		api_call(sites_rig.admin, "GET", test_text("/drones/%s", vehicle), NULL).json;

	return json_get_bool(view, "online") && json_get_bool(view, "arbiter_online") &&
	       json_get_bool(json_object_get(view, "position"), "valid");
}

void sites_rig_start(int64_t clock_offset_s)
{
	sites_rig_prepare();
	sites_rig_start_nats();
	start_centre(clock_offset_s);
	start_machine(&sites_rig.north, "north");
	stack_start_fleetd(&sites_rig.north.stack, NULL);
	start_machine(&sites_rig.south, "south");
	sites_rig.n1 = scripted_link_start(sites_rig.north.stack.dir, "n1");
	sites_rig.n2 = scripted_link_start(sites_rig.north.stack.dir, "n2");
	sites_rig.n3 = scripted_link_start(sites_rig.north.stack.dir, "n3");
	sites_rig.s1 = scripted_link_start(sites_rig.south.stack.dir, "s1");
	WAIT_UNTIL(sites_rig_is_ready("n1") && sites_rig_is_ready("n2") &&
			   sites_rig_is_ready("n3") && sites_rig_is_ready("s1"),
		   30);
}

void sites_rig_stop(void)
{
	scripted_link_stop(sites_rig.n1);
	scripted_link_stop(sites_rig.n2);
	scripted_link_stop(sites_rig.n3);
	scripted_link_stop(sites_rig.s1);
	process_stop_all();
	wan_close(sites_rig.centre.wan);
	wan_close(sites_rig.north.wan);
	wan_close(sites_rig.south.wan);
}

struct api sites_rig_add_operator(const char *name, const char *role, const char *sites)
{
	json_t *added = API_EXPECT(
		sites_rig.admin, 200, "POST", "/operators",
		test_text("{\"name\":\"%s\",\"role\":\"%s\",\"sites\":%s}", name, role, sites));

	return (struct api){ sites_rig.admin->url, json_get_text(added, "token") };
}

const char *sites_rig_start_job(const struct api *api, const char *vehicle, const char *body)
{
	return json_get_text(
		API_EXPECT(api, 200, "POST", test_text("/drones/%s/job", vehicle), body), "id");
}

static const char *journal_rows(const struct stack *stack, const char *site)
{
	return stack_sql(stack,
			 test_text("SELECT number, time_ms, vehicle, operator, command, message"
				   " FROM activity WHERE journal IS NOT NULL AND site IS %s"
				   " ORDER BY seq",
				   site));
}

void sites_rig_await_same_history(void)
{
	WAIT_UNTIL_DOING(strcmp(journal_rows(&sites_rig.centre.stack, "'north'"),
				journal_rows(&sites_rig.north.stack, "NULL")) == 0,
			 30, usleep(100000));
	ck_assert_str_eq(stack_sql(&sites_rig.centre.stack,
				   "SELECT count(*) > 0 AND count(*) = max(number) FROM activity"
				   " WHERE site = 'north' AND journal IS NOT NULL"),
			 "1");
}
