/* One vehicle's arbiter, with a clock and a link's status that the test sets by hand. */
#pragma once

#include "jobd/arbiter/arbiter.h"
#include "test/support/test.h"

#define ADA ((struct caller){ .name = "ada", .role = CALLER_PILOT })
#define BOB ((struct caller){ .name = "bob", .role = CALLER_ADMIN })
#define PLUGIN ((struct caller){ .name = "robot", .role = CALLER_PLUGIN, .plugin = "survey" })
#define PROXIED           \
	((struct caller){ \
		.name = "robot", .role = CALLER_PLUGIN, .plugin = "survey", .pilot = "ada" })
#define STRANGER ((struct caller){ .name = "other", .role = CALLER_PLUGIN, .plugin = "other" })
#define SYSTEM ((struct caller){ .name = OPERATOR_SYSTEM, .role = CALLER_SYSTEM })

struct harness {
	struct vehicle_control control;
	struct vehicle_status status;
	bool unlinked, silent, plugin_dead, battery_low;
	int64_t now_ms;
	struct decision decision; /* the last one */
};

/* With an idle vehicle on the ground. */
void harness_open(struct harness *harness);

enum refusal harness_ask(struct harness *harness, struct request request);
enum refusal harness_command(struct harness *harness, struct caller caller, enum command_kind kind);
enum refusal harness_start(struct harness *harness, struct caller caller, const char *id,
			   const char *mode);
enum refusal harness_end(struct harness *harness, struct caller caller, const char *id,
			 enum job_result result);

void harness_answer(struct harness *harness, struct order order, enum answer_kind answer);
void harness_observe(struct harness *harness);

/* The link shows an order as its task. */
void harness_show(struct harness *harness, struct order order, enum task_phase phase);

/* Lets time pass, with a status each second, until a decision has an event or an order. Returns how
 * long that took, or -1. */
int64_t harness_wait(struct harness *harness, int64_t limit_ms);

/* jobd starts again from a record, by way of its stored form. */
void harness_restart(struct harness *harness, const struct control_record *record);

/* "j1", in the air: a patrol at item 2 of 5, or a goto. Both return that order. */
struct order harness_fly_patrol(struct harness *harness);
struct order harness_fly_goto(struct harness *harness);

/* In the last decision, or NULL. */
const struct arbiter_event *harness_event(const struct harness *harness, enum event_kind kind);

/* What the last decision did: the job's result or "", and the command sent or "". */
const char *harness_result(const struct harness *harness);
const char *harness_sent(const struct harness *harness);

#define ASSERT_DECIDED(harness, result, sent)                      \
	do {                                                       \
		ck_assert_str_eq(harness_result(harness), result); \
		ck_assert_str_eq(harness_sent(harness), sent);     \
	} while (0)
