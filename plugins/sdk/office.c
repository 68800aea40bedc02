#include "plugins/sdk/office.h"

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
	struct office *office;
	struct http_request *request;
	const struct muster_route *route;
	struct muster_call call;
	json_t *answer;
};

struct office {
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

static void run_work(struct office *office)
{
	const struct muster_plugin *plugin = office->muster->plugin;

	if (office->closing)
		return;

	double rest_s = plugin->work ? plugin->work(office->muster) : INFINITY;

	office->work_due_ms =
		clock_now_ms() + (int64_t)ceil(fmax(fmin(rest_s, LONGEST_REST_S), 0) * 1000);
}

static void run_work_if_due(void *context)
{
	struct office *office = context;

	if (clock_now_ms() >= office->work_due_ms)
		run_work(office);
}

static void run_events(void *context)
{
	struct office *office = context;
	size_t index;
	json_t *event;

	pthread_mutex_lock(&office->events_lock);

	json_t *events = office->events;

	office->events = json_array();
	pthread_mutex_unlock(&office->events_lock);
	json_array_foreach(events, index, event)
		if (!office->closing)
			office->muster->plugin->on_event(office->muster, event);
	json_decref(events);
	run_work(office);
}

static void run_route(void *context)
{
	struct route_call *pending = context;
	const struct muster_route *route = pending->route;
	struct muster_call *call = &pending->call;

	/* work() sees what the call before this one changed, however many calls wait. */
	run_work_if_due(pending->office);
	if (pending->office->closing)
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
		pending->office->work_due_ms = 0;
}

/* On the loop */

static void schedule_work(void *context)
{
	struct office *office = context;

	timer_at(office->work_timer, office->work_due_ms);
}

static void on_work_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct office *office = context;

	worker_submit(office->worker, run_work_if_due, schedule_work, office);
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
	schedule_work(pending->office);
	free(pending);
}

struct office *office_new(struct muster *muster)
{
	struct office *office = NEW(struct office);
	struct error error;

	office->muster = muster;
	office->events = json_array();
	office->worker = worker_new(muster->daemon.base, &error);
	if (!office->worker)
		log_fatal("%s", error.text);
	office->work_timer = must(evtimer_new(muster->daemon.base, on_work_timer, office));
	pthread_mutex_init(&office->events_lock, NULL);
	return office;
}

void office_open(struct office *office)
{
	worker_submit(office->worker, run_work_if_due, schedule_work, office);
}

void office_call(struct office *office, struct http_request *request,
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

	pending->office = office;
	pending->request = request;
	pending->route = route;
	pending->call = (struct muster_call){
		.muster = office->muster,
		.operator_name = http_request_header(request, OPERATOR_HEADER) ?: "",
		.name = http_request_param(request, "name") ?: "",
		.query = query,
		.body = body,
	};
	worker_submit(office->worker, run_route, on_answered, pending);
}

void office_post(struct office *office, json_t *event)
{
	pthread_mutex_lock(&office->events_lock);
	if (json_array_size(office->events) == MAX_EVENTS) {
		json_array_clear(office->events);
		json_array_append_new(office->events, json_pack("{ss}", "command", "hello"));
	}
	json_array_append_new(office->events, event);
	if (json_array_size(office->events) == 1)
		worker_submit(office->worker, run_events, schedule_work, office);
	pthread_mutex_unlock(&office->events_lock);
}

void office_free(struct office *office)
{
	office->closing = true;
	worker_free(office->worker);
	event_free(office->work_timer);
	json_decref(office->events);
	pthread_mutex_destroy(&office->events_lock);
	free(office);
}
