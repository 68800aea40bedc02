/* jobd on the real bus, while it, a link, the bus or the disk fails. */
#include "libcommon/jobs/protocol.h"
#include "test/system/jobd/site.h"

#include <sqlite3.h>
#include <sys/resource.h>

static struct site site;

static const char *result_of(const char *id)
{
	return json_get_text(site_ended(&site, id), "result");
}

/* Until jobd has the link's status again, it answers that the link is not running. */
static json_t *command_when_linked(const char *who, const char *vehicle, const char *command)
{
	json_t *reply = NULL;

	WAIT_UNTIL(site_status(reply = site_command(&site, who, vehicle, command)) != 503, 20);
	return reply;
}

START_TEST(jobs_survive_a_kill)
{
	site_open(&site);

	struct scripted_link *flying = site_add(&site, "wing1");
	struct scripted_link *paused = site_add(&site, "quad1");
	struct scripted_link *fresh = site_add(&site, "quad2");
	const char *flight = site_start(&site, "wing1", ONBOARD);
	const char *pause = site_start(&site, "quad1", STEERED);

	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "wing1", "patrol"), 200);
	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad1", "goto"), 200);
	ASSERT_STATUS(site_command(&site, AS_ADA, "quad1", "hold"), 200);
	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad1", "orbit"), 200);
	site_start(&site, "quad2", ONBOARD);
	process_kill(site.jobd);
	scripted_link_end_task(flying, OUTCOME_FAILSAFE, "the radio was lost");
	LOOP_UNTIL(site.base, !site.jobd_present, 20);
	json_object_clear(site.controls);
	site.controls_before_head = 0;
	site_restart_jobd(&site);
	LOOP_UNTIL(site.base, site.controls_before_head == 3, 20);

	ck_assert_str_eq(result_of(flight), "failsafe");
	ASSERT_STATUS(command_when_linked(AS_PLUGIN, "quad2", "patrol"), 200);
	LOOP_UNTIL(site.base, site_job(&site, "quad1"), 20);
	ck_assert_str_eq(json_get_text(site_job(&site, "quad1"), "id"), pause);
	ck_assert(json_get_bool(site_job(&site, "quad1"), "paused"));
	ck_assert_uint_eq(scripted_link_count(paused, COMMAND_ORBIT), 0);
	ASSERT_STATUS(command_when_linked(AS_ADA, "quad1", "resume"), 200);
	ck_assert_double_eq(scripted_link_last(paused, COMMAND_ORBIT).target.lon, 8.002);
	ck_assert_uint_eq(scripted_link_count(flying, COMMAND_PATROL), 1);
	scripted_link_stop(flying);
	scripted_link_stop(paused);
	scripted_link_stop(fresh);
	site_close(&site);
}
END_TEST

/* 0.2.0 stored that a person held the job, but no stop. */
START_TEST(a_hold_from_before_stops_were_stored_becomes_one)
{
	sqlite3 *db;

	site_open(&site);

	struct scripted_link *link = site_add(&site, "quad1");

	site_start(&site, "quad1", STEERED);
	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad1", "goto"), 200);
	ASSERT_STATUS(site_command(&site, AS_ADA, "quad1", "hold"), 200);
	process_stop(site.jobd);
	ck_assert_int_eq(sqlite3_open(test_text("%s/jobd.db", site.dir), &db), SQLITE_OK);
	ck_assert_int_eq(sqlite3_exec(db,
				      "UPDATE vehicle SET state = json_remove(state, '$.seat.stop',"
				      " '$.seat.stop_by', '$.seat.stop_ms', '$.seat.stop_task')",
				      NULL, NULL, NULL),
			 SQLITE_OK);
	sqlite3_close(db);
	site_restart_jobd(&site);
	ASSERT_CONTAINS(
		json_get_text(site_ask(&site, "start", AS_PLUGIN ",'vehicle':'quad1'," STEERED),
			      "message"),
		"stopped by ada (hold)");
	scripted_link_stop(link);
	site_close(&site);
}
END_TEST

