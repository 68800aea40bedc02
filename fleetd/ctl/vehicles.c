/* The verbs that show vehicles. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/bus/site.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct words measure(const json_t *view, const char *group, const char *key, int decimals,
			    const char *unit)
{
	return words_number(json_get_number(json_object_get(view, group), key), decimals, unit);
}

/* A fresh value is plain, so that one that is not stands out. */
static enum ink value_ink(const json_t *view, const char *group)
{
	double age = words_age_of(view, group);

	return isnan(age) || words_age_ink(age) == INK_GREEN ? INK_PLAIN : words_age_ink(age);
}

static void add_age(struct sheet *sheet, double age)
{
	sheet_add(sheet, words_age_ink(age), "%s", words_age(age).text);
}

static const char *mode_of(const json_t *view)
{
	return words_member(view, *json_get_text(view, "mode_name") ? "mode_name" : "mode");
}

static void add_vehicle(struct sheet *sheet, const json_t *view)
{
	enum ink ink, place_ink = value_ink(view, "position");
	const char *state = words_vehicle_state(view, &ink);
	const json_t *stop = json_object_get(view, "stopped");
	char address[ADDRESS_SIZE];

	sheet_add(sheet, json_get_bool(view, "name_clash") ? INK_RED : INK_PLAIN, "%s",
		  site_address(words_member(view, "name"), json_get_text(view, "site"), address));
	sheet_add(sheet, INK_PLAIN, "%s", words_member(view, "kind"));
	sheet_add(sheet, ink, "%s", state);
	sheet_add(sheet, value_ink(view, "status"), "%s", mode_of(view));
	sheet_add(sheet, place_ink, "%s", measure(view, "position", "north", 0, " m").text);
	sheet_add(sheet, place_ink, "%s", measure(view, "position", "east", 0, " m").text);
	sheet_add(sheet, value_ink(view, "altitude"), "%s",
		  measure(view, "position", "altitude", 0, " m").text);
	sheet_add(sheet, value_ink(view, "battery"), "%s",
		  measure(view, "battery", "percent", 0, "%").text);
	add_age(sheet, fmax(fmax(words_age_of(view, "status"), words_age_of(view, "position")),
			    words_age_of(view, "altitude")));
	if (*json_get_text(view, "out_of_service") && !*json_get_text(view, "job"))
		sheet_add(sheet, INK_AMBER, "out of service");
	else
		sheet_add(sheet, INK_PLAIN, "%s", words_member(view, "job"));
	if (json_is_object(stop))
		sheet_add(sheet, INK_AMBER, "stopped by %s (%s)", words_member(stop, "by"),
			  words_member(stop, "command"));
	else
		sheet_add(sheet, INK_PLAIN, "%s", words_member(view, "controller"));
}

static void print_vehicles(const json_t *views)
{
	if (!json_array_size(views)) {
		puts("No vehicles. Each needs a link, such as mspd.");
		return;
	}

	struct sheet *sheet = sheet_new(
		"llllrrrrrll",
		"NAME\tKIND\tSTATE\tMODE\tNORTH\tEAST\tHEIGHT\tBATTERY\tAGE\tJOB\tCONTROL");

	for (size_t i = 0; i < json_array_size(views); i++)
		add_vehicle(sheet, json_array_get(views, i));
	sheet_print(sheet);
}

int ctl_drones(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl, ctl_get(ctl, "/drones"), print_vehicles);
	return EXIT_SUCCESS;
}

/* Begins the row of a group of values, and returns the ink for them. */
static enum ink add_group(struct sheet *sheet, const json_t *view, const char *title,
			  const char *group)
{
	sheet_add(sheet, INK_PLAIN, "%s", title);
	add_age(sheet, words_age_of(view, group));
	return value_ink(view, group);
}

static void add_motion(struct sheet *sheet, const json_t *view)
{
	const json_t *velocity = json_object_get(view, "velocity");
	double speed = hypot(json_get_number(velocity, "north"), json_get_number(velocity, "east"));

	sheet_add(sheet, add_group(sheet, view, "position", "position"),
		  "%s north, %s east of home (%s, %s)",
		  measure(view, "position", "north", 1, " m").text,
		  measure(view, "position", "east", 1, " m").text,
		  measure(view, "gps", "lat", 7, "").text, measure(view, "gps", "lon", 7, "").text);
	sheet_add(sheet, add_group(sheet, view, "height", "altitude"), "%s above home, climb %s",
		  measure(view, "position", "altitude", 1, " m").text,
		  words_number(-json_get_number(velocity, "down"), 1, " m/s").text);
	sheet_add(sheet, add_group(sheet, view, "speed", "velocity"), "%s",
		  words_number(speed, 1, " m/s").text);
	sheet_add(sheet, add_group(sheet, view, "attitude", "attitude"),
		  "heading %s, roll %s, pitch %s", measure(view, "position", "heading", 0, "").text,
		  measure(view, "attitude", "roll", 0, "").text,
		  measure(view, "attitude", "pitch", 0, "").text);
}

