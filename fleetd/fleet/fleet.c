#include "fleetd/fleet/internal.h"
#include "fleetd/fleet/view.h"
#include "libcommon/base/cursor.h"
#include "libcommon/http/server.h"

#include <event2/event.h>
#include <stdlib.h>

#define TOPIC_PREFIX "vehicle."

struct bus *fleet_bus(const struct fleet *fleet)
{
	return fleet->bus;
}

bool fleet_is_connected(const struct fleet *fleet)
{
	return fleet->bus && bus_is_connected(fleet->bus);
}

bool fleet_knows_jobs(const struct fleet *fleet)
{
	return fleet->heard_arbiter;
}

size_t fleet_size(const struct fleet *fleet)
{
	return fleet->count;
}

uint64_t fleet_roster(const struct fleet *fleet)
{
	return fleet->roster;
}

struct drone *fleet_at(const struct fleet *fleet, size_t index)
{
	return fleet->sorted[index];
}

struct drone *fleet_next(const struct fleet *fleet, const char *scope, struct drone ***at)
{
	if (!fleet->count)
		return NULL;
	for (*at = *at ? *at + 1 : fleet->sorted; *at < fleet->sorted + fleet->count; ++*at)
		if (scope_has(scope, (**at)->site))
			return **at;
	return NULL;
}

struct drone *fleet_find(const struct fleet *fleet, const char *address)
{
	return table_get(&fleet->by_address, address);
}

struct drone *fleet_find_job(const struct fleet *fleet, const char *scope, const char *job_id)
{
	FLEET_FOREACH(drone, fleet, scope)
		if (drone_job(drone) && strcmp(json_get_text(drone_job(drone), "id"), job_id) == 0)
			return drone;
	return NULL;
}

