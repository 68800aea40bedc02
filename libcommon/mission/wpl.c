/* QGC WPL 110, as Mission Planner writes it: a row of twelve numbers for each MAVLink item. */
#include "libcommon/mission/mavlink.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define WPL_MAGIC "QGC WPL"
#define WPL_FILLER " \t\",;"

enum { INDEX, CURRENT, FRAME, COMMAND, FIRST_PARAM, COLUMNS = FIRST_PARAM + MAVLINK_PARAMS + 1 };

static const char *const column_names[COLUMNS] = {
	"the index",   "current",     "the frame", "the command", "parameter 1", "parameter 2",
	"parameter 3", "parameter 4", "lat",	   "lon",	  "alt",	 "autocontinue",
};

/* A spreadsheet may quote each cell, and part them in its own way. Any other comma is a decimal
 * one, which gets its own complaint. */
static const char *separators_of(const char *line)
{
	int commas = 0;

	for (const char *at = line; *at; at++)
		commas += *at == ',';
	return commas >= COLUMNS - 1 && !strpbrk(line, "\t;") ? WPL_FILLER : " \t\";";
}

static bool read_columns(struct reading *reading, char *line, double columns[COLUMNS])
{
	const char *separators = separators_of(line);
	int count = 0;

	for (char *word; (word = strtok_r(line, separators, &line)); count++)
		if (count < COLUMNS &&
		    !reading_number(reading, column_names[count], word, &columns[count]))
			return false;
	return count == COLUMNS ||
	       REFUSE(reading, "%d columns, where WPL 110 has %d with tabs between", count,
		      COLUMNS);
}

/* Row 0 is home whatever its frame. Only some programs, which write no home, begin their items
 * with another number or another command. */
static bool read_home(struct reading *reading, const double columns[COLUMNS])
{
	const double *params = &columns[FIRST_PARAM];

	if (columns[INDEX] != 0)
		return false;
	if (columns[COMMAND] != MAVLINK_WAYPOINT && columns[COMMAND] != 0) {
		reading_note(reading, "row 0 is no home, so it is read as an item");
		return false;
	}
	if (columns[FRAME] != 0 && params[MAVLINK_ALT] > 0)
		reading_note(reading, "row 0 is the planned home, and is not flown to");
	reading_set_home(reading, params[MAVLINK_LAT], params[MAVLINK_LON], params[MAVLINK_ALT]);
	return true;
}

/* Autopilots count the rows from the first, and a jump aims by that count. */
static bool read_row(struct mavlink_reader *reader, char *line, double *next_id)
{
	struct reading *reading = reader->reading;
	double columns[COLUMNS];

	if (!read_columns(reading, line, columns))
		return false;

	bool is_first = isnan(*next_id);

	if (is_first)
		*next_id = number_or_zero(columns[INDEX]);

	struct mavlink_draft draft = { .id = (*next_id)++,
				       .command = columns[COMMAND],
				       .frame = columns[FRAME],
				       .pauses = columns[COLUMNS - 1] == 0 };

	reading->misnumbered |= columns[INDEX] != draft.id;
	memcpy(draft.params, &columns[FIRST_PARAM], sizeof(draft.params));
	return (is_first && read_home(reading, columns)) || mavlink_add(reader, &draft);
}

static bool read_header(struct reading *reading, char *line)
{
	char *rest = line + strlen(WPL_MAGIC);
	const char *version = strtok_r(rest, WPL_FILLER, &rest) ?: "";
	double number;

	return (text_to_number(version, &number) && number == 110) ||
	       REFUSE(reading, "only QGC WPL 110 can be read, not version '%.40s'", version);
}

bool wpl_begins(const char *text, size_t length)
{
	for (; length && strchr(WPL_FILLER "\r\n", *text); length--)
		text++;
	return length >= strlen(WPL_MAGIC) && strncasecmp(text, WPL_MAGIC, strlen(WPL_MAGIC)) == 0;
}

bool wpl_read(struct reading *reading, const char *text, size_t length)
{
	struct mavlink_reader reader = mavlink_begin(reading);
	char *copy = must(strndup(text, length));
	bool ok = true, has_header = false;
	double next_id = NAN;
	int number = 0;

	for (char *line = copy, *next; ok && *line; line = next) {
		char *end = line + strcspn(line, "\r\n");

		next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
		*end = '\0';
		number++;
		line += strspn(line, WPL_FILLER);
		if (!*line || *line == '#')
			continue;
		TEXT_SET(reading->where, "line %d", number);
		ok = has_header ? read_row(&reader, line, &next_id) : read_header(reading, line);
		has_header = true;
	}
	free(copy);
	return mavlink_end(&reader, ok);
}

/* Writing */

/* With the fewest digits that do not change it. */
static void write_number(FILE *out, double value)
{
	char text[32] = "NaN";

	for (int digits = 15; digits <= 17 && !isnan(value) && strtod(text, NULL) != value;
	     digits++)
		TEXT_SET(text, "%.*g", digits, value);
	fprintf(out, "\t%s", text);
}

static void write_row(FILE *out, size_t index, const struct mavlink_row *row)
{
	fprintf(out, "%zu\t%d\t%d\t%d", index, index == 0, row->frame, row->command);
	for (int i = 0; i < MAVLINK_PARAMS; i++)
		write_number(out, row->params[i]);
	fprintf(out, "\t%d\n", !row->pauses);
}

char *wpl_write(const struct planned_mission *mission)
{
	const struct mavlink_row home = {
		.command = MAVLINK_WAYPOINT,
		.params = { [MAVLINK_LAT] = mission->home.lat,
			    mission->home.lon,
			    mission->home_altitude },
	};
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	fputs(WPL_MAGIC " 110\n", out);
	write_row(out, 0, &home);
	for (size_t i = 0; i < mission->route.count; i++)
		write_row(out, i + 1, &mission->rows[i].mavlink);
	fclose(out);
	return must(text);
}
