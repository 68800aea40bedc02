/* From a call's body to an incident: at a place, or where a camera saw something. */
#include "plugins/dispatch/dispatch.h"

#include <stdlib.h>
#include <string.h>

static const struct muster_arg members[] = {
	{ "lat", MUSTER_NUMBER, false, NULL, -90, 90, NULL },
	{ "lon", MUSTER_NUMBER, false, NULL, -180, 180, NULL },
	{ "north", MUSTER_NUMBER, false, NULL, -50000, 50000, NULL },
	{ "east", MUSTER_NUMBER, false, NULL, -50000, 50000, NULL },
	{ "origin", MUSTER_TEXT, false, NULL, 0, 32, NULL },
	{ "type", MUSTER_TEXT, false, "\"incident\"", 1, 40, NULL },
	{ "priority", MUSTER_INTEGER, false, "3", 1, 5, NULL },
	{ "description", MUSTER_TEXT, false, "\"\"", 0, 1000, NULL },
	{ "name", MUSTER_TEXT, false, "\"\"", 0, 100, NULL },
	{ "reference", MUSTER_TEXT, false, NULL, 1, 100, NULL },
	{ "kind", MUSTER_TEXT, false, NULL, 0, 32, NULL },
	{ "drone", MUSTER_TEXT, false, NULL, 0, 32, NULL },
	{ "site", MUSTER_TEXT, false, NULL, 0, 32, NULL },
	{ 0 },
};

/* A sighting's id is its vehicle's name, a dash and a number. */
static json_t *find_sighting(struct muster_call *call, const char *id)
{
	const char *dash = strrchr(id, '-');
	char *drone = xasprintf("%.*s", dash ? (int)(dash - id) : 0, id);
	json_t *all = NULL, *found = NULL, *each;
	size_t index;

	muster_refuse(call, 404, "no such sighting; it may have expired");
	if (name_is_valid(drone))
		all = muster_api(call->muster, "GET", NULL, &call->refusal, "/drones/%s/sightings",
				 drone);
	json_array_foreach(all, index, each)
		if (!found && json_has_text(each, "id", id))
			found = json_incref(each);
	json_decref(all);
	free(drone);
	return found;
}

/* The body, with what a sighting tells in place of the sighting. */
static json_t *expand_sighting(struct muster_call *call)
{
	json_t *given = json_object_get(call->body, "sighting");
	json_t *sighting = json_is_string(given) ? find_sighting(call, json_string_value(given))
						 : json_incref(given);

	if (given && !sighting)
		return NULL;

	json_t *body = json_copy(call->body);
	const char *id = json_get_text(sighting, "id"), *label = json_get_text(sighting, "label");

	json_object_del(body, "sighting");
	if (json_is_object(sighting))
		json_object_update_missing_new(
			body,
			json_pack("{sO* sO* ss so ss*}", "lat", json_object_get(sighting, "lat"),
				  "lon", json_object_get(sighting, "lon"), "type",
				  *label ? label : "sighting", "description",
				  json_sprintf("sighting %s", id), "reference", *id ? id : NULL));
	json_decref(sighting);
	return body;
}

static bool locate(struct muster_call *call, const json_t *body, struct geo_point *place)
{
	const char *origin = json_get_text(body, "origin");
	bool by_degrees = json_object_get(body, "lat") && json_object_get(body, "lon");
	bool by_metres = json_object_get(body, "north") && json_object_get(body, "east");

	*place = (struct geo_point){ json_get_number(body, "lat"), json_get_number(body, "lon") };
	if (by_degrees == by_metres || (by_metres && !name_is_valid(origin)))
		return muster_refuse(
			call, 422,
			"give the place once: as lat and lon, as north and east of the "
			"home of the vehicle named in origin, or as a sighting");
	if (by_degrees)
		return true;

	json_t *view = muster_api(call->muster, "GET", NULL, &call->refusal, "/drones/%s", origin);

	if (!view)
		return false;
	*place = geo_point_at(point_of_home(view),
			      (struct geo_offset){ json_get_number(body, "north"),
						   json_get_number(body, "east") });
	json_decref(view);
	return geo_is_valid(*place) ||
	       muster_refuse(call, 422, "the home of %s is unknown", origin);
}

static bool check_constraints(struct muster_call *call, const json_t *body)
{
	static const char *const kinds[] = { "aircraft", "multirotor", "plane", "rover", NULL };
	static const char *const names[] = { "drone", "site" };

	if (json_object_get(body, "kind") && text_index(kinds, json_get_text(body, "kind")) < 0)
		return muster_refuse(call, 422,
				     "kind must be aircraft, multirotor, plane or rover");
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (json_object_get(body, names[i]) &&
		    !name_is_valid(json_get_text(body, names[i])))
			return muster_refuse(call, 422, "%s must be " NAME_RULE, names[i]);
	return true;
}

/* A sender that repeats itself gets the incident that is still open. */
static json_t *find_repeat(const struct queue *queue, const json_t *body, const char *source)
{
	const char *id;
	json_t *incident;

	json_object_foreach(queue->incidents, id, incident)
		if (incident_is_open(incident) &&
		    json_equal(json_object_get(incident, "reference"),
			       json_object_get(body, "reference")) &&
		    json_equal(json_object_get(incident, "kind"),
			       json_object_get(body, "kind") ?: json_null()) &&
		    json_has_text(incident, "source", source))
			return incident;
	return NULL;
}

static json_t *incident_of(const json_t *body, struct geo_point place, const char *source)
{
	static const char *const copied[] = { "type", "priority", "description", "reference",
					      "kind", "drone",	  "site" };
	json_t *incident =
		json_pack("{sn ss s{sO sf sf sO? sO?} sn sn ss ss s[] s[] sb}", "id", "status",
			  "new", "location", "name", json_object_get(body, "name"), "lat",
			  place.lat, "lon", place.lon, "x", json_object_get(body, "north"), "y",
			  json_object_get(body, "east"), "assigned_to", "job", "source", source,
			  "note", "", "passed_over", "tried", "manual", false);

	for (size_t i = 0; i < ARRAY_LEN(copied); i++)
		json_object_set(incident, copied[i],
				json_object_get(body, copied[i]) ?: json_null());
	return incident;
}

static json_t *add(struct muster_call *call, json_t *taken_incident, const json_t *owner)
{
	struct queue *queue = queue_of(call->muster);

	json_object_set_new(taken_incident, "owner", json_deep_copy(owner));

	json_t *added = queue_add(queue, taken_incident, call);

	if (added)
		incident_record(queue, added, (struct muster_entry){ .kind = "raised" }, "raised");
	return added;
}

json_t *intake_raise(struct muster_call *call, const char *source, const json_t *owner)
{
	const struct queue *queue = queue_of(call->muster);
	json_t *given = expand_sighting(call);
	json_t *body = given ? muster_checked(call, members, given) : NULL, *incident = NULL;
	struct geo_point place;

	if (body && check_constraints(call, body) && locate(call, body, &place))
		incident = find_repeat(queue, body, source)
				   ?: add(call, incident_of(body, place, source), owner);
	json_decref(body);
	json_decref(given);
	return json_incref(incident);
}
