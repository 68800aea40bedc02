/* Who may command a vehicle, and how its job ended. A pure state machine: each call takes one
 * vehicle's seat and one input, and fills in a turn with what to do. Vehicles share no state, a
 * seat holds no pointer, and what is bulky (arguments, texts, routes) stays with the caller. */
#pragma once

#include "libcommon/jobs/protocol.h"
#include "libcommon/vehicle/status.h"

enum {
	CONTROL_LAPSE_MS = 15 * 60000,
	PATROL_SHOW_MS = 30000, /* for a patrol that was sent to show in the status */
	/* Without the vehicle, for a job steered from the ground. A link carries a task through a
	 * gap of 30 s, so this leaves it the time to say what became of it. */
	JOB_SILENCE_MS = 40000,
	PATROL_SILENCE_MS = 60 * 60000, /* a mission or a return may be out of range for long */
	JOB_IDLE_MS = 120000,		/* counted once the job is that old */
	CANCEL_REPEAT_MS = 2000,
	HOVER_LIMIT_MS = 60000, /* before an aircraft that is left hovering is sent home */
	BATTERY_LOW_MS = 3000,	/* so that one bad reading sends no stopped aircraft home */
	HOME_RETRY_MS = 30000,

	MESSAGE_SIZE = 512,
	TURN_MAX_EVENTS = 10,
};

enum patrol_stage {
	PATROL_NONE,
	PATROL_SENT,
	PATROL_SHOWN, /* preparing, or waiting for the pilot */
	PATROL_FLYING,
	PATROL_ORPHANED, /* it was flying when its link restarted */
	PATROL_ADOPTING,
};

enum stop_cause {
	STOP_NONE,
	STOP_HOLD,
	STOP_LAND,
	STOP_RETURN_HOME,
	STOP_KILL,
	STOP_JOB,
	STOP_TAKEOVER,
};
extern const char *const stop_cause_names[];

/* A person's stop. It is all zero while the vehicle is not stopped. */
struct stop {
	enum stop_cause cause;
	char by[NAME_SIZE];
	int64_t wall_ms;
};

struct job {
	char id[JOB_ID_SIZE]; /* "" if there is none */
	char plugin[NAME_SIZE];
	bool onboard;
	bool lost; /* its lease ran out while the vehicle went on by itself */

	bool held;   /* its plugin is cut off */
	bool paused; /* and the vehicle has shown that it holds */
	bool held_by_person;
	char held_by[NAME_SIZE];

	/* The caller keeps the plugin's last movement, to send it again on resume or adoption. */
	bool keeps;
	enum command_kind kept;

	int64_t since; /* tasks up to this one are from before the job */
	int64_t task;  /* the last one sent for it */
	enum patrol_stage patrol;
	int item, items;

	/* What its start displaced, which is put back if it fails before its plugin takes it on. */
	struct {
		char controller[NAME_SIZE];
		bool from_centre, control_by_stop;
		struct stop stop;
	} displaced;
};

/* What must survive a restart. */
struct seat_record {
	char controller[NAME_SIZE]; /* "" if free; during a job, its plugin's operator */
	bool from_centre;	    /* the controller is the centre's, and not this site's own */
	bool control_by_stop; /* control only came with a safety command, so any release ends it */
	struct stop stop;
	int64_t stop_task; /* the last task given out at the last stop; only a later one ends it */
	bool steered;	   /* the vehicle is where Muster took it, and nobody has flown it since */
	bool ended_early;  /* a task did, and no movement has run since */
	struct job job;
	int64_t moving;	   /* the last movement sent, or 0 after a landing or a return */
	int64_t abandoned; /* no movement up to this task may go on */
	bool grounded;	   /* out of service */
	char grounds[REASON_SIZE];

	/* What the link's status has already told. */
	char boot[17];
	int64_t failsafes, takeovers, early_ends, completed;
	bool failsafe;
};

/* The controller's leave to stream to the link. It does not survive a restart. */
struct seat_grant {
	int64_t id; /* 0 if there is none */
	int64_t until_ms;
	char stream[NAME_SIZE];
};

struct seat {
	struct seat_record record;
	struct seat_grant grant;
	int64_t serial; /* the last task given out */
	bool checked;	/* against the vehicle, since the link was last out of sight */

	int64_t hold, resume; /* tasks whose answers are awaited, or 0 */
	int64_t settled_ms;   /* a status older than this predates the last such answer */

	/* Unanswered orders, from `first_task` on, that are all that the controller has control by.
	 * If the link refuses them all, the vehicle is free again. */
	struct {
		int64_t first_task;
		int count;
	} claims;

	/* The task that the link last showed as under way, or 0. */
	struct {
		int64_t task;
		enum command_kind kind;
	} under_way;

	struct {
		int64_t since_ms, retry_ms;
		bool reported;
	} hovering;