size_t fleet_first_named(const struct fleet *fleet, const char *name)
{
	size_t low = 0, high = fleet->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(fleet->sorted[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int claim_of(const struct drone *drone, const char *plugin)
{
	return drone->claims_name +
	       (drone_job_is_ours(drone) &&
		strcmp(json_get_text(drone_job(drone), "plugin"), plugin) == 0);
}

struct drone *fleet_resolve(const struct fleet *fleet, const char *scope, const char *plugin,
			    const char *given, bool *ambiguous)
{
	char name[NAME_SIZE];
	const char *site = site_split_address(given, name);
	struct drone *best = NULL;

	*ambiguous = false;
	for (size_t i = site ? fleet_first_named(fleet, name) : fleet->count;
	     i < fleet->count && strcmp(fleet->sorted[i]->name, name) == 0; i++) {
		struct drone *drone = fleet->sorted[i];

		if (!scope_has(scope, drone->site) || !scope_has(site, drone->site))
			continue;

		int lead = best ? claim_of(drone, plugin) - claim_of(best, plugin) : 1;

		if (lead >= 0) {
			*ambiguous = !lead;
			best = drone;
		}
	}
	return *ambiguous ? NULL : best;
}

const char *fleet_label(const struct drone *drone, char out[ADDRESS_SIZE])
{
	if (!drone->name_clash)
		return drone->name;
	return site_address(drone->name, *drone->site ? drone->site : SITE_LOCAL, out);
}

void fleet_outdate_views(struct fleet *fleet)
{
	http_blob_release(fleet->views);
	fleet->views = NULL;
}

static struct http_blob *list_views(const struct fleet *fleet, const char *scope, int64_t now_ms)
{
	size_t capacity = 2, length;

	FLEET_FOREACH(drone, fleet, scope) {
		view_text(drone, now_ms, &length);
		capacity += length + 1;
	}

	struct writer out = writer_of(xmalloc(capacity), capacity);

	write_bytes(&out, "[", 1);
	FLEET_FOREACH(drone, fleet, scope) {
		const char *text = view_text(drone, now_ms, &length);

		write_bytes(&out, ",", out.length > 1);
		write_bytes(&out, text, length);
	}
	write_bytes(&out, "]", 1);
	return http_blob_new((char *)out.start, out.length);
}

struct http_blob *fleet_views(struct fleet *fleet, const char *scope, int64_t now_ms)
{
	if (*scope)
		return list_views(fleet, scope, now_ms);
	if (!fleet->views || fleet->views_as_of_ms != view_moment(now_ms)) {
		fleet_outdate_views(fleet);
		fleet->views = list_views(fleet, scope, now_ms);
		fleet->views_as_of_ms = view_moment(now_ms);
	}
	return http_blob_hold(fleet->views);
}

static bool sorts_before(const struct drone *a, const struct drone *b)
{
	return (strcmp(a->name, b->name) ?: strcmp(a->site, b->site)) < 0;
}

static struct drone *add(struct fleet *fleet, const char *name, const char *site)
{
	struct drone *drone = drone_new(name, site);
	size_t at = fleet->count++;

	fleet->sorted = xreallocarray(fleet->sorted, fleet->count, sizeof(*fleet->sorted));
	for (; at > 0 && sorts_before(drone, fleet->sorted[at - 1]); at--)
		fleet->sorted[at] = fleet->sorted[at - 1];
	fleet->sorted[at] = drone;
	fleet->roster++;
	drone->cut_off = fleet_site_is_cut_off(fleet, site);
	table_put(&fleet->by_address, drone->address, drone);
	return drone;
}

/* Call after each change. A drone of which everything was withdrawn is freed. */
static void changed(struct fleet *fleet, struct drone *drone)
{
	size_t kept = 0;

	fleet_outdate_views(fleet);
	fleet_check_name(fleet, drone);
	if (drone->status_report.present || drone->telemetry_report.present ||
	    *drone->control.arbiter)
		return;
	for (size_t i = 0; i < fleet->count; i++)
		if (fleet->sorted[i] != drone)
			fleet->sorted[kept++] = fleet->sorted[i];
	fleet->count = kept;
	fleet->roster++;
	table_remove(&fleet->by_address, drone->address);
	drone_free(drone);
}

/* Runs for every message, so it avoids formatting. `name` is "" if it is too long to be one. */
static struct drone *find_drone_of_topic(const struct fleet *fleet, const char *topic,
					 char name[NAME_SIZE], char site[NAME_SIZE])
{
	const char *start = site_of_topic(topic, site) + strlen(TOPIC_PREFIX);
	size_t length = strcspn(start, ".@");
	char address[ADDRESS_SIZE];

	if (length >= NAME_SIZE || start[length] == '@')
		length = 0;
	*(char *)mempcpy(name, start, length) = '\0';
	if (!*site)
		return fleet_find(fleet, name);
	stpcpy(stpcpy(stpcpy(address, name), "@"), site);
	return fleet_find(fleet, address);
}

/* The drone that vehicle.NAME.WHAT, of any site, is about. */
static struct drone *known_drone_of_topic(const struct fleet *fleet, const char *topic)
{
	char name[NAME_SIZE], site[NAME_SIZE];

	return find_drone_of_topic(fleet, topic, name, site);
}

/* The same, added if it is new. NULL if the topic has no name in it. */
static struct drone *add_drone_of_topic(struct fleet *fleet, const struct bus_message *message)
{
	char name[NAME_SIZE], site[NAME_SIZE];
	struct drone *drone = find_drone_of_topic(fleet, message->topic, name, site);

	return drone || !name_is_valid(name) ? drone : add(fleet, name, site);
}

static void on_status(void *context, const struct bus_message *message)
{
	struct drone *drone = add_drone_of_topic(context, message);

	if (drone) {
		drone_hear_status(drone, message);
		changed(context, drone);
	}
}

/* A link's report is not part of the view. That of a running link may come just before its first
 * status, so it adds the vehicle; what a link has left behind does not. */
static void on_link(void *context, const struct bus_message *message)
{
	bool is_live = !message->cleared && !message->orphaned;
	struct drone *drone = known_drone_of_topic(context, message->topic);

	if (!drone && is_live) {
		drone = add_drone_of_topic(context, message);
		fleet_outdate_views(context);
	}
	if (!drone)
		return;
	drone_hear_link(drone, message);
	if (!is_live)
		changed(context, drone);
}

/* Detections are pasted into views as text, so what another site sends must be exactly one JSON
 * object. */
static bool is_bare_object(const struct bus_message *message)
{
	const char *text = message->payload;
	struct error ignored;
	json_t *json = json_parse(text, message->length, &ignored);
	bool bare = json_object_size(json) && text[0] == '{' && text[message->length - 1] == '}' &&
		    !json_object_get(json, "drone");

	json_decref(json);
	return bare;
}

/* Detections do not add a vehicle to the fleet either. */
static void on_detections(void *context, const struct bus_message *message)
{
	struct fleet *fleet = context;
	struct drone *drone = known_drone_of_topic(fleet, message->topic);

	if (!drone || (*drone->site && message->length && !is_bare_object(message)))
		return;
	drone_hear_detections(drone, message);
	fleet_outdate_views(fleet);
	if (fleet->detections_watcher)
		fleet->detections_watcher(fleet->detections_context, drone);
}

void fleet_watch_detections(struct fleet *fleet, fleet_drone_fn *watcher, void *context)
{
	fleet->detections_watcher = watcher;
	fleet->detections_context = context;
}

static void on_telemetry(void *context, const struct bus_message *message)
{
	struct drone *drone = add_drone_of_topic(context, message);

	if (drone) {
		drone_hear_telemetry(drone, message);
		changed(context, drone);
	}
}

static void on_control(void *context, const struct bus_message *message)
{
	struct drone *drone = add_drone_of_topic(context, message);

	if (drone) {
		fleet_hear_control(context, drone, message);
		changed(context, drone);
	}
}

void fleet_subscribe(struct fleet *fleet, const char *pattern, bus_message_fn *on_message,
		     void *context)
{
	char elsewhere[BUS_TOPIC_SIZE];

	TEXT_SET(elsewhere, SITE_PREFIX "*.%s", pattern);
	bus_subscribe(fleet->bus, pattern, on_message, context);
	bus_subscribe(fleet->bus, elsewhere, on_message, context);
}

static void on_bus_state(void *context, enum bus_state state, const char *reason UNUSED)
{
	struct fleet *fleet = context;

	for (size_t i = 0; state != BUS_CONNECTED && i < fleet->count; i++)
		drone_lose_bus(fleet->sorted[i]);
	if (state != BUS_CONNECTED)
		fleet_lose_sites(fleet);
	fleet_outdate_views(fleet);
}

struct fleet *fleet_new(struct event_base *base, const char *dir, struct journal *journal,
			struct history *history)
{
	struct fleet *fleet = NEW(struct fleet);
	const struct bus_options options = {
		.dir = dir,
		.name = "fleetd",
		.class_name = "api",
		.on_state = on_bus_state,
		.context = fleet,
	};

	fleet->journal = journal;
	fleet->history = history;
	fleet_start_asking(fleet, base);
	fleet->bus = bus_open(base, &options);
	fleet_subscribe(fleet, TOPIC_PREFIX "*.control", on_control, fleet);
	fleet_subscribe(fleet, TOPIC_PREFIX "*.status", on_status, fleet);
	fleet_subscribe(fleet, TOPIC_PREFIX "*.telemetry", on_telemetry, fleet);
	fleet_subscribe(fleet, TOPIC_PREFIX "*.detections", on_detections, fleet);
	fleet_subscribe(fleet, TOPIC_PREFIX "*.link", on_link, fleet);
	fleet_subscribe(fleet, TOPIC_PREFIX "*.link_log", on_link, fleet);
	fleet_follow_sites(fleet);
	return fleet;
}

void fleet_stop(struct fleet *fleet)
{
	fleet_abandon_listings(fleet);
	bus_close(fleet->bus);
	fleet->bus = NULL;
	fleet_abandon_questions(fleet);
}

void fleet_free(struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->count; i++)
		drone_free(fleet->sorted[i]);
	table_clear(&fleet->by_address, NULL);
	fleet_outdate_views(fleet);
	fleet_free_sites(fleet);
	event_free(fleet->answering);
	free(fleet->sorted);
	free(fleet);
}
