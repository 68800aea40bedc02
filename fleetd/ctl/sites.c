/* The verb that lists the sites. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"

#include <stdlib.h>

static void add_site(struct sheet *sheet, const json_t *site)
{
	bool online = json_get_bool(site, "online");
	size_t clashes = json_array_size(json_object_get(site, "name_clashes"));
	const char *first =
		json_string_value(json_array_get(json_object_get(site, "name_clashes"), 0));

	sheet_add(sheet, INK_PLAIN, "%s", words_member(site, "name"));
	sheet_add(sheet, online ? INK_GREEN : INK_RED, "%s", online ? "in reach" : "cut off");
	sheet_add(sheet, INK_PLAIN, "%s", words_age(json_get_number(site, "age_s")).text);
	sheet_add(sheet, INK_PLAIN, "%s",
		  words_number(json_get_number(site, "round_trip_ms"), 0, " ms").text);
	sheet_add(sheet, INK_PLAIN, "%.0f", json_get_number(site, "drones"));
	sheet_add(sheet, INK_PLAIN, "%.0f", json_get_number(site, "jobs"));
	if (clashes > 1)
		sheet_add(sheet, INK_RED, "%s and %zu more", first, clashes - 1);
	else
		sheet_add(sheet, first ? INK_RED : INK_PLAIN, "%s", first ?: "-");
}

static void print_sites(const json_t *sites)
{
	struct sheet *sheet =
		sheet_new("llrrrrl", "SITE\tLINE\tHEARD\tROUND TRIP\tVEHICLES\tJOBS\tNAME CLASHES");

	for (size_t i = 0; i < json_array_size(sites); i++)
		add_site(sheet, json_array_get(sites, i));
	sheet_print(sheet);
}

int ctl_sites(struct ctl *ctl)
{
	ctl_parse(ctl, NULL);
	ctl_show(ctl, ctl_get(ctl, "/sites"), print_sites);
	return EXIT_SUCCESS;
}
