/* Turns the MAVLink items of QGroundControl's and Mission Planner's files into iNAV's. */
#pragma once

#include "libcommon/mission/reading.h"

enum { MAVLINK_PARAMS = 7 };

/* NAN is absent. The last three parameters are latitude, longitude and altitude. */
struct mavlink_item {
	double id; /* what a jump aims at */
	double command, frame, params[MAVLINK_PARAMS];
};

struct mavlink_import {
	struct reading *reading;
	double home_altitude; /* above sea, or NAN */
	double speed_cms;     /* for the places that follow */
	bool after_return;

	/* For each item of the file: its id, and the number of the item that stands in for it. */
	struct mavlink_source {
		double id;
		int number;
	} * sources;
	size_t source_count, source_capacity;
};

struct mavlink_import mavlink_begin(struct reading *reading);
bool mavlink_add(struct mavlink_import *import, const struct mavlink_item *item);

/* Always called. If all was `ok` so far, it aims the jumps. */
bool mavlink_end(struct mavlink_import *import, bool ok);
