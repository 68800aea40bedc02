/* The verbs that list and export flight logs. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/flightlog/export.h"
#include "libcommon/flightlog/keeper.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { EXPORT_TIMEOUT_MS = 120000 };

static void print_flights(const json_t *flights)
{
	if (!json_array_size(flights)) {
		screen_line(STYLE_PLAIN, "No flights.");
		return;
	}

	struct text_table *table =
		text_table_new("lrrrrll", "FLIGHT\tTIME\tDISTANCE\tHEIGHT\tGAPS\tEND\tJOBS");

	for (size_t i = 0; i < json_array_size(flights); i++) {
		const json_t *flight = json_array_get(flights, i);
		const char *end = json_get_text(flight, "end");
		long long gaps = json_get_integer(flight, "gaps");

		text_table_add(table, STYLE_BOLD, "%s", words_member(flight, "id"));
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_duration(json_get_number(flight, "seconds")).text);
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_number(json_get_number(flight, "distance_m"), 0, " m").text);
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_number(json_get_number(flight, "max_height_m"), 0, " m").text);
		text_table_add(table, gaps ? STYLE_AMBER : STYLE_PLAIN, "%lld", gaps);
		text_table_add(table, *end ? STYLE_PLAIN : STYLE_GREEN, "%s", *end ? end : "open");
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_list(json_object_get(flight, "jobs")).text);
	}
	text_table_print(table);
}

static json_t *flights_of(struct ctl *ctl, const char *subject, int64_t limit, const char *before)
{
	if (name_is_valid(subject) || strchr(subject, '@'))
		return ctl_get(ctl, "/drones/%s/flights?limit=%lld&before=%s",
			       ctl_vehicle(ctl, subject), (long long)limit, before);
	if (!*subject || subject[strspn(subject, "0123456789abcdef-")])
		usage_error(ctl->program, "'%s' is neither a vehicle's name nor a job's id",
			    subject);
	return ctl_get(ctl, "/jobs/%s/flights", subject);
}

static bool flag_flight(const struct flag *flag, const char *text, struct error *error)
{
	return flight_id_is_valid(text) ? flag_text(flag, text, error)
					: FAIL(error, "expected a flight, such as 20270131-120000");
}

int ctl_flights(struct ctl *ctl)
{
	int64_t limit;
	const char *before = "";
	const struct flag flags[] = {
		{ "limit", "N", "the most to list", flag_integer, &limit, .letter = 'n',
		  .fallback = "50", .min = 1, .max = FLIGHTS_MAX_LISTED },
		{ "before", "FLIGHT", "only earlier ones", flag_flight, .target = &before },
		{ 0 },
	};

	ctl_parse(ctl, flags);
	ctl_show(ctl, flights_of(ctl, ctl->operands[0], limit, before), print_flights);
	return EXIT_SUCCESS;
}

static const char *format_for(const struct ctl *ctl, const char *path)
{
	const char *dot = strrchr(path, '.');

	if (strcmp(path, "-") == 0)
		return flight_format_names[ctl->json ? FLIGHT_JSON : FLIGHT_CSV];
	for (const char *const *name = flight_format_names; dot && *name; name++)
		if (strcasecmp(dot + 1, *name) == 0)
			return *name;
	usage_error(ctl->program, "name the file .gpx, .kml, .csv or .json, or give --format");
}

int ctl_export(struct ctl *ctl)
{
	const char *id = NULL;
	int format = -1;
	double every;
	const struct flag flags[] = {
		{ "flight", "FLIGHT", "which one (else the newest)", flag_flight, .target = &id },
		{ "format", "FORMAT", "else by the name of OUT", flag_choice, &format,
		  .choices = flight_format_names },
		{ "every", "SECONDS", "the least time between samples", flag_number, &every,
		  .fallback = "0", .max = 3600 },
		{ 0 },
	};
	char path[160], what[32];

	ctl_parse(ctl, flags);

	const char *out = ctl->operands[1] ?: "-";
	const char *format_name = format < 0 ? format_for(ctl, out) : flight_format_names[format];
	json_t *flights = flights_of(ctl, ctl->operands[0], 1, "");
	const json_t *newest = json_array_get(flights, 0);

	if (!newest)
		ctl_fail(EXIT_FAILURE, "%s has no flight log", ctl->operands[0]);
	if (!id && json_array_size(flights) > 1)
		ctl_note("the job has %zu logs; --flight chooses another",
			 json_array_size(flights));
	id = id ?: json_get_text(newest, "id");
	TEXT_SET(path, "/drones/%s/flights/%s?format=%s&every=%.3f",
		 strchr(ctl->operands[0], '@') ? ctl->operands[0] : json_get_text(newest, "drone"),
		 id, format_name, every);

	json_t *text = ctl_call(ctl, &(struct fleet_request){ HTTP_GET, path, .as_text = true,
							      .timeout_ms = EXPORT_TIMEOUT_MS });

	TEXT_SET(what, "flight %s", id);
	ctl_save(ctl, out, json_string_value(text), json_string_length(text),
		 json_pack("{ss}", "flight", id), what);
	json_decref(text);
	json_decref(flights);
	return EXIT_SUCCESS;
}
