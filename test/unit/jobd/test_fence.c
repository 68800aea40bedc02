#include "jobd/service/fence_check.h"
#include "test/support/test.h"

#include <math.h>
#include <stdlib.h>

static struct geo_point home = { 47, 8 };
static struct fence fence;
static struct error error;

static struct geo_point at(double north, double east)
{
	return geo_point_at(home, (struct geo_offset){ north, east });
}

#define RING(...) \
	ring((const double[]){ __VA_ARGS__ }, ARRAY_LEN(((const double[]){ __VA_ARGS__ })))

static json_t *ring(const double *metres, size_t count)
{
	json_t *json = json_array();

	for (size_t i = 0; i < count; i += 2) {
		struct geo_point point = at(metres[i], metres[i + 1]);

		json_array_append_new(json, json_pack("[ff]", point.lat, point.lon));
	}
	return json;
}

/* 400 m square, less a notch from the north; a wall 20 cm thick stands 100 m east of home. */
static void set_fence(void)
{
	json_t *json = json_pack(
		"{so s[o]}", "inclusion",
		RING(-200, -200, 200, -200, 200, -120, 50, -100, 200, -80, 200, 200, -200, 200),
		"exclusions", RING(-20, 100, 20, 100, 20, 100.2, -20, 100.2));

	ck_assert_msg(fence_from_json(json, &fence, &error), "%s", error.text);
	json_decref(json);
}

static const char *verdict(const struct vehicle_place *vehicle, const struct command *command)
{
	return fence_allows_command(&fence, vehicle, command, &error) ? "cleared" : error.text;
}

static struct vehicle_place flying_at(double north, double east)
{
	return (struct vehicle_place){ at(north, east), home, 30, NAN, 400, false };
}

static const struct {
	enum command_kind kind;
	double from[2], to[2], height, radius;
	const char *verdict;
} targets[] = {
	{ COMMAND_GOTO, { 0, 0 }, { 100, 100 }, 60, 0, "cleared" },
	{ COMMAND_GOTO, { 0, 0 }, { 100, 100 }, 60.5, 0, "above the geofence's ceiling of 60 m" },
	{ COMMAND_GOTO, { 0, 0 }, { 201, 0 }, 30, 0, "the target is outside" },
	{ COMMAND_GOTO, { 0, 0 }, { 2e6, 0 }, 30, 0, "the target is outside" },
	{ COMMAND_GOTO, { 0, 0 }, { 197.1, 0 }, 30, 0, "within 3 m" },
	{ COMMAND_GOTO, { 0, 0 }, { 196.9, 0 }, 30, 0, "cleared" },
	{ COMMAND_GOTO, { 0, 0 }, { 0, 100.1 }, 30, 0, "is in exclusion zone 1" },
	{ COMMAND_GOTO, { 0, 0 }, { 0, 151 }, 30, 0, "the way there crosses exclusion zone 1" },
	{ COMMAND_GOTO, { 90, 150 }, { 0, 150 }, 30, 0, "the trip home crosses" },
	{ COMMAND_GOTO, { 51, -150 }, { 51, 0 }, 30, 0, "the way there leaves" },
	{ COMMAND_GOTO, { 49, -150 }, { 49, 0 }, 30, 0, "cleared" },
	{ COMMAND_GOTO, { NAN, NAN }, { 10, 0 }, 30, 0, "has no position" },
	{ COMMAND_ARM, { NAN, NAN }, { 0, 0 }, 30, 0, "has no position" },
	{ COMMAND_RETURN_HOME, { NAN, NAN }, { 0, 0 }, 500, 0, "cleared" },
	{ COMMAND_DISARM, { NAN, NAN }, { 0, 0 }, 500, 0, "cleared" },
	{ COMMAND_TAKEOFF, { 0, 0 }, { 0, 0 }, 61, 0, "the altitude is 61 m" },
	{ COMMAND_TAKEOFF, { 0, 100.1 }, { 0, 0 }, 10, 0, "the climb crosses" },
	{ COMMAND_ORBIT, { 0, 0 }, { -150, 0 }, 30, 46, "cleared" },
	{ COMMAND_ORBIT, { 0, 0 }, { -150, 0 }, 30, 51, "the orbit leaves" },
	{ COMMAND_ORBIT, { 0, 0 }, { 0, 90 }, 30, 40, "takes in part of exclusion zone 1" },
	{ COMMAND_ORBIT, { 60, 160 }, { 60, 160 }, 30, 10, "cleared" },
	{ COMMAND_ORBIT, { 60, 160 }, { 60, 160 }, 30, 30, "the trip home crosses" },
};

