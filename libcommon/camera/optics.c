#include "libcommon/camera/optics.h"

#include <math.h>

#define LEAST_HEIGHT_M 0.2
#define MAX_RANGE_M 400.0
#define MAX_RANGE_HEIGHTS 15.0

static double dot(struct vector a, struct vector b)
{
	return a.north * b.north + a.east * b.east + a.down * b.down;
}

static struct vector mix(struct vector a, double of_a, struct vector b, double of_b)
{
	return (struct vector){ a.north * of_a + b.north * of_b, a.east * of_a + b.east * of_b,
				a.down * of_a + b.down * of_b };
}

/* Turns a pair of axes about the third, the first towards the second. */
static void turn(struct vector *first, struct vector *second, double degrees)
{
	double cosine = cos(geo_radians(degrees)), sine = sin(geo_radians(degrees));
	struct vector turned = mix(*first, cosine, *second, sine);

	*second = mix(*first, -sine, *second, cosine);
	*first = turned;
}

bool pose_is_known(const struct pose *pose)
{
	return geo_is_valid(pose->point) &&
	       isfinite(pose->height + pose->roll + pose->pitch + pose->heading);
}

struct optics optics_of(const struct mount *mount, const struct pose *pose)
{
	double half_width = tan(geo_radians(mount->hfov / 2));
	struct optics optics = {
		.pose = *pose,
		.ahead.north = 1,
		.right.east = 1,
		.down.down = 1,
		.half_width = half_width,
		.half_height = half_width * mount->height / mount->width,
	};

	turn(&optics.ahead, &optics.right, pose->heading);
	turn(&optics.ahead, &optics.down, -pose->pitch);
	turn(&optics.right, &optics.down, pose->roll);
	turn(&optics.ahead, &optics.down, mount->pitch);
	return optics;
}

struct vector optics_ray(const struct optics *optics, struct spot spot)
{
	return mix(mix(optics->ahead, 1, optics->right, (2 * spot.x - 1) * optics->half_width), 1,
		   optics->down, (2 * spot.y - 1) * optics->half_height);
}

bool optics_project(const struct optics *optics, struct vector place, struct spot *out)
{
	double depth = dot(place, optics->ahead);

	if (!(depth > 0.01))
		return false;
	out->x = (1 + dot(place, optics->right) / depth / optics->half_width) / 2;
	out->y = (1 + dot(place, optics->down) / depth / optics->half_height) / 2;
	return true;
}

double optics_max_range(const struct pose *pose)
{
	return fmin(MAX_RANGE_M, MAX_RANGE_HEIGHTS * pose->height);
}

bool optics_cast(const struct optics *optics, struct spot spot, struct geo_point *ground,
		 double *range)
{
	const struct pose *pose = &optics->pose;
	struct vector ray = optics_ray(optics, spot);

	if (!pose_is_known(pose) || pose->height < LEAST_HEIGHT_M || ray.down <= 0)
		return false;

	double reach = pose->height / ray.down;

	*range = reach * sqrt(dot(ray, ray));
	*ground = geo_point_at(pose->point,
			       (struct geo_offset){ reach * ray.north, reach * ray.east });
	return *range <= optics_max_range(pose);
}
