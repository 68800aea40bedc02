/* camerad's main(): its bus requests, timers, start-up and shutdown. */
#include "fleetd/camera/camerad.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/metrics.h"
#include "libcommon/db/db.h"

#include <curl/curl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_MS = 250, TICKS_PER_TIDY = 4, TICKS_PER_SAVE = 20, COMPLAIN_EVERY_MS = 60000 };

static void answer(struct bus_call *call, json_t *result)
{
	bus_answer_json(call, json_pack("{so}", "result", result));
}

static const char *vehicle_of(struct bus_call *call)
{
	return json_get_text(bus_call_json(call), "drone");
}

static void on_list(void *context, struct bus_call *call)
{
	const struct camerad *camerad = context;
	json_t *list = json_array();

	TABLE_FOREACH(slot, &camerad->cameras) {
		const struct camera *camera = slot->value;

		if (camera->setup.source || camera->publishing || camera->tracker.sighting_count)
			json_array_append_new(list, camera_describe(camera, clock_now_ms()));
	}
	json_sort_by_text(list, "drone");
	answer(call, list);
}

static void on_snapshot(void *context, struct bus_call *call)
{
	const struct camerad *camerad = context;
	struct camera *camera = table_get(&camerad->cameras, vehicle_of(call));

	if (camera && camera->setup.source)
		snapshots_take(camera, call);
	else
		camera_refuse(call, 404, "%s has no camera", vehicle_of(call));
}

struct listed {
	const struct camera *camera;
	const struct sighting *sighting;
};

static int by_first_seen(const void *first, const void *second)
{
	const struct sighting *a = ((const struct listed *)first)->sighting;
	const struct sighting *b = ((const struct listed *)second)->sighting;

	return a->first_ms != b->first_ms ? (a->first_ms > b->first_ms ? 1 : -1)
					  : (a->number > b->number) - (a->number < b->number);
}

/* A client's `since` may be rounded up to the second. */
static void on_sightings(void *context, struct bus_call *call)
{
	enum { MAX_LISTED = 5000, ROUNDING_MS = 500 };
	const struct camerad *camerad = context;
	const char *vehicle = vehicle_of(call);
	double since_ms = 1000 * json_get_number(bus_call_json(call), "since") - ROUNDING_MS;
	struct listed *all = NEW(struct listed);
	json_t *list = json_array();
	size_t count = 0;

	TABLE_FOREACH(slot, &camerad->cameras) {
		const struct camera *camera = slot->value;
		const struct tracker *tracker = &camera->tracker;

		if (*vehicle && strcmp(vehicle, camera->name) != 0)
			continue;
		all = xreallocarray(all, count + tracker->sighting_count + 1, sizeof(*all));
		for (size_t i = 0; i < tracker->sighting_count; i++)
			if (!((double)tracker->sightings[i].last_ms < since_ms))
				all[count++] = (struct listed){ camera, &tracker->sightings[i] };
	}
	qsort(all, count, sizeof(*all), by_first_seen);
	for (size_t i = count > MAX_LISTED ? count - MAX_LISTED : 0; i < count; i++)
		json_array_append_new(list,
				      camera_describe_sighting(all[i].camera, all[i].sighting));
	free(all);
	answer(call, list);
}

static void on_frame_call(void *context, struct bus_call *call)
{
	struct camerad *camerad = context;
	struct camera *camera = camera_named(camerad, vehicle_of(call));
	struct error error;

	error_set(&error, "camerad serves at most %d vehicles", MAX_CAMERAS);
	if (camera && camera_take_frame(camera, json_object_get(bus_call_json(call), "frame"),
					clock_now_ms(), &error)) {
		answer(call, json_pack("{ss sb}", "drone", camera->name, "ok", true));
	} else {
		camerad->bad_frames++;
		camera_refuse(call, 422, "%s", error.text);
	}
}

static void on_frame(void *context, const struct bus_message *message)
{
	struct camerad *camerad = context;
	const char *start = strchr(message->topic, '.') + 1;
	char name[NAME_SIZE + 1];
	struct error error;

	TEXT_SET(name, "%.*s", (int)strcspn(start, "."), start);

	struct camera *camera = message->cleared ? NULL : camera_named(camerad, name);
	json_t *json = camera ? json_parse(message->payload, message->length, &error) : NULL;

	if (camera && !(json && camera_take_frame(camera, json, message->stamp_ms, &error))) {
		camerad->bad_frames++;
		if (!camera->complained_ms ||
		    clock_now_ms() - camera->complained_ms >= COMPLAIN_EVERY_MS) {
			log_warning("a frame of %s's detector was dropped: %s", name, error.text);
			camera->complained_ms = clock_now_ms();
		}
	}
	json_decref(json);
}

