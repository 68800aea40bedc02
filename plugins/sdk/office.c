#include "plugins/sdk/office.h"

#include "libcommon/base/clock.h"
#include "libcommon/http/signature.h"
#include "plugins/sdk/args.h"
#include "plugins/sdk/service.h"
#include "plugins/sdk/wake.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { MAX_EVENTS = 4096, LONGEST_REST_S = 3600 };

/* The request's parts stay put until it is answered, so the thread may read them. */
struct errand {
	struct http_request *request;
	const struct muster_route *route;
	struct muster_call call;
	json_t *answer;
	STAILQ_ENTRY(errand) link;
};

STAILQ_HEAD(errands, errand);

struct office {
	struct muster *muster;
	pthread_t thread;
	sem_t wake;
	atomic_bool closing;
	struct doorbell *answered;

	pthread_mutex_t lock; /* over the rest */
	struct errands waiting, done;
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

static struct errand *take(struct office *office, struct errands *list)
{
	pthread_mutex_lock(&office->lock);

	struct errand *errand = STAILQ_FIRST(list);

	if (errand)
		STAILQ_REMOVE_HEAD(list, link);
	pthread_mutex_unlock(&office->lock);
	return errand;
}

static void put(struct office *office, struct errands *list, struct errand *errand)
{
	pthread_mutex_lock(&office->lock);
	STAILQ_INSERT_TAIL(list, errand, link);
	pthread_mutex_unlock(&office->lock);
}

/* Returns whether there were any. */
static bool hear_events(struct office *office)
{
	size_t index;
	json_t *event;

	pthread_mutex_lock(&office->lock);

	json_t *events = office->events;

	office->events = json_array();
	pthread_mutex_unlock(&office->lock);
	json_array_foreach(events, index, event)
		office->muster->plugin->on_event(office->muster, event);
	json_decref(events);
	return index > 0;
}

/* Returns whether it may have changed anything. */
static bool serve_one(struct office *office)
{
	struct errand *errand = take(office, &office->waiting);

	if (!errand)
		return false;

	const struct muster_route *route = errand->route;
	struct muster_call *call = &errand->call;
	json_t *checked = route->body ? muster_checked(call, route->body, call->body) : NULL;

	if (checked)
		call->body = checked;

	json_t *answer = checked || !route->body ? route->answer(call) : NULL;

	/* The plugin may go on changing what it answered with. */
	errand->answer = json_deep_copy(answer);
	json_decref(answer);
	json_decref(checked);
	put(office, &office->done, errand);
	doorbell_ring(office->answered);
	return strcmp(route->method, "GET") != 0;
}

/* Each errand posts `wake` once, so one is served per round and work() runs between them. */
static void *run_office(void *context)
{
	struct office *office = context;
	const struct muster_plugin *plugin = office->muster->plugin;
	int64_t due_ms = 0;

	while (!office->closing) {
		if (clock_now_ms() >= due_ms) {
			double rest_s = plugin->work ? plugin->work(office->muster) : INFINITY;

			due_ms = clock_now_ms() +
				 (int64_t)ceil(fmax(fmin(rest_s, LONGEST_REST_S), 0) * 1000);
		}

		int64_t rest_ms = due_ms - clock_now_ms();

		wake_sleep(&office->wake, rest_ms > 0 ? rest_ms : 0);
		if (hear_events(office))
			due_ms = 0;
		if (serve_one(office))
			due_ms = 0;
	}
	return NULL;
}

static void reply(struct errand *errand)
{
	const struct muster_problem *refusal = &errand->call.refusal;

	if (errand->answer)
		http_reply_json(errand->request, 200, errand->answer);
	else
		http_reply_error(errand->request, refusal->status >= 400 ? refusal->status : 503,
				 "%s",
				 *refusal->text ? refusal->text : "the plugin gave no answer");
	free(errand);
}

static void on_answered(void *context)
{
	struct office *office = context;

	for (struct errand *errand; (errand = take(office, &office->done));)
		reply(errand);
}

struct office *office_new(struct muster *muster)
{
	struct office *office = NEW(struct office);

	office->muster = muster;
	office->events = json_array();
	office->answered = doorbell_new(muster->daemon.base, on_answered, office);
	STAILQ_INIT(&office->waiting);
	STAILQ_INIT(&office->done);
	sem_init(&office->wake, 0, 0);
	pthread_mutex_init(&office->lock, NULL);
	return office;
}

void office_open(struct office *office)
{
	if (pthread_create(&office->thread, NULL, run_office, office) != 0)
		log_fatal("cannot start a thread");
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

	struct errand *errand = NEW(struct errand);

	errand->request = request;
	errand->route = route;
	errand->call = (struct muster_call){
		.muster = office->muster,
		.operator_name = http_request_header(request, OPERATOR_HEADER) ?: "",
		.name = http_request_param(request, "name") ?: "",
		.query = query,
		.body = body,
	};
	put(office, &office->waiting, errand);
	sem_post(&office->wake);
}

void office_post(struct office *office, json_t *event)
{
	pthread_mutex_lock(&office->lock);
	if (json_array_size(office->events) == MAX_EVENTS) {
		json_array_clear(office->events);
		json_array_append_new(office->events, json_pack("{ss}", "command", "hello"));
	}
	json_array_append_new(office->events, event);
	if (json_array_size(office->events) == 1)
		sem_post(&office->wake);
	pthread_mutex_unlock(&office->lock);
}

void office_free(struct office *office)
{
	office->closing = true;
	sem_post(&office->wake);
	pthread_join(office->thread, NULL);
	STAILQ_CONCAT(&office->done, &office->waiting);
	on_answered(office);
	doorbell_free(office->answered);
	json_decref(office->events);
	sem_destroy(&office->wake);
	pthread_mutex_destroy(&office->lock);
	free(office);
}
