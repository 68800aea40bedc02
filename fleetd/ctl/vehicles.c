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
static enum style value_style(const json_t *view, const char *group)
{
	double age = words_age_of(view, group);

	return isnan(age) || words_age_style(age) == STYLE_GREEN ? STYLE_PLAIN
								 : words_age_style(age);
}

static void add_age(struct text_table *table, double age)
{
	text_table_add(table, words_age_style(age), "%s", words_age(age).text);
}

static const char *mode_of(const json_t *view)
{
	return words_member(view, *json_get_text(view, "mode_name") ? "mode_name" : "mode");
}

static void add_vehicle(struct text_table *table, const json_t *view)
{
	enum style style, place_style = value_style(view, "position");
	const char *state = words_vehicle_state(view, &style);
	const json_t *stop = json_object_get(view, "stopped");
	char address[ADDRESS_SIZE];

	text_table_add(
		table, json_get_bool(view, "name_clash") ? STYLE_RED : STYLE_PLAIN, "%s",
		site_address(words_member(view, "name"), json_get_text(view, "site"), address));
	text_table_add(table, STYLE_PLAIN, "%s", words_member(view, "kind"));
	text_table_add(table, style, "%s", state);
	text_table_add(table, value_style(view, "status"), "%s", mode_of(view));
	text_table_add(table, place_style, "%s", measure(view, "position", "north", 0, " m").text);
	text_table_add(table, place_style, "%s", measure(view, "position", "east", 0, " m").text);
	text_table_add(table, value_style(view, "altitude"), "%s",
		       measure(view, "position", "altitude", 0, " m").text);
	text_table_add(table, value_style(view, "battery"), "%s",
		       measure(view, "battery", "percent", 0, "%").text);
	add_age(table, fmax(fmax(words_age_of(view, "status"), words_age_of(view, "position")),
			    words_age_of(view, "altitude")));
	if (*json_get_text(view, "out_of_service") && !*json_get_text(view, "job"))
		text_table_add(table, STYLE_AMBER, "out of service");
	else
		text_table_add(table, STYLE_PLAIN, "%s", words_member(view, "job"));
	if (json_is_object(stop))
		text_table_add(table, STYLE_AMBER, "stopped by %s (%s)", words_member(stop, "by"),
			       words_member(stop, "command"));
	else
		text_table_add(table, STYLE_PLAIN, "%s", words_member(view, "controller"));
}

static void print_vehicles(const json_t *views)
{
	if (!json_array_size(views)) {
		puts("No vehicles. Each needs a link, such as mspd.");
		return;
	}

	struct text_table *table = text_table_new(
		"llllrrrrrll",
		"NAME\tKIND\tSTATE\tMODE\tNORTH\tEAST\tHEIGHT\tBATTERY\tAGE\tJOB\tCONTROL");

	for (size_t i = 0; i < json_array_size(views); i++)
		add_vehicle(table, json_array_get(views, i));
	text_table_print(table);
}

int ctl_drones(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl, ctl_get(ctl, "/drones"), print_vehicles);
	return EXIT_SUCCESS;
}

/* Begins the row of a group of values, and returns the style for them. */
static enum style add_group(struct text_table *table, const json_t *view, const char *title,
			    const char *group)
{
	text_table_add(table, STYLE_PLAIN, "%s", title);
	add_age(table, words_age_of(view, group));
	return value_style(view, group);
}

static void add_motion(struct text_table *table, const json_t *view)
{
	const json_t *velocity = json_object_get(view, "velocity");
	double speed = hypot(json_get_number(velocity, "north"), json_get_number(velocity, "east"));

	text_table_add(table, add_group(table, view, "position", "position"),
		       "%s north, %s east of home (%s, %s)",
		       measure(view, "position", "north", 1, " m").text,
		       measure(view, "position", "east", 1, " m").text,
		       measure(view, "gps", "lat", 7, "").text,
		       measure(view, "gps", "lon", 7, "").text);
	text_table_add(table, add_group(table, view, "height", "altitude"),
		       "%s above home, climb %s",
		       measure(view, "position", "altitude", 1, " m").text,
		       words_number(-json_get_number(velocity, "down"), 1, " m/s").text);
	text_table_add(table, add_group(table, view, "speed", "velocity"), "%s",
		       words_number(speed, 1, " m/s").text);
	text_table_add(table, add_group(table, view, "attitude", "attitude"),
		       "heading %s, roll %s, pitch %s",
		       measure(view, "position", "heading", 0, "").text,
		       measure(view, "attitude", "roll", 0, "").text,
		       measure(view, "attitude", "pitch", 0, "").text);
}