START_TEST(an_unanswered_command_is_logged_after_a_kill)
{
	site_open(&site);

	struct scripted_link *link = site_add(&site, "quad1");
	json_t *reply;

	SCRIPT(link, vehicle->manner = SCRIPTED_IGNORES);
	site_send(&site, &reply, "command", site_command_text(AS_ADA, "quad1", "takeoff"));
	ASSERT_STATUS(site_ask(&site, "take", AS_ADA ",'vehicle':'quad1'"), 200);
	process_kill(site.jobd);
	site_restart_jobd(&site);
	ASSERT_STATUS(site_ask(&site, "take", "'operator':'bob','role':'admin','vehicle':'quad1'"),
		      409);

	json_t *entry = json_array_get(site_journal(&site), 1);

	ck_assert_str_eq(json_get_text(entry, "command"), "takeoff");
	ASSERT_CONTAINS(json_get_text(entry, "message"), "may or may not");
	LOOP_UNTIL(site.base, reply, 20);
	scripted_link_stop(link);
	site_close(&site);
}
END_TEST

START_TEST(a_patrol_outlives_its_link_and_the_bus)
{
	site_open(&site);

	struct scripted_link *link = site_add(&site, "wing1");
	const char *id = site_start(&site, "wing1", ONBOARD);

	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "wing1", "patrol"), 200);
	SCRIPT(link, vehicle->status.task.item = 3);
	LOOP_UNTIL(site.base, json_get_number(site_job(&site, "wing1"), "progress") == 0.6, 20);
	scripted_link_stop(link);
	process_kill(site.broker);
	LOOP_UNTIL(site.base, !site.jobd_present, 20);
	site.controls_before_head = 0;
	process_restart(site.broker);
	LOOP_UNTIL(site.base, site.controls_before_head, 20);
	link = scripted_link_start(site.dir, "wing1");
	LOOP_UNTIL(site.base, site.jobd_present && scripted_link_count(link, COMMAND_ADOPT), 20);

	struct command adopt = scripted_link_last(link, COMMAND_ADOPT);

	ck_assert_int_eq(adopt.item, 3);
	ck_assert_uint_eq(adopt.route.count, 2);
	scripted_link_end_task(link, OUTCOME_DONE, "landed");
	ck_assert_str_eq(result_of(id), "completed");
	scripted_link_stop(link);
	site_close(&site);
}
END_TEST

START_TEST(safety_commands_go_out_with_a_full_disk)
{
	site_open(&site);

	struct scripted_link *link = site_add(&site, "quad1");
	struct scripted_link *idle = site_add(&site, "quad2");
	const char *id = site_start(&site, "quad1", STEERED);

	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad1", "goto"), 200);
	process_limit_files(site.jobd, 4096);

	json_t *reply = site_ask(&site, "start", AS_ADA ",'vehicle':'quad2'," STEERED);

	ASSERT_STATUS(reply, 503);
	ASSERT_CONTAINS(json_get_text(reply, "message"), "jobd.db");
	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad1", "goto"), 503);
	ck_assert_uint_eq(scripted_link_count(link, COMMAND_GOTO), 1);
	reply = site_command(&site, AS_ADA, "quad1", "land");
	ASSERT_CONTAINS(json_get_text(reply, "message"), "carried out, but not recorded");
	ck_assert_uint_eq(scripted_link_count(link, COMMAND_LAND), 1);

	process_limit_files(site.jobd, RLIM_INFINITY);
	ck_assert_str_eq(result_of(id), "stopped");
	WAIT_UNTIL(json_get_bool(site_ask(&site, "take", AS_ADA ",'vehicle':'quad2'"), "ok"), 20);
	scripted_link_stop(link);
	scripted_link_stop(idle);
	site_close(&site);
}
END_TEST

START_TEST(a_damaged_file_or_a_second_jobd_is_refused)
{
	const char *dir = test_folder();

	test_file(dir, "jobd.db", "this is not a database, though it is long enough to be read");
	process_expect(process_run(dir, ARGS("jobd")), 1, "jobd.db");
	site_open(&site);
	process_expect(process_run(site.dir, ARGS("jobd")), 1, "another jobd is running");
	site_close(&site);
}
END_TEST

TEST_MAIN(90, ONCE(jobs_survive_a_kill), ONCE(a_hold_from_before_stops_were_stored_becomes_one),
	  ONCE(an_unanswered_command_is_logged_after_a_kill),
	  ONCE(a_patrol_outlives_its_link_and_the_bus),
	  ONCE(safety_commands_go_out_with_a_full_disk),
	  ONCE(a_damaged_file_or_a_second_jobd_is_refused))
