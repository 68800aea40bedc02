/* The one model of a route or a mission: a list of items, each with its own place, height, speed
 * and action. It knows no firmware. What a vehicle can fly is for its link to say. */
#pragma once

#include "libcommon/base/base.h"
#include "libcommon/geo/geo.h"

enum { MISSION_MAX_ITEMS = 10000 };

/* What a height is measured from. */
enum mission_datum { DATUM_HOME, DATUM_SEA, DATUM_GROUND };
extern const char *const mission_datum_names[]; /* home, sea, ground, NULL */

enum mission_action {
	/* The vehicle goes to these. */
	MISSION_WAYPOINT,
	MISSION_CIRCLE,
	MISSION_TAKEOFF,
	MISSION_LAND,

	MISSION_RETURN,
	MISSION_JUMP,
	MISSION_SET_SPEED,   /* the places that follow have that speed as well */
	MISSION_SET_HEADING, /* which also ends a MISSION_LOOK_AT */
	MISSION_LOOK_AT,
	MISSION_COMMAND, /* any other, such as a camera's; see libcommon/mission/file.h */
	MISSION_PATTERN, /* one whose points only its planner can work out */
};

enum mission_return { RETURN_AS_USUAL, RETURN_AND_LAND, RETURN_AND_WAIT };

struct mission_item {
	enum mission_action action;
	enum mission_datum datum;
	struct geo_point point; /* NAN: where the vehicle is by then */
	double altitude;	/* metres above the datum; NAN keeps the height that it has */
	double speed;		/* m/s on the way there; NAN for the vehicle's own */
	double hold;		/* seconds to stay there; INFINITY for ever */
	bool at_home;		/* the place is home, wherever that will be */
	union {
		struct {
			int target;  /* an index, which a faulty file may put outside the list */
			int repeats; /* -1 for ever */
		} jump;
		double heading;		     /* degrees; NAN leaves it to the vehicle again */
		double ground;		     /* at a landing, above the datum; NAN if unknown */
		enum mission_return arrival; /* of a return */
		int command;		     /* its number in MAVLink */
	};
};

/* All zeros is an empty one. */
struct mission {
	struct mission_item *items;
	size_t count;
};

/* An item with no place, height, speed or hold. */
struct mission_item mission_item_of(enum mission_action action);

/* Whether the vehicle goes to the item's place. */
bool mission_item_is_place(const struct mission_item *item);

/* False if the mission has MISSION_MAX_ITEMS already. */
bool mission_append(struct mission *mission, struct mission_item item);

/* End each mission, and each copy, with mission_clear(). */
struct mission mission_copy(const struct mission *mission);
void mission_clear(struct mission *mission);
