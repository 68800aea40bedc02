/* Driver requests and grants, against a link that keeps its grant as a real one does. */
#include "libcommon/jobs/grant.h"
#include "libcommon/jobs/protocol.h"
#include "test/system/jobd/site.h"

#define ROVER ",'vehicle':'rover1'"
#define AS_BOB "'operator':'bob','role':'admin'"

static struct site site;

static struct {
	struct bus *bus;
	struct vehicle_status status;
	struct grant grant;
	int64_t driver_task, cancelled;
	int driven;
} rover;

static void publish(void)
{
	int64_t now_ms = clock_now_ms();

	/* Dated ahead, so that it stays online however slow the machine is. */
	rover.status.at_ms = now_ms + 600000;
	bus_retain_json(rover.bus, "vehicle.rover1.status",
			vehicle_status_to_json(&rover.status, rover.status.at_ms),
			rover.status.at_ms);
}

static void on_driver(void *context UNUSED, struct bus_call *call)
{
	json_t *json = bus_call_json(call), *payload = json_object_get(json, "payload");

	rover.driven++;
	rover.driver_task = json_get_integer(json, "task");
	bus_answer_json(call, json_pack("{sb ss sO}", "ok", !json_get_bool(payload, "refuse"),
					"message", json_get_text(json, "name"), "echo", payload));
}

static void on_command(void *context UNUSED, struct bus_call *call)
{
	const json_t *json = bus_call_json(call);

	grant_note_command(&rover.grant, json_get_integer(json, "task"));
	if (strcmp(json_get_text(json, "command"), "cancel") == 0)
		rover.cancelled = json_get_integer(json, "task");
	bus_answer_json(call, json_pack("{sb ss}", "ok", true, "message", ""));
}

static void on_grant(void *context UNUSED, const struct bus_message *message)
{
	grant_hear(&rover.grant, message);
}

static void set_up(void)
{
	site_open(&site);
	rover.bus = bus_open(
		site.base, &(struct bus_options){ site.dir, "link.rover1", .class_name = "link" });
	rover.status = (struct vehicle_status){ .boot = "first", .armed = TRUTH_YES };
	bus_serve(rover.bus, LINK_VERB_DRIVER, on_driver, NULL);
	bus_serve(rover.bus, "command", on_command, NULL);
	bus_subscribe(rover.bus, "vehicle.rover1.grant", on_grant, NULL);
	publish();
	LOOP_UNTIL(site.base, json_object_size(site.controls), 20);
}

static void tear_down(void)
{
	bus_close(rover.bus);
	site_close(&site);
}

static json_t *drive(const char *who, const char *members)
{
	return site_ask(&site, "driver", "%s" ROVER ",'name':'lights',%s", who, members);
}

static bool journal_has(const char *command, const char *part)
{
	json_t *entries = site_journal(&site);

	for (size_t i = 0; i < json_array_size(entries); i++)
		if (strcmp(json_get_text(json_array_get(entries, i), "command"), command) == 0 &&
		    strstr(json_get_text(json_array_get(entries, i), "message"), part))
			return true;
	return false;
}

