/* What the API acknowledged, and what readers of events were told, outlasts a power loss. */
#include "test/support/power.h"
#include "test/support/socket_reader.h"
#include "test/system/fleetd/rig.h"

enum { ROUNDS = 4 };

#define START "{\"plugin\":\"survey\"}"

static void cut_power(void)
{
	power_cut(rig.stack.dir, (struct process *[]){ rig.stack.fleetd, rig.stack.jobd,
						       rig.stack.brokerd, NULL });
}

/* fleetd comes first, and logs something of its own before jobd can tell it what it lost. */
static void restore_power(void)
{
	process_restart(rig.stack.brokerd);
	stack_start_fleetd(&rig.stack, NULL);
	rig.vic.url = rig.stack.admin.url;
	API_EXPECT(&rig.vic, 403, "POST", "/drones/quad1/land", NULL);
	process_restart(rig.stack.jobd);
	rig_await_fleet();
	rig_announce();
}

static void assert_same_events_again(const json_t *seen)
{
	struct socket_reader *reader = socket_reader_open(&rig.vic, "/events?since=0");

	for (size_t i = 0; i < json_array_size(seen); i++) {
		const json_t *event = socket_reader_next(reader);

		ck_assert_msg(json_equal(event, json_array_get(seen, i)), "%s became %s",
			      json_to_text(json_array_get(seen, i)), json_to_text(event));
	}
	socket_reader_close(reader);
}

START_TEST(acknowledged_changes_and_published_events_survive)
{
	int rounds_with_loss = 0;

	power_track_syncs();
	rig_start();
	power_sync_all(rig.stack.dir);
	rig_announce();
	for (int round = 0; round < ROUNDS; round++) {
		struct socket_reader *reader = socket_reader_open(&rig.vic, "/events?since=0");
		const char *name = test_text("{\"name\":\"pilot%d\",\"role\":\"pilot\"}", round);
		const char *token = json_get_text(
			API_EXPECT(&rig.stack.admin, 200, "POST", "/operators", name), "token");
		const char *ended = rig_start_job("quad1");

		API_EXPECT(&rig.survey, 200, "DELETE", "/drones/quad1/job", NULL);

		const char *active = rig_start_job("quad1");

		/* Each round cuts at another moment of this one, which nobody is promised. */
		int unanswered = rig_post(&rig.bob, "/drones/quad2/takeoff", "", "");

		API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/hold", NULL);
		while (!json_has_text(socket_reader_await(reader, "hold"), "job_id", active))
			continue;
		usleep(round * 3000);
		cut_power();
		close(unanswered);

		int64_t seen = (int64_t)json_array_size(reader->messages);

		rounds_with_loss += strcmp(stack_sql(&rig.stack, test_text("SELECT max(seq) < %lld"
									   " FROM activity",
									   (long long)seen)),
					   "1") == 0;
		restore_power();
		API_GET((&(struct api){ rig.ada.url, token }), "/me");
		ASSERT_CONTAINS(rig_get(test_text("/jobs/%s", ended)), "\"result\":\"completed\"");
		ASSERT_CONTAINS(rig_get("/drones/quad1/job"), active);
		ASSERT_CONTAINS(rig_get("/drones/quad1/job"), "\"report\":\"r1\"");
		ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"stopped\":{\"by\":\"ada\"");
		assert_same_events_again(reader->messages);
		socket_reader_close(reader);
		API_EXPECT(&rig.ada, 200, "DELETE", "/drones/quad1/job", NULL);
	}
	ck_assert_msg(rounds_with_loss, "fleet.db never lost an entry, so nothing was replayed");
	ck_assert(!rig_shows("/log?limit=1000", "history_"));
	ck_assert_uint_eq(json_array_size(API_GET(&rig.ada, "/jobs")), 2 * ROUNDS);
	rig_stop();
}
END_TEST

START_TEST(a_start_is_not_repeated_after_the_cut)
{
	static const char key[] = "Idempotency-Key: monday\r\n";

	power_track_syncs();
	rig_start();
	power_sync_all(rig.stack.dir);
	rig_announce();
	ck_assert_int_eq(rig_await_status(rig_post(&rig.ada, "/drones/quad1/job", key, START)),
			 200);
	cut_power();
	restore_power();
	ck_assert_int_eq(rig_await_status(rig_post(&rig.ada, "/drones/quad1/job", key, START)),
			 200);
	ck_assert_int_eq(rig.starts, 1);
	rig_stop();
}
END_TEST

TEST_MAIN(120, ONCE(acknowledged_changes_and_published_events_survive),
	  ONCE(a_start_is_not_repeated_after_the_cut))
