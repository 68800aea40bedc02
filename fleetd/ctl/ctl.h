/* What every verb of fleetctl shares: the common flags, calls to the API, and the ways to fail. */
#pragma once

#include "libcommon/http/fleet_client.h"

/* Beside EXIT_SUCCESS, EXIT_FAILURE for a refusal, and EXIT_USAGE. Scripts depend on these. */
enum { EXIT_UNREACHABLE = 3, EXIT_JOB_STOPPED, EXIT_JOB_FAILSAFE, EXIT_JOB_FAILED, EXIT_NOT_SEEN };

struct ctl;

struct ctl_verb {
	const char *name;
	const char *operands; /* for the help; NULL if it takes none */
	int least, most;      /* operands */
	const char *summary;
	int (*run)(struct ctl *ctl); /* returns the exit status */
};

struct ctl {
	const struct ctl_verb *verb;
	char program[48]; /* such as "fleetctl jobs" */
	int argc;
	char **argv; /* without the verb */

	/* From ctl_parse() on. */
	char **operands; /* NULL-terminated */
	bool json;
	const char *site; /* that every call keeps to, or NULL */
	struct fleet_access access;
	struct fleet_client *api;
	char *default_dir;
};

/* A verb's first step. `flags` is its own table, or NULL. */
void ctl_parse(struct ctl *ctl, const struct flag *flags);
void ctl_finish(struct ctl *ctl);

/* Whether a word is a common flag whose value is the next word. */
bool ctl_flag_takes_next(const char *word);

/* The operand, if it can be a vehicle's NAME or NAME@SITE and so is safe in a path. */
const char *ctl_vehicle(const struct ctl *ctl, const char *operand);
const char *ctl_name(const struct ctl *ctl, const char *kind, const char *operand);

struct ctl_action {
	const char *name; /* NULL ends a table */
	const char *operands;
	size_t least, most;
};

/* The index of the action that the first operand names; with none, the first. */
int ctl_action(const struct ctl *ctl, const struct ctl_action *actions);

/* Sets the number that is named like the flag (--alt: altitude) in the JSON object `target`. */
flag_parser ctl_flag_argument;

struct fleet_client *ctl_api(struct ctl *ctl) NEVER_NULL;

/* fleetd's address with that path after it, as a JSON string. */
json_t *ctl_url(struct ctl *ctl, const char *path);

/* These return the answer, for json_decref(), or else say why not and exit. */
json_t *ctl_call(struct ctl *ctl, const struct fleet_request *request);
json_t *ctl_get(struct ctl *ctl, const char *path_format, ...) PRINTF_LIKE(2, 3);

json_t *ctl_send(struct ctl *ctl, enum http_method method, json_t *taken_body,
		 const char *path_format, ...) PRINTF_LIKE(4, 5);

/* For a poll that outlasts a failure: NULL, with the cause. */
json_t *ctl_try_get(struct ctl *ctl, struct error *error, const char *path_format, ...)
	PRINTF_LIKE(3, 4);

/* Prints an answer as JSON under --json and else with `print`, and frees it. */
void ctl_show(const struct ctl *ctl, json_t *answer, void (*print)(const json_t *answer));

/* Writes a file whole or not at all, or else exits. "-" is standard output, and gives false. */
bool ctl_write_output(const char *path, const void *bytes, size_t length);

/* The same, and then says so: that it wrote `what`, or under --json the report with the "file". */
void ctl_save(const struct ctl *ctl, const char *path, const void *bytes, size_t length,
	      json_t *taken_report, const char *what);

/* One line of pure ASCII. */
void ctl_print_json(const json_t *value);

void ctl_note(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void ctl_fail(int status, const char *format, ...) PRINTF_LIKE(2, 3);
