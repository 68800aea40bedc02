/* The verb for mission files and the mission on an aircraft. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/file.h"
#include "libcommon/mission/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct options {
	bool save, partial;
	const char *format;
};

/* Files */

static void print_remarks(const char *opening, const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		ctl_note("%s: %s", opening, json_string_value(json_array_get(list, i)) ?: "");
}

static char *read_text(const char *path, size_t *length)
{
	struct error error;
	char *text = file_read_text(strcmp(path, "-") == 0 ? "/dev/stdin" : path,
				    MISSION_FILE_MAX_BYTES, length, &error);

	if (!text)
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	return text;
}

static struct mission_file parse(const char *path, const char *text, size_t length)
{
	struct mission_file file;
	struct error error;

	if (!mission_file_parse(text, length, &file, &error))
		ctl_fail(EXIT_FAILURE, "%s: %s", path, error.text);
	return file;
}

static enum mission_format format_for(const struct ctl *ctl, const struct options *options,
				      const char *path)
{
	const char *dot = strrchr(path, '.');
	int format = mission_format_named(options->format ?: dot ? dot + 1 : "");

	if (!options->format && strcmp(path, "-") == 0)
		return ctl->json ? MISSION_JSON : MISSION_XML;
	if (format < 0)
		usage_error(ctl->program, "missions are written as .mission, .json, .waypoints or "
					  ".plan: name the file so, or give that word to --format");
	return format;
}

/* Clears the file. */
static void write_file(const struct ctl *ctl, struct mission_file *file, enum mission_format format,
		       const char *path)
{
	struct error error;

	if (!mission_file_convert(file, format, &error))
		ctl_fail(EXIT_FAILURE, "nothing written: %s", error.text);
	print_remarks("left out", file->omitted);
	print_remarks("note", file->notes);

	char *text = mission_file_write(file);
	int items = (int)mission_file_item_count(file);
	json_t *report = json_pack("{si si sO* sO*}", "missions", (int)file->count, "items", items,
				   "omitted", file->omitted, "notes", file->notes);

	ctl_save(ctl, path, text, strlen(text), report, words_number(items, 0, " items").text);
	free(text);
	mission_file_clear(file);
}

/* Actions */

static void print_state(const json_t *state)
{
	const char *storage = json_get_text(state, "storage");

	print_remarks("note", json_object_get(state, "notes"));
	screen_line(STYLE_PLAIN, "%s: %s; %s.", words_member(state, "drone"),
		    words_member(state, "message"),
		    !json_has_text(state, "state", "ready") ? "it holds no whole mission"
		    : strcmp(storage, "saved") == 0	    ? "saved"
		    : strcmp(storage, "memory") == 0	    ? "in memory only, until it is saved"
						     : "in memory, and not known to be saved");
}

static void print_row(struct text_table *table, const struct mission_item *item,
		      const struct mwp_row *row)
{
	text_table_add(table, STYLE_PLAIN, "%s", mwp_action_name(row->action));
	text_table_add(table, STYLE_PLAIN, "%.7f", row->lat);
	text_table_add(table, STYLE_PLAIN, "%.7f", row->lon);
	text_table_add(table, STYLE_PLAIN, "%g m", row->alt);
	text_table_add(table, STYLE_PLAIN, "%s",
		       mission_item_is_place(item) ? mission_datum_names[item->datum] : "-");
	text_table_add(table, STYLE_PLAIN, "%d", row->p1);
	text_table_add(table, STYLE_PLAIN, "%d", row->p2);
	text_table_add(table, STYLE_PLAIN, "%d", row->p3);
}

static void add_number(struct text_table *table, const json_t *item, const char *key, int decimals,
		       const char *unit)
{
	double value = json_get_number(item, key);

	text_table_add(table, STYLE_PLAIN, "%s",
		       isnan(value) ? "-" : words_number(value, decimals, unit).text);
}

static void print_mavlink_items(const json_t *state)
{
	const json_t *items =
		json_object_get(json_array_get(json_object_get(state, "missions"), 0), "mission");
	struct text_table *table =
		text_table_new("rlrrrlrrr", "ITEM\tCOMMAND\tLAT\tLON\tALT\tABOVE\tP1\tP2\tP3");

	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);

		text_table_add(table, STYLE_PLAIN, "%zu", i + 1);
		text_table_add(table, STYLE_PLAIN, "%s", json_get_text(item, "command"));
		add_number(table, item, "lat", 7, "");
		add_number(table, item, "lon", 7, "");
		add_number(table, item, "alt", 1, " m");
		text_table_add(table, STYLE_PLAIN, "%s",
			       isnan(json_get_number(item, "alt")) ? "-"
								   : json_get_text(item, "datum"));
		text_table_add(table, STYLE_PLAIN, "%g", json_get_number(item, "p1"));
		text_table_add(table, STYLE_PLAIN, "%g", json_get_number(item, "p2"));
		text_table_add(table, STYLE_PLAIN, "%g", json_get_number(item, "p3"));
	}
	text_table_print(table);
}

