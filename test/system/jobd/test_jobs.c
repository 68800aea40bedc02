/* jobd on the real bus, with nothing dying. */
#include "libcommon/jobs/protocol.h"
#include "test/system/jobd/site.h"

static struct site site;

static const char *journal_words(void)
{
	json_t *journal = site_journal(&site);
	const char *words = "";

	for (size_t i = 0; i < json_array_size(journal); i++) {
		json_t *entry = json_array_get(journal, i);

		words = test_text("%s%s%s ", words, json_get_bool(entry, "ok") ? "" : "!",
				  json_get_text(entry, "command"));
	}
	return words;
}

START_TEST(a_patrol_is_tracked_to_its_end)
{
	site_open(&site);

	struct scripted_link *link = site_add(&site, "wing1");
	const char *id = site_start(&site, "wing1", ONBOARD);

	ASSERT_STATUS(site_ask(&site, "start", AS_ADA ",'vehicle':'wing1'," ONBOARD), 409);
	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "wing1", "patrol"), 200);
	ck_assert_str_eq(scripted_link_last(link, COMMAND_PATROL).job, id);
	ASSERT_STATUS(site_ask(&site, "update",
			       AS_PLUGIN ",'id':'%s','text':'flying','links':{'report':'r1'}", id),
		      200);
	SCRIPT(link, vehicle->status.task.item = 2);
	LOOP_UNTIL(site.base, json_get_number(site_job(&site, "wing1"), "progress") == 0.4, 20);
	ASSERT_STATUS(site_ask(&site, "end", AS_PLUGIN ",'id':'%s','result':'completed'", id), 409);

	ASSERT_STATUS(site_command(&site, AS_ADA, "wing1", "hold"), 200);
	LOOP_UNTIL(site.base, json_get_bool(site_job(&site, "wing1"), "paused"), 20);
	ASSERT_STATUS(site_command(&site, AS_ADA, "wing1", "resume"), 200);
	LOOP_UNTIL(site.base, !json_get_bool(site_job(&site, "wing1"), "paused"), 20);

	scripted_link_end_task(link, OUTCOME_DONE, "landed");
	LOOP_UNTIL(site.base, !site_job(&site, "wing1"), 20);

	/* The end was pushed before the state that shows it. */
	json_t *last = json_array_get(site.live, json_array_size(site.live) - 1);
	json_t *job = json_object_get(last, "job");

	ck_assert_str_eq(json_get_text(job, "result"), "completed");
	ck_assert_str_eq(json_get_text(job, "text"), "flying");
	ck_assert_str_eq(json_get_text(json_object_get(job, "links"), "report"), "r1");
	ck_assert_double_eq(json_get_number(job, "progress"), 1);
	ck_assert(json_get_bool(last, "notify"));
	ck_assert(json_equal(site.live, site_journal(&site)));
	ASSERT_CONTAINS(journal_words(), "job_start !job_start patrol job_update !job_end ");
	ASSERT_CONTAINS(journal_words(),
			"resume vehicle_released job_resume mode_completed job_end ");
	scripted_link_stop(link);
	site_close(&site);
}
END_TEST

START_TEST(a_return_ends_the_job_though_the_vehicle_refuses)
{
	site_open(&site);

	struct scripted_link *link = site_add(&site, "quad1");
	const char *id = site_start(&site, "quad1", STEERED);

	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad1", "goto"), 200);
	SCRIPT(link, vehicle->manner = SCRIPTED_REFUSES);

	json_t *reply = site_command(&site, AS_ADA, "quad1", "return_home");

	ASSERT_STATUS(reply, 422);
	ASSERT_CONTAINS(json_get_text(reply, "message"), "use the radio");
	ck_assert_str_eq(json_get_text(site_ended(&site, id), "reason"), "ada: return home");
	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad1", "goto"), 403);
	ck_assert_uint_eq(scripted_link_count(link, COMMAND_GOTO), 1);
	ck_assert_str_eq(journal_words(),
			 "job_start goto job_end vehicle_stopped !return_home !goto ");

	scripted_link_stop(link);
	ASSERT_STATUS(site_command(&site, AS_ADA, "quad1", "land"), 503);
	site_close(&site);
}
END_TEST

START_TEST(no_command_is_played_late)
{
	site_open(&site);

	struct scripted_link *link = site_add(&site, "quad1");
	json_t *earlier, *hold;

	site_send(&site, &earlier, "command", site_command_text(AS_ADA, "quad1", "goto"));
	site.urgent = true;
	site_send(&site, &hold, "command", site_command_text(AS_ADA, "quad1", "hold"));
	site.urgent = false;
	LOOP_UNTIL(site.base, earlier && hold, 20);
	ASSERT_STATUS(hold, 200);
	ck_assert_str_eq(json_get_text(json_object_get(hold, "control"), "controller"), "ada");
	ASSERT_STATUS(earlier, 409);

	site.timeout_ms = command_patience_ms(COMMAND_GOTO) + 1000;
	ASSERT_STATUS(site_command(&site, AS_ADA, "quad1", "goto"), 503);
	ASSERT_STATUS(site_command(&site, AS_ADA, "quad1", "land"), 200);
	ck_assert_uint_eq(scripted_link_count(link, COMMAND_GOTO), 0);
	scripted_link_stop(link);
	site_close(&site);
}
END_TEST

