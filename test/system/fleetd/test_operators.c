/* Accounts through the API. */
#include "test/system/fleetd/rig.h"

#define ADMIN (&rig.stack.admin)

static struct api access_in(const json_t *reply)
{
	return (struct api){ rig.stack.admin.url, json_get_text(reply, "token") };
}

static struct api add(const char *name, const char *role)
{
	return access_in(API_EXPECT(ADMIN, 200, "POST", "/operators",
				    test_text("{\"name\":\"%s\",\"role\":\"%s\"}", name, role)));
}

START_TEST(a_token_is_shown_once_stored_hashed_and_survives_a_kill)
{
	rig_start();

	struct api cy =
		access_in(API_EXPECT(ADMIN, 200, "POST", "/operators", "{\"name\":\"cy\"}"));
	struct api old = add("di", "admin");
	struct api di = access_in(API_EXPECT(ADMIN, 200, "POST", "/operators/di/token", NULL));

	ck_assert(strncmp(cy.token, "dop_", 4) == 0 && strlen(cy.token) == 47);
	API_EXPECT(&old, 401, "GET", "/me", NULL);
	API_EXPECT(&di, 200, "DELETE", "/operators/bob", NULL);
	API_EXPECT(&di, 200, "PATCH", "/operators/vic", "{\"role\":\"pilot\"}");
	API_EXPECT(&rig.bob, 401, "GET", "/me", NULL);
	process_kill(rig.stack.fleetd);
	ck_assert_int_eq(process_run(rig.stack.dir, ARGS("grep", "-rqF", cy.token, rig.stack.dir,
							 rig.stack.fleetd->log))
				 .status,
			 1);
	rig_restart_fleetd();
	cy.url = old.url = di.url = rig.stack.admin.url;
	API_SAYS(&cy, 200, "GET", "/me", NULL, "\"operator\":\"cy\",\"role\":\"pilot\"");
	API_SAYS(&rig.vic, 200, "GET", "/me", NULL, "pilot");
	API_EXPECT(&old, 401, "GET", "/me", NULL);
	API_EXPECT(&rig.bob, 401, "GET", "/me", NULL);
	API_SAYS(&di, 200, "GET", "/operators", NULL,
		 "{\"name\":\"admin\",\"role\":\"admin\",\"source\":\"file\"},"
		 "{\"name\":\"cy\",\"role\":\"pilot\",\"source\":\"account\"");
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT operator, command, message FROM activity"),
			 "admin|operator_add|added cy as pilot\n"
			 "admin|operator_add|added di as admin\n"
			 "admin|operator_token|gave di a new token\n"
			 "di|operator_remove|removed bob\n"
			 "di|operator_role|vic is now pilot");
	rig_stop();
}

START_TEST(a_bad_change_is_refused_and_logged)
{
	static const struct {
		const char *method, *path, *body;
		int status;
		const char *why;
	} mistakes[] = {
		{ "POST", "/operators", "{\"name\":\"ada\"}", 422, "taken" },
		{ "POST", "/operators", "{\"name\":\"surveyor\"}", 422, "taken" },
		{ "POST", "/operators", "{\"name\":\"px4\"}", 422, "reserved" },
		{ "POST", "/operators", "{\"name\":\"Al B\"}", 422, "a-z" },
		{ "POST", "/operators", "{\"name\":\"al\",\"role\":\"system\"}", 422, "role must" },
		{ "POST", "/operators", "{\"name\":\"al\",\"rol\":\"viewer\"}", 422, "'rol'" },
		{ "POST", "/operators", "{\"name\":\"al\",\"site\":\"north\"}", 422, "'site'" },
		{ "PATCH", "/operators/vic", "{\"role\":\"pilot\",\"at\":[\"north\"]}", 422,
		  "'at'" },
		{ "POST", "/operators", "[", 422, "JSON" },
		{ "PATCH", "/operators/ada", "{\"role\":\"plugin\"}", 422, "role must" },
		{ "PATCH", "/operators/di", "{\"role\":\"pilot\"}", 409, "yourself" },
		{ "PATCH", "/operators/admin", "{\"role\":\"pilot\"}", 404, "no account" },
		{ "DELETE", "/operators/di", NULL, 409, "yourself" },
		{ "POST", "/operators/surveyor/token", NULL, 404, "no account" },
	};

	rig_start();

	struct api di = add("di", "admin");

	for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
		API_SAYS(&di, mistakes[i].status, mistakes[i].method, mistakes[i].path,
			 mistakes[i].body, mistakes[i].why);
		ASSERT_CONTAINS(rig_get("/log?limit=1"), mistakes[i].why);
	}
	API_EXPECT(&rig.ada, 403, "GET", "/operators", NULL);
	API_EXPECT(&rig.survey, 403, "POST", "/operators", "{\"name\":\"al\"}");
	rig_stop();
}

