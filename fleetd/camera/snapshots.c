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

enum { MAX_ORDERS = 64, MAX_SHOOTS = 64, DE_TYPE_TAKE_PICTURES = 1041 };

#define LEAST_LENS_HEIGHT_M 0.3

struct order {
	struct bus_call *call;
	struct wish wish;
	struct bytes jpeg; /* empty if an earlier order has the same wish */
};

/* While the thread runs, it owns all but `abandon`. */
struct shoot {
	struct camera *camera;
	size_t count;
	struct order orders[MAX_ORDERS];

	struct pose pose;
	struct geo_point home;
	struct bytes sent;
	struct error trouble;

	struct event *timer;   /* ends the wait for a module's picture */
	struct worker *worker; /* one for each shoot, so that a slow camera delays no other */
	atomic_bool abandon;
};

static struct order *first_like(struct shoot *shoot, struct wish wish)
{
	struct order *order = shoot->orders;

	while (order->wish.width != wish.width || order->wish.height != wish.height ||
	       order->wish.quality != wish.quality)
		order++;
	return order;
}

static struct bytes draw(const struct shoot *shoot, struct wish wish)
{
	const struct mount *mount = &shoot->camera->setup.mount;
	const struct optics optics = optics_of(mount, &shoot->pose);
	int larger = wish.width || wish.height ? 2 : 1;
	int width = larger * (int)mount->width, height = larger * (int)mount->height;

	picture_fit(wish, &width, &height);

	struct picture picture = picture_new(width, height);

	scene_paint(&shoot->camera->camerad->settings->scene, (double)clock_now_ms() / 1000,
		    &optics, shoot->home, &picture);

	struct bytes jpeg = picture_to_jpeg(&picture, wish.quality);

	free(picture.rgb);
	return jpeg;
}

static void develop(void *context)
{
	struct shoot *shoot = context;
	const struct camera_setup *setup = &shoot->camera->setup;
	bool ok = setup->source != SOURCE_URL ||
		  fetch_picture(setup->address, &shoot->abandon, &shoot->sent, &shoot->trouble);

	for (size_t i = 0; ok && i < shoot->count && !shoot->abandon; i++) {
		struct order *order = &shoot->orders[i];

		if (first_like(shoot, order->wish) != order)
			continue;
		if (setup->source == SOURCE_SIMULATED)
			order->jpeg = draw(shoot, order->wish);
		else
			ok = picture_develop(shoot->sent, order->wish, &order->jpeg,
					     &shoot->trouble);
	}
}

static void deliver(struct shoot *shoot, struct order *order)
{
	const struct bytes *jpeg = &first_like(shoot, order->wish)->jpeg;
	struct camerad *camerad = shoot->camera->camerad;

	camerad->snapshots++;
	camerad->failed_snapshots += !jpeg->data || jpeg->length > BUS_MAX_PAYLOAD;
	if (!jpeg->data)
		camera_refuse(order->call, 502, "%s: %s", shoot->camera->name, shoot->trouble.text);
	else if (jpeg->length > BUS_MAX_PAYLOAD)
		camera_refuse(order->call, 422,
			      "the picture is over 4 MiB: ask for a smaller width or quality");
	else
		bus_answer(order->call, jpeg->data, jpeg->length);
}

static void stop_waiting(struct shoot *shoot)
{
	worker_free(shoot->worker);
	shoot->worker = NULL;
	if (shoot->timer)
		event_free(shoot->timer);
	shoot->timer = NULL;
}

static void end_shoot(struct shoot *shoot)
{
	for (size_t i = 0; i < shoot->count; i++)
		deliver(shoot, &shoot->orders[i]);
	for (size_t i = 0; i < shoot->count; i++)
		free(shoot->orders[i].jpeg.data);
	shoot->camera->camerad->shoots--;
	free(shoot->sent.data);
	free(shoot);
}

static void start_next(struct camera *camera);

static void finish_shoot(void *context)
{
	struct shoot *shoot = context;
	struct camera *camera = shoot->camera;

	if (shoot->abandon)
		return;
	stop_waiting(shoot);
	if (*shoot->trouble.text && !*camera->trouble.text)
		log_warning("%s: %s", camera->name, shoot->trouble.text);
	camera->trouble = shoot->trouble;
	camera->shoot = NULL;
	end_shoot(shoot);
	start_next(camera);
}

