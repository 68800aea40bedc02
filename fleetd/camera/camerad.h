/* The parts of a running camerad. */
#pragma once

#include "fleetd/camera/settings.h"
#include "fleetd/camera/tracker.h"
#include "libcommon/bus/client.h"
#include "libcommon/camera/protocol.h"

/* Each camera takes one of the 4,096 subscriptions that the bus allows a client. */
enum { MAX_CAMERAS = 4000, KEPT_POSES = 128 };

struct camerad {
	struct event_base *base;
	struct bus *bus;
	struct db *db;
	const struct camera_settings *settings;
	struct table cameras; /* by vehicle */
	size_t captures;      /* snapshots being taken now */
	size_t ticks;
	bool cannot_store;
	uint64_t frames, bad_frames, snapshots, failed_snapshots;
};

/* A vehicle that has a camera, a detector or sightings. */
struct camera {
	struct camerad *camerad;
	char name[NAME_SIZE];
	struct camera_setup setup;

	struct bus_subscription *telemetry; /* NULL until the pose is needed */
	struct geo_point home;
	struct timed_pose {
		int64_t at_ms;
		struct pose pose;
	} poses[KEPT_POSES]; /* a ring */
	size_t poses_heard;

	struct tracker tracker;
	int64_t frame_ms, complained_ms;
	double frame_period_ms;
	bool publishing;

	struct de_module *module;
	struct capture *capture, *next_capture;
	struct error trouble; /* of the last snapshot; "" if that worked */
};

/* cameras.c */

/* Adds it if it is new. NULL if that is no vehicle's name, or there are too many. */
struct camera *camera_named(struct camerad *camerad, const char *name);
void camera_free(void *value); /* for table_clear() */
void camera_watch_pose(struct camera *camera);

/* The one measured nearest to that moment; not known if there is none within two seconds. */
struct pose camera_pose_at(const struct camera *camera, int64_t at_ms);

bool camera_take_frame(struct camera *camera, const json_t *json, int64_t sent_ms,
		       struct error *error);

/* Call once a second. */
void camera_tidy(struct camera *camera);

void camera_refuse(struct bus_call *call, int status, const char *format, ...) PRINTF_LIKE(3, 4);

/* describe.c: new values, in the API's shapes. */

json_t *camera_describe(const struct camera *camera, int64_t now_ms);
json_t *camera_describe_frame(const struct camera *camera, const struct frame *frame,
			      const struct pose *pose, struct moment moment);
json_t *camera_describe_sighting(const struct camera *camera, const struct sighting *sighting);

/* sighting_store.c: camera.db, so that sightings survive a restart and no id is used twice. */

bool sighting_store_open(struct camerad *camerad, const char *dir, struct error *error);

/* Stores the sightings that have changed. Those above `known` are then announced. */
void sighting_store_save(struct camera *camera, int64_t known);

/* snapshots.c */

void snapshots_open(struct camera *camera);
void snapshots_close(struct camera *camera);
void snapshots_take(struct camera *camera, struct bus_call *call);
