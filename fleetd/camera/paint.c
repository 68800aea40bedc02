/* Draws the scene, one ray to a pixel. */
#include "fleetd/camera/scene.h"

#include <math.h>
#include <string.h>

#define FIELD_M 45.0
#define ROAD_EVERY_M 180.0
#define HAZE_M 900.0

struct colour {
	double red, green, blue;
};

static const struct colour haze = { 205, 218, 228 };

static struct colour blend(struct colour a, struct colour b, double of_b)
{
	return (struct colour){ a.red + (b.red - a.red) * of_b,
				a.green + (b.green - a.green) * of_b,
				a.blue + (b.blue - a.blue) * of_b };
}

static struct colour lit(struct colour colour, double light)
{
	return (struct colour){ colour.red * light, colour.green * light, colour.blue * light };
}

static void set_pixel(const struct picture *picture, int x, int y, struct colour colour)
{
	if (x >= picture->width || y >= picture->height)
		return;

	uint8_t *rgb = picture->rgb + 3 * ((size_t)y * picture->width + x);

	rgb[0] = (uint8_t)colour.red;
	rgb[1] = (uint8_t)colour.green;
	rgb[2] = (uint8_t)colour.blue;
}

static struct vector ray_of(const struct optics *optics, const struct picture *picture, int x,
			    int y)
{
	return optics_ray(optics,
			  (struct spot){ (x + 0.5) / picture->width, (y + 0.5) / picture->height });
}

static int64_t cell(double metres, double size)
{
	return (int64_t)floor(metres / size);
}

/* From the nearest of a row of lines that are `apart` metres from each other. */
static double off_line(double metres, double apart)
{
	return fabs(metres - apart * floor(metres / apart + 0.5));
}

static struct colour land_at(struct geo_offset at)
{
	static const struct colour crops[] = {
		{ 96, 140, 66 }, { 122, 156, 74 }, { 190, 172, 98 },
		{ 84, 124, 62 }, { 138, 112, 80 }, { 108, 148, 84 }
	};
	double off_road = off_line(at.north + FIELD_M, ROAD_EVERY_M);
	double grain = scene_noise(cell(at.north, 0.4), cell(at.east, 0.4));

	if (off_road < 0.12 && cell(at.east, 3) % 2)
		return (struct colour){ 235, 235, 230 };
	if (off_road < 3)
		return lit((struct colour){ 104, 104, 108 }, 0.95 + 0.1 * grain);
	if (off_line(at.north, FIELD_M) < 0.5 + grain || off_line(at.east, FIELD_M) < 0.5 + grain)
		return lit((struct colour){ 46, 84, 44 }, 0.75 + 0.5 * grain);

	size_t kinds = 2 * ARRAY_LEN(crops); /* each with furrows either way */
	size_t crop = (size_t)((double)kinds *
			       scene_noise(cell(at.north, FIELD_M), cell(at.east, FIELD_M)));
	double furrow = off_line(crop % 2 ? at.north : at.east, 2);

	return lit(crops[crop / 2], 0.88 + 0.1 * furrow + 0.1 * grain);
}

/* The pad at home has an H on it. */
static struct colour ground_at(struct geo_offset at, struct geo_offset land)
{
	double north = fabs(at.north), east = fabs(at.east);

	if (!(north * north + east * east < 9))
		return land_at(land);
	return (north < 1.4 && east > 0.6 && east < 1) || (north < 0.2 && east < 1)
		       ? (struct colour){ 240, 240, 240 }
		       : (struct colour){ 70, 72, 78 };
}

