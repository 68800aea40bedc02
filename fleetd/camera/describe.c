/* Cameras, frames and sightings as JSON, in the form of the DroneOS API. */
#include "fleetd/camera/camerad.h"

#include <math.h>

static json_t *rounded(double value, double steps_in_one)
{
	return json_number_or_null(round(value * steps_in_one) / steps_in_one);
}

/* Whole seconds, since JSON_WIRE keeps ten digits. */
static json_t *unix_time(int64_t wall_ms)
{
	return json_integer(wall_ms / 1000);
}

static json_t *describe_box(struct box box)
{
	return json_pack("[oooo]", rounded(box.left, 1e4), rounded(box.top, 1e4),
			 rounded(box.right, 1e4), rounded(box.bottom, 1e4));
}

static json_t *describe_place(const struct camera *camera, struct geo_point point)
{
	struct geo_offset offset = geo_is_valid(camera->home) ? geo_offset_from(camera->home, point)
							      : (struct geo_offset){ NAN, NAN };

	return json_pack("{so so so so}", "north", rounded(offset.north, 100), "east",
			 rounded(offset.east, 100), "lat", rounded(point.lat, 1e7), "lon",
			 rounded(point.lon, 1e7));
}

static json_t *describe_mount(const struct mount *mount)
{
	return json_pack("{sf sf si si}", "pitch_deg", mount->pitch, "hfov_deg", mount->hfov,
			 "width", (int)mount->width, "height", (int)mount->height);
}

static json_t *describe_pose(const struct camera *camera, const struct pose *pose)
{
	if (!pose_is_known(pose))
		return json_null();

	json_t *json = describe_place(camera, pose->point);

	json_object_update_new(
		json, json_pack("{so so so so}", "altitude", rounded(pose->height, 100), "heading",
				rounded(pose->heading, 10), "roll", rounded(pose->roll, 10),
				"pitch", rounded(pose->pitch, 10)));
	return json;
}

static json_t *describe_object(const struct camera *camera, const struct object *object)
{
	return json_pack("{ss sf so so? so? sb}", "label", object->label, "score", object->score,
			 "box", describe_box(object->box), "ground",
			 object->located ? describe_place(camera, object->ground) : NULL, "track",
			 object->track ? json_integer(object->track) : NULL, "confirmed",
			 object->confirmed);
}

static json_t *describe_track(const struct camera *camera, const struct track *track,
			      int64_t now_ms)
{
	return json_pack("{sI ss sf sI so sf sf}", "id", (json_int_t)track->id, "label",
			 track->label, "score", track->score, "seen", (json_int_t)track->seen,
			 "ground", describe_place(camera, track->ground), "since",
			 (double)(now_ms - track->since_ms) / 1000, "last_seen",
			 (double)(now_ms - track->hits_ms[0]) / 1000);
}

json_t *camera_describe_frame(const struct camera *camera, const struct frame *frame,
			      const struct pose *pose, struct moment moment)
{
	const struct tracker *tracker = &camera->tracker;
	json_t *objects = json_array(), *tracks = json_array();

	for (size_t i = 0; i < frame->count; i++)
		json_array_append_new(objects, describe_object(camera, &frame->objects[i]));
	for (size_t i = 0; i < tracker->track_count; i++)
		if (tracker->tracks[i].sighting)
			json_array_append_new(
				tracks, describe_track(camera, &tracker->tracks[i], moment.now_ms));
	return json_pack("{so so ss so so so so so}", "objects", objects, "tracks", tracks, "model",
			 frame->model, "fps", rounded(1000 / camera->frame_period_ms, 10), "stamp",
			 unix_time(moment.wall_ms - frame->age_ms), "camera",
			 describe_mount(&frame->mount), "pose", describe_pose(camera, pose),
			 "received", unix_time(moment.wall_ms));
}

json_t *camera_describe_sighting(const struct camera *camera, const struct sighting *sighting)
{
	json_t *json = json_pack(
		"{so ss ss ss sf so so so sI}", "id",
		json_sprintf("%s-%lld", camera->name, (long long)sighting->number), "drone",
		camera->name, "label", sighting->label, "group", frame_group_of(sighting->label),
		"score", sighting->score, "box", describe_box(sighting->box), "first_seen",
		unix_time(sighting->first_ms), "last_seen", unix_time(sighting->last_ms), "frames",
		(json_int_t)sighting->frames);

	json_object_update_new(json, describe_place(camera, sighting->ground));
	return json;
}

json_t *camera_describe(const struct camera *camera, int64_t now_ms)
{
	static const char *const sources[] = { NULL, "url", "module", "simulated" };

	return json_pack("{ss ss? sb so si so}", "drone", camera->name, "source",
			 sources[camera->setup.source], "detecting",
			 camera->publishing &&
				 now_ms - camera->frame_ms < CAMERA_DETECTIONS_FRESH_MS,
			 "camera", describe_mount(&camera->setup.mount), "sightings",
			 (int)camera->tracker.sighting_count, "error",
			 json_text_or_null(camera->trouble.text));
}
