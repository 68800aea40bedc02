/* What the unit says of itself: its ID, its cameras, and a control unit's place. */
#include "broker/uplink/parts.h"

#include <math.h>

enum { CONTROL_UNIT = 10001 };

/* What a flight module may set. Ground stations trust the types, so another type is ignored. */
static const struct field {
	const char *key;
	json_type type; /* JSON_TRUE stands for any boolean */
	bool always;	/* else it is left out while false, zero or empty */
} fields[] = {
	{ "VT", JSON_INTEGER, true },  { "FM", JSON_INTEGER, true }, { "GM", JSON_INTEGER, true },
	{ "TP", JSON_INTEGER, true },  { "C", JSON_INTEGER, true },  { "B", JSON_TRUE, true },
	{ "DO", JSON_INTEGER, true },  { "DE", JSON_TRUE, true },    { "FL", JSON_TRUE, false },
	{ "AR", JSON_INTEGER, false }, { "b", JSON_TRUE, false },    { "z", JSON_INTEGER, false },
	{ "a", JSON_INTEGER, false },  { "n", JSON_INTEGER, false }, { "o", JSON_INTEGER, false },
	{ "q", JSON_STRING, false },
};

static void merge_field(json_t *id, const json_t *flight, const struct field *field)
{
	const char *key = field->key, *text = json_get_text(flight, key);
	bool truth = json_get_bool(flight, key);
	int64_t number =
		json_is_integer(json_object_get(flight, key)) ? json_get_integer(flight, key) : 0;

	if (field->type == JSON_TRUE && (truth || field->always))
		json_object_set_new(id, key, json_boolean(truth));
	else if (field->type == JSON_INTEGER && (number || field->always))
		json_object_set_new(id, key, json_integer(number));
	else if (field->type == JSON_STRING && *text)
		json_object_set_new(id, key, json_string(text));
}

static bool has_flight_module(const struct unit *unit)
{
	for (size_t i = 0; i < json_array_size(unit->modules); i++) {
		const json_t *module = json_array_get(unit->modules, i);

		if (json_get_bool(module, "alive") &&
		    strncmp(json_get_text(module, "class"), "fcb", strlen("fcb")) == 0)
			return true;
	}
	return false;
}

/* Muster's own vehicle comes first: no module can speak for it. */
static json_t *flight_facts(const struct unit *unit)
{
	if (unit->vehicle.known)
		return unit_vehicle_id(unit);

	json_t *flight = unit->flight ? json_copy(unit->flight)
				      : json_pack("{si si sb}", "VT",
						  unit->settings.control_unit ? CONTROL_UNIT : 0,
						  "GM", GPS_OF_CONTROLLER, "FI", true);

	if (!has_flight_module(unit))
		json_object_del(flight, "FI");
	return flight;
}

static json_t *abilities(const struct unit *unit)
{
	static const char all[] = "XXXXTXRXVXCX";
	char shown[sizeof(all)];

	TEXT_SET(shown, "%s", unit->vehicle.known ? "XXXXTXRXXXXX" : "XXXXXXXXXXXX");
	for (size_t i = 0; i < json_array_size(unit->modules); i++) {
		const json_t *module = json_array_get(unit->modules, i);
		const json_t *features = json_object_get(module, "features");

		for (size_t k = 0; json_get_bool(module, "alive") && k < json_array_size(features);
		     k++) {
			const char *feature = json_string_value(json_array_get(features, k)) ?: "";
			const char *place = strlen(feature) == 1 ? strchr(all, *feature) : NULL;

			if (place)
				shown[place - all] = *place;
		}
	}
	return json_string(shown);
}

static json_t *module_list(const struct unit *unit)
{
	json_t *list = must(json_array());

	for (size_t i = 0; i < json_array_size(unit->modules); i++) {
		const json_t *module = json_array_get(unit->modules, i);
		json_t *started = json_object_get(module, "started");

		json_array_append_new(
			list,
			json_pack("{ss ss ss ss so sb}", "i", json_get_text(module, "id"), "c",
				  json_get_text(module, "class"), "k", json_get_text(module, "key"),
				  "v", json_get_text(module, "version"), "t",
				  json_is_number(started) ? json_incref(started) : json_integer(0),
				  "d", !json_get_bool(module, "alive")));
	}
	return list;
}

