/* Asks plugins about their active jobs, and renews those jobs' leases at jobd. */
#include "fleetd/plugins/leases.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/jobs/protocol.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum {
	TICK_MS = 250,
	TEXT_EVERY_MS = 1000,
	PROBE_EVERY_MS = 3000,
	PROBE_TIMEOUT_MS = 3000,
	/* A refusal must outlast jobd's absence, or its job would run on when jobd is back. */
	REFUSAL_KEPT_MS = 24 * 3600000,
	/* Leaves most of a plugin's connections to starts and stop notices. */
	PROBES_PER_PLUGIN = HTTP_CALLS_PER_SERVICE / 4,
};

struct lease {
	struct plugin *probed; /* while a check is under way */
	int64_t due_ms, text_due_ms;
	int64_t seen_ms; /* when its job was last active */
	bool starting, earned;
	struct error refusal; /* of its start, or "" */
};

struct leases {
	struct fleet *fleet;
	struct plugins *plugins;
	struct table by_job;
	struct event *timer;
	size_t first; /* the vehicle that the next tick begins with */
};

static struct lease *lease_of(struct leases *leases, const char *job_id)
{
	struct lease *lease = table_get(&leases->by_job, job_id);

	if (!lease) {
		lease = NEW(struct lease);
		table_put(&leases->by_job, job_id, lease);
	}
	return lease;
}

void leases_set_starting(struct leases *leases, const char *job_id, bool starting)
{
	struct lease *lease = lease_of(leases, job_id);

	lease->starting = starting;
	if (starting)
		lease->due_ms = clock_now_ms() + PROBE_EVERY_MS;
}

void leases_set_refused(struct leases *leases, const char *job_id, const char *why)
{
	struct lease *lease = lease_of(leases, job_id);

	lease->seen_ms = clock_now_ms();
	error_set(&lease->refusal, "%s", why);
}

static void tell_arbiter(struct leases *leases, const struct drone *drone,
			 struct jobs_request request)
{
	request.job = json_get_text(drone_job(drone), "id");
	request.operator_name = OPERATOR_SYSTEM;
	request.role = CALLER_SYSTEM;
	fleet_ask(leases->fleet, drone_arbiter(drone), request, NULL, NULL);
}

static void on_probed(const struct http_response *response, void *context)
{
	struct lease *lease = context;

	lease->probed->probes--;
	lease->probed = NULL;
	lease->earned = response->outcome == HTTP_ANSWERED && response->status != 404 &&
			response->status < 500;
}

/* False if it must wait for the plugin's other checks. */
static bool probe(struct leases *leases, struct lease *lease, const struct drone *drone,
		  int64_t now_ms)
{
	const json_t *job = drone_job(drone);
	struct plugin *plugin = plugins_find(leases->plugins, json_get_text(job, "plugin"));
	char target[sizeof("/jobs/") + JOB_ID_SIZE];
	const struct http_call_options options = {
		.method = HTTP_GET,
		.target = target,
		.timeout_ms = PROBE_TIMEOUT_MS,
	};

	if (!plugin || !plugin_service(plugin) || !scope_has(plugin->sites, drone->site))
		return true;
	if (plugin->probes >= PROBES_PER_PLUGIN)
		return false;
	TEXT_SET(target, "/jobs/%s", json_get_text(job, "id"));
	plugin->probes++;
	lease->probed = plugin;
	lease->due_ms = now_ms + PROBE_EVERY_MS;
	plugins_call(leases->plugins, plugin, NULL, &options, on_probed, lease);
	return true;
}

/* A plugin that is only an onboard mode reports nothing, so the link's task text becomes the
 * job's. */
