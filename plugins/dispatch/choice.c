#include "plugins/dispatch/choice.h"

#include "plugins/dispatch/dispatch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CLIMB_M_S 1.5

/* Cautious guesses. A rover's volts are those of the six lithium cells that RoveComm reports. */
json_t *choice_default_endurance(void)
{
	return must(json_pack("{s{sf sf sf} s{sf sf sf} s{sf sf sf sf sf}}", "multirotor", "speed",
			      3.0, "minutes", 15.0, "reserve", 20.0, "plane", "speed", 10.0,
			      "minutes", 30.0, "reserve", 20.0, "rover", "speed", 1.0, "minutes",
			      60.0, "reserve", 20.0, "empty_volts", 21.0, "full_volts", 25.2));
}

const char *choice_site(const json_t *view)
{
	return json_string_value(json_object_get(view, "site")) ?: "local";
}

static bool is_wanted(const json_t *view, const struct choice_terms *terms, struct error *why)
{
	const json_t *incident = terms->incident, *tried = json_object_get(incident, "tried");
	const char *only = *terms->wanted ? terms->wanted : json_get_text(incident, "drone");
	const char *kind = json_get_text(incident, "kind"), *site = json_get_text(incident, "site");

	if (*only && !json_has_text(view, "name", only))
		return FAIL(why, "%s was asked for", only);
	if (*terms->wanted)
		return true;
	if (*site && strcmp(choice_site(view), site) != 0)
		return FAIL(why, "not at the site %s", site);
	if (strcmp(kind, "aircraft") == 0 ? json_has_text(view, "kind", "rover")
					  : *kind && !json_has_text(view, "kind", kind))
		return FAIL(why, "a %s, and the incident asks for: %s", json_get_text(view, "kind"),
			    kind);
	for (size_t i = 0; i < json_array_size(tried); i++)
		if (json_equal(json_array_get(tried, i), json_object_get(view, "name")))
			return FAIL(why, "it was sent before, and did not see it through");
	return true;
}

/* If a person names the vehicle, its stop and its controller are for the arbiter to judge. */
static bool is_free(const json_t *view, bool named, struct error *why)
{
	const json_t *task = json_object_get(view, "task"),
		     *stopped = json_object_get(view, "stopped");

	if (*json_get_text(view, "out_of_service"))
		return FAIL(why, "out of service: %s", json_get_text(view, "out_of_service"));
	if (!json_get_bool(view, "online"))
		return FAIL(why, "offline");
	if (json_get_bool(view, "name_clash"))
		return FAIL(why, "another site has a vehicle of its name");
	if (json_is_object(stopped) && !named)
		return FAIL(why, "stopped by %s (%s), until a person releases it",
			    json_get_text(stopped, "by"), json_get_text(stopped, "command"));
	if (*json_get_text(view, "job"))
		return FAIL(why, "busy with a job of %s", json_get_text(view, "job"));
	if (*json_get_text(view, "controller") && !named)
		return FAIL(why, "controlled by %s", json_get_text(view, "controller"));
	if (json_get_bool(view, "failsafe"))
		return FAIL(why, "in failsafe");
	if (json_get_bool(view, "armed") && (json_has_text(view, "mode_kind", "return") ||
					     json_has_text(view, "mode_kind", "land")))
		return FAIL(why, "returning home or landing");
	if (json_has_text(task, "phase", "running") || json_has_text(task, "phase", "waiting"))
		return FAIL(why, "busy with a %s", json_get_text(task, "command"));
	return true;
}

static bool is_able(const json_t *view, struct error *why)
{
	bool takes_off = !json_has_text(view, "kind", "rover") &&
			 !json_has_text(view, "landed_state", "AIRBORNE");
	const char *first = takes_off ? "takeoff" : "goto";
	const json_t *commands = json_object_get(view, "commands");

	if (!json_get_bool(commands, first))
		return FAIL(why, "it cannot %s: %s", takes_off ? "take off" : "be sent",
			    json_get_text(commands, first));
	return json_get_bool(json_object_get(view, "position"), "valid") ||
	       FAIL(why, "its position is unknown");
}

static bool is_allowed(struct candidate *candidate, const struct choice_terms *terms,
		       struct error *why)
{
	const struct fence *fence = table_get(terms->fences, choice_site(candidate->view));
	struct geo_point place = incident_place(terms->incident);
	struct error breach;

