#include "test/bench/interfaces/world.h"

#include "libcommon/daemon/daemon.h"
#include "libcommon/flightlog/store.h"
#include "test/support/filled_history.h"
#include "test/support/network.h"
#include "test/support/rover.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* After stdio.h, which it needs. */
#include <jpeglib.h>

enum { MAX_VEHICLES = 1000, WORKERS = 6, YEAR_S = 365 * 86400 };

/* The large one is ten times the usual, or else the limit. */
static const struct {
	const char *name;
	int at[SCALES];
} sizes[] = {
	{ "vehicles", { 10, MAX_VEHICLES } },
	{ "active_jobs", { 2, 200 } },
	{ "log_entries", { 2000, 1000000 } }, /* over a year; every second one ends a job */
	{ "mission_items", { 5, 120 } },
	{ "route_points", { 4, 100 } },
	{ "fence_corners", { 4, 64 } },
	{ "exclusions", { 1, 32 } },
	{ "flight_logs", { 3, 1000 } },
	{ "flight_minutes", { 2, 200 } },
	{ "operators", { 3, 500 } },
	{ "plugins", { 2, 100 } },
	{ "picture_width", { 640, 4000 } },
	{ "detectors", { 1, 100 } }, /* with 20 sightings each */
	{ "area_corners", { 4, 32 } },
	{ "area_radius", { 50, 600 } },
	{ "routes", { 3, 500 } },
	{ "schedules", { 3, 500 } },
	{ "incidents", { 2, 150 } },
	{ "report_entries", { 5, 900 } }, /* notes, and as many photos */
	{ "stored_keys", { 5, 1000 } },
};

struct stack world;
static json_t *words;
static struct scripted_link *links[MAX_VEHICLES];

static struct {
	int listener;
	pthread_t thread;
	unsigned char *jpeg;
	unsigned long length;
} camera;

void world_set(const char *word, const char *text)
{
	json_object_set_new(words, word, json_string(text));
}

int world_size(const char *name)
{
	return (int)strtol(json_get_text(words, name), NULL, 10);
}

const char *world_text(const char *pattern)
{
	for (const char *at = pattern; (at = strchr(at, '<')); at++) {
		size_t length = strcspn(at + 1, ">");
		const json_t *word = json_object_getn(words, at + 1, length);

		if (word)
			return test_text("%.*s%s%s", (int)(at - pattern), pattern,
					 json_string_value(word), world_text(at + length + 2));
	}
	return pattern;
}

void world_print_sizes(void)
{
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++)
		printf("%-15s %5d %8d%s", sizes[i].name, sizes[i].at[SMALL], sizes[i].at[LARGE],
		       i % 3 == 2 || i + 1 == ARRAY_LEN(sizes) ? "\n" : "    ");
}

struct scripted_link *world_bystander(void)
{
	return links[0];
}

/* Corners on a circle, as pairs of degrees or of metres from home. */
static json_t *circle(struct geo_point centre, double radius, int count, bool in_degrees)
{
	json_t *corners = json_array();

	for (int i = 0; i < count; i++) {
		struct geo_point at = geo_point_towards(centre, 360.0 * i / count, radius);
		struct geo_offset offset = geo_offset_from(SCRIPTED_HOME, at);

		json_array_append_new(corners, json_pack("[ff]", in_degrees ? at.lat : offset.north,
							 in_degrees ? at.lon : offset.east));
	}
	return corners;
}

static void set_json(const char *word, json_t *value)
{
	char *text = json_to_text(value);

	world_set(word, text);
	free(text);
	json_decref(value);
}

