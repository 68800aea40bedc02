/* QGC WPL 110, as Mission Planner writes it: a row of twelve numbers for each MAVLink item. */
#include "libcommon/mission/mavlink.h"

#include <math.h>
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

static bool read_row(struct mavlink_import *import, char *line)
{
	double columns[COLUMNS];

	if (!read_columns(import->reading, line, columns))
		return false;

	struct mavlink_item item = { columns[INDEX], columns[COMMAND], columns[FRAME], { 0 } };

	memcpy(item.params, &columns[FIRST_PARAM], sizeof(item.params));

	/* Some programs write no home, and begin their items at 0. A home is never above itself. */
	bool is_home = item.id == 0 && !import->source_count &&
		       (item.command == 16 || item.command == 0) &&
		       !(item.frame == 3 && item.params[6] > 0);

	if (!is_home)
		return mavlink_add(import, &item);
	reading_set_home(import->reading, item.params[4], item.params[5]);
	import->home_altitude = item.params[6] != 0 ? item.params[6] : NAN;
	return true;
}

static bool read_header(struct reading *reading, char *line)
{
	char *rest = line + strlen(WPL_MAGIC);
	const char *version = strtok_r(rest, WPL_FILLER, &rest) ?: "";
	double number;

	return (text_to_number(version, &number) && number == 110) ||
	       REFUSE(reading, "only QGC WPL 110 can be read, not version '%.40s'", version);
}

bool mission_is_wpl(const char *text, size_t length)
{
	for (; length && strchr(WPL_FILLER "\r\n", *text); length--)
		text++;
	return length >= strlen(WPL_MAGIC) && strncasecmp(text, WPL_MAGIC, strlen(WPL_MAGIC)) == 0;
}

bool mission_read_wpl(struct reading *reading, const char *text, size_t length)
{
	struct mavlink_import import = mavlink_begin(reading);
	char *copy = must(strndup(text, length));
	bool ok = true, has_header = false;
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
		ok = has_header ? read_row(&import, line) : read_header(reading, line);
		has_header = true;
	}
	free(copy);
	return mavlink_end(&import, ok);
}
