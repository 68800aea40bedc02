/* Turns one vehicle's frames into tracks, and confirmed tracks into sightings. No I/O and no clock.
 * A zeroed tracker is ready. */
#pragma once

#include "fleetd/camera/frame.h"

enum {
	TRACK_HITS = 3, /* within TRACK_CONFIRM_MS confirm a track */
	TRACK_CONFIRM_MS = 4000,
	TRACK_LOST_MS = 3000,
	MAX_TRACKS = 64,
	SIGHTING_KEPT_MS = 600000,
	MAX_SIGHTINGS = 200,
};

struct track {
	int64_t id, seen;
	char label[LABEL_SIZE];
	double score;
	struct geo_point ground;
	int64_t since_ms, hits_ms[TRACK_HITS]; /* the newest hit first */
	int64_t sighting;		       /* its number; 0 until it is confirmed */
};

/* Its times are Unix time. The place and the box are the latest; label and score, the best. */
struct sighting {
	int64_t number, frames;
	char label[LABEL_SIZE];
	double score;
	struct geo_point ground;
	struct box box;
	int64_t first_ms, last_ms;
	bool changed; /* set here, and cleared by whoever stores it */
};

struct tracker {
	int64_t last_track, last_sighting;
	size_t track_count, sighting_count;
	struct track tracks[MAX_TRACKS];
	struct sighting *sightings; /* by rising number */
};

struct moment {
	int64_t now_ms, wall_ms;
};

void tracker_clear(struct tracker *tracker);

/* Takes a located frame, and sets `track` and `confirmed` in its objects. The sightings that are
 * new have numbers above the `last_sighting` from before. */
void tracker_take(struct tracker *tracker, struct frame *frame, struct moment moment);

/* Forgets the tracks and sightings that are too old. */
void tracker_expire(struct tracker *tracker, struct moment moment);

/* Appends a sighting. If there are too many, the one unseen for longest gives way. */
struct sighting *tracker_add_sighting(struct tracker *tracker, const struct sighting *sighting);