	if (!fence->set || !fence_applies(fence, point_of_home(candidate->view)))
		return true;
	candidate->altitude = fmin(candidate->altitude, fence->ceiling);
	if (!fence_check_point(fence, place, &breach))
		return FAIL(why, "the incident %s", breach.text);
	return fence_check_leg(fence, dispatch_position(candidate->view), place, &breach) ||
	       FAIL(why, "its way there %s", breach.text);
}

/* The vehicle's own figure, or else its kind's as set, or else the default. */
static double endurance(const json_t *view, const struct choice_terms *terms,
			const json_t *defaults, const char *key)
{
	const json_t *set = json_object_get(terms->settings, "endurance");
	const char *kind = json_get_text(view, "kind");
	const json_t *figure =
		json_object_get(json_object_get(set, json_get_text(view, "name")), key)
			?: json_object_get(json_object_get(set, kind), key);

	return figure ? json_number_value(figure)
		      : json_get_number(json_object_get(defaults, kind), key);
}

static double charge(const json_t *view, const struct choice_terms *terms, const json_t *defaults)
{
	const json_t *battery = json_object_get(view, "battery");
	double percent = json_get_number(battery, "percent");
	double volts = json_get_number(battery, "voltage");
	double empty = endurance(view, terms, defaults, "empty_volts");
	double full = endurance(view, terms, defaults, "full_volts");

	/* Well above full, it is another kind of pack. */
	if (isnan(percent) && volts <= 1.03 * full)
		percent = fmin(fmax(100 * (volts - empty) / (full - empty), 0), 100);
	return json_get_number(json_object_get(view, "ages"), "battery") < 30 ? percent : NAN;
}

static bool has_battery(const struct candidate *candidate, const struct choice_terms *terms,
			const json_t *defaults, struct error *why)
{
	const json_t *view = candidate->view, *battery = json_object_get(view, "battery");
	double metres = candidate->distance +
			geo_distance(incident_place(terms->incident), point_of_home(view));
	double seconds =
		metres / endurance(view, terms, defaults, "speed") +
		json_get_number(terms->settings, "scene_seconds") +
		(json_has_text(view, "kind", "rover") ? 0 : 2 * candidate->altitude / CLIMB_M_S);
	double needs = 100 * seconds / 60 / endurance(view, terms, defaults, "minutes") +
		       endurance(view, terms, defaults, "reserve");
	double percent = charge(view, terms, defaults);

	if (json_has_text(battery, "warning", "LOW") ||
	    json_has_text(battery, "warning", "CRITICAL"))
		return FAIL(why, "its battery is low");
	if (isnan(percent) || isnan(needs))
		return FAIL(why, "its battery's charge or endurance is unknown");
	return percent >= needs ||
	       FAIL(why,
		    "its battery has %.0f%%, and %.0f m there and back takes %.0f%% with the "
		    "reserve",
		    floor(percent), metres, ceil(needs));
}

static int by_distance(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (isnan(a->distance) != isnan(b->distance))
		return isnan(a->distance) ? 1 : -1;
	return (a->distance > b->distance) - (a->distance < b->distance)
		       ?: strcmp(a->name, b->name);
}

static void judge(struct candidate *candidate, const json_t *view, const struct choice_terms *terms,
		  const json_t *defaults)
{
	struct error *why = &candidate->objection;

	candidate->view = view;
	candidate->name = json_get_text(view, "name");
	candidate->distance =
		geo_distance(dispatch_position(view), incident_place(terms->incident));
	candidate->altitude = json_get_number(terms->settings, "altitude");
	if (is_wanted(view, terms, why) && is_free(view, *terms->wanted, why) &&
	    is_able(view, why) && is_allowed(candidate, terms, why))
		has_battery(candidate, terms, defaults, why);
}

struct candidate *choice_rank(const json_t *views, const struct choice_terms *terms)
{
	size_t count = json_array_size(views);
	struct candidate *ranked = xcalloc(count + 1, sizeof(*ranked));
	json_t *defaults = choice_default_endurance();

	for (size_t i = 0; i < count; i++)
		judge(&ranked[i], json_array_get(views, i), terms, defaults);
	qsort(ranked, count, sizeof(*ranked), by_distance);
	json_decref(defaults);
	return ranked;
}

bool choice_could_go(const json_t *view, const struct choice_terms *terms)
{
	struct candidate candidate = { 0 };
	json_t *defaults = choice_default_endurance();

	judge(&candidate, view, terms, defaults);
	json_decref(defaults);
	return !*candidate.objection.text;
}