static json_t *describe(const struct unit *unit)
{
	json_t *flight = flight_facts(unit);
	json_t *id = must(json_pack("{sb si so so ss so so}", "GS", false, "VR", 0, "UD",
				    json_foreign_text(unit->identity.name), "DS",
				    json_foreign_text(unit->identity.description), "dv",
				    muster_version, "p", abilities(unit), "m1", module_list(unit)));

	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		merge_field(id, flight, &fields[i]);
	if (json_get_bool(flight, "FI")) {
		json_object_set_new(id, "FI", json_true());
		merge_field(id, flight, &(struct field){ "AP", JSON_INTEGER, true });
	}
	json_decref(flight);
	return id;
}

/* Takes over `id`. */
static void send_id(struct unit *unit, const char *party, json_t *id)
{
	if (!*party) {
		json_decref(unit->shown_id);
		unit->shown_id = json_copy(id);
	}
	json_object_set_new(id, "T", json_integer(unit->now_ms * 1000));
	unit_send_to_both(unit, party, DE_TYPE_UNIT_ID, id);
}

void unit_send_id(struct unit *unit, const char *party)
{
	send_id(unit, party, describe(unit));
}

void unit_send_id_if_changed(struct unit *unit)
{
	json_t *id = describe(unit);

	if (json_equal(id, unit->shown_id))
		json_decref(id);
	else
		send_id(unit, "", id);
}

void unit_ask_for_id(struct unit *unit, const char *party)
{
	unit_send(unit, party, DE_TYPE_REMOTE_EXECUTE, json_pack("{si}", "C", DE_TYPE_UNIT_ID));
}

void unit_send_cameras(struct unit *unit, const char *party)
{
	json_t *list = must(json_array());

	for (size_t i = 0; i < json_array_size(unit->modules); i++) {
		const json_t *module = json_array_get(unit->modules, i);
		const json_t *cameras = json_object_get(module, "cameras");

		for (size_t k = 0; json_get_bool(module, "alive") && k < json_array_size(cameras);
		     k++) {
			json_t *camera = json_pack("{si}", "a", 0);

			json_object_update(camera, json_array_get(cameras, k));
			json_array_append_new(list, camera);
		}
	}
	unit_send(unit, party, DE_TYPE_CAMERA_LIST, json_pack("{sb so}", "R", true, "T", list));
}

/* Degrees times 1e7, and millimetres. */
struct place {
	double lat, lon, above_sea, above_home;
};

static struct place place_in(const json_t *object, const char *lat, const char *lon,
			     const char *above_sea, const char *above_home)
{
	return (struct place){ json_get_number(object, lat), json_get_number(object, lon),
			       json_get_number(object, above_sea),
			       json_get_number(object, above_home) };
}

static struct place own_place(const struct unit *unit)
{
	struct place told = place_in(unit->location, "la", "ln", "a", "r");
	struct place base = place_in(unit->settings.base_location, "lat", "lng", "alt", "");

	if (!unit->location)
		return place_in(unit->settings.location, "lat", "lng", "alt_abs", "alt_rel");
	base.above_home = told.above_home;
	return isnan(base.lat + base.lon) ? told : base;
}

static double metres(double millimetres)
{
	return isnan(millimetres) ? 0 : millimetres / 1000;
}

void unit_send_location(struct unit *unit)
{
	struct place place = own_place(unit);
	struct geo_point point = { place.lat / 1e7, place.lon / 1e7 };

	if (!unit->settings.control_unit || unit->vehicle.known || unit->flight ||
	    !geo_is_valid(point))
		return;
	unit_send(unit, "", DE_TYPE_GPS,
		  json_pack("{sf sf sf sf si si si si}", "la", point.lat, "ln", point.lon, "a",
			    metres(place.above_sea), "r", metres(place.above_home), "y", 0, "3D", 0,
			    "SC", 0, "p", 0));
}