static void draw_shapes(void)
{
	int corners = world_size("fence_corners"), points = world_size("route_points");
	json_t *exclusions = json_array(), *objects = json_array();
	const char *operands = "", *mission = "QGC WPL 110\n";

	for (int i = 0; i < world_size("exclusions"); i++)
		json_array_append_new(
			exclusions,
			circle(geo_point_towards(SCRIPTED_HOME, 11.0 * i, 850), 20, corners, true));
	set_json("fence",
		 json_pack("{so so si}", "inclusion", circle(SCRIPTED_HOME, 990, corners, true),
			   "exclusions", exclusions, "max_altitude_m", 120));
	set_json("route", circle(SCRIPTED_HOME, 60, points, false));
	set_json("area", circle(SCRIPTED_HOME, world_size("area_radius"),
				world_size("area_corners"), false));
	for (int i = 0; i < points; i++)
		operands = test_text("%s %d,%d", operands, 10 + i, 20 * (i % 2));
	world_set("points", operands);
	for (int i = 0; i + 1 < world_size("mission_items"); i++)
		mission = test_text("%s%d\t0\t3\t16\t0\t0\t0\t0\t%.7f\t8.0001\t50\t1\n", mission,
				    i + 1, 47.0001 + i * 1e-5);
	mission = test_text("%s%d\t0\t3\t20\t0\t0\t0\t0\t0\t0\t0\t1\n", mission,
			    world_size("mission_items"));
	world_set("mission", mission);
	for (int i = 0; i < 20; i++)
		json_array_append_new(objects,
				      json_pack("{ss sf s[ffff]}", "label", test_text("thing%d", i),
						"score", 0.9, "box", 0.48, 0.4, 0.52, 0.5));
	set_json("objects", objects);
	test_file(world.dir, "fence.json", world_text("<fence>"));
	test_file(world.dir, "survey.txt", mission);
	test_file(world.dir, "extra.json", "{\"id\": \"extra\", \"onboard_mode\": \"EXTRA\"}");
}

/* The newest is the long one. */
static void record_flights(void)
{
	struct flight_store *store =
		flight_store_open(test_text("%s/flights/craft", world.dir), 256 << 20);
	int64_t wall_ms = clock_wall_ms() - YEAR_S * 1000LL;

	for (int left = world_size("flight_logs"); left--; wall_ms += 3600000) {
		struct flight_record record = flight_event_of(FLIGHT_HEADER, "craft", wall_ms);

		flight_store_append(store, &record);
		for (int i = 0; i < (left ? 10 : 300 * world_size("flight_minutes")); i++) {
			record = (struct flight_record){
				FLIGHT_SAMPLE, wall_ms += 200,
				.values = { 470000000 + i, 80000000 - i, 45000, 5000 + i % 999, -35,
					    1520, i % 3600, -125, 31, i % 3600, 1184, 1250, 73 }
			};
			flight_store_append(store, &record);
		}
		record = flight_event_of(FLIGHT_END, "disarmed", wall_ms);
		flight_store_append(store, &record);
	}
	flight_store_close(store);
}

static void paint_picture(unsigned width)
{
	struct jpeg_error_mgr errors;
	struct jpeg_compress_struct jpeg = { .err = jpeg_std_error(&errors) };
	unsigned char *line = xcalloc(width, 3);

	jpeg_create_compress(&jpeg);
	camera.jpeg = NULL;
	jpeg_mem_dest(&jpeg, &camera.jpeg, &camera.length);
	jpeg.image_width = width;
	jpeg.image_height = width * 3 / 4;
	jpeg.input_components = 3;
	jpeg.in_color_space = JCS_RGB;
	jpeg_set_defaults(&jpeg);
	jpeg_start_compress(&jpeg, TRUE);
	for (unsigned y = 0; y < jpeg.image_height; y++) {
		for (unsigned x = 0; x < 3 * width; x++)
			line[x] = (unsigned char)(x / 64 + y / 16 + x * y % 31);
		jpeg_write_scanlines(&jpeg, &line, 1);
	}
	jpeg_finish_compress(&jpeg);
	jpeg_destroy_compress(&jpeg);
	free(line);
}