static void on_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	finish_shoot(context);
}

static void give_up_after(struct shoot *shoot, int64_t delay_ms, const char *why)
{
	stop_waiting(shoot);
	error_set(&shoot->trouble, "%s", why);
	shoot->timer = must(evtimer_new(shoot->camera->camerad->base, on_timeout, shoot));
	timer_after(shoot->timer, delay_ms);
}

static void start_thread(struct shoot *shoot)
{
	struct error error;

	stop_waiting(shoot);
	shoot->trouble = (struct error){ 0 };
	shoot->worker = worker_new(shoot->camera->camerad->base, &error);
	if (shoot->worker)
		worker_submit(shoot->worker, develop, finish_shoot, shoot);
	else
		give_up_after(shoot, 0, error.text);
}

/* The stock module answers only by sending the picture to all, with nothing that ties it to a
 * request. */
static void on_module_message(void *context, const struct de_envelope *message)
{
	struct shoot *shoot = ((struct camera *)context)->shoot;

	if (message->type != DE_TYPE_IMAGE || *message->sender || !shoot || shoot->worker)
		return;
	if (message->tail_length <= 1) {
		give_up_after(shoot, 0, "its camera module sends no pictures: set send_image_gcs");
		return;
	}
	shoot->sent = (struct bytes){ xmemdup(message->tail, message->tail_length),
				      message->tail_length };
	start_thread(shoot);
}

static void ask_module(struct shoot *shoot)
{
	const struct camera *camera = shoot->camera;

	/* The camera, how many pictures, and the time and the distance between them. */
	de_module_send(camera->module, DE_TYPE_TAKE_PICTURES, NULL,
		       json_pack("{so si si si}", "a", json_foreign_text(camera->setup.address),
				 "b", 1, "c", 0, "d", 0));
	give_up_after(shoot, FETCH_TIMEOUT_MS, "no camera module sent a picture within 5 s");
}

static void start_next(struct camera *camera)
{
	struct shoot *shoot = camera->next_shoot;

	if (!shoot || camera->shoot)
		return;
	camera->shoot = shoot;
	camera->next_shoot = NULL;
	shoot->home = camera->home;
	shoot->pose = camera_pose_at(camera, clock_now_ms());
	if (shoot->pose.height < LEAST_LENS_HEIGHT_M)
		shoot->pose.height = LEAST_LENS_HEIGHT_M;
	if (camera->setup.source == SOURCE_MODULE)
		ask_module(shoot);
	else if (camera->setup.source == SOURCE_SIMULATED && !pose_is_known(&shoot->pose))
		give_up_after(shoot, 0, "the simulated camera does not know where the vehicle is");
	else
		start_thread(shoot);
}

static int wished(const json_t *json, const char *key, int most)
{
	return (int)fmin(fmax(json_get_number(json, key), 0), most);
}

void snapshots_take(struct camera *camera, struct bus_call *call)
{
	const json_t *json = bus_call_json(call);
	struct shoot *shoot = camera->next_shoot;

	if (shoot ? shoot->count == MAX_ORDERS : camera->camerad->shoots >= MAX_SHOOTS) {
		camera_refuse(call, 503, "too many snapshots are under way: %d %s",
			      shoot ? MAX_ORDERS : MAX_SHOOTS,
			      shoot ? "wait for this camera" : "cameras are busy");
		return;
	}
	if (!shoot) {
		shoot = camera->next_shoot = NEW(struct shoot);
		shoot->camera = camera;
		camera->camerad->shoots++;
	}
	shoot->orders[shoot->count++] = (struct order){
		.call = call,
		.wish = { wished(json, "width", CAMERA_MAX_SIDE),
			  wished(json, "height", CAMERA_MAX_SIDE), wished(json, "quality", 100) },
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
	struct shoot *shoots[] = { camera->shoot, camera->next_shoot };

	for (size_t i = 0; i < ARRAY_LEN(shoots); i++) {
		if (!shoots[i])
			continue;
		shoots[i]->abandon = true;
		stop_waiting(shoots[i]);
		error_set(&shoots[i]->trouble, "camerad is stopping");
		end_shoot(shoots[i]);
	}
	camera->shoot = camera->next_shoot = NULL;
	de_module_free(camera->module);
}