	int64_t lapse_ms, lease_ms, show_ms, idle_ms, heard_ms, cancel_ms;
};

struct caller {
	char name[NAME_SIZE];
	enum caller_role role;
	char plugin[NAME_SIZE];
	char pilot[NAME_SIZE]; /* whose request about this vehicle a plugin is serving, or "" */
	bool from_centre; /* one name may be two operators or plugins: the site's and the centre's
			   */
};

/* Texts are borrowed, and never NULL where the kind uses them. */
struct request {
	enum request_kind kind;
	struct caller caller;
	const char *job; /* the new id for a start; optional ("") for a command */
	bool overtaken;	 /* by a safety command that was asked later */

	enum command_kind command;
	bool force;
	const char *of; /* the only holder that a release may touch, or NULL */
	bool if_able;	/* a release leaves another's vehicle alone, and is not refused */

	const char *plugin, *plugin_operator, *onboard_mode;
	unsigned needs; /* a bit for each command_kind */

	enum job_result result;
	const char *reason;

	const char *breach; /* why the geofence forbids what it would set moving, or NULL */
	bool moves;	    /* a driver's request may move the vehicle */
	bool in_service;    /* with `force`, its job is stopped */

	const char *stream;
	int64_t grant, lasts_ms;
};

enum order_source {
	ORDER_NONE,
	ORDER_REQUESTED, /* the request's command; its answer is the reply */
	ORDER_KEPT,	 /* the kept movement: for a resume, or as an adoption */
	ORDER_BARE,	 /* the arbiter's own, with no arguments */
	ORDER_DRIVER,	 /* the request's payload, for the link's driver; it has no kind */
};

/* A command for the link. Send it before anything else is done about the turn. */
struct order {
	enum order_source source;
	enum command_kind kind;
	int64_t task;
	char job[JOB_ID_SIZE];
	int item;
	bool replies; /* the request's reply waits for its answer */
	bool repeat;
	char mover[NAME_SIZE]; /* the person whose move ends a stop if the link accepts it, or "" */
};

enum answer_kind { ANSWER_DONE, ANSWER_REFUSED, ANSWER_NOT_SENT, ANSWER_UNKNOWN };

enum event_kind {
	EVENT_TAKE_CONTROL,
	EVENT_RELEASE_CONTROL,
	EVENT_JOB_START,
	EVENT_JOB_END,
	EVENT_JOB_PAUSE,
	EVENT_JOB_RESUME,
	EVENT_PLUGIN_LOST,
	EVENT_FAILSAFE_ON,
	EVENT_FAILSAFE_OFF,
	EVENT_MODE_COMPLETED,
	EVENT_GRANT_START,
	EVENT_GRANT_END,
	EVENT_OUT_OF_SERVICE,
	EVENT_IN_SERVICE,
	EVENT_STOPPED,
	EVENT_RELEASED,
	EVENT_ENDED_EARLY,
	EVENT_LEFT_HOVERING,
	EVENT_BATTERY_RETURN,
};

struct arbiter_event {
	enum event_kind kind;
	char by[NAME_SIZE];
	char text[MESSAGE_SIZE];

	/* For a job's end. */
	enum job_result result;
	bool notify;
	int item, items;

	enum stop_cause cause;

	/* For a task that ended early. */
	enum command_kind command;
	enum task_outcome outcome;
};

struct turn {
	/* In. The status is NULL while no live link publishes one. */
	int64_t now_ms, wall_ms;
	const struct vehicle_status *status;
	int64_t status_ms;
	bool battery_low; /* only a tick of a stopped, hovering aircraft needs it */

	/* Out, into a zeroed turn. */
	enum refusal refusal;
	char message[MESSAGE_SIZE];
	struct order order;
	bool keep; /* the request's command becomes the kept movement */
	size_t event_count;
	struct arbiter_event events[TURN_MAX_EVENTS];
};

/* A seat from its record, with every deadline granted afresh. `serial` is above every task of
 * earlier runs. */
struct seat arbiter_restore(const struct seat_record *record, int64_t serial, int64_t now_ms);

void arbiter_request(struct seat *seat, struct turn *turn, const struct request *request);

/* False if that job is not active. */
bool arbiter_renew(struct seat *seat, const char *job, int64_t now_ms);

/* What came of an order. Answers may be late, repeated or never come. */
void arbiter_answer(struct seat *seat, struct turn *turn, const struct order *order,
		    enum answer_kind answer, const char *message);

/* The turn's status is new, or has become NULL. */
void arbiter_observe(struct seat *seat, struct turn *turn);

/* Whether an aircraft that Muster steered now stays in the air with nowhere to go. */
bool arbiter_is_hovering(const struct seat *seat, const struct turn *turn);

/* Call the second a few times a second, while the first is true. */
bool arbiter_has_deadlines(const struct seat *seat);
void arbiter_tick(struct seat *seat, struct turn *turn);
