/* Reads one parameter by its name, or sets it and reads it back. It knows no socket and no clock.
 */
#pragma once

#include "broker/mavlink/out.h"
#include "libcommon/parameters/parameter.h"

enum mav_query_state {
	MAV_QUERY_IDLE,
	MAV_QUERY_BUSY,
	MAV_QUERY_DONE,
	MAV_QUERY_ABSENT, /* the vehicle has no such parameter */
	MAV_QUERY_FAILED,
};

struct mav_query {
	enum mav_query_state state;
	struct parameter parameter; /* as the vehicle has and names it, when done */
	double before;		    /* the value that a set replaced */
	struct error error;

	/* The rest is private. */
	const struct mav_out *out;
	enum mav_priority priority;
	int autopilot, unanswered, writes;
	enum { MAV_QUERY_READING, MAV_QUERY_WRITING, MAV_QUERY_CHECKING } phase;
	bool sets, was_heard;
	double wanted;
	int64_t due_ms, give_up_ms;
};

/* Nothing is sent before the first step. */
struct mav_query mav_query_read(const struct mav_out *out, int autopilot, const char *name,
				enum mav_priority priority);
struct mav_query mav_query_set(const struct mav_out *out, int autopilot, const char *name,
			       double value);

/* Ends it, and says whether the value may have changed all the same. */
void mav_query_fail(struct mav_query *query, const char *cause);

/* Takes every message of the vehicle. Step it afterwards. */
void mav_query_receive(struct mav_query *query, const struct mav_message *message);
int64_t mav_query_step(struct mav_query *query, int64_t now_ms);
