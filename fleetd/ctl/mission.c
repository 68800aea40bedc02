/* The verb for mission files and the mission on an aircraft. */
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/file.h"
#include "libcommon/mission/file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

static struct mission_file read_file(const char *path)
{
	struct mission_file file;
	struct error error;
	size_t length;
	char *text = file_read_text(strcmp(path, "-") == 0 ? "/dev/stdin" : path,
				    MISSION_FILE_MAX_BYTES, &length, &error);

	if (!text)
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	if (!mission_file_parse(text, length, &file, &error))
		ctl_fail(EXIT_FAILURE, "%s: %s", path, error.text);
	free(text);
	print_remarks("left out", file.omitted);
	return file;
}

static enum mission_format format_for(const struct ctl *ctl, const struct options *options,
				      const char *path)
{
	const char *dot = strrchr(path, '.');
	const char *name = options->format ?: dot ? dot + 1 : "";

	if (!options->format && strcmp(path, "-") == 0)
		return ctl->json ? MISSION_JSON : MISSION_XML;
	if (strcasecmp(name, "mission") == 0 || strcasecmp(name, "xml") == 0)
		return MISSION_XML;
	if (strcasecmp(name, "json") == 0)
		return MISSION_JSON;
	usage_error(ctl->program, "missions are written as .mission or .json: name the file so, "
				  "or give --format mission or json");
}

static void write_file(const struct ctl *ctl, const struct mission_file *file,
		       enum mission_format format, const char *path)
{
	char *text = mission_file_write(file, format);
	json_t *report =
		json_pack("{si si sO* sO*}", "missions", msp_part_count(&file->mission), "items",
			  file->mission.count, "omitted", file->omitted, "notes", file->notes);

	ctl_save(ctl, path, text, strlen(text), report,
		 words_number(file->mission.count, 0, " items").text);
	free(text);
}

/* Actions */

static void print_state(const json_t *state)
{
	const char *storage = json_get_text(state, "storage");

	print_remarks("note", json_object_get(state, "notes"));
	screen_line(INK_PLAIN, "%s: %s; %s.", words_member(state, "drone"),
		    words_member(state, "message"),
		    !json_has_text(state, "state", "ready") ? "it holds no whole mission"
		    : strcmp(storage, "saved") == 0	    ? "saved"
		    : strcmp(storage, "memory") == 0	    ? "in memory only, until it is saved"
						     : "in memory, and not known to be saved");
}

static void print_items(const json_t *state)
{
	struct msp_mission mission = { 0 };
	struct error error;

	print_state(state);
	if (!mission_from_json(state, &mission, &error) || !mission.count)
		return;

	struct sheet *sheet =
		sheet_new("rlrrrlrrr", "ITEM\tACTION\tLAT\tLON\tALT\tABOVE\tP1\tP2\tP3");

	MSP_FOREACH_PART(part, &mission) {
		for (int i = 0; i < part.count; i++) {
			const struct msp_waypoint *item = &mission.items[part.first + i];
			const char *datum = item->p3 & MSP_WP_P3_ABOVE_SEA ? "sea" : "home";

			if (part.count == mission.count)
				sheet_add(sheet, INK_PLAIN, "%d", i + 1);
			else
				sheet_add(sheet, INK_PLAIN, "%d.%d", part.index + 1, i + 1);
			sheet_add(sheet, INK_PLAIN, "%s", msp_action_name(item->action));
			sheet_add(sheet, INK_PLAIN, "%.7f", msp_waypoint_point(item).lat);
			sheet_add(sheet, INK_PLAIN, "%.7f", msp_waypoint_point(item).lon);
			sheet_add(sheet, INK_PLAIN, "%g m", item->altitude_cm / 100.0);
			sheet_add(sheet, INK_PLAIN, "%s",
				  msp_waypoint_is_place(item) ? datum : "-");
			sheet_add(sheet, INK_PLAIN, "%d", item->p1);
			sheet_add(sheet, INK_PLAIN, "%d", item->p2);
			sheet_add(sheet, INK_PLAIN, "%d", item->p3);
		}
	}
	sheet_print(sheet);
}

static void convert(struct ctl *ctl, const struct options *options)
{
	enum mission_format format = format_for(ctl, options, ctl->operands[2]);
	struct mission_file file = read_file(ctl->operands[1]);
	struct error problem;

	print_remarks("note", file.notes);
	if (!msp_mission_is_flyable(&file.mission, &problem))
		ctl_note("it cannot be uploaded as it is: %s", problem.text);
	write_file(ctl, &file, format, ctl->operands[2]);
	mission_file_clear(&file);
}

static void upload(struct ctl *ctl, const struct options *options)
{
	struct mission_file file = read_file(ctl->operands[2]);

	if (file.omitted && !options->partial)
		ctl_fail(EXIT_FAILURE, "not uploaded; with --partial the rest of the file is");

	json_t *body = mission_file_to_json(&file);
	json_t *state = ctl_transfer(ctl, HTTP_PUT, options->save ? "?save=true" : "", body);

	json_array_extend(json_object_get(state, "omitted"), file.omitted);
	for (size_t i = 0; i < json_array_size(file.notes); i++) {
		json_t *note = json_array_get(file.notes, i), *known;
		size_t at;
		bool is_new = true;

		json_array_foreach(json_object_get(state, "notes"), at, known)
			is_new &= !json_equal(known, note);
		if (is_new)
			json_array_append(json_object_get(state, "notes"), note);
	}
	ctl_show(ctl, state, print_state);
	json_decref(body);
	mission_file_clear(&file);
}

static void download(struct ctl *ctl, const struct options *options)
{
	const char *path = ctl->operands[2] ?: "-";
	enum mission_format format = format_for(ctl, options, path);
	json_t *state = ctl_transfer(ctl, HTTP_GET, "", NULL);
	struct mission_file file = { 0 };
	struct error error;

	if (!json_has_text(state, "state", "ready"))
		ctl_fail(EXIT_FAILURE, "nothing written: the aircraft's mission is %s",
			 json_get_text(state, "state"));
	if (!mission_from_json(state, &file.mission, &error))
		ctl_fail(EXIT_FAILURE, "the aircraft's mission: %s", error.text);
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
		{ "partial", NULL, "upload: leave out what iNAV cannot fly",
		  .target = &options.partial },
		{ "format", "FORMAT", "mission or json (else by the name of OUT)", flag_text,
		  .target = &options.format },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = ctl_action(ctl, actions);

	if ((options.save || options.partial) && runs[action] != upload)
		usage_error(ctl->program, "--save and --partial go with upload");
	runs[action](ctl, &options);
	return EXIT_SUCCESS;
}
