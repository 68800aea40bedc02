/* From boxes to places on the ground, tracks and sightings. */
#include "fleetd/camera/scene.h"
#include "fleetd/camera/tracker.h"
#include "test/support/test.h"

#include <math.h>

#define HOME ((struct geo_point){ 47, 8 })
#define EPOCH_MS 1798761600000

/* Worked out by hand for 30 m of height and a camera 45 degrees down, 90 across and square. */
static const struct cast {
	double roll, pitch, heading, x, y;
	double north, east; /* NAN for no ground */
} casts[] = {
	{ 0, 0, 0, 0.5, 0.5, 30, 0 },
	{ 0, 0, 90, 0.5, 0.5, 0, 30 },
	{ 0, 0, 0, 0.5, 1, 0, 0 },
	{ 0, 0, 0, 1, 0.5, 30, 42.43 },
	{ 0, 0, 180, 1, 0.5, -30, -42.43 },
	{ 0, -15, 0, 0.5, 0.5, 17.32, 0 },
	{ 30, 0, 0, 0.5, 0.5, 34.64, -17.32 },
	{ 0, 10, 0, 0.5, 0, NAN, NAN },
	{ 0, 0, 0, 0.5, 0.05, NAN, NAN },
	{ 0, 0, NAN, 0.5, 0.5, NAN, NAN },
};

START_TEST(a_spot_is_cast_with_the_measured_attitude)
{
	const struct cast *row = &casts[_i];
	const struct optics optics =
		optics_of(&(struct mount){ 45, 90, 100, 100, NAN },
			  &(struct pose){ HOME, 30, row->roll, row->pitch, row->heading });
	struct geo_point ground;
	double range;

	ck_assert_int_eq(optics_cast(&optics, (struct spot){ row->x, row->y }, &ground, &range),
			 !isnan(row->north));
	if (isnan(row->north))
		return;
	ck_assert_double_eq_tol(geo_offset_from(HOME, ground).north, row->north, 0.02);
	ck_assert_double_eq_tol(geo_offset_from(HOME, ground).east, row->east, 0.02);
}

START_TEST(a_low_camera_places_nothing_near_its_horizon)
{
	const struct optics optics = optics_of(&(struct mount){ 0, 90, 100, 100, 1 },
					       &(struct pose){ HOME, .height = 1 });
	struct geo_point ground;
	double range;

	ck_assert(optics_cast(&optics, (struct spot){ 0.5, 0.55 }, &ground, &range));
	ck_assert_double_eq_tol(geo_distance(HOME, ground), 10, 0.01);
	ck_assert(!optics_cast(&optics, (struct spot){ 0.5, 0.52 }, &ground, &range));
}

static const struct {
	const char *json, *cause;
} bad_frames[] = {
	{ "{}", "objects" },
	{ "{\"objects\":[7]}", "object 1" },
	{ "{\"objects\":[{\"label\":\"car\",\"score\":87,\"box\":[0,0,1,1]}]}", "score" },
	{ "{\"objects\":[{\"label\":\"car\",\"score\":1,\"box\":[10,10,90,90]}]}", "fractions" },
	{ "{\"objects\":[{\"label\":\"car\",\"score\":1,\"box\":[0.5,0.5,0.1,0.1]}]}",
	  "left, top" },
	{ "{\"objects\":[],\"camera\":{\"width\":1920}}", "both width and height" },
	{ "{\"objects\":[],\"age_s\":9}", "age_s" },
};

START_TEST(a_bad_frame_is_refused_with_the_cause)
{
	json_t *json = json_loads(bad_frames[_i].json, 0, NULL);
	struct frame frame;
	struct error error;

	ck_assert(!frame_from_json(json, &MOUNT_DEFAULT, &frame, &error));
	ASSERT_CONTAINS(error.text, bad_frames[_i].cause);
	json_decref(json);
}

START_TEST(a_crowded_frame_keeps_its_best_objects)
{
	json_t *json = json_pack("{s[]}", "objects");
	struct frame frame;
	struct error error;

	for (int i = 0; i < 50; i++)
		json_array_append_new(json_object_get(json, "objects"),
				      json_pack("{ss sf s[ffff]}", "label", "car", "score",
						(i * 7 % 50) / 100.0, "box", -0.01, 0.0, 0.5, 0.5));
	ck_assert(frame_from_json(json, &MOUNT_DEFAULT, &frame, &error));
	ck_assert_int_eq(frame.count, FRAME_MAX_OBJECTS);
	for (int i = 0; i < FRAME_MAX_OBJECTS; i++)
		ck_assert_double_eq(frame.objects[i].score, (49 - i) / 100.0);
	ck_assert_double_eq(frame.objects[0].box.left, 0);
	json_decref(json);
}

static struct tracker tracker;

static struct object at(const char *label, double north)
{
	struct object object = { .score = 0.8, .located = true, .range = 20 };

