#include "fleetd/fleet/internal.h"
#include "fleetd/fleet/view.h"
#include "fleetd/store/journal.h"
#include "libcommon/base/cursor.h"
#include "libcommon/geo/fence.h"
#include "libcommon/http/server.h"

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

struct drone *fleet_at(const struct fleet *fleet, size_t index)
{
	return fleet->sorted[index];
}

struct drone *fleet_find(const struct fleet *fleet, const char *name)
{
	return table_get(&fleet->by_name, name);
}

struct drone *fleet_find_job(const struct fleet *fleet, const char *job_id)
{
	for (size_t i = 0; i < fleet->count; i++) {
		const json_t *job = drone_job(fleet->sorted[i]);

		if (job && strcmp(json_get_text(job, "id"), job_id) == 0)
			return fleet->sorted[i];
	}
	return NULL;
}

static void outdate_views(struct fleet *fleet)
{
	http_blob_release(fleet->views);
	fleet->views = NULL;
}

struct http_blob *fleet_views(struct fleet *fleet, int64_t now_ms)
{
	size_t capacity = 2, length;

	if (fleet->views && fleet->views_as_of_ms == view_moment(now_ms))
		return fleet->views;
	for (size_t i = 0; i < fleet->count; i++) {
		view_text(fleet->sorted[i], now_ms, &length);
		capacity += length + 1;
	}

	struct writer out = writer_of(xmalloc(capacity), capacity);

	write_bytes(&out, "[", 1);
	for (size_t i = 0; i < fleet->count; i++) {
		const char *text = view_text(fleet->sorted[i], now_ms, &length);

		write_bytes(&out, ",", i > 0);
		write_bytes(&out, text, length);
	}
	write_bytes(&out, "]", 1);
	outdate_views(fleet);
	fleet->views = http_blob_new((char *)out.start, out.length);
	fleet->views_as_of_ms = view_moment(now_ms);
	return fleet->views;
}

static struct drone *add(struct fleet *fleet, const char *name)
{
	size_t at = fleet->count++;

	fleet->sorted = xreallocarray(fleet->sorted, fleet->count, sizeof(*fleet->sorted));
	for (; at > 0 && strcmp(fleet->sorted[at - 1]->name, name) > 0; at--)
		fleet->sorted[at] = fleet->sorted[at - 1];
	fleet->sorted[at] = drone_new(name);
	table_put(&fleet->by_name, name, fleet->sorted[at]);
	return fleet->sorted[at];
}

/* Call after each change. A drone of which everything was withdrawn is freed. */
static void changed(struct fleet *fleet, struct drone *drone)
{
	size_t kept = 0;

	outdate_views(fleet);
	if (drone->status_report.present || drone->telemetry_report.present || drone->control ||
	    drone->withheld)
		return;
	for (size_t i = 0; i < fleet->count; i++)
		if (fleet->sorted[i] != drone)
			fleet->sorted[kept++] = fleet->sorted[i];
	fleet->count = kept;
	table_remove(&fleet->by_name, drone->name);
	drone_free(drone);
}

/* The drone that vehicle.NAME.WHAT is about, added if it is new. NULL if NAME is no name. */
static struct drone *subject_of(struct fleet *fleet, const struct bus_message *message)
{
	const char *start = message->topic + strlen(TOPIC_PREFIX);
	size_t length = strcspn(start, ".");
	struct drone *drone = table_get_bytes(&fleet->by_name, start, length);
	char name[NAME_SIZE];

	if (drone || length >= sizeof(name))
		return drone;
	TEXT_SET(name, "%.*s", (int)length, start);
	return name_is_valid(name) ? add(fleet, name) : NULL;
}

static void on_status(void *context, const struct bus_message *message)
{
	struct drone *drone = subject_of(context, message);

	if (drone) {
		drone_hear_status(drone, message);
		changed(context, drone);
	}
}

/* This is no part of the view, and alone it makes no vehicle. */
static void on_link(void *context, const struct bus_message *message)
{
	const struct fleet *fleet = context;
	const char *name = message->topic + strlen(TOPIC_PREFIX);
	struct drone *drone = table_get_bytes(&fleet->by_name, name, strcspn(name, "."));

	if (drone)
		drone_hear_link(drone, message);
}

/* Alone, these make no vehicle either. */
static void on_detections(void *context, const struct bus_message *message)
{
	struct fleet *fleet = context;
	const char *name = message->topic + strlen(TOPIC_PREFIX);
	struct drone *drone = table_get_bytes(&fleet->by_name, name, strcspn(name, "."));

	if (!drone)
		return;
	drone_hear_detections(drone, message);
	outdate_views(fleet);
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
	struct drone *drone = subject_of(context, message);

	if (drone) {
		drone_hear_telemetry(drone, message);
		changed(context, drone);
	}
}

void fleet_show_withheld(struct fleet *fleet, const char *vehicle, int64_t number)
{
	struct drone *drone = fleet_find(fleet, vehicle);

	if (drone && drone->withheld && drone->withheld_until <= number) {
		drone_set_control(drone, drone->withheld);
		drone->withheld = NULL;
		outdate_views(fleet);
	}
}