START_TEST(targets_are_checked_exactly)
{
	struct command command = command_of(targets[_i].kind);

	/* The second place straddles the date line. */
	for (int place = 0; place < 2; place++) {
		home = place ? (struct geo_point){ -17, 179.9995 } : (struct geo_point){ 47, 8 };
		set_fence();

		struct vehicle_place vehicle = flying_at(targets[_i].from[0], targets[_i].from[1]);

		command.target = at(targets[_i].to[0], targets[_i].to[1]);
		command.height = targets[_i].height;
		command.radius = targets[_i].radius;
		ASSERT_CONTAINS(verdict(&vehicle, &command), targets[_i].verdict);
	}
}
END_TEST

START_TEST(a_height_that_is_not_given_is_checked_too)
{
	struct vehicle_place vehicle = flying_at(0, 0);
	struct command command = command_of(COMMAND_GOTO);

	set_fence();
	command.target = at(10, 0);
	vehicle.height = 60.7;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "cleared");
	vehicle.target_height = 90;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "the last one commanded is 90 m");
	vehicle.height = 80;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "the present one is 80 m");
	vehicle.height = NAN;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "the present one is unknown");
	vehicle.on_wheels = true;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "cleared");
	command.target = at(5000, 0);
	vehicle.home = at(4000, 0);
	ASSERT_CONTAINS(verdict(&vehicle, &command), "cleared");
}
END_TEST

START_TEST(a_patrol_is_checked_from_its_item_on)
{
	struct vehicle_place vehicle = flying_at(0, 0);
	struct command command = command_of(COMMAND_PATROL);

	set_fence();
	command.route = test_route(3);
	command.route.items[0].point = at(60, 100);
	command.route.items[1].point = at(0, 150);
	command.route.items[2].point = at(-60, 100);
	ASSERT_CONTAINS(verdict(&vehicle, &command), "cleared");
	command.route.items[0].point = at(60, 90);
	command.route.items[2].point = at(-60, 110);
	command.loops = 2;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "from point 3 back to point 1");
	command.item = 3;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "cleared");
	command.item = 4;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "the way to point 2");
	command.item = 6;
	vehicle = flying_at(0, 150);
	ASSERT_CONTAINS(verdict(&vehicle, &command), "the trip home");
	vehicle.position = vehicle.home = at(NAN, NAN);

	struct geo_point points[] = { at(60, 90), at(0, 150), at(-60, 110) };

	ck_assert(fence_allows_plan(&fence, &vehicle, points, 3, &error));
	ck_assert(!fence_allows_route(&fence, &vehicle, points, 3, &error));
	points[1] = at(0, 250);
	ck_assert(!fence_allows_plan(&fence, &vehicle, points, 3, &error));
}
END_TEST

/* The notch and the wall again, written as inequalities. */
static bool is_forbidden(double north, double east)
{
	return fabs(north) > 200 || fabs(east) > 200 || north - 50 > fabs(east + 100) * 7.5 ||
	       (fabs(north) < 20 && east > 100 && east < 100.2);
}

