/* Between the files of the link's core. */
#pragma once

#include "libcommon/link/link.h"

/* An answer must be on its way before its sender gives up. */
enum { ANSWER_MARGIN_MS = 5000 };

/* link.c */

/* Publishes what changed, and then answers the task's senders if there is something to tell. */
void link_report(struct link *link, int64_t now_ms);
void link_answer_task(struct link *link, bool ok, const char *message);

/* commands.c */
bool link_can(const struct link *link, enum command_kind kind, int64_t now_ms,
	      struct error *reason);
void link_act_alone(struct link *link, int64_t now_ms);
bool link_is_coming_down(const struct link *link);

/* arrival.c */
void arrival_step(struct link *link, int64_t now_ms);

/* gap.c */

/* Returns when it is next due. */
int64_t gap_step(struct link *link, int64_t now_ms);
void gap_forget(struct link *link);

/* Adds the gap, if there is one, to the text of a copy of the task. */
void gap_describe(const struct link *link, struct task *shown);

/* onboard.c */
void onboard_init(struct link *link);

/* Both may be called for any command, with or without a mode. */
bool onboard_can_select(const struct link *link, const struct command *command, int64_t now_ms,
			struct error *reason);
void onboard_select(struct link *link, const struct command *command, int64_t now_ms);

/* Returns when it is next due. */
int64_t onboard_step(struct link *link, int64_t now_ms);

/* steering.c */

/* Whether targets can be given now. */
bool link_can_follow(const struct link *link, const struct command *command, int64_t now_ms,
		     struct error *reason);
void link_follow_again(struct link *link, int64_t now_ms);
void link_halt(struct link *link, int64_t now_ms);

/* Returns when it is next due: at once if the driver has been given something to send. */
int64_t link_steer(struct link *link, int64_t now_ms);
