/* Text for people, on standard output. Whatever passes through here is made safe for a terminal, so
 * text from a vehicle, a plugin or another operator may be given as it came. */
#pragma once

#include "libcommon/base/base.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GREEN, STYLE_AMBER, STYLE_RED };

/* Replaces controls, direction overrides and bytes that are not UTF-8 with '?', in place. Returns
 * the width in columns. */
size_t screen_make_safe(char *text);

/* Whether standard output is a terminal that can redraw a line. */
bool screen_is_live(void);

/* Colour is used only on a terminal, and not under NO_COLOR. */
void screen_print(enum style style, const char *format, ...) PRINTF_LIKE(2, 3);
void screen_line(enum style style, const char *format, ...) PRINTF_LIKE(2, 3);

/* A table, filled cell by cell and printed with its columns aligned. */
struct text_table;

/* One letter per column, l or r, for the side that it is aligned to. The headings have tabs between
 * them, and may be NULL. */
struct text_table *text_table_new(const char *columns, const char *headings) NEVER_NULL;
void text_table_add(struct text_table *table, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* A row of two columns, unless the text is empty. */
void text_table_add_fact(struct text_table *table, const char *title, enum style style,
			 const char *text);

/* Also frees it. */
void text_table_print(struct text_table *table);