static void *serve_pictures(void *context UNUSED)
{
	char request[4096];

	for (int fd; (fd = accept4(camera.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd))
		if (read(fd, request, sizeof(request)) > 0 &&
		    dprintf(fd, "HTTP/1.0 200 OK\r\nContent-Length: %lu\r\n\r\n", camera.length) >
			    0)
			send(fd, camera.jpeg, camera.length, 0);
	return NULL;
}

static void start_camera(void)
{
	paint_picture((unsigned)world_size("picture_width"));
	camera.listener = network_listen("127.0.0.1:0", SOCK_STREAM);
	fcntl(camera.listener, F_SETFL, 0);
	pthread_create(&camera.thread, NULL, serve_pictures, NULL);
	process_start(world.dir, ARGS("camerad", "--url",
				      test_text("v3=http://%s/", network_name(camera.listener)),
				      "--simulate", "v4"));
}

/* The first few are for the rows to move; the others stand high enough to place what they see. */
static void start_vehicles(void)
{
	const struct process *sim = process_start(
		world.dir, ARGS("mspsim", "--airframe", "copter", "--udp", "127.0.0.1:0"));

	process_start(world.dir, ARGS("mspd", "--name", "craft", "--udp", sim->address, "--bind",
				      "127.0.0.1:0"));

	const struct process *mavlinkd = process_start(
		world.dir, ARGS("mavlinkd", "--udp", "127.0.0.1:0", "--vehicle", "1=quad"));

	process_start(world.dir, ARGS("mavsim", "--udp", mavlinkd->address, "--firmware", "copter",
				      "--home", "47.003,8.003,400"));
	rover_start_sim(world.dir, "rovesim", NULL);
	rover_start_link(world.dir, "rovesim", NULL);
	process_start(world.dir, ARGS("muster-spiral", "--vehicle", "rover"));

	json_t *names = json_array();

	for (int i = 0; i < world_size("vehicles"); i++) {
		json_array_append_new(names, json_sprintf("v%d", i));
		links[i] = scripted_link_start(world.dir, test_text("v%d", i));
		SCRIPT(links[i], vehicle->finishes = true; vehicle->seldom = i >= WORKERS;
		       vehicle->telemetry.height.above_home = i < WORKERS ? 0 : 30);
	}
	set_json("scripted", names);
	world_set("last", test_text("v%d", world_size("vehicles") - 1));
	rover_await(&world);
}

void world_start(enum scale scale, bool with_history)
{
	static const char *const plugins[] = { "patrol", "inspect", "dispatch", "search",
					       "follow" };
	const char *tiles = test_text("%s/map.mbtiles", test_folder());

	daemon_raise_descriptor_limit();
	words = json_object();
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++)
		world_set(sizes[i].name, test_text("%d", sizes[i].at[scale]));
	process_run(test_folder(),
		    ARGS("sqlite3", tiles,
			 "CREATE TABLE metadata (name, value); CREATE TABLE tiles (zoom_level, "
			 "tile_column, tile_row, tile_data); INSERT INTO tiles VALUES (0, 0, 0, "
			 "CAST(x'89504e470d0a1a0a' || zeroblob(20000) AS BLOB))"));
	world = stack_start(ARGS("--tiles", tiles));
	process_stop(world.fleetd);

	int entries = with_history ? world_size("log_entries") : sizes[2].at[SMALL];

	stack_sql(&world, test_text("PRAGMA cache_size = -500000; %s",
				    filled_history_spread_sql(1, entries, YEAR_S / entries)));
	world_set("entry_before_1000", test_text("%d", entries - 1000));
	world_set("jobs_of_v7", test_text("%d", entries / 200));
	stack_start_fleetd(&world, NULL);
	draw_shapes();
	record_flights();
	start_camera();
	for (size_t i = 0; i < ARRAY_LEN(plugins); i++) {
		process_start(world.dir, ARGS(test_text("muster-%s", plugins[i])));
		world_set(test_text("%s_token", plugins[i]),
			  stack_plugin(&world, plugins[i]).token);
	}
	start_vehicles();
}

void world_stop(void)
{
	for (int i = 0; i < world_size("vehicles"); i++)
		scripted_link_stop(links[i]);
	process_stop_all();
	shutdown(camera.listener, SHUT_RDWR);
	pthread_join(camera.thread, NULL);
	close(camera.listener);
	free(camera.jpeg);
	json_decref(words);
}