START_TEST(a_driver_request_needs_control_and_respects_the_fence)
{
	set_up();

	json_t *reply = drive(AS_ADA, "'payload':{'red':3}");

	ASSERT_STATUS(reply, 200);
	ck_assert_int_eq(
		json_get_integer(json_object_get(json_object_get(reply, "answer"), "echo"), "red"),
		3);
	ck_assert(journal_has("lights", "lights"));
	ASSERT_STATUS(drive(AS_ADA, "'payload':{'refuse':true}"), 422);
	ASSERT_STATUS(drive(AS_BOB, "'payload':{}"), 409);
	ASSERT_STATUS(drive(AS_PLUGIN, "'payload':{}"), 403);
	ASSERT_STATUS(drive(AS_ADA, "'payload':{},'moves':true"), 200);
	ASSERT_STATUS(site_ask(&site, "release", AS_BOB ROVER ",'force':true"), 200);
	LOOP_UNTIL(site.base, rover.cancelled == rover.driver_task, 20);

	ASSERT_STATUS(site_ask(&site, "fence", AS_ADA ",'fence':null"), 403);
	ASSERT_STATUS(site_ask(&site, "fence",
			       AS_BOB ",'fence':{'inclusion':[[47,8],[47,8.01],[47.01,8]]}"),
		      200);
	ASSERT_STATUS(drive(AS_ADA, "'payload':{},'points':[[47.001,8.001]],'heights':[60]"), 200);
	ASSERT_STATUS(drive(AS_ADA, "'points':[[47.001,8.001],[46,8]]"), 422);
	ASSERT_STATUS(drive(AS_ADA, "'points':[[47.001,null]]"), 422);
	ASSERT_STATUS(drive(AS_ADA, "'heights':[61]"), 422);
	ASSERT_STATUS(drive(AS_ADA, "'moves':true"), 422);
	ck_assert(journal_has("lights", "refused: point 2 is outside"));
	site_start(&site, "rover1", STEERED);
	ASSERT_STATUS(drive(AS_ADA, "'payload':{}"), 409);
	ck_assert_int_eq(rover.driven, 4);
	tear_down();
}
END_TEST

static json_t *ask_grant(const char *who, int64_t id, int lasts_ms)
{
	return site_ask(&site, "grant", "%s" ROVER ",'name':'drive','id':%lld,'lasts_ms':%d", who,
			(long long)id, lasts_ms);
}

static bool allows(int64_t id)
{
	return grant_allows(&rover.grant, "drive", id, clock_now_ms());
}

static const char *const endings[] = {
	"hold",	    "control changed", "a job started", "out of service",
	"failsafe", "link restarted",  "it expired",	"given back",
};

static void bring_about(size_t ending, int64_t id)
{
	rover.status.failsafes = ending == 4;
	if (ending == 5)
		TEXT_SET(rover.status.boot, "second");
	publish();
	if (ending == 0)
		site_command(&site, AS_BOB, "rover1", "hold");
	else if (ending == 1)
		site_ask(&site, "take", AS_BOB ROVER ",'force':true");
	else if (ending == 2)
		site_ask(&site, "update", "'operator':'system','role':'system','id':'%s'",
			 site_start(&site, "rover1", STEERED));
	else if (ending == 3)
		site_ask(&site, "service", AS_BOB ROVER ",'in_service':false");
	else if (ending >= 6)
		ask_grant(AS_ADA, id, ending == 6);
}

START_TEST(a_grant_ends_for_good)
{
	set_up();

	int64_t id = json_get_integer(json_object_get(ask_grant(AS_ADA, 0, 500000), "grant"), "id");

	LOOP_UNTIL(site.base, allows(id), 20);
	ck_assert(!allows(id + 1) && !grant_allows(&rover.grant, "other", id, clock_now_ms()));
	ASSERT_STATUS(ask_grant(AS_BOB, id, 500000), 409);
	ASSERT_STATUS(ask_grant(AS_PLUGIN, 0, 500000), 403);
	ASSERT_STATUS(ask_grant(AS_ADA, id, 500000), 200);
	bring_about(_i, id);
	WAIT_UNTIL(journal_has("grant_end", endings[_i]), 20);
	LOOP_UNTIL(site.base, !allows(id), 20);
	ASSERT_STATUS(ask_grant(AS_ADA, id, 500000), 409);
	ck_assert(journal_has("grant_start", "drive"));
	tear_down();
}
END_TEST

START_TEST(a_grant_dies_with_jobd)
{
	set_up();

	int64_t id = json_get_integer(json_object_get(ask_grant(AS_ADA, 0, 500000), "grant"), "id");

	LOOP_UNTIL(site.base, allows(id), 20);
	process_kill(site.jobd);
	LOOP_UNTIL(site.base, !allows(id), 20);
	site_restart_jobd(&site);
	ASSERT_STATUS(ask_grant(AS_ADA, id, 500000), 409);
	ck_assert(!allows(id));
	tear_down();
}
END_TEST

TEST_MAIN(90, ONCE(a_driver_request_needs_control_and_respects_the_fence),
	  EACH(a_grant_ends_for_good, endings), ONCE(a_grant_dies_with_jobd))
