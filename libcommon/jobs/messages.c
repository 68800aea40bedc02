#include "libcommon/jobs/messages.h"

enum { DEFAULT_TIMEOUT_MS = 10000 };

#define SHAPE_OF struct jobs_plugin
static const struct shape_field plugin_shape[] = {
	FIELD(id),
	FIELD_AS("operator", operator_name),
	FIELD(onboard_mode, OPTIONAL),
	FIELD(needs, OPTIONAL, IS_ARRAY),
	{ 0 },
};
#undef SHAPE_OF

/* clang-format off */
#define SHAPE_OF struct jobs_request
#define REQUEST(...) (const struct shape_field[]){ \
	__VA_ARGS__, FIELD(asker, OPTIONAL), FIELD(sequence, OPTIONAL), { 0 } }
#define CALLER FIELD_AS("operator", operator_name), CHOICE("role", role, caller_role_names), \
	FIELD(plugin, OPTIONAL), FIELD(pilot, OPTIONAL)
#define ARGS FIELD(args, OPTIONAL, IS_OBJECT)
#define PATH FIELD(points, OPTIONAL, IS_ARRAY), FIELD(heights, OPTIONAL, IS_ARRAY), \
	FIELD(moves, OPTIONAL)
#define LINKS FIELD(links, OPTIONAL, IS_OBJECT)

const struct shape_field *const jobs_request_shapes[] = {
	[REQUEST_COMMAND] = REQUEST(CALLER, FIELD(vehicle), FIELD(command, IS_OBJECT),
		FIELD(name, OPTIONAL), ARGS, FIELD(job, OPTIONAL)),
	[REQUEST_TAKE] = REQUEST(CALLER, FIELD(vehicle), FIELD(force, OPTIONAL)),
	[REQUEST_RELEASE] = REQUEST(CALLER, FIELD(vehicle), FIELD(force, OPTIONAL),
		FIELD(of, OPTIONAL), FIELD(if_able, OPTIONAL)),
	[REQUEST_START] = REQUEST(CALLER, FIELD(vehicle), NESTED("kind", job_kind, plugin_shape),
		ARGS, FIELD(key, OPTIONAL), FIELD(provisional, OPTIONAL)),
	[REQUEST_UPDATE] = REQUEST(CALLER, FIELD_AS("id", job), FIELD(text, OPTIONAL), LINKS),
	[REQUEST_END] = REQUEST(CALLER, FIELD_AS("id", job), FIELD(result, OPTIONAL),
		FIELD(reason, OPTIONAL), LINKS),
	[REQUEST_DRIVER] = REQUEST(CALLER, FIELD(vehicle), FIELD(name), ARGS,
		FIELD(payload, OPTIONAL), PATH, FIELD(timeout_ms, OPTIONAL)),
	[REQUEST_GRANT] = REQUEST(CALLER, FIELD(vehicle), FIELD(name), FIELD(lasts_ms),
		FIELD_AS("id", grant, OPTIONAL)),
	[REQUEST_SERVICE] = REQUEST(CALLER, FIELD(vehicle), FIELD(in_service),
		FIELD(reason, OPTIONAL), FIELD(stop_job, OPTIONAL)),
	[REQUEST_FENCE] = REQUEST(CALLER, FIELD(fence), FIELD(replaces, OPTIONAL)),
	[REQUEST_NOTE] = REQUEST(CALLER, FIELD(vehicle), FIELD(name), FIELD(ok), FIELD(message),
		ARGS, FIELD(time_ms, OPTIONAL)),
	[REQUEST_CHECK_PLAN] = REQUEST(FIELD(vehicle), PATH),
	[REQUEST_RENEW] = REQUEST(FIELD(ids, IS_ARRAY)),
	[REQUEST_READ] = REQUEST(FIELD(after), FIELD(limit, OPTIONAL), FIELD(reader, OPTIONAL)),
	[REQUEST_ACKNOWLEDGE] = REQUEST(FIELD(reader), FIELD(number)),
	[REQUEST_JOB_ARGS] = REQUEST(FIELD_AS("id", job)),
};
#undef SHAPE_OF
/* clang-format on */

#define SHAPE_OF struct jobs_control
const struct shape_field jobs_control_shape[] = {
	FIELD(arbiter),
	FIELD(vehicle),
	FIELD(journal),
	FIELD(run),
	FIELD(number),
	FIELD(controller, NULLABLE),
	FIELD(job, NULLABLE, IS_OBJECT),
	FIELD(out_of_service, NULLABLE),
	FIELD(stopped, NULLABLE, IS_OBJECT),
	FIELD(ended_early, NULLABLE, IS_OBJECT),
	{ 0 },
};
#undef SHAPE_OF

