/* Pictures from each kind of camera, through camerad, fleetd and fleetctl. */
#include "fleetd/camera/picture.h"
#include "test/support/de_peer.h"
#include "test/support/network.h"
#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <png.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#define PASSWORD "s3cr%40t"
#define AUTHORIZED "Authorization: Basic Y2FtOnMzY3JAdA=="

static struct stack stack;
static struct scripted_link *link1;
static struct process *camerad;

static void start(const char *const *camerad_argv)
{
	if (!stack.dir)
		stack = stack_start(NULL);
	link1 = scripted_link_start(stack.dir, "quad1");
	camerad = process_start(stack.dir, camerad_argv);
	WAIT_UNTIL(api_call(&stack.admin, "GET", "/drones/quad1/sightings", NULL).status == 200,
		   20);
}

static void finish(void)
{
	scripted_link_stop(link1);
	process_stop_all();
}

/* Red on the left, and blue on the right. */
static struct picture test_card(void)
{
	struct picture card = picture_new(800, 400);

	for (int i = 0; i < card.width * card.height; i++)
		card.rgb[3 * i + (i % card.width < card.width / 2 ? 0 : 2)] = 255;
	return card;
}

static struct picture decode(const char *path)
{
	struct jpeg_decompress_struct jpeg;
	struct jpeg_error_mgr errors;
	FILE *file = must(fopen(path, "rb"));

	jpeg.err = jpeg_std_error(&errors);
	jpeg_create_decompress(&jpeg);
	jpeg_stdio_src(&jpeg, file);
	jpeg_read_header(&jpeg, TRUE);
	jpeg_start_decompress(&jpeg);

	struct picture picture = picture_new((int)jpeg.output_width, (int)jpeg.output_height);

	for (int y = 0; y < picture.height; y++)
		jpeg_read_scanlines(&jpeg, &(JSAMPROW){ picture.rgb + 3 * y * picture.width }, 1);
	ck_assert_int_eq(errors.num_warnings, 0);
	jpeg_destroy_decompress(&jpeg);
	fclose(file);
	return picture;
}

static void expect_card(const char *path, int width, int height)
{
	struct picture picture = decode(path);
	const uint8_t *last = picture.rgb + 3 * (width * height - 1);

	ck_assert(picture.width == width && picture.height == height);
	ck_assert(picture.rgb[0] > 240 && picture.rgb[2] < 15 && last[0] < 15 && last[2] > 240);
	free(picture.rgb);
}

static void expect_bytes(const char *path, struct bytes wanted)
{
	static uint8_t bytes[1 << 16];
	FILE *file = must(fopen(path, "rb"));

	ck_assert_int_eq(fread(bytes, 1, sizeof(bytes), file), wanted.length);
	ck_assert(memcmp(bytes, wanted.data, wanted.length) == 0);
	fclose(file);
}

static const char *out(void)
{
	return test_text("%s/out.jpg", stack.dir);
}

#define SNAPSHOT(...) ARGS("fleetctl", "snapshot", "quad1", __VA_ARGS__)

static void expect_done(const char *const *argv)
{
	struct outcome run = process_run(stack.dir, argv);

	ck_assert_msg(run.status == 0, "%s", run.output);
}

static void expect_refusal(const struct api *api, const char *path, int status, const char *cause)
{
	ASSERT_CONTAINS(json_get_text(API_EXPECT(api, status, "GET", path, NULL), "detail"), cause);
}

/* A web camera that wants a password, and answers by the path. */
static struct {
	int fd;
	struct bytes jpeg;
} web;

static void answer_web(int fd, const char *request)
{
	bool streams = strstr(request, "/stream");
	size_t length = strstr(request, "/cut") ? web.jpeg.length / 2 : web.jpeg.length;

	if (!strstr(request, AUTHORIZED)) {
		dprintf(fd, "HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=\"c\"\r\n\r\n");
	} else if (strstr(request, "/page")) {
		dprintf(fd, "HTTP/1.0 200 OK\r\n\r\n<html>Welcome</html>");
	} else {
		dprintf(fd, "HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n%s",
			streams ? "multipart/x-mixed-replace;boundary=b" : "image/jpeg",
			streams ? "--b\r\nContent-Type: image/jpeg\r\n\r\n" : "");
		for (size_t at = 0; at < length; at += 999)
			send(fd, web.jpeg.data + at, length - at < 999 ? length - at : 999,
			     MSG_NOSIGNAL);
		/* A stream never ends by itself. */
		if (streams)
			recv(fd, &(char){ 0 }, 1, 0);
	}
}

