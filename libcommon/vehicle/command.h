/* What jobd asks of a link: the request `command` to the client link.NAME. The link answers once
 * the vehicle has shown the effect, or says what is true instead; see muster-link(7). */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/geo/geo.h"

enum {
	JOB_ID_SIZE = 32,
	ROUTE_MAX_POINTS = 100,
	ROUTE_MAX_ITEMS = 500, /* points times loops */
};

/* What an operator may ask for, in metres: north or east of home, and above it. The flat
 * earth of the API drifts with distance, and no vehicle here flies further. */
#define ORDER_RANGE_M 50000.0
enum { ORDER_MIN_HEIGHT_M = 2, ORDER_MAX_HEIGHT_M = 120 };

enum command_kind {
	COMMAND_ARM,
	COMMAND_DISARM,
	COMMAND_TAKEOFF,
	COMMAND_GOTO,
	COMMAND_ORBIT,
	COMMAND_PATROL,
	COMMAND_RESUME,
	COMMAND_HOLD,
	COMMAND_LAND,
	COMMAND_RETURN_HOME,
	COMMAND_KILL,

	/* jobd's own, which no operator sends. */
	COMMAND_CANCEL, /* forget `task`, and hold unless returning, landing or in failsafe */
	COMMAND_ADOPT,	/* a patrol again, to a restarted link: track it if the vehicle flies it */
};
enum { COMMAND_PUBLIC_KINDS = COMMAND_CANCEL };
extern const char *const command_names[];

/* A number that is not given is NAN, and leaves the choice to the link. */
struct command {
	enum command_kind kind;
	int64_t task;	       /* jobd's serial number, which the link's task then carries */
	char job[JOB_ID_SIZE]; /* "" outside a job */
	struct geo_point target;
	double height; /* m above home */
	double speed, heading;
	double radius; /* of an orbit, or of arrival at a patrol's point */
	double dwell;  /* s at each point */
	bool clockwise, face_center;
	int loops;
	int item; /* adopt: the last item that the old link reported */
	size_t point_count;
	struct geo_point points[ROUTE_MAX_POINTS];
};

struct command command_of(enum command_kind kind);

/* Hold, land, return_home and kill. */
bool command_is_safety(enum command_kind kind);

/* How long its sender should wait for the link's answer. */
int64_t command_patience_ms(enum command_kind kind);

json_t *command_to_json(const struct command *command);
bool command_from_json(const json_t *json, struct command *out, struct error *error);