START_TEST(legs_agree_with_fine_sampling)
{
	unsigned seed = 1;
	int refused = 0, grazing = 0;

	set_fence();
	for (int leg = 0; leg < 500; leg++) {
		double ends[4];
		bool forbidden = false;

		for (int i = 0; i < 4; i++)
			ends[i] = rand_r(&seed) % 42000 / 100.0 - 210.005;
		for (int step = 0; step <= 10000; step++)
			forbidden |= is_forbidden(ends[0] + (ends[2] - ends[0]) * step / 10000,
						  ends[1] + (ends[3] - ends[1]) * step / 10000);

		bool ok =
			fence_check_leg(&fence, at(ends[0], ends[1]), at(ends[2], ends[3]), &error);

		ck_assert(!(ok && forbidden));
		refused += !ok;
		grazing += !ok && !forbidden;
	}
	ck_assert(refused > 100 && refused < 400 && grazing <= 1);
}
END_TEST

#define TRIANGLE "[[47,8],[47,8.001],[47.001,8]]"

static const struct {
	const char *text, *complaint;
} files[] = {
	{ "{\"inclusion\":[[47,8],[\"47\",8.001],[47,8.001],[47.001,8],[47,8]]}", NULL },
	{ "{}", "inclusion is required" },
	{ "{\"inclusion\":[[47,8],[47,8.001],[47,8]]}", "3 to 64 different points" },
	{ "{\"inclusion\":[[47,8],[47,8.001],[91,8]]}", "point 3 of the allowed area" },
	{ "{\"inclusion\":[[47,8],[47,8.001],[\"nan\",8]]}", "point 3 of the allowed area" },
	{ "{\"inclusion\":[[47,8],[47,8.001],[47,8.002]]}", "less than a square metre" },
	{ "{\"inclusion\":[[47,8],[47.001,8.001],[47,8.001],[47.002,8]]}", "crosses itself" },
	{ "{\"inclusion\":[[47,8],[47,8.001],[47.02,8]]}", "spans more than 2000 m" },
	{ "{\"inclusion\":" TRIANGLE ",\"exclusion\":[]}", "exclusion" },
	{ "{\"inclusion\":" TRIANGLE ",\"exclusions\":" TRIANGLE "}",
	  "point 1 of exclusion zone 1" },
	{ "{\"inclusion\":" TRIANGLE ",\"max_altitude_m\":10001}", "max_altitude_m" },
};

START_TEST(a_mistake_is_named_and_changes_nothing)
{
	json_t *json = json_parse(files[_i].text, strlen(files[_i].text), &error);

	set_fence();
	ck_assert_int_eq(fence_from_json(json, &fence, &error), !files[_i].complaint);
	ck_assert_uint_eq(fence.inclusion.count, files[_i].complaint ? 7 : 3);
	if (files[_i].complaint)
		ASSERT_CONTAINS(error.text, files[_i].complaint);
	json_decref(json);
}
END_TEST

START_TEST(every_point_is_held_to_the_ceiling_with_or_without_a_fence)
{
	struct vehicle_place vehicle = flying_at(0, 0);
	struct command command = command_of(COMMAND_PATROL);

	command.height = 30;
	command.route = test_route(2);

	struct mission_item *second = &command.route.items[1];

	command.route.items[0].point = second->point = at(-50, 0);
	second->altitude = 120;
	ck_assert_str_eq(verdict(&vehicle, &command), "cleared");
	second->altitude = 121;
	ASSERT_CONTAINS(verdict(&vehicle, &command),
			"point 2 is 121 m, above the ceiling of 120 m");
	second->datum = DATUM_SEA;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "point 2 is -279 m above home");
	second->altitude = 550;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "point 2 is 150 m");
	set_fence();
	fence.ceiling = 200;
	ck_assert_str_eq(verdict(&vehicle, &command), "cleared");
	vehicle.home_altitude = NAN;
	ASSERT_CONTAINS(verdict(&vehicle, &command), "not known");
}
END_TEST

TEST_MAIN(60, ONCE(every_point_is_held_to_the_ceiling_with_or_without_a_fence),
	  EACH(targets_are_checked_exactly, targets),
	  ONCE(a_height_that_is_not_given_is_checked_too),
	  ONCE(a_patrol_is_checked_from_its_item_on), ONCE(legs_agree_with_fine_sampling),
	  EACH(a_mistake_is_named_and_changes_nothing, files))