static void *serve_web(void *unused UNUSED)
{
	for (int fd; (fd = accept4(web.fd, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd)) {
		char request[2048] = "";

		if (recv(fd, request, sizeof(request) - 1, 0) > 0)
			answer_web(fd, request);
	}
	return NULL;
}

static const struct {
	const char *password, *path, *cause;
} web_cases[] = {
	{ PASSWORD, "/still.jpg?channel=1", NULL },	 { PASSWORD, "/stream", NULL },
	{ "s3crook", "/still.jpg", "user or password" }, { PASSWORD, "/cut", "damaged" },
	{ PASSWORD, "/page", "no JPEG or PNG" },
};

START_TEST(a_web_camera_is_read_and_its_password_is_never_shown)
{
	struct picture card = test_card();
	pthread_t thread;

	web.jpeg = picture_to_jpeg(&card, 93);
	web.fd = network_listen_blocking();
	pthread_create(&thread, NULL, serve_web, NULL);

	const char *url = test_text("\xef\xbb\xbfhttp://cam:%s@%s%s\r\n", web_cases[_i].password,
				    network_name(web.fd), web_cases[_i].path);

	start(ARGS("camerad", "--log-level", "debug", "--url-file",
		   test_text("quad1=%s", test_file(test_folder(), "url", url))));
	if (web_cases[_i].cause) {
		expect_refusal(&stack.admin, "/drones/quad1/snapshot", 502, web_cases[_i].cause);
		ASSERT_CONTAINS(process_run(stack.dir, ARGS("fleetctl", "cameras")).output,
				web_cases[_i].cause);
	} else {
		expect_done(SNAPSHOT(out()));
		expect_bytes(out(), web.jpeg);
		expect_done(SNAPSHOT(out(), "--width", "300", "--height", "300"));
		expect_card(out(), 300, 150);
	}
	ck_assert(!strstr(api_call(&stack.admin, "GET", "/cameras", NULL).text, "s3cr"));
	ck_assert(!process_printed(camerad, "s3cr"));
	finish();
	shutdown(web.fd, SHUT_RDWR);
	pthread_join(thread, NULL);
	free(web.jpeg.data);
	free(card.rgb);
}

static const char *const bad_flags[][3] = {
	{ "--url", "quad1=http://cam:s3cret@127.0.0.1/", "--url-file" },
	{ "--url", "http://127.0.0.1/?pwd=s3cret", "--url-file" },
	{ "--url-file", "quad1=http://cam:s3cret@127.0.0.1/", "name of a file" },
	{ "--url", "quad1=rtsp://127.0.0.1/s3cret", "must start with http" },
	{ "--mount", "quad1=45", "PITCH,HFOV" },
	{ "--sim-target", "dog:47,8", "person or car" },
};

START_TEST(a_bad_flag_is_refused_without_repeating_a_secret)
{
	struct outcome run = process_run(
		test_folder(), ARGS("camerad", "--check", bad_flags[_i][0], bad_flags[_i][1]));

	ck_assert_int_eq(run.status, 2);
	ASSERT_CONTAINS(run.output, bad_flags[_i][2]);
	ck_assert(!strstr(run.output, "s3cr"));
}

/* The stock module sends a PNG. */
START_TEST(a_droneengage_camera_module_is_asked_for_a_picture)
{
	static const char head[] = "{\"ty\":\"uv\",\"mt\":1006,\"GU\":\"cam\",\"ms\":{\"lat\":0}}";
	static uint8_t message[1 << 16];
	struct picture card = test_card();
	png_image png = { .version = PNG_IMAGE_VERSION,
			  .width = card.width,
			  .height = card.height,
			  .format = PNG_FORMAT_RGB };
	png_alloc_size_t length = sizeof(message) - sizeof(head);

	memcpy(message, head, sizeof(head));
	ck_assert(png_image_write_to_memory(&png, message + sizeof(head), &length, 0, card.rgb, 0,
					    NULL));
	stack.dir = test_folder();
	stack.brokerd =
		process_start(stack.dir, ARGS("brokerd", "--de-listen", "127.0.0.1:0=quad1"));
	stack_start_fleetd(&stack, NULL);
	start(ARGS("camerad", "--module", "quad1=front"));

	struct de_peer *module = de_peer_join(stack.brokerd->address, "cam", "camera", "[1041]");
	struct process *asker = process_spawn(stack.dir, SNAPSHOT(out(), "--width", "400"));

	WAIT_UNTIL(strstr(de_peer_receive(module), "1041"), 20);
	ASSERT_CONTAINS(module->message, "{\"a\":\"front\",\"b\":1,\"c\":0,\"d\":0}");
	de_peer_send_bytes(module, message, sizeof(head) + length, 1000);
	ck_assert_msg(process_wait(asker) == 0, "%s", process_output(asker));
	expect_card(out(), 400, 200);
	de_peer_close(module);
	expect_refusal(&stack.admin, "/drones/quad1/snapshot", 502, "no camera module sent");
	free(card.rgb);
	finish();
}

START_TEST(the_simulated_camera_shows_the_target_where_the_detector_says)
{
	start(ARGS("camerad", "--simulate", "quad1", "--sim-target", "person:47.00003,8.00015"));
	SCRIPT(link1, vehicle->telemetry.height.above_home = 12);
	WAIT_UNTIL(json_array_size(API_GET(&stack.admin, "/sightings")), 20);
	expect_done(SNAPSHOT(out()));

	const json_t *box =
		json_object_get(json_array_get(API_GET(&stack.admin, "/sightings"), 0), "box");
	struct picture picture = decode(out());
	double edges[4];

	ck_assert(json_unpack((json_t *)box, "[FFFF]", edges, edges + 1, edges + 2, edges + 3) ==
		  0);

	int x = (int)(picture.width * (edges[0] + edges[2]) / 2);
	int y = (int)(picture.height * (0.6 * edges[1] + 0.4 * edges[3]));
	const uint8_t *jacket = picture.rgb + 3 * (y * picture.width + x);

	ck_assert_msg(jacket[0] > 160 && jacket[1] < 125 && jacket[2] < 70, "%d %d %d", jacket[0],
		      jacket[1], jacket[2]);
	free(picture.rgb);
	finish();
}

START_TEST(a_vehicle_without_a_camera_says_so)
{
	start(ARGS("camerad"));
	expect_refusal(&stack.admin, "/drones/quad1/snapshot", 404, "quad1 has no camera");
	expect_refusal(&stack.admin, "/drones/quad1/snapshot?width=wide", 422, "width");
	expect_refusal(&(struct api){ stack.admin.url, NULL }, "/drones/quad1/snapshot", 401,
		       "token");
	process_stop(camerad);
	expect_refusal(&stack.admin, "/drones/quad1/snapshot", 404, "camerad is not running");
	ck_assert_int_eq(json_array_size(API_GET(&stack.admin, "/cameras")), 0);
	finish();
}

START_TEST(a_plugins_camera_url_opens_only_the_camera_of_its_job)
{
	start(ARGS("camerad", "--simulate", "quad1"));

	const struct api nobody = { stack.admin.url, NULL };
	const char *said =
		process_run(stack.dir, ARGS("fleetctl", "cameras", "--url-for", "patrol")).output;

	ASSERT_CONTAINS(said, test_text("CAMERA_URL=%s/api/v1/camera/", stack.admin.url));

	const char *key = test_text("%.64s", strrchr(said, '/') + 1);
	const char *path = test_text("/camera/%s/snapshot?topic=/quad1/camera&width=64", key);

	expect_refusal(&nobody, path, 403, "patrol has no job on quad1");
	process_start(stack.dir, ARGS("muster-patrol"));
	WAIT_UNTIL(api_call(&stack.admin, "POST", "/drones/quad1/job",
			    "{\"plugin\":\"patrol\",\"args\":{\"route\":[[9,9]]}}")
				   .status == 200,
		   20);
	ck_assert_mem_eq(api_call(&nobody, "GET", path, NULL).text, "\xff\xd8", 2);
	expect_refusal(&nobody, test_text("/camera/%.63sx/snapshot?topic=/quad1/camera", key), 403,
		       "not known");
	expect_refusal(&(struct api){ stack.admin.url, key }, "/drones", 401, "not known");

	const struct api plugin = stack_plugin(&stack, "patrol");

	expect_refusal(&plugin, "/cameras/access/patrol", 403, "admin");
	ck_assert(!process_printed(stack.fleetd, key));
	finish();
}

TEST_MAIN(60, EACH(a_web_camera_is_read_and_its_password_is_never_shown, web_cases),
	  EACH(a_bad_flag_is_refused_without_repeating_a_secret, bad_flags),
	  ONCE(a_droneengage_camera_module_is_asked_for_a_picture),
	  ONCE(the_simulated_camera_shows_the_target_where_the_detector_says),
	  ONCE(a_vehicle_without_a_camera_says_so),
	  ONCE(a_plugins_camera_url_opens_only_the_camera_of_its_job))
