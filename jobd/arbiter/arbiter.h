/* The arbiter decides who may command a vehicle, and how its job ended. It is a pure state machine:
 * each call takes one vehicle's control state and one input (a request, a link's answer or status,
 * or the passing of time), and fills in a decision that says what to send and what to log. Vehicles
 * share no state. The control state holds no pointers, so bulky things such as arguments, texts and
 * routes stay with the service that calls the arbiter. */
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
	JOB_IDLE_MS = 120000, /* with nothing to do, after a first period of the same length */
	CANCEL_REPEAT_MS = 2000,
	HOVER_LIMIT_MS = 60000, /* before an aircraft that is left hovering is sent home */
	BATTERY_LOW_MS = 3000,	/* so that one bad reading sends no stopped aircraft home */
	HOME_RETRY_MS = 30000,

	MESSAGE_SIZE = 512,
	DECISION_MAX_EVENTS = 10,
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
	bool plugin_lost; /* its plugin's lease ran out, but its patrol needs no plugin */

	bool held;   /* its plugin's commands are not sent to the vehicle */
	bool paused; /* it is held, and the vehicle has shown that it holds */
	bool held_by_person;
	char held_by[NAME_SIZE];

	/* The service keeps the plugin's last movement command, to send it again when the job is
	 * resumed or a restarted link adopts it. This is that command's kind. */
	bool has_kept_command;
	enum command_kind kept;

	int64_t task_before_start; /* tasks up to this one are from before the job */
	int64_t task;		   /* the last one sent for it */
	enum patrol_stage patrol;
	int item, items;

	/* The controller and the stop from before this job started. They are put back if the job
	 * fails before its plugin has accepted it. */
	struct {
		char controller[NAME_SIZE];
		bool from_centre, control_by_stop;
		struct stop stop;
	} displaced;
};

/* The part of a vehicle's control state that is stored in jobd.db. */
struct control_record {
	char controller[NAME_SIZE]; /* "" if free; during a job, its plugin's operator */
	bool from_centre;	    /* the controller is the centre's, and not this site's own */
	bool control_by_stop; /* control only came with a safety command, so any release ends it */
	struct stop stop;
	int64_t stop_task; /* the last task given out at the last stop; only a later one ends it */
	bool steered;	   /* the vehicle is where Muster took it, and nobody has flown it since */
	bool ended_early;  /* a task ended early, and no movement has run since */
	struct job job;
	int64_t moving;	   /* the last movement sent, or 0 after a landing or a return */
	int64_t abandoned; /* no movement up to this task may go on */
	bool grounded;	   /* out of service */
	char grounded_reason[REASON_SIZE];

	/* What the link's status has shown so far, so that each event is reported once. */
	char boot[17];
	int64_t failsafes, takeovers, early_ends, completed;
	bool failsafe;
};

/* The controller's permission to stream to the link, as for driving by hand. It is not stored, so a
 * restart ends it. */
struct control_grant {
	int64_t id; /* 0 if there is none */
	int64_t until_ms;
	char stream[NAME_SIZE];
};

struct vehicle_control {
	struct control_record record;
	struct control_grant grant;
	int64_t last_task; /* the last task given out */
	bool checked;	   /* the record has been compared with the status of the present link */

	int64_t pending_hold, pending_resume; /* tasks whose answers are awaited, or 0 */
	int64_t pause_answered_ms;	      /* when the link last answered a hold or a resume */

	/* A command to a free vehicle gives its sender control before the link has answered. This
	 * counts such commands, from `first_task` on. If the link refuses them all, the vehicle is
	 * free again. */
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

	int64_t lapse_ms;      /* when a person's control lapses */
	int64_t lease_ms;      /* when the job's lease runs out */
	int64_t patrol_due_ms; /* by when the link must show a patrol that was sent */
	int64_t idle_ms;       /* when a job with nothing to do fails */
	int64_t heard_ms;      /* when the vehicle last reported */
	int64_t cancel_ms;     /* when a cancel may be repeated */
};

struct caller {
	char name[NAME_SIZE];
	enum caller_role role;
	char plugin[NAME_SIZE];
	char pilot[NAME_SIZE]; /* whose request about this vehicle a plugin is serving, or "" */
	bool from_centre;      /* and so not the site's own operator or plugin of that name */
};

/* Texts are borrowed, and never NULL where the kind uses them. */
struct request {
	enum request_kind kind;
	struct caller caller;
	const char *job; /* the new id for a start; optional ("") for a command */
	bool overtaken;	 /* a safety command that was sent later has arrived first */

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

/* A command for the link. Send it before anything else is done about the decision. */
struct order {
	enum order_source source;
	enum command_kind kind;
	int64_t task;
	char job[JOB_ID_SIZE];
	int item;
	bool replies; /* the request's reply waits for its answer */
	bool repeat;
	char moved_by[NAME_SIZE]; /* a person whose move ends a stop once accepted, or "" */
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

struct decision {
	/* Inputs. The status is NULL while no live link publishes one. */
	int64_t now_ms, wall_ms;
	const struct vehicle_status *status;
	int64_t status_ms;
	bool battery_low; /* only for a tick of an aircraft that hovers and waits for a person */

	/* Outputs, which must be zero at first. */
	enum refusal refusal;
	char message[MESSAGE_SIZE];
	struct order order;
	bool keep; /* the request's command becomes the kept movement */
	size_t event_count;
	struct arbiter_event events[DECISION_MAX_EVENTS];
};

/* The control state for a stored record, with every deadline started afresh. `last_task` must be
 * above every task number of earlier runs. */
struct vehicle_control arbiter_restore(const struct control_record *record, int64_t last_task,
				       int64_t now_ms);

void arbiter_request(struct vehicle_control *control, struct decision *decision,
		     const struct request *request);

/* False if that job is not active. */
bool arbiter_renew(struct vehicle_control *control, const char *job, int64_t now_ms);

/* Takes the link's answer to an order. Answers may be late or repeated, or may never come. */
void arbiter_answer(struct vehicle_control *control, struct decision *decision,
		    const struct order *order, enum answer_kind answer, const char *message);

/* Call it when the link's status has changed, or the link has gone. */
void arbiter_observe(struct vehicle_control *control, struct decision *decision);

/* Whether an aircraft that Muster steered now stays in the air with nowhere to go. */
bool arbiter_is_hovering(const struct vehicle_control *control, const struct decision *decision);

/* Whether the vehicle is stopped or its job is held, which a release does not end. */
bool arbiter_waits_for_person(const struct vehicle_control *control);

/* Call arbiter_tick() a few times a second for as long as arbiter_has_deadlines() is true. */
bool arbiter_has_deadlines(const struct vehicle_control *control);
void arbiter_tick(struct vehicle_control *control, struct decision *decision);
