/* From a detector's frame on the bus to follow's next target at the link: through camerad, fleetd,
 * the plugin, fleetd again and jobd. Every other vehicle moves at 10 Hz, and has a detector that
 * sees a person twice a second. */
#include "libcommon/bus/client.h"
#include "libcommon/camera/optics.h"
#include "test/bench/fleetd/load.h"
#include "test/support/scripted_link.h"
#include "test/system/plugins/looking.h"

#include <stdio.h>

#define OTHERS_FRAME \
	"{\"objects\":[{\"label\":\"person\",\"score\":0.9,\"box\":[0.49,0.47,0.51,0.5]}]}"
#define STEP_M 4.0

/* Follow sends at most two targets a second. */
enum { SAMPLES = 30, REST_MS = 600, BEAT_MS = 10, BEATS_PER_FRAME = 50 };

static const int fleet_sizes[] = { 10, 1000 };

static struct event_base *base;
static struct bus *bus;
static struct scripted_link *chaser;
static int others;

static void on_beat(evutil_socket_t fd UNUSED, short what UNUSED, void *context UNUSED)
{
	static int beat;
	char topic[BUS_TOPIC_SIZE];

	for (int i = beat++ % BEATS_PER_FRAME; i < others; i += BEATS_PER_FRAME) {
		TEXT_SET(topic, "camera.v%d.frame", i);
		bus_publish(bus, topic, OTHERS_FRAME, strlen(OTHERS_FRAME));
	}
}

static void rest(int64_t ms)
{
	int64_t until_ms = clock_now_ms() + ms;

	LOOP_UNTIL(base, clock_now_ms() >= until_ms, 10);
}

/* The vehicle is at each target at once. */
static void show_person(double east)
{
	struct pose pose = { .heading = 90 };
	struct spot foot = { 0.5, 0.5 };

	SCRIPT(
		chaser, pose.point = vehicle->telemetry.position.point;
		pose.height = vehicle->telemetry.height.above_home;
		if (vehicle->status.task.phase == PHASE_RUNNING) {
			vehicle->status.task.phase = PHASE_ENDED;
			vehicle->status.task.outcome = OUTCOME_DONE;
		});

	const struct optics optics = optics_of(&MOUNT_DEFAULT, &pose);
	double ahead = east - geo_offset_from(SCRIPTED_HOME, pose.point).east;

	if (pose.height > 0)
		optics_project(&optics, (struct vector){ 0, ahead, pose.height }, &foot);
	bus_publish_json(bus, "camera.chaser.frame",
			 json_pack("{s[{ss sf s[ffff]}]}", "objects", "label", "person", "score",
				   0.9, "box", foot.x - 0.01, foot.y - 0.03, foot.x + 0.01,
				   foot.y));
}

static bool shows(const struct stack *stack, const char *path, const char *part)
{
	show_person(30);
	rest(100);
	return strstr(api_call(&stack->admin, "GET", path, NULL).text, part);
}

START_TEST(from_a_detection_to_the_next_target)
{
	struct stack stack = stack_start(NULL);
	const struct process *camerad = process_start(stack.dir, ARGS("camerad"));
	double ms[SAMPLES];

	looking_start_plugin(&stack, "follow");
	others = fleet_sizes[_i] - 1;
	base = load_start_fleet(&stack, others);
	chaser = scripted_link_start(stack.dir, "chaser");
	bus = bus_open(base, &(struct bus_options){
				     .dir = stack.dir, .class_name = "detector", .quiet = true });

	struct event *beat = event_new(base, -1, EV_PERSIST, on_beat, NULL);

	timer_after(beat, BEAT_MS);
	WAIT_UNTIL(shows(&stack, "/drones/chaser", "\"objects\""), 30);
	API_EXPECT(&stack.admin, 200, "POST", "/drones/chaser/job",
		   "{\"plugin\":\"follow\",\"args\":{\"north\":0,\"east\":30,\"slack\":2,"
		   "\"transit_altitude\":30}}");
	WAIT_UNTIL(shows(&stack, "/drones/chaser/job", "following"), 60);

	double cpu_s = process_cpu_s(camerad);
	int64_t began_ms = clock_now_ms();

	for (int i = 0; i < SAMPLES; i++) {
		rest(REST_MS);

		size_t before = scripted_link_count(chaser, COMMAND_GOTO);
		int64_t sent_ns = clock_now_ns();

		show_person(30 + STEP_M * (i + 1));
		LOOP_UNTIL(base, scripted_link_count(chaser, COMMAND_GOTO) > before, 10);
		ms[i] = (double)(scripted_link_heard_ns(chaser, COMMAND_GOTO) - sent_ns) / 1e6;
	}

	double share =
		1000 * (process_cpu_s(camerad) - cpu_s) / (double)(clock_now_ms() - began_ms);
	double median = load_times_of(ms, SAMPLES).p50_ms;

	printf("detection to follow's next target, %4d vehicles: median %6.2f ms, worst of %d "
	       "%6.2f ms; camerad %4.1f%% of a core\n",
	       fleet_sizes[_i], median, SAMPLES, ms[SAMPLES - 1], 100 * share);
	event_free(beat);
	bus_close(bus);
	load_stop_fleet();
	scripted_link_stop(chaser);
	process_stop_all();
}

TEST_MAIN(200, EACH(from_a_detection_to_the_next_target, fleet_sizes))