#define SHAPE_OF struct jobs_grant
const struct shape_field jobs_grant_shape[] = {
	FIELD(id), FIELD(stream), FIELD_AS("operator", holder), FIELD(lasts_ms), { 0 },
};
#undef SHAPE_OF

#define SHAPE_OF struct jobs_stop
const struct shape_field jobs_stop_shape[] = { FIELD(stopped), { 0 } };
#undef SHAPE_OF

#define SHAPE_OF struct jobs_reply
const struct shape_field jobs_reply_shape[] = {
	FIELD(ok),
	FIELD(message),
	FIELD(journal),
	FIELD(number),
	CHOICE("refusal", refusal, refusal_names, OPTIONAL),
	NESTED("control", control, jobs_control_shape, OPTIONAL),
	FIELD(controller, OPTIONAL),
	FIELD(repeats, OPTIONAL),
	FIELD(task, OPTIONAL),
	NESTED("grant", grant, jobs_grant_shape, OPTIONAL),
	FIELD(job, OPTIONAL, IS_OBJECT),
	FIELD(answer, OPTIONAL),
	FIELD(warnings, OPTIONAL, IS_ARRAY),
	FIELD(fence, OPTIONAL),
	FIELD(conflicts, OPTIONAL, IS_OBJECT),
	FIELD(unknown, OPTIONAL, IS_ARRAY),
	FIELD(entries, OPTIONAL, IS_ARRAY),
	FIELD(first, OPTIONAL),
	FIELD(acknowledged, OPTIONAL),
	{ 0 },
};
#undef SHAPE_OF

#define SHAPE_OF struct journal_news
const struct shape_field journal_news_shape[] = {
	FIELD(arbiter), FIELD(journal), FIELD(number), FIELD(entries, OPTIONAL, IS_ARRAY), { 0 },
};
#undef SHAPE_OF

#define SHAPE_OF struct journal_entry
#define ACTION                                                                                     \
	FIELD_AS("operator", operator_name), FIELD_AS("drone", vehicle, NULLABLE), FIELD(command), \
		FIELD(job_id, NULLABLE), FIELD(args, OPTIONAL, IS_OBJECT), FIELD(time_ms)
const struct shape_field unanswered_entry_shape[] = { ACTION, { 0 } };
const struct shape_field journal_entry_shape[] = {
	ACTION,
	FIELD(job, OPTIONAL, IS_OBJECT),
	FIELD(notify, OPTIONAL),
	FIELD(ok),
	FIELD(message),
	FIELD(time),
	FIELD(journal),
	FIELD(number),
	{ 0 },
};
#undef SHAPE_OF

static enum command_kind command_in(const struct jobs_request *request)
{
	return text_index(command_names, json_get_text(request->command, "command"));
}

bool jobs_request_is_safety(const struct jobs_request *request)
{
	return request->kind == REQUEST_COMMAND && command_is_safety(command_in(request));
}

static int64_t timeout_ms(const struct jobs_request *request)
{
	if (request->kind == REQUEST_COMMAND)
		return command_patience_ms(command_in(request)) + ARBITER_MARGIN_MS;
	if (request->kind == REQUEST_DRIVER)
		return (request->timeout_ms ?: DRIVER_DEFAULT_MS) + ARBITER_MARGIN_MS;
	return DEFAULT_TIMEOUT_MS;
}

struct bus_pending *jobs_ask(struct bus *bus, const char *arbiter,
			     const struct jobs_request *request, bus_reply_fn *on_reply,
			     void *context)
{
	const struct bus_request envelope = { .to = arbiter,
					      .verb = request_names[request->kind],
					      .timeout_ms = timeout_ms(request),
					      .urgent = jobs_request_is_safety(request),
					      .on_reply = on_reply,
					      .context = context };

	return bus_request_shaped(bus, &envelope, jobs_request_shapes[request->kind], request);
}

bool jobs_read_reply(const json_t *json, struct jobs_reply *out)
{
	return bus_read_json("jobd's reply", json, 0, jobs_reply_shape, out);
}

int jobs_reply_status(const struct jobs_reply *reply)
{
	static const int statuses[] = {
		[REFUSAL_NONE] = 503,	  [REFUSAL_FORBIDDEN] = 403, [REFUSAL_NOT_FOUND] = 404,
		[REFUSAL_CONFLICT] = 409, [REFUSAL_INVALID] = 422,   [REFUSAL_UNAVAILABLE] = 503,
	};

	return reply->ok ? 200 : statuses[reply->refusal];
}