START_TEST(who_may_no_longer_fly_holds_nothing)
{
	rig_start();
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/control", NULL);
	API_EXPECT(&rig.bob, 200, "POST", "/drones/quad2/control", NULL);
	API_EXPECT(ADMIN, 200, "PATCH", "/operators/ada", "{\"Role\":\"viewer\"}");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":null");
	ASSERT_CONTAINS(rig_get("/drones/quad2"), "\"controller\":\"bob\"");
	ck_assert_str_eq(
		stack_sql(
			&rig.stack,
			"SELECT operator, message FROM activity WHERE command = 'release_control'"),
		"admin|released control from ada");
	API_EXPECT(&rig.ada, 403, "POST", "/drones/quad1/kill", NULL);
	API_EXPECT(ADMIN, 200, "DELETE", "/operators/bob", NULL);
	ASSERT_CONTAINS(rig_get("/drones/quad2"), "\"controller\":null");
	rig_stop();
}

START_TEST(of_many_who_add_one_name_at_once_one_gets_a_token)
{
	int sockets[8], added = 0;

	rig_start();
	for (size_t i = 0; i < ARRAY_LEN(sockets); i++)
		sockets[i] = rig_post(ADMIN, "/operators", "", "{\"name\":\"cy\"}");
	for (size_t i = 0; i < ARRAY_LEN(sockets); i++) {
		int status = rig_await_status(sockets[i]);

		ck_assert(status == 200 || status == 422);
		added += status == 200;
	}
	ck_assert_int_eq(added, 1);
	rig_stop();
}

START_TEST(a_change_that_is_not_stored_has_no_effect)
{
	rig_start();
	API_EXPECT(ADMIN, 200, "POST", "/plugins", "{\"id\":\"spray\"}");
	stack_sql(&rig.stack, "CREATE TRIGGER fails BEFORE INSERT ON activity"
			      " BEGIN SELECT raise(ABORT, 'no room'); END");
	API_SAYS(ADMIN, 503, "POST", "/operators/ada/token", NULL, "not done");
	API_SAYS(ADMIN, 503, "DELETE", "/operators/ada", NULL, "no room");
	API_SAYS(ADMIN, 503, "DELETE", "/plugins/spray", NULL, "no room");
	ASSERT_CONTAINS(rig_get("/plugins"), "spray");
	API_GET(&rig.ada, "/me");
	process_kill(rig.stack.fleetd);
	rig_restart_fleetd();
	API_GET(&rig.ada, "/me");
	rig_stop();
}

TEST_MAIN(90, ONCE(a_token_is_shown_once_stored_hashed_and_survives_a_kill),
	  ONCE(a_bad_change_is_refused_and_logged), ONCE(who_may_no_longer_fly_holds_nothing),
	  ONCE(of_many_who_add_one_name_at_once_one_gets_a_token),
	  ONCE(a_change_that_is_not_stored_has_no_effect))
