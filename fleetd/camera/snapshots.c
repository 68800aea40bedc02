/* A camera is asked for one picture at a time. Whoever asks meanwhile shares the next, so nobody
 * gets one from before they asked. Fetching, drawing and scaling run on a thread, and never hold up
 * a detection. */
#include "fleetd/camera/camerad.h"
#include "fleetd/camera/fetch.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/worker.h"
#include "libcommon/de/module.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_ORDERS = 64, MAX_CAPTURES = 64, DE_TYPE_TAKE_PICTURES = 1041 };

#define LEAST_LENS_HEIGHT_M 0.3

struct order {
	struct bus_call *call;
	struct picture_spec spec;
	struct bytes jpeg; /* empty if an earlier order has the same spec */
};

/* While the thread runs, it owns all but `abandon`. */
struct capture {
	struct camera *camera;
	size_t count;
	struct order orders[MAX_ORDERS];

	struct pose pose;
	struct geo_point home;
	struct bytes sent;
	struct error trouble;

	struct event *timer;   /* ends the wait for a module's picture */
	struct worker *worker; /* one per capture, so that a slow camera delays no other */
	atomic_bool abandon;
};

static struct order *first_like(struct capture *capture, struct picture_spec spec)
{
	struct order *order = capture->orders;

	while (order->spec.width != spec.width || order->spec.height != spec.height ||
	       order->spec.quality != spec.quality)
		order++;
	return order;
}

static struct bytes draw(const struct capture *capture, struct picture_spec spec)
{
	const struct mount *mount = &capture->camera->setup.mount;
	const struct optics optics = optics_of(mount, &capture->pose);
	int larger = spec.width || spec.height ? 2 : 1;
	int width = larger * (int)mount->width, height = larger * (int)mount->height;

	picture_fit(spec, &width, &height);

	struct picture picture = picture_new(width, height);

	scene_paint(&capture->camera->camerad->settings->scene, (double)clock_now_ms() / 1000,
		    &optics, capture->home, &picture);

	struct bytes jpeg = picture_to_jpeg(&picture, spec.quality);

	free(picture.rgb);
	return jpeg;
}

static void develop(void *context)
{
	struct capture *capture = context;
	const struct camera_setup *setup = &capture->camera->setup;
	bool ok = setup->source != SOURCE_URL || fetch_picture(setup->address, &capture->abandon,
							       &capture->sent, &capture->trouble);

	for (size_t i = 0; ok && i < capture->count && !capture->abandon; i++) {
		struct order *order = &capture->orders[i];

		if (first_like(capture, order->spec) != order)
			continue;
		if (setup->source == SOURCE_SIMULATED)
			order->jpeg = draw(capture, order->spec);
		else
			ok = picture_convert(capture->sent, order->spec, &order->jpeg,
					     &capture->trouble);
	}
}

static void deliver(struct capture *capture, struct order *order)
{
	const struct bytes *jpeg = &first_like(capture, order->spec)->jpeg;
	struct camerad *camerad = capture->camera->camerad;

	camerad->snapshots++;
	camerad->failed_snapshots += !jpeg->data || jpeg->length > BUS_MAX_PAYLOAD;
	if (!jpeg->data)
		camera_refuse(order->call, 502, "%s: %s", capture->camera->name,
			      capture->trouble.text);
	else if (jpeg->length > BUS_MAX_PAYLOAD)
		camera_refuse(order->call, 422,
			      "the picture is over 4 MiB: ask for a smaller width or quality");
	else
		bus_answer(order->call, jpeg->data, jpeg->length);
}

static void stop_waiting(struct capture *capture)
{
	worker_free(capture->worker);
	capture->worker = NULL;
	if (capture->timer)
		event_free(capture->timer);
	capture->timer = NULL;
}

static void end_capture(struct capture *capture)
{
	for (size_t i = 0; i < capture->count; i++)
		deliver(capture, &capture->orders[i]);
	for (size_t i = 0; i < capture->count; i++)
		free(capture->orders[i].jpeg.data);
	capture->camera->camerad->captures--;
	free(capture->sent.data);
	free(capture);
}

static void start_next(struct camera *camera);

static void finish_capture(void *context)
{
	struct capture *capture = context;
	struct camera *camera = capture->camera;

	if (capture->abandon)
		return;
	stop_waiting(capture);
	if (*capture->trouble.text && !*camera->trouble.text)
		log_warning("%s: %s", camera->name, capture->trouble.text);
	camera->trouble = capture->trouble;
	camera->capture = NULL;
	end_capture(capture);
	start_next(camera);
}

