/* The verb that lists the sites. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"

#include <stdlib.h>

static void add_site(struct text_table *table, const json_t *site)
{
	bool online = json_get_bool(site, "online");
	size_t clashes = json_array_size(json_object_get(site, "name_clashes"));
	const char *first =
		json_string_value(json_array_get(json_object_get(site, "name_clashes"), 0));

	text_table_add(table, STYLE_PLAIN, "%s", words_member(site, "name"));
	text_table_add(table, online ? STYLE_GREEN : STYLE_RED, "%s",
		       online ? "in reach" : "cut off");
	text_table_add(table, STYLE_PLAIN, "%s", words_age(json_get_number(site, "age_s")).text);
	text_table_add(table, STYLE_PLAIN, "%s",
		       words_number(json_get_number(site, "round_trip_ms"), 0, " ms").text);
	text_table_add(table, STYLE_PLAIN, "%.0f", json_get_number(site, "drones"));
	text_table_add(table, STYLE_PLAIN, "%.0f", json_get_number(site, "jobs"));
	if (clashes > 1)
		text_table_add(table, STYLE_RED, "%s and %zu more", first, clashes - 1);
	else
		text_table_add(table, first ? STYLE_RED : STYLE_PLAIN, "%s", first ?: "-");
}

static void print_sites(const json_t *sites)
{
	struct text_table *table = text_table_new(
		"llrrrrl", "SITE\tLINE\tHEARD\tROUND TRIP\tVEHICLES\tJOBS\tNAME CLASHES");

	for (size_t i = 0; i < json_array_size(sites); i++)
		add_site(table, json_array_get(sites, i));
	text_table_print(table);
}

int ctl_sites(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl, ctl_get(ctl, "/sites"), print_sites);
	return EXIT_SUCCESS;
}
