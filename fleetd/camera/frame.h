/* What a detector saw in one picture. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/camera/optics.h"

enum { FRAME_MAX_OBJECTS = 20, FRAME_MAX_OFFERED = 1000, LABEL_SIZE = 33 };

struct object {
	char label[LABEL_SIZE];
	double score;
	struct box box;

	bool located;
	struct geo_point ground;
	double range;

	int64_t track; /* 0 for none */
	bool confirmed;
};

struct frame {
	char model[65];
	int64_t age_ms;	    /* of the picture, when the detector sent this */
	struct mount mount; /* the vehicle's, with the detector's overrides */
	size_t count;
	struct object objects[FRAME_MAX_OBJECTS]; /* the best first */
};

/* Reads {objects, model?, age_s?, camera?}, and keeps the objects with the best scores. */
bool frame_from_json(const json_t *json, const struct mount *mount, struct frame *out,
		     struct error *error);

/* Casts the middle of each box's lower edge onto the ground. */
void frame_locate(struct frame *frame, const struct pose *pose);

/* Labels that a detector may take for each other share a group. */
const char *frame_group_of(const char *label);