static void simulate_detector(struct camera *camera)
{
	int64_t now_ms = clock_now_ms();
	const struct pose pose = camera_pose_at(camera, now_ms);
	struct error ignored;

	if (!pose_is_known(&pose))
		return;

	json_t *frame = scene_detect(&camera->camerad->settings->scene, (double)now_ms / 1000,
				     &camera->setup.mount, &pose);

	camera_take_frame(camera, frame, now_ms, &ignored);
	json_decref(frame);
}

/* The slower periodic work is spread over the ticks, so that a large fleet causes no spike. */
static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct camerad *camerad = context;
	size_t turn = camerad->ticks++;

	TABLE_FOREACH(slot, &camerad->cameras) {
		struct camera *camera = slot->value;

		if (camera->setup.source == SOURCE_SIMULATED)
			simulate_detector(camera);
		if (++turn % TICKS_PER_TIDY == 0)
			camera_tidy(camera);
		if (turn % TICKS_PER_SAVE == 0)
			sighting_store_save(camera, INT64_MAX);
	}
}

static void collect(void *context, struct metrics *metrics)
{
	const struct camerad *camerad = context;

	metrics_counter(metrics, "camera_frames_total", "Frames taken from detectors.",
			(double)camerad->frames);
	metrics_counter(metrics, "camera_bad_frames_total", "Frames that were refused.",
			(double)camerad->bad_frames);
	metrics_counter(metrics, "camera_snapshots_total", "Snapshots asked of a camera.",
			(double)camerad->snapshots);
	metrics_counter(metrics, "camera_failed_snapshots_total", "Those that gave no picture.",
			(double)camerad->failed_snapshots);
}

static void open_camerad(struct camerad *camerad, const char *dir)
{
	char frames[BUS_TOPIC_SIZE];
	struct error error;

	TABLE_FOREACH(slot, &camerad->settings->setups)
		camera_named(camerad, slot->key);
	if (!sighting_store_open(camerad, dir, &error))
		log_fatal("%s", error.text);
	camerad->bus = bus_open(
		camerad->base,
		&(struct bus_options){ .dir = dir, .name = CAMERAD, .class_name = "camera" });
	TABLE_FOREACH(slot, &camerad->cameras) {
		camera_watch_pose(slot->value);
		snapshots_open(slot->value);
	}
	TEXT_SET(frames, CAMERA_TOPIC_FRAME, "*");
	bus_subscribe(camerad->bus, frames, on_frame, camerad);
	bus_serve(camerad->bus, CAMERA_VERB_LIST, on_list, camerad);
	bus_serve(camerad->bus, CAMERA_VERB_SNAPSHOT, on_snapshot, camerad);
	bus_serve(camerad->bus, CAMERA_VERB_SIGHTINGS, on_sightings, camerad);
	bus_serve(camerad->bus, CAMERA_VERB_FRAME, on_frame_call, camerad);
	bus_offer_metrics(camerad->bus, collect, camerad);
}

static void close_camerad(struct camerad *camerad)
{
	TABLE_FOREACH(slot, &camerad->cameras) {
		snapshots_close(slot->value);
		sighting_store_save(slot->value, INT64_MAX);
	}
	db_close(camerad->db);
	bus_close(camerad->bus);
	table_clear(&camerad->cameras, camera_free);
}

int main(int argc, char **argv)
{
	struct camera_settings settings = { 0 };
	struct daemon daemon;

	camera_settings_parse(&settings, &daemon, argc, argv);
	daemon_start(&daemon);
	/* Left to itself, malloc would keep a picture's megabyte for each thread that ever drew
	 * one. */
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	daemon_lock(&daemon, CAMERAD);
	curl_global_init(CURL_GLOBAL_DEFAULT);

	struct camerad camerad = { .base = daemon.base, .settings = &settings };
	struct event *tick = must(event_new(daemon.base, -1, EV_PERSIST, on_tick, &camerad));

	open_camerad(&camerad, daemon.dir);
	timer_after(tick, TICK_MS);
	daemon_ready("watching %zu vehicles", camerad.cameras.count);
	daemon_run(&daemon);
	event_free(tick);
	close_camerad(&camerad);
	camera_settings_clear(&settings);
	curl_global_cleanup();
	daemon_finish(&daemon);
	return EXIT_SUCCESS;
}