static void print_measurements(const json_t *view)
{
	struct sheet *sheet = sheet_new("lrl", "\tAGE\tVALUE");
	const char *warning = json_get_text(json_object_get(view, "battery"), "warning");
	bool low = strcmp(warning, "LOW") == 0 || strcmp(warning, "CRITICAL") == 0;
	enum ink ink;

	sheet_add(sheet, add_group(sheet, view, "mode", "status"), "%s", mode_of(view));
	add_motion(sheet, view);
	sheet_add(sheet, add_group(sheet, view, "GPS", "gps"), "fix %s, %s satellites",
		  words_member(json_object_get(view, "gps"), "fix"),
		  measure(view, "gps", "satellites", 0, "").text);
	ink = add_group(sheet, view, "battery", "battery");
	sheet_add(sheet, low ? INK_RED : ink, "%s, %s%s%s",
		  measure(view, "battery", "percent", 0, "%").text,
		  measure(view, "battery", "voltage", 1, " V").text, low ? ", " : "",
		  low ? warning : "");
	sheet_add(sheet, add_group(sheet, view, "signal", "signal"), "%s",
		  words_number(json_get_number(view, "signal"), 0, "%").text);
	sheet_print(sheet);
}

/* Commands that are refused for one reason share a row. */
static void add_commands(struct sheet *sheet, const json_t *view)
{
	json_t *able = json_array(), *by_reason = json_object(), *value;
	const char *key;

	json_object_foreach(json_object_get(view, "commands"), key, value) {
		const char *reason = json_string_value(value);

		if (reason && !json_object_get(by_reason, reason))
			json_object_set_new(by_reason, reason, json_array());
		json_array_append_new(reason ? json_object_get(by_reason, reason) : able,
				      json_string(key));
	}
	sheet_add_fact(sheet, "can", INK_PLAIN, words_list(able).text);
	json_object_foreach(by_reason, key, value) {
		sheet_add(sheet, INK_PLAIN, "cannot");
		sheet_add(sheet, INK_PLAIN, "%s: %s", words_list(value).text, key);
	}
	json_decref(able);
	json_decref(by_reason);
}

static void add_stop(struct sheet *sheet, const json_t *view)
{
	const json_t *stop = json_object_get(view, "stopped");

	if (!json_is_object(stop))
		return;
	sheet_add(sheet, INK_PLAIN, "stopped");
	sheet_add(sheet, INK_AMBER,
		  "by %s (%s) at %s; no job starts by itself until it is released",
		  words_member(stop, "by"), words_member(stop, "command"),
		  words_member(stop, "time"));
}

static void add_early_end(struct sheet *sheet, const json_t *view)
{
	const json_t *end = json_object_get(view, "ended_early");

	if (!json_is_object(end))
		return;
	sheet_add(sheet, INK_PLAIN, "ended early");
	sheet_add(sheet, INK_AMBER, "%s at %s: %s", words_member(end, "command"),
		  words_member(end, "time"), words_member(end, "reason"));
}

static void print_duties(const json_t *view)
{
	struct sheet *sheet = sheet_new("ll", NULL);
	const json_t *task = json_object_get(view, "task");

	sheet_add_fact(sheet, "failsafe", INK_RED,
		       words_list(json_object_get(view, "failsafe_reasons")).text);
	sheet_add_fact(
		sheet, "warnings", INK_AMBER,
		words_list(json_object_get(json_object_get(view, "health"), "warnings")).text);
	sheet_add_fact(sheet, "authority", INK_PLAIN, json_get_text(view, "authority"));
	sheet_add_fact(sheet, "grounded", INK_AMBER, json_get_text(view, "out_of_service"));
	add_stop(sheet, view);
	add_early_end(sheet, view);
	sheet_add_fact(sheet, "control", INK_PLAIN, words_member(view, "controller"));
	sheet_add_fact(sheet, "job", INK_PLAIN, words_member(view, "job"));
	if (json_get_integer(task, "id")) {
		sheet_add(sheet, INK_PLAIN, "task");
		sheet_add(sheet, value_ink(view, "status"), "%s, %s: %s",
			  words_member(task, "command"), words_member(task, "phase"),
			  words_member(task, "text"));
	}
	add_commands(sheet, view);
	sheet_print(sheet);
}

static void print_vehicle(const json_t *view)
{
	enum ink ink;
	const char *state = words_vehicle_state(view, &ink);

	screen_print(INK_BOLD, "%s", words_member(view, "name"));
	screen_print(INK_PLAIN, " (%s, %s): ", words_member(view, "kind"),
		     words_member(view, "model"));
	screen_line(ink, "%s", state);
	putchar('\n');
	print_measurements(view);
	putchar('\n');
	print_duties(view);
}

int ctl_status(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl, ctl_get(ctl, "/drones/%s", ctl_vehicle(ctl, ctl->operands[0])),
		 print_vehicle);
	return EXIT_SUCCESS;
}
