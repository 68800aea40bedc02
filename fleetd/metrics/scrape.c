#include "fleetd/metrics/scrape.h"

#include "fleetd/fleet/fleet.h"
#include "fleetd/metrics/exposition.h"
#include "libcommon/base/table.h"
#include "libcommon/bus/metrics.h"

#include <stdlib.h>
#include <string.h>

/* The bus limits open requests, and commands need theirs. */
enum { TIMEOUT_MS = 2000, MAX_ASKED = 64 };

struct question {
	struct scraper *scraper;
	const json_t *module;
};

struct scraper {
	struct fleetd *fleetd;
	struct http_request **requests;
	size_t request_count;

	/* Of the scrape under way. */
	json_t *page, *modules;
	size_t next_module, asked;
	struct question questions[MAX_ASKED];
};

static const struct {
	const char *member, *name, *type, *help;
} bus_figures[] = {
	{ "connected_s", "bus_connected_seconds", "gauge", "How long it has been on the bus." },
	{ "received", "bus_received_total", "counter", "Frames that brokerd had from it." },
	{ "sent", "bus_sent_total", "counter", "Frames that brokerd sent it." },
	{ "queued_bytes", "bus_queued_bytes", "gauge", "What waits for it in brokerd." },
	{ "queue_peak_bytes", "bus_queue_peak_bytes", "gauge", "The most that has waited." },
	{ "dropped", "bus_dropped_total", "counter", "Events that it was too slow for." },
	{ "replaced", "bus_replaced_total", "counter", "States replaced in its queue." },
	{ "refused", "bus_refused_total", "counter", "Things that brokerd did not let it do." },
};

static void add_figure(struct scraper *scraper, const char *client, const char *name,
		       const char *type, const char *help, json_t *value)
{
	json_t *figure = json_pack("{ss ss ss so?}", "name", name, "type", type, "help", help,
				   "value", value);

	exposition_add(scraper->page, client, figure);
	json_decref(figure);
}

static void add_figures(struct scraper *scraper, const char *client, const json_t *figures)
{
	for (size_t i = 0; i < json_array_size(figures); i++)
		exposition_add(scraper->page, client, json_array_get(figures, i));
}

/* `report` is NULL if the client gave none. */
static void add_report(struct scraper *scraper, const char *client, const json_t *report)
{
	add_figure(scraper, client, "up", "gauge", "Whether it answered this scrape.",
		   json_integer(report != NULL));
	add_figures(scraper, client, json_object_get(report, "process"));
	add_figures(scraper, client, json_object_get(report, "own"));
}

static void collect(void *context, struct metrics *metrics)
{
	const struct fleetd *fleetd = context;
	const struct http_figures *http = http_server_figures(fleetd->server);

	for (size_t i = 1; i < ARRAY_LEN(http->replies); i++) {
		char class_name[4];

		TEXT_SET(class_name, "%zuxx", i);
		metrics_counter(metrics, "http_replies_total", "Replies, by class of status.",
				(double)http->replies[i]);
		metrics_label(metrics, "status", class_name);
	}
	metrics_gauge(metrics, "http_connections", "Open connections.", (double)http->connections);
	metrics_gauge(metrics, "http_waiting_requests", "Requests that wait for their answer.",
		      (double)http->waiting);
	metrics_counter(metrics, "http_dropped_total", "Connections dropped for a limit.",
			(double)http->dropped);
	metrics_gauge(metrics, "vehicles", "Vehicles known.", (double)fleet_size(fleetd->fleet));
}

static void finish(struct scraper *scraper)
{
	size_t length;
	char *text = exposition_text(scraper->page, &length);
	struct http_blob *blob = http_blob_new(text, length);

	for (size_t i = 0; i < scraper->request_count; i++)
		http_reply_blob(scraper->requests[i], 200, EXPOSITION_TYPE, blob);
	http_blob_release(blob);
	json_decref(scraper->page);
	json_decref(scraper->modules);
	scraper->page = scraper->modules = NULL;
	scraper->request_count = scraper->next_module = 0;
}

