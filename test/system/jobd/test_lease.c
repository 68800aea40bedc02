/* The lease on the real clock. */
#include "libcommon/jobs/protocol.h"
#include "test/system/jobd/site.h"

static struct site site;

static void renew(const char *id)
{
	ASSERT_STATUS(site_ask(&site, "renew", "'ids':['%s']", id), 200);
	usleep(200000);
}

START_TEST(only_a_renewed_job_outlasts_its_lease)
{
	site_open(&site);

	struct scripted_link *tended = site_add(&site, "quad1");
	struct scripted_link *forgotten = site_add(&site, "quad2");
	const char *older = site_start(&site, "quad1", STEERED);
	const char *newer = site_start(&site, "quad2", STEERED);

	ASSERT_STATUS(site_command(&site, AS_PLUGIN, "quad2", "goto"), 200);
	WAIT_UNTIL_DOING(scripted_link_count(forgotten, COMMAND_RETURN_HOME), 60, renew(older));
	ck_assert_str_eq(json_get_text(site_ended(&site, newer), "result"), "failed");
	ASSERT_STATUS(site_ask(&site, "end", AS_PLUGIN ",'id':'%s'", older), 200);
	ck_assert_str_eq(json_get_text(site_ended(&site, older), "result"), "completed");
	scripted_link_stop(tended);
	scripted_link_stop(forgotten);
	site_close(&site);
}
END_TEST

TEST_MAIN(120, ONCE(only_a_renewed_job_outlasts_its_lease))
