/* Parses a detector's frame, and locates its objects on the ground. */
#include "fleetd/camera/frame.h"

#include "libcommon/base/params.h"

#include <math.h>
#include <string.h>

/* Detectors let a box hang a little over the edge. Past this, it is in pixels. */
#define OVERHANG 0.25

static const struct param frame_params[] = {
	{ "objects", PARAM_ARRAY, .required = true, .max = FRAME_MAX_OFFERED },
	{ "model", PARAM_TEXT, .max = 64 },
	{ "age_s", PARAM_NUMBER, .fallback = "0", .max = 2 },
	{ "camera", .type = PARAM_OBJECT },
	{ 0 },
};

static const struct param camera_params[] = {
	{ "pitch_deg", PARAM_NUMBER, .min = -30, .max = 90 },
	{ "hfov_deg", PARAM_NUMBER, .min = 1, .max = 150 },
	{ "width", PARAM_INTEGER, .min = 1, .max = 65535 },
	{ "height", PARAM_INTEGER, .min = 1, .max = 65535 },
	{ 0 },
};

static const struct param object_params[] = {
	{ "label", PARAM_TEXT, .required = true, .min = 1, .max = LABEL_SIZE - 1 },
	{ "score", PARAM_NUMBER, .required = true, .max = 1 },
	{ "box", PARAM_ARRAY, .required = true, .min = 4, .max = 4 },
	{ 0 },
};

static bool read_box(const json_t *json, struct box *out, struct error *error)
{
	double edges[4];

	for (size_t i = 0; i < ARRAY_LEN(edges); i++) {
		if (!params_number(json_array_get(json, i), &edges[i]) || edges[i] < -OVERHANG ||
		    edges[i] > 1 + OVERHANG)
			return FAIL(error, "box must be four fractions of the picture, 0 to 1");
		edges[i] = fmin(fmax(edges[i], 0), 1);
	}
	*out = (struct box){ edges[0], edges[1], edges[2], edges[3] };
	return (out->left <= out->right && out->top <= out->bottom) ||
	       FAIL(error, "box must be left, top, right, bottom");
}

static bool read_object(const json_t *given, struct object *out, struct error *error)
{
	json_t *json = params_check(object_params, given, PARAMS_IGNORE_UNKNOWN, error);

	*out = (struct object){ .score = json_get_number(json, "score") };
	TEXT_SET(out->label, "%s", json_get_text(json, "label"));

	bool ok = json && read_box(json_object_get(json, "box"), &out->box, error);

	json_decref(json);
	return ok;
}

static void rank(struct frame *frame, const struct object *object)
{
	size_t at = frame->count;

	frame->count += frame->count < FRAME_MAX_OBJECTS;
	for (; at > 0 && frame->objects[at - 1].score < object->score; at--)
		if (at < FRAME_MAX_OBJECTS)
			frame->objects[at] = frame->objects[at - 1];
	if (at < FRAME_MAX_OBJECTS)
		frame->objects[at] = *object;
}

static bool read_objects(const json_t *list, struct frame *frame, struct error *error)
{
	struct object object;
	struct error why;

	for (size_t i = 0; i < json_array_size(list); i++) {
		if (!read_object(json_array_get(list, i), &object, &why))
			return FAIL(error, "object %zu: %s", i + 1, why.text);
		rank(frame, &object);
	}
	return true;
}

static void take_given(const json_t *json, const char *key, double *value)
{
	if (json_object_get(json, key))
		*value = json_get_number(json, key);
}

static bool read_camera(const json_t *given, struct mount *mount, struct error *error)
{
	json_t *json = params_check(camera_params, given, PARAMS_IGNORE_UNKNOWN, error);
	bool ok = json && (!json_object_get(json, "width") == !json_object_get(json, "height") ||
			   FAIL(error, "camera needs both width and height, or neither"));

	take_given(json, "pitch_deg", &mount->pitch);
	take_given(json, "hfov_deg", &mount->hfov);
	take_given(json, "width", &mount->width);
	take_given(json, "height", &mount->height);
	json_decref(json);
	return ok;
}

bool frame_from_json(const json_t *given, const struct mount *mount, struct frame *out,
		     struct error *error)
{
	json_t *json = params_check(frame_params, given, PARAMS_IGNORE_UNKNOWN, error);

	if (!json)
		return false;
	*out = (struct frame){ .mount = *mount,
			       .age_ms = llround(1000 * json_get_number(json, "age_s")) };
	TEXT_SET(out->model, "%s", json_get_text(json, "model"));

	bool ok = read_camera(json_object_get(json, "camera"), &out->mount, error) &&
		  read_objects(json_object_get(json, "objects"), out, error);

	json_decref(json);
	return ok;
}

void frame_locate(struct frame *frame, const struct pose *pose)
{
	const struct optics optics = optics_of(&frame->mount, pose);

	for (size_t i = 0; i < frame->count; i++) {
		struct object *object = &frame->objects[i];
		struct spot foot = { (object->box.left + object->box.right) / 2,
				     object->box.bottom };

		object->located = optics_cast(&optics, foot, &object->ground, &object->range);
	}
}

const char *frame_group_of(const char *label)
{
	static const char *const vehicles[] = { "car", "truck", "bus", "motorcycle", NULL };

	return text_index(vehicles, label) >= 0 ? "vehicle" : label;
}