/* Called as each client answers, because adding every client's at once would block the loop. */
static void add_bus_figures(struct scraper *scraper, const json_t *module)
{
	const char *client = json_get_text(module, "name");

	for (size_t i = 0; i < ARRAY_LEN(bus_figures); i++)
		add_figure(scraper, client, bus_figures[i].name, bus_figures[i].type,
			   bus_figures[i].help,
			   json_incref(json_object_get(module, bus_figures[i].member)));
}

static void ask_next(struct question *question);

static void on_report(void *context, const struct bus_reply *reply)
{
	struct question *question = context;
	struct scraper *scraper = question->scraper;

	add_bus_figures(scraper, question->module);
	if (reply->outcome != BUS_NO_VERB)
		add_report(scraper, json_get_text(question->module, "name"), reply->json);
	scraper->asked--;
	ask_next(question);
	if (!scraper->asked)
		finish(scraper);
}

static void ask_next(struct question *question)
{
	struct scraper *scraper = question->scraper;
	const json_t *module = json_array_get(scraper->modules, scraper->next_module);

	if (!module)
		return;
	scraper->next_module++;
	scraper->asked++;
	question->module = module;
	bus_request_json(fleet_bus(scraper->fleetd->fleet),
			 &(struct bus_request){ json_get_text(module, "name"), BUS_VERB_METRICS,
						TIMEOUT_MS, .on_reply = on_report,
						.context = question },
			 json_pack("{sb}", "only_own", !json_get_bool(module, "first")));
}

/* A process with several clients has its figures under the first by name. */
static void add_module(struct scraper *scraper, json_t *module, struct table *pids)
{
	char pid[24];

	/* fleetctl has a new client name at each run, and each name would start a new time
	 * series. */
	if (strcmp(json_get_text(module, "class"), "fleetctl") == 0)
		return;
	TEXT_SET(pid, "%lld", (long long)json_get_integer(module, "pid"));
	json_object_set_new(module, "first", json_boolean(!table_put(pids, pid, module)));
	json_array_append(scraper->modules, module);
}

static void on_modules(void *context, const struct bus_reply *reply)
{
	struct scraper *scraper = context;
	json_t *modules = json_object_get(reply->json, "modules");
	struct table pids = { 0 };

	if (!modules) {
		json_t *own = metrics_report(collect, scraper->fleetd);

		add_report(scraper, BUS_BROKER, NULL);
		add_report(scraper, "fleetd", own);
		json_decref(own);
		finish(scraper);
		return;
	}
	scraper->modules = json_pack("[{ss sb}]", "name", BUS_BROKER, "first", true);
	for (size_t i = 0; i < json_array_size(modules); i++)
		add_module(scraper, json_array_get(modules, i), &pids);
	table_clear(&pids, NULL);
	for (size_t i = 0; i < MAX_ASKED; i++) {
		scraper->questions[i].scraper = scraper;
		ask_next(&scraper->questions[i]);
	}
}

void scraper_serve(struct http_request *request, void *context)
{
	struct scraper *scraper = ((struct fleetd *)context)->scraper;

	scraper->requests = xreallocarray(scraper->requests, scraper->request_count + 1,
					  sizeof(*scraper->requests));
	scraper->requests[scraper->request_count++] = request;
	if (scraper->page)
		return;
	scraper->page = json_object();
	bus_request_json(fleet_bus(scraper->fleetd->fleet),
			 &(struct bus_request){ BUS_BROKER, BUS_VERB_MODULES, TIMEOUT_MS,
						.on_reply = on_modules, .context = scraper },
			 NULL);
}

struct scraper *scraper_new(struct fleetd *fleetd)
{
	struct scraper *scraper = NEW(struct scraper);

	scraper->fleetd = fleetd;
	bus_offer_metrics(fleet_bus(fleetd->fleet), collect, fleetd);
	return scraper;
}

void scraper_free(struct scraper *scraper)
{
	if (scraper->page)
		finish(scraper);
	free(scraper->requests);
	free(scraper);
}
