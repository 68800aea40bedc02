/* Muster's plugin SDK: a kind of job is one function of straight-line code. See muster-plugin(7).
 *
 * Each job runs on a thread of its own, and only that thread may use its struct muster_job. Once a
 * job has been stopped or has failed, every step does nothing and returns false at once, so the
 * function needs no error handling: it just runs to its end. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MUSTER_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct muster_job;

enum muster_arg_type {
	MUSTER_NUMBER,
	MUSTER_INTEGER,
	MUSTER_BOOL,
	MUSTER_TEXT,
	MUSTER_POINTS, /* [[north, east], ...] or "n,e n,e" */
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

	/* Optional, for rules that span arguments: returns NULL, or why the job is refused. It may
	 * read the job but take no step. */
	const char *(*check)(const struct muster_job *job);

	/* The job. It is completed when this returns, unless it failed or was stopped. A failed
	 * job's vehicle is sent home if it is in the air. */
	void (*run)(struct muster_job *job);

	/* Set only for a plugin with an onboard mode, whose work goes on without it. This runs in
	 * place of run() for each job that is under way when the plugin starts. The SDK then never
	 * completes a job or sends a vehicle home: the vehicle's evidence decides. */
	void (*rejoin)(struct muster_job *job);
};

/* The whole of main(): flags, the service, and the jobs until SIGINT or SIGTERM. */
int muster_plugin_main(const struct muster_plugin *plugin, int argc, char **argv);

const char *muster_job_id(const struct muster_job *job);
const char *muster_job_drone(const struct muster_job *job);
const char *muster_job_operator(const struct muster_job *job);

/* Metres from the vehicle's home. */
struct muster_point {
	double north, east;
};

/* Checked arguments. One that is absent and has no fallback reads as NAN, false, "" or none. */
double muster_number(const struct muster_job *job, const char *name);
bool muster_bool(const struct muster_job *job, const char *name);
const char *muster_text(const struct muster_job *job, const char *name);
size_t muster_point_count(const struct muster_job *job, const char *name);
struct muster_point muster_point(const struct muster_job *job, const char *name, size_t index);

/* All of them, borrowed, with points as pairs. */
json_t *muster_args(const struct muster_job *job);

/* False once the job has been stopped or has failed, or the plugin is shutting down. */
bool muster_active(struct muster_job *job);

/* Sends the job's vehicle a command of the fleet API, and takes the reference to `args`, which may
 * be NULL. Anything but success fails the job with the API's reason; except that an onboard job
 * goes on if the answer was lost, since the vehicle may have the command. */
bool muster_command(struct muster_job *job, const char *command, json_t *args);

/* Reads a path under /api/v1; borrowed until the next read. NULL does not fail the job, and
 * muster_last_status() then gives the HTTP status, or 0 if fleetd did not answer. */
json_t *muster_get(struct muster_job *job, const char *path_format, ...) MUSTER_PRINTF(2);
int muster_last_status(const struct muster_job *job);

/* Sets the job's status text. The same text again costs nothing. */
void muster_say(struct muster_job *job, const char *format, ...) MUSTER_PRINTF(2);

/* Returns muster_active(), early if that turns false. */
bool muster_wait(struct muster_job *job, double seconds);

/* The first reason counts. */
void muster_fail(struct muster_job *job, const char *format, ...) MUSTER_PRINTF(2);

#ifdef __cplusplus
}
#endif
