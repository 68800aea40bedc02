/* The real arbiter among a model of all that it talks to: two vehicles with their links, the bus
 * between, two operators and two plugins, one of which starts a job whenever it can. A world is a
 * plain value, so a search can copy and compare it. Time stands still, and a deadline passes by
 * being moved to now. */
#pragma once

#include "jobd/arbiter/arbiter.h"

enum { WORLD_VEHICLES = 2, WORLD_SLOTS = 6, WORLD_NOW_MS = 1000000 };

/* What a link shows. Jobs are numbered from 1, and 0 is none. */
struct model_status {
	int32_t task, stamp_ms;
	uint8_t job, kind, phase, outcome, mode, boot, failsafes, takeovers;
	bool armed, offline;
};

struct model_message {
	int32_t task, sequence;
	uint8_t source, kind, job, answer;
	bool persons_move, ends_stop;
};

struct message_queue {
	uint8_t count;
	struct model_message messages[WORLD_SLOTS];
};

/* What really happened, kept apart from what the arbiter believes. */
struct truth_of_job {
	uint8_t job;
	bool stepped_in, failsafe, flown, held, cut_off;
};

struct truth_of_stop {
	int32_t task; /* the last one given out before the stop */
	uint8_t takeovers_heard;
	bool stopped;
};

/* The state from before a request that may still be refused, which a refusal must restore. */
struct before_request {
	int32_t claim;	 /* the unanswered order that gave its sender control, or 0 */
	uint8_t job;	 /* that its plugin has yet to take on, or 0 */
	char controller; /* the first letter of the name */
	bool stopped;
};

struct model_vehicle {
	struct vehicle_control control;
	struct control_record stored; /* before the last change, which a restart may lose */
	struct truth_of_job truth, stored_truth;
	struct truth_of_stop stop, stored_stop;
	struct before_request pending;
	struct model_status real, sent, seen;
	bool status_on_its_way, seen_by_arbiter;
	struct message_queue orders, answers;
	struct model_message last_answer;
	int32_t sequence, last_stop;
};

struct world {
	struct model_vehicle vehicles[WORLD_VEHICLES];
	uint8_t jobs;
};

/* Runs after the arbiter has taken a request, to plant a fault in it. */
typedef void world_fault(const struct vehicle_control *before, struct vehicle_control *control,
			 struct decision *decision, const struct request *request);

/* The first promise that a step broke, or NULL. */
extern const char *world_broken_promise;
extern world_fault *world_planted;
extern long world_results[RESULT_FAILED + 1];

void world_open(struct world *world);

/* An action is something that a person, a plugin or bad luck does. Between actions, the bus and the
 * link take steps in any order. world_do() returns false for an action that is impossible or has no
 * effect now, and may still leave the world changed. */
size_t world_action_count(void);
const char *world_action_name(size_t action);
bool world_do(struct world *world, int vehicle, size_t action);

enum { STEP_ORDER, STEP_URGENT, STEP_STATUS, STEP_REST, STEP_EAGER, STEP_ANSWER };
enum { WORLD_STEPS = STEP_ANSWER + WORLD_SLOTS };
const char *world_step_name(size_t step);
bool world_can_step(const struct world *world, int vehicle, size_t step);
void world_step(struct world *world, int vehicle, size_t step);

/* Between the files of the model. */

#define PROMISE(condition, text) \
	((condition) || world_broken_promise ? (void)0 : (void)(world_broken_promise = (text)))

void queue_add(struct message_queue *queue, struct model_message message);
struct model_message queue_take(struct message_queue *queue, size_t index);

bool model_is_open(const struct model_status *status);
void model_publish(struct model_vehicle *modelled);
void model_end_task(struct model_vehicle *modelled, enum task_outcome outcome);
void model_obey(struct model_vehicle *modelled, struct model_message order);

uint8_t promises_job_number(const char *id);

/* Whether a person asked, in person or through a plugin. */
bool promises_person_wants(const struct request *request);

/* `request` is NULL for a decision that none caused. */
void promises_check_decision(struct model_vehicle *modelled, const struct vehicle_control *before,
			     const struct decision *decision, const struct request *request);

/* After the arbiter has heard that the link refused this order. */
void promises_check_refused(const struct model_vehicle *modelled, struct model_message order);

/* For when nothing is on its way. */
void promises_check_rest(const struct model_vehicle *modelled);
