#include "plugins/sdk/handlers.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/worker.h"
#include "libcommon/http/signature.h"
#include "plugins/sdk/args.h"
#include "plugins/sdk/service.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EVENTS = 4096, LONGEST_REST_S = 3600 };

/* The request's parts stay put until it is answered, so the thread may read them. */
struct route_call {
	struct handlers *handlers;
	struct http_request *request;
	const struct muster_route *route;
	struct muster_call call;
	json_t *answer;
};

struct handlers {
	struct muster *muster;
	struct worker *worker;
	struct event *work_timer;
	_Atomic int64_t work_due_ms;
	atomic_bool closing;

	pthread_mutex_t events_lock;
	json_t *events;
};

json_t *muster_refuse(struct muster_call *call, int status, const char *format, ...)
{
	va_list args;

	call->refusal.status = status;
	va_start(args, format);
	text_vformat(call->refusal.text, sizeof(call->refusal.text), format, args);
	va_end(args);
	return NULL;
}

json_t *muster_checked(struct muster_call *call, const struct muster_arg *table,
		       const json_t *given)
{
	struct error error;

	return args_check(table, given, &error) ?: muster_refuse(call, 422, "%s", error.text);
}

/* On the thread */

static void run_work(struct handlers *handlers)
{
	const struct muster_plugin *plugin = handlers->muster->plugin;

	if (handlers->closing)
		return;

	double rest_s = plugin->work ? plugin->work(handlers->muster) : INFINITY;

	handlers->work_due_ms =
		clock_now_ms() + (int64_t)ceil(fmax(fmin(rest_s, LONGEST_REST_S), 0) * 1000);
}

static void run_work_if_due(void *context)
{
	struct handlers *handlers = context;

	if (clock_now_ms() >= handlers->work_due_ms)
		run_work(handlers);
}

static void run_events(void *context)
{
	struct handlers *handlers = context;
	size_t index;
	json_t *event;

	pthread_mutex_lock(&handlers->events_lock);

	json_t *events = handlers->events;

	handlers->events = json_array();
	pthread_mutex_unlock(&handlers->events_lock);
	json_array_foreach(events, index, event)
		if (!handlers->closing)
			handlers->muster->plugin->on_event(handlers->muster, event);
	json_decref(events);
	run_work(handlers);
}

static void run_route(void *context)
{
	struct route_call *pending = context;
	const struct muster_route *route = pending->route;
	struct muster_call *call = &pending->call;

	/* work() sees what the call before this one changed, however many calls wait. */
	run_work_if_due(pending->handlers);
	if (pending->handlers->closing)
		return;

	json_t *checked = route->body ? muster_checked(call, route->body, call->body) : NULL;

	if (checked)
		call->body = checked;

	json_t *answer = checked || !route->body ? route->answer(call) : NULL;

	/* The plugin may go on changing what it answered with. */
	pending->answer = json_deep_copy(answer);
	json_decref(answer);
	json_decref(checked);
	if (strcmp(route->method, "GET") != 0)
		pending->handlers->work_due_ms = 0;
}

/* On the loop */

static void schedule_work(void *context)
{
	struct handlers *handlers = context;

	timer_at(handlers->work_timer, handlers->work_due_ms);
}

static void on_work_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct handlers *handlers = context;

	worker_submit(handlers->worker, run_work_if_due, schedule_work, handlers);
}

static void on_answered(void *context)
{
	struct route_call *pending = context;
	const struct muster_problem *refusal = &pending->call.refusal;

	if (pending->answer)
		http_reply_json(pending->request, 200, pending->answer);
	else
		http_reply_error(pending->request, refusal->status >= 400 ? refusal->status : 503,
				 "%s",
				 *refusal->text ? refusal->text : "the plugin gave no answer");
	schedule_work(pending->handlers);
	free(pending);
}

struct handlers *handlers_new(struct muster *muster)
{
	struct handlers *handlers = NEW(struct handlers);
	struct error error;

	handlers->muster = muster;
	handlers->events = json_array();
	handlers->worker = worker_new(muster->daemon.base, &error);
	if (!handlers->worker)
		log_fatal("%s", error.text);
	handlers->work_timer = must(evtimer_new(muster->daemon.base, on_work_timer, handlers));
	pthread_mutex_init(&handlers->events_lock, NULL);
	return handlers;
}

void handlers_open(struct handlers *handlers)
{
	worker_submit(handlers->worker, run_work_if_due, schedule_work, handlers);
}

void handlers_call(struct handlers *handlers, struct http_request *request,
		   const struct muster_route *route)
{
	struct error error;
	json_t *query = http_request_query(request, &error);
	json_t *body = query ? http_request_json(request, &error) : NULL;

	if (!body) {
		http_reply_error(request, 422, "%s", error.text);
		return;
	}

	struct route_call *pending = NEW(struct route_call);

	pending->handlers = handlers;
	pending->request = request;
	pending->route = route;
	pending->call = (struct muster_call){
		.muster = handlers->muster,
		.operator_name = http_request_header(request, OPERATOR_HEADER) ?: "",
		.name = http_request_param(request, "name") ?: "",
		.query = query,
		.body = body,
	};
	worker_submit(handlers->worker, run_route, on_answered, pending);
}

void handlers_post(struct handlers *handlers, json_t *event)
{
	pthread_mutex_lock(&handlers->events_lock);
	if (json_array_size(handlers->events) == MAX_EVENTS) {
		json_array_clear(handlers->events);
		json_array_append_new(handlers->events, json_pack("{ss}", "command", "hello"));
	}
	json_array_append_new(handlers->events, event);
	if (json_array_size(handlers->events) == 1)
		worker_submit(handlers->worker, run_events, schedule_work, handlers);
	pthread_mutex_unlock(&handlers->events_lock);
}

void handlers_free(struct handlers *handlers)
{
	handlers->closing = true;
	worker_free(handlers->worker);
	event_free(handlers->work_timer);
	json_decref(handlers->events);
	pthread_mutex_destroy(&handlers->events_lock);
	free(handlers);
}