	object.ground = geo_point_at(HOME, (struct geo_offset){ north, 0 });
	TEXT_SET(object.label, "%s", label);
	return object;
}

static struct object see(int64_t now_ms, const char *label, double north)
{
	struct frame frame = { .count = 1, .objects = { at(label, north) } };

	tracker_take(&tracker, &frame, (struct moment){ now_ms, EPOCH_MS + now_ms });
	return frame.objects[0];
}

static void confirm(int64_t from_ms, const char *label, double north)
{
	ck_assert(!see(from_ms, label, north).confirmed);
	ck_assert(!see(from_ms + 100, label, north).confirmed);
	ck_assert(see(from_ms + 200, label, north).confirmed);
}

START_TEST(three_near_hits_in_four_seconds_confirm)
{
	see(1000, "person", 0);
	see(3500, "person", 0);
	ck_assert(!see(6000, "person", 0).confirmed);
	ck_assert(!see(6100, "person", 5.1).confirmed);
	ck_assert(!see(6200, "car", 0).confirmed);
	ck_assert_int_eq(tracker.sighting_count, 0);
	ck_assert(see(6300, "person", -4.9).confirmed);
	ck_assert_int_eq(tracker.sighting_count, 1);
	ck_assert_int_eq(tracker.sightings[0].frames, 4);
	ck_assert_int_eq(tracker.sightings[0].first_ms, EPOCH_MS + 1000);
	tracker_clear(&tracker);
}

START_TEST(a_thing_seen_again_is_the_same_sighting)
{
	confirm(1000, "car", 0);
	confirm(5000, "truck", 7);
	ck_assert_int_eq(tracker.last_sighting, 1);
	confirm(9000, "person", 7);
	confirm(13000, "car", 16);
	ck_assert_int_eq(tracker.sighting_count, 3);
	tracker_expire(&tracker, (struct moment){ 609300, EPOCH_MS + 609300 });
	ck_assert_int_eq(tracker.sighting_count, 1);
	ck_assert_int_eq(tracker.sightings[0].number, 3);
	tracker_clear(&tracker);
}

START_TEST(two_who_walk_side_by_side_keep_their_tracks)
{
	for (int step = 0; step < 100; step++) {
		struct frame frame = { .count = 2 };

		frame.objects[step % 2] = at("person", 0.4 * step);
		frame.objects[1 - step % 2] = at("person", 0.4 * step + 3);
		tracker_take(&tracker, &frame, (struct moment){ 1 + 250 * step, EPOCH_MS });
		ck_assert_int_eq(frame.objects[step % 2].track, 1);
		ck_assert_int_eq(frame.objects[1 - step % 2].track, 2);
	}
	ck_assert_double_gt(geo_offset_from(HOME, tracker.sightings[0].ground).north, 38);
	tracker_clear(&tracker);
}

START_TEST(the_sighting_unseen_for_longest_gives_way)
{
	for (int i = 0; i < MAX_SIGHTINGS + 5; i++)
		confirm(1 + 1000 * i, "person", 20 * i);
	ck_assert_int_eq(tracker.sighting_count, MAX_SIGHTINGS);
	ck_assert_int_eq(tracker.sightings[0].number, 6);
	tracker_clear(&tracker);
}

START_TEST(the_simulated_detector_sees_only_what_is_in_view)
{
	const struct geo_point place = geo_point_at(HOME, (struct geo_offset){ 25, 12 });
	const struct scene scene = { 1, { { ACTOR_PERSON, place, 0, 0 } } };
	const struct pose facing = { HOME, 30, 8, -5, 10 }, away = { HOME, 30, 0, 0, 190 };
	json_t *seen = scene_detect(&scene, 1, &MOUNT_DEFAULT, &facing);
	json_t *unseen = scene_detect(&scene, 1, &MOUNT_DEFAULT, &away);
	struct frame frame;
	struct error error;

	ck_assert(frame_from_json(seen, &MOUNT_DEFAULT, &frame, &error));
	frame_locate(&frame, &facing);
	ck_assert(frame.count == 1 && frame.objects[0].located);
	ck_assert_double_lt(geo_distance(frame.objects[0].ground, place), 1);
	ck_assert_int_eq(json_array_size(json_object_get(unseen, "objects")), 0);
	json_decref(seen);
	json_decref(unseen);
}

TEST_MAIN(20, EACH(a_spot_is_cast_with_the_measured_attitude, casts),
	  ONCE(a_low_camera_places_nothing_near_its_horizon),
	  EACH(a_bad_frame_is_refused_with_the_cause, bad_frames),
	  ONCE(a_crowded_frame_keeps_its_best_objects),
	  ONCE(three_near_hits_in_four_seconds_confirm),
	  ONCE(a_thing_seen_again_is_the_same_sighting),
	  ONCE(two_who_walk_side_by_side_keep_their_tracks),
	  ONCE(the_sighting_unseen_for_longest_gives_way),
	  ONCE(the_simulated_detector_sees_only_what_is_in_view))
