#include "fleetd/ctl/screen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

/* One long text must not push every other row's columns off the screen. */
enum { COLUMN_GAP = 2, MAX_COLUMN_WIDTH = 48 };

struct cell {
	char *text;
	size_t width;
	enum style style;
};

struct text_table {
	const char *columns;
	struct cell *cells;
	size_t count, capacity;
};

static bool overrides_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

size_t screen_make_safe(char *text)
{
	size_t left = strlen(text), width = 0;
	char *out = text;

	while (left) {
		wchar_t character = 0;
		size_t length = mbrtowc(&character, text, left, &(mbstate_t){ 0 });
		int columns = length > left ? -1 : wcwidth(character);

		length = length > left ? 1 : length;
		if (columns < 0 || overrides_direction(character)) {
			*out++ = '?';
			width++;
		} else {
			memmove(out, text, length);
			out += length;
			width += (size_t)columns;
		}
		text += length;
		left -= length;
	}
	*out = '\0';
	return width;
}

bool screen_is_live(void)
{
	static int live = -1;

	if (live < 0) {
		const char *terminal = getenv("TERM");

		live = isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
	}
	return live;
}

PRINTF_LIKE(2, 0) static struct cell cell_of(enum style style, const char *format, va_list args)
{
	struct cell cell = { .style = style };

	if (vasprintf(&cell.text, format, args) < 0)
		abort();
	cell.width = screen_make_safe(cell.text);
	return cell;
}

static void print_and_free(struct cell cell)
{
	static const char *const codes[] = { "0", "1", "2", "32", "33", "31" };

	if (cell.style != STYLE_PLAIN && screen_is_live() && !getenv("NO_COLOR"))
		printf("\033[%sm%s\033[0m", codes[cell.style], cell.text);
	else
		fputs(cell.text, stdout);
	free(cell.text);
}

void screen_print(enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_and_free(cell_of(style, format, args));
	va_end(args);
}

void screen_line(enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_and_free(cell_of(style, format, args));
	va_end(args);
	putchar('\n');
}

struct text_table *text_table_new(const char *columns, const char *headings)
{
	struct text_table *table = NEW(struct text_table);

	table->columns = columns;
	while (headings && *headings) {
		int length = (int)strcspn(headings, "\t");

		text_table_add(table, STYLE_BOLD, "%.*s", length, headings);
		headings += length + (headings[length] != '\0');
	}
	return table;
}

void text_table_add(struct text_table *table, enum style style, const char *format, ...)
{
	va_list args;

	if (table->count == table->capacity) {
		table->capacity = table->capacity * 2 + 64;
		table->cells = xreallocarray(table->cells, table->capacity, sizeof(struct cell));
	}
	va_start(args, format);
	table->cells[table->count++] = cell_of(style, format, args);
	va_end(args);
}

void text_table_add_fact(struct text_table *table, const char *title, enum style style,
			 const char *text)
{
	if (!*text)
		return;
	text_table_add(table, STYLE_PLAIN, "%s", title);
	text_table_add(table, style, "%s", text);
}

void text_table_print(struct text_table *table)
{
	size_t columns = strlen(table->columns);
	size_t *widths = xcalloc(columns, sizeof(*widths));
	size_t owed = 0; /* spaces, held back so that no line ends in them */

	for (size_t i = 0; i < table->count; i++) {
		size_t width = table->cells[i].width;

		if (width > widths[i % columns] && width <= MAX_COLUMN_WIDTH)
			widths[i % columns] = width;
	}
	for (size_t i = 0; i < table->count; i++) {
		struct cell cell = table->cells[i];
		size_t column = i % columns;
		size_t slack = widths[column] > cell.width ? widths[column] - cell.width : 0;
		bool right = table->columns[column] == 'r';

		owed += right ? slack : 0;
		if (*cell.text) {
			printf("%*s", (int)owed, "");
			owed = 0;
		}
		print_and_free(cell);
		owed += COLUMN_GAP + (right ? 0 : slack);
		if (column == columns - 1) {
			putchar('\n');
			owed = 0;
		}
	}
	free(widths);
	free(table->cells);
	free(table);
}
