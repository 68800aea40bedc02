/* What a search has seen: the ground, by the camera's measured pose, and the sightings. It keeps
 * the report true as it goes, since a job can be stopped at any moment. */
#pragma once

#include "plugins/aim/aim.h"
#include "plugins/search/area.h"

struct coverage {
	struct aim *aim;
	bool sweeps;
	double highest; /* above this, ground does not count as seen */
	int point;	/* the one being looked at, from 1; or 0 */

	size_t place_count, seen_count; /* the points, or samples of the area */
	struct geo_offset places[AREA_MAX_SAMPLES];
	bool seen[AREA_MAX_SAMPLES];

	int64_t began_ms;
	double read_s; /* on the job's clock */
	struct geo_offset photographed;
	double photo_every; /* m; 0 for none on the way */
};

void coverage_start(struct coverage *coverage);

/* Call it several times a second. The state is borrowed until the next step. */
struct muster_state coverage_look(struct coverage *coverage);

/* Waits by the job's clock, looking, and takes up a sighting the moment that it comes. */
void coverage_wait(struct coverage *coverage, double seconds);

void coverage_read_sightings(struct coverage *coverage);

/* Fails the job if too much of the ground was not seen. */
void coverage_judge(const struct coverage *coverage);
