#include "broker/mavlink/settings/query.h"

#include "broker/mavlink/settings/encoding.h"
#include "libcommon/base/clock.h"

#include <string.h>
#include <sys/param.h>

/* ArduPilot says nothing of a name that it lacks. With a tenth of the frames lost each way, so
 * many silences in a row happen by chance once in 600,000 times. */
enum { SILENCES_FOR_ABSENT = 8 };
enum { MAX_WRITES = 6, LEAST_WAIT_MS = 300, GIVE_UP_MS = 15000, ERROR_DOES_NOT_EXIST = 1 };

struct mav_query mav_query_read(const struct mav_out *out, int autopilot, const char *name,
				enum mav_priority priority)
{
	struct mav_query query = {
		.state = MAV_QUERY_BUSY, .out = out, .priority = priority, .autopilot = autopilot
	};

	TEXT_SET(query.parameter.name, "%s", name);
	return query;
}

struct mav_query mav_query_set(const struct mav_out *out, int autopilot, const char *name,
			       double value)
{
	struct mav_query query = mav_query_read(out, autopilot, name, MAV_PRIORITY_TRANSFER);

	query.sets = true;
	query.wanted = value;
	return query;
}

void mav_query_fail(struct mav_query *query, const char *cause)
{
	query->state = MAV_QUERY_FAILED;
	error_set(&query->error, query->writes ? "%s, and %s may or may not have changed" : "%s",
		  cause, query->parameter.name);
}

static void end_absent(struct mav_query *query)
{
	query->state = MAV_QUERY_ABSENT;
	error_set(&query->error, "the vehicle has no parameter %s", query->parameter.name);
}

/* Once the vehicle has answered, it is known which of the two names it uses. */
static const char *other_name(const struct mav_query *query)
{
	return query->phase == MAV_QUERY_READING ? parameter_other_name(query->parameter.name)
						 : NULL;
}

static bool is_about(const struct mav_query *query, const char *id)
{
	const char *other = other_name(query);

	return strncmp(id, query->parameter.name, PARAMETER_NAME_SIZE - 1) == 0 ||
	       (other && strncmp(id, other, PARAMETER_NAME_SIZE - 1) == 0);
}

static void on_value(struct mav_query *query, const struct parameter *held)
{
	bool is_first = query->phase == MAV_QUERY_READING;

	query->parameter = *held;
	query->due_ms = 0;
	if (is_first)
		query->before = held->value;
	if (query->phase == MAV_QUERY_WRITING) {
		query->phase = MAV_QUERY_CHECKING;
	} else if (!query->sets || parameter_holds(held, query->wanted)) {
		query->state = MAV_QUERY_DONE;
	} else if (query->writes < MAX_WRITES) {
		query->phase = MAV_QUERY_WRITING;
		query->unanswered = 0;
	} else {
		query->state = MAV_QUERY_FAILED;
		error_set(&query->error, "the vehicle did not take that value: %s is %.10g",
			  held->name, held->value);
	}
}

void mav_query_receive(struct mav_query *query, const struct mav_message *message)
{
	if (query->state != MAV_QUERY_BUSY)
		return;
	query->was_heard = true;
	if (message->id == MAV_PARAM_VALUE && is_about(query, message->param_value.param_id)) {
		struct parameter held =
			mav_parameter_decode(query->autopilot, &message->param_value);

		on_value(query, &held);
	} else if (message->id == MAV_PARAM_ERROR &&
		   is_about(query, message->param_error.param_id) &&
		   message->param_error.error == ERROR_DOES_NOT_EXIST && !other_name(query)) {
		end_absent(query);
	}
}

static void ask(const struct mav_query *query, const char *name)
{
	struct mav_message message = { .id = MAV_PARAM_REQUEST_READ,
				       .param_request_read.param_index = -1 };

	if (!name)
		return;
	mav_parameter_write_id(message.param_request_read.param_id, name);
	mav_send(query->out, &message, query->priority);
}

static void write_value(struct mav_query *query)
{
	struct mav_message message = { .id = MAV_PARAM_SET };
	struct parameter wanted = query->parameter;

	wanted.value = query->wanted;
	if (!mav_parameter_encode(query->autopilot, &wanted, &message.param_set, &query->error)) {
		query->state = MAV_QUERY_FAILED;
		return;
	}
	query->writes++;
	query->unanswered = 1;
	mav_send(query->out, &message, query->priority);
}

static void send_next(struct mav_query *query)
{
	/* Without an echo, a read tells whether the value or only the echo was lost. */
	if (query->phase == MAV_QUERY_WRITING && query->unanswered)
		query->phase = MAV_QUERY_CHECKING;
	if (query->phase == MAV_QUERY_WRITING) {
		write_value(query);
		return;
	}

	/* Silence counts only while the vehicle is heard otherwise. */
	query->unanswered += query->was_heard;
	query->was_heard = false;
	if (query->phase == MAV_QUERY_READING && query->unanswered > SILENCES_FOR_ABSENT) {
		end_absent(query);
		return;
	}
	ask(query, query->parameter.name);
	ask(query, other_name(query));
}

int64_t mav_query_step(struct mav_query *query, int64_t now_ms)
{
	if (query->state != MAV_QUERY_BUSY)
		return NEVER;
	if (!query->give_up_ms)
		query->give_up_ms = now_ms + GIVE_UP_MS;
	if (now_ms >= query->give_up_ms) {
		mav_query_fail(query, "the vehicle stopped answering");
	} else if (now_ms >= query->due_ms) {
		query->due_ms = now_ms + MAX(LEAST_WAIT_MS, 2 * query->out->round_trip_ms);
		send_next(query);
	}
	return query->state == MAV_QUERY_BUSY ? MIN(query->due_ms, query->give_up_ms) : NEVER;
}
