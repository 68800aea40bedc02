/* What a vehicle is doing and can do: the retained topic vehicle.NAME.status, published at each
 * change and once a second. A reader may miss any one message, so whatever decides a job is
 * latched: as a count, or in a task that stays until the next one. */
#pragma once

#include "libcommon/base/shape.h"
#include "libcommon/vehicle/command.h"

enum {
	VEHICLE_OFFLINE_MS = 3000, /* without a report from the vehicle */
	VEHICLE_MAX_MODES = 8,
	REASON_SIZE = 160,
};

enum truth { TRUTH_UNKNOWN, TRUTH_NO, TRUTH_YES };

enum vehicle_kind { KIND_UNKNOWN, KIND_MULTIROTOR, KIND_PLANE, KIND_ROVER };
extern const char *const vehicle_kind_names[];

enum vehicle_mode {
	MODE_UNKNOWN,
	MODE_MANUAL, /* any mode that a person steers */
	MODE_TAKEOFF,
	MODE_HOLD, /* also on the way to a target */
	MODE_ORBIT,
	MODE_MISSION,
	MODE_RETURN,
	MODE_LAND,
};
extern const char *const vehicle_mode_names[];

enum task_phase {
	PHASE_NONE,
	PHASE_PREPARING, /* an upload and its read-back */
	PHASE_WAITING,	 /* for the pilot */
	PHASE_RUNNING,
	PHASE_PAUSED, /* the vehicle has shown that it holds */
	PHASE_ENDED,
};
extern const char *const task_phase_names[];

/* The link's evidence; jobd turns it into a job's result. */
enum task_outcome {
	OUTCOME_NONE,
	OUTCOME_DONE, /* a patrol: every item passed, then landed and disarmed, or idle at home */
	OUTCOME_PILOT,
	OUTCOME_FAILSAFE,
	OUTCOME_CANCELLED, /* by a later command */
	OUTCOME_FAILED,
};
extern const char *const task_outcome_names[];

/* The last command that takes time to carry out. */
struct task {
	int64_t id; /* the command's `task` */
	char job[JOB_ID_SIZE];
	enum command_kind kind;
	enum task_phase phase;
	enum task_outcome outcome;
	/* A patrol has points times loops items, plus one for the trip home. `item` is the one
	 * under way, from 0, and equals `items` only when the outcome is done. */
	int item, items;
	char text[REASON_SIZE]; /* what it does or waits for; once ended, why */
	char mode[NAME_SIZE];	/* the added onboard mode that leads a patrol, or "" */
	bool interrupted;	/* by a gap in contact; the phase stays as it was */
	bool arrived; /* the vehicle has shown that it is at the goal, on its orbit, or above home
		       */
};

/* How near to a goal counts as there, in metres. NAN until the vehicle is known. */
struct arrival {
	double radius, height;
};

/* How the last flight ended. LANDING_NONE from arming until that is known. */
enum landing_verdict {
	LANDING_NONE,
	LANDING_AT_HOME,
	LANDING_LANDED,
	LANDING_FELL,
	LANDING_UNKNOWN
};
extern const char *const landing_verdict_names[];

struct landing_report {
	enum landing_verdict verdict;
	double from_home; /* m, or NAN */
	char text[64];
};

/* What a link serves besides commands. */
enum link_feature {
	FEATURE_MISSIONS,
	FEATURE_DOCTOR,
	FEATURE_ROVECOMM,
	FEATURE_DRIVE,
	FEATURE_PARAMETERS,
	FEATURE_COUNT
};
extern const char *const link_feature_names[];

struct onboard_mode {
	char name[NAME_SIZE]; /* in capitals, such as PATROL */
	char version[24];
	bool alive;
};

struct vehicle_status {
	/* The link's own. The counts and the task start afresh with each boot id. */
	char boot[17];
	char authority[12];
	int64_t failsafes;	    /* times that failsafe began while armed */
	int64_t takeovers;	    /* times that the pilot took the vehicle from the link */
	char takeover[REASON_SIZE]; /* how, the last time */
	struct task task;
	struct task early_end; /* the last that ended as failed, failsafe or pilot */
	int64_t early_ends;
	struct task last_patrol;			  /* the last that ended */
	char refusals[COMMAND_PUBLIC_KINDS][REASON_SIZE]; /* "" for what it can do now */
	bool features[FEATURE_COUNT];
	struct arrival arrival;
	struct landing_report landing;
	size_t mode_count;
	struct onboard_mode modes[VEHICLE_MAX_MODES];

	/* As the vehicle last reported them, at at_ms (0 for never). */
	int64_t at_ms;
	enum vehicle_kind kind;
	char model[64]; /* such as "iNAV 9.0.1" */
	bool hovers, takes_heading;
	enum truth armed, landed, can_arm;
	enum vehicle_mode mode;
	char mode_name[24];	    /* the vehicle's own word, such as ANGLE */
	char failsafe[40];	    /* the cause in snake_case, or "" */
	char warnings[REASON_SIZE]; /* snake_case words with spaces between */
};

bool vehicle_is_online(const struct vehicle_status *status, int64_t now_ms);

extern const struct shape_field vehicle_status_shape[], task_shape[];

json_t *vehicle_status_to_json(const struct vehicle_status *status, int64_t stamp_ms);

json_t *task_to_json(const struct task *task);
json_t *link_features_to_json(const bool features[FEATURE_COUNT]);
json_t *arrival_to_json(const struct arrival *arrival);
json_t *landing_to_json(const struct landing_report *landing);
json_t *truth_to_json(enum truth truth);
enum truth truth_of(bool known_value);

/* A vehicle that comes to rest within this many metres of home is at home. */
double vehicle_near_home_m(enum vehicle_kind kind);
