#include "jobd/service/fence_check.h"

#include "libcommon/mission/route.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* A vehicle that holds at the ceiling is measured a little above it. */
#define HEIGHT_NOISE_M 2.0

struct vehicle_place vehicle_place_of(const struct telemetry *telemetry, bool on_wheels,
				      int64_t now_ms)
{
	struct vehicle_place vehicle = {
		{ NAN, NAN }, telemetry->home.point, NAN, NAN, telemetry_home_altitude(telemetry),
		on_wheels
	};

	if (reported_within(telemetry->position.at_ms, now_ms, AGE_STALE_MS))
		vehicle.position = telemetry->position.point;
	if (reported_within(telemetry->height.at_ms, now_ms, AGE_STALE_MS))
		vehicle.height = telemetry->height.above_home;
	if (reported_within(telemetry->target.at_ms, now_ms, AGE_STALE_MS))
		vehicle.target_height = telemetry->target.above_home;
	if (!geo_is_valid(vehicle.home))
		vehicle.home = vehicle.position;
	return vehicle;
}

/* The fence's refusal lacks a subject, such as "point 3". This adds it. */
static PRINTF_LIKE(2, 3) bool blame(struct error *error, const char *format, ...)
{
	struct error predicate = *error;
	char subject[64];
	va_list args;

	va_start(args, format);
	text_vformat(subject, sizeof(subject), format, args);
	va_end(args);
	return FAIL(error, "%s %s", subject, predicate.text);
}

bool fence_allows_moving(const struct fence *fence, const struct vehicle_place *vehicle,
			 struct error *error)
{
	return !fence_applies(fence, vehicle->home) || geo_is_valid(vehicle->position) ||
	       FAIL(error, "the vehicle has no position, and a geofence is set");
}

bool fence_allows_height(const struct fence *fence, const struct vehicle_place *vehicle,
			 double above_home, struct error *error)
{
	return vehicle->on_wheels || !fence_applies(fence, vehicle->home) ||
	       fence_check_height(fence, above_home, error) || blame(error, "the altitude");
}

static bool check_given_height(const struct fence *fence, const struct vehicle_place *vehicle,
			       double above_home, struct error *error)
{
	if (isnan(above_home))
		return FAIL(error, "cannot be told above home, whose own altitude is not known");
	if (above_home < ORDER_MIN_HEIGHT_M)
		return FAIL(error, "is %.4g m above home, and must be at least %d", above_home,
			    ORDER_MIN_HEIGHT_M);
	return fence_check_ceiling(fence, vehicle->home, above_home, error);
}

/* With no height given, a link keeps the last one commanded, or else the present one. */
static bool check_height(const struct fence *fence, const struct vehicle_place *vehicle,
			 double given, struct error *error)
{
	if (!isnan(given))
		return check_given_height(fence, vehicle, given, error) ||
		       blame(error, "the altitude");
	if (!fence_applies(fence, vehicle->home))
		return true;
	if (!(vehicle->height <= fence->ceiling + HEIGHT_NOISE_M) &&
	    !fence_check_height(fence, vehicle->height, error))
		return blame(error, "no altitude was given, and the present one");
	return !(vehicle->target_height > fence->ceiling + HEIGHT_NOISE_M) ||
	       fence_check_height(fence, vehicle->target_height, error) ||
	       blame(error, "no altitude was given, and the last one commanded");
}

static bool check_points(const struct fence *fence, const struct geo_point *points, size_t first,
			 size_t count, struct error *error)
{
	for (size_t i = first; i < count; i++)
		if (!fence_check_point(fence, points[i], error))
			return blame(error, "point %zu", i + 1);
	for (size_t i = first + 1; i < count; i++)
		if (!fence_check_leg(fence, points[i - 1], points[i], error))
			return blame(error, "the leg from point %zu to point %zu", i, i + 1);
	return true;
}

static bool check_trip_home(const struct fence *fence, const struct vehicle_place *vehicle,
			    struct geo_point from, struct error *error)
{
	return fence_check_leg(fence, from, vehicle->home, error) || blame(error, "the trip home");
}

static bool check_approach(const struct fence *fence, struct geo_point from,
			   const struct geo_point *points, size_t index, struct error *error)
{
	return fence_check_leg(fence, from, points[index], error) ||
	       blame(error, "the way to point %zu", index + 1);
}

