/* The verb for a MAVLink vehicle's parameters. */
#include "fleetd/ctl/screen.h"
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/base/file.h"
#include "libcommon/jobs/protocol.h"
#include "libcommon/parameters/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TIMEOUT_MS = DRIVER_MAX_MS + 15000 };

static json_t *call(struct ctl *ctl, enum http_method method, const char *part, const char *text)
{
	char path[128];

	TEXT_SET(path, "/drones/%s/parameters%s%s", ctl_vehicle(ctl, ctl->operands[1]),
		 *part ? "/" : "", part);
	return ctl_call(ctl, &(struct fleet_request){ method, path, .timeout_ms = TIMEOUT_MS,
						      .text = text });
}

static void read_name(const struct ctl *ctl, char name[PARAMETER_NAME_SIZE])
{
	struct error error;

	if (!parameter_read_name(ctl->operands[2], name, &error))
		usage_error(ctl->program, "%s", error.text);
}

static void print_one(const json_t *parameter)
{
	screen_line(STYLE_PLAIN, "%-16s %.10g", json_get_text(parameter, "name"),
		    json_get_number(parameter, "value"));
}

static void print_all(const json_t *report)
{
	const json_t *parameters = json_object_get(report, "parameters");

	for (size_t i = 0; i < json_array_size(parameters); i++)
		print_one(json_array_get(parameters, i));
}

static int get(struct ctl *ctl)
{
	char name[PARAMETER_NAME_SIZE] = "";

	if (ctl->operands[2])
		read_name(ctl, name);
	ctl_show(ctl, call(ctl, HTTP_GET, name, NULL), *name ? print_one : print_all);
	return EXIT_SUCCESS;
}

/* Each program's own ending picks its form. Otherwise the firmware's usual planner does. */
static enum parameter_format format_for(const char *path, const char *model)
{
	const char *ending = strrchr(path, '.') ?: "";

	if (strcasecmp(ending, ".param") == 0 || strcasecmp(ending, ".parm") == 0)
		return PARAMETERS_MISSION_PLANNER;
	return strcasecmp(ending, ".params") == 0 || strstr(model, "PX4")
		       ? PARAMETERS_QGROUNDCONTROL
		       : PARAMETERS_MISSION_PLANNER;
}

static int save(struct ctl *ctl)
{
	json_t *report = call(ctl, HTTP_GET, "", NULL);
	const char *path = ctl->operands[2], *model = json_get_text(report, "model");
	struct parameter_list list =
		parameter_list_from_json(json_object_get(report, "parameters"));
	char *text = parameter_file_write(&list, format_for(path, model),
					  (int)json_get_integer(report, "sysid"), model);

	ctl_save(ctl, path, text, strlen(text), json_pack("{si}", "parameters", (int)list.count),
		 words_number((double)list.count, 0, " parameters").text);
	free(text);
	parameter_list_clear(&list);
	json_decref(report);
	return EXIT_SUCCESS;
}

static void print_comparison(const json_t *comparison)
{
	const json_t *differences = json_object_get(comparison, "differences");
	size_t count = json_array_size(differences);
	struct text_table *table = count ? text_table_new("lrr", "NAME\tVEHICLE\tFILE") : NULL;

	for (size_t i = 0; i < count; i++) {
		const json_t *difference = json_array_get(differences, i);
		double held = json_get_number(difference, "vehicle");

		text_table_add(table, STYLE_PLAIN, "%s", json_get_text(difference, "name"));
		if (isnan(held))
			text_table_add(table, STYLE_DIM, "none");
		else
			text_table_add(table, STYLE_PLAIN, "%.10g", held);
		text_table_add(table, STYLE_PLAIN, "%.10g", json_get_number(difference, "file"));
	}
	if (table)
		text_table_print(table);
	screen_line(count ? STYLE_AMBER : STYLE_GREEN,
		    "%zu different, %lld the same, %lld not in the file", count,
		    (long long)json_get_integer(comparison, "same"),
		    (long long)json_get_integer(comparison, "only_on_vehicle"));
}

static int compare(struct ctl *ctl)
{
	const char *path = ctl->operands[2];
	struct parameter_list list;
	struct error error;
	size_t length;
	char *text = file_read_text(strcmp(path, "-") == 0 ? "/dev/stdin" : path,
				    PARAMETER_FILE_MAX_BYTES, &length, &error);

	if (!text)
		ctl_fail(EXIT_FAILURE, "%s", error.text);
	if (!parameter_file_parse(text, length, &list, &error))
		ctl_fail(EXIT_FAILURE, "%s: %s", path, error.text);

	json_t *comparison = call(ctl, HTTP_POST, "compare", text);
	bool differs = json_array_size(json_object_get(comparison, "differences")) > 0;

	ctl_show(ctl, comparison, print_comparison);
	parameter_list_clear(&list);
	free(text);
	return differs ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void print_change(const json_t *parameter)
{
	screen_line(STYLE_PLAIN, "%s was %.10g, and reads back as %.10g",
		    json_get_text(parameter, "name"), json_get_number(parameter, "before"),
		    json_get_number(parameter, "value"));
}

static int set(struct ctl *ctl)
{
	char name[PARAMETER_NAME_SIZE];
	double value;

	read_name(ctl, name);
	if (!text_to_number(ctl->operands[3], &value))
		usage_error(ctl->program, "'%.40s' is not a number", ctl->operands[3]);
	ctl_show(ctl,
		 ctl_send(ctl, HTTP_PUT, json_pack("{sf}", "value", value),
			  "/drones/%s/parameters/%s", ctl_vehicle(ctl, ctl->operands[1]), name),
		 print_change);
	return EXIT_SUCCESS;
}

int ctl_param(struct ctl *ctl)
{
	static const struct ctl_action actions[] = {
		{ "get", "VEHICLE [NAME]", 1, 2 },
		{ "save", "VEHICLE OUT", 2, 2 },
		{ "compare", "VEHICLE FILE", 2, 2 },
		{ "set", "VEHICLE NAME VALUE", 3, 3 },
		{ 0 },
	};
	static int (*const runs[])(struct ctl *) = { get, save, compare, set };

	ctl_parse(ctl, NULL);
	return runs[ctl_action(ctl, actions)](ctl);
}
