#include "test/system/sites/realm.h"

#include "test/support/certificate.h"

#include <stdlib.h>

struct realm realm;

static void copy(const char *from, const char *name)
{
	const char *to = test_text("%s/%s", realm.folder, name);

	process_expect(process_run(realm.folder, ARGS("cp", "-R", from, to)), 0, "");
}

void realm_prepare(void)
{
	struct certificate certificate = certificate_make("DNS:localhost,IP:127.0.0.1");

	realm = (struct realm){ .folder = test_folder(), .rate_hz = "5" };
	copy(test_text("%s/.", test_built("share/muster/etc/sites")), "");
	copy(certificate.file, "nats.crt");
	copy(certificate.key_file, "nats.key");
	test_file(realm.folder, "passwords.conf",
		  "CENTRE_PASSWORD: \"of centre\"\nNORTH_PASSWORD: \"of north\"\n"
		  "SOUTH_PASSWORD: \"of south\"\n");
	test_file(realm.folder, "centre.password", "of centre\n");
	test_file(realm.folder, "north.password", "of north");
	test_file(realm.folder, "south.password", "\xef\xbb\xbfof south\r\n\r\n");
}

struct process *realm_spawn_nats(const char *config, int *port)
{
	static const char marker[] = "Listening for client connections on 127.0.0.1:";
	struct process *server = process_spawn(
		realm.folder, ARGS("env", "-C", realm.folder, "nats-server", "--config", config,
				   "--addr", "127.0.0.1", "--port", "-1"));

	server->foreign = true;
	WAIT_UNTIL(process_printed(server, "Server is ready"), 30);
	*port = (int)strtol(strstr(process_output(server), marker) + strlen(marker), NULL, 10);
	return server;
}

void realm_start_nats(void)
{
	struct realm_machine *machines[] = { &realm.centre, &realm.north, &realm.south };

	realm.nats = realm_spawn_nats("nats-server.conf", &realm.nats_port);
	for (size_t i = 0; i < ARRAY_LEN(machines); i++)
		if (machines[i]->wan)
			wan_lead_to(machines[i]->wan, realm.nats_port);
}

struct process *realm_start_sitelinkd(const char *dir, const char *site, const char *user, int port)
{
	return process_start(dir, ARGS("sitelinkd", "--rate", realm.rate_hz, "--nats",
				       test_text("tls://localhost:%d", port), "--tls-ca",
				       test_text("%s/nats.crt", realm.folder), "--user", user,
				       "--password-file",
				       test_text("%s/%s.password", realm.folder, user),
				       site ? "--site" : "--centre", site));
}

static void start_machine(struct realm_machine *machine, const char *site)
{
	struct stack *stack = &machine->stack;

	stack->dir = test_folder();
	stack->brokerd = process_start(stack->dir, ARGS("brokerd"));
	if (site)
		stack->jobd = process_start(stack->dir, ARGS("jobd"));
	machine->wan = wan_open(realm.nats_port);
	machine->sitelinkd =
		realm_start_sitelinkd(stack->dir, site, site ?: "centre", wan_port(machine->wan));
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
	start_machine(&realm.centre, NULL);
	setenv("WALL_CLOCK_OFFSET_S", offset, 1);
	stack_start_fleetd(&realm.centre.stack, NULL);
	realm.admin = &realm.centre.stack.admin;
	if (clock_offset_s)
		process_preload(NULL);
}

json_t *realm_member(const char *path, const char *key)
{
	return json_object_get(api_call(realm.admin, "GET", path, NULL).json, key);
}

bool realm_shows(const char *path, const char *part)
{
	return strstr(api_call(realm.admin, "GET", path, NULL).text, part);
}

bool realm_is_ready(const char *vehicle)
{
	const json_t *view =
		api_call(realm.admin, "GET", test_text("/drones/%s", vehicle), NULL).json;

	return json_get_bool(view, "online") && json_get_bool(view, "arbiter_online") &&
	       json_get_bool(json_object_get(view, "position"), "valid");
}

void realm_start(int64_t clock_offset_s)
{
	realm_prepare();
	realm_start_nats();
	start_centre(clock_offset_s);
	start_machine(&realm.north, "north");
	stack_start_fleetd(&realm.north.stack, NULL);
	start_machine(&realm.south, "south");
	realm.n1 = scripted_link_start(realm.north.stack.dir, "n1");
	realm.n2 = scripted_link_start(realm.north.stack.dir, "n2");
	realm.n3 = scripted_link_start(realm.north.stack.dir, "n3");
	realm.s1 = scripted_link_start(realm.south.stack.dir, "s1");
	WAIT_UNTIL(realm_is_ready("n1") && realm_is_ready("n2") && realm_is_ready("n3") &&
			   realm_is_ready("s1"),
		   30);
}

void realm_stop(void)
{
	scripted_link_stop(realm.n1);
	scripted_link_stop(realm.n2);
	scripted_link_stop(realm.n3);
	scripted_link_stop(realm.s1);
	process_stop_all();
	wan_close(realm.centre.wan);
	wan_close(realm.north.wan);
	wan_close(realm.south.wan);
}

struct api realm_add_operator(const char *name, const char *role, const char *sites)
{
	json_t *added = API_EXPECT(
		realm.admin, 200, "POST", "/operators",
		test_text("{\"name\":\"%s\",\"role\":\"%s\",\"sites\":%s}", name, role, sites));

	return (struct api){ realm.admin->url, json_get_text(added, "token") };
}

const char *realm_start_job(const struct api *api, const char *vehicle, const char *body)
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

void realm_await_same_history(void)
{
	WAIT_UNTIL_DOING(strcmp(journal_rows(&realm.centre.stack, "'north'"),
				journal_rows(&realm.north.stack, "NULL")) == 0,
			 30, usleep(100000));
	ck_assert_str_eq(stack_sql(&realm.centre.stack,
				   "SELECT count(*) > 0 AND count(*) = max(number) FROM activity"
				   " WHERE site = 'north' AND journal IS NOT NULL"),
			 "1");
}