struct history_wait {
	struct fleet *fleet;
	char vehicle[NAME_SIZE];
	int64_t number;
};

/* If the history cannot take the job, its end is still the truth. */
static void on_history(void *context, bool stored UNUSED)
{
	struct history_wait *wait = context;

	fleet_show_withheld(wait->fleet, wait->vehicle, wait->number);
	free(wait);
}

static bool same_text(const json_t *a, const json_t *b, const char *key)
{
	return strcmp(json_get_text(a, key), json_get_text(b, key)) == 0;
}

/* With nothing heard before, a job may have ended while fleetd was down. */
static bool may_end_a_job(const json_t *control, const struct drone *drone)
{
	const json_t *before = drone_job(drone), *after = json_object_get(control, "job");

	return drone->control ? before && !same_text(before, after, "id") : !json_is_object(after);
}

/* Clients look for a job in the history as soon as they see it gone, so its end waits for that. */
static void accept_control(struct fleet *fleet, struct drone *drone, json_t *control)
{
	if (drone->withheld) {
		json_decref(drone->withheld);
		drone->withheld = json_incref(control);
	} else if (may_end_a_job(control, drone)) {
		struct history_wait *wait = NEW(struct history_wait);

		wait->fleet = fleet;
		wait->number = drone->withheld_until = json_get_integer(control, "number");
		TEXT_SET(wait->vehicle, "%s", drone->name);
		drone->withheld = json_incref(control);
		journal_wait(fleet->journal, json_get_text(control, "journal"), wait->number,
			     on_history, wait);
	} else {
		drone_set_control(drone, json_incref(control));
	}
}

/* How many entries `control` is ahead of what the drone has; 1 if the two cannot be compared. */
static int64_t lead_of(const json_t *control, const struct drone *drone)
{
	const json_t *newest = drone->withheld ? drone->withheld : drone->control;

	if (!newest || drone->arbiter_lost || !same_text(control, newest, "journal"))
		return 1;
	return json_get_integer(control, "number") - json_get_integer(newest, "number");
}

void fleet_hear_replied_control(struct fleet *fleet, const char *vehicle, json_t *control)
{
	struct drone *drone = fleet_find(fleet, vehicle);

	if (drone && json_is_object(control) && lead_of(control, drone) > 0) {
		accept_control(fleet, drone, control);
		outdate_views(fleet);
	}
}

static void on_control(void *context, const struct bus_message *message)
{
	struct drone *drone = subject_of(context, message);
	struct error ignored;

	if (!drone)
		return;

	json_t *control = json_parse(message->payload, message->length, &ignored);

	if (!json_is_object(control)) {
		json_decref(drone->withheld);
		drone->withheld = NULL;
		drone_set_control(drone, NULL);
	} else if (lead_of(control, drone) >= 0) {
		accept_control(context, drone, control);
	}
	drone_set_arbiter_lost(drone, message->orphaned);
	json_decref(control);
	changed(context, drone);
}

json_t *fleet_fence(const struct fleet *fleet)
{
	return fleet->fence;
}

void fleet_hear_fence(struct fleet *fleet, const json_t *holder)
{
	json_decref(fleet->fence);
	fleet->fence = json_incref(json_object_get(holder, "fence"));
}

static void on_fence(void *context, const struct bus_message *message)
{
	struct error ignored;
	json_t *json = json_parse(message->payload, message->length, &ignored);

	fleet_hear_fence(context, json);
	json_decref(json);
}

/* Subscribed to last, so that it follows the retained state of every vehicle. */
static void on_journal_head(void *context, const struct bus_message *message)
{
	struct fleet *fleet = context;

	fleet->heard_arbiter |= !message->cleared;
}

static void on_bus_state(void *context, enum bus_state state, const char *reason UNUSED)
{
	struct fleet *fleet = context;

	for (size_t i = 0; state != BUS_CONNECTED && i < fleet->count; i++)
		drone_lose_bus(fleet->sorted[i]);
	outdate_views(fleet);
}

struct fleet *fleet_new(struct event_base *base, const char *dir, struct journal *journal)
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
	fleet->bus = bus_open(base, &options);
	bus_subscribe(fleet->bus, TOPIC_PREFIX "*.control", on_control, fleet);
	bus_subscribe(fleet->bus, TOPIC_PREFIX "*.status", on_status, fleet);
	bus_subscribe(fleet->bus, TOPIC_PREFIX "*.telemetry", on_telemetry, fleet);
	bus_subscribe(fleet->bus, TOPIC_PREFIX "*.detections", on_detections, fleet);
	bus_subscribe(fleet->bus, TOPIC_PREFIX "*.link", on_link, fleet);
	bus_subscribe(fleet->bus, TOPIC_PREFIX "*.link_log", on_link, fleet);
	bus_subscribe(fleet->bus, FENCE_TOPIC, on_fence, fleet);
	bus_subscribe(fleet->bus, "jobd.*.head", on_journal_head, fleet);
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
	table_clear(&fleet->by_name, NULL);
	outdate_views(fleet);
	json_decref(fleet->fence);
	free(fleet->sorted);
	free(fleet);
}
