/* One seat with a clock and a link's status that the test sets by hand. */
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

struct desk {
	struct seat seat;
	struct vehicle_status status;
	bool unlinked, silent, plugin_dead, battery_low;
	int64_t now_ms;
	struct turn turn; /* the last one */
};

/* With an idle vehicle on the ground. */
void desk_open(struct desk *desk);

enum refusal desk_ask(struct desk *desk, struct request request);
enum refusal desk_command(struct desk *desk, struct caller caller, enum command_kind kind);
enum refusal desk_start(struct desk *desk, struct caller caller, const char *id, const char *mode);
enum refusal desk_end(struct desk *desk, struct caller caller, const char *id,
		      enum job_result result);

void desk_answer(struct desk *desk, struct order order, enum answer_kind answer);
void desk_observe(struct desk *desk);

/* The link shows an order as its task. */
void desk_show(struct desk *desk, struct order order, enum task_phase phase);

/* Lets time pass, with a status each second, until a turn has an event or an order. Returns how
 * long that took, or -1. */
int64_t desk_wait(struct desk *desk, int64_t limit_ms);

/* jobd starts again from a record, by way of its stored form. */
void desk_restart(struct desk *desk, const struct seat_record *record);

/* "j1", in the air: a patrol at item 2 of 5, or a goto. Both return that order. */
struct order desk_fly_patrol(struct desk *desk);
struct order desk_fly_goto(struct desk *desk);

/* In the last turn, or NULL. */
const struct arbiter_event *desk_event(const struct desk *desk, enum event_kind kind);

/* What the last turn did: the job's result or "", and the command sent or "". */
const char *desk_result(const struct desk *desk);
const char *desk_sent(const struct desk *desk);

#define ASSERT_TURN(desk, result, sent)                      \
	do {                                                 \
		ck_assert_str_eq(desk_result(desk), result); \
		ck_assert_str_eq(desk_sent(desk), sent);     \
	} while (0)
