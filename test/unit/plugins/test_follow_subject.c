#include "plugins/follow/subject.h"
#include "test/support/test.h"

static json_t *track(int id, const char *label, double north, double last_seen)
{
	return json_pack("{si ss s{sf sf} sf}", "id", id, "label", label, "ground", "north", north,
			 "east", 0.0, "last_seen", last_seen);
}

static bool hear(struct subject *subject, double now_s, json_t *first, json_t *second)
{
	json_t *frame = json_pack("{s[o o*]}", "tracks", first, second);
	bool seen = subject_update(subject, frame, now_s);

	json_decref(frame);
	return seen;
}

START_TEST(follow_keeps_to_its_own_track_and_finds_it_again_nearby)
{
	struct subject subject = { .label = "person", .path = json_array() };

	ck_assert(!hear(&subject, 0, track(1, "car", 0, 0), track(2, "person", 16, 0)));
	ck_assert(hear(&subject, 1, track(2, "person", 14, 0), track(3, "person", -9, 0)));
	ck_assert_int_eq(subject.track, 3);
	ck_assert(!hear(&subject, 2, track(2, "person", -9, 0), track(3, "person", -9, 1)));
	ck_assert(hear(&subject, 3, track(2, "person", -9, 0), track(3, "person", -13, 0)));
	ck_assert_double_eq(subject.place.north, -13);
	ck_assert(!hear(&subject, 7, track(4, "person", -33, 0), NULL));
	ck_assert(hear(&subject, 13, track(4, "person", -33, 0), NULL));
	ck_assert_double_eq(subject.walked, 24);
	json_decref(subject.path);
}

START_TEST(a_long_path_is_thinned_and_keeps_its_length)
{
	struct subject subject = { .label = "car", .path = json_array() };

	for (int i = 0; i <= 5000; i++)
		hear(&subject, i, track(1, "car", 4 * i, 0), NULL);
	ck_assert_double_eq(subject.walked, 20000);
	ck_assert(json_array_size(subject.path) > 400 && json_array_size(subject.path) < 1000);
	json_decref(subject.path);
}

TEST_MAIN(20, ONCE(follow_keeps_to_its_own_track_and_finds_it_again_nearby),
	  ONCE(a_long_path_is_thinned_and_keeps_its_length))