/* The land is laid out from the nearest whole degrees, so that all cameras see the same. */
static void paint_ground(const struct optics *optics, struct geo_point home,
			 const struct picture *picture)
{
	const struct pose *pose = &optics->pose;
	const struct geo_point corner = { round(pose->point.lat), round(pose->point.lon) };
	const struct geo_offset land = geo_offset_from(corner, pose->point);
	const struct geo_offset pad = geo_offset_from(home, pose->point);

	for (int y = 0; y < picture->height; y++) {
		for (int x = 0; x < picture->width; x++) {
			struct vector ray = ray_of(optics, picture, x, y);
			double reach = pose->height / ray.down;
			double north = reach * ray.north, east = reach * ray.east;

			if (ray.down < 1e-4)
				set_pixel(picture, x, y,
					  blend(haze, (struct colour){ 96, 150, 220 },
						fmin(2 * fabs(ray.down), 1)));
			else
				set_pixel(picture, x, y,
					  blend(ground_at((struct geo_offset){ pad.north + north,
									       pad.east + east },
							  (struct geo_offset){
								  land.north + north + 20,
								  land.east + east + 20 }),
						haze, reach / (reach + HAZE_M)));
		}
	}
}

/* How far along a ray it enters a block, or INFINITY; and how much light that side has. */
static double enter(const struct block *block, struct vector ray, double *light)
{
	const double sides[3][4] = {
		{ block->least.north, block->most.north, ray.north, 0.82 },
		{ block->least.east, block->most.east, ray.east, 0.68 },
		{ block->least.down, block->most.down, ray.down, 1 },
	};
	double in = 0, out = INFINITY;

	for (size_t i = 0; i < ARRAY_LEN(sides); i++) {
		double a = sides[i][0] / sides[i][2], b = sides[i][1] / sides[i][2];

		if (fmin(a, b) > in) {
			in = fmin(a, b);
			*light = sides[i][3];
		}
		out = fmin(out, fmax(a, b));
	}
	return in <= out ? in : INFINITY;
}

static void paint_nearest(const struct block *blocks, size_t count, struct vector ray,
			  const struct picture *picture, int x, int y)
{
	double nearest = INFINITY, light = 1;

	for (const struct block *block = blocks; block < blocks + count; block++) {
		const struct colour colour = { block->colour[0], block->colour[1],
					       block->colour[2] };
		double distance = enter(block, ray, &light);

		if (distance < nearest) {
			nearest = distance;
			set_pixel(picture, x, y, lit(colour, light));
		}
	}
}

static int edge(double fraction, int pixels)
{
	return (int)fmin(fmax(ceil(fraction * pixels - 0.5), 0), pixels);
}

static void paint_actors(const struct scene *scene, double seconds, const struct optics *optics,
			 const struct picture *picture)
{
	struct block blocks[SCENE_MAX_ACTORS * ACTOR_MAX_BLOCKS];
	size_t count = 0;
	struct box box;

	for (size_t i = 0; i < scene->count; i++)
		count += actor_blocks(&scene->actors[i], seconds, &optics->pose, blocks + count);
	for (size_t i = 0; i < count; i++) {
		if (!scene_outline(optics, &blocks[i], 1, &box))
			continue;
		for (int y = edge(box.top, picture->height); y < edge(box.bottom, picture->height);
		     y++)
			for (int x = edge(box.left, picture->width);
			     x < edge(box.right, picture->width); x++)
				paint_nearest(blocks, count, ray_of(optics, picture, x, y), picture,
					      x, y);
	}
}

/* Marks the picture as simulated, so that nobody takes it for a real photo. */
static void paint_caption(const struct picture *picture)
{
	static const char *const rows[] = {
		"                                       ",
		" ### ### #   # # # #    #  ### ### ##  ",
		" #    #  ## ## # # #   # #  #  #   # # ",
		" ###  #  # # # # # #   ###  #  ##  # # ",
		"   #  #  #   # # # #   # #  #  #   # # ",
		" ### ### #   # ### ### # #  #  ### ##  ",
		"                                       ",
	};
	int dot = 1 + picture->width / 500;

	for (int y = 0; y < dot * (int)ARRAY_LEN(rows); y++)
		for (int x = 0; x < dot * (int)strlen(rows[0]); x++)
			set_pixel(picture, x, y,
				  lit((struct colour){ 255, 255, 255 },
				      rows[y / dot][x / dot] == '#' ? 1 : 0.15));
}

void scene_paint(const struct scene *scene, double seconds, const struct optics *optics,
		 struct geo_point home, const struct picture *picture)
{
	paint_ground(optics, home, picture);
	paint_actors(scene, seconds, optics, picture);
	paint_caption(picture);
}
