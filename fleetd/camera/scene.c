/* The objects of the simulated scene, and the simulated detector. */
#include "fleetd/camera/scene.h"

#include <math.h>
#include <string.h>

#define LEAST_PIXELS 5.0
#define TREMBLE_PIXELS 1.5

const char *const actor_names[] = { "person", "car", NULL };

/* Half its length and width, its bottom and top, in metres. */
static const struct part {
	double half_north, half_east, bottom, top;
	uint8_t colour[3];
} parts[][ACTOR_MAX_BLOCKS] = {
	[ACTOR_PERSON] = { { 0.2, 0.2, 0, 0.9, { 30, 45, 110 } },
			   { 0.32, 0.32, 0.9, 1.55, { 255, 105, 10 } },
			   { 0.15, 0.15, 1.55, 1.85, { 240, 200, 165 } } },
	[ACTOR_CAR] = { { 0.85, 1.7, 0, 0.35, { 25, 25, 25 } },
			{ 0.9, 2.2, 0.35, 0.95, { 205, 30, 35 } },
			{ 0.8, 1.15, 0.95, 1.4, { 45, 65, 85 } },
			{ 0.75, 1.0, 1.4, 1.48, { 205, 30, 35 } } },
};

double scene_noise(int64_t a, int64_t b)
{
	uint64_t mixed = (uint64_t)a * 0x9e3779b97f4a7c15U + (uint64_t)b * 0xc2b2ae3d27d4eb4fU;

	mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9U;
	return (double)(mixed >> 40) / 0x1p24;
}

static struct geo_point actor_place(const struct actor *actor, double seconds)
{
	double turned = actor->radius > 0 ? actor->speed * seconds / actor->radius : 0;

	return geo_point_towards(actor->centre, geo_degrees(turned), actor->radius);
}

size_t actor_blocks(const struct actor *actor, double seconds, const struct pose *pose,
		    struct block out[ACTOR_MAX_BLOCKS])
{
	struct geo_offset at = geo_offset_from(pose->point, actor_place(actor, seconds));
	size_t count = 0;

	for (; count < ACTOR_MAX_BLOCKS && parts[actor->kind][count].top > 0; count++) {
		const struct part *part = &parts[actor->kind][count];

		out[count].least =
			(struct vector){ at.north - part->half_north, at.east - part->half_east,
					 pose->height - part->top };
		out[count].most =
			(struct vector){ at.north + part->half_north, at.east + part->half_east,
					 pose->height - part->bottom };
		memcpy(out[count].colour, part->colour, sizeof(part->colour));
	}
	return count;
}

bool scene_outline(const struct optics *optics, const struct block *blocks, size_t count,
		   struct box *out)
{
	struct spot spot;

	*out = (struct box){ INFINITY, INFINITY, -INFINITY, -INFINITY };
	for (size_t i = 0; i < 8 * count; i++) {
		const struct vector *least = &blocks[i / 8].least, *most = &blocks[i / 8].most;
		struct vector corner = { (i & 1 ? most : least)->north,
					 (i & 2 ? most : least)->east,
					 (i & 4 ? most : least)->down };

		if (!optics_project(optics, corner, &spot))
			return false;
		*out = (struct box){ fmin(out->left, spot.x), fmin(out->top, spot.y),
				     fmax(out->right, spot.x), fmax(out->bottom, spot.y) };
	}
	return true;
}

json_t *scene_detect(const struct scene *scene, double seconds, const struct mount *mount,
		     const struct pose *pose)
{
	const struct optics optics = optics_of(mount, pose);
	json_t *objects = json_array();

	for (size_t i = 0; i < scene->count; i++) {
		struct block blocks[ACTOR_MAX_BLOCKS];
		size_t count = actor_blocks(&scene->actors[i], seconds, pose, blocks);
		struct box box;

		if (!scene_outline(&optics, blocks, count, &box) || box.left < 0 || box.top < 0 ||
		    box.right > 1 || box.bottom > 1)
			continue;

		int64_t seed = llround(1000 * seconds);
		double pixels = (box.bottom - box.top) * mount->height;
		double x = (scene_noise(seed, 2 * i) - 0.5) * TREMBLE_PIXELS / mount->width;
		double y = (scene_noise(seed, 2 * i + 1) - 0.5) * TREMBLE_PIXELS / mount->height;

		if (pixels >= LEAST_PIXELS)
			json_array_append_new(objects,
					      json_pack("{ss sf s[ffff]}", "label",
							actor_names[scene->actors[i].kind], "score",
							round(100 * (0.97 - 2 / pixels)) / 100,
							"box", box.left + x, box.top + y,
							box.right + x, box.bottom + y));
	}
	return json_pack("{ss so}", "model", "simulated", "objects", objects);
}
