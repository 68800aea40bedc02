/* Muster's plugin SDK: a kind of job is one function of straight-line code. See muster-plugin(7).
 *
 * Each job runs on a thread of its own, and only that thread may use its struct muster_job. Once a
 * job has been stopped or has failed, every step does nothing and returns false at once, so the
 * function needs no error handling: it just runs to its end. While an operator holds the vehicle,
 * steps wait and the job's clock stands still.
 *
 * Positions are metres north and east of the vehicle's home, and altitudes metres above it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MUSTER_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct muster; /* the running plugin */
struct muster_job;
struct muster_route;

/* ---- Declaring a plugin ---- */

enum muster_arg_type {
	MUSTER_NUMBER,
	MUSTER_INTEGER,
	MUSTER_BOOL,
	MUSTER_TEXT,
	MUSTER_POINTS, /* [[north, east], ...], [{lat, lon}, ...], or text as fleetctl takes it */
	MUSTER_LIST,
	MUSTER_OBJECT,
	MUSTER_ROUTE, /* the same, and {lat, lon} may add altitude, datum, speed and hold */
};

/* A job with an argument that is unknown, mistyped or out of range is refused before it starts. */
struct muster_arg {
	const char *name; /* NULL ends a table */
	enum muster_arg_type type;
	bool required;
	const char *fallback; /* as JSON, or NULL for none */
	double min, max;      /* of a value, a text's length or a count of points; both 0 for any */
	const char *help;
};

struct muster_plugin {
	const char *id; /* as in the manifest */
	const char *summary;
	const struct muster_arg *args; /* or NULL */

	/* The job. It is completed when this returns, unless it failed or was stopped. A failed
	 * job's vehicle is sent home unless it is on the ground. All else here is optional. */
	void (*run)(struct muster_job *job);

	/* For rules that span arguments: returns NULL, or why the job is refused. It may read and
	 * add to muster_args() and use muster_load(), but take no step. The plugin answers no other
	 * call meanwhile, so keep muster_api() for rare cases, and never for its own routes. */
	const char *(*check)(const struct muster_job *job);

	/* Set only for a plugin with an onboard mode, whose work goes on without it. This runs in
	 * place of run() for each job that is under way when the plugin starts, with its report as
	 * last saved. The SDK then never completes a job or sends a vehicle home: the vehicle's
	 * evidence decides. */
	void (*rejoin)(struct muster_job *job);

	/* Has the last word on the report of a job that has ended, even if the plugin was away
	 * then. It runs at each reading, with the fleet API's job, and changes only the report. */
	void (*conclude)(json_t *report, const json_t *job);

	/* The kinds of event that muster_next_event() gives a job, up to a NULL. */
	const char *const *job_events;

	/* One more WebSocket under /api/v1, whose messages count as events like those of /events.
	 * Each names its kind in "command" or "type", and its vehicle in "drone". */
	const char *feed;

	/* These three share one thread, so they need no locks among themselves, and may block. */
	const struct muster_route *routes;

	/* Each event of the fleet, borrowed. The kind "hello" comes first, and again whenever
	 * events may have been missed: read afresh what you depend on. */
	void (*on_event)(struct muster *muster, json_t *event);

	/* Runs at the start, after events and after each call that is not a GET. Returns the
	 * seconds until it wants to run again anyway. */
	double (*work)(struct muster *muster);
};

/* The whole of main(): flags, the service, and the jobs until SIGINT or SIGTERM. */
int muster_plugin_main(const struct muster_plugin *plugin, int argc, char **argv);

/* ---- What a job knows ---- */

const char *muster_job_id(const struct muster_job *job);
const char *muster_job_drone(const struct muster_job *job);
const char *muster_job_operator(const struct muster_job *job);
struct muster *muster_of(const struct muster_job *job);

/* Whether the job may use what the plugin keeps for a site, or with "" for no site in particular.
 * Someone who is limited to other sites can start jobs too, so ask this in check(). */
bool muster_job_may_use(const struct muster_job *job, const char *site);

struct muster_point {
	double north, east;
};

/* Checked arguments. One that is absent and has no fallback reads as NAN, false, "" or none. */
double muster_number(const struct muster_job *job, const char *name);
bool muster_bool(const struct muster_job *job, const char *name);
const char *muster_text(const struct muster_job *job, const char *name);
size_t muster_point_count(const struct muster_job *job, const char *name);
struct muster_point muster_point(const struct muster_job *job, const char *name, size_t index);

