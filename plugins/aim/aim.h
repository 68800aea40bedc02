/* Pointing a fixed camera by moving the vehicle, for search and follow. iNAV takes no heading with
 * a target: a copter's nose stays where it is, and a plane's or a rover's points the way it goes.
 * So all here starts from the measured heading. */
#pragma once

#include "libcommon/camera/optics.h"
#include "libcommon/geo/fence.h"
#include "plugins/sdk/muster_plugin.h"

/* A plane turns away from a target that is nearer than this, to circle it. It is also the room
 * that it needs to line up. */
#define AIM_PLANE_RUN_M 220.0

struct aim {
	struct muster_job *job;
	struct mount mount;
	bool detecting; /* when the job began */
	struct fence fence;

	bool has_lead;
	struct geo_offset lead; /* a plane's last target */
};

/* Reads the vehicle's camera and the fence. For free(). */
struct aim *aim_new(struct muster_job *job) NEVER_NULL;
void aim_read_fence(struct aim *aim);

struct geo_offset aim_position(const struct muster_state *state);
struct geo_offset aim_towards(struct geo_offset from, double bearing, double distance);
double aim_distance(struct geo_offset from, struct geo_offset to);
double aim_bearing(struct geo_offset from, struct geo_offset to);

/* How far ahead the middle of the picture is. */
double aim_reach(const struct aim *aim, const struct muster_state *state, double altitude);

/* The camera as it is now; false if the pose is not known. */
bool aim_optics(const struct aim *aim, const struct muster_state *state, struct optics *out);

/* Whether a place is in the picture, and near enough to make out a person. */
bool aim_sees(const struct optics *optics, const struct muster_state *state,
	      struct geo_offset place);

/* Moves a target to the nearest place that the fence allows. False if there is none near it. */
bool aim_confine(const struct aim *aim, const struct muster_state *state, struct geo_offset *place);

/* Keeps a plane flying along a bearing, by a target far ahead that is moved when it has to be.
 * Call it several times a second. False if there is no room, or the target was refused. */
bool aim_steer(struct aim *aim, const struct muster_state *state, double bearing, double altitude);

/* muster_head_for() does not watch its target, so this fails the job if the vehicle gave one up. */
void aim_check_task(const struct aim *aim, const struct muster_state *state);

/* Climbs back to the height for travel, where it is. A plane climbs on its way. */
void aim_climb_out(struct aim *aim, double altitude);
