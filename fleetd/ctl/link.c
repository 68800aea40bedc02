/* The verb that shows, connects and releases a vehicle's link. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A rate below this part of the wanted one is said to be reduced. */
#define FULL_RATE 0.7

static long long count_of(const json_t *object, const char *key)
{
	return json_get_integer(object, key);
}

static double age_of(const json_t *link, const char *key)
{
	return json_get_number(link, key) + json_get_number(link, "age_s");
}

static struct text_table *row(struct text_table *table, const char *label)
{
	text_table_add(table, STYLE_DIM, "%s", label);
	return table;
}

static void add_age(struct text_table *table, const char *label, double age_s)
{
	text_table_add(row(table, label), words_age_style(age_s), "%s", words_age(age_s).text);
}

static void add_traffic(struct text_table *table, const json_t *link)
{
	const json_t *counts = json_object_get(link, "counts");
	const json_t *share = json_object_get(link, "share");

	text_table_add(row(table, "received"), STYLE_PLAIN,
		       "%lld bytes in %lld packets: %lld frames, %lld bad checksums",
		       count_of(counts, "bytes_in"), count_of(counts, "packets_in"),
		       count_of(counts, "frames"), count_of(counts, "bad_checksums"));
	text_table_add(row(table, "sent"), STYLE_PLAIN, "%lld bytes in %lld packets; %lld timeouts",
		       count_of(counts, "bytes_out"), count_of(counts, "packets_out"),
		       count_of(counts, "timeouts"));
	if (json_object_get(counts, "lost_frames"))
		text_table_add(
			row(table, "missed"), STYLE_PLAIN,
			"%lld frames lost, %lld bad signatures, %lld bytes of noise; %lld unsent",
			count_of(counts, "lost_frames"), count_of(counts, "bad_signatures"),
			count_of(counts, "noise_bytes"), count_of(counts, "dropped_frames"));
	if (json_object_get(counts, "corrections"))
		text_table_add(row(table, "RTK"), STYLE_PLAIN, "%lld corrections",
			       count_of(counts, "corrections"));
	if (json_is_object(share))
		text_table_add(
			row(table, "shared"), STYLE_PLAIN,
			"%s, %s, clients %lld: %lld from cache, %lld by radio, %lld refused, "
			"%lld dropped",
			words_member(share, "address"),
			json_get_bool(share, "writes") ? "with writes" : "reads only",
			count_of(share, "clients"), count_of(share, "cached"),
			count_of(share, "forwarded"), count_of(share, "refused"),
			count_of(share, "dropped"));
}

static void print_state(const json_t *link)
{
	struct text_table *table = text_table_new("ll", NULL);
	bool calm = json_has_text(link, "state", "released") ||
		    json_has_text(link, "state", "connecting");
	enum style style = calm ? STYLE_AMBER : STYLE_RED;
	double retry_s = json_get_number(link, "retry_in_s");

	text_table_add(
		row(table, "state"), json_has_text(link, "state", "up") ? STYLE_GREEN : style,
		"%s for %s: %s", words_member(link, "state"),
		words_duration(age_of(link, "state_age_s")).text, words_member(link, "reason"));
	if (!isnan(retry_s))
		text_table_add(row(table, "next try"), STYLE_PLAIN, "in %s",
			       words_duration(retry_s).text);
	text_table_add(row(table, "transport"), STYLE_PLAIN, "%s", words_member(link, "transport"));
	text_table_add(row(table, "peer"), STYLE_PLAIN, "%s", words_member(link, "peer"));
	text_table_add(row(table, "aircraft"), STYLE_PLAIN, "%s", words_member(link, "uid"));
	add_age(table, "last bytes", age_of(link, "bytes_age_s"));
	add_age(table, "last frame", age_of(link, "frame_age_s"));
	text_table_add(row(table, "round trip"), STYLE_PLAIN, "%s",
		       words_number(json_get_number(link, "round_trip_ms"), 0, " ms").text);
	add_traffic(table, link);
	text_table_print(table);
}

static void print_rates(json_t *rates)
{
	struct text_table *table = text_table_new("lrrl", "POLL\tRATE\tWANTED\tNOTE");
	const char *name;
	json_t *rate;

	json_object_foreach(rates, name, rate) {
		double hz = json_get_number(rate, "hz");
		double wanted = json_get_number(rate, "wanted_hz");

		text_table_add(table, STYLE_PLAIN, "%s", name);
		text_table_add(table, STYLE_PLAIN, "%s", words_number(hz, 1, " Hz").text);
		text_table_add(table, STYLE_PLAIN, "%s", words_number(wanted, 1, " Hz").text);
		text_table_add(table, STYLE_AMBER, "%s", hz < FULL_RATE * wanted ? "reduced" : "");
	}
	text_table_print(table);
}

static void print_log(const json_t *log)
{
	for (size_t i = 0; i < json_array_size(log); i++) {
		const json_t *entry = json_array_get(log, i);

		screen_print(STYLE_DIM, "%s  ", words_member(entry, "time"));
		screen_print(json_has_text(entry, "level", "info") ? STYLE_PLAIN : STYLE_AMBER,
			     "%s", words_member(entry, "text"));
		if (count_of(entry, "count") > 1)
			screen_print(STYLE_DIM, " (%lld times)", count_of(entry, "count"));
		putchar('\n');
	}
}

static void print_link(const json_t *link)
{
	print_state(link);
	if (json_has_text(link, "state", "up")) {
		putchar('\n');
		print_rates(json_object_get(link, "rates"));
	}
	putchar('\n');
	print_log(json_object_get(link, "log"));
}

int ctl_link(struct ctl *ctl)
{
	bool new_aircraft = false;
	const struct flag flags[] = {
		{ "new-aircraft", NULL, "up: accept the next aircraft that answers",
		  .target = &new_aircraft },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	const char *action = ctl->operands[1] ? ctl->operands[0] : NULL;
	bool up = action && strcmp(action, "up") == 0;

	if (action && !up && strcmp(action, "down") != 0)
		usage_error(ctl->program, "expected %s", ctl->verb->operands);
	if (new_aircraft && !up)
		usage_error(ctl->program, "--new-aircraft goes with up");

	const char *vehicle = ctl_vehicle(ctl, ctl->operands[action ? 1 : 0]);

	if (action)
		ctl_show(ctl,
			 ctl_send(ctl, HTTP_POST,
				  up ? json_pack("{sb}", "new_aircraft", new_aircraft) : NULL,
				  "/drones/%s/link/%s", vehicle, action),
			 words_print_message);
	else
		ctl_show(ctl, ctl_get(ctl, "/drones/%s/link", vehicle), print_link);
	return EXIT_SUCCESS;
}