static void on_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	finish_capture(context);
}

static void give_up_after(struct capture *capture, int64_t delay_ms, const char *why)
{
	stop_waiting(capture);
	error_set(&capture->trouble, "%s", why);
	capture->timer = must(evtimer_new(capture->camera->camerad->base, on_timeout, capture));
	timer_after(capture->timer, delay_ms);
}

static void start_thread(struct capture *capture)
{
	struct error error;

	stop_waiting(capture);
	capture->trouble = (struct error){ 0 };
	capture->worker = worker_new(capture->camera->camerad->base, &error);
	if (capture->worker)
		worker_submit(capture->worker, develop, finish_capture, capture);
	else
		give_up_after(capture, 0, error.text);
}

/* The stock module answers only by sending the picture to all, with nothing that ties it to a
 * request. */
static void on_module_message(void *context, const struct de_envelope *message)
{
	struct capture *capture = ((struct camera *)context)->capture;

	if (message->type != DE_TYPE_IMAGE || *message->sender || !capture || capture->worker)
		return;
	if (message->tail_length <= 1) {
		give_up_after(capture, 0,
			      "its camera module sends no pictures: set send_image_gcs");
		return;
	}
	capture->sent = (struct bytes){ xmemdup(message->tail, message->tail_length),
					message->tail_length };
	start_thread(capture);
}

static void ask_module(struct capture *capture)
{
	const struct camera *camera = capture->camera;

	/* The members are the camera, the number of pictures, and the time and distance between
	 * them. */
	de_module_send(camera->module, DE_TYPE_TAKE_PICTURES, NULL,
		       json_pack("{so si si si}", "a", json_foreign_text(camera->setup.address),
				 "b", 1, "c", 0, "d", 0));
	give_up_after(capture, FETCH_TIMEOUT_MS, "no camera module sent a picture within 5 s");
}

static void start_next(struct camera *camera)
{
	struct capture *capture = camera->next_capture;

	if (!capture || camera->capture)
		return;
	camera->capture = capture;
	camera->next_capture = NULL;
	capture->home = camera->home;
	capture->pose = camera_pose_at(camera, clock_now_ms());
	if (capture->pose.height < LEAST_LENS_HEIGHT_M)
		capture->pose.height = LEAST_LENS_HEIGHT_M;
	if (camera->setup.source == SOURCE_MODULE)
		ask_module(capture);
	else if (camera->setup.source == SOURCE_SIMULATED && !pose_is_known(&capture->pose))
		give_up_after(capture, 0,
			      "the simulated camera does not know where the vehicle is");
	else
		start_thread(capture);
}

static int speced(const json_t *json, const char *key, int most)
{
	return (int)fmin(fmax(json_get_number(json, key), 0), most);
}

void snapshots_take(struct camera *camera, struct bus_call *call)
{
	const json_t *json = bus_call_json(call);
	struct capture *capture = camera->next_capture;

	if (capture ? capture->count == MAX_ORDERS : camera->camerad->captures >= MAX_CAPTURES) {
		camera_refuse(call, 503, "too many snapshots are under way: %d %s",
			      capture ? MAX_ORDERS : MAX_CAPTURES,
			      capture ? "wait for this camera" : "cameras are busy");
		return;
	}
	if (!capture) {
		capture = camera->next_capture = NEW(struct capture);
		capture->camera = camera;
		camera->camerad->captures++;
	}
	capture->orders[capture->count++] = (struct order){
		.call = call,
		.spec = { speced(json, "width", CAMERA_MAX_SIDE),
			  speced(json, "height", CAMERA_MAX_SIDE), speced(json, "quality", 100) },
	};
	start_next(camera);
}

void snapshots_open(struct camera *camera)
{
	static const uint32_t types[] = { DE_TYPE_IMAGE, 0 };

	if (camera->setup.source == SOURCE_MODULE)
		camera->module = de_module_define(
			camera->camerad->bus,
			&(struct de_module_options){ .vehicle = camera->name,
						     .id = CAMERAD,
						     .types = types,
						     .on_message = on_module_message,
						     .context = camera });
}

void snapshots_close(struct camera *camera)
{
	struct capture *captures[] = { camera->capture, camera->next_capture };

	for (size_t i = 0; i < ARRAY_LEN(captures); i++) {
		if (!captures[i])
			continue;
		captures[i]->abandon = true;
		stop_waiting(captures[i]);
		error_set(&captures[i]->trouble, "camerad is stopping");
		end_capture(captures[i]);
	}
	camera->capture = camera->next_capture = NULL;
	de_module_free(camera->module);
}
