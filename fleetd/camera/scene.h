/* The world that simulated cameras and detectors see: fields, roads and a few things on them. */
#pragma once

#include "fleetd/camera/picture.h"
#include "libcommon/base/json.h"
#include "libcommon/camera/optics.h"

enum { SCENE_MAX_ACTORS = 16 };

enum actor_kind { ACTOR_PERSON, ACTOR_CAR };
extern const char *const actor_names[];

/* It goes clockwise round a circle; with a radius of 0, it stands. */
struct actor {
	enum actor_kind kind;
	struct geo_point centre;
	double radius, speed;
};

struct scene {
	size_t count;
	struct actor actors[SCENE_MAX_ACTORS];
};

/* One of an actor's parts: a block whose sides face north and east. */
struct block {
	struct vector least, most; /* from the camera */
	uint8_t colour[3];
};
enum { ACTOR_MAX_BLOCKS = 4 };

/* Returns how many. */
size_t actor_blocks(const struct actor *actor, double seconds, const struct pose *pose,
		    struct block out[ACTOR_MAX_BLOCKS]);

/* The part of the picture's plane that blocks cover; false if any corner is behind the camera. */
bool scene_outline(const struct optics *optics, const struct block *blocks, size_t count,
		   struct box *out);

/* What a detector would send. Like a real one it misses what is small, and its boxes tremble. */
json_t *scene_detect(const struct scene *scene, double seconds, const struct mount *mount,
		     const struct pose *pose);

/* `home`, where a landing pad is drawn, may be unknown. */
void scene_paint(const struct scene *scene, double seconds, const struct optics *optics,
		 struct geo_point home, const struct picture *picture);

/* 0 to 1, always the same for a pair. */
double scene_noise(int64_t a, int64_t b);
