#include "plugins/aim/aim.h"

#include <math.h>

#define ROVER_REACH_M 6.0
#define ROVER_LENS_M 1.0 /* unless its detector says */
#define FURTHEST_REACH_M 80.0
#define NEAR_ENOUGH_M 25.0
#define NEAR_ENOUGH_HEIGHTS 2.5
#define PLANE_CIRCLE_M 100.0
#define FURTHEST_DETOUR_M 300.0
#define SAFE_SIDE_M 0.5 /* for the rounding of places on their way to the arbiter */
#define STEER_DEGREES 5.0

static void read_mount(struct aim *aim, const json_t *camera)
{
	if (camera)
		aim->mount = (struct mount){ json_get_number(camera, "pitch_deg"),
					     json_get_number(camera, "hfov_deg"),
					     json_get_number(camera, "width"),
					     json_get_number(camera, "height"), NAN };
}

void aim_read_fence(struct aim *aim)
{
	const json_t *answer = muster_get(aim->job, "/geofence");
	struct error ignored;

	if (answer)
		fence_from_json(json_object_get(answer, "fence"), &aim->fence, &ignored);
}

struct aim *aim_new(struct muster_job *job)
{
	struct aim *aim = NEW(struct aim);
	const json_t *detections = json_object_get(muster_state(job).view, "detections");

	aim->job = job;
	aim->mount = MOUNT_DEFAULT;
	aim->detecting = json_is_object(detections);
	read_mount(aim, json_object_get(detections, "camera"));

	const json_t *cameras = aim->detecting ? NULL : muster_get(job, "/cameras");

	for (size_t i = 0; i < json_array_size(cameras); i++)
		if (json_has_text(json_array_get(cameras, i), "drone", muster_job_drone(job)))
			read_mount(aim, json_object_get(json_array_get(cameras, i), "camera"));
	aim_read_fence(aim);
	return aim;
}

struct geo_offset aim_position(const struct muster_state *state)
{
	return (struct geo_offset){ state->north, state->east };
}

struct geo_offset aim_towards(struct geo_offset from, double bearing, double distance)
{
	return (struct geo_offset){ from.north + distance * cos(geo_radians(bearing)),
				    from.east + distance * sin(geo_radians(bearing)) };
}

double aim_distance(struct geo_offset from, struct geo_offset to)
{
	return hypot(to.north - from.north, to.east - from.east);
}

double aim_bearing(struct geo_offset from, struct geo_offset to)
{
	return geo_wrap_heading(geo_degrees(atan2(to.east - from.east, to.north - from.north)));
}

double aim_reach(const struct aim *aim, const struct muster_state *state, double altitude)
{
	if (state->rover)
		return ROVER_REACH_M;
	return fmin(altitude / tan(geo_radians(fmax(aim->mount.pitch, 1))), FURTHEST_REACH_M);
}

bool aim_optics(const struct aim *aim, const struct muster_state *state, struct optics *out)
{
	struct pose pose = { { state->lat, state->lon },
			     state->altitude,
			     state->roll,
			     state->pitch,
			     state->heading };
	double lens = json_get_number(
		json_object_get(json_object_get(state->view, "detections"), "pose"), "altitude");

	if (state->rover)
		pose = (struct pose){ pose.point, .height = isnan(lens) ? ROVER_LENS_M : lens,
				      .heading = pose.heading };
	*out = optics_of(&aim->mount, &pose);
	return pose_is_known(&pose);
}

bool aim_sees(const struct optics *optics, const struct muster_state *state,
	      struct geo_offset place)
{
	struct vector to = { place.north - state->north, place.east - state->east,
			     optics->pose.height };
	struct spot spot;

	return hypot(hypot(to.north, to.east), to.down) <=
		       fmin(fmax(NEAR_ENOUGH_M, NEAR_ENOUGH_HEIGHTS * to.down),
			    optics_max_range(&optics->pose)) &&
	       optics_project(optics, to, &spot) && fabs(spot.x - 0.5) <= 0.5 &&
	       fabs(spot.y - 0.5) <= 0.5;
}

static bool is_allowed(const struct aim *aim, const struct muster_state *state,
		       struct geo_point home, struct geo_offset place)
{
	struct geo_point point = geo_point_at(home, place);
	struct error ignored;

	return fence_check_circle(&aim->fence, point, state->hovers ? SAFE_SIDE_M : PLANE_CIRCLE_M,
				  &ignored) &&
	       fence_check_leg(&aim->fence, (struct geo_point){ state->lat, state->lon }, point,
			       &ignored);
}

bool aim_confine(const struct aim *aim, const struct muster_state *state, struct geo_offset *place)
{
	enum { DIRECTIONS = 24, RINGS = 24 };
	struct geo_point home = { state->home_lat, state->home_lon };

	if (!fence_applies(&aim->fence, home) || is_allowed(aim, state, home, *place))
		return true;
	for (int ring = 1; ring <= RINGS; ring++) {
		for (int i = 0; i < DIRECTIONS; i++) {
			struct geo_offset near =
				aim_towards(*place, 360.0 * i / DIRECTIONS,
					    FURTHEST_DETOUR_M * ring * ring / (RINGS * RINGS));

			if (is_allowed(aim, state, home, near)) {
				*place = near;
				return true;
			}
		}
	}
	return false;
}

bool aim_steer(struct aim *aim, const struct muster_state *state, double bearing, double altitude)
{
	struct geo_offset here = aim_position(state);
	struct geo_offset lead = aim_towards(here, bearing, 1.5 * AIM_PLANE_RUN_M);

	if (!aim_confine(aim, state, &lead))
		return false;
	if (aim->has_lead &&
	    fabs(remainder(aim_bearing(here, aim->lead) - aim_bearing(here, lead), 360)) <
		    STEER_DEGREES &&
	    aim_distance(here, aim->lead) > aim_distance(here, lead) / 1.5)
		return true;
	aim->lead = lead;
	aim->has_lead = muster_head_for(
		aim->job, (struct muster_target){ lead.north, lead.east, altitude, .speed = NAN });
	return aim->has_lead;
}

void aim_check_task(const struct aim *aim, const struct muster_state *state)
{
	const json_t *task = json_object_get(state->view, "task");

	if (json_has_text(task, "job", muster_job_id(aim->job)) &&
	    json_has_text(task, "outcome", "failed"))
		muster_fail(aim->job, "%s", json_get_text(task, "text"));
}

void aim_climb_out(struct aim *aim, double altitude)
{
	if (muster_state(aim->job).hovers)
		muster_climb(aim->job, altitude);
}