static const struct {
	const char *verb, *members;
	int status;
	const char *message;
} mistakes[] = {
	{ "take", "oops", 422, "JSON object" },
	{ "take", "'vehicle':'quad1'", 422, "operator" },
	{ "take", "'operator':'ada','role':'king','vehicle':'quad1'", 422, "role" },
	{ "take", "'operator':'eve','role':'viewer','vehicle':'quad1'", 403, "viewer" },
	{ "take", AS_ADA ",'vehicle':'quad9'", 404, "quad9" },
	{ "command", AS_ADA ",'vehicle':'quad1'", 422, "command is missing" },
	{ "take", AS_ADA ",'vehicle':'quad1','forse':true", 422, "forse" },
	{ "command", AS_ADA ",'vehicle':'quad1','command':{'command':'goto'}", 422, "latitude" },
	{ "command", AS_ADA ",'vehicle':'quad1','command':{'command':'cancel'}", 422, "own" },
	{ "start", AS_ADA ",'vehicle':'quad1'", 422, "kind is missing" },
	{ "start", AS_ADA ",'vehicle':'quad1','args':[]," STEERED, 422, "args" },
	{ "end", AS_ADA ",'id':'gone'", 404, "gone" },
	{ "renew", "", 422, "ids" },
	{ "read", "", 422, "after" },
	{ "acknowledge", "'reader':'me','number':1000", 422, "number" },
};

START_TEST(mistakes_are_named_and_change_nothing)
{
	site_open(&site);

	struct scripted_link *link = site_add(&site, "quad1");

	for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
		json_t *reply = site_ask(&site, mistakes[i].verb, "%s", mistakes[i].members);

		ASSERT_CONTAINS(json_get_text(reply, "message"), mistakes[i].message);
		ASSERT_STATUS(reply, mistakes[i].status);
	}

	const char *id = site_start(&site, "quad1", STEERED);

	ASSERT_STATUS(site_ask(&site, "end", AS_PLUGIN ",'id':'%s','result':'great'", id), 422);
	ASSERT_STATUS(site_ask(&site, "update", AS_PLUGIN ",'id':'%s','text':'%5000s'", id, ""),
		      422);
	ASSERT_STATUS(site_ask(&site, "take", AS_ADA ",'pad':'%300000s'", ""), 422);

	json_t *unknown =
		json_object_get(site_ask(&site, "renew", "'ids':['%s','x']", id), "unknown");

	ck_assert_uint_eq(json_array_size(unknown), 1);
	ck_assert_str_eq(json_string_value(json_array_get(unknown, 0)), "x");
	scripted_link_stop(link);
	site_close(&site);
}
END_TEST

START_TEST(the_journal_is_kept_for_the_slowest_reader)
{
	enum { ROUNDS = 21, ROUND = 500 };
	json_t *replies[ROUND];

	site_open(&site);
	ASSERT_STATUS(site_ask(&site, "acknowledge", "'reader':'slow','number':0"), 200);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < ROUND; i++)
			site_send(&site, &replies[i], "take", AS_ADA ",'vehicle':'none'");
		LOOP_UNTIL(site.base, replies[ROUND - 1], 30);
	}
	ASSERT_STATUS(site_ask(&site, "acknowledge", "'reader':'fast','number':10500"), 200);
	ck_assert_int_eq(json_get_integer(site_ask(&site, "read", "'after':0"), "first"), 1);
	ASSERT_STATUS(site_ask(&site, "acknowledge", "'reader':'slow','number':10200"), 200);
	/* It is stored with the next commit. */
	ASSERT_STATUS(site_ask(&site, "acknowledge", "'reader':'fast','number':0"), 200);

	json_t *page = site_ask(&site, "read", "'after':0,'limit':3");

	ck_assert_int_eq(json_get_integer(page, "first"), 201);
	ck_assert_int_eq(json_get_integer(page, "number"), 10500);
	ck_assert_uint_eq(json_array_size(json_object_get(page, "entries")), 3);
	site_close(&site);
}
END_TEST

TEST_MAIN(90, ONCE(a_patrol_is_tracked_to_its_end),
	  ONCE(a_return_ends_the_job_though_the_vehicle_refuses), ONCE(no_command_is_played_late),
	  ONCE(mistakes_are_named_and_change_nothing),
	  ONCE(the_journal_is_kept_for_the_slowest_reader))