static void show_task(struct leases *leases, struct lease *lease, struct drone *drone,
		      int64_t now_ms)
{
	const struct task *task = &drone_status(drone)->task;
	const json_t *job = drone_job(drone);

	if (now_ms < lease->text_due_ms || strcmp(task->job, json_get_text(job, "id")) != 0 ||
	    strcmp(task->text, json_get_text(job, "text")) == 0)
		return;
	lease->text_due_ms = now_ms + TEXT_EVERY_MS;

	json_t *text = json_foreign_text(task->text);

	tell_arbiter(leases, drone, (struct jobs_request){ REQUEST_UPDATE, .text = text });
	json_decref(text);
}

/* `renewals` maps an arbiter to a list of job ids. False if its check must wait. */
static bool check_lease(struct leases *leases, struct drone *drone, json_t *renewals,
			int64_t now_ms)
{
	const json_t *job = drone_job(drone);
	struct lease *lease = lease_of(leases, json_get_text(job, "id"));
	bool due = now_ms >= lease->due_ms && !lease->probed;
	const struct plugin *plugin = plugins_find(leases->plugins, json_get_text(job, "plugin"));
	bool stands_in = plugin && plugin_is_only_onboard(plugin), checked = true;

	lease->seen_ms = now_ms;
	if (*lease->refusal.text) {
		if (drone_has_arbiter(drone))
			tell_arbiter(leases, drone,
				     (struct jobs_request){ REQUEST_END,
							    .reason = lease->refusal.text });
		return true;
	}
	if (stands_in)
		show_task(leases, lease, drone, now_ms);
	if (due && (lease->starting || stands_in)) {
		lease->due_ms = now_ms + PROBE_EVERY_MS;
		lease->earned = true;
	} else if (due) {
		checked = probe(leases, lease, drone, now_ms);
	}
	if (!lease->earned)
		return checked;
	lease->earned = false;
	if (!json_object_get(renewals, drone_arbiter(drone)))
		json_object_set_new(renewals, drone_arbiter(drone), json_array());
	json_array_append(json_object_get(renewals, drone_arbiter(drone)),
			  json_object_get(job, "id"));
	return checked;
}

/* The next tick starts at the first job that had to wait, or the last ones would never be
 * checked. */
static void check_leases(struct leases *leases, json_t *renewals, int64_t now_ms)
{
	size_t count = fleet_size(leases->fleet), first = leases->first;
	bool none_waits = true;

	for (size_t i = 0; i < count; i++) {
		size_t at = (first + i) % count;
		struct drone *drone = fleet_at(leases->fleet, at);

		if (drone_job_is_ours(drone) && drone_has_arbiter(drone) &&
		    !check_lease(leases, drone, renewals, now_ms) && none_waits) {
			leases->first = at;
			none_waits = false;
		}
	}
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct leases *leases = context;
	int64_t now_ms = clock_now_ms();
	json_t *renewals = json_object(), *ids;
	const char *arbiter;

	check_leases(leases, renewals, now_ms);
	json_object_foreach(renewals, arbiter, ids)
		fleet_ask(leases->fleet, arbiter,
			  (struct jobs_request){ REQUEST_RENEW, .ids = ids }, NULL, NULL);
	json_decref(renewals);
	TABLE_FOREACH(slot, &leases->by_job) {
		const struct lease *lease = slot->value;
		int64_t kept_ms = *lease->refusal.text ? REFUSAL_KEPT_MS : 0;

		if (now_ms - lease->seen_ms > kept_ms && !lease->starting && !lease->probed)
			free(table_remove(&leases->by_job, slot->key));
	}
	timer_after(leases->timer, TICK_MS);
}

struct leases *leases_new(struct event_base *base, struct fleet *fleet, struct plugins *plugins)
{
	struct leases *leases = NEW(struct leases);

	leases->fleet = fleet;
	leases->plugins = plugins;
	leases->timer = must(evtimer_new(base, on_tick, leases));
	timer_after(leases->timer, TICK_MS);
	return leases;
}

void leases_free(struct leases *leases)
{
	event_free(leases->timer);
	table_clear(&leases->by_job, free);
	free(leases);
}
