/* Detections, from the API and from the bus, on their way to views, sockets and sightings. */
#include "libcommon/bus/client.h"
#include "test/support/scripted_link.h"
#include "test/support/socket_reader.h"
#include "test/support/stack.h"

#include <event2/event.h>

#define FRAME(label)                                        \
	"{\"model\":\"m\",\"objects\":[{\"label\":\"" label \
	"\",\"score\":0.9,\"box\":[0.4,0.4,0.6,0.5]}]}"

static struct stack stack;
static struct scripted_link *link1;
static struct process *camerad;
static const char *viewer_token;

static json_t *detections(void)
{
	return json_object_get(API_GET(&stack.admin, "/drones/quad1"), "detections");
}

static bool has_pose(void)
{
	return api_call(&stack.admin, "POST", "/drones/quad1/detections", "{\"objects\":[]}")
			       .status == 200 &&
	       json_get_number(json_object_get(detections(), "pose"), "heading") == 90;
}

/* 30 m up and facing east, so that the middle of the picture is 30 m east of home. */
static void start(void)
{
	stack = stack_start(NULL);
	viewer_token = stack_add_account(&stack, "watcher", "viewer");
	link1 = scripted_link_start(stack.dir, "quad1");
	SCRIPT(link1, vehicle->telemetry.height.above_home = 30;
	       vehicle->telemetry.attitude.heading = 90);
	camerad = process_start(stack.dir, ARGS("camerad"));
	WAIT_UNTIL(has_pose(), 20);
}

static void finish(void)
{
	scripted_link_stop(link1);
	process_stop_all();
}

static void post_thrice(const char *frame)
{
	for (int i = 0; i < 3; i++)
		API_EXPECT(&stack.admin, 200, "POST", "/drones/quad1/detections", frame);
}

static json_t *first_of(const json_t *json, const char *key)
{
	return json_array_get(json_object_get(json, key), 0);
}

START_TEST(three_frames_become_a_track_a_sighting_and_an_event)
{
	start();

	const struct api viewer = { stack.admin.url, viewer_token };
	struct socket_reader *events = socket_reader_open(&viewer, "/events?drone=quad1");
	struct socket_reader *feed = socket_reader_open(&viewer, "/detections");

	API_EXPECT(&viewer, 403, "POST", "/drones/quad1/detections", FRAME("person"));
	API_EXPECT(&stack.admin, 422, "POST", "/drones/quad1/detections", "{\"objects\":[{}]}");
	post_thrice(FRAME("person"));

	json_t *sighting = json_object_get(socket_reader_await(events, "detected"), "sighting");

	ck_assert_str_eq(json_get_text(sighting, "id"), "quad1-1");
	ck_assert_double_eq_tol(json_get_number(sighting, "east"), 30, 0.1);
	ck_assert_double_eq_tol(json_get_number(sighting, "north"), 0, 0.1);
	ck_assert(json_equal(sighting,
			     json_array_get(API_GET(&viewer, "/drones/quad1/sightings"), 0)));
	ck_assert(!json_array_size(
		API_GET(&viewer, test_text("/sightings?since=%.0f",
					   json_get_number(sighting, "last_seen") + 2))));
	WAIT_UNTIL(first_of(socket_reader_next(feed), "tracks"), 20);
	ck_assert(json_get_bool(first_of(detections(), "objects"), "confirmed"));
	ASSERT_CONTAINS(process_run(stack.dir, ARGS("fleetctl", "sightings")).output, "quad1-1");
	ck_assert_str_eq(
		stack_sql(&stack, "SELECT count(*) FROM activity WHERE command = 'detected'"), "0");
	WAIT_UNTIL(json_is_null(detections()), 20);
	socket_reader_close(events);
	socket_reader_close(feed);
	finish();
}

START_TEST(sightings_outlive_camerad_and_no_id_is_used_twice)
{
	start();

	struct socket_reader *events = socket_reader_open(&stack.admin, "/events");

	post_thrice(FRAME("person"));
	socket_reader_await(events, "detected");
	process_kill(camerad);
	process_restart(camerad);
	WAIT_UNTIL(has_pose(), 20);
	post_thrice(FRAME("person"));
	post_thrice(FRAME("truck"));

	json_t *sighting = json_object_get(socket_reader_await(events, "detected"), "sighting");

	ck_assert_str_eq(json_get_text(sighting, "id"), "quad1-2");
	ck_assert_str_eq(json_get_text(sighting, "group"), "vehicle");
	ck_assert_int_eq(json_array_size(API_GET(&stack.admin, "/sightings")), 2);
	socket_reader_close(events);
	finish();
}

static bool publish_and_look(struct bus *bus, const char *key)
{
	bus_publish(bus, "camera.quad1.frame", FRAME("car"), strlen(FRAME("car")));

	const json_t *object = first_of(detections(), "objects");

	return json_is_true(json_object_get(object, key)) ||
	       json_is_null(json_object_get(object, key));
}

START_TEST(a_detector_on_the_bus_is_heard_but_not_placed_without_a_pose)
{
	start();

	struct event_base *base = event_base_new();
	struct bus *bus =
		bus_open(base, &(struct bus_options){ .dir = stack.dir, .class_name = "detector" });

	LOOP_UNTIL(base, publish_and_look(bus, "confirmed"), 20);
	bus_publish(bus, "camera.quad1.frame", "{", 1);
	LOOP_UNTIL(base, process_printed(camerad, "a frame of quad1's detector was dropped"), 20);
	SCRIPT(link1, vehicle->silent = true);
	LOOP_UNTIL(base, publish_and_look(bus, "ground"), 20);
	ck_assert(json_is_null(json_object_get(detections(), "pose")));
	bus_close(bus);
	event_base_free(base);
	finish();
}

TEST_MAIN(60, ONCE(three_frames_become_a_track_a_sighting_and_an_event),
	  ONCE(sightings_outlive_camerad_and_no_id_is_used_twice),
	  ONCE(a_detector_on_the_bus_is_heard_but_not_placed_without_a_pose))