bool fence_allows_plan(const struct fence *fence, const struct vehicle_place *vehicle,
		       const struct geo_point *points, size_t count, struct error *error)
{
	if (!count || !fence_applies(fence, vehicle->home))
		return true;
	return check_points(fence, points, 0, count, error) &&
	       (!geo_is_valid(vehicle->home) ||
		(check_approach(fence, vehicle->home, points, 0, error) &&
		 check_trip_home(fence, vehicle, points[count - 1], error)));
}

bool fence_allows_route(const struct fence *fence, const struct vehicle_place *vehicle,
			const struct geo_point *points, size_t count, struct error *error)
{
	if (!fence_allows_moving(fence, vehicle, error))
		return false;
	return !count || !fence_applies(fence, vehicle->home) ||
	       (check_points(fence, points, 0, count, error) &&
		check_approach(fence, vehicle->position, points, 0, error) &&
		check_trip_home(fence, vehicle, points[count - 1], error));
}

static bool check_heights(const struct fence *fence, const struct vehicle_place *vehicle,
			  const struct command *command, struct error *error)
{
	bool needs_default = !command->route.count;

	for (size_t i = 0; i < command->route.count; i++) {
		const struct mission_item *item = &command->route.items[i];

		if (isnan(item->altitude))
			needs_default = true;
		else if (!check_given_height(fence, vehicle,
					     route_height_above_home(item, vehicle->home_altitude),
					     error))
			return blame(error, "the altitude of point %zu", i + 1);
	}
	return !needs_default || check_height(fence, vehicle, command->height, error);
}

static bool check_loops(const struct fence *fence, const struct vehicle_place *vehicle,
			const struct command *command, const struct geo_point *points,
			struct error *error)
{
	size_t count = command->route.count, item = MAX(command->item, command->start);

	if (!count || item >= count * command->loops)
		return check_trip_home(fence, vehicle, vehicle->position, error);

	bool goes_round = item / count + 1 < (size_t)command->loops;

	if (!check_points(fence, points, goes_round ? 0 : item % count, count, error) ||
	    !check_approach(fence, vehicle->position, points, item % count, error))
		return false;
	if (goes_round && !fence_check_leg(fence, points[count - 1], points[0], error))
		return blame(error, "the leg from point %zu back to point 1", count);
	return check_trip_home(fence, vehicle, points[count - 1], error);
}

static bool check_patrol(const struct fence *fence, const struct vehicle_place *vehicle,
			 const struct command *command, struct error *error)
{
	struct geo_point *points = xcalloc(command->route.count + 1, sizeof(*points));

	for (size_t i = 0; i < command->route.count; i++)
		points[i] = command->route.items[i].point;

	bool allowed = check_loops(fence, vehicle, command, points, error);

	free(points);
	return allowed;
}

static bool check_target(const struct fence *fence, const struct vehicle_place *vehicle,
			 const struct command *command, struct error *error)
{
	bool orbit = command->kind == COMMAND_ORBIT;
	double radius = orbit ? command->radius : 0;

	if (!fence_check_circle(fence, command->target, radius, error))
		return blame(error, orbit ? "the orbit" : "the target");
	if (!fence_check_fan(fence, vehicle->position, command->target, radius, error))
		return blame(error, "the way there");
	return fence_check_fan(fence, vehicle->home, command->target, radius, error) ||
	       blame(error, "the trip home");
}

bool fence_allows_command(const struct fence *fence, const struct vehicle_place *vehicle,
			  const struct command *command, struct error *error)
{
	enum command_kind kind = command->kind;

	if (command_is_safety(kind) || kind == COMMAND_DISARM || kind == COMMAND_CANCEL ||
	    kind == COMMAND_ADOPT)
		return true;
	if (!fence_allows_moving(fence, vehicle, error))
		return false;
	if (kind == COMMAND_ARM || kind == COMMAND_RESUME)
		return true;
	if (!vehicle->on_wheels && !check_heights(fence, vehicle, command, error))
		return false;
	if (!fence_applies(fence, vehicle->home))
		return true;
	if (kind == COMMAND_TAKEOFF)
		return fence_check_leg(fence, vehicle->position, vehicle->position, error) ||
		       blame(error, "the climb");
	return kind == COMMAND_PATROL ? check_patrol(fence, vehicle, command, error)
				      : check_target(fence, vehicle, command, error);
}
