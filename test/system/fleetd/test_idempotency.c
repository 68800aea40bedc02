/* Starts that are repeated with one Idempotency-Key. */
#include "test/system/fleetd/rig.h"

#include <sys/socket.h>

#define SURVEY "{\"plugin\":\"survey\"}"

static int send_keyed(const struct api *api, const char *vehicle, const char *body)
{
	return rig_post(api, test_text("/drones/%s/job", vehicle),
			"Idempotency-Key: k-1\r\nConnection: close\r\n", body);
}

static const char *start_keyed(const struct api *api, const char *vehicle, const char *body)
{
	char text[2048] = "";
	int fd = send_keyed(api, vehicle, body);

	ck_assert_int_gt(recv(fd, text, sizeof(text) - 1, MSG_WAITALL), 0);
	close(fd);
	return test_text("%s", text);
}

START_TEST(a_repeated_start_makes_one_job)
{
	const char *body = "{\"plugin\":\"survey\",\"args\":{\"a\":1,\"b\":2}}";
	const char *reordered = "{\"args\":{\"b\":2,\"a\":1},\"plugin\":\"survey\"}";
	const char *again = "";

	rig_start();
	rig_announce();
	rig.start_status = 503;
	ASSERT_CONTAINS(start_keyed(&rig.ada, "quad1", body), "HTTP/1.1 503");
	rig.start_status = 200;
	ASSERT_CONTAINS(start_keyed(&rig.ada, "quad1", body), "HTTP/1.1 200");

	const char *id = json_get_text(API_GET(&rig.ada, "/drones/quad1/job"), "id");

	ASSERT_CONTAINS(start_keyed(&rig.ada, "quad1", reordered), id);
	ASSERT_CONTAINS(start_keyed(&rig.ada, "quad2", body), "used for another request");
	ASSERT_CONTAINS(start_keyed(&rig.bob, "quad1", body), "busy with");
	API_EXPECT(&rig.survey, 200, "DELETE", "/drones/quad1/job", "{\"result\":\"failed\"}");

	process_kill(rig.stack.jobd);
	process_kill(rig.stack.fleetd);
	process_restart(rig.stack.jobd);
	rig_restart_fleetd();
	rig_announce();
	WAIT_UNTIL(strstr(again = start_keyed(&rig.ada, "quad1", body), "HTTP/1.1 200"), 20);
	ASSERT_CONTAINS(again, "Idempotent-Replayed: true");
	ASSERT_CONTAINS(again, id);
	ASSERT_CONTAINS(again, "\"status\":\"ended\"");
	ck_assert_int_eq(rig.starts, 2);
	rig_stop();
}
END_TEST

START_TEST(a_repeat_is_no_success_until_the_plugin_has_the_job)
{
	rig_start();
	rig_announce();
	rig.start_status = RIG_HANGS;

	int first = send_keyed(&rig.ada, "quad1", SURVEY);

	WAIT_UNTIL(rig.starts == 1, 20);
	ASSERT_CONTAINS(start_keyed(&rig.ada, "quad1", SURVEY), "still starting");
	close(first);
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(a_repeated_start_makes_one_job),
	  ONCE(a_repeat_is_no_success_until_the_plugin_has_the_job))
