/* A patrol that the pilot starts: uploads it, waits, follows it and says how it ended. iNAV flies a
 * mission's items strictly in order, so the current item number proves that all earlier items were
 * flown, even across a radio gap. That needs two checks. The mission must have begun at item 1,
 * since an upload does not reset the number. And it must still be ours, since any program may
 * replace it outside NAV WP; so it is read back once it starts, and after each radio gap. */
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

	/* For a patrol of several loops: the current loop, from the JUMP item's counter, and when
	 * that was read. */
	int loop;
	int64_t loop_ms;
};

bool patrol_is_possible(const struct aircraft *aircraft, struct error *reason);

/* For COMMAND_PATROL, and for COMMAND_ADOPT, which takes up a patrol that is already being
 * flown. */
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

/* Sets the task's text from its current item, such as "flying to ..." or "returning home". */
void patrol_say_progress(struct link *link, const struct command *route);
