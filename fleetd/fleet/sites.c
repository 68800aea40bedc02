/* The sites that fleetd has heard of: each one's line, its fence, and the names that two share. */
#include "fleetd/fleet/internal.h"
#include "fleetd/store/history.h"
#include "libcommon/daemon/log.h"
#include "libcommon/geo/fence.h"
#include "libcommon/jobs/protocol.h"

#include <stdlib.h>
#include <string.h>

struct site {
	char name[NAME_SIZE];
	json_t *fence;
	bool has_arbiter; /* an arbiter has been heard from there */
	bool heard, online, lost_in_log;
	int64_t heard_ms, round_trip_ms;
};

static struct site *site_of(struct fleet *fleet, const char *name)
{
	struct site *site = table_get(&fleet->sites, name);

	if (!site) {
		site = NEW(struct site);
		TEXT_SET(site->name, "%s", name);
		table_put(&fleet->sites, name, site);
	}
	return site;
}

static struct site *sender_of(struct fleet *fleet, const struct bus_message *message)
{
	char name[NAME_SIZE];

	site_of_topic(message->topic, name);
	return site_of(fleet, name);
}

static void site_free(void *pointer)
{
	struct site *site = pointer;

	json_decref(site->fence);
	free(site);
}

void fleet_free_sites(struct fleet *fleet)
{
	table_clear(&fleet->sites, site_free);
}

bool fleet_site_is_cut_off(const struct fleet *fleet, const char *name)
{
	const struct site *site = table_get(&fleet->sites, name);

	return *name && !(site && site->online);
}

bool fleet_knows_site(const struct fleet *fleet, const char *name)
{
	const struct site *site = table_get(&fleet->sites, name);

	return site && (site->has_arbiter || site->heard);
}

bool fleet_is_centre(const struct fleet *fleet)
{
	return fleet->sites.count > (table_get(&fleet->sites, "") != NULL);
}

json_t *fleet_fence(const struct fleet *fleet, const char *name)
{
	const struct site *site = table_get(&fleet->sites, name);

	return site ? site->fence : NULL;
}

void fleet_hear_fence(struct fleet *fleet, const char *name, json_t *fence)
{
	struct site *site = site_of(fleet, name);

	json_decref(site->fence);
	site->fence = json_incref(fence);
}

static void on_fence(void *context, const struct bus_message *message)
{
	struct error ignored;
	json_t *json = json_parse(message->payload, message->length, &ignored);

	fleet_hear_fence(context, sender_of(context, message)->name,
			 json_object_get(json, "fence"));
	json_decref(json);
}

static void on_journal_head(void *context, const struct bus_message *message)
{
	struct fleet *fleet = context;

	fleet->heard_arbiter |= !message->cleared;
	sender_of(fleet, message)->has_arbiter |= !message->cleared;
}

static void note(const struct fleet *fleet, const char *site, const char *vehicle,
		 const char *command, bool ok, const char *message)
{
	const struct activity activity = { OPERATOR_SYSTEM,    vehicle,	 command,
					   .message = message, .ok = ok, .site = site };

	log_at(ok ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "%s", message);
	history_log(fleet->history, &activity, NULL, NULL);
}

static void set_online(struct fleet *fleet, struct site *site, bool online)
{
	char message[128];

	if (site->online == online)
		return;
	site->online = online;
	TEXT_SET(message, "site %s is %s", site->name, online ? "in reach again" : "cut off");
	if (site->lost_in_log || !online)
		note(fleet, site->name, NULL, online ? "site_back" : "site_lost", online, message);
	site->lost_in_log = !online;
	for (size_t i = 0; i < fleet->count; i++)
		if (strcmp(fleet->sorted[i]->site, site->name) == 0)
			drone_set_cut_off(fleet->sorted[i], !online);
	fleet_outdate_views(fleet);
}

static void on_line(void *context, const struct bus_message *message)
{
	struct site *site = sender_of(context, message);
	struct error ignored;
	json_t *json = json_parse(message->payload, message->length, &ignored);

	site->heard = !message->cleared;
	site->heard_ms = message->stamp_ms;
	site->round_trip_ms = json_get_integer(json, "round_trip_ms");
	json_decref(json);
	set_online(context, site, !message->cleared && !message->orphaned);
}

void fleet_lose_sites(struct fleet *fleet)
{
	TABLE_FOREACH(slot, &fleet->sites)
		set_online(fleet, slot->value, false);
}

/* An arbiter remembers a vehicle that has moved to another site, and that is no clash. */
static bool claims_name(const struct drone *drone)
{
	return drone->status_report.present || drone_job(drone);
}

void fleet_check_name(struct fleet *fleet, struct drone *changed)
{
	size_t claims = 0, first, end;
	char message[128];

	if (changed->claims_name == claims_name(changed))
		return;
	changed->claims_name = claims_name(changed);
	first = fleet_first_named(fleet, changed->name);
	for (end = first;
	     end < fleet->count && strcmp(fleet->sorted[end]->name, changed->name) == 0; end++)
		claims += fleet->sorted[end]->claims_name;
	TEXT_SET(message, "more than one site has a vehicle named %s: rename one", changed->name);
	for (size_t i = first; i < end; i++) {
		struct drone *drone = fleet->sorted[i];
		bool clash = drone->claims_name && claims > 1;

		if (clash && !drone->name_clash)
			note(fleet, drone->site, drone->name, "name_clash", false, message);
		drone_set_name_clash(drone, clash);
	}
}

static json_t *describe(const struct fleet *fleet, const struct site *site, int64_t now_ms)
{
	json_t *clashes = json_array();
	bool local = !*site->name;
	int drones = 0, jobs = 0;

	FLEET_FOREACH(drone, fleet, local ? SITE_LOCAL : site->name) {
		drones++;
		jobs += drone_job(drone) != NULL;
		if (drone->name_clash)
			json_array_append_new(clashes, json_string(drone->name));
	}
	return json_pack("{ss sb so? so? si si so}", "name", local ? SITE_LOCAL : site->name,
			 "online", local ? fleet_is_connected(fleet) : site->online, "age_s",
			 site->heard ? json_real((double)(now_ms - site->heard_ms) / 1000) : NULL,
			 "round_trip_ms", site->online ? json_integer(site->round_trip_ms) : NULL,
			 "drones", drones, "jobs", jobs, "name_clashes", clashes);
}

json_t *fleet_describe_sites(const struct fleet *fleet, const char *scope, int64_t now_ms)
{
	json_t *list = json_array();

	TABLE_FOREACH(slot, &fleet->sites)
		if (scope_has(scope, slot->key) && fleet_knows_site(fleet, slot->key))
			json_array_append_new(list, describe(fleet, slot->value, now_ms));
	json_sort_by_text(list, "name");
	return list;
}

/* The heads come last, so that they follow the retained state of every vehicle. */
void fleet_follow_sites(struct fleet *fleet)
{
	bus_subscribe(fleet->bus, SITE_PREFIX "*." SITE_LINE_TOPIC, on_line, fleet);
	fleet_subscribe(fleet, FENCE_TOPIC, on_fence, fleet);
	fleet_subscribe(fleet, "jobd.*.head", on_journal_head, fleet);
}
