/* A patrol that the pilot starts: uploads it, waits, follows it and says how it ended.
 *
 * iNAV passes a mission's items strictly in order, so the item number is evidence for all before
 * it, even across a silence, given two things that are checked here. The mission must have begun
 * at item 1, although the number survives an upload. And it must be ours, although any program may
 * replace it outside NAV WP; so it is read again once it is flown, and after each silence. */
#pragma once

#include "mspd/inav/transfer.h"

struct patrol {
	struct aircraft *aircraft; /* NULL while there is no patrol */
	struct command command;
	struct msp_mission mission;
	struct transfer transfer;
	bool needs_check;
	int idle_number;      /* the item number before the mission began */
	int64_t nav_ms;	      /* of the last report followed */
	int64_t left_mode_ms; /* since when it has not been flying the mission, or 0 */
	bool homing;	      /* on the mission's own return */

	/* With a JUMP, whose counter tells the loop. */
	int loop;
	int64_t loop_ms;
};

bool patrol_is_possible(const struct aircraft *aircraft, struct error *reason);

/* For COMMAND_PATROL and COMMAND_ADOPT. */
bool patrol_can_begin(const struct aircraft *aircraft, const struct command *command,
		      struct error *reason);
void patrol_begin(struct patrol *patrol, struct aircraft *aircraft, const struct command *command,
		  int64_t now_ms);
void patrol_forget(struct patrol *patrol);

/* Call after each reply and each timeout, but never with a request of the patrol's open. */
void patrol_judge(struct patrol *patrol, int64_t now_ms);

/* What it needs to ask, if anything, and the reply to that. */
bool patrol_request(const struct patrol *patrol, int64_t now_ms, struct request *out);
void patrol_take_reply(struct patrol *patrol, const struct msp_frame *reply, int64_t now_ms);

/* Puts the task's item into words. */
void patrol_say_progress(struct link *link, const struct command *route);