static void print_measurements(const json_t *view)
{
	struct text_table *table = text_table_new("lrl", "\tAGE\tVALUE");
	const char *warning = json_get_text(json_object_get(view, "battery"), "warning");
	bool low = strcmp(warning, "LOW") == 0 || strcmp(warning, "CRITICAL") == 0;
	enum style style;

	text_table_add(table, add_group(table, view, "mode", "status"), "%s", mode_of(view));
	add_motion(table, view);
	text_table_add(table, add_group(table, view, "GPS", "gps"), "fix %s, %s satellites",
		       words_member(json_object_get(view, "gps"), "fix"),
		       measure(view, "gps", "satellites", 0, "").text);
	style = add_group(table, view, "battery", "battery");
	text_table_add(table, low ? STYLE_RED : style, "%s, %s%s%s",
		       measure(view, "battery", "percent", 0, "%").text,
		       measure(view, "battery", "voltage", 1, " V").text, low ? ", " : "",
		       low ? warning : "");
	text_table_add(table, add_group(table, view, "signal", "signal"), "%s",
		       words_number(json_get_number(view, "signal"), 0, "%").text);
	text_table_print(table);
}

/* Commands that are refused for one reason share a row. */
static void add_commands(struct text_table *table, const json_t *view)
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
	text_table_add_fact(table, "can", STYLE_PLAIN, words_list(able).text);
	json_object_foreach(by_reason, key, value) {
		text_table_add(table, STYLE_PLAIN, "cannot");
		text_table_add(table, STYLE_PLAIN, "%s: %s", words_list(value).text, key);
	}
	json_decref(able);
	json_decref(by_reason);
}

static void add_stop(struct text_table *table, const json_t *view)
{
	const json_t *stop = json_object_get(view, "stopped");

	if (!json_is_object(stop))
		return;
	text_table_add(table, STYLE_PLAIN, "stopped");
	text_table_add(table, STYLE_AMBER,
		       "by %s (%s) at %s; no job starts by itself until it is released",
		       words_member(stop, "by"), words_member(stop, "command"),
		       words_member(stop, "time"));
}

static void add_early_end(struct text_table *table, const json_t *view)
{
	const json_t *end = json_object_get(view, "ended_early");

	if (!json_is_object(end))
		return;
	text_table_add(table, STYLE_PLAIN, "ended early");
	text_table_add(table, STYLE_AMBER, "%s at %s: %s", words_member(end, "command"),
		       words_member(end, "time"), words_member(end, "reason"));
}

static void print_job_and_control(const json_t *view)
{
	struct text_table *table = text_table_new("ll", NULL);
	const json_t *task = json_object_get(view, "task");

	text_table_add_fact(table, "failsafe", STYLE_RED,
			    words_list(json_object_get(view, "failsafe_reasons")).text);
	text_table_add_fact(
		table, "warnings", STYLE_AMBER,
		words_list(json_object_get(json_object_get(view, "health"), "warnings")).text);
	text_table_add_fact(table, "authority", STYLE_PLAIN, json_get_text(view, "authority"));
	text_table_add_fact(table, "grounded", STYLE_AMBER, json_get_text(view, "out_of_service"));
	add_stop(table, view);
	add_early_end(table, view);
	text_table_add_fact(table, "control", STYLE_PLAIN, words_member(view, "controller"));
	text_table_add_fact(table, "job", STYLE_PLAIN, words_member(view, "job"));
	if (json_get_integer(task, "id")) {
		text_table_add(table, STYLE_PLAIN, "task");
		text_table_add(table, value_style(view, "status"), "%s, %s: %s",
			       words_member(task, "command"), words_member(task, "phase"),
			       words_member(task, "text"));
	}
	add_commands(table, view);
	text_table_print(table);
}

static void print_vehicle(const json_t *view)
{
	enum style style;
	const char *state = words_vehicle_state(view, &style);

	screen_print(STYLE_BOLD, "%s", words_member(view, "name"));
	screen_print(STYLE_PLAIN, " (%s, %s): ", words_member(view, "kind"),
		     words_member(view, "model"));
	screen_line(style, "%s", state);
	putchar('\n');
	print_measurements(view);
	putchar('\n');
	print_job_and_control(view);
}

int ctl_status(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl, ctl_get(ctl, "/drones/%s", ctl_vehicle(ctl, ctl->operands[0])),
		 print_vehicle);
	return EXIT_SUCCESS;
}
