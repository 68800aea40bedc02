/* The onboard modes that processes add to a link (muster-mode(7)). To the rest of the stack a
 * selected mode is a patrol whose points come one by one, so it waits, pauses, comes home and is
 * judged as a patrol is. */
#pragma once

#include "libcommon/link/course.h"
#include "libcommon/vehicle/status.h"

#define ONBOARD_VERB "mode"
#define ONBOARD_CLASS "mode"

enum {
	ONBOARD_SILENCE_MS = 1000,
	ONBOARD_GROUND_SILENCE_MS = 3000,
	ONBOARD_TARGET_MS = 5000, /* for its first target, or for one in place of a refused one */
	ONBOARD_PROCESS_SIZE = 64,
};

enum onboard_state { ONBOARD_WORKING, ONBOARD_FINISHED, ONBOARD_FAILED };
extern const char *const onboard_state_names[];

/* A heartbeat. It repeats all that the mode wants, so any one may be lost. */
struct onboard_beat {
	const char *process, *name, *version;

	/* The rest counts only if it is about the task that has this mode selected. */
	int64_t task;
	int64_t offer; /* rises with each new target; 0 before the first */
	struct link_target target;
	double progress; /* 0 to 1, or NAN */
	enum onboard_state state;
	const char *text;
};

/* The run of the selected mode. Offers are numbered from 1, and 0 means none. */
struct onboard_run {
	char args[MODE_ARGS_SIZE];
	int64_t accepted, given, refused;
	struct link_target target; /* the accepted one */
	struct error refusal;
	int64_t target_due_ms;
	int item;
	bool finished;
	char text[REASON_SIZE];
};

struct onboard {
	struct {
		char name[ONBOARD_PROCESS_SIZE];
		int64_t heard_ms;
	} processes[VEHICLE_MAX_MODES]; /* beside the status's modes */
	struct onboard_run run;
};

struct link;

/* Registers the mode if need be. False if it is refused. */
bool onboard_hear(struct link *link, const struct onboard_beat *beat, int64_t now_ms,
		  struct error *reason);

/* Whether the task has this mode selected, and still wants targets from it. */
bool onboard_is_selected(const struct link *link, const char *name);

/* The number of the offer at which the vehicle has shown that it is, or 0. */
int64_t onboard_reached(const struct link *link);

/* For drivers: whether a vehicle may leave the ground for the task. True without a mode. */
bool onboard_is_ready(const struct link *link);

/* Answers the request ONBOARD_VERB. */
json_t *onboard_answer(struct link *link, const char *process, const json_t *request,
		       int64_t now_ms);