/* The place in the arguments lat and lon if they are given, and else in north and east. */
struct muster_point muster_place(const struct muster_job *job);

/* For check(): NULL if exactly one of those two pairs is given, and else the refusal. */
const char *muster_check_place(const struct muster_job *job);

/* A place on the ground, in metres from the home that muster_state() or a step last saw. Home
 * moves when an aircraft arms, so convert after muster_climb(); that also goes for muster_point()
 * and muster_place(). While no home is known, the result is NAN. */
struct muster_point muster_point_at(const struct muster_job *job, double lat, double lon);

/* All of them, borrowed, with points as pairs or as objects. */
json_t *muster_args(const struct muster_job *job);

/* False once the job has been stopped or has failed, or the plugin is shutting down. */
bool muster_active(struct muster_job *job);
bool muster_paused(struct muster_job *job);

/* The job's clock: seconds since it began, less those on hold. */
double muster_seconds(struct muster_job *job);

/* The vehicle as it is now. A number that is unknown or stale is NAN. */
struct muster_state {
	bool online, armed, airborne;
	bool rover, hovers, takes_heading;
	double north, east, altitude, lat, lon;
	double heading, roll, pitch; /* degrees, as measured */
	double speed, battery;	     /* m/s over the ground; percent */
	json_t *view;		     /* all of it, borrowed until the next step; or NULL */
	double home_lat, home_lon;
};

struct muster_state muster_state(struct muster_job *job);

/* ---- Steps. One that the vehicle refuses or gives up fails the job with the reason. So does a
 * move that gets no nearer for 2 minutes (5 for muster_home()), or waits 10 for the pilot. ---- */

/* Takes off, which may wait for the pilot, or climbs where it is. Returns at that altitude, or at
 * once if the vehicle is higher or is a rover. A job that has no text yet says that it climbs. */
bool muster_climb(struct muster_job *job, double altitude);

/* An altitude or speed of 0 or NAN is left as it is. */
struct muster_target {
	double north, east, altitude, speed;
	bool turn; /* to `heading`; only for a vehicle that takes_heading */
	double heading;
};

/* Returns when the vehicle has shown that it is there; a plane then circles the place. */
bool muster_goto(struct muster_job *job, struct muster_target target);

/* Returns as soon as the vehicle has the target, for one that moves. A target that is refused,
 * say by the geofence, or that a hold has made old, does not fail the job: the result is false,
 * and see muster_last_error(). */
bool muster_head_for(struct muster_job *job, struct muster_target target);

struct muster_ring {
	double north, east, radius, altitude, speed;
};

/* Returns when the vehicle is on the ring. It circles until the next step that moves it. */
bool muster_orbit(struct muster_job *job, struct muster_ring ring);

/* Returns when the aircraft has landed at home, or is above it if it cannot land by itself; or when
 * the rover stands there. A crash, or a landing elsewhere, fails the job. */
bool muster_home(struct muster_job *job);

/* Any command of the fleet API; takes the reference to `args`, which may be NULL. An onboard job
 * goes on if the answer was lost, since the vehicle may have the command. */
bool muster_command(struct muster_job *job, const char *command, json_t *args);

/* By the job's clock. Returns muster_active(), early if that turns false. */
bool muster_wait(struct muster_job *job, double seconds);

/* Like muster_wait(), but for so many real seconds, on hold or not: for a job that only watches. */
bool muster_sleep(struct muster_job *job, double seconds);

/* The oldest unread event of `job_events` for the job's vehicle, borrowed until the next; or NULL
 * after that long by the job's clock. It returns the moment that one comes, and with 0 seconds
 * never waits. The newest 64 are kept, and none from a time on hold. */
json_t *muster_next_event(struct muster_job *job, double seconds);

/* Reads a path under /api/v1; borrowed until the next read. NULL does not fail the job. */
json_t *muster_get(struct muster_job *job, const char *path_format, ...) MUSTER_PRINTF(2);

/* Of the last read, photo or command: the HTTP status, or 0 if fleetd did not answer; and why. */
int muster_last_status(const struct muster_job *job);
const char *muster_last_error(const struct muster_job *job);

/* Sets the job's status text. The same text again costs nothing. */
void muster_say(struct muster_job *job, const char *format, ...) MUSTER_PRINTF(2);

/* Adds an id to the job's links, which already hold its "report". */
void muster_link(struct muster_job *job, const char *name, const char *id);

/* From now on, or until NULL is given, `look` runs about ten times a second while a step waits for
 * the vehicle to get somewhere. It may read and note, and end the job with muster_fail(). */
