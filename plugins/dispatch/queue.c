#include "libcommon/base/clock.h"
#include "plugins/dispatch/dispatch.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPEN = 200, MAX_CLOSED = 300 };

bool incident_is(const json_t *incident, const char *status)
{
	return json_has_text(incident, "status", status);
}

bool incident_is_open(const json_t *incident)
{
	return incident && !incident_is(incident, "resolved") &&
	       !incident_is(incident, "cancelled");
}

struct geo_point incident_place(const json_t *incident)
{
	return point_from_json(json_object_get(incident, "location"));
}

const json_t *incident_owner(const json_t *incident)
{
	return json_object_get(incident, "owner");
}

void incident_record(const struct queue *queue, const json_t *incident, struct muster_entry entry,
		     const char *text)
{
	const char *id = json_get_text(incident, "id"), *source = json_get_text(incident, "source");
	const char *owner = json_get_text(incident_owner(incident), "operator");
	const char *hook = strncmp(source, HOOK_SOURCE, strlen(HOOK_SOURCE)) == 0
				   ? source + strlen(HOOK_SOURCE)
				   : NULL;

	entry.site = json_get_text(incident, "site");
	entry.args = json_pack("{ss ss* ss}", "incident", id, "hook", hook, "owner", owner);
	if (hook)
		muster_record(queue->muster, entry, "incident %s, from the key %s of %s: %s", id,
			      hook, owner, text);
	else
		muster_record(queue->muster, entry, "incident %s of %s: %s", id, owner, text);
}

/* Incidents that 0.2.0 stored name only their source. */
static void add_missing_owners(struct queue *queue)
{
	const json_t *hooks = json_object_get(queue->settings, "hooks");
	const char *id;
	json_t *incident;

	json_object_foreach(queue->incidents, id, incident) {
		const char *source = json_get_text(incident, "source"), *hook = strchr(source, ':');

		if (!incident_owner(incident))
			json_object_set_new(
				incident, "owner",
				json_pack(
					"{ss}", "operator",
					hook ? json_get_text(json_object_get(hooks, hook + 1), "by")
					     : source));
	}
}

struct geo_point dispatch_position(const json_t *view)
{
	return point_from_json(json_object_get(view, "gps"));
}

struct queue *queue_of(struct muster *muster)
{
	static struct queue queue;

	if (queue.muster)
		return &queue;
	queue.muster = muster;
	queue.incidents = muster_load_all(muster, INCIDENT_SHELF);
	queue.settings = muster_load(muster, "board", "settings") ?: json_object();
	json_object_update_missing_new(queue.settings,
				       json_pack("{ss sb sf sf s{} s{}}", "mode", "auto", "paused",
						 false, "altitude", 50.0, "scene_seconds", 30.0,
						 "endurance", "hooks"));
	add_missing_owners(&queue);
	return &queue;
}

static bool apply(const struct queue *queue, const char *shelf, const char *key, json_t *target,
		  json_t *changes)
{
	json_t *changed = json_copy(target);
	bool stored;

	json_object_update_new(changed, changes);
	stored = muster_store(queue->muster, shelf, key, changed);
	if (stored)
		json_object_update(target, changed);
	json_decref(changed);
	return stored;
}

bool queue_change(struct queue *queue, json_t *incident, json_t *changes)
{
	json_object_set_new(changes, "updated_at", json_time(clock_wall_ms()));
	return apply(queue, INCIDENT_SHELF, json_get_text(incident, "id"), incident, changes);
}

bool queue_set(struct queue *queue, json_t *changes)
{
	return apply(queue, "board", "settings", queue->settings, changes);
}

/* Ids rise, and the highest is remembered before its incident is forgotten. */
static int64_t last_id(const struct queue *queue)
{
	int64_t last = json_get_integer(queue->settings, "last_id");
	const char *id;
	json_t *incident;

	json_object_foreach(queue->incidents, id, incident)
		if (strtoll(id, NULL, 10) > last)
			last = strtoll(id, NULL, 10);
	return last;
}

static size_t count_open(const struct queue *queue)
{
	size_t open = 0;
	const char *id;
	json_t *incident;

	json_object_foreach(queue->incidents, id, incident)
		open += incident_is_open(incident);
	return open;
}

size_t queue_prune(struct queue *queue, size_t keep)
{
	size_t closed = json_object_size(queue->incidents) - count_open(queue), removed = 0;
	const char *id;
	json_t *incident;
	void *next;

	if (closed <= keep ||
	    !queue_set(queue, json_pack("{sI}", "last_id", (json_int_t)last_id(queue))))
		return 0;
	json_object_foreach_safe(queue->incidents, next, id, incident) {
		if (closed - removed > keep && !incident_is_open(incident) &&
		    muster_store(queue->muster, INCIDENT_SHELF, id, NULL)) {
			json_object_del(queue->incidents, id);
			removed++;
		}
	}
	return removed;
}

json_t *queue_add(struct queue *queue, json_t *incident, struct muster_call *call)
{
	json_t *id = json_sprintf("%03lld", (long long)last_id(queue) + 1), *added = NULL;

	json_object_set_new(incident, "id", id);
	queue_prune(queue, MAX_CLOSED);
	if (count_open(queue) >= MAX_OPEN)
		muster_refuse(call, 409, "%d incidents are open already", MAX_OPEN);
	else if (!queue_change(queue, incident,
			       json_pack("{so}", "created_at", json_time(clock_wall_ms()))))
		muster_refuse(call, 503, "the incident could not be stored");
	else
		json_object_set(queue->incidents, json_string_value(id), added = incident);
	queue->worth_trying |= *queue->untried;
	TEXT_SET(queue->untried, "%s", json_get_text(added, "id"));
	json_decref(incident);
	return added;
}

static int by_urgency(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;
	int64_t a_id = strtoll(json_get_text(a, "id"), NULL, 10);
	int64_t b_id = strtoll(json_get_text(b, "id"), NULL, 10);
	int older_first = (a_id > b_id) - (a_id < b_id);

	if (!incident_is_open(a) || !incident_is_open(b))
		return incident_is_open(b) - incident_is_open(a) ?: -older_first;
	return (int)(json_get_integer(a, "priority") - json_get_integer(b, "priority"))
		       ?: older_first;
}

json_t *queue_list(const struct queue *queue, bool all)
{
	json_t **sorted = xcalloc(json_object_size(queue->incidents) + 1, sizeof(json_t *));
	json_t *list = must(json_array()), *incident;
	size_t count = 0;
	const char *id;

	json_object_foreach(queue->incidents, id, incident)
		if (all || incident_is_open(incident))
			sorted[count++] = incident;
	qsort(sorted, count, sizeof(json_t *), by_urgency);
	for (size_t i = 0; i < count; i++)
		json_array_append(list, sorted[i]);
	free(sorted);
	return list;
}
