/* Keeps each vehicle's recent positions and attitudes, and takes a detector's frame through
 * locating and tracking to the bus. */
#include "fleetd/camera/camerad.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/shaped.h"
#include "libcommon/vehicle/telemetry.h"

#include <math.h>
#include <stdlib.h>

struct camera *camera_named(struct camerad *camerad, const char *name)
{
	struct camera *camera = table_get(&camerad->cameras, name);

	if (camera || !name_is_valid(name) || camerad->cameras.count >= MAX_CAMERAS)
		return camera;

	const struct camera_setup *setup = table_get(&camerad->settings->setups, name);

	camera = NEW(struct camera);
	camera->camerad = camerad;
	camera->setup = setup ? *setup : (struct camera_setup){ .mount = MOUNT_DEFAULT };
	camera->home = (struct geo_point){ NAN, NAN };
	TEXT_SET(camera->name, "%s", name);
	table_put(&camerad->cameras, name, camera);
	return camera;
}

void camera_free(void *value)
{
	struct camera *camera = value;

	tracker_clear(&camera->tracker);
	free(camera);
}

static double if_fresh(double value, int64_t at_ms, int64_t now_ms)
{
	return reported_within(at_ms, now_ms, AGE_FRESH_MS) ? value : NAN;
}

static struct pose pose_of(const struct telemetry *telemetry, const struct mount *mount,
			   int64_t now_ms)
{
	struct pose pose = {
		.point = { if_fresh(telemetry->position.point.lat, telemetry->position.at_ms,
				    now_ms),
			   telemetry->position.point.lon },
		.height = if_fresh(telemetry->height.above_home, telemetry->height.at_ms, now_ms),
		.roll = telemetry->attitude.roll,
		.pitch = telemetry->attitude.pitch,
		.heading = if_fresh(telemetry->attitude.heading, telemetry->attitude.at_ms, now_ms),
	};

	/* A rover with only a compass is taken to be level. */
	if (!isnan(mount->above_ground)) {
		pose.height = mount->above_ground;
		pose.roll = isnan(pose.roll) ? 0 : pose.roll;
		pose.pitch = isnan(pose.pitch) ? 0 : pose.pitch;
	}
	return pose;
}

static void on_telemetry(void *context, const struct bus_message *message)
{
	struct camera *camera = context;
	struct telemetry telemetry;

	bus_read(message, telemetry_shape, &telemetry);
	camera->home = telemetry.home.point;
	camera->poses[camera->poses_heard++ % KEPT_POSES] =
		(struct timed_pose){ message->stamp_ms,
				     pose_of(&telemetry, &camera->setup.mount, message->stamp_ms) };
}

void camera_watch_pose(struct camera *camera)
{
	char topic[BUS_TOPIC_SIZE];

	if (camera->telemetry)
		return;
	TEXT_SET(topic, "vehicle.%s.telemetry", camera->name);
	camera->telemetry = bus_subscribe(camera->camerad->bus, topic, on_telemetry, camera);
}

struct pose camera_pose_at(const struct camera *camera, int64_t at_ms)
{
	struct pose pose = { { NAN, NAN }, NAN, NAN, NAN, NAN };
	int64_t least_ms = AGE_FRESH_MS;

	for (size_t back = 1; back <= KEPT_POSES && back <= camera->poses_heard; back++) {
		const struct timed_pose *kept =
			&camera->poses[(camera->poses_heard - back) % KEPT_POSES];

		if (llabs(kept->at_ms - at_ms) < least_ms) {
			least_ms = llabs(kept->at_ms - at_ms);
			pose = kept->pose;
		}
	}
	return pose;
}

static void count_frame(struct camera *camera, int64_t now_ms)
{
	double gap_ms = (double)(now_ms - camera->frame_ms);

	if (!camera->publishing)
		camera->frame_period_ms = NAN;
	else if (isnan(camera->frame_period_ms))
		camera->frame_period_ms = gap_ms;
	else
		camera->frame_period_ms += (gap_ms - camera->frame_period_ms) / 4;
	camera->frame_ms = now_ms;
	camera->publishing = true;
	camera->camerad->frames++;
}

bool camera_take_frame(struct camera *camera, const json_t *json, int64_t sent_ms,
		       struct error *error)
{
	const struct moment moment = { clock_now_ms(), clock_wall_ms() };
	int64_t known = camera->tracker.last_sighting;
	char topic[BUS_TOPIC_SIZE];
	struct frame frame;

	if (moment.now_ms - sent_ms >= CAMERA_DETECTIONS_FRESH_MS)
		return FAIL(error, "it was too long on its way");
	if (!frame_from_json(json, &camera->setup.mount, &frame, error))
		return false;

	const struct pose pose = camera_pose_at(camera, sent_ms - frame.age_ms);

	camera_watch_pose(camera);
	count_frame(camera, moment.now_ms);
	frame_locate(&frame, &pose);
	tracker_take(&camera->tracker, &frame, moment);
	TEXT_SET(topic, CAMERA_TOPIC_DETECTIONS, camera->name);
	bus_retain_json(camera->camerad->bus, topic,
			camera_describe_frame(camera, &frame, &pose, moment), moment.now_ms);
	if (camera->tracker.last_sighting > known)
		sighting_store_save(camera, known);
	return true;
}

void camera_tidy(struct camera *camera)
{
	const struct moment moment = { clock_now_ms(), clock_wall_ms() };
	char topic[BUS_TOPIC_SIZE];

	tracker_expire(&camera->tracker, moment);
	if (camera->publishing && moment.now_ms - camera->frame_ms > CAMERA_DETECTIONS_FRESH_MS) {
		TEXT_SET(topic, CAMERA_TOPIC_DETECTIONS, camera->name);
		bus_clear(camera->camerad->bus, topic);
		camera->publishing = false;
	}
}

void camera_refuse(struct bus_call *call, int status, const char *format, ...)
{
	struct error why;
	va_list values;

	va_start(values, format);
	text_vformat(why.text, sizeof(why.text), format, values);
	va_end(values);
	bus_answer_json(call, json_pack("{si so}", "status", status, "message",
					json_foreign_text(why.text)));
}
