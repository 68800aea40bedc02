#include "libcommon/parameters/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { AUTOPILOT_COMPONENT = 1, QGC_COLUMNS = 5 };

/* Mission Planner writes 7 digits of a float, and MAVProxy 6 decimals. */
#define WRITTEN_RELATIVE_ERROR 6e-7
#define WRITTEN_ABSOLUTE_ERROR 5.1e-7

static bool read_value(const char *text, double *out)
{
	*out = NAN;
	return strcasecmp(text, "nan") == 0 || text_to_number(text, out);
}

/* Leaves the name empty for a line that holds no parameter of the autopilot. */
static bool read_line(char *line, struct parameter *out, struct error *error)
{
	char *words[QGC_COLUMNS + 1];
	size_t count = 0;
	int64_t component;

	line[strcspn(line, "#")] = '\0';
	while (count < ARRAY_LEN(words) && (words[count] = strtok_r(line, " \t,;=\"", &line)))
		count++;
	if (!count)
		return true;

	bool is_qgc = count == QGC_COLUMNS && text_to_integer(words[1], &component);
	char **pair = is_qgc ? &words[2] : words;

	if (!is_qgc && count != 2)
		return FAIL(error,
			    "expected a name and a value with a decimal point, or the five columns "
			    "of QGroundControl");
	if (is_qgc && component != AUTOPILOT_COMPONENT)
		return true;
	return parameter_read_name(pair[0], out->name, error) &&
	       (read_value(pair[1], &out->value) ||
		FAIL(error, "the value of %s, '%.40s', is not a number", out->name, pair[1]));
}

static bool read_lines(char *text, struct parameter_list *out, struct error *error)
{
	int number = 1;

	for (char *line = text, *next; *line; line = next, number++) {
		char *end = line + strcspn(line, "\r\n");
		struct parameter parameter = { 0 };
		struct error cause;

		next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
		*end = '\0';
		if (!read_line(line, &parameter, &cause))
			return FAIL(error, "line %d: %s", number, cause.text);
		if (*parameter.name)
			parameter_list_add(out, &parameter);
	}
	return out->count || FAIL(error, "the file holds no parameter");
}

static bool drop_repeats(struct parameter_list *list, struct error *error)
{
	size_t kept = 1;

	for (size_t i = 1; i < list->count; i++) {
		const struct parameter *last = &list->items[kept - 1], *next = &list->items[i];

		if (strcmp(last->name, next->name) != 0)
			list->items[kept++] = *next;
		else if (!parameter_holds(last, next->value))
			return FAIL(error, "%s is given twice, as %.10g and as %.10g", last->name,
				    last->value, next->value);
	}
	list->count = kept;
	return true;
}

bool parameter_file_parse(const char *text, size_t length, struct parameter_list *out,
			  struct error *error)
{
	*out = (struct parameter_list){ 0 };
	if (length > PARAMETER_FILE_MAX_BYTES)
		return FAIL(error, "larger than the limit of %d bytes", PARAMETER_FILE_MAX_BYTES);
	if (length && memchr(text, '\0', length))
		return FAIL(error, "not UTF-8 text; if it is UTF-16, save it as UTF-8");

	char *copy = must(strndup(text, length));
	bool ok = read_lines(copy + text_bom_length(text, length), out, error);

	parameter_list_sort(out);
	ok = ok && drop_repeats(out, error);
	if (!ok)
		parameter_list_clear(out);
	free(copy);
	return ok;
}

char *parameter_file_write(const struct parameter_list *list, enum parameter_format format,
			   int sysid, const char *title)
{
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	fprintf(out, "# %.*s\n", (int)strcspn(title, "\r\n"), title);
	if (format == PARAMETERS_QGROUNDCONTROL)
		fputs("# Vehicle-Id Component-Id Name Value Type\n", out);
	for (size_t i = 0; i < list->count; i++) {
		const struct parameter *parameter = &list->items[i];

		if (format == PARAMETERS_QGROUNDCONTROL)
			fprintf(out, "%d\t%d\t%s\t%.10g\t%d\n", sysid, AUTOPILOT_COMPONENT,
				parameter->name, parameter->value, parameter->type);
		else
			fprintf(out, "%s,%.10g\n", parameter->name, parameter->value);
	}
	fclose(out);
	return must(text);
}

static bool agrees(const struct parameter *held, double written)
{
	double error = fabs(held->value - written);

	return parameter_holds(held, written) ||
	       (held->type == PARAMETER_FLOAT &&
		(error <= fabs(held->value) * WRITTEN_RELATIVE_ERROR ||
		 (error <= WRITTEN_ABSOLUTE_ERROR && written == round(written * 1e6) / 1e6)));
}

json_t *parameter_compare(const struct parameter_list *vehicle, const struct parameter_list *file)
{
	json_t *differences = json_array();
	int same = 0, only_on_vehicle = 0;

	for (size_t i = 0; i < file->count; i++) {
		const struct parameter *written = &file->items[i];
		const struct parameter *held = parameter_list_find(vehicle, written->name);

		if (held && agrees(held, written->value))
			same++;
		else
			json_array_append_new(
				differences,
				json_pack("{so so so}", "name",
					  json_foreign_text((held ?: written)->name), "vehicle",
					  json_number_or_null(held ? held->value : NAN), "file",
					  json_number_or_null(written->value)));
	}
	for (size_t i = 0; i < vehicle->count; i++)
		only_on_vehicle += !parameter_list_find(file, vehicle->items[i].name);
	return json_pack("{si so si}", "same", same, "differences", differences, "only_on_vehicle",
			 only_on_vehicle);
}
