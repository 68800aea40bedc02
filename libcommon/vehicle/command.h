/* What jobd asks of a link: the request `command` to the client link.NAME. The link answers once
 * the vehicle has shown the effect, or says what is true instead; see muster-link(7). */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/mission/mission.h"

enum {
	JOB_ID_SIZE = 32,
	MODE_ITEMS = 100, /* an onboard mode's work counts as that many items */
	MODE_ARGS_SIZE = 2048,
};

#define MODE_PATROL "PATROL"
#define MODE_NAME_RULE "2 to 32 of A-Z, 0-9 and _, starting with a letter"
bool mode_name_is_valid(const char *name);

/* Whether the API shows a built-in mode by that name. */
bool mode_name_is_reserved(const char *name);

/* What an operator may ask for, in metres: north or east of home, and above it. The flat
 * earth of the API drifts with distance, and no vehicle here flies further. */
#define ORDER_RANGE_M 50000.0
enum { ORDER_MIN_HEIGHT_M = 2 };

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

/* A number that is not given is NAN, and leaves the choice to the link. A copy of a command borrows
 * the original's route. */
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

	/* A patrol's waypoints. `height`, `speed` and `dwell` fill in what one leaves out. */
	struct mission route;
	int start; /* the point at which the first loop begins */
	int item;  /* adopt: the last item that the old link reported */

	/* A patrol with these has no points: that onboard mode offers them one by one. */
	char mode[NAME_SIZE];
	char mode_args[MODE_ARGS_SIZE]; /* a JSON object */
};

struct command command_of(enum command_kind kind);

/* The items of a patrol before its trip home. */
int command_visits(const struct command *command);

/* The waypoint of one of those items, with the command's defaults filled in. */
struct mission_item command_waypoint(const struct command *command, int item);

/* False if they are too long. NULL is none. */
bool command_set_mode(struct command *command, const char *name, const json_t *args,
		      struct error *error);

/* Hold, land, return_home and kill. */
bool command_is_safety(enum command_kind kind);

/* Takeoff, goto, orbit, patrol and return_home. */
bool command_moves(enum command_kind kind);

/* How long its sender should wait for the link's answer. */
int64_t command_patience_ms(enum command_kind kind);

json_t *command_to_json(const struct command *command);

/* On success, the caller frees the route with mission_clear(). */
bool command_from_json(const json_t *json, struct command *out, struct error *error);