static void print_items(const json_t *state)
{
	struct mission_file file;
	struct error error;

	print_state(state);
	if (json_object_get(state, "plan")) {
		print_mavlink_items(state);
		return;
	}
	if (!mission_file_from_json((json_t *)state, &file, &error))
		return;

	struct text_table *table =
		text_table_new("rlrrrlrrr", "ITEM\tACTION\tLAT\tLON\tALT\tABOVE\tP1\tP2\tP3");

	for (size_t part = 0; part < file.count; part++) {
		const struct planned_mission *mission = &file.missions[part];

		for (size_t i = 0; i < mission->route.count; i++) {
			if (file.count == 1)
				text_table_add(table, STYLE_PLAIN, "%zu", i + 1);
			else
				text_table_add(table, STYLE_PLAIN, "%zu.%zu", part + 1, i + 1);
			print_row(table, &mission->route.items[i], &mission->rows[i].mwp);
		}
	}
	text_table_print(table);
	mission_file_clear(&file);
}

static void convert(struct ctl *ctl, const struct options *options)
{
	enum mission_format format = format_for(ctl, options, ctl->operands[2]);
	size_t length;
	char *text = read_text(ctl->operands[1], &length);
	struct mission_file file = parse(ctl->operands[1], text, length);

	write_file(ctl, &file, format, ctl->operands[2]);
	free(text);
}

static void refuse_unless_whole(struct ctl *ctl, const char *text)
{
	char *vehicle = http_escape(ctl_vehicle(ctl, ctl->operands[1]));
	char *path = xasprintf("/missions/parse?drone=%s", vehicle);
	json_t *preview = ctl_call(ctl, &(struct fleet_request){ HTTP_POST, path, .text = text });
	const json_t *omitted = json_object_get(preview, "omitted");

	print_remarks("left out", omitted);
	if (*json_get_text(preview, "problem"))
		ctl_fail(EXIT_FAILURE, "not uploaded: %s", json_get_text(preview, "problem"));
	if (json_array_size(omitted))
		ctl_fail(EXIT_FAILURE, "not uploaded; with --partial the rest of the file is");
	json_decref(preview);
	free(path);
	free(vehicle);
}

static void upload(struct ctl *ctl, const struct options *options)
{
	size_t length;
	char *text = read_text(ctl->operands[2], &length), query[40];
	struct mission_file file = parse(ctl->operands[2], text, length);

	if (!options->partial)
		refuse_unless_whole(ctl, text);
	TEXT_SET(query, "?save=%s&partial=%s", options->save ? "true" : "false",
		 options->partial ? "true" : "false");

	json_t *state = ctl_transfer(ctl, HTTP_PUT, query, text);

	print_remarks("left out", json_object_get(state, "omitted"));
	ctl_show(ctl, state, print_state);
	mission_file_clear(&file);
	free(text);
}

static void download(struct ctl *ctl, const struct options *options)
{
	const char *path = ctl->operands[2] ?: "-";
	enum mission_format format = format_for(ctl, options, path);
	json_t *state = ctl_transfer(ctl, HTTP_GET, "", NULL);
	struct mission_file file;
	struct error error;

	if (!json_has_text(state, "state", "ready"))
		ctl_fail(EXIT_FAILURE, "nothing written: the aircraft's mission is %s",
			 json_get_text(state, "state"));
	if (!mission_file_from_json(state, &file, &error))
		ctl_fail(EXIT_FAILURE, "the aircraft's mission: %s", error.text);
	if (!options->format && strcmp(path, "-") == 0 && file.format == MISSION_PLAN)
		format = MISSION_PLAN;
	write_file(ctl, &file, format, path);
	json_decref(state);
}

static void show(struct ctl *ctl, UNUSED const struct options *options)
{
	ctl_show(ctl, ctl_transfer(ctl, HTTP_GET, "", NULL), print_items);
}

static void save(struct ctl *ctl, UNUSED const struct options *options)
{
	ctl_show(ctl, ctl_transfer(ctl, HTTP_POST, "/save", NULL), print_state);
}

int ctl_mission(struct ctl *ctl)
{
	static const struct ctl_action actions[] = {
		{ "upload", "VEHICLE FILE", 2, 2 }, { "download", "VEHICLE [OUT]", 1, 2 },
		{ "show", "VEHICLE", 1, 1 },	    { "save", "VEHICLE", 1, 1 },
		{ "convert", "IN OUT", 2, 2 },	    { 0 },
	};
	static void (*const runs[])(struct ctl *, const struct options *) = { upload, download,
									      show, save, convert };
	struct options options = { 0 };
	const struct flag flags[] = {
		{ "save", NULL, "upload: keep it over a reboot", .target = &options.save },
		{ "partial", NULL, "upload: leave out what the vehicle cannot fly",
		  .target = &options.partial },
		{ "format", "FORMAT", "mission, json, waypoints or plan (else by the name of OUT)",
		  flag_text, .target = &options.format },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = ctl_action(ctl, actions);

	if ((options.save || options.partial) && runs[action] != upload)
		usage_error(ctl->program, "--save and --partial go with upload");
	runs[action](ctl, &options);
	return EXIT_SUCCESS;
}
