/* A pinhole camera on a vehicle, above flat ground at the height of home. */
#pragma once

#include "libcommon/geo/geo.h"

/* It is fixed to the body and faces forward. */
struct mount {
	double pitch;	      /* degrees down */
	double hfov;	      /* degrees */
	double width, height; /* pixels */
	double above_ground;  /* m, on a ground vehicle; NAN on an aircraft */
};
#define MOUNT_DEFAULT ((struct mount){ 45, 70, 640, 480, NAN })

/* As measured. */
struct pose {
	struct geo_point point;
	double height; /* of the camera above the ground */
	double roll, pitch, heading;
};

struct vector {
	double north, east, down;
};

/* A place in the picture: 0 to 1 from the left and from the top. */
struct spot {
	double x, y;
};

struct box {
	double left, top, right, bottom;
};

struct optics {
	struct pose pose;
	struct vector ahead, right, down;
	double half_width, half_height; /* of the picture, one metre ahead */
};

bool pose_is_known(const struct pose *pose);

struct optics optics_of(const struct mount *mount, const struct pose *pose);

/* The direction in which a spot looks. */
struct vector optics_ray(const struct optics *optics, struct spot spot);

/* Where a place appears, given from the camera. False if it is behind. */
bool optics_project(const struct optics *optics, struct vector place, struct spot *out);

/* Beyond this, a small error in pitch moves a place too far. */
double optics_max_range(const struct pose *pose);

/* The ground at a spot, and its distance from the camera. False above the horizon, out of range,
 * or if the pose is unknown or on the ground. */
bool optics_cast(const struct optics *optics, struct spot spot, struct geo_point *ground,
		 double *range);
