/* camerad's names on the bus; see camerad(8). */
#pragma once

#define CAMERAD "camerad"

/* Formats that take the vehicle: what a detector saw, and what camerad made of it. */
#define CAMERA_TOPIC_FRAME "camera.%s.frame"
#define CAMERA_TOPIC_DETECTIONS "vehicle.%s.detections"

/* Each is answered with {result} or {status, message}, but a good snapshot with the JPEG itself. */
#define CAMERA_VERB_LIST "cameras"
#define CAMERA_VERB_SNAPSHOT "snapshot"
#define CAMERA_VERB_SIGHTINGS "sightings"
#define CAMERA_VERB_FRAME "frame"

enum {
	CAMERA_DETECTIONS_FRESH_MS = 3000,
	CAMERA_SNAPSHOT_MS = 11500, /* DroneOS's plugins wait 12 s */
	CAMERA_MAX_SIDE = 4096,	    /* pixels that may be asked for */
};
