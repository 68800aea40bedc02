#include "test/system/plugins/guided_follow.h"

#include "test/system/plugins/looking.h"

#include <stdlib.h>

#define JOB_ARGS "{\"north\":20,\"east\":5,\"altitude\":15,\"transit_altitude\":15,\"slack\":2}"

enum { POLL_US = 100000 };

static const char *obstacle(const struct aircraft *craft)
{
	return json_get_text(json_object_get(aircraft_get(craft, ""), "commands"), "goto");
}

static long targets_taken(const struct aircraft *craft)
{
	return strtol(stack_sql(&craft->stack,
				"SELECT count(*) FROM activity WHERE command = 'goto' AND ok"),
		      NULL, 10);
}

void guided_follow_run(struct aircraft_kind kind)
{
	struct aircraft craft = aircraft_start(kind, ARGS("--authority", "guided"), NULL);

	looking_start_plugin(&craft.stack, "follow");
	looking_start_camera(&craft.stack, "craft", 20, 5, ",6,1.5");
	aircraft_pilot(&craft, "arm");
	aircraft_pilot(&craft, "takeoff 15");
	aircraft_pilot(&craft, "mode angle");
	WAIT_UNTIL_DOING(strstr(obstacle(&craft), "POSHOLD"), 30, usleep(POLL_US));

	struct api_reply refusal = api_call(&craft.stack.admin, "POST", "/drones/craft/job",
					    "{\"plugin\":\"follow\",\"args\":" JOB_ARGS "}");

	ck_assert_int_eq(refusal.status / 100, 4);
	ASSERT_CONTAINS(refusal.text, "NAV POSHOLD");
	ASSERT_CONTAINS(refusal.text, "GCS NAV");
	aircraft_pilot(&craft, "mode hold");
	WAIT_UNTIL_DOING(!*obstacle(&craft), 30, usleep(POLL_US));

	const char *id = aircraft_start_job(&craft, "follow", JOB_ARGS);

	looking_await_text(&craft.stack, id, "following the person");

	long before = targets_taken(&craft);

	WAIT_UNTIL_DOING(targets_taken(&craft) >= before + 2, 60, usleep(POLL_US));
	aircraft_pilot(&craft, "mode angle");
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "stopped"), "reason"),
			"POSHOLD");
	ck_assert_str_eq(json_get_text(looking_report(&craft.stack, "follow", id), "status"),
			 "stopped");
	process_stop_all();
}