void muster_meanwhile(struct muster_job *job, void (*look)(struct muster_job *job));

/* The first reason counts. */
void muster_fail(struct muster_job *job, const char *format, ...) MUSTER_PRINTF(2);

/* ---- The job's report. It survives a restart, and its status is always the job's result. These
 * also work after a stop, the photo aside. ---- */

/* Takes a photo and returns its number, from 1. Without one it returns 0, and the report says
 * why; the job goes on. */
int muster_photo(struct muster_job *job);

/* Adds to the report's events. */
void muster_note(struct muster_job *job, const char *format, ...) MUSTER_PRINTF(2);

/* One line on what the job has done. */
void muster_summary(struct muster_job *job, const char *format, ...) MUSTER_PRINTF(2);

/* Borrowed, for members of your own. They are saved with each photo and note, by muster_save(),
 * and when the function returns. A report of over 256 KiB is saved only every 30 s till then. */
json_t *muster_report(struct muster_job *job);
void muster_save(struct muster_job *job);

/* ---- Outside a job. Any thread may call these. ---- */

struct muster_problem {
	int status; /* HTTP, or 0 if fleetd did not answer */
	char text[256];
};

/* Calls the fleet API, taking the reference to `body`, which may be NULL. The answer is for
 * json_decref(); NULL fills in `problem`, unless that is NULL. */
json_t *muster_api(struct muster *muster, const char *method, json_t *body,
		   struct muster_problem *problem, const char *path_format, ...) MUSTER_PRINTF(5);

/* Starts a job of this plugin on a free vehicle, in the same way. The answer is the job. */
json_t *muster_start_job(struct muster *muster, const char *drone, json_t *args,
			 struct muster_problem *problem);

/* State that survives a restart, as values by shelf and key. muster_store() borrows the value, or
 * removes the key for NULL, and is true once that is on disk. What is loaded is for json_decref():
 * a value or NULL, or a whole shelf as an object, in the order first stored. */
bool muster_store(struct muster *muster, const char *shelf, const char *key, const json_t *value);
json_t *muster_load(struct muster *muster, const char *shelf, const char *key);
json_t *muster_load_all(struct muster *muster, const char *shelf);
size_t muster_count(struct muster *muster, const char *shelf);

/* Hands on_event() an event of your own, say from a job, and takes the reference. */
void muster_post(struct muster *muster, json_t *event);

/* A line for the process's own log. */
void muster_log(const char *format, ...) MUSTER_PRINTF(1);

/* Only `kind` is needed. The entry's command is the plugin's id, a dot and the kind. */
struct muster_entry {
	const char *kind;
	bool refused;
	const char *drone, *site, *job;
	json_t *args; /* an object, whose reference is taken */
};

/* Adds to the fleet's activity log and events, for what the plugin does or declines by itself. It
 * does not wait, and the entry is kept while fleetd is away. */
void muster_record(struct muster *muster, struct muster_entry entry, const char *format, ...)
	MUSTER_PRINTF(3);

/* ---- A plugin's own routes, which people reach under /api/v1/plugins/ID. fleetd lets any role
 * GET, and only pilots and admins do more. ---- */

/* All is borrowed. */
struct muster_call {
	struct muster *muster;
	const char *operator_name; /* "" for the webhook */
	const char *name;	   /* the path's {name}, or "" */
	json_t *query, *body;	   /* objects */
	struct muster_problem refusal;
};

struct muster_route {
	const char *method; /* NULL ends a table */
	const char *path;   /* such as "/routes/{name}" */

	/* Returns a new reference to the answer, or muster_refuse(). */
	json_t *(*answer)(struct muster_call *call);

	const struct muster_arg *body; /* checks the body as a job's arguments are; or NULL */
};

/* Returns NULL. */
json_t *muster_refuse(struct muster_call *call, int status, const char *format, ...)
	MUSTER_PRINTF(3);

/* Checks any object against a table. The result is new; NULL refuses the call with 422. */
json_t *muster_checked(struct muster_call *call, const struct muster_arg *table,
		       const json_t *given);

/* The caller, as {operator, account}, to store with what will act later, such as a schedule. The
 * result is new; NULL refuses the call. */
json_t *muster_owner(struct muster_call *call);

/* Whether that person may still command a vehicle, or with NULL change things in this plugin. Ask
 * each time before acting. The problem's status is 403 for no, and anything else for unknown. */
bool muster_owner_may(struct muster *muster, const json_t *owner, const char *drone,
		      struct muster_problem *problem);

#ifdef __cplusplus
}
#endif
